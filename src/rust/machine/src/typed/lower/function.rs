//! Lowers one function: its control flow and its stack.

use std::ops::Range;

use native::{AliasSet, Block, Builder, Declaration, Type as Ir, Value, Variable};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::places::Local;
use super::sharing::{Arrays, Sharing};
use super::takeover::Takeover;
use super::unit::{Part, Shared, Unit, word_type};
use crate::typed::fault::Fault;
use crate::typed::layout::Layouts;
use crate::verify::Stack;
use crate::{ConstantId, FunctionId, Instruction, Program, Root, Type};

pub struct Lowering<'a, 'u> {
    pub unit: &'u mut Unit<'a>,
    pub program: &'a Program,
    pub layouts: &'a Layouts,
    pub b: Builder,
    pub id: FunctionId,
    /// The function's body, or the loop that is taken over.
    pub code: Range<usize>,
    /// Present if the code runs in one of the interpreter's frames.
    pub takeover: Option<Takeover>,
    /// The instruction being lowered.
    pub at: usize,
    pub stack: Vec<Item>,
    pub locals: Vec<Local>,
    pub sharing: Sharing,
    /// The arrays that are known to be unshared here.
    pub unshared: Arrays,
    /// Where a tail call to itself goes on, and how many it has made.
    pub restart: (Block, Variable),
    labels: FxHashMap<usize, Target>,
    /// Carry the stack's words, by position and type, from one block to the next.
    carriers: FxHashMap<(usize, Ir), Variable>,
    /// The block that records a failure, and the arguments of its helper.
    pub failure: (Block, [Variable; 4]),
}

/// A value on the stack.
#[derive(Clone)]
pub struct Item {
    pub ty: Type,
    pub words: Values,
    pub hold: Hold,
}

pub type Values = SmallVec<[Value; 2]>;

/// What keeps an item's blocks alive.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// The item has a count on each.
    Counted,
    /// They are the program's.
    Immortal,
    /// That variable does. The item is counted before the variable changes, and often never is.
    Borrowed(Root),
}

struct Target {
    block: Block,
    is_loop: bool,
    /// The arrays that are unshared on all the edges seen so far.
    unshared: Arrays,
}

impl<'a, 'u> Lowering<'a, 'u> {
    pub fn function(unit: &'u mut Unit<'a>, declaration: &Declaration, part: &Part) -> Builder {
        let (instance, id, mut b) = (unit.instance, part.function, Builder::new(declaration));
        let mut lowering = Self {
            program: instance.program(),
            layouts: instance.layouts(),
            sharing: Sharing::plan(instance, unit.summaries, part),
            restart: (b.block(), b.variable(Ir::I32)),
            failure: (
                b.cold_block(),
                [Ir::I32, Ir::I32, Ir::I64, Ir::I64].map(|ty| b.variable(ty)),
            ),
            at: part.code.start,
            code: part.code.clone(),
            takeover: None,
            unit,
            b,
            id,
            stack: Vec::new(),
            locals: Vec::new(),
            unshared: 0,
            labels: FxHashMap::default(),
            carriers: FxHashMap::default(),
        };
        lowering.declare_locals();
        if part.is_taken_over {
            lowering.take_over()
        } else {
            lowering.enter()
        }
        lowering.body();
        lowering.finish_takeover();
        lowering.record_failure();
        lowering.b
    }

    fn body(&mut self) {
        let program = self.program;
        for at in program.reachable(self.code.clone()) {
            for to in program
                .targets(at)
                .filter(|to| self.code.contains(&to.index()))
            {
                let new = || Target {
                    block: self.b.block(),
                    is_loop: false,
                    unshared: Arrays::MAX,
                };
                self.labels.entry(to.index()).or_insert_with(new).is_loop |= to.index() <= at;
            }
        }
        for at in program.reachable(self.code.clone()) {
            self.at = at;
            if self.labels.contains_key(&at) {
                self.start_label();
            }
            // Some of a loop may be reached only from outside it.
            if self.b.is_open() {
                self.instruction(program.code()[at]);
                self.unshared &= !self.sharing.spoiled(at);
            }
        }
        if self.b.is_open() {
            self.hand_back(self.code.end as u32);
        }
    }

