//! The compiler for C-style scripts: from source text to the machine's typed stack code.
//!
//! ```
//! let source = diagnostic::Source::new(None, "int twice(int x) { return 2 * x; }");
//! let program = script::compile(source, &[], true).unwrap();
//! assert_eq!(program.declarations().functions[1].name, "twice");
//! ```

mod ast;
mod code;
mod errors;
mod flatten;
mod link;
mod optimise;
mod parse;
mod preprocess;
mod sources;
mod token;
mod tree;
mod typecheck;
mod write;

use std::panic::resume_unwind;

use bumpalo::Bump;
use diagnostic::{Error, Result, Source};
use machine::Program;

pub use link::{Link, Linked};
use sources::Sources;
pub use typecheck::is_static_local;

/// Room for every pass to recurse to `limits::SCRIPT_NESTING`. Only what is used is ever touched.
const STACK_BYTES: usize = 128 << 20;

/// Compiles a script that may use `links`. An error has its line and column, and carries any
/// others that the same pass found.
pub fn compile(source: Source, links: &[Link], optimise: bool) -> Result<Program> {
    struct Finished(Program);
    // SAFETY: The program holds every clone of each `Rc` in it, and the thread that made it ends.
    unsafe impl Send for Finished {}

    // The caller may have little stack left, so the recursive passes get a thread of their own.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, || {
            let mut sources = Sources::default();
            let program = translate(source, links, optimise, &mut sources);
            program.map(Finished).map_err(|error| sources.locate(error))
        });
        let thread = thread.map_err(|cause| Error::limit(format!("cannot compile: {cause}")))?;
        let finished = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        finished.map(|Finished(program)| program)
    })
}

fn translate(
    source: Source,
    links: &[Link],
    optimise: bool,
    sources: &mut Sources,
) -> Result<Program> {
    let arena = Bump::new();
    let tokens = preprocess::preprocess(source, sources, &arena)?;
    let file_count = sources.count();
    let links = links.iter().map(|link| link.parse(sources, &arena));
    let links = links.collect::<Result<Vec<_>>>()?;
    let classes = links.iter().filter_map(link::Signatures::class_name);
    let script = parse::script(&tokens, classes.chain(typecheck::built_in_types()), &arena)?;
    drop(tokens);
    let (mut declarations, trees) = typecheck::check(script, &links)?;
    drop(arena);
    let bodies = match optimise {
        true => optimise::optimise(&mut declarations, trees),
        false => trees.into_iter().map(flatten::flatten).collect(),
    };
    write::program(declarations, bodies, sources, file_count)
}
