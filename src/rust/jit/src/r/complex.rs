//! The functions of complex numbers that R takes from its C compiler or its C library. Those differ, so
//! each of ours is used only if a trial gives R's bits.

use std::sync::OnceLock;

use super::{Attempt, Protected, kind, session, vector, without_finalizers};

/// The real and the imaginary part, which C passes as it does its own type.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Complex(pub f64, pub f64);

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Quotient,
    Exp,
    Log,
    Sqrt,
}

unsafe extern "C" {
    safe fn cexp(z: Complex) -> Complex;
    safe fn clog(z: Complex) -> Complex;
    safe fn csqrt(z: Complex) -> Complex;
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Quotient, Self::Exp, Self::Log, Self::Sqrt];

    /// Only the quotient reads `w`. It is `None` where R might scale the parts, or warn.
    #[inline]
    pub fn apply(self, z: Complex, w: Complex) -> Option<Complex> {
        let is_moderate = |part: f64| part == 0.0 || (1e-70..1e70).contains(&part.abs());
        let result = match self {
            Self::Quotient if [z.0, z.1, w.0, w.1].into_iter().all(is_moderate) => quotient(z, w),
            Self::Quotient => return None,
            Self::Exp => cexp(z),
            Self::Log => clog(z),
            Self::Sqrt => csqrt(z),
        };
        ([z.0, z.1, result.0, result.1]
            .iter()
            .all(|part| part.is_finite()))
        .then_some(result)
    }

    /// The first call has R run its own.
    pub fn is_like_rs(self) -> Attempt<bool> {
        static VERDICTS: [OnceLock<bool>; 4] = [const { OnceLock::new() }; 4];
        let verdict = &VERDICTS[self as usize];
        match verdict.get() {
            Some(&is_alike) => Ok(is_alike),
            None => without_finalizers(|| self.trial())
                .map(|is_alike| *verdict.get_or_init(|| is_alike)),
        }
    }

    fn trial(self) -> Attempt<bool> {
        let parts = [0.0, -0.0, 0.3, -0.3, 1.7, -23.9];
        let numbers = || {
            parts
                .iter()
                .flat_map(|&real| parts.map(|imaginary| Complex(real, imaginary)))
        };
        let divisors = if self == Self::Quotient {
            usize::MAX
        } else {
            1
        };
        let pairs = numbers().flat_map(|z| numbers().take(divisors).map(move |w| [z, w]));
        let pairs: Vec<_> = pairs.filter(|&[z, w]| self.apply(z, w).is_some()).collect();
        let side = |side: usize| {
            let numbers: Vec<_> = pairs.iter().map(|pair| pair[side]).collect();
            vector(kind::COMPLEX, &numbers).map(Protected::new)
        };
        let (z, w) = (side(0)?, side(1)?);
        let results = match self {
            Self::Quotient => session().call("/", &[*z, *w])?,
            Self::Exp => session().call("exp", &[*z])?,
            Self::Log => session().call("log", &[*z])?,
            Self::Sqrt => session().call("sqrt", &[*z])?,
        };
        let bits = |z: Complex| [z.0.to_bits(), z.1.to_bits()];
        let ours = pairs.iter().filter_map(|&[z, w]| self.apply(z, w));
        Ok(ours.map(bits).eq(results.slice().iter().copied().map(bits)))
    }
}

/// Smith's method, which divides through by the larger part of the divisor.
#[inline]
fn quotient(Complex(a, b): Complex, Complex(c, d): Complex) -> Complex {
    if c.abs() < d.abs() {
        let ratio = c / d;
        let divisor = c * ratio + d;
        Complex((a * ratio + b) / divisor, (b * ratio - a) / divisor)
    } else {
        let ratio = d / c;
        let divisor = d * ratio + c;
        Complex((b * ratio + a) / divisor, (b - a * ratio) / divisor)
    }
}
