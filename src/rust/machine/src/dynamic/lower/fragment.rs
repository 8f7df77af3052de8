//! Compiles all the code that one entry reaches, a version of a block at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::offset_of;

use diagnostic::Result;
use native::{Block, Builder, Condition, Effect, Helper, Module, Type as Ir, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{RETURN_BYTES, RETURNS, Stack};
use super::state::{Kinds, Order, Site, State};
use super::{Compiled, Frame, Headroom, Library, Start, poll};
use crate::dynamic::Packed;
use crate::dynamic::machine::constant_value;
use crate::dynamic::packed::Kind;
use crate::dynamic::variables::Names;
use crate::ops::r::{self, Routines};
use crate::{Instruction, Program};

/// Instructions in one fragment. The rest is for the interpreter and for other entries.
const BUDGET: usize = 20_000;
const MOST_INLINED: usize = 3;
const MOST_VERSIONS: usize = 8;
/// Values in registers.
const MOST_HELD: usize = 24;
const MOST_RETURN_SITES: usize = 64;

pub struct Fragment<'a> {
    pub b: Builder,
    pub routines: Routines,
    pub state: State,
    /// The values of `state.stack`.
    pub held: Vec<Value>,
    /// The latest double that was pushed as a constant.
    pub latest_constant: Option<(Value, f64)>,
    program: &'a Program,
    library: &'a Library,
    pub start: &'a Start,
    labels: FxHashSet<usize>,
    versions: Vec<Version>,
    versions_at: FxHashMap<Site, Vec<usize>>,
    unwritten: BinaryHeap<Reverse<(Order, usize)>>,
    /// The block that hands back before the current instruction, once one is needed.
    pub exit: Option<Block>,
    /// The block that every exit ends in, and the instruction to go on at.
    pub epilogue: (Block, Variable),
    pub values: Stack,
    pub returns: Stack,
    pub slots: Value,
    registers: FxHashMap<(Register, Kind), Variable>,
    /// The kinds that have been put in memory: on the stack, and in each variable.
    pub spilled: Kinds,
    pub stored: Vec<Kinds>,
    headroom: Headroom,
    spent: usize,
}

struct Version {
    state: State,
    block: Block,
    is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Register {
    Stack(usize),
    Variable(usize),
}

pub fn compile(
    program: &Program,
    library: &Library,
    start: &Start,
    routines: Routines,
) -> Result<Compiled> {
    let mut module = Module::default();
    let declaration = module.declare(&[], &[]);
    let mut b = Builder::new(&declaration);
    let frame = b.context();
    let variables = start.variables.iter().map(|&(kind, _)| kind);
    let mut fragment = Fragment {
        state: State {
            site: Site {
                at: start.at,
                calls: Vec::new(),
                earliest: start.at,
            },
            stack: Vec::new(),
            variables: variables.clone().collect(),
        },
        stored: variables.map(Kinds::from_iter).collect(),
        labels: program
            .code()
            .iter()
            .filter_map(|it| Some(it.target()?.index()))
            .collect(),
        epilogue: (b.cold_block(), b.variable(Ir::I32)),
        values: Stack::new(&mut b, offset_of!(Frame, values)),
        returns: Stack::new(&mut b, offset_of!(Frame, returns)),
        slots: b.load(
            Ir::I64,
            native::AliasSet::Frozen,
            frame,
            offset_of!(Frame, variables) as i32,
        ),
        spilled: start.below,
        b,
        routines,
        program,
        library,
        start,
        held: Vec::new(),
        latest_constant: None,
        versions: Vec::new(),
        versions_at: FxHashMap::default(),
        unwritten: BinaryHeap::new(),
        exit: None,
        registers: FxHashMap::default(),
        headroom: Headroom::default(),
        spent: 0,
    };
    fragment.write_prologue();
    while let Some(Reverse((_, version))) = fragment.unwritten.pop() {
        fragment.write_version(version);
    }
    fragment.write_epilogue();

    let headroom = fragment.headroom;
    module.define(fragment.b);
    let code = module.compile(&[declaration.id])?;
    Ok(Compiled {
        entry: code.entry(declaration.id),
        headroom,
        code,
    })
}

impl Fragment<'_> {
    fn write_version(&mut self, index: usize) {
        let version = &mut self.versions[index];
        version.is_written = true;
        self.b.switch_to(version.block);
        self.state = version.state.clone();
        self.held.clear();
        for position in 0..self.state.stack.len() {
            let register = self.register(Register::Stack(position), self.state.stack[position]);
            self.held.push(self.b.get(register));
        }
        while self.b.is_open() {
            self.exit = None;
            self.spent += 1;
            let at = self.state.site.at;
            let instruction = self.program.code().get(at).filter(|_| self.spent <= BUDGET);
            if instruction
                .and_then(|&instruction| self.write_instruction(instruction))
                .is_none()
            {
                self.hand_back();
            } else if self.b.is_open()
                && self.state.site.at != at
                && self.labels.contains(&self.state.site.at)
            {
                self.go_to(self.state.site.at);
            }
        }
    }

