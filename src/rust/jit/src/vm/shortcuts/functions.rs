//! Shortcuts for small functions that are called all the time.

use super::{Call, OrDecline, Try};
use crate::r::{self, ffi, kind};
use crate::vm::primitives::View;
use crate::vm::value::Value;
use crate::vm::world;

pub fn stop_if_not(call: &mut Call) -> Try<Value> {
    (!call.has(1)? && !call.has(2)?).or_decline()?;
    for (_, argument) in call.dots() {
        let test = call.force_argument(argument)?;
        let test = View::of(test)
            .filter(|test| test.kind == kind::LOGICAL && !test.value.has_class())
            .or_decline()?;
        (0..test.length)
            .all(|index| test.int(index) == 1)
            .or_decline()?;
    }
    call.invisibly(Value::null())
}

/// For an ordinary vector that has at most names, and attributes that R stores as they are.
pub fn structure(call: &mut Call) -> Try<Value> {
    let (data, heap) = (call.force(0)?, &world().heap);
    let view = View::of(data)
        .filter(|view| view.kind != kind::NULL)
        .or_decline()?;
    let attributes = call.force_dots()?;
    let original = heap.boxed(data)?;
    let has_only_names = original
        .attributes()
        .cells()
        .all(|cell| cell.tag() == ffi::R_NamesSymbol);
    (original.is_plain_vector() && has_only_names && view.length <= 64 && !attributes.is_empty())
        .or_decline()?;
    let result = heap.shallow_copy(original)?;
    for (name, value) in attributes {
        (!name.is_null() && !value.is_null() && result.attribute(name).is_null()).or_decline()?;
        let object = heap.boxed(value)?;
        match name.print_name().bytes() {
            b"class" => {
                let is_plain = object.kind() == kind::STRING
                    && object.is_plain_vector()
                    && !value.has_attributes();
                (is_plain
                    && object.length() > 0
                    && object
                        .items()
                        .iter()
                        .all(|&class| class != ffi::R_NaString && class.bytes() != b"factor"))
                .or_decline()?;
                result.set_bits(r::layout::OBJECT, r::layout::OBJECT);
            }
            [b'.', ..] | b"dim" | b"dimnames" | b"names" | b"row.names" | b"tsp" | b"comment" => {
                None.or_decline()?
            }
            _ => {}
        }
        heap.append_attribute(result, name, object)?;
    }
    Ok(Value::object(result))
}
