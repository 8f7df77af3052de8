//! R's contexts, which say what calls are running. The VM makes them only when R may look.
//!
//! The driver in `src/driver.c` runs inside one `R_UnwindProtect()`, whose context is the *guard*. Each
//! context of ours has a copy of the guard's jump buffer, so any jump to it or through it lands in
//! the driver, and none crosses Rust.
//!
//! A primitive that runs no R code is called without them. It may still signal a condition, so a
//! handler of ours then stands before all others, and makes the contexts before they can look.

use std::cell::RefCell;
use std::ptr::NonNull;

use super::code::sexp;
use super::frame::{Frame, Resume, Role, reserved};
use super::heap::Scope;
use super::{Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind};

#[derive(Clone, Copy, PartialEq)]
pub struct Context(NonNull<usize>);

/// More words than a context has on any platform.
const MOST_WORDS: usize = 112;

/// R's kinds of context.
const LOOP: usize = 3;
const FUNCTION: usize = 4;
const C_CODE: usize = 8;
const RETURN: usize = 12;
const BUILTIN: usize = 64;
const UNWIND: usize = 128;
/// A loop's context is left with one of two masks.
const BREAK: u32 = 2;

/// Which word of a context holds what.
pub struct Layout {
    /// Before it are the arguments, the function, the caller and the call. After it is the code to run
    /// on exit, then a C function to call when a jump passes.
    environment: usize,
    /// The restarts are next.
    handlers: usize,
    reference: usize,
    /// The last three are the result, and the target and the mask of a jump that is passing.
    length: usize,
    spare: RefCell<Vec<Context>>,
}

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

impl Layout {
    /// Has R fill in a context, and looks for what it was given. `marks` are distinct objects.
    pub fn probe(marks: [Sexp; 6]) -> Option<Self> {
        const UNWRITTEN: usize = usize::MAX / 3;
        let mut words = [UNWRITTEN; MOST_WORDS];
        let [arguments, function, caller, call, environment, reference] = marks;
        // SAFETY: The buffer has room, and the context is taken off again before R can use it.
        let stack = unsafe {
            let (outer, own_reference) = (ffi::R_GlobalContext, ffi::R_Srcref);
            ffi::R_Srcref = reference;
            ffi::Rf_begincontext(
                words.as_mut_ptr(),
                RETURN as i32,
                call,
                environment,
                caller,
                arguments,
                function,
            );
            (ffi::R_GlobalContext, ffi::R_Srcref) = (outer, own_reference);
            ffi::R_BCNodeStackTop as usize
        };
        let find = |word: usize| words.iter().position(|&found| found == word);
        let marks = marks.map(|mark| mark.word() as usize);
        let layout = Self {
            environment: find(marks[4])?,
            handlers: find(stack)?.checked_sub(3)?,
            reference: find(marks[5])?,
            length: words.iter().rposition(|&word| word != UNWRITTEN)? + 1,
            spare: RefCell::default(),
        };
        let start = layout.environment.checked_sub(4)?;
        let is_known = words[start..=layout.environment] == marks[..5]
            && words[start + 5..start + 7] == [Sexp::null().word() as usize, 0]
            && (9..=10).contains(&(layout.handlers.checked_sub(layout.environment)?))
            && (5..=6).contains(&(layout.length.checked_sub(layout.reference)?))
            && words[layout.length - 3..layout.length - 1] == [0, 0];
        is_known.then_some(layout)
    }

    fn allocate(&self) -> Context {
        let fresh = || Context(NonNull::from(Box::leak(Box::new([0usize; MOST_WORDS]))).cast());
        self.spare.borrow_mut().pop().unwrap_or_else(fresh)
    }
}

fn layout() -> &'static Layout {
    &world().layout
}

extern "C" fn note_passing(_: *mut ()) {}

impl Context {
    fn innermost() -> Self {
        // SAFETY: R has one thread, and always has a context.
        Self(unsafe { NonNull::new_unchecked(ffi::R_GlobalContext) })
    }

    fn make_innermost(self) {
        // SAFETY: R has one thread.
        unsafe { ffi::R_GlobalContext = self.0.as_ptr() }
    }

    pub fn address(self) -> u64 {
        self.0.as_ptr() as u64
    }

    fn get(self, word: usize) -> usize {
        // SAFETY: A `Context` is used only while it is live, and `Layout::probe` has found its words.
        unsafe { self.0.add(word).read() }
    }

    fn set(self, word: usize, value: usize) {
        // SAFETY: As above.
        unsafe { self.0.add(word).write(value) }
    }

    fn object(self, word: usize) -> Sexp {
        Sexp::at(self.get(word) as u64)
    }

    fn set_object(self, word: usize, object: Sexp) {
        self.set(word, object.word() as usize);
    }

