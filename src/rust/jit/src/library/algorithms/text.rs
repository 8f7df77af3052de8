//! Measuring, cutting and converting strings that are ASCII or marked as UTF-8. What any other string
//! means depends on the locale, so it is left to R.

use std::cell::{Cell, OnceCell};

use super::job::{Decline, Draft, double, integer};
use super::operand::recycled;
use super::{
    Arguments, Job, Operand, Outcome, compute, ensure, needed, optional, require, takes, vector_of,
};
use crate::lift::{Lift, Lifter, Val};
use crate::r::{self, NA_INTEGER, Protected, Sexp, ffi, kind, layout};
use crate::run::Slot;
use crate::types::{Element, Ty};

/// R's `CE_UTF8`.
const UTF8: i32 = 1;
/// How many short strings are remembered, as a power of two, so that R need not look them up.
const REMEMBERED_BITS: u32 = 11;
/// A result with more strings than this has them made in batches.
const FEW: usize = 200;
const BATCH: usize = 1024;

impl Job<'_> {
    /// The string with these bytes, which are UTF-8 without NUL. It is not protected.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Outcome<Sexp> {
        thread_local! {
            static REMEMBERED: OnceCell<Sexp> = const { OnceCell::new() };
        }
        let mut place = None;
        if bytes.len() <= 16 {
            let remembered = match REMEMBERED.with(|cell| cell.get().copied()) {
                Some(remembered) => remembered,
                None => {
                    self.run.protect();
                    let strings = r::allocate(kind::STRING, 1 << REMEMBERED_BITS)?;
                    std::mem::forget(Protected::new(strings));
                    REMEMBERED.with(|cell| *cell.get_or_init(|| strings))
                }
            };
            let hash = bytes
                .iter()
                .fold(0u64, |hash, &byte| hash.rotate_left(7) ^ u64::from(byte));
            let index =
                (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - REMEMBERED_BITS)) as usize;
            let known = remembered.items()[index];
            if known.length() == bytes.len() && known.bytes().iter().zip(bytes).all(|(a, b)| a == b)
            {
                return Ok(known);
            }
            place = Some((remembered, index));
        }
        ensure(bytes.len() <= i32::MAX as usize)?;
        self.spend(bytes.len())?;
        self.run.protect();
        let arguments = [bytes.as_ptr() as u64, bytes.len() as u64, UTF8 as u64];
        // SAFETY: It takes some bytes, their number and their encoding.
        let string = unsafe { r::guarded(ffi::Rf_mkCharLenCE, arguments) }?;
        if let Some((remembered, index)) = place {
            remembered.set_item(index, string);
        }
        Ok(string)
    }

    /// The result with `length` strings, each of which `write` adds to an empty buffer.
    pub(super) fn written(
        &mut self,
        length: usize,
        names: Option<&[Sexp]>,
        mut write: impl FnMut(usize, &mut String) -> Outcome<()>,
    ) -> Outcome<Slot> {
        thread_local! {
            static BUFFER: Cell<String> = const { Cell::new(String::new()) };
        }
        let mut buffer = BUFFER.take();
        let mut next = |job: &mut Self, index| {
            buffer.clear();
            write(index, &mut buffer)?;
            job.string(buffer.as_bytes())
        };
        let result = if length == 1 && names.is_none() && !self.wants(Ty::vector(Element::String)) {
            Slot::scalar(Element::String, next(self, 0)?.word())
        } else {
            let draft = self.draft(Element::String, length)?;
            self.spend(16 * length)?;
            if length <= FEW {
                for index in 0..length {
                    draft.set_item(index, next(self, index)?);
                }
            } else {
                self.write_in_batches(draft, length, &mut buffer, write)?;
            }
            self.named(draft, names)?
        };
        if buffer.capacity() < 1 << 16 {
            BUFFER.set(buffer);
        }
        Ok(result)
    }

    /// Guarding each call into R would cost more than making the string does.
    fn write_in_batches(
        &mut self,
        draft: Draft,
        length: usize,
        buffer: &mut String,
        mut write: impl FnMut(usize, &mut String) -> Outcome<()>,
    ) -> Outcome<()> {
        let (mut text, mut lengths) = (Vec::new(), Vec::new());
        self.run.protect();
        for index in 0..length {
            buffer.clear();
            write(index, buffer)?;
            ensure(buffer.len() <= i32::MAX as usize)?;
            text.extend(buffer.as_bytes());
            lengths.push(buffer.len() as i32);
            if lengths.len() == BATCH || text.len() > 1 << 16 || index + 1 == length {
                self.spend(text.len())?;
                draft.set_strings(index + 1 - lengths.len(), &text, &lengths)?;
                text.clear();
                lengths.clear();
            }
        }
        Ok(())
    }
}

