//! A typed program's globals and heap, and calls into it.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use diagnostic::{Error, Result};

use super::heap::{Heap, Reference};
use super::image::Image;
use super::interpreter::Run;
use super::layout::Layouts;
use super::lower::{self, Header};
use super::translate::{Grain, actions};
use super::value::{Loans, Words};
use super::{Host, Value};
use crate::{Engine, FunctionId, GlobalId, Options, Program, Type};

/// The state that outlives a call. A linked function may call back into it.
pub struct Instance {
    /// Native code's [`Header`], then the globals, then the words that it hands to helpers.
    memory: Box<[Cell<u64>]>,
    heap: RefCell<Heap>,
    active_calls: Cell<usize>,
    /// Set while the host runs code that native code does not expect to change anything.
    is_sealed: Cell<bool>,
    /// Set when a failure has left counts too high.
    needs_recount: Cell<bool>,
    ran_natively: Cell<bool>,
    program: Rc<Program>,
}

impl Instance {
    /// The globals start at their zero values. Call [`FunctionId::TOP_LEVEL`] to initialise them.
    pub fn new(program: Rc<Program>) -> Result<Self> {
        if !program.is_typed() {
            return Err(Error::wrong_type(
                "the program works on R's values, and has no functions",
            ));
        }
        let typing = program.typing();
        if program.typed.image.get().is_none() {
            let image = Image::new(&program)?;
            program.typed.image.get_or_init(|| image);
        }
        let widest_stack = typing
            .frames
            .iter()
            .map(|frame| frame.stack_words as usize)
            .max();
        let words = lower::exchange_start(typing) + widest_stack.unwrap_or(0);
        let instance = Self {
            memory: vec![Cell::new(0); words].into(),
            heap: RefCell::default(),
            active_calls: Cell::new(0),
            is_sealed: Cell::new(false),
            needs_recount: Cell::new(false),
            ran_natively: Cell::new(false),
            program,
        };
        for (id, global) in instance.program.declarations().globals.iter().enumerate() {
            let zero = instance
                .image()
                .zero(instance.layouts(), global.ty)
                .collect();
            instance.write_global(GlobalId(id as u32), zero)?;
        }
        Ok(instance)
    }

    pub fn program(&self) -> &Rc<Program> {
        &self.program
    }

    /// Whether native code took part in the latest call.
    pub fn ran_natively(&self) -> bool {
        self.ran_natively.get()
    }

    /// How many strings and arrays are on the heap.
    pub fn blocks_in_use(&self) -> usize {
        self.heap.borrow().blocks_in_use()
    }

    /// Copies `value` into a global, between calls.
    pub fn set_global(&self, id: GlobalId, value: &Value) -> Result<()> {
        if self.active_calls.get() > 0 || self.is_sealed.get() {
            return Err(Error::runtime(
                "a global cannot be set while the program runs",
            ));
        }
        let ty = self.program.declarations().globals[id.index()].ty;
        let (old, mut new) = (self.read_global(id), Words::new());
        // SAFETY: Nothing is lent, and `old` was the global's value.
        let written = unsafe {
            let imported = self.import(ty, value, &mut new, None);
            imported
                .and_then(|()| self.write_global(id, new))
                .map(|()| self.release(ty, &old))
        };
        self.tidy(written.is_err(), &[]);
        written
    }

    /// Shows a global's value to `read`.
    pub fn global<R>(&self, id: GlobalId, read: impl FnOnce(Value) -> R) -> Result<R> {
        let ty = self.program.declarations().globals[id.index()].ty;
        // SAFETY: The words are the global's, and nothing can write it while the instance is sealed.
        self.sealed(|| unsafe { self.export(ty, &self.read_global(id)) }.map(read))
    }

