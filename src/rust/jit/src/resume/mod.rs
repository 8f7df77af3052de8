//! Carrying on in R from wherever native code stopped.
//!
//! Each activation becomes a copy of its bytecode that rebuilds its stack and jumps to its position.
//! A function that ran without a frame is really called, with the call's own promises, and its copy
//! first puts the variables back. So `sys.call()`, `parent.frame()` and handlers find every frame.

mod routes;

use gnur::{Instr, Label};
use rustc_hash::FxHashMap;

pub use self::routes::{Leaving, Loan};
use crate::code::{Assembler, Copier, Rebuilder, Unit, set_cell};
use crate::frames::{Activation, Entry, Local, Progress, Role, Scope, status};
use crate::profile::{Activity, during};
use crate::r::{self, Attempt, Content, Keeper, Protected, Sexp, kind};
use crate::region::{Outcome, Region, RegionKind};
use crate::run::{Awaited, Slot};

/// Where native code stopped. The activations' values are indices into `values`.
pub struct Stopped {
    pub activations: Vec<Activation<usize>>,
    /// A list, with free places for each activation and each entry of the root's stack.
    pub values: Protected,
    pub next_free: usize,
    /// The closures among the values whose environment is a frame that has yet to be made, with the
    /// index of its activation.
    pub homeless: Vec<(usize, usize)>,
    /// By the index of an activation, the binding of the method that its call has dispatched to.
    pub methods: FxHashMap<usize, Loan>,
    /// The activations that have come to their `on.exit()` code, by their indices.
    pub leaving: FxHashMap<usize, Leaving>,
    pub is_visible: bool,
    /// What R does once it has every frame, if that is not to carry on.
    pub sequel: Option<Sequel>,
}

pub enum Sequel {
    /// Reads the variable that native code stopped at, then jumps toward this frame.
    LeaveFor(Sexp),
    /// Raises an error with this message.
    Raise(Protected),
    /// Raises the interrupt that is pending, and carries on if a handler resumes it.
    Interrupt,
}

/// Runs the rest of the region's current pass, or of its function, in `environment`.
pub fn resume(
    region: &'static Region,
    environment: Sexp,
    mut stopped: Stopped,
) -> Attempt<Outcome> {
    let (keeper, _kept) = Keeper::new()?;
    let mut begun: Vec<(usize, usize, Sexp)> = Vec::new();
    for depth in (0..stopped.activations.len()).rev() {
        let inner = stopped
            .activations
            .get(depth + 1)
            .map(|inner| inner.role.clone());
        let progress = stopped.activations[depth]
            .call()
            .and_then(|call| call.progress.clone());
        match (inner, progress) {
            (Some(Role::Argument { caller, index }), _) => {
                let code = match stopped.is_earlier_stage(depth + 1, caller) {
                    true => stopped.earlier_stages(depth + 1, &begun)?,
                    false => stopped.inner_code(depth + 1, &begun)?,
                };
                begun.push((caller, index, keeper.keep(*code)?));
            }
            (Some(_), progress) => {
                let code = stopped.inner_code(depth + 1, &begun)?;
                stopped.stand_in(depth, progress, *code, &mut begun, &keeper)?;
            }
            (None, Some(progress)) => {
                let code = stopped.replaying_code(depth, &progress)?;
                stopped.stand_in(depth, Some(progress), *code, &mut begun, &keeper)?;
            }
            (None, None) => {}
        }
        stopped.note_leaving(depth);
        let stack = &mut stopped.activations[depth].stack;
        stack.retain(|entry| !matches!(entry, Entry::Call(call) if call.is_implied));
    }
    let saved = stopped.save_loop_variables(environment)?;
    let variable = |name| {
        saved
            .iter()
            .find(|saved| saved.0 == name)
            .map(|saved| saved.1)
    };
    let (mut assembler, mut copier) = (Assembler::like(region.unit)?, Copier::within(region));
    stopped.rebuild(0, &mut assembler, &mut copier, &variable, &begun)?;
    copier.copy(&mut assembler, region.range.clone())?;
    let end = copier.label(&mut assembler, region.range.end);
    if region.kind == RegionKind::Loop {
        assembler.emit(Instr::Goto { target: end });
    } else {
        assembler.bind(end);
        assembler.emit(Instr::Return);
    }
    // A jump out of the region returns a marker that says where to.
    let mut markers = Vec::new();
    for (position, label) in copier.loose_ends(&assembler) {
        let marker = keeper.keep(r::allocate(kind::RAW, 0)?)?;
        assembler.bind(label);
        assembler.load(marker);
        assembler.emit(Instr::Return);
        markers.push((marker, position));
    }
    let code = assembler.finish()?;
    let value = during(Activity::Interpreter, || r::eval(*code, environment))?;
    Ok(match markers.iter().find(|marker| marker.0 == value) {
        Some(&(_, position)) => Outcome::Jump(position),
        None => Outcome::Result {
            value,
            is_visible: r::is_visible(),
        },
    })
}

