//! The maths functions. They call the routines that R does, so the last bit is R's.

use gnur::Instr;
use native::{Condition, Effect, Type, UnaryOp, Value};

use super::Arguments;
use super::elementwise::{Attributes, elementwise};
use crate::frames::Role;
use crate::lift::{Lift, Lifter, Val, field, unsupported};
use crate::r;
use crate::run::Run;
use crate::types::Element;

/// Declares C functions of doubles, which generated code knows only by address.
macro_rules! routines {
    ($($name:ident)*) => {
        unsafe extern "C" { $(pub fn $name();)* }
    };
}
pub(super) use routines;

#[allow(clashing_extern_declarations)]
pub mod c {
    super::routines! {
        exp expm1 log log2 log10 log1p cos sin tan acos asin atan atan2 cosh sinh tanh acosh asinh atanh cospi sinpi hypot
        Rf_gammafn Rf_lgammafn Rf_digamma Rf_trigamma Rf_beta Rf_lbeta Rf_choose Rf_lchoose Rf_fround Rf_fprec
    }
}

/// A C function of doubles, and then of flags.
#[derive(Clone, Copy)]
pub struct Routine(pub unsafe extern "C" fn(), pub Warns);

/// When a routine may warn by itself. Apart from that, a NaN result is how it reports trouble.
#[derive(Clone, Copy, PartialEq)]
pub enum Warns {
    Never,
    /// Only if an argument is negative, tiny or huge.
    AtExtremes,
    /// The same, where the first argument may be any number.
    AtExtremeParameters,
    /// The same, where the first argument must be whole.
    UnlessCounting,
    Unpredictably,
}

/// A function of one number.
pub fn unary(l: &mut Lifter, a: &Arguments, routine: Routine) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::First, move |l, v| {
        apply(l, routine, v, &[])
    })
}

/// No series stands in for the C library's routine this far from zero.
pub const SERIES_BELOW: f64 = 1e-5;

/// Whether R takes this function from a short series near zero, except where its VM has a bare number.
pub fn has_series(name: &str) -> bool {
    const R_4_6: i32 = 4 << 16 | 6 << 8;
    r::ffi::rbc_r_version() >= R_4_6
        && matches!(
            name,
            "exp" | "expm1" | "log1p" | "cos" | "sin" | "tan" | "asin" | "atan"
        )
}

/// One of the C library's functions of one number.
pub fn elementary(l: &mut Lifter, a: &Arguments, name: &str, routine: Routine) -> Lift<Val> {
    let x = a.at(0)?;
    let is_instruction = matches!(
        l.top().unit.at(l.top().position),
        Instr::Exp { .. } | Instr::Math1 { .. }
    );
    // R does not compile the defaults of arguments.
    let is_compiled = l
        .state
        .activations
        .iter()
        .all(|code| code.role != Role::Default);
    if !has_series(name) || (x.ty.is_unnamed_number() && is_instruction && is_compiled) {
        return unary(l, a, routine);
    }
    elementwise(l, &[x], Attributes::First, move |l, v| {
        let x = l.as_double(v[0])?;
        let size = l.b.unary(UnaryOp::Abs, x);
        let (is_small, is_not_zero) = (
            l.is_double(size, Condition::Lt, SERIES_BELOW),
            l.is_double(size, Condition::Gt, 0.0),
        );
        let is_near_zero = l.b.and(is_small, is_not_zero);
        l.guard_not(is_near_zero)?;
        apply(l, routine, v, &[])
    })
}

/// A function of two.
pub fn binary(l: &mut Lifter, a: &Arguments, routine: Routine) -> Lift<Val> {
    elementwise(l, &[a.at(0)?, a.at(1)?], Attributes::First, move |l, v| {
        apply(l, routine, v, &[])
    })
}

/// `factorial()` and `lfactorial()`.
pub fn factorial(l: &mut Lifter, a: &Arguments, routine: Routine) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::First, move |l, v| {
        let (x, one) = (l.as_double(v[0])?, l.b.f64(1.0));
        let next = Val::double(l.b.add(x, one));
        apply(l, routine, &[next], &[])
    })
}

