//! Sorts the values that last from pass to pass by how the results of chunks are to be merged.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Verdict;
use super::ordered::Taint;
use super::outline::{Outline, field_of, stand_in, store_word};
use crate::Builder;
use crate::ir::BinaryOp::{Add, And, Max, Min, Or, Sub};
use crate::ir::{
    Block, Condition, Exit, Function, FunctionId, Op, Type, UnaryOp, Value, float_value,
};
use crate::threads::plan::{Carried, Effects, Home, MODEST_TALLY, MOST_MARKS, Merge, word};
use crate::threads::{Host, Obstacle, Role};

/// No chunk lasts long enough for whole doubles of this size to add up to an inexact one.
const LARGEST_TERM: f64 = 1024.0;

pub struct Item {
    pub carried: Carried,
    /// The parameter of the loop's head, unless it is a field.
    pub param: Option<Value>,
    /// A field's loads and stores in the loop itself, and whether anything else touches it.
    pub accesses: Vec<Value>,
    pub is_shared: bool,
    /// A tally's partial totals, and its tests of them.
    pub totals: Vec<Value>,
    tests: Vec<Value>,
    /// Where it is set, unless that is in every pass.
    setters: Vec<Setter>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Setter {
    Block(Option<FunctionId>, Block),
    Edge(Block, usize),
}

#[derive(Clone, Copy)]
pub enum Use {
    Operand(Value),
    /// An edge passes it to this parameter.
    Passed(Value),
    Exit(Block),
}

pub type Uses = SecondaryMap<Value, SmallVec<[Use; 2]>>;

struct Classifier<'a> {
    outline: &'a Outline,
    f: &'a Function,
    host: &'a dyn Host,
    uses: Uses,
}

/// The uses within the loop.
pub fn uses(outline: &Outline) -> Uses {
    let (f, mut uses) = (&outline.f, Uses::with_capacity(outline.f.nodes.len()));
    for block in outline.blocks() {
        let data = &f.blocks[block];
        for &value in &data.body {
            f.nodes[value]
                .args
                .iter()
                .for_each(|&arg| uses[arg].push(Use::Operand(value)));
        }
        data.exit
            .operands()
            .iter()
            .for_each(|&used| uses[used].push(Use::Exit(block)));
        for edge in &data.edges {
            let params = &f.blocks[edge.to].params;
            edge.args
                .iter()
                .zip(params)
                .for_each(|(&arg, &param)| uses[arg].push(Use::Passed(param)));
        }
    }
    uses
}

/// The edge by which a guard goes on, if `block` ends in one.
pub fn guarded_edge(f: &Function, block: Block) -> Option<usize> {
    let data = &f.blocks[block];
    let fails = |edge: usize| f.blocks[data.edges[edge].to].exit == Exit::Fail;
    (matches!(data.exit, Exit::Branch(_)) && fails(0) != fails(1)).then(|| fails(0).into())
}

/// Adds to `seeds` the values that must be worked out in order.
pub fn classify(outline: &Outline, host: &dyn Host, seeds: &mut Taint) -> Verdict<Vec<Item>> {
    let (f, mut items) = (&outline.f, Vec::new());
    let classifier = Classifier {
        outline,
        f,
        host,
        uses: uses(outline),
    };
    for &store in &f.blocks[outline.finish].body {
        if let (Op::Store(_, offset), &[_, param]) = f.nodes[store].parts()
            && outline.homes[param] == outline.head
        {
            items.push(classifier.parameter(param, word::at(offset) - word::RESULTS));
        }
    }
    classifier.add_fields(&mut items)?;
    // What is stored from a tally must be nothing but a copy of it.
    for index in 0..items.len() {
        let stores = items[index]
            .totals
            .iter()
            .flat_map(|&total| classifier.stores_of(total));
        let stores: Vec<_> = stores.collect();
        let is_touched = |item: &Item| item.accesses.iter().any(|access| stores.contains(access));
        let is_mirror = |item: &Item| {
            item.carried.merge == Merge::Latest
                && !item.is_shared
                && item.accesses.iter().all(|access| stores.contains(access))
        };
        if items
            .iter()
            .all(|item| !is_touched(item) || is_mirror(item))
        {
            items
                .iter_mut()
                .filter(|item| is_touched(item))
                .for_each(|item| item.carried.merge = Merge::Mirror(index));
        } else {
            items[index].carried.merge = Merge::Ordered;
        }
    }
    for item in items
        .iter()
        .filter(|item| item.carried.merge == Merge::Ordered)
    {
        item.param
            .iter()
            .chain(&item.accesses)
            .for_each(|&value| seeds[value] = Some(item.carried.name));
    }
    Ok(items)
}

