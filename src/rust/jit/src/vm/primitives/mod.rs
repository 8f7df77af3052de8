//! Calling R's primitives. R's own function is the general form of each. A row in `table` says when it
//! can be called without frames, and may have Rust do its commonest cases.

mod apply;
pub mod attributes;
pub mod bindings;
pub mod combining;
pub mod computing;
mod declining;
pub mod directives;
pub mod draws;
mod frames;
mod numbers;
mod operands;
pub mod output;
mod registry;
pub mod sets;
mod setters;
pub mod summaries;
mod table;
pub mod text;
pub mod vectors;
mod view;
pub mod writing;

use rir::{Bracket, Callee};

use super::frame::Frame;
use super::operators::{apply_binary, apply_unary};
use super::value::{Place, Value};
use super::{Flow, Vm, world};
use crate::r::{self, Attempt, Sexp, ffi};
pub use declining::{Halt, OrDecline, Try, exactly, unless_declined};
pub use frames::exported;
pub use operands::{Operands, is_inert};
use registry::offset;
pub use registry::{Primitives, own_function, replace_function};
pub use view::{View, with_strings};

pub struct Primitive {
    pub object: Sexp,
    pub name: Sexp,
    pub function: unsafe extern "C" fn(),
    /// `None` if the function decides.
    pub is_visible: Option<bool>,
    /// Whether it may call the closures that it is given, or that its caller has.
    pub calls_back: bool,
    draws: bool,
    locks: bool,
    reach: Reach,
    native: Option<Native>,
}

/// When a primitive may run R code, or look at the frames.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Never,
    /// If an argument has a class.
    Classes,
    /// If an argument has a class, or an element of one that is a list has. Rust's function checks that.
    Elements,
    /// If its first argument has a method for it.
    Generic,
    /// The same for a routine of `.Internal()`, whose methods only R calls.
    Routine,
    /// If an argument has a method for it, or for the group `Ops`.
    Operator,
    /// If its first argument has a method for it, or for the group `Math`.
    Math,
    /// The same for `Summary`.
    Summary,
    /// The same for `range()`, whose default method is a closure.
    Range,
    Always,
}

/// `None` leaves the call to R, and nothing has then happened.
#[derive(Clone, Copy)]
enum Native {
    /// It takes arguments that have no names.
    Values(fn(&[Value]) -> Attempt<Option<Value>>),
    Named(fn(&Operands) -> Attempt<Option<Value>>),
    /// Its answer depends on where it is called from.
    Placed(fn(&Frame, &Operands) -> Try<Value>),
    /// It puts its result in the temporary, or pushes a frame that will. It says whether it has.
    Control(fn(&mut Vm, Place, &[Value]) -> Flow<bool>),
}

impl Primitive {
    /// Has R do one of its `.Internal()` routines, on values for which it runs no code and signals
    /// nothing.
    pub fn run_internal(name: Sexp, values: &[Value]) -> Try<Value> {
        let (heap, primitive) = (
            &world().heap,
            world().primitives.of(name.tag()).or_decline()?,
        );
        let operands = Operands::of(values);
        let list = operands.list(false)?;
        let words = [operands.call, primitive.object, list, ffi::R_BaseEnv].map(Sexp::word);
        // SAFETY: Every primitive takes these, and the memory that it borrows is not used afterwards.
        let result = unsafe {
            let mark = ffi::vmaxget();
            let result = r::guarded(primitive.function, words);
            ffi::vmaxset(mark);
            result
        };
        Ok(Value::of(heap.adopt(result)?))
    }

    /// Rust's answer, if that has no effect.
    pub fn foresee(&self, operands: &Operands) -> Attempt<Option<Value>> {
        let Primitives {
            operators, unary, ..
        } = &world().primitives;
        let (index, values) = (offset(self.object), operands.values);
        let may_dispatch =
            self.reach != Reach::Never && values.iter().any(|value| value.has_class());
        match (values, self.native) {
            _ if self.has_effect() || may_dispatch => Ok(None),
            (_, Some(Native::Named(native))) => native(operands),
            _ if !operands.names.is_empty() => Ok(None),
            (&[x], None) => unary
                .iter()
                .find(|row| row.1 == index)
                .map_or(Ok(None), |row| apply_unary(row.0, x)),
            (&[a, b], None) => operators
                .iter()
                .find(|row| row.1 == index)
                .map_or(Ok(None), |row| apply_binary(row.0, a, b)),
            (_, Some(Native::Values(native))) => native(values),
            _ => Ok(None),
        }
    }

    fn is_setter(&self) -> bool {
        self.name.print_name().bytes().ends_with(b"<-")
    }

    /// Whether this call of a special primitive needs nothing of the frames but its environment.
    pub fn reads_only_variables(&self, call: Sexp) -> bool {
        let is_alone = !call.cdr().is_null() && call.cdr().cdr().is_null();
        self.name.print_name().bytes() == b"substitute"
            && is_alone
            && call.cdr().car() != ffi::R_DotsSymbol
    }

    fn has_effect(&self) -> bool {
        self.draws || self.is_setter()
    }

    fn subscript(&self) -> Option<Callee> {
        let symbols = &world().symbols;
        let rows = [
            (symbols.brackets, Callee::Subset(Bracket::Single)),
            (symbols.double_brackets, Callee::Subset(Bracket::Double)),
            (symbols.set_brackets, Callee::Subassign(Bracket::Single)),
            (
                symbols.set_double_brackets,
                Callee::Subassign(Bracket::Double),
            ),
        ];
        rows.into_iter()
            .find(|row| row.0 == self.name)
            .map(|row| row.1)
    }
}