pub fn sqrt(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::First, |l, v| {
        let x = l.as_double(v[0])?;
        let is_negative = l.is_double(x, Condition::Lt, 0.0);
        l.guard_not(is_negative)?;
        Ok(Val::double(l.b.unary(UnaryOp::Sqrt, x)))
    })
}

pub fn log(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let natural = Routine(c::log, Warns::Never);
    let Some(base) = a.get("base") else {
        return unary(l, a, natural);
    };
    match base.constant_number() {
        Some(2.0) => unary(l, a, Routine(c::log2, Warns::Never)),
        Some(10.0) => unary(l, a, Routine(c::log10, Warns::Never)),
        Some(number) if number > 1.0 && number.is_finite() => {
            elementwise(l, &[a.at(0)?, base], Attributes::First, move |l, v| {
                let (x, base) = (
                    apply(l, natural, &v[..1], &[])?,
                    apply(l, natural, &v[1..], &[])?,
                );
                Ok(Val::double(l.b.div(x.value(), base.value())))
            })
        }
        _ => unsupported(),
    }
}

/// `floor()`, `ceiling()`, `trunc()` and `round()`. What type they give an integer depends on R.
pub fn to_whole(l: &mut Lifter, a: &Arguments, op: UnaryOp, name: &'static str) -> Lift<Val> {
    let x = a.at(0)?;
    if x.ty.element() != Some(Element::Double) && !gives_doubles(name)? {
        return if x.ty.element() == Some(Element::Integer) {
            Ok(x)
        } else {
            unsupported()
        };
    }
    let mut whole = [elementwise(l, &[x], Attributes::First, move |l, v| {
        let x = l.as_double(v[0])?;
        Ok(Val::double(l.b.unary(op, x)))
    })?];
    l.wager(&mut whole)?;
    Ok(whole[0])
}

pub fn round(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    match a.get("digits") {
        None => to_whole(l, a, UnaryOp::Nearest, "round"),
        Some(_) => to_digits(l, a, c::Rf_fround),
    }
}

/// `round()` and `signif()` of doubles.
pub fn to_digits(l: &mut Lifter, a: &Arguments, routine: unsafe extern "C" fn()) -> Lift<Val> {
    let (x, digits) = (a.at(0)?, a.number(l, "digits")?);
    if x.ty.element() != Some(Element::Double) {
        return unsupported();
    }
    if let Some(length) = l.length(&digits) {
        l.guard_is(length, Condition::Gt, 0)?;
    }
    elementwise(l, &[x, digits], Attributes::First, move |l, v| {
        apply(l, Routine(routine, Warns::Never), v, &[])
    })
}

pub fn sign(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    if a.at(0)?.ty.element() != Some(Element::Double) && !gives_doubles("sign")? {
        return unsupported();
    }
    elementwise(l, &[a.at(0)?], Attributes::First, |l, v| {
        let x = l.as_double(v[0])?;
        let mut sign = x;
        for (condition, value) in [
            (Condition::Gt, 1.0),
            (Condition::Lt, -1.0),
            (Condition::Eq, 0.0),
        ] {
            let (applies, value) = (l.is_double(x, condition, 0.0), l.b.f64(value));
            sign = l.b.select(applies, value, sign);
        }
        Ok(Val::double(sign))
    })
}

fn gives_doubles(name: &str) -> Lift<bool> {
    let one = r::Protected::new(r::vector(r::kind::INTEGER, &[1])?);
    Ok(r::session().call(name, &[*one])?.kind() == r::kind::DOUBLE)
}