/// Has R make the frames and force the promise that native code stopped at, and then drops them.
/// Gives an outcome only if native code cannot simply start again.
pub fn force(
    region: &'static Region,
    environment: Sexp,
    mut stopped: Stopped,
    awaited: Awaited,
) -> Attempt<Option<Outcome>> {
    // Dropping a frame would run its `on.exit()` code.
    if stopped
        .activations
        .iter()
        .any(|own| own.exit_call().is_some())
    {
        return resume(region, environment, stopped).map(Some);
    }
    stopped.sequel = r::session().innermost_frame().map(Sequel::LeaveFor);
    match resume(region, environment, stopped) {
        Err(jump) if jump.value() == r::session().namespace => {
            Ok(awaited.replay_if_rebound()?.then_some(Outcome::Header))
        }
        other => other.map(Some),
    }
}

impl Sequel {
    fn write(
        &self,
        assembler: &mut Assembler,
        copier: &mut Copier,
        position: usize,
    ) -> Attempt<()> {
        match self {
            &Self::LeaveFor(frame) => {
                copier.instruction(assembler, position)?;
                assembler.routine("leave_for")?;
                let (value, call) = (assembler.constant(frame), assembler.hook_call());
                assembler.emit(Instr::CheckFun);
                assembler.emit(Instr::PushConstArg { value });
                assembler.emit(Instr::Call { call });
            }
            Self::Raise(message) => {
                assembler.routine("jit_raise")?;
                assembler.load(**message);
                assembler.call_routine(1);
            }
            Self::Interrupt => {
                assembler.routine("jit_raise")?;
                assembler.emit(Instr::LdNull);
                assembler.call_routine(1);
                assembler.emit(Instr::Pop);
                return Ok(());
            }
        }
        assembler.emit(Instr::Return);
        Ok(())
    }
}

impl Stopped {
    /// Starts code that calls [`restore`] until that clears its flag, and returns what it gives.
    /// Gives the label where the code starts afresh from then on.
    fn prologue(&self, unit: &'static Unit, record: Protected) -> Attempt<(Assembler, Label)> {
        let mut assembler = Assembler::like(unit)?;
        assembler.constant(crate::handle::of(unit)?);
        let (flag, afresh, restored) = (
            assembler.flag(0, true)?,
            assembler.label(),
            assembler.label(),
        );
        assembler.unless_set(flag, afresh);
        assembler.routine("jit_restore")?;
        let record = assembler.fresh(*record)?;
        assembler.emit(Instr::LdConst { value: record });
        assembler.emit(Instr::LdConst { value: flag });
        assembler.witness();
        assembler.call_routine(3);
        assembler.unless_set(flag, restored);
        assembler.emit(Instr::Return);
        assembler.bind(restored);
        assembler.emit(Instr::Pop);
        Ok((assembler, afresh))
    }

    /// The code of a function that native code was between two calls of.
    fn replaying_code(&self, depth: usize, progress: &Progress<usize>) -> Attempt<Protected> {
        let closure = self.values.items()[progress.function];
        let unit = self.activations[depth].unit.family.function(closure, "")?;
        let unit = unit.expect("native code has been compiled from it");
        let (names, numbers) = self.extras_due(unit, progress, &[]);
        let record = self.record(unit, &names, &numbers, Some(progress))?;
        let (mut assembler, afresh) = self.prologue(unit, record)?;
        assembler.bind(afresh);
        Copier::new(unit).copy(&mut assembler, 0..unit.length())?;
        assembler.finish()
    }

