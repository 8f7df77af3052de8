//! Works out how deep the stack is at each instruction of a program on R's values.
//!
//! Such a program may grow its stack in a loop, and the interpreter checks every push and pop. But
//! native code and R's own VM want to know the depths beforehand.

use diagnostic::{Error, Result};
use rustc_hash::FxHashMap;

use crate::Instruction;
use crate::program::Parts;

/// The stack's depth at each instruction, which is the same on every path to it.
#[derive(Debug)]
pub struct StackEffects {
    /// The start of the subroutine that reaches each instruction, and the depth relative to that start.
    visits: Vec<Option<(u32, i32)>>,
    has_calls: bool,
}

/// The start of the main code, which is apart from a subroutine at the first instruction.
const MAIN: u32 = u32::MAX;

#[derive(Default)]
struct Subroutine {
    /// What it adds to the depth, once a `ret` has been reached.
    effect: Option<i32>,
    /// Calls that wait for the effect, to go on.
    waiting: Vec<Visit>,
    /// Subroutines that run on into this one's code and so share its `ret`s, with their lead in depth.
    joiners: FxHashMap<u32, i32>,
}

#[derive(Clone, Copy)]
struct Visit {
    at: usize,
    subroutine: u32,
    depth: i32,
}

impl StackEffects {
    /// The depth before an instruction, or at the end; `None` if nothing gets there. In a
    /// subroutine it is counted from the depth at the call, and may be negative.
    pub fn depth(&self, at: usize) -> Option<i32> {
        self.visits[at].map(|(_, depth)| depth)
    }

    /// The start of the subroutine that an instruction belongs to.
    pub(crate) fn subroutine(&self, at: usize) -> Option<u32> {
        self.visits[at]
            .map(|(start, _)| start)
            .filter(|&start| start != MAIN)
    }

    /// Whether a `call` or a `ret` can be reached.
    pub fn has_calls(&self) -> bool {
        self.has_calls
    }

    /// `supplied` is how many values the stack starts with.
    pub(crate) fn of(parts: &Parts, supplied: i32) -> Result<Self> {
        let mut walk = Walk {
            effects: Self {
                visits: vec![None; parts.code.len() + 1],
                has_calls: false,
            },
            subroutines: FxHashMap::default(),
            pending: vec![Visit {
                at: 0,
                subroutine: MAIN,
                depth: supplied,
            }],
            returns: Vec::new(),
        };
        while let Some(visit) = walk.pending.pop() {
            let step = walk.visit(visit, parts.code.get(visit.at).copied());
            step.and_then(|()| walk.settle_returns())
                .map_err(|error| parts.blame(error, visit.at))?;
        }
        Ok(walk.effects)
    }
}

struct Walk {
    effects: StackEffects,
    subroutines: FxHashMap<u32, Subroutine>,
    pending: Vec<Visit>,
    /// Subroutines that have just been seen to return, with their effects.
    returns: Vec<(u32, i32)>,
}

impl Walk {
    fn visit(&mut self, visit: Visit, instruction: Option<Instruction>) -> Result<()> {
        let Visit {
            at,
            subroutine,
            depth,
        } = visit;
        let seen = self.effects.visits[at];
        self.effects.visits[at].get_or_insert((subroutine, depth));
        // The program may end at any depth.
        let Some(instruction) = instruction.filter(|&it| it != Instruction::Halt) else {
            return Ok(());
        };
        if let Some(seen) = seen {
            return self.join(visit, seen);
        }

        let (pops, pushes) = instruction.pops_and_pushes();
        if subroutine == MAIN && depth < pops as i32 {
            return Err(instruction.underflow(depth.max(0) as usize));
        }
        let depth = depth.saturating_add(pushes as i32 - pops as i32);
        let next = Visit {
            at: at + 1,
            subroutine,
            depth,
        };
        self.effects.has_calls |= matches!(instruction, Instruction::Call(_) | Instruction::Ret);
        match instruction {
            Instruction::Ret => self.returns.push((subroutine, depth)),
            Instruction::Call(to) => {
                let callee = self.subroutines.entry(to.0).or_default();
                callee.waiting.push(next);
                self.returns
                    .extend(callee.effect.map(|effect| (to.0, effect)));
                self.pending.push(Visit {
                    at: to.index(),
                    subroutine: to.0,
                    depth: 0,
                });
            }
            _ => {
                self.pending.extend(instruction.target().map(|to| Visit {
                    at: to.index(),
                    ..next
                }));
                self.pending
                    .extend(instruction.falls_through().then_some(next));
            }
        }
        Ok(())
    }

    /// Meets code that `owner` has already reached at `owner_depth`.
    fn join(&mut self, visit: Visit, (owner, owner_depth): (u32, i32)) -> Result<()> {
        let lead = visit.depth.saturating_sub(owner_depth);
        if owner == visit.subroutine {
            return same_depth(owner_depth, visit.depth, "here");
        }
        let shared = self.subroutines.entry(owner).or_default();
        shared.joiners.entry(visit.subroutine).or_insert(lead);
        self.returns.extend(
            shared
                .effect
                .map(|effect| (visit.subroutine, effect.saturating_add(lead))),
        );
        Ok(())
    }

    fn settle_returns(&mut self) -> Result<()> {
        while let Some((start, effect)) = self.returns.pop() {
            let subroutine = self.subroutines.entry(start).or_default();
            match subroutine.effect.replace(effect) {
                Some(known) => same_depth(known, effect, "when this subroutine returns")?,
                None => {
                    let joiners = subroutine.joiners.iter();
                    self.returns
                        .extend(joiners.map(|(&it, &lead)| (it, effect.saturating_add(lead))));
                }
            }
            let resume = |call: Visit| Visit {
                depth: call.depth.saturating_add(effect),
                ..call
            };
            self.pending
                .extend(subroutine.waiting.drain(..).map(resume));
        }
        Ok(())
    }
}

fn same_depth(one: i32, other: i32, place: &str) -> Result<()> {
    match one.abs_diff(other) {
        0 => Ok(()),
        gap => Err(Error::verify(format!(
            "the stack depth varies: {place}, one path leaves {gap} more than another"
        ))),
    }
}

impl Instruction {
    /// The stack effect of an instruction on R's values.
    pub fn pops_and_pushes(self) -> (usize, usize) {
        match self {
            Self::Push(_) | Self::Load(_) => (0, 1),
            Self::Pop | Self::Store(_) | Self::JumpIfTrue(_) | Self::JumpIfFalse(_) => (1, 0),
            Self::Print | Self::RUnary(_) => (1, 1),
            Self::Dup => (1, 2),
            Self::RBinary(_) => (2, 1),
            Self::Swap => (2, 2),
            Self::Over => (2, 3),
            _ => (0, 0),
        }
    }

    pub(crate) fn underflow(self, depth: usize) -> Error {
        let (name, needs) = (self.opcode().name, self.pops_and_pushes().0);
        let needs = if needs == 1 { "a value" } else { "two values" };
        let holds = if depth == 0 { "is empty" } else { "holds one" };
        Error::runtime(format!(
            "stack underflow: `{name}` needs {needs}, but the stack {holds}"
        ))
    }
}
