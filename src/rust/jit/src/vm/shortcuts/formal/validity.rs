//! Shortcuts for `validObject()`, and for the default method of `initialize()`, which ends with it.

use rir::Op;
use smallvec::SmallVec;

use super::landmarks::Landmark;
use crate::r::{Sexp, ffi, kind};
use crate::vm::environments::make_closure;
use crate::vm::formal::classes::{Definition, classes, first_string};
use crate::vm::formal::coercion::check_kept;
use crate::vm::formal::slots::{set_slot, slot_value};
use crate::vm::formal::words::words;
use crate::vm::heap::Scope;
use crate::vm::primitives::{Halt, OrDecline, Try};
use crate::vm::shortcuts::Call;
use crate::vm::value::Value;
use crate::vm::world;

/// Whether an object without dimensions is a vector of the class that its data must have.
fn has_data_of(x: Sexp, class: Sexp) -> bool {
    let fits = matches!(
        (class.bytes(), x.kind()),
        (b"numeric", kind::INTEGER | kind::DOUBLE)
            | (b"integer", kind::INTEGER)
            | (b"logical", kind::LOGICAL)
            | (b"character", kind::STRING)
            | (b"list", kind::LIST)
    );
    fits && x.attribute(ffi::R_DimSymbol).is_null()
}

/// Declines unless each slot of the object has a value of its class.
fn check_slots(x: Value) -> Try<Definition> {
    let (class, methods) = (Definition::of(x)?, &world().methods);
    class.home()?;
    for (name, wanted) in class.slots() {
        let _scope = Scope::new();
        Definition::named(Value::of(wanted))?;
        if name.bytes() == b".Data" {
            has_data_of(x.sexp(), first_string(Value::of(wanted)).or_decline()?).or_decline()?;
            continue;
        }
        let value = slot_value(x, methods.joined(None, name)?.or_decline()?);
        class.check_slot(name, value.or_decline()?)?;
    }
    Ok(class)
}

/// The links to the superclasses that have validity functions, the furthest first.
fn checking_superclasses(class: Definition) -> Try<SmallVec<[Sexp; 4]>> {
    let mut links = SmallVec::new();
    for (link, (_, is_simple)) in class.links().zip(class.superclasses()) {
        is_simple.or_decline()?;
        if Definition::named(Value::of(link.attribute(words().superclass)))?
            .validity()
            .is_some()
        {
            links.push(link);
        }
    }
    links.reverse();
    Ok(links)
}

/// The closure's own code calls the validity functions, so that they find its frames around them.
pub fn valid_object(call: &mut Call) -> Try<Value> {
    static HELPER: Landmark = Landmark::new();
    static SUPERCLASSES: Landmark = Landmark::new();
    (!call.has(2)? && call.has(0)?).or_decline()?;
    let (x, words, heap, code) = (call.force(0)?, words(), &world().heap, call.frame.code);
    let class = check_slots(x)?;
    let links = checking_superclasses(class)?;
    if links.is_empty() && class.validity().is_none() {
        return Ok(Value::logical(true));
    }
    let Op::Closure { parts, .. } = code.ir.ops[HELPER.assignment(code, words.helper)? - 1] else {
        return None.or_decline();
    };
    let at = SUPERCLASSES.assignment(code, words.extends)?;
    let helper = make_closure(code.constant(parts), call.vm.environment_of(call.frame)?)?;
    let variables = [
        (words.class, classes(x)?),
        (words.definition, Value::object(class.0)),
        (words.helper, Value::object(helper)),
        (words.errors, Value::object(heap.vector(kind::STRING, 0)?)),
        (
            words.extends,
            Value::object(heap.items(kind::LIST, &links)?),
        ),
    ];
    call.go_on_after(at, &variables)
}

/// For slots that are given by name.
pub fn initialize(call: &mut Call) -> Try<Value> {
    let given = call.force_dots()?;
    let x = call.force(0)?;
    if given.is_empty() {
        return Ok(x);
    }
    let (original, class) = (x.of_kind(kind::S4).or_decline()?, Definition::of(x)?);
    for (index, &(name, value)) in given.iter().enumerate() {
        (!name.is_null() && given[..index].iter().all(|earlier| earlier.0 != name)).or_decline()?;
        check_kept(value, class.class_of_slot(name.print_name())?)?;
    }
    let object = world().heap.shallow_copy(original)?;
    for &(name, value) in &given {
        set_slot(object, name, value)?;
    }
    let x = Value::object(object);
    let is_valid = || {
        (class.validity().is_none() && checking_superclasses(class)?.is_empty()).or_decline()?;
        check_slots(x)
    };
    match is_valid() {
        Err(Halt::Declined) => call.finish_after(words().valid_object, words().object, x),
        checked => checked.map(|_| x),
    }
}
