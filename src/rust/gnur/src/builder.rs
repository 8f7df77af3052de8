//! Encoding instructions as a code vector, with labels.

use crate::op::{Word, word};
use crate::{Instr, Operand, Pc, VERSION};

/// Writes a code vector. The caller owns the constants.
#[derive(Clone, Debug)]
pub struct Builder {
    words: Vec<i32>,
    labels: Vec<Option<Pc>>,
    /// The words that get a label's position at the end.
    uses: Vec<(Pc, Label)>,
}

/// A position that may not be known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

word!(Label, Label, |label: Label| label.0);

impl Default for Builder {
    fn default() -> Self {
        Self {
            words: vec![VERSION],
            labels: Vec::new(),
            uses: Vec::new(),
        }
    }
}

impl Builder {
    /// Where the next instruction will start.
    pub fn pc(&self) -> Pc {
        Pc(self.words.len() as u32)
    }

    /// A label to [`Builder::bind`] later.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// Makes `label` stand for the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.pc());
    }

    /// `None` until the label is bound.
    pub fn position(&self, label: Label) -> Option<Pc> {
        self.labels[label.0 as usize]
    }

    /// Appends an instruction and gives its position.
    pub fn emit(&mut self, instr: Instr<Label>) -> Pc {
        let pc = self.pc();
        self.words.push(instr.op() as i32);
        for (kind, word) in instr.operands() {
            if kind == Operand::Label {
                self.uses.push((self.pc(), Label::from_word(word)));
            }
            self.words.push(word);
        }
        pc
    }

    /// The code vector for `.Internal(mkCode())`. An unbound label becomes position 0, which
    /// [`crate::Code::decode`] refuses.
    pub fn finish(mut self) -> Vec<i32> {
        for &(at, label) in &self.uses {
            self.words[at.index()] = self.labels[label.0 as usize].map_or(0, Word::to_word);
        }
        self.words
    }
}