    /// Gives `None` to leave the instruction to the interpreter. Nothing here changes the machine's
    /// state before its last guard.
    fn write_instruction(&mut self, instruction: Instruction) -> Option<()> {
        let (at, depth) = (self.state.site.at, self.held.len());
        if depth < instruction.pops_and_pushes().0 {
            self.take_from_memory();
            return Some(());
        }
        if depth >= MOST_HELD {
            self.spill(MOST_HELD / 2);
            return Some(());
        }
        match instruction {
            Instruction::Push(constant) => {
                self.push_constant(constant_value(self.program, constant))?
            }
            Instruction::Pop => _ = self.pop(),
            Instruction::Dup => self.push(self.state.stack[depth - 1], self.held[depth - 1]),
            Instruction::Over => self.push(self.state.stack[depth - 2], self.held[depth - 2]),
            Instruction::Swap => {
                self.state.stack.swap(depth - 2, depth - 1);
                self.held.swap(depth - 2, depth - 1);
            }
            Instruction::Load(name) => self.load(Names::of(self.program).number(name))?,
            Instruction::Store(name) => self.store(Names::of(self.program).number(name))?,
            Instruction::RUnary(op) => self.unary(op)?,
            Instruction::RBinary(op) => self.binary(op)?,
            Instruction::Jump(to) => self.jump(to.index()),
            Instruction::JumpIfTrue(to) | Instruction::JumpIfFalse(to) => {
                let truth = self.truth(0)?;
                self.pop();
                let (taken, next) = (self.fork(|it| it.jump(to.index())), self.b.block());
                let [yes, no] = if instruction == Instruction::JumpIfTrue(to) {
                    [taken, next]
                } else {
                    [next, taken]
                };
                self.b.branch(truth, yes, no);
                self.b.switch_to(next);
            }
            Instruction::Call(to) => self.call(to.index()),
            Instruction::Ret => self.ret()?,
            _ => return None,
        }
        self.state.site.at = at + 1;
        Some(())
    }

    fn push_constant(&mut self, constant: r::Value) -> Option<()> {
        // Folding could change which NaN an operation gives.
        if matches!(constant, r::Value::Double(number) if number.is_nan()) {
            return None;
        }
        let (kind, bits) = (Kind::of(constant.into())?, Packed::from(constant).bits);
        let value = self.b.constant(kind.in_register(), bits);
        self.latest_constant = (kind == Kind::Double).then(|| (value, f64::from_bits(bits)));
        self.push(kind, value);
        Some(())
    }

    fn jump(&mut self, to: usize) {
        let site = &mut self.state.site;
        if to <= site.at {
            if site.calls.is_empty() {
                site.earliest = site.earliest.min(to);
            }
            site.at = to;
            self.poll();
        }
        self.go_to(to);
    }

    fn call(&mut self, to: usize) {
        let next = self.state.site.at as u32 + 1;
        let calls = &self.state.site.calls;
        if calls.len() < MOST_INLINED && !calls.contains(&next) && self.spent < BUDGET / 4 {
            self.state.site.calls.push(next);
            self.headroom.calls = self.headroom.calls.max(self.state.site.calls.len());
            return self.go_to(to);
        }
        self.spill(self.library.window(to));
        let calls: Vec<_> = self
            .state
            .site
            .calls
            .iter()
            .copied()
            .chain([next])
            .collect();
        let top = self.claim(self.returns, calls.len() as i32 * RETURN_BYTES);
        self.write_returns(&calls, top);
        (self.state.site.at, self.state.site.calls) = (to, Vec::new());
        self.poll();
        self.go_to(to);
    }

