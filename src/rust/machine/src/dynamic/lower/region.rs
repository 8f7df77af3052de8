//! Compiles all the code that one entry reaches: its control flow, stacks and variables.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::offset_of;

use diagnostic::Result;
use native::{Block, Builder, Condition, Effect, Helper, Module, Type as Ir, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Kind, Kinds, Order, Site, State};
use super::{Compiled, Frame, Headroom, Library, Span, Start, poll};
use crate::dynamic::machine::constant_value;
use crate::dynamic::variables::{Names, Slot};
use crate::ops::r::{self, Routines};
use crate::{Instruction, Program};

/// Instructions in one region. The rest is for the interpreter and for other entries.
const BUDGET: usize = 20_000;
const MOST_INLINED: usize = 3;
const MOST_VERSIONS: usize = 8;
/// Values in registers.
const MOST_HELD: usize = 24;
const MOST_RETURN_SITES: usize = 64;

const VALUE_BYTES: i32 = size_of::<r::Value>() as i32;
const RETURN_BYTES: i32 = size_of::<u32>() as i32;
/// Where a value's number is, after its tag.
const PAYLOAD: i32 = 8;

const FRAME: native::Region = native::Region::Fields(0);
const SLOTS: native::Region = native::Region::Fields(1);
const VALUES: native::Region = native::Region::Elements(2);
const RETURNS: native::Region = native::Region::Elements(3);

pub struct Region<'a> {
    pub b: Builder,
    pub routines: Routines,
    pub state: State,
    /// The values of `state.stack`.
    pub held: Vec<Value>,
    /// The latest double that was pushed as a constant.
    pub latest_constant: Option<(Value, f64)>,
    program: &'a Program,
    library: &'a Library,
    start: &'a Start,
    labels: FxHashSet<usize>,
    versions: Vec<Version>,
    versions_at: FxHashMap<Site, Vec<usize>>,
    unwritten: BinaryHeap<Reverse<(Order, usize)>>,
    /// The block that hands back before the current instruction, once one is needed.
    exit: Option<Block>,
    /// The block that every exit ends in, and the instruction to go on at.
    epilogue: (Block, Variable),
    values: Stack,
    returns: Stack,
    slots: Value,
    registers: FxHashMap<(Register, Kind), Variable>,
    /// The kinds that have been put in memory: on the stack, and in each variable.
    spilled: Kinds,
    stored: Vec<Kinds>,
    headroom: Headroom,
    spent: usize,
}

struct Version {
    state: State,
    block: Block,
    is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Register {
    Stack(usize),
    Variable(usize),
}

/// One of the machine's stacks, as a [`Span`] describes it.
#[derive(Clone, Copy)]
struct Stack {
    bottom: Value,
    top: Variable,
    ceiling: Value,
    /// Where the top is in the frame.
    top_offset: i32,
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
    let mut region = Region {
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
            native::Region::Frozen,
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
    region.write_prologue();
    while let Some(Reverse((_, version))) = region.unwritten.pop() {
        region.write_version(version);
    }
    region.write_epilogue();

    let headroom = region.headroom;
    module.define(region.b);
    let code = module.compile(&[declaration.id])?;
    Ok(Compiled {
        entry: code.entry(declaration.id),
        headroom,
        _code: code,
    })
}

impl Region<'_> {
    fn write_prologue(&mut self) {
        for &kind in self.start.taken.iter().rev() {
            let address = self.values.advance(&mut self.b, -VALUE_BYTES);
            let value = self.read(kind, VALUES, address, 0);
            self.hold_beneath(kind, value);
        }
        for (number, &(kind, _)) in self.start.variables.iter().enumerate() {
            if let Some(kind) = kind {
                let value = self.read(kind, SLOTS, self.slots, slot_offset(number));
                self.remember(number, kind, value);
            }
        }
        self.go_to(self.start.at);
    }

