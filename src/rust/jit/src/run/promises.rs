//! Reading and forcing the promises in a run's variables.

use std::time::Instant;

use super::{FORESEEN, Run};
use crate::library;
use crate::links::function_named;
use crate::r::{self, Attempt, Binding, Content, Protected, Sexp, kind, layout};
use crate::types::tag;

/// What is wanted of a promise.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Forcing,
    /// The value that it would have now.
    Looking,
    /// The same, unless native code could change that.
    Lasting,
}

/// How many promises and calls one reading may go through.
const SIMPLE_STEPS: usize = 9;
const COMPUTING_STEPS: usize = 400;

/// A variable whose promise R is about to force.
pub struct Awaited {
    name: Sexp,
    promise: Protected,
    /// The environment where the search for it starts.
    start: Sexp,
}

/// Reads a promise without R's frames. What it gives is not protected.
struct Reader<'a> {
    run: &'a Run,
    reading: Reading,
    may_compute: bool,
    /// Whether R might never force it, so that it must be cheap.
    is_frugal: bool,
    steps_left: usize,
    /// How many unforced promises it has read.
    promises: usize,
}

impl Run {
    /// Puts in the slot of each variable that is foreseen what forcing its promise would give. After
    /// entry only the same promises are read, since the code may have stopped marking others.
    pub(super) fn foresee(&mut self, is_entry: bool) -> Attempt<()> {
        let kept = self.state.kept_objects();
        for (index, variable) in self.version().links.variables.iter().enumerate() {
            if !variable.is_foreseen {
                continue;
            }
            let (slot, place) = (self.slots[index], &mut kept[FORESEEN + index]);
            let before = std::mem::replace(place, Sexp::null());
            self.uses[index] = 0;
            if slot.tag == tag::UNFORCED
                && (is_entry || before == slot.object())
                && let Some(value) = self.read_simply(slot.object(), Reading::Lasting)?
            {
                if variable.is_updated {
                    value.set_references(value.references().max(2));
                }
                (*place, self.slots[index]) = (slot.object(), self.sort(value)?);
            }
        }
        Ok(())
    }

    /// Forces the promises that were foreseen and have been used.
    pub(super) fn force_used(&mut self) -> Attempt<()> {
        for index in 0..self.state.bindings.len() {
            let promise = self.state.kept.items()[FORESEEN + index];
            if !promise.is_null() && std::mem::take(&mut self.uses[index]) != 0 {
                self.protect();
                self.read_simply(promise, Reading::Forcing)?;
            }
        }
        Ok(())
    }

    /// The value of a promise whose code is a constant or names a variable with a value. No R code runs.
    fn read_simply(&mut self, promise: Sexp, reading: Reading) -> Attempt<Option<Sexp>> {
        Reader::new(self, reading, SIMPLE_STEPS).promise(promise)
    }

    /// The same for code that may also apply R's pure primitives to plain data, as `used + w[i]` does.
    fn work_out(
        &mut self,
        promise: Sexp,
        reading: Reading,
        is_frugal: bool,
    ) -> Attempt<Option<Sexp>> {
        if !self.has_current_data() {
            return Ok(None);
        }
        let mut reader = Reader::new(self, reading, COMPUTING_STEPS);
        (reader.may_compute, reader.is_frugal) = (true, is_frugal);
        let value = reader.promise(promise)?;
        // Forcing it would do nothing more, so the work need not be done again.
        let is_final = reading == Reading::Lasting
            && reader.promises == 1
            && promise.body().expression().kind() == kind::CALL;
        self.state.worked_out = value.filter(|_| is_final).map(|value| {
            value.mark_shared();
            (promise, Protected::new(value))
        });
        Ok(value.filter(|_| self.has_current_data()))
    }

    fn awaited(&self, index: usize) -> Awaited {
        let variable = &self.version().links.variables[index];
        let search = variable.searches[0];
        let start = self.state.scopes[search.scope as usize];
        Awaited {
            name: variable.name,
            promise: Protected::new(self.slots[index].object()),
            start: if search.is_outer {
                start.parent()
            } else {
                start
            },
        }
    }

    pub fn take_awaited(&mut self) -> Option<Awaited> {
        self.state.awaited.take()
    }

    /// Whether the code assigns to this variable or to part of it, or makes one that may hide it.
    fn changes(&self, name: Sexp, binding: Binding) -> bool {
        let variables = self.version().links.variables.iter();
        variables
            .zip(&self.state.bindings)
            .any(|(variable, &bound)| {
                let is_it = bound.map_or(variable.name == name, |bound| bound == binding);
                is_it && (variable.is_written || variable.is_updated)
            })
    }
}

