//! Turns typed instructions into the interpreter's actions.
//!
//! To run fast, a number that is pushed stays where it is until an operation reads it there, and a
//! result goes straight to the variable that it is for. `x = a + b` is then one action.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Instance;
use super::action::{Action, Actions, Callee, Element, Slot};
use super::layout::{Access, WORD_BYTES, is_reference};
use super::lower::HotSpot;
use crate::ops::c;
use crate::{FunctionId, Instruction, PlaceId, Program, Root, Type};

/// How many pushes may be put off at once.
const MOST_DEFERRED: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    Fused,
    /// Fused, with a watch on each loop and function.
    Watched,
    /// Action `n` does just what instruction `n` does, so the state can be shown after each.
    Instruction,
}

pub fn actions(instance: &Instance, grain: Grain) -> Rc<Actions> {
    let program = instance.program();
    let translate = || {
        let mut is_label = vec![false; program.code().len() + 1];
        (0..program.code().len())
            .flat_map(|at| program.targets(at))
            .for_each(|to| is_label[to.index()] = true);
        let translator = Translator {
            instance,
            program,
            grain,
            is_label,
            actions: Actions::default(),
            function: FunctionId::TOP_LEVEL,
            at: 0,
            top: 0,
            deferred: Vec::new(),
            has_taken_next: false,
        };
        Rc::new(translator.run())
    };
    program.typed.actions[grain as usize]
        .get_or_init(translate)
        .clone()
}

struct Translator<'a> {
    instance: &'a Instance,
    program: &'a Program,
    grain: Grain,
    is_label: Vec<bool>,
    actions: Actions,
    function: FunctionId,
    at: usize,
    /// The frame's word for the current instruction's first operand.
    top: u32,
    /// Words of the stack that have not been written, each with where its value is.
    deferred: Vec<(u32, Slot)>,
    /// Whether the latest action does the next instruction's work too.
    has_taken_next: bool,
}

