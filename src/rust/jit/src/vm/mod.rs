//! A virtual machine for all of R's code, which makes environments, promises and contexts only when R
//! could see them.
//!
//! It never calls anything that may run R code without a guard. The usual way is to return a
//! [`Request`] to the driver in `src/driver.c`, which makes the call and then has the VM go on. Calls
//! and promises do not recurse: they push frames.

mod arithmetic;
mod backtrace;
mod broadcast;
mod cache;
mod callbacks;
mod calls;
mod code;
mod complex;
mod conditions;
mod contexts;
mod dispatch;
mod dots;
mod driver;
mod environments;
mod evaluation;
mod execute;
mod fields;
mod foreign;
mod foresight;
mod formal;
mod frame;
mod group_dispatch;
mod heap;
mod inheritance;
mod interpret;
mod iteration;
mod lookup;
mod masks;
mod matching;
mod methods;
mod missing;
mod next_method;
mod operators;
mod packages;
mod primitives;
mod probation;
mod promises;
mod registers;
mod requests;
mod returns;
mod shelf;
mod shortcuts;
mod source;
mod specials;
mod subscripts;
mod tiers;
mod time;
mod value;
mod variables;
mod vector_arithmetic;
mod watching;
mod world;
mod zipping;

pub use backtrace::backtrace;
pub use cache::stays_in_vm;
pub use callbacks::{entry_of, function_running_in};
pub use code::{can_build, is_trivial};
pub use formal::{formal_method_binding, is_plain_generic, signature_of};
pub use methods::method_binding;
pub use primitives::{computing, exported, own_function, replace_function};
pub use source::decode;
pub use world::start;

use crate::r::{Jump, Sexp};
use contexts::Contexts;
use frame::{Frame, Ip};
use promises::Forcing;
use requests::{Request, Then};
use value::{Place, Value, Values};
use world::world;

/// One activation: what runs between R's entering the VM and its result.
#[repr(C)]
struct Vm {
    /// First, for the driver.
    request: Request,
    then: Then,
    /// The next instruction, and the frame whose slots it uses.
    ip: Ip,
    frame: &'static Frame,
    /// The end of the frames and arguments on R's stack.
    top: Values,
    /// The entry under them all, which has R's counting of references skip them.
    base: Values,
    first_frame: usize,
    /// The most frames that there may be before the limit on recursion is read again.
    deepest: usize,
    forcings: Vec<Forcing>,
    awaited: Vec<shortcuts::Awaited>,
    contexts: Contexts,
    /// The handlers and the restarts that the guard began with.
    outer_handlers: Option<(Sexp, Sexp)>,
    /// What R was at when it entered.
    outer: driver::Outer,
    /// The constant of the entry's bytecode that R names in an error.
    expression: Option<&'static std::cell::Cell<Sexp>>,
    /// The operands that a snippet has yet to fetch.
    operands: Sexp,
    /// The closures whose bodies lead back into the VM for the length of a request, each with its own.
    lent: Vec<callbacks::Loan>,
    /// Loops and calls count this down to the next poll for interrupts.
    fuel: i32,
    is_waiting: bool,
    result: Sexp,
}

/// Why the VM returns to the driver.
enum Stop {
    Request,
    Finished,
    /// A guarded call was left by a jump, which the driver must carry on.
    Jump(Jump),
}

type Flow<T = ()> = Result<T, Stop>;

impl From<Jump> for Stop {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}

/// Gives a free temporary its value.
#[inline(always)]
fn put(to: Place, value: Value) {
    to.set(value.retained());
}

/// The same as the last act of an instruction.
#[inline(always)]
fn answer(to: Place, value: Value) -> Flow {
    put(to, value);
    Ok(())
}

/// Frees a temporary.
#[inline(always)]
fn clear(temporary: Place) {
    temporary.replace(Value::EMPTY).release();
}
