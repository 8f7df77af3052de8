//! The size of R code, in which a part that is shared counts each time that it is used. A few
//! kilobytes can so stand for more than could ever be walked.

use rustc_hash::FxHashMap;

use crate::{Cells, Heap, Kind, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// Calls, names and constants.
    pub parts: usize,
    pub calls: usize,
    /// How deeply the calls nest.
    pub depth: usize,
}

/// It visits each distinct part once, and does not recurse.
pub fn measure(heap: &dyn Heap, code: Value) -> Size {
    struct Open {
        value: Value,
        rest: Cells,
        size: Size,
    }
    let open = |value| {
        let calls = usize::from(heap.kind(value) == Kind::Call);
        let size = Size {
            parts: 1,
            calls,
            depth: 0,
        };
        Open {
            value,
            rest: heap.cells(value),
            size,
        }
    };
    let mut known: FxHashMap<Value, Size> = FxHashMap::default();
    let (mut current, mut outer) = (open(code), Vec::new());
    loop {
        let part = match current.rest.pop().map(|cell| cell.value) {
            Some(part) if !matches!(heap.kind(part), Kind::Call | Kind::Pairlist) => {
                open(part).size
            }
            Some(part) if let Some(&size) = known.get(&part) => size,
            Some(part) => {
                outer.push(std::mem::replace(&mut current, open(part)));
                continue;
            }
            None => {
                let Some(parent) = outer.pop() else {
                    return current.size;
                };
                let Open { value, size, .. } = std::mem::replace(&mut current, parent);
                *known.entry(value).or_insert(size)
            }
        };
        let size = &mut current.size;
        size.parts = size.parts.saturating_add(part.parts);
        size.calls = size.calls.saturating_add(part.calls);
        size.depth = size.depth.max(part.depth + 1);
    }
}
