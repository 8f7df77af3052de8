//! Loops: finding types that hold for every pass.
//!
//! The body is lifted on a guess of what changes. If the paths back to the header disagree, the
//! guess is widened and the body is lifted again. A first pass that differs from the rest, because
//! it forces promises or changes a vector's type, is lifted by itself.

use std::collections::{BTreeMap, BTreeSet};

use native::{BinaryOp, Condition, Type, Variable};

use super::flow::{is_cheap, same_checkpoint};
use super::guards::ROOM_FOR_PURPOSES;
use super::slots::bit;
use super::value::part_types;
use super::{Lift, Lifter, Note, State, Stop, Val, field, mix};
use crate::code::Loop;
use crate::frames::{Call, Entry, Scope};
use crate::region::Region;
use crate::types::Ty;
use crate::version::{Ending, Feedback, Generality};

#[derive(Clone, Default, PartialEq)]
pub struct LoopPlan {
    /// What changes from pass to pass, with its type at the header.
    varying: BTreeMap<Item, Ty>,
    /// The vectors among those whose shapes are not as expected after a pass.
    reshaped: BTreeSet<Item>,
    /// The real variables to load before the loop, and those to leave in their slots.
    preloaded: BTreeMap<usize, Ty>,
    forgotten: Vec<usize>,
    /// Those that a pass may leave without the tags that they have on entry.
    untagged: u128,
    is_peeled: bool,
    has_effects: bool,
    has_acted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Real(usize),
    /// By the index of the activation and of the variable.
    Local(usize, usize),
}

/// The IR's variables that carry values round the loop.
struct Carried {
    items: Vec<(Item, Ty, Vec<Variable>)>,
    counts: [Variable; 2],
}

const MAX_ATTEMPTS: usize = 16;
/// No first pass is lifted by itself once this many instructions have been.
const PEELING_BUDGET: usize = 6000;

impl Lifter {
    /// Lifts a loop from its header. The paths that leave it wait among the flow's edges.
    pub(super) fn lift_loop(&mut self, own: &'static Loop) -> Lift<()> {
        self.top_mut().position = own.header;
        let region = self
            .top()
            .unit
            .regions()
            .iter()
            .find(|region| region.is_loop_at(own.header));
        let log = self.draft.log.len();
        self.forget_constants(own);
        self.flow().loops.push(own);
        let outcome = self.iterate(&mut |lifter| {
            region.inspect(|&region| lifter.b.label_loop(std::ptr::from_ref(region) as u64));
            if own.is_for() {
                lifter.step_for()?;
            }
            region.inspect(|region| lifter.count_pass(region));
            let end = if own.is_for() {
                own.header
            } else {
                own.range.end
            };
            if lifter.walk(own.range.start..end, true)? {
                lifter.park(end);
            }
            Ok(())
        });
        self.flow().loops.pop();
        region.inspect(|region| self.note_coverage(region, log));
        outcome
    }

    /// A number that the loop assigns is a constant only in its first pass. Types that were found for
    /// that would stay: after `k <- 0`, `x[k]` is a vector, even where `k` is sure to have moved on.
    fn forget_constants(&mut self, own: &Loop) {
        let unit = self.top().unit;
        for position in own.range.clone() {
            let gnur::Instr::SetVar { name } = unit.at(position) else {
                continue;
            };
            let name = unit.constant(name);
            let top = self.state.activations.last_mut().expect("code is running");
            let locals = unit.locals.iter().zip(&mut top.locals);
            let own =
                locals.filter_map(|(&own, local)| local.value.as_mut().filter(|_| own == name));
            let reals = self.state.cache.iter_mut();
            let reals = reals.filter(|(index, _)| self.links.variables[**index].name == name);
            for value in own.chain(reals.map(|(_, value)| value)) {
                value.is_constant &= value.constant_number().is_none();
            }
        }
    }

