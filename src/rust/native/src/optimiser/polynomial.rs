//! Addresses as sums of products, which shows how they move from pass to pass.

use smallvec::SmallVec;

use crate::Builder;
use crate::ir::BinaryOp::{Add, Mul, Sub};
use crate::ir::{Function, Op, Type, UnaryOp, Value, float_value};

/// How many operations of one address are looked through.
const BUDGET: u32 = 64;
const MOST_TERMS: usize = 32;

/// Its terms are in order, and no two have the same factors.
#[derive(Clone, Default, PartialEq)]
pub struct Polynomial(pub Vec<Term>);

/// A constant times some values, each converted to `I64`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub factors: SmallVec<[Value; 2]>,
    pub scale: i64,
}

pub struct Expansion<'a> {
    f: &'a Function,
    is_invariant: &'a dyn Fn(Value) -> bool,
    budget: u32,
    /// If not, some of the arithmetic was narrower or rounded, and the result is only a guess.
    pub is_exact: bool,
    may_guess: bool,
}

impl<'a> Expansion<'a> {
    pub fn new(f: &'a Function, is_invariant: &'a dyn Fn(Value) -> bool) -> Self {
        Self {
            f,
            is_invariant,
            budget: BUDGET,
            is_exact: true,
            may_guess: true,
        }
    }

    /// An `I64` in terms of the values that it is added up and multiplied from.
    pub fn exact(f: &Function, value: Value) -> Polynomial {
        let mut expansion = Expansion::new(f, &|_| false);
        expansion.may_guess = false;
        expansion.of(value)
    }

    pub fn of(&mut self, value: Value) -> Polynomial {
        let (f, ty) = (self.f, self.f.ty(value));
        self.budget = self.budget.saturating_sub(1);
        let expanded = match f.nodes[value].parts() {
            (Op::Const(bits), _) if ty.is_float() => {
                let number = float_value(ty, bits);
                (number.fract() == 0.0).then(|| Polynomial::constant(number as i64))
            }
            (Op::Const(constant), _) => return Polynomial::constant(constant),
            _ if self.budget == 0 => None,
            (Op::Bounded(..), &[source]) => return self.of(source),
            (Op::Unary(UnaryOp::Convert), &[source]) if self.may_guess => Some(self.of(source)),
            (Op::Binary(Add), &[a, b]) => Some(self.of(a).plus(&self.of(b))),
            (Op::Binary(Sub), &[a, b]) => Some(self.of(a).minus(&self.of(b))),
            (Op::Binary(Mul), &[a, b]) => {
                let is_scaling = f.constant(a).or(f.constant(b)).is_some();
                // An extent stays in one piece, so that its multiples can be told.
                let [a, b] = [a, b].map(|part| match !is_scaling && (self.is_invariant)(part) {
                    true => self.atom(part),
                    false => self.of(part),
                });
                Some(a.times(&b))
            }
            _ => None,
        };
        match expanded.filter(|expanded| expanded.0.len() <= MOST_TERMS) {
            Some(expanded) => {
                self.is_exact &= ty == Type::I64;
                expanded
            }
            None => self.atom(value),
        }
    }

    fn atom(&mut self, value: Value) -> Polynomial {
        match self.f.nodes[value].parts() {
            (Op::Bounded(..) | Op::Unary(UnaryOp::Convert), &[source]) if self.may_guess => {
                self.is_exact &= self.f.ty(value) == Type::I64;
                self.atom(source)
            }
            _ => {
                self.is_exact &= !self.f.ty(value).is_float();
                Term {
                    factors: SmallVec::from_slice(&[value]),
                    scale: 1,
                }
                .into()
            }
        }
    }
}

impl Polynomial {
    pub fn constant(scale: i64) -> Self {
        Term {
            factors: SmallVec::new(),
            scale,
        }
        .into()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0
            .iter()
            .all(|term| term.factors.is_empty())
            .then(|| self.constant_part())
    }

    pub fn constant_part(&self) -> i64 {
        self.0
            .first()
            .filter(|term| term.factors.is_empty())
            .map_or(0, |term| term.scale)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::constant(-1)))
    }

    pub fn times(&self, other: &Self) -> Self {
        let product = |a: &Term, b: &Term| {
            let mut factors: SmallVec<_> = a.factors.iter().chain(&b.factors).copied().collect();
            factors.sort_unstable();
            Term {
                factors,
                scale: a.scale.wrapping_mul(b.scale),
            }
        };
        self.0
            .iter()
            .flat_map(|a| other.0.iter().map(move |b| product(a, b)))
            .collect()
    }

    /// The terms that pass a test.
    pub fn part(&self, test: impl Fn(&Term) -> bool) -> Self {
        Self(self.0.iter().filter(|term| test(term)).cloned().collect())
    }

    /// The quotients of the terms that `divisor` divides. A constant is rounded to the nearest.
    pub fn quotient(&self, divisor: &Term) -> Self {
        let divide = |term: &Term| match term.factors.is_empty() && divisor.factors.is_empty() {
            true => Some(Term {
                scale: (term.scale as f64 / divisor.scale as f64).round() as i64,
                ..term.clone()
            }),
            false => term.divided_by(divisor),
        };
        self.0.iter().filter_map(divide).collect()
    }

    /// If this is the address of an element of more than one byte, the value that points to its array.
    pub fn root(&self, f: &Function) -> Option<Value> {
        let mut unscaled = self
            .0
            .iter()
            .filter(|term| !term.factors.is_empty() && term.scale % 4 != 0);
        match (unscaled.next()?, unscaled.next()) {
            (Term { factors, scale: 1 }, None) if let [root] = factors[..] => {
                Some(root).filter(|&root| f.ty(root) == Type::I64)
            }
            _ => None,
        }
    }

    pub fn emit(&self, b: &mut Builder) -> Value {
        let mut sum = b.i64(0);
        for term in &self.0 {
            let mut product = b.i64(term.scale);
            for &factor in &term.factors {
                let factor = b.convert(Type::I64, factor);
                product = b.mul(factor, product);
            }
            sum = b.add(sum, product);
        }
        sum
    }
}

impl Term {
    pub fn divided_by(&self, divisor: &Self) -> Option<Self> {
        let mut factors = self.factors.clone();
        for factor in &divisor.factors {
            factors.remove(factors.iter().position(|other| other == factor)?);
        }
        (self.scale.checked_rem(divisor.scale)? == 0).then(|| Self {
            factors,
            scale: self.scale / divisor.scale,
        })
    }

    pub fn common_divisor(mut self, other: Self) -> Self {
        self.factors.retain(|factor| other.factors.contains(factor));
        let (mut a, mut b) = (self.scale.unsigned_abs(), other.scale.unsigned_abs());
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Self {
            scale: a as i64,
            ..self
        }
    }
}

impl From<Term> for Polynomial {
    fn from(term: Term) -> Self {
        [term].into_iter().collect()
    }
}

impl FromIterator<Term> for Polynomial {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_unstable();
        terms.dedup_by(|term, kept| {
            let is_alike = term.factors == kept.factors;
            kept.scale = kept
                .scale
                .wrapping_add(if is_alike { term.scale } else { 0 });
            is_alike
        });
        terms.retain(|term| term.scale != 0);
        Self(terms)
    }
}
