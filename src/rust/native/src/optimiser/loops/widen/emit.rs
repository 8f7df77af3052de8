//! Writes the group loop, and the choice between it, a kernel and the scalar loop.

use rustc_hash::FxHashMap;

use super::classify::{Class, Plan};
use super::kernel::Call;
use super::overlap::{Access, guard_apart};
use super::shares::Shares;
use super::totals::Total;
use super::trace::{Step, Trace};
use crate::Builder;
use crate::ir::{
    AliasSet, Block, Condition, Edge, Exit, Function, Node, Op, Type, UnaryOp, Value, Values,
    Variable,
};

struct Emitter<'a> {
    b: &'a mut Builder,
    trace: &'a Trace<'a>,
    plan: &'a Plan,
    /// What holds each value: one scalar, a scalar for each pass, or its vectors.
    parts: FxHashMap<Value, Vec<Value>>,
    /// Leads to the scalar loop, at the first pass of the group.
    doubt: Block,
}

/// `finish` takes the header's parameters once no pass is left. Without it, the scalar loop must make
/// the last pass.
pub fn widen(
    f: &mut Function,
    trace: &Trace,
    rivals: &[[Access; 2]],
    kernel: Option<Call>,
    plan: Option<&Plan>,
    finish: Option<Block>,
) {
    Builder::insert(f, trace.shape.preheader, |b| {
        let start = |&(param, first, _): &(Value, Value, Value)| {
            let variable = b.variable(b.type_of(param));
            b.set(variable, first);
            variable
        };
        let state: Vec<_> = trace.carried.iter().map(start).collect();
        let (rest, after, next) = (b.block(), b.block(), b.variable(Type::I64));
        let passes = match finish {
            Some(_) => trace.counted.trips,
            None => trace.counted.last(b),
        };
        let require = |b: &mut Builder, fewest: usize, otherwise| {
            let fewest = b.i64(fewest as i64);
            let has_enough = b.compare(Condition::Ge, passes, fewest);
            b.guard(has_enough, otherwise);
        };
        let guard_rivals = |b: &mut Builder, passes, clash| {
            (rivals.iter()).for_each(|rivals| guard_apart(b, trace, rivals, passes, clash))
        };

        if let Some(kernel) = kernel {
            let declined = b.block();
            require(b, kernel.fewest_passes, declined);
            guard_rivals(b, kernel.lanes, declined);
            (kernel.totals.iter()).for_each(|total| total.guard_start(b, trace, declined));
            let done = kernel.emit(b, trace, passes, &state);
            b.set(next, done);
            b.jump(after);
            b.switch_to(declined);
        }
        if let Some(plan) = plan {
            require(b, plan.passes, rest);
            if !plan.is_in_turn {
                guard_rivals(b, plan.passes, rest);
            }
            (plan.totals.iter()).for_each(|total| total.guard_start(b, trace, rest));
            let done = group_loop(b, trace, plan, passes, &state, rest);
            b.set(next, done);
            b.jump(after);
        } else {
            b.jump(rest);
        }

        let go_to = |b: &mut Builder, from, to| {
            b.switch_to(from);
            let args = state.iter().map(|&variable| b.get(variable)).collect();
            b.function.end(from, Exit::Jump, [Edge { to, args }]);
        };
        b.switch_to(after);
        if let Some(finish) = finish {
            let next = b.get(next);
            let (done, has_more) = (
                b.block(),
                b.compare(Condition::Lt, next, trace.counted.trips),
            );
            b.branch(has_more, rest, done);
            go_to(b, done, finish);
        } else {
            b.jump(rest);
        }
        go_to(b, rest, trace.shape.header);
    });
}

/// Runs whole groups of up to `passes`, and gives how many ran. On any doubt it goes to `rest`.
fn group_loop(
    b: &mut Builder,
    trace: &Trace,
    plan: &Plan,
    passes: Value,
    state: &[Variable],
    rest: Block,
) -> Value {
    let (group, after, doubt) = (b.block(), b.block(), b.cold_block());
    let others = b.i64(plan.passes as i64 - 1);
    let starts_below = b.sub(passes, others);
    let mut emitter = Emitter {
        b,
        trace,
        plan,
        parts: FxHashMap::default(),
        doubt,
    };
    emitter.fixed_steps();
    let shares: Vec<_> = (plan.totals.iter())
        .map(|total| Shares::new(emitter.b, trace, plan, total, state))
        .collect();
    emitter.b.jump(group);
    emitter.b.switch_to(group);
    let next = emitter.group(state, &shares);
    let goes_on = b.compare(Condition::Lt, next, starts_below);
    b.branch(goes_on, group, after);
    b.switch_to(doubt);
    shares.iter().for_each(|shares| shares.gather(b));
    b.jump(rest);
    b.switch_to(after);
    shares.iter().for_each(|shares| shares.gather(b));
    next
}

