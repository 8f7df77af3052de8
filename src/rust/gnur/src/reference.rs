//! The table's rows as the reference manual shows them.

use std::fmt;

use crate::{Effect, Item, Op, Operand};

impl Op {
    /// How the instruction is written, such as `STARTFOR name @label`.
    pub fn syntax(self) -> String {
        let operands = self.operands().iter().map(|kind| match kind {
            Operand::Expr | Operand::Labels => "",
            Operand::Symbol => " name",
            Operand::Constant => " value",
            Operand::Quoted => " expression",
            Operand::Promise => " ... ENDMAKEPROM",
            Operand::Closure => " x; y = default ... ENDMAKECLOSURE",
            Operand::Names => " name = @label, @label, else @label",
            Operand::Label => " @label",
            Operand::Count => " n",
            Operand::Flag => " flag",
            Operand::Math1 => " function",
        });
        std::iter::once(self.name()).chain(operands).collect()
    }
}

/// For example `value -> subset; jump: value`.
impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} -> ", words(self.takes))?;
        match (self.leaves, self.leaves_on_jump) {
            (None, None) => write!(out, "stop"),
            (Some(next), None) => write!(out, "{}", words(next)),
            (None, Some(jump)) => write!(out, "jump: {}", words(jump)),
            (Some(next), Some(jump)) => write!(out, "{}; jump: {}", words(next), words(jump)),
        }
    }
}

fn words(items: &[Item]) -> String {
    let words = items.iter().map(|item| match item {
        Item::Value => "value",
        Item::Values => "n*value",
        Item::Linked => "linked",
        Item::Linkeds => "n*linked",
        Item::Frame => "frame",
        Item::Subset => "subset",
        Item::Subassign => "subassign",
        Item::Arguments => "arguments",
        Item::For | Item::Loop => "for",
        Item::Context => "context",
        Item::Assignment => "assignment",
        Item::SuperAssignment => "superassignment",
        Item::Mark => "mark",
    });
    match items {
        [] => "()".to_owned(),
        _ => words.collect::<Vec<_>>().join(" "),
    }
}
