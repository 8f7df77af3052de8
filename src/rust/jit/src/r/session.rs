//! What the crate learns from the running R when the package loads.

use std::sync::atomic::{AtomicPtr, Ordering};

use super::{Attempt, Protected, Sexp, ffi, kind};

/// Objects that stay alive with the package's namespace.
pub struct Session {
    pub namespace: Sexp,
    pub stats: Sexp,
    pub utils: Sexp,
    /// `function() NULL` as MAKECLOSURE takes it. A hook learns its environment from the closure.
    pub witness: Sexp,
    /// The formal arguments of `function(...)`.
    pub only_dots: Sexp,
    /// The call that the instructions of hooks carry.
    pub hook_call: Sexp,
    /// A table that gives each word of a short code the first constant as its expression.
    pub expressions_table: Sexp,
    /// The tables of registered S3 methods of base, stats and utils.
    pub methods: Sexp,
    /// The bytes of C stack that R takes for a call or a promise.
    pub(super) stack_per_call: usize,
    /// The word of one of R's contexts that holds its environment. The call is just before it.
    context_environment: usize,
}

static SESSION: AtomicPtr<Session> = AtomicPtr::new(std::ptr::null_mut());

/// A context's kind has this bit if it is a function's.
const FUNCTION_CONTEXT: usize = 4;

/// More words than any platform's `jmp_buf` takes up in a context.
const CONTEXT_WORDS: usize = 96;

/// Gives whether R's contexts can be read. `parts` is the list that `start_session()` makes, `caller`
/// is that function and `frame` is its environment.
pub fn start(parts: Sexp, caller: Sexp, frame: Sexp) -> bool {
    // SAFETY: Contexts are on the C stack, so the words after one can be read.
    let found = (5..CONTEXT_WORDS).find(|&word| unsafe {
        let context = function_contexts().next();
        context.is_some_and(|context| {
            [*context.add(word - 3), *context.add(word)]
                == [caller, frame].map(|known| known.word() as usize)
        })
    });
    let (
        Some(context_environment),
        &[
            namespace,
            stats,
            utils,
            witness,
            only_dots,
            hook_call,
            expressions_table,
            methods,
            stack_per_call,
        ],
    ) = (found, parts.items())
    else {
        return false;
    };
    std::mem::forget(Protected::new(parts));
    let session = Session {
        namespace,
        stats,
        utils,
        witness,
        only_dots,
        hook_call,
        expressions_table,
        methods,
        stack_per_call: stack_per_call.slice::<i32>()[0].max(1) as usize,
        context_environment,
    };
    SESSION.store(Box::leak(Box::new(session)), Ordering::Relaxed);
    true
}

pub fn session() -> &'static Session {
    // SAFETY: It is null or leaked.
    unsafe { SESSION.load(Ordering::Relaxed).as_ref() }.expect("jit() has started")
}

fn function_contexts() -> impl Iterator<Item = *mut usize> {
    // SAFETY: A context starts with the next one and its own kind; the last has no next.
    unsafe {
        let next = |&context: &*mut usize| Some(*context as *mut usize).filter(|c| !c.is_null());
        std::iter::successors(Some(ffi::R_GlobalContext), next)
            .take_while(|&context| *context.add(1).cast::<u32>() != 0)
            .filter(|&context| *context.add(1).cast::<u32>() as usize & FUNCTION_CONTEXT != 0)
    }
}

impl Session {
    /// The namespaces whose functions native code knows.
    pub fn homes(&self) -> [Sexp; 3] {
        [ffi::R_BaseNamespace, self.stats, self.utils]
    }

    /// A word of the innermost function's context, counted from the one that holds its environment.
    fn context_word(&self, offset: isize) -> Option<u64> {
        let context = function_contexts().next()?;
        // SAFETY: `start` found the environment's word, and those around it are on the C stack too.
        Some(unsafe { *context.add(self.context_environment).offset(offset) } as u64)
    }

    /// The frame of the innermost function that R is running.
    pub fn innermost_frame(&self) -> Option<Sexp> {
        self.context_word(0).map(Sexp::from_word)
    }

    /// Whether the innermost function has an `on.exit()`.
    pub(super) fn has_exit_code(&self) -> bool {
        self.context_word(1) != Some(Sexp::null().word())
    }

    /// R's depth of evaluation when the innermost function began.
    fn depth(&self) -> usize {
        self.context_word(-5).map_or(0, |word| word >> 32) as usize
    }

    /// Whether `frame` is the innermost function's, nothing refers to it, and it has no `on.exit()`.
    pub fn is_unseen_after_return(&self, frame: Sexp) -> bool {
        frame.references() == 0 && self.innermost_frame() == Some(frame) && !self.has_exit_code()
    }

    /// Whether the innermost function has this frame, this head to its call, and about this depth.
    pub(super) fn is_innermost_call(&self, expected: &[Sexp]) -> bool {
        let call = self.context_word(-1).map(Sexp::from_word);
        matches!(*expected, [frame, head, depth]
            if self.innermost_frame() == Some(frame)
                && call.is_some_and(|call| call.car() == head)
                && self.depth().abs_diff(depth.slice::<i32>()[0] as usize) <= 2)
    }

    /// The word of a context that holds its call.
    pub(super) fn call_word(&self) -> usize {
        self.context_environment - 1
    }

    /// How many more calls and promises R's `expressions` option allows inside the innermost function.
    pub(super) fn evaluations_left(&self) -> usize {
        let option = super::Setting::Expressions.value();
        let limit = match option.kind() {
            kind::INTEGER => option.slice::<i32>().first().copied(),
            _ => None,
        };
        (limit.unwrap_or(0) as usize).saturating_sub(self.depth())
    }

    /// Calls one of the package's R functions. The arguments are quoted.
    pub fn call(&self, name: &str, arguments: &[Sexp]) -> Attempt<Protected> {
        let (mut call, quote) = (Protected::new(Sexp::null()), super::symbol("quote")?);
        for &argument in arguments.iter().rev() {
            let quoted = super::language(quote, super::cons(argument, Sexp::null())?)?;
            call = Protected::new(super::cons(quoted, *call)?);
        }
        let call = Protected::new(super::language(super::symbol(name)?, *call)?);
        super::eval(*call, self.namespace).map(Protected::new)
    }
}