impl Awaited {
    /// If forcing the promise has rebound the variable, the read that forced it still gives the promise's
    /// value. R is about to make that read again, so this binds a promise that does just the same, and
    /// gives whether it had to.
    pub fn replay_if_rebound(&self) -> Attempt<bool> {
        let found = r::find(self.name, self.start);
        if self.name.has(layout::DOT)
            || found.is_some_and(|found| found.0.promise() == Some(*self.promise))
        {
            return Ok(false);
        }
        let value = Protected::new(r::eval(*self.promise, self.start)?);
        let owner = found.map_or(self.start, |found| found.1);
        r::session().call("replay_rebinding", &[self.name, owner, *value])?;
        Ok(true)
    }
}

impl<'a> Reader<'a> {
    fn new(run: &'a Run, reading: Reading, steps_left: usize) -> Self {
        Self {
            run,
            reading,
            may_compute: false,
            is_frugal: false,
            steps_left,
            promises: 0,
        }
    }

    fn promise(&mut self, promise: Sexp) -> Attempt<Option<Sexp>> {
        match Content::of_promise(promise) {
            Content::Value(value) => return Ok(Some(value)),
            Content::Unforced(_) if !promise.has(layout::SEEN) => {}
            Content::Unboxed(..) => return boxed(promise, r::ffi::R_BaseEnv),
            _ => return Ok(None),
        }
        self.promises += 1;
        let value = self.code(promise.body().expression(), promise.environment())?;
        if let (Some(value), Reading::Forcing) = (value, self.reading) {
            promise.fulfil(value);
        }
        Ok(value)
    }

    fn code(&mut self, code: Sexp, environment: Sexp) -> Attempt<Option<Sexp>> {
        let Some(steps_left) = self.steps_left.checked_sub(1) else {
            return Ok(None);
        };
        self.steps_left = steps_left;
        match code.kind() {
            // An argument that has been passed on in `...`.
            kind::PROMISE => self.promise(code),
            kind::SYMBOL if code.is_ordinary_name() => {
                let binding = r::find(code, environment).map(|found| found.0);
                let lasts =
                    |&b: &Binding| self.reading != Reading::Lasting || !self.run.changes(code, b);
                // R's compiler may have taken these for the base package's.
                let is_folded = matches!(code.print_name().bytes(), b"T" | b"F" | b"pi");
                let binding = binding.filter(|binding| !is_folded || binding.cell() == code);
                match binding.filter(lasts).map(Binding::content) {
                    Some(Content::Value(value)) => Ok(Some(value)),
                    Some(Content::Unboxed(..)) => boxed(code, environment),
                    Some(Content::Unforced(inner)) => self.promise(inner),
                    Some(Content::Unreadable) | None => Ok(None),
                }
            }
            kind::CALL if self.may_compute && code.car().kind() == kind::SYMBOL => {
                self.call(code, environment)
            }
            _ if code.is_vector() || code.is_null() => {
                code.mark_shared();
                Ok(Some(code))
            }
            _ => Ok(None),
        }
    }

    fn call(&mut self, code: Sexp, environment: Sexp) -> Attempt<Option<Sexp>> {
        // The promise's bytecode may have the base package's function built in.
        let [found, own] =
            [environment, r::ffi::R_BaseEnv].map(|from| function_named(code.car(), from));
        let Some(function) = found.filter(|&f| found == own && library::is_pure_primitive(f))
        else {
            return Ok(None);
        };
        let call = Protected::new(r::language(function, Sexp::null())?);
        let (mut last, mut is_plain) = (*call, true);
        for (index, cell) in code.cdr().cells().enumerate() {
            last.set_cdr(r::cons(cell.car(), Sexp::null())?);
            last = last.cdr();
            last.set_tag(cell.tag());
            let is_field = index == 1 && code.car().print_name().bytes() == b"$";
            if is_plain && !is_field && cell.car() != r::ffi::R_MissingArg {
                let value = self.code(cell.car(), environment)?;
                let value = value.filter(|v| (v.is_vector() || v.is_null()) && !v.is_object());
                value.inspect(|&value| last.set_car(value));
                is_plain = value.is_some();
            }
        }
        let arguments = [call.word(), r::ffi::R_GlobalEnv.word()];
        // SAFETY: It takes two objects.
        let evaluate = || unsafe { r::quietly(r::ffi::Rf_eval, arguments) };
        let is_due =
            is_plain && (!self.is_frugal || is_cheap(code.car().print_name().bytes(), call.cdr()));
        let value = is_due.then(|| r::without_finalizers(evaluate));
        // R would count these references for ever.
        call.cdr()
            .cells()
            .for_each(|cell| cell.set_car(Sexp::null()));
        value.unwrap_or(Ok(None))
    }
}

