//! The types that declarations spell out.

use diagnostic::{Error, Result, Span, limits};
use machine::ops::c;
use machine::{ArrayType, Struct, Type, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, Meaning, fail};
use crate::ast::{self, Base, Expr, TypeName};
use crate::tree::{Flavour, Node};

/// A type with what was written in each of its square brackets.
pub struct Shape {
    pub ty: Type,
    /// Empty unless the type is an array of no fixed size.
    pub sizes: Vec<Option<Node>>,
}

/// What is known of a struct besides its fields' types.
pub struct Layout {
    field_numbers: FxHashMap<String, usize>,
    /// How many structs deep it is.
    depth: usize,
    /// The size and alignment that C gives it, unless that overflows.
    bytes: Option<(i64, i64)>,
}

impl<'a> Checker<'a> {
    /// The type of a variable, whose sizes may be worked out at run time.
    pub(super) fn shape(&mut self, written: &TypeName<'a>) -> Result<Shape> {
        let base = self.base_type(written)?;
        let span = written.span;
        if written.is_char() && !written.sizes.is_empty() {
            return fail(
                "scripts have no arrays of `char`: use a `string`, or an array of `int`",
                span,
            );
        }
        if written.is_pointer && !matches!(base, Type::Object(_)) {
            return fail(
                "scripts have no pointers: an array is written `double x[]`",
                span,
            );
        }
        if written.sizes.is_empty() && self.declarations.as_array(base).is_none() {
            return Ok(Shape {
                ty: base,
                sizes: Vec::new(),
            });
        }
        let sizes = written
            .sizes
            .iter()
            .map(|size| size.map(|size| self.size(size)).transpose());
        let mut sizes = sizes.collect::<Result<Vec<_>>>()?;
        let mut element = base;
        if let Some(row) = self.declarations.as_array(base) {
            let size = |axis: usize| {
                row.size
                    .map(|size| Node::number(size[axis].into(), Type::Long, span))
            };
            sizes.extend((0..row.rank.into()).map(size));
            element = row.element;
        }
        if element == Type::Void {
            return fail("an array cannot hold `void`", span);
        }
        if sizes.len() > 2 {
            let error = Error::wrong_type("an array has one or two dimensions").at(span);
            return Err(error.note("for more, use an array of structs that hold arrays"));
        }
        let fixed = |axis: usize| match sizes.get(axis) {
            Some(size) => u32::try_from(size.as_ref()?.as_integer()?).ok(),
            None => Some(1),
        };
        let size = fixed(0).zip(fixed(1)).map(<[u32; 2]>::from);
        let rank = sizes.len() as u8;
        if size.is_some() {
            sizes.clear();
        }
        let ty = self.declarations.array_of(ArrayType {
            element,
            rank,
            size,
        });
        Ok(Shape { ty, sizes })
    }

    /// The type of a field, a result, an alias or a cast, which has no sizes to work out.
    pub(super) fn fixed_type(&mut self, written: &TypeName<'a>) -> Result<Type> {
        if written.is_mutable_reference() {
            return fail(
                "only a parameter or a variable can be a reference",
                written.span,
            );
        }
        let shape = self.shape(written)?;
        match shape
            .sizes
            .iter()
            .flatten()
            .find(|size| size.as_constant().is_none())
        {
            Some(size) => fail("this size must be a constant, or left out", size.span),
            None => Ok(shape.ty),
        }
    }

    /// The type of a field, in a struct or a linked class.
    pub(super) fn field_type(&mut self, written: &TypeName<'a>) -> Result<Type> {
        if written.is_char() {
            return fail(
                "a field cannot be a `char`: use `int` or `string`",
                written.span,
            );
        }
        storable(self.fixed_type(written)?, written.span)
    }

    /// A struct with no name takes that of its first alias.
    pub(super) fn alias(&mut self, alias: &ast::Variable<'a>) -> Result<Meaning> {
        if alias.ty.is_char() {
            return fail("`char` cannot be given another name", alias.ty.span);
        }
        let ty = self.fixed_type(&alias.ty)?;
        if let Type::Struct(id) = ty
            && let name = &mut self.declarations.structs[id.index()].name
            && name.contains('#')
        {
            *name = alias.name.text.into();
        }
        Ok(Meaning::Type(ty))
    }

    /// An array brings its own size, so one that is not a constant says nothing.
    pub(super) fn parameter_type(&mut self, written: &TypeName<'a>) -> Result<Type> {
        storable(self.shape(written)?.ty, written.span)
    }

    fn base_type(&mut self, written: &TypeName<'a>) -> Result<Type> {
        Ok(match written.base {
            Base::Void => Type::Void,
            Base::Bool => Type::Bool,
            Base::Char | Base::Int => Type::Int,
            Base::String => Type::String,
            Base::Long => Type::Long,
            Base::Float => Type::Float,
            Base::Double => Type::Double,
            Base::Auto => {
                return fail(
                    "`auto` is only for a variable with an initialiser",
                    written.span,
                );
            }
            Base::Named(path) => match self.lookup(path)? {
                Meaning::Type(ty) => ty,
                _ => return fail(format!("`{}` is not a type", path.name.text), path.span()),
            },
        })
    }

    /// A size as a `long`, folded if it is a constant.
    fn size(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let size = self.whole_number(written, "an array's size")?;
        let size = self.convert(size, Type::Long)?;
        match size.evaluate() {
            Some(value) if value.as_integer() < Some(0) => {
                fail("an array's size cannot be negative", size.span)
            }
            Some(value) => Ok(Node::constant(value, size.span)),
            None => Ok(size),
        }
    }

