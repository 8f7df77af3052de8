//! Finds the arrays that a loop writes, and gives each pass a *window* of its own in them if it can.
//!
//! The windows are a guess from the form of the addresses. It is the worker's guards, which the
//! optimiser usually lifts out of its inner loops, that show each access to be in its window.

use rustc_hash::FxHashMap;

use super::Verdict;
use super::ordered::Taint;
use super::outline::Outline;
use crate::ir::{AliasSet, Op, Value};
use crate::optimiser::polynomial::{Expansion, Polynomial, Term};
use crate::threads::plan::MOST_ARRAYS;
use crate::threads::{Host, Obstacle, Role};

pub struct Array {
    /// The address of its first element, how many it has, and the size of one.
    pub base: Value,
    pub length: Value,
    pub element_bytes: u32,
    pub name: Option<i32>,
    pub is_fresh: bool,
    pub accesses: Vec<Access>,
    /// Without these, its loads and stores are made in order.
    pub windows: Option<Windows>,
}

pub struct Access {
    pub value: Value,
    pub bytes: i64,
    /// From the array's base. It may be a guess.
    pub offset: Polynomial,
    pub is_exact: bool,
}

/// A pass has the bytes from `origin + stride * counter` up to the next pass's, and those at any
/// multiple of `period` from them, as a row of a matrix does.
pub struct Windows {
    pub origin: Polynomial,
    pub stride: Polynomial,
    pub period: Option<Term>,
}

/// Adds to `seeds` the accesses that must be made in order.
pub fn survey(
    outline: &Outline,
    host: &dyn Host,
    may_own: bool,
    seeds: &mut Taint,
) -> Verdict<Vec<Array>> {
    let f = &outline.f;
    let is_invariant = |value| outline.is_invariant(value);
    let (mut arrays, mut roots) = (Vec::<Array>::new(), FxHashMap::default());
    let operations = || {
        outline
            .blocks()
            .flat_map(|block| f.blocks[block].body.iter().copied())
    };
    let mut extent = None;
    for value in operations() {
        match (f.nodes[value].parts(), extent) {
            ((Op::Extent(bytes), &[base, length]), _) => extent = Some((base, length, bytes)),
            (
                (Op::Store(alias_set @ AliasSet::Elements(_), _), _),
                Some((base, length, element_bytes)),
            ) => {
                let start = Expansion::new(f, &is_invariant).of(base);
                let root = start
                    .root(f)
                    .filter(|_| is_invariant(base) && is_invariant(length));
                let Some(root) = root.filter(|&root| f.nodes[root].op != Op::Context) else {
                    continue;
                };
                let (index, _) = *roots.entry(root).or_insert((arrays.len(), start));
                let is_fresh = host.role(alias_set) == Role::Fresh;
                match arrays.get_mut(index) {
                    Some(array) => array.is_fresh &= is_fresh,
                    None => arrays.push(Array {
                        base,
                        length,
                        element_bytes,
                        name: outline.name_of(root),
                        is_fresh,
                        accesses: Vec::new(),
                        windows: None,
                    }),
                }
            }
            _ => {}
        }
    }
    if arrays.len() > MOST_ARRAYS {
        return Err(Obstacle::TooLarge);
    }
    for value in operations().filter(|_| !roots.is_empty()) {
        let (alias_set, offset, address, ty) = match f.nodes[value].parts() {
            (Op::Load(alias_set, offset), &[address]) => (alias_set, offset, address, f.ty(value)),
            (Op::Store(alias_set, offset), &[address, stored]) => {
                (alias_set, offset, address, f.ty(stored))
            }
            _ => continue,
        };
        if !is_data(alias_set, host) {
            continue;
        }
        let mut expansion = Expansion::new(f, &is_invariant);
        let address = expansion
            .of(address)
            .plus(&Polynomial::constant(offset.into()));
        if let Some((index, start)) = address.root(f).and_then(|root| roots.get(&root)) {
            arrays[*index].accesses.push(Access {
                value,
                bytes: ty.bytes().into(),
                offset: address.minus(start),
                is_exact: expansion.is_exact,
            });
        }
    }
    for array in &mut arrays {
        array.windows = windows(outline, &array.accesses).filter(|_| may_own);
        for access in array.accesses.iter().filter(|_| array.windows.is_none()) {
            seeds[access.value] = Some(array.name);
        }
    }
    Ok(arrays)
}

/// Whether the alias set holds the elements of arrays.
pub fn is_data(alias_set: AliasSet, host: &dyn Host) -> bool {
    matches!(alias_set, AliasSet::Elements(_))
        && matches!(host.role(alias_set), Role::Data | Role::Fresh)
}