    fn instruction(&mut self, instruction: Instruction) {
        use Instruction::*;
        match instruction {
            Pop => {
                let item = self.pop();
                self.discard(&item);
            }
            Dup | Over => {
                let depth = if instruction == Dup { 1 } else { 2 };
                let item = self.stack[self.stack.len() - depth].clone();
                if item.hold == Hold::Counted {
                    self.retain(&item);
                }
                self.stack.push(item);
            }
            Swap => {
                let top = self.stack.len() - 1;
                self.stack.swap(top - 1, top);
            }
            Jump(to) => {
                self.carry_stack();
                self.jump(to.index());
            }
            JumpIfTrue(to) | JumpIfFalse(to) => {
                let condition = self.pop_word();
                self.carry_stack();
                let (taken, next) = (self.edge(to.index()), self.b.block());
                let [yes, no] = if instruction == JumpIfTrue(to) {
                    [taken, next]
                } else {
                    [next, taken]
                };
                self.b.branch(condition, yes, no);
                self.b.switch_to(next);
            }
            Switch(cases) => {
                let value = self.pop_word();
                self.carry_stack();
                let cases = self.program.parts.switches[cases.index()].iter();
                let cases: Vec<_> = cases
                    .map(|&(case, to)| (case, self.edge(to.index())))
                    .collect();
                let next = self.b.block();
                self.b.switch(value, &cases, next);
                self.b.switch_to(next);
            }
            Halt if self.takeover.is_some() => self.hand_back(self.at as u32),
            Halt => self.halt(),
            Ret => self.ret(),
            CallFunction(callee) => self.call(callee, false),
            TailCall(callee) => self.tail_call(callee),
            Trap(message) => {
                let message = self.b.i64(message.0.into());
                let failed = self.fault(Fault::Trap, &[message]);
                self.b.jump(failed);
            }
            Const(constant) => {
                let item = self.constant(constant);
                self.stack.push(item);
            }
            Zero(ty) => {
                let item = self.zero(ty);
                self.stack.push(item);
            }
            Pack(ty) => {
                let words = self
                    .pop_counted()
                    .into_iter()
                    .flat_map(|field| field.words)
                    .collect();
                self.push(ty, words);
            }
            Get(place)
            | Set(place)
            | Take(place)
            | Move(place, _)
            | SetConst(place, _)
            | Increment(place, _)
            | Length(place)
            | Columns(place) => self.use_place(instruction, place),
            Cast(to) if to.is_arithmetic() => {
                let number = self.pop_word();
                let converted = self.b.convert(word_type(to), number);
                self.push(to, smallvec![converted]);
            }
            Cast(to) if self.fits_as_it_is(to) => {
                self.stack.last_mut().expect("it is there").ty = to
            }
            NewArray(ty) | Cast(ty) | Parse(ty) => self.perform(ty),
            Resize(ty) => self.resize(ty),
            Binary(_, Type::String) => self.concatenate(),
            Format(1) if self.stack.last().is_some_and(|item| item.ty.is_integer()) => {
                self.format_integer()
            }
            Format(_) | Substring | SetByte | Repeat => self.perform(Type::String),
            Find | FindLast => self.perform(Type::Int),
            Write | Raise => self.perform(Type::Void),
            CallLinked(import) => {
                self.count_borrowed(|root| matches!(root, Root::Global(_)));
                self.perform(self.program.declarations().imports[import.index()].result);
            }
            Unary(..) | Binary(..) | Compare(..) | Math(..) => self.compute(instruction),
            Byte | ByteOrZero => self.byte(instruction == ByteOrZero),
            Push(_) | Load(_) | Store(_) | Call(_) | Print | RUnary(_) | RBinary(_) => {
                unreachable!("the program is typed")
            }
        }
    }

    /// Whether the array on top has a block, and `to` takes any size.
    fn fits_as_it_is(&self, to: Type) -> bool {
        let from = self.stack[self.stack.len() - 1].ty;
        let is_unsized = self
            .program
            .declarations()
            .as_array(to)
            .is_some_and(|array| array.size.is_none());
        from == to || is_unsized && !self.layouts.of(from).is_inline_array
    }

    fn start_label(&mut self) {
        if self.b.is_open() {
            self.carry_stack();
            self.jump(self.at);
        }
        let Target {
            block,
            is_loop,
            unshared,
        } = self.labels[&self.at];
        self.b.switch_to(block);
        self.unshared = if is_loop {
            self.sharing.required(self.at)
        } else {
            unshared
        };
        let typing = self.program.typing();
        let before = typing.effects[self.at].expect("it can be reached").before;
        self.stack.clear();
        let mut position = 0..;
        for ty in typing.types_above(Stack::EMPTY, before) {
            let words =
                self.layouts
                    .of(ty)
                    .leaves
                    .iter()
                    .zip(&mut position)
                    .map(|(leaf, position)| {
                        let carrier = self.carrier(position, word_type(leaf.ty));
                        self.b.get(carrier)
                    });
            let words = words.collect();
            self.push(ty, words);
        }
        if is_loop {
            self.poll();
        }
    }

