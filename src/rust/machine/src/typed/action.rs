//! Typed instructions as the interpreter wants them.
//!
//! The verifier knows the stack at each instruction, so an action names its operands by their
//! offsets in the frame, and no stack pointer is kept. Action `n` does what instruction `n` does.

use super::Instance;
use super::layout::Access;
use crate::ops::c;
use crate::{FunctionId, Instruction, MathFunction, PlaceId, Root, SwitchId, Type};

pub struct Actions {
    pub list: Vec<Action>,
    pub functions: Vec<Callee>,
}

/// What a call needs to know of a function.
pub struct Callee {
    pub entry: usize,
    pub param_words: usize,
    pub result_words: usize,
    pub frame_words: usize,
    /// The other locals' first values.
    pub zeros: Vec<u64>,
    /// The words among the locals that are references.
    pub references: Vec<u32>,
}

/// `top` is the offset of the first operand, where the result goes too.
pub enum Action {
    Nothing,
    // One word that is not a reference.
    Word {
        to: u32,
        word: u64,
    },
    Copy {
        to: u32,
        from: u32,
    },
    GetGlobal {
        to: u32,
        from: u32,
    },
    SetGlobal {
        to: u32,
        from: u32,
    },
    Increment {
        local: u32,
        ty: Type,
        word: u64,
    },
    GetWord {
        top: u32,
        access: Box<Access>,
    },
    SetWord {
        top: u32,
        from: u32,
        access: Box<Access>,
    },
    // Numbers.
    Unary {
        top: u32,
        op: c::Unary,
        ty: Type,
    },
    Int {
        top: u32,
        op: c::Binary,
    },
    Long {
        top: u32,
        op: c::Binary,
    },
    Float {
        top: u32,
        op: c::Binary,
    },
    Double {
        top: u32,
        op: c::Binary,
    },
    CompareInts {
        top: u32,
        op: c::Compare,
    },
    Compare {
        top: u32,
        op: c::Compare,
        ty: Type,
    },
    Cast {
        top: u32,
        from: Type,
        to: Type,
    },
    Math {
        top: u32,
        last: u32,
        function: MathFunction,
        ty: Type,
    },
    // Control.
    Jump {
        to: u32,
    },
    Branch {
        top: u32,
        when: bool,
        to: u32,
    },
    Switch {
        top: u32,
        ty: Type,
        cases: SwitchId,
    },
    Call {
        top: u32,
        callee: FunctionId,
    },
    TailCall {
        top: u32,
        caller: FunctionId,
        callee: FunctionId,
    },
    Ret {
        top: u32,
        function: FunctionId,
    },
    Halt,
    // The rest look at the instruction itself.
    Perform {
        top: u32,
    },
    Place {
        top: u32,
        access: Box<Access>,
        source: Option<Box<Access>>,
    },
    Other {
        top: u32,
    },
}

impl Actions {
    pub fn new(instance: &Instance) -> Self {
        let program = instance.program();
        let mut actions = Self {
            list: Vec::with_capacity(program.code().len()),
            functions: Vec::new(),
        };
        for id in (0..program.declarations().functions.len() as u32).map(FunctionId) {
            actions.functions.push(Callee::new(instance, id));
            actions
                .list
                .extend(program.body(id).map(|at| Action::new(instance, id, at)));
        }
        actions
    }
}

impl Callee {
    fn new(instance: &Instance, id: FunctionId) -> Self {
        let (program, layouts) = (instance.program(), instance.layouts());
        let function = &program.declarations().functions[id.index()];
        let frame = &program.typing().frames[id.index()];
        let others = &function.locals[function.param_count..];
        let references = function
            .locals
            .iter()
            .zip(&frame.locals)
            .flat_map(|(local, start)| {
                layouts
                    .of(local.ty)
                    .references
                    .iter()
                    .map(move |offset| start + offset)
            });
        Self {
            entry: program.body(id).start,
            param_words: frame.locals[function.param_count] as usize,
            result_words: layouts.words(function.result) as usize,
            frame_words: (frame.stack_start() + frame.stack_words) as usize,
            zeros: others
                .iter()
                .flat_map(|local| instance.image().zero(layouts, local.ty))
                .collect(),
            references: references.collect(),
        }
    }
}

