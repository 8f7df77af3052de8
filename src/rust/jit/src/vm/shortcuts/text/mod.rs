//! Searching, replacing and splitting lines of ASCII, for which no encoding or locale matters.

mod pattern;
mod syntax;

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::column::{gather, strings};
use super::positions::Positions;
use super::vectors::{integers, plain};
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::View;
use crate::vm::primitives::text::change_case;
use crate::vm::primitives::writing::{ascii, written};
use crate::vm::value::Value;
use crate::vm::world;
use pattern::{Dialect, Pattern};

/// The engines differ on line ends and on some other control characters.
fn line(string: Sexp) -> Try<&'static [u8]> {
    let is_printable = |is: bool, byte: &u8| is & (matches!(byte, b' '..=b'~') | (*byte == b'\t'));
    (string != ffi::R_NaString && string.bytes().iter().fold(true, is_printable))
        .then(|| string.bytes())
        .or_decline()
}

fn only_line(value: Value) -> Try<&'static [u8]> {
    line(value.as_string().or_decline()?)
}

/// A pattern may name line ends, which it then does not find.
fn pattern_text(value: Value) -> Try<&'static [u8]> {
    let is_known = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n');
    let string = value
        .as_string()
        .filter(|&string| string != ffi::R_NaString);
    string
        .map(Sexp::bytes)
        .filter(|text| text.iter().all(is_known))
        .or_decline()
}

fn lines(value: Value) -> Try<View> {
    Some(plain(value)?)
        .filter(|x| x.kind == kind::STRING && x.length > 0)
        .or_decline()
}

/// From the parameters `perl` and `fixed`, where the `others` are FALSE. `useBytes` does not change
/// what is found in ASCII.
fn dialect(
    call: &mut Call,
    [perl, fixed, uses_bytes]: [usize; 3],
    others: &[usize],
) -> Try<Dialect> {
    let mut flag = |parameter| call.foresee(parameter)?.as_flag().or_decline();
    flag(uses_bytes)?;
    for &other in others {
        (!flag(other)?).or_decline()?;
    }
    match (flag(perl)?, flag(fixed)?) {
        (false, false) => Ok(Dialect::Posix),
        (true, false) => Ok(Dialect::Perl),
        (false, true) => Ok(Dialect::Fixed),
        (true, true) => None.or_decline(),
    }
}

fn prepared(text: &[u8], dialect: Dialect, x: View) -> Try<Rc<Pattern>> {
    // How many short strings R searches in the time that a call takes it, and how many bytes of a long one.
    let (strings, bytes) = match dialect {
        Dialect::Posix => (8, 256),
        Dialect::Perl => (8, 4096),
        Dialect::Fixed => (64, 4096),
    };
    let uses = 1 + x.length / strings + x.item(0).length() / bytes;
    Pattern::of(text, dialect, uses).or_decline()
}

/// The first parameter's pattern and the strings to search: in small letters, if the third is TRUE.
fn heeding_case(call: &mut Call, x: View, dialect: Dialect) -> Try<(&'static [u8], View)> {
    let text = pattern_text(call.force(0)?)?;
    if !call.foresee(2)?.as_flag().or_decline()? {
        return Ok((text, x));
    }
    // A range, a named class or an escape could mean something else in small letters.
    let is_escape = |pair: &[u8]| pair[0] == b'\\' && pair[1].is_ascii_uppercase();
    let has_range = text.contains(&b'[') && text.iter().any(|byte| b"-:".contains(byte));
    (dialect != Dialect::Fixed && !has_range && !text.windows(2).any(is_escape)).or_decline()?;
    let lowered = |x: Value| change_case(&[x], u8::to_ascii_lowercase);
    let x = lines(lowered(x.value)?)?;
    Ok((pattern_text(lowered(call.force(0)?)?)?, x))
}

