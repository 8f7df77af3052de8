//! Reading and setting a value's class, and the attributes that mean nothing to R itself.

use gnur::Op;
use native::{Condition, Effect, Type};

use super::algorithms::require;
use super::classed::unclassed;
use super::{Arguments, inspect};
use crate::classes::{Class, Contents};
use crate::lift::{Lift, Lifter, Val, implicit_classes, unsupported};
use crate::r::{self, Sexp, ffi, kind};
use crate::run::attributes;
use crate::types::{Element, Shape, Ty};

/// R checks or converts each of these as it is set.
const SPECIAL: [&str; 8] = [
    "names",
    "dim",
    "dimnames",
    "class",
    "tsp",
    "comment",
    "row.names",
    "srcref",
];

/// Whether `class()` gives it to a value that lacks the attribute, or `class<-` converts a value to it.
#[rustfmt::skip]
fn is_basic(class: Sexp) -> bool {
    matches!(class.bytes(), b"NULL" | b"logical" | b"integer" | b"numeric" | b"double" | b"complex" | b"character"
        | b"raw" | b"list" | b"matrix" | b"array" | b"function" | b"environment" | b"expression" | b"name"
        | b"symbol" | b"pairlist" | b"closure" | b"builtin" | b"special" | b"language" | b"externalptr"
        | b"weakref" | b"bytecode" | b"S4")
}

/// Whether R sets a class with no checks or conversions.
fn is_ordinary(class: Sexp) -> bool {
    !matches!(class.bytes(), b"factor" | b"data.frame") && !is_basic(class)
}

fn guard_ordinary_classes(l: &mut Lifter, classes: Val) -> Lift<()> {
    extern "C" fn are_ordinary(classes: Sexp) -> i64 {
        let all = classes.items();
        (!all.is_empty() && all.iter().all(|&class| is_ordinary(class))).into()
    }
    require(
        classes.ty.element() == Some(Element::String)
            && classes.shape() == Shape::PLAIN
            && classes.name().is_none(),
    )?;
    let classes = l.coerce(classes, Ty::vector(Element::String))?;
    let are_all = l.call_plain(
        are_ordinary as _,
        Type::I64,
        Effect::Reads,
        &classes.parts()[..1],
    );
    l.guard_is(are_all, Condition::Ne, 0)
}

/// The class attribute of a value whose type settles that, or NULL.
fn class_attribute(l: &mut Lifter, x: Val) -> Lift<Val> {
    match (x.ty, x.ty.class()) {
        (_, Some(class)) if !class.contents.is_s4 => l.constant(class.names),
        (Ty::DataFrame, _) => l.constant_strings(&[r::symbol("data.frame")?.print_name()]),
        (Ty::Object { .. } | Ty::Any, _) => unsupported(),
        _ => Ok(Val::null()),
    }
}

pub fn old_class(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    class_attribute(l, a.at(0)?)
}

pub fn class(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    if x.ty.has_class() {
        return class_attribute(l, x);
    }
    let implicit = implicit_classes(x.ty).map_or_else(unsupported, Ok)?;
    let count = if x.shape().rank == 2 { 2 } else { 1 };
    let name = |name: &&str| Ok(r::symbol(&name.replace("double", "numeric"))?.print_name());
    let names = implicit[..count]
        .iter()
        .map(name)
        .collect::<Lift<Vec<_>>>()?;
    l.constant_strings(&names)
}

pub fn is_object(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    require(x.ty != Ty::Any)?;
    Ok(l.known_logical(x.ty.has_class()))
}

pub fn inherits(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, what) = (a.at(0)?, constant_strings(a.at(1)?)?);
    require(!a.flag("which", false)?)?;
    let own = match x.ty.has_class() {
        true => class_attribute(l, x)?,
        false if x.ty == Ty::Other || x.ty == Ty::Any => return unsupported(),
        false if what.iter().any(|&class| is_basic(class)) => class(l, a)?,
        false => Val::null(),
    };
    let own = own.constant().map_or(&[][..], Sexp::items);
    // R also looks at the type of a matrix.
    require(x.ty.has_class() || x.shape().rank == 0 || !what.iter().any(|&class| is_basic(class)))?;
    Ok(l.known_logical(what.iter().any(|class| own.contains(class))))
}

/// The elements of a constant that has only strings of ASCII, and no attributes.
fn constant_strings(value: Val) -> Lift<&'static [Sexp]> {
    let constant = value
        .constant()
        .filter(|own| own.kind() == kind::STRING && own.attributes().is_null());
    let is_plain =
        |string: &Sexp| string.is_ascii() && *string != ffi::R_NaString && string.length() > 0;
    let strings = constant
        .map(Sexp::items)
        .filter(|all| !all.is_empty() && all.iter().all(is_plain));
    strings.map_or_else(unsupported, Ok)
}

