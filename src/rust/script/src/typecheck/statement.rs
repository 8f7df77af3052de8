//! Statements, which become jumps and labels around expression trees.

use diagnostic::{Error, Result, Span};
use indexmap::IndexMap;
use machine::{FunctionId, Instruction, Label, Root, Type};

use super::{Checker, Meaning, fail};
use crate::ast::{Block, Expr, Loop, Statement, StatementKind};
use crate::code::Op;
use crate::tree::Node;

impl<'a> Checker<'a> {
    pub(super) fn statements(&mut self, block: Block<'a>) -> Result<()> {
        for statement in block {
            let result = self.statement(statement);
            self.errors.recover(result)?;
        }
        Ok(())
    }

    fn block(&mut self, block: Block<'a>) -> Result<()> {
        self.scoped(|this| this.statements(block))
    }

    pub(super) fn statement(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        let span = statement.span;
        let misplaced = |message| Error::syntax(message).at(span);
        match statement.kind {
            StatementKind::Expression(expression) => {
                self.effect(expression).map(|it| self.push(it))
            }
            StatementKind::Delete(object) => self.delete(object, span).map(|it| self.push(it)),
            StatementKind::Block(block) => self.block(block),
            StatementKind::If(arms, otherwise) => self.if_chain(arms, otherwise, span),
            StatementKind::Loop(parts) => self.scoped(|this| this.any_loop(parts, statement.end())),
            StatementKind::Switch(subject, body) => self.scoped(|this| this.switch(subject, body)),
            StatementKind::Return(value) => self.exit(value, span),
            StatementKind::Break => (self.frame.break_to.map(|end| self.jump(end, span)))
                .ok_or_else(|| misplaced("`break` is outside any loop or switch")),
            StatementKind::Continue => (self.frame.continue_to.map(|next| self.jump(next, span)))
                .ok_or_else(|| misplaced("`continue` is outside any loop")),
            StatementKind::Case(_) => {
                Err(misplaced("a case label must be directly inside a switch"))
            }
            StatementKind::Namespace(..) => Err(misplaced("a namespace cannot be inside a block")),
            StatementKind::Function(function) if function.body.is_some() => {
                Err(Error::syntax("a function cannot be defined inside a block")
                    .at(function.path.span()))
            }
            _ => self.declaration(statement),
        }
    }

    fn declaration(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        match statement.kind {
            StatementKind::Variable(variable) => {
                self.declare_local(variable.name, |this| this.local(variable))
            }
            StatementKind::Struct(name, fields) => self.declare_local(name, |this| {
                let ty = match this.local_structs.get(&std::ptr::from_ref(statement)) {
                    Some(&known) => known,
                    None => this
                        .define_struct(name.text.into(), fields)
                        .map_err(|error| error.at(name.span))?,
                };
                this.local_structs.insert(statement, ty);
                Ok(Meaning::Type(ty))
            }),
            StatementKind::Extern(variable) => self.match_extern(variable),
            StatementKind::Alias(alias) if !alias.is_own_alias() => {
                self.declare_local(alias.name, |this| this.alias(alias))
            }
            StatementKind::Enum(name, constants) => {
                let mut previous = None;
                for &(name, value) in constants {
                    self.declare_local(name, |this| {
                        let meaning = this.enumerator(value, previous.take())?;
                        Ok(previous.insert(meaning).clone())
                    })?;
                }
                self.declare_local(name, |_| Ok(Meaning::Type(Type::Int)))
            }
            StatementKind::Using(path) => self.declare_local(path.name, |this| this.lookup(path)),
            StatementKind::UsingNamespace(path) => self.use_namespace(path),
            _ => Ok(()),
        }
    }