/// The characters of a string that is not NA.
#[inline]
pub(super) fn text_of(string: Sexp) -> Outcome<&'static str> {
    ensure(string != ffi::R_NaString)?;
    if string.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { std::str::from_utf8_unchecked(string.bytes()) });
    }
    ensure(string.header() & layout::ENCODING == layout::UTF8)?;
    std::str::from_utf8(string.bytes()).map_err(|_| Decline::Unusual)
}

pub(super) fn only_string(x: Operand) -> Outcome<Sexp> {
    ensure(x.length() == 1)?;
    Ok(x.strings()?[0])
}

/// The type of a result with an element, and the name if any, for each element of `x`.
fn for_each_of(x: Val, element: Element) -> Ty {
    match x.ty {
        Ty::Scalar { named: true, .. } => Ty::Any,
        ty if ty.is_scalar() => Ty::scalar(element),
        _ => vector_of(Some(element), x.shape().has_names()),
    }
}

/// The result with a number for each string of the first operand.
fn measured(
    job: &mut Job,
    element: Element,
    names: Option<&[Sexp]>,
    measure: impl Fn(Sexp) -> Outcome<i32>,
) -> Outcome<Slot> {
    let [x] = job.operands();
    if job.wants(Ty::scalar(element)) {
        return Ok(integer(element, measure(only_string(x)?)?));
    }
    let draft = job.draft(element, x.length())?;
    for (place, &string) in draft.elements().iter_mut().zip(x.strings()?) {
        *place = measure(string)?;
    }
    job.named(draft, names)
}

pub fn nchar(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::strings)?;
    let counts_characters = |kind: &Val| {
        kind.constant_string()
            .is_some_and(|kind| kind.bytes() == b"chars")
    };
    optional(a.get("type"), counts_characters)?;
    for name in ["allowNA", "keepNA"] {
        optional(a.get(name), |flag| {
            flag.ty.element() == Some(Element::Logical) && flag.ty.is_scalar()
        })?;
    }
    compute(l, &[x], for_each_of(x, Element::Integer), |job| {
        let [x] = job.operands();
        measured(job, Element::Integer, x.names(), |string| {
            let text = text_of(string)?;
            Ok(if string.is_ascii() {
                text.len()
            } else {
                text.chars().count()
            } as i32)
        })
    })
}

pub fn nzchar(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| takes::strings(x) && takes::bare(x))?;
    compute(l, &[x], for_each_of(x, Element::Logical), |job| {
        measured(job, Element::Logical, None, |string| {
            Ok((string.length() > 0).into())
        })
    })
}

/// `startsWith()`, or `endsWith()`, of one prefix or suffix.
pub fn has_end(l: &mut Lifter, a: &Arguments, is_start: bool) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?, l.known_logical(is_start)];
    require(
        operands[..2]
            .iter()
            .all(|x| takes::strings(x) && takes::bare(x)),
    )?;
    compute(
        l,
        &operands,
        for_each_of(operands[0], Element::Logical),
        |job| {
            let [_, end, is_start] = job.operands();
            let (end, is_start) = (text_of(only_string(end)?)?, is_start.flag()?);
            measured(job, Element::Logical, None, |string| {
                let text = text_of(string)?;
                Ok(if is_start {
                    text.starts_with(end)
                } else {
                    text.ends_with(end)
                }
                .into())
            })
        },
    )
}