pub fn grepl(call: &mut Call) -> Try<Value> {
    let x = lines(call.force_in(words().is_factor, 1)?)?;
    call.force(0)?;
    let dialect = dialect(call, [3, 4, 5], &[])?;
    let (text, x) = heeding_case(call, x, dialect)?;
    let pattern = prepared(text, dialect, x)?;
    let is_in = |string: Sexp| match dialect == Dialect::Fixed && string.is_ascii() {
        true if string != ffi::R_NaString => Ok(pattern.is_in(string.bytes())),
        _ => line(string).map(|line| pattern.is_in(line)),
    };
    if x.length == 1 {
        return Ok(Value::logical(is_in(x.item(0))?));
    }
    let result = world().heap.vector(kind::LOGICAL, x.length)?;
    for (at, place) in result.slice_mut::<i32>().iter_mut().enumerate() {
        *place = (x.item(at) != ffi::R_NaString && is_in(x.item(at))?).into();
    }
    Ok(Value::object(result))
}

pub fn grep(call: &mut Call) -> Try<Value> {
    let text = pattern_text(call.force(0)?)?;
    let x = lines(call.force_in(words().is_factor, 1)?)?;
    let pattern = prepared(text, dialect(call, [3, 5, 6], &[2, 7])?, x)?;
    let mut found = Positions::new();
    for at in 0..x.length {
        found.extend(pattern.is_in(line(x.item(at))?).then_some(at as u32));
    }
    match call.foresee(4)?.as_flag().or_decline()? {
        true => Ok(Value::of(gather(x, &found)?)),
        false => integers(found.len(), |at| found[at] as i32 + 1),
    }
}

/// What `regexpr()` gives for matches, of which `None` is one that has not been found.
fn located(matches: &[Option<Range<usize>>], unit: Sexp) -> Try<Sexp> {
    let (heap, words) = (&world().heap, words());
    let measure = |of: fn(&Range<usize>) -> usize| {
        let numbers = integers(matches.len(), |at| {
            matches[at].as_ref().map_or(-1, |found| of(found) as i32)
        });
        Try::Ok(heap.boxed(numbers?)?)
    };
    let starts = measure(|found| found.start + 1)?;
    heap.append_attribute(starts, words.match_length, measure(Range::len)?)?;
    heap.append_attribute(starts, words.index_type, strings([unit])?)?;
    heap.append_attribute(starts, words.uses_bytes, heap.boxed(Value::logical(true))?)?;
    Ok(starts)
}

/// `gregexpr()` or `regexpr()`.
pub fn locate(call: &mut Call, is_global: bool) -> Try<Value> {
    let x = lines(call.force_in(words().is_factor, 1)?)?;
    call.force(0)?;
    let dialect = dialect(call, [3, 4, 5], &[])?;
    let unit = match call.foresee(5)?.as_flag() {
        Some(true) => words().bytes,
        _ => words().characters,
    };
    let (text, x) = heeding_case(call, x, dialect)?;
    let (pattern, mut matches) = (prepared(text, dialect, x)?, SmallVec::<[_; 8]>::new());
    // Perl's groups would add attributes.
    (pattern.can_replace && !(dialect == Dialect::Perl && text.contains(&b'('))).or_decline()?;
    if !is_global {
        for at in 0..x.length {
            matches.push(pattern.find(line(x.item(at))?, 0));
        }
        return located(&matches, unit).map(Value::object);
    }
    let list = world().heap.vector(kind::LIST, x.length)?;
    for at in 0..x.length {
        let (_scope, text) = (Scope::new(), line(x.item(at))?);
        let all = std::iter::successors(pattern.find(text, 0), |last| pattern.find(text, last.end));
        matches = all.map(Some).collect();
        matches.resize(matches.len().max(1), None);
        fill_item(list, at, located(&matches, unit)?);
    }
    Ok(Value::object(list))
}

