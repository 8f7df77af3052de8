//! The default methods of `[`, `[[` and `$`, and of assignment through them.

mod calling;
mod extract;
mod positions;
mod replace;
mod sharing;

pub use calling::is_subset_call;
pub use extract::{field_of, gather, part_of, plain_element, subset_natively};
pub use positions::{
    Positions, argument_name, has_only_names, masked, names_of, plain_cell, position_of, positions,
    stored_names, symbol_for,
};
pub use replace::{set_list_element, set_plain_element};

use rir::{Bracket, Operand, Slot};

use super::primitives::Operands;
use super::value::Place;
use super::{Flow, Vm};

impl Vm {
    /// Gives an instruction's operands to a default method: `subset_values` or `subassign_values`.
    pub(super) fn subscript<const N: usize>(
        &mut self,
        method: impl FnOnce(&mut Self, Bracket, Place, &Operands) -> Flow,
        bracket: Bracket,
        to: Slot,
        operands: [Operand; N],
    ) -> Flow {
        let values = self.fetch(operands)?;
        self.consume_for_r(&operands);
        let operands = Operands {
            values: &values,
            names: &[],
            call: self.own_call(),
            dispatches: false,
        };
        method(self, bracket, self.frame.slot(to), &operands)
    }
}
