//! Calls: choosing how one is made, operators, and the three sorts of function that R's VM calls.

use diagnostic::Result;

use super::rules::Rule;
use super::scope::Binding;
use super::tree::{Argument, Call, Form, Node, cached};
use super::{Compiler, Context, Ending, Primitive, declined};
use crate::{Instr, Op};

/// The most arguments that DOTCALL passes to a routine.
const MOST_ROUTINE_ARGUMENTS: usize = 16;

impl<'a> Compiler<'a> {
    pub(super) fn call(
        &mut self,
        code: &'a Node<'a>,
        call: Call<'a>,
        context: Context,
    ) -> Result<Ending> {
        let Some(name) = call.callee.name().filter(|name| name.bindings.get() == 0) else {
            return self.ordinary(code, call, context);
        };
        let primitive = cached(&name.primitive, || {
            self.session.primitive(call.callee.value)
        })?;
        let binding = match (name.rule, primitive) {
            (Some(Rule::Opaque), _) => Binding::Other,
            (Some(Rule::Local | Rule::Wrapper | Rule::OnlyGuarded), _) | (_, Some(_)) => {
                self.binding(call.callee)?
            }
            _ => Binding::Other,
        };
        match binding {
            Binding::Other => self.ordinary(code, call, context),
            Binding::Fixed => self.inline(code, call, primitive, context),
            Binding::Guarded => {
                let (stored, end) = (self.unit.constant(code), self.unit.code.label());
                self.unit.emit_op(Op::BaseGuard, stored, end);
                self.inline(code, call, primitive, context.followed())?;
                self.unit.code.bind(end);
                Ok(Ending::Return)
            }
        }
    }

    /// A call to a function of base R. One that does not fit its rule is made by its type.
    fn inline(
        &mut self,
        code: &'a Node<'a>,
        call: Call<'a>,
        primitive: Option<Primitive>,
        context: Context,
    ) -> Result<Ending> {
        let count = call.arguments.len();
        let takes = |wanted| count == wanted && call.is_complete();
        match call.callee.rule() {
            Some(Rule::Block) => self.block(code, call, context),
            Some(Rule::Parenthesis) if count == 1 && !call.has_dots() => {
                self.expression(call.arguments[0].code, context.followed())?;
                if context.is_last {
                    self.unit.emit(Instr::Visible);
                }
                Ok(Ending::Return)
            }
            Some(Rule::If) => self.branch(code, call, context),
            Some(Rule::Switch) if count > 0 && !call.has_dots() => self.switch(code, call, context),
            Some(Rule::For) => self.for_loop(code, call.exactly()?, context),
            Some(Rule::While) => {
                let [test, body] = call.exactly()?;
                self.open_loop(code, Some(test), body, context)
            }
            Some(Rule::Repeat) => self.open_loop(code, None, call.exactly::<1>()?[0], context),
            Some(rule @ (Rule::Break | Rule::Next)) if let Some((next, end)) = context.exits => {
                let target = if rule == Rule::Next { next } else { end };
                self.unit.emit(Instr::Goto { target });
                Ok(Ending::Nothing)
            }
            Some(Rule::Return) if count <= 1 && call.is_complete() => self.leave(call, context),
            Some(Rule::Function) => self.closure(call),
            Some(Rule::Local) if count == 1 => self.local(call.arguments[0].code, context),
            Some(Rule::ShortCircuit(first, second)) => {
                self.short_circuit(code, [first, second], call.exactly()?, context)
            }
            Some(rule @ (Rule::Assign | Rule::SuperAssign)) => {
                self.assign(call.exactly()?, rule == Rule::SuperAssign, context)
            }
            Some(Rule::Subscript(ops))
                if count > 0 && !call.has_dots() && !call.arguments[0].code.is_empty() =>
            {
                self.subset(code, call, ops, context)
            }
            Some(Rule::Dollar) if count == 2 && !call.has_dots() => {
                self.dollar(code, call, context)
            }
            Some(Rule::Unary(op) | Rule::UnaryOrBinary(op, _)) if takes(1) => {
                self.operator(code, call, op, 0, context)
            }
            Some(Rule::Binary(op) | Rule::UnaryOrBinary(_, op)) if takes(2) => {
                self.operator(code, call, op, 0, context)
            }
            Some(Rule::Math1(index)) if takes(1) => {
                self.operator(code, call, Op::Math1, index, context)
            }
            Some(Rule::Log) if (1..=2).contains(&count) && call.is_plain() => {
                self.unit.constant(code);
                self.operator(code, call, [Op::Log, Op::LogBase][count - 1], 0, context)
            }
            Some(Rule::DotCall)
                if (1..=MOST_ROUTINE_ARGUMENTS + 1).contains(&count) && call.is_plain() =>
            {
                self.operator(code, call, Op::DotCall, count as u32 - 1, context)
            }
            Some(Rule::TypeTest(op)) if count == 1 && !call.has_dots() => {
                self.expression(call.arguments[0].code, context.operand())?;
                self.unit.emit(Instr::from_words(op, &[]));
                Ok(Ending::Return)
            }
            Some(Rule::Namespace) => self.qualified_name(code, call, context),
            Some(Rule::Internal) => self.internal(code, call, context),
            Some(Rule::Wrapper) => match self.unwrapped(call)? {
                Some(inner) if let Some(call) = inner.call().filter(|call| call.is_complete()) => {
                    self.builtin(inner, call, Op::GetIntlBuiltin, context)
                }
                _ => self.ordinary(code, call, context),
            },
            _ => match primitive {
                Some(Primitive::Special) => self.special(code),
                Some(Primitive::Builtin) if call.is_complete() => {
                    self.builtin(code, call, Op::GetBuiltin, context)
                }
                _ => self.ordinary(code, call, context),
            },
        }
    }

