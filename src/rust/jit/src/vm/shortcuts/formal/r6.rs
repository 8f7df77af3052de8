//! Shortcuts for two helpers that R6 calls for each new object. R6 does not ship with R, and keeps them
//! outside its namespace, so each is known by a hash of its code. R6 2.5 and 2.6 have these.

use smallvec::SmallVec;

use crate::r::{self, Sexp, ffi, kind};
use crate::vm::code::Code;
use crate::vm::formal::words::words;
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::bindings::moved;
use crate::vm::primitives::{Halt, OrDecline, Try};
use crate::vm::shortcuts::generics::Generics;
use crate::vm::shortcuts::{Call, is_original};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::{Flow, Vm, world};

struct Helper {
    parameters: [&'static str; 2],
    hash: u64,
    run: fn(&mut Call) -> Try<Value>,
}

static HELPERS: [Helper; 2] = [
    Helper {
        parameters: ["objs", "target_env"],
        hash: 0x518d_e2d5_c07a_84c2,
        run: move_functions,
    },
    Helper {
        parameters: ["a", "b"],
        hash: 0x0258_426f_c49c_e8e5,
        run: merge,
    },
];

/// No helper has as many parts.
const MOST_PARTS: u32 = 200;

/// FNV-1a of the code, written with brackets round each call and a space after anything else.
fn hash(code: Sexp, state: &mut u64, left: &mut u32) -> Option<()> {
    fn write(state: &mut u64, parts: &[&[u8]]) {
        for &byte in parts.iter().copied().flatten() {
            *state = (*state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    *left = left.checked_sub(1)?;
    match code.kind() {
        kind::CALL | kind::PAIRLIST => {
            write(state, &[b"("]);
            for cell in code.cells() {
                if !cell.tag().is_null() {
                    write(state, &[cell.tag().print_name().bytes(), b"="]);
                }
                hash(cell.car(), state, left)?;
            }
            write(state, &[b")"]);
        }
        kind::NULL => write(state, &[b"NULL "]),
        kind::SYMBOL => write(state, &[code.print_name().bytes(), b" "]),
        kind::STRING => write(state, &[Value::of(code).as_string()?.bytes(), b" "]),
        _ => write(
            state,
            &[Value::of(code).as_number()?.to_string().as_bytes(), b" "],
        ),
    }
    Some(())
}

impl Code {
    /// Which of R6's helpers has this code.
    pub fn helper_for(formals: Sexp, body: Sexp) -> Option<usize> {
        let is_it = |helper: &Helper| {
            let names = formals.cells().map(|cell| cell.tag().print_name().bytes());
            let (mut state, mut left) = (0xcbf2_9ce4_8422_2325, MOST_PARTS);
            names.eq(helper.parameters.map(str::as_bytes))
                && [formals, body.expression()]
                    .iter()
                    .all(|&part| hash(part, &mut state, &mut left).is_some())
                && state == helper.hash
        };
        HELPERS.iter().position(is_it)
    }
}

impl Vm {
    pub(in crate::vm) fn run_helper(&mut self, index: usize) -> Flow {
        let frame = self.frame;
        let is_base = |name: Sexp, found: Option<Sexp>| {
            let is_primitive = matches!(name.cdr().kind(), kind::BUILTIN | kind::SPECIAL);
            found == Some(name) && (is_primitive || is_original(name))
        };
        let mut names = frame.code.names.iter();
        if !frame.is_called()
            || !names.all(|name| is_base(name.symbol, name.find(frame.enclosure, true)))
        {
            return Ok(());
        }
        match (HELPERS[index].run)(&mut Call::new(self)) {
            Ok(result) => {
                r::set_visible(true);
                self.end_shortcut(result)
            }
            Err(Halt::Declined | Halt::Forcing) => Ok(()),
            Err(Halt::Stop(stop)) => Err(stop),
        }
    }
}

/// NULL, or a list that has at most names.
fn members(x: Value) -> Try<Sexp> {
    let is_list = |x: &Sexp| x.is_plain_vector() && x.kind() == kind::LIST;
    let list = x
        .as_object()
        .filter(|own| own.is_null() || is_list(own) && has_only_names(x));
    list.or_decline()
}

/// `assign_func_envs()`.
fn move_functions(call: &mut Call) -> Try<Value> {
    static GENERICS: Generics = Generics::new(&[("as.list", "NULL default")]);
    let environment = call.force(1)?.of_kind(kind::ENVIRONMENT).or_decline()?;
    let (heap, list, home) = (
        &world().heap,
        members(call.foresee(0)?)?,
        call.frame.enclosure,
    );
    // The function that it makes has names of its own.
    let is_base = |name| r::find_function(name, home).is_some_and(|found| found.cell() == name);
    (is_base(words().set_environment) && is_base(words().is_function)).or_decline()?;
    if list.is_null() {
        call.rule_out_methods(&GENERICS)?;
    }
    let result = heap.vector(kind::LIST, list.length())?;
    for (index, &item) in list.items().iter().enumerate() {
        let _scope = Scope::new();
        (item != ffi::R_MissingArg).or_decline()?;
        fill_item(
            result,
            index,
            if item.is_function() {
                moved(item, environment)?
            } else {
                item
            },
        );
    }
    heap.copy_attributes(result, list)?;
    Ok(Value::object(result))
}

/// `merge_vectors()`: both lists, but only the last element of each name.
fn merge(call: &mut Call) -> Try<Value> {
    static GENERICS: Generics = Generics::new(&[("duplicated", "NULL character default")]);
    let mut all = SmallVec::<[(Sexp, Sexp); 32]>::new();
    let mut has_list = false;
    for parameter in 0..2 {
        let list = members(call.force(parameter)?)?;
        let names = list.names().items();
        let is_plain = |name: &Sexp| name.is_ascii() && *name != ffi::R_NaString;
        (names.len() == list.length() && names.iter().all(is_plain)).or_decline()?;
        all.extend(names.iter().copied().zip(list.items().iter().copied()));
        has_list |= !list.is_null();
    }
    call.rule_out_methods(&GENERICS)?;
    let heap = &world().heap;
    if all.is_empty() {
        return Ok(if has_list {
            Value::object(heap.vector(kind::LIST, 0)?)
        } else {
            Value::null()
        });
    }
    (all.len() <= MOST_PARTS as usize).or_decline()?;
    let is_last = |&at: &usize| all[at + 1..].iter().all(|later| later.0 != all[at].0);
    let (names, items): (SmallVec<[_; 32]>, SmallVec<[_; 32]>) =
        (0..all.len()).filter(is_last).map(|at| all[at]).unzip();
    let result = heap.items(kind::LIST, &items)?;
    heap.append_attribute(
        result,
        ffi::R_NamesSymbol,
        heap.items(kind::STRING, &names)?,
    )?;
    Ok(Value::object(result))
}