    /// Repeats `pass`, whose paths wait for the current position to go round again.
    pub(super) fn iterate(&mut self, pass: &mut dyn FnMut(&mut Self) -> Lift<()>) -> Lift<()> {
        self.afford(None)?;
        self.labour();
        // A promise can be forced from several places, each with other activations under it.
        let around = self.state.activations.iter();
        let key = around.fold(self.site_key(2), |key, under| {
            mix(key, under.context as usize >> 1)
        });
        let (header, salt) = (self.top().position, self.draft.salt);
        self.draft.loop_depth += 1;
        let mut outcome = Err(Stop::Refused("its types do not settle".into()));
        for _ in 0..MAX_ATTEMPTS {
            let is_peeled = self.plan.loops.get(&key).is_some_and(|plan| plan.is_peeled);
            let mut is_settled = true;
            let attempt = self.attempt(|lifter| {
                if is_peeled {
                    lifter.draft.salt = mix(salt, header);
                    lifter.draft.peeling += 1;
                    let first = lifter.move_to(header).and_then(|()| pass(lifter));
                    (lifter.draft.salt, lifter.draft.peeling) = (salt, lifter.draft.peeling - 1);
                    ignore_end(first)?;
                    if !lifter.join(header)? {
                        return Ok(());
                    }
                    lifter.top_mut().position = header;
                }
                is_settled = lifter.steady_passes(key, header, pass)?;
                if is_settled {
                    Ok(())
                } else {
                    super::unsupported()
                }
            });
            if is_settled {
                outcome = ignore_end(attempt);
                break;
            }
        }
        self.draft.loop_depth -= 1;
        outcome
    }

    /// Lifts the loop by its plan, and gives whether that was right. If not, the plan has changed.
    fn steady_passes(
        &mut self,
        key: u64,
        header: usize,
        pass: &mut dyn FnMut(&mut Self) -> Lift<()>,
    ) -> Lift<bool> {
        let mut plan = self.plan.loops.get(&key).cloned().unwrap_or_default();
        self.move_to(header)?;
        self.prepare(&mut plan)?;
        let carried = Carried {
            items: (plan.varying.iter())
                .map(|(&item, &ty)| (item, ty, self.variables_for(item, ty)))
                .collect(),
            counts: [Type::I64; 2].map(|ty| self.b.variable(ty)),
        };
        self.carry(&carried, header)?;
        let block = self.b.block();
        self.b.jump(block);
        self.b.switch_to(block);
        self.receive(&carried, &plan, header);
        self.state.has_acted |= plan.has_acted;
        self.state.tagged &= !plan.untagged;
        let keeps_checkpoint = !plan.has_effects
            && matches!(self.top().scope, Scope::Frame(context) if !self.checkpoint_is_within(context));
        if !keeps_checkpoint {
            self.effect();
        }
        self.move_to(header)?;
        let (at_header, log) = (self.state.clone(), self.draft.log.len());
        self.poll()?;
        self.wager_on(plan.varying.keys().copied())?;
        ignore_end(pass(self))?;

        let mut better = plan.clone();
        self.plan_loads(&mut better, &at_header, log);
        let mut edges = self.take_edges(header);
        // The root's loop can start again in a version for the new types.
        let is_root = self.frame.procedure.is_none()
            && self.state.activations.len() == 1
            && self.flows.len() == 1
            && self.region.is_loop_at(header);
        for edge in edges
            .extract_if(.., |edge| is_root && changes_kind(&at_header, &edge.state))
            .collect::<Vec<_>>()
        {
            self.follow(edge);
            self.end(Ending::Jump(header));
        }
        for edge in &edges {
            self.revise(&mut better, &at_header, &edge.state)?;
            better.has_effects |= keeps_checkpoint && !same_checkpoint(&at_header, &edge.state);
        }
        let is_settled = better == plan;
        if better.is_peeled && !plan.is_peeled {
            better = LoopPlan {
                is_peeled: true,
                ..LoopPlan::default()
            };
        }
        self.plan.loops.insert(key, better);
        if is_settled && !edges.is_empty() {
            self.merge(edges)?;
            if is_root {
                self.keep_race_informed(header, log);
            }
            ignore_end(
                self.move_to(header)
                    .and_then(|()| self.carry(&carried, header))
                    .map(|()| self.b.jump(block)),
            )?;
        }
        Ok(is_settled)
    }

