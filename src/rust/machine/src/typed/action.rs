//! Typed instructions as the interpreter wants them.
//!
//! The verifier knows the stack at each instruction, so an action names the words that it works on,
//! and no stack pointer is kept.

use super::Instance;
use super::layout::{Access, WORD_BYTES};
use super::lower::HotSpot;
use crate::ops::c;
use crate::{ConstantId, FunctionId, MathFunction, SwitchId, Type};

/// An action may use this many words above the stack.
const SCRATCH_WORDS: u32 = 1;

#[derive(Default)]
pub struct Actions {
    pub list: Vec<Action>,
    /// The instruction that each action is for.
    pub origins: Vec<u32>,
    /// The first action of each instruction.
    pub starts: Vec<u32>,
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

/// A word of the frame, of the globals or of the constants: its offset in bytes, plus which.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot(u32);

/// Where slots come as a list, the result's is first. A number's result always goes to the frame,
/// whose address is at hand. `top` is the frame's word that holds the first operand, where the
/// result goes too. A jump goes to an action.
#[repr(u8)]
pub enum Action {
    Nothing,
    Copy {
        to: Slot,
        from: Slot,
    },
    SetGlobal {
        to: Slot,
        from: Slot,
    },
    CopyWords {
        to: Slot,
        from: Slot,
        count: u32,
    },
    /// Copies words that hold no reference, and leaves zeros.
    TakeWords {
        to: Slot,
        from: Slot,
        count: u32,
    },
    /// Moves a reference, and leaves its type's zero value.
    TakeBlock {
        to: Slot,
        from: Slot,
        zero: u64,
    },
    /// Copies a reference, and counts it.
    Share {
        to: Slot,
        from: Slot,
    },
    /// Moves a reference, and releases the one that was there.
    Replace {
        to: Slot,
        from: Slot,
    },
    /// A `format` of one integer.
    FormatInteger {
        top: u32,
        ty: Type,
    },
    /// The length is at `top`, and the array above it.
    Resize {
        top: u32,
    },
    Concatenate {
        top: u32,
    },
    /// Uses up the string at `top`.
    Byte {
        top: u32,
        index: Slot,
        ty: Type,
        ends_in_zero: bool,
    },
    Length {
        to: Slot,
        block: Slot,
    },
    GetElement {
        to: Slot,
        element: Element,
    },
    SetElement {
        from: Slot,
        element: Element,
    },
    /// These two are for words that hold no reference.
    GetElementWords {
        to: Slot,
        count: u16,
        element: Element,
    },
    SetElementWords {
        from: Slot,
        count: u16,
        element: Element,
    },
    GetWord {
        top: u32,
        access: Box<Access>,
    },
    SetWord {
        top: u32,
        from: Slot,
        access: Box<Access>,
    },
    // The commonest operations need no second dispatch.
    AddInts([Slot; 3]),
    AddDoubles([Slot; 3]),
    MultiplyDoubles([Slot; 3]),
    Ints(c::Binary, [Slot; 3]),
    Longs(c::Binary, [Slot; 3]),
    Floats(c::Binary, [Slot; 3]),
    Doubles(c::Binary, [Slot; 3]),
    Unary(c::Unary, Type, [Slot; 2]),
    Compare(c::Compare, Type, [Slot; 3]),
    Cast(Type, Type, [Slot; 2]),
    Math(MathFunction, Type, [Slot; 3]),
    Jump {
        to: u32,
    },
    Branch {
        condition: Slot,
        when: bool,
        to: u32,
    },
    /// `orders` has a bit for each of less, equal and greater, which is set if that jumps.
    BranchOnInts {
        operands: [Slot; 2],
        orders: u8,
        to: u32,
    },
    Switch {
        value: Slot,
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
    /// Counts a visit to a loop or a function, and lets native code take over once there is some.
    Watch(Box<HotSpot>),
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

/// A value in an element of the block that a variable holds.
#[derive(Clone, Copy)]
pub struct Element {
    pub array: Slot,
    pub indices: [Slot; 2],
    /// In bytes, as are `offset` and `width`.
    pub stride: u16,
    pub offset: u16,
    pub width: u8,
    pub rank: u8,
    /// How many high bits of each index's word are not part of it.
    pub unused_bits: [u8; 2],
}

impl Slot {
    pub fn frame(word: u32) -> Self {
        Self(word * WORD_BYTES as u32)
    }

    pub fn global(word: u32) -> Self {
        Self(Self::frame(word).0 + 1)
    }

    pub fn constant(id: ConstantId) -> Self {
        Self(Self::frame(id.0).0 + 2)
    }

    pub fn is_in_frame(self) -> bool {
        self.0 & 3 == 0
    }

    /// The address of a slot that is in the frame.
    #[inline(always)]
    pub fn in_frame(self, frame: *mut u64) -> *mut u64 {
        frame.wrapping_byte_add(self.0 as usize)
    }

    /// `areas` are where the frame, the globals and the constants start. The fourth is unused.
    #[inline(always)]
    pub fn address(self, areas: &[*mut u64; 4]) -> *mut u64 {
        areas[self.0 as usize & 3].wrapping_byte_add(self.0 as usize & !3)
    }
}

impl Callee {
    pub fn new(instance: &Instance, id: FunctionId, entry: usize) -> Self {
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
            entry,
            param_words: frame.locals[function.param_count] as usize,
            result_words: layouts.words(function.result) as usize,
            frame_words: (frame.stack_start() + frame.stack_words + SCRATCH_WORDS) as usize,
            zeros: others
                .iter()
                .flat_map(|local| instance.image().zero(layouts, local.ty))
                .collect(),
            references: references.collect(),
        }
    }
}