    fn ret(&mut self) -> Option<()> {
        if let Some(next) = self.state.site.calls.pop() {
            self.go_to(next as usize);
            return Some(());
        }
        let sites = &self.library.subroutine(self.state.site.at)?.sites;
        let address = self.top_item(self.returns, RETURN_BYTES);
        let next = self.b.load(Ir::I32, RETURNS, address, 0);
        let cases = sites.iter().take(MOST_RETURN_SITES).map(|&site| {
            let resume = self.fork(|it| {
                it.b.set(it.returns.top, address);
                it.go_to(site as usize);
            });
            (i64::from(site), resume)
        });
        let (cases, exit) = (cases.collect::<Vec<_>>(), self.exit());
        self.b.switch(next, &cases, exit);
        Some(())
    }

    fn poll(&mut self) {
        self.exit = None;
        let (next, exit) = (self.b.block(), self.exit());
        let (here, due) = (self.b.current(), self.b.cold_block());
        self.b.switch_to(due);
        let frame = self.b.context();
        let is_well = self
            .b
            .call_helper(Helper::new(poll as _, Ir::Bool, Effect::Private), &[frame]);
        self.b.branch(is_well, next, exit);
        self.b.switch_to(here);
        self.b.poll(due);
        self.b.jump(next);
        self.b.switch_to(next);
    }

    /// Ends the block with a jump to a version of the code at `to` that suits the state.
    pub fn go_to(&mut self, to: usize) {
        self.state.site.at = to;
        self.exit = None;
        let Some(block) = self.find_version() else {
            return self.hand_back();
        };
        for position in 0..self.held.len() {
            let register = self.register(Register::Stack(position), self.state.stack[position]);
            self.b.set(register, self.held[position]);
        }
        self.b.jump(block);
    }

    fn find_version(&mut self) -> Option<Block> {
        let mut state = self.state.clone();
        let known = self.versions_at.entry(state.site.clone()).or_default();
        if let Some(&index) = known
            .iter()
            .find(|&&index| self.versions[index].state.covers(&state))
        {
            return Some(self.versions[index].block);
        }
        for &index in known.iter() {
            let version = &mut self.versions[index];
            if !version.is_written && version.state.agrees_with(&state) {
                version.state.weaken(&state);
                return Some(version.block);
            }
            // The later versions assume less and less, so that one of them soon covers the rest.
            if known.len() >= MOST_VERSIONS / 2 {
                state.weaken(&version.state);
            }
        }
        if known.len() >= MOST_VERSIONS || self.spent > BUDGET {
            return None;
        }
        let block = self.b.block();
        known.push(self.versions.len());
        self.unwritten
            .push(Reverse((state.site.order(), self.versions.len())));
        self.versions.push(Version {
            state,
            block,
            is_written: false,
        });
        Some(block)
    }

    /// Writes a new block, which `write` ends, and comes back to this block and state.
    pub fn fork(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let saved = (self.state.clone(), self.held.clone(), self.exit.take());
        let (here, block) = (self.b.current(), self.b.block());
        self.b.switch_to(block);
        write(self);
        self.b.switch_to(here);
        (self.state, self.held, self.exit) = saved;
        block
    }

    /// Goes on if `condition` holds, and else has the interpreter run the current instruction.
    pub fn guard(&mut self, condition: Condition, a: Value, b: Value) {
        let (holds, exit) = (self.b.compare(condition, a, b), self.exit());
        self.b.guard(holds, exit);
    }

    fn hand_back(&mut self) {
        let exit = self.exit();
        self.b.jump(exit);
    }

    pub fn push(&mut self, kind: Kind, value: Value) {
        self.state.stack.push(kind);
        self.held.push(value);
        self.headroom.values = self.headroom.values.max(self.held.len());
    }

    pub fn hold_beneath(&mut self, kind: Kind, value: Value) {
        self.push(kind, value);
        self.state.stack.rotate_right(1);
        self.held.rotate_right(1);
    }

    pub fn pop(&mut self) -> (Kind, Value) {
        self.state
            .stack
            .pop()
            .zip(self.held.pop())
            .expect("the operand is in a register")
    }

    pub fn register(&mut self, register: Register, kind: Kind) -> Variable {
        *self
            .registers
            .entry((register, kind))
            .or_insert_with(|| self.b.variable(kind.in_register()))
    }
}
