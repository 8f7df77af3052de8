//! Everything that one call of `jit()` leads to: its code, that of its callees, and their machine
//! code. It is all freed together, once R can reach none of the patched code.

use std::cell::{Cell, OnceCell, RefCell};

use diagnostic::limits;
use gnur::Instr;
use rustc_hash::FxHashMap;

use crate::code::{Unit, patched};
use crate::r::{self, Attempt, Keeper, Protected, Sexp, ffi, kind, layout};
use crate::region::Stint;
use crate::surroundings::{Surroundings, base_names};
use crate::trial::Trial;

/// The version of the layout of patched code. Saved code of another version is refused.
pub const FORMAT: i32 = 1;

/// Bytecode or source, the formal arguments, and where source is compiled.
type Key = (Sexp, Option<Sexp>, Option<Surroundings>);

/// References to a family and its units are `'static` by courtesy: they are used only while R
/// holds one of the family's handles.
pub struct Family {
    /// The external pointer whose finalizer frees this.
    anchor: Sexp,
    keeper: Keeper,
    pub is_strict: bool,
    pub trial: Option<Trial>,
    root: OnceCell<Key>,
    units: RefCell<Vec<&'static Unit>>,
    /// `None` for code that cannot be compiled.
    known: RefCell<FxHashMap<Key, Option<&'static Unit>>>,
    /// The [`base_names`] of each source and its formal arguments, once it has been compiled here.
    sources: RefCell<FxHashMap<(Sexp, Option<Sexp>), Vec<Sexp>>>,
    /// The namespaces whose functions count as the user's own, beside those outside any.
    homes: RefCell<Vec<Sexp>>,
    /// How often any of the family's native code has been entered.
    pub native_entries: Cell<u64>,
    /// Set while R is being timed, when every hook leaves its region to R.
    pub alone: Cell<Option<Stint>>,
}

impl Family {
    /// The family, and the object that keeps it alive.
    pub fn new(is_strict: bool, trial: Option<Trial>) -> Attempt<(&'static Self, Protected)> {
        let (keeper, kept) = Keeper::new()?;
        let (null, list) = (Sexp::null(), *kept);
        let kept_anchor = Protected::new(r::external_pointer(std::ptr::null(), null, null)?);
        // R copies a value that is referred to, so the list goes in a fresh cell.
        let (anchor, cell) = (*kept_anchor, r::cons(list, null)?);
        let arguments = [anchor.word(), cell.word(), free as *const () as u64, 0];
        // SAFETY: It takes a key, a value that it protects, a finalizer and a flag. What a weak
        // reference holds lives as long as its key, and is not saved with it.
        unsafe { r::guarded(ffi::R_MakeWeakRefC, arguments) }?;
        let family = Box::into_raw(Box::new(Self {
            anchor,
            keeper,
            is_strict,
            trial,
            sources: RefCell::default(),
            root: OnceCell::new(),
            units: RefCell::default(),
            known: RefCell::default(),
            homes: RefCell::default(),
            native_entries: Cell::new(0),
            alone: Cell::new(None),
        }));
        // SAFETY: The anchor is an external pointer, and only `free` drops the box.
        unsafe {
            ffi::R_SetExternalPtrAddr(anchor, family.cast());
            Ok((&*family, kept_anchor))
        }
    }

    pub fn keep(&self, value: Sexp) -> Attempt<Sexp> {
        self.keeper.keep(value)
    }

    /// Notes where the family's code runs. Calls are followed within a package, but not into another.
    pub fn add_home(&self, environment: Sexp) -> Attempt<()> {
        let home = environment.top_level();
        if !self.homes.borrow().contains(&home) {
            self.homes.borrow_mut().push(home);
            self.keep(home)?;
        }
        Ok(())
    }

    pub fn is_users(&self, closure: Sexp) -> bool {
        let home = closure.environment().top_level();
        let is_rs_own = home == ffi::R_BaseNamespace || home == r::session().stats;
        home == ffi::R_GlobalEnv || (!is_rs_own && self.homes.borrow().contains(&home))
    }

