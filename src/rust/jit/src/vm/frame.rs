//! The frames of running code, and the arguments of their calls.

use std::cell::Cell;

use rir::{Op, Slot};

use super::code::{Code, object};
use super::contexts::Context;
use super::dispatch::Dispatch;
use super::formal::Formal;
use super::lookup::is_of_dispatch;
use super::value::{Place, Value, Values, tag};
use crate::family::Family;
use crate::r::Sexp;

/// A reference to a frame is `'static` by courtesy: it is used only until the frame is popped.
pub struct Frame {
    pub role: Role,
    pub code: &'static Code,
    pub slots: Values,
    /// The code's, which every instruction may need.
    pub constants: Values,
    /// Where the code that made this frame goes on.
    pub resume: Resume,
    /// How many promises were being forced when the frame began.
    pub forcings: u32,
    /// How many variables it has defined, while it has no environment.
    pub defined: Cell<u32>,
    /// Made when R might see it. The variables are then there, and the slots point to them.
    pub environment: Cell<Option<Sexp>>,
    pub enclosure: Sexp,
    pub context: Cell<Option<Context>>,
    pub call: Sexp,
    pub arguments: Arguments,
    /// A bit for each argument that is in `...`.
    pub dots: Cell<u64>,
    pub caller: Caller,
    pub dispatch: Cell<Option<Dispatch>>,
    pub formal: Cell<Formal>,
    /// The `jit()` that it runs for.
    pub family: Option<&'static Family>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Call,
    /// The call of a getter in an assignment, whose result may be changed in place.
    Getter,
    /// A function that R has called. Its environment and its context are R's.
    Entered,
    /// The frame that R's primitives make to call a method from.
    Dispatcher,
    /// The frame that `eval()` makes, in an environment which is not its own.
    Eval,
    /// Other code that runs in such an environment.
    Code,
    /// The same for the promise that is being forced.
    Promise,
    /// A loop that other code may leave. It has the slots of the frame that it is in.
    Loop {
        on_break: Ip,
    },
}

/// What `parent.frame()` stands for.
#[derive(Clone, Copy)]
pub enum Caller {
    Frame(&'static Frame),
    Environment(Sexp),
}

#[derive(Clone, Copy)]
pub struct Resume {
    pub frame: Option<&'static Frame>,
    pub ip: Ip,
    pub top: Values,
    /// The temporary for the result.
    pub to: Option<Place>,
}

/// The address of an instruction of code that is running.
#[derive(Clone, Copy, PartialEq)]
pub struct Ip(pub *const Op);

/// The slots before a frame's variables.
pub mod reserved {
    use rir::Slot;

    pub const FUNCTION: Slot = Slot(0);
    pub const ENVIRONMENT: Slot = Slot(1);
    pub const CALL: Slot = Slot(2);
    /// The classes that an S3 method was chosen by, the S4 method, or the bytecode of `eval()`.
    pub const CLASSES: Slot = Slot(3);
    /// The arguments as the context lists them.
    pub const ARGUMENTS: Slot = Slot(4);
    /// The `...` that the environment was given, and later the result while `on.exit()` code runs.
    pub const DOTS: Slot = Slot(5);
    /// The environment's first cell, when it last had nothing that the code looks for outside.
    pub const HEAD: Slot = Slot(6);
}

/// One argument of a call, in four entries of R's stack.
#[repr(C)]
#[derive(Clone)]
pub struct Argument {
    /// A value, or one of the states of an argument.
    pub value: Cell<Value>,
    /// The promise that R has been shown. From then on R may force it too.
    pub promise: Cell<Value>,
    first_tag: u32,
    /// The start of its thunk.
    pub entry: rir::Ip,
    /// A symbol or NULL.
    pub name: Sexp,
    second_tag: u32,
    /// The variable that the thunk does nothing but read, or slot 0.
    pub variable: Slot,
    /// The promise's code, which the call keeps alive. `None` for a plain value.
    pub code: Option<Sexp>,
}

/// A call's arguments, which lie in a row.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub start: Values,
    pub count: usize,
}

