//! purrr's extraction by a path of names and positions.

use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::calls::is_code;
use crate::vm::frame::Caller;
use crate::vm::primitives::{OrDecline, Try, View};
use crate::vm::value::Value;
use crate::vm::{Vm, world};

pub struct Plucker {
    pub path: Sexp,
    pub default: Value,
}

impl Plucker {
    /// That of a closure which purrr has made for a path: `function(x, ...) pluck_raw(x, path, .default = d)`.
    pub fn of(function: Sexp) -> Option<Self> {
        let (body, symbols) = (function.body().expression(), &world().symbols);
        (body.kind() == kind::CALL && body.car() == symbols.pluck_raw).then_some(())?;
        let mut cells = body.cdr().cells();
        let [x, path, default] = [cells.next()?, cells.next()?, cells.next()?];
        let (formals, frame) = (function.formals(), function.environment());
        let is_purrrs = frame != ffi::R_EmptyEnv
            && world().packages.is_purrr(frame.parent())
            && (frame.parent().binding(symbols.pluck_raw))
                .is_some_and(|it| crate::vm::shortcuts::is_original(it.cell()));
        let is_as_made = (formals.tag(), formals.cdr().tag()) == (x.car(), ffi::R_DotsSymbol)
            && [x, path, default].map(Sexp::tag)
                == [Sexp::null(), Sexp::null(), symbols.dot_default]
            && cells.next().is_none()
            && !is_code(default.car());
        (is_purrrs && is_as_made && !function.has(layout::DEBUG | layout::DEBUG_ONCE)).then(|| {
            Self {
                path: path.car(),
                default: Value::of(default.car()),
            }
        })
    }

    pub fn pluck(&self, vm: &mut Vm, mut x: Value) -> Try<Value> {
        (self.path.kind() == kind::LIST && self.path.is_plain_vector()).or_decline()?;
        for &step in self.path.items() {
            x = part(vm, x, Value::of(step))?;
        }
        let result = if x.is_null() { self.default } else { x };
        (!result.is_missing()).then_some(result).or_decline()
    }
}

/// NULL if there is no such part.
fn part(vm: &mut Vm, x: Value, step: Value) -> Try<Value> {
    let (view, symbols) = (View::of(x).or_decline()?, &world().symbols);
    let attribute = |name| x.as_object().map_or(Sexp::null(), |x| x.attribute(name));
    if x.has_class() {
        (view.kind == kind::LIST && !x.sexp().has(layout::S4)).or_decline()?;
        for generic in [symbols.length, ffi::R_NamesSymbol, symbols.double_brackets] {
            (vm.has_no_method(generic, x, Caller::Environment(ffi::R_GlobalEnv))?).or_decline()?;
        }
    }
    let at = match (step.as_string(), step.as_whole()) {
        (Some(name), _) if name.is_ascii() && name != ffi::R_NaString && name.length() > 0 => {
            let names = attribute(ffi::R_NamesSymbol);
            (attribute(ffi::R_DimSymbol).is_null() && !names.has(layout::ALTREP)).or_decline()?;
            names.items().iter().position(|&own| own == name)
        }
        (_, Some(position @ 1..)) if step.kind() != kind::LOGICAL => Some(position as usize - 1),
        _ => return None.or_decline(),
    };
    let part = at
        .filter(|&at| at < view.length)
        .map_or(Value::null(), |at| view.element(at));
    part.is_value().then_some(part).or_decline()
}
