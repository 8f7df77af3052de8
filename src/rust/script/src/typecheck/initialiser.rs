//! Initialiser lists. As in C, what is left out is zero, and so may inner braces be.

use diagnostic::{Result, Span};
use machine::{ArrayType, Instruction, Place, Step, Type};

use super::types::Shape;
use super::variable::zeros;
use super::{Checker, fail};
use crate::ast::{ExprKind, Item};
use crate::code::Access;
use crate::tree::Node;

/// The items of one pair of braces that are still to be used.
struct Items<'i, 'a> {
    rest: &'i [Item<'a>],
    /// The first of them, if it has been checked.
    checked: Option<Node>,
    span: Span,
}

/// The elements that a list gives, by row and column.
#[derive(Default)]
struct Elements {
    values: Vec<([u32; 2], Node)>,
    /// How many rows and columns they need.
    extent: [u32; 2],
}

impl<'a> Checker<'a> {
    /// A list as a value of `ty`.
    pub(super) fn list(&mut self, ty: Type, items: &[Item<'a>], span: Span) -> Result<Node> {
        self.braces(items, ty, span, |this, items| match ty {
            Type::Struct(_) | Type::Array(_) => this.aggregate(ty, items),
            _ if items.rest.is_empty() => Ok(Node::zero(super::types::storable(ty, span)?, span)),
            _ => this.member_value(ty, items),
        })
    }

    /// A list for a variable whose sizes are left out or worked out at run time. A constant's
    /// size can never change, so it becomes part of its type.
    pub(super) fn open_array(
        &mut self,
        shape: Shape,
        is_const: bool,
        items: &[Item<'a>],
        span: Span,
    ) -> Result<Node> {
        let array = self
            .declarations
            .as_array(shape.ty)
            .expect("only an array has sizes");
        let known =
            |axis: usize| u32::try_from(shape.sizes.get(axis)?.as_ref()?.as_integer()?).ok();
        let bounds = [known(0), known(1)];
        let elements = self.braces(items, shape.ty, span, |this, items| {
            this.elements(array, bounds, items)
        })?;
        let counted = |count: u32| Node::number(count.into(), Type::Long, span);
        let sizes = shape.sizes.into_iter().zip(elements.extent);
        let sizes: Vec<_> = sizes
            .map(|(size, count)| size.or_else(|| Some(counted(count))))
            .collect();
        if sizes
            .iter()
            .flatten()
            .any(|size| size.as_constant().is_none())
        {
            return Ok(self.fill(zeros(shape.ty, sizes, span), array, elements));
        }
        // Filling an array of a fixed size takes no bounds checks.
        let size = Some([0, 1].map(|axis| bounds[axis].unwrap_or(elements.extent[axis])));
        let fixed = self.declarations.array_of(ArrayType { size, ..array });
        let filled = self.fill(Node::zero(fixed, span), array, elements);
        Ok(if is_const {
            filled
        } else {
            filled.cast(shape.ty)
        })
    }

    /// Checks that `read` uses all of a list.
    fn braces<T>(
        &mut self,
        rest: &[Item<'a>],
        ty: Type,
        span: Span,
        read: impl FnOnce(&mut Self, &mut Items<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        let mut items = Items {
            rest,
            checked: None,
            span,
        };
        let result = self.nested(span, |this| read(this, &mut items))?;
        match items.rest.first() {
            None => Ok(result),
            Some(Item {
                field: Some(name), ..
            }) => {
                self.field(ty, name)?;
                fail(
                    format!("the field `{}` is out of place", name.text),
                    name.span,
                )
            }
            Some(extra) => fail(
                format!("too many values for {}", self.quote(ty)),
                extra.value.span,
            ),
        }
    }

    /// Takes as many items as a struct or an array has room for.
    fn aggregate(&mut self, ty: Type, items: &mut Items<'_, 'a>) -> Result<Node> {
        let Some(array) = self.declarations.as_array(ty) else {
            return self.structure(ty, items);
        };
        let bounds = [0, 1].map(|axis| array.size.map(|size| size[axis]));
        let elements = self.elements(array, bounds, items)?;
        let counts = elements.extent[..array.rank.into()]
            .iter()
            .filter(|_| array.size.is_none());
        let sizes = counts.map(|&count| Some(Node::number(count.into(), Type::Long, items.span)));
        Ok(self.fill(zeros(ty, sizes.collect(), items.span), array, elements))
    }

    fn structure(&mut self, ty: Type, items: &mut Items<'_, 'a>) -> Result<Node> {
        let types: Vec<Type> = self
            .declarations
            .fields(ty)
            .iter()
            .map(|field| field.ty)
            .collect();
        let mut values: Vec<Node> = types.iter().map(|&ty| Node::zero(ty, items.span)).collect();
        let mut next = 0;
        while let Some(item) = items.rest.first() {
            if let Some(name) = &item.field {
                let (number, field) = self.field(ty, name)?;
                values[number] = self.value_as(item.value, field)?;
                (next, items.rest, items.checked) = (number + 1, &items.rest[1..], None);
            } else if let Some(&field) = types.get(next) {
                values[next] = self.member_value(field, items)?;
                next += 1;
            } else {
                break;
            }
        }
        Ok(Node::apply(Instruction::Pack(ty), values, ty, items.span))
    }

    fn elements(
        &mut self,
        array: ArrayType,
        bounds: [Option<u32>; 2],
        items: &mut Items<'_, 'a>,
    ) -> Result<Elements> {
        let mut elements = Elements::default();
        let columns = if array.rank == 1 { Some(1) } else { bounds[1] };
        while items.has_unnamed() && bounds[0].is_none_or(|rows| elements.extent[0] < rows) {
            let first = items.rest[0].value;
            let mut row = |this: &mut Self, items: &mut Items<'_, 'a>| {
                let mut column = 0;
                while items.has_unnamed() && columns.is_none_or(|columns| column < columns) {
                    let value = this.member_value(array.element, items)?;
                    elements.values.push(([elements.extent[0], column], value));
                    column += 1;
                }
                elements.extent = [elements.extent[0] + 1, elements.extent[1].max(column)];
                Ok(())
            };
            match first.kind {
                ExprKind::List(inner) if array.rank == 2 => {
                    let size = columns.map(|columns| [columns, 1]);
                    let ty = self.declarations.array_of(ArrayType {
                        rank: 1,
                        size,
                        ..array
                    });
                    self.braces(inner, ty, first.span, row)?;
                    items.rest = &items.rest[1..];
                }
                _ if columns.is_none_or(|columns| columns == 0) => {
                    return fail("each row needs its own braces", first.span);
                }
                _ => row(self, items)?,
            }
        }
        elements.extent[1] = columns.unwrap_or(elements.extent[1]);
        Ok(elements)
    }

    /// One field or element. It takes at least one item.
    fn member_value(&mut self, ty: Type, items: &mut Items<'_, 'a>) -> Result<Node> {
        let (written, count) = (items.rest[0].value, items.rest.len());
        let value = match (items.checked.take(), written.kind) {
            (Some(checked), _) => checked,
            (None, ExprKind::List(inner)) => self.list(ty, inner, written.span)?,
            (None, _) => self.value(written)?,
        };
        let is_array = |ty| matches!(ty, Type::Array(_));
        let is_whole = value.ty == ty || is_array(ty) && is_array(value.ty);
        if is_whole || !matches!(ty, Type::Struct(_) | Type::Array(_)) {
            items.rest = &items.rest[1..];
            return self.convert(value, ty);
        }
        items.checked = Some(value);
        let value = self.aggregate(ty, items)?;
        if items.rest.len() == count {
            return fail(
                format!("{} has no room for a value", self.quote(ty)),
                written.span,
            );
        }
        Ok(value)
    }

    /// `start`, an array of zeros, with the other elements stored in it.
    fn fill(&mut self, start: Node, array: ArrayType, mut elements: Elements) -> Node {
        let is_zero = |value: &Node| {
            value.ty.is_arithmetic() && value.same_as(&Node::zero(value.ty, value.span))
        };
        elements.values.retain(|(_, value)| !is_zero(value));
        if elements.values.is_empty() {
            return start;
        }
        let (ty, span, mut setup) = (start.ty, start.span, Vec::new());
        let root = self.spill(start, &mut setup);
        for (at, value) in elements.values {
            let (span, path) = (value.span, [Step::Index].into_iter().collect());
            let indices = at[..array.rank.into()]
                .iter()
                .map(|&index| Node::number(index.into(), Type::Int, span));
            let operands = indices.chain([value]).collect();
            setup.push(Node::access(
                Access::Set,
                Place { root, path },
                operands,
                Type::Void,
                span,
            ));
        }
        Node::access(Access::Take, root.into(), Vec::new(), ty, span).after(setup)
    }
}

impl Items<'_, '_> {
    fn has_unnamed(&self) -> bool {
        self.rest.first().is_some_and(|item| item.field.is_none())
    }
}
