//! Random programs in the style that front ends emit: checked accesses, polled loops, and cold
//! paths that fail or rejoin.

use std::mem::offset_of;

use crate::BinaryOp::{self, *};
use crate::Condition::{self, *};
use crate::Type::{self, F32, F64, I32, I64};
use crate::{
    Block, Builder, Context, Declaration, Effect, FunctionId, Helper, Module, Region, UnaryOp,
    Value, Variable,
};

const TYPES: [Type; 4] = [I32, I64, F32, F64];
const CELLS: usize = 64;
/// There are two arrays of each type, which may overlap.
const ARRAYS: usize = 2 * TYPES.len();
const PARAMS: [Type; 4] = [I64, I32, F64, I64];

#[repr(C)]
pub struct World {
    context: Context,
    /// Each array's address and length.
    headers: [[i64; 2]; ARRAYS],
    globals: [u64; 4],
    log: u64,
    cells: [[u64; CELLS]; TYPES.len()],
    seed: u64,
}

impl World {
    pub fn new(seed: u64) -> Box<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = Box::new(Self {
            context: Context::new(),
            headers: [[0; 2]; ARRAYS],
            globals: [0; 4],
            log: 0,
            cells: [[0; CELLS]; TYPES.len()],
            seed,
        });
        world.context.fuel = rng.i64(0..200);
        for (index, ty) in TYPES.into_iter().enumerate() {
            for cell in &mut world.cells[index] {
                let (low, high) = (random_bits(&mut rng, ty), random_bits(&mut rng, ty));
                *cell = if ty.bytes() == 4 {
                    low & 0xffff_ffff | high << 32
                } else {
                    low
                };
            }
            for header in &mut world.headers[2 * index..][..2] {
                let start = rng.choice([0, 0, 1, 3, 32, 32]).unwrap() * i64::from(ty.bytes());
                *header = [
                    world.cells[index].as_ptr() as i64 + start,
                    rng.choice([32, 32, 32, 17, 0]).unwrap(),
                ];
            }
        }
        world
    }

    pub fn arguments(&self) -> [u64; 4] {
        let mut rng = fastrand::Rng::with_seed(!self.seed);
        [rng.u64(..30), rng.u64(..20), random_bits(&mut rng, F64), 2]
    }

    pub fn contents(&self) -> Vec<u64> {
        let singles = |&cell: &u64| {
            [cell as u32, (cell >> 32) as u32].map(|bits| canonical(f32::from_bits(bits).into()))
        };
        let mut contents = vec![self.log, self.globals[0], self.globals[1]];
        contents.extend(singles(&self.globals[2]));
        contents.push(canonical(f64::from_bits(self.globals[3])));
        contents.extend(self.cells[..2].iter().flatten());
        contents.extend(self.cells[2].iter().flat_map(singles));
        contents.extend(self.cells[3].map(|cell| canonical(f64::from_bits(cell))));
        contents
    }
}

/// Which NaN comes of two NaNs is the processor's choice.
pub fn canonical(value: f64) -> u64 {
    if value.is_nan() {
        u64::MAX
    } else {
        value.to_bits()
    }
}

extern "C" fn refuel(world: &mut World) {
    world.context.fuel = 100;
}

extern "C" fn note(world: &mut World, value: i64) -> i64 {
    world.log = world.log.wrapping_mul(31) ^ value as u64;
    world.globals[1] = world.log % 7;
    world.log as i64 % 5
}

extern "C" fn wobble(x: f64) -> f64 {
    x * 0.75 + 1.0
}

