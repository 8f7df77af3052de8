//! Draws from the commonest distributions, step for step as R makes them. Whatever is rare or
//! unusual goes to R's own routine. The generator is ready.

use std::f64::consts::LN_2;

use bulk::twister::{Twister, fraction};
use bulk::with_wide_registers;

use super::sharing::twister;

/// One of R's routines for a draw. Every supported ABI lets it ignore the second parameter.
pub type Routine = extern "C" fn(f64, f64) -> f64;

#[allow(
    clashing_extern_declarations,
    reason = "the lifter declares these only for their addresses"
)]
pub mod c {
    unsafe extern "C" {
        pub safe fn Rf_runif(min: f64, max: f64) -> f64;
        pub safe fn Rf_rnorm(mean: f64, sd: f64) -> f64;
        pub safe fn Rf_rexp(scale: f64, _: f64) -> f64;
        pub safe fn Rf_rgamma(shape: f64, scale: f64) -> f64;
        pub safe fn Rf_rlnorm(log_mean: f64, log_sd: f64) -> f64;
        pub safe fn Rf_rbeta(first_shape: f64, second_shape: f64) -> f64;
        pub safe fn Rf_rweibull(shape: f64, scale: f64) -> f64;
        pub safe fn Rf_rbinom(size: f64, probability: f64) -> f64;
        pub safe fn Rf_rpois(mean: f64, _: f64) -> f64;
        pub safe fn Rf_qnorm5(p: f64, mean: f64, sd: f64, is_lower: i32, is_log: i32) -> f64;
    }
}

/// How many draws are worked on at once.
const BATCH: usize = 128;
/// Parameters within this cannot overflow.
const MODERATE: f64 = 1e300;

/// Our routine for the same draws, if there is one.
pub fn quickest(routine: Routine) -> Routine {
    let pairs: [[Routine; 2]; 4] = [
        [c::Rf_runif, uniform],
        [c::Rf_rnorm, normal],
        [c::Rf_rexp, exponential],
        [c::Rf_rbinom, binomial],
    ];
    let pair = pairs.into_iter().find(|pair| is(pair[0], routine));
    pair.map_or(routine, |pair| pair[1])
}

fn is(routine: Routine, other: Routine) -> bool {
    std::ptr::fn_addr_eq(routine, other)
}

pub fn one(routine: Routine, first: f64, second: f64) -> f64 {
    quickest(routine)(first, second)
}

/// Fills `out` with draws. The parameters, which are not empty, are recycled.
pub fn fill(routine: Routine, [first, second]: [&[f64]; 2], out: &mut [f64]) {
    let length = out.len();
    match (twister().filter(|_| length >= 8), first, second) {
        (Some(twister), &[min], &[max]) if is(routine, c::Rf_runif) && is_interval(min, max) => {
            with_wide_registers(
                length,
                #[inline(always)]
                || twister.fill(out, |word| step(max - min, fraction(word), min)),
            );
        }
        (Some(twister), means, deviations)
            if is(routine, c::Rf_rnorm)
                && means.iter().all(|&mean| is_spread(mean, 1.0))
                && deviations.iter().all(|&sd| is_spread(0.0, sd)) =>
        {
            (out.chunks_mut(BATCH)).for_each(|batch| standard_normals(twister, batch));
            recycle([means, deviations], out, |z, mean, sd| {
                *z = step(sd, *z, mean)
            });
        }
        _ => {
            let routine = quickest(routine);
            recycle([first, second], out, |to, a, b| *to = routine(a, b));
        }
    }
}

/// The same for a distribution of counts, whose parameters keep them within R's integers.
pub fn fill_counts(routine: Routine, parameters: [&[f64]; 2], out: &mut [i32]) {
    let routine = quickest(routine);
    recycle(parameters, out, |to, a, b| *to = routine(a, b) as i32);
}

#[inline(always)]
fn recycle<T>(parameters: [&[f64]; 2], out: &mut [T], set: impl Fn(&mut T, f64, f64)) {
    if let [&[a], &[b]] = parameters {
        return out.iter_mut().for_each(|to| set(to, a, b));
    }
    let [first, second] = parameters.map(|values| values.iter().cycle());
    (out.iter_mut().zip(first.zip(second))).for_each(|(to, (&a, &b))| set(to, a, b));
}

/// `a * b + c`, which C's compilers fuse where every processor can.
#[inline(always)]
fn step(a: f64, b: f64, c: f64) -> f64 {
    match cfg!(target_arch = "aarch64") {
        true => a.mul_add(b, c),
        false => a * b + c,
    }
}

#[inline(always)]
fn is_interval(min: f64, max: f64) -> bool {
    min < max && max - min < MODERATE
}

extern "C" fn uniform(min: f64, max: f64) -> f64 {
    match twister().filter(|_| is_interval(min, max)) {
        Some(twister) => step(max - min, twister.uniform(), min),
        None => c::Rf_runif(min, max),
    }
}

#[inline(always)]
fn is_spread(mean: f64, sd: f64) -> bool {
    sd > 0.0 && mean.abs() + sd < MODERATE
}

