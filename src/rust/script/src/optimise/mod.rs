//! The optimiser. Each phase takes time in proportion to the code, and notes what it did for the
//! listing. Within the limits, none changes a result or which error a script raises. A limit may be
//! met at another point: a tail call, for one, does not count towards the depth of calls.

mod algebra;
mod constants;
mod flow;
mod frame_notes;
mod handover;
mod last_uses;
mod liveness;
mod peephole;
mod slots;
mod tail_calls;

use machine::{Declarations, FunctionId, Root, Scalar};

use crate::code::Body;
use crate::flatten::flatten;
use crate::tree::Tree;

pub fn optimise(declarations: &mut Declarations, trees: Vec<Tree>) -> Vec<Body> {
    let mut globals = constants::Globals::survey(declarations, &trees);
    let reach = handover::Reach::survey(&trees);
    let mut bodies = Vec::with_capacity(trees.len());
    for (function, mut tree) in (0..).map(FunctionId).zip(trees) {
        let mut notes = Notes {
            declarations,
            function,
            statement: 0,
            written: Vec::new(),
        };
        constants::propagate(&mut tree, &mut globals, &mut notes);
        for (number, statement) in (0..).zip(&mut tree.statements) {
            notes.statement = number;
            algebra::simplify(statement, &mut notes);
            handover::take_overwritten_global(statement, &globals, &reach, &mut notes);
            handover::take_overwritten_part(statement, &globals, &reach, &mut notes);
        }
        let mut body = flatten(tree);
        flow::straighten(&mut body, &mut notes);
        slots::remove_dead_stores(&mut body, &mut notes);
        peephole::drop_unused_values(&mut body);
        last_uses::release(&mut body, notes.function());
        let locals = slots::allocate(&mut body, &mut notes);
        peephole::fuse_moves(&mut body);
        body.notes = notes.written;
        declarations.functions[function.index()].locals = locals;
        bodies.push(body);
    }
    tail_calls::reuse_frames(declarations, &mut bodies);
    for body in &mut bodies {
        frame_notes::add(declarations, body);
    }
    bodies
}

/// What the phases have to say about one function.
struct Notes<'d> {
    declarations: &'d Declarations,
    function: FunctionId,
    /// The statement that is being worked on.
    statement: u32,
    written: Vec<(u32, String)>,
}

impl<'d> Notes<'d> {
    fn add(&mut self, note: String) {
        self.add_at(self.statement, note);
    }

    fn add_at(&mut self, statement: u32, note: String) {
        let note = (statement, note);
        if self.written.last() != Some(&note) {
            self.written.push(note);
        }
    }

    fn function(&self) -> &'d machine::Function {
        &self.declarations.functions[self.function.index()]
    }

    fn name(&self, variable: Root) -> &'d str {
        match variable {
            Root::Local(id) => &self.function().locals[id.index()].name,
            Root::Global(id) => &self.declarations.globals[id.index()].name,
        }
    }
}

/// A constant as a note shows it.
fn show(value: &Scalar) -> String {
    match value {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Long(value) => value.to_string(),
        Scalar::Float(value) => format!("{value:?}f"),
        Scalar::Double(value) => format!("{value:?}"),
        Scalar::String(_) => "one string".into(),
    }
}
