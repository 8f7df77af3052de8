//! A checked script. Each statement is a tree of stack operations, with every conversion written
//! out, and control flow between statements is jumps and labels.

use diagnostic::Span;
use machine::ops::c;
use machine::{Instruction, Place, Root, Scalar, Step, Type};

use crate::code::{Access, Op};

/// Longer strings are joined at run time, so that folding cannot use up the compiler's memory.
const LONGEST_FOLDED_STRING: usize = 4096;

/// The statements of one function.
#[derive(Default)]
pub struct Tree {
    pub statements: Vec<Node>,
    pub label_count: usize,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Node>,
    pub ty: Type,
    pub span: Span,
    /// The most that it or any operand does.
    pub effect: Effect,
    pub flavour: Flavour,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The operands from left to right, then the operation.
    Op(Op),
    /// `a ? b : c`, which also stands for `&&` and `||`.
    Choose,
    /// The operands from left to right. At most one has a value.
    Sequence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// It may raise an error.
    Fails,
    /// It may change a variable, print or jump.
    Writes,
}

/// What C knows about a value that the machine's type does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    Plain,
    /// An `int` or a `long` that holds the bits of an unsigned literal, or of arithmetic on one.
    Unsigned,
    /// An `int` that is a `char`, and so can be joined to a string.
    Character,
    /// An `int` 0 that was written `nullptr`.
    Null,
}

impl Node {
    pub fn new(kind: Kind, operands: Vec<Node>, ty: Type, span: Span) -> Self {
        let mut node = Self {
            kind,
            operands,
            ty,
            span,
            effect: Effect::None,
            flavour: Flavour::Plain,
        };
        node.update_effect();
        node
    }

    pub fn constant(value: Scalar, span: Span) -> Self {
        let ty = value.ty();
        Self::new(Kind::Op(Op::Const(value)), Vec::new(), ty, span)
    }

    /// `value` as a constant of the arithmetic type `ty`.
    pub fn number(value: i64, ty: Type, span: Span) -> Self {
        let value = c::fold_cast(&Scalar::Long(value), ty);
        Self::constant(value.expect("the type is arithmetic"), span)
    }

    pub fn text(text: &str, span: Span) -> Self {
        Self::constant(Scalar::String(text.into()), span)
    }

    pub fn zero(ty: Type, span: Span) -> Self {
        match ty {
            _ if ty.is_arithmetic() => Self::number(0, ty, span),
            _ => Self::apply(Instruction::Zero(ty), Vec::new(), ty, span),
        }
    }

    pub fn apply(instruction: Instruction, operands: Vec<Node>, ty: Type, span: Span) -> Self {
        Self::new(Kind::Op(Op::Plain(instruction)), operands, ty, span)
    }

    /// An operation that leaves no value.
    pub fn action(op: Op, operands: Vec<Node>, span: Span) -> Self {
        Self::new(Kind::Op(op), operands, Type::Void, span)
    }

    pub fn access(access: Access, place: Place, operands: Vec<Node>, ty: Type, span: Span) -> Self {
        Self::new(Kind::Op(Op::Access(access, place)), operands, ty, span)
    }

    pub fn get(variable: Root, ty: Type, span: Span) -> Self {
        Self::access(Access::Get, variable.into(), Vec::new(), ty, span)
    }

    pub fn set(variable: Root, value: Node, span: Span) -> Self {
        Self::access(Access::Set, variable.into(), vec![value], Type::Void, span)
    }

    /// The value at a place, which is left holding zero. The indices are evaluated twice.
    pub fn take(place: Place, indices: Vec<Node>, ty: Type, span: Span) -> Self {
        if place.path.is_empty() {
            return Self::access(Access::Take, place, indices, ty, span);
        }
        let get = Self::access(Access::Get, place.clone(), indices.clone(), ty, span);
        let operands = indices.into_iter().chain([Self::zero(ty, span)]).collect();
        let clear = Self::access(Access::Set, place, operands, Type::Void, span);
        Self::new(Kind::Sequence, vec![get, clear], ty, span)
    }

    pub fn unary(operator: c::Unary, a: Node, span: Span) -> Self {
        let ty = a.ty;
        Self::apply(Instruction::Unary(operator, ty), vec![a], ty, span)
    }

    pub fn binary(operator: c::Binary, a: Node, b: Node, span: Span) -> Self {
        let ty = a.ty;
        Self::apply(Instruction::Binary(operator, ty), vec![a, b], ty, span)
    }

    pub fn compare(operator: c::Compare, a: Node, b: Node, span: Span) -> Self {
        Self::apply(
            Instruction::Compare(operator, a.ty),
            vec![a, b],
            Type::Bool,
            span,
        )
    }

    pub fn choose(condition: Node, a: Node, b: Node, span: Span) -> Self {
        let ty = a.ty;
        Self::new(Kind::Choose, vec![condition, a, b], ty, span)
    }

    /// Raises `message` unless `condition` holds.
    pub fn require(condition: Node, message: &str, span: Span) -> Self {
        let trap = Self::action(Op::Trap(message.into()), Vec::new(), span);
        Self::choose(condition, Self::nothing(span), trap, span)
    }

    pub fn nothing(span: Span) -> Self {
        Self::new(Kind::Sequence, Vec::new(), Type::Void, span)
    }

    /// This, once the actions in `setup` have run.
    pub fn after(self, mut setup: Vec<Node>) -> Self {
        if setup.is_empty() {
            return self;
        }
        let (ty, span, flavour) = (self.ty, self.span, self.flavour);
        setup.push(self);
        Self::new(Kind::Sequence, setup, ty, span).flavoured(flavour)
    }

