//! R's contexts, which say what calls are running. The VM makes them only when R may look.
//!
//! The driver in `src/driver.c` runs inside one `R_UnwindProtect()`, whose context is the *guard*. Each
//! context of ours has a copy of the guard's jump buffer, so any jump to it or through it lands in
//! the driver, and none crosses Rust.
//!
//! A primitive that runs no R code is called without them. It may still signal a condition, so a
//! handler of ours then stands before all others, and makes the contexts before they can look.

mod record;

pub use self::record::{Context, Layout, has_handler};
use self::record::{FUNCTION, LOOP, RETURN, UNWIND, layout, set_handlers};
use super::code::sexp;
use super::frame::{Frame, Resume, Role, reserved};
use super::heap::Scope;
use super::{Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind};

/// The state of an activation's contexts.
pub struct Contexts {
    guard: Option<Context>,
    /// R's context for the function that it entered, and whether one of ours has taken its place.
    entered: Option<(Context, bool)>,
    /// Stands for the innermost function while contexts are deferred, for the call in an error.
    placeholder: Context,
    /// The handlers under ours, while it is installed.
    handlers: Option<Sexp>,
    is_deferred: bool,
    /// The frames before this one have their contexts.
    made_until: usize,
}

extern "C" fn note_passing(_: *mut ()) {}

impl Contexts {
    pub fn new() -> Self {
        let placeholder = layout().allocate();
        Self {
            guard: None,
            entered: None,
            placeholder,
            handlers: None,
            is_deferred: false,
            made_until: 0,
        }
    }

    pub fn start(&mut self, entered: Option<Context>, first_frame: usize) {
        (self.entered, self.made_until) = (entered.map(|context| (context, false)), first_frame);
    }

    pub fn guard(&self) -> Context {
        self.guard.expect("the driver has begun")
    }

    /// The context whose outer one is `context`.
    fn above(context: Context) -> Context {
        let mut inner = Context::innermost().outwards();
        inner
            .find(|inner| inner.outer() == Some(context))
            .expect("it is under the innermost")
    }
}

impl Vm {
    /// Takes the innermost context for the guard, and puts our contexts back on it after a jump.
    pub(super) fn begin_guard(&mut self) {
        let guard = Context::innermost();
        self.contexts.guard = Some(guard);
        if let Some([_, _, caller, call, _]) = guard.outer().map(Context::parts) {
            guard.set_object(layout().environment - 2, caller);
            guard.set_object(layout().environment - 1, call);
        }
        // After a jump R ends the guard, and would wipe every handler since it began, ours included.
        // It wipes none if it does not find this list among them.
        self.outer_handlers.get_or_insert((
            guard.object(layout().handlers),
            guard.object(layout().handlers + 1),
        ));
        guard.set_object(layout().handlers, world().parts.unknown_handlers);
        if let Some(context) = self.innermost_context() {
            context.make_innermost();
        }
    }

    /// Leaves R's contexts as the driver found them.
    pub(super) fn end_guard(&mut self, is_live: bool) {
        let guard = self.contexts.guard();
        let (handlers, restarts) = self.outer_handlers.take().expect("the driver has begun");
        if is_live {
            self.stop_deferring();
            guard.set_object(layout().handlers, handlers);
            guard.set_object(layout().handlers + 1, restarts);
        }
        if let Some((entered, true)) = self.contexts.entered.take() {
            match entered.outer().expect("a call has a context around it") {
                outer if outer == Context::innermost() => entered.make_innermost(),
                outer => Contexts::above(outer).set_outer(entered),
            }
        }
    }

    fn innermost_context(&self) -> Option<Context> {
        let frames = (self.first_frame..self.contexts.made_until).rev();
        frames
            .into_iter()
            .find_map(|index| world().frames.at(index).context.get())
    }

    /// Gets ready for a call into R that runs no R code, unless it signals.
    #[inline]
    pub(super) fn defer_contexts(&mut self) -> Attempt<()> {
        let frames = &world().frames;
        if !self.contexts.is_deferred {
            let is_only_entered = frames.count() == self.first_frame + 1;
            // Our handler is also what brings the seed up to date for the others.
            if (self.contexts.made_until == frames.count() || is_only_entered) && !r::is_drawing() {
                return Ok(());
            }
            // Ours could not put a generic's handler among those that R has begun to call.
            let mut waiting = (self.contexts.made_until..frames.count()).rev();
            if crate::profile::is_rprof_on()
                || waiting.any(|at| frames.at(at).selection_handler().is_some())
            {
                return self.make_contexts();
            }
            self.start_deferring()?;
        }
        let functions = (self.first_frame..frames.count())
            .rev()
            .map(|index| frames.at(index));
        let call = functions
            .into_iter()
            .find(|frame| frame.is_function())
            .map(|frame| frame.call);
        self.contexts.placeholder.set_object(
            layout().environment - 1,
            call.unwrap_or_else(|| self.outer_call()),
        );
        Ok(())
    }

