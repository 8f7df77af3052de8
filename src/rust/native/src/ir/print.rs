//! The IR as text. Blocks and values are numbered in the order they are shown, and constants stand
//! where they are used.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::{AliasSet, Block, Exit, Function, Op, Type, Value, float_value};
use crate::analysis::Cfg;

struct Names<'a> {
    f: &'a Function,
    blocks: SecondaryMap<Block, usize>,
    values: SecondaryMap<Value, usize>,
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let mut order = Cfg::order_of(self);
        order.sort_by_key(|&block| self.blocks[block].cold);
        let mut names = Names {
            f: self,
            blocks: SecondaryMap::new(),
            values: SecondaryMap::new(),
        };
        let is_shown = |&value: &Value| !self.nodes[value].op.is_leaf();
        order
            .iter()
            .enumerate()
            .for_each(|(number, &block)| names.blocks[block] = number);
        let values = order.iter().flat_map(|&block| self.blocks[block].values());
        let named = values.filter(|value| is_shown(value) && self.ty(*value) != Type::Void);
        named
            .enumerate()
            .for_each(|(number, value)| names.values[value] = number);

        for &block in &order {
            let data = &self.blocks[block];
            let param =
                |&param: &Value| format!("{}: {}", names.value(param), self.ty(param).name());
            let cold = if data.cold { "cold " } else { "" };
            writeln!(
                out,
                "{cold}b{}{}:",
                names.blocks[block],
                bracketed(data.params.iter().map(param))
            )?;
            for value in data.body.iter().copied().filter(is_shown) {
                writeln!(out, "  {}", names.node(value))?;
            }
            writeln!(out, "  {}", names.exit(block).trim_end())?;
        }
        Ok(())
    }
}

impl Names<'_> {
    fn node(&self, value: Value) -> String {
        let node = &self.f.nodes[value];
        let op = match node.op {
            Op::Unary(op) => op.name().to_owned(),
            Op::Binary(op) => op.name().to_owned(),
            Op::Compare(condition) => condition.name().to_owned(),
            Op::Load(alias_set, offset) => format!("load {} {offset}", alias_set_name(alias_set)),
            Op::Store(alias_set, offset) => format!("store {} {offset}", alias_set_name(alias_set)),
            Op::Call(helper) => format!("helper {}", helper.effect.name()),
            Op::Result(index) => format!("result {index}"),
            Op::Kernel(index) => format!("kernel {index}"),
            Op::Kept(offset) => format!("kept {offset}"),
            Op::Lane(lane) => format!("lane {lane}"),
            op => format!("{op:?}").to_lowercase(),
        };
        let text = format!("{op} {}", self.list(&node.args));
        match node.ty {
            Type::Void => text,
            ty => format!("{}: {} = {}", self.value(value), ty.name(), text.trim_end()),
        }
    }

    fn exit(&self, block: Block) -> String {
        let data = &self.f.blocks[block];
        let name = match &data.exit {
            Exit::Unreachable => "unreachable",
            Exit::Jump => "jump",
            Exit::Branch(_) => "branch",
            Exit::Switch(_) => "switch",
            Exit::Call(callee, _) => &format!("call {callee}"),
            Exit::Poll => "poll",
            Exit::Return(_) => "return",
            Exit::Fail => "fail",
        };
        let operands = data.exit.operands().iter().map(|&value| self.value(value));
        let edges = data.edges.iter().map(|edge| {
            format!(
                "b{}{}",
                self.blocks[edge.to],
                bracketed(edge.args.iter().map(|&arg| self.value(arg)))
            )
        });
        format!(
            "{name} {}",
            operands.chain(edges).collect::<Vec<_>>().join(", ")
        )
    }

    fn list(&self, values: &[Value]) -> String {
        values
            .iter()
            .map(|&value| self.value(value))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn value(&self, value: Value) -> String {
        let ty = self.f.ty(value);
        match self.f.nodes[value].op {
            Op::Const(bits) if ty.lane().is_float() => {
                format!("{:?}_{}", float_value(ty.lane(), bits), ty.name())
            }
            Op::Const(bits) => format!("{bits}_{}", ty.name()),
            Op::Context => "context".to_owned(),
            Op::Scratch(offset) => format!("scratch{offset}"),
            _ => format!("v{}", self.values[value]),
        }
    }
}

fn alias_set_name(alias_set: AliasSet) -> String {
    format!("{alias_set:?}")
        .to_lowercase()
        .replace(['(', ')'], "")
}

fn bracketed(items: impl ExactSizeIterator<Item = String>) -> String {
    match items.len() {
        0 => String::new(),
        _ => format!("({})", items.collect::<Vec<_>>().join(", ")),
    }
}
