//! Copies a loop's hot path, and those of its callees, into functions of their own.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Verdict;
use super::counted::Counted;
use crate::analysis::Cfg;
use crate::ir::BinaryOp::{Add, Mul, Sub};
use crate::ir::{
    AliasSet, Block, Condition, Edge, Effect, Exit, Function, FunctionId, Op, Type, UnaryOp, Value,
};
use crate::optimiser::loops::Forest;
use crate::optimiser::simplify;
use crate::threads::plan::{LARGEST_FRAME, WORDS, word};
use crate::threads::{Host, Obstacle, Role, StandIn};
use crate::{Builder, Module};

const LARGEST: usize = 4000;
/// How long a chain of operations outside the loop is followed.
const DEEPEST: u32 = 48;

/// A loop that runs the passes of one chunk.
#[derive(Clone)]
pub struct Outline {
    pub f: Function,
    pub callees: Module,
    /// The block ahead of the loop, which has all that does not change.
    pub setup: Block,
    /// It tests the counter, and goes to `finish` at the chunk's end.
    pub head: Block,
    /// It stores each parameter that changes, in the word of the results that it has in the frame.
    pub finish: Block,
    pub step: i64,
    /// No counter of a chunk gets as far as 2 to this power.
    pub counter_bits: u8,
    pub size: usize,
    /// For each word of the frame, the field of the context that it is a copy of.
    pub names: Vec<Option<i32>>,
    /// The values that the front end would have kept alive, by stores that are dropped.
    pub rooted: FxHashSet<Value>,
    pub cfg: Cfg,
    pub homes: SecondaryMap<Value, Block>,
}

/// Copies blocks from one function to another.
struct Copier<'a> {
    source: &'a Function,
    f: Function,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    /// The values that come from the frame.
    inputs: Vec<Value>,
}

impl Outline {
    /// Also gives the values that the loop's gate is to put in the frame.
    pub fn new(
        module: &Module,
        id: FunctionId,
        forest: &Forest,
        counted: &Counted,
        stored: &Stored,
        host: &dyn Host,
        budget: &mut usize,
    ) -> Verdict<(Self, Vec<Value>)> {
        let source = &module.functions[id];
        let mut size = admit(source, &counted.hot, host)?;
        let (mut called, mut callees) = (Vec::new(), Vec::new());
        note_callees(source, &counted.hot, &mut called);
        while let Some(&id) = called.get(callees.len()).filter(|_| size <= LARGEST) {
            let callee = &module.functions[id];
            let mut hot = Cfg::order_of(callee);
            retain_hot(callee, &mut hot);
            size += admit(callee, &hot, host)?;
            note_callees(callee, &hot, &mut called);
            callees.push((callee, hot));
        }
        *budget =
            (budget.checked_sub(size).filter(|_| size <= LARGEST)).ok_or(Obstacle::TooLarge)?;

        let mut copier = Copier::new(source, Function::new(&[], &[]));
        let [setup, head, finish] = copier.copy_loop(counted, &called)?;
        let names = copier
            .inputs
            .iter()
            .map(|&input| name(source, forest, stored, input));
        let mut outline = Self {
            names: names.collect(),
            counter_bits: if source.ty(copier.inputs[0]) == Type::I32 {
                31
            } else {
                48
            },
            cfg: Cfg::new(&copier.f),
            f: copier.f,
            callees: Module::default(),
            setup,
            head,
            finish,
            step: counted.step,
            size,
            rooted: FxHashSet::default(),
            homes: SecondaryMap::with_default(Function::ENTRY),
        };
        for (callee, hot) in callees {
            let f = Function {
                results: callee.results.clone(),
                scratch_bytes: callee.scratch_bytes,
                ..Function::default()
            };
            let mut copier = Copier::new(callee, f);
            copier.copy(&hot, &called)?;
            drop_needless(
                &mut copier.f,
                &hot.iter()
                    .map(|block| copier.blocks[block])
                    .collect::<Vec<_>>(),
                host,
            );
            outline.callees.functions.push(copier.f);
        }
        simplify(&mut outline.f);
        outline.cfg = Cfg::new(&outline.f);
        if !outline.cfg.is_cycle_head(head) {
            return Err(Obstacle::Detours);
        }
        outline.rooted = drop_needless(&mut outline.f, &outline.cfg.order, host);
        outline.hoist(host);
        Ok((outline, copier.inputs))
    }

    pub fn counter(&self) -> Value {
        self.f.blocks[self.head].params[0]
    }

    /// Whether every pass that goes round again has been through `block`.
    pub fn always_runs(&self, block: Block) -> bool {
        let mut sources = self.cfg.predecessors(self.head);
        sources.all(|(from, _)| from == self.setup || self.cfg.dominates(block, from))
    }

