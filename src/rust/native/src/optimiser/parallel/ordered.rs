//! Moves what depends on earlier passes out of a worker, into a *replay* that runs in their order.
//!
//! Those operations are *tainted*. The worker puts what they need of the others on a tape, with an
//! entry for each straight run of them, and the replay applies the very same operations to that. So
//! a sum has its terms worked out on threads and added in order, and a histogram its bins.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Verdict;
use super::arrays::{Array, is_data};
use super::carried::{Item, Use, guarded_edge, uses};
use super::outline::{Outline, field_of, load_word, store_word};
use crate::analysis::{Cfg, Loops};
use crate::ir::BinaryOp::{self, And, Or};
use crate::ir::{
    Block, Condition, Effect, Exit, Function, Helper, Op, Type, UnaryOp, Value, Variable,
};
use crate::optimiser::polynomial::Expansion;
use crate::threads::plan::{Effects, Merge, TAPE, UNDO, WORDS, word};
use crate::threads::{Host, Obstacle, worker};
use crate::{Builder, Module};

/// For each tainted value, the field by which the user would know the cause.
pub type Taint = SecondaryMap<Value, Option<Option<i32>>>;

/// Threads are worth trying only if the rest of a pass is this many times its tainted work.
const LEAST_RATIO: f64 = 4.0;
/// How many passes an inner loop is taken to make.
const INNER_PASSES: f64 = 16.0;

/// One step of the replay.
#[derive(Clone)]
enum Step {
    Run(Value),
    /// The condition must be this.
    Guard(Value, bool),
    /// Parameters, and the values that they all take at once.
    Pass(Vec<(Value, Value)>),
}

/// Taints all that depends on the seeds, and the items and arrays that it reaches. Also gives what
/// points to the arrays that the replay only reads.
pub fn spread(
    outline: &Outline,
    host: &dyn Host,
    mut taint: Taint,
    items: &mut [Item],
    arrays: &mut [Array],
) -> Verdict<(Taint, Vec<Value>)> {
    let mut pending: Vec<_> = taint
        .iter()
        .filter_map(|(value, cause)| Some((value, (*cause)?)))
        .collect();
    let Some(&(_, first_cause)) = pending.first() else {
        return Ok((taint, Vec::new()));
    };
    taint.clear();
    let (f, uses, mut read) = (&outline.f, uses(outline), Vec::new());
    while let Some((value, cause)) = pending.pop() {
        if taint[value].replace(cause).is_some() {
            continue;
        }
        let refusal = || Err(Obstacle::Dependency(cause));
        let is_its = |item: &&mut Item| item.param == Some(value) || item.accesses.contains(&value);
        let array = arrays
            .iter_mut()
            .find(|array| array.accesses.iter().any(|access| access.value == value));
        if let Some(item) = items.iter_mut().find(is_its) {
            if item.is_shared || item.carried.merge == Merge::Object {
                return refusal();
            }
            item.carried.merge = Merge::Ordered;
            pending.extend(item.accesses.iter().map(|&access| (access, cause)));
        } else if let Some(array) = array {
            array.windows = None;
            pending.extend(array.accesses.iter().map(|access| (access.value, cause)));
        } else if !can_replay(outline, host, value, &mut read) {
            return refusal();
        }
        // A chunk's own total would be no use to the replay.
        for item in items.iter().filter(|item| item.totals.contains(&value)) {
            pending.extend(item.param.map(|param| (param, cause)));
        }
        for &used in &uses[value] {
            match used {
                Use::Operand(user) if matches!(f.nodes[user].op, Op::Extent(_)) => {}
                Use::Operand(user) | Use::Passed(user) => pending.push((user, cause)),
                Use::Exit(block) if guarded_edge(f, block).is_some() => {}
                Use::Exit(_) => return refusal(),
            }
        }
    }
    let is_hopeless = !host.is_eager() && !is_worth_it(outline, &taint);
    if is_hopeless || taint[outline.counter()].is_some() {
        return Err(Obstacle::Dependency(first_cause));
    }
    Ok((taint, read))
}

