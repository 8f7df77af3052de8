//! What R's primitives do with a value that has a class, where no method takes over.

use native::Condition;

use super::algorithms::require;
use super::attributes::{class_with, with_attributes_of, without_attributes};
use crate::classes::Contents;
use crate::lift::{Invocation, Lift, Lifter, Val, unsupported};
use crate::r::Sexp;
use crate::types::{Element, Shape, Ty};

const ARITHMETIC: [&str; 7] = ["+", "-", "*", "/", "^", "%%", "%/%"];
const COMPARISONS: [&str; 8] = ["==", "!=", "<", "<=", ">", ">=", "&", "|"];

/// The name that a primitive's methods have, and that of its group.
pub fn generic_of(name: &str) -> Option<(&str, Option<&'static str>)> {
    Some(match name {
        _ if ARITHMETIC.contains(&name) || COMPARISONS.contains(&name) || name == "!" => {
            (name, Some("Ops"))
        }
        "abs" | "sqrt" | "exp" | "floor" | "ceiling" | "sign" | "cumsum" => (name, Some("Math")),
        "as.numeric" => ("as.double", None),
        "[" | "[[" | "$" | "[<-" | "[[<-" | "$<-" | "length" | "names" | "dim" | "is.na"
        | "as.integer" | "as.character" => (name, None),
        _ => return None,
    })
}

/// R's methods for time series and tables give one element as the default does.
pub fn is_like_default(method: Sexp, object: Ty) -> bool {
    let class = object.class().filter(|class| class.names.length() == 1);
    match (&*method.name(), class.map(|class| class.contents)) {
        ("[.ts", Some(contents)) => contents.is_special,
        (
            "[.table",
            Some(Contents {
                ty: Ty::Vector(_, shape),
                ..
            }),
        ) => shape.rank >= 2,
        _ => false,
    }
}

/// The object as the vector or the environment that it is. Any other value comes back as it is. The
/// primitive of this name must have no method for it.
pub fn unclassed(l: &mut Lifter, x: Val, primitive: Option<&str>) -> Lift<Val> {
    if !matches!(x.ty, Ty::Object { .. }) {
        return Ok(x);
    }
    let contents = x.ty.class().map(|class| class.contents);
    let contents = contents.filter(|contents| contents.ty != Ty::Other && !contents.is_s4);
    let contents = contents.map_or_else(unsupported, Ok)?;
    if let Some(primitive) = primitive {
        l.assume_no_methods(primitive, x.ty)?;
    }
    let view = match contents.ty {
        Ty::Vector(element, shape) => {
            let ty = Ty::Vector(
                element,
                Shape {
                    decorated: true,
                    ..shape
                },
            );
            let view = l.open_vector(ty, x.value(), true);
            match x.ty {
                Ty::Object {
                    is_scalar: true, ..
                } => view.with_length(l.int(1)),
                _ => view,
            }
        }
        ty => Val::new(ty, &[x.value()]),
    };
    Ok(view.with_sample(x.sample))
}

/// What an assignment to a part of `original` has made of it.
pub fn reclassed(original: Val, updated: Val) -> Lift<Val> {
    let Some(class) = original.ty.class() else {
        return Ok(updated);
    };
    let ty = match (class.contents.ty, updated.ty) {
        (Ty::Vector(_, Shape { decorated, .. }), Ty::Vector(element, shape)) => {
            Ty::Vector(element, Shape { decorated, ..shape })
        }
        (ty, _) => ty,
    };
    let ty = class_with(
        class.names,
        Contents {
            ty,
            ..class.contents
        },
        false,
    )?;
    Ok(Val::new(ty, &updated.parts()[..1]).with_sample(original.sample))
}

/// Takes the classes off the operands that a primitive goes on to treat as plain. Gives the one whose
/// attributes its result takes, if there is one.
pub fn strip_operands(l: &mut Lifter, invocation: &mut Invocation) -> Lift<Option<Val>> {
    let name = invocation.builtin.name;
    let values: Vec<_> = invocation
        .arguments
        .iter()
        .map(|argument| argument.value)
        .collect();
    let is_object = |value: &Val| matches!(value.ty, Ty::Object { .. });
    let (is_subscript, is_arithmetic) = (
        name.starts_with('[') || name.starts_with(".subset"),
        ARITHMETIC.contains(&name),
    );
    let operands = match name {
        _ if !values.iter().flatten().any(is_object) => return Ok(None),
        _ if values
            .iter()
            .flatten()
            .any(|value| value.ty == Ty::DataFrame) =>
        {
            return Ok(None);
        }
        // No subscript is dispatched on.
        _ if is_subscript => 1..values.len() - usize::from(name.ends_with("<-")),
        _ if is_arithmetic || COMPARISONS.contains(&name) => 0..values.len(),
        "is.na" | "as.numeric" | "as.integer" if values.len() == 1 => 0..1,
        _ => return Ok(None),
    };
    let model = values
        .iter()
        .flatten()
        .copied()
        .find(is_object)
        .filter(|_| is_arithmetic);
    if let Some(model) = model {
        let shape = |value: &Val| match value.ty.class().map(|class| class.contents.ty) {
            Some(Ty::Vector(_, shape)) => shape,
            _ => value.shape(),
        };
        // Only then are all of the result's attributes those of one operand.
        let adds_nothing = |value: &Val| {
            let names = |value: &Val| value.ty.class().map(|class| class.names.items());
            let is_alike = names(value) == names(&model) && shape(&model) == Shape::PLAIN;
            value.ty != Ty::Any && shape(value) == Shape::PLAIN && (!is_object(value) || is_alike)
        };
        require(shape(&model).rank == 0 && !shape(&model).labelled)?;
        // A sign takes a logical vector's class off.
        let element = model
            .ty
            .class()
            .and_then(|class| class.contents.ty.element());
        require(values.len() > 1 || element != Some(Element::Logical))?;
        require(
            values
                .iter()
                .flatten()
                .all(|value| *value == model || adds_nothing(value)),
        )?;
    }
    for index in operands {
        if let Some(object) = values[index].filter(is_object) {
            if !is_subscript && !invocation.is_default {
                l.assume_no_methods(name, object.ty)?;
            }
            invocation.arguments[index].value = Some(without_attributes(l, object, false)?);
        }
    }
    Ok(model)
}

/// The result of arithmetic, with the attributes of the operand that has a class.
pub fn dressed_like(l: &mut Lifter, result: Val, model: Val) -> Lift<Val> {
    let view = unclassed(l, model, None)?;
    let lengths = l.length(&result).zip(l.length(&view));
    let (own, models) = lengths.map_or_else(unsupported, Ok)?;
    if own != models {
        let is_as_long = l.b.compare(Condition::Eq, own, models);
        l.guard(is_as_long)?;
    }
    // R's versions differ on the attributes of an empty result.
    let has_elements = l.is(own, Condition::Ne, 0);
    l.guard(has_elements)?;
    with_attributes_of(l, result, model)
}
