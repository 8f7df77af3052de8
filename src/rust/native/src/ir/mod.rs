//! The IR: a control-flow graph of blocks with parameters, whose operations are values.

mod evaluate;
mod kernel;
mod op;
mod print;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

pub use evaluate::{evaluate, float_bits, float_value};
pub use kernel::{Kernel, KernelCode, Lanewise};
pub use op::{AliasSet, BinaryOp, Condition, Effect, Helper, Op, Type, UnaryOp};

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub results: Vec<Type>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub nodes: PrimaryMap<Value, Node>,
    pub variables: PrimaryMap<Variable, Type>,
    pub scratch_bytes: u32,
    pub kernels: Vec<KernelCode>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub body: Vec<Value>,
    pub exit: Exit,
    /// Where each kind of exit may go next.
    pub edges: SmallVec<[Edge; 2]>,
    /// Seldom run: laid out last, and left out of fast loops.
    pub cold: bool,
}

/// One operation, and the value it gives.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exit {
    /// Nothing gets here.
    #[default]
    Unreachable,
    Jump,
    /// Takes the first edge if true, else the second.
    Branch(Value),
    /// Takes the edge of that index, or the last if there is none.
    Switch(Value),
    /// Takes the first edge if the callee returns, the second if it fails.
    Call(FunctionId, Values),
    /// Burns fuel, and takes the first edge if any is left and no interrupt waits, else the second.
    Poll,
    Return(Values),
    Fail,
}

#[derive(Debug, PartialEq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

pub type Values = SmallVec<[Value; 4]>;

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

indices! {
    /// The result of an operation. It may be used wherever that operation has always run.
    Value "v";
    Block "b";
    /// A mutable local. It holds zero until it is set.
    Variable "x";
    FunctionId "f";
}

impl Function {
    /// Holds the function's parameters. No edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn new(params: &[Type], results: &[Type]) -> Self {
        let mut function = Self {
            results: results.to_vec(),
            ..Self::default()
        };
        function.add_block(false);
        for &ty in params {
            function.add_param(Self::ENTRY, ty);
        }
        function
    }

    pub fn add_block(&mut self, cold: bool) -> Block {
        self.blocks.push(BlockData {
            cold,
            ..BlockData::default()
        })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_node(Op::Param, ty, &[]);
        self.blocks[block].params.push(param);
        param
    }

    /// Makes a node that is in no block yet.
    pub fn add_node(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let args = Values::from_slice(args);
        self.nodes.push(Node { op, ty, args })
    }

    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.add_node(op, ty, args);
        self.blocks[block].body.push(value);
        value
    }

    pub fn end(&mut self, block: Block, exit: Exit, edges: impl IntoIterator<Item = Edge>) {
        self.blocks[block].exit = exit;
        self.blocks[block].edges = edges.into_iter().collect();
    }

    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        match self.nodes[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether `value` may be dropped when nothing uses it.
    pub fn is_removable(&self, value: Value) -> bool {
        match self.nodes[value].op {
            Op::Store(..) | Op::Fence | Op::Kernel(_) | Op::Set(_) => false,
            Op::Extent(_) | Op::Label(_) | Op::Seldom => false,
            Op::Call(helper) => helper.effect == Effect::Pure,
            _ => true,
        }
    }

    /// Whether `value` depends only on its arguments, and is safe to work out ahead of any guard.
    pub fn is_speculable(&self, value: Value) -> bool {
        let node = &self.nodes[value];
        match node.op {
            Op::Binary(op) if op.divides() && node.ty.is_integer() => self
                .constant(node.args[1])
                .is_some_and(|divisor| divisor > 0),
            op => op.is_pure(),
        }
    }

    /// Each of `blocks` that ends in a call, with its callee.
    pub fn calls(&self, blocks: &[Block]) -> impl Iterator<Item = (Block, FunctionId)> {
        blocks
            .iter()
            .filter_map(|&block| match self.blocks[block].exit {
                Exit::Call(callee, _) => Some((block, callee)),
                _ => None,
            })
    }

    /// Whether the call that ends `block` gives this function's outcome, whatever that is.
    pub fn is_tail_call(&self, block: Block) -> bool {
        let [returned, failed] = [0, 1].map(|edge| &self.blocks[self.blocks[block].edges[edge].to]);
        let Exit::Return(values) = &returned.exit else {
            return false;
        };
        let is_result = |(index, &value)| self.nodes[value].op == Op::Result(index);
        self.scratch_bytes == 0
            && (failed.exit == Exit::Fail && failed.body.is_empty())
            && returned.body[..] == values[..]
            && (0..).zip(values).all(is_result)
    }

    /// How many operations and blocks `blocks` hold.
    pub fn size(&self, blocks: &[Block]) -> usize {
        let counted = blocks.iter().filter(|&&block| block != Self::ENTRY);
        counted
            .map(|&block| self.blocks[block].body.len() + 1)
            .sum()
    }

    /// Every use of a value in `block`.
    pub fn uses(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let data = &self.blocks[block];
        let by_body = data.body.iter().flat_map(|&value| &self.nodes[value].args);
        by_body.copied().chain(data.exit_uses())
    }

    /// The operands of `value`, if it is this operation.
    pub fn operands_of<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let node = &self.nodes[value];
        node.args[..].try_into().ok().filter(|_| node.op == op)
    }

    /// The first operand and the constant second one, if `value` is `op` of those.
    pub fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, i64)> {
        let [a, b] = self.operands_of(value, Op::Binary(op))?;
        Some((a, self.constant(b)?))
    }

    /// Makes `value` another name for `source`.
    pub fn make_copy_of(&mut self, value: Value, source: Value) {
        self.nodes[value].op = Op::Copy;
        self.nodes[value].args = Values::from_slice(&[source]);
    }

    /// Puts a new block on an edge, and returns it.
    pub fn split_edge(&mut self, from: Block, edge: usize, cold: bool) -> Block {
        let between = self.add_block(cold);
        let onward = std::mem::replace(&mut self.blocks[from].edges[edge], between.into());
        self.end(between, Exit::Jump, [onward]);
        between
    }

    /// Makes a branch, switch or poll always take one of its edges.
    pub fn settle(&mut self, block: Block, edge: usize) {
        let taken = self.blocks[block].edges.swap_remove(edge);
        self.end(block, Exit::Jump, [taken]);
    }

    /// Calls `change` on every use of a value in `block`.
    pub fn rewrite_uses(&mut self, block: Block, mut change: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &value in &data.body {
            self.nodes[value]
                .args
                .iter_mut()
                .for_each(|arg| *arg = change(*arg));
        }
        data.exit_uses_mut().for_each(|used| *used = change(*used));
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks[block].edges.iter().map(|edge| edge.to)
    }
}

