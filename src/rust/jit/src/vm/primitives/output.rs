//! What `cat()` writes. R formats, writes and flushes each piece by itself, so one long piece is quicker.

use super::writing::{
    MOST_STRINGS, Text, append, append_bytes, only_ascii, prints_plainly, string,
};
use super::{Operands, OrDecline, Primitive, Try, View, exactly, unless_declined};
use crate::profile::Activity;
use crate::r::{Setting, ffi, kind, layout};
use crate::vm::requests::{Request, Then};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

/// Some consoles cut off a longer piece of output. `rbc_write()` knows this too.
const LONGEST_PIECE: usize = 4000;

/// The parts with a separator between them, unless R would round or translate one.
pub fn joined(parts: impl Iterator<Item = Value>, separator: &[u8]) -> Try<Text> {
    let mut text = Text::new();
    for (place, part) in parts.enumerate().filter(|(_, part)| !part.is_null()) {
        let part = View::of(part)
            .filter(|part| part.kind != kind::LIST)
            .or_decline()?;
        (part.length <= MOST_STRINGS && text.len() < 1 << 20).or_decline()?;
        append_bytes(&mut text, if place > 0 { separator } else { &[] });
        for index in 0..part.length {
            append_bytes(&mut text, if index > 0 { separator } else { &[] });
            let start = text.len();
            if part.kind == kind::RAW {
                let byte = part.elements::<u8>().or_decline()?[index];
                text.extend(
                    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]),
                );
                continue;
            }
            append(&mut text, part, index)?;
            (part.kind != kind::DOUBLE || is_shown_in_full(&text[start..])).or_decline()?;
        }
    }
    Ok(text)
}

fn is_shown_in_full(number: &[u8]) -> bool {
    let digits = number.iter().filter(|byte| byte.is_ascii_digit()).count();
    let shown = Value::of(Setting::Digits.value()).as_whole();
    shown.is_some_and(|shown| (digits as i64..=15).contains(&shown.into())) && prints_plainly()
}

impl Vm {
    /// Writes the text that `cat()` has joined to where R's output goes. A connection may run
    /// R code, as a poll may.
    pub(in crate::vm) fn ask_to_write(
        &mut self,
        mut text: Text,
        separator: &[u8],
        then: Then,
    ) -> Flow {
        text.extend(separator.contains(&b'\n').then_some(b'\n'));
        if text.is_empty() {
            return self.go_on(then);
        }
        self.defer_contexts()?;
        self.show_location();
        let bytes = world().heap.numbers(kind::RAW, &text)?;
        let mut request = Request::new(ffi::rbc_write, [bytes.word()]);
        request.activity = Activity::Primitive;
        self.ask(request, then)
    }
}

/// `.Internal(cat())`.
pub fn cat(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let Some((text, separator)) = unless_declined(text_of(values))? else {
        return Ok(false);
    };
    let (heap, symbols) = (&world().heap, &world().symbols);
    let output = unless_declined(Primitive::run_internal(symbols.stdout, &[]))?;
    if output.is_some_and(|output| connection(output) == connection(values[1])) {
        put(to, Value::null());
        return vm.ask_to_write(text, separator, Then::Hide).map(|()| true);
    }
    let Some(primitive) = world()
        .primitives
        .of(symbols.cat.tag())
        .filter(|_| text.len() <= LONGEST_PIECE)
    else {
        return Ok(false);
    };
    let list = Operands::of(values).list(false)?;
    list.set_car(heap.items(kind::LIST, &[heap.boxed(Value::string(string(&text)?))?])?);
    let asked = vm.ask_primitive(primitive, [vm.own_call(), list], false, to);
    vm.request.runs_code = true;
    asked.map(|()| true)
}

fn text_of(values: &[Value]) -> Try<(Text, &'static [u8])> {
    let [parts, _, separator, fill, labels, append] = exactly(values)?;
    (fill.as_flag() == Some(false) && labels.is_null() && append.as_flag().is_some())
        .or_decline()?;
    let parts = parts
        .of_kind(kind::LIST)
        .filter(|parts| !parts.has(layout::ALTREP));
    let parts = parts.or_decline()?.items().iter().copied().map(Value::of);
    let separator = only_ascii(separator)?;
    Ok((joined(parts, separator)?, separator))
}

fn connection(file: Value) -> Option<i32> {
    let file = View::of(file).filter(|file| file.kind == kind::INTEGER && file.length == 1);
    file.map(|file| file.int(0))
}
