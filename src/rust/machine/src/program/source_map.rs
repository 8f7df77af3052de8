//! Where each instruction came from.

use diagnostic::{Location, Source, Span};

use crate::{Label, SourceId};

#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub sources: Vec<Source>,
    /// Whether the sources are the instructions themselves, so that a listing need not show both.
    pub is_assembly: bool,
    /// One for each instruction, or none at all.
    pub positions: Vec<Position>,
    /// What an optimiser did, each with the index of the instruction that it stands before.
    pub notes: Vec<(u32, String)>,
    /// The names that assembly gave its labels.
    pub labels: Vec<(Label, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub source: SourceId,
    pub span: Span,
}

impl SourceMap {
    pub fn locate(&self, instruction: usize) -> Option<Location> {
        let (source, span) = self.origin(instruction)?;
        Some(source.locate(span))
    }

    /// The instruction's source and line number.
    pub fn line(&self, instruction: usize) -> Option<(&Source, u32)> {
        let (source, span) = self.origin(instruction)?;
        Some((source, source.line_of(span.start)))
    }

    /// What a listing calls an instruction that is jumped to.
    pub fn name_of_target(&self, instruction: usize) -> String {
        let label = self.labels.iter().find(|it| it.0.index() == instruction);
        label.map_or_else(|| Self::made_up_label(instruction), |it| it.1.clone())
    }

    pub(crate) fn made_up_label(instruction: usize) -> String {
        format!("L{}", instruction + 1)
    }

    fn origin(&self, instruction: usize) -> Option<(&Source, Span)> {
        let position = self.positions.get(instruction)?;
        Some((self.sources.get(position.source.index())?, position.span))
    }
}
