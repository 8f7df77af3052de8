//! Calls of functions and methods.

use diagnostic::{Error, Result, Span};
use machine::{Instruction, Type};

use super::{Checker, Meaning, fail};
use crate::ast::{Expr, Item, Name, Path};
use crate::errors::counted;
use crate::tree::Node;

impl<'a> Checker<'a> {
    pub(super) fn call(
        &mut self,
        path: &Path<'a>,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let name = path.name.text;
        match self.lookup(path)? {
            callee @ (Meaning::Function(_) | Meaning::Linked(_)) => {
                self.call_with(&callee, name, None, arguments, span)
            }
            Meaning::BuiltIn(built_in) => self.call_built_in(built_in, name, arguments, span),
            Meaning::Type(Type::Object(_)) => {
                fail(format!("an object is made by `new {name}()`"), span)
            }
            Meaning::Type(ty) => {
                let items: Vec<_> = arguments
                    .iter()
                    .map(|&value| Item { field: None, value })
                    .collect();
                self.list(ty, &items, span)
            }
            Meaning::Undefined => fail(
                format!("`{name}` is declared, but neither defined nor linked"),
                path.span(),
            ),
            _ => fail(format!("`{name}` is not a function"), path.span()),
        }
    }

    pub(super) fn call_method(
        &mut self,
        receiver: &'a Expr<'a>,
        name: &Name,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let receiver = self.operand(receiver)?;
        if matches!(
            (receiver.ty(), name.text),
            (Type::String | Type::Array(_), "size" | "length")
        ) {
            count_arguments(name.text, 0, arguments, span)?;
            return Ok(self.extents(receiver, span).swap_remove(0));
        }
        let method = self.method(receiver.ty(), name)?;
        let receiver = self.read(receiver);
        self.call_with(&method, name.text, Some(receiver), arguments, span)
    }

    /// Calls a function of the script's or a linked one.
    pub(super) fn call_with(
        &mut self,
        callee: &Meaning,
        name: &str,
        receiver: Option<Node>,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let (instruction, types, result) =
            self.callee(callee).expect("the caller found a function");
        let mut operands = Vec::with_capacity(types.len());
        operands.extend(receiver);
        let types = &types[operands.len()..];
        count_arguments(name, types.len(), arguments, span)?;
        for (argument, &ty) in arguments.iter().zip(types) {
            operands.push(self.value_as(argument, ty)?);
        }
        Ok(Node::apply(instruction, operands, result, span))
    }

    /// What calls a function, its parameters' types and its result's.
    pub(super) fn callee(&self, meaning: &Meaning) -> Option<(Instruction, Vec<Type>, Type)> {
        match *meaning {
            Meaning::Function(id) => {
                let function = &self.declarations.functions[id.index()];
                let types = function.params().iter().map(|parameter| parameter.ty);
                Some((
                    Instruction::CallFunction(id),
                    types.collect(),
                    function.result,
                ))
            }
            Meaning::Linked(id) => {
                let import = &self.declarations.imports[id.index()];
                Some((
                    Instruction::CallLinked(id),
                    import.params.clone(),
                    import.result,
                ))
            }
            _ => None,
        }
    }
}

pub fn count_arguments(name: &str, wanted: usize, given: &[&Expr], span: Span) -> Result<()> {
    if given.len() == wanted {
        return Ok(());
    }
    let message = format!(
        "`{name}` takes {}, not {}",
        counted(wanted, "argument"),
        given.len()
    );
    Err(Error::wrong_type(message).at(span))
}
