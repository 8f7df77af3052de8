//! Densities, probabilities, quantiles and random draws, on R's own routines and generators.

use native::{Condition, Effect, Type};

use super::algorithms::{draws, require};
use super::elementwise::{Attributes, elementwise};
use super::maths::{self, Routine};
use super::{Arguments, logic};
use crate::lift::{Lift, Lifter, Val, field, unsupported};
use crate::r::generator::distributions::{Routine as Draw, quickest};
use crate::run;
use crate::types::{Element, Ty};

pub mod c {
    super::maths::routines! {
        Rf_dnorm4 Rf_pnorm5 Rf_qnorm5 Rf_rnorm Rf_dunif Rf_punif Rf_qunif Rf_runif
        Rf_dexp Rf_pexp Rf_qexp Rf_rexp Rf_dgamma Rf_pgamma Rf_qgamma Rf_rgamma
        Rf_dbeta Rf_pbeta Rf_qbeta Rf_rbeta Rf_dlnorm Rf_plnorm Rf_qlnorm Rf_rlnorm
        Rf_dlogis Rf_plogis Rf_qlogis Rf_rlogis Rf_dcauchy Rf_pcauchy Rf_qcauchy Rf_rcauchy
        Rf_dweibull Rf_pweibull Rf_qweibull Rf_rweibull Rf_dchisq Rf_pchisq Rf_qchisq Rf_rchisq
        Rf_dt Rf_pt Rf_qt Rf_rt Rf_df Rf_pf Rf_qf Rf_rf Rf_dbinom Rf_pbinom Rf_qbinom Rf_rbinom
        Rf_dpois Rf_ppois Rf_qpois Rf_rpois Rf_dgeom Rf_pgeom Rf_qgeom Rf_rgeom
        Rf_dnbinom Rf_pnbinom Rf_qnbinom Rf_rnbinom Rf_dnbinom_mu Rf_pnbinom_mu Rf_qnbinom_mu Rf_rnbinom_mu
    }
}

/// What a draw gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Drawn {
    Double,
    /// An integer, as long as the parameters are modest.
    Count,
    /// An integer, or a double if it is too large for one.
    AnyCount,
}

/// A `d`, `p` or `q` function. `parameters` are the distribution's, as the table writes them.
pub fn evaluate(
    l: &mut Lifter,
    a: &Arguments,
    routine: Routine,
    parameters: &str,
    flags: &[(&str, bool)],
) -> Lift<Val> {
    let routine = Routine(by_mean(a, routine.0), routine.1);
    let operands = [vec![a.at(0)?], parameters_of(l, a, parameters)?].concat();
    let mut flag = |&(name, default): &(&str, bool)| match a.get(name) {
        Some(flag) if is_flag(&flag) => logic::condition(l, flag),
        Some(_) => unsupported(),
        None => Ok(l.b.bool(default)),
    };
    let flags = flags.iter().map(&mut flag).collect::<Lift<Vec<_>>>()?;
    let is_normal = std::ptr::fn_addr_eq(routine.0, c::Rf_dnorm4 as unsafe extern "C" fn());
    // On other processors, R's C compiler fuses the formula's steps.
    if is_normal
        && l.b.as_int(flags[0]) == Some(1)
        && l.is_speculative()
        && cfg!(target_arch = "x86_64")
    {
        return elementwise(l, &operands, Attributes::First, normal_log_density);
    }
    elementwise(l, &operands, Attributes::First, move |l, v| {
        maths::apply(l, routine, v, &flags)
    })
}

/// R reads these flags as integers, which agrees with a condition only for these values.
fn is_flag(flag: &Val) -> bool {
    flag.ty.element() == Some(Element::Logical) || matches!(flag.constant_number(), Some(0.0 | 1.0))
}

/// Most likelihoods have this. Written out, it takes the logarithm of a fixed `sd` only once.
fn normal_log_density(l: &mut Lifter, operands: &[Val]) -> Lift<Val> {
    const LOG_ROOT_TWO_PI: f64 = 0.918_938_533_204_672_8;
    let (x, mean) = (l.as_double(operands[0])?, l.as_double(operands[1])?);
    let (sd, distance) = (l.as_double(operands[2])?, l.b.sub(x, mean));
    let (z, half, constant) = (
        l.b.div(distance, sd),
        l.b.f64(0.5),
        l.b.f64(LOG_ROOT_TWO_PI),
    );
    let half_z = l.b.mul(half, z);
    let square = l.b.mul(half_z, z);
    let log_sd = l.call_plain(maths::c::log as _, Type::F64, Effect::Pure, &[sd]);
    let partial = l.b.add(constant, square);
    let total = l.b.add(partial, log_sd);
    // Each of R's special cases makes this NaN or huge.
    let is_usual = l.is_double(total, Condition::Lt, 1e300);
    l.guard(is_usual)?;
    Ok(Val::double(l.b.unary(native::UnaryOp::Neg, total)))
}

