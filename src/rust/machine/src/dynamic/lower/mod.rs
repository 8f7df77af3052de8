//! Programs on R's values as native code.
//!
//! Code is compiled from one entry, for the types found there. A block gets a version for each mix
//! of types that reaches it, so no operation tests a type. A subroutine is inlined; a recursive call
//! uses the machine's own two stacks. Whatever would warn, fail or need R, such as an overflow, an
//! integer `NA`, a vector or `print`, leaves the machine as it was before that instruction and
//! hands back to the interpreter, which comes here again at the next loop or call.

mod fragment;
mod memory;
mod operations;
mod state;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use diagnostic::{Error, Result};
use native::{Code, Context, Entry};
use rustc_hash::FxHashMap;

use super::machine::Run;
use super::packed::Kind;
use super::{Host, Machine, Packed};

use crate::{Engine, Instruction, Program, StackEffects};

/// Native code leaves any further variables to the interpreter.
const MOST_VARIABLES: usize = 1024;
/// How many of the top values an entry takes into registers.
const MOST_TAKEN: usize = 8;
/// A program that has been entered in this many ways starts afresh.
const MOST_ENTRIES: usize = 256;

pub struct Library {
    effects: StackEffects,
    subroutines: FxHashMap<u32, Subroutine>,
    entries: RefCell<FxHashMap<Start, Rc<Compiled>>>,
}

#[derive(Default)]
struct Subroutine {
    /// How many of its caller's values it touches.
    reach: usize,
    /// Where it may return to.
    sites: Vec<u32>,
}

/// What native code assumes as it is entered.
#[derive(PartialEq, Eq, Hash)]
struct Start {
    at: usize,
    /// The top of the stack.
    taken: Vec<Kind>,
    /// The kinds of the few values below those, as a guess at the rest.
    below: state::Kinds,
    /// Each variable's kind, if it is known, and whether it can be assigned.
    variables: Vec<(Option<Kind>, bool)>,
}

struct Compiled {
    entry: Entry,
    /// The most that it adds to each stack between two of its checks for room.
    headroom: Headroom,
    code: Code,
}

#[derive(Clone, Copy, Default)]
struct Headroom {
    values: usize,
    calls: usize,
}

/// Native code's context. The stacks' tops are read on entry and written on exit.
#[repr(C)]
struct Frame<'a> {
    context: Context,
    values: Span<Packed>,
    returns: Span<u32>,
    variables: *mut super::variables::Slot,
    at: u32,
    host: &'a mut dyn Host,
    error: Option<Error>,
}

#[repr(C)]
struct Span<T> {
    bottom: *mut T,
    top: *mut T,
    /// How high the top may be at a check.
    ceiling: *mut T,
}

impl Library {
    /// An error says why the program cannot run as native code.
    pub fn of(program: &Program) -> Result<&Self> {
        program
            .dynamic
            .native
            .get_or_init(|| Self::new(program))
            .as_ref()
            .map_err(Error::clone)
    }

    fn new(program: &Program) -> Result<Self> {
        // The user may have pushed values beforehand, so the stack is taken to be deep enough.
        let effects = StackEffects::of(&program.parts, i32::MAX / 2)?;
        let mut subroutines: FxHashMap<u32, Subroutine> = FxHashMap::default();
        for (at, instruction) in program.code().iter().enumerate() {
            let Some(depth) = effects.depth(at) else {
                continue;
            };
            if let Some(start) = effects.subroutine(at) {
                let reach = &mut subroutines.entry(start).or_default().reach;
                *reach = (instruction.pops_and_pushes().0 as i64 - i64::from(depth))
                    .max(*reach as i64) as usize;
            }
            if let Instruction::Call(to) = instruction {
                subroutines
                    .entry(to.0)
                    .or_default()
                    .sites
                    .push(at as u32 + 1);
            }
        }
        Ok(Self {
            effects,
            subroutines,
            entries: RefCell::default(),
        })
    }

    /// The subroutine that instruction `at` is part of.
    fn subroutine(&self, at: usize) -> Option<&Subroutine> {
        self.subroutines.get(&self.effects.subroutine(at)?)
    }

    /// How many values the code from `at` on may touch before it returns.
    fn window(&self, at: usize) -> usize {
        let depth = i64::from(self.effects.depth(at).unwrap_or(0));
        let window = depth + self.subroutine(at).map_or(0, |it| it.reach as i64);
        window.clamp(0, MOST_TAKEN as i64) as usize
    }
}

