//! Formats in the style of C's `printf`.
//!
//! `%d %i %u %x %X %o %c` take a `bool`, an `int` or a `long`; `%f %F %e %E %g %G %a %A` take a
//! `float` or a `double`; `%s` takes a `string`. Flags, a width and a precision, either of which may
//! be `*`, are C's. The argument's type gives its size, so `l`, `ll` and `z` change nothing.

use std::ffi::{c_char, c_int};
use std::fmt::Write;

use diagnostic::{Error, Result, limits};

use super::c;
use crate::Type;

/// Checks that `format` is well formed and suits arguments of these types.
pub fn check(format: &str, arguments: &[Type]) -> Result<()> {
    let mut wanted = Vec::new();
    for piece in pieces(format) {
        if let Piece::Field(field) = piece? {
            let stars = [field.width, field.precision]
                .into_iter()
                .filter(|&size| size == "*");
            wanted.extend(stars.map(|_| (field.text, 'd')));
            wanted.push((field.text, field.conversion));
        }
    }
    if wanted.len() != arguments.len() {
        let (wanted, given) = (wanted.len(), arguments.len());
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("the format takes {wanted} argument{plural}, not {given}");
        return Err(Error::wrong_type(message));
    }
    for (&(text, conversion), &ty) in wanted.iter().zip(arguments) {
        if let Err(needs) = suits(conversion, ty) {
            let message = format!("`{text}` in the format takes {needs}, not {}", ty.kind());
            return Err(Error::wrong_type(message));
        }
    }
    Ok(())
}

/// A value to format.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    /// A number or a `bool`, as a word.
    Number(Type, u64),
    Text(&'a str),
}

/// Room for what [`one_integer`] gives.
#[derive(Default)]
pub(crate) struct Digits {
    number: itoa::Buffer,
    character: [u8; 4],
}

/// What `%d` or `%c` alone gives. Scripts do this in loops, so it goes without a draft.
#[inline]
pub(crate) fn one_integer<'a>(
    format: &str,
    arguments: &[Argument],
    room: &'a mut Digits,
) -> Option<&'a str> {
    match (format, arguments) {
        (_, &[Argument::Number(ty, _)]) if ty.is_float() => None,
        ("%d", &[number @ Argument::Number(..)]) => Some(room.number.format(number.integer())),
        ("%c", &[code @ Argument::Number(..)]) => {
            Some(character(code.integer()).encode_utf8(&mut room.character))
        }
        _ => None,
    }
}

/// Appends what `format` gives for `arguments`.
pub(crate) fn write(text: &mut String, format: &str, arguments: &[Argument]) -> Result<()> {
    let misfit = || {
        let checked = check(
            format,
            &arguments.iter().map(|it| it.ty()).collect::<Vec<_>>(),
        );
        Error::runtime(
            &checked
                .expect_err("the arguments do not suit the format")
                .message,
        )
    };
    let mut rest = arguments.iter().copied();
    let mut next = |conversion| {
        rest.next()
            .filter(|it| suits(conversion, it.ty()).is_ok())
            .ok_or_else(misfit)
    };
    for piece in pieces(format) {
        match piece.map_err(|_| misfit())? {
            Piece::Text(plain) => text.push_str(plain),
            Piece::Field(field) => field.write(&mut next, text)?,
        }
        limits::STRING_BYTES.check(text.len())?;
    }
    if rest.len() == 0 {
        Ok(())
    } else {
        Err(misfit())
    }
}

impl Argument<'_> {
    fn ty(self) -> Type {
        match self {
            Self::Number(ty, _) => ty,
            Self::Text(_) => Type::String,
        }
    }

    fn integer(self) -> i64 {
        match self {
            Self::Number(ty, word) => c::integer(ty, word),
            Self::Text(_) => 0,
        }
    }
}