impl BlockData {
    /// The values that it defines.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.params.iter().chain(&self.body).copied()
    }

    /// The edge that a branch or switch takes, if `constant` knows its operand.
    pub fn edge_taken(&self, constant: impl FnOnce(Value) -> Option<i64>) -> Option<usize> {
        match self.exit {
            Exit::Branch(condition) => Some(usize::from(constant(condition)? == 0)),
            Exit::Switch(index) => Some((constant(index)? as usize).min(self.edges.len() - 1)),
            _ => None,
        }
    }

    /// The values that the exit and its edges use.
    pub fn exit_uses(&self) -> impl Iterator<Item = Value> + '_ {
        let passed = self.edges.iter().flat_map(|edge| &edge.args);
        self.exit.operands().iter().chain(passed).copied()
    }

    pub fn exit_uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let own = match &mut self.exit {
            Exit::Branch(value) | Exit::Switch(value) => std::slice::from_mut(value),
            Exit::Call(_, values) | Exit::Return(values) => values,
            _ => &mut [],
        };
        own.iter_mut()
            .chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }
}

impl Node {
    pub fn parts(&self) -> (Op, &[Value]) {
        (self.op, &self.args)
    }
}

// A derived clone would copy the arguments one at a time.
impl Clone for Node {
    fn clone(&self) -> Self {
        let args = Values::from_slice(&self.args);
        Self { args, ..*self }
    }
}

impl Clone for Edge {
    fn clone(&self) -> Self {
        Self::new(self.to, &self.args)
    }
}

impl Exit {
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Branch(value) | Exit::Switch(value) => std::slice::from_ref(value),
            Exit::Call(_, values) | Exit::Return(values) => values,
            _ => &[],
        }
    }
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Self {
        let args = Values::from_slice(args);
        Self { to, args }
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self::new(to, &[])
    }
}