/// `substr()`. With `recycles`, `substring()`, whose result is as long as its longest argument.
pub fn substr(l: &mut Lifter, a: &Arguments, recycles: bool) -> Lift<Val> {
    let x = needed(a.at(0).ok(), takes::strings)?;
    let (first, last) = (
        needed(a.at(1).ok(), takes::numbers)?,
        optional(a.at(2).ok(), takes::numbers)?,
    );
    require(if recycles {
        takes::bare(&x)
    } else {
        !takes::null(&last)
    })?;
    let is_longer = recycles
        && [first, last]
            .iter()
            .any(|end| !end.ty.is_scalar() && !takes::null(end));
    let ty = if is_longer {
        Ty::vector(Element::String)
    } else {
        for_each_of(x, Element::String)
    };
    if ty == Ty::STRING && first.ty.is_scalar() && last.ty.is_scalar() {
        let [first, last] = [first, last].map(|end| l.as_integer(end));
        return compute(l, &[x, first?, last?], ty, |job| {
            let [x, first, last] = job.operands();
            let piece = piece_of(x.stored()[0], first.stored()[0], last.stored()[0])?;
            Ok(Slot::scalar(
                Element::String,
                job.string(piece.as_bytes())?.word(),
            ))
        });
    }
    let operands = [x, first, last, l.known_logical(recycles)];
    compute(l, &operands, ty, |job| {
        let [x, first, last, recycles] = job.operands();
        let (strings, firsts, lasts) = (x.strings()?, first.finite()?, last.finite()?);
        // R cuts many strings as fast, and needs no buffer.
        ensure(strings.len() <= FEW)?;
        ensure(!strings.is_empty() && !firsts.is_empty() && lasts.is_empty() != last.is_given())?;
        ensure(firsts.iter().chain(lasts.iter()).all(|end| end.abs() < 2e9))?;
        let longest = strings.len().max(firsts.len()).max(lasts.len());
        let length = if recycles.flag()? {
            longest
        } else {
            strings.len()
        };
        // The default end differs between versions of R, and R checks a long string only once.
        let limit = if length > strings.len() {
            1000
        } else {
            1_000_000
        };
        ensure(
            strings
                .iter()
                .all(|s| s.length() < limit || (s.is_ascii() && last.is_given())),
        )?;
        job.written(length, x.names(), |index, out| {
            let last = lasts
                .get(recycled(index, lasts.len()))
                .map_or(i32::MAX, |&last| last as i32);
            let first = firsts[recycled(index, firsts.len())] as i32;
            out.push_str(piece_of(
                strings[recycled(index, strings.len())],
                first,
                last,
            )?);
            Ok(())
        })
    })
}

/// The characters from `first` to `last`, counted from 1.
#[inline]
fn piece_of(string: Sexp, first: i32, last: i32) -> Outcome<&'static str> {
    ensure(first != NA_INTEGER && last != NA_INTEGER)?;
    let text = text_of(string)?;
    let offset = |count: i32| match string.is_ascii() {
        true => text.len().min(count.max(0) as usize),
        false => text
            .char_indices()
            .nth(count.max(0) as usize)
            .map_or(text.len(), |found| found.0),
    };
    Ok(text.get(offset(first - 1)..offset(last)).unwrap_or(""))
}

/// `strsplit()` of one string, into its characters or at text that stands for itself.
pub fn split(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| {
        takes::strings(x) && takes::bare(x) && x.ty.is_scalar()
    })?;
    let is_fixed = a.flag("fixed", false)?;
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || b" ,;:_-/=<>@#%&!~\t\n".contains(byte);
    let is_literal = |split: Sexp| {
        split.is_ascii()
            && split != ffi::R_NaString
            && (is_fixed || split.bytes().iter().all(is_plain))
    };
    let split = a.at(1)?;
    require(takes::null(&split) || split.constant_string().is_some_and(is_literal))?;
    let pieces = compute(l, &[x, split], Ty::vector(Element::String), |job| {
        let [x, split] = job.operands();
        let text = text_of(only_string(x)?)?;
        ensure(!text.is_empty())?;
        let pieces: Vec<_> = match split.stored::<Sexp>().first().map(|split| split.bytes()) {
            Some(&[byte]) => text.split_terminator(char::from(byte)).collect(),
            Some([_, ..]) => text
                .split_terminator(text_of(only_string(split)?)?)
                .collect(),
            _ => text.split_inclusive(|_| true).collect(),
        };
        job.written(pieces.len(), None, |index, out| {
            out.push_str(pieces[index]);
            Ok(())
        })
    })?;
    crate::library::construct::list_of(l, &[pieces], Sexp::null())
}

