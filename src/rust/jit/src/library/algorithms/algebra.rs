//! Products, solutions and factors of matrices. The last bits depend on which BLAS and LAPACK R
//! has, so `src/algebra.c` calls the routines that R would.

use super::job::double;
use super::{
    Arguments, Job, Operand, Outcome, calls_within, compute, ensure, matrix_of, needed, optional,
    require, takes,
};
use crate::library::maths::{SERIES_BELOW, has_series};
use crate::lift::{Lift, Lifter, Val};
use crate::r::{Setting, Sexp, kind};
use crate::run::Slot;
use crate::types::{Element, Ty};

/// A factor of a product, as `src/algebra.c` takes it.
#[repr(C)]
struct Factor {
    elements: *const f64,
    rows: i32,
    columns: i32,
    is_transposed: i32,
}

unsafe extern "C" {
    fn rbc_matrix_product(x: &Factor, y: &Factor, out: *mut f64);
    fn rbc_symmetric_product(x: &Factor, out: *mut f64);
    fn rbc_solve(a: *mut f64, n: i32, pivots: *mut i32, b: *mut f64, columns: i32) -> i32;
    fn rbc_condition(lu: *const f64, n: i32, norm: f64, work: *mut f64, more: *mut i32) -> f64;
    fn rbc_lu(a: *mut f64, n: i32, pivots: *mut i32) -> i32;
    fn rbc_invert_cholesky(a: *mut f64, n: i32) -> i32;
    fn rbc_substitute(a: &Factor, is_upper: i32, b: *mut f64, columns: i32);
    fn rbc_cholesky(a: *mut f64, n: i32) -> i32;
}

/// A system whose reciprocal condition number is above this is far from one that R refuses.
const WELL_CONDITIONED: f64 = 1e-13;

fn factors(a: &Arguments) -> Lift<([Val; 2], Ty)> {
    // The primitives take no notice of their arguments' names.
    require(a.all.first().and_then(|first| first.value) == Some(a.at(0)?))?;
    let operands = [
        needed(a.at(0).ok(), takes::numeric_table)?,
        optional(a.at(1).ok(), takes::numeric_table)?,
    ];
    let matrices: Vec<_> = operands
        .into_iter()
        .filter(|x| x.shape().rank == 2)
        .collect();
    Ok((operands, matrix_of(Some(Element::Double), &matrices)))
}

/// `%*%`, which takes a vector for a row or a column, whichever fits.
pub fn product(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    require(a.all.len() == 2)?;
    let (operands, ty) = factors(a)?;
    compute(l, &operands, ty, |job| {
        let [x, y] = job.operands();
        let (mut left, mut right) = (x.extents()?, y.extents()?);
        // Whether a vector conforms to a single number depends on the version of R.
        let meets_number = !x.is_matrix() && !y.is_matrix() && y.length() == 1 && x.length() != 1;
        ensure(y.is_given() && !meets_number)?;
        if !x.is_matrix() && left[0] == right[0] {
            left.reverse();
        }
        if !y.is_matrix() && x.is_matrix() && right[0] != left[1] {
            right.reverse();
        }
        multiply(job, [left, right], [false, false], None)
    })
}

pub fn crossprod(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (operands, ty) = factors(a)?;
    compute(l, &operands, ty, |job| of_columns(job, [true, false]))
}

pub fn tcrossprod(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (operands @ [x, y], ty) = factors(a)?;
    require(takes::null(&y) || x.shape().rank == y.shape().rank)?;
    compute(l, &operands, ty, |job| of_columns(job, [false, true]))
}

/// `outer()` and `%o%` of two vectors, which R computes as a product of matrices.
pub fn outer(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (operands, _) = factors(a)?;
    let is_known = |x: &Val| takes::bare(x) || takes::vector(x) && matches!(x.ty, Ty::Vector(..));
    require(operands.iter().all(is_known))?;
    let ty = matrix_of(Some(Element::Double), &operands);
    compute(l, &operands, ty, |job| {
        let [x, y] = job.operands();
        let names = |x: Operand| {
            ensure(x.names().is_none() || x.names_object().is_some())
                .map(|()| x.names_object().unwrap_or_else(Sexp::null))
        };
        let labels = Some([names(x)?, names(y)?]);
        multiply(job, [x.extents()?, y.extents()?], [false, true], labels)
    })
}

