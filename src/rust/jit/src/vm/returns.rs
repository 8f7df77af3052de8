//! Leaving frames: by a return, and by a jump from R.

use gnur::Instr;
use rir::Operand;

use super::frame::{Argument, Arguments, Frame, Resume, Role, reserved};
use super::heap::keep;
use super::requests::{Request, Then};
use super::value::{Value, tag};
use super::{Flow, Stop, Vm, put, world};
use crate::pools::{pools, release_environment};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// What a primitive makes of its method's value, which has been counted.
fn result_of_primitive(primitive: Sexp, value: Value) -> Attempt<Value> {
    if primitive.kind() == kind::BUILTIN {
        r::set_visible(true);
    }
    if primitive != world().symbols.length.cdr() || value.tag() == tag::INTEGER {
        return Ok(value);
    }
    let (heap, length) = (&world().heap, world().heap.boxed(value)?);
    if length.kind() != kind::DOUBLE || length.length() != 1 || length.has(layout::ALTREP) {
        return Ok(value);
    }
    let number = length.slice::<f64>()[0];
    if !(0.0..=f64::from(i32::MAX)).contains(&number) || number.fract() != 0.0 {
        return Ok(value);
    }
    let whole = heap.numbers(kind::INTEGER, &[number as i32])?;
    for attribute in length.attributes().cells() {
        heap.append_attribute(whole, attribute.tag(), attribute.car())?;
    }
    whole.set_bits(layout::OBJECT, length.header() & layout::OBJECT);
    value.release();
    Ok(Value::of(whole).retained())
}

impl Vm {
    #[inline(never)]
    pub(super) fn leave(&mut self, from: Operand, is_visible: Option<bool>) -> Flow {
        let [value] = self.fetch([from])?;
        is_visible.inspect(|&is_visible| r::set_visible(is_visible));
        self.leave_with(self.registers().take(from, value))
    }

    /// Returns from the innermost frame. The value has been counted.
    #[inline(always)]
    pub(super) fn leave_with(&mut self, value: Value) -> Flow {
        crate::profile::catch_up();
        let frame = self.frame;
        if let Some(context) = frame.context.get() {
            if context.has_exit_code() {
                return self.run_exit_code(value);
            }
            self.end_contexts(frame);
        }
        self.finish_frame(frame, value)
    }

    #[cold]
    fn run_exit_code(&mut self, value: Value) -> Flow {
        let (result, frame) = (self.frame.slot(reserved::DOTS), self.frame);
        result.replace(value).release();
        world().heap.settle_generator()?;
        let boxed = world().heap.boxed(value)?;
        result.replace(Value::object(boxed).retained()).release();
        let context = frame.context.get().expect("the code is the context's");
        context.set_result(boxed);
        self.stop_deferring();
        self.ask(
            Request::new(ffi::rbc_end_context, [context.address()]),
            Then::Leave,
        )
    }

    pub(super) fn leave_after_exit_code(&mut self) -> Flow {
        let result = self.frame.slot(reserved::DOTS).replace(Value::EMPTY);
        let value = Value::of(result.sexp()).retained();
        result.release();
        self.finish_frame(self.frame, value)
    }

    #[inline(always)]
    fn finish_frame(&mut self, frame: &'static Frame, mut value: Value) -> Flow {
        self.pop_frame(frame);
        let Resume {
            frame: outer,
            ip,
            top,
            to,
        } = frame.resume;
        let Some(outer) = outer else {
            return self.finish_activation(frame, value);
        };
        (self.frame, self.ip, self.top) = (outer, ip, top);
        if frame.role == Role::Getter {
            value = self.unshared_part(value)?;
        } else if frame.role == Role::Dispatcher {
            value = result_of_primitive(frame.function(), value)?;
        } else if frame
            .dispatch
            .get()
            .is_some_and(|own| own.operands.is_some() && own.previous.is_none())
        {
            r::set_visible(true);
        }
        match to {
            Some(to) => to.set(value),
            None => _ = self.end_forcing(value)?,
        }
        Ok(())
    }

    /// What a getter gives is changed in place, so nothing else may hold it.
    #[cold]
    fn unshared_part(&mut self, value: Value) -> Flow<Value> {
        let Some(part) = value.as_object().filter(|part| part.references() > 1) else {
            return Ok(value);
        };
        let copy = world().heap.shallow_copy(part)?;
        value.release();
        Ok(Value::object(copy).retained())
    }

    fn finish_activation(&mut self, frame: &Frame, value: Value) -> Flow {
        self.result = keep(world().heap.boxed(value)?);
        r::settle_generator()?;
        if let Some(probation) = self.outer.probation.take() {
            probation.end(frame)?;
        }
        value.release();
        Err(Stop::Finished)
    }

