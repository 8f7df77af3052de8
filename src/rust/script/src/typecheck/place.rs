//! Variables and their parts: finding and reading them.

use diagnostic::{Result, Span};
use machine::{Instruction, Place, Root, Step, Type};

use super::built_in::BuiltIn;
use super::linked::Field;
use super::{Checker, Meaning, fail};
use crate::ast::{Expr, Name, Path};
use crate::code::Access;
use crate::tree::{Effect, Flavour, Node};

pub enum Operand {
    Value(Node),
    Place(Box<Located>),
}

#[derive(Clone, Debug)]
pub struct Located {
    /// What must run before the indices are evaluated.
    pub setup: Vec<Node>,
    pub place: Place,
    pub indices: Vec<Node>,
    pub ty: Type,
    pub view: View,
    /// Why it cannot be assigned to.
    pub refusal: Option<&'static str>,
    pub span: Span,
}

/// What an operand is of the value at its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Whole,
    /// An `int` that holds a `char`.
    Char,
    /// The place is a 2-D array, whose type `ty` is. The last of `indices` is the row.
    Row,
    /// The place is a string. The last of `indices` is the byte, which this instruction reads.
    Byte(Instruction),
    /// The place is a linked object.
    Field(Field),
}

pub const IS_CONST: &str = "this is `const`, so it cannot be changed";
pub const IS_TEMPORARY: &str = "only a variable, an element or a field can be changed";

impl<'a> Checker<'a> {
    pub(super) fn named(&mut self, path: &Path<'a>) -> Result<Operand> {
        let (name, span) = (path.name.text, path.span());
        let what = match self.lookup(path)? {
            Meaning::Variable { root, ty, is_const } => {
                return Ok(Operand::Place(Located::variable(root, ty, is_const, span)));
            }
            Meaning::Place(located) => {
                let mut located = Located::clone(&located);
                located.span = span;
                located
                    .indices
                    .iter_mut()
                    .for_each(|index| index.span = span);
                return Ok(Operand::Place(located.into()));
            }
            Meaning::Character(code) => {
                return Ok(Operand::Value(
                    Node::number(code.into(), Type::Int, span).narrowed(),
                ));
            }
            Meaning::Constant(value) => return Ok(Operand::Value(Node::constant(value, span))),
            Meaning::BuiltIn(BuiltIn::Null) => {
                return Ok(Operand::Value(
                    Node::zero(Type::Int, span).flavoured(Flavour::Null),
                ));
            }
            Meaning::Type(_) => "a type",
            Meaning::Namespace(_) => "a namespace",
            _ => "a function",
        };
        fail(format!("`{name}` is {what}, not a value"), span)
    }

    pub(super) fn element(
        &mut self,
        array: &'a Expr<'a>,
        index: &'a Expr<'a>,
        span: Span,
    ) -> Result<Operand> {
        let (base, index) = (self.operand(array)?, self.whole_number(index, "an index")?);
        if base.ty() == Type::String {
            // As in C++, `s[i]` can read the zero that ends a string, and `s.at(i)` cannot.
            return Ok(self.byte_of(base, index, Instruction::ByteOrZero, span));
        }
        self.index(base, index, array.span, span)
    }

    fn byte_of(&mut self, text: Operand, index: Node, read: Instruction, span: Span) -> Operand {
        match text {
            Operand::Place(mut located) if located.view == View::Whole => {
                located.indices.push(index);
                (located.view, located.ty, located.span) = (View::Byte(read), Type::Int, span);
                Operand::Place(located)
            }
            _ => Operand::Value(byte(read, self.read(text), index, span)),
        }
    }

    pub(super) fn index(
        &mut self,
        base: Operand,
        index: Node,
        array: Span,
        span: Span,
    ) -> Result<Operand> {
        if base.ty() == Type::String {
            return Ok(self.byte_of(base, index, Instruction::Byte, span));
        }
        let Some(shape) = self.declarations.as_array(base.ty()) else {
            return fail(
                format!("{} cannot be indexed", self.quote(base.ty())),
                array,
            );
        };
        let mut located = self.locate(base);
        located.indices.push(index);
        located.span = span;
        if shape.rank == 2 && located.view == View::Whole {
            located.view = View::Row;
        } else {
            located.view = View::Whole;
            located.place.path.push(Step::Index);
            located.ty = shape.element;
        }
        Ok(Operand::Place(located))
    }

    pub(super) fn field_of(
        &mut self,
        structure: &'a Expr<'a>,
        name: &Name,
        span: Span,
    ) -> Result<Operand> {
        let base = self.operand(structure)?;
        if let Type::Object(class) = base.ty() {
            let (field, mut located) = (self.linked_field(class, name)?, self.locate(base));
            (located.view, located.ty, located.span) = (View::Field(field), field.ty, span);
            located.refusal = field.set.is_none().then_some(IS_CONST);
            return Ok(Operand::Place(located));
        }
        let (number, ty) = self.field(base.ty(), name)?;
        let mut located = self.locate(base);
        located.place.path.push(Step::Field(number as u32));
        (located.ty, located.span) = (ty, span);
        Ok(Operand::Place(located))
    }

    pub(super) fn read(&mut self, operand: Operand) -> Node {
        match operand {
            Operand::Value(value) => value,
            Operand::Place(row) if row.view == View::Row => self.read_row(*row),
            Operand::Place(mut it) => {
                let setup = std::mem::take(&mut it.setup);
                it.into_value().after(setup)
            }
        }
    }