/// The symbol that a constant string names.
pub fn constant_symbol(which: Val) -> Lift<Sexp> {
    match *constant_strings(which)? {
        [name] if name.length() < 200 => Ok(r::symbol(&String::from_utf8_lossy(name.bytes()))?),
        _ => unsupported(),
    }
}

pub fn attr(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, name) = (a.at(0)?, constant_symbol(a.at(1)?)?);
    let is_bare = match x.ty.class().map_or(x.ty, |class| class.contents.ty) {
        Ty::Vector(_, shape) => !shape.decorated,
        Ty::Null | Ty::Scalar { .. } | Ty::Number | Ty::Range { .. } => true,
        Ty::Environment | Ty::DataFrame => false,
        _ => return unsupported(),
    };
    match &*name.name() {
        // Another attribute's name could start with these.
        "class" if is_bare || x.ty.has_class() => class_attribute(l, x),
        "names" if is_bare && !x.ty.has_class() && x.shape().rank == 0 => inspect::names(l, a),
        name if SPECIAL.iter().any(|special| special.starts_with(name)) => unsupported(),
        _ if is_bare => Ok(Val::null()),
        _ => stored_attribute(l, x, name, false),
    }
}

/// `object@name`.
pub fn slot(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let name = a.index_of("name").and_then(|index| a.source(index));
    let name = name.filter(|name| name.kind() == kind::SYMBOL && !name.name().starts_with('.'));
    let (Some(name), Some(0)) = (name, a.index_of("object")) else {
        return unsupported();
    };
    let object = l.argument(0)?;
    l.set_visible(true);
    require(!SPECIAL.contains(&&*name.name()))?;
    l.for_each_class(0, object, &mut |l, object| {
        require(object.ty.class().is_some_and(|class| class.contents.is_s4))?;
        stored_attribute(l, object, name, true)
    })
}

fn stored_attribute(l: &mut Lifter, x: Val, name: Sexp, is_slot: bool) -> Lift<Val> {
    let helper = if is_slot {
        attributes::slot as *const ()
    } else {
        attributes::attribute as _
    };
    let arguments = [x.parts()[0], l.address(name)];
    let found = l.call_plain(helper, Type::I64, Effect::Reads, &arguments);
    let is_found = l.is(found, Condition::Ne, 0);
    l.guard(is_found)?;
    let sample = x.sample.map(|sample| sample.attribute(name));
    l.narrow_object(found, sample.filter(|sample| sample.kind() != kind::SYMBOL))
}

pub fn unclass(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    match a.at(0)? {
        x if matches!(x.ty, Ty::Object { .. }) => without_attributes(l, x, true),
        x if x.ty.has_class() || x.ty == Ty::Any => unsupported(),
        x => Ok(x),
    }
}

/// A vector that has a class, with only its names and dimensions, or with `keeps_others`, all but the class.
pub fn without_attributes(l: &mut Lifter, x: Val, keeps_others: bool) -> Lift<Val> {
    let (
        Some(Contents {
            ty: Ty::Vector(element, shape),
            is_special: false,
            ..
        }),
        view,
    ) = (
        x.ty.class().map(|class| class.contents),
        unclassed(l, x, None)?,
    )
    else {
        return unsupported();
    };
    let shape = Shape {
        decorated: shape.decorated && keeps_others,
        ..shape
    };
    let (is_scalar, first) = (
        matches!(
            x.ty,
            Ty::Object {
                is_scalar: true,
                ..
            }
        ),
        l.int(0),
    );
    if is_scalar && shape == Shape::PLAIN {
        let scalar = l.element(&view, first);
        l.root(&scalar);
        return Ok(scalar);
    }
    let arguments = [l.recycler(), x.value(), l.int(keeps_others.into())];
    l.note_quiet_call();
    let copy = l.try_call(attributes::without_class as _, &[], &arguments)?;
    l.labour();
    let copy = l
        .new_vector(Ty::Vector(element, shape), copy)
        .with_length(view.parts()[2]);
    Ok(copy.with_sample(
        x.sample
            .filter(|_| element == Element::List || shape.decorated),
    ))
}

/// `attr<-`.
pub fn set_attr(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, name, value) = (a.at(0)?, constant_symbol(a.at(1)?)?, a.at(2)?);
    if name == ffi::R_NamesSymbol {
        return super::algorithms::combine::with_names(l, x, value);
    }
    require(!SPECIAL.contains(&&*name.name()))?;
    with_attributes(l, x, &[(name, value)])
}

/// `class<-` and `oldClass<-`.
pub fn set_class(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    with_attributes(l, a.at(0)?, &[(ffi::R_ClassSymbol, a.at(1)?)])
}

