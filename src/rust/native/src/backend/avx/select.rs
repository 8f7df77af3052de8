//! Chooses AVX2 instructions for a kernel's steps, on as many registers as they like.

use super::encode::{Opcode, Operand, Register, When};
use super::{BLOCK, STREAMS, argument_offset};
use crate::ir::{BinaryOp, Condition, Kernel, Lanewise, Op, Type, UnaryOp};

pub const LOAD: Opcode = Opcode::plain(0x10);
pub const STORE: Opcode = Opcode::plain(0x11);
const AND: Opcode = Opcode::plain(0x54);
const OR: Opcode = Opcode::plain(0x56);
const XOR: Opcode = Opcode::plain(0x57);

/// A vector, by its index in [`Selected::vectors`].
pub type Vector = usize;

#[derive(Clone, Copy, PartialEq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub is_wide: bool,
    /// What it makes; else what it stores or tests.
    pub target: Vector,
    pub first: Option<Vector>,
    pub second: Source,
    pub last: Last,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Vector(Vector),
    Other(Operand),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    Nothing,
    Immediate(u8),
    Mask(Vector),
    /// The kernel then stops on this condition.
    Stop(When),
}

#[derive(Default)]
pub struct Selected {
    pub lanes: u32,
    /// The size of each vector's lanes.
    pub vectors: Vec<u32>,
    /// The loads of the vectors that are the same every time round.
    pub fixed: Vec<Instruction>,
    /// The same for the totals, then the loop, then the stores of the totals.
    pub totals: Vec<Instruction>,
    pub body: Vec<Instruction>,
    pub after: Vec<Instruction>,
    /// The argument that each of [`STREAMS`] holds.
    pub streams: Vec<usize>,
    /// The constants, which open the code.
    pub pool: Vec<u8>,
    /// Where in the block each vector that is kept lies.
    pub kept: Vec<i32>,
    /// The bytes of the block that are in use.
    pub block_bytes: i32,
}

struct Selector<'a> {
    kernel: &'a Kernel,
    out: Selected,
    /// `None` for a step with no value, and for a uniform mask, whose size depends on its use.
    made: Vec<Option<Vector>>,
    is_guarded: bool,
}

/// `None` if some step has no instruction.
pub fn select(kernel: &Kernel) -> Option<Selected> {
    let mut selector = Selector {
        kernel,
        out: Selected {
            lanes: kernel.lanes(),
            block_bytes: argument_offset(kernel.arguments),
            ..Selected::default()
        },
        made: Vec::new(),
        is_guarded: false,
    };
    for (step, ty) in &kernel.steps {
        let made = selector.step(step, *ty)?;
        selector.made.push(made);
    }
    Some(selector.out)
}

impl Instruction {
    pub fn vectors(&self) -> impl Iterator<Item = Vector> + use<> {
        let second = match self.second {
            Source::Vector(vector) => Some(vector),
            Source::Other(_) => None,
        };
        let mask = match self.last {
            Last::Mask(vector) => Some(vector),
            _ => None,
        };
        [self.first, second, mask, Some(self.target)]
            .into_iter()
            .flatten()
    }
}

