//! Lists and environments that have a class, but no method for taking or replacing a part.

use native::{Condition, Effect, Type};

use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::r::{Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// The flag of an S4 object.
const S4: u64 = 1 << 12;

/// The object as the list or the environment that it is, if it has the classes of its sample. Any
/// other value comes back as it is. `generic` must have no method for those classes.
pub fn unclassed(l: &mut Lifter, x: Val, generic: Option<&str>) -> Lift<Val> {
    if x.ty != Ty::Object {
        return Ok(x);
    }
    let Some(sample) = x
        .sample
        .filter(|sample| sample.is_object() && !sample.has(S4 | layout::ALTREP))
    else {
        return unsupported();
    };
    let classes = sample.attribute(ffi::R_ClassSymbol);
    let ty = match sample.kind() {
        kind::ENVIRONMENT => Ty::Environment,
        kind::LIST if !sample.names().is_null() => Ty::Vector(
            Element::List,
            Shape {
                decorated: true,
                ..Shape::named(true)
            },
        ),
        _ => return unsupported(),
    };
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
        l.assume_no_methods(generic, &names)?;
    }
    let (object, classes) = (x.value(), l.top().unit.family.keep(classes)?);
    let header = l.b.load(Type::I64, Memory::COUNTS, object, 0);
    let bits = l.with(
        header,
        native::BinaryOp::And,
        (layout::KIND | layout::ALTREP | layout::TRACE | S4) as i64,
    );
    let is_same_kind = l.is(bits, Condition::Eq, sample.kind().into());
    l.guard(is_same_kind)?;
    let attributes =
        l.b.load(Type::I64, Memory::HEADERS, object, layout::ATTRIBUTES);
    let arguments = [
        attributes,
        l.address(classes),
        l.int((ty != Ty::Environment).into()),
    ];
    let is_alike = l.call_plain(is_like as _, Type::I64, Effect::Private, &arguments);
    let is_alike = l.is(is_alike, Condition::Ne, 0);
    l.guard(is_alike)?;
    let view = if ty == Ty::Environment {
        Val::new(ty, &[object])
    } else {
        l.open_vector(ty, object, false)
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

extern "C" fn is_like(attributes: Sexp, classes: Sexp, needs_names: i64) -> i64 {
    let find = |name| {
        attributes
            .cells()
            .find(|cell| cell.tag() == name)
            .map_or_else(Sexp::null, Sexp::car)
    };
    let names = find(ffi::R_NamesSymbol);
    let has_names =
        !names.is_null() && !names.has(layout::ALTREP) && find(ffi::R_DimSymbol).is_null();
    (find(ffi::R_ClassSymbol).items() == classes.items() && (needs_names == 0 || has_names)).into()
}