/// For an operation that is on no item and no written array.
fn can_replay(outline: &Outline, host: &dyn Host, value: Value, read: &mut Vec<Value>) -> bool {
    let f = &outline.f;
    match f.nodes[value].parts() {
        (Op::Param, _) => true,
        // The array must outlast the chunk.
        (Op::Load(alias_set, _), &[address]) if is_data(alias_set, host) => {
            let root = Expansion::new(f, &|value| outline.is_invariant(value))
                .of(address)
                .root(f);
            read.extend(root);
            root.is_some_and(|root| outline.is_invariant(root) && f.nodes[root].op != Op::Context)
        }
        (Op::Load(..), _) => false,
        (op, _) => op.is_pure(),
    }
}

fn is_worth_it(outline: &Outline, taint: &Taint) -> bool {
    let (f, loops) = (&outline.f, Loops::new(&outline.cfg));
    let mut work = [0.0; 2];
    for block in outline.blocks() {
        let depth =
            std::iter::successors(loops.innermost(block), |&inner| loops[inner].parent).count();
        let passes = INNER_PASSES.powi(depth as i32);
        for &value in &f.blocks[block].body {
            let cost = match f.nodes[value].op {
                Op::Call(_) => 30.0,
                Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::Div) => 6.0,
                // The optimiser removes most tests, and the upkeep of variables.
                Op::Compare(_) | Op::Unary(UnaryOp::Bitcast) | Op::Extent(_) => 0.0,
                _ if field_of(f, value).is_some() => 0.0,
                _ if f.ty(value).is_integer() => 0.3,
                _ => 1.0,
            };
            work[usize::from(taint[value].is_some())] += cost * passes;
        }
        let is_taped = f.blocks[block]
            .body
            .iter()
            .any(|&value| taint[value].is_some());
        work[1] += if is_taped { passes } else { 0.0 };
        work[0] += if matches!(f.blocks[block].exit, Exit::Call(..)) {
            100.0 * passes
        } else {
            0.0
        };
    }
    work[0] >= LEAST_RATIO * work[1]
}

/// Gives the replay, if anything is tainted.
pub fn split(
    outline: &mut Outline,
    taint: &Taint,
    items: &[Item],
    effects: &mut Effects,
) -> Option<Function> {
    taint.values().find(|cause| cause.is_some())?;
    let runs = runs(outline, taint);
    let mut replay = Replay::new(outline, taint, items, &runs);
    let entries: Vec<_> = runs
        .iter()
        .map(|(_, steps)| replay.add_case(steps))
        .collect();
    effects.undo_words = replay.undo_words;
    let replay = replay.finish();

    let f = &mut outline.f;
    let [next, end] = [(); 2].map(|()| f.variables.push(Type::I64));
    let (order, is_tainted) = (Cfg::order_of(f), |value: &Value| taint[*value].is_some());
    for &block in &order {
        if let Some(edge) = guarded_edge(f, block)
            .filter(|_| f.blocks[block].exit.operands().iter().any(is_tainted))
        {
            settle_guard(f, taint, block, edge);
        }
    }
    for block in order {
        let is_result =
            |value: &Value| block == outline.finish && f.nodes[*value].args.iter().any(is_tainted);
        f.blocks[block].body.retain(|value| {
            !(is_result(value) || is_tainted(value) && f.nodes[*value].ty == Type::Void)
        });
        // Nothing that is left uses them, other than to pass them on.
        for value in f.blocks[block]
            .body
            .iter()
            .filter(|value| is_tainted(value))
        {
            f.nodes[*value].op = Op::Const(0);
            f.nodes[*value].args.clear();
        }
    }
    Builder::insert(f, outline.setup, |b| {
        for (variable, index) in [(next, word::TAPE), (end, word::TAPE + 1)] {
            let address = load_word(b, Type::I64, WORDS, index);
            b.set(variable, address);
        }
    });
    Builder::insert(f, outline.finish, |b| {
        let address = b.get(next);
        store_word(b, word::TAPE, address);
    });
    for (case, ((block, _), inputs)) in runs.iter().zip(entries).enumerate() {
        Builder::insert(f, *block, |b| {
            let case = (runs.len() > 1 || inputs.is_empty()).then(|| b.i64(case as i64));
            append(
                b,
                [next, end],
                &case.into_iter().chain(inputs).collect::<Vec<_>>(),
            );
        });
    }
    Some(replay)
}

