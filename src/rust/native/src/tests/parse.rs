//! Reads the text that a [`Function`] prints as, with any names for values and blocks.

use rustc_hash::FxHashMap;

use crate::ir::{
    AliasSet, BinaryOp, Block, Condition, Edge, Effect, Exit, Function, FunctionId, Helper, Op,
    Type, UnaryOp, Value, Values, float_bits,
};

struct Parser<'a> {
    f: Function,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

/// The first block holds the parameters, and only jumps. `;` starts a comment. Panics on bad text.
pub fn parse(text: &str) -> Function {
    let mut parser = Parser {
        f: Function::default(),
        blocks: FxHashMap::default(),
        values: FxHashMap::default(),
    };
    let mut block = Function::ENTRY;
    for line in text
        .lines()
        .filter_map(|line| line.split(';').next())
        .filter(|line| !line.trim().is_empty())
    {
        let words: Vec<_> = line
            .split([' ', ',', ':', '(', ')', '='])
            .filter(|word| !word.is_empty())
            .collect();
        if line.ends_with(':') {
            block = parser.header(&words);
        } else if line.contains('=') {
            parser.operation(block, Some(words[0]), ty(words[1]), &words[2..]);
        } else if matches!(words[0], "store" | "helper" | "fence") {
            parser.operation(block, None, Type::Void, &words);
        } else {
            parser.exit(block, line.trim());
        }
    }
    parser.f
}

impl<'a> Parser<'a> {
    fn header(&mut self, words: &[&'a str]) -> Block {
        let cold = words[0] == "cold";
        let words = &words[usize::from(cold)..];
        let block = self.block(words[0]);
        self.f.blocks[block].cold = cold;
        for param in words[1..].chunks(2) {
            self.values
                .insert(param[0], self.f.add_param(block, ty(param[1])));
        }
        block
    }

    fn operation(&mut self, block: Block, name: Option<&'a str>, result: Type, words: &[&str]) {
        let (op, args) = match *words {
            ["load", place, offset, ..] => (
                Op::Load(alias_set(place), offset.parse().unwrap()),
                &words[3..],
            ),
            ["store", place, offset, ..] => (
                Op::Store(alias_set(place), offset.parse().unwrap()),
                &words[3..],
            ),
            ["helper", effect, ..] => {
                let helper =
                    Helper::new(std::ptr::null(), result, Effect::from_name(effect).unwrap());
                (Op::Call(helper), &words[2..])
            }
            ["result", index] => (Op::Result(index.parse().unwrap()), &words[2..]),
            ["wager", ..] => (Op::Wager, &words[1..]),
            ["select", ..] => (Op::Select, &words[1..]),
            _ => {
                let unary = UnaryOp::from_name(words[0]).map(Op::Unary);
                let op = unary.or(BinaryOp::from_name(words[0]).map(Op::Binary));
                (
                    op.or(Condition::from_name(words[0]).map(Op::Compare))
                        .expect(words[0]),
                    &words[1..],
                )
            }
        };
        let args: Values = args.iter().map(|arg| self.value(arg)).collect();
        let value = self.f.append(block, op, result, &args);
        self.values.extend(name.map(|name| (name, value)));
    }

    fn exit(&mut self, block: Block, line: &'a str) {
        let (name, mut rest) = line.split_once(' ').unwrap_or((line, ""));
        let mut items = Vec::new();
        while !rest.is_empty() {
            let (item, tail) = rest.split_at(rest.find([',', '(']).unwrap_or(rest.len()));
            let (args, tail) = tail
                .strip_prefix('(')
                .and_then(|tail| tail.split_once(')'))
                .unwrap_or(("", tail));
            items.push((item, args));
            rest = tail.trim_start_matches([',', ' ']);
        }
        let edge_count = match name {
            "jump" => 1,
            "branch" | "poll" | "call" => 2,
            _ => 0,
        };
        let (operands, edges) = items.split_at(items.len() - edge_count);
        // The only callee is the function itself.
        let operands: Values = operands
            .iter()
            .map(|(item, _)| self.value(item.trim_start_matches("f0 ")))
            .collect();
        let exit = match name {
            "jump" => Exit::Jump,
            "branch" => Exit::Branch(operands[0]),
            "poll" => Exit::Poll,
            "call" => Exit::Call(FunctionId::from_u32(0), operands),
            "fail" => Exit::Fail,
            _ => {
                self.f.results = operands.iter().map(|&value| self.f.ty(value)).collect();
                Exit::Return(operands)
            }
        };
        let edge = |&(to, args): &(&'a str, &str)| Edge {
            to: self.block(to),
            args: args
                .split_terminator(", ")
                .map(|arg| self.value(arg))
                .collect(),
        };
        let edges: Vec<_> = edges.iter().map(edge).collect();
        self.f.end(block, exit, edges);
    }

    fn block(&mut self, name: &'a str) -> Block {
        *self
            .blocks
            .entry(name)
            .or_insert_with(|| self.f.add_block(false))
    }

    fn value(&mut self, word: &str) -> Value {
        if let Some(&value) = self.values.get(word) {
            return value;
        }
        let (op, ty) = match word
            .split_once('_')
            .map(|(number, suffix)| (number, ty(suffix)))
        {
            Some((number, ty)) if ty.is_float() => (
                Op::Const(float_bits(ty, number.parse().unwrap()).unwrap()),
                ty,
            ),
            Some((number, ty)) => (Op::Const(number.parse().unwrap()), ty),
            None => (
                word.eq("context").then_some(Op::Context).expect(word),
                Type::I64,
            ),
        };
        self.f.append(Function::ENTRY, op, ty, &[])
    }
}

fn ty(name: &str) -> Type {
    Type::from_name(name).expect(name)
}

fn alias_set(name: &str) -> AliasSet {
    match name.strip_prefix("elements") {
        Some(number) => AliasSet::Elements(number.parse().unwrap()),
        None => AliasSet::Fields(name.trim_start_matches("fields").parse().unwrap()),
    }
}
