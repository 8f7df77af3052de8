//! R's methods for factors, where they come down to looking up labels.

use native::{Condition, Effect, Type};

use super::Arguments;
use super::algorithms::require;
use super::attributes::without_attributes;
use super::own::OwnFunction;
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// `Ops.factor()`, for `==` and `!=` with one string, or with a factor that has the same levels.
pub fn compare(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let generic = l.generic_of_call().map_or_else(unsupported, Ok)?.name();
    require(matches!(&*generic, "==" | "!="))?;
    let (mut operands, mut all_levels) = ([a.at(0)?, a.at(1)?], Vec::new());
    for operand in operands
        .iter_mut()
        .filter(|operand| operand.ty.loosened() != Ty::STRING)
    {
        let class = operand.ty.class().filter(|class| class.names.length() == 1);
        require(class.is_some())?;
        l.assume_own_methods("levels", &["factor", "default"])?;
        l.assume_own_methods(&generic, &["default"])?;
        l.assume_own_methods("is.na", &["factor", "default"])?;
        let levels = levels(l, *operand, false)?;
        *operand = labels(l, *operand, levels)?;
        all_levels.push(levels.parts()[0]);
    }
    if let [first, second] = all_levels[..] {
        super::lists::guard_same_strings(l, first, second)?;
    }
    OwnFunction::primitive(&generic)?.call(l, &operands)
}

/// `as.character.factor()`.
pub fn as_character(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let levels = levels(l, a.at(0)?, true)?;
    labels(l, a.at(0)?, levels)
}

fn levels(l: &mut Lifter, factor: Val, may_be_na: bool) -> Lift<Val> {
    /// Zero unless they are plain strings.
    extern "C" fn plain_levels(factor: Sexp, may_be_na: i64) -> u64 {
        let levels = factor.attribute(ffi::R_LevelsSymbol);
        let is_plain = levels.kind() == kind::STRING
            && !levels.has(layout::ALTREP)
            && levels.attributes().is_null();
        if is_plain && (may_be_na != 0 || !levels.items().contains(&ffi::R_NaString)) {
            levels.word()
        } else {
            0
        }
    }
    let is_factor = factor.ty.class().is_some_and(|class| {
        let is_vector = matches!(
            class.contents.ty,
            Ty::Vector(
                Element::Integer,
                Shape {
                    rank: 0,
                    labelled: false,
                    ..
                }
            )
        );
        is_vector && class.inherits(b"factor")
    });
    require(is_factor)?;
    let arguments = [factor.value(), l.int(may_be_na.into())];
    let levels = l.call_plain(plain_levels as _, Type::I64, Effect::Reads, &arguments);
    l.guard_is(levels, Condition::Ne, 0)?;
    Ok(l.open_vector(Ty::vector(Element::String), levels, false))
}

/// R is left any code that names no level, but for NA.
fn labels(l: &mut Lifter, factor: Val, levels: Val) -> Lift<Val> {
    let codes = without_attributes(l, factor, false)?;
    super::elementwise::elementwise(
        l,
        &[codes],
        super::elementwise::Attributes::Dropped,
        move |l, code| {
            let place = l.with(code[0].value(), native::BinaryOp::Sub, 1);
            let is_level = l.b.compare(Condition::Below, place, levels.parts()[2]);
            if l.is_speculative() {
                l.guard(is_level)?;
                return Ok(Val::scalar(
                    Element::String,
                    l.element(&levels, place).value(),
                    false,
                ));
            }
            let is_na = l.is(code[0].value(), Condition::Eq, crate::r::NA_INTEGER.into());
            let is_valid = l.b.or(is_level, is_na);
            l.guard(is_valid)?;
            let missing = super::slices::missing_value(l, Element::String);
            l.choose_value(is_level, false, missing, |l| Ok(l.element(&levels, place)))
        },
    )
}