impl Selector<'_> {
    fn step(&mut self, step: &Lanewise, ty: Type) -> Option<Option<Vector>> {
        let bytes = ty.bytes();
        Some(Some(match *step {
            Lanewise::Constant(_) | Lanewise::Argument(_) if ty == Type::Bool => return Some(None),
            Lanewise::Guard(condition, holds) => {
                return self.guard(condition, holds).map(|()| None);
            }
            Lanewise::Compute(op, ref operands) => self.compute(op, ty, operands)?,
            _ if ty == Type::U8 || ty == Type::Bool => return None,
            Lanewise::Constant(bits) => self.constant(bytes, bits),
            Lanewise::Argument(index) => self.argument(bytes, index),
            Lanewise::Pass => self.pass(),
            Lanewise::Load(stream, offset) => {
                let element = Operand::Element(self.stream(stream)?, bytes, offset);
                self.make(LOAD, bytes, None, Source::Other(element), Last::Nothing)
            }
            Lanewise::LoadOne(stream, offset) => {
                let element = Operand::At(self.stream(stream)?, offset);
                let (opcode, from) = (broadcast(bytes), Source::Other(element));
                match self.is_guarded {
                    true => self.make(opcode, bytes, None, from, Last::Nothing),
                    false => self.fixed(opcode, bytes, element),
                }
            }
            Lanewise::Store(stream, offset, stored) => {
                let element = Operand::Element(self.stream(stream)?, bytes, offset);
                self.store(element, self.made[stored]?)
            }
            Lanewise::Total(index) => {
                let word = Source::Other(Operand::At(BLOCK, argument_offset(index)));
                let total = self.make(broadcast(bytes), bytes, None, word, Last::Nothing);
                self.out.totals.extend(self.out.body.pop());
                total
            }
            Lanewise::Update(total, next) => {
                let (total, next) = (self.made[total]?, Source::Vector(self.made[next]?));
                let copy = self.instruction(LOAD, total, None, next, Last::Nothing);
                self.keep(total);
                self.out.after.extend(self.out.body.pop());
                self.out.body.push(copy);
                total
            }
            Lanewise::Keep(kept) => self.keep(self.made[kept]?),
        }))
    }

    fn compute(&mut self, op: Op, ty: Type, operands: &[usize]) -> Option<Vector> {
        let from = self.kernel.steps[operands[0]].1;
        if from == Type::Bool {
            return self.on_mask(op, ty, operands);
        }
        let a = self.made[operands[0]]?;
        match op {
            Op::Unary(UnaryOp::Convert) => self.convert(from, ty, a),
            Op::Unary(op) => self.unary(op, ty, a),
            Op::Binary(op) => self.binary(op, ty, a, self.made[operands[1]]?),
            Op::Compare(test) => Some(self.compare(test, from, a, self.made[operands[1]]?)),
            Op::Bounded(..) => Some(a),
            _ => None,
        }
    }

    fn on_mask(&mut self, op: Op, ty: Type, operands: &[usize]) -> Option<Vector> {
        let own_size = operands.iter().find_map(|&step| self.made[step]);
        let own_size = own_size.map_or(4, |vector| self.out.vectors[vector]);
        let bytes = if ty == Type::Bool {
            own_size
        } else {
            ty.bytes()
        };
        let mask = self.mask(operands[0], bytes).filter(|_| ty != Type::U8)?;
        let mut operand = |index: usize| match ty {
            Type::Bool => self.mask(operands[index], bytes),
            _ => self.made[operands[index]],
        };
        match op {
            Op::Select => {
                let (yes, no) = (operand(1)?, operand(2)?);
                Some(self.blend(mask, yes, no))
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) => {
                let other = operand(1)?;
                self.binary(op, ty, mask, other)
            }
            Op::Unary(UnaryOp::Not) => Some(self.with(XOR, mask, -1)),
            Op::Unary(UnaryOp::Convert) if ty.is_integer() => Some(self.with(AND, mask, 1)),
            _ => None,
        }
    }

    /// A `Bool` step, in lanes of this size.
    fn mask(&mut self, step: usize, bytes: u32) -> Option<Vector> {
        let mask = match self.kernel.steps[step].0 {
            Lanewise::Constant(bit) => self.constant(bytes, -bit),
            Lanewise::Argument(index) => self.argument(bytes, index),
            _ => self.made[step]?,
        };
        match (self.out.vectors[mask], bytes) {
            (4, 8) => self.convert(Type::I32, Type::I64, mask),
            (8, 4) => self.convert(Type::I64, Type::I32, mask),
            _ => Some(mask),
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Type, a: Vector) -> Option<Vector> {
        let bytes = ty.bytes();
        let sign = 1 << (8 * bytes - 1);
        let mut round = |mode: u8| {
            let opcode = Opcode::prefixed(3, if bytes == 8 { 0x09 } else { 0x08 });
            let quiet = Last::Immediate(8 | mode);
            self.make(opcode, bytes, None, Source::Vector(a), quiet)
        };
        Some(match op {
            UnaryOp::Nearest => round(0),
            UnaryOp::Floor => round(1),
            UnaryOp::Ceil => round(2),
            UnaryOp::Trunc => round(3),
            UnaryOp::Sqrt => self.of_one(float(0x51, ty), bytes, a),
            UnaryOp::Bitcast => a,
            UnaryOp::Not => self.with(XOR, a, -1),
            UnaryOp::Neg if ty.is_float() => self.with(XOR, a, sign),
            UnaryOp::Abs if ty.is_float() => self.with(AND, a, !sign),
            UnaryOp::Neg => {
                let zero = self.constant(bytes, 0);
                self.binary(BinaryOp::Sub, ty, zero, a)?
            }
            UnaryOp::Abs => {
                let opposite = self.unary(UnaryOp::Neg, ty, a)?;
                self.binary(BinaryOp::Max, ty, a, opposite)?
            }
            _ => return None,
        })
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, a: Vector, b: Vector) -> Option<Vector> {
        use BinaryOp::*;
        use Type::{F32, F64, I32, I64};
        let opcode = match (op, ty) {
            (And, _) => AND,
            (Or, _) => OR,
            (Xor, _) => XOR,
            (Add, F32 | F64) => float(0x58, ty),
            (Mul, F32 | F64) => float(0x59, ty),
            (Sub, F32 | F64) => float(0x5c, ty),
            (Min, F32 | F64) => float(0x5d, ty),
            (Div, F32 | F64) => float(0x5e, ty),
            (Max, F32 | F64) => float(0x5f, ty),
            (Add, I32) => Opcode::prefixed(1, 0xfe),
            (Add, I64) => Opcode::prefixed(1, 0xd4),
            (Sub, I32) => Opcode::prefixed(1, 0xfa),
            (Sub, I64) => Opcode::prefixed(1, 0xfb),
            (Mul, I32) => Opcode::prefixed(2, 0x40),
            (Min, I32) => Opcode::prefixed(2, 0x39),
            (Max, I32) => Opcode::prefixed(2, 0x3d),
            (Min | Max, I64) => {
                let test = if op == Min {
                    Condition::Lt
                } else {
                    Condition::Gt
                };
                let is_first = self.compare(test, ty, a, b);
                return Some(self.blend(is_first, a, b));
            }
            (Mul, I64) => {
                self.keep_within(a, 31);
                self.keep_within(b, 31);
                Opcode::prefixed(2, 0x28)
            }
            _ => return None,
        };
        Some(self.of_two(opcode, a, b, Last::Nothing))
    }

    fn compare(&mut self, test: Condition, ty: Type, a: Vector, b: Vector) -> Vector {
        use Condition::*;
        if ty.is_float() {
            let predicate = match test {
                Eq => 0x00,
                Ne => 0x04,
                Lt => 0x11,
                Le => 0x12,
                Ge => 0x1d,
                Gt => 0x1e,
                Below | Unordered => 0x03,
            };
            return self.of_two(float(0xc2, ty), a, b, Last::Immediate(predicate));
        }
        let [equal, greater] = match ty {
            Type::I32 => [0x76, 0x66].map(|byte| Opcode::prefixed(1, byte)),
            _ => [0x29, 0x37].map(|byte| Opcode::prefixed(2, byte)),
        };
        let mask = match test {
            Eq | Ne => self.of_two(equal, a, b, Last::Nothing),
            Gt | Le => self.of_two(greater, a, b, Last::Nothing),
            Lt | Ge => self.of_two(greater, b, a, Last::Nothing),
            Below | Unordered => {
                let [a, b] = [a, b].map(|x| self.with(XOR, x, 1 << (8 * ty.bytes() - 1)));
                self.of_two(greater, b, a, Last::Nothing)
            }
        };
        match test {
            Ne | Le | Ge => self.with(XOR, mask, -1),
            _ => mask,
        }
    }

    fn convert(&mut self, from: Type, to: Type, a: Vector) -> Option<Vector> {
        use Type::{F32, F64, I32, I64};
        let opcode = match (from, to) {
            (I32, I64) => Opcode::prefixed(2, 0x25),
            (I32, F32) => Opcode::plain(0x5b),
            (I32, F64) => Opcode::new(1, 2, 0xe6),
            (F32, F64) | (F64, F32) => float(0x5a, from),
            (I64, I32) => {
                let (permute, upper_half) = (Opcode::prefixed(3, 0x00), Last::Immediate(0xee));
                let upper = self.make(permute.long(), 8, None, Source::Vector(a), upper_half);
                let (upper, even_lanes) = (Source::Vector(upper), Last::Immediate(0x88));
                return Some(self.make(Opcode::plain(0xc6), 4, Some(a), upper, even_lanes));
            }
            // A small integer can be added to the bits of a double whose last place is 1.
            (I64, F64) => {
                self.keep_within(a, 51);
                let anchor = self.constant(8, ((3_i64 << 51) as f64).to_bits() as i64);
                let shifted = self.binary(BinaryOp::Add, I64, a, anchor)?;
                return self.binary(BinaryOp::Sub, F64, shifted, anchor);
            }
            // What does not fit comes out as the least integer, and is left to scalar code.
            (F32 | F64, I32 | I64) => {
                let opcode = match from {
                    F32 => Opcode::new(1, 2, 0x5b),
                    _ => Opcode::prefixed(1, 0xe6),
                };
                let (whole, least) = (self.of_one(opcode, 4, a), self.constant(4, 1 << 31));
                let is_lost = self.compare(Condition::Eq, I32, whole, least);
                self.stop_unless(is_lost, false);
                return self.convert(I32, to, whole);
            }
            _ => return (from == to).then_some(a),
        };
        Some(self.of_one(opcode, to.bytes(), a))
    }

    /// Stops unless each `I64` is at least minus, and below plus, 2 to this power.
    fn keep_within(&mut self, a: Vector, bits: u32) {
        let raised = self.with(Opcode::prefixed(1, 0xd4), a, 1 << bits);
        let excess = self.constant(8, -1 << (bits + 1));
        self.test(Opcode::prefixed(2, 0x17), raised, excess, When::NotZero);
    }

    fn guard(&mut self, condition: usize, holds: bool) -> Option<()> {
        let bytes = self.made[condition].map_or(4, |mask| self.out.vectors[mask]);
        let mask = self.mask(condition, bytes)?;
        self.stop_unless(mask, holds);
        self.is_guarded = true;
        Some(())
    }

    fn stop_unless(&mut self, mask: Vector, holds: bool) {
        let signs = Opcode::prefixed(2, 0x0e);
        if holds {
            let ones = self.constant(self.out.vectors[mask], -1);
            self.test(signs, mask, ones, When::NoCarry);
        } else {
            self.test(signs, mask, mask, When::NotZero);
        }
    }

    fn test(&mut self, opcode: Opcode, a: Vector, b: Vector, stop: When) {
        let test = self.instruction(opcode, a, None, Source::Vector(b), Last::Stop(stop));
        self.out.body.push(test);
    }

    fn store(&mut self, to: Operand, stored: Vector) -> Vector {
        let store = self.instruction(STORE, stored, None, Source::Other(to), Last::Nothing);
        self.out.body.push(store);
        stored
    }

    fn keep(&mut self, kept: Vector) -> Vector {
        let start = self.out.block_bytes;
        self.out.block_bytes += Kernel::BYTES as i32;
        self.out.kept.push(start);
        self.store(Operand::At(BLOCK, start), kept)
    }

    fn pass(&mut self) -> Vector {
        let counter = Source::Other(Operand::Register(super::encode::PASS));
        let first = self.make(
            Opcode::prefixed(1, 0x6e).long(),
            4,
            None,
            counter,
            Last::Nothing,
        );
        let all = self.of_one(broadcast(8), 8, first);
        let lanes = self.pooled(&[0, 1, 2, 3]);
        let lanes = self.fixed(LOAD, 8, lanes);
        self.of_two(Opcode::prefixed(1, 0xd4), all, lanes, Last::Nothing)
    }

    fn stream(&mut self, argument: usize) -> Option<Register> {
        let streams = &mut self.out.streams;
        if !streams.contains(&argument) {
            streams.push(argument);
        }
        let index = streams.iter().position(|&other| other == argument)?;
        STREAMS.get(index).copied()
    }

    fn argument(&mut self, bytes: u32, index: usize) -> Vector {
        let word = Operand::At(BLOCK, argument_offset(index));
        self.fixed(broadcast(bytes), bytes, word)
    }

    fn constant(&mut self, bytes: u32, bits: i64) -> Vector {
        let word = self.pooled(&[bits]);
        self.fixed(broadcast(bytes), bytes, word)
    }

    fn pooled(&mut self, words: &[i64]) -> Operand {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let pool = &mut self.out.pool;
        let found = pool.windows(bytes.len()).position(|there| there == bytes);
        Operand::Pooled(found.unwrap_or_else(|| {
            pool.extend(&bytes);
            pool.len() - bytes.len()
        }))
    }

    fn fixed(&mut self, opcode: Opcode, bytes: u32, from: Operand) -> Vector {
        let from = Source::Other(from);
        let mut loads = self.out.fixed.iter();
        if let Some(load) = loads.find(|load| (load.opcode, load.second) == (opcode, from)) {
            return load.target;
        }
        let vector = self.make(opcode, bytes, None, from, Last::Nothing);
        self.out.fixed.extend(self.out.body.pop());
        vector
    }

    fn blend(&mut self, mask: Vector, yes: Vector, no: Vector) -> Vector {
        self.of_two(Opcode::prefixed(3, 0x4a), no, yes, Last::Mask(mask))
    }

    fn with(&mut self, opcode: Opcode, a: Vector, bits: i64) -> Vector {
        let constant = self.constant(self.out.vectors[a], bits);
        self.of_two(opcode, a, constant, Last::Nothing)
    }

    fn of_one(&mut self, opcode: Opcode, bytes: u32, a: Vector) -> Vector {
        self.make(opcode, bytes, None, Source::Vector(a), Last::Nothing)
    }

    fn of_two(&mut self, opcode: Opcode, a: Vector, b: Vector, last: Last) -> Vector {
        self.make(
            opcode,
            self.out.vectors[a],
            Some(a),
            Source::Vector(b),
            last,
        )
    }

    fn make(
        &mut self,
        opcode: Opcode,
        bytes: u32,
        first: Option<Vector>,
        second: Source,
        last: Last,
    ) -> Vector {
        let target = self.out.vectors.len();
        self.out.vectors.push(bytes);
        let instruction = self.instruction(opcode, target, first, second, last);
        self.out.body.push(instruction);
        target
    }

    /// It is wide if its target is, or if it narrows its only operand.
    fn instruction(
        &self,
        opcode: Opcode,
        target: Vector,
        first: Option<Vector>,
        second: Source,
        last: Last,
    ) -> Instruction {
        let is_wide = |vector: Vector| self.out.vectors[vector] * self.out.lanes == Kernel::BYTES;
        let narrows = matches!((first, second), (None, Source::Vector(only)) if is_wide(only));
        Instruction {
            opcode,
            is_wide: is_wide(target) || narrows,
            target,
            first,
            second,
            last,
        }
    }
}

fn float(byte: u8, ty: Type) -> Opcode {
    Opcode::new(1, u8::from(ty == Type::F64), byte)
}

fn broadcast(bytes: u32) -> Opcode {
    Opcode::prefixed(2, if bytes == 8 { 0x19 } else { 0x18 })
}