/// Runs native code from the machine's next instruction for as far as it goes. Says whether it is
/// worth trying again.
pub fn enter(run: &mut Run, engine: Engine) -> Result<bool> {
    let Ok(library) = Library::of(run.program) else {
        return Ok(false);
    };
    run.collect()?;
    let start = Start::new(library, run)?;
    let known = library.entries.borrow().get(&start).cloned();
    let compiled = match known {
        Some(compiled) => compiled,
        None if run.entries_left == 0 => return Ok(true),
        None => {
            run.entries_left -= 1;
            let compiled = match fragment::compile(run.program, library, &start, run.routines) {
                // The system may forbid machine code, which only `native` must have.
                Err(_) if engine != Engine::Native => return Ok(false),
                compiled => Rc::new(compiled?),
            };
            let mut entries = library.entries.borrow_mut();
            if entries.len() >= MOST_ENTRIES {
                entries.clear();
            }
            entries.entry(start).or_insert(compiled).clone()
        }
    };
    if !crate::has_room(&compiled.code, || run.host.stack_left()) {
        return Ok(false);
    }
    compiled.run(run).map(|()| true)
}

impl Start {
    fn new(library: &Library, run: &mut Run) -> Result<Self> {
        let kinds = run.machine.stack.iter().rev().map(|&value| Kind::of(value));
        let mut taken: Vec<_> = kinds
            .clone()
            .take(library.window(run.machine.at))
            .map_while(|kind| kind)
            .collect();
        taken.reverse();
        let below = kinds.take(2 * MOST_TAKEN).flatten().collect();
        let variables = (0..run.variables.slots.len().min(MOST_VARIABLES)).map(|number| {
            let slot = run.variables.slot(run.host, number)?;
            Ok((Kind::of(slot.value), slot.is_plain))
        });
        Ok(Self {
            at: run.machine.at,
            taken,
            below,
            variables: variables.collect::<Result<_>>()?,
        })
    }
}

impl Compiled {
    fn run(&self, run: &mut Run) -> Result<()> {
        let Machine {
            at,
            stack,
            returns,
            ran_natively,
        } = &mut *run.machine;
        let spans = (
            Span::of(stack, self.headroom.values, run.limit),
            Span::of(returns, self.headroom.calls, run.limit),
        );
        // Close to a limit, the interpreter finds the very instruction that passes it.
        let (Some(values), Some(calls)) = spans else {
            return Ok(());
        };
        let variables = run.variables.slots.as_mut_ptr();
        let mut frame = Frame {
            context: Context::new(),
            values,
            returns: calls,
            variables,
            at: 0,
            host: run.host,
            error: None,
        };
        // SAFETY: The code was compiled for the kinds that the stack and the variables have. It
        // stays inside both stacks' capacity, and fills everything below the tops that it leaves.
        unsafe {
            self.entry
                .run((&raw mut frame).cast(), std::ptr::dangling_mut());
            stack.set_len(frame.values.top.offset_from_unsigned(frame.values.bottom));
            returns.set_len(frame.returns.top.offset_from_unsigned(frame.returns.bottom));
        }
        (*at, *ran_natively) = (frame.at as usize, true);
        frame.error.map_or(Ok(()), Err)
    }
}

impl<T> Span<T> {
    /// `None` if `headroom` more items would pass the limit.
    fn of(stack: &mut Vec<T>, headroom: usize, limit: usize) -> Option<Self> {
        const SLACK: usize = 256;
        stack.reserve(headroom + SLACK);
        let ceiling = stack
            .capacity()
            .min(limit)
            .checked_sub(headroom)
            .filter(|&ceiling| stack.len() <= ceiling)?;
        let bottom = stack.as_mut_ptr();
        Some(Self {
            bottom,
            top: bottom.wrapping_add(stack.len()),
            ceiling: bottom.wrapping_add(ceiling),
        })
    }
}

/// Says whether to go on.
extern "C" fn poll(frame: &mut Frame) -> bool {
    frame.context.fuel = Context::FULL_TANK;
    let outcome = catch_unwind(AssertUnwindSafe(|| frame.host.poll()));
    frame.error = outcome
        .unwrap_or_else(|_| Err(Error::internal("rbc has a bug: a poll panicked")))
        .err();
    frame.error.is_none()
}