    /// Ends a pass of the root's loop, whose notes start at `log`. To be timed against R, the loop has
    /// to know its passes, and go back to its hook once it has called R enough.
    fn keep_race_informed(&mut self, header: usize, log: usize) {
        let has = |is_it: fn(&Note) -> bool| self.draft.log[log..].iter().any(is_it);
        let calls_r =
            has(|note| matches!(note, Note::Leaves(..) | Note::PaysToll | Note::Recurses));
        let has_other_work = has(|note| matches!(note, Note::Labours | Note::Recurses));
        self.draft.counts_rounds = has_other_work && !self.region.is_for_loop();
        if self.draft.counts_rounds {
            let rounds = self.load_field(field::ROUNDS);
            let rounds = self.with(rounds, BinaryOp::Add, 1);
            self.store_field(field::ROUNDS, rounds);
        }
        if calls_r {
            let calls_left = self.load_field(field::CALLS_LEFT);
            let (goes_on, due) = (self.is(calls_left, Condition::Gt, 0), self.b.cold_block());
            self.b.guard(goes_on, due);
            self.within(due, |lifter| lifter.end(Ending::Jump(header)));
        }
    }

    pub(super) fn wager_on(&mut self, items: impl Iterator<Item = Item>) -> Lift<()> {
        let is_ready = |item: &Item| match *item {
            Item::Real(_) => true,
            Item::Local(depth, index) => self.state.activations[depth].locals[index].is_ready,
        };
        let found = items.filter_map(|item| Some((item, value_of(&self.state, item)?)));
        let found: BTreeMap<_, _> = found.filter(|(item, _)| is_ready(item)).collect();
        let mut values: Vec<_> = found.values().copied().collect();
        self.wager(&mut values)?;
        for (&item, value) in found.keys().zip(values) {
            match item {
                Item::Real(index) => _ = self.state.cache.insert(index, value),
                Item::Local(depth, index) => {
                    self.state.activations[depth].locals[index].value = Some(value)
                }
            }
        }
        Ok(())
    }

    /// Loads what the plan wants, and widens its types to cover those on entry.
    fn prepare(&mut self, plan: &mut LoopPlan) -> Lift<()> {
        for index in &plan.forgotten {
            self.state.cache.remove(index);
        }
        let mut loaded = Vec::new();
        for (&index, &ty) in &plan.preloaded {
            if !self.state.cache.contains_key(&index) {
                self.preload(index, ty)?;
                loaded.push(Item::Real(index));
            }
        }
        plan.varying
            .retain(|&item, ty| match (item, value_of(&self.state, item)) {
                (Item::Real(_), None) => false,
                (_, None) => true,
                (_, Some(value)) => {
                    // A plan from when the code around the loop had other types is no guide.
                    let joined = ty.join(value.ty);
                    let is_stale = joined == Ty::Any && *ty != Ty::Any;
                    *ty = if is_stale { value.ty } else { joined };
                    true
                }
            });
        self.wager_on(plan.varying.keys().copied().chain(loaded))
    }

    /// Variables that the loop loads are better loaded before it, unless R keeps changing them.
    fn plan_loads(&mut self, plan: &mut LoopPlan, at_header: &State, log: usize) {
        let notes = &self.draft.log[log..];
        if notes.iter().any(|note| matches!(note, Note::Forgets)) {
            plan.preloaded.clear();
            let unlisted = at_header
                .cache
                .keys()
                .filter(|index| !plan.forgotten.contains(index));
            plan.forgotten.extend(unlisted.copied().collect::<Vec<_>>());
            return;
        }
        let mut written = Vec::new();
        for note in notes {
            match *note {
                Note::Writes(index, _) => written.push(index),
                Note::Loads(index, ty) if !at_header.cache.contains_key(&index) => {
                    let feedback = self.feedback_at_header(at_header, index);
                    let is_unsafe = feedback.generality > Generality::Checked
                        || feedback.changes > 0
                        || written.contains(&index);
                    if !is_unsafe
                        && !plan.forgotten.contains(&index)
                        && self.is_forced(at_header, index)
                    {
                        plan.preloaded.entry(index).or_insert(ty);
                    }
                }
                _ => {}
            }
        }
    }

    /// What is known of loading a variable as a pass begins.
    fn feedback_at_header(&self, at_header: &State, index: usize) -> Feedback {
        let activation = at_header.activations.last().expect("code is running");
        let place = mix(activation.context ^ self.draft.salt, activation.position);
        self.feedback(mix(place, ROOM_FOR_PURPOSES + index))
    }

