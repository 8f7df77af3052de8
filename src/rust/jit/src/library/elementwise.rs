//! Applying an operation on scalars to operands of any length.

use native::{BinaryOp, Condition, Type, Value};

use super::slices::is_atomic;
use crate::lift::{At, Layout, Lift, Lifter, Memory, Speculation, Stream, Val, unsupported};
use crate::r::{Sexp, ffi, layout};
use crate::types::{Shape, Ty};

/// Which operand's attributes the result takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Attributes {
    /// Those of each that is as long as the result, the first taking precedence.
    Merged,
    /// Those of the first that is as long as the result.
    First,
    /// Those of the first, if it is a vector; and the first vector decides the length.
    Leading,
    Dropped,
}

/// An operation on scalars without names. It may guard, and has no effect.
pub trait Kernel: Fn(&mut Lifter, &[Val]) -> Lift<Val> + 'static {}

impl<F: Fn(&mut Lifter, &[Val]) -> Lift<Val> + 'static> Kernel for F {}

pub fn elementwise(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: impl Kernel,
) -> Lift<Val> {
    // A value of mixed types is usually a number, when it is computed with.
    let expects_number = l.is_speculative() && !l.is_provisional();
    let narrow = |&operand: &Val| {
        if operand.ty == Ty::Any && expects_number {
            l.as_scalar(operand)
        } else {
            Ok(operand)
        }
    };
    let operands = &operands.iter().map(narrow).collect::<Lift<Vec<_>>>()?;
    if operands.iter().all(|operand| operand.ty.is_scalar()) {
        return of_scalars(l, operands, attributes, &kernel);
    }
    let is_covered = |operand: &Val| {
        (operand.ty == Ty::Number || is_atomic(operand.ty))
            && (attributes == Attributes::Dropped || !operand.shape().decorated)
    };
    if !operands.iter().all(is_covered) {
        return unsupported();
    }
    l.attempt(|l| of_vectors(l, operands, attributes, kernel))
}

fn of_scalars(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: &impl Kernel,
) -> Lift<Val> {
    let sources = match attributes {
        Attributes::Merged => operands,
        Attributes::First | Attributes::Leading => &operands[..1],
        Attributes::Dropped => &[],
    };
    let name = sources
        .iter()
        .filter_map(Val::name)
        .reduce(|first, second| {
            if let Some(known) = l.known_object(first) {
                return if known.is_null() { second } else { first };
            }
            let nil = l.nil();
            let is_unnamed = l.b.compare(Condition::Eq, first, nil);
            l.b.select(is_unnamed, second, first)
        });
    let bare: Vec<_> = operands
        .iter()
        .map(|operand| operand.with_name(None))
        .collect();
    let result = kernel(l, &bare)?;
    if name.is_some() && result.ty == Ty::Number {
        return unsupported();
    }
    Ok(if name.is_some() {
        result.with_name(name)
    } else {
        result
    })
}

/// How an operand's elements line up with the result's.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Same,
    /// It has one for each row of a matrix.
    Rows,
    /// It is repeated, and has this length.
    Recycled(Value),
}

/// [`elementwise`] for operands that the kernel covers, of which some are vectors.
pub fn of_vectors(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: impl Kernel,
) -> Lift<Val> {
    let mut layout = layout_of(l, operands, attributes)?;
    let (is_matrix, mut sources) = (layout.dimensions.len() == 2, Vec::new());
    for &operand in operands {
        let reach = reach_of(l, operand, &layout)?;
        let stream = match reach {
            Reach::Same if is_matrix => l.stream_cells(operand),
            Reach::Same => l.stream(operand),
            _ => Stream::stored(operand),
        };
        layout.is_by_cell |= stream.is_by_cell() || reach == Reach::Rows;
        sources.push((stream, reach));
    }
    l.defer(layout, move |l, at| {
        let mut scalars = Vec::new();
        for (stream, reach) in &sources {
            let at = match (*reach, at.cell) {
                (Reach::Rows, Some([row, _])) => At::index(row),
                (Reach::Recycled(length), _) => At::index(recycled(l, at.index, length)?),
                _ => at,
            };
            scalars.push(l.read(stream, at)?);
        }
        kernel(l, &scalars)
    })
}