/// Calls a routine on scalars. R is left whatever would warn, and NA meeting NaN.
pub fn apply(
    l: &mut Lifter,
    Routine(routine, warns): Routine,
    operands: &[Val],
    flags: &[Value],
) -> Lift<Val> {
    let numbers = operands
        .iter()
        .map(|&operand| l.as_double(operand))
        .collect::<Lift<Vec<_>>>()?;
    let flags: Vec<_> = flags
        .iter()
        .map(|&flag| l.b.convert(Type::I32, flag))
        .collect();
    let call = |l: &mut Lifter, effect| {
        let arguments = [&numbers[..], &flags].concat();
        l.call_plain(routine as _, Type::F64, effect, &arguments)
    };
    let result = match warns {
        Warns::Never => call(l, Effect::Pure),
        Warns::Unpredictably => call_with_handler(l, routine, &numbers, &flags)?,
        _ if l.is_speculative() => {
            for is_safe in safe_from_warnings(l, warns, &numbers) {
                l.guard(is_safe)?;
            }
            call(l, Effect::Private)
        }
        _ => {
            let (conditions, truth) = (safe_from_warnings(l, warns, &numbers), l.b.bool(true));
            let is_safe = conditions.into_iter().fold(truth, |a, b| l.b.and(a, b));
            let usual = l.choose(is_safe, false, &numbers[..1], |l| {
                Ok(vec![call(l, Effect::Private)])
            })?;
            let may_warn = l.b.not(is_safe);
            l.choose(may_warn, true, &usual, |l| {
                Ok(vec![call_with_handler(l, routine, &numbers, &flags)?])
            })?[0]
        }
    };
    let mut is_trouble = l.is_nan(result);
    if l.is_speculative() {
        l.guard_not(is_trouble)?;
        return Ok(Val::double(result));
    }
    // A missing first argument comes back as it is, unless another is missing too.
    let is_missing = l.is_nan(numbers[0]);
    let is_known = l.b.not(is_missing);
    is_trouble = l.b.and(is_trouble, is_known);
    for &other in &numbers[1..] {
        let is_nan = l.is_nan(other);
        is_trouble = l.b.or(is_trouble, is_nan);
    }
    l.guard_not(is_trouble)?;
    Ok(Val::double(l.b.select(is_missing, numbers[0], result)))
}

/// Conditions that together keep a routine from warning.
fn safe_from_warnings(l: &mut Lifter, warns: Warns, numbers: &[Value]) -> Vec<Value> {
    if warns == Warns::UnlessCounting {
        return vec![l.is_whole(numbers[0])];
    }
    let first = if warns == Warns::AtExtremes { 0 } else { 1 };
    let bounds = [(Condition::Gt, 1e-100), (Condition::Lt, 1e100)];
    let moderate = |&number| bounds.map(|(condition, bound)| l.is_double(number, condition, bound));
    numbers[first..].iter().flat_map(moderate).collect()
}

fn call_with_handler(
    l: &mut Lifter,
    routine: unsafe extern "C" fn(),
    numbers: &[Value],
    flags: &[Value],
) -> Lift<Value> {
    let flags = flags.iter().map(|&flag| l.b.convert(Type::I64, flag));
    let doubles = numbers.iter().map(|&number| Val::double(number));
    let operands: Vec<_> = doubles.chain(flags.map(Val::integer)).collect();
    let arguments = [l.int(routine as usize as i64), l.int(numbers.len() as i64)];
    l.try_call(call_quietly as _, &operands, &arguments)?;
    l.note_quiet_call();
    let bits = l.load_field(field::RESULT + 8);
    Ok(l.b.bitcast(Type::F64, bits))
}

/// Calls a routine on the `count` doubles in `spill` and the flags after them. It fails if the
/// routine warns.
extern "C" fn call_quietly(run: &mut Run, routine: *const (), count: usize) -> i64 {
    run.helper(|run| {
        let mut numbers = [0, 1, 2, 3].map(|index| run.spill[index].bits);
        let flags = [count, count + 1].map(|index| run.spill[index].bits as i32);
        run.count_call();
        if !run.poll()? {
            return Ok(None);
        }
        run.protect();
        let places = [numbers.as_mut_ptr() as u64, flags.as_ptr() as u64];
        let arguments = [routine as u64, count as u64, places[0], places[1]];
        // SAFETY: The routine takes `count` doubles and at most two flags.
        let result =
            r::without_finalizers(|| unsafe { r::quietly(r::ffi::rbc_call_routine, arguments) })?;
        run.result.bits = numbers[0];
        Ok(result.map(|_| 1))
    })
}
