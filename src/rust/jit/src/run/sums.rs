//! A quicker way to the sums and means that R gets in long double.
//!
//! Each of R's additions waits for the one before. But their rounding errors are so small that the
//! exact sum, which can be taken in any order, usually settles which double R ends up with.

unsafe extern "C" {
    fn rbc_sum(carry: *mut u128, done: usize, numbers: *const f64, count: usize) -> f64;
    fn rbc_mean(numbers: *const f64, count: usize) -> f64;
}

/// The total so far, after `done` earlier numbers whose sum is in `carry`. Only a full batch is
/// followed by more.
///
/// # Safety
/// `numbers` has `count` elements, and `carry` may be read and written.
pub unsafe extern "C" fn sum(
    carry: *mut u128,
    done: usize,
    numbers: *const f64,
    count: usize,
) -> f64 {
    // SAFETY: The caller vouches for both pointers.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if done == 0
            && exact::is_worth_trying(count)
            && let Some(total) = exact::sum(std::slice::from_raw_parts(numbers, count))
        {
            return total;
        }
        rbc_sum(carry, done, numbers, count)
    }
}

/// # Safety
/// `numbers` has `count` elements.
pub unsafe extern "C" fn mean(numbers: *const f64, count: usize) -> f64 {
    // SAFETY: The caller vouches for the pointer.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if exact::is_worth_trying(count)
            && let Some(mean) = exact::mean(std::slice::from_raw_parts(numbers, count))
        {
            return mean;
        }
        rbc_mean(numbers, count)
    }
}

/// For a long double with 64 significant bits.
#[cfg(target_arch = "x86_64")]
mod exact {
    use std::arch::x86_64::*;

    /// The most that one operation is out by, as a share of the power of two below its result.
    const ROUNDING: f64 = 0.5 / (1u64 << 63) as f64;

    /// A sum as `high + low`, where the error in that is far below [`ROUNDING`] times `size`.
    struct Sum {
        high: f64,
        low: f64,
        /// No partial sum is larger.
        size: f64,
    }

    /// A few numbers are added sooner one by one, and the errors of many leave the result open.
    /// This also says that the processor has what the other functions need.
    pub fn is_worth_trying(count: usize) -> bool {
        (20..crate::run::BATCH).contains(&count) && is_x86_feature_detected!("fma")
    }

    #[target_feature(enable = "fma")]
    pub fn sum(numbers: &[f64]) -> Option<f64> {
        let Sum { high, low, size } = split_sum(numbers)?;
        settled(
            high,
            low,
            (numbers.len() + 1) as f64 * power_below(size) * ROUNDING,
        )
    }

    /// R's second pass undoes the errors of its first. Its own partial sums are at most twice the
    /// size, and there are as many of them as it then divides by.
    #[target_feature(enable = "fma")]
    pub fn mean(numbers: &[f64]) -> Option<f64> {
        let (Sum { high, low, size }, count) = (split_sum(numbers)?, numbers.len() as f64);
        let quotient = high / count;
        let rest = quotient.mul_add(-count, high) + low;
        settled(quotient, rest / count, 2.25 * size * ROUNDING)
    }

    /// The double nearest to all that is within `error` of `high + low`, if there is only one.
    fn settled(high: f64, low: f64, error: f64) -> Option<f64> {
        let nearest = high + (low - error);
        (nearest == high + (low + error)).then_some(nearest)
    }

    #[target_feature(enable = "fma")]
    #[inline]
    fn split_sum(numbers: &[f64]) -> Option<Sum> {
        let sign = _mm256_set1_pd(-0.0);
        let [size] = totals(numbers, |x| [_mm256_andnot_pd(sign, x)]);
        let size = size * (1.0 + 1e-12);
        if !(1e-200..1e200).contains(&size) {
            return None;
        }
        // Adding this and taking it away leaves multiples of one unit, whose sum is exact.
        let anchor = _mm256_set1_pd(4.0 * power_below(size));
        let [high, low] = totals(numbers, |x| {
            let coarse = _mm256_sub_pd(_mm256_add_pd(anchor, x), anchor);
            [coarse, _mm256_sub_pd(x, coarse)]
        });
        Some(Sum { high, low, size })
    }

    /// The sum of each of the terms over all numbers, in any order. Those of zero are zero.
    #[target_feature(enable = "fma")]
    #[inline]
    fn totals<const N: usize>(
        numbers: &[f64],
        terms: impl Fn(__m256d) -> [__m256d; N],
    ) -> [f64; N] {
        let (groups, rest) = numbers.as_chunks::<4>();
        let last = |index| rest.get(index).copied().unwrap_or(0.0);
        let (mut due, mut busy) = (
            terms(_mm256_set_pd(0.0, last(2), last(1), last(0))),
            [_mm256_setzero_pd(); N],
        );
        // Two sets of sums take turns, so that an addition seldom waits.
        for &[a, b, c, d] in groups {
            let terms = terms(_mm256_set_pd(d, c, b, a));
            for index in 0..N {
                (due[index], busy[index]) = (busy[index], _mm256_add_pd(due[index], terms[index]));
            }
        }
        let mut totals = [0.0; N];
        for index in 0..N {
            let lanes = _mm256_add_pd(due[index], busy[index]);
            let pair = _mm_add_pd(
                _mm256_castpd256_pd128(lanes),
                _mm256_extractf128_pd::<1>(lanes),
            );
            totals[index] = _mm_cvtsd_f64(_mm_hadd_pd(pair, pair));
        }
        totals
    }

    fn power_below(number: f64) -> f64 {
        f64::from_bits(number.to_bits() & f64::INFINITY.to_bits())
    }
}