    fn operator(
        &mut self,
        code: &Node,
        call: Call<'a>,
        op: Op,
        detail: u32,
        context: Context,
    ) -> Result<Ending> {
        let mut context = context.followed();
        for argument in call.arguments {
            self.expression(argument.code, context)?;
            context = context.operand();
        }
        let stored = self.unit.constant(code);
        self.unit.emit_op(op, stored, detail);
        Ok(Ending::Return)
    }

    pub(super) fn special(&mut self, code: &Node) -> Result<Ending> {
        let call = self.unit.constant(code);
        self.unit.emit(Instr::CallSpecial { call });
        Ok(Ending::Return)
    }

    fn builtin(
        &mut self,
        code: &Node,
        call: Call<'a>,
        open: Op,
        context: Context,
    ) -> Result<Ending> {
        let name = self.unit.constant(call.callee);
        self.unit.emit_op(open, name, 0);
        self.evaluated_arguments(call.arguments, false, context)?;
        let call = self.unit.constant(code);
        self.unit.emit(Instr::CallBuiltin { call });
        Ok(Ending::Return)
    }

    /// A call to whatever function is found at run time.
    fn ordinary(&mut self, code: &Node, call: Call<'a>, context: Context) -> Result<Ending> {
        self.open_call(call.callee, context)?;
        self.promised_arguments(call.arguments, call.callee.rule() != Some(Rule::Template))?;
        let call = self.unit.constant(code);
        self.unit.emit(Instr::Call { call });
        Ok(Ending::Return)
    }

    pub(super) fn open_call(&mut self, callee: &'a Node<'a>, context: Context) -> Result<()> {
        if callee.name().is_some() {
            let name = self.unit.constant(callee);
            self.unit.emit(Instr::GetFun { name });
        } else {
            self.expression(callee, context.followed())?;
            self.unit.emit(Instr::CheckFun);
        }
        Ok(())
    }

