//! The stack machine: one instruction table, for R's values and for typed ones.
//!
//! A compiler writes a [`Program`] with a [`Builder`], which verifies it.

mod instruction;
pub mod ops;
mod program;
mod verify;

pub use instruction::{Family, Instruction, OPCODES, Opcode, Operand};
pub use ops::math::MathFunction;
pub use program::{
    ArrayId, ArrayType, Builder, Cases, ClassId, Constant, ConstantId, Declarations, Function,
    FunctionId, Global, GlobalId, Import, ImportId, Label, LocalId, Place, PlaceId, Position,
    Program, Root, Scalar, SourceId, SourceMap, Step, Struct, StructId, SwitchId, Type, Variable,
};
pub use verify::StackEffects;
