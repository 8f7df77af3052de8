//! The code cache, which is one for the process. It holds nothing alive: an entry goes when R collects
//! the bytecode that it was built from.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::library::LOOPING;
use policy::Budget;
use rir::Input;
use rustc_hash::FxHashMap;

use super::code::{Code, object};
use super::heap::keep;
use super::shortcuts::Guarded;
use super::world;
use crate::handle::{handle_in, has_hooks, original};
use crate::profile::{Activity, during};
use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind, layout};
use crate::surroundings::{Surroundings, base_names};

pub struct Cache {
    lines: Box<[Cell<Option<Line>>; LINES]>,
    entries: RefCell<FxHashMap<Sexp, Entry>>,
    /// For a body that R had not compiled, the bytecode that it got.
    compiled: RefCell<FxHashMap<Sexp, Compiled>>,
    /// By the same lines, the address of the latest such body and how often it has been called.
    calls: Box<[Cell<(u64, u32)>; LINES]>,
    budget: Budget,
    homes: RefCell<FxHashMap<Sexp, Trust>>,
}

/// Which of a namespace's functions the VM runs. It copies scalars freely, and C code that changes its
/// arguments in place could tell.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    /// But for those that cannot reach C code.
    None,
    /// Those that do not call C code themselves.
    OnlyR,
    Whole,
}

/// The latest closure to land on a line: its body, its formals and their code.
type Line = (Sexp, Sexp, &'static Code);

struct Entry {
    keeper: Keeper,
    /// For each list of formals, or for none; `None` if R must run it.
    variants: Vec<(Option<Sexp>, Option<Box<Code>>)>,
    stays_in_vm: bool,
}

struct Compiled {
    bytecode: Sexp,
    formals: Sexp,
    names: Vec<Sexp>,
    surroundings: Surroundings,
}

const LINES: usize = 2048;
const MOST_VARIANTS: usize = 8;

/// A body without loops is compiled at once only while the budget allows. Otherwise it waits for this
/// many calls.
const CALLS_BEFORE_COMPILING: u32 = 1000;
const ADVANCE: Duration = Duration::from_millis(10);
/// One call of a function that uses `lapply()` or its kin may be a long one.
const ADVANCE_FOR_MAPS: Duration = Duration::from_millis(50);

fn line(body: Sexp) -> usize {
    (body.word().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LINES.ilog2())) as usize
}

/// Loading runs a great deal of code once each, which is not worth translating.
fn loads_packages(closure: Sexp) -> bool {
    let symbols = &world().symbols;
    [symbols.library, symbols.load_namespace]
        .into_iter()
        .any(|name| {
            ffi::R_BaseEnv
                .binding(name)
                .is_some_and(|binding| binding.content() == r::Content::Value(closure))
        })
}

impl Cache {
    pub fn new() -> Self {
        Self {
            lines: Box::new([const { Cell::new(None) }; LINES]),
            entries: RefCell::default(),
            compiled: RefCell::default(),
            calls: Box::new([const { Cell::new((0, 0)) }; LINES]),
            budget: Budget::default(),
            homes: RefCell::default(),
        }
    }