impl Item {
    fn new(home: Home, ty: Type, name: Option<i32>, merge: Merge) -> Self {
        Self {
            carried: Carried {
                home,
                ty,
                merge,
                name,
                marks: Vec::new(),
            },
            param: None,
            accesses: Vec::new(),
            is_shared: false,
            totals: Vec::new(),
            tests: Vec::new(),
            setters: Vec::new(),
        }
    }
}

impl Classifier<'_> {
    fn parameter(&self, param: Value, word: usize) -> Item {
        let mut item = Item::new(
            Home::Frame(word),
            self.f.ty(param),
            self.outline.names[word],
            Merge::Latest,
        );
        item.param = Some(param);
        let web = self.closure(param, |_| false);
        let (mut is_read, mut is_object, mut is_kept) = (false, false, false);
        for &used in web.iter().flat_map(|&member| &self.uses[member]) {
            match used {
                Use::Passed(to) if to == param => is_kept = true,
                Use::Passed(to) => is_read |= self.outline.homes[to] == self.outline.head,
                Use::Operand(user) if self.only_counts(user, 6) => is_object = true,
                _ => is_read = true,
            }
        }
        if !is_read {
            for (from, edge, value) in web.iter().flat_map(|&member| self.sources(member)) {
                is_object |= self.outline.rooted.contains(&value);
                item.setters
                    .extend((is_kept && !web.contains(&value)).then_some(Setter::Edge(from, edge)));
            }
            item.carried.merge = match () {
                () if is_kept && item.setters.is_empty() => Merge::Steady,
                () if is_object => Merge::Object,
                () => Merge::Latest,
            };
        } else if let Some((totals, tests)) = self.tally(param) {
            item.carried.merge = Merge::Tally {
                is_bounded: !tests.is_empty(),
            };
            (item.totals, item.tests) = (totals, tests);
        } else {
            item.carried.merge = if self.settles(param) {
                Merge::Steady
            } else {
                Merge::Ordered
            };
        }
        item
    }

    /// `start`, the parameters that it is passed to within a pass, and the users that `follows` accepts.
    fn closure(&self, start: Value, follows: impl Fn(Value) -> bool) -> FxHashSet<Value> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(self.uses[value].iter().filter_map(|&used| match used {
                    Use::Passed(to) if self.outline.homes[to] != self.outline.head => Some(to),
                    Use::Operand(user) if follows(user) => Some(user),
                    _ => None,
                }));
            }
        }
        found
    }

    /// What the edges within the loop pass to `value`, if it is a parameter.
    fn sources(&self, value: Value) -> impl Iterator<Item = (Block, usize, Value)> {
        let home = self.outline.homes[value];
        let index = self.f.blocks[home]
            .params
            .iter()
            .position(|&param| param == value);
        let edges = self
            .outline
            .cfg
            .predecessors(home)
            .filter(|&(from, _)| from != self.outline.setup);
        edges.filter_map(move |(from, edge)| {
            Some((from, edge, self.f.blocks[from].edges[edge].args[index?]))
        })
    }

    /// Whether an operation does nothing but help to change a reference count.
    fn only_counts(&self, value: Value, depth: u32) -> bool {
        let is_counts = |alias_set| self.host.role(alias_set) == Role::Counts;
        let is_step = match self.f.nodes[value].op {
            Op::Store(alias_set, _) => return is_counts(alias_set),
            Op::Load(alias_set, _) => is_counts(alias_set),
            op => op.is_pure(),
        };
        let goes_on =
            |used: &Use| matches!(*used, Use::Operand(user) if self.only_counts(user, depth - 1));
        is_step && depth > 0 && self.uses[value].iter().all(goes_on)
    }

    /// Whether it is likely to stop changing, as a flag or the best so far does.
    fn settles(&self, param: Value) -> bool {
        let dependents = self.closure(param, |_| true);
        let (mut seen, mut pending) = (FxHashSet::from_iter([param]), Vec::new());
        pending.extend(self.sources(param).map(|(.., next)| next));
        let (mut is_kept, mut is_fixed) = (false, true);
        while let Some(value) = pending.pop() {
            is_kept |= value == param;
            match self.f.nodes[value].parts() {
                _ if !seen.insert(value) || self.outline.is_invariant(value) => {}
                (Op::Param, _) if self.outline.homes[value] != self.outline.head => {
                    pending.extend(self.sources(value).map(|(.., source)| source))
                }
                (Op::Select, [_, args @ ..])
                | (Op::Binary(Min | Max | And | Or) | Op::Unary(UnaryOp::Convert), args) => {
                    pending.extend(args)
                }
                (op, _) if dependents.contains(&value) && !matches!(op, Op::Compare(_)) => {
                    return false;
                }
                _ => is_fixed = false,
            }
        }
        is_kept || is_fixed || self.f.ty(param) == Type::Bool
    }

    /// The partial totals and the tests of them, if passes only add to it, and their order cannot show.
    fn tally(&self, param: Value) -> Option<(Vec<Value>, Vec<Value>)> {
        let (f, ty) = (self.f, self.f.ty(param));
        let totals = self.closure(param, |user| {
            matches!(f.nodes[user].op, Op::Binary(Add | Sub) | Op::Select)
        });
        let is_term = |term: &Value| {
            !totals.contains(term)
                && (ty.is_integer() || ty == Type::F64 && self.is_small(*term, 4))
        };
        let mut tests = Vec::new();
        for &total in &totals {
            let is_sum = match f.nodes[total].parts() {
                (Op::Param, _) => self
                    .sources(total)
                    .all(|(.., source)| totals.contains(&source)),
                (Op::Select, [_, arms @ ..]) => arms.iter().all(|arm| totals.contains(arm)),
                (op, [a, b]) => is_term(b) || op == Op::Binary(Add) && is_term(a),
                _ => false,
            };
            for &used in &self.uses[total] {
                match used {
                    Use::Passed(user) | Use::Operand(user) if totals.contains(&user) => {}
                    Use::Operand(user) if self.is_wide_test(user, total) => tests.push(user),
                    Use::Operand(user) if self.only_stores(user, total) => {}
                    _ => return None,
                }
            }
            is_sum.then_some(())?;
        }
        Some((totals.into_iter().collect(), tests))
    }

    fn is_small(&self, term: Value, depth: u32) -> bool {
        let ty = self.f.ty(term);
        match self.f.nodes[term].parts() {
            _ if ty == Type::Bool => true,
            (Op::Const(bits), _) => {
                let number = if ty.is_float() {
                    float_value(ty, bits)
                } else {
                    bits as f64
                };
                number.fract() == 0.0 && number.abs() <= LARGEST_TERM
            }
            _ if depth == 0 => false,
            (Op::Unary(UnaryOp::Convert), args) | (Op::Select, [_, args @ ..]) => {
                args.iter().all(|&arg| self.is_small(arg, depth - 1))
            }
            (Op::Param, _) if self.outline.homes[term] != self.outline.head => self
                .sources(term)
                .all(|(.., source)| self.is_small(source, depth - 1)),
            _ => false,
        }
    }

    /// Whether `test` only guards against a total that is far from zero, as one for overflow does.
    fn is_wide_test(&self, test: Value, total: Value) -> bool {
        let f = self.f;
        let edge = match f.nodes[test].parts() {
            (Op::Compare(condition), &[a, b]) if a == total && f.ty(a) == Type::I64 => {
                match (condition, f.constant(b)) {
                    (Condition::Below, Some(span)) if span > 3 * MODEST_TALLY => 0,
                    (Condition::Eq, Some(odd)) if odd.unsigned_abs() >= 2 * MODEST_TALLY as u64 => {
                        1
                    }
                    _ => return false,
                }
            }
            _ => return false,
        };
        self.uses[test]
            .iter()
            .all(|&used| matches!(used, Use::Exit(block) if guarded_edge(f, block) == Some(edge)))
    }

    fn only_stores(&self, user: Value, value: Value) -> bool {
        match self.f.nodes[user].parts() {
            (Op::Store(..), &[_, stored]) => {
                stored == value
                    && field_of(self.f, user).is_some_and(|offset| !self.host.is_scratch(offset))
            }
            (Op::Unary(UnaryOp::Bitcast), _) => self.uses[user]
                .iter()
                .all(|&used| matches!(used, Use::Operand(store) if self.only_stores(store, user))),
            _ => false,
        }
    }

    fn stores_of(&self, value: Value) -> Vec<Value> {
        let stores = |&used: &Use| match used {
            Use::Operand(user) if self.f.nodes[user].op == Op::Unary(UnaryOp::Bitcast) => {
                self.stores_of(user)
            }
            Use::Operand(user) if self.f.ty(user) == Type::Void => vec![user],
            _ => Vec::new(),
        };
        self.uses[value].iter().flat_map(stores).collect()
    }

    fn add_fields(&self, items: &mut Vec<Item>) -> Verdict<()> {
        let (outline, mut fields) = (self.outline, BTreeMap::<i32, (Item, bool)>::new());
        let operations = outline.operations();
        for &(id, block, value) in &operations {
            let f = outline.function(id);
            let (offsets, ty) = match (f.nodes[value].parts(), field_of(f, value)) {
                ((Op::Store(..), &[_, stored]), Some(offset)) => (offset..offset + 8, f.ty(stored)),
                _ if let Some(range) =
                    stand_in(f, value, self.host).and_then(|stand_in| stand_in.assigns) =>
                {
                    (range, Type::I64)
                }
                _ => continue,
            };
            for offset in offsets
                .step_by(8)
                .filter(|&offset| !self.host.is_scratch(offset))
            {
                let new = || {
                    (
                        Item::new(Home::Field(offset), ty, Some(offset), Merge::Latest),
                        false,
                    )
                };
                let (item, is_always_set) = fields.entry(offset).or_insert_with(new);
                if item.carried.ty != ty {
                    return Err(Obstacle::Dependency(Some(offset)));
                }
                let is_call = matches!(f.nodes[value].op, Op::Call(_));
                if is_call {
                    item.carried.merge = Merge::Object;
                }
                item.is_shared |= is_call || id.is_some();
                item.accesses.extend(id.is_none().then_some(value));
                item.setters.push(Setter::Block(id, block));
                *is_always_set |= id.is_none() && outline.always_runs(block);
            }
        }
        for &(id, _, value) in &operations {
            let f = outline.function(id);
            let offset = field_of(f, value).filter(|_| f.ty(value) != Type::Void);
            let Some((item, _)) = offset.and_then(|offset| fields.get_mut(&offset)) else {
                continue;
            };
            if item.carried.merge == Merge::Object || item.carried.ty != f.ty(value) {
                return Err(Obstacle::Dependency(offset));
            }
            item.is_shared |= id.is_some();
            let feeds_itself = id.is_none() && {
                let dependents = self.closure(value, |_| true);
                item.accesses
                    .iter()
                    .any(|access| dependents.contains(access))
            };
            item.accesses.extend(id.is_none().then_some(value));
            if feeds_itself || item.carried.merge == Merge::Latest {
                item.carried.merge = if feeds_itself {
                    Merge::Ordered
                } else {
                    Merge::Steady
                };
            }
        }
        for (mut item, is_always_set) in fields.into_values() {
            if item.is_shared && item.carried.merge == Merge::Ordered {
                item.carried.merge = Merge::Steady;
            }
            item.setters.retain(|_| !is_always_set);
            items.push(item);
        }
        Ok(())
    }
}