/// The number that a variable or a promise holds unboxed.
fn boxed(code: Sexp, environment: Sexp) -> Attempt<Option<Sexp>> {
    r::without_finalizers(|| r::eval(code, environment)).map(Some)
}

/// Whether a call of the pure primitive of this name goes through few elements.
pub(super) fn is_cheap(name: &[u8], arguments: Sexp) -> bool {
    let unread = match name {
        b"rep" | b"seq.int" | b"length<-" => return false,
        // R stores a range only if it starts at a fraction.
        b":" => {
            return arguments.car().kind() != kind::DOUBLE
                || arguments
                    .car()
                    .slice::<f64>()
                    .iter()
                    .all(|from| from.fract() == 0.0);
        }
        b"[[" | b"$" | b"length" | b"dim" | b"names" | b"(" | b"seq_along" => 1,
        // A negative or a logical subscript picks among all the elements.
        b"[" => usize::from(arguments.cdr().cells().all(|cell| is_position(cell.car()))),
        _ => 0,
    };
    let mut operands = arguments.cells().skip(unread).map(Sexp::car);
    operands.all(|operand| !operand.is_vector() || operand.length() <= super::MOST_TO_WASTE)
}

fn is_position(index: Sexp) -> bool {
    match index.kind() {
        kind::INTEGER => matches!(index.slice::<i32>(), [(1..)]),
        kind::DOUBLE => matches!(index.slice::<f64>(), [(1.0..)]),
        other => other == kind::STRING,
    }
}

/// Forces the promise in a variable's slot. R's own code may run only if `has_frames`. With
/// `takes_missing`, R would not force one that leads to a missing argument.
pub extern "C" fn force_variable(
    run: &mut Run,
    index: usize,
    has_frames: i64,
    takes_missing: i64,
    is_timed: i64,
) -> i64 {
    run.helper(|run| {
        if run.slots[index].tag != tag::UNFORCED {
            return Ok(Some(1));
        }
        let promise = run.slots[index].object();
        run.is_visible = 1;
        // The promise of a default may name a variable that has changed.
        run.write_variables()?;
        run.protect();
        let value = match has_frames {
            0 => run.work_out(promise, Reading::Forcing, false)?,
            _ => run.read_simply(promise, Reading::Forcing)?,
        };
        if value.is_some() {
            let variable = &run.version().links.variables[index];
            return Ok(run.read_variable(index, variable)?.then_some(1));
        }
        if takes_missing != 0 && promise.body().expression().kind() == kind::SYMBOL {
            return Ok(None);
        }
        let awaited = run.awaited(index);
        if has_frames == 0 {
            run.state.awaited = Some(awaited);
            return Ok(None);
        }
        run.write_back()?;
        run.state.may_restart &= run.state.first_seed.is_none();
        let start = Instant::now();
        r::eval(promise, run.environment())?;
        if is_timed != 0 {
            run.pay_for_time_since(start);
        }
        run.is_visible = r::is_visible().into();
        let is_rebound = awaited.replay_if_rebound()?;
        Ok((run.refresh(false)? && !is_rebound).then_some(1))
    })
}

/// Forces a promise that [`peek_variable`] has read, and that so does nothing but give its value.
pub extern "C" fn force_peeked(run: &mut Run, index: usize) -> i64 {
    run.helper(|run| {
        if run.slots[index].tag == tag::UNFORCED {
            let promise = run.slots[index].object();
            run.write_variables()?;
            run.protect();
            if let Some((_, value)) = run.state.worked_out.take_if(|known| known.0 == promise) {
                promise.fulfil(*value);
            } else if run.read_simply(promise, Reading::Forcing)?.is_none() {
                r::without_finalizers(|| r::eval(promise, r::ffi::R_BaseEnv))?;
            }
            run.read_variable(index, &run.version().links.variables[index])?;
        }
        Ok(Some(1))
    })
}

/// Puts in `result` what forcing the promise in a variable's slot would give. With `may_change`,
/// native code goes on to assign variables before the promise is forced.
pub extern "C" fn peek_variable(
    run: &mut Run,
    index: usize,
    may_change: i64,
    is_frugal: i64,
) -> i64 {
    run.helper(|run| {
        let reading = if may_change == 0 {
            Reading::Looking
        } else {
            Reading::Lasting
        };
        run.write_variables()?;
        run.protect();
        let Some(value) = run.work_out(run.slots[index].object(), reading, is_frugal != 0)? else {
            return Ok(None);
        };
        run.pin(value);
        run.result = run.sort(value)?;
        Ok(Some(1))
    })
}