    /// `None` if R must make this call. The closure is protected.
    #[inline(always)]
    pub fn of_closure(&self, closure: Sexp) -> Attempt<Option<&'static Code>> {
        match self.known(closure) {
            None if !closure.has(layout::DEBUG | layout::DEBUG_ONCE) => {
                self.of_new_closure(closure)
            }
            known => Ok(known),
        }
    }

    /// The same without building anything.
    #[inline(always)]
    pub fn known(&self, closure: Sexp) -> Option<&'static Code> {
        let (body, formals, code) = self.lines[line(closure.body())].get()?;
        let is_debugged = closure.has(layout::DEBUG | layout::DEBUG_ONCE);
        (body == closure.body() && formals == closure.formals() && !is_debugged).then_some(code)
    }

    #[cold]
    fn of_new_closure(&self, closure: Sexp) -> Attempt<Option<&'static Code>> {
        let (is_compiled, home) = (
            closure.body().kind() == kind::BYTECODE,
            closure.environment().top_level(),
        );
        if home == ffi::R_BaseNamespace && loads_packages(closure) {
            return Ok(None);
        }
        let trust = match self.trust(home)? {
            Trust::None if closure.environment() == home && handle_in(closure.body()).is_none() => {
                match self.trust(closure)? {
                    Trust::None => return Ok(None),
                    trust => trust,
                }
            }
            Trust::None => Trust::OnlyR,
            trust => trust,
        };
        closure.set_car(crate::family::shared_formals(closure.formals()));
        if !is_compiled && !self.compile(closure)? {
            return Ok(None);
        }
        if !is_compiled && closure.environment() == ffi::R_GlobalEnv {
            crate::switch::adopt_if_global(closure)?;
            world().heap.notice_collection()?;
        }
        let code = self.find(closure.body(), Some(closure.formals()), Some(closure))?;
        let code = code.filter(|code| trust == Trust::Whole || !code.calls_c);
        self.lines[line(closure.body())]
            .set(code.map(|code| (closure.body(), closure.formals(), code)));
        Ok(code)
    }

    /// That of a namespace, or of one of its functions.
    fn trust(&self, home: Sexp) -> Attempt<Trust> {
        if let Some(&trust) = self.homes.borrow().get(&home) {
            return Ok(trust);
        }
        let answer = match world().packages.admits(world().keeper.keep(home)?)? {
            true => 2,
            false => r::session().call("trust_in", &[home])?.slice::<i32>()[0],
        };
        let trust = [Trust::None, Trust::OnlyR, Trust::Whole][answer as usize];
        self.homes.borrow_mut().insert(home, trust);
        world().heap.notice_collection().map(|()| trust)
    }

    /// The code of a function's body. Without `formals`, that of a promise, or of other bytecode that
    /// has no frame of its own.
    pub fn of_code(&self, bytecode: Sexp, formals: Option<Sexp>) -> Attempt<Option<&'static Code>> {
        let (line, key) = (
            &self.lines[line(bytecode) ^ 1],
            formals.unwrap_or(ffi::R_UnboundValue),
        );
        if let Some((_, _, code)) = line
            .get()
            .filter(|known| (known.0, known.1) == (bytecode, key))
        {
            return Ok(Some(code));
        }
        let code = self
            .find(bytecode, formals, None)?
            .filter(|code| !code.calls_c || handle_in(bytecode).is_some());
        line.set(code.map(|code| (bytecode, key, code)));
        Ok(code)
    }

    fn find(
        &self,
        body: Sexp,
        formals: Option<Sexp>,
        closure: Option<Sexp>,
    ) -> Attempt<Option<&'static Code>> {
        if has_hooks(body) {
            return Ok(None);
        }
        let is_known = |entry: &Entry| {
            entry
                .variants
                .iter()
                .position(|variant| variant.0 == formals)
        };
        let keeper = self.keeper_of(body)?;
        if is_known(&self.entries.borrow()[&body]).is_none() {
            if self.entries.borrow()[&body].variants.len() == MOST_VARIANTS {
                return Ok(None);
            }
            let source = object(original(body));
            let shortcut = closure.map(Guarded::of).transpose()?.flatten();
            let input = match formals {
                Some(formals) => Input::Closure {
                    formals: object(keeper.keep(formals)?),
                    body: source,
                    has_shortcut: shortcut.is_some(),
                },
                None => Input::Code(source),
            };
            let code = during(Activity::Compiling, || {
                Code::build(input, keeper, handle_in(body))
            })?;
            let is_known = |home| world().packages.has(home);
            let stays_in_vm =
                closure.is_some_and(|closure| is_known(closure.environment().top_level()));
            let code = code.map(|mut code| {
                code.shortcut = shortcut;
                for checkpoint in code.ir.checkpoints.iter_mut().filter(|_| stays_in_vm) {
                    checkpoint.with_result.0 = 0;
                }
                Box::new(code)
            });
            let mut entries = self.entries.borrow_mut();
            let entry = entries.get_mut(&body).expect("the body is protected");
            entry.variants.push((formals, code));
            entry.stays_in_vm |= stays_in_vm;
        }
        let entry = &self.entries.borrow()[&body];
        let code = is_known(entry).and_then(|index| entry.variants[index].1.as_deref());
        // SAFETY: Only `forget` drops the box, once nothing can call the code.
        Ok(code.map(|code| unsafe { &*std::ptr::from_ref(code) }))
    }

    fn keeper_of(&self, bytecode: Sexp) -> Attempt<Keeper> {
        if let Some(entry) = self.entries.borrow().get(&bytecode) {
            return Ok(entry.keeper);
        }
        let keeper = Keeper::tied_to(keep(bytecode), forget)?;
        self.entries.borrow_mut().insert(
            bytecode,
            Entry {
                keeper,
                variants: Vec::new(),
                stays_in_vm: false,
            },
        );
        world().heap.notice_collection()?;
        Ok(keeper)
    }

    /// Gives a closure bytecode in place, as R's own JIT does, and says whether it has.
    fn compile(&self, closure: Sexp) -> Attempt<bool> {
        let (body, environment) = (closure.body(), closure.environment());
        let fits = |known: &&Compiled| {
            known.formals == closure.formals()
                && known.surroundings == Surroundings::new(environment, &known.names)
        };
        if let Some(known) = self.compiled.borrow().get(&body).filter(fits) {
            closure.set_cdr(known.bytecode);
            return Ok(true);
        }

        let calls = &self.calls[line(body)];
        let count = if calls.get().0 == body.word() {
            calls.get().1 + 1
        } else {
            1
        };
        calls.set((body.word(), count));
        if count > 2 && count < CALLS_BEFORE_COMPILING {
            return Ok(false);
        }
        let start = Instant::now();
        let names = base_names([body, closure.formals()])?;
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&&*name.name()));
        let advance = match has(&LOOPING) {
            true => ADVANCE_FOR_MAPS,
            false => ADVANCE,
        };
        let is_due = count >= CALLS_BEFORE_COMPILING || self.budget.allows(start, advance);
        if !is_due && !has(&["for", "while", "repeat"]) {
            return world().heap.notice_collection().map(|()| false);
        }
        calls.set((0, 0));
        let bytecode = during(Activity::Compiling, || {
            r::session().call("compile_body", &[closure])
        })?;
        world().heap.note_definition();
        if bytecode.kind() == kind::BYTECODE {
            let keeper = self.keeper_of(*bytecode)?;
            let (formals, surroundings) = (
                keeper.keep(closure.formals())?,
                Surroundings::new(environment, &names),
            );
            keeper.keep(environment.top_level())?;
            if bytecode.expression() == body {
                let compiled = Compiled {
                    bytecode: *bytecode,
                    formals,
                    names,
                    surroundings,
                };
                self.compiled.borrow_mut().insert(body, compiled);
            }
            closure.set_cdr(*bytecode);
        }
        self.budget.spend(start, start.elapsed());
        world().heap.notice_collection()?;
        Ok(bytecode.kind() == kind::BYTECODE)
    }
}