    fn outer_call(&self) -> Sexp {
        let function = self
            .contexts
            .guard()
            .outwards()
            .find(|context| context.kind() & FUNCTION != 0);
        function.map_or_else(Sexp::null, |context| context.parts()[3])
    }

    fn start_deferring(&mut self) -> Attempt<()> {
        let (placeholder, null) = (self.contexts.placeholder, Sexp::null());
        let cell = world()
            .heap
            .node(kind::PAIRLIST, world().parts.handler, null, null)?;
        placeholder.begin();
        let handlers = placeholder.object(layout().handlers);
        cell.set_cdr(handlers);
        let scratch = layout().allocate();
        set_handlers(scratch, cell);
        layout().spare.borrow_mut().push(scratch);
        (self.contexts.handlers, self.contexts.is_deferred) = (Some(handlers), true);
        Ok(())
    }

    /// Takes our handler off. No call into R is under way.
    #[inline]
    pub(super) fn stop_deferring(&mut self) {
        match (
            self.contexts.handlers.take(),
            std::mem::take(&mut self.contexts.is_deferred),
        ) {
            (None, _) => {}
            (Some(_), true) => self.contexts.placeholder.end(),
            (Some(handlers), false) => set_handlers(self.contexts.placeholder, handlers),
        }
    }

    /// After a call into R, in which our handler may have run.
    #[inline]
    pub(super) fn settle_contexts(&mut self) {
        if !self.contexts.is_deferred {
            self.stop_deferring();
        }
    }

    /// Gives every frame what R could see of it.
    #[inline]
    pub(super) fn make_contexts(&mut self) -> Attempt<()> {
        world().heap.settle_generator()?;
        self.stop_deferring();
        if self.contexts.made_until == world().frames.count() {
            return Ok(());
        }
        self.make_environments()?;
        self.contexts.placeholder.begin();
        self.replace_placeholder(None);
        Ok(())
    }

    /// The same from our handler, under the contexts that R has begun since the call into it.
    pub(super) fn make_deferred_contexts(&mut self) -> Attempt<()> {
        world().heap.settle_generator()?;
        if self.contexts.is_deferred {
            self.make_environments()?;
            self.contexts.is_deferred = false;
            self.replace_placeholder(Some(Contexts::above(self.contexts.placeholder)));
        }
        Ok(())
    }

    /// Does all the allocating first, since it may fail.
    fn make_environments(&mut self) -> Attempt<()> {
        for index in self.contexts.made_until..world().frames.count() {
            let (frame, _scope) = (world().frames.at(index), Scope::new());
            if let (Role::Loop { .. }, Some(owner)) = (frame.role, frame.resume.frame) {
                self.environment_of(owner)?;
            } else if frame.is_function() && frame.role != Role::Entered {
                self.environment_of(frame)?;
                self.caller_environment(frame.caller)?;
                self.list_arguments(frame)?;
            }
        }
        // A context holds its parts without counting, and a handler may be about to run.
        world().heap.note_definition();
        Ok(())
    }

