//! Calls of functions.

use std::ops::RangeInclusive;

use diagnostic::{Error, Result, Span};
use machine::{Instruction, Type};

use super::{Checker, Meaning, fail};
use crate::ast::{Expr, Item, Path};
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
            Meaning::Template(template) => self.call_template(template, name, arguments, span),
            Meaning::Type(Type::String) if arguments.len() == 2 => self.repeated(arguments, span),
            Meaning::BuiltIn(_) if path.is_turned_off => Ok(Node::nothing(span)),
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
        let call = Node::apply(instruction, operands, result, span);
        Ok(match self.char_functions.contains(&instruction) {
            true => call.narrowed(),
            false => call,
        })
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
    allow_arguments(name, wanted..=wanted, given, span)
}

pub fn allow_arguments(
    name: &str,
    wanted: RangeInclusive<usize>,
    given: &[&Expr],
    span: Span,
) -> Result<()> {
    if wanted.contains(&given.len()) {
        return Ok(());
    }
    let (least, most) = wanted.into_inner();
    let from = if least < most {
        format!("{least} to ")
    } else {
        String::new()
    };
    let message = format!(
        "`{name}` takes {from}{}, not {}",
        counted(most, "argument"),
        given.len()
    );
    Err(Error::wrong_type(message).at(span))
}
