//! Making matrices and arrays, and moving their elements about.

use super::job::Draft;
use super::operand::whole;
use super::{
    Arguments, Job, Operand, Outcome, compute_purely, ensure, matrix_of, needed, optional, require,
    takes, vector_of, widest,
};
use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::r::{Sexp, ffi, kind, layout};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

fn is_atomic(x: &Val) -> bool {
    takes::data(x) && x.ty.element() != Some(Element::List)
}

/// The `data` of `matrix()` and `array()`, which is NA by default.
fn data_of(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let na = Val::scalar(Element::Logical, l.int(crate::r::NA_INTEGER.into()), true);
    needed(a.get("data").or(Some(na)), is_atomic)
}

pub fn matrix(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let data = data_of(l, a)?;
    let [rows, columns, by_row] =
        ["nrow", "ncol", "byrow"].map(|name| optional(a.get(name), takes::numbers));
    let labels = optional(a.get("dimnames"), |x| {
        x.ty == Ty::vector(Element::List) || takes::null(x)
    })?;
    let ty = matrix_of(data.ty.element().filter(|_| takes::null(&labels)), &[]);
    compute_purely(l, &[data, rows?, columns?, by_row?, labels], ty, |job| {
        let [data, rows, columns, by_row, labels] = job.operands();
        let count = data.length();
        let other = |extent: usize| count.div_ceil(extent.max(1));
        let [rows, columns] = match (rows.is_given(), columns.count_or(1)?) {
            (false, columns) => [other(columns), columns],
            (true, given) => {
                let rows = rows.count()?;
                ensure(rows > 0 || columns.is_given())?;
                [
                    rows,
                    if columns.is_given() {
                        given
                    } else {
                        other(rows)
                    },
                ]
            }
        };
        let length = rows * columns;
        ensure(count == 1 || (0 < count && count <= length && length % count == 0))?;
        ensure(length > 0 || job.operands::<2>()[1].is_given())?;
        let draft = match by_row.flag()? {
            false => job.cycle(data, length)?,
            true if count == length => job.gather(data, length, across([columns, rows]))?,
            true => job.gather(data, length, across([columns, rows]).map(|at| at % count))?,
        };
        match labels.is_given() {
            true => job.matrix(
                draft,
                [rows, columns],
                dimnames_for([rows, columns], labels)?,
            ),
            false => job.shaped(draft, &[rows, columns]),
        }
    })
}

/// Row and column names that R would store as they are.
fn dimnames_for(extents: [usize; 2], list: Operand) -> Outcome<[Sexp; 2]> {
    ensure(list.length() == 2)?;
    let labels = [0, 1].map(|axis| list.stored::<Sexp>()[axis]);
    let suits = |(names, extent): (&Sexp, usize)| {
        let is_plain = names.kind() == kind::STRING && names.attributes().is_null();
        names.is_null() || (is_plain && extent > 0 && names.items().len() == extent)
    };
    ensure(labels != [Sexp::null(); 2] && labels.iter().zip(extents).all(suits))?;
    Ok(labels)
}

/// `dim<-`, where that makes a matrix or an array.
pub fn set_dim(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| takes::vector(x) || takes::bare_array(x))?;
    let dim = needed(a.get("value"), |dim| {
        takes::numbers(dim) && takes::bare(dim)
    })?;
    super::combine::guard_worth_copying(l, x)?;
    compute_purely(l, &[x, dim], Ty::Any, |job| {
        let [x, dim] = job.operands();
        ensure((2..=Shape::MAX_RANK.into()).contains(&dim.length()))?;
        let extents = dim
            .doubles()?
            .iter()
            .map(|&extent| whole(extent))
            .collect::<Outcome<Vec<_>>>()?;
        let length = extents
            .iter()
            .try_fold(1usize, |all, &extent| all.checked_mul(extent));
        ensure(length == Some(x.length()) && x.length() > 0)?;
        let draft = job.gather(x, x.length(), 0..x.length())?;
        job.shaped(draft, &extents)
    })
}

