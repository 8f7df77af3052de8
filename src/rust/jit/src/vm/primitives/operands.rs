//! The arguments of a call of a primitive.

use crate::r::{Attempt, Sexp, kind, layout};
use crate::vm::calls::is_code;
use crate::vm::heap::ListBuilder;
use crate::vm::value::Value;
use crate::vm::world;

/// A call's values, which no temporary counts any more.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub values: &'a [Value],
    /// Empty if none has a name.
    pub names: &'a [Sexp],
    pub call: Sexp,
    /// False where the default method is wanted.
    pub dispatches: bool,
}

/// A list with more elements is not searched for ones that have a class.
const LONGEST_SEARCHED: usize = 64;

impl<'a> Operands<'a> {
    /// Values without names, and no call.
    pub fn of(values: &'a [Value]) -> Self {
        Self {
            values,
            names: &[],
            call: Sexp::null(),
            dispatches: true,
        }
    }

    pub fn named(&self) -> impl Iterator<Item = (Sexp, Value)> + Clone {
        let name = |index: usize| self.names.get(index).copied().unwrap_or_else(Sexp::null);
        self.values
            .iter()
            .enumerate()
            .map(move |(index, &value)| (name(index), value))
    }

    /// The arguments for a primitive. A special one evaluates them, so code must then be `quoted`.
    pub fn list(&self, is_quoted: bool) -> Attempt<Sexp> {
        let (heap, mut list) = (&world().heap, ListBuilder::new());
        for (name, value) in self.named() {
            let mut object = heap.boxed(value)?;
            if is_quoted && is_code(object) {
                object = heap.forced_promise(object, value)?;
            }
            list.push(heap.uncounted_cell(object, Sexp::null(), name)?);
        }
        Ok(list.finish())
    }

    pub(super) fn has_class_among_elements(&self) -> bool {
        let has_class = |list: Sexp| {
            let is_deep = |item: &Sexp| {
                item.is_object()
                    || !item.is_null() && (!item.is_vector() || item.kind() == kind::LIST)
            };
            list.has(layout::ALTREP)
                || list.length() > LONGEST_SEARCHED
                || list.items().iter().any(is_deep)
        };
        let is_deep = |object: Sexp| {
            if object.kind() == kind::LIST {
                has_class(object)
            } else {
                !object.is_null() && !object.is_vector()
            }
        };
        self.values
            .iter()
            .filter_map(|value| value.as_object())
            .any(is_deep)
    }
}