/// Has the worker start its tallies from zero, and mark what it sets.
pub fn record(outline: &mut Outline, items: &[Item]) -> Verdict<Effects> {
    let (mut effects, mut marks) = (Effects::default(), FxHashMap::<Setter, usize>::default());
    for item in items {
        let mut carried = item.carried.clone();
        match (carried.merge, item.param) {
            (Merge::Latest | Merge::Object | Merge::Mirror(_), _) => {
                for &setter in &item.setters {
                    let next = marks.len();
                    carried.marks.push(
                        *marks
                            .entry(setter)
                            .or_insert_with(|| mark(outline, setter, next)),
                    );
                }
            }
            (Merge::Tally { .. }, Some(param)) => {
                let f = &mut outline.f;
                let index = f.blocks[outline.head]
                    .params
                    .iter()
                    .position(|&other| other == param);
                let zero = f.append(Function::ENTRY, Op::Const(0), carried.ty, &[]);
                f.blocks[outline.setup].edges[0].args[index.expect("it is the head's")] = zero;
                item.tests
                    .iter()
                    .for_each(|&test| tighten(f, outline.homes[test], test));
            }
            _ => {}
        }
        effects.carried.push(carried);
    }
    effects.marks = marks.len();
    (marks.len() <= MOST_MARKS)
        .then_some(effects)
        .ok_or(Obstacle::TooLarge)
}