impl Frame {
    #[inline(always)]
    pub fn slot(&self, slot: Slot) -> Place {
        self.slots.at(slot.0 as usize)
    }

    pub fn function(&self) -> Sexp {
        self.slot(reserved::FUNCTION).get().sexp()
    }

    /// Whether R would have a function's context for it.
    pub fn is_function(&self) -> bool {
        matches!(
            self.role,
            Role::Call | Role::Getter | Role::Entered | Role::Dispatcher | Role::Eval
        )
    }

    /// Whether the VM itself has called a closure.
    pub fn is_called(&self) -> bool {
        matches!(self.role, Role::Call | Role::Getter)
    }

    pub fn has_closure(&self) -> bool {
        matches!(self.role, Role::Call | Role::Getter | Role::Entered)
    }

    /// Where a search starts for a name that is not one of the code's variables.
    #[inline(always)]
    pub fn search_start(&self) -> Sexp {
        match self.environment.get() {
            None => self.enclosure,
            Some(own) if own.car().word() == self.slot(reserved::HEAD).get().bits => own.parent(),
            Some(own) => own,
        }
    }

    /// Lets searches pass the environment by, if it has only the code's variables and those of dispatch.
    pub fn check_head(&self) {
        if let Some(own) = self
            .environment
            .get()
            .filter(|&own| self.search_start() == own && own.is_frame())
            && own.car().cells().all(|cell| {
                self.code.ir.variable(object(cell.tag())).is_some() || is_of_dispatch(cell.tag())
            })
        {
            self.slot(reserved::HEAD).set(Value::kept(own.car()));
        }
    }

    /// The environment, or the one around it while it has not been made.
    #[inline(always)]
    pub fn scope(&self) -> Sexp {
        self.environment.get().unwrap_or(self.enclosure)
    }
}

impl Role {
    /// That of a generic's method, for this call.
    pub fn of_method(generic: Sexp, call: Sexp) -> Self {
        let is_getter = call.cdr().car() == super::world().symbols.temporary
            && !generic.print_name().bytes().ends_with(b"<-");
        if is_getter { Self::Getter } else { Self::Call }
    }
}

impl Caller {
    /// Where a search starts, once the frame's own variables have been passed by.
    pub fn scope(self) -> Sexp {
        match self {
            Self::Frame(frame) => frame.scope(),
            Self::Environment(environment) => environment,
        }
    }
}

impl Ip {
    /// Code ends with a jump or a return, so an instruction that is reached exists.
    #[inline(always)]
    pub fn op(self) -> &'static Op {
        // SAFETY: See above. Code outlives its frames.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    pub fn offset(self, count: isize) -> Self {
        Self(self.0.wrapping_offset(count))
    }
}

impl Argument {
    pub const ENTRIES: usize = size_of::<Self>() / size_of::<Value>();

    /// `value` has been counted.
    pub fn new(name: Sexp, value: Value, code: Option<Sexp>) -> Self {
        Self {
            value: Cell::new(value),
            promise: Cell::new(Value::EMPTY),
            first_tag: tag::EMPTY,
            entry: 0,
            name,
            second_tag: tag::EMPTY,
            variable: Slot(0),
            code,
        }
    }

    pub fn of_thunk(name: Sexp, thunk: &rir::Thunk, owner: Option<&Frame>) -> Self {
        let owner = owner.map_or(0, |frame| std::ptr::from_ref(frame) as u64);
        let code = Sexp::at(thunk.code.0 as u64);
        let mut argument = Self::new(name, Value::new(tag::UNFORCED, owner), Some(code));
        (argument.entry, argument.variable) = (thunk.entry, thunk.variable.unwrap_or(Slot(0)));
        argument
    }

    /// One that R has made: a promise or a value.
    pub fn of_object(name: Sexp, object: Sexp) -> Self {
        if object.kind() != crate::r::kind::PROMISE {
            return Self::new(name, Value::of(object).retained(), None);
        }
        let argument = Self::new(name, Value::new(tag::UNFORCED, 0), Some(object.body()));
        argument.promise.set(Value::object(object).retained());
        argument
    }