    /// Calls a function, and shows its result to `read`. Numeric arrays among the arguments are
    /// read in place: one is copied only if the program writes it or keeps it.
    pub fn call<R>(
        &self,
        function: FunctionId,
        arguments: &[Value],
        host: &dyn Host,
        options: Options,
        read: impl FnOnce(Type, Value) -> Result<R>,
    ) -> Result<R> {
        let callee = &self.program.declarations().functions[function.index()];
        if arguments.len() != callee.param_count {
            let (name, count) = (&callee.name, callee.param_count);
            return Err(Error::runtime(format!(
                "`{name}` takes {count} arguments, not {}",
                arguments.len()
            )));
        }
        self.check_unsealed()?;
        let mut active = ActiveCall::new(self);

        let mut words = Words::new();
        for (param, argument) in callee.params().iter().zip(arguments) {
            // SAFETY: Dropping `active` ends the loans, before this returns.
            unsafe { self.import(param.ty, argument, &mut words, Some(&mut active.loans))? };
        }
        let compiled = lower::choose(self, function, options)?.filter(|it| it.has_room(host));
        if compiled.is_none() && options.engine == Engine::Native {
            let message = "stack overflow: this native code is too large for the machine's stack";
            return Err(Error::limit(message).note("another engine can run it"));
        }
        let grain = if options.engine == Engine::Auto {
            Grain::Watched
        } else {
            Grain::Fused
        };
        self.ran_natively.set(false);
        // SAFETY: The words are the arguments, and afterwards a result that this call holds.
        unsafe {
            let ty = match &compiled {
                Some(compiled) => compiled.run(self, host, options, &mut words)?,
                None => Run::new(actions(self, grain), function, &words, options)?
                    .finish(self, host, &mut words)?,
            };

            let answer = self.sealed(|| read(ty, self.export(ty, &words)?));
            self.release(ty, &words);
            active.has_failed = false;
            answer
        }
    }

    /// The short way of [`Instance::call`], for a function that takes and gives only numbers and has
    /// native code. It gives the type and the word of the result. Any other function gives `None`,
    /// having done nothing.
    ///
    /// # Safety
    /// `argument` gives a word only for a number's type, and then one of that type.
    #[inline(always)]
    pub unsafe fn call_on_numbers(
        &self,
        function: FunctionId,
        mut argument: impl FnMut(usize, Type) -> Option<u64>,
        host: &dyn Host,
        options: Options,
    ) -> Option<Result<(Type, u64)>> {
        let functions = &self.program.declarations().functions;
        let callee = functions.get(function.index())?;
        let compiled = lower::existing(self, function, options)?;
        let is_usual = function != FunctionId::TOP_LEVEL && !self.is_sealed.get();
        if !is_usual || !callee.result.is_arithmetic() || !compiled.has_room(host) {
            return None;
        }
        let mut words = [0; 8];
        for (index, param) in callee.params().iter().enumerate() {
            *words.get_mut(index)? = argument(index, param.ty)?;
        }
        // Nothing is lent, and helpers catch their own panics, so it needs no `ActiveCall`.
        self.active_calls.update(|count| count + 1);
        // SAFETY: The words are the arguments, and a number takes one.
        let entered = unsafe { compiled.enter(self, host, options, 0, words.as_mut_ptr()) };
        self.end_call(entered.is_err(), &[]);
        Some(entered.map(|_| (callee.result, words[0])))
    }

    #[inline]
    fn end_call(&self, has_failed: bool, loans: &[Reference]) {
        self.is_sealed.set(false);
        self.active_calls.update(|count| count - 1);
        self.tidy(has_failed, loans);
    }

    pub(super) fn note_native_run(&self) {
        self.ran_natively.set(true);
    }

    /// Counts a paused run as a call that never ends, so that what its frames hold is never freed.
    pub(super) fn keep_active(&self) {
        self.active_calls.update(|count| count.max(1));
    }

    fn check_unsealed(&self) -> Result<()> {
        match self.is_sealed.get() {
            true => Err(Error::runtime(
                "only a linked function can call back into a running program",
            )),
            false => Ok(()),
        }
    }

    /// Runs `body`, during which the instance refuses calls.
    #[inline]
    pub(super) fn sealed<R>(&self, body: impl FnOnce() -> R) -> R {
        let was_sealed = self.is_sealed.replace(true);
        let result = body();
        self.is_sealed.set(was_sealed);
        result
    }