pub fn array(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands = [
        data_of(l, a)?,
        needed(a.get("dim"), |dim| takes::numbers(dim) && takes::bare(dim))?,
    ];
    compute_purely(l, &operands, Ty::Any, |job| {
        let [data, dim] = job.operands();
        ensure(data.length() > 0 && (2..=Shape::MAX_RANK.into()).contains(&dim.length()))?;
        let extents = dim
            .doubles()?
            .iter()
            .map(|&extent| whole(extent))
            .collect::<Outcome<Vec<_>>>()?;
        let length = extents
            .iter()
            .fold(1, |length, &extent| extent.saturating_mul(length));
        let draft = job.cycle(data, length)?;
        job.shaped(draft, &extents)
    })
}

/// The indices of a matrix's elements, row by row.
fn across([rows, columns]: [usize; 2]) -> impl Iterator<Item = usize> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| row + column * rows))
}

pub fn transpose(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::table)?;
    compute_purely(l, &[x], matrix_of(x.ty.element(), &[x]), |job| {
        let [x] = job.operands();
        let (extents @ [rows, columns], [mut row_names, column_names]) =
            (x.extents()?, x.labels()?);
        if let Some(names) = x.names() {
            ensure(!names.is_empty())?;
            row_names = job.strings(names)?;
        }
        let draft = match rows.min(columns) {
            1 => job.cycle(x, x.length())?,
            _ => job.gather(x, x.length(), across(extents))?,
        };
        job.matrix(draft, [columns, rows], [column_names, row_names])
    })
}

pub fn diag(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| {
        takes::numeric_table(x) && !x.shape().labelled
    })?;
    let [rows, columns] = ["nrow", "ncol"].map(|name| optional(a.get(name), takes::numbers));
    let (operands, is_alone) = ([x, rows?, columns?], a.all.len() == 1);
    require(is_alone || (x.shape().rank == 0 && a.get("nrow").is_some()))?;
    if x.shape().rank == 2 {
        return compute_purely(l, &[x], vector_of(x.ty.element(), false), |job| {
            let [x] = job.operands();
            let [rows, columns] = x.extents()?;
            let length = rows.min(columns);
            job.pick(x, length, (0..length).map(|index| index * (rows + 1)))
        });
    }
    let is_identity = is_alone && x.ty.is_scalar();
    require(is_identity || x.ty.element() == Some(Element::Double))?;
    compute_purely(l, &operands, matrix_of(Some(Element::Double), &[]), |job| {
        let [x, rows, columns] = job.operands();
        let (values, rows) = match x.length() == 1 && !rows.is_given() {
            true => (&[1.0][..], x.count()?),
            false => (x.stored(), rows.count_or(x.length())?),
        };
        let columns = columns.count_or(rows)?;
        ensure(!values.is_empty())?;
        let draft = job.filled(Element::Double, std::iter::repeat_n(0.0f64, rows * columns))?;
        for (index, &value) in (0..rows.min(columns)).zip(values.iter().cycle()) {
            draft.elements()[index * (rows + 1)] = value;
        }
        job.shaped(draft, &[rows, columns])
    })
}

/// `rownames()`, or `colnames()`.
pub fn labels(l: &mut Lifter, a: &Arguments, axis: i32) -> Lift<Val> {
    let x = needed(a.get("x"), takes::table)?;
    if x.shape().rank == 0 || !x.shape().labelled {
        return Ok(Val::null());
    }
    let items = Memory::elements(Element::List);
    let names = l.b.load(
        native::Type::I64,
        items,
        x.labels(),
        layout::DATA + 8 * axis,
    );
    let dimnames = x
        .sample
        .map(|sample| sample.attribute(ffi::R_DimNamesSymbol));
    l.narrow_object(
        names,
        dimnames.and_then(|list| list.items().get(axis as usize).copied()),
    )
}

