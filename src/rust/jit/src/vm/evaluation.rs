//! `eval()`. An expression that loops, or that comes again and again, runs here. It is compiled only if
//! `rir` has no forms for it, since compiled code names other calls in some errors.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use policy::Budget;
use rustc_hash::FxBuildHasher;

use super::calls::{Invocation, is_code};
use super::frame::{Argument, Caller, Role, reserved};
use super::heap::ListBuilder;
use super::lookup::value_of;
use super::matching::Matched;
use super::subscripts::symbol_for;
use super::value::{Place, Value};
use super::{Flow, Vm, put, world};
use crate::profile::{Activity, during};
use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind, layout};
use crate::surroundings::{Surroundings, base_names};

/// The latest expression to land on each line.
pub struct Evaluations {
    lines: Box<[Line; LINES]>,
    /// For each line, the expression that has been compiled and its bytecode or NULL.
    compiled: Sexp,
    budget: Budget,
    /// Compiling is charged twice, since translating the bytecode takes as long again.
    budget_for_loops: Budget,
}

#[derive(Default)]
struct Line {
    /// The hash of an expression, and how often in a row it has come.
    seen: Cell<(u64, u32)>,
    compiled_for: RefCell<Option<(Vec<Sexp>, Surroundings)>>,
}

const LINES: usize = 256;
const EVALUATIONS_BEFORE_COMPILING: u32 = 30;
/// A few times what it takes to translate an expression, since that may well be wasted.
const PRICE_OF_A_CHANCE: Duration = Duration::from_micros(60);
const ADVANCE: Duration = Duration::from_millis(1);
const ADVANCE_FOR_LOOPS: Duration = Duration::from_millis(30);
/// Only this many of an expression's calls are searched.
const MOST_CALLS: usize = 200;
const LONGEST_SHAPE: usize = 120;

impl Evaluations {
    pub fn new(keeper: Keeper) -> Attempt<Self> {
        let lines = Box::new(std::array::from_fn(|_| Line::default()));
        Ok(Self {
            lines,
            budget: Budget::default(),
            budget_for_loops: Budget::default(),
            compiled: keeper.keep(r::allocate(kind::LIST, 2 * LINES)?)?,
        })
    }

    /// An expression that calls a closure may run for long, even if it comes only once.
    fn takes_chance_on(&self, call: Sexp) -> bool {
        let now = Instant::now();
        let is_worth_it = self.budget.allows(now, ADVANCE)
            && has_call(call, is_closure)
            && !has_call(call, needs_compiler);
        if is_worth_it {
            self.budget.spend(now, PRICE_OF_A_CHANCE);
        }
        is_worth_it
    }

    /// `None` while R is to run the call.
    pub(super) fn bytecode(&self, call: Sexp, environment: Sexp) -> Attempt<Option<Sexp>> {
        let mut shape = Shape::new();
        let is_described = describe(call, &mut shape).is_some();
        let key = match is_described {
            true => FxBuildHasher.hash_one(&shape),
            false => FxBuildHasher.hash_one(call.word()),
        };
        let index = key as usize % LINES;
        let is_alike = |known: Sexp| {
            let mut own = Shape::new();
            known == call || is_described && describe(known, &mut own).is_some() && own == shape
        };
        let (line, bytecode) = (&self.lines[index], || {
            Some(self.compiled.items()[2 * index + 1]).filter(|code| !code.is_null())
        });
        let fits = |(names, known): &(Vec<Sexp>, Surroundings)| {
            Surroundings::of_eval(environment, names) == *known
        };
        if is_alike(self.compiled.items()[2 * index])
            && line.compiled_for.borrow().as_ref().is_some_and(fits)
        {
            return Ok(bytecode());
        }
        let count = if line.seen.get().0 == key {
            line.seen.get().1 + 1
        } else {
            1
        };
        line.seen.set((key, count));
        let may_be_long = || {
            has_call(call, is_loop)
                && self
                    .budget_for_loops
                    .allows(Instant::now(), ADVANCE_FOR_LOOPS)
        };
        let is_due = count >= EVALUATIONS_BEFORE_COMPILING || count == 1 && may_be_long();
        if !is_due && !self.takes_chance_on(call) {
            return Ok(None);
        }
        let is_compiled = needs_compiling(call);
        let maker = if is_compiled {
            "compile_for_eval"
        } else {
            "interpreting"
        };
        let start = is_compiled.then(Instant::now);
        let code = during(Activity::Compiling, || {
            r::session().call(maker, &[call, environment])
        })?;
        start.inspect(|&start| self.budget_for_loops.spend(start, 2 * start.elapsed()));
        let names = if is_compiled {
            base_names([call])?
        } else {
            Vec::new()
        };
        let surroundings = Surroundings::of_eval(environment, &names);
        line.seen.set((key, 1));
        call.mark_shared();
        line.compiled_for.replace(Some((names, surroundings)));
        self.compiled.set_item(2 * index, call);
        self.compiled.set_item(2 * index + 1, *code);
        world().heap.note_definition();
        world().heap.notice_collection().map(|()| bytecode())
    }
}

