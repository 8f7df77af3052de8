//! Lowers the two ends of code that takes over one of the interpreter's frames: it reads the locals
//! and the stack from the frame, and writes them back when control leaves its part of the function.

use native::{AliasSet, Block, Type as Ir, Value, Variable};

use super::function::{Item, Lowering, Values};
use super::unit::Shared;
use crate::Type;
use crate::typed::layout::WORD_BYTES;
use crate::verify::{Frame, Stack};

const FRAME: AliasSet = AliasSet::Elements(Shared::Frame as u32);

#[derive(Clone, Copy)]
pub struct Takeover {
    /// The block that writes the locals back, and the instruction to go on at.
    exit: Block,
    next: Variable,
}

impl<'a> Lowering<'a, '_> {
    pub fn take_over(&mut self) {
        self.takeover = Some(Takeover {
            exit: self.b.block(),
            next: self.b.variable(Ir::I32),
        });
        for local in 0..self.locals.len() {
            let words = self.read_frame(self.locals[local].ty, self.frame().locals[local]);
            self.write_local(local, &words);
        }
        let typing = self.program.typing();
        let before = typing.effects[self.at].expect("it can be reached").before;
        let mut offset = self.frame().stack_start();
        for ty in typing.types_above(Stack::EMPTY, before) {
            let words = self.read_frame(ty, offset);
            offset += words.len() as u32;
            self.push(ty, words);
        }
    }

    /// Ends the block by having the interpreter go on at `next`.
    pub fn hand_back(&mut self, next: u32) {
        let takeover = self.takeover.expect("only a takeover can leave its code");
        let words = self.counted_stack();
        self.write_frame(&words, self.frame().stack_start());
        let next = self.b.i32(next as i32);
        self.b.set(takeover.next, next);
        self.b.jump(takeover.exit);
    }

    pub fn finish_takeover(&mut self) {
        let Some(takeover) = self.takeover else {
            return;
        };
        self.b.switch_to(takeover.exit);
        for local in 0..self.locals.len() {
            let Item { words, .. } = self.read_local(local);
            self.write_frame(&words, self.frame().locals[local]);
        }
        let next = self.b.get(takeover.next);
        self.b.ret(&[next]);
    }

    fn read_frame(&mut self, ty: Type, start: u32) -> Values {
        let words = self.unit.word_types(ty).zip(start..);
        words
            .map(|(ty, word)| self.b.load(ty, FRAME, self.b.param(0), bytes(word)))
            .collect()
    }

    fn write_frame(&mut self, values: &[Value], start: u32) {
        for (&value, word) in values.iter().zip(start..) {
            self.b.store(FRAME, self.b.param(0), bytes(word), value);
        }
    }

    fn frame(&self) -> &'a Frame {
        &self.program.typing().frames[self.id.index()]
    }
}

fn bytes(words: u32) -> i32 {
    (words as usize * WORD_BYTES) as i32
}
