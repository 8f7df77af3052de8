//! `x <- c(x, v)` and `x <- append(x, v)`, in constant time on average.

use super::Arguments;
use crate::lift::{Lift, Lifter, Val};
use crate::r::Attempt;
use crate::run::heap::{copy_elements, element_of, widen};
use crate::run::{Run, Slot};
use crate::types::{Element, Shape, Ty};

/// Adds to the end of a vector that is about to be replaced by the result. `None` if the call is not
/// of that sort.
pub fn extend_in_place(l: &mut Lifter, name: &str, a: &Arguments) -> Lift<Option<Val>> {
    let values = match name {
        "c" if a.count() == a.dots().len() && a.dots().all(|argument| argument.name.is_null()) => {
            a.values().ok()
        }
        "append" if a.count() == 2 => a
            .get("x")
            .zip(a.get("values"))
            .map(<[Val; 2]>::from)
            .map(Vec::from),
        _ => None,
    };
    let Some([x, more @ ..]) = values.as_deref() else {
        return Ok(None);
    };
    let Ty::Vector(element, Shape::PLAIN) = x.ty else {
        return Ok(None);
    };
    if l.care() > crate::version::Care::Careful
        || !more.iter().all(|value| fits(value, element))
        || !l.is_being_replaced(x)
    {
        return Ok(None);
    }
    l.spare_all_but_call(x);
    let arguments = [x.parts()[0], l.int(more.len() as i64)];
    let longer = l.try_call(extend as _, more, &arguments)?;
    l.effect();
    Ok(Some(l.new_vector(x.ty, longer).with_sample(x.sample)))
}

fn fits(value: &Val, element: Element) -> bool {
    let own = match value.ty {
        Ty::Null => return true,
        Ty::Number => Element::Double,
        Ty::Scalar {
            element,
            named: false,
            ..
        }
        | Ty::Vector(element, Shape::PLAIN) => element,
        _ => return false,
    };
    own == element
        || (own < element && element.is_numeric())
        || (element == Element::List && value.ty.is_scalar())
}

/// Adds the `count` values in `spill` to a vector, and gives the longer one.
extern "C" fn extend(run: &mut Run, vector: crate::r::Sexp, count: usize) -> u64 {
    run.helper(|run| {
        let length_of = |value: &Slot| match value.ty() {
            Some(Ty::Vector(..)) => value.object().length(),
            ty => usize::from(ty != Some(Ty::Null)),
        };
        let (mut end, values) = (vector.length(), &run.spill[..count]);
        let length = end + values.iter().map(length_of).sum::<usize>();
        if values.iter().any(|value| value.objects()[0] == vector) {
            vector.mark_shared();
        }
        let longer = run.grown(vector, length)?;
        for index in 0..count {
            let value = run.spill[index];
            put(run, longer, end, value)?;
            end += length_of(&value);
        }
        Ok(Some(longer.word()))
    })
}

fn put(run: &mut Run, vector: crate::r::Sexp, at: usize, value: Slot) -> Attempt<()> {
    match (value.ty(), element_of(vector)) {
        (Some(Ty::Vector(..)), _) => copy_elements(vector, at, value.object()),
        (Some(Ty::Scalar { .. }), Element::List) => {
            run.protect();
            vector.set_item(at, run.realise(value)?);
        }
        (Some(Ty::Scalar { element, .. }), Element::Double) if element != Element::Double => {
            vector.slice_mut()[at] = widen(value.bits as i32);
        }
        (Some(Ty::Scalar { .. }), _) => value.store_in(vector, at),
        _ => {}
    }
    Ok(())
}
