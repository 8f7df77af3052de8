//! Vectors and environments that have a class, but no method for taking or replacing a part.

use native::{Condition, Effect, Type};

use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::r::{Sexp, ffi, kind, layout};
use crate::run::heap::attribute_in;
use crate::types::{Element, Shape, Ty};

/// The flag of an S4 object.
const S4: u64 = 1 << 12;

/// The object as the vector or the environment that it is, if it has the classes of its sample. Any
/// other value comes back as it is. `generic` must have no method for those classes.
pub fn unclassed(l: &mut Lifter, x: Val, generic: Option<&str>) -> Lift<Val> {
    if x.ty != Ty::Object {
        return Ok(x);
    }
    let Some(sample) = x
        .sample
        .filter(|sample| sample.is_object() && !sample.has(S4) && has_data(*sample))
    else {
        return unsupported();
    };
    let classes = sample.attribute(ffi::R_ClassSymbol);
    let (form, element) = (
        form_of(sample.attributes()),
        Element::of_kind(sample.kind()),
    );
    let shape = Shape {
        rank: (form / 2) as u8,
        labelled: form % 2 == 1,
        decorated: true,
    };
    let ty = match element {
        _ if sample.kind() == kind::ENVIRONMENT => Ty::Environment,
        _ if form == UNREADABLE => return unsupported(),
        Some(Element::List) if shape.has_names() => Ty::Vector(Element::List, shape),
        Some(element) if element.is_numeric() => Ty::Vector(element, shape),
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
        (layout::KIND | layout::TRACE | S4) as i64,
    );
    let is_same_kind = l.is(bits, Condition::Eq, sample.kind().into());
    l.guard(is_same_kind)?;
    let arguments = [object, l.address(classes), l.int(form)];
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

/// What [`form_of`] gives if native code cannot read the names or the dimensions.
const UNREADABLE: i64 = -1;

extern "C" fn is_like(object: Sexp, classes: Sexp, form: i64) -> i64 {
    let has_classes = object.attribute(ffi::R_ClassSymbol).items() == classes.items();
    (has_classes && has_data(object) && form_of(object.attributes()) == form).into()
}

/// Twice the rank of an object with these attributes, plus 1 if it has names or dimnames.
fn form_of(attributes: Sexp) -> i64 {
    let [names, dim, dimnames] = [ffi::R_NamesSymbol, ffi::R_DimSymbol, ffi::R_DimNamesSymbol]
        .map(|name| attribute_in(attributes, name));
    let mut parts = [names, dim]
        .into_iter()
        .chain(dimnames.items().iter().copied());
    if parts.any(|part| !has_data(part)) {
        UNREADABLE
    } else if dim.is_null() {
        (!names.is_null()).into()
    } else if names.is_null() && (2..=Shape::MAX_RANK.into()).contains(&dim.length()) {
        2 * dim.length() as i64 + i64::from(!dimnames.is_null())
    } else {
        UNREADABLE
    }
}

fn has_data(vector: Sexp) -> bool {
    !vector.has(layout::ALTREP) || (vector.kind() != kind::LIST && !vector.data::<u8>().is_null())
}