/// Leaves of a tainted guard only the conditions that the worker knows, on which its loads may rely.
fn settle_guard(f: &mut Function, taint: &Taint, block: Block, edge: usize) {
    let (mut known, mut pending) = (
        Vec::new(),
        vec![(f.blocks[block].exit.operands()[0], edge == 0)],
    );
    while let Some((condition, holds)) = pending.pop() {
        match (f.nodes[condition].parts(), holds) {
            _ if taint[condition].is_none() => known.push((condition, holds)),
            ((Op::Unary(UnaryOp::Not), &[opposite]), _) => pending.push((opposite, !holds)),
            ((Op::Binary(And), parts), true) | ((Op::Binary(Or), parts), false) => {
                pending.extend(parts.iter().map(|&part| (part, holds)))
            }
            _ => {}
        }
    }
    let condition = Builder::insert(f, block, |b| {
        let mut all = b.bool(true);
        for (condition, holds) in known {
            let is_met = if holds { condition } else { b.not(condition) };
            all = b.and(all, is_met);
        }
        if edge == 0 { all } else { b.not(all) }
    });
    f.blocks[block].exit = Exit::Branch(condition);
}

/// Each straight run of tainted steps, with the block at whose end the worker is to tape its inputs.
fn runs(outline: &mut Outline, taint: &Taint) -> Vec<(Block, Vec<Step>)> {
    let f = &mut outline.f;
    for block in Cfg::order_of(f) {
        for edge in (0..f.blocks[block].edges.len())
            .filter(|_| f.blocks[block].exit != Exit::Jump)
            .collect::<Vec<_>>()
        {
            if f.blocks[f.blocks[block].edges[edge].to]
                .params
                .iter()
                .any(|&param| taint[param].is_some())
            {
                f.split_edge(block, edge, false);
            }
        }
    }
    let cfg = Cfg::new(f);
    let (mut open, mut runs) = (FxHashMap::<Block, Vec<Step>>::default(), Vec::new());
    for &block in cfg.order.iter().filter(|&&block| block != outline.setup) {
        let (data, mut steps) = (&f.blocks[block], open.remove(&block).unwrap_or_default());
        steps.extend(
            data.body
                .iter()
                .filter(|&&value| taint[value].is_some())
                .map(|&value| Step::Run(value)),
        );
        let onward = match data.exit {
            Exit::Jump => {
                let passed = f.blocks[data.edges[0].to]
                    .params
                    .iter()
                    .copied()
                    .zip(data.edges[0].args.iter().copied());
                let passed: Vec<_> = passed
                    .filter(|&(param, arg)| taint[param].is_some() && param != arg)
                    .collect();
                steps.extend((!passed.is_empty()).then_some(Step::Pass(passed)));
                Some(0)
            }
            Exit::Poll | Exit::Call(..) => Some(0),
            Exit::Branch(condition) => guarded_edge(f, block).inspect(|&edge| {
                steps.extend(taint[condition].map(|_| Step::Guard(condition, edge == 0)));
            }),
            _ => None,
        };
        match onward
            .map(|edge| data.edges[edge].to)
            .filter(|&to| cfg.only_predecessor(to).is_some())
        {
            Some(to) => _ = open.insert(to, steps),
            None if steps.is_empty() => {}
            None => runs.push((block, steps)),
        }
    }
    runs
}

fn append(b: &mut Builder, [next, end]: [Variable; 2], words: &[Value]) {
    let (bytes, [full, failed], has_room) = (
        b.i64(8 * words.len() as i64),
        [(); 2].map(|()| b.cold_block()),
        b.block(),
    );
    let (address, limit) = (b.get(next), b.get(end));
    let after = b.add(address, bytes);
    let is_full = b.compare(Condition::Lt, limit, after);
    b.branch(is_full, full, has_room);
    b.switch_to(failed);
    b.fail();
    b.switch_to(full);
    let arguments = [b.context(), address];
    let moved = b.call_helper(
        Helper::new(worker::extend as _, Type::I64, Effect::Writes),
        &arguments,
    );
    let (limit, has_moved) = (
        load_word(b, Type::I64, WORDS, word::TAPE + 1),
        b.convert(Type::Bool, moved),
    );
    b.set(next, moved);
    b.set(end, limit);
    b.branch(has_moved, has_room, failed);
    b.switch_to(has_room);
    let address = b.get(next);
    for (offset, &word) in (0..).step_by(8).zip(words) {
        b.store(TAPE, address, offset, word);
    }
    let after = b.add(address, bytes);
    b.set(next, after);
}

