//! Random programs in the style that front ends emit: checked accesses, polled loops, and cold
//! paths that fail or rejoin.

mod expressions;

use super::world::{PARAMS, TYPES, note, refuel};
use crate::BinaryOp::*;
use crate::Condition::*;
use crate::Type::{self, F32, F64, I32, I64};
use crate::{Block, Builder, Declaration, Effect, FunctionId, Helper, Module, Value, Variable};

pub fn program(seed: u64) -> (Module, FunctionId) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut module = Module::default();
    let mut callees = Vec::new();
    for _ in 0..rng.usize(1..=3) {
        let declared = module.declare(&PARAMS, &[I64, F64]);
        callees.push(declared.clone());
        let mut b = Builder::new(&declared);
        let failed = b.cold_block();
        let mut writer = Writer {
            rng: rng.fork(),
            b,
            callees: &callees,
            locals: Vec::new(),
            counters: Vec::new(),
            loops: Vec::new(),
            failed,
            is_tame: seed.is_multiple_of(2),
        };
        writer.function();
        module.define(writer.b);
    }
    (module, callees[callees.len() - 1].id)
}

struct Writer<'a> {
    rng: fastrand::Rng,
    b: Builder,
    callees: &'a [Declaration],
    locals: Vec<(Variable, Type)>,
    /// The counters of the loops around this point, which nothing else sets.
    counters: Vec<Variable>,
    /// Where `continue` and `break` go.
    loops: Vec<[Block; 2]>,
    failed: Block,
    /// Keeps to the unit steps and simple indices that can be widened.
    is_tame: bool,
}

