//! R as the host of scripts: compiling them, linking, and converting values.

mod describe;
mod from_r;
mod function;
mod misfit;
mod numbers;
mod objects;
mod session;
mod to_r;

use diagnostic::{Error, Result};
use script::{Link, Linked};

pub use session::Session;

use crate::machine::program_object;
use crate::r::{self, Sexp, enter, ffi};

/// `links` is a list of what `link_function()` and `link_class()` make.
#[unsafe(no_mangle)]
extern "C" fn rbc_compile_script(code: Sexp, file: Sexp, links: Sexp, optimise: Sexp) -> Sexp {
    enter(|| {
        let (source, optimise) = (r::source(code, file)?, optimise.flag("optimize")?);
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
        let program = script::compile(source, &signatures, optimise)?;
        let functions = r::list(functions)?;
        r::set_attribute(*functions, ffi::R_NamesSymbol, *r::strings(names)?)?;
        program_object(program, vec![("links", functions)])
    })
}

/// Reports a bad signature when the link is made, and not when it is first used.
#[unsafe(no_mangle)]
extern "C" fn rbc_check_link(link: Sexp) -> Sexp {
    enter(|| signatures_of(link)?.name().map(drop))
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
    let method = |index| match methods.string_at(index)? {
        Some(method) => Ok(method.into_owned()),
        None => Err(Error::wrong_type(
            "`methods` must be a character vector of signatures",
        )),
    };
    Ok(Link::Class {
        constructor: signature.into(),
        methods: (0..methods.length()).map(method).collect::<Result<_>>()?,
    })
}