/// `regexec()`.
pub fn locate_groups(call: &mut Call) -> Try<Value> {
    let x = lines(call.force_in(words().is_factor, 1)?)?;
    (dialect(call, [3, 4, 5], &[2, 5])? == Dialect::Posix).or_decline()?;
    let pattern = prepared(pattern_text(call.force(0)?)?, Dialect::Posix, x)?;
    (pattern.can_replace && pattern.known_groups > 0).or_decline()?;
    let list = world().heap.vector(kind::LIST, x.length)?;
    for at in 0..x.length {
        let (_scope, text) = (Scope::new(), line(x.item(at))?);
        let groups = match pattern.find(text, 0) {
            Some(whole) => pattern
                .groups(text, &whole)
                .or_decline()?
                .into_iter()
                .map(Some)
                .collect(),
            None => vec![None],
        };
        fill_item(list, at, located(&groups, words().characters)?);
    }
    Ok(Value::object(list))
}

/// `trimws()` at both ends.
pub fn trim(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 1 && call.has(0)?).or_decline()?;
    let x = lines(call.foresee(0)?)?;
    written(x.length, |at, text| {
        let (whole, is_kept) = (ascii(x.item(at))?, |byte: &u8| !b" \t\r\n".contains(byte));
        let ends = whole
            .iter()
            .position(is_kept)
            .zip(whole.iter().rposition(is_kept));
        text.extend_from_slice(ends.map_or(&[], |(first, last)| &whole[first..=last]));
        Ok(())
    })
}

/// `gsub()` or `sub()`.
pub fn substitute(call: &mut Call, is_global: bool) -> Try<Value> {
    let x = lines(call.force_in(words().is_factor, 2)?)?;
    let (text, replacement) = (pattern_text(call.force(0)?)?, only_line(call.force(1)?)?);
    let dialect = dialect(call, [4, 5, 6], &[3])?;
    let pattern = prepared(text, dialect, x)?;
    // Each piece after the first starts with the number of a group.
    let pieces = replacement.split(|&byte| byte == b'\\');
    let group = |piece: &[u8]| {
        piece
            .first()
            .map(|digit| digit.wrapping_sub(b'0').into())
            .filter(|group| (1..=pattern.known_groups.min(9)).contains(group))
    };
    (pattern.can_replace && pieces.clone().skip(1).all(|piece| group(piece).is_some()))
        .or_decline()?;
    let (heap, mut changed) = (&world().heap, Vec::new());
    let result = heap.vector(kind::STRING, x.length)?;
    for at in 0..x.length {
        let (_scope, mut done) = (Scope::new(), 0);
        let text = if x.item(at) == ffi::R_NaString {
            &[]
        } else {
            line(x.item(at))?
        };
        changed.clear();
        while let Some(found) = (is_global || done == 0)
            .then(|| pattern.find(text, done))
            .flatten()
        {
            changed.extend(&text[done..found.start]);
            let groups = match replacement.contains(&b'\\') {
                true => pattern.groups(text, &found).or_decline()?,
                false => Vec::new(),
            };
            for (index, piece) in pieces.clone().enumerate() {
                if index > 0 {
                    changed.extend(&text[groups[group(piece).or_decline()?].clone()]);
                }
                changed.extend(&piece[index.min(1)..]);
            }
            done = found.end;
            (changed.len() + text.len() < i32::MAX as usize).or_decline()?;
        }
        changed.extend(&text[done..]);
        fill_item(
            result,
            at,
            if done == 0 {
                x.item(at)
            } else {
                heap.string(&changed)?
            },
        );
    }
    Ok(Value::of(result))
}

fn substrings(text: &[u8], ranges: &[Range<usize>]) -> Try<Sexp> {
    let heap = &world().heap;
    let strings = heap.vector(kind::STRING, ranges.len())?;
    for (at, range) in ranges.iter().enumerate() {
        let _scope = Scope::new();
        fill_item(
            strings,
            at,
            heap.string(text.get(range.clone()).or_decline()?)?,
        );
    }
    Ok(strings)
}

