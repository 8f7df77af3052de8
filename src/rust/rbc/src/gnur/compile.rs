//! The entry to our compiler of R code, and the running R as that compiler sees it.

use diagnostic::{Error, Result, limits};
use extendr_api::{Robj, extendr, extendr_module};
use gnur::compile::{self, Attributes, Home, Primitive, Session};
use gnur::{Heap, Value};

use super::heap::RHeap;
use crate::r::{self, Sexp, SexpType, call_package, ffi, guarded};

extendr_module! {
    mod compile;
    fn compile;
    fn check_compilable;
    fn check_listable;
}

/// Enough for code that is nested as deeply as the compiler allows.
const STACK_NEEDED: usize = 512 << 10;
/// The flags of `R_compute_identical` that are the defaults of `identical()`.
const AS_IDENTICAL: usize = 16;
/// Its flag that tells 0 from -0.
const NUMBERS_AS_BITS: usize = 1;

/// The bytecode for `code`, or `NULL` if that is left to R's compiler. Unless `closure`
/// is `NULL`, `code` and `formals` are its parts. `top` is the `topenv()` of `environment`.
/// `R/compile.R` lists the purposes.
#[extendr]
fn compile(
    code: Sexp,
    formals: Sexp,
    closure: Sexp,
    environment: Sexp,
    top: Sexp,
    purpose: Sexp,
) -> Robj {
    let attempt = |keeps_zeros| {
        // R's compiler takes what code assigns in a namespace for that namespace's imports.
        let is_in_package = closure.is_null() && environment == top && top != ffi::R_GlobalEnv;
        if is_in_package || r::stack_left() < STACK_NEEDED {
            return Err(unusual());
        }
        let session = RSession {
            heap: RHeap::new(ffi::R_BaseEnv),
            frames: frames(environment, top)?,
            keeps_zeros,
        };
        let bytecode = if closure.is_null() {
            compile::compile_expression(&session, code.into())?
        } else {
            let srcref = closure.attribute(ffi::R_SrcrefSymbol);
            compile::compile_function(&session, formals.into(), code.into(), srcref.into())?
        };
        Ok(Sexp::from(bytecode))
    };
    r::reply(|| {
        let purpose = purpose.text()?;
        match attempt(purpose.as_deref() == Some("interpret")) {
            Err(error)
                if purpose.as_deref() == Some("inspect")
                    && error == limits::COMPILED_PARTS.exceeded() =>
            {
                Err(error)
            }
            // A jump that R has started is resumed all the same.
            outcome => Ok(outcome.unwrap_or(Sexp::null())),
        }
    })
}

/// Refuses code that R's compiler would take minutes and gigabytes over, or run out of stack on.
#[extendr]
fn check_compilable(code: Sexp) -> Robj {
    r::reply(|| {
        let size = gnur::measure(&RHeap::new(ffi::R_BaseEnv), code.into());
        limits::COMPILED_PARTS.check(size.parts)?;
        limits::EXPRESSION_DEPTH.check(size.depth)
    })
}

/// Refuses compilable code that is sure to have too many rows, and gives the least that it has.
#[extendr]
fn check_listable(code: Sexp, formals: Sexp, environment: Sexp, top: Sexp, is_usual: Sexp) -> Robj {
    r::reply(|| {
        let frames = frames(environment, top).ok();
        let is_usual = is_usual.flag("is_usual")? && frames.is_some();
        let session = RSession {
            heap: RHeap::new(ffi::R_BaseEnv),
            frames: frames.unwrap_or_default(),
            keeps_zeros: false,
        };
        // The count is only a short cut: the listing checks its own length.
        let has_room = r::stack_left() >= STACK_NEEDED;
        let rows = has_room
            .then(|| compile::least_rows(&session, formals.into(), code.into(), is_usual).ok());
        let rows = rows.flatten().unwrap_or(0);
        limits::LISTING_ROWS.check(rows).map(|()| rows as f64)
    })
}

struct RSession {
    heap: RHeap,
    frames: Vec<(Sexp, Option<Home>)>,
    /// Whether 0 and -0 are two constants, where R's compiler takes whichever comes first for both.
    keeps_zeros: bool,
}