    /// The code that the user asked for.
    pub fn root(&self) -> Option<&'static Unit> {
        *self.known.borrow().get(self.root.get()?)?
    }

    /// Whether this is the code that the user asked for, or an argument in it.
    pub fn is_root(&self, unit: &Unit) -> bool {
        self.root()
            .is_some_and(|root| root == unit || (unit.formals.is_none() && unit.name == root.name))
    }

    pub fn units(&self) -> Vec<&'static Unit> {
        self.units.borrow().clone()
    }

    /// The unit of a promise or of top-level code; `None` if `code` is not bytecode.
    pub fn code(&'static self, code: Sexp, name: &str) -> Attempt<Option<&'static Unit>> {
        self.unit(code, None, name, None)
    }

    /// The same for code that R may not have compiled. It runs in an environment with these
    /// `locals`, inside `environment`.
    pub fn expression(
        &'static self,
        code: Sexp,
        locals: &[Sexp],
        environment: Sexp,
        name: &str,
    ) -> Attempt<Option<&'static Unit>> {
        let compile = || {
            let locals = Protected::new(r::collect(kind::LIST, locals)?);
            r::session().call("compile_expression", &[code, *locals, environment])
        };
        self.unit(code, None, name, Some((environment, &compile)))
    }

    /// The unit of a closure's body, which is compiled if need be. The closure stays as it is.
    pub fn function(&'static self, closure: Sexp, name: &str) -> Attempt<Option<&'static Unit>> {
        if closure.kind() != kind::CLOSURE
            || closure.has(layout::DEBUG | layout::SPARE | layout::TRACE)
        {
            return Ok(None);
        }
        let compile = || r::session().call("compile_body", &[closure]);
        self.unit(
            closure.body(),
            Some(formals_of(closure)),
            name,
            Some((closure.environment(), &compile)),
        )
    }

    /// Whether the closure would run as this unit of a function does.
    pub fn is_unit_of(&self, unit: &Unit, closure: Sexp) -> bool {
        let (code, formals) = (original(closure.body()), Some(formals_of(closure)));
        (code == unit.bytecode && formals == unit.formals)
            || self
                .known(code, formals, Some(closure.environment()))
                .flatten()
                == Some(unit)
    }

    /// The unit of this very bytecode, or else of its source as it was compiled in a like `environment`,
    /// since R may compile a closure at any time.
    fn known(
        &self,
        code: Sexp,
        formals: Option<Sexp>,
        environment: Option<Sexp>,
    ) -> Option<Option<&'static Unit>> {
        let (known, sources) = (self.known.borrow(), self.sources.borrow());
        let by_source = || {
            let names = sources.get(&(code.expression(), formals))?;
            known.get(&(
                code.expression(),
                formals,
                Some(Surroundings::new(environment?, names)),
            ))
        };
        known
            .get(&(code, formals, None))
            .or_else(by_source)
            .copied()
    }

    /// The unit of bytecode that is the body of a function with these formal arguments.
    pub fn body(
        &'static self,
        code: Sexp,
        formals: Sexp,
        name: &str,
    ) -> Attempt<Option<&'static Unit>> {
        self.unit(code, Some(formals), name, None)
    }

    /// The operand of the MAKECLOSURE at `position`, and the unit of the body in it.
    pub fn closure_at(
        &'static self,
        unit: &Unit,
        position: usize,
    ) -> Attempt<Option<(Sexp, &'static Unit)>> {
        let Instr::MakeClosure { closure } = unit.at(position) else {
            return Ok(None);
        };
        let parts = unit.constant(closure);
        let name = match (position + 1 < unit.length()).then(|| unit.at(position + 1)) {
            Some(Instr::SetVar { name } | Instr::SetVar2 { name }) => unit.constant(name).name(),
            _ => "<anonymous>".into(),
        };
        let inner = self.unit(parts.items()[1], Some(parts.items()[0]), &name, None)?;
        Ok(inner.map(|inner| (parts, inner)))
    }

    /// `source` has the environment that the code runs in and the way to compile it, if it may need that.
    fn unit(
        &'static self,
        code: Sexp,
        formals: Option<Sexp>,
        name: &str,
        source: Option<(Sexp, &dyn Fn() -> Attempt<Protected>)>,
    ) -> Attempt<Option<&'static Unit>> {
        let code = original(code);
        if let Some(unit) = self.known(code, formals, source.map(|source| source.0)) {
            return Ok(unit);
        }
        let source = source.filter(|_| code.kind() != kind::BYTECODE);
        if (source.is_none() && code.kind() != kind::BYTECODE)
            || limits::JIT_UNITS
                .check(self.units.borrow().len().max(self.known.borrow().len() / 2))
                .is_err()
        {
            return Ok(None);
        }
        for kept in [code].into_iter().chain(formals) {
            self.keep(kept)?;
        }
        let (mut key, mut bytecode) = ((code, formals, None), code);
        if let Some((environment, _)) = source {
            let names = base_names([code].into_iter().chain(formals))?;
            key.2 = Some(Surroundings::new(environment, &names));
            self.sources.borrow_mut().insert((code, formals), names);
        }
        self.root.get_or_init(|| key);
        if let Some((_, compile)) = source {
            bytecode = self.keep(*compile()?)?;
        }
        let unit = match bytecode.kind() {
            kind::BYTECODE => Unit::read(self, bytecode, formals, name)?,
            _ => None,
        };
        let unit = unit.map(|unit| &*Box::leak(Box::new(unit)));
        self.units.borrow_mut().extend(unit);
        let mut known = self.known.borrow_mut();
        known.insert(key, unit);
        known.extend(unit.map(|_| ((bytecode, formals, None), unit)));
        Ok(unit)
    }

    /// The external pointer that patched code passes to its routines. It holds what a new process
    /// needs to start again: the original code, the formal arguments, the name and the settings.
    pub fn handle(&self, unit: &'static Unit) -> Attempt<Sexp> {
        if let Some(&handle) = unit.handle.get() {
            return Ok(handle);
        }
        let settings = [FORMAT, self.is_strict.into(), unit.formals.is_some().into()];
        let settings = self.keep(r::vector(kind::INTEGER, &settings)?)?;
        let name = self.keep(r::tripwire(unit.name.borrow().as_bytes())?)?;
        let formals = unit.formals.unwrap_or_else(Sexp::null);
        let saved = self.keep(r::collect(
            kind::LIST,
            &[unit.bytecode, formals, name, settings],
        )?)?;
        let address = std::ptr::from_ref(unit).cast();
        let handle = self.keep(r::external_pointer(address, self.anchor, saved)?)?;
        Ok(*unit.handle.get_or_init(|| handle))
    }

    /// A closure like `closure` whose body enters native code.
    pub fn twin(&'static self, closure: Sexp, name: &str) -> Attempt<Option<Sexp>> {
        let Some(unit) = self.function(closure, name)? else {
            return Ok(None);
        };
        r::with_body(closure, patched(unit)?).map(Some)
    }
}

