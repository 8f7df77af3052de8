//! Blocks, branches, loops and functions.

use diagnostic::Result;
use rustc_hash::FxHashSet;

use super::rules::Rule;
use super::tree::{Call, Node};
use super::unit::Location;
use super::{Compiler, Context, Ending, declined};
use crate::{Elements, Instr, Label, Op};

impl<'a> Compiler<'a> {
    pub(super) fn block(
        &mut self,
        code: &Node<'a>,
        call: Call<'a>,
        context: Context,
    ) -> Result<Ending> {
        if call.arguments.is_empty() {
            self.expression(self.tree.null, context)?;
        }
        for (statement, number) in call.arguments.iter().zip(1..) {
            self.unit.location = Location {
                expression: statement.code,
                srcref: code.srcrefs.at(number),
            };
            if number == call.arguments.len() {
                self.unlocated(statement.code, context)?;
            } else {
                self.unlocated(statement.code, context.followed())?;
                self.unit.emit(Instr::Pop);
            }
        }
        Ok(Ending::Nothing)
    }

    pub(super) fn branch(
        &mut self,
        code: &Node,
        call: Call<'a>,
        context: Context,
    ) -> Result<Ending> {
        let (test, yes, no) = match call.arguments {
            [test, yes] => (test.code, yes.code, None),
            [test, yes, no] => (test.code, yes.code, Some(no.code)),
            _ => return declined(),
        };
        let constant = self.constant_value(test)?.unwrap_or(self.tree.null);
        if let Some(Elements::Logical(flags)) = self.tree.heap.elements(constant.value)?
            && let [flag @ (0 | 1)] = flags[..]
        {
            self.alternative(if flag == 1 { Some(yes) } else { no }, context)?;
            return Ok(Ending::Nothing);
        }
        let [otherwise, end] = self.labels();
        self.test(code, test, otherwise, context)?;
        self.expression(yes, context)?;
        self.join(end, context);
        self.unit.code.bind(otherwise);
        self.alternative(no, context)?;
        self.unit.code.bind(end);
        Ok(Ending::Nothing)
    }

    fn test(
        &mut self,
        code: &Node,
        test: &'a Node<'a>,
        target: Label,
        context: Context,
    ) -> Result<()> {
        self.expression(test, context.followed())?;
        let call = self.unit.constant(code);
        self.unit.emit(Instr::BrIfNot { call, target });
        Ok(())
    }

    /// One that is left out gives an invisible `NULL`.
    fn alternative(&mut self, code: Option<&'a Node<'a>>, context: Context) -> Result<()> {
        if let Some(code) = code {
            return self.expression(code, context);
        }
        self.unit.emit(Instr::LdNull);
        self.end(Ending::ReturnInvisibly, context);
        Ok(())
    }

