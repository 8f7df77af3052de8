//! Everything that one call of `jit()` leads to: its code, that of its callees, and their machine
//! code. It is all freed together, once R can reach none of its entries.

use std::cell::{Cell, OnceCell, RefCell};

use diagnostic::limits;
use gnur::Instr;
use policy::Budget;
use rustc_hash::FxHashMap;

use crate::code::Unit;
use crate::feedback::Observations;
use crate::handle::original;
use crate::r::{self, Attempt, Keeper, Protected, Sexp, ffi, kind, layout};
use crate::surroundings::{Surroundings, base_names};
use crate::trial::Trial;

/// Bytecode or source, the formal arguments, and where source is compiled.
type Key = (Sexp, Option<Sexp>, Option<Surroundings>);

/// An expression and its formal arguments.
type Source = (Sexp, Option<Sexp>);

/// References to a family and its units are `'static` by courtesy: they are used only while R
/// holds one of the family's handles.
pub struct Family {
    /// The external pointer whose finalizer frees this.
    pub anchor: Sexp,
    /// No other family has had this number.
    pub serial: u64,
    keeper: Keeper,
    pub is_strict: bool,
    /// Whether `enable_jit()` made it. It then has no root.
    pub is_shared: Cell<bool>,
    pub trial: Option<Trial>,
    root: OnceCell<Key>,
    units: RefCell<Vec<&'static Unit>>,
    /// `None` for code that cannot be compiled.
    known: RefCell<FxHashMap<Key, Option<&'static Unit>>>,
    /// The [`base_names`] of each source and its formal arguments, once it has been compiled here.
    sources: RefCell<FxHashMap<Source, Vec<Sexp>>>,
    /// The calls of `function` that have been made around other code, by that code.
    literals: RefCell<FxHashMap<Sexp, Vec<Sexp>>>,
    /// The namespaces whose functions count as the user's own, beside those outside any.
    homes: RefCell<Vec<Sexp>>,
    /// How many calls the VM has answered by a shortcut.
    pub shortcuts: Cell<u64>,
    pub shortcuts_by_last_poll: Cell<u64>,
    /// The time that compiling may take.
    /// About how long all its machine code has taken to make.
    pub compiling: Cell<std::time::Duration>,
    pub budget: Budget,
    pub observations: Observations,
}

