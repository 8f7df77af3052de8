//! Variables and their parts: finding, reading and assigning to them.

use diagnostic::{Result, Span};
use machine::{Instruction, Place, Root, Step, Type};

use super::built_in::BuiltIn;
use super::{Checker, Meaning, fail};
use crate::ast::{Binary, Expr, ExprKind, Name, Path};
use crate::code::Access;
use crate::tree::{Effect, Flavour, Kind, Node};

pub enum Operand {
    Value(Node),
    Place(Box<Located>),
}

#[derive(Clone)]
pub struct Located {
    /// What must run before the indices are evaluated.
    pub setup: Vec<Node>,
    pub place: Place,
    pub indices: Vec<Node>,
    pub ty: Type,
    /// It is a 2-D array of type `ty`, and the last of `indices` is the first of its two.
    is_row: bool,
    /// Why it cannot be assigned to.
    refusal: Option<&'static str>,
    pub span: Span,
}

const IS_CONST: &str = "this is `const`, so it cannot be changed";
const IS_TEMPORARY: &str = "only a variable, an element or a field can be changed";

impl<'a> Checker<'a> {
    pub(super) fn named(&mut self, path: &Path<'a>) -> Result<Operand> {
        let (name, span) = (path.name.text, path.span());
        let what = match self.lookup(path)? {
            Meaning::Variable { root, ty, is_const } => {
                return Ok(Operand::Place(Located::whole(
                    root,
                    ty,
                    is_const.then_some(IS_CONST),
                    span,
                )));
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
            let byte = Node::apply(
                Instruction::Byte,
                vec![self.read(base), index],
                Type::Int,
                span,
            );
            return Ok(Operand::Value(byte.flavoured(Flavour::Character)));
        }
        let Some(shape) = self.declarations.as_array(base.ty()) else {
            return fail(
                format!("{} cannot be indexed", self.quote(base.ty())),
                array.span,
            );
        };
        let mut located = self.locate(base);
        located.indices.push(index);
        located.is_row = shape.rank == 2 && !located.is_row;
        located.span = span;
        if !located.is_row {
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
        let (number, ty) = self.field(base.ty(), name)?;
        let mut located = self.locate(base);
        located.place.path.push(Step::Field(number as u32));
        (located.ty, located.span) = (ty, span);
        Ok(Operand::Place(located))
    }

    pub(super) fn read(&mut self, operand: Operand) -> Node {
        match operand {
            Operand::Value(value) => value,
            Operand::Place(row) if row.is_row => self.read_row(*row),
            Operand::Place(it) => {
                Node::access(Access::Get, it.place, it.indices, it.ty, it.span).after(it.setup)
            }
        }
    }

    /// A value that is in no variable is put in a slot of its own.
    fn locate(&mut self, operand: Operand) -> Box<Located> {
        match operand {
            Operand::Place(located) => located,
            Operand::Value(value) => {
                let (ty, span, mut setup) = (value.ty, value.span, Vec::new());
                let mut located =
                    Located::whole(self.spill(value, &mut setup), ty, Some(IS_TEMPORARY), span);
                located.setup = setup;
                located
            }
        }
    }

    /// The length of a string or a row, or each size of an array. The first evaluates the operand.
    pub(super) fn extents(&mut self, operand: Operand, span: Span) -> Vec<Node> {
        let array = self.declarations.as_array(operand.ty());
        let mut located = *self.locate(operand);
        let mut axes = 0..array.map_or(1, |array| array.rank.into());
        if located.is_row {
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

    /// As in C++17, the value is evaluated before the target.
    pub(super) fn assign(
        &mut self,
        operator: Option<Binary>,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
        is_used: bool,
        span: Span,
    ) -> Result<Node> {
        let mut target = self.target(target)?;
        if target.is_row && operator.is_none() && !is_used {
            return self.assign_row(target, value);
        }
        let mut value = match operator {
            _ if target.is_row => return fail("a row can only be assigned by a plain `=`", span),
            Some(_) => self.value(value)?,
            None => self.value_as(value, target.ty)?,
        };
        let appends = operator.is_some() && target.ty == Type::String;
        let target_reads =
            operator.is_some() || target.indices.iter().any(|it| it.as_constant().is_none());
        let must_go_first = value.effect == Effect::Writes && target_reads || target.writes();
        let mut setup = Vec::new();
        if appends {
            value = self.character_as_string(value);
        }
        if must_go_first || appends && value.effect != Effect::None {
            value = self.remember(value, &mut setup);
        }
        if operator.is_some() || is_used {
            self.settle(&mut target, &mut setup);
        }
        if let Some(operator) = operator {
            // Taking a string lets it grow in place, which is safe unless it is about to be read.
            let takes = appends && value.mentions(target.place.root) == 0;
            let old = if takes {
                target.take()
            } else {
                target.access(Access::Get)
            };
            let new = self.operate(operator, old, value, span)?;
            value = self.convert(new, target.ty)?;
        }
        if !is_used {
            return Ok(target.store(value, span).after(setup));
        }
        let stored = target.access(Access::Get);
        setup.push(target.store(value, span));
        Ok(stored.after(setup))
    }

    pub(super) fn postfix(
        &mut self,
        operator: Binary,
        target: &'a Expr<'a>,
        is_used: bool,
        span: Span,
    ) -> Result<Node> {
        let (mut target, mut setup) = (self.target(target)?, Vec::new());
        self.settle(&mut target, &mut setup);
        let old = target.access(Access::Get);
        let new = self.operate(
            operator,
            old.clone(),
            Node::number(1, Type::Int, span),
            span,
        )?;
        let store = self
            .convert(new, target.ty)
            .map(|new| target.store(new, span))?;
        if !is_used {
            return Ok(store.after(setup));
        }
        let ty = old.ty;
        setup.extend([old, store]);
        Ok(Node::new(Kind::Sequence, setup, ty, span))
    }

    fn target(&mut self, written: &'a Expr<'a>) -> Result<Located> {
        let refusal = match (self.operand(written)?, written.kind) {
            (Operand::Place(located), _) => match located.refusal {
                Some(refusal) => refusal,
                None => return Ok(*located),
            },
            (_, ExprKind::Path(_)) => IS_CONST,
            (_, ExprKind::Index(..)) => {
                "a string's characters cannot be changed: build a new string"
            }
            _ => IS_TEMPORARY,
        };
        fail(refusal, written.span)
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
            Self::Place(_) => Flavour::Plain,
        }
    }
}

impl Located {
    fn whole(root: Root, ty: Type, refusal: Option<&'static str>, span: Span) -> Box<Self> {
        Box::new(Self {
            setup: Vec::new(),
            place: root.into(),
            indices: Vec::new(),
            ty,
            is_row: false,
            refusal,
            span,
        })
    }

    fn writes(&self) -> bool {
        self.indices
            .iter()
            .any(|index| index.effect == Effect::Writes)
    }

    /// The indices must be settled.
    pub fn access(&self, access: Access) -> Node {
        Node::access(
            access,
            self.place.clone(),
            self.indices.clone(),
            self.ty,
            self.span,
        )
    }

    /// Reads the value and leaves zero behind. The indices must be settled.
    fn take(&self) -> Node {
        if self.place.path.is_empty() {
            return self.access(Access::Take);
        }
        let clear = self
            .clone()
            .store(Node::zero(self.ty, self.span), self.span);
        Node::new(
            Kind::Sequence,
            vec![self.access(Access::Get), clear],
            self.ty,
            self.span,
        )
    }

    pub fn store(mut self, value: Node, span: Span) -> Node {
        let span = if self.indices.is_empty() {
            span
        } else {
            self.span
        };
        self.indices.push(value);
        Node::access(Access::Set, self.place, self.indices, Type::Void, span)
    }
}