type Shape = smallvec::SmallVec<[u64; 64]>;

/// Writes words that tell a short expression of names and scalars from any other, since `substitute()`
/// and `match.call()` make the same one afresh. It fails for any other object.
fn describe(code: Sexp, shape: &mut Shape) -> Option<()> {
    (shape.len() < LONGEST_SHAPE && code.attributes().is_null()).then_some(())?;
    if code.kind() != kind::CALL {
        let value = Value::of(code);
        let is_lasting =
            value.as_object().is_none() || matches!(code.kind(), kind::SYMBOL | kind::NULL);
        return is_lasting.then(|| shape.extend_from_slice(&[value.tag().into(), value.bits]));
    }
    for cell in code.cells() {
        shape.push(cell.tag().word());
        describe(cell.car(), shape)?;
    }
    shape.push(0);
    Some(())
}

/// Whether R would have to run a part of this expression, unless it were compiled.
pub fn needs_compiling(call: Sexp) -> bool {
    has_call(call, needs_compiler)
}

fn is_loop(name: &[u8], _: Sexp) -> bool {
    matches!(name, b"for" | b"while" | b"repeat")
}

fn is_closure(_: &[u8], call: Sexp) -> bool {
    !matches!(call.car().cdr().kind(), kind::BUILTIN | kind::SPECIAL)
}

fn needs_compiler(name: &[u8], call: Sexp) -> bool {
    is_loop(name, call)
        || matches!(name, b"switch" | b"<<-")
        || matches!(name, b"<-" | b"=") && call.cdr().car().kind() != kind::SYMBOL
}

/// Whether the code has such a call of its own, outside any function that it makes.
fn has_call(code: Sexp, is_wanted: fn(&[u8], Sexp) -> bool) -> bool {
    let mut waiting: smallvec::SmallVec<[_; 16]> = smallvec::smallvec![code];
    for _ in 0..MOST_CALLS {
        let Some(call) = waiting.pop() else { break };
        match (call.car().kind() == kind::SYMBOL).then(|| call.car().print_name().bytes()) {
            Some(name) if is_wanted(name, call) => return true,
            Some(b"function" | b"quote") => {}
            _ => waiting.extend(
                call.cells()
                    .map(Sexp::car)
                    .filter(|part| part.kind() == kind::CALL),
            ),
        }
    }
    false
}

