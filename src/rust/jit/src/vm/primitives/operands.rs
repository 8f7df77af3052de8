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

/// An object with more parts is not searched for ones that have a class.
const MOST_SEARCHED: usize = 128;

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

    /// The same where each has a name or NULL.
    pub fn with_names(values: &'a [Value], names: &'a [Sexp]) -> Self {
        let has_names = names.iter().any(|name| !name.is_null());
        Self {
            names: if has_names { names } else { &[] },
            ..Self::of(values)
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
        let mut objects = self.values.iter().filter_map(|value| value.as_object());
        !objects.all(is_inert)
    }
}

/// Whether it is small, and is made of vectors, calls and names of which none has a class.
pub fn is_inert(x: Sexp) -> bool {
    fn search(x: Sexp, left: &mut usize) -> bool {
        let Some(fewer) = left.checked_sub(1) else {
            return false;
        };
        *left = fewer;
        let mut all = |cells: Sexp| cells.cells().all(|cell| search(cell.car(), left));
        let has_inert_parts = match x.kind() {
            kind::NULL | kind::SYMBOL => return true,
            _ if x.is_object() || x.has(layout::S4) => false,
            kind::LIST | kind::CALL | kind::PAIRLIST if x.has(layout::ALTREP) => false,
            _ => all(x.attributes()),
        };
        has_inert_parts
            && match x.kind() {
                kind::LIST => x.items().iter().all(|&item| search(item, left)),
                kind::CALL | kind::PAIRLIST => x.cells().all(|cell| search(cell.car(), left)),
                _ => x.is_vector(),
            }
    }
    search(x, &mut { MOST_SEARCHED })
}
