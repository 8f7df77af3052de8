//! A quicker way to the sum that R gets in long double.
//!
//! Each of R's additions waits for the one before. But their rounding errors are so small that the
//! exact sum, which can be taken in any order, usually settles which double R ends up with.

unsafe extern "C" {
    fn rbc_sum(carry: *mut u128, done: usize, numbers: *const f64, count: usize) -> f64;
}

#[cfg(target_arch = "x86_64")]
const LANES: usize = 8;
/// Fewer numbers than this are added sooner one by one.
#[cfg(target_arch = "x86_64")]
const FEWEST: usize = 3 * LANES;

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
    // SAFETY: The caller vouches for both pointers, and the processor has what is enabled.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if done == 0
            && (FEWEST..super::BATCH).contains(&count)
            && is_x86_feature_detected!("avx")
            && let Some(total) = settled_sum(std::slice::from_raw_parts(numbers, count))
        {
            return total;
        }
        rbc_sum(carry, done, numbers, count)
    }
}

/// The double nearest to any sum of `numbers` with 64 significant bits, if there is only one.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
fn settled_sum(numbers: &[f64]) -> Option<f64> {
    let size = sum_of(numbers, f64::abs) * (1.0 + 1e-12);
    if !(1e-200..1e200).contains(&size) {
        return None;
    }
    // No partial sum reaches twice this power of two.
    let scale = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    // These parts are multiples of one unit, so their sum is exact; the rest is far below an error.
    let coarse = |number: f64| (4.0 * scale + number) - 4.0 * scale;
    let (high, low) = (
        sum_of(numbers, coarse),
        sum_of(numbers, |number| number - coarse(number)),
    );
    let error = (numbers.len() + 1) as f64 * scale / 2f64.powi(64);
    let total = high + (low - error);
    (total == high + (low + error)).then_some(total)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn sum_of(numbers: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (groups, rest) = numbers.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for group in groups {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(group[lane]));
    }
    let [a, b, c, d] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + LANES / 2]);
    rest.iter().map(|&number| term(number)).sum::<f64>() + ((a + c) + (b + d))
}