impl Windows {
    /// The offset of the window that an access is meant to be in.
    pub fn around(&self, offset: &Polynomial, counter: Value) -> Polynomial {
        let start = self.origin.plus(&moved(&self.stride, counter));
        start.plus(&multiples(&offset.minus(&start), self.period.as_ref()))
    }
}

fn windows(outline: &Outline, accesses: &[Access]) -> Option<Windows> {
    let varies = |term: &Term| {
        term.factors
            .iter()
            .any(|&factor| !outline.is_invariant(factor))
    };
    let stride = same(
        accesses
            .iter()
            .map(|access| stride(outline, &access.offset)),
    )?;
    let unit = match &stride.0[..] {
        [] => return None,
        [unit] => Some(unit),
        _ => None,
    };
    let along = moved(&stride, outline.counter());
    let mut rests: Vec<_> = accesses
        .iter()
        .map(|access| access.offset.minus(&along))
        .collect();

    let is_common = |term: &Term| !varies(term) && rests.iter().all(|rest| rest.0.contains(term));
    let is_wider = |term: &Term| {
        let quotient = unit.and_then(|unit| term.divided_by(unit));
        quotient.is_some_and(|quotient| {
            !quotient.factors.is_empty() || quotient.scale.unsigned_abs() > 1
        })
    };
    let leaps = rests
        .iter()
        .flat_map(|rest| &rest.0)
        .filter(|term| !term.factors.is_empty() && !is_common(term));
    let leaps = leaps
        .map(|term| coefficient(outline, term))
        .filter(is_wider);
    let period = leaps.reduce(Term::common_divisor);
    if period.as_ref().is_some_and(|period| !is_wider(period)) {
        return None;
    }
    for rest in &mut rests {
        *rest = rest.minus(&multiples(rest, period.as_ref()));
    }

    let width = stride
        .as_constant()
        .map(|stride| stride.saturating_mul(outline.step).saturating_abs());
    let symbolic = same(
        rests
            .iter()
            .map(|rest| rest.part(|term| !term.factors.is_empty())),
    );
    let origin = if let Some(symbolic) = symbolic.filter(|symbolic| !symbolic.0.iter().any(varies))
    {
        let low = rests.iter().map(Polynomial::constant_part).min()?;
        let ends = rests
            .iter()
            .zip(accesses)
            .map(|(rest, access)| rest.constant_part().saturating_add(access.bytes));
        let span = ends.max()?.saturating_sub(low);
        (span <= width.unwrap_or(span)).then(|| symbolic.plus(&Polynomial::constant(low)))?
    } else {
        // The rest is an index within a column, which must be the same column for all.
        let has_room = width.is_none_or(|width| width > 8);
        let columns = rests
            .iter()
            .map(|rest| multiples(&rest.part(|term| !varies(term)), unit));
        same(columns).filter(|_| has_room && unit.is_some())?
    };
    Some(Windows {
        origin,
        stride,
        period,
    })
}

/// What the counter is multiplied by, other than as a part of an index that varies anyway.
fn stride(outline: &Outline, offset: &Polynomial) -> Polynomial {
    let counter = Term {
        factors: [outline.counter()][..].into(),
        scale: 1,
    };
    let is_fixed = |term: &Term| {
        term.factors
            .iter()
            .all(|&factor| outline.is_invariant(factor))
    };
    let along = offset.quotient(&counter).part(is_fixed);
    let others = offset
        .minus(&moved(&along, outline.counter()))
        .part(|term| !is_fixed(term));
    let is_index = |term: &Term| {
        let mut coefficients = others.0.iter().map(|other| coefficient(outline, other));
        coefficients.any(|other| {
            other.factors == term.factors && other.scale.unsigned_abs() == term.scale.unsigned_abs()
        })
    };
    along.part(|term| !is_index(term))
}

/// The part of a term that does not vary.
fn coefficient(outline: &Outline, term: &Term) -> Term {
    let mut fixed = term.clone();
    fixed.factors.retain(|factor| outline.is_invariant(*factor));
    fixed
}

fn moved(stride: &Polynomial, counter: Value) -> Polynomial {
    stride.times(
        &Term {
            factors: [counter][..].into(),
            scale: 1,
        }
        .into(),
    )
}

fn multiples(sum: &Polynomial, of: Option<&Term>) -> Polynomial {
    of.map_or_else(Polynomial::default, |of| {
        sum.quotient(of).times(&of.clone().into())
    })
}

fn same(mut items: impl Iterator<Item = Polynomial>) -> Option<Polynomial> {
    items
        .next()
        .filter(|first| items.all(|item| item == *first))
}