/// `rbind()` and `cbind()`, which lay their arguments along `axis`.
pub fn bind(l: &mut Lifter, a: &Arguments, axis: i64) -> Lift<Val> {
    let parts = a.values()?;
    let is_part = |part: &Val| takes::null(part) || takes::numeric_table(part);
    require(parts.iter().all(is_part) && !parts.iter().all(takes::null))?;
    // A vector is labelled with its tag, or else with the variable that it comes from.
    let mut tags = a.tags();
    for (tag, &index) in tags
        .iter_mut()
        .zip(a.dots)
        .filter(|(tag, _)| tag.length() == 0)
    {
        let Some(source) = a.source(index) else {
            return unsupported();
        };
        if source.kind() == kind::SYMBOL {
            require(!source.print_name().bytes().starts_with(b".."))?;
            *tag = source.print_name();
        }
    }
    let is_labelled = |(tag, part): (&Sexp, &Val)| tag.length() > 0 && takes::vector(part);
    let is_plain = !tags.iter().zip(&parts).any(is_labelled);
    let ty = matrix_of(widest(&parts)?.filter(|_| is_plain), &parts);
    let settings = [Val::integer(l.int(axis)), l.constant_strings(&tags)?];
    compute_purely(l, &[&settings[..], &parts].concat(), ty, bound)
}

fn bound(job: &mut Job) -> Outcome<Slot> {
    let [axis, tags] = job.operands();
    let (axis, tags) = (axis.count()?, tags.strings()?);
    let parts = job.rest(2).zip(tags).filter(|part| part.0.is_given());
    // How many rows or columns a part gives, and how long they are.
    let measure = |part: Operand| match part.is_matrix() {
        true => part
            .extents()
            .map(|extents| (extents[axis], extents[1 - axis])),
        false => Ok((1, part.length())),
    };
    let (mut count, mut width, mut element) = (0, 0, Element::Logical);
    for (part, _) in parts.clone() {
        let (lines, length) = measure(part)?;
        (count, width) = (count + lines, width.max(length));
        element = element.max(part.element());
    }
    ensure(width > 0 && count > 0)?;
    let (draft, mut done) = (job.draft(element, count.saturating_mul(width))?, 0);
    let (mut along, mut shared) = (Vec::new(), Sexp::null());
    for (part, &tag) in parts {
        let ((lines, length), labels) = (measure(part)?, part.labels()?);
        ensure(length == width || (length == 1 && !part.is_matrix()))?;
        let (first, run, stride) = match axis {
            0 => (done, lines, count),
            _ => (done * width, lines * width, lines * width),
        };
        match element {
            Element::Double => lay(draft, &part.doubles()?, first, run, stride, lines * width),
            _ => lay(draft, &part.integers()?, first, run, stride, lines * width),
        }
        let own = match part.is_matrix() {
            true => labels[axis].items(),
            false => &[tag][..usize::from(tag.length() > 0)],
        };
        if !own.is_empty() {
            along.resize(done, ffi::R_BlankString);
            along.extend(own);
        }
        if shared.is_null() {
            shared = match part.names() {
                Some(names) if length == width => job.strings(names)?,
                _ => labels[1 - axis],
            };
        }
        done += lines;
    }
    let (mut extents, mut labels) = ([width; 2], [shared; 2]);
    (extents[axis], labels[axis]) = (count, Sexp::null());
    if !along.is_empty() {
        along.resize(count, ffi::R_BlankString);
        labels[axis] = job.strings(&along)?;
    }
    job.matrix(draft, extents, labels)
}

/// Writes `length` elements in runs that start `stride` apart. A single value is repeated.
fn lay<T: crate::r::Number>(
    draft: Draft,
    values: &[T],
    first: usize,
    run: usize,
    stride: usize,
    length: usize,
) {
    let elements = draft.elements::<T>();
    if run == 1 && values.len() == length {
        let places = elements[first..].iter_mut().step_by(stride);
        return places.zip(values).for_each(|(place, &x)| *place = x);
    }
    for index in 0..length.checked_div(run).unwrap_or(0) {
        let places = &mut elements[first + index * stride..][..run];
        match values {
            &[only] => places.fill(only),
            _ => places.copy_from_slice(&values[index * run..][..run]),
        }
    }
}
