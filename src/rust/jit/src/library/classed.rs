//! Vectors and environments that have a class, but no method for taking or replacing a part.

use native::{Condition, Effect, Type};

use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::r::{Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// The object as the vector or the environment that it is, if it has the classes of its sample. Any
/// other value comes back as it is. `generic` must have no method for those classes.
pub fn unclassed(l: &mut Lifter, x: Val, generic: Option<&str>) -> Lift<Val> {
    if x.ty != Ty::Object {
        return Ok(x);
    }
    let Some(sample) = x
        .sample
        .filter(|sample| sample.is_object() && !sample.has(layout::S4) && has_data(*sample))
    else {
        return unsupported();
    };
    let classes = sample.attribute(ffi::R_ClassSymbol);
    let (shape, element) = (shape_of(sample), Element::of_kind(sample.kind()));
    let ty = match (element, shape) {
        (None, Some(_)) if sample.kind() == kind::ENVIRONMENT => Ty::Environment,
        (Some(Element::List), Some(shape)) if shape.has_names() => Ty::Vector(Element::List, shape),
        (Some(element), Some(shape)) if element.is_numeric() => Ty::Vector(element, shape),
        _ => return unsupported(),
    };
    let shape = shape.unwrap_or_default();
    if let Some(generic) = generic {
        let names: Vec<_> = classes
            .items()
            .iter()
            .map(|class| String::from_utf8_lossy(class.bytes()))
            .collect();
        let names: Vec<_> = names
            .iter()
            .map(|name| &**name)
            .chain(["default"])
            .collect();
        // R's methods for time series and tables give one element as the default does.
        match (generic, &names[..], shape.rank) {
            ("[", ["ts", _], _) | ("[", ["table", _], 2..) => {
                l.assume_own_methods(generic, &names)?
            }
            _ => l.assume_no_methods(generic, &names)?,
        }
    }
    let (object, classes) = (x.value(), l.top().unit.family.keep(classes)?);
    let header = l.b.load(Type::I64, Memory::COUNTS, object, 0);
    let bits = l.with(
        header,
        native::BinaryOp::And,
        (layout::KIND | layout::TRACE | layout::S4) as i64,
    );
    let is_same_kind = l.is(bits, Condition::Eq, sample.kind().into());
    l.guard(is_same_kind)?;
    let arguments = [
        object,
        l.address(classes),
        l.int(shape.rank.into()),
        l.int(shape.labelled.into()),
    ];
    let is_alike = l.call_plain(is_like as _, Type::I64, Effect::Reads, &arguments);
    let is_alike = l.is(is_alike, Condition::Ne, 0);
    l.guard(is_alike)?;
    let view = if ty == Ty::Environment {
        Val::new(ty, &[object])
    } else {
        l.open_vector(ty, object, true)
    };
    Ok(view.with_sample(x.sample))
}

/// What an assignment to a part of `original` has made of it.
pub fn reclassed(original: Val, updated: Val) -> Val {
    match original.ty {
        Ty::Object => Val::new(Ty::Object, &updated.parts()[..1]).with_sample(original.sample),
        _ => updated,
    }
}

extern "C" fn is_like(object: Sexp, classes: Sexp, rank: i64, labelled: i64) -> i64 {
    let has_classes = object.attribute(ffi::R_ClassSymbol).items() == classes.items();
    let is_alike =
        |shape: Shape| i64::from(shape.rank) == rank && i64::from(shape.labelled) == labelled;
    (has_classes && has_data(object) && shape_of(object).is_some_and(is_alike)).into()
}

/// `None` if the names or the dimensions cannot be read as they are. This does not allocate.
fn shape_of(object: Sexp) -> Option<Shape> {
    let [names, dim, dimnames] = [ffi::R_NamesSymbol, ffi::R_DimSymbol, ffi::R_DimNamesSymbol]
        .map(|name| object.attribute(name));
    let mut parts = [names, dim]
        .into_iter()
        .chain(dimnames.items().iter().copied());
    let is_array = names.is_null() && (2..=Shape::MAX_RANK.into()).contains(&dim.length());
    (parts.all(has_data) && (dim.is_null() || is_array)).then(|| Shape {
        rank: dim.length() as u8,
        labelled: !names.is_null() || !dimnames.is_null(),
        decorated: true,
    })
}

fn has_data(vector: Sexp) -> bool {
    !vector.has(layout::ALTREP) || (vector.kind() != kind::LIST && !vector.data::<u8>().is_null())
}