impl Writer<'_> {
    fn function(&mut self) {
        for (index, ty) in PARAMS[..3].iter().copied().chain(TYPES).enumerate() {
            let start = if index < 3 {
                self.b.param(index)
            } else {
                self.literal(ty)
            };
            let local = self.b.variable(ty);
            self.b.set(local, start);
            self.locals.push((local, ty));
        }
        self.poll();
        self.statements(3);
        self.finish();
        self.b.switch_to(self.failed);
        self.b.fail();
    }

    fn finish(&mut self) {
        let (mut whole, mut real) = (self.b.i64(0), self.b.f64(0.0));
        for (local, ty) in self.locals.clone() {
            let (value, sum) = (
                self.b.get(local),
                if ty.is_float() { &mut real } else { &mut whole },
            );
            let value = self.b.convert(self.b.type_of(*sum), value);
            *sum = self.b.add(*sum, value);
        }
        self.b.ret(&[whole, real]);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..=3) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.pick(TYPES);
        if self.is_tame && depth > 0 && self.counters.len() < 2 && self.rng.bool() {
            return match self.rng.u8(..5) {
                0..=1 => self.kernel(ty),
                2..=3 => self.reduction_nest(),
                _ => self.tally(ty),
            };
        }
        match self.rng.u8(..if depth == 0 { 9 } else { 22 }) {
            0..=1 => {
                let (local, ty) = self.pick(self.locals.clone());
                let value = self.expression(ty, 2);
                self.b.set(local, value);
            }
            2..=3 => self.accumulate(),
            4..=7 => {
                let value = self.expression(ty, 2);
                self.access(ty, Some(value));
            }
            8 => {
                let value = self.expression(ty, 1);
                let (alias_set, context, offset) = self.global(ty);
                self.b.store(alias_set, context, offset, value);
            }
            9..=11 => self.choice(depth),
            12 if self.counters.len() < 2 => self.call(),
            13 => self.leave_early(),
            14 => self.switch(depth),
            15 if self.counters.len() < 2 => self.reduction_nest(),
            _ => self.counted_loop(|w| w.statements(depth - 1)),
        }
    }

    fn accumulate(&mut self) {
        let (local, ty) = self.pick(self.locals.clone());
        let (old, term) = (self.b.get(local), self.expression(ty, 1));
        let op = self.pick([Add, Add, Sub, Max]);
        let new = self.b.binary(op, old, term);
        self.b.set(local, new);
    }

    /// An element-wise loop, perhaps with a sum or a check on the data.
    fn kernel(&mut self, ty: Type) {
        self.counted_loop(|w| {
            for _ in 0..w.rng.usize(1..=2) {
                let from = w.pick([ty, ty, ty, I32, F32, F64]);
                let (element, other) = (w.access(from, None), w.expression(ty, 2));
                if w.rng.u8(..4) == 0 {
                    w.check(element);
                }
                let (element, op) = (w.b.convert(ty, element), w.pick([Add, Sub, Mul, Max]));
                let mut value = w.b.binary(op, element, other);
                if w.rng.u8(..3) == 0 {
                    let is_less = w.b.compare(Le, other, element);
                    value = w.b.select(is_less, value, element);
                }
                let to = w.pick([ty, ty, ty, I32, F32]);
                let value = w.b.convert(to, value);
                let (skipped, is_optional) = (w.b.block(), w.rng.u8(..3) == 0);
                if is_optional {
                    let bound = w.literal(ty);
                    let is_wanted = w.b.compare(Lt, element, bound);
                    w.b.guard(is_wanted, skipped);
                }
                let more = if is_optional {
                    w.access(to, None)
                } else {
                    w.condition(0)
                };
                let more = w.b.convert(to, more);
                let value = w.b.add(value, more);
                w.access(to, Some(value));
                w.b.jump(skipped);
                w.b.switch_to(skipped);
                if w.rng.u8(..4) == 0 {
                    w.statement(0);
                }
            }
        });
    }

    /// A loop that counts elements, adds them up or finds an extreme, perhaps only of some.
    fn tally(&mut self, from: Type) {
        let (local, ty) = self.pick(self.locals.clone());
        if self.rng.bool() {
            let start = self.literal(ty);
            self.b.set(local, start);
        }
        self.counted_loop(|w| {
            let element = w.access(from, None);
            let mut op = w.pick([Add, Add, Max, Min]);
            for _ in 0..w.rng.usize(1..=2) {
                let (old, bound) = (w.b.get(local), w.literal(from));
                let test = w.pick([Lt, Ge, Ne]);
                let is_wanted = w.b.compare(test, element, bound);
                let term = match w.rng.u8(..4) {
                    0 => w.number(ty, 1),
                    1 => w.b.convert(ty, is_wanted),
                    _ => w.b.convert(ty, element),
                };
                let mut new = if w.rng.bool() {
                    w.b.binary(op, old, term)
                } else {
                    w.b.binary(op, term, old)
                };
                if w.rng.bool() {
                    new = w.b.select(is_wanted, new, old);
                }
                w.b.set(local, new);
                op = w.pick([op, op, op, Sub]);
            }
            if w.rng.u8(..4) == 0 {
                w.statement(0);
            }
        });
    }

    /// Notes an unusual value on a cold path, as a check for NA would.
    fn check(&mut self, value: Value) {
        let (unusual, rest) = (self.b.cold_block(), self.b.block());
        let special = self.literal(self.b.type_of(value));
        let is_usual = self.b.compare(Ne, value, special);
        self.b.branch(is_usual, rest, unusual);
        self.b.switch_to(unusual);
        let code = self.b.i64(1);
        self.note(code);
        self.b.jump(rest);
        self.b.switch_to(rest);
    }

    fn note(&mut self, code: Value) -> Value {
        let context = self.b.context();
        self.b.call_helper(
            Helper::new(note as *const (), I64, Effect::Writes),
            &[context, code],
        )
    }

    /// A sum for each output, as in a matrix product.
    fn reduction_nest(&mut self) {
        let ty = self.pick(TYPES);
        let (sum, array, sums_in_memory) =
            (self.b.variable(ty), self.array(ty), self.rng.u8(..3) == 0);
        self.counted_loop(|w| {
            let start = w.literal(ty);
            w.b.set(sum, start);
            w.counted_loop(|w| {
                let (old, a, b) = (w.b.get(sum), w.access(ty, None), w.expression(ty, 0));
                let product = w.b.mul(a, b);
                let new = w.b.add(old, product);
                w.b.set(sum, new);
                if sums_in_memory {
                    let outer = w.b.get(w.counters[w.counters.len() - 2]);
                    let index = w.b.convert(I64, outer);
                    let old = w.access_at(array, index, None);
                    let new = w.b.add(old, product);
                    w.access_at(array, index, Some(new));
                }
            });
            let total = w.b.get(sum);
            w.access(ty, Some(total));
        });
    }

    fn choice(&mut self, depth: u32) {
        let condition = match self.counters.last().copied().filter(|_| self.rng.bool()) {
            Some(counter) => {
                let now = self.b.get(counter);
                let (bound, test) = (self.small(self.b.type_of(now), 15), self.pick([Lt, Ge, Eq]));
                self.b.compare(test, now, bound)
            }
            None => self.condition(1),
        };
        let arms = [self.b.block(), self.b.block()];
        self.b.branch(condition, arms[0], arms[1]);
        self.arms(&arms, depth);
    }

    fn switch(&mut self, depth: u32) {
        let value = self.expression(I32, 1);
        let arms: Vec<_> = (0..self.rng.usize(2..7)).map(|_| self.b.block()).collect();
        let gap = self.pick([1, 2, 9]);
        let cases: Vec<_> = (-1..)
            .map(|case| case * gap)
            .zip(arms[1..].iter().copied())
            .collect();
        self.b.switch(value, &cases, arms[0]);
        self.arms(&arms, depth.min(1));
    }

    fn arms(&mut self, arms: &[Block], depth: u32) {
        let join = self.b.block();
        for &arm in arms {
            self.b.switch_to(arm);
            match self.rng.u8(..3) {
                0 => {}
                1 => self.statement(0),
                _ => self.statements(depth - 1),
            }
            self.b.jump(join);
        }
        self.b.switch_to(join);
    }

    fn leave_early(&mut self) {
        let (stay, leave) = (self.condition(0), self.b.block());
        self.b.guard(stay, leave);
        let rest = self.b.current();
        self.b.switch_to(leave);
        match self.loops.last().copied() {
            Some(targets) if self.rng.u8(..4) > 0 => {
                let target = self.pick(targets);
                self.b.jump(target);
            }
            _ => self.finish(),
        }
        self.b.switch_to(rest);
    }

    /// The last argument counts down, so recursion ends.
    fn call(&mut self) {
        let (left, join) = (self.b.param(3), self.b.block());
        let cost = self.b.i64(1 + self.counters.len() as i64);
        let may_call = self.b.compare(Ge, left, cost);
        self.b.guard(may_call, join);
        let args = [
            self.expression(I64, 0),
            self.expression(I32, 1),
            self.expression(F64, 0),
            self.b.sub(left, cost),
        ];
        let callee = self.pick(self.callees.iter());
        let results = self.b.call(callee, &args, self.failed);
        if self.rng.u8(..4) == 0 {
            self.b.ret(&results);
        } else {
            self.b.set(self.locals[4].0, results[0]);
            self.b.set(self.locals[6].0, results[1]);
            self.b.jump(join);
        }
        self.b.switch_to(join);
    }

    fn counted_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let ty = self.pick([I32, I32, I64, I64, F64]);
        let counter = self.b.variable(ty);
        let (mut near, mut far) = (self.small(ty, 3), self.small(ty, 31));
        if self.rng.u8(..8) == 0 {
            let (first, last) = (self.rng.i64(-1..2), self.rng.i64(0..6));
            (near, far) = (self.number(ty, first), self.number(ty, last));
        }
        let step = if self.is_tame || self.rng.u8(..4) > 0 {
            1
        } else {
            self.pick([2, 3, 0])
        };
        let mut step = if step == 0 {
            self.small(ty, 3)
        } else {
            self.number(ty, step)
        };
        if self.b.function.constant(step).is_none() {
            let one = self.number(ty, 1);
            step = self.b.binary(Max, step, one);
        }
        let (start, end, test, advance) = match self.rng.u8(..if self.is_tame { 20 } else { 6 }) {
            0 => (far, near, self.pick([Gt, Ge]), Sub),
            _ => (near, far, self.pick([Lt, Le]), Add),
        };
        let [top, next, done] = [self.b.block(), self.b.block(), self.b.block()];
        let (tests_first, polls_first) = (self.is_tame || self.rng.u8(..6) > 0, self.rng.bool());
        let check = |w: &mut Self, is_first: bool| {
            if polls_first == is_first {
                w.poll();
            }
            if tests_first == is_first {
                let now = w.b.get(counter);
                let goes_on = w.b.compare(test, now, end);
                w.b.guard(goes_on, done);
            }
        };
        self.b.set(counter, start);
        self.b.jump(top);
        self.b.switch_to(top);
        check(self, true);
        self.counters.push(counter);
        self.loops.push([next, done]);
        body(self);
        self.counters.pop();
        self.loops.pop();
        self.b.jump(next);
        self.b.switch_to(next);
        let now = self.b.get(counter);
        let then = self.b.binary(advance, now, step);
        self.b.set(counter, then);
        check(self, false);
        self.b.jump(top);
        self.b.switch_to(done);
        if self.rng.bool() {
            let last = self.b.get(counter);
            let last = self.b.convert(I64, last);
            self.b.set(self.locals[4].0, last);
        }
    }

    fn poll(&mut self) {
        let (due, rest) = (self.b.cold_block(), self.b.block());
        self.b.poll(due);
        self.b.jump(rest);
        self.b.switch_to(due);
        let context = self.b.context();
        self.b.call_helper(
            Helper::new(refuel as *const (), Type::Void, Effect::Private),
            &[context],
        );
        self.b.jump(rest);
        self.b.switch_to(rest);
    }
}