    pub(super) fn promised_arguments(
        &mut self,
        arguments: &[Argument<'a>],
        are_compiled: bool,
    ) -> Result<()> {
        for &Argument { tag, mut code } in arguments {
            match code.form {
                _ if code.is_dots() => {
                    self.unit.emit(Instr::DoDots);
                    continue;
                }
                Form::Name(_) | Form::Call(_) => {
                    if are_compiled {
                        code = self.nested(code, self.unit.inner_start(), Context::PROMISE)?;
                    }
                    let code = self.unit.constant(code);
                    self.unit.emit(Instr::MakeProm { code });
                }
                _ => self.constant_argument(code),
            }
            self.tag(tag);
        }
        Ok(())
    }

    pub(super) fn evaluated_arguments(
        &mut self,
        arguments: &[Argument<'a>],
        may_be_missing: bool,
        context: Context,
    ) -> Result<()> {
        for &Argument { tag, code } in arguments {
            match code.form {
                Form::Name(_) if let Some(constant) = self.folded(code)? => {
                    self.constant_argument(constant)
                }
                Form::Name(_) => {
                    self.variable(code, may_be_missing);
                    self.unit.emit(Instr::PushArg);
                }
                Form::Call(_) => {
                    self.expression(code, context.operand())?;
                    self.unit.emit(Instr::PushArg);
                }
                _ => self.constant_argument(code),
            }
            self.tag(tag);
        }
        Ok(())
    }

    fn constant_argument(&mut self, constant: &Node) {
        let instr = match self.tree.common(constant) {
            Some(index) => [Instr::PushNullArg, Instr::PushTrueArg, Instr::PushFalseArg][index],
            None if constant.is_empty() => Instr::DoMissing,
            None => Instr::PushConstArg {
                value: self.unit.constant(constant),
            },
        };
        self.unit.emit(instr);
    }

    fn tag(&mut self, tag: Option<&Node>) {
        if let Some(tag) = tag {
            let name = self.unit.constant(tag);
            self.unit.emit(Instr::SetTag { name });
        }
    }

    /// `package::name` is an ordinary call with two strings.
    fn qualified_name(&mut self, code: &Node, call: Call<'a>, context: Context) -> Result<Ending> {
        let mut strings = Vec::new();
        for argument in call.arguments {
            if let Some(name) = self.tree.as_name(argument.code)?.and_then(Node::name) {
                strings.push(self.tree.strings(&[name.text])?.into());
            }
        }
        if strings.len() != 2 || call.arguments.len() != 2 || !call.is_complete() {
            return self.ordinary(code, call, context);
        }
        self.open_call(call.callee, context)?;
        self.promised_arguments(&strings, true)?;
        let call = self.unit.constant(code);
        self.unit.emit(Instr::Call { call });
        Ok(Ending::Return)
    }

    fn internal(&mut self, code: &Node, call: Call<'a>, context: Context) -> Result<Ending> {
        let [inner] = call.exactly()?;
        let Some(routine) = inner.call().filter(|it| it.callee.name().is_some()) else {
            return declined();
        };
        if !self.is_builtin_internal(routine.callee)? {
            self.special(code)
        } else if routine.is_complete() {
            self.builtin(inner, routine, Op::GetIntlBuiltin, context)
        } else {
            self.ordinary(code, call, context)
        }
    }

    fn is_builtin_internal(&self, routine: &Node) -> Result<bool> {
        let name = routine.name().map_or_else(declined, Ok)?;
        cached(&name.is_builtin_internal, || {
            self.session.is_builtin_internal(routine.value)
        })
    }

    /// The call inside `.Internal()` that a call to a wrapper comes down to, if that is all it does.
    fn unwrapped(&mut self, call: Call<'a>) -> Result<Option<&'a Node<'a>>> {
        let name = call.callee.name().map_or_else(declined, Ok)?;
        let definition = cached(&name.definition, || {
            self.tree.read(self.session.definition(call.callee.value)?)
        })?;
        let [formals, mut body] = definition.call().map_or_else(declined, Call::exactly)?;
        let formals = self.formals(formals)?;
        if let (Some(Rule::Block), Some([only])) =
            (body.rule_of_callee(), body.call().map(|it| it.arguments))
        {
            body = only.code;
        }
        let inner = body
            .call()
            .filter(|it| it.callee.rule() == Some(Rule::Internal));
        let Some(routine) = inner.and_then(|it| it.arguments.first()?.code.call()) else {
            return Ok(None);
        };
        let is_code = |it: &Argument| matches!(it.code.form, Form::Name(_) | Form::Call(_));
        if !call.is_complete()
            || formals
                .iter()
                .any(|it| is_code(it) || it.tag.is_some_and(Node::is_dots))
            || !self.is_builtin_internal(routine.callee)?
        {
            return Ok(None);
        }

        let position = |name: &Node| {
            formals
                .iter()
                .position(|it| it.tag.is_some_and(|tag| tag.value == name.value))
        };
        let mut given = vec![None; formals.len()];
        for argument in call.arguments {
            match argument.tag.map(position) {
                None => {}
                Some(Some(at)) if given[at].is_none() => given[at] = Some(argument.code),
                // Partial names are left to R.
                _ => return declined(),
            }
        }
        let mut unnamed = call.arguments.iter().filter(|it| it.tag.is_none());
        for place in given.iter_mut().filter(|place| place.is_none()) {
            *place = unnamed.next().map(|it| it.code);
        }
        let mut arguments = routine.arguments.to_vec();
        for argument in arguments.iter_mut().filter(|it| is_code(it)) {
            let Some(at) = position(argument.code) else {
                return Ok(None);
            };
            argument.code = given[at].unwrap_or(formals[at].code);
        }
        let fits = unnamed.next().is_none();
        fits.then(|| self.tree.call(routine.callee, &arguments))
            .transpose()
    }
}