    /// The code of a function or an argument that resumes the first time it really runs.
    fn inner_code(&self, depth: usize, begun: &[(usize, usize, Sexp)]) -> Attempt<Protected> {
        let activation = &self.activations[depth];
        let (unit, mut copier) = (activation.unit, Copier::new(activation.unit));
        let (mut assembler, afresh) = self.prologue(unit, self.record_of(depth)?)?;
        if let (Some(loan), Role::Function { .. }) =
            (self.methods.get(&(depth - 1)), &activation.role)
        {
            set_cell(&mut assembler, loan.binding.cell(), *loan.usual)?;
        }
        let variable = |name| activation.locals.get(unit.local(name)?)?.value;
        self.rebuild(depth, &mut assembler, &mut copier, &variable, begun)?;
        assembler.bind(afresh);
        copier.copy(&mut assembler, 0..unit.length())?;
        assembler.finish()
    }

    fn rebuild(
        &self,
        depth: usize,
        assembler: &mut Assembler,
        copier: &mut Copier,
        variable: &dyn Fn(Sexp) -> Option<usize>,
        begun: &[(usize, usize, Sexp)],
    ) -> Attempt<()> {
        let activation = &self.activations[depth];
        let begun = |index| {
            begun
                .iter()
                .find(|b| (b.0, b.1) == (depth, index))
                .map(|b| b.2)
        };
        self.defer_exit_code(depth, assembler, begun(0))?;
        // A special's call is made in the rebuilding.
        let is_made = activation
            .call()
            .is_some_and(|call| call.opened == activation.position);
        let loan = self
            .methods
            .get(&depth)
            .and_then(|loan| Some((loan.binding.cell(), loan.copy?)));
        if let Some((cell, copy)) = loan.filter(|_| is_made) {
            set_cell(assembler, cell, copy)?;
        }
        let mut rebuilder = Rebuilder {
            assembler,
            copier,
            values: *self.values,
        };
        rebuilder.stack(&activation.stack, variable, &begun)?;
        if let Some((cell, copy)) = loan.filter(|_| !is_made) {
            set_cell(assembler, cell, copy)?;
        }
        let is_innermost = depth + 1 == self.activations.len();
        if let Some(sequel) = self.sequel.as_ref().filter(|_| is_innermost) {
            assembler.locate_as(activation.unit, activation.position);
            sequel.write(assembler, copier, activation.position)?;
            if !matches!(sequel, Sequel::Interrupt) {
                return Ok(());
            }
        }
        if !is_made {
            let leaving = self.leaving.get(&depth);
            assembler.emit(
                if leaving.map_or(self.is_visible, |leaving| leaving.is_visible) {
                    Instr::Visible
                } else {
                    Instr::Invisible
                },
            );
        }
        let target = match is_made {
            true => copier.label(assembler, activation.position + 1),
            false if !copier.copies(activation.position) => {
                copier.label(assembler, activation.position)
            }
            false => copier.entry(assembler, activation.position),
        };
        assembler.emit(Instr::Goto { target });
        Ok(())
    }

    /// The record that gives an activation its variables.
    fn record_of(&self, depth: usize) -> Attempt<Protected> {
        let activation = &self.activations[depth];
        let call = self.activations[depth - 1]
            .call()
            .filter(|_| matches!(activation.role, Role::Function { .. }));
        let progress = call.and_then(|call| call.progress.as_ref());
        let (mut names, mut numbers) = progress
            .map(|progress| self.extras_due(activation.unit, progress, &activation.locals))
            .unwrap_or_default();
        for &(closure, _) in self.homeless.iter().filter(|closure| closure.1 == depth) {
            names.push(Sexp::null());
            numbers.extend([0, closure as i32]);
        }
        for (&name, local) in activation.unit.locals.iter().zip(&activation.locals) {
            let status = self.integer(local.status);
            if let Some(value) = local.value.filter(|_| status != status::EMPTY) {
                names.push(name);
                numbers.extend([status as i32, value as i32]);
            }
        }
        self.record(activation.unit, &names, &numbers, progress)
    }

