//! A second try for a shortcut that lacked an argument, once the closure itself has forced that.
//!
//! The argument's code so runs among the very frames that it would in R. If the shortcut then has a result, the
//! closure has run no code of the user's but its arguments, so the rest of its work can be dropped.

use super::{Call, Halt};
use crate::r;
use crate::vm::calls::Invocation;
use crate::vm::frame::{Argument, Arguments, Frame, Role, reserved};
use crate::vm::matching::Matched;
use crate::vm::value::{Value, tag};
use crate::vm::{Flow, Vm, world};

/// An argument, and the index of the frame whose shortcut lacked it. Both may be gone.
#[derive(Clone, Copy)]
pub struct Awaited {
    frame: usize,
    argument: *const Argument,
}

impl Vm {
    /// The innermost frame's shortcut has declined for want of this argument.
    pub(super) fn await_argument(&mut self, argument: &Argument) {
        let frame = world().frames.count() - 1;
        self.forget_awaited(frame);
        self.awaited.push(Awaited { frame, argument });
    }

    fn forget_awaited(&mut self, first_frame: usize) {
        while (self.awaited.pop_if(|last| last.frame >= first_frame)).is_some() {}
    }

    /// This argument has just been given its value.
    #[inline(never)]
    pub(in crate::vm) fn retry_shortcut(&mut self, argument: *const Argument) -> Flow {
        self.forget_awaited(world().frames.count());
        let is_for_it = |last: &mut Awaited| std::ptr::eq(last.argument, argument);
        let Some(Awaited { frame: index, .. }) = self.awaited.pop_if(is_for_it) else {
            return Ok(());
        };
        if !self.can_be_dropped(index) {
            return Ok(());
        }
        let frame = world().frames.at(index);
        let Some(result) = self.try_afresh(frame, index)? else {
            return Ok(());
        };
        self.drop_work_of(frame);
        self.count_shortcut();
        self.leave_with(result)
    }

    /// Whether the frames from this one on are R's own, and nothing has seen them.
    fn can_be_dropped(&self, index: usize) -> bool {
        let (frames, homes) = (&world().frames, r::session().homes());
        let is_unseen = |frame: &Frame| {
            let is_own = frame.is_called() && homes.contains(&frame.enclosure.top_level());
            (is_own || frame.role == Role::Dispatcher) && frame.environment.get().is_none()
        };
        let frame = frames.at(index);
        let is_at_rest = |argument: &Argument| argument.value.get().tag() != tag::FORCING;
        index >= self.first_frame
            && frame.is_called()
            && (index..frames.count()).all(|at| is_unseen(frames.at(at)))
            && frame
                .arguments
                .iter()
                .map(Argument::original)
                .all(is_at_rest)
    }

    /// Runs the shortcut in a new frame for the same call, whose parameters are as they were given. The
    /// result has been counted.
    fn try_afresh(&mut self, frame: &'static Frame, index: usize) -> Flow<Option<Value>> {
        let guarded = frame.code.shortcut.as_ref();
        let guarded = guarded.filter(|guarded| frame.enclosure == guarded.home && guarded.holds());
        let matched = Matched::of_code(frame.code, frame.arguments);
        let Some((guarded, matched)) = guarded.zip(matched) else {
            return Ok(None);
        };
        let (top, to, was_visible) = (self.top, frame.slot(reserved::DOTS), r::is_visible());
        let arguments = self.push_row(frame.arguments.iter().map(Argument::forwarding), &[])?;
        let invocation = Invocation {
            dispatch: frame.dispatch.get(),
            ..Invocation::new(
                frame.function(),
                frame.call,
                arguments,
                top,
                frame.caller,
                to,
            )
        };
        self.push_call(&invocation, &matched)?;
        r::set_visible(true);
        let mut call = Call::new(self);
        call.may_run_code = false;
        let (outcome, argument) = ((guarded.shortcut.run)(&mut call), call.lacking);
        let result = match outcome {
            Ok(result) => Some(result.retained()),
            Err(Halt::Stop(stop)) => return Err(stop),
            Err(_) => None,
        };
        let is_visible = result.map_or(was_visible, |_| r::is_visible());
        self.leave_with(Value::null())?;
        to.set(Value::EMPTY);
        r::set_visible(is_visible);
        if let (None, Some(argument)) = (result, argument) {
            self.awaited.push(Awaited {
                frame: index,
                argument,
            });
        }
        Ok(result)
    }

    /// Ends the calls that a frame is making, and lets go of all that they hold.
    fn drop_work_of(&mut self, frame: &'static Frame) {
        self.abandon_forcings(frame.forcings as usize);
        loop {
            let last = world().frames.last();
            let end = last.slots.after(last.code.template.len());
            let count = self.top.since(end) / Argument::ENTRIES;
            Self::release_arguments(Arguments { start: end, count });
            self.release_temporaries(last);
            if std::ptr::eq(last, frame) {
                (self.frame, self.top) = (frame, end);
                return;
            }
            self.pop_frame(last);
            self.top = last.resume.top;
        }
    }
}