/// A product in which a vector is a column.
fn of_columns(job: &mut Job, transposed: [bool; 2]) -> Outcome<Slot> {
    let [x, y] = job.operands();
    let y = if y.is_given() { y } else { x };
    multiply(job, [x.extents()?, y.extents()?], transposed, None)
}

/// Without a second operand, the first is both factors. Without `labels`, the result has theirs.
fn multiply(
    job: &mut Job,
    extents: [[usize; 2]; 2],
    transposed: [bool; 2],
    labels: Option<[Sexp; 2]>,
) -> Outcome<Slot> {
    let [x, other] = job.operands();
    let y = if other.is_given() { other } else { x };
    let outer_axes = [usize::from(transposed[0]), usize::from(!transposed[1])];
    let [rows, columns] = [0, 1].map(|side| extents[side][outer_axes[side]]);
    let [inner, matching] = [0, 1].map(|side| extents[side][1 - outer_axes[side]]);
    let method = Setting::MatrixProduct.value();
    ensure(
        method.kind() == kind::STRING
            && method.length() == 1
            && method.items()[0].bytes() == b"default",
    )?;
    ensure(inner == matching && x.length() > 0 && y.length() > 0)?;
    let labels = labels.unwrap_or([x.labels()?[outer_axes[0]], y.labels()?[outer_axes[1]]]);
    // The symmetric product reads only its first factor.
    let values = [x.finite()?, other.finite()?];
    let [left, right] = [0, 1].map(|side| Factor {
        elements: values[side].as_ptr(),
        rows: extents[side][0] as i32,
        columns: extents[side][1] as i32,
        is_transposed: transposed[side].into(),
    });
    let draft = job.draft(Element::Double, rows * columns)?;
    job.spend(rows * columns * inner)?;
    let out = draft.elements().as_mut_ptr();
    // SAFETY: The factors conform, and the result has room for their product.
    unsafe {
        match other.is_given() {
            true => rbc_matrix_product(&left, &right, out),
            false => rbc_symmetric_product(&left, out),
        }
    }
    job.matrix(draft, [rows, columns], labels)
}

/// A square matrix's order, and its elements to work on.
fn square(job: &mut Job, a: Operand) -> Outcome<(usize, Vec<f64>)> {
    let [order, columns] = a.extents()?;
    ensure(order == columns && order > 0)?;
    job.spend(order.saturating_pow(3))?;
    Ok((order, a.finite()?.into_owned()))
}

/// The largest sum of a column's sizes.
fn norm(elements: &[f64], order: usize) -> f64 {
    let sums = elements
        .chunks(order)
        .map(|column| column.iter().map(|x| x.abs()).sum());
    sums.max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

pub fn solve(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands @ [matrix, right] = [
        needed(a.get("a"), takes::numeric_matrix)?,
        optional(a.get("b"), takes::numeric_table)?,
    ];
    calls_within(l, "as.matrix", matrix)?;
    let ty = match matrix_of(Some(Element::Double), &operands) {
        Ty::Vector(element, _) if takes::vector(&right) => Ty::vector(element),
        ty => ty,
    };
    compute(l, &operands, ty, |job| {
        let [a, b] = job.operands();
        let ((order, mut lu), [row_names, column_names]) = (square(job, a)?, a.labels()?);
        let [rows, columns] = if b.is_given() {
            b.extents()?
        } else {
            [order; 2]
        };
        ensure(rows == order && columns > 0)?;
        let draft = job.draft(Element::Double, order * columns)?;
        let (solution, size, mut pivots) =
            (draft.elements::<f64>(), norm(&lu, order), vec![0; order]);
        if b.is_given() {
            solution.copy_from_slice(&b.finite()?);
        } else {
            solution.fill(0.0);
            solution
                .iter_mut()
                .step_by(order + 1)
                .for_each(|x| *x = 1.0);
        }
        let (n, lu, pivots) = (order as i32, lu.as_mut_ptr(), pivots.as_mut_ptr());
        // SAFETY: Each array has the size that LAPACK asks for at this order.
        let condition = unsafe {
            ensure(rbc_solve(lu, n, pivots, solution.as_mut_ptr(), columns as i32) == 0)?;
            match b.is_given() {
                true => rbc_condition(lu, n, size, vec![0.0; 4 * order].as_mut_ptr(), pivots),
                // R's estimate is slow to work out, and is never below this.
                false => 1.0 / (size * norm(solution, order)),
            }
        };
        ensure(condition > WELL_CONDITIONED && (1e-100..1e100).contains(&size))?;
        match (b.is_given(), b.is_matrix()) {
            (false, _) => job.matrix(draft, [order; 2], [column_names, row_names]),
            (true, true) => job.matrix(draft, [order, columns], [column_names, b.labels()?[1]]),
            (true, false) => job.named(
                draft,
                (!column_names.is_null()).then(|| column_names.items()),
            ),
        }
    })
}

/// R goes by way of the logarithm, which shows in the last bits.
pub fn det(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_matrix)?;
    calls_within(l, "determinant", x)?;
    l.assume_own_methods("$", &["det", "default"])?;
    compute(l, &[x], Ty::DOUBLE, |job| {
        let [x] = job.operands();
        let (order, mut lu) = square(job, x)?;
        let mut pivots = vec![0; order];
        // SAFETY: Both have room for this order.
        ensure(unsafe { rbc_lu(lu.as_mut_ptr(), order as i32, pivots.as_mut_ptr()) } == 0)?;
        let (mut sign, mut logarithm) = (1.0, 0.0);
        for (index, pivot) in lu.iter().step_by(order + 1).enumerate() {
            logarithm += pivot.abs().ln();
            if (*pivot < 0.0) != (pivots[index] as usize != index + 1) {
                sign = -sign;
            }
        }
        ensure(!has_series("exp") || logarithm == 0.0 || f64::abs(logarithm) >= SERIES_BELOW)?;
        double(sign * f64::exp(logarithm))
    })
}

