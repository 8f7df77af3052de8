//! Algebra on integers. They wrap, so sums and products by constants may be regrouped at will.
//! Floats round at each step, and are left exactly as they were written.

use diagnostic::Span;
use machine::ops::c::{Binary, Unary};
use machine::{Instruction, Root, Type};
use rustc_hash::FxHashMap;

use super::Notes;
use crate::code::{Access, Op};
use crate::tree::{Effect, Kind, Node, all_same};

/// A regrouped sum is as deep as it is long, and later phases recurse that far.
const MOST_TERMS: usize = 32;
/// How many terms of a sum a note shows.
const TERMS_SHOWN: usize = 6;

pub(super) fn simplify(node: &mut Node, notes: &mut Notes) {
    if linear_step(node).is_some() {
        return simplify_sum(node, notes);
    }
    for operand in &mut node.operands {
        simplify(operand, notes);
    }
    node.update_effect();
    if let Some(kept) = identity(node) {
        *node = node.operands.swap_remove(kept);
        notes.add("removed an operation that changes nothing".into());
    } else if let Some(fused) = increment(node) {
        *node = fused;
    }
}

/// `constant + factor * term + ...`, with the terms in the order of their evaluation.
#[derive(Default)]
struct Sum<'n> {
    terms: Vec<(i64, &'n mut Node)>,
    constant: i64,
    /// How many instructions it had besides its terms.
    cost: usize,
    /// Where each variable is among the terms, if nothing in the sum can change one.
    variables: Option<FxHashMap<Root, usize>>,
}

/// If the node is a sum of multiples of its operands, the factor of each. A constant that is a
/// factor of the other operand has the factor 0.
fn linear_step(node: &Node) -> Option<[i64; 2]> {
    let constant = |side: usize| node.operands[side].as_integer();
    match node.instruction().filter(|_| node.ty.is_integer())? {
        Instruction::Binary(Binary::Add, _) => Some([1, 1]),
        Instruction::Binary(Binary::Sub, _) => Some([1, -1]),
        Instruction::Unary(Unary::Neg, _) => Some([-1, 0]),
        Instruction::Binary(Binary::Mul, _) => {
            (constant(0).map(|k| [0, k])).or(constant(1).map(|k| [k, 0]))
        }
        _ => None,
    }
}

fn simplify_sum(node: &mut Node, notes: &mut Notes) {
    let (ty, span) = (node.ty, node.span);
    let mut sum = Sum {
        variables: (node.effect != Effect::Writes).then(FxHashMap::default),
        ..Sum::default()
    };
    sum.collect(node, 1, notes);
    let wrap = |value: i64| {
        if ty == Type::Int {
            (value as i32).into()
        } else {
            value
        }
    };
    sum.constant = wrap(sum.constant);
    sum.terms.iter_mut().for_each(|term| term.0 = wrap(term.0));
    let before = sum.cost + sum.terms.len();
    sum.terms
        .retain(|(factor, term)| *factor != 0 || term.effect != Effect::None);
    if sum.terms.len() <= MOST_TERMS && sum.regrouped_cost() < before {
        notes.add(format!("simplified to {}", sum.describe(notes)));
        *node = sum.build(ty, span);
    }
}

impl<'n> Sum<'n> {
    fn collect(&mut self, node: &'n mut Node, factor: i64, notes: &mut Notes) {
        if let Some(factors) = linear_step(node) {
            self.cost += 1;
            for (operand, own) in node.operands.iter_mut().zip(factors) {
                self.collect(operand, factor.wrapping_mul(own), notes);
            }
            return;
        }
        simplify(node, notes);
        let next = self.terms.len();
        let variables = self.variables.as_mut().zip(node.as_variable());
        let at = variables.map_or(next, |(known, variable)| {
            *known.entry(variable).or_insert(next)
        });
        match (node.as_integer(), self.terms.get_mut(at)) {
            (Some(value), _) => {
                self.constant = self.constant.wrapping_add(value.wrapping_mul(factor))
            }
            (None, Some(like)) => like.0 = like.0.wrapping_add(factor),
            (None, None) => return self.terms.push((factor, node)),
        }
        self.cost += 1;
    }

