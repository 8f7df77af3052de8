//! Decoding a code vector into instructions.

use diagnostic::Error;

use crate::{Instr, Op, Pc, VERSION};

/// The oldest version that R runs. It has the same instructions, or fewer.
const OLDEST_VERSION: i32 = 9;

/// The instructions of one code object. Every label operand is the start of one of them.
#[derive(Clone, Debug)]
pub struct Code {
    instructions: Vec<(Pc, Instr)>,
    /// For each position, the index of the instruction that starts there, or `u32::MAX`.
    index_at: Vec<u32>,
}

/// What is wrong with the instruction at `pc`. The caller knows how to name that place to the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub pc: Pc,
    pub error: Error,
}

impl Code {
    /// `words` is the vector that `.Internal(disassemble())` gives, version first.
    pub fn decode(words: &[i32]) -> Result<Code, Fault> {
        let version = words.first().copied().unwrap_or(0);
        if !(OLDEST_VERSION..=VERSION).contains(&version) {
            let message = format!("bytecode of version {version} cannot be read");
            return Err(Fault::new(Pc(0), message));
        }
        let mut code = Code {
            instructions: Vec::with_capacity(words.len() / 2),
            index_at: vec![u32::MAX; words.len()],
        };
        let mut pc = Pc::ENTRY;
        while let Some(&opcode) = words.get(pc.index()) {
            let op = Op::from_code(opcode)
                .ok_or_else(|| Fault::new(pc, format!("{opcode} is not an opcode")))?;
            let next = Pc(pc.0 + op.width());
            let operands = words
                .get(pc.index() + 1..next.index())
                .ok_or_else(|| Fault::new(pc, format!("the code ends inside {}", op.name())))?;
            code.index_at[pc.index()] = code.instructions.len() as u32;
            code.instructions
                .push((pc, Instr::from_words(op, operands)));
            pc = next;
        }
        for &(pc, instr) in &code.instructions {
            if let Some(target) = instr.target() {
                code.index_of_target(pc, target)?;
            }
        }
        Ok(code)
    }

    pub fn instructions(&self) -> &[(Pc, Instr)] {
        &self.instructions
    }

    /// The index in [`Code::instructions`] of the instruction that starts at `pc`.
    pub fn index_of(&self, pc: Pc) -> Option<usize> {
        let index = *self.index_at.get(pc.index())?;
        (index != u32::MAX).then_some(index as usize)
    }

    /// The instruction that starts at `pc`.
    pub fn at(&self, pc: Pc) -> Option<Instr> {
        Some(self.instructions[self.index_of(pc)?].1)
    }

    /// The position after the last instruction.
    pub fn end(&self) -> Pc {
        Pc(self.index_at.len() as u32)
    }

    pub(crate) fn index_of_target(&self, from: Pc, target: Pc) -> Result<usize, Fault> {
        self.index_of(target).ok_or_else(|| {
            let message = match target == self.end() {
                true => "the label is after the last instruction".to_owned(),
                false => format!("no instruction starts at position {}", target.0 as i32),
            };
            Fault::new(from, message)
        })
    }
}

impl Fault {
    #[cold]
    pub(crate) fn new(pc: Pc, message: impl Into<String>) -> Self {
        let error = Error::verify(message);
        Self { pc, error }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.error = self.error.note(note);
        self
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error.note(format!("at position {}", fault.pc.0))
    }
}