    /// Leaves the stack where the next block will look for it.
    fn carry_stack(&mut self) {
        for (position, word) in self.counted_stack().into_iter().enumerate() {
            let carrier = self.carrier(position, self.b.type_of(word));
            self.b.set(carrier, word);
        }
    }

    /// The words of the stack, once none of its values is borrowed.
    pub fn counted_stack(&mut self) -> Vec<Value> {
        self.count_borrowed(|_| true);
        let items = self.stack.iter();
        items.flat_map(|item| item.words.clone()).collect()
    }

    fn carrier(&mut self, position: usize, ty: Ir) -> Variable {
        *self
            .carriers
            .entry((position, ty))
            .or_insert_with(|| self.b.variable(ty))
    }

    fn jump(&mut self, to: usize) {
        let edge = self.edge(to);
        self.b.jump(edge);
    }

    /// The block to go to for the label `to`, which first unshares whatever its loops need.
    fn edge(&mut self, to: usize) -> Block {
        if !self.code.contains(&to) {
            return self.aside(false, |it| it.hand_back(to as u32));
        }
        let missing = self.sharing.required(to) & !self.unshared;
        let target = self.labels.get_mut(&to).expect("it is a label");
        target.unshared &= self.unshared | missing;
        let block = target.block;
        if missing == 0 {
            return block;
        }
        self.aside(false, |it| {
            it.unshare_arrays(missing);
            it.b.jump(block);
        })
    }

    /// Writes a new block, which `write` ends, and comes back to this one.
    pub fn aside(&mut self, is_cold: bool, write: impl FnOnce(&mut Self)) -> Block {
        let (here, block) = (
            self.b.current(),
            if is_cold {
                self.b.cold_block()
            } else {
                self.b.block()
            },
        );
        self.b.switch_to(block);
        write(self);
        self.b.switch_to(here);
        block
    }

    /// Goes on at once if `usual` holds, and else after what `write` emits.
    pub fn unless(&mut self, usual: Value, write: impl FnOnce(&mut Self)) {
        let next = self.b.block();
        let rare = self.aside(true, |it| {
            write(it);
            it.b.jump(next);
        });
        self.b.branch(usual, next, rare);
        self.b.switch_to(next);
    }

    pub fn constant(&mut self, id: ConstantId) -> Item {
        let crate::Constant::Typed(scalar) = &self.program.constants()[id.index()] else {
            unreachable!("the constant was verified");
        };
        let word = self.b.constant(
            word_type(scalar.ty()),
            self.unit.instance.image().constants[id.index()],
        );
        Item {
            ty: scalar.ty(),
            words: smallvec![word],
            hold: Hold::Immortal,
        }
    }

    pub fn zero(&mut self, ty: Type) -> Item {
        let bits = self.unit.instance.image().zero(self.layouts, ty);
        let words = self
            .unit
            .word_types(ty)
            .zip(bits)
            .map(|(ty, bits)| self.b.constant(ty, bits));
        Item {
            ty,
            words: words.collect(),
            hold: Hold::Immortal,
        }
    }

    /// Pushes a value whose blocks are counted, or nothing for `void`.
    pub fn push(&mut self, ty: Type, words: Values) {
        if ty != Type::Void {
            self.stack.push(Item {
                ty,
                words,
                hold: Hold::Counted,
            });
        }
    }

    pub fn pop(&mut self) -> Item {
        self.stack.pop().expect("the stack was verified")
    }

    pub fn pop_word(&mut self) -> Value {
        self.pop().words[0]
    }

    /// Pops all of the current instruction's operands.
    pub fn pop_operands(&mut self) -> Vec<Item> {
        let count = self.program.typing().operands(self.at).len();
        self.stack.split_off(self.stack.len() - count)
    }

    /// Likewise, to hand them on.
    pub fn pop_counted(&mut self) -> Vec<Item> {
        let mut operands = self.pop_operands();
        operands.iter_mut().for_each(|item| self.count(item));
        operands
    }
}

pub const HEADER: AliasSet = AliasSet::Fields(Shared::Header as u32);
