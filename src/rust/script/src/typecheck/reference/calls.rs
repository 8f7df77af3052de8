//! Calling a function that takes references: lending it variables, and taking them back.

use diagnostic::{Result, Span};
use machine::{Instruction, Place, Root, Step, Type};

use super::{Argument, Binding, Home, Key, Template, TemplateId};
use crate::ast::Expr;
use crate::code::Access;
use crate::tree::Node;
use crate::typecheck::Checker;
use crate::typecheck::call::count_arguments;
use crate::typecheck::library::Order;

impl<'a> Checker<'a> {
    pub(in crate::typecheck) fn call_template(
        &mut self,
        id: TemplateId,
        name: &str,
        written: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let (types, _, references) = self.template_signature(id);
        count_arguments(name, types.len(), written, span)?;
        let mut arguments = Vec::new();
        for ((argument, ty), is_reference) in written.iter().zip(types).zip(references) {
            arguments.push(match is_reference {
                true => {
                    let located = self.target(argument)?;
                    self.check_referent(&located, ty)?;
                    Argument::Reference(located)
                }
                false => Argument::Value(self.value_as(argument, ty)?),
            });
        }
        self.call_copy(id, arguments, self.frame.order, span)
    }

    pub(in crate::typecheck) fn call_copy(
        &mut self,
        template: TemplateId,
        mut arguments: Vec<Argument>,
        order: Option<Order>,
        span: Span,
    ) -> Result<Node> {
        let setup = self.evaluate_first(&mut arguments);
        let (mut bindings, mut operands, mut lent) = (Vec::new(), Vec::new(), Vec::new());
        for (position, argument) in arguments.into_iter().enumerate() {
            let located = match argument {
                Argument::Reference(located) => located,
                Argument::Value(value) => {
                    operands.push(value);
                    bindings.push(None);
                    continue;
                }
            };
            let root = located.place.root;
            let home = match (root, lent.iter().find(|&&(_, it, _)| it == root)) {
                (Root::Global(_), _) => Home::Global(root),
                (_, Some(&(earlier, ..))) => Home::Shared(earlier),
                (Root::Local(slot), None) => {
                    let ty = self.slot_type(slot);
                    operands.push(Node::take(root.into(), Vec::new(), ty, located.span));
                    lent.push((position, root, ty));
                    Home::Lent(ty)
                }
            };
            bindings.push(Some(Binding {
                home,
                path: located.place.path.to_vec(),
                index_types: located.indices.iter().map(|index| index.ty).collect(),
                ty: located.ty,
                view: located.view,
            }));
            operands.extend(located.indices);
        }
        let id = self.copy(Key {
            template,
            bindings,
            order,
        })?;
        let returned = self.declarations.functions[id.index()].result;
        let call = Node::apply(Instruction::CallFunction(id), operands, returned, span);
        let Template {
            result, function, ..
        } = self.templates.all[template.0];
        let lent: Vec<_> = lent.into_iter().map(|(_, root, ty)| (root, ty)).collect();
        let value = self.take_back(call, result, &lent).after(setup);
        Ok(if function.result.is_char() {
            value.narrowed()
        } else {
            value
        })
    }

    /// A variable is empty once it has been lent, so anything that uses it must be worked out first.
    fn evaluate_first(&mut self, arguments: &mut [Argument]) -> Vec<Node> {
        let (mut lent, mut is_needed) = (Vec::new(), false);
        for argument in arguments.iter() {
            let nodes = match argument {
                Argument::Value(value) => std::slice::from_ref(value),
                Argument::Reference(located) => {
                    lent.extend(Some(located.place.root).filter(|it| matches!(it, Root::Local(_))));
                    is_needed |= !located.setup.is_empty();
                    &located.indices
                }
            };
            for node in nodes {
                node.each_op(&mut |op| is_needed |= op.root().is_some_and(|it| lent.contains(&it)));
            }
        }
        let mut setup = Vec::new();
        for argument in arguments.iter_mut().filter(|_| is_needed) {
            match argument {
                Argument::Reference(located) => self.pin(located, &mut setup),
                Argument::Value(value) => {
                    let given = std::mem::replace(value, Node::nothing(value.span));
                    *value = self.remember(given, &mut setup);
                }
            }
        }
        setup
    }

    /// Puts back the variables that were lent to `call`, and gives its own result.
    fn take_back(&mut self, call: Node, result: Type, lent: &[(Root, Type)]) -> Node {
        let (packed, span, mut steps) = (call.ty, call.span, Vec::new());
        match (result, lent) {
            (_, []) => return call,
            (Type::Void, &[(root, _)]) => return Node::set(root, call, span),
            _ => {}
        }
        let root = self.spill(call, &mut steps);
        let field = |number: usize, ty| {
            let path = [Step::Field(number as u32)].into_iter().collect();
            Node::access(Access::Get, Place { root, path }, Vec::new(), ty, span)
        };
        let first = usize::from(result != Type::Void);
        for (number, &(variable, ty)) in (first..).zip(lent) {
            steps.push(Node::set(variable, field(number, ty), span));
        }
        steps.extend((result != Type::Void).then(|| field(0, result)));
        // While the struct held an array too, the next write to it would copy it.
        steps.push(Node::take(root.into(), Vec::new(), packed, span).discarded());
        Node::new(crate::tree::Kind::Sequence, steps, result, span)
    }

    /// Returns from the current function, with what it was lent.
    pub(in crate::typecheck) fn push_return(&mut self, value: Option<Node>, span: Span) {
        let value = value.map(|it| {
            if self.frame.returns_char {
                it.narrowed()
            } else {
                it
            }
        });
        let (setup, mut parts): (Vec<_>, Vec<_>) =
            value.into_iter().partition(|it| it.ty == Type::Void);
        for &root in &self.frame.lent {
            let Root::Local(slot) = root else {
                unreachable!("only a local is lent")
            };
            parts.push(Node::take(
                root.into(),
                Vec::new(),
                self.slot_type(slot),
                span,
            ));
        }
        let ty = self.declarations.functions[self.frame.function.index()].result;
        let whole = match parts.len() {
            0 => setup.into_iter().next(),
            1 => parts.pop().map(|only| only.after(setup)),
            _ => Some(Node::apply(Instruction::Pack(ty), parts, ty, span).after(setup)),
        };
        self.push_instruction(Instruction::Ret, whole, span);
    }
}
