//! Loops of ours that use the processor's widest registers.

/// Has the compiler make a second form of these loops, for processors with AVX2.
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
