//! An `rbc_program`: a list that holds all of a program, and remembers its verified form.

use std::rc::Rc;

use diagnostic::{Error, Result};
use machine::{Constant, ConstantId, FORMAT_VERSION, Program, Scalar};

use crate::r::{self, Logical, Owned, Sexp, SexpType, ffi};

/// The list starts with these fields.
const FIELDS: [&str; 5] = ["bytecode", "constants", "version", "details", "cache"];

/// A program, and the R values that it was made from. R code that changes one of those gets a copy.
struct Cached {
    program: Rc<Program>,
    parts: [Owned; 3],
}

/// The R object for `program`, with `extra` fields of the caller's.
pub fn program_object(program: Program, extra: Vec<(&str, Owned)>) -> Result<Owned> {
    with_constants(program, |it| constants_list(it, |_| Sexp::null()), extra)
}

/// The list of `constants` is made last, once the saved form's buffers have been freed.
pub(super) fn with_constants(
    program: Program,
    constants: impl FnOnce(&Program) -> Result<Owned>,
    extra: Vec<(&str, Owned)>,
) -> Result<Owned> {
    let (bytecode, details) = program.save();
    let (bytecode, details) = (r::vector(bytecode)?, r::vector(details)?);
    let constants = constants(&program)?;
    // The cache hangs from a null pointer, so that equal programs are `identical()`.
    let nothing = Sexp::null().word();
    // SAFETY: `R_MakeExternalPtr` takes an address and two values, and returns a new value.
    let cache = unsafe {
        Sexp::from_word(r::guarded(ffi::R_MakeExternalPtr, [0, nothing, nothing])?).own()
    };
    remember(*cache, Rc::new(program), [*bytecode, *constants, *details])?;
    let values = [
        bytecode,
        constants,
        r::scalar(FORMAT_VERSION)?,
        details,
        cache,
    ];
    let object = r::record(FIELDS.into_iter().zip(values).chain(extra))?;
    r::set_class(*object, &["rbc_program"])?;
    Ok(object)
}

/// The verified program that `object` holds.
#[inline]
pub fn program(object: Sexp) -> Result<Rc<Program>> {
    if !object.inherits("rbc_program") {
        return Err(not_a_program(object));
    }
    let [bytecode, constants, version, details, cache] =
        std::array::from_fn(|index| object.item(index).unwrap_or(Sexp::null()));
    match version.number()? {
        Some(version) if version > f64::from(FORMAT_VERSION) => {
            let message = format!(
                "the program has format {version}, and this rbc reads up to {FORMAT_VERSION}"
            );
            return Err(Error::verify(message)
                .note("update rbc, or build the program again from its source"));
        }
        Some(version)
            if version == f64::from(FORMAT_VERSION) && cache.kind() == SexpType::EXTPTRSXP => {}
        _ => return Err(damaged()),
    }
    let parts = [bytecode, constants, details];
    // SAFETY: The cache is an external pointer.
    let held = unsafe { ffi::R_ExternalPtrProtected(cache) };
    if let Some(cached) = held
        .external::<Cached>()
        .filter(|cached| cached.parts.iter().map(|part| **part).eq(parts))
    {
        return Ok(cached.program.clone());
    }
    let (Some(code), Some(rest), SexpType::VECSXP) =
        (bytecode.slice()?, details.slice()?, constants.kind())
    else {
        return Err(damaged());
    };
    let program = Rc::new(Program::open(code, rest, read_constants(constants)?)?);
    remember(cache, program.clone(), parts)?;
    Ok(program)
}

/// The list of constants of an object that [`program`] has accepted.
pub(super) fn constants(object: Sexp) -> Sexp {
    object.item(1).unwrap_or(Sexp::null())
}

pub(super) fn read_constants(list: Sexp) -> Result<Vec<Constant>> {
    diagnostic::limits::INSTRUCTIONS.check(list.items().len())?;
    let read = |(value, index)| Ok(plain_constant(value)?.unwrap_or(Constant::Foreign(index)));
    list.items().zip(0..).map(read).collect()
}

/// `None` unless `value` is `NULL`, or a scalar with no attributes that has a literal.
pub(super) fn plain_constant(value: Sexp) -> Result<Option<Constant>> {
    if value.is_null() {
        return Ok(Some(Constant::Null));
    }
    if !is_bare(value) || value.length() != 1 {
        return Ok(None);
    }
    Ok(match value.kind() {
        SexpType::LGLSXP => value
            .scalar()?
            .map(|Logical(truth)| Constant::Logical(truth)),
        SexpType::INTSXP => value.scalar()?.map(Constant::Integer),
        SexpType::REALSXP => value.scalar()?.map(Constant::Double),
        SexpType::STRSXP => Some(Constant::String(value.string_at(0)?.map(Into::into))),
        _ => None,
    })
}

/// Whether it has no attributes.
pub(super) fn is_bare(value: Sexp) -> bool {
    // SAFETY: A `Sexp` is a live value.
    unsafe { ffi::rbc_has_attributes(value) == 0 }
}

/// `foreign` gives the constants that the machine cannot see.
pub(super) fn constants_list(
    program: &Program,
    foreign: impl Fn(ConstantId) -> Sexp,
) -> Result<Owned> {
    r::try_list(program.constants().iter().map(|constant| {
        match *constant {
            Constant::Null => Ok(Sexp::null()),
            Constant::Foreign(index) => Ok(foreign(ConstantId(index))),
            Constant::Logical(truth) => r::bare_scalar(Logical(truth)),
            Constant::Typed(Scalar::Bool(truth)) => r::bare_scalar(Logical::from(truth)),
            Constant::Typed(Scalar::Int(r::NA_INTEGER)) => r::bare_scalar(f64::from(i32::MIN)),
            Constant::Integer(number) | Constant::Typed(Scalar::Int(number)) => {
                r::bare_scalar(number)
            }
            Constant::Double(number) | Constant::Typed(Scalar::Double(number)) => {
                r::bare_scalar(number)
            }
            Constant::Typed(Scalar::Float(number)) => r::bare_scalar(f64::from(number)),
            Constant::Typed(Scalar::Long(number)) => r::bare_scalar(number as f64),
            Constant::String(_) | Constant::Typed(Scalar::String(_)) => {
                r::strings_with_na([constant.as_str().map(|text| text.replace('\0', "\\0"))])
                    .map(Sexp::from)
            }
        }
    }))
}

fn remember(cache: Sexp, program: Rc<Program>, parts: [Sexp; 3]) -> Result<()> {
    let held = r::external(
        Cached {
            program,
            parts: parts.map(Sexp::own),
        },
        Sexp::null(),
    )?;
    // SAFETY: The cache is an external pointer.
    unsafe { ffi::R_SetExternalPtrProtected(cache, *held) };
    Ok(())
}

#[cold]
fn not_a_program(object: Sexp) -> Error {
    match crate::gnur::is_unread_bytecode(object) {
        true => Error::verify("this was bytecode, which R did not load: it may be from a newer R")
            .note("assemble it again from its source"),
        false => Error::wrong_type("`prog` must be a program")
            .note("assemble() makes one from text or tokens"),
    }
}

fn damaged() -> Error {
    Error::verify("the program is damaged: a part is missing or has the wrong type")
}
