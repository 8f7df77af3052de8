//! The entries for R's own bytecode.

mod compile;
mod heap;
mod instruction_set;
mod read_frame;
mod write_frame;

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use gnur::text::{self, Dialect};
use gnur::{Code, Entry, Heap, Listing, Value};

use crate::r::{self, Logical, Sexp, SexpType, ffi};
use heap::{RHeap, constants_of};

extendr_module! {
    mod gnur;
    use compile;
    use instruction_set;
    fn asm;
    fn asm_program;
    fn parse_code;
    fn compile_bcdf;
    fn dis;
    fn verify_bytecode;
    fn check_code;
    fn bcdf_lines;
    fn bcdf_flow;
    fn carried_program;
}

/// Gives `NULL` for stack code.
#[extendr]
fn asm(code: Sexp, file: Sexp, dialect: Sexp, body: Sexp, environment: Sexp) -> Robj {
    r::reply(|| {
        let chosen = match (dialect.string_at(0)?.as_deref(), dialect.length()) {
            (Some("auto"), _) => None,
            (Some("r"), 1) => Some(Dialect::R),
            (Some("stack"), 1) => return Ok(Sexp::null()),
            _ => {
                return Err(Error::wrong_type(
                    "`dialect` must be \"auto\", \"stack\" or \"r\"",
                ));
            }
        };
        let is_text = matches!(code.kind(), SexpType::STRSXP | SexpType::NILSXP);
        if chosen.is_none() && !is_text {
            return Ok(Sexp::null());
        }
        let source = r::source(code, file)?;
        if chosen.map_or_else(|| text::dialect(&source), Ok)? == Dialect::Stack {
            return Ok(Sexp::null());
        }
        let heap = RHeap::new(environment);
        assemble(&heap, text::parse(&heap, source)?, body, None)
    })
}

#[extendr]
fn asm_program(object: Sexp, body: Sexp) -> Robj {
    r::reply(|| {
        let program = crate::machine::program(object)?;
        let heap = RHeap::new(ffi::R_BaseEnv);
        let constants = heap.items(object.field("constants")?.unwrap_or(Sexp::null()).into());
        let listing = gnur::translate(&heap, &program, object.into(), &constants)?;
        let carrier = r::record([(CARRIED, object.own())])?;
        assemble(&heap, listing, body, Some((*carrier).into()))
    })
}

#[extendr]
fn parse_code(code: Sexp, file: Sexp, environment: Sexp) -> Robj {
    r::reply(|| {
        let heap = RHeap::new(environment);
        write_frame::frame(
            &heap,
            &text::parse(&heap, r::source(code, file)?)?,
            true,
            true,
        )
    })
}

/// `origin` is the bytecode that the rows were taken from, if they are unchanged.
#[extendr]
fn compile_bcdf(frame: Sexp, origin: Sexp, body: Sexp, environment: Sexp) -> Robj {
    r::reply(|| {
        let heap = RHeap::new(environment);
        let mut listing = read_frame::listing(&heap, frame)?;
        if !origin.is_null() {
            listing.restore(&gnur::disassemble(&heap, origin.into())?);
        }
        assemble(&heap, listing, body, None)
    })
}

#[extendr]
fn dis(bytecode: Sexp, with_exprs: Sexp) -> Robj {
    r::reply(|| {
        let heap = RHeap::new(ffi::R_BaseEnv);
        let listing = gnur::disassemble(&heap, bytecode.into())?;
        let frame = write_frame::frame(&heap, &listing, false, with_exprs.flag("incl_expr")?)?;
        if !listing
            .body
            .map_or(Ok(true), |body| gnur::is_default_body(&heap, body))?
        {
            r::set_attribute(*frame, crate::symbol!("origin")?, *r::list([bytecode])?)?;
        }
        Ok(frame)
    })
}

#[extendr]
fn verify_bytecode(bytecode: Sexp) -> Robj {
    r::reply(|| gnur::verify(&RHeap::new(ffi::R_BaseEnv), bytecode.into()))
}

/// Checks what R needs of a code vector merely to hold it.
#[extendr]
fn check_code(words: Sexp) -> Robj {
    r::reply(|| Ok(Code::decode(words.slice()?.unwrap_or_default()).map(drop)?))
}

#[extendr]
fn bcdf_lines(frame: Sexp, with_exprs: Sexp, environment: Sexp) -> Robj {
    r::reply(|| {
        let heap = RHeap::new(environment);
        let listing = read_frame::listing(&heap, frame)?;
        r::strings(text::lines(&heap, &listing, with_exprs.flag("incl_expr")?)?)
    })
}

/// For each row: its depth and position, the labels that it jumps to, and whether the next row can
/// follow it.
#[extendr]
fn bcdf_flow(frame: Sexp, environment: Sexp) -> Robj {
    r::reply(|| {
        let listing = read_frame::listing(&RHeap::new(environment), frame)?;
        let labels = listing.rows.iter().map(|row| {
            let cases = row
                .cases
                .iter()
                .flat_map(|it| it.by_name.iter().chain(&it.by_number));
            let names = row
                .target
                .iter()
                .chain(cases)
                .map(|&label| listing.label_name(label));
            match names.collect::<Vec<_>>() {
                names if names.is_empty() => Ok(Sexp::null()),
                names => r::strings(names).map(Sexp::from),
            }
        });
        let stops = |entry| matches!(entry, Entry::Op(op) if !op.falls_through());
        r::record([
            (
                "depth",
                r::vector(listing.layout().map(|(depth, _)| depth as i32))?,
            ),
            ("pc", write_frame::positions(&listing)?),
            ("labels", r::try_list(labels)?),
            (
                "falls_through",
                r::vector(
                    listing
                        .rows
                        .iter()
                        .map(|row| Logical::from(!stops(row.entry))),
                )?,
            ),
        ])
    })
}

/// The program that `asm()` has put in the bytecode for stack code, or `NULL`.
#[extendr]
fn carried_program(bytecode: Sexp) -> Robj {
    r::reply(|| {
        // It comes after the constants of the instructions, so near the end.
        let mut constants = constants_of(bytecode).items().rev();
        let program = constants.find_map(|constant| constant.field(CARRIED).transpose());
        program.unwrap_or(Ok(Sexp::null()))
    })
}

/// Whether `value` is the body of assembled bytecode, which R leaves in the place of saved bytecode
/// whose version it does not know.
pub fn is_unread_bytecode(value: Sexp) -> bool {
    gnur::is_default_body(&RHeap::new(ffi::R_BaseEnv), value.into()) == Ok(true)
}

pub fn measure(code: Sexp) -> gnur::Size {
    gnur::measure(&RHeap::new(ffi::R_BaseEnv), code.into())
}

const CARRIED: &str = ".rbc_program";

fn assemble(heap: &RHeap, mut listing: Listing, body: Sexp, extra: Option<Value>) -> Result<Sexp> {
    if !body.is_null() {
        listing.body = Some(body.into());
    }
    gnur::assemble(heap, &listing, extra).map(Sexp::from)
}