    /// Widens the plan to cover one path back to the header.
    fn revise(&mut self, plan: &mut LoopPlan, at_header: &State, back: &State) -> Lift<()> {
        let may_peel = !plan.is_peeled && self.draft.instructions < PEELING_BUDGET;
        let mut should_peel = back
            .forced
            .iter()
            .any(|&index| !self.is_forced(at_header, index));
        plan.has_acted |= back.has_acted && self.frame.procedure.is_some();
        for (&index, before) in &at_header.cache {
            let after = back.cache.get(&index);
            let is_kept = after.is_some_and(|after| after.ty.is_unnamed_number());
            if before.ty.is_unnamed_number() && !(is_kept && back.tagged & bit(index) != 0) {
                plan.untagged |= at_header.tagged & bit(index);
            }
            if after.is_some_and(|after| after.parts() == before.parts() && after.ty == before.ty) {
                continue;
            }
            let planned = plan
                .varying
                .get(&Item::Real(index))
                .copied()
                .unwrap_or(before.ty);
            let reloaded = self.feedback_at_header(at_header, index).seen;
            let ty = planned.join(
                after
                    .map(|after| after.ty)
                    .or(reloaded)
                    .unwrap_or(before.ty.loosened()),
            );
            plan.varying.insert(Item::Real(index), ty);
            should_peel |= ty == Ty::Any && before.ty != Ty::Any;
        }
        for (depth, (before, after)) in at_header
            .activations
            .iter()
            .zip(&back.activations)
            .enumerate()
        {
            let own = usize::from(depth + 1 == back.activations.len());
            let below = before.stack.len().saturating_sub(own);
            let is_carried = |entry: Option<&Entry<Val>>| {
                matches!(
                    entry,
                    Some(
                        Entry::For { .. }
                            | Entry::Call(Call {
                                progress: Some(_),
                                ..
                            })
                    )
                )
            };
            if before.stack.len() != after.stack.len()
                || before.stack[..below] != after.stack[..below]
                || !(is_carried(before.stack.last()) || before.stack.last() == after.stack.last())
            {
                return Err(Stop::Refused(
                    "it keeps a changing value on the stack".into(),
                ));
            }
            let formals = before.unit.parameters;
            for (index, (before, after)) in before.locals.iter().zip(&after.locals).enumerate() {
                let (Some(value), true) = (after.value, before != after) else {
                    continue;
                };
                let item = Item::Local(depth, index);
                let planned = plan
                    .varying
                    .get(&item)
                    .copied()
                    .or(before.value.map(|value| value.ty));
                let ty = planned.map_or(value.ty, |planned| planned.join(value.ty));
                plan.varying.insert(item, ty);
                should_peel |= (ty == Ty::Any && value.ty != Ty::Any)
                    || (index < formals && !before.is_ready && after.is_ready);
            }
        }
        for (&item, ty) in &plan.varying {
            let shape = |state| {
                let vector = value_of(state, item).filter(|vector| vector.ty == *ty)?;
                let extents = vector.dimensions().iter().chain(&vector.parts()[2..3]);
                Some(
                    extents
                        .map(|&part| self.expected_of(part))
                        .collect::<Vec<_>>(),
                )
            };
            let is_expected = |shape: &Vec<_>| shape.iter().any(Option::is_some);
            if matches!(ty, Ty::Vector(..))
                && shape(at_header)
                    .is_some_and(|first| is_expected(&first) && Some(first) != shape(back))
            {
                plan.reshaped.insert(item);
            }
        }
        plan.is_peeled |= should_peel && may_peel;
        Ok(())
    }

    fn variables_for(&mut self, item: Item, ty: Ty) -> Vec<Variable> {
        let status = matches!(item, Item::Local(..)).then_some(Type::I64);
        part_types(ty)
            .iter()
            .copied()
            .chain(status)
            .map(|part| self.b.variable(part))
            .collect()
    }

