//! One of R's contexts as it lies in memory. Its layout differs between platforms, so it is probed.

use std::cell::RefCell;
use std::ptr::NonNull;

use crate::r::{self, Sexp, ffi, kind};
use crate::vm::world;

#[derive(Clone, Copy, PartialEq)]
pub struct Context(NonNull<usize>);

/// More words than a context has on any platform.
const MOST_WORDS: usize = 112;

/// R's kinds of context.
pub(super) const LOOP: usize = 3;
pub(super) const FUNCTION: usize = 4;
const C_CODE: usize = 8;
pub(super) const RETURN: usize = 12;
const BUILTIN: usize = 64;
pub(super) const UNWIND: usize = 128;
/// A loop's context is left with one of two masks.
const BREAK: u32 = 2;

/// Which word of a context holds what.
pub struct Layout {
    /// Before it are the arguments, the function, the caller and the call. After it is the code to run
    /// on exit, then a C function to call when a jump passes.
    pub(super) environment: usize,
    /// The restarts are next.
    pub(super) handlers: usize,
    pub(super) reference: usize,
    /// The last three are the result, and the target and the mask of a jump that is passing.
    pub(super) length: usize,
    pub(super) spare: RefCell<Vec<Context>>,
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
        is_known
            .then_some(layout)
            .inspect(|layout| r::locate_handlers(layout.handlers))
    }

    pub(super) fn allocate(&self) -> Context {
        let fresh = || Context(NonNull::from(Box::leak(Box::new([0usize; MOST_WORDS]))).cast());
        self.spare.borrow_mut().pop().unwrap_or_else(fresh)
    }
}

pub(super) fn layout() -> &'static Layout {
    &world().layout
}

impl Context {
    pub(super) fn innermost() -> Self {
        // SAFETY: R has one thread, and always has a context.
        Self(unsafe { NonNull::new_unchecked(ffi::R_GlobalContext) })
    }

    pub(super) fn make_innermost(self) {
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

    pub(super) fn set(self, word: usize, value: usize) {
        // SAFETY: As above.
        unsafe { self.0.add(word).write(value) }
    }

    pub(super) fn object(self, word: usize) -> Sexp {
        Sexp::at(self.get(word) as u64)
    }

    pub(super) fn set_object(self, word: usize, object: Sexp) {
        self.set(word, object.word() as usize);
    }

    pub(super) fn copy_from(self, other: Self, words: std::ops::Range<usize>) {
        // SAFETY: As above, and the two are distinct.
        unsafe {
            self.0
                .add(words.start)
                .copy_from_nonoverlapping(other.0.add(words.start), words.len())
        }
    }

    pub(super) fn outer(self) -> Option<Self> {
        NonNull::new(self.get(0) as *mut usize).map(Self)
    }

    pub(super) fn set_outer(self, outer: Self) {
        self.set(0, outer.address() as usize);
    }

    pub(super) fn kind(self) -> usize {
        self.get(1) as u32 as usize
    }

    pub(super) fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |context| context.outer())
    }

    /// The call's arguments, function, caller, call and environment.
    pub fn parts(self) -> [Sexp; 5] {
        std::array::from_fn(|index| self.object(layout().environment - 4 + index))
    }

    pub(super) fn set_parts(self, kind: usize, parts: [Sexp; 5]) {
        self.set(1, self.get(1) & !0xffff_ffff | kind);
        for (index, part) in parts.into_iter().enumerate() {
            self.set_object(layout().environment - 4 + index, part);
        }
    }

    /// Makes it the innermost, with R's present state.
    pub(super) fn begin(self) {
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
    pub(super) fn end(self) {
        debug_assert!(!self.has_exit_code());
        self.set(layout().length - 2, 0);
        // SAFETY: Without such code or a jump to go on with, this neither allocates nor jumps.
        unsafe { ffi::Rf_endcontext(self.0.as_ptr()) }
    }

    pub fn has_exit_code(self) -> bool {
        !self.object(layout().environment + 1).is_null()
    }

    /// A list of calls, which R's collector finds here.
    pub fn set_exit_code(self, calls: Sexp) {
        calls.mark_shared();
        self.set_object(layout().environment + 1, calls);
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

    pub(super) fn has_been_passed(self) -> bool {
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
    pub(super) fn restore_reference(self) {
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

    /// The closure that runs in this environment, if its call is among the innermost.
    pub fn closure_in(environment: Sexp) -> Option<Sexp> {
        let contexts = Self::innermost().outwards().take(16);
        let mut calls = contexts
            .filter(|context| context.kind() & FUNCTION != 0)
            .map(Self::parts);
        let [_, function, ..] = calls.find(|parts| parts[4] == environment)?;
        (function.kind() == kind::CLOSURE).then_some(function)
    }
}

/// Whether R has a handler for such a class, other than the VM's own.
pub fn has_handler(is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    let scratch = layout().allocate();
    scratch.begin();
    let handlers = scratch.object(layout().handlers);
    scratch.end();
    layout().spare.borrow_mut().push(scratch);
    let mut entries = handlers.cells().map(Sexp::car);
    entries.any(|entry| entry != world().parts.handler && is_wanted(entry.items()[0].bytes()))
}

/// Has R use another list of handlers.
pub(super) fn set_handlers(scratch: Context, handlers: Sexp) {
    scratch.begin();
    scratch.set_object(layout().handlers, handlers);
    scratch.end();
}