/// The environment that `eval()` makes of a list. `None` leaves it to R.
fn environment_from(list: Sexp, enclosure: Sexp) -> Attempt<Option<Sexp>> {
    let (heap, names, mut cells) = (&world().heap, list.names(), ListBuilder::new());
    if list.has(layout::ALTREP)
        || names.has(layout::ALTREP)
        || !list.attribute(ffi::R_DimSymbol).is_null()
    {
        return Ok(None);
    }
    let mut has_special_symbol = false;
    for (&name, &item) in names
        .items()
        .iter()
        .zip(list.items())
        .filter(|(name, _)| name.length() > 0)
    {
        let Some(name) = symbol_for(Value::string(name))? else {
            return Ok(None);
        };
        has_special_symbol |= name.has(layout::SPECIAL_SYMBOL);
        item.mark_shared();
        cells.push(heap.node(kind::PAIRLIST, item, Sexp::null(), name)?);
    }
    let environment = heap.node(kind::ENVIRONMENT, cells.finish(), enclosure, Sexp::null())?;
    if !has_special_symbol {
        environment.set_bits(layout::SPECIAL_SYMBOL, layout::SPECIAL_SYMBOL);
    }
    Ok(Some(environment))
}

impl Vm {
    /// The running frame is that of `eval()`.
    pub(super) fn eval(&mut self, to: Place, values: &[Value]) -> Flow<bool> {
        let (&[expression, place, enclosure], Role::Call) = (values, self.frame.role) else {
            return Ok(false);
        };
        let is_single = |list: &Sexp| list.length() == 1;
        let code = expression
            .of_kind(kind::EXPRESSION)
            .filter(is_single)
            .map(|list| list.items()[0])
            .or(expression.as_object());
        let (Some(code), Some(enclosure)) = (
            code.filter(|&code| is_code(code)),
            enclosure.of_kind(kind::ENVIRONMENT),
        ) else {
            return Ok(false);
        };
        let environment = match place.as_object() {
            Some(environment) if environment.kind() == kind::ENVIRONMENT => Some(environment),
            Some(list) if list.kind() == kind::LIST => environment_from(list, enclosure)?,
            _ => None,
        };
        let Some(environment) = environment.filter(|&environment| environment != ffi::R_EmptyEnv)
        else {
            return Ok(false);
        };
        let bytecode = match code.kind() {
            kind::SYMBOL if code.is_ordinary_name() => {
                let value = r::find(code, environment)
                    .map_or(Value::EMPTY, |found| value_of(found.0.cell()));
                return Ok(value.is_value().then(|| put(to, value)).is_some());
            }
            kind::CALL => world().evaluations.bytecode(code, environment)?,
            _ => Some(code).filter(|code| code.kind() == kind::BYTECODE),
        };
        let built = bytecode
            .map(|bytecode| world().cache.of_code(bytecode, None))
            .transpose()?
            .flatten();
        let (Some(bytecode), Some(built)) = (bytecode, built) else {
            return Ok(self
                .lend_by_name(&super::callbacks::names_in(code), environment)
                .map(|()| false)?);
        };
        let given = values
            .iter()
            .map(|value| Argument::new(Sexp::null(), value.retained(), None));
        let (top, function, call) = (self.top, world().symbols.eval.tag(), self.frame.call);
        let arguments = self.push_row(given, &[bytecode, environment])?;
        let (caller, role) = (Caller::Frame(self.frame), Role::Eval);
        self.push_call(
            &Invocation {
                role,
                ..Invocation::new(function, call, arguments, top, caller, to)
            },
            &Matched::unchecked(built),
        )?;
        self.frame.environment.set(Some(environment));
        self.frame
            .slot(reserved::ENVIRONMENT)
            .set(Value::kept(environment));
        self.frame
            .slot(reserved::CLASSES)
            .set(Value::kept(bytecode));
        Ok(true)
    }

    pub(super) fn with_visible(&mut self, slot: Place) -> Attempt<()> {
        let (heap, symbols, is_visible) = (&world().heap, &world().symbols, r::is_visible());
        let list = heap.items(
            kind::LIST,
            &[heap.boxed(slot.get())?, r::logical(is_visible)],
        )?;
        let names = heap.items(
            kind::STRING,
            &[symbols.value.print_name(), symbols.visible.print_name()],
        )?;
        heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
        slot.replace(Value::object(list).retained()).release();
        Ok(())
    }
}