/// Writes a function of a tape, its end, the carried values and room to undo its stores. That gives
/// whether every guard has held, and the end of what there is to undo.
struct Replay<'a> {
    b: Builder,
    outline: &'a Outline,
    taint: &'a Taint,
    items: &'a [Item],
    /// What holds each tainted value, and each item's field.
    variables: FxHashMap<Value, Variable>,
    fields: FxHashMap<Value, Variable>,
    invariants: FxHashMap<Value, Value>,
    next: Variable,
    undo: Option<Variable>,
    /// The most words of undoing that one entry leaves.
    undo_words: usize,
    has_choice: bool,
    prologue: Block,
    head: Block,
    failed: Block,
    cases: Vec<(i64, Block)>,
}

impl<'a> Replay<'a> {
    fn new(
        outline: &'a Outline,
        taint: &'a Taint,
        items: &'a [Item],
        runs: &[(Block, Vec<Step>)],
    ) -> Self {
        let mut b =
            Builder::new(&Module::default().declare(&[Type::I64; 4], &[Type::Bool, Type::I64]));
        let may_fail = runs
            .iter()
            .flat_map(|(_, steps)| steps)
            .any(|step| matches!(step, Step::Guard(..)));
        let (mut variables, mut fields) = (FxHashMap::default(), FxHashMap::default());
        for item in items
            .iter()
            .filter(|item| item.carried.merge == Merge::Ordered)
        {
            let variable = b.variable(item.carried.ty);
            variables.extend(item.param.map(|param| (param, variable)));
            fields.extend(item.accesses.iter().map(|&access| (access, variable)));
        }
        Self {
            next: b.variable(Type::I64),
            undo: may_fail.then(|| b.variable(Type::I64)),
            prologue: b.current(),
            head: b.block(),
            failed: b.cold_block(),
            b,
            outline,
            taint,
            items,
            variables,
            fields,
            invariants: FxHashMap::default(),
            undo_words: 0,
            has_choice: runs.len() > 1,
            cases: Vec::new(),
        }
    }

    /// Gives the values that it takes from the tape.
    fn add_case(&mut self, steps: &[Step]) -> Vec<Value> {
        let (block, f) = (self.b.block(), &self.outline.f);
        self.cases.push((self.cases.len() as i64, block));
        self.b.switch_to(block);
        let (mut inputs, mut undo_words) = (Vec::new(), 0);
        for step in steps {
            match step {
                &Step::Run(value) => {
                    let node = &f.nodes[value];
                    let args: Vec<_> = node
                        .args
                        .iter()
                        .map(|&arg| self.operand(arg, &mut inputs))
                        .collect();
                    let result = match (node.op, self.fields.get(&value)) {
                        (Op::Store(..), Some(&field)) => {
                            self.b.set(field, args[1]);
                            continue;
                        }
                        (_, Some(&field)) => self.b.get(field),
                        (op, None) => {
                            undo_words += self.save(op, &args);
                            self.b.emit(op, node.ty, &args)
                        }
                    };
                    if node.ty != Type::Void {
                        self.set(value, result);
                    }
                }
                &Step::Guard(condition, holds) => {
                    let condition = self.operand(condition, &mut inputs);
                    let is_met = if holds {
                        condition
                    } else {
                        self.b.not(condition)
                    };
                    self.b.guard(is_met, self.failed);
                }
                Step::Pass(passed) => {
                    let values: Vec<_> = passed
                        .iter()
                        .map(|&(_, arg)| self.operand(arg, &mut inputs))
                        .collect();
                    passed
                        .iter()
                        .zip(values)
                        .for_each(|(&(param, _), value)| self.set(param, value));
                }
            }
        }
        let words = (inputs.len() + usize::from(self.has_choice)).max(1);
        let (address, bytes) = (self.b.get(self.next), self.b.i64(8 * words as i64));
        let after = self.b.add(address, bytes);
        self.b.set(self.next, after);
        self.b.jump(self.head);
        self.undo_words = self.undo_words.max(undo_words);
        inputs
    }

