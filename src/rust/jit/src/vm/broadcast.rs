//! The one loop for operators on two vectors, in forms that the compiler can vectorise.

/// Each operand is as long as the result, or fits into it a whole number of times.
#[inline(always)]
pub fn pairwise<A: Copy, B: Copy, T>(
    result: &mut [T],
    a: &[A],
    b: &[B],
    mut compute: impl FnMut(A, B) -> T,
) {
    match (a, b) {
        (_, &[y]) => std::iter::zip(result, a).for_each(|(to, &x)| *to = compute(x, y)),
        (&[x], _) => std::iter::zip(result, b).for_each(|(to, &y)| *to = compute(x, y)),
        _ => {
            let period = a.len().min(b.len()).max(1);
            let runs = a.chunks(period).cycle().zip(b.chunks(period).cycle());
            for (run, (a, b)) in result.chunks_mut(period).zip(runs) {
                std::iter::zip(run, a.iter().zip(b)).for_each(|(to, (&x, &y))| *to = compute(x, y));
            }
        }
    }
}

/// The same where the result takes the place of the first operand.
#[inline(always)]
pub fn update<T: Copy>(own: &mut [T], other: &[T], compute: impl Fn(T, T) -> T) {
    match other {
        &[y] => own.iter_mut().for_each(|x| *x = compute(*x, y)),
        _ => {
            for run in own.chunks_mut(other.len()) {
                std::iter::zip(run, other).for_each(|(x, &y)| *x = compute(*x, y));
            }
        }
    }
}