fn mark(outline: &mut Outline, setter: Setter, index: usize) -> usize {
    let (f, block) = match setter {
        Setter::Block(Some(id), block) => (&mut outline.callees.functions[id], block),
        Setter::Block(None, block) => (&mut outline.f, block),
        Setter::Edge(from, edge) => {
            let between = outline.f.split_edge(from, edge, false);
            (&mut outline.f, between)
        }
    };
    Builder::insert(f, block, |b| {
        let one = b.i64(1);
        store_word(b, word::MARKS + index, one);
    });
    index
}

/// Makes a test of a chunk's own total pass only if the real one would, from any modest start.
fn tighten(f: &mut Function, block: Block, test: Value) {
    let (op, total, constant) = (
        f.nodes[test].op,
        f.nodes[test].args[0],
        f.nodes[test].args[1],
    );
    let is_range = op == Op::Compare(Condition::Below);
    let (shift, span) = match f.constant(constant) {
        Some(span) if is_range => (-MODEST_TALLY, span - 2 * MODEST_TALLY),
        _ => (MODEST_TALLY, 2 * MODEST_TALLY),
    };
    let [shift, span] = [shift, span]
        .map(|constant| f.append(Function::ENTRY, Op::Const(constant), Type::I64, &[]));
    let shifted = f.add_node(Op::Binary(Add), Type::I64, &[total, shift]);
    let is_within = f.add_node(Op::Compare(Condition::Below), Type::Bool, &[shifted, span]);
    let at = f.blocks[block]
        .body
        .iter()
        .position(|&value| value == test)
        .expect("it is there");
    f.blocks[block].body.splice(at..at, [shifted, is_within]);
    f.make_copy_of(test, is_within);
    if !is_range {
        f.nodes[test].op = Op::Unary(UnaryOp::Not);
    }
}