    /// The start of a record, with the extras that earlier calls or these `locals` have used. Native
    /// code has changed nothing that they read, so R gets the values that it had.
    fn extras_due(
        &self,
        unit: &Unit,
        progress: &Progress<usize>,
        locals: &[Local<usize>],
    ) -> (Vec<Sexp>, Vec<i32>) {
        let is_used = |place: usize, formal: usize| {
            let is_forced = |local: &Local<_>| self.integer(local.status) & status::FORCED != 0;
            self.integer(progress.used) & 1 << place != 0
                || locals.get(formal).is_some_and(is_forced)
        };
        let extras = progress.extras.iter().enumerate();
        let due =
            extras.filter_map(|(place, extra)| extra.1.filter(|&formal| is_used(place, formal)));
        let names: Vec<_> = due.map(|formal| unit.locals[formal]).collect();
        let numbers = [status::DUE as i32, 0].repeat(names.len());
        (names, numbers)
    }

    fn integer(&self, value: usize) -> i64 {
        self.values.items()[value].slice::<i32>()[0].into()
    }

    /// What [`restore`] needs: the values; the names; a status and a value's index for each name;
    /// the index of the results to give back first, how many those are, and how many are given; and
    /// the body for the function's later calls, if there are any.
    /// A name of NULL stands for a closure that belongs to the frame.
    fn record(
        &self,
        unit: &'static Unit,
        names: &[Sexp],
        numbers: &[i32],
        progress: Option<&Progress<usize>>,
    ) -> Attempt<Protected> {
        let replay = progress.map_or([0; 3], |progress| {
            [
                progress.results as i32,
                self.integer(progress.taken) as i32,
                0,
            ]
        });
        let entry = progress.map_or(Ok(Sexp::null()), |_| crate::code::entry(unit))?;
        let names = Protected::new(r::collect(kind::LIST, names)?);
        let numbers = Protected::new(r::vector(kind::INTEGER, numbers)?);
        let replay = Protected::new(r::vector(kind::INTEGER, &replay)?);
        r::collect(
            kind::LIST,
            &[*self.values, *names, *numbers, *replay, entry],
        )
        .map(Protected::new)
    }

    /// STARTFOR clears its variable, so the root's are set aside to be put back.
    fn save_loop_variables(&mut self, environment: Sexp) -> Attempt<Vec<(Sexp, usize)>> {
        debug_assert_eq!(self.activations[0].scope, Scope::Real(0));
        let mut saved = Vec::new();
        for entry in &self.activations[0].stack {
            let &Entry::For {
                opened: Some(_),
                name,
                ..
            } = entry
            else {
                continue;
            };
            let content = environment.binding(name).map(r::Binding::content);
            if matches!(content, Some(Content::Value(_) | Content::Unboxed(..))) {
                self.values
                    .set_item(self.next_free, r::eval(name, environment)?);
                saved.push((name, self.next_free));
                self.next_free += 1;
            }
        }
        Ok(saved)
    }
}

/// Gives the result of a call that native code has made already. Once there are none, it gives the
/// new frame the variables that its function had in native code.
pub fn restore(record: Sexp, frame: Sexp) -> Attempt<Option<Sexp>> {
    let &[values, names, numbers, replay, entry] = record.items() else {
        return Ok(None);
    };
    let variables = names.items().iter().zip(numbers.slice::<i32>().chunks(2));
    let is_due = |(_, pair): &(&Sexp, &[i32])| i64::from(pair[0]) == status::DUE;
    for (&name, _) in variables.clone().take_while(is_due) {
        r::eval(name, frame)?;
    }
    if let [results, count, given] = replay.slice_mut::<i32>()
        && given < count
    {
        let results = values.items()[*results as usize];
        let index = (*given as usize).min(results.length() - 1);
        *given += 1;
        return match results.kind() {
            kind::LIST => Ok(Some(results.items()[index])),
            _ => Slot::of_element(results, index)
                .to_object(&[], &[])
                .map(Some),
        };
    }
    // The function is a copy, and `resume` keeps the body that is running.
    if let Some(stand_in) = crate::vm::function_running_in(frame).filter(|_| !entry.is_null()) {
        stand_in.set_cdr(entry);
    }
    for (&name, pair) in variables.skip_while(is_due) {
        let value = values.items()[pair[1] as usize];
        if name.is_null() {
            value.set_tag(frame);
        } else if i64::from(pair[0]) >= status::ASSIGNED {
            r::define(name, value, frame)?;
        } else if let Some(Content::Unforced(promise)) =
            frame.variable(name).map(r::Binding::content)
        {
            promise.fulfil(value);
        }
    }
    Ok(None)
}