fn character(code: i64) -> char {
    let code = u32::try_from(code).ok().filter(|&code| code != 0);
    code.and_then(char::from_u32)
        .unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The error says what the conversion takes instead.
fn suits(conversion: char, ty: Type) -> Result<(), &'static str> {
    let (fits, needs) = match conversion {
        's' => (ty == Type::String, "a string"),
        'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' => (
            ty.is_integer() || ty == Type::Bool,
            "an int, a long or a bool",
        ),
        _ => (ty.is_float(), "a float or a double"),
    };
    fits.then_some(()).ok_or(needs)
}

const CONVERSIONS: &[u8] = b"dscfgeiuxXoFEGaA";

enum Piece<'a> {
    Text(&'a str),
    Field(Field<'a>),
}

struct Field<'a> {
    text: &'a str,
    flags: &'a str,
    /// Digits, `*` or nothing.
    width: &'a str,
    /// Likewise, without the point.
    precision: &'a str,
    conversion: char,
}

fn pieces(mut format: &str) -> impl Iterator<Item = Result<Piece<'_>>> {
    std::iter::from_fn(move || {
        let (piece, length) = match format.bytes().position(|byte| byte == b'%') {
            _ if format.is_empty() => return None,
            Some(0) if format.starts_with("%%") => (Ok(Piece::Text("%")), 2),
            Some(0) => match Field::parse(format) {
                Ok(field) => {
                    let length = field.text.len();
                    (Ok(Piece::Field(field)), length)
                }
                Err(error) => (Err(error), format.len()),
            },
            next => {
                let length = next.unwrap_or(format.len());
                (Ok(Piece::Text(&format[..length])), length)
            }
        };
        format = &format[length..];
        Some(piece)
    })
}