extern "C" fn normal(mean: f64, sd: f64) -> f64 {
    let Some(twister) = twister().filter(|_| is_spread(mean, sd)) else {
        return c::Rf_rnorm(mean, sd);
    };
    let p = probability([twister.word(), twister.word()]);
    let z = match is_central(p) {
        true => central_quantile(p),
        false => c::Rf_qnorm5(p, 0.0, 1.0, 1, 0),
    };
    step(sd, z, mean)
}

fn standard_normals(twister: &mut Twister, out: &mut [f64]) {
    let (mut words, mut tails, mut count) = ([[0; 2]; BATCH], [0u8; BATCH], 0);
    let words = &mut words[..out.len()];
    with_wide_registers(
        out.len(),
        #[inline(always)]
        || {
            twister.fill(words.as_flattened_mut(), |word| word);
            std::iter::zip(&mut *out, &*words)
                .for_each(|(z, &pair)| *z = central_quantile(probability(pair)));
        },
    );
    // Listing the tails first spares a branch that nothing could predict.
    for (at, &pair) in words.iter().enumerate() {
        tails[count % BATCH] = at as u8;
        count += usize::from(!is_central(probability(pair)));
    }
    for at in tails[..count].iter().map(|&at| usize::from(at)) {
        out[at] = c::Rf_qnorm5(probability(words[at]), 0.0, 1.0, 1, 0);
    }
}

/// One word gives the first 27 bits, and another the rest.
#[inline(always)]
fn probability([coarse, fine]: [u32; 2]) -> f64 {
    (f64::from((coarse >> 5) as i32) + fraction(fine)) / f64::from(1 << 27)
}

#[inline(always)]
fn is_central(p: f64) -> bool {
    (p - 0.5).abs() <= 0.425
}

/// Wichura's ratio of polynomials (Applied Statistics 37, algorithm AS 241).
#[inline(always)]
fn central_quantile(p: f64) -> f64 {
    #[rustfmt::skip]
    #[allow(clippy::excessive_precision, reason = "they are as published")]
    const COEFFICIENTS: [[f64; 8]; 2] = [
        [
            2.5090809287301226727e3, 3.3430575583588128105e4, 6.7265770927008700853e4,
            4.5921953931549871457e4, 1.3731693765509461125e4, 1.9715909503065514427e3,
            1.3314166789178437745e2, 3.3871328727963666080,
        ],
        [
            5.2264952788528545610e3, 2.8729085735721942674e4, 3.9307895800092710610e4,
            2.1213794301586595867e4, 5.3941960214247511077e3, 6.8718700749205790830e2,
            4.2313330701600911252e1, 1.0,
        ],
    ];

    #[inline(always)]
    fn polynomial([first, rest @ ..]: [f64; 8], x: f64) -> f64 {
        rest.into_iter().fold(first, |sum, next| step(sum, x, next))
    }

    let q = p - 0.5;
    let x = step(-q, q, 0.180625);
    q * polynomial(COEFFICIENTS[0], x) / polynomial(COEFFICIENTS[1], x)
}

/// Ahrens and Dieter's algorithm SA (Communications of the ACM 15).
extern "C" fn exponential(scale: f64, _: f64) -> f64 {
    /// The multiples of log 2, each added to the last.
    const WHOLES: [f64; 32] = {
        let (mut sums, mut at) = ([0.0; 32], 1);
        while at < sums.len() {
            sums[at] = sums[at - 1] + LN_2;
            at += 1;
        }
        sums
    };

    let Some(twister) = twister().filter(|_| is_spread(0.0, scale)) else {
        return c::Rf_rexp(scale, 0.0);
    };
    let word = twister.word();
    if word & word.wrapping_sub(1) == 0 {
        twister.put_back();
        return c::Rf_rexp(scale, 0.0);
    }
    let zeros = word.leading_zeros();
    let (whole, rest) = (WHOLES[zeros as usize], fraction(word << zeros << 1));
    if rest <= LN_2 {
        return scale * (whole + rest);
    }
    // The least of as many draws as it takes terms for the series of 2 - 1 to reach the rest.
    let (mut least, mut term, mut sum, mut terms) = (twister.uniform(), LN_2, LN_2, 1.0);
    while rest > sum {
        least = least.min(twister.uniform());
        terms += 1.0;
        term *= LN_2 / terms;
        sum += term;
    }
    scale * step(least, LN_2, whole)
}

/// A single trial is drawn by inversion, with the rarer outcome last.
extern "C" fn binomial(size: f64, probability: f64) -> f64 {
    let rarer = probability.min(1.0 - probability);
    if let Some(twister) = twister().filter(|_| size == 1.0 && rarer > 0.0) {
        let word = twister.word();
        // Near 1, rounding may leave a gap where R draws again.
        if word < u32::MAX - 1 {
            let is_rarer = fraction(word) >= 1.0 - rarer;
            return f64::from(u8::from(is_rarer != (probability > 0.5)));
        }
        twister.put_back();
    }
    c::Rf_rbinom(size, probability)
}
