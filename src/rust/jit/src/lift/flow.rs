//! Following jumps, and joining the paths that meet.

use std::ops::Range;
use std::rc::Rc;

use diagnostic::limits;
use gnur::Op;
use native::{Block, Value};

use super::{Lift, Lifter, State, Stop, Val, field};
use crate::code::Loop;
use crate::frames::Entry;
use crate::types::Ty;
use crate::version::{Ending, Test};

/// The paths of one activation that wait for the lifter to reach their targets.
pub struct Flow {
    pub(super) edges: Vec<Edge>,
    /// The loops that the lifter is inside.
    pub(super) loops: Vec<&'static Loop>,
    /// How many temporary roots belong to the activations around this one.
    pub(super) temporaries: usize,
}

/// A path whose last block is still open.
pub struct Edge {
    pub target: usize,
    pub block: Block,
    pub state: State,
    number: u32,
}

/// The target of the paths that return, with their value on top of the stack.
pub const RETURN: usize = usize::MAX;

/// The target of the paths that leave the loop of a call such as `sapply()`.
pub const DONE: usize = usize::MAX - 1;

impl Flow {
    pub fn new(temporaries: usize) -> Self {
        Self {
            edges: Vec::new(),
            loops: Vec::new(),
            temporaries,
        }
    }
}

impl Lifter {
    pub(super) fn flow(&mut self) -> &mut Flow {
        self.flows.last_mut().expect("code is running")
    }

    /// Lifts the instructions in `range`, and gives whether a path runs on past the last.
    pub(super) fn walk(&mut self, range: Range<usize>, mut is_live: bool) -> Lift<bool> {
        let (unit, mut position) = (self.top().unit, range.start);
        while position < range.end {
            let first = unit.loops.partition_point(|l| l.range.start < position);
            let mut starting = unit.loops[first..]
                .iter()
                .take_while(|l| l.range.start == position);
            // A loop around the region may start at the same place.
            let inner =
                starting.find(|l| l.range.end <= range.end && !self.flow().loops.contains(l));
            if is_live
                && (inner.is_some() || self.flow().edges.iter().any(|edge| edge.target == position))
            {
                self.park(position);
                is_live = false;
            }
            if let Some(inner) = inner {
                if self.join(inner.header)? {
                    self.lift_loop(inner)?;
                }
                position = inner.range.end;
            } else if is_live || self.join(position)? {
                (position, is_live) = match self.step_at(position) {
                    Ok(next) => (next, true),
                    Err(Stop::Ended) => (position + 1, false),
                    Err(stop) => return Err(stop),
                };
            } else {
                position += 1;
            }
        }
        Ok(is_live)
    }

    fn step_at(&mut self, position: usize) -> Lift<usize> {
        self.draft.instructions += 1;
        if limits::JIT_INSTRUCTIONS
            .check(self.draft.instructions)
            .is_err()
        {
            return Err(Stop::Refused("it is too large".into()));
        }
        // These cannot fail, and a checkpoint before them would keep a value that is about to go.
        if matches!(self.top().unit.at(position).op(), Op::Pop | Op::Goto) {
            self.top_mut().position = position;
        } else {
            self.move_to(position)?;
        }
        self.step()
    }

    /// Makes the instruction at `position` the current one.
    pub(super) fn move_to(&mut self, position: usize) -> Lift<()> {
        self.top_mut().position = position;
        self.draft.failure = None;
        self.checkpoint()
    }

    /// Leaves the current path waiting for `target`.
    pub(super) fn park(&mut self, target: usize) {
        self.park_block(target, self.b.current());
    }

    pub(super) fn park_block(&mut self, target: usize, block: Block) {
        let edge = Edge {
            target,
            block,
            state: self.state.clone(),
            number: self.draft.edge_count,
        };
        self.draft.edge_count += 1;
        self.flow().edges.push(edge);
    }

    pub(super) fn jump<T>(&mut self, target: usize) -> Lift<T> {
        self.park(target);
        Err(Stop::Ended)
    }

    /// Goes on if `condition` holds, and jumps to `target` if not.
    pub(super) fn branch(&mut self, condition: Value, target: usize) -> Lift<()> {
        match self.b.as_int(condition) {
            Some(0) => self.jump(target),
            Some(_) => Ok(()),
            None => {
                let otherwise = self.b.block();
                self.b.guard(condition, otherwise);
                self.park_block(target, otherwise);
                Ok(())
            }
        }
    }