    /// The type that reading it gives.
    pub(super) fn value_type(&mut self, located: &Located) -> Type {
        match located.view {
            View::Row => self.row_type(located),
            _ => located.ty,
        }
    }

    /// A value that is in no variable is put in a slot of its own.
    pub(super) fn locate(&mut self, operand: Operand) -> Box<Located> {
        let refusal = match operand {
            Operand::Place(located) if !matches!(located.view, View::Field(_)) => return located,
            Operand::Place(_) => "a linked object's field can only be assigned as a whole",
            Operand::Value(_) => IS_TEMPORARY,
        };
        let value = self.read(operand);
        let (ty, span, mut setup) = (value.ty, value.span, Vec::new());
        let mut located = Located::variable(self.spill(value, &mut setup), ty, false, span);
        (located.setup, located.refusal) = (setup, Some(refusal));
        located
    }

    /// The length of a string or a row, or each size of an array. The first evaluates the operand.
    pub(super) fn extents(&mut self, operand: Operand, span: Span) -> Vec<Node> {
        let array = self.declarations.as_array(operand.ty());
        let mut located = *self.locate(operand);
        let mut axes = 0..array.map_or(1, |array| array.rank.into());
        if located.view == View::Row {
            let row = located
                .indices
                .pop()
                .filter(|row| row.effect != Effect::None);
            located.setup.extend(row.map(Node::discarded));
            axes.start = 1;
        }
        let mut setup = Vec::new();
        self.settle(&mut located, &mut setup);
        let is_whole = setup.is_empty() && located.indices.is_empty();
        let extent = |axis: usize| match array.and_then(|array| array.size) {
            Some(size) if is_whole => Node::number(size[axis].into(), Type::Int, span),
            _ => {
                let access = if axis == 0 {
                    Access::Length
                } else {
                    Access::Columns
                };
                let (place, indices) = (located.place.clone(), located.indices.clone());
                Node::access(access, place, indices, Type::Int, span)
                    .after(std::mem::take(&mut setup))
            }
        };
        axes.map(extent).collect()
    }

    /// Evaluates the indices in `setup`, so that the place can be used more than once.
    pub(super) fn settle(&mut self, target: &mut Located, setup: &mut Vec<Node>) {
        let writes = target.writes();
        setup.append(&mut target.setup);
        for index in std::mem::take(&mut target.indices) {
            let is_settled = !writes && index.as_variable().is_some();
            target.indices.push(if is_settled {
                index
            } else {
                self.remember(index, setup)
            });
        }
    }

    /// As `settle`, and the place stays the same whatever runs later.
    pub(super) fn pin(&mut self, target: &mut Located, setup: &mut Vec<Node>) {
        setup.append(&mut target.setup);
        for index in std::mem::take(&mut target.indices) {
            target.indices.push(self.remember(index, setup));
        }
    }
}

fn byte(read: Instruction, text: Node, index: Node, span: Span) -> Node {
    Node::apply(read, vec![text, index], Type::Int, span).flavoured(Flavour::Character)
}

impl Operand {
    pub fn ty(&self) -> Type {
        match self {
            Self::Value(value) => value.ty,
            Self::Place(located) => located.ty,
        }
    }

    pub fn flavour(&self) -> Flavour {
        match self {
            Self::Value(value) => value.flavour,
            Self::Place(it) if matches!(it.view, View::Char | View::Byte(_)) => Flavour::Character,
            Self::Place(_) => Flavour::Plain,
        }
    }
}

impl Located {
    pub fn variable(root: Root, ty: Type, is_const: bool, span: Span) -> Box<Self> {
        Box::new(Self {
            setup: Vec::new(),
            place: root.into(),
            indices: Vec::new(),
            ty,
            view: View::Whole,
            refusal: is_const.then_some(IS_CONST),
            span,
        })
    }

    /// Whether finding it may change a variable.
    pub fn writes(&self) -> bool {
        let mut steps = self.setup.iter().chain(&self.indices);
        steps.any(|step| step.effect == Effect::Writes)
    }

    /// It must be settled, and not a row.
    pub fn get(&self) -> Node {
        self.clone().into_value()
    }

    /// As `get`, but it may leave zero behind.
    pub fn take(&self) -> Node {
        match self.view {
            View::Whole => Node::take(self.place.clone(), self.indices.clone(), self.ty, self.span),
            _ => self.get(),
        }
    }

    /// The object whose field this is. It must be settled.
    pub fn holder(&self) -> Node {
        let View::Field(field) = self.view else {
            unreachable!("only a field has an object");
        };
        let (place, indices) = (self.place.clone(), self.indices.clone());
        Node::access(Access::Get, place, indices, field.object, self.span)
    }

    fn into_value(mut self) -> Node {
        let span = self.span;
        match self.view {
            View::Field(field) => Node::apply(
                Instruction::CallLinked(field.get),
                vec![self.holder()],
                self.ty,
                span,
            ),
            View::Byte(read) => {
                let index = self.indices.pop().expect("a byte has an index");
                let text = Node::access(Access::Get, self.place, self.indices, Type::String, span);
                byte(read, text, index, span)
            }
            view => Node::access(Access::Get, self.place, self.indices, self.ty, span).flavoured(
                if view == View::Char {
                    Flavour::Character
                } else {
                    Flavour::Plain
                },
            ),
        }
    }
}
