//! Densities, probabilities, quantiles and random draws, on R's own routines and generators.

use native::{BinaryOp, Condition, Effect, Type, Value};

use super::elementwise::{Attributes, elementwise};
use super::maths::{self, Routine};
use super::{Arguments, logic};
use crate::lift::{Lift, Lifter, Val, field, unsupported};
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
        Rf_dnbinom Rf_pnbinom Rf_qnbinom Rf_rnbinom R_unif_index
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
    let operands = [vec![a.at(0)?], parameters_of(l, a, parameters)?].concat();
    let mut flag = |&(name, default): &(&str, bool)| match a.get(name) {
        Some(flag) => logic::condition(l, flag),
        None => Ok(l.b.bool(default)),
    };
    let flags = flags.iter().map(&mut flag).collect::<Lift<Vec<_>>>()?;
    elementwise(l, &operands, Attributes::First, move |l, v| {
        maths::apply(l, routine, v, &flags)
    })
}

/// An `r` function.
pub fn draw(
    l: &mut Lifter,
    a: &Arguments,
    routine: unsafe extern "C" fn(),
    parameters: &str,
    drawn: Drawn,
) -> Lift<Val> {
    let parameters = parameters_of(l, a, parameters)?;
    if a.at(0)?.constant_number() != Some(1.0)
        || !parameters.iter().all(|parameter| parameter.ty.is_number())
    {
        return unsupported();
    }
    let numbers = parameters
        .iter()
        .map(|&parameter| l.as_double(parameter))
        .collect::<Lift<Vec<_>>>()?;
    if drawn == Drawn::Count {
        let is_modest = l.is_double(numbers[0], Condition::Lt, 1e9);
        l.guard(is_modest)?;
    }
    start_drawing(l)?;
    let result = l.call_plain(routine as _, Type::F64, Effect::Private, &numbers);
    // Bad parameters give NaN, and draw nothing.
    let is_nan = l.is_nan(result);
    l.guard_not(is_nan)?;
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

/// `sample.int(n, 1)` and `sample(x, 1)`.
pub fn sample_one(l: &mut Lifter, a: &Arguments, may_be_vector: bool) -> Lift<Val> {
    let (population, size) = (a.at(0)?, a.at(1)?);
    a.flag("replace", false)?;
    if size.constant_number() != Some(1.0)
        || population.ty.element() == Some(Element::Logical) && population.ty.is_scalar()
    {
        return unsupported();
    }
    let is_vector = match population.ty {
        Ty::Range { .. } => true,
        Ty::Vector(element, shape)
            if !shape.labelled && !matches!(element, Element::List | Element::Complex) =>
        {
            true
        }
        ty if ty.is_number() => false,
        _ => return unsupported(),
    };
    if is_vector && !may_be_vector {
        return unsupported();
    }
    let count = if is_vector {
        l.length(&population).expect("it is a vector")
    } else {
        l.as_count(population)?
    };
    // A single number stands for a range, and past ten million R takes another route.
    let least = if is_vector && population.ty.is_numeric() {
        2
    } else {
        1
    };
    let above = l.with(count, BinaryOp::Sub, least);
    let is_usual = l.is(above, Condition::Below, 10_000_000 - least);
    l.guard(is_usual)?;
    let index = draw_index(l, count)?;
    l.side_effect(None);
    Ok(if is_vector {
        l.element(&population, index)
    } else {
        Val::integer(l.with(index, BinaryOp::Add, 1))
    })
}

/// A random index below `count`, from 0.
pub fn draw_index(l: &mut Lifter, count: Value) -> Lift<Value> {
    start_drawing(l)?;
    let count = l.b.convert(Type::F64, count);
    let index = l.call_plain(c::R_unif_index as _, Type::F64, Effect::Private, &[count]);
    Ok(l.b.convert(Type::I64, index))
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

/// The parameters as R's C code takes them. It takes a `rate` as its reciprocal, the `scale`.
fn parameters_of(l: &mut Lifter, a: &Arguments, parameters: &str) -> Lift<Vec<Val>> {
    let names = parameters
        .split_whitespace()
        .filter_map(|parameter| parameter.split('=').next());
    let has_rate = parameters.contains("rate");
    let mut values = Vec::new();
    for name in names.filter(|&name| !(has_rate && name == "scale")) {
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