    pub(super) fn take_edges(&mut self, target: usize) -> Vec<Edge> {
        self.flow()
            .edges
            .extract_if(.., |edge| edge.target == target)
            .collect()
    }

    pub(super) fn follow(&mut self, edge: Edge) {
        self.b.switch_to(edge.block);
        self.state = edge.state;
        self.draft.failure = None;
    }

    /// The current path, to be merged or followed later.
    pub(super) fn edge(&mut self) -> Edge {
        Edge {
            target: RETURN,
            block: self.b.current(),
            state: self.state.clone(),
            number: 0,
        }
    }

    /// Whether the current instruction is thought to run whenever the region does.
    pub(super) fn is_likely(&self) -> bool {
        self.flows.iter().all(|flow| {
            let leaves_loop = |target| {
                flow.loops
                    .iter()
                    .any(|l| target == l.header || target == l.range.end)
            };
            let bypasses = |edge: &Edge| edge.target < DONE && !leaves_loop(edge.target);
            !flow
                .edges
                .iter()
                .any(|edge| edge.number >= self.state.trusted_since && bypasses(edge))
        })
    }

    /// Whether a path has returned ahead of the current instruction, which is not known to be reached.
    pub(super) fn may_have_returned(&self) -> bool {
        let mut edges = self.flows.iter().flat_map(|flow| &flow.edges);
        edges.any(|edge| edge.target == RETURN && edge.number >= self.state.trusted_since)
    }

    /// Joins the paths that wait for `target`, and gives whether there were any.
    pub(super) fn join(&mut self, target: usize) -> Lift<bool> {
        let mut edges = self.take_edges(target);
        if edges.len() > 1 && self.top().unit.drops_value_at(target) {
            for edge in &mut edges {
                let top = edge.state.activations.last_mut().expect("code is running");
                if let Some(Entry::Value(value)) = top.stack.last_mut() {
                    *value = Val::null();
                }
            }
        }
        let is_reached = !edges.is_empty();
        if is_reached {
            self.merge(edges)?;
        }
        Ok(is_reached)
    }

