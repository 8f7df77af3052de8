//! Loops over whole vectors, for the VM and for machine code.
//!
//! They avoid branches that depend on the data, so that the compiler can vectorise them and the
//! processor has nothing to mispredict.

pub mod masks;
pub mod sets;
pub mod twister;

/// R's missing integer or logical.
const NA: i32 = i32::MIN;

/// Has the compiler make a second form of these loops, for processors with AVX2. They must be
/// inlined, and own what they read in each pass.
#[inline(always)]
pub fn with_wide_registers<T>(length: usize, loops: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if length >= 8 && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(loops: impl FnOnce() -> T) -> T {
            loops()
        }
        // SAFETY: The processor has those instructions.
        return unsafe { with_avx2(loops) };
    }
    _ = length;
    loops()
}

/// Whether any element passes a test that none is expected to.
#[inline(always)]
pub fn any<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> bool {
    with_wide_registers(
        elements.len(),
        #[inline(always)]
        move || elements.iter().fold(0, |any, &x| any | u32::from(test(x))) != 0,
    )
}

/// Where the first element is that passes the test.
#[inline(always)]
pub fn position<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> Option<usize> {
    const BLOCK: usize = 32;
    with_wide_registers(
        elements.len() / 4,
        #[inline(always)]
        move || {
            let mut start = 0;
            for block in elements.as_chunks::<BLOCK>().0 {
                if block.iter().fold(false, |any, &x| any | test(x)) {
                    break;
                }
                start += BLOCK;
            }
            Some(start + elements[start..].iter().position(|&x| test(x))?)
        },
    )
}

/// Sets each place to what `convert` makes of its element, and says whether it has accepted them all.
#[inline(always)]
pub fn map<A: Copy, B>(out: &mut [B], from: &[A], convert: impl Fn(A) -> (B, bool)) -> bool {
    with_wide_registers(
        from.len(),
        #[inline(always)]
        move || {
            let mut refusals = 0;
            for (to, &x) in std::iter::zip(out, from) {
                let (converted, is_accepted) = convert(x);
                *to = converted;
                refusals |= u32::from(!is_accepted);
            }
            refusals == 0
        },
    )
}

/// A double without its fraction, if that fits an integer that is not NA.
#[inline(always)]
pub fn truncate(number: f64) -> (i32, bool) {
    let fits = number.abs() < f64::from(i32::MAX) + 1.0;
    // SAFETY: It is within range. A cast would be too, but is not vectorised.
    let whole = unsafe { if fits { number } else { 0.0 }.to_int_unchecked() };
    (whole, fits)
}

/// The least and the greatest of some numbers, of which none is NaN. Equal zeros may be confused.
#[inline(always)]
pub fn extremes<T: Copy + PartialOrd>(numbers: &[T]) -> Option<[T; 2]> {
    const LANES: usize = 16;
    let lesser = |a: T, b: T| if b < a { b } else { a };
    let greater = |a: T, b: T| if b > a { b } else { a };
    let (mut least, mut most) = (*numbers.first()?, *numbers.first()?);
    let (blocks, rest) = numbers.as_chunks::<LANES>();
    if !blocks.is_empty() {
        let [lows, highs] = with_wide_registers(
            numbers.len(),
            #[inline(always)]
            move || {
                let (mut lows, mut highs) = (blocks[0], blocks[0]);
                for block in blocks {
                    for lane in 0..LANES {
                        lows[lane] = lesser(lows[lane], block[lane]);
                        highs[lane] = greater(highs[lane], block[lane]);
                    }
                }
                [lows, highs]
            },
        );
        least = lows.into_iter().fold(least, lesser);
        most = highs.into_iter().fold(most, greater);
    }
    let widen = |[least, most]: [T; 2], &x: &T| [lesser(least, x), greater(most, x)];
    Some(rest.iter().fold([least, most], widen))
}