    /// This for its effects alone.
    pub fn discarded(self) -> Self {
        let span = self.span;
        match self.ty {
            Type::Void => self,
            _ => Self::action(Op::Plain(Instruction::Pop), vec![self], span),
        }
    }

    /// This as another type, by the `cast` instruction.
    pub fn cast(self, to: Type) -> Self {
        let span = self.span;
        match self.as_constant().and_then(|value| c::fold_cast(value, to)) {
            _ if self.ty == to => self.flavoured(Flavour::Plain),
            Some(value) => Self::constant(value, span),
            None => Self::apply(Instruction::Cast(to), vec![self], to, span),
        }
    }

    /// This number as a `char`, which has no sign.
    pub fn narrowed(self) -> Self {
        if self.flavour == Flavour::Character {
            return self;
        }
        let (span, number) = (self.span, self.cast(Type::Int));
        let byte = match number.as_integer() {
            Some(value) => Self::number(value & 0xff, Type::Int, span),
            None => Self::binary(
                c::Binary::And,
                number,
                Self::number(0xff, Type::Int, span),
                span,
            ),
        };
        byte.flavoured(Flavour::Character)
    }

    pub fn flavoured(self, flavour: Flavour) -> Self {
        Self { flavour, ..self }
    }

    pub fn op(&self) -> Option<&Op> {
        match &self.kind {
            Kind::Op(op) => Some(op),
            _ => None,
        }
    }

    pub fn instruction(&self) -> Option<Instruction> {
        match self.op()? {
            Op::Plain(instruction) => Some(*instruction),
            _ => None,
        }
    }

    pub fn as_constant(&self) -> Option<&Scalar> {
        match self.op()? {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        self.as_constant()?.as_integer()
    }

    /// The variable whose whole value this is.
    pub fn as_variable(&self) -> Option<Root> {
        self.op()?.whole(&Access::Get)
    }

    /// The value of a constant expression.
    pub fn evaluate(&self) -> Option<Scalar> {
        if self.kind == Kind::Choose {
            let holds = self.operands[0].evaluate()? == Scalar::Bool(true);
            return self.operands[if holds { 1 } else { 2 }].evaluate();
        }
        let operands = self.operands.iter().map(Self::evaluate);
        self.fold(&operands.collect::<Option<smallvec::SmallVec<[_; 2]>>>()?)
    }

    /// What the operation gives for these operands, unless that must wait for the run.
    pub fn fold(&self, operands: &[Scalar]) -> Option<Scalar> {
        let Some(instruction) = self.instruction() else {
            return self.as_constant().cloned();
        };
        match (instruction, operands) {
            (_, [Scalar::String(a), Scalar::String(b)])
                if a.len() + b.len() > LONGEST_FOLDED_STRING =>
            {
                None
            }
            (Instruction::Unary(operator, _), [a]) => operator.fold(a),
            (Instruction::Binary(operator, _), [a, b]) => operator.fold(a, b),
            (Instruction::Compare(operator, _), [a, b]) => operator.fold(a, b).map(Scalar::Bool),
            (Instruction::Cast(to), [a]) => c::fold_cast(a, to),
            (Instruction::Math(function, _), _) => c::fold_math(function, operands),
            _ => None,
        }
    }

    /// Calls `visit` on the operation of this node and of each one below it.
    pub fn each_op(&self, visit: &mut impl FnMut(&Op)) {
        self.operands
            .iter()
            .for_each(|operand| operand.each_op(visit));
        self.op().into_iter().for_each(visit);
    }

    /// How many times it reads or writes `variable`, in whole or in part.
    pub fn mentions(&self, variable: Root) -> usize {
        let mut count = 0;
        self.each_op(&mut |op| count += usize::from(op.root() == Some(variable)));
        count
    }

    /// Whether both are the same expression, wherever they were written.
    pub fn same_as(&self, other: &Self) -> bool {
        self.kind == other.kind && all_same(&self.operands, &other.operands)
    }

    /// Call this after changing the operands.
    pub fn update_effect(&mut self) {
        let effects = self.operands.iter().map(|operand| operand.effect);
        self.effect = effects.fold(self.own_effect(), Ord::max);
    }

    fn own_effect(&self) -> Effect {
        use Instruction::*;
        let fails_if = |may: bool| if may { Effect::Fails } else { Effect::None };
        match self.op() {
            None | Some(Op::Const(_)) => Effect::None,
            Some(Op::Access(access, place)) if !access.writes() => {
                fails_if(place.path.contains(&Step::Index))
            }
            Some(Op::Plain(Binary(c::Binary::Div | c::Binary::Rem, ty))) if ty.is_integer() => {
                fails_if(
                    self.operands[1]
                        .as_integer()
                        .is_none_or(|divisor| divisor == 0),
                )
            }
            Some(Op::Plain(Binary(_, ty) | Cast(ty))) => fails_if(!ty.is_arithmetic()),
            Some(Op::Plain(Unary(..) | Compare(..) | Math(..) | Pack(_) | Zero(_) | Pop)) => {
                Effect::None
            }
            Some(Op::Plain(NewArray(_) | Byte | ByteOrZero | Format(_) | Raise) | Op::Trap(_)) => {
                Effect::Fails
            }
            Some(Op::Plain(Substring | SetByte | Repeat | Parse(_) | Resize(_))) => Effect::Fails,
            Some(Op::Plain(Find | FindLast)) => Effect::None,
            Some(_) => Effect::Writes,
        }
    }
}

pub fn all_same(these: &[Node], those: &[Node]) -> bool {
    these.len() == those.len() && these.iter().zip(those).all(|(a, b)| a.same_as(b))
}