impl Translator<'_> {
    fn run(mut self) -> Actions {
        let typing = self.program.typing();
        for id in (0..typing.frames.len() as u32).map(FunctionId) {
            let body = self.program.body(id);
            self.actions
                .functions
                .push(Callee::new(self.instance, id, self.actions.list.len()));
            self.at = body.start;
            self.watch(id, body.clone());
            let mut loop_ends = FxHashMap::default();
            for at in self.program.reachable(body.clone()) {
                loop_ends.extend(
                    self.program
                        .targets(at)
                        .filter(|to| to.index() <= at)
                        .map(|to| (to.index(), at + 1)),
                );
            }
            for at in body {
                if self.is_label[at] {
                    self.settle(|_| true);
                }
                self.actions.starts.push(self.actions.list.len() as u32);
                (self.function, self.at) = (id, at);
                if let Some(&end) = loop_ends.get(&at) {
                    self.watch(id, at..end);
                }
                if let Some(effect) =
                    typing.effects[at].filter(|_| !std::mem::take(&mut self.has_taken_next))
                {
                    self.top = typing.frames[id.index()].stack_start() + typing.words(effect.kept);
                    self.instruction(self.program.code()[at]);
                }
                if self.grain == Grain::Instruction && self.actions.list.len() == at {
                    self.emit(Action::Nothing);
                }
            }
        }
        for action in &mut self.actions.list {
            if let Action::Jump { to }
            | Action::Branch { to, .. }
            | Action::BranchOnInts { to, .. } = action
            {
                *to = self.actions.starts[*to as usize];
            }
        }
        self.actions
    }

    fn watch(&mut self, function: FunctionId, code: Range<usize>) {
        if self.grain == Grain::Watched {
            self.emit(Action::Watch(HotSpot::new(function, code).into()));
        }
    }

    fn instruction(&mut self, instruction: Instruction) {
        use Instruction::*;
        let (top, types) = (self.top, self.program.typing().operands(self.at));
        let are_numbers = types.iter().all(|ty| ty.is_arithmetic());
        let action = match instruction {
            Pop if are_numbers => return self.consume(),
            Dup | Over if are_numbers => {
                return self.push(top + types.len() as u32, self.source(top));
            }
            Const(constant)
                if self.program.constants()[constant.index()]
                    .as_str()
                    .is_none() =>
            {
                return self.push(top, Slot::constant(constant));
            }
            Const(constant) => Action::Copy {
                to: Slot::frame(top),
                from: Slot::constant(constant),
            },
            Unary(op, ty) => Action::Unary(op, ty, self.unary_slots()),
            Cast(to) if are_numbers => Action::Cast(types[0], to, self.unary_slots()),
            Binary(op, ty) if are_numbers => binary(op, ty, self.binary_slots(1)),
            Math(function, ty) => {
                Action::Math(function, ty, self.binary_slots(types.len() as u32 - 1))
            }
            Compare(op, Type::Int)
                if let Some(jump @ (JumpIfTrue(to) | JumpIfFalse(to))) = self.next() =>
            {
                let jumps = |order| u8::from(op.holds(Some(order)) == (jump == JumpIfTrue(to)));
                let orders = jumps(Ordering::Less)
                    | jumps(Ordering::Equal) << 1
                    | jumps(Ordering::Greater) << 2;
                self.has_taken_next = true;
                Action::BranchOnInts {
                    operands: self.operands_of_jump(),
                    orders,
                    to: to.0,
                }
            }
            Compare(op, ty) if ty != Type::String => Action::Compare(op, ty, self.binary_slots(1)),
            JumpIfTrue(to) | JumpIfFalse(to) => Action::Branch {
                condition: self.operands_of_jump()[0],
                when: instruction == JumpIfTrue(to),
                to: to.0,
            },
            Byte | ByteOrZero => {
                let index = self.source(top + 1);
                self.consume();
                Action::Byte {
                    top,
                    index,
                    ty: types[1],
                    ends_in_zero: instruction == ByteOrZero,
                }
            }
            Switch(cases) => Action::Switch {
                value: self.operands_of_jump()[0],
                ty: types[0],
                cases,
            },
            _ if let Some(place) = instruction.place() => {
                return self.use_place(instruction, place);
            }
            _ => {
                self.settle(|_| true);
                match instruction {
                    Pack(_) => return,
                    Jump(to) => Action::Jump { to: to.0 },
                    CallFunction(callee) => Action::Call { top, callee },
                    TailCall(callee) => Action::TailCall {
                        top,
                        caller: self.function,
                        callee,
                    },
                    Ret => Action::Ret {
                        top,
                        function: self.function,
                    },
                    Halt => Action::Halt,
                    Binary(..) => Action::Concatenate { top },
                    Resize(_) => Action::Resize { top },
                    Format(_)
                        if let [_, ty] = self.program.typing().operands(self.at)[..]
                            && ty.is_integer() =>
                    {
                        Action::FormatInteger { top, ty }
                    }
                    NewArray(_) | Cast(_) | Format(_) | Write | CallLinked(_) | Raise
                    | Substring | Find | FindLast | SetByte | Repeat | Parse(_) => {
                        Action::Perform { top }
                    }
                    _ => Action::Other { top },
                }
            }
        };
        self.emit(action);
    }

    fn use_place(&mut self, instruction: Instruction, place: PlaceId) {
        use Instruction::*;
        let (top, access) = (self.top, self.access(self.at, place));
        let source = if let Move(_, from) = instruction {
            Some(self.access(self.at, from))
        } else {
            None
        };
        let given = match instruction {
            Move(..) => source.as_ref().and_then(variable_slot),
            SetConst(_, constant) | Increment(_, constant) => Some(Slot::constant(constant)),
            Set(_) => Some(self.source(top + access.index_count() as u32)),
            _ => None,
        };
        let is_increment = matches!(instruction, Increment(..));
        let is_read = matches!(instruction, Get(_));
        let action = match (variable_slot(&access), self.element(&access), given) {
            _ if !access.ty.is_arithmetic() => self.use_value(instruction, access, source),
            (Some(from), _, None) if is_read => return self.push(top, from),
            (Some(to), _, Some(from))
                if to.is_in_frame() || !is_increment || self.grain != Grain::Instruction =>
            {
                self.consume();
                self.settle(|slot| slot == to);
                match (is_increment, to.is_in_frame()) {
                    (false, true) => Action::Copy { to, from },
                    (false, false) => Action::SetGlobal { to, from },
                    (true, true) => binary(c::Binary::Add, access.ty, [to, to, from]),
                    (true, false) => {
                        self.emit(binary(
                            c::Binary::Add,
                            access.ty,
                            [Slot::frame(top), to, from],
                        ));
                        Action::SetGlobal {
                            to,
                            from: Slot::frame(top),
                        }
                    }
                }
            }
            (_, Some(element), None) => Action::GetElement {
                to: self.destination(),
                element,
            },
            (_, Some(element), Some(from)) if !is_increment => {
                self.consume();
                Action::SetElement { from, element }
            }
            (_, Some(element), Some(amount)) if self.grain != Grain::Instruction => {
                let sum = Slot::frame(top + access.index_count() as u32);
                self.consume();
                self.emit(Action::GetElement { to: sum, element });
                self.emit(binary(c::Binary::Add, access.ty, [sum, sum, amount]));
                Action::SetElement { from: sum, element }
            }
            (None, None, from) if !is_increment => {
                self.settle(|_| true);
                let access = Box::new(access);
                match from {
                    Some(from) => Action::SetWord { top, from, access },
                    None => Action::GetWord { top, access },
                }
            }
            _ => self.use_value(instruction, access, source),
        };
        self.emit(action);
    }

    /// The action for a place that the cases for numbers do not cover.
    fn use_value(
        &mut self,
        instruction: Instruction,
        access: Access,
        source: Option<Access>,
    ) -> Action {
        self.settle(|_| true);
        let (layout, stack) = (self.instance.layouts().of(access.ty), Slot::frame(self.top));
        let (count, is_plain) = (layout.leaves.len() as u32, layout.references.is_empty());
        let is_block = is_reference(access.ty) && !layout.is_inline_array;
        // The stride, which is a `u16`, is at least `count` words.
        let is_whole_words = is_plain && !access.ty.is_arithmetic();
        let element = self.element(&access).filter(|_| is_whole_words);
        match (instruction, variable_slot(&access)) {
            (Instruction::Get(_), _) if let Some(element) = element => Action::GetElementWords {
                to: stack,
                count: count as u16,
                element,
            },
            (Instruction::Set(_), _) if let Some(element) = element => Action::SetElementWords {
                from: Slot::frame(self.top + access.index_count() as u32),
                count: count as u16,
                element,
            },
            (Instruction::Take(_), Some(from)) if is_plain => Action::TakeWords {
                to: stack,
                from,
                count,
            },
            (Instruction::Take(_), Some(from)) if is_block => Action::TakeBlock {
                to: stack,
                from,
                zero: self.instance.image().blank(access.ty),
            },
            (Instruction::Get(_), Some(from)) if is_plain => Action::CopyWords {
                to: stack,
                from,
                count,
            },
            (Instruction::Set(_), Some(to)) if is_plain => Action::CopyWords {
                to,
                from: stack,
                count,
            },
            (Instruction::Get(_), Some(from)) if is_block => Action::Share { to: stack, from },
            (Instruction::Set(_), Some(to))
                if is_block && !self.instance.image().must_unshare(&access) =>
            {
                Action::Replace { to, from: stack }
            }
            (Instruction::Length(_), Some(block)) if is_block => {
                Action::Length { to: stack, block }
            }
            _ => Action::Place {
                top: self.top,
                access: access.into(),
                source: source.map(Box::new),
            },
        }
    }

    fn element(&self, access: &Access) -> Option<Element> {
        let [hop] = access.hops[..] else { return None };
        let element = Element {
            array: root_slot(access, hop.offset),
            indices: [0, 1].map(|axis| self.source(self.top + axis)),
            stride: hop.stride.try_into().ok()?,
            offset: (access.offset as usize * WORD_BYTES).try_into().ok()?,
            width: access.width(),
            rank: hop.array.rank,
            unused_bits: hop
                .index_types
                .map(|ty| if ty == Type::Int { 32 } else { 0 }),
        };
        (!hop.is_inline).then_some(element)
    }

    fn unary_slots(&mut self) -> [Slot; 2] {
        let operand = self.source(self.top);
        [self.destination(), operand]
    }

    /// The result's slot, the first operand's, and that of the operand `last` above it.
    fn binary_slots(&mut self, last: u32) -> [Slot; 3] {
        let operands = [0, last].map(|above| self.source(self.top + above));
        [self.destination(), operands[0], operands[1]]
    }

    fn operands_of_jump(&mut self) -> [Slot; 2] {
        let operands = [0, 1].map(|above| self.source(self.top + above));
        self.consume();
        self.settle(|_| true);
        operands
    }

    /// Consumes the operands, and gives the slot for the result, which is a number.
    fn destination(&mut self) -> Slot {
        self.consume();
        if let Some(Instruction::Set(place)) = self.next()
            && let Some(variable) = variable_slot(&self.access(self.at + 1, place))
            && variable.is_in_frame()
        {
            self.settle(|slot| slot == variable);
            self.has_taken_next = true;
            return variable;
        }
        Slot::frame(self.top)
    }

    /// The next instruction, if it may be fused with this one.
    fn next(&self) -> Option<Instruction> {
        (self.grain != Grain::Instruction && !self.is_label[self.at + 1])
            .then(|| self.program.code()[self.at + 1])
    }

    fn push(&mut self, word: u32, from: Slot) {
        self.deferred.push((word, from));
        if self.grain == Grain::Instruction || self.deferred.len() > MOST_DEFERRED {
            self.settle(|_| true);
        }
    }

    /// Where the value of one of the stack's words is.
    fn source(&self, word: u32) -> Slot {
        self.deferred
            .iter()
            .find(|it| it.0 == word)
            .map_or(Slot::frame(word), |it| it.1)
    }

    fn consume(&mut self) {
        self.deferred.retain(|it| it.0 < self.top);
    }

    /// Carries out the pushes that were put off, from the slots that `may_change`.
    fn settle(&mut self, may_change: impl Fn(Slot) -> bool) {
        let due: Vec<_> = self
            .deferred
            .extract_if(.., |it| may_change(it.1))
            .collect();
        for (word, from) in due {
            self.emit(Action::Copy {
                to: Slot::frame(word),
                from,
            });
        }
    }

    fn access(&self, at: usize, place: PlaceId) -> Access {
        self.program
            .typing()
            .access(&self.program.parts, self.function, at, place)
    }

    fn emit(&mut self, action: Action) {
        self.actions.list.push(action);
        self.actions.origins.push(self.at as u32);
    }
}

fn binary(op: c::Binary, ty: Type, slots: [Slot; 3]) -> Action {
    match (op, ty) {
        (c::Binary::Add, Type::Int) => Action::AddInts(slots),
        (c::Binary::Add, Type::Double) => Action::AddDoubles(slots),
        (c::Binary::Mul, Type::Double) => Action::MultiplyDoubles(slots),
        (_, Type::Long) => Action::Longs(op, slots),
        (_, Type::Float) => Action::Floats(op, slots),
        (_, Type::Double) => Action::Doubles(op, slots),
        _ => Action::Ints(op, slots),
    }
}

/// The slot of a place that takes no indices.
fn variable_slot(access: &Access) -> Option<Slot> {
    access
        .hops
        .is_empty()
        .then(|| root_slot(access, access.offset))
}

fn root_slot(access: &Access, offset: u32) -> Slot {
    match access.root {
        Root::Local(_) => Slot::frame(access.start + offset),
        Root::Global(_) => Slot::global(access.start + offset),
    }
}