impl Emitter<'_> {
    /// Writes the opening steps that are the same in every pass. No store of the loop's has been
    /// found to reach what they load.
    fn fixed_steps(&mut self) {
        for &step in &self.trace.steps {
            let Step::Run(value) = step else { break };
            let node = &self.b.function.nodes[value];
            let is_made =
                |&arg: &Value| self.trace.is_invariant(arg) || self.parts.contains_key(&arg);
            if (node.op.is_pure() || matches!(node.op, Op::Load(AliasSet::Elements(_), _)))
                && self.class(value) == Class::Uniform
                && node.args.iter().all(is_made)
            {
                self.run(value);
            }
        }
    }

    /// Writes one group, and returns the counter after it.
    fn group(&mut self, state: &[Variable], shares: &[Shares]) -> Value {
        let trace = self.trace;
        let mut carried: Vec<_> = state.iter().map(|&variable| self.b.get(variable)).collect();
        let counter_at = trace
            .carried
            .iter()
            .position(|&(param, ..)| param == trace.counted.counter);
        let counter_at = counter_at.expect("the counter is a parameter");
        let offsets: Vec<_> = (0..self.plan.passes)
            .map(|pass| self.b.i64(pass as i64))
            .collect();
        let counters: Vec<_> = offsets
            .into_iter()
            .map(|offset| self.b.add(carried[counter_at], offset))
            .collect();
        self.parts.insert(trace.counted.counter, counters.clone());

        for shares in shares {
            let vectors = shares.vectors.iter().map(|&variable| self.b.get(variable));
            self.parts.insert(shares.total.param, vectors.collect());
        }
        let is_shared = |param| shares.iter().any(|shares| shares.total.param == param);

        let stores = self.parallel_steps();
        for shares in shares {
            self.guard_terms(shares.total);
        }
        for pass in 0..self.plan.passes {
            for (&(param, ..), &now) in trace
                .carried
                .iter()
                .zip(&carried)
                .filter(|(c, _)| c.0 != trace.counted.counter && !is_shared(c.0))
            {
                self.parts.entry(param).or_default().push(now);
            }
            self.serial_steps(pass);
            for (&(param, _, next), now) in trace.carried.iter().zip(&mut carried) {
                if !is_shared(param) {
                    *now = self.scalar(next, pass);
                }
            }
        }
        for shares in shares {
            for (index, &variable) in shares.vectors.iter().enumerate() {
                let vector = self.vector(shares.next, index);
                self.b.set(variable, vector);
            }
        }
        stores.into_iter().for_each(|store| self.run(store));
        let passes = self.b.i64(self.plan.passes as i64);
        let next_group = self.b.add(counters[0], passes);
        carried[counter_at] = next_group;
        state
            .iter()
            .zip(carried)
            .for_each(|(&variable, next)| self.b.set(variable, next));
        next_group
    }

    /// Writes what the passes do side by side, but for the stores, which it returns.
    fn parallel_steps(&mut self) -> Vec<Value> {
        let (mut stores, mut inner) = (Vec::new(), None);
        for &step in &self.trace.steps {
            match step {
                Step::Run(value) | Step::Guard(value, _) if self.class(value) == Class::Serial => {}
                Step::Run(value) if self.parts.contains_key(&value) => {}
                Step::Run(value) => match self.b.function.nodes[value].op {
                    Op::Store(alias_set, _) if alias_set != AliasSet::Fuel => stores.push(value),
                    _ => self.run(value),
                },
                Step::Guard(condition, holds) => self.guard(condition, holds),
                Step::Poll => self.b.poll(self.doubt),
                Step::StartInner => inner = Some(self.start_inner()),
                Step::EndInner(goes_on) => {
                    let (header, variables) =
                        inner.take().expect("an inner loop starts before it ends");
                    self.pass_inner(&variables, |&(.., next)| next);
                    let (goes_on, after) = (self.scalar(goes_on, 0), self.b.block());
                    self.b.branch(goes_on, header, after);
                    self.b.switch_to(after);
                }
            }
        }
        stores
    }

    fn serial_steps(&mut self, pass: usize) {
        for &step in &self.trace.steps {
            match step {
                Step::Run(value) if self.class(value) == Class::Serial => {
                    let made = self.run_scalar(value, pass);
                    self.parts.entry(value).or_default().push(made);
                }
                Step::Guard(condition, holds) if self.class(condition) == Class::Serial => {
                    let condition = self.scalar(condition, pass);
                    self.guard_scalar(condition, holds);
                }
                _ => {}
            }
        }
    }

    fn start_inner(&mut self) -> (Block, Vec<Vec<Variable>>) {
        let carried = self.inner_carried();
        let declare = |&(param, ..): &(Value, Value, Value)| {
            let (class, ty) = (self.class(param), self.b.type_of(param));
            let ty = if matches!(class, Class::Packed(_)) {
                ty.vector()
            } else {
                ty
            };
            (0..self.plan.count(class))
                .map(|_| self.b.variable(ty))
                .collect()
        };
        let variables: Vec<Vec<_>> = carried.iter().map(declare).collect();
        self.pass_inner(&variables, |&(_, first, _)| first);
        let header = self.b.block();
        self.b.jump(header);
        self.b.switch_to(header);
        for (&(param, ..), variables) in carried.iter().zip(&variables) {
            self.parts.insert(
                param,
                variables
                    .iter()
                    .map(|&variable| self.b.get(variable))
                    .collect(),
            );
        }
        (header, variables)
    }

    fn pass_inner(
        &mut self,
        variables: &[Vec<Variable>],
        argument: fn(&(Value, Value, Value)) -> Value,
    ) {
        for (carried, variables) in self.inner_carried().iter().zip(variables) {
            for (index, &variable) in variables.iter().enumerate() {
                let part = match self.class(carried.0) {
                    Class::Packed(_) => self.vector(argument(carried), index),
                    _ => self.scalar(argument(carried), index),
                };
                self.b.set(variable, part);
            }
        }
    }

    fn inner_carried(&self) -> Vec<(Value, Value, Value)> {
        self.trace
            .inner
            .iter()
            .flat_map(|inner| inner.carried.clone())
            .collect()
    }

    fn run(&mut self, value: Value) {
        let class = self.class(value);
        let made = (0..self.plan.count(class)).map(|index| match class {
            Class::Packed(bytes) => self.run_vector(value, bytes, index),
            // A store to one place leaves the last pass's value there.
            Class::Uniform => self.run_scalar(value, self.plan.passes - 1),
            _ => self.run_scalar(value, index),
        });
        let made = made.collect();
        self.parts.insert(value, made);
    }

    fn run_scalar(&mut self, value: Value, pass: usize) -> Value {
        let Node { op, ty, args } = self.b.function.nodes[value].clone();
        let args: Values = args.iter().map(|&arg| self.scalar(arg, pass)).collect();
        self.b.emit(op, ty, &args)
    }

    fn run_vector(&mut self, value: Value, bytes: u32, index: usize) -> Value {
        let Node { mut op, ty, args } = self.b.function.nodes[value].clone();
        let from = self.b.type_of(args[0]);
        let first_pass = index * 16 / bytes as usize;
        let args: Values = match op {
            // A mask's true lanes hold -1.
            Op::Unary(UnaryOp::Convert) if from == Type::Bool => {
                op = Op::Unary(UnaryOp::Neg);
                [self.mask(args[0], bytes, index)].into_iter().collect()
            }
            Op::Unary(UnaryOp::Convert) if ty.bytes() > from.bytes() => {
                op = Op::Widen(index % 2 == 1);
                [self.vector(args[0], index / 2)].into_iter().collect()
            }
            Op::Unary(UnaryOp::Convert) if ty.bytes() < from.bytes() => {
                op = Op::Narrow;
                (2 * index..2 * index + 2)
                    .map(|index| self.vector(args[0], index))
                    .collect()
            }
            _ => {
                let is_uniform_choice = op == Op::Select && self.class(args[0]) == Class::Uniform;
                let leads_with_scalar =
                    is_uniform_choice || matches!(op, Op::Load(..) | Op::Store(..));
                let mut operand = |(at, &arg)| {
                    if at == 0 && leads_with_scalar {
                        self.scalar(arg, first_pass)
                    } else if self.b.type_of(arg) == Type::Bool {
                        self.mask(arg, bytes, index)
                    } else {
                        self.vector(arg, index)
                    }
                };
                args.iter().enumerate().map(&mut operand).collect()
            }
        };
        let mask = if bytes == 4 { Type::I32x4 } else { Type::I64x2 };
        self.b
            .emit(op, if ty == Type::Bool { mask } else { ty.vector() }, &args)
    }

    fn guard(&mut self, condition: Value, holds: bool) {
        let class = self.class(condition);
        if !matches!(class, Class::Packed(_)) {
            return (0..self.plan.count(class)).for_each(|pass| {
                let condition = self.scalar(condition, pass);
                self.guard_scalar(condition, holds);
            });
        }
        let masks = self.parts[&self.trace.source(condition)].clone();
        let merged = masks.into_iter().reduce(|a, z| {
            if holds {
                self.b.and(a, z)
            } else {
                self.b.or(a, z)
            }
        });
        let merged = merged.expect("a group has a vector");
        let leaving = if holds { self.b.not(merged) } else { merged };
        let any_leaves = self
            .b
            .emit(Op::Unary(UnaryOp::AnyLane), Type::Bool, &[leaving]);
        self.guard_scalar(any_leaves, false);
    }

    fn guard_terms(&mut self, total: &Total) {
        let mut unfit = Vec::new();
        for &term in total.doubtful_terms(&self.b.function) {
            for index in 0..self.plan.count(Class::Packed(8)) {
                let (term, b) = (self.vector(term, index), &mut *self.b);
                let bits = b.emit(Op::Unary(UnaryOp::Bitcast), Type::I64x2, &[term]);
                let minus_zero = b.constant(Type::I64x2, 1 << 63);
                for (test, args) in [
                    (Condition::Unordered, [term; 2]),
                    (Condition::Eq, [bits, minus_zero]),
                ] {
                    unfit.push(b.emit(Op::Compare(test), Type::I64x2, &args));
                }
            }
        }
        if let Some(unfit) = unfit.into_iter().reduce(|a, z| self.b.or(a, z)) {
            let is_any = self
                .b
                .emit(Op::Unary(UnaryOp::AnyLane), Type::Bool, &[unfit]);
            self.guard_scalar(is_any, false);
        }
    }

    fn guard_scalar(&mut self, condition: Value, holds: bool) {
        let is_met = if holds {
            condition
        } else {
            self.b.not(condition)
        };
        self.b.guard(is_met, self.doubt);
    }

    /// What `value` is in one pass of the group.
    fn scalar(&mut self, value: Value, pass: usize) -> Value {
        let value = self.trace.source(value);
        let Some(parts) = self.parts.get(&value) else {
            return value;
        };
        match self.class(value) {
            Class::Uniform => parts[0],
            Class::Packed(bytes) => {
                let lanes = 16 / bytes as usize;
                let vector = parts[pass / lanes];
                let lane = self.b.emit(
                    Op::Lane((pass % lanes) as u8),
                    self.b.type_of(vector).lane(),
                    &[vector],
                );
                self.b.convert(self.b.type_of(value), lane)
            }
            _ => parts[pass],
        }
    }

    /// One of the vectors that hold a packed condition, with lanes of this size.
    fn mask(&mut self, condition: Value, bytes: u32, index: usize) -> Value {
        let parts = &self.parts[&self.trace.source(condition)];
        match (self.class(condition), bytes) {
            (Class::Packed(4), 8) => {
                self.b
                    .emit(Op::Widen(index % 2 == 1), Type::I64x2, &[parts[index / 2]])
            }
            (Class::Packed(8), 4) => self
                .b
                .emit(Op::Narrow, Type::I32x4, &parts[2 * index..][..2]),
            _ => parts[index],
        }
    }

    /// One of the vectors that hold `value`.
    fn vector(&mut self, value: Value, index: usize) -> Value {
        let ty = self.b.type_of(value);
        let lanes = 16 / ty.bytes() as usize;
        let (op, passes) = match self.class(value) {
            Class::Packed(_) => return self.parts[&self.trace.source(value)][index],
            Class::Uniform => (Op::Unary(UnaryOp::Splat), 0..1),
            _ => (Op::Pack, index * lanes..(index + 1) * lanes),
        };
        let scalars: Values = passes.map(|pass| self.scalar(value, pass)).collect();
        self.b.emit(op, ty.vector(), &scalars)
    }

    fn class(&self, value: Value) -> Class {
        self.plan.class(self.trace, value)
    }
}