/// An `r` function.
pub fn draw(
    l: &mut Lifter,
    a: &Arguments,
    routine: unsafe extern "C" fn(),
    parameters: &str,
    drawn: Drawn,
) -> Lift<Val> {
    let (names, routine) = (names_in(a, parameters), by_mean(a, routine));
    let is_unbounded_count = drawn == Drawn::AnyCount;
    // Given `mu`, `rnbinom()` gives doubles.
    let drawn = a.get("mu").map_or(drawn, |_| Drawn::Double);
    let parameters = parameters_of(l, a, parameters)?;
    if a.at(0)?.constant_number() != Some(1.0)
        || !parameters.iter().all(|parameter| parameter.ty.is_number())
    {
        let named: Vec<_> = names.zip(parameters).collect();
        return draws::several(l, a.at(0)?, routine, &named, drawn);
    }
    let numbers = parameters
        .iter()
        .map(|&parameter| l.as_double(parameter))
        .collect::<Lift<Vec<_>>>()?;
    if drawn == Drawn::Count {
        let is_modest = l.is_double(numbers[0], Condition::Lt, 1e9);
        l.guard(is_modest)?;
    }
    for (name, &number) in names.zip(&numbers) {
        // Beyond these bounds, the draws that these are made of may meet as 0 / 0 or overflow.
        let least = match name {
            "df" | "df1" | "df2" => 0.1,
            "shape1" | "shape2" => 1e-100,
            _ if is_unbounded_count => 1e-100,
            _ => continue,
        };
        for (condition, bound) in [(Condition::Ge, least), (Condition::Le, 1e100)] {
            let is_moderate = l.is_double(number, condition, bound);
            l.guard(is_moderate)?;
        }
    }
    start_drawing(l)?;
    // SAFETY: It is a function of one or two doubles.
    let routine = quickest(unsafe { std::mem::transmute::<unsafe extern "C" fn(), Draw>(routine) });
    let result = l.call_plain(routine as _, Type::F64, Effect::Private, &numbers);
    // Otherwise only bad parameters give NaN, and they draw nothing.
    let is_number = l.b.compare(Condition::Eq, result, result);
    l.guard_outcome(is_number)?;
    l.side_effect(None);
    Ok(match drawn {
        Drawn::Double => Val::double(result),
        Drawn::Count => Val::integer(l.b.convert(Type::I64, result)),
        Drawn::AnyCount => {
            let is_large = l.is_double(result, Condition::Gt, i32::MAX.into());
            let (double, integer) = (
                l.int(Ty::DOUBLE.tag() as i64),
                l.int(Ty::INTEGER.tag() as i64),
            );
            Val::new(Ty::Number, &[result, l.b.select(is_large, double, integer)])
        }
    })
}

/// Call this before any draw.
pub fn start_drawing(l: &mut Lifter) -> Lift<()> {
    let is_drawing = l.load_field(field::IS_DRAWING);
    let is_idle = l.is(is_drawing, Condition::Eq, 0);
    l.choose(is_idle, true, &[], |l| {
        l.try_call(run::start_drawing as _, &[], &[])
            .map(|_| Vec::new())
    })?;
    Ok(())
}

/// The negative binomial has routines of its own for when it is given `mu` in place of `prob`.
fn by_mean(a: &Arguments, routine: unsafe extern "C" fn()) -> unsafe extern "C" fn() {
    let pairs: [[unsafe extern "C" fn(); 2]; 4] = [
        [c::Rf_dnbinom, c::Rf_dnbinom_mu],
        [c::Rf_pnbinom, c::Rf_pnbinom_mu],
        [c::Rf_qnbinom, c::Rf_qnbinom_mu],
        [c::Rf_rnbinom, c::Rf_rnbinom_mu],
    ];
    let pair = pairs
        .iter()
        .find(|pair| std::ptr::fn_addr_eq(pair[0], routine));
    pair.filter(|_| a.get("mu").is_some())
        .map_or(routine, |pair| pair[1])
}

fn names_in<'a>(a: &Arguments, parameters: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let unused = if a.get("mu").is_some() { "prob" } else { "mu" };
    let parameters = parameters.split_whitespace();
    parameters
        .filter_map(|parameter| parameter.split('=').next())
        .filter(move |&name| name != unused)
}

/// The parameters as R's C code takes them. It takes a `rate` as its reciprocal, the `scale`.
fn parameters_of(l: &mut Lifter, a: &Arguments, parameters: &str) -> Lift<Vec<Val>> {
    require(a.get("mu").is_none() || a.get("prob").is_none())?;
    let has_rate = parameters.contains("rate");
    let mut values = Vec::new();
    for name in names_in(a, parameters).filter(|&name| !(has_rate && name == "scale")) {
        values.push(match (name, a.get("rate"), a.get("scale")) {
            ("rate", Some(_), Some(_)) => return unsupported(),
            ("rate", None, Some(scale)) => scale,
            ("rate", ..) => {
                let rate = a.number(l, name)?;
                elementwise(l, &[rate], Attributes::First, |l, v| {
                    let (one, rate) = (l.b.f64(1.0), l.as_double(v[0])?);
                    Ok(Val::double(l.b.div(one, rate)))
                })?
            }
            _ => a.number(l, name)?,
        });
    }
    Ok(values)
}