/// `strsplit()` by a regular expression. R is as quick with other separators.
pub fn split(call: &mut Call) -> Try<Value> {
    let x = lines(call.force(0)?)?;
    let (text, dialect) = (only_line(call.force(1)?)?, dialect(call, [3, 2, 4], &[])?);
    (dialect != Dialect::Fixed).or_decline()?;
    let pattern = prepared(text, dialect, x)?;
    // R searches each remainder as if it were a whole string.
    (pattern.can_replace && !pattern.has_assertions).or_decline()?;
    let (list, mut ranges) = (
        world().heap.vector(kind::LIST, x.length)?,
        SmallVec::<[_; 16]>::new(),
    );
    for at in 0..x.length {
        let (_scope, text, mut done) = (Scope::new(), line(x.item(at))?, 0);
        ranges.clear();
        while done < text.len() {
            let found = pattern.find(text, done).unwrap_or(text.len()..text.len());
            ranges.push(done..found.start);
            done = found.end;
        }
        fill_item(list, at, substrings(text, &ranges)?);
    }
    Ok(Value::object(list))
}

/// The starts and lengths of matches, in what `regexpr()` and its kin give.
fn ranges_in(matches: Sexp) -> Try<impl Iterator<Item = Option<Range<usize>>>> {
    let (lengths, words) = (matches.attribute(words().match_length), words());
    let is_known =
        |cell: Sexp| [words.match_length, words.index_type, words.uses_bytes].contains(&cell.tag());
    let is_ordinary = |x: Sexp| x.kind() == kind::INTEGER && x.is_plain_vector();
    let has_unit = Value::of(matches.attribute(words.index_type))
        .as_string()
        .is_some_and(|unit| unit != ffi::R_NaString);
    (is_ordinary(matches) && is_ordinary(lengths) && lengths.attributes().is_null() && has_unit)
        .or_decline()?;
    (matches.attributes().cells().all(is_known) && lengths.length() == matches.length())
        .or_decline()?;
    let pairs = matches
        .slice::<i32>()
        .iter()
        .copied()
        .zip(lengths.slice::<i32>().iter().copied());
    let is_valid = |(start, length)| start == -1 || start == NA_INTEGER || start > 0 && length >= 0;
    pairs.clone().all(is_valid).or_decline()?;
    Ok(pairs.map(|(start, length)| {
        (start > 0).then(|| start as usize - 1..start as usize - 1 + length as usize)
    }))
}

/// `regmatches()`.
pub fn matches(call: &mut Call) -> Try<Value> {
    (!call.has(2)?).or_decline()?;
    let (heap, x) = (&world().heap, lines(call.force(0)?)?);
    let found = call
        .force(1)?
        .as_object()
        .filter(|found| found.is_plain_vector() && found.length() == x.length)
        .or_decline()?;
    let is_list = found.kind() == kind::LIST;
    if !is_list {
        let present: Vec<_> = ranges_in(found)?
            .enumerate()
            .filter_map(|(at, range)| Some((at, range?)))
            .collect();
        let strings = heap.vector(kind::STRING, present.len())?;
        for (to, (from, range)) in present.into_iter().enumerate() {
            let _scope = Scope::new();
            fill_item(
                strings,
                to,
                heap.string(line(x.item(from))?.get(range).or_decline()?)?,
            );
        }
        return Ok(Value::of(strings));
    }
    found.attributes().is_null().or_decline()?;
    let list = heap.vector(kind::LIST, x.length)?;
    for (at, &item) in found.items().iter().enumerate() {
        let _scope = Scope::new();
        let ranges = ranges_in(item)?.collect::<Option<SmallVec<[_; 16]>>>();
        let ranges = ranges
            .or_else(|| (item.length() == 1).then(SmallVec::new))
            .filter(|_| item.length() > 0);
        fill_item(
            list,
            at,
            substrings(line(x.item(at))?, &ranges.or_decline()?)?,
        );
    }
    Ok(Value::object(list))
}
