//! How compilers write a program.

use diagnostic::{Error, Result, Source, Span, limits};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Cases, Parts};
use crate::{
    Constant, ConstantId, Declarations, FunctionId, Instruction, Label, Place, PlaceId, Position,
    Program, SourceId, SourceMap, SwitchId,
};

/// Collects instructions, for the top level until [`Builder::switch_to`] names a function.
///
/// ```
/// use machine::{Builder, Constant, Instruction, ops::r};
///
/// let mut builder = Builder::default();
/// let two = builder.constant(Constant::Double(2.0));
/// for instruction in [Instruction::Push(two), Instruction::Dup, Instruction::RBinary(r::Binary::Add)] {
///     builder.emit(instruction);
/// }
/// assert_eq!(builder.finish().unwrap().code().len(), 3);
/// ```
#[derive(Default)]
pub struct Builder {
    /// Fill this in, or replace it, at any time before `finish`.
    pub declarations: Declarations,
    pub(crate) source_map: SourceMap,
    constants: IndexSet<Constant, FxBuildHasher>,
    places: IndexSet<Place, FxBuildHasher>,
    switches: Vec<Cases>,
    /// The function and the offset in it of each label that has been bound.
    labels: Vec<Option<(FunctionId, u32)>>,
    bodies: Vec<Body>,
    current: FunctionId,
    position: Position,
}

#[derive(Default)]
struct Body {
    code: Vec<Instruction>,
    positions: Vec<Position>,
    notes: Vec<(u32, String)>,
}

impl Builder {
    /// Ids count up from 0.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        self.source_map.sources.push(source);
        SourceId(self.source_map.sources.len() as u32 - 1)
    }

    /// Says where the instructions that follow come from, for errors and the listing.
    pub fn at(&mut self, source: SourceId, span: Span) {
        self.position = Position { source, span };
    }

    /// Adds a remark that the listing shows before the next instruction.
    pub fn note(&mut self, note: impl Into<String>) {
        let body = self.body();
        body.notes.push((body.code.len() as u32, note.into()));
    }

    /// Goes on writing at the end of `function`.
    pub fn switch_to(&mut self, function: FunctionId) {
        self.current = function;
    }

    /// Equal constants share an id. It takes a [`Scalar`](crate::Scalar) too.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> ConstantId {
        ConstantId(self.constants.insert_full(constant.into()).0 as u32)
    }

    /// The next constant, which only the host can see.
    pub fn foreign_constant(&mut self) -> ConstantId {
        self.constant(Constant::Foreign(self.constants.len() as u32))
    }

    /// Equal places share an id. It takes a [`Root`](crate::Root) too.
    pub fn place(&mut self, place: impl Into<Place>) -> PlaceId {
        PlaceId(self.places.insert_full(place.into()).0 as u32)
    }

    pub fn cases(&mut self, mut cases: Cases) -> SwitchId {
        cases.sort_unstable();
        self.switches.push(cases);
        SwitchId(self.switches.len() as u32 - 1)
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// Makes `label` stand for the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.index()] = Some((self.current, self.body().code.len() as u32));
    }

    pub fn emit(&mut self, instruction: Instruction) {
        let position = self.position;
        let body = self.body();
        body.code.push(instruction);
        body.positions.push(position);
    }

    /// Lays the functions out in the order of their ids, and verifies the program.
    pub fn finish(mut self) -> Result<Program> {
        let count = self.declarations.functions.len().max(1);
        assert!(
            self.bodies.len() <= count,
            "code for a function that was not declared"
        );
        self.bodies.resize_with(count, Body::default);
        if self.bodies[0]
            .code
            .iter()
            .any(|instruction| instruction.is_typed())
        {
            self.declarations.top_level();
        }
        if !self.declarations.functions.is_empty() {
            self.close_top_level();
        }

        // The list takes over the set's allocation, which has room for a hash beside each constant.
        let mut constants: Vec<_> = self.constants.into_iter().collect();
        constants.shrink_to_fit();
        let mut parts = Parts {
            constants,
            declarations: self.declarations,
            places: self.places.into_iter().collect(),
            switches: self.switches,
            source_map: self.source_map,
            ..Parts::default()
        };
        for body in self.bodies {
            let start = parts.code.len() as u32;
            limits::INSTRUCTIONS.check(parts.code.len() + body.code.len())?;
            parts.entries.push(start);
            concatenate(&mut parts.code, body.code);
            concatenate(&mut parts.source_map.positions, body.positions);
            let notes = body.notes.into_iter().map(|(at, note)| (start + at, note));
            parts.source_map.notes.extend(notes);
        }

        let jumps = parts.code.iter_mut().filter_map(Instruction::target_mut);
        let cases = parts.switches.iter_mut().flatten().map(|case| &mut case.1);
        let named = parts.source_map.labels.iter_mut().map(|named| &mut named.0);
        for label in jumps.chain(cases).chain(named) {
            let bound = self.labels.get(label.index()).copied().flatten();
            let (function, offset) =
                bound.ok_or_else(|| Error::verify("a label was never bound"))?;
            *label = Label(parts.entries[function.index()] + offset);
        }
        Program::verify(parts)
    }

    /// A typed program's top level ends where the first function starts, so it must not run on.
    fn close_top_level(&mut self) {
        let body = &mut self.bodies[0];
        let end = Some((FunctionId::TOP_LEVEL, body.code.len() as u32));
        if body.code.last().is_none_or(|last| last.falls_through()) || self.labels.contains(&end) {
            body.code.push(Instruction::Halt);
            let nowhere = Position {
                source: SourceId(u32::MAX),
                span: Span::default(),
            };
            body.positions.push(nowhere);
        }
    }

    fn body(&mut self) -> &mut Body {
        if self.bodies.len() <= self.current.index() {
            self.bodies
                .resize_with(self.current.index() + 1, Body::default);
        }
        &mut self.bodies[self.current.index()]
    }
}

/// Keeps the first list's allocation, which for assembly is the whole program.
fn concatenate<T>(all: &mut Vec<T>, more: Vec<T>) {
    if all.is_empty() {
        *all = more;
    } else {
        all.extend(more);
    }
}