    /// Goes on from where the paths meet, with types that cover them all.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Lift<()> {
        if edges.len() == 1 {
            self.follow(edges.remove(0));
            return Ok(());
        }
        let mut merged = edges[0].state.clone();
        for edge in &edges[1..] {
            self.cover(&mut merged, &edge.state)?;
        }
        for (index, local) in merged.activations[0].locals.iter_mut().enumerate() {
            let mut states = edges.iter().map(|edge| &edge.state);
            let differs = |state: &State| state.activations[0].locals[index].status != local.status;
            let varies = local.was_forced || states.clone().any(differs);
            local.was_forced = varies && states.all(|state| self.has_been_forced(state, 0, index));
        }
        let postponed = self.postpone_stores(&merged, &edges);
        let variants = self.variants_among(edges.iter().filter_map(|edge| edge.state.top_value()));
        let mut arrivals = Vec::new();
        for edge in edges {
            self.follow(edge);
            arrivals.push((self.conform(&merged)?, self.b.current()));
            if !same_checkpoint(&merged, &self.state) {
                merged.checkpoint = None;
            }
            merged.temporaries = merged.temporaries.max(self.state.temporaries);
        }
        let (first, after) = (arrivals[0].0.clone(), self.b.block());
        let varies = |column: usize| {
            arrivals
                .iter()
                .any(|arrival| arrival.0[column] != first[column])
        };
        let variables: Vec<_> = (0..first.len())
            .map(|c| varies(c).then(|| self.b.variable(self.b.type_of(first[c]))))
            .collect();
        for (words, block) in &arrivals {
            self.b.switch_to(*block);
            for (variable, &word) in variables.iter().zip(words) {
                variable.inspect(|&variable| self.b.set(variable, word));
            }
            self.b.jump(after);
        }
        self.b.switch_to(after);
        let mut words = variables.into_iter().enumerate().map(|(column, variable)| {
            variable.map_or(first[column], |variable| {
                let word = self.b.get(variable);
                self.expect_like(word, arrivals.iter().map(|arrival| arrival.0[column]));
                word
            })
        });
        merged.for_each_word(|word| *word = words.next().expect("the states have one structure"));
        if let Some(value) = merged.top_value().filter(|value| value.ty == Ty::Any) {
            self.frame.variants.entry(value.value()).or_insert(variants);
        }
        self.state = merged;
        for (index, has_tag) in postponed {
            self.store_variable(index, self.state.cache[&index], has_tag);
        }
        Ok(())
    }

    /// Widens the types in `merged` to cover `other`.
    fn cover(&mut self, merged: &mut State, other: &State) -> Lift<()> {
        let widen = |value: &mut Val, other: &Val| {
            value.ty = value.ty.join(other.ty);
            value.is_constant &= other.is_constant && value.sample == other.sample;
            value.sample = value.sample.or(other.sample);
        };
        for (activation, other) in merged.activations.iter_mut().zip(&other.activations) {
            let outline =
                |stack: &[Entry<Val>]| stack.iter().map(|e| e.map(&mut |_| ())).collect::<Vec<_>>();
            if outline(&activation.stack) != outline(&other.stack) {
                return Err(Stop::Refused(
                    "its paths leave different things on the stack".into(),
                ));
            }
            for (entry, other) in activation.stack.iter_mut().zip(&other.stack) {
                let mut others = Vec::new();
                other.map(&mut |&value| others.push(value));
                let mut others = others.iter();
                *entry = entry.map(&mut |&value| {
                    let mut value = value;
                    others.next().inspect(|other| widen(&mut value, other));
                    value
                });
            }
            for (local, other) in activation.locals.iter_mut().zip(&other.locals) {
                match (&mut local.value, &other.value) {
                    (Some(value), Some(other)) => widen(value, other),
                    (value, other) => *value = value.or(*other),
                }
                local.is_ready &= other.is_ready;
            }
        }
        // A real variable is always in its slot as well, so an awkward one is simply forgotten.
        merged.cache.retain(|&index, value| {
            let Some(other) = other.cache.get(&index) else {
                return false;
            };
            let (before, joined) = (value.ty, value.ty.join(other.ty));
            widen(value, other);
            self.plan.guesses.insert(index, joined);
            is_cheap(before, joined) && is_cheap(other.ty, joined)
        });
        if merged.forced != other.forced {
            merged.forced = Rc::new(merged.forced.intersection(&other.forced).copied().collect());
        }
        merged.tagged &= other.tagged;
        merged.trusted_since = merged.trusted_since.min(other.trusted_since);
        merged.is_provisional &= other.is_provisional;
        merged.has_acted |= other.has_acted;
        Ok(())
    }

    /// Converts the current state to the types of `merged`, and gives its words.
    fn conform(&mut self, merged: &State) -> Lift<Vec<Value>> {
        for (depth, wanted) in merged.activations.iter().enumerate() {
            for (index, wanted) in wanted.stack.iter().enumerate() {
                let mut types = Vec::new();
                wanted.map(&mut |value| types.push(value.ty));
                let (mut types, mut failure) = (types.into_iter(), None);
                let entry = self.state.activations[depth].stack[index].clone();
                self.state.activations[depth].stack[index] = entry.map(&mut |&value| {
                    let coerced = self.coerce(value, types.next().unwrap_or(Ty::Any));
                    coerced
                        .map_err(|stop| failure = Some(stop))
                        .unwrap_or(value)
                });
                failure.map_or(Ok(()), Err)?;
            }
            for (index, wanted) in wanted.locals.iter().enumerate() {
                wanted
                    .value
                    .map(|wanted| self.widen_local(depth, index, wanted.ty))
                    .transpose()?;
            }
        }
        let mut cache = merged.cache.clone();
        for (index, value) in &mut cache {
            *value = self.coerce(self.state.cache[index], value.ty)?;
        }
        self.state.cache = cache;
        let mut words = Vec::new();
        self.state.for_each_word(|&mut word| words.push(word));
        Ok(words)
    }

    /// Lifts `yes` for where `condition` holds and `no` for where it does not, and joins them.
    pub fn fork(
        &mut self,
        condition: Value,
        yes: &mut dyn FnMut(&mut Self) -> Lift<Val>,
        no: &mut dyn FnMut(&mut Self) -> Lift<Val>,
    ) -> Lift<Val> {
        let (blocks, state, mut edges) = (
            [self.b.block(), self.b.block()],
            self.state.clone(),
            Vec::new(),
        );
        self.b.branch(condition, blocks[0], blocks[1]);
        for (is_yes, block) in [true, false].into_iter().zip(blocks) {
            self.follow(Edge {
                target: RETURN,
                block,
                state: state.clone(),
                number: 0,
            });
            match if is_yes { yes(self) } else { no(self) } {
                Ok(value) => self.push(value),
                Err(Stop::Ended) => continue,
                Err(stop) => return Err(stop),
            }
            edges.push(self.edge());
        }
        if edges.is_empty() {
            return Err(Stop::Ended);
        }
        self.merge(edges)?;
        self.pop()
    }

    /// Runs `body`. If it cannot be lifted, nothing of it remains.
    pub fn attempt<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let (state, before, start) = (self.state.clone(), self.b.current(), self.b.block());
        let (flows, loops, edge_count) = (
            self.flows.len(),
            self.flow().loops.len(),
            self.draft.edge_count,
        );
        let pass = &self.draft;
        let (log, requests, pure_requests) = (
            pass.log.len(),
            pass.requests.len(),
            pass.pure_requests.len(),
        );
        let (salt, loop_depth, failure) = (pass.salt, pass.loop_depth, pass.failure);
        let deferred = self.frame.fusion.deferred.len();
        let gaps = self.frame.shorts.gaps.len();
        let (roots, recyclers) = (self.frame.root_pairs.len(), self.draft.recyclers);
        self.b.switch_to(start);
        let outcome = body(self);
        if matches!(outcome, Ok(_) | Err(Stop::Ended)) {
            self.within(before, |lifter| lifter.b.jump(start));
            return outcome;
        }
        self.b.switch_to(before);
        self.state = state;
        self.flows.truncate(flows);
        self.frame.fusion.deferred.truncate(deferred);
        self.frame.shorts.gaps.truncate(gaps);
        self.flow().loops.truncate(loops);
        for flow in &mut self.flows {
            flow.edges.retain(|edge| edge.number < edge_count);
        }
        self.frame.root_pairs.retain(|_, &mut pair| pair < roots);
        self.draft.recyclers = recyclers;
        self.draft.log.truncate(log);
        self.draft.requests.truncate(requests);
        self.draft.pure_requests.truncate(pure_requests);
        (self.draft.salt, self.draft.loop_depth, self.draft.failure) = (salt, loop_depth, failure);
        outcome
    }

    /// Ends the region with the value on top of the stack.
    pub(super) fn return_from_region(&mut self) -> Lift<()> {
        let value = self.pop()?;
        self.store_slot(field::RESULT, &value);
        self.store_field(field::IS_VISIBLE, self.state.visible);
        self.end(Ending::Result);
        Ok(())
    }

    /// Ends the paths that leave the root's range.
    pub(super) fn leave_region(&mut self) -> Lift<()> {
        let own = usize::from(self.region.is_for_loop());
        for edge in std::mem::take(&mut self.flow().edges) {
            let target = edge.target;
            self.follow(edge);
            if target == RETURN
                || (target == self.region.range.end && self.region.has_value_at_end())
            {
                self.return_from_region()?;
            } else if self.region.targets.contains(&target) && self.top().stack.len() == own {
                self.end(Ending::Jump(target));
            } else {
                self.leave_stray(target)?;
            }
        }
        Ok(())
    }

    /// Hands R a path that jumps where the lifter does not follow, as into the middle of a loop.
    pub(super) fn leave_stray(&mut self, target: usize) -> Lift<()> {
        self.move_to(target)?;
        match self.trap(Test::Always("it jumps into the middle of a loop".into())) {
            Err(Stop::Ended) => Ok(()),
            other => other,
        }
    }
}

impl State {
    fn top_value(&self) -> Option<Val> {
        match self.activations.last()?.stack.last()? {
            &Entry::Value(value) => Some(value),
            _ => None,
        }
    }

    /// Visits the IR's values in an order that depends only on the types.
    fn for_each_word(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit(&mut self.visible);
        let mut visit_value = |value: &Val| {
            let mut value = *value;
            value.parts_mut().iter_mut().for_each(&mut visit);
            value
        };
        for activation in &mut self.activations {
            *activation = activation.map(&mut visit_value);
        }
        let mut cached: Vec<_> = self.cache.iter_mut().collect();
        cached.sort_unstable_by_key(|cached| *cached.0);
        cached
            .into_iter()
            .for_each(|(_, value)| *value = visit_value(value));
    }
}

pub(super) fn same_checkpoint(a: &State, b: &State) -> bool {
    matches!((&a.checkpoint, &b.checkpoint), (Some(a), Some(b)) if Rc::ptr_eq(a, b))
}

/// Whether a variable's value can be widened in registers.
pub(super) fn is_cheap(from: Ty, to: Ty) -> bool {
    from == to || !matches!(to, Ty::Vector(..) | Ty::Any)
}