/// `replicate()` makes its function anew at each call, around the same body.
fn formals_of(closure: Sexp) -> Sexp {
    let (own, dots) = (closure.formals(), r::session().only_dots);
    let is_dots = !own.is_null() && own.cdr().is_null() && own.tag() == dots.tag();
    if is_dots { dots } else { own }
}

/// The code that patched code was made from. Other code is its own original.
pub fn original(code: Sexp) -> Sexp {
    handle_in(code).map_or(code, |handle| handle.cdr().items()[0])
}

/// The handle among the constants of patched code.
pub fn handle_in(code: Sexp) -> Option<Sexp> {
    if code.kind() != kind::BYTECODE {
        return None;
    }
    code.cdr()
        .items()
        .get(1)
        .copied()
        .filter(|&handle| is_handle(handle))
}

fn is_handle(handle: Sexp) -> bool {
    let is_record = |saved: Sexp| saved.kind() == kind::LIST && saved.length() == 4;
    handle.kind() == kind::POINTER
        && handle.tag().kind() == kind::POINTER
        && is_record(handle.cdr())
}

/// The unit behind a handle. `None` if the handle was saved by another version, or is damaged.
#[inline]
pub fn unit_of(handle: Sexp) -> Attempt<Option<&'static Unit>> {
    if handle.kind() != kind::POINTER {
        return Ok(None);
    }
    let unit = handle.read::<*const Unit>(layout::CAR);
    if unit.is_null() || handle.tag().read::<usize>(layout::CAR) == 0 {
        return revive(handle);
    }
    // SAFETY: The address is that of a unit whose family has not been freed.
    Ok(Some(unsafe { &*unit }))
}

#[cold]
fn revive(handle: Sexp) -> Attempt<Option<&'static Unit>> {
    if !is_handle(handle) {
        return Ok(None);
    }
    let saved = handle.cdr().items();
    if [saved[0].kind(), saved[2].kind(), saved[3].kind()]
        != [kind::BYTECODE, kind::RAW, kind::INTEGER]
    {
        return Ok(None);
    }
    let &[FORMAT, is_strict, is_function] = saved[3].slice() else {
        return Ok(None);
    };
    let (family, anchor) = Family::new(is_strict != 0, None)?;
    let (formals, name) = (
        (is_function != 0).then_some(saved[1]),
        String::from_utf8_lossy(saved[2].bytes()).into_owned(),
    );
    let unit = family.unit(saved[0], formals, &name, None)?;
    if let Some(unit) = unit {
        handle.cdr().set_item(2, r::tripwire(name.as_bytes())?);
        // SAFETY: The handle is an external pointer.
        unsafe {
            ffi::R_SetExternalPtrTag(handle, *anchor);
            ffi::R_SetExternalPtrAddr(handle, std::ptr::from_ref(unit).cast_mut().cast());
        }
    }
    Ok(unit)
}

extern "C" fn free(anchor: Sexp) {
    let family = anchor.read::<*mut Family>(layout::CAR);
    if family.is_null() {
        return;
    }
    // SAFETY: `Family::new` and `Family::unit` leaked these boxes, and nothing can reach them. Code
    // that another finalizer still calls finds the anchor empty and starts again.
    unsafe {
        ffi::R_SetExternalPtrAddr(anchor, std::ptr::null_mut());
        for unit in Box::from_raw(family).units.take() {
            drop(Box::from_raw(std::ptr::from_ref(unit).cast_mut()));
        }
    }
}
