//! Reading an instruction's operands, and leaving its result.

use rir::{Operand, Slot};

use super::frame::Frame;
use super::value::{Place, Value, Values, tag};
use super::{Vm, clear};

/// The parts of the running frame that most instructions need.
#[derive(Clone, Copy)]
pub struct Registers {
    pub slots: Values,
    constants: Values,
}

impl Registers {
    #[inline(always)]
    pub fn slot(self, slot: Slot) -> Place {
        self.slots.at(slot.0 as usize)
    }

    /// An operand's value, without a reference of its own. It is `EMPTY` for a variable that R must read.
    #[inline(always)]
    pub fn peek(self, operand: Operand) -> Value {
        let table = if operand.is_constant() {
            self.constants
        } else {
            self.slots
        };
        match table.at(operand.index()).get() {
            variable if variable.tag() == tag::CELL => Value::in_cell(variable.sexp()),
            value => Value::new(value.tag(), value.bits),
        }
    }

    /// Frees an operand's temporary, if the instruction uses it up.
    #[inline(always)]
    pub fn consume(self, operand: Operand) {
        if operand.is_owned() {
            clear(self.slot(operand.slot()));
        }
    }

    /// The value with a reference of its own, which an operand that is used up hands over.
    #[inline(always)]
    pub fn take(self, operand: Operand, value: Value) -> Value {
        if !operand.is_owned() {
            return value.retained();
        }
        self.slot(operand.slot()).set(Value::EMPTY);
        value
    }

    /// Ends an instruction. The result may be part of an operand, or go where one was.
    #[inline(always)]
    pub fn finish(self, to: Slot, result: Value, operands: &[Operand]) {
        let result = result.retained();
        operands.iter().for_each(|&operand| self.consume(operand));
        self.slot(to).set(result);
    }
}

impl Frame {
    #[inline(always)]
    pub fn registers(&self) -> Registers {
        Registers {
            slots: self.slots,
            constants: self.constants,
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(super) fn registers(&self) -> Registers {
        self.frame.registers()
    }
}