    /// Sets the loop's variables from the current state.
    fn carry(&mut self, carried: &Carried, header: usize) -> Lift<()> {
        for (item, ty, variables) in &carried.items {
            let words = match *item {
                Item::Real(index) => {
                    let value = match self.state.cache.get(&index) {
                        Some(&value) if is_cheap(value.ty, *ty) => self.coerce(value, *ty)?,
                        _ => {
                            self.checkpoint()?;
                            self.reload(index, *ty)?
                        }
                    };
                    value.parts().to_vec()
                }
                Item::Local(depth, index) => {
                    let value = self.widen_local(depth, index, *ty)?;
                    let status = self.state.activations[depth].locals[index].status;
                    [value.parts(), status.parts()].concat()
                }
            };
            variables
                .iter()
                .zip(words)
                .for_each(|(&variable, word)| self.b.set(variable, word));
        }
        let counts: Vec<_> = self
            .counts(header)
            .iter()
            .map(|count| count.value())
            .collect();
        for (variable, count) in carried.counts.into_iter().zip(counts) {
            self.b.set(variable, count);
        }
        Ok(())
    }

    /// Makes the state that of the header.
    fn receive(&mut self, carried: &Carried, plan: &LoopPlan, header: usize) {
        for (item, ty, variables) in &carried.items {
            let words: Vec<_> = variables
                .iter()
                .map(|&variable| self.b.get(variable))
                .collect();
            let first = value_of(&self.state, *item);
            let is_steady = matches!(ty, Ty::Vector(..)) && !plan.reshaped.contains(item);
            if let Some(first) = first.filter(|first| is_steady && first.ty == *ty) {
                for (&word, &part) in words.iter().zip(first.parts()) {
                    self.expect_like(word, [part]);
                }
            }
            let sample = first.and_then(|value| value.sample);
            let value = Val::new(*ty, &words[..part_types(*ty).len()]).with_sample(sample);
            match *item {
                Item::Real(index) => _ = self.state.cache.insert(index, value),
                Item::Local(depth, index) => {
                    let was_forced = self.has_been_forced(&self.state, depth, index);
                    let local = &mut self.state.activations[depth].locals[index];
                    local.was_forced = was_forced;
                    (local.value, local.status) =
                        (Some(value), Val::integer(words[words.len() - 1]));
                    let context = self.state.activations[depth].context;
                    self.frame_effect(context);
                }
            }
        }
        let words = carried.counts.map(|variable| self.b.get(variable));
        for (count, word) in self.counts(header).into_iter().zip(words) {
            *count = Val::integer(word);
        }
    }

    /// How many elements the loop at `header` has taken, if it runs over any, and what a mapping has used.
    fn counts(&mut self, header: usize) -> Vec<&mut Val> {
        let is_for = matches!(self.top().unit.at(header), gnur::Instr::StepFor { .. });
        match self.top_mut().stack.last_mut() {
            Some(Entry::For { taken, .. }) if is_for => vec![taken],
            Some(Entry::Call(Call {
                progress: Some(progress),
                ..
            })) => vec![&mut progress.taken, &mut progress.used],
            _ => Vec::new(),
        }
    }

    /// Records for the report that a region is in the code, with the types noted since `log`.
    pub(super) fn note_coverage(&mut self, region: &'static Region, log: usize) {
        let mut types: Vec<(crate::r::Sexp, Ty)> = Vec::new();
        for note in &self.draft.log[log..] {
            if let &Note::Has(name, ty) = note
                && !matches!(ty, Ty::Function(_) | Ty::Null)
            {
                match types.iter_mut().find(|known| known.0 == name) {
                    Some(known) => known.1 = known.1.join(ty),
                    None => types.push((name, ty)),
                }
            }
        }
        let types: Vec<_> = types
            .iter()
            .take(24)
            .map(|(name, ty)| format!("{}: {ty}", name.name()))
            .collect();
        self.draft.log.push(Note::Covers(region, types.join(", ")));
    }
}

fn value_of(state: &State, item: Item) -> Option<Val> {
    match item {
        Item::Real(index) => state.cache.get(&index).copied(),
        Item::Local(depth, index) => state.activations.get(depth)?.locals.get(index)?.value,
    }
}

/// Whether a pass has given a variable a type that has nothing in common with its old one.
fn changes_kind(at_header: &State, back: &State) -> bool {
    at_header.cache.iter().any(|(index, before)| {
        let after = back.cache.get(index).filter(|after| after.ty != Ty::Any);
        before.ty != Ty::Any && after.is_some_and(|after| before.ty.join(after.ty) == Ty::Any)
    })
}

pub(super) fn ignore_end(outcome: Lift<()>) -> Lift<()> {
    match outcome {
        Err(Stop::Ended) => Ok(()),
        other => other,
    }
}