/// The result's size and attributes. R is left the cases where the lengths decide whose those are.
fn layout_of(l: &mut Lifter, operands: &[Val], attributes: Attributes) -> Lift<Layout> {
    let vectors: Vec<_> = operands
        .iter()
        .filter(|operand| !operand.ty.is_scalar())
        .collect();
    let arrays: Vec<_> = vectors
        .iter()
        .copied()
        .filter(|vector| vector.shape().rank > 0)
        .collect();
    let donors = match attributes {
        Attributes::Merged if arrays.is_empty() => &vectors[..],
        Attributes::Merged => &arrays[..],
        Attributes::Leading if operands[0].ty.is_scalar() => &[],
        Attributes::First | Attributes::Leading => &vectors[..1],
        Attributes::Dropped => &[],
    };
    let labelled = donors.iter().find(|donor| donor.shape().labelled);
    let model = labelled.or(donors.first());
    let mut length = l
        .length(model.unwrap_or(&vectors[0]))
        .expect("it is a vector");
    // Lengths that are taken to be the same are best taken from one that is known.
    if arrays.is_empty() && l.speculates(Speculation::SameLengths) {
        let lengths: Vec<_> = vectors
            .iter()
            .filter_map(|vector| l.length(vector))
            .collect();
        let is_expected = |&other: &Value| l.expected_of(other).is_some();
        length = [length]
            .into_iter()
            .chain(lengths)
            .find(is_expected)
            .unwrap_or(length);
    }
    let is_plain = attributes == Attributes::Dropped
        || vectors.iter().all(|vector| vector.shape() == Shape::PLAIN);
    if !is_plain || attributes == Attributes::Leading {
        l.guard_is(length, Condition::Gt, 0)?;
    } else if !l.speculates(Speculation::SameLengths) {
        for vector in &vectors {
            let other = l.length(vector).expect("it is a vector");
            length = l.b.binary(BinaryOp::Max, length, other);
        }
    }
    let may_be_scalars = match attributes {
        // An array keeps its extents, and takes no scalar's name.
        Attributes::Merged => arrays.is_empty() && operands.iter().any(|x| x.name().is_some()),
        Attributes::Dropped => false,
        _ => operands[0].ty.is_scalar() && (!is_plain || operands[0].name().is_some()),
    };
    if may_be_scalars {
        l.guard_is(length, Condition::Ne, 1)?;
    }
    let dimensions = model.map_or(&[][..], |model| model.dimensions());
    for array in arrays.iter().filter(|_| !dimensions.is_empty()) {
        if array.dimensions().len() != dimensions.len() {
            return unsupported();
        }
        guard_plain_dim(l, array)?;
        for (&own, &wanted) in array.dimensions().iter().zip(dimensions) {
            let conforms = l.b.compare(Condition::Eq, own, wanted);
            l.guard(conforms)?;
        }
    }
    let labels = labelled.map(|donor| l.labels_to_share(donor));
    Ok(Layout {
        dimensions: dimensions.to_vec(),
        labels,
        ..Layout::plain(length)
    })
}

fn reach_of(l: &mut Lifter, operand: Val, layout: &Layout) -> Lift<Reach> {
    let length = l.length(&operand).expect("it is atomic");
    let conforms = operand.shape().rank > 0 && !layout.dimensions.is_empty();
    if operand.ty.is_scalar() || length == layout.length || conforms {
        return Ok(Reach::Same);
    }
    if !l.speculates(Speculation::SameLengths) {
        return guard_divides(l, length, layout.length).map(|()| Reach::Recycled(length));
    }
    let (reach, wanted) = match layout.dimensions[..] {
        [rows, _] => (Reach::Rows, rows),
        _ => (Reach::Same, layout.length),
    };
    let is_same = l.b.compare(Condition::Eq, length, wanted);
    l.guard_speculation(Speculation::SameLengths, is_same)
        .map(|()| reach)
}

/// Guards that `whole` elements can be had by repeating `part` of them, without a warning.
pub fn guard_divides(l: &mut Lifter, part: Value, whole: Value) -> Lift<()> {
    let last = l.with(part, BinaryOp::Sub, 1);
    let fits = l.b.compare(Condition::Below, last, whole);
    l.guard(fits)?;
    let rest = l.b.binary(BinaryOp::UnsignedRem, whole, part);
    l.guard_is(rest, Condition::Eq, 0)
}

/// Where `index` falls in a vector of `length` elements that is repeated.
pub fn recycled(l: &mut Lifter, index: Value, length: Value) -> Lift<Value> {
    let is_past = l.b.compare(Condition::Ge, index, length);
    Ok(l.choose(is_past, false, &[index], |l| {
        Ok(vec![l.b.binary(BinaryOp::UnsignedRem, index, length)])
    })?[0])
}

/// An array's extents may have names of their own, which R passes on.
pub fn guard_plain_dim(l: &mut Lifter, array: &Val) -> Lift<()> {
    if !array.shape().decorated {
        return Ok(());
    }
    let dim = l.attribute_of(array, ffi::R_DimSymbol);
    let attributes =
        l.b.load(Type::I64, Memory::HEADERS, dim, layout::ATTRIBUTES);
    l.guard_is(attributes, Condition::Eq, Sexp::null().word() as i64)
}