impl Action {
    fn new(instance: &Instance, function: FunctionId, at: usize) -> Self {
        use Instruction as I;
        let (program, typing) = (instance.program(), instance.program().typing());
        let Some(effect) = typing.effects[at] else {
            return Self::Nothing;
        };
        let top = typing.frames[function.index()].stack_start() + typing.words(effect.kept);
        let operands = typing.operands(at);
        let are_numbers = operands.iter().all(|ty| ty.is_arithmetic());
        match program.code()[at] {
            I::Pop if are_numbers => Self::Nothing,
            I::Pack(_) => Self::Nothing,
            I::Dup | I::Over if are_numbers => Self::Copy {
                to: top + operands.len() as u32,
                from: top,
            },
            I::Const(constant) => Self::Word {
                to: top,
                word: instance.image().constants[constant.index()],
            },
            I::Unary(op, ty) => Self::Unary { top, op, ty },
            I::Binary(op, Type::Bool | Type::Int) => Self::Int { top, op },
            I::Binary(op, Type::Long) => Self::Long { top, op },
            I::Binary(op, Type::Float) => Self::Float { top, op },
            I::Binary(op, Type::Double) => Self::Double { top, op },
            I::Compare(op, Type::Int) => Self::CompareInts { top, op },
            I::Compare(op, ty) if ty != Type::String => Self::Compare { top, op, ty },
            I::Cast(to) if are_numbers => Self::Cast {
                top,
                from: operands[0],
                to,
            },
            I::Math(function, ty) => Self::Math {
                top,
                last: top + operands.len() as u32 - 1,
                function,
                ty,
            },
            I::Jump(to) => Self::Jump { to: to.0 },
            I::JumpIfTrue(to) => Self::Branch {
                top,
                when: true,
                to: to.0,
            },
            I::JumpIfFalse(to) => Self::Branch {
                top,
                when: false,
                to: to.0,
            },
            I::Switch(cases) => Self::Switch {
                top,
                ty: operands[0],
                cases,
            },
            I::CallFunction(callee) => Self::Call { top, callee },
            I::TailCall(callee) => Self::TailCall {
                top,
                caller: function,
                callee,
            },
            I::Ret => Self::Ret { top, function },
            I::Halt => Self::Halt,
            I::NewArray(_)
            | I::Cast(_)
            | I::Binary(..)
            | I::Format(_)
            | I::Write
            | I::CallLinked(_) => Self::Perform { top },
            other => match other.place() {
                Some(place) => Self::on_place(instance, function, at, place, top),
                None => Self::Other { top },
            },
        }
    }

    fn on_place(
        instance: &Instance,
        function: FunctionId,
        at: usize,
        place: PlaceId,
        top: u32,
    ) -> Self {
        use Instruction as I;
        let program = instance.program();
        let resolve = |place| program.typing().access(&program.parts, function, at, place);
        let (instruction, access) = (program.code()[at], resolve(place));
        let source = if let I::Move(_, from) = instruction {
            Some(resolve(from))
        } else {
            None
        };
        let fixed = |access: &Access| {
            access
                .hops
                .is_empty()
                .then_some((access.root, access.start + access.offset))
        };
        let word = |constant: crate::ConstantId| instance.image().constants[constant.index()];
        match (instruction, fixed(&access), source.as_ref().and_then(fixed)) {
            _ if !access.ty.is_arithmetic() => {}
            (I::Get(_), Some((Root::Local(_), from)), _) => return Self::Copy { to: top, from },
            (I::Get(_), Some((Root::Global(_), from)), _) => {
                return Self::GetGlobal { to: top, from };
            }
            (I::Get(_), None, _) => {
                return Self::GetWord {
                    top,
                    access: access.into(),
                };
            }
            (I::Set(_), Some((Root::Local(_), to)), _) => return Self::Copy { to, from: top },
            (I::Set(_), Some((Root::Global(_), to)), _) => {
                return Self::SetGlobal { to, from: top };
            }
            (I::Set(_), None, _) => {
                return Self::SetWord {
                    top,
                    from: top + access.index_count() as u32,
                    access: access.into(),
                };
            }
            (I::Move(..), Some((Root::Local(_), to)), Some((Root::Local(_), from))) => {
                return Self::Copy { to, from };
            }
            (I::SetConst(_, k), Some((Root::Local(_), to)), _) => {
                return Self::Word { to, word: word(k) };
            }
            (I::Increment(_, k), Some((Root::Local(_), local)), _) => {
                return Self::Increment {
                    local,
                    ty: access.ty,
                    word: word(k),
                };
            }
            _ => {}
        }
        Self::Place {
            top,
            access: access.into(),
            source: source.map(Box::new),
        }
    }
}