/// Whether this is the body of a closure in a package that the VM knows. Machine code would leave its calls
/// of C routines to R, and give those copies of the scalars that they change in place.
pub fn stays_in_vm(bytecode: Sexp) -> bool {
    let is_marked = || {
        world()
            .cache
            .entries
            .borrow()
            .get(&bytecode)
            .is_some_and(|entry| entry.stays_in_vm)
    };
    super::world::has_started() && is_marked()
}

/// R calls this before it reuses the address of bytecode that the cache knows.
extern "C" fn forget(bytecode: Sexp) {
    let (cache, frames) = (&world().cache, &world().frames);
    cache.lines[line(bytecode)].set(None);
    cache.lines[line(bytecode) ^ 1].set(None);
    let mut compiled = cache.compiled.borrow_mut();
    if compiled
        .get(&bytecode.expression())
        .is_some_and(|known| known.bytecode == bytecode)
    {
        compiled.remove(&bytecode.expression());
    }
    let Some(entry) = cache.entries.borrow_mut().remove(&bytecode) else {
        return;
    };
    // Another finalizer may have called the code since R found it unreachable.
    let is_running =
        |code: &Code| (0..frames.count()).any(|at| std::ptr::eq(frames.at(at).code, code));
    if entry
        .variants
        .iter()
        .filter_map(|variant| variant.1.as_deref())
        .any(is_running)
    {
        std::mem::forget(r::Protected::new(entry.keeper.list()));
        std::mem::forget(entry);
    }
}