    /// Whether a pass has no loop and makes no call.
    pub fn is_light(&self) -> bool {
        let is_call = |&value: &Value| matches!(self.f.nodes[value].op, Op::Call(_));
        let is_heavy = |block| {
            self.cfg.is_cycle_head(block) && block != self.head
                || self.f.blocks[block].body.iter().any(is_call)
        };
        self.callees.functions.is_empty() && !self.blocks().any(is_heavy)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        [Function::ENTRY, self.setup].contains(&self.homes[value])
    }

    /// The blocks of the loop, in reverse post-order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        let outside = [Function::ENTRY, self.setup, self.finish];
        self.cfg
            .order
            .iter()
            .copied()
            .filter(move |block| !outside.contains(block))
    }

    /// Each operation of the loop and of its callees, with its function and its block.
    pub fn operations(&self) -> Vec<(Option<FunctionId>, Block, Value)> {
        let mut all = Vec::new();
        for block in self.blocks() {
            all.extend(
                self.f.blocks[block]
                    .body
                    .iter()
                    .map(|&value| (None, block, value)),
            );
        }
        for (id, f) in &self.callees.functions {
            for (block, data) in &f.blocks {
                all.extend(data.body.iter().map(|&value| (Some(id), block, value)));
            }
        }
        all
    }

    pub fn function(&self, id: Option<FunctionId>) -> &Function {
        id.map_or(&self.f, |id| &self.callees.functions[id])
    }

    /// The field of the context that an invariant comes from.
    pub fn name_of(&self, value: Value) -> Option<i32> {
        match self.f.nodes[value].op {
            Op::Load(AliasSet::Frozen, offset @ ..0) => self.names[word::at(offset) - word::FRAME],
            _ => field_of(&self.f, value)
                .or_else(|| self.name_of(*self.f.nodes[value].args.first()?)),
        }
    }

    /// Moves what does not change to `setup`.
    fn hoist(&mut self, host: &dyn Host) {
        let mut written = Vec::new();
        for (id, _, value) in self.operations() {
            let f = self.function(id);
            match f.nodes[value].op {
                Op::Store(..) => {
                    written.extend(field_of(f, value).map(|offset| offset..offset + 8))
                }
                Op::Call(_) => {
                    written.extend(stand_in(f, value, host).and_then(|stand_in| stand_in.assigns))
                }
                _ => {}
            }
        }
        let is_fixed = |offset| {
            !host.is_scratch(offset) && !written.iter().any(|range| range.contains(&offset))
        };
        self.homes = self.cfg.homes(&self.f);
        for block in self.blocks().collect::<Vec<_>>() {
            let mut body = std::mem::take(&mut self.f.blocks[block].body);
            body.retain(|&value| {
                let is_safe =
                    self.f.is_speculable(value) || field_of(&self.f, value).is_some_and(is_fixed);
                let node = &self.f.nodes[value];
                let moves = is_safe
                    && node.ty != Type::Void
                    && node.args.iter().all(|&arg| self.is_invariant(arg));
                if moves {
                    self.f.blocks[self.setup].body.push(value);
                    self.homes[value] = self.setup;
                }
                !moves
            });
            self.f.blocks[block].body = body;
        }
    }
}

impl<'a> Copier<'a> {
    fn new(source: &'a Function, f: Function) -> Self {
        Self {
            source,
            f,
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            inputs: Vec::new(),
        }
    }

    /// Gives the blocks that an [`Outline`] names.
    fn copy_loop(&mut self, counted: &Counted, called: &[FunctionId]) -> Verdict<[Block; 3]> {
        let [setup, head, finish] = [(); 3].map(|()| self.f.add_block(false));
        let params = &self.source.blocks[counted.header].params;
        self.inputs = counted
            .changing
            .iter()
            .map(|&index| params[index])
            .collect();
        let types: Vec<_> = self
            .inputs
            .iter()
            .map(|&param| self.source.ty(param))
            .collect();
        let carried: Vec<_> = types.iter().map(|&ty| self.f.add_param(head, ty)).collect();
        self.copy(&counted.hot, called)?;

        let header = self.blocks[&counted.header];
        let mut args = SmallVec::new();
        for (index, &param) in params.iter().enumerate() {
            args.push(
                match counted.changing.iter().position(|&other| other == index) {
                    Some(word) => carried[word],
                    None => self.input(param),
                },
            );
        }
        if self.inputs.len() > LARGEST_FRAME {
            return Err(Obstacle::TooLarge);
        }
        for block in &counted.hot {
            let edges = self.f.blocks[self.blocks[block]].edges.iter_mut();
            for edge in edges.filter(|edge| edge.to == header) {
                let args = counted
                    .changing
                    .iter()
                    .map(|&index| edge.args[index])
                    .collect();
                *edge = Edge { to: head, args };
            }
        }
        self.f.end(Function::ENTRY, Exit::Jump, [setup.into()]);
        Builder::insert(&mut self.f, setup, |b| {
            let [start, end] = [word::START, word::END].map(|index| {
                let bound = load_word(b, Type::I64, AliasSet::Frozen, index);
                let bound = b.bounded(bound, 0, if types[0] == Type::I32 { 31 } else { 48 });
                b.convert(types[0], bound)
            });
            let others = (1..types.len())
                .map(|index| load_word(b, types[index], AliasSet::Frozen, word::FRAME + index));
            let firsts: Vec<_> = [start].into_iter().chain(others).collect();
            b.function
                .end(setup, Exit::Jump, [Edge::new(head, &firsts)]);
            b.switch_to(head);
            let goes_on = b.compare(Condition::Lt, carried[0], end);
            let onward = Edge { to: header, args };
            b.function
                .end(head, Exit::Branch(goes_on), [onward, finish.into()]);
            b.switch_to(finish);
            for (index, &param) in carried.iter().enumerate().skip(1) {
                store_word(b, word::RESULTS + index, param);
            }
            b.ret(&[]);
        });
        Ok([setup, head, finish])
    }

