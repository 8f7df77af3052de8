//! Making a data frame from vectors and other data frames.

use smallvec::SmallVec;

use super::{DataFrame, WIDEST, matrix, row_names};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::primitives::writing::ascii;
use crate::vm::primitives::{Primitive, View, is_inert, with_strings};
use crate::vm::shortcuts::column::{set_class, strings};
use crate::vm::shortcuts::functions::deparsed;
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::groups::Groups;
use crate::vm::shortcuts::positions::{are_distinct, are_distinct_strings};
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::world;

static CONVERTING: Generics = Generics::new(&[
    ("as.data.frame", PLAIN),
    ("as.list", "call default"),
    ("anyDuplicated", "character integer numeric default"),
    ("names length row.names<- as.data.frame", "data.frame"),
]);
static CONVERTING_MATRICES: Generics = Generics::new(&[("as.data.frame", "matrix")]);

/// Whether `make.names()` leaves it alone in every locale, and `deparse()` writes it bare.
pub fn is_syntactic(name: &[u8]) -> bool {
    #[rustfmt::skip]
    let is_reserved = matches!(
        name,
        b"if" | b"else" | b"repeat" | b"while" | b"function" | b"for" | b"in" | b"next" | b"break" | b"TRUE"
            | b"FALSE" | b"NULL" | b"Inf" | b"NaN" | b"NA" | [b'N', b'A', b'_', ..]
    );
    !is_reserved
        && name.first().is_some_and(u8::is_ascii_alphabetic)
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'))
}

/// Whether `data.frame()` has such a parameter.
pub fn is_option(name: &[u8]) -> bool {
    matches!(
        name,
        b"row.names" | b"check.rows" | b"check.names" | b"fix.empty.names" | b"stringsAsFactors"
    )
}

/// An argument: its name or an empty string, its value, and its code.
type Given = (Sexp, Value, Option<Sexp>);

struct Options {
    takes_labels: bool,
    checks_names: bool,
    fixes_names: bool,
    makes_factors: bool,
}

pub fn data_frame(call: &mut Call) -> Try<Value> {
    let takes_labels = !call.has(1)?;
    ((takes_labels || call.foresee(1)?.is_null()) && !call.has(2)?).or_decline()?;
    let given =
        call.force_dots()?
            .into_iter()
            .zip(call.dots())
            .map(|((name, value), (_, argument))| {
                (
                    if name.is_null() {
                        ffi::R_BlankString
                    } else {
                        name.print_name()
                    },
                    value,
                    argument.code,
                )
            });
    let mut flag = |parameter| call.foresee(parameter)?.as_flag().or_decline();
    let (checks_names, fixes_names, makes_factors) = (flag(3)?, flag(4)?, flag(5)?);
    build(
        call,
        given.collect(),
        Options {
            takes_labels,
            checks_names,
            fixes_names,
            makes_factors,
        },
    )
}

/// `as.data.frame.list()`, whose later parameters depend on the version of R.
pub fn of_list(call: &mut Call) -> Try<Value> {
    let (list, arguments) = (call.foresee(0)?, call.frame.arguments);
    let (items, names) = list
        .of_kind(kind::LIST)
        .map(|x| (x.items(), x.names().items()))
        .or_decline()?;
    let option = arguments
        .iter()
        .find(|argument| argument.name == words().makes_factors);
    let is_usual = |name: &Sexp| name.length() > 0 && !is_option(name.bytes());
    (has_only_names(list)
        && names.len() == items.len()
        && names.iter().all(is_usual)
        && !call.has(1)?)
    .or_decline()?;
    (arguments.count == 1 + usize::from(call.has(2)?) + usize::from(option.is_some()))
        .or_decline()?;
    let checks_names = !call.foresee(2)?.as_flag().or_decline()?;
    let makes_factors = option.map(|option| {
        call.foresee_argument(option.original())?
            .as_flag()
            .or_decline()
    });
    let makes_factors = makes_factors.transpose()? == Some(true);
    let given = std::iter::zip(names, items).map(|(&name, &item)| (name, Value::of(item), None));
    build(
        call,
        given.collect(),
        Options {
            takes_labels: true,
            checks_names,
            fixes_names: true,
            makes_factors,
        },
    )
}