    fn write_epilogue(&mut self) {
        let (block, at) = self.epilogue;
        self.b.switch_to(block);
        let (frame, at) = (self.b.context(), self.b.get(at));
        self.b.store(FRAME, frame, offset_of!(Frame, at) as i32, at);
        for stack in [self.values, self.returns] {
            let top = self.b.get(stack.top);
            self.b.store(FRAME, frame, stack.top_offset, top);
        }
        self.b.ret(&[]);
    }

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
        let kind = Kind::of(constant)?;
        let bits = match constant {
            r::Value::Logical(number) | r::Value::Integer(number) => number as u64,
            r::Value::Other(number) => number.into(),
            // Folding could change which NaN an operation gives.
            r::Value::Double(number) if number.is_nan() => return None,
            r::Value::Double(number) => number.to_bits(),
        };
        let value = self.b.constant(kind.in_register(), bits);
        self.latest_constant = (kind == Kind::Double).then(|| (value, f64::from_bits(bits)));
        self.push(kind, value);
        Some(())
    }

    fn load(&mut self, number: usize) -> Option<()> {
        match *self.state.variables.get(number)? {
            Some(kind) => {
                let register = self.register(Register::Variable(number), kind);
                let value = self.b.get(register);
                self.push(kind, value);
            }
            None => self.guess(
                self.stored[number],
                SLOTS,
                (self.slots, slot_offset(number)),
                |it, kind, value| {
                    it.remember(number, kind, value);
                    it.push(kind, value);
                    it.go_to(it.state.site.at + 1);
                },
            ),
        }
        Some(())
    }

    fn store(&mut self, number: usize) -> Option<()> {
        self.start
            .variables
            .get(number)
            .filter(|&&(_, is_plain)| is_plain)?;
        let ((kind, value), offset) = (self.pop(), slot_offset(number));
        let has_tag = self.state.variables[number] == Some(kind);
        self.write((kind, value), has_tag, SLOTS, self.slots, offset);
        let yes = self.b.bool(true);
        self.b.store(
            SLOTS,
            self.slots,
            offset + offset_of!(Slot, is_dirty) as i32,
            yes,
        );
        self.stored[number].insert(kind);
        self.remember(number, kind, value);
        Some(())
    }

