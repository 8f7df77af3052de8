//! A quicker way to the sums and means that R gets in long double.
//!
//! Each of R's additions waits for the one before. But their rounding errors are so small that the
//! exact sum, which can be taken in any order, usually settles which double R ends up with.

use crate::r::ffi::{rbc_mean, rbc_sum};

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
    use std::sync::atomic::{AtomicU64, Ordering};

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
        /// One sum is usually about as large as the last, and then needs only one pass.
        static ANCHOR: AtomicU64 = AtomicU64::new(0);

        let anchor = f64::from_bits(ANCHOR.load(Ordering::Relaxed));
        let sum = sum_from(anchor, numbers);
        if !(1e-200..1e200).contains(&sum.size) {
            return None;
        }
        if (4.0 * sum.size..=256.0 * sum.size).contains(&anchor) {
            return Some(sum);
        }
        let anchor = 32.0 * power_below(sum.size);
        ANCHOR.store(anchor.to_bits(), Ordering::Relaxed);
        Some(sum_from(anchor, numbers))
    }

    /// Each lane starts at `anchor`. If that is a power of two well above the size, what an addition
    /// drops can be had exactly, and the lanes hold multiples of one unit, whose sum is exact too.
    #[target_feature(enable = "fma")]
    #[inline]
    fn sum_from(anchor: f64, numbers: &[f64]) -> Sum {
        let [anchor, one, sign, zero] = [anchor, 1.0, -0.0, 0.0].map(|x| _mm256_set1_pd(x));
        // Products with one share the work with the units that multiply.
        let add = |[high, low, size]: [__m256d; 3], x| {
            let next = _mm256_add_pd(high, x);
            let dropped = _mm256_sub_pd(x, _mm256_sub_pd(next, high));
            let size = _mm256_fmadd_pd(_mm256_andnot_pd(sign, x), one, size);
            [next, _mm256_fmadd_pd(dropped, one, low), size]
        };
        let (groups, rest) = numbers.as_chunks::<8>();
        let (mut even, mut odd) = ([anchor, zero, zero], [anchor, zero, zero]);
        for &[a, b, c, d, e, f, g, h] in groups {
            even = add(even, _mm256_set_pd(d, c, b, a));
            odd = add(odd, _mm256_set_pd(h, g, f, e));
        }
        for part in rest.chunks(4) {
            let at = |index| part.get(index).copied().unwrap_or(0.0);
            (even, odd) = (odd, add(even, _mm256_set_pd(at(3), at(2), at(1), at(0))));
        }
        let total = |a, b| {
            let lanes = _mm256_add_pd(a, b);
            let pair = _mm_add_pd(
                _mm256_castpd256_pd128(lanes),
                _mm256_extractf128_pd::<1>(lanes),
            );
            _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)))
        };
        Sum {
            high: total(
                _mm256_sub_pd(even[0], anchor),
                _mm256_sub_pd(odd[0], anchor),
            ),
            low: total(even[1], odd[1]),
            size: total(even[2], odd[2]) * (1.0 + 1e-12),
        }
    }

    fn power_below(number: f64) -> f64 {
        f64::from_bits(number.to_bits() & f64::INFINITY.to_bits())
    }
}
