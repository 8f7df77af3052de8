//! The compiler for C-style scripts: from source text to the machine's typed stack code.
//!
//! ```
//! let source = diagnostic::Source::new(None, "int twice(int x) { return 2 * x; }");
//! let program = script::compile(vec![source], &[], true).unwrap().program;
//! assert_eq!(program.declarations().functions[1].name, "twice");
//! ```

mod ast;
mod code;
mod errors;
mod flatten;
mod link;
mod lost_stores;
mod optimise;
mod parse;
mod preprocess;
mod sources;
mod stack;
mod token;
mod tree;
mod typecheck;
mod write;

use bumpalo::Bump;
use diagnostic::{Error, Result, Source};
use machine::Program;

pub use link::{Link, Linked};
use sources::Sources;
pub use typecheck::{is_hidden_global, is_specialised, made_flag_of};

pub struct Compiled {
    pub program: Program,
    /// What is allowed, but is unlikely to do what was meant.
    pub warnings: Vec<Error>,
}

/// Compiles a script that is made of `inputs` in turn, and may use `links`. An error has its line
/// and column, and carries any others that the same phase found.
pub fn compile(inputs: Vec<Source>, links: &[Link], optimise: bool) -> Result<Compiled> {
    compile_with_stack(inputs, links, optimise, 0)
}

/// The same, sooner, for a caller that knows how many bytes of its stack are left.
pub fn compile_with_stack(
    inputs: Vec<Source>,
    links: &[Link],
    optimise: bool,
    bytes_left: usize,
) -> Result<Compiled> {
    let work = || {
        let mut sources = Sources::default();
        translate(inputs.clone(), links, optimise, &mut sources).map_err(|it| sources.locate(it))
    };
    // SAFETY: The program holds every clone of each `Rc` in it.
    unsafe { stack::with_room(bytes_left, work) }
}

fn translate(
    inputs: Vec<Source>,
    links: &[Link],
    optimise: bool,
    sources: &mut Sources,
) -> Result<Compiled> {
    let arena = Bump::new();
    let tokens = preprocess::preprocess(inputs, sources, &arena)?;
    let library = typecheck::parse_library(&tokens, sources, &arena)?;
    let file_count = sources.count();
    let links = links.iter().map(|link| link.parse(sources, &arena));
    let links = links.collect::<Result<Vec<_>>>()?;
    let classes = links.iter().filter_map(link::Signatures::class_name);
    let script = parse::script(&tokens, classes.chain(typecheck::built_in_types()), &arena)?;
    drop(tokens);
    let (mut declarations, trees) = typecheck::check(script, library, &links)?;
    drop(arena);
    let warnings = lost_stores::find(&declarations, &trees);
    let bodies = match optimise {
        true => optimise::optimise(&mut declarations, trees),
        false => trees.into_iter().map(flatten::flatten).collect(),
    };
    Ok(Compiled {
        program: write::program(declarations, bodies, sources, file_count)?,
        warnings: warnings.into_iter().map(|it| sources.locate(it)).collect(),
    })
}