    #[inline]
    pub(super) fn layouts(&self) -> &Layouts {
        &self.program.typing().layouts
    }

    #[inline]
    pub(super) fn image(&self) -> &Image {
        self.program.typed.image.get().expect("`new` made it")
    }

    /// Never held while the host runs.
    #[inline]
    pub(super) fn heap(&self) -> RefMut<'_, Heap> {
        self.heap.borrow_mut()
    }

    pub(super) fn header(&self) -> *mut Header {
        self.memory.as_ptr().cast_mut().cast()
    }

    pub(super) fn globals(&self) -> *mut u64 {
        self.memory[Header::WORDS..].as_ptr().cast_mut().cast()
    }

    /// # Safety
    /// `words` start with a value of type `ty`.
    #[inline]
    pub(super) unsafe fn references(
        &self,
        ty: Type,
        words: &[u64],
    ) -> impl Iterator<Item = Reference> {
        let offsets = self.layouts().of(ty).references.iter();
        // SAFETY: The layout says that these words are references.
        offsets.map(|&offset| unsafe { Reference::from_word(words[offset as usize]) })
    }

    /// # Safety
    /// `words` start with a value of type `ty`, which the caller holds and now gives up.
    #[inline]
    pub(super) unsafe fn release(&self, ty: Type, words: &[u64]) {
        // SAFETY: The caller vouches for the words.
        for block in unsafe { self.references(ty, words) } {
            self.heap().release(self.layouts(), block);
        }
    }

    fn global_cells(&self, id: GlobalId) -> &[Cell<u64>] {
        let starts = &self.program.typing().globals;
        &self.memory[Header::WORDS..][starts[id.index()] as usize..starts[id.index() + 1] as usize]
    }

    pub(super) fn read_global(&self, id: GlobalId) -> Words {
        self.global_cells(id).iter().map(Cell::get).collect()
    }

    /// `words` are a value of the global's type.
    fn write_global(&self, id: GlobalId, mut words: Words) -> Result<()> {
        if self.image().exclusive[id.index()] {
            // SAFETY: An exclusive global is one reference.
            let block = unsafe { Reference::from_word(words[0]) };
            words[0] = self.heap().unshare(self.layouts(), block)?.word();
        }
        self.global_cells(id)
            .iter()
            .zip(words)
            .for_each(|(cell, word)| cell.set(word));
        Ok(())
    }

    /// Frees what failed calls left behind, once no call is active.
    #[inline]
    fn tidy(&self, has_failed: bool, loans: &[Reference]) {
        self.needs_recount.update(|needs| needs || has_failed);
        if self.active_calls.get() == 0 && self.needs_recount.take() {
            self.recount(loans);
        }
    }

    #[cold]
    fn recount(&self, loans: &[Reference]) {
        let mut roots = loans.to_vec();
        for (id, global) in self.program.declarations().globals.iter().enumerate() {
            let words = self.read_global(GlobalId(id as u32));
            // SAFETY: The words are the global's.
            roots.extend(unsafe { self.references(global.ty, &words) });
        }
        self.heap().recount(self.layouts(), roots.into_iter());
    }
}

/// Ends a call however it is left, so that no block outlives the memory that was lent to it.
struct ActiveCall<'a> {
    instance: &'a Instance,
    loans: Loans,
    has_failed: bool,
}

impl<'a> ActiveCall<'a> {
    #[inline]
    fn new(instance: &'a Instance) -> Self {
        instance.active_calls.update(|count| count + 1);
        Self {
            instance,
            loans: Loans::new(),
            has_failed: true,
        }
    }
}

impl Drop for ActiveCall<'_> {
    #[inline]
    fn drop(&mut self) {
        let instance = self.instance;
        instance.end_call(self.has_failed, &self.loans);
        for &block in &self.loans {
            instance.heap().end_loan(instance.layouts(), block);
        }
    }
}