    /// Edges to any other block fail. Each of `called` is renamed to its place there.
    fn copy(&mut self, blocks: &[Block], called: &[FunctionId]) -> Verdict<()> {
        for &block in blocks {
            let mut data = self.source.blocks[block].clone();
            for value in data.params.iter_mut().chain(&mut data.body) {
                let copy = self.f.nodes.push(self.source.nodes[*value].clone());
                self.values.insert(std::mem::replace(value, copy), copy);
            }
            self.blocks.insert(block, self.f.blocks.push(data));
        }
        let fail = self.f.add_block(true);
        self.f.end(fail, Exit::Fail, []);
        for block in blocks {
            let copy = self.blocks[block];
            let data = &mut self.f.blocks[copy];
            for edge in &mut data.edges {
                match self.blocks.get(&edge.to) {
                    Some(&to) => edge.to = to,
                    None => *edge = fail.into(),
                }
            }
            if let Exit::Call(callee, _) = &mut data.exit {
                let place = called.iter().position(|other| other == callee);
                *callee = FunctionId::from_u32(place.expect("it has been noted") as u32);
                if data.edges[0].to == fail {
                    self.f.end(copy, Exit::Jump, [fail.into()]);
                }
            }
            for used in self.f.uses(copy).collect::<Vec<_>>() {
                self.import(used, DEEPEST)?;
            }
            self.f.rewrite_uses(copy, |used| self.values[&used]);
        }
        Ok(())
    }

    /// A value from outside the loop. It is worked out again if it points into the context, of which
    /// each thread has its own, or if that shows its range or the array that it points into.
    fn import(&mut self, value: Value, depth: u32) -> Verdict<Value> {
        if let Some(&copy) = self.values.get(&value) {
            return Ok(copy);
        }
        let node = &self.source.nodes[value];
        let is_redone = match node.op {
            Op::Const(_) | Op::Context | Op::Bounded(..) | Op::Load(AliasSet::Frozen, _) => true,
            Op::Binary(Add | Sub | Mul) => node.ty == Type::I64,
            Op::Unary(UnaryOp::Convert) => !self.source.ty(node.args[0]).is_float(),
            _ => false,
        };
        let copy = if is_redone {
            let depth = depth.checked_sub(1).ok_or(Obstacle::TooLarge)?;
            let args = node.args.iter().map(|&arg| self.import(arg, depth));
            let args = args.collect::<Verdict<Vec<_>>>()?;
            self.append_to_setup(|b| b.emit(node.op, node.ty, &args))
        } else {
            self.input(value)
        };
        self.values.insert(value, copy);
        Ok(copy)
    }

    fn input(&mut self, value: Value) -> Value {
        let (ty, index) = (self.source.ty(value), word::FRAME + self.inputs.len());
        self.inputs.push(value);
        self.append_to_setup(|b| load_word(b, ty, AliasSet::Frozen, index))
    }

    fn append_to_setup(&mut self, write: impl FnOnce(&mut Builder) -> Value) -> Value {
        Builder::insert(&mut self.f, Block::from_u32(1), write)
    }
}

pub fn load_word(b: &mut Builder, ty: Type, alias_set: AliasSet, index: usize) -> Value {
    let context = b.context();
    b.load(ty, alias_set, context, word::offset(index))
}

pub fn store_word(b: &mut Builder, index: usize, value: Value) {
    let context = b.context();
    b.store(WORDS, context, word::offset(index), value);
}