    fn copy_from(self, other: Self, words: std::ops::Range<usize>) {
        // SAFETY: As above, and the two are distinct.
        unsafe {
            self.0
                .add(words.start)
                .copy_from_nonoverlapping(other.0.add(words.start), words.len())
        }
    }

    fn outer(self) -> Option<Self> {
        NonNull::new(self.get(0) as *mut usize).map(Self)
    }

    fn set_outer(self, outer: Self) {
        self.set(0, outer.address() as usize);
    }

    fn kind(self) -> usize {
        self.get(1) as u32 as usize
    }

    fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |context| context.outer())
    }

    /// The call's arguments, function, caller, call and environment.
    pub fn parts(self) -> [Sexp; 5] {
        std::array::from_fn(|index| self.object(layout().environment - 4 + index))
    }

    fn set_parts(self, kind: usize, parts: [Sexp; 5]) {
        self.set(1, self.get(1) & !0xffff_ffff | kind);
        for (index, part) in parts.into_iter().enumerate() {
            self.set_object(layout().environment - 4 + index, part);
        }
    }

    /// Makes it the innermost, with R's present state.
    fn begin(self) {
        let (null, base) = (Sexp::null(), ffi::R_BaseEnv);
        // SAFETY: It has room for a context. This neither allocates nor jumps.
        unsafe {
            ffi::Rf_begincontext(
                self.0.as_ptr(),
                RETURN as i32,
                null,
                ffi::R_EmptyEnv,
                base,
                null,
                null,
            )
        }
    }

    /// Takes the innermost context off, and puts back its handlers. It has no code to run on exit.
    fn end(self) {
        debug_assert!(!self.has_exit_code());
        self.set(layout().length - 2, 0);
        // SAFETY: Without such code or a jump to go on with, this neither allocates nor jumps.
        unsafe { ffi::Rf_endcontext(self.0.as_ptr()) }
    }

    pub fn has_exit_code(self) -> bool {
        !self.object(layout().environment + 1).is_null()
    }

    /// What `returnValue()` gives.
    pub fn set_result(self, result: Sexp) {
        self.set_object(layout().length - 3, result);
    }

    /// The bytecode that R was running when it began.
    pub fn bytecode(self) -> Option<Sexp> {
        let word = layout().environment + 7;
        (self.get(word) != 0).then(|| self.object(word))
    }

    fn has_been_passed(self) -> bool {
        self.get(layout().environment + 2) == 0
    }

    /// Whether a jump has stopped here only on its way to another context.
    pub fn is_on_the_way(self) -> bool {
        self.get(layout().length - 2) != 0
    }

    /// Keeps a jump that goes on from here from stopping here again.
    pub fn let_pass(self) {
        if self.kind() == UNWIND {
            self.set(1, self.get(1) & !0xffff_ffff | C_CODE);
        }
    }

    /// For the upper of a loop's two contexts: whether a `break` has come, or a `next`, or neither.
    pub fn is_break(self) -> Option<bool> {
        let is_for_loop = self.get(layout().length - 2) == self.get(0);
        is_for_loop.then(|| self.get(layout().length - 1) as u32 == BREAK)
    }

    /// R gives an entry's call of a builtin a context only while `Rprof()` is on. This takes that off
    /// early, and says whether it was there.
    pub fn drop_profilers() -> bool {
        let context = Self::innermost();
        let is_ours = context.kind() == BUILTIN && context.parts()[3] == r::session().hook_call;
        let Some(outer) = context.outer().filter(|_| is_ours) else {
            return false;
        };
        outer.make_innermost();
        context.restore_reference();
        true
    }

    /// Has R's source reference be what it was when this began.
    fn restore_reference(self) {
        // SAFETY: R has one thread, and itself stores any such word there, null included.
        unsafe {
            (&raw mut ffi::R_Srcref)
                .cast::<usize>()
                .write(self.get(layout().reference))
        }
    }

    /// The innermost context, if that is a call of a closure which runs in `environment`.
    pub fn of_call(environment: Sexp) -> Option<Self> {
        let context = Self::innermost()
            .outwards()
            .find(|context| context.kind() & FUNCTION != 0)?;
        let [_, function, _, _, own] = context.parts();
        (own == environment && function.kind() == kind::CLOSURE && !context.has_exit_code())
            .then_some(context)
    }
}

/// Has R use another list of handlers.
fn set_handlers(scratch: Context, handlers: Sexp) {
    scratch.begin();
    scratch.set_object(layout().handlers, handlers);
    scratch.end();
}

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
            if crate::profile::is_rprof_on() {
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
        let null = Sexp::null();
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
        }
        // `Rprof()` may read the contexts at any moment.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        match above {
            Some(above) => above.set_outer(outer),
            None => outer.make_innermost(),
        }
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