/// The name of a column whose argument has none.
fn name_for(code: Sexp) -> Try<Sexp> {
    if code.kind() == kind::SYMBOL && is_syntactic(code.print_name().bytes()) {
        return Ok(code.print_name());
    }
    (code.kind() == kind::CALL && is_inert(code)).or_decline()?;
    let name = deparsed(code, Value::integer(60), Value::integer(1))?
        .as_string()
        .or_decline()?;
    (!name.bytes().starts_with(b"I("))
        .then_some(name)
        .or_decline()
}

/// What `make.names()` gives for distinct names, unless it makes two alike.
fn checked(names: Sexp) -> Try<Sexp> {
    let names = match names.items().iter().all(|name| is_syntactic(name.bytes())) {
        true => names,
        false => {
            let made = Primitive::run_internal(
                words().make_names,
                &[Value::object(names), Value::logical(true)],
            )?;
            world().heap.boxed(made)?
        }
    };
    are_distinct(names.items()).then_some(names).or_decline()
}

fn build(call: &mut Call, mut given: SmallVec<[Given; 8]>, options: Options) -> Try<Value> {
    let Options {
        takes_labels,
        checks_names,
        fixes_names,
        makes_factors,
    } = options;
    (given.len() <= WIDEST / 2).or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let (heap, mut names, mut count) = (&world().heap, SmallVec::<[_; 8]>::new(), 0);
    for (name, value, code) in &mut given {
        if value
            .as_object()
            .is_some_and(|x| !x.attribute(ffi::R_DimSymbol).is_null())
        {
            call.rule_out_methods(&CONVERTING_MATRICES)?;
            (!(makes_factors && value.kind() == kind::STRING)).or_decline()?;
            *value = matrix::columns_of(*value, true)?;
        }
        if let Ok(data) = DataFrame::of(*value) {
            (name.length() == 0 && !data.names.is_empty()).or_decline()?;
            names.extend_from_slice(data.names);
            count = count.max(data.rows.count);
            continue;
        }
        names.push(match name.length() {
            0 => name_for(code.filter(|_| fixes_names).or_decline()?.expression())?,
            _ => *name,
        });
        count = count.max(View::length_of(*value).or_decline()?);
    }
    let is_kept = |&name: &Sexp| ascii(name).is_ok_and(|name| !name.is_empty());
    (!names.is_empty() && names.iter().all(is_kept) && count <= i32::MAX as usize).or_decline()?;
    let names = heap.items(kind::STRING, &names)?;
    let names = if checks_names { checked(names)? } else { names };
    let (list, mut labels, mut index) = (heap.vector(kind::LIST, names.length())?, None, 0);
    // The first part that has names for its rows gives them to the whole.
    for &(_, value, _) in &given {
        let wants_labels = takes_labels && labels.is_none();
        if let Ok(data) = DataFrame::of(value) {
            (data.rows.count == count && count > 0).or_decline()?;
            if wants_labels && !data.rows.are_automatic() {
                labels = Some(data.rows.as_given()?);
            }
            copy_elements(list, index, data.object, 0..data.columns.len());
            index += data.columns.len();
            continue;
        }
        let (mut column, own_labels) = call.column_and_names(with_strings(value)?)?;
        (column.view.kind != kind::LIST).or_decline()?;
        if makes_factors && column.view.kind == kind::STRING {
            let factor = Groups::of(call, column)?.into_factor(false)?;
            column = call.column(factor)?;
        }
        if wants_labels && !own_labels.is_null() {
            let items = own_labels.items();
            let are_usable = count > 0 && items.len() == count && own_labels.attributes().is_null();
            (are_usable && are_distinct_strings(items) && items[0].length() > 0).or_decline()?;
            labels = Some(own_labels);
        }
        let _scope = Scope::new();
        fill_item(list, index, column.recycled(count)?);
        index += 1;
    }
    let labels = labels.map_or_else(|| row_names::automatic(count), Ok)?;
    finish(list, names, labels)
}

pub fn finish(list: Sexp, names: Sexp, labels: Sexp) -> Try<Value> {
    let heap = &world().heap;
    heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
    set_class(list, strings([words().data_frame])?)?;
    heap.append_attribute(list, ffi::R_RowNamesSymbol, labels)?;
    Ok(Value::object(list))
}