    fn replace_placeholder(&mut self, above: Option<Context>) {
        let (prototype, last) = (self.contexts.placeholder, world().frames.count() - 1);
        let mut outer = prototype.outer().expect("the guard is under it");
        let mut push = |kind, parts, reference| {
            let context = layout().allocate();
            context.copy_from(prototype, 0..layout().length);
            context.copy_from(self.contexts.guard(), 1..layout().environment - 5);
            context.set_parts(kind, parts);
            context.set_object(layout().reference, reference);
            context.set(layout().environment + 2, note_passing as *const () as usize);
            context.set_outer(std::mem::replace(&mut outer, context));
            context
        };
        let (null, mut handlers) = (Sexp::null(), None);
        for frame in (self.contexts.made_until..=last).map(|index| world().frames.at(index)) {
            frame
                .context
                .set(match (frame.role, self.contexts.entered) {
                    (Role::Code | Role::Promise, _) => None,
                    (Role::Loop { .. }, _) => {
                        let environment = frame.resume.frame.map_or(null, Frame::scope);
                        push(LOOP, [null, null, ffi::R_BaseEnv, null, environment], null);
                        // R does not keep the mask of a jump where it ends, but does where it passes.
                        Some(push(
                            UNWIND,
                            [null, null, ffi::R_BaseEnv, null, ffi::R_GlobalEnv],
                            null,
                        ))
                    }
                    (Role::Entered, Some((entered, _))) => {
                        let context =
                            push(RETURN, entered.parts(), entered.object(layout().reference));
                        context.copy_from(entered, layout().environment + 7..layout().handlers);
                        Some(context)
                    }
                    _ => {
                        let arguments = frame.slot(reserved::ARGUMENTS).get().sexp();
                        let parts = [
                            arguments,
                            frame.function(),
                            frame.caller.scope(),
                            frame.call,
                            frame.scope(),
                        ];
                        let Resume {
                            frame: outer, ip, ..
                        } = frame.resume;
                        let reference =
                            outer.and_then(|outer| outer.code.location_before(ip).reference);
                        Some(push(RETURN, parts, reference.map_or(null, sexp)))
                    }
                });
            if let Some(cell) = frame.selection_handler() {
                cell.set_cdr(prototype.object(layout().handlers));
                prototype.set_object(layout().handlers, *handlers.insert(cell));
            }
        }
        // `Rprof()` may read the contexts at any moment.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        match above {
            Some(above) => above.set_outer(outer),
            None => outer.make_innermost(),
        }
        handlers.inspect(|&handlers| set_handlers(prototype, handlers));
        self.contexts.made_until = last + 1;
        // Our copy must be the innermost for `UseMethod()` and the like, and R must not see two.
        if let Some((entered, is_hidden @ false)) = &mut self.contexts.entered {
            *is_hidden = true;
            let outer = entered.outer().expect("a call has a context around it");
            let mut inner = self.contexts.guard.into_iter().flat_map(Context::outwards);
            inner
                .find(|inner| inner.outer() == Some(*entered))
                .expect("it is under the guard")
                .set_outer(outer);
        }
    }

    /// The innermost frame has gained its [`Frame::selection_handler`], or has lost it.
    pub(super) fn update_handlers(&mut self, frame: &Frame) {
        let cell = frame.selection_handler();
        if cell.is_some() || frame.context.get().is_some() {
            self.stop_deferring();
        }
        if let Some(outer) = frame.context.get().map(|own| own.object(layout().handlers)) {
            cell.inspect(|cell| cell.set_cdr(outer));
            set_handlers(self.contexts.placeholder, cell.unwrap_or(outer));
        }
    }

    /// Ends the contexts of the innermost frame, which have no code left to run.
    pub(super) fn end_contexts(&mut self, frame: &Frame) {
        self.stop_deferring();
        if let Some(context) = frame.context.get() {
            context.end();
            context.restore_reference();
            if let Role::Loop { .. } = frame.role {
                Context::innermost().end();
            }
        }
    }

    /// Forgets the contexts of the innermost frame, which R no longer has.
    #[inline(always)]
    pub(super) fn free_contexts(&mut self, frame: &Frame) {
        let index = world().frames.count() - 1;
        if index >= self.contexts.made_until {
            return;
        }
        self.contexts.made_until = index;
        if let Some(context) = frame.context.take() {
            let lower = context
                .outer()
                .filter(|_| matches!(frame.role, Role::Loop { .. }));
            layout()
                .spare
                .borrow_mut()
                .extend([context].into_iter().chain(lower));
        }
    }

    /// The index of the frame in whose context a jump has landed; `None` if it is in the guard.
    pub(super) fn landing(&mut self) -> Option<usize> {
        (self.contexts.handlers, self.contexts.is_deferred) = (None, false);
        let has_stopped = |context: Context| !context.has_been_passed();
        let mut frames = (self.first_frame..self.contexts.made_until).rev();
        frames.find(|&index| {
            world()
                .frames
                .at(index)
                .context
                .get()
                .is_some_and(has_stopped)
        })
    }

    /// Lets a loop go on after a jump to it.
    pub(super) fn reopen(&mut self, context: Context) {
        context.end();
        context.make_innermost();
    }
}
