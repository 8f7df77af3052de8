//! `x <- c(x, v)` and `x <- append(x, v)`, in constant time on average.

use gnur::Instr;
use native::{Effect, Type};

use super::Arguments;
use crate::lift::{Lift, Lifter, Val};
use crate::r::{Attempt, Sexp, kind, layout};
use crate::run::heap::Growth;
use crate::run::heap::{copy_elements, element_of, widen};
use crate::run::{Run, Slot, lists};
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
    if l.generality() > crate::version::Generality::Checked
        || !more.iter().all(|value| fits(value, element))
        || !is_being_replaced(l, x)
    {
        return Ok(None);
    }
    l.set_apart_all_but_call(x);
    let arguments = [x.parts()[0], l.int(more.len() as i64)];
    let longer = l.try_call(extend as _, more, &arguments)?;
    l.effect();
    Ok(Some(l.new_vector(x.ty, longer).with_sample(x.sample)))
}

/// Whether the next instructions put the result where this vector is: in a variable, or in a field
/// of one. If it turns out not to be that field's alone, it is marked so that it is copied.
fn is_being_replaced(l: &mut Lifter, x: &Val) -> bool {
    extern "C" fn share_unless_owned(vector: Sexp, owner: Sexp, name: Sexp) {
        let field = match owner.kind() {
            kind::ENVIRONMENT => owner
                .binding(name)
                .filter(|binding| binding.is_writable())
                .map(|_| lists::field_object(owner, name)),
            _ if owner.has(layout::SHARED) => None,
            _ => usize::try_from(lists::find_name(owner.names(), name.print_name(), 0))
                .ok()
                .map(|at| owner.items()[at]),
        };
        if field != Some(vector) {
            vector.mark_shared();
        }
    }
    let (unit, next) = (l.top().unit, l.top().position + 1);
    let Some(old) = l.value_assigned_at(next) else {
        return false;
    };
    match (unit.at(next), unit.at(next + 1), old.ty) {
        (Instr::SetVar { .. } | Instr::SetVar2 { .. }, ..) => old.parts() == x.parts(),
        (_, Instr::DollarGets { name, .. }, Ty::Environment | Ty::Vector(Element::List, _)) => {
            l.set_apart_all_but_call(&old);
            let arguments = [x.parts()[0], old.parts()[0], l.address(unit.constant(name))];
            l.call_plain(
                share_unless_owned as _,
                Type::Void,
                Effect::Writes,
                &arguments,
            );
            true
        }
        _ => false,
    }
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
extern "C" fn extend(run: &mut Run, vector: Sexp, count: usize) -> u64 {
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
        let longer = run.grown(vector, length, Growth::Concatenation)?;
        for index in 0..count {
            let value = run.spill[index];
            put(run, longer, end, value)?;
            end += length_of(&value);
        }
        Ok(Some(longer.word()))
    })
}

fn put(run: &mut Run, vector: Sexp, at: usize, value: Slot) -> Attempt<()> {
    match (value.ty(), element_of(vector)) {
        (Some(Ty::Vector(..)), _) => copy_elements(vector, at, value.object()),
        (Some(Ty::Scalar { .. }), Element::List) => vector.set_item(at, run.object_of(value)?),
        (Some(Ty::Scalar { element, .. }), Element::Double) if element != Element::Double => {
            vector.slice_mut()[at] = widen(value.bits as i32);
        }
        (Some(Ty::Scalar { .. }), _) => value.store_in(vector, at),
        _ => {}
    }
    Ok(())
}
