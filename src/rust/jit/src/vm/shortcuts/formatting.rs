//! Shortcuts for writing numbers, factors and dates as text.

use crate::vm::primitives::directives::Directive;
use smallvec::SmallVec;

use super::calendar::formatted;
use super::column::Class;
use super::generics::Generics;
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Setting, ffi, kind};
use crate::vm::primitives::sets::labels_of;
use crate::vm::primitives::writing::{Text, ascii, only_ascii, pad, written};
use crate::vm::primitives::{Primitive, text};
use crate::vm::value::Value;

/// The closures' own work is lost in that of R's C code on more numbers than this.
const LONGEST: usize = 1000;

static SPELLING: Generics =
    Generics::new(&[("as.character format", "factor ordered Date POSIXlt POSIXt")]);

/// The arguments in `...`, where R would call `as.character()` on factors and dates.
fn spelt_dots(call: &mut Call) -> Try<SmallVec<[Value; 8]>> {
    let values = call.force_dots()?;
    let spelt = |(_, value): (_, Value)| {
        if !value.has_class() {
            return Ok(value);
        }
        let x = call.column(value)?;
        call.rule_out_methods(&SPELLING)?;
        match x.class {
            Class::Factor | Class::Ordered => labels_of(value).map(Value::object),
            Class::Date => formatted(call, x, None),
            _ => None.or_decline(),
        }
    };
    values.into_iter().map(spelt).collect()
}

/// `paste()`, or `paste0()` if it has no separator.
pub fn paste(call: &mut Call, has_separator: bool) -> Try<Value> {
    // The options are forced before any method runs, and could change which that is.
    call.force_dots()?;
    let (first, mut options) = (
        usize::from(!has_separator),
        [Value::string(ffi::R_BlankString); 3],
    );
    for (option, parameter) in options[first..].iter_mut().zip(1..) {
        *option = call.force(parameter)?;
    }
    text::pasted(spelt_dots(call)?.into_iter(), options)
}

pub fn sprintf(call: &mut Call) -> Try<Value> {
    let format = call.force(0)?;
    let mut values = spelt_dots(call)?;
    values.insert(0, format);
    text::sprintf(&values)
}

fn require_decimal_point() -> Try<()> {
    Value::of(Setting::DecimalPoint.value())
        .as_string()
        .is_some_and(|point| point.bytes() == b".")
        .or_decline()
}

/// NULL, or a whole number up to the most.
fn count(call: &mut Call, parameter: usize, most: i32) -> Try<Option<i32>> {
    let value = call.foresee(parameter)?;
    (!value.is_null())
        .then(|| {
            value
                .as_whole()
                .filter(|count| (0..=most).contains(count))
                .or_decline()
        })
        .transpose()
}

/// What separates the thousands.
fn big_mark(call: &mut Call, parameter: usize) -> Try<Option<u8>> {
    match *only_ascii(call.foresee(parameter)?)? {
        [] => Ok(None),
        [mark @ (b',' | b'\'' | b' ')] => Ok(Some(mark)),
        _ => None.or_decline(),
    }
}

/// Marks the thousands of the number that has been written since `start`. The marks may take the
/// place of blanks before it.
fn mark_thousands(text: &mut Text, start: usize, mark: u8, takes_blanks: bool) {
    let first = start
        + text[start..]
            .iter()
            .take_while(|byte| !byte.is_ascii_digit())
            .count();
    let digits = text[first..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let marks = digits.saturating_sub(1) / 3;
    (1..=marks).for_each(|group| text.insert(first + digits - 3 * group, mark));
    let blanks = text[start..]
        .iter()
        .take_while(|&&byte| byte == b' ')
        .count();
    text.drain(start..start + if takes_blanks { blanks.min(marks) } else { 0 });
}

/// `format.default()`, for numbers.
pub fn format(call: &mut Call) -> Try<Value> {
    require_decimal_point()?;
    call.takes_only(1, &[1, 2, 3, 5, 7, 8])?;
    let x = plain(call.foresee(0)?)?;
    let (trims, scientific) = (call.foresee(1)?.as_flag().or_decline()?, call.foresee(7)?);
    let (digits, places, width) = (
        count(call, 2, 15)?,
        count(call, 3, 20)?,
        count(call, 5, 100)?,
    );
    let is_known = x.is_numeric()
        && (1..=LONGEST).contains(&x.length)
        && digits != Some(0)
        && places.is_some();
    (is_known && scientific.kind() == kind::LOGICAL && scientific.is_unboxed_number())
        .or_decline()?;
    let (mark, optional) = (big_mark(call, 8)?, |count: Option<i32>| {
        count.map_or_else(Value::null, Value::integer)
    });
    let [digits, places, width] = [digits, places, width].map(optional);
    let (justify, point) = (Value::integer(3), Value::of(Setting::DecimalPoint.value()));
    let given = [
        x.value,
        Value::logical(trims),
        digits,
        places,
        width,
        justify,
        Value::logical(true),
        scientific,
        point,
    ];
    let strings = plain(Primitive::run_internal(words().format, &given)?)?;
    let Some(mark) = mark else {
        return Ok(strings.value);
    };
    let marked = |at| {
        let mut text = Text::from_slice(ascii(strings.item(at))?);
        mark_thousands(&mut text, 0, mark, trims);
        Ok(text)
    };
    let texts = (0..strings.length).map(marked).collect::<Try<Vec<_>>>()?;
    let width = texts
        .iter()
        .map(Text::len)
        .max()
        .filter(|_| !trims)
        .unwrap_or(0);
    written(texts.len(), |at, text| {
        let start = text.len();
        text.extend_from_slice(&texts[at]);
        pad(text, start, width as i32, b' ');
        Ok(())
    })
}

/// `formatC()`, for whole numbers and for fixed decimals.
pub fn format_c(call: &mut Call) -> Try<Value> {
    require_decimal_point()?;
    call.takes_only(1, &[1, 2, 3, 4, 6])?;
    let x = plain(call.force(0)?)?;
    let (digits, width, format) = (count(call, 1, 15)?, count(call, 2, 100)?, call.foresee(3)?);
    let mut directive = Directive::default();
    only_ascii(call.foresee(4)?)?
        .iter()
        .all(|&flag| directive.take_flag(flag))
        .or_decline()?;
    directive.letter = match format.is_null() {
        true => (x.kind == kind::INTEGER).then_some(b'd').or_decline()?,
        false => *only_ascii(format)?
            .first()
            .filter(|_| format.sexp().length() == 1)
            .or_decline()?,
    };
    // The defaults of the others depend on each other.
    (directive.precision, directive.width) = match (directive.letter, digits, width) {
        (b'd', None, None) => (None, 1),
        (b'd', None, Some(width @ 1..)) => (None, width),
        (b'f', Some(digits), None | Some(1..)) => {
            (Some(digits as usize), width.unwrap_or(digits + 1))
        }
        _ => None.or_decline()?,
    };
    let mark = big_mark(call, 6)?;
    (1..=LONGEST).contains(&x.length).or_decline()?;
    written(x.length, |at, text| {
        let start = text.len();
        directive.append(text, x, at)?;
        mark.inspect(|&mark| mark_thousands(text, start, mark, true));
        Ok(())
    })
}
