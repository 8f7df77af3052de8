//! Forcing an argument whose class chooses a method. R rewords an error in it with a calling handler,
//! which we install only once the generic's frame has a context.

use std::cell::RefCell;

use rir::Op;
use rustc_hash::FxHashMap;

use super::Formal;
use super::words::words;
use crate::r::{self, Attempt, Sexp, kind};
use crate::vm::frame::{Argument, Frame, reserved};
use crate::vm::promises::Delivery;
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, world};

/// An entry for R's list of handlers, by the names of the generic and of its parameter.
fn handler(generic: Sexp, parameter: Sexp) -> Attempt<Sexp> {
    thread_local! {
        static ENTRIES: RefCell<FxHashMap<[Sexp; 2], Sexp>> = RefCell::default();
    }
    if let Some(entry) = ENTRIES.with_borrow(|all| all.get(&[generic, parameter]).copied()) {
        return Ok(entry);
    }
    let heap = &world().heap;
    let made = r::session().call("selection_handler", &[generic, parameter])?;
    world().keeper.keep(*made)?;
    heap.note_definition();
    heap.notice_collection()?;
    let (entry, source) = (made.items()[0], made.items()[1]);
    // An error's call can hold the closure itself, so its bytecode stands for the source of R's own.
    let closure = entry.items()[2];
    let constants = heap.shallow_copy(closure.body().cdr())?;
    constants.set_item(0, source);
    closure.set_cdr(heap.node(
        kind::BYTECODE,
        closure.body().car(),
        constants,
        Sexp::null(),
    )?);
    // R marks a calling handler in the bits that are free in a list, and has its class as a bare string.
    entry.set_bits(1 << 8, 1 << 8);
    entry.set_item(0, words().error.print_name());
    ENTRIES.with_borrow_mut(|all| all.insert([generic, parameter], entry));
    Ok(entry)
}

impl Frame {
    /// The cell that puts its handler on R's list, while it is forcing such an argument.
    pub fn selection_handler(&self) -> Option<Sexp> {
        (self.formal.get() == Formal::Selecting).then(|| self.slot(reserved::CLASSES).get().sexp())
    }
}

impl Vm {
    /// Whether the running generic has done nothing yet, so that it can start again.
    pub(super) fn can_select(&self) -> bool {
        let code = self.frame.code;
        code.ir.ops[..code.index_of(self.ip) - 1].iter().all(|op| {
            matches!(
                op,
                Op::Visible(_) | Op::GuardBase { .. } | Op::Function { .. } | Op::Move { .. }
            )
        })
    }

    /// Forces the argument of the running generic's `slot`. The generic then starts again.
    pub(super) fn select_by(
        &mut self,
        argument: &'static Argument,
        slot: Place,
        [generic, parameter]: [Sexp; 2],
    ) -> Flow {
        let (frame, null) = (self.frame, Sexp::null());
        let cell = world()
            .heap
            .node(kind::PAIRLIST, handler(generic, parameter)?, null, null)?;
        frame.slot(reserved::CLASSES).set(Value::kept(cell));
        frame.formal.set(Formal::Selecting);
        self.update_handlers(frame);
        self.ip = frame.code.ip(1);
        self.force(argument, Delivery::AGAIN.caching_in(slot))
    }

    pub(super) fn end_selecting(&mut self) {
        if self.frame.formal.get() == Formal::Selecting {
            self.frame.formal.set(Formal::No);
            self.update_handlers(self.frame);
        }
    }
}