    /// Notes what a store is about to replace: the address, with the size in its top byte, and the bits.
    fn save(&mut self, op: Op, args: &[Value]) -> usize {
        let (Op::Store(alias_set, offset), Some(undo), b) = (op, self.undo, &mut self.b) else {
            return 0;
        };
        let (ty, place) = (b.type_of(args[1]), b.get(undo));
        let old = b.load(ty, alias_set, args[0], offset);
        let (tag, size) = (
            b.i64(i64::from(offset) + (i64::from(ty.bytes()) << 56)),
            b.i64(16),
        );
        let (tagged, after) = (b.add(args[0], tag), b.add(place, size));
        b.store(UNDO, place, 0, tagged);
        b.store(UNDO, place, 8, old);
        b.set(undo, after);
        2
    }

    fn variable(&mut self, value: Value) -> Variable {
        *self
            .variables
            .entry(value)
            .or_insert_with(|| self.b.variable(self.outline.f.ty(value)))
    }

    fn set(&mut self, value: Value, to: Value) {
        let variable = self.variable(value);
        self.b.set(variable, to);
    }

    fn operand(&mut self, value: Value, inputs: &mut Vec<Value>) -> Value {
        if self.taint[value].is_some() {
            let variable = self.variable(value);
            return self.b.get(variable);
        }
        if self.outline.is_invariant(value) {
            return self.invariant(value);
        }
        inputs.extend((!inputs.contains(&value)).then_some(value));
        let index = inputs
            .iter()
            .position(|&input| input == value)
            .expect("it is there");
        let (address, offset) = (
            self.b.get(self.next),
            8 * (index + usize::from(self.has_choice)),
        );
        self.b
            .load(self.outline.f.ty(value), TAPE, address, offset as i32)
    }

    fn invariant(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.invariants.get(&value) {
            return copy;
        }
        let node = &self.outline.f.nodes[value];
        let args: Vec<_> = node.args.iter().map(|&arg| self.invariant(arg)).collect();
        let home = if node.op.is_leaf() {
            Function::ENTRY
        } else {
            self.prologue
        };
        let copy = self.b.function.append(home, node.op, node.ty, &args);
        self.invariants.insert(value, copy);
        copy
    }

    fn finish(mut self) -> Function {
        let b = &mut self.b;
        let ordered = (0..)
            .step_by(8)
            .zip(self.items)
            .filter(|(_, item)| item.carried.merge == Merge::Ordered);
        let variable = |item: &Item| {
            item.param.map_or_else(
                || self.fields[&item.accesses[0]],
                |param| self.variables[&param],
            )
        };
        b.switch_to(self.prologue);
        for (offset, item) in ordered.clone() {
            let first = b.load(item.carried.ty, WORDS, b.param(2), offset);
            b.set(variable(item), first);
        }
        b.set(self.next, b.param(0));
        self.undo.inspect(|&undo| b.set(undo, b.param(3)));
        b.jump(self.head);

        b.switch_to(self.head);
        let (address, done) = (b.get(self.next), b.block());
        let goes_on = b.compare(Condition::Lt, address, b.param(1));
        b.guard(goes_on, done);
        let (_, last) = self.cases.pop().expect("something is tainted");
        let case = b.load(Type::I64, TAPE, address, 0);
        b.switch(case, &self.cases, last);

        for (block, has_held) in [(done, true), (self.failed, false)] {
            b.switch_to(block);
            for (offset, item) in ordered.clone().filter(|_| has_held) {
                let last = b.get(variable(item));
                b.store(WORDS, b.param(2), offset, last);
            }
            let results = [
                b.bool(has_held),
                self.undo.map_or(b.param(3), |undo| b.get(undo)),
            ];
            b.ret(&results);
        }
        self.b.function
    }
}
