//! One code object as it is written: instructions, constants, and where each word came from.

use diagnostic::Result;
use rustc_hash::FxHashMap;

use super::tree::{Node, Tree};
use crate::assemble::LOCATION_CLASS;
use crate::{Builder, ConstId, Instr, Label, Op, Value, Word};

const NA: i32 = i32::MIN;

pub struct Unit<'a> {
    pub code: Builder,
    pub location: Location<'a>,
    constants: Vec<Value>,
    /// The identity of each constant.
    identities: Vec<Value>,
    ids: FxHashMap<Value, ConstId>,
    /// For each word, the constant that is its expression.
    expressions: Vec<i32>,
    /// The same for its srcref. Only code that starts with a srcref keeps them.
    srcrefs: Option<Vec<i32>>,
    /// The words of SWITCHes that stand for lists of labels, which come after the other constants.
    cases: Vec<(usize, Vec<Label>)>,
    null: &'a Node<'a>,
}

#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub expression: &'a Node<'a>,
    pub srcref: Option<&'a Node<'a>>,
}

impl<'a> Location<'a> {
    pub fn of(expression: &'a Node<'a>) -> Self {
        let srcref = expression.srcrefs.at(0);
        Self { expression, srcref }
    }
}

impl<'a> Unit<'a> {
    pub fn new(source: &Node, location: Location<'a>, null: &'a Node<'a>) -> Self {
        let mut unit = Self {
            code: Builder::default(),
            location,
            constants: Vec::new(),
            identities: Vec::new(),
            ids: FxHashMap::default(),
            expressions: vec![NA],
            srcrefs: location.srcref.map(|_| vec![NA]),
            cases: Vec::new(),
            null,
        };
        unit.constant(source);
        unit
    }

    /// Where the code of a promise or a closure that is made here starts.
    pub fn inner_start(&self) -> Location<'a> {
        Location {
            srcref: self.location.srcref.filter(|_| self.srcrefs.is_some()),
            ..self.location
        }
    }

    /// Constants are numbered in the order of these calls, which must therefore be R's.
    pub fn constant(&mut self, node: &Node) -> ConstId {
        *self.ids.entry(node.identity).or_insert_with(|| {
            self.constants.push(node.value);
            self.identities.push(node.identity);
            ConstId(self.constants.len() as u32 - 1)
        })
    }

    pub fn emit(&mut self, instr: Instr<Label>) {
        self.code.emit(instr);
        let end = self.code.pc().index();
        let expression = self.constant(self.location.expression);
        self.expressions.resize(end, expression.to_word());
        if let Some(mut srcrefs) = self.srcrefs.take() {
            let srcref = self.constant(self.location.srcref.unwrap_or(self.null));
            srcrefs.resize(end, srcref.to_word());
            self.srcrefs = Some(srcrefs);
        }
    }

    /// Emits an instruction that takes the stored expression `call` and then `second`, or as many
    /// of the two as it has room for.
    pub fn emit_op(&mut self, op: Op, call: ConstId, second: impl Word) {
        self.emit(Instr::from_words(op, &[call.to_word(), second.to_word()]));
    }

    /// `by_name` is `None` if `names` is `NULL`.
    pub fn emit_switch(
        &mut self,
        call: ConstId,
        names: ConstId,
        by_name: Option<Vec<Label>>,
        by_number: Vec<Label>,
    ) {
        self.emit(Instr::Switch {
            call,
            names,
            by_name: names,
            by_number: names,
        });
        let end = self.code.pc().index();
        self.cases.extend(by_name.map(|labels| (end - 2, labels)));
        self.cases.push((end - 1, by_number));
    }

    pub fn finish(mut self, tree: &mut Tree<'a>) -> Result<&'a Node<'a>> {
        let heap = tree.heap;
        let mut operands = Vec::new();
        for (at, labels) in std::mem::take(&mut self.cases) {
            let position = |&label| self.code.position(label).map_or(0, Word::to_word);
            let positions: Vec<_> = labels.iter().map(position).collect();
            operands.push((at, self.constant(tree.read(heap.integers(&positions)?)?)));
        }
        let mut words = self.code.finish();
        for (at, positions) in operands {
            words[at] = positions.to_word();
        }
        let srcrefs = self.srcrefs.unwrap_or_default();
        for (table, class) in [
            (&self.expressions, LOCATION_CLASS),
            (&srcrefs, "srcrefsIndex"),
        ] {
            if !table.is_empty() {
                let table = heap.integers(table)?;
                heap.set_class(table, class)?;
                self.constants.push(table);
            }
        }
        let numbers = words.iter().chain(&self.expressions).chain(&srcrefs);
        let contents = [words.len(), srcrefs.len()]
            .into_iter()
            .chain(numbers.map(|&number| number as usize))
            .chain(self.identities.iter().map(|identity| identity.0));
        tree.bytecode(heap.bytecode(&words, &self.constants)?, contents)
    }
}