pub fn chol(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_matrix)?;
    calls_within(l, "as.matrix", x)?;
    require(!x.shape().labelled)?;
    compute(l, &[x], matrix_of(Some(Element::Double), &[]), |job| {
        let [x] = job.operands();
        let (order, mut factor) = square(job, x)?;
        for (index, column) in factor.chunks_mut(order).enumerate() {
            column[index + 1..].fill(0.0);
        }
        // SAFETY: It is a matrix of this order.
        ensure(unsafe { rbc_cholesky(factor.as_mut_ptr(), order as i32) } == 0)?;
        let draft = job.filled(Element::Double, factor.into_iter())?;
        job.shaped(draft, &[order; 2])
    })
}

pub fn chol2inv(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_matrix)?;
    compute(l, &[x], matrix_of(Some(Element::Double), &[]), |job| {
        let [x] = job.operands();
        let (order, mut inverse) = square(job, x)?;
        // SAFETY: It is a matrix of this order.
        ensure(unsafe { rbc_invert_cholesky(inverse.as_mut_ptr(), order as i32) } == 0)?;
        let draft = job.filled(Element::Double, inverse.into_iter())?;
        job.shaped(draft, &[order; 2])
    })
}

/// `backsolve()`, or `forwardsolve()`.
pub fn substitute(l: &mut Lifter, a: &Arguments, is_upper: bool) -> Lift<Val> {
    let triangle = needed(a.at(0).ok(), takes::numeric_matrix)?;
    let right = needed(a.get("x"), takes::numeric_table)?;
    calls_within(l, "as.matrix", triangle)?;
    calls_within(l, "as.matrix", right)?;
    let transposes = optional(a.get("transpose"), takes::numbers)?;
    let ty = match takes::vector(&right) {
        true => Ty::vector(Element::Double),
        false => matrix_of(Some(Element::Double), &[]),
    };
    let operands = [triangle, right, transposes, l.known_logical(is_upper)];
    compute(l, &operands, ty, |job| {
        let [a, b, transposes, is_upper] = job.operands();
        let (elements, [order, columns]) = (a.doubles()?, b.extents()?);
        ensure(a.extents()? == [order; 2] && order > 0 && columns > 0)?;
        job.spend(elements.len().saturating_mul(columns))?;
        ensure(
            elements
                .iter()
                .step_by(order + 1)
                .all(|&pivot| pivot != 0.0),
        )?;
        let triangle = Factor {
            elements: elements.as_ptr(),
            rows: order as i32,
            columns: order as i32,
            is_transposed: transposes.flag()?.into(),
        };
        let draft = job.filled(Element::Double, b.finite()?.iter().copied())?;
        let (is_upper, solution) = (is_upper.flag()?.into(), draft.elements().as_mut_ptr());
        // SAFETY: The solution has this many columns, and a row for each of the triangle's.
        unsafe { rbc_substitute(&triangle, is_upper, solution, columns as i32) };
        if b.is_matrix() {
            job.shaped(draft, &[order, columns])
        } else {
            Ok(draft.plain())
        }
    })
}