/// Each environment on the way out, with the home of the names in it. That is `None` where R's
/// compiler might trace a name back to base R.
fn frames(mut frame: Sexp, top: Sexp) -> Result<Vec<(Sexp, Option<Home>)>> {
    let mut frames = Vec::new();
    let (mut is_local, mut is_in_package) = (true, false);
    assert_eq!(frame.kind(), SexpType::ENVSXP);
    while frame != ffi::R_EmptyEnv {
        // SAFETY: The function takes an environment, and gives a C boolean.
        let is_namespace = unsafe { guarded(ffi::R_IsNamespaceEnv, [frame.word()])? } as u8 != 0;
        if frame == top {
            (is_local, is_in_package) = (false, is_namespace);
        }
        is_in_package &= frame != ffi::R_GlobalEnv;
        let name = frame.attribute(crate::symbol!("name")?);
        let home = match (is_in_package, is_namespace, name.string_at(0)?.as_deref()) {
            _ if is_local => Some(Home::Elsewhere),
            (true, ..) if frame == ffi::R_BaseNamespace => Some(Home::BaseNamespace),
            (true, true, _) => Some(Home::Elsewhere),
            (true, false, Some(name)) if name.starts_with("imports:") => None,
            (true, false, _) | (false, true, _) => return Err(unusual()),
            _ if frame == ffi::R_BaseEnv => Some(Home::BasePackage),
            (.., Some("base" | "package:base")) => None,
            _ => Some(Home::Elsewhere),
        };
        frames.push((frame, home));
        // SAFETY: This is an environment, and not the empty one.
        frame = unsafe { ffi::rbc_parent_environment(frame) };
    }
    if is_local || is_in_package {
        return Err(unusual());
    }
    Ok(frames)
}

fn unusual() -> Error {
    Error::wrong_type("this is left to R's compiler")
}

impl Session for RSession {
    fn heap(&self) -> &dyn Heap {
        &self.heap
    }

    fn attributes(&self, value: Value) -> Result<Option<Attributes>> {
        let value = Sexp::from(value);
        if matches!(
            value.kind(),
            SexpType::PROMSXP | SexpType::DOTSXP | SexpType::CHARSXP
        ) {
            return Err(unusual());
        }
        // SAFETY: A `Sexp` is a live value.
        let has_any = unsafe { ffi::rbc_has_attributes(value) != 0 || ffi::Rf_isS4(value) != 0 };
        Ok(has_any.then(|| Attributes {
            srcref: value.attribute(ffi::R_SrcrefSymbol).into(),
            // SAFETY: As above.
            has_class: value.is_object() || unsafe { ffi::Rf_isS4(value) != 0 },
        }))
    }

    fn are_identical(&self, one: Value, other: Value) -> Result<bool> {
        let flags = AS_IDENTICAL | if self.keeps_zeros { NUMBERS_AS_BITS } else { 0 };
        // SAFETY: The function takes two values and its flags, and gives a C boolean.
        Ok(unsafe { guarded(ffi::R_compute_identical, [one.0, other.0, flags])? } as u8 != 0)
    }

    fn closure_parts(&self, closure: Value) -> Result<Value> {
        let parts = || call_package("closure_parts", &[closure.into()]);
        self.heap.keep(parts).map(Value::from)
    }

    fn home(&self, name: Value) -> Result<Home> {
        for &(frame, home) in &self.frames {
            // SAFETY: The function takes an environment and a symbol, and gives a C boolean.
            if unsafe { guarded(ffi::R_existsVarInFrame, [frame.word(), name.0])? } as u8 != 0 {
                return home.ok_or_else(unusual);
            }
        }
        Ok(Home::Elsewhere)
    }

    fn primitive(&self, name: Value) -> Result<Option<Primitive>> {
        let Some(value) = crate::machine::Variable::look_up(name.into(), ffi::R_BaseEnv)?.value
        else {
            return Ok(None);
        };
        Ok(match value.kind() {
            SexpType::BUILTINSXP => Some(Primitive::Builtin),
            SexpType::SPECIALSXP => Some(Primitive::Special),
            // It is being traced, and may have been a primitive.
            SexpType::CLOSXP if value.is_object() => return Err(unusual()),
            _ => None,
        })
    }

    fn definition(&self, name: Value) -> Result<Value> {
        let definition = self
            .heap
            .keep(|| call_package("base_definition", &[name.into()]))?;
        Ok(definition.into())
    }

    fn is_builtin_internal(&self, name: Value) -> Result<bool> {
        call_package("is_builtin_internal", &[name.into()])?.flag("result")
    }

    fn evaluate(&self, expression: Value, longest: usize) -> Result<Option<Value>> {
        let boxed = call_package("try_in_base", &[expression.into()])?;
        let value = boxed.item(0).filter(|value| value.length() <= longest);
        value
            .map(|value| self.heap.keep(|| Ok(value)).map(Value::from))
            .transpose()
    }
}
