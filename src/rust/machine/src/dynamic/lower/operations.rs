//! Lowers the operations of [`crate::ops::r`]. Where one would give `NA` or has no answer of its
//! own, a guard hands it to the interpreter.

use native::{BinaryOp, Condition, Effect, Helper, Type as Ir, UnaryOp, Value};

use super::fragment::Fragment;
use crate::MathFunction;
use crate::dynamic::packed::Kind;
use crate::ops::r::{Binary, EXACT_BELOW, Unary};

impl Fragment<'_> {
    pub fn unary(&mut self, op: Unary) -> Option<()> {
        let (kind, _) = self.operand(0)?;
        let is_double = kind == Kind::Double;
        let (kind, result) = match op {
            Unary::Not => {
                let truth = self.truth(0)?;
                (Kind::Logical, self.b.not(truth))
            }
            Unary::Neg | Unary::Abs => {
                let kind = if is_double { kind } else { Kind::Integer };
                let x = self.converted(0, kind.in_register())?;
                (
                    kind,
                    self.b.unary(
                        if op == Unary::Neg {
                            UnaryOp::Neg
                        } else {
                            UnaryOp::Abs
                        },
                        x,
                    ),
                )
            }
            Unary::Round if !is_double => return None,
            _ if let Some((routine, range)) = op.special(&self.routines) => {
                let (x, least, most) = (
                    self.converted(0, Ir::F64)?,
                    self.b.f64(range.start),
                    self.b.f64(range.end),
                );
                self.guard(Condition::Ge, x, least);
                self.guard(Condition::Lt, x, most);
                (
                    Kind::Double,
                    self.b
                        .call_helper(Helper::new(routine as _, Ir::F64, Effect::Private), &[x]),
                )
            }
            Unary::Sign => {
                let (x, zero) = (self.converted(0, Ir::F64)?, self.b.f64(0.0));
                self.guard_numbers(x, x);
                let [above, below] = [Condition::Gt, Condition::Lt].map(|side| {
                    let is_there = self.b.compare(side, x, zero);
                    self.b.convert(Ir::F64, is_there)
                });
                (Kind::Double, self.b.sub(above, below))
            }
            _ => {
                let (routine, x) = (op.routine()?, self.converted(0, Ir::F64)?);
                let result = routine.lower(&mut self.b, x, x);
                self.guard_numbers(result, result);
                (Kind::Double, result)
            }
        };
        self.pop();
        self.push(kind, result);
        Some(())
    }

    pub fn binary(&mut self, op: Binary) -> Option<()> {
        let has_double = [self.operand(1)?.0, self.operand(0)?.0].contains(&Kind::Double);
        let (kind, result) = if let Some(compare) = op.comparison() {
            let [x, y] = self.both(if has_double { Ir::F64 } else { Ir::I32 })?;
            if has_double {
                self.guard_numbers(x, y);
            }
            (Kind::Logical, self.b.compare(compare.condition(), x, y))
        } else if matches!(op, Binary::And | Binary::Or) {
            let (p, q) = (self.truth(1)?, self.truth(0)?);
            (
                Kind::Logical,
                if op == Binary::And {
                    self.b.and(p, q)
                } else {
                    self.b.or(p, q)
                },
            )
        } else if op.keeps_integers() && !has_double {
            let [m, n] = self.both(Ir::I32)?;
            (Kind::Integer, self.on_integers(op, m, n))
        } else {
            let [x, y] = self.both(Ir::F64)?;
            (Kind::Double, self.on_doubles(op, x, y)?)
        };
        self.pop();
        self.pop();
        self.push(kind, result);
        Some(())
    }

    /// The operand that is `depth` below the top, as a condition.
    pub fn truth(&mut self, depth: usize) -> Option<Value> {
        let (kind, value) = self.operand(depth)?;
        if kind == Kind::Double {
            self.guard_numbers(value, value);
        }
        Some(self.b.convert(Ir::Bool, value))
    }

    fn on_integers(&mut self, op: Binary, m: Value, n: Value) -> Value {
        let wide_op = match op {
            Binary::Add => BinaryOp::Add,
            Binary::Sub => BinaryOp::Sub,
            Binary::Mul => BinaryOp::Mul,
            Binary::Min => return self.b.binary(BinaryOp::Min, m, n),
            Binary::Max => return self.b.binary(BinaryOp::Max, m, n),
            _ => return self.divide_integers(op, m, n),
        };
        let [m, n] = [m, n].map(|operand| self.b.convert(Ir::I64, operand));
        let (wide, most) = (self.b.binary(wide_op, m, n), i64::from(i32::MAX));
        let (bias, span) = (self.b.i64(most), self.b.i64(2 * most + 1));
        let biased = self.b.add(wide, bias);
        self.guard(Condition::Below, biased, span);
        self.b.convert(Ir::I32, wide)
    }

    /// The least integer is `NA`, so the division cannot overflow.
    fn divide_integers(&mut self, op: Binary, m: Value, n: Value) -> Value {
        let zero = self.b.i32(0);
        self.guard(Condition::Ne, n, zero);
        let remainder = self.b.binary(BinaryOp::Rem, m, n);
        let is_positive = self.b.compare(Condition::Gt, n, zero);
        let [below, above] =
            [Condition::Lt, Condition::Gt].map(|side| self.b.compare(side, remainder, zero));
        let rounded_up = self.b.select(is_positive, below, above);
        if op == Binary::Mod {
            let correction = self.b.select(rounded_up, n, zero);
            return self.b.add(remainder, correction);
        }
        let (quotient, correction) = (self.b.div(m, n), self.b.convert(Ir::I32, rounded_up));
        self.b.sub(quotient, correction)
    }

    fn on_doubles(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let result = match op {
            Binary::Add => return Some(self.b.add(x, y)),
            Binary::Sub => return Some(self.b.sub(x, y)),
            Binary::Mul => return Some(self.b.mul(x, y)),
            Binary::Div => return Some(self.b.div(x, y)),
            Binary::Mod | Binary::IntDiv => return Some(self.divide_doubles(op, x, y)),
            Binary::Min | Binary::Max => {
                self.guard_numbers(x, y);
                let pick = match op {
                    Binary::Min => BinaryOp::Min,
                    _ => BinaryOp::Max,
                };
                return Some(self.b.binary(pick, y, x));
            }
            Binary::Pow => {
                let two = self.b.f64(2.0);
                let is_square = self.b.compare(Condition::Eq, y, two);
                self.either(
                    is_square,
                    |it| it.b.mul(x, x),
                    |it| it.routine(it.routines.power, x, y),
                )
            }
            Binary::Atan2 => MathFunction::Atan2.lower(&mut self.b, x, y),
            _ => return None,
        };
        self.guard_numbers(result, result);
        Some(result)
    }

    /// R works in long double, and plain doubles give the same bits when no step rounds. That holds
    /// for a whole divisor and a dividend that is neither negative nor huge, once the quotient is right.
    /// A reciprocal that errs upwards never gives too little, and too much leaves a negative remainder.
    fn divide_doubles(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let Some(divisor) = self
            .known(y)
            .filter(|&y| (1.0..EXACT_BELOW).contains(&y) && y.fract() == 0.0)
        else {
            return self.divide_any_doubles(op, x, y);
        };
        let (reciprocal, bound) = match (divisor as u64).is_power_of_two() {
            true => (divisor.recip(), EXACT_BELOW * divisor),
            false => (divisor.recip().next_up(), EXACT_BELOW),
        };
        let (reciprocal, bound) = (self.b.f64(reciprocal), self.b.i64(bound.to_bits() as i64));
        let quotient = self.b.mul(x, reciprocal);
        let floor = self.b.unary(UnaryOp::Floor, quotient);
        let multiple = self.b.mul(floor, y);
        // Read as an unsigned integer, a negative double or a NaN is above any bound.
        let bits = self.b.bitcast(Ir::I64, x);
        let mut is_exact = self.b.compare(Condition::Below, bits, bound);
        if !(divisor as u64).is_power_of_two() {
            let fits = self.b.compare(Condition::Le, multiple, x);
            is_exact = self.b.and(is_exact, fits);
        }
        let exactly = |it: &mut Self| {
            if op == Binary::Mod {
                it.b.sub(x, multiple)
            } else {
                floor
            }
        };
        self.either(is_exact, exactly, |it| it.divide_any_doubles(op, x, y))
    }

    /// No step rounds for whole operands that are not huge.
    fn divide_any_doubles(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let (quotient, bound, zero) = (self.b.div(x, y), self.b.f64(EXACT_BELOW), self.b.f64(0.0));
        let size = self.b.unary(UnaryOp::Abs, quotient);
        self.guard(Condition::Lt, size, bound);
        let floor = self.b.unary(UnaryOp::Floor, quotient);
        let is_exact = self.are_small_and_whole(x, y);
        let exactly = |it: &mut Self| match op {
            Binary::Mod => {
                let multiple = it.b.mul(floor, y);
                it.b.sub(x, multiple)
            }
            // Adding zero turns -0 into 0.
            _ => it.b.add(floor, zero),
        };
        self.either(is_exact, exactly, |it| {
            let size = it.b.unary(UnaryOp::Abs, y);
            it.guard(Condition::Lt, size, bound);
            it.routine(
                if op == Binary::Mod {
                    it.routines.modulo
                } else {
                    it.routines.quotient
                },
                x,
                y,
            )
        })
    }

    fn are_small_and_whole(&mut self, x: Value, y: Value) -> Value {
        let [x_fits, y_fits] = [x, y].map(|operand| {
            let (size, bound) = (self.b.unary(UnaryOp::Abs, operand), self.b.f64(EXACT_BELOW));
            let floor = self.b.unary(UnaryOp::Floor, operand);
            let (is_small, is_whole) = (
                self.b.compare(Condition::Lt, size, bound),
                self.b.compare(Condition::Eq, floor, operand),
            );
            self.b.and(is_small, is_whole)
        });
        self.b.and(x_fits, y_fits)
    }

    /// The value of a double that the instruction before this one pushed as a constant.
    fn known(&self, value: Value) -> Option<f64> {
        self.latest_constant
            .filter(|&(constant, _)| constant == value)
            .map(|(_, number)| number)
    }

    /// The double that `usually` gives if `condition` holds, else the one that `otherwise` does.
    fn either(
        &mut self,
        condition: Value,
        usually: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (result, other, next) = (
            self.b.variable(Ir::F64),
            self.b.cold_block(),
            self.b.block(),
        );
        self.b.guard(condition, other);
        let value = usually(self);
        self.b.set(result, value);
        self.b.jump(next);
        self.b.switch_to(other);
        let value = otherwise(self);
        self.b.set(result, value);
        self.b.jump(next);
        self.b.switch_to(next);
        self.b.get(result)
    }

    fn routine(&mut self, routine: extern "C" fn(f64, f64) -> f64, x: Value, y: Value) -> Value {
        self.b
            .call_helper(Helper::new(routine as _, Ir::F64, Effect::Private), &[x, y])
    }

    fn guard_numbers(&mut self, x: Value, y: Value) {
        let (has_nan, exit) = (self.b.compare(Condition::Unordered, x, y), self.exit());
        let are_numbers = self.b.not(has_nan);
        self.b.guard(are_numbers, exit);
    }

    fn both(&mut self, ty: Ir) -> Option<[Value; 2]> {
        Some([self.converted(1, ty)?, self.converted(0, ty)?])
    }

    fn converted(&mut self, depth: usize, ty: Ir) -> Option<Value> {
        self.operand(depth)
            .map(|(_, value)| self.b.convert(ty, value))
    }

    /// The plain scalar that is `depth` below the top.
    fn operand(&self, depth: usize) -> Option<(Kind, Value)> {
        let position = self.held.len() - 1 - depth;
        Some((self.state.stack[position], self.held[position]))
            .filter(|&(kind, _)| kind != Kind::Other)
    }
}