impl<'a> Field<'a> {
    fn parse(format: &'a str) -> Result<Self> {
        let span = |text: &'a str, belongs: fn(&u8) -> bool| {
            text.split_at(text.bytes().take_while(belongs).count())
        };
        let size = |text: &'a str| match text.strip_prefix('*') {
            Some(rest) => ("*", rest),
            None => span(text, u8::is_ascii_digit),
        };
        let (flags, rest) = span(&format[1..], |byte| {
            matches!(byte, b'-' | b'+' | b' ' | b'#' | b'0')
        });
        let (width, rest) = size(rest);
        let (precision, rest) = match rest.strip_prefix('.').map(size) {
            Some(("", rest)) => ("0", rest),
            given => given.unwrap_or(("", rest)),
        };
        let mut rest = span(rest, |byte| matches!(byte, b'l' | b'z')).1.chars();
        let conversion = rest.next();
        let text = &format[..format.len() - rest.as_str().len()];
        let known = |&c: &char| CONVERSIONS.iter().any(|&known| char::from(known) == c);
        let conversion = conversion.filter(known).ok_or_else(|| {
            Error::wrong_type(format!("`{}` is not a format", text.trim_end()))
                .note("write `%%` for a percent sign")
        })?;
        Ok(Self {
            text,
            flags,
            width,
            precision,
            conversion,
        })
    }

    /// `next` gives the next argument, if it suits a conversion.
    fn write<'v>(
        &self,
        next: &mut impl FnMut(char) -> Result<Argument<'v>>,
        text: &mut String,
    ) -> Result<()> {
        let mut size = |written: &str, absent: c_int| {
            let size = match written {
                "" => return Ok(absent),
                "*" => next('d')?.integer(),
                digits => digits.parse().unwrap_or(i64::MAX),
            };
            limits::FORMAT_WIDTH
                .check(size.unsigned_abs() as usize)
                .map(|()| size as c_int)
        };
        let (width, precision) = (size(self.width, 0)?, size(self.precision, -1)?);
        let mut pad = |shown: &str| {
            let gap = if width == 0 {
                0
            } else {
                (width.unsigned_abs() as usize).saturating_sub(shown.chars().count())
            };
            let before = if width < 0 || self.flags.contains('-') {
                0
            } else {
                gap
            };
            text.extend(std::iter::repeat_n(' ', before));
            text.push_str(shown);
            text.extend(std::iter::repeat_n(' ', gap - before));
        };
        match next(self.conversion)? {
            Argument::Text(string) => {
                let cut = usize::try_from(precision)
                    .ok()
                    .and_then(|n| string.char_indices().nth(n));
                pad(&string[..cut.map_or(string.len(), |(at, _)| at)]);
            }
            code if self.conversion == 'c' => {
                pad(character(code.integer()).encode_utf8(&mut [0; 4]))
            }
            Argument::Number(ty, word) if self.text == "%d" => {
                _ = write!(text, "{}", c::integer(ty, word))
            }
            Argument::Number(ty, word) => text.push_str(&self.number(ty, word, width, precision)),
        }
        Ok(())
    }

    fn number(&self, ty: Type, word: u64, width: c_int, precision: c_int) -> String {
        /// The digits of the largest double, and room for a sign and a prefix.
        const LONGEST_NUMBER: usize = 330;
        unsafe extern "C" {
            // The one in older C libraries of Windows writes exponents and NaN in its own way.
            #[cfg_attr(all(windows, target_env = "gnu"), link_name = "__mingw_snprintf")]
            fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
        }
        let length = if ty.is_float() { "" } else { "ll" };
        let format = format!("%{}*.*{length}{}\0", self.flags, self.conversion);
        let size = LONGEST_NUMBER + (width.unsigned_abs() + precision.unsigned_abs()) as usize;
        let mut bytes = vec![0u8; size];
        let (buffer, format) = (bytes.as_mut_ptr().cast(), format.as_ptr().cast());
        // The sign of a NaN depends on the processor and on what was folded, so it is left out.
        let real = |x: f64| if x.is_nan() { f64::NAN } else { x };
        // SAFETY: The buffer has `size` bytes. The format ends in a NUL and takes two ints, then a
        // double or a long long, according to the type that `check` matched to its conversion.
        let written = unsafe {
            macro_rules! print_one {
                ($value:expr) => {
                    snprintf(buffer, size, format, width, precision, $value)
                };
            }
            match ty {
                Type::Float | Type::Double => {
                    print_one!(real(f64::from_bits(c::cast(ty, Type::Double, word))))
                }
                Type::Int if "uxXo".contains(self.conversion) => print_one!(i64::from(word as u32)),
                _ => print_one!(c::integer(ty, word)),
            }
        };
        bytes.truncate(written.max(0) as usize);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scalar::{self, Bool, Double, Float, Int, Long};

    fn apply(format: &str, arguments: &[Scalar]) -> Result<String> {
        let arguments = arguments.iter().map(|scalar| match scalar {
            Scalar::String(text) => Argument::Text(text),
            number => Argument::Number(number.ty(), number.word().unwrap()),
        });
        let mut text = String::new();
        write(&mut text, format, &arguments.collect::<Vec<_>>()).map(|()| text)
    }

    #[test]
    fn formats_as_c_does() {
        let text = |format, arguments: &[Scalar]| apply(format, arguments).unwrap();
        assert_eq!(text("%d%% %5.2f|", &[Bool(true), Float(2.5)]), "1%  2.50|");
        assert_eq!(
            text("%x %ld %+04d", &[Int(-1), Long(1 << 40), Int(7)]),
            "ffffffff 1099511627776 +007"
        );
        assert_eq!(
            text("%*.*e", &[Int(-9), Int(1), Double(1234.0)]),
            "1.2e+03  "
        );
        assert_eq!(
            text("%4.2s%c", &[Scalar::String("é%s".into()), Int(33)]),
            "  é%!"
        );
        assert_eq!(text("%.0f", &[Double(f64::MAX)]).len(), 309);
    }

    #[test]
    fn refuses_what_does_not_fit() {
        let fault =
            |format, arguments: &[Scalar]| apply(format, arguments).unwrap_err().message.clone();
        assert_eq!(fault("%d", &[]), "the format takes 1 argument, not 0");
        assert_eq!(
            fault("%s", &[Int(1)]),
            "`%s` in the format takes a string, not an int"
        );
        assert_eq!(fault("%n", &[Int(1)]), "`%n` is not a format");
        assert_eq!(fault("100%", &[]), "`%` is not a format");
        assert!(fault("%99999999999999999999d", &[Int(1)]).starts_with("more than"));
    }
}