    pub(super) fn define_struct(
        &mut self,
        name: String,
        written: &[ast::Variable<'a>],
    ) -> Result<Type> {
        let mut fields = Vec::new();
        let mut names = FxHashSet::default();
        for field in written {
            let ty = self.field_type(&field.ty)?;
            let name = field.name.text.to_owned();
            if field.value.is_some() || field.ty.is_static {
                return fail(
                    "a field starts at zero: it cannot be `static` or have an initialiser",
                    field.name.span,
                );
            }
            if !names.insert(field.name.text) {
                return fail(format!("two fields are called `{name}`"), field.name.span);
            }
            fields.push(Variable { name, ty });
        }
        self.add_struct(name, fields)
    }

    pub(super) fn add_struct(&mut self, name: String, fields: Vec<Variable>) -> Result<Type> {
        let field_numbers = fields
            .iter()
            .map(|field| field.name.clone())
            .zip(0..)
            .collect();
        let depths = fields
            .iter()
            .filter_map(|field| self.layout(field.ty))
            .map(|inner| inner.depth);
        let depth = 1 + depths.max().unwrap_or(0);
        limits::SCOPE_NESTING.check(depth)?;
        let round_up =
            |size: i64, alignment: i64| Some(size.checked_add(alignment - 1)? & -alignment);
        let bytes = fields.iter().try_fold((0, 1), |(end, widest), field| {
            let (size, alignment) = self.bytes(field.ty)?;
            Some((
                round_up(end, alignment)?.checked_add(size)?,
                alignment.max(widest),
            ))
        });
        let bytes = bytes.and_then(|(end, widest)| Some((round_up(end.max(1), widest)?, widest)));
        self.layouts.push(Layout {
            field_numbers,
            depth,
            bytes,
        });
        Ok(Type::Struct(
            self.declarations.add_struct(Struct { name, fields }),
        ))
    }

    /// The number and type of a field.
    pub(super) fn field(&self, ty: Type, name: &ast::Name) -> Result<(usize, Type)> {
        let fields = self.declarations.fields(ty);
        let layout = self.layout(ty).filter(|_| matches!(ty, Type::Struct(_)));
        match layout.and_then(|layout| layout.field_numbers.get(name.text)) {
            Some(&number) => Ok((number, fields[number].ty)),
            None => {
                Err(
                    Error::wrong_type(format!("{} has no field `{}`", self.quote(ty), name.text))
                        .at(name.span)
                        .suggest(name.text, fields.iter().map(|field| &*field.name)),
                )
            }
        }
    }

    /// The layout of a struct, or of an array's structs.
    fn layout(&self, ty: Type) -> Option<&Layout> {
        match self
            .declarations
            .as_array(ty)
            .map_or(ty, |array| array.element)
        {
            Type::Struct(id) => Some(&self.layouts[id.index()]),
            _ => None,
        }
    }

    /// The size and alignment in C.
    fn bytes(&self, ty: Type) -> Option<(i64, i64)> {
        match ty {
            Type::Bool => Some((1, 1)),
            Type::Int | Type::Float => Some((4, 4)),
            Type::Long | Type::Double | Type::Object(_) => Some((8, 8)),
            // As in g++'s library.
            Type::String => Some((32, 8)),
            Type::Struct(_) => self.layout(ty)?.bytes,
            _ => {
                let array = self.declarations.as_array(ty)?;
                let Some([rows, columns]) = array.size else {
                    // A field that can grow is as large as a `std::vector`.
                    return Some((24, 8));
                };
                let (size, alignment) = self.bytes(array.element)?;
                Some((
                    size.checked_mul(rows.into())?.checked_mul(columns.into())?,
                    alignment,
                ))
            }
        }
    }

    pub(super) fn size_of_type(&self, ty: Type, span: Span) -> Result<Node> {
        let is_open = self
            .declarations
            .as_array(ty)
            .is_some_and(|array| array.size.is_none());
        match self.bytes(ty).filter(|_| !is_open) {
            Some((size, _)) => Ok(Node::number(size, Type::Long, span)),
            None => Err(
                Error::wrong_type(format!("{} has no fixed size", self.quote(ty)))
                    .at(span)
                    .note("`len(a)` counts the elements of an array"),
            ),
        }
    }

    pub(super) fn size_of(&mut self, operand: &'a Expr<'a>, span: Span) -> Result<Node> {
        if let ast::ExprKind::Path(path) = operand.kind
            && let Meaning::Type(ty) = self.lookup(path)?
        {
            return self.size_of_type(ty, span);
        }
        let operand = self.operand(operand)?;
        let Some(array) = self.declarations.as_array(operand.ty()) else {
            // A type of the size that the value has in C++.
            let ty = match operand.flavour() {
                Flavour::Character => Type::Bool,
                Flavour::Null => Type::Long,
                _ => operand.ty(),
            };
            return self.size_of_type(ty, span);
        };
        let mut size = self.size_of_type(array.element, span)?;
        for count in self.extents(operand, span) {
            size = Node::binary(c::Binary::Mul, size, count.cast(Type::Long), span);
        }
        Ok(size)
    }
}

/// `ty`, if a variable can have it.
pub fn storable(ty: Type, span: Span) -> Result<Type> {
    match ty {
        Type::Void => fail("only a function can be `void`", span),
        _ => Ok(ty),
    }
}