pub fn structure(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, values) = (a.at(0)?, a.values()?);
    let given: Vec<_> = a.dots().map(|argument| argument.name).zip(values).collect();
    let is_stored_as_given = |&(name, value): &(Sexp, Val)| {
        let is_special = |name: &str| name.starts_with('.') || SPECIAL.contains(&name);
        !name.is_null()
            && value.ty != Ty::Null
            && (name == ffi::R_ClassSymbol || !is_special(&name.name()))
    };
    // R sets the value's own attributes again, and that could change their order.
    let has_few = x.shape().rank == 0 && !x.shape().decorated && !x.ty.has_class();
    require(has_few && !given.is_empty() && given.iter().all(is_stored_as_given))?;
    with_attributes(l, x, &given)
}

/// `x` with these attributes. It is a copy, unless nothing could tell.
fn with_attributes(l: &mut Lifter, x: Val, given: &[(Sexp, Val)]) -> Lift<Val> {
    let (element, mut shape) = match x.ty.class().map(|class| class.contents) {
        Some(Contents {
            ty: Ty::Vector(element, shape),
            is_special: false,
            is_s4: false,
        }) => (element, shape),
        None if x.name().is_none() => (x.ty.element().map_or_else(unsupported, Ok)?, x.shape()),
        _ => return unsupported(),
    };
    let mut classes = x.ty.class().map(|class| class.names);
    let is_absent = |name: Sexp| {
        if name == ffi::R_ClassSymbol {
            classes.is_none()
        } else {
            !shape.decorated
        }
    };
    if let &[(name, value)] = given
        && value.ty == Ty::Null
        && is_absent(name)
    {
        return Ok(x);
    }
    let mut is_class_known = true;
    for &(name, value) in given {
        match value.ty {
            Ty::Null if name == ffi::R_ClassSymbol => classes = None,
            _ if name == ffi::R_ClassSymbol && !value.is_constant => {
                guard_ordinary_classes(l, value)?;
                is_class_known = false;
            }
            _ if name == ffi::R_ClassSymbol => {
                let is_plain = |&class: &Sexp| {
                    is_ordinary(class) || class.bytes() == b"factor" && element == Element::Integer
                };
                require(constant_strings(value)?.iter().all(is_plain))?;
                classes = value.constant();
            }
            Ty::Any => return unsupported(),
            ty => shape.decorated |= ty != Ty::Null,
        }
    }
    let view = unclassed(l, x, None)?;
    let length = l.length(&view).expect("it is a vector");
    let contents = Contents {
        ty: Ty::Vector(element, shape),
        is_special: false,
        is_s4: false,
    };
    let is_scalar = contents.may_be_scalar() && l.b.as_int(length) == Some(1);
    let ty = classes.map_or(Ok(contents.ty), |names| {
        class_with(names, contents, is_scalar)
    })?;
    // An assignment may change its target. Anything else that has a reference must stay as it is.
    let is_target = l.op_ahead(0) == Some(Op::SetterCall) && matches!(view.ty, Ty::Vector(..));
    let mut object = match view.ty {
        Ty::Range { .. } => l.coerce(x, Ty::vector(Element::Integer))?,
        _ => x,
    };
    if is_target {
        l.set_apart_target(&view);
        l.set_apart(None, true);
    }
    for &(name, value) in given {
        let arguments = [l.address(name), l.int(is_target.into())];
        let changed = l.try_call(
            attributes::with_attribute as _,
            &[object, value],
            &arguments,
        )?;
        object = Val::new(Ty::Other, &[changed]);
        l.root(&object);
    }
    if is_target {
        l.changed_in_place();
    }
    if !is_class_known {
        // A change in place is past taking back, so no guard may follow it.
        return match is_target {
            true => Ok(l.as_any(object.value())),
            false => l.narrow_object(object.value(), None),
        };
    }
    let sample = l.sample_with_attributes(x, element, given)?;
    Ok(match ty {
        Ty::Vector(..) => l.open_vector(ty, object.value(), false).with_length(length),
        _ => Val::new(ty, object.parts()),
    }
    .with_sample(sample))
}

/// A plain vector or scalar with the attributes of an object that is as long, and has no names or dimensions.
pub fn with_attributes_of(l: &mut Lifter, x: Val, model: Val) -> Lift<Val> {
    let class = model.ty.class().expect("it has been stripped");
    let (Some(element), Ty::Vector(_, shape), false) = (
        x.ty.element(),
        class.contents.ty,
        matches!(x.ty, Ty::Range { .. }),
    ) else {
        return unsupported();
    };
    let contents = Contents {
        ty: Ty::Vector(element, shape),
        ..class.contents
    };
    let ty = class_with(
        class.names,
        contents,
        contents.may_be_scalar() && x.ty.is_scalar(),
    )?;
    let object = l.try_call(attributes::with_attributes_of as _, &[x], &[model.value()])?;
    let object = Val::new(ty, &[object]).with_sample(model.sample);
    l.root(&object);
    Ok(object)
}

/// The type of an object whose class attribute has these names.
pub fn class_with(names: Sexp, contents: Contents, is_scalar: bool) -> Lift<Ty> {
    Ok(Ty::Object {
        class: Class::named(names.items(), contents)?,
        is_scalar,
    })
}