    fn if_chain(
        &mut self,
        arms: &[(&'a Expr<'a>, Block<'a>)],
        otherwise: Block<'a>,
        span: Span,
    ) -> Result<()> {
        let end = self.label();
        for (number, &(condition, body)) in arms.iter().enumerate() {
            let next = self.label();
            self.branch(condition, Instruction::JumpIfFalse(next))?;
            self.block(body)?;
            if number + 1 < arms.len() || !otherwise.is_empty() {
                self.jump(end, body.last().map_or(condition.span, Statement::end));
            }
            self.bind(next, span);
        }
        self.block(otherwise)?;
        self.bind(end, span);
        Ok(())
    }

    fn any_loop(&mut self, parts: &Loop<'a>, close: Span) -> Result<()> {
        let (top, next, end) = (self.label(), self.label(), self.label());
        self.statements(parts.start)?;
        self.bind(top, close);
        if let Some(condition) = parts.condition.filter(|_| parts.tests_first) {
            self.branch(condition, Instruction::JumpIfFalse(end))?;
        }
        let outer = (
            self.frame.break_to.replace(end),
            self.frame.continue_to.replace(next),
        );
        self.block(parts.body)?;
        (self.frame.break_to, self.frame.continue_to) = outer;
        self.bind(next, close);
        if let Some(step) = parts.step {
            self.effect(step).map(|it| self.push(it))?;
        }
        match parts.condition.filter(|_| !parts.tests_first) {
            Some(condition) => self.branch(condition, Instruction::JumpIfTrue(top))?,
            None => self.jump(top, parts.step.map_or(close, |step| step.span)),
        }
        self.bind(end, close);
        Ok(())
    }

    fn switch(&mut self, subject: &'a Expr<'a>, body: Block<'a>) -> Result<()> {
        let span = subject.span;
        let subject = self.whole_number(subject, "the value in a switch");
        let subject = self
            .errors
            .recover(subject)?
            .unwrap_or_else(|| Node::zero(Type::Long, span));
        let (end, dispatch) = (self.label(), self.frame.statements.len());
        // This is replaced once the cases are known.
        self.push(Node::nothing(span));
        let outer = self.frame.break_to.replace(end);
        let (mut cases, mut bypassed) = (IndexMap::new(), Vec::new());
        for statement in body {
            let result = match statement.kind {
                StatementKind::Case(value) => {
                    self.case(value, subject.ty, statement.span, &mut cases)
                }
                _ => self.statement(statement),
            };
            if let (Ok(()), StatementKind::Variable(variable)) = (&result, statement.kind) {
                if variable.ty.is_reference {
                    let message =
                        "a switch could jump past this reference: put braces around its case";
                    self.errors
                        .report(Error::wrong_type(message).at(variable.name.span))?;
                }
                bypassed.extend(self.zero_of_local(variable.name.text, span));
            }
            self.errors.recover(result)?;
        }
        self.frame.break_to = outer;
        self.bind(end, span);

        let default = cases.swap_remove(&None).unwrap_or(end);
        let cases = cases
            .into_iter()
            .filter_map(|(value, label)| Some((value?, label)));
        bypassed.push(Node::action(
            Op::Switch(cases.collect()),
            vec![subject],
            span,
        ));
        let otherwise = Node::action(Op::Plain(Instruction::Jump(default)), Vec::new(), span);
        self.frame.statements[dispatch] = otherwise.after(bypassed);
        Ok(())
    }

    /// A switch may jump past a declaration, and then the variable is zero.
    fn zero_of_local(&self, name: &str, span: Span) -> Option<Node> {
        match *self.local_meaning(name)? {
            Meaning::Variable {
                root: root @ Root::Local(_),
                ty,
                ..
            } => Some(Node::set(root, Node::zero(ty, span), span)),
            Meaning::Place(ref it) if let root @ Root::Local(_) = it.place.root => {
                Some(Node::set(root, Node::zero(it.ty, span), span))
            }
            _ => None,
        }
    }

    /// `None` in `cases` is the default.
    fn case(
        &mut self,
        value: Option<&'a Expr<'a>>,
        ty: Type,
        span: Span,
        cases: &mut IndexMap<Option<i64>, Label>,
    ) -> Result<()> {
        let value = value
            .map(|value| self.whole_constant(value, "a case label"))
            .transpose()?;
        if ty == Type::Int && value.is_some_and(|value| i32::try_from(value).is_err()) {
            return fail("this case label does not fit in an `int`", span);
        }
        let label = self.label();
        self.bind(label, span);
        match (cases.insert(value, label), value) {
            (None, _) => Ok(()),
            (_, Some(value)) => fail(format!("this switch already has a case for {value}"), span),
            (_, None) => fail("this switch already has a default", span),
        }
    }

    fn exit(&mut self, value: Option<&'a Expr<'a>>, span: Span) -> Result<()> {
        if self.frame.function == FunctionId::TOP_LEVEL {
            let value = value.map(|value| self.result(value)).transpose()?;
            self.push_instruction(Instruction::Halt, value, span);
            return Ok(());
        }
        let result = self.frame.result;
        let value = match (value, result) {
            (None, Type::Void) => None,
            (None, _) => {
                return fail(
                    format!("this function must return {}", self.quote(result)),
                    span,
                );
            }
            (Some(value), Type::Void) => match self.expression(value)? {
                call if call.ty == Type::Void => Some(call),
                _ => return fail("a `void` function cannot return a value", value.span),
            },
            (Some(value), _) => Some(self.value_as(value, result)?),
        };
        self.push_return(value, span);
        Ok(())
    }

    /// An error in the condition does not keep the body from being checked.
    fn branch(&mut self, condition: &'a Expr<'a>, jump: Instruction) -> Result<()> {
        let checked = self.condition(condition);
        let checked = self.errors.recover(checked)?;
        self.push_instruction(jump, checked, condition.span);
        Ok(())
    }

    fn jump(&mut self, target: Label, span: Span) {
        self.push_instruction(Instruction::Jump(target), None, span);
    }

    pub(super) fn label(&mut self) -> Label {
        let count = &mut self.trees[self.frame.function.index()].label_count;
        *count += 1;
        Label(*count as u32 - 1)
    }

    fn bind(&mut self, label: Label, span: Span) {
        self.push(Node::action(Op::Label(label), Vec::new(), span));
    }
}