fn random_bits(rng: &mut fastrand::Rng, ty: Type) -> u64 {
    let edges = [
        0.5,
        -0.0,
        f64::NAN,
        f64::INFINITY,
        0.1,
        -2.5,
        9007199254740992.0,
        1e300,
        2147483647.0,
    ];
    let float = if rng.u8(..8) == 0 {
        rng.choice(edges).unwrap()
    } else {
        rng.i8(-3..20).into()
    };
    let edges = [
        i32::MAX.into(),
        i32::MIN.into(),
        i64::MAX,
        i64::MIN,
        1 << 32,
        1000003,
        -7,
        1 << 53,
    ];
    let integer = if rng.u8(..8) == 0 {
        rng.choice(edges).unwrap()
    } else {
        rng.i64(-3..20)
    };
    match ty {
        F64 => float.to_bits(),
        F32 => (float as f32).to_bits().into(),
        _ => integer as u64,
    }
}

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
                let (region, context, offset) = self.global(ty);
                self.b.store(region, context, offset, value);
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

    /// A sum for each output, as in a matrix product.
    fn reduction_nest(&mut self) {
        let ty = self.pick(TYPES);
        let sum = self.b.variable(ty);
        self.counted_loop(|w| {
            let start = w.literal(ty);
            w.b.set(sum, start);
            w.counted_loop(|w| {
                let (old, a, b) = (w.b.get(sum), w.access(ty, None), w.expression(ty, 0));
                let product = w.b.mul(a, b);
                let new = w.b.add(old, product);
                w.b.set(sum, new);
            });
            let total = w.b.get(sum);
            w.access(ty, Some(total));
        });
    }

    fn choice(&mut self, depth: u32) {
        let condition = self.condition(1);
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
        let (near, far) = (self.small(ty, 3), self.small(ty, 31));
        let step = if self.rng.u8(..4) > 0 {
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
        let (start, end, test, advance) = match self.rng.u8(..6) {
            0 => (far, near, self.pick([Gt, Ge]), Sub),
            _ => (near, far, self.pick([Lt, Le]), Add),
        };
        let [top, next, done] = [self.b.block(), self.b.block(), self.b.block()];
        let (tests_first, polls_first) = (self.rng.u8(..6) > 0, self.rng.bool());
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

    /// Loads an element, or stores `stored`. A bad index fails, or is noted and then passed over.
    fn access(&mut self, ty: Type, stored: Option<Value>) -> Value {
        let array = 2 * TYPES.iter().position(|&t| t == ty).unwrap() + self.rng.usize(..2);
        let (index, context) = (self.index(), self.b.context());
        let header = (offset_of!(World, headers) + 16 * array) as i32;
        let length = self.b.load(I64, Region::Fields(0), context, header + 8);
        let (result, outside, join) = (self.b.variable(ty), self.b.cold_block(), self.b.block());
        let is_inside = self.b.compare(Below, index, length);
        self.b.guard(is_inside, outside);
        let base = self.b.load(I64, Region::Fields(0), context, header);
        let (region, address) = (
            Region::Elements(array as u32 / 2),
            self.b.element(base, index, ty.bytes()),
        );
        let value = stored.unwrap_or_else(|| self.b.load(ty, region, address, 0));
        stored.inspect(|&value| self.b.store(region, address, 0, value));
        self.b.set(result, value);
        self.b.jump(join);

        self.b.switch_to(outside);
        let answer = self.b.call_helper(
            Helper::new(note as *const (), I64, Effect::Writes),
            &[context, index],
        );
        let answer = self.b.convert(ty, answer);
        self.b.set(result, answer);
        let target = if self.rng.u8(..8) == 0 {
            self.failed
        } else {
            join
        };
        self.b.jump(target);
        self.b.switch_to(join);
        self.b.get(result)
    }

    fn index(&mut self) -> Value {
        let mut index = match self.counters.last() {
            Some(&counter) if self.rng.u8(..8) > 0 => self.b.get(counter),
            _ => {
                let ty = self.pick([I32, I64, F64]);
                self.expression(ty, 0)
            }
        };
        let ty = self.pick([self.b.type_of(index), self.b.type_of(index), F64, I64]);
        index = self.b.convert(ty, index);
        for _ in 0..self.rng.u8(..3) {
            let (op, other) = match self.rng.u8(..6) {
                0 => (Mul, self.small(ty, 3)),
                1 | 2 if self.counters.len() > 1 => {
                    let outer = self.b.get(self.counters[self.counters.len() - 2]);
                    (Add, self.b.convert(ty, outer))
                }
                _ => (self.pick([Add, Add, Sub]), self.small(ty, 2)),
            };
            index = self.b.binary(op, index, other);
        }
        self.b.convert(I64, index)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        match self.rng.u8(..if depth == 0 { 7 } else { 22 }) {
            0..=1 => self.literal(ty),
            2..=5 => {
                let locals = self
                    .locals
                    .iter()
                    .filter(|local| local.1 == ty)
                    .map(|local| local.0);
                let variable = self.pick(
                    locals
                        .chain(self.counters.iter().copied())
                        .collect::<Vec<_>>(),
                );
                let value = self.b.get(variable);
                self.b.convert(ty, value)
            }
            6 => {
                let (region, context, offset) = self.global(ty);
                self.b.load(ty, region, context, offset)
            }
            7..=11 => self.access(ty, None),
            12 => {
                let from = self.pick(TYPES);
                let value = self.expression(from, depth - 1);
                self.b.convert(ty, value)
            }
            13 => {
                let (condition, yes, no) = (
                    self.condition(0),
                    self.expression(ty, depth - 1),
                    self.expression(ty, 0),
                );
                self.b.select(condition, yes, no)
            }
            14 => self.unary(ty, depth),
            15..=16 if ty.is_integer() => self.division(ty, depth),
            _ => {
                let (a, b) = (
                    self.expression(ty, depth - 1),
                    self.expression(ty, depth - 1),
                );
                let rare: &[BinaryOp] = match ty.is_float() {
                    true => &[Div, Min, Max],
                    false => &[
                        And,
                        Or,
                        Xor,
                        ShiftLeft,
                        ShiftRight,
                        UnsignedShiftRight,
                        Min,
                        Max,
                    ],
                };
                let op = if self.rng.u8(..3) == 0 {
                    *self.pick(rare)
                } else {
                    self.pick([Add, Sub, Mul])
                };
                self.b.binary(op, a, b)
            }
        }
    }

    fn unary(&mut self, ty: Type, depth: u32) -> Value {
        use UnaryOp::*;
        let value = self.expression(ty, depth - 1);
        if ty == F64 && self.rng.u8(..4) == 0 {
            return self.b.call_helper(
                Helper::new(wobble as *const (), F64, Effect::Pure),
                &[value],
            );
        }
        let ops: &[UnaryOp] = if ty.is_float() {
            &[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Nearest]
        } else {
            &[Neg, Abs, Not]
        };
        let op = *self.pick(ops);
        self.b.unary(op, value)
    }

    fn division(&mut self, ty: Type, depth: u32) -> Value {
        let (a, mut b) = (self.expression(ty, depth - 1), self.expression(ty, 0));
        let (zero, minus_one, seven) =
            (self.number(ty, 0), self.number(ty, -1), self.number(ty, 7));
        for unsafe_divisor in [zero, minus_one] {
            let is_unsafe = self.b.compare(Eq, b, unsafe_divisor);
            b = self.b.select(is_unsafe, seven, b);
        }
        let op = self.pick([Div, Rem, Div, Rem, UnsignedDiv, UnsignedRem]);
        self.b.binary(op, a, b)
    }

    fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.rng.u8(..4) == 0 {
            let (a, b, op) = (self.condition(0), self.condition(0), self.pick([And, Or]));
            return self.b.binary(op, a, b);
        }
        let ty = self.pick(TYPES);
        let (a, b) = (self.expression(ty, depth), self.expression(ty, 0));
        let condition: Condition = self.pick([
            Eq,
            Ne,
            Lt,
            Le,
            Gt,
            Ge,
            if ty.is_float() { Unordered } else { Below },
        ]);
        self.b.compare(condition, a, b)
    }

    fn global(&mut self, ty: Type) -> (Region, Value, i32) {
        let index = TYPES.iter().position(|&t| t == ty).unwrap();
        (
            Region::Fields(0),
            self.b.context(),
            (offset_of!(World, globals) + 8 * index) as i32,
        )
    }

    /// A value from 0 to `most`, either constant or known only at run time.
    fn small(&mut self, ty: Type, most: i64) -> Value {
        if self.rng.bool() {
            let value = self.rng.i64(most / 3..=most);
            return self.number(ty, value);
        }
        let (source, limit) = (self.pick([0, 1]), self.b.i64(most + 1));
        let source = self.b.convert(I64, self.b.param(source));
        let value = self.b.binary(UnsignedRem, source, limit);
        let value = self.b.convert(ty, value);
        if ty == F64 && self.rng.u8(..3) == 0 {
            // The optimiser cannot tell that this is whole, and sometimes it is not.
            let scale = self.pick([0.5, 1.0, 1.0]);
            let scale = self.b.f64(scale);
            let half = self.b.f64(0.5);
            let scaled = self.b.mul(value, scale);
            let shifted = self.b.add(scaled, half);
            return self.b.sub(shifted, half);
        }
        value
    }

    fn number(&mut self, ty: Type, value: i64) -> Value {
        match ty {
            F64 => self.b.f64(value as f64),
            F32 => self.b.f32(value as f32),
            _ => self.b.constant(ty, value as u64),
        }
    }

    fn literal(&mut self, ty: Type) -> Value {
        self.b.constant(ty, random_bits(&mut self.rng, ty))
    }

    fn pick<T>(&mut self, options: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
        self.rng.choice(options).unwrap()
    }
}