    #[inline(always)]
    pub(super) fn pop_frame(&mut self, frame: &'static Frame) {
        if matches!(
            frame.role,
            Role::Call | Role::Getter | Role::Dispatcher | Role::Eval
        ) {
            match frame.environment.get() {
                Some(_) if frame.role == Role::Eval => {}
                Some(environment) => {
                    let listed = frame.slot(reserved::ARGUMENTS).get();
                    if listed.tag() == tag::KEPT {
                        pools().recycle_list(listed.sexp());
                    }
                    if !release_environment(environment) {
                        pools().note_young(environment, 0);
                    }
                }
                None => frame
                    .code
                    .variables()
                    .for_each(|variable| frame.slot(variable).get().release()),
            }
            let count = frame.slots.since(frame.resume.top) / Argument::ENTRIES;
            Self::release_arguments(Arguments {
                start: frame.resume.top,
                count,
            });
            frame.slot(reserved::FUNCTION).get().release();
        }
        self.free_contexts(frame);
        world().frames.pop();
    }

    pub(super) fn leave_loop(&mut self) {
        let frame = world().frames.last();
        if frame.context.get().is_some() {
            self.end_contexts(frame);
        }
        self.pop_frame(frame);
    }

    /// Returns from the function that the running code belongs to.
    pub(super) fn return_jump(&mut self, from: Operand) -> Flow {
        let ([value], frame, frames) = (self.fetch([from])?, self.frame, &world().frames);
        let inner = (self.first_frame..frames.count())
            .rev()
            .take_while(|&at| !std::ptr::eq(frames.at(at), frame));
        let (count, mut inner) = (inner.clone().count(), inner.map(|at| frames.at(at)));
        if frame.is_function()
            && inner.all(|inner| {
                inner
                    .context
                    .get()
                    .is_none_or(|context| !context.has_exit_code())
            })
        {
            let value = self.registers().take(from, value);
            (frames.count() - count..frames.count())
                .rev()
                .for_each(|at| self.end_contexts(frames.at(at)));
            self.unwind_to(frames.count() - count);
            self.release_temporaries(frame);
            return self.leave_with(value);
        }
        let is_visible = r::is_visible();
        self.consume_for_r(&[from]);
        self.expose()?;
        let snippet = self.snippet(|snippet| {
            snippet.operand(value)?.emit(if is_visible {
                Instr::Visible
            } else {
                Instr::Invisible
            });
            Ok(_ = snippet.emit(Instr::ReturnJmp))
        })?;
        self.ask_to_evaluate(snippet, Then::Nothing)
    }

    /// Pops frames until there are `count`, and makes the last of them the running one. Nothing is
    /// emptied, since R may still refer to it.
    pub(super) fn unwind_to(&mut self, count: usize) {
        let frames = &world().frames;
        let kept = count
            .checked_sub(1)
            .filter(|&last| last >= self.first_frame)
            .map(|last| frames.at(last));
        self.abandon_forcings(kept.map_or(0, |frame| frame.forcings as usize));
        while frames.count() > count {
            let frame = frames.last();
            if !matches!(frame.role, Role::Loop { .. }) {
                self.release_temporaries(frame);
            }
            self.free_contexts(frame);
            frames.pop();
        }
        if let Some(frame) = kept {
            (self.frame, self.top) = match frame.role {
                Role::Loop { .. } => (
                    frame.resume.frame.expect("a loop is in a frame"),
                    frame.resume.top,
                ),
                _ => (frame, frame.slots.after(frame.code.template.len())),
            };
            self.ip = self.frame.code.ip(0);
        }
    }

    pub(super) fn release_temporaries(&mut self, frame: &Frame) {
        for index in frame.code.ir.first_temporary().0 as usize..frame.code.template.len() {
            if frame.slots.at(index).get().tag() == tag::OBJECT {
                super::clear(frame.slots.at(index));
            }
        }
    }

    /// A jump has stopped at the context of the innermost frame.
    pub(super) fn land(&mut self, value: Sexp) -> Flow {
        let frame = world().frames.last();
        let context = frame.context.get().expect("a jump lands in a context");
        match (frame.role, context.is_on_the_way()) {
            (Role::Loop { on_break }, _) if context.is_break().is_some() => {
                self.ip = if context.is_break() == Some(true) {
                    on_break
                } else {
                    frame.resume.ip
                };
                self.reopen(context);
                Ok(())
            }
            // R runs the code for the exit, and then goes on with the jump.
            (_, true) => {
                context.let_pass();
                self.ask(
                    Request::new(ffi::rbc_end_context, [context.address()]),
                    Then::Nothing,
                )
            }
            (_, false) => {
                self.release_temporaries(frame);
                let result = frame.slot(reserved::DOTS);
                result.replace(Value::EMPTY).release();
                put(result, Value::of(keep(value)));
                self.leave_with(result.replace(Value::EMPTY))
            }
        }
    }
}