impl Family {
    /// The family, and the object that keeps it alive.
    pub fn new(is_strict: bool, trial: Option<Trial>) -> Attempt<(&'static Self, Protected)> {
        thread_local! {
            static SERIAL: Cell<u64> = const { Cell::new(0) };
        }
        SERIAL.set(SERIAL.get() + 1);
        let kept_anchor = Protected::new(r::external_pointer(
            std::ptr::null(),
            Sexp::null(),
            Sexp::null(),
        )?);
        let (anchor, keeper) = (*kept_anchor, Keeper::tied_to(*kept_anchor, free)?);
        let family = Box::into_raw(Box::new(Self {
            anchor,
            serial: SERIAL.get(),
            keeper,
            is_strict,
            is_shared: Cell::new(false),
            trial,
            sources: RefCell::default(),
            literals: RefCell::default(),
            root: OnceCell::new(),
            units: RefCell::default(),
            known: RefCell::default(),
            homes: RefCell::default(),
            shortcuts: Cell::new(0),
            shortcuts_by_last_poll: Cell::new(0),
            compiling: Cell::default(),
            budget: Budget::default(),
            observations: Observations::default(),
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

    /// Whether nothing that it does may depend on the clock.
    pub fn ignores_cost(&self) -> bool {
        self.is_strict || self.trial.is_some()
    }

    /// Refers to a closure for as long as its environment lives, which may hold any amount of data.
    pub fn remember(&self, closure: Sexp) -> Attempt<r::Weak> {
        r::Weak::new(closure.environment(), closure, |weak| self.keep(weak))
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
        closure.kind() == kind::CLOSURE && self.is_at_home(closure.environment())
    }

    pub fn is_at_home(&self, environment: Sexp) -> bool {
        let home = environment.top_level();
        let is_rs_own = home == ffi::R_BaseNamespace || home == r::session().stats;
        home == ffi::R_GlobalEnv || (!is_rs_own && self.homes.borrow().contains(&home))
    }

    /// The code that the user asked for.
    pub fn root(&self) -> Option<&'static Unit> {
        *self
            .known
            .borrow()
            .get(self.root.get().filter(|_| !self.is_shared.get())?)?
    }

    /// Whether this is the code that the user asked for, or an argument in it.
    pub fn is_root(&self, unit: &Unit) -> bool {
        self.root()
            .is_some_and(|root| root == unit || (unit.formals.is_none() && unit.name == root.name))
    }

    pub fn units(&self) -> Vec<&'static Unit> {
        self.units.borrow().clone()
    }

    pub fn unit_count(&self) -> usize {
        self.units.borrow().len()
    }

    /// Whether it has met so much new code that a fresh family would do better.
    pub fn is_worn(&self) -> bool {
        const MOST_UNITS: usize = 500;
        let units = self.units.borrow();
        let mut regions = units.iter().filter_map(|unit| unit.regions.get()).flatten();
        units.len() > MOST_UNITS || regions.any(crate::region::Region::is_worn)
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

    /// A call of `function` with these parameters and defaults, whose body is made from `source`. It is the
    /// same each time, so that it is compiled once.
    pub fn function_literal(
        &self,
        source: Sexp,
        parameters: &[(Sexp, Sexp)],
        body: impl FnOnce() -> Attempt<Sexp>,
    ) -> Attempt<Sexp> {
        let has_parameters = |literal: &&Sexp| {
            let own = literal.cdr().car().cells();
            own.map(|cell| (cell.tag(), cell.car()))
                .eq(parameters.iter().copied())
        };
        let known = self
            .literals
            .borrow()
            .get(&source)
            .and_then(|all| all.iter().find(has_parameters).copied());
        if let Some(literal) = known {
            return Ok(literal);
        }
        let (function, body) = (
            r::symbol("function")?,
            Protected::new(r::cons(body()?, Sexp::null())?),
        );
        let mut formals = Sexp::null();
        for &(name, default) in parameters.iter().rev() {
            formals = r::cons(default, formals)?;
            formals.set_tag(name);
        }
        let literal = self.keep(r::language(function, r::cons(formals, *body)?)?)?;
        self.literals
            .borrow_mut()
            .entry(self.keep(source)?)
            .or_default()
            .push(literal);
        Ok(literal)
    }

    /// The unit of a closure's body, which is compiled if need be. The closure stays as it is.
    pub fn function(&'static self, closure: Sexp, name: &str) -> Attempt<Option<&'static Unit>> {
        if closure.kind() != kind::CLOSURE
            || closure.has(layout::DEBUG | layout::DEBUG_ONCE | layout::TRACE)
        {
            return Ok(None);
        }
        let compile = || r::session().call("compile_body", &[closure]);
        self.unit(
            closure.body(),
            Some(shared_formals(closure.formals())),
            name,
            Some((closure.environment(), &compile)),
        )
    }

    /// Whether the closure would run in this environment as this unit of a function does.
    pub fn is_unit_of(&self, unit: &Unit, closure: Sexp, environment: Sexp) -> bool {
        let (code, formals) = (
            original(closure.body()),
            Some(shared_formals(closure.formals())),
        );
        (code == unit.bytecode && formals == unit.formals)
            || self.known(code, formals, Some(environment)).flatten() == Some(unit)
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
        self.unit(code, Some(shared_formals(formals)), name, None)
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
        let inner = self.body(parts.items()[1], parts.items()[0], &name)?;
        Ok(inner.map(|inner| (parts, inner)))
    }

    /// The same by the operand, which may be in one of the unit's promises.
    pub fn closure_in(&'static self, unit: &Unit, parts: Sexp) -> Attempt<Option<&'static Unit>> {
        let makes_it = |&at: &usize| matches!(unit.at(at), Instr::MakeClosure { closure } if unit.constant(closure) == parts);
        match (0..unit.length()).find(makes_it) {
            Some(position) => Ok(self.closure_at(unit, position)?.map(|found| found.1)),
            None => self.body(parts.items()[1], parts.items()[0], "<anonymous>"),
        }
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
        // A call of `function` that code has built may have anything there.
        if formals.is_some_and(|formals| !matches!(formals.kind(), kind::NULL | kind::PAIRLIST)) {
            return Ok(None);
        }
        if source.is_none() && self.root.get().is_some() && crate::vm::stays_in_vm(code) {
            return Ok(None);
        }
        if let Some(unit) = self.known(code, formals, source.map(|source| source.0)) {
            return Ok(unit);
        }
        if self.root.get().is_some() && holds_data(code.expression()) {
            return Ok(None);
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
}

/// Whether generated code has a long vector in it, which a unit would keep alive.
pub fn holds_data(expression: Sexp) -> bool {
    const LONGEST_CONSTANT: usize = 10_000;
    const MOST_PARTS: usize = 10_000;
    let mut waiting = vec![expression];
    (0..MOST_PARTS)
        .map_while(|_| {
            let part = waiting.pop()?;
            match part.kind() {
                kind::CALL | kind::PAIRLIST => waiting.extend(part.cells().map(Sexp::car)),
                kind::LIST if part.length() <= LONGEST_CONSTANT => waiting.extend(part.items()),
                _ => {}
            }
            Some(part)
        })
        .any(|part| part.is_plain_vector() && part.length() > LONGEST_CONSTANT)
}

/// `replicate()` makes its function anew at each call, around the same body.
pub fn shared_formals(own: Sexp) -> Sexp {
    let dots = r::session().only_dots;
    let is_dots =
        !own.is_null() && own.cdr().is_null() && own.tag() == dots.tag() && own.car() == dots.car();
    if is_dots { dots } else { own }
}

extern "C" fn free(anchor: Sexp) {
    let family = anchor.payload() as *mut Family;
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