    /// Goes on after an alternative, unless that has returned.
    fn join(&mut self, target: Label, context: Context) {
        if !context.is_last {
            self.unit.emit(Instr::Goto { target });
        }
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.unit.code.label())
    }

    pub(super) fn switch(
        &mut self,
        code: &Node,
        call: Call<'a>,
        context: Context,
    ) -> Result<Ending> {
        let (subject, cases) = (call.arguments[0].code, &call.arguments[1..]);
        let unnamed = cases.iter().filter(|case| case.tag.is_none()).count();
        let has_names = unnamed < cases.len() || cases.len() == 1;
        if has_names && unnamed > 1 {
            return self.special(code);
        }
        let [empty, no_match, end] = self.labels();
        let mut by_number = Vec::new();
        for case in cases {
            by_number.push(if case.code.is_empty() {
                empty
            } else {
                self.unit.code.label()
            });
        }
        by_number.push(no_match);

        // By name, an empty case falls through to the next, and the default is listed last.
        let mut reached = by_number.clone();
        for index in (0..cases.len())
            .rev()
            .filter(|&index| by_number[index] == empty)
        {
            reached[index] = reached[index + 1];
        }
        let (mut names, mut by_name, mut default) = (Vec::new(), Vec::new(), no_match);
        let mut seen = FxHashSet::default();
        for (case, &label) in cases.iter().zip(&reached) {
            match case.tag.and_then(Node::name) {
                Some(name) if seen.insert(name.text) => {
                    names.push(name.text);
                    by_name.push(label);
                }
                Some(_) => {}
                None => default = label,
            }
        }
        names.push("");
        by_name.push(default);

        self.expression(subject, context.followed())?;
        let names = if has_names {
            self.tree.strings(&names)?
        } else {
            self.tree.null
        };
        let (call, names) = (self.unit.constant(code), self.unit.constant(names));
        let by_name = has_names.then_some(by_name);
        self.unit
            .emit_switch(call, names, by_name, by_number.clone());
        if by_number.contains(&empty) {
            self.unit.code.bind(empty);
            let failure = self
                .tree
                .heap
                .failure("empty alternative in numeric switch")?;
            let failure = self.tree.read(failure)?;
            self.expression(failure, context)?;
        }
        let written = cases.iter().map(|case| Some(case.code)).zip(by_number);
        for (case, label) in [(None, no_match)].into_iter().chain(written) {
            if label != empty {
                self.unit.code.bind(label);
                self.alternative(case, context)?;
                self.join(end, context);
            }
        }
        self.unit.code.bind(end);
        Ok(Ending::Nothing)
    }

    pub(super) fn short_circuit(
        &mut self,
        code: &Node,
        ops: [Op; 2],
        sides: [&'a Node<'a>; 2],
        context: Context,
    ) -> Result<Ending> {
        let (stored, end) = (self.unit.constant(code), self.unit.code.label());
        for (op, side) in ops.into_iter().zip(sides) {
            self.expression(side, context.operand())?;
            self.unit.emit_op(op, stored, end);
        }
        self.unit.code.bind(end);
        Ok(Ending::Return)
    }

    pub(super) fn for_loop(
        &mut self,
        code: &Node,
        [variable, sequence, body]: [&'a Node<'a>; 3],
        context: Context,
    ) -> Result<Ending> {
        if variable.name().is_none() {
            return declined();
        }
        self.expression(sequence, context.followed())?;
        let (name, call) = (self.unit.constant(variable), self.unit.constant(code));
        let needs_context = self.may_jump_out(body, true)?;
        let [opening, top, step, end] = self.labels();
        let target = if needs_context { opening } else { step };
        self.unit.emit(Instr::StartFor { call, name, target });
        self.unit.code.bind(opening);
        self.in_loop(needs_context, true, (step, end), context, |this, inside| {
            if needs_context {
                this.unit.emit(Instr::Goto { target: step });
            }
            this.unit.code.bind(top);
            this.expression(body, inside)?;
            this.unit.emit(Instr::Pop);
            this.unit.code.bind(step);
            this.unit.emit(Instr::StepFor { target: top });
            Ok(())
        })?;
        self.unit.emit(Instr::EndFor);
        Ok(Ending::ReturnInvisibly)
    }

    /// `while`, or `repeat` if there is no test.
    pub(super) fn open_loop(
        &mut self,
        code: &Node,
        test: Option<&'a Node<'a>>,
        body: &'a Node<'a>,
        context: Context,
    ) -> Result<Ending> {
        let needs_context = self.may_jump_out(test.unwrap_or(self.tree.null), true)?
            || self.may_jump_out(body, true)?;
        let [top, end] = self.labels();
        self.in_loop(needs_context, false, (top, end), context, |this, inside| {
            this.unit.code.bind(top);
            if let Some(test) = test {
                this.test(code, test, end, inside)?;
            }
            this.expression(body, inside)?;
            this.unit.emit(Instr::Pop);
            this.unit.emit(Instr::Goto { target: top });
            Ok(())
        })?;
        self.unit.emit(Instr::LdNull);
        Ok(Ending::ReturnInvisibly)
    }

    fn in_loop(
        &mut self,
        needs_context: bool,
        is_for: bool,
        exits @ (_, end): (Label, Label),
        context: Context,
        write: impl FnOnce(&mut Self, Context) -> Result<()>,
    ) -> Result<()> {
        if needs_context {
            self.unit.emit(Instr::StartLoopCntxt {
                is_for,
                target: end,
            });
        }
        let inside = Context {
            returns_by_jump: context.returns_by_jump || needs_context,
            exits: Some(exits),
            ..context.followed()
        };
        write(self, inside)?;
        self.unit.code.bind(end);
        if needs_context {
            self.unit.emit(Instr::EndLoopCntxt { is_for });
        }
        Ok(())
    }

    /// Whether R's compiler expects `code` to leave the loop around it by a long jump.
    fn may_jump_out(&self, code: &Node, is_statement: bool) -> Result<bool> {
        let Some(Call { callee, arguments }) = code.call() else {
            return Ok(false);
        };
        let has_statements = match callee.rule() {
            Some(Rule::Break | Rule::Next) if !is_statement => return Ok(true),
            Some(Rule::Evaluates) => return Ok(true),
            Some(Rule::Function | Rule::For | Rule::While | Rule::Repeat)
                if self.is_fixed(callee)? =>
            {
                return Ok(false);
            }
            Some(Rule::Parenthesis | Rule::Block | Rule::If) => {
                is_statement && self.is_fixed(callee)?
            }
            _ => false,
        };
        for part in arguments.iter().map(|it| it.code).chain([callee]) {
            if self.may_jump_out(part, has_statements)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn leave(&mut self, call: Call<'a>, context: Context) -> Result<Ending> {
        let value = call.arguments.first().map_or(self.tree.null, |it| it.code);
        self.expression(value, context.followed())?;
        self.unit.emit(if context.returns_by_jump {
            Instr::ReturnJmp
        } else {
            Instr::Return
        });
        Ok(Ending::Nothing)
    }

    pub(super) fn closure(&mut self, call: Call<'a>) -> Result<Ending> {
        let [formals, body, rest @ ..] = call.arguments else {
            return declined();
        };
        let srcref = rest.first().map_or(self.tree.null, |it| it.code);
        if srcref.is_empty() {
            return declined();
        }
        let body = self.function_body(formals.code, body.code, self.unit.inner_start())?;
        let closure = self
            .unit
            .constant(self.tree.closure([formals.code, body, srcref])?);
        self.unit.emit(Instr::MakeClosure { closure });
        Ok(Ending::Return)
    }

    /// `local(body)` is `(function() body)()`.
    pub(super) fn local(&mut self, body: &'a Node<'a>, context: Context) -> Result<Ending> {
        let (function, null) = (self.tree.symbol("function")?, self.tree.null.into());
        let function = self.tree.call(function, &[null, body.into(), null])?;
        let call = self.tree.call(function, &[])?;
        self.expression(call, context)?;
        Ok(Ending::Nothing)
    }
}