/// The offset of the front end's field in the context that a load or a store goes to.
pub fn field_of(f: &Function, access: Value) -> Option<i32> {
    match f.nodes[access].parts() {
        (
            Op::Load(AliasSet::Fields(_) | AliasSet::Frozen, offset @ 0..)
            | Op::Store(AliasSet::Fields(_), offset @ 0..),
            &[address, ..],
        ) if f.nodes[address].op == Op::Context => Some(offset),
        _ => None,
    }
}

/// What a worker calls in place of a call of a helper that is not pure.
pub fn stand_in(f: &Function, call: Value, host: &dyn Host) -> Option<StandIn> {
    match f.nodes[call].parts() {
        (Op::Call(helper), args) if helper.effect != Effect::Pure => {
            let constants: SmallVec<[_; 8]> = args.iter().map(|&arg| f.constant(arg)).collect();
            host.stand_in(helper, &constants)
        }
        _ => None,
    }
}

/// The size of some blocks, if a worker can do all that they do.
fn admit(f: &Function, blocks: &[Block], host: &dyn Host) -> Verdict<usize> {
    for &value in blocks.iter().flat_map(|&block| &f.blocks[block].body) {
        let is_barred = match f.nodes[value].op {
            Op::Call(helper) => helper.effect != Effect::Pure && stand_in(f, value, host).is_none(),
            Op::Store(alias_set @ AliasSet::Fields(_), _) => {
                field_of(f, value).is_none() && host.role(alias_set) == Role::Data
            }
            _ => false,
        };
        if is_barred {
            return Err(Obstacle::Helper);
        }
    }
    Ok(f.size(blocks))
}

fn note_callees(f: &Function, blocks: &[Block], called: &mut Vec<FunctionId>) {
    for (_, callee) in f.calls(blocks) {
        called.extend((!called.contains(&callee)).then_some(callee));
    }
}

/// Keeps those of a function's blocks, in reverse post-order, that are reached without a cold one.
fn retain_hot(f: &Function, blocks: &mut Vec<Block>) {
    let mut reached = FxHashSet::from_iter([Function::ENTRY]);
    blocks.retain(|&block| {
        let is_hot = reached.contains(&block) && !f.blocks[block].cold;
        reached.extend(f.successors(block).filter(|_| is_hot));
        is_hot
    });
}

/// Gives the values that were stored.
fn drop_needless(f: &mut Function, blocks: &[Block], host: &dyn Host) -> FxHashSet<Value> {
    let mut stored = FxHashSet::default();
    for &block in blocks {
        f.blocks[block]
            .body
            .retain(|&value| match f.nodes[value].parts() {
                (Op::Store(alias_set, _), &[_, value])
                    if host.role(alias_set) == Role::Needless =>
                {
                    stored.insert(value);
                    false
                }
                (op, _) => !matches!(op, Op::Label(_)),
            });
    }
    stored
}

/// The field of the context that some values of a function are put in.
pub type Stored = FxHashMap<Value, i32>;

pub fn stored(f: &Function, forest: &Forest, host: &dyn Host) -> Stored {
    let mut stored = Stored::default();
    for &value in forest
        .cfg
        .order
        .iter()
        .flat_map(|&block| &f.blocks[block].body)
    {
        let assigned = || Some(stand_in(f, value, host)?.assigns?.start);
        let field = field_of(f, value)
            .filter(|_| f.ty(value) == Type::Void)
            .or_else(assigned);
        if let Some((field, &last)) = field
            .filter(|&field| !host.is_scratch(field))
            .zip(f.nodes[value].args.last())
        {
            let [source] = f
                .operands_of(last, Op::Unary(UnaryOp::Bitcast))
                .unwrap_or([last]);
            stored.entry(source).or_insert(field);
        }
    }
    stored
}

/// The field that a value is put in, or else one that it was loaded from.
fn name(f: &Function, forest: &Forest, stored: &Stored, input: Value) -> Option<i32> {
    let (mut seen, mut pending, mut loaded) = (Vec::new(), vec![input], None);
    while let Some(value) = pending.pop().filter(|_| seen.len() < DEEPEST as usize) {
        if seen.contains(&value) || f.constant(value).is_some() {
            continue;
        }
        if let Some(&field) = stored.get(&value) {
            return Some(field);
        }
        seen.push(value);
        let home = forest.homes[value];
        match (
            f.nodes[value].parts(),
            f.blocks[home]
                .params
                .iter()
                .position(|&param| param == value),
        ) {
            (_, Some(index)) => {
                let sources = forest.cfg.predecessors(home);
                pending.extend(sources.map(|(from, edge)| f.blocks[from].edges[edge].args[index]));
            }
            ((Op::Unary(UnaryOp::Bitcast | UnaryOp::Convert), &[source]), _) => {
                pending.push(source)
            }
            _ if let Some((source, _)) = f.with_constant(value, Add) => pending.push(source),
            _ => loaded = loaded.or(field_of(f, value)),
        }
    }
    loaded
}
