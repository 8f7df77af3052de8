//! Hashes that are the same for values that are `identical()`.

use std::hash::{Hash, Hasher};

use diagnostic::Result;
use rustc_hash::FxHasher;

use super::{Session, declined};
use crate::{Characters, Elements, Heap, Kind, Value};

/// A longer vector is summed up by its length, since reading it might expand a compact sequence.
const LONGEST_GLANCED_AT: usize = 1 << 12;
/// How many parts of a value [`thorough`] looks at.
const MOST_PARTS: usize = 1 << 10;

/// Cheap, and enough to tell most constants apart.
pub fn glance(heap: &dyn Heap, value: Value) -> Result<usize> {
    let mut hasher = FxHasher::default();
    heap.length(value).hash(&mut hasher);
    if heap.length(value) <= LONGEST_GLANCED_AT {
        add_elements(heap, value, &mut hasher)?;
    }
    Ok(hasher.finish() as usize)
}

/// Also looks at attributes, and into lists, code and closures.
pub fn thorough(session: &dyn Session, value: Value) -> Result<usize> {
    let (heap, mut hasher) = (session.heap(), FxHasher::default());
    let mut waiting = vec![value];
    for _ in 0..MOST_PARTS {
        let Some(part) = waiting.pop() else { break };
        match heap.kind(part) {
            Kind::Symbol => part.hash(&mut hasher),
            Kind::Call | Kind::Pairlist => {
                waiting.extend(heap.cells(part).iter().map(|it| it.value))
            }
            Kind::List | Kind::Expression => waiting.extend(heap.items(part)),
            Kind::Atomic => add_elements(heap, part, &mut hasher)?,
            Kind::Other => match &*heap.type_name(part)? {
                "environment" => part.hash(&mut hasher),
                "closure" => waiting.push(session.closure_parts(part)?),
                _ => {}
            },
            Kind::Null | Kind::Empty | Kind::Bytecode => continue,
        }
        if session.attributes(part)?.is_some() {
            // `identical()` ignores their order, and where a closure was written.
            let mut attributes = heap.attributes(part)?;
            attributes.retain(|(name, _)| !matches!(&**name, "srcref" | "srcfile" | "wholeSrcref"));
            attributes.sort_by(|one, other| one.0.cmp(&other.0));
            for (name, attribute) in attributes {
                name.hash(&mut hasher);
                waiting.push(attribute);
            }
        }
    }
    Ok(hasher.finish() as usize)
}

fn add_elements(heap: &dyn Heap, value: Value, hasher: &mut FxHasher) -> Result<()> {
    let mut add_doubles = |doubles: &[f64]| {
        let numbers = doubles.iter().filter(|double| !double.is_nan());
        // Adding zero takes the sign off a zero.
        numbers.for_each(|number| (number + 0.0).to_bits().hash(hasher));
    };
    match heap.elements(value)? {
        Some(Elements::Logical(flags)) => flags.hash(hasher),
        Some(Elements::Integer(integers)) => integers.hash(hasher),
        Some(Elements::Double(doubles)) => add_doubles(doubles),
        Some(Elements::Complex(pairs)) => add_doubles(pairs.as_flattened()),
        Some(Elements::Raw(bytes)) => bytes.hash(hasher),
        Some(Elements::Strings(strings)) => {
            for string in strings {
                match string {
                    Characters::Text(text) => text.hash(hasher),
                    Characters::Missing => {}
                    Characters::Bytes(_) => return declined(),
                }
            }
        }
        None => {}
    }
    Ok(())
}