    /// The instructions in what [`Self::build`] gives, counting each term as one.
    fn regrouped_cost(&self) -> usize {
        let Some((first, _)) = self.terms.first() else {
            return 1;
        };
        let products = self
            .terms
            .iter()
            .filter(|term| term.0.unsigned_abs() != 1)
            .count();
        let joins = self.terms.len() - 1 + 2 * usize::from(self.constant != 0);
        self.terms.len() + 2 * products + joins + usize::from(*first == -1)
    }

    fn build(self, ty: Type, span: Span) -> Node {
        let scaled = |factor, term| match factor {
            1 => term,
            -1 => Node::unary(Unary::Neg, term, span),
            _ => Node::binary(Binary::Mul, Node::number(factor, ty, span), term, span),
        };
        let join = |factor: i64| if factor < 0 { Binary::Sub } else { Binary::Add };
        let mut terms = (self.terms.into_iter())
            .map(|(factor, term)| (factor, std::mem::replace(term, Node::nothing(span))));
        let Some((factor, first)) = terms.next() else {
            return Node::number(self.constant, ty, span);
        };
        let sum = terms.fold(scaled(factor, first), |sum, (factor, term)| {
            Node::binary(join(factor), sum, scaled(factor.wrapping_abs(), term), span)
        });
        match self.constant {
            0 => sum,
            constant => Node::binary(
                join(constant),
                sum,
                Node::number(constant.wrapping_abs(), ty, span),
                span,
            ),
        }
    }

    fn describe(&self, notes: &Notes) -> String {
        let terms = self.terms.iter().take(TERMS_SHOWN).map(|(factor, term)| {
            let name = term
                .as_variable()
                .map_or("(...)", |variable| notes.name(variable));
            match factor {
                1 => name.to_owned(),
                -1 => format!("-{name}"),
                _ => format!("{factor} * {name}"),
            }
        });
        let more = (self.terms.len() > TERMS_SHOWN).then(|| "...".into());
        let constant =
            (self.constant != 0 || self.terms.is_empty()).then(|| self.constant.to_string());
        let parts: Vec<_> = terms.chain(more).chain(constant).collect();
        parts.join(" + ").replace("+ -", "- ")
    }
}

/// The operand that the node always equals.
fn identity(node: &Node) -> Option<usize> {
    let Instruction::Binary(operator, ty) = node.instruction()? else {
        return None;
    };
    let (neutral, commutes) = match operator {
        _ if !ty.is_integer() => return None,
        Binary::Div => (1, false),
        Binary::Shl | Binary::Shr => (0, false),
        Binary::Or | Binary::Xor => (0, true),
        Binary::And => (-1, true),
        _ => return None,
    };
    let is_neutral = |side: usize| node.operands[side].as_integer() == Some(neutral);
    is_neutral(1)
        .then_some(0)
        .or((commutes && is_neutral(0)).then_some(1))
}

/// `x = x + k` as one instruction. For floats too, subtracting `k` is exactly adding `-k`.
fn increment(node: &mut Node) -> Option<Node> {
    let (Kind::Op(Op::Access(Access::Set, place)), [indices @ .., value]) =
        (&node.kind, &node.operands[..])
    else {
        return None;
    };
    let [old, step] = &value.operands[..] else {
        return None;
    };
    let step = match value
        .instruction()
        .filter(|_| value.ty.is_number() && value.effect != Effect::Writes)?
    {
        Instruction::Binary(Binary::Add, _) => step.as_constant()?.clone(),
        Instruction::Binary(Binary::Sub, _) => Unary::Neg.fold(step.as_constant()?)?,
        _ => return None,
    };
    let is_same_place = matches!(old.op()?, Op::Access(Access::Get, read) if read == place);
    if !is_same_place || !all_same(indices, &old.operands) {
        return None;
    }
    let (access, place) = (Access::Increment(step.into()), place.clone());
    node.operands.pop();
    Some(Node::access(
        access,
        place,
        std::mem::take(&mut node.operands),
        Type::Void,
        node.span,
    ))
}