    fn remember(&mut self, number: usize, kind: Kind, value: Value) {
        let register = self.register(Register::Variable(number), kind);
        self.b.set(register, value);
        self.state.variables[number] = Some(kind);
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
    fn go_to(&mut self, to: usize) {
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
    fn fork(&mut self, write: impl FnOnce(&mut Self)) -> Block {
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

    pub fn exit(&mut self) -> Block {
        if let Some(exit) = self.exit {
            return exit;
        }
        let (here, exit) = (self.b.current(), self.b.cold_block());
        self.b.switch_to(exit);
        let calls = self.state.site.calls.clone();
        let top = self
            .values
            .advance(&mut self.b, self.held.len() as i32 * VALUE_BYTES);
        self.write_values(self.held.len(), top);
        let top = self
            .returns
            .advance(&mut self.b, calls.len() as i32 * RETURN_BYTES);
        self.write_returns(&calls, top);
        let at = self.b.i32(self.state.site.at as i32);
        self.b.set(self.epilogue.1, at);
        self.b.jump(self.epilogue.0);
        self.b.switch_to(here);
        *self.exit.insert(exit)
    }

    /// Moves all but the top `kept` values from registers to memory.
    fn spill(&mut self, kept: usize) {
        let count = self.held.len().saturating_sub(kept);
        if count > 0 {
            let top = self.claim(self.values, count as i32 * VALUE_BYTES);
            self.write_values(count, top);
            self.held.drain(..count);
            self.state
                .stack
                .drain(..count)
                .for_each(|kind| self.spilled.insert(kind));
        }
    }

    /// Raises a stack's top, if that leaves it below its ceiling.
    fn claim(&mut self, stack: Stack, bytes: i32) -> Value {
        let (top, bytes) = (self.b.get(stack.top), self.b.i64(bytes.into()));
        let raised = self.b.add(top, bytes);
        self.guard(Condition::Le, raised, stack.ceiling);
        self.b.set(stack.top, raised);
        self.exit = None;
        raised
    }

    /// Writes the lowest `count` values in registers so that they end at `top`.
    fn write_values(&mut self, count: usize, top: Value) {
        for position in 0..count {
            let offset = (position as i32 - count as i32) * VALUE_BYTES;
            self.write(
                (self.state.stack[position], self.held[position]),
                false,
                VALUES,
                top,
                offset,
            );
        }
    }

    fn write_returns(&mut self, calls: &[u32], top: Value) {
        for (&next, position) in calls.iter().rev().zip(1..) {
            let next = self.b.i32(next as i32);
            self.b.store(RETURNS, top, -position * RETURN_BYTES, next);
        }
    }

    /// Brings the top value in memory into a register, and tries the instruction again.
    fn take_from_memory(&mut self) {
        let address = self.top_item(self.values, VALUE_BYTES);
        self.guess(self.spilled, VALUES, (address, 0), |it, kind, value| {
            it.b.set(it.values.top, address);
            it.hold_beneath(kind, value);
            it.go_to(it.state.site.at);
        });
    }

    /// The address of the top item in memory, if there is one.
    fn top_item(&mut self, stack: Stack, bytes: i32) -> Value {
        let (top, bytes) = (self.b.get(stack.top), self.b.i64(bytes.into()));
        self.guard(Condition::Ne, top, stack.bottom);
        self.b.sub(top, bytes)
    }

    /// Ends the block by testing a value in memory for each of `kinds`, and going on by `found`.
    fn guess(
        &mut self,
        kinds: Kinds,
        region: native::Region,
        (address, offset): (Value, i32),
        found: impl Fn(&mut Self, Kind, Value),
    ) {
        let (tag, exit) = (self.b.load(Ir::I32, region, address, offset), self.exit());
        let cases = kinds.guesses().into_iter().map(|kind| {
            let block = self.fork(|it| {
                it.exit = Some(exit);
                if kind != Kind::Double {
                    // Neither `NA` nor the mark of an absent value has a kind.
                    let number = it.b.load(Ir::I32, region, address, offset + PAYLOAD);
                    let excluded = it.b.i32(if kind == Kind::Other {
                        -1
                    } else {
                        r::NA_INTEGER
                    });
                    it.guard(Condition::Ne, number, excluded);
                }
                let value = it.read(kind, region, address, offset);
                found(it, kind, value);
            });
            (kind as i64, block)
        });
        let cases: Vec<_> = cases.collect();
        self.b.switch(tag, &cases, exit);
    }

    fn read(&mut self, kind: Kind, region: native::Region, address: Value, offset: i32) -> Value {
        let number = self
            .b
            .load(kind.in_memory(), region, address, offset + PAYLOAD);
        self.b.convert(kind.in_register(), number)
    }

    fn write(
        &mut self,
        (kind, value): (Kind, Value),
        has_tag: bool,
        region: native::Region,
        address: Value,
        offset: i32,
    ) {
        if !has_tag {
            let tag = self.b.i32(kind as i32);
            self.b.store(region, address, offset, tag);
        }
        let number = self.b.convert(kind.in_memory(), value);
        self.b.store(region, address, offset + PAYLOAD, number);
    }

    pub fn push(&mut self, kind: Kind, value: Value) {
        self.state.stack.push(kind);
        self.held.push(value);
        self.headroom.values = self.headroom.values.max(self.held.len());
    }

    fn hold_beneath(&mut self, kind: Kind, value: Value) {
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

    fn register(&mut self, register: Register, kind: Kind) -> Variable {
        *self
            .registers
            .entry((register, kind))
            .or_insert_with(|| self.b.variable(kind.in_register()))
    }
}

impl Stack {
    fn new(b: &mut Builder, offset: usize) -> Self {
        let (frame, top) = (b.context(), b.variable(Ir::I64));
        let [bottom, top_offset, ceiling] = [
            offset_of!(Span<u32>, bottom),
            offset_of!(Span<u32>, top),
            offset_of!(Span<u32>, ceiling),
        ]
        .map(|field| (offset + field) as i32);
        let first_top = b.load(Ir::I64, FRAME, frame, top_offset);
        b.set(top, first_top);
        let [bottom, ceiling] =
            [bottom, ceiling].map(|field| b.load(Ir::I64, native::Region::Frozen, frame, field));
        Self {
            bottom,
            top,
            ceiling,
            top_offset,
        }
    }

    /// Moves the top, unchecked, and gives it.
    fn advance(self, b: &mut Builder, bytes: i32) -> Value {
        let (top, bytes) = (b.get(self.top), b.i64(bytes.into()));
        let moved = b.add(top, bytes);
        b.set(self.top, moved);
        moved
    }
}

fn slot_offset(number: usize) -> i32 {
    (number * size_of::<Slot>()) as i32
}