    pub fn forwarding(&'static self) -> Self {
        Self::new(self.name, self.original().reference(tag::FORWARDED), None)
    }

    /// An entry with this tag that points here.
    pub fn reference(&'static self, tag: u32) -> Value {
        Value::new(tag, std::ptr::from_ref(self) as u64)
    }

    /// The argument that an `ARGUMENT` or a `FORWARDED` entry points to.
    #[inline(always)]
    pub fn behind(reference: Value) -> &'static Self {
        // SAFETY: Such entries point down the stack, to an argument that outlasts them.
        unsafe { &*(reference.bits as *const Self) }
    }

    #[inline(always)]
    pub fn original(&'static self) -> &'static Self {
        match self.value.get() {
            forwarded if forwarded.tag() == tag::FORWARDED => Self::behind(forwarded),
            _ => self,
        }
    }

    /// The frame of a thunk that has not finished. `None` if there is only a promise.
    #[inline(always)]
    pub fn owner(&self) -> Option<&'static Frame> {
        // SAFETY: A frame outlasts the calls that it makes.
        unsafe { (self.value.get().bits as *const Frame).as_ref() }
    }

    /// Its value, or `EMPTY` if it has none yet.
    #[inline(always)]
    pub fn forced(&self) -> Value {
        let value = self.value.get();
        match self.promise.get().as_object() {
            _ if value.is_value() => value,
            Some(promise) => Value::bound(promise),
            None => Value::EMPTY,
        }
    }

    /// Whether it is the empty argument itself, and not a promise that gives it.
    pub fn is_empty(&self) -> bool {
        self.code.is_none() && self.value.get().is_missing()
    }
}

impl Arguments {
    pub fn empty(start: Values) -> Self {
        Self { start, count: 0 }
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> &'static Argument {
        assert!(index < self.count);
        // SAFETY: `push` wrote it, and it lasts as long as the call.
        unsafe { &*self.start.after(index * Argument::ENTRIES).address() }
    }

    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'static Argument> + Clone {
        (0..self.count).map(move |index| self.at(index))
    }

    #[inline(always)]
    pub fn end(self) -> Values {
        self.start.after(self.count * Argument::ENTRIES)
    }

    /// The row is at the top of the stack, and the collector sees it once its end is made the top.
    #[inline(always)]
    pub fn push(&mut self, argument: Argument) {
        assert!(
            self.end().after(Argument::ENTRIES) < Values::end(),
            "R's stack has room"
        );
        // SAFETY: There is room, and nothing refers to the entries above the top.
        unsafe { self.end().address::<Argument>().write(argument) };
        self.count += 1;
    }
}

/// The frames of every activation, innermost last. They never move.
pub struct Frames {
    start: *mut Frame,
    count: Cell<usize>,
}

impl Frames {
    /// Each frame takes at least five entries of R's stack, or belongs to one that does.
    pub const MOST: usize = 100_000;

    pub fn new() -> Self {
        let memory = Box::leak(Box::<[Frame]>::new_uninit_slice(Self::MOST));
        Self {
            start: memory.as_mut_ptr().cast(),
            count: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count.get()
    }

    pub fn has_room(&self) -> bool {
        self.count() + 100 < Self::MOST
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> &'static Frame {
        assert!(index < self.count());
        // SAFETY: `push` wrote it.
        unsafe { &*self.start.add(index) }
    }

    #[inline(always)]
    pub fn last(&self) -> &'static Frame {
        self.at(self.count() - 1)
    }

    #[inline(always)]
    pub fn push(&self, frame: Frame) -> &'static Frame {
        let index = self.count.replace(self.count() + 1);
        assert!(index < Self::MOST);
        // SAFETY: It is in range, and the frame that was there has been popped.
        unsafe { self.start.add(index).write(frame) };
        self.at(index)
    }

    #[inline(always)]
    pub fn pop(&self) {
        self.count.set(self.count() - 1);
    }
}
