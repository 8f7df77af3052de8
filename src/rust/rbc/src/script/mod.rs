//! R as the host of scripts: compiling them, linking, and converting values.

mod define;
mod describe;
mod from_r;
mod function;
mod globals;
mod misfit;
mod numbers;
mod objects;
mod session;
mod to_r;

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use machine::typed::with_call_stack;
use script::{Compiled, Link, Linked};

pub use session::Session;

use crate::machine::program_object;
use crate::r::{self, Sexp, ffi};

extendr_module! {
    mod script;
    use function;
    fn compile_script;
    fn check_link;
    fn script_place;
}

/// `links` is a list of what `link_function()` and `link_class()` make.
#[extendr]
fn compile_script(code: Sexp, file: Sexp, links: Sexp, optimise: Sexp, define: Sexp) -> Robj {
    r::reply(|| {
        let (mut sources, optimise) = (r::sources(code, file)?, optimise.flag("optimize")?);
        sources.splice(..0, define::source(define)?);
        let (mut signatures, mut names, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        for link in links.items() {
            let signature = signatures_of(link)?;
            let name = signature.name()?;
            let callees = [
                ("fn", Linked::Function(&name)),
                ("new", Linked::New(&name)),
                ("delete", Linked::Delete(&name)),
            ];
            for (field, linked) in callees {
                if let Some(function) = link.field(field)?.filter(|it| !it.is_null()) {
                    names.push(linked.to_string());
                    functions.push(function);
                }
            }
            signatures.push(signature);
        }
        let Compiled { program, warnings } =
            script::compile_with_stack(sources, &signatures, optimise, r::stack_left())?;
        warnings.iter().try_for_each(warn)?;
        let functions = r::list(functions)?;
        r::set_attribute(*functions, ffi::R_NamesSymbol, *r::strings(names)?)?;
        program_object(program, vec![("links", functions)])
    })
}

/// Reports a bad signature when the link is made, and not when it is first used.
#[extendr]
fn check_link(link: Sexp) -> Robj {
    r::reply(|| signatures_of(link)?.name().map(drop))
}

fn signatures_of(link: Sexp) -> Result<Link> {
    let signature = link.field("signature")?.unwrap_or(Sexp::null());
    let signature = signature
        .text()?
        .filter(|_| signature.kind() == r::SexpType::STRSXP);
    let signature = signature.ok_or_else(|| Error::wrong_type("`signature` must be one string"))?;
    let Some(methods) = link.field("methods")? else {
        return Ok(Link::Function(signature.into()));
    };
    let each = |texts: Sexp, name: &str| {
        let text = |index| match texts.string_at(index)? {
            Some(text) => Ok(text.into_owned()),
            None => Err(Error::wrong_type(format!(
                "`{name}` must be a character vector of signatures"
            ))),
        };
        (0..texts.length()).map(text).collect::<Result<_>>()
    };
    Ok(Link::Class {
        constructor: signature.into(),
        methods: each(methods, "methods")?,
        fields: each(link.field("fields")?.unwrap_or(Sexp::null()), "fields")?,
    })
}

/// The fields of an error at instruction `at`, for R to add to one from a linked function.
#[extendr]
fn script_place(object: Sexp, at: i32) -> Robj {
    r::reply(|| {
        let program = crate::machine::program(object)?;
        let at = Some(at as u32)
            .filter(|&at| program.is_typed() && (at as usize) < program.code().len());
        r::error_fields(&with_call_stack(
            &program,
            Error::runtime(""),
            at.as_slice(),
        ))
    })
}

fn warn(warning: &Error) -> Result<()> {
    r::call_package("signal_warning", &[*r::error_fields(warning)?]).map(drop)
}