/// `as.integer()` and `as.numeric()` of strings that are decimal numbers and nothing else.
pub fn to_number(l: &mut Lifter, a: &Arguments, element: Element) -> Lift<Val> {
    let x = needed(a.get("x"), |x| takes::strings(x) && takes::bare(x))?;
    require(l.is_speculative())?;
    let ty = for_each_of(x, element);
    if element == Element::Integer {
        return compute(l, &[x], ty, |job| {
            measured(job, Element::Integer, None, |string| {
                let (whole, fits) = bulk::truncate(decimal(string)?);
                ensure(fits).map(|()| whole)
            })
        });
    }
    compute(l, &[x], ty, |job| {
        let [x] = job.operands();
        if job.wants(Ty::DOUBLE) {
            return double(decimal(only_string(x)?)?);
        }
        let draft = job.draft(Element::Double, x.length())?;
        for (place, &string) in draft.elements().iter_mut().zip(x.strings()?) {
            *place = decimal(string)?;
        }
        Ok(draft.plain())
    })
}

/// R's own routine reads all but a few digits, since it does not round as Rust does.
fn decimal(string: Sexp) -> Outcome<f64> {
    unsafe extern "C" {
        fn R_strtod(text: *const u8, end: *mut *const u8) -> f64;
    }
    let (text, mut end) = (string.bytes(), std::ptr::null());
    if (1..10).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        let digits = text.iter().map(|digit| i32::from(digit - b'0'));
        return Ok(digits.fold(0, |number, digit| 10 * number + digit).into());
    }
    let is_decimal = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E');
    ensure((1..100).contains(&text.len()) && text.iter().all(is_decimal))?;
    // SAFETY: A string of R's ends in NUL. The routine signals nothing.
    let number = unsafe { R_strtod(text.as_ptr(), &mut end) };
    ensure(end == text.as_ptr_range().end).map(|()| number)
}

/// `utf8ToInt()`.
pub fn code_points(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    compute(l, &[needed(a.get("x"), takes::strings)?], Ty::Any, |job| {
        let [x] = job.operands();
        let text = text_of(only_string(x)?)?;
        let draft = job.draft(Element::Integer, text.chars().count())?;
        for (place, character) in draft.elements().iter_mut().zip(text.chars()) {
            *place = character as i32;
        }
        Ok(draft.plain())
    })
}

/// `intToUtf8()`.
pub fn of_code_points(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    compute(
        l,
        &[needed(a.get("x"), takes::numbers)?],
        Ty::STRING,
        |job| {
            let [x] = job.operands();
            let points = x.doubles()?;
            job.written(1, None, |_, out| {
                for &point in points.iter() {
                    ensure((1.0..55296.0).contains(&point))?;
                    out.extend(char::from_u32(point as u32));
                }
                Ok(())
            })
        },
    )
}

/// `toupper()`, or `tolower()`, of ASCII.
pub fn change_case(l: &mut Lifter, a: &Arguments, is_upper: bool) -> Lift<Val> {
    unsafe extern "C" {
        safe fn towupper(character: u32) -> u16;
        safe fn towlower(character: u32) -> u16;
    }
    let x = needed(a.get("x"), takes::strings)?;
    let operands = [x, l.known_logical(is_upper)];
    compute(l, &operands, for_each_of(x, Element::String), |job| {
        let [x, is_upper] = job.operands();
        let (strings, is_upper) = (x.strings()?, is_upper.flag()?);
        // Turkish has other partners for these two.
        ensure([towupper(b'i'.into()), towlower(b'I'.into())] == [b'I', b'i'].map(u16::from))?;
        job.written(strings.len(), x.names(), |index, out| {
            ensure(strings[index].is_ascii())?;
            out.push_str(text_of(strings[index])?);
            match is_upper {
                true => out.make_ascii_uppercase(),
                false => out.make_ascii_lowercase(),
            }
            Ok(())
        })
    })
}

/// `charToRaw()`.
pub fn bytes(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    compute(l, &[needed(a.get("x"), takes::strings)?], Ty::Any, |job| {
        let [x] = job.operands();
        Ok(job
            .filled(Element::Raw, text_of(only_string(x)?)?.bytes())?
            .plain())
    })
}
