//! Parts of objects, and assignments to them and to variables.

use diagnostic::Result;

use super::rules::{Rule, Subscript};
use super::tree::{Argument, Call, Node};
use super::{Compiler, Context, Ending, declined};
use crate::{Instr, Op};

/// One level of an assignment's target, such as `x$a[i]` or `x$a` in `x$a[i] <- value`.
struct Level<'a> {
    code: &'a Node<'a>,
    call: Call<'a>,
    /// The arguments with `*tmp*` in place of the object.
    arguments: Vec<Argument<'a>>,
}

impl<'a> Compiler<'a> {
    pub(super) fn subset(
        &mut self,
        code: &Node,
        call: Call<'a>,
        ops: &Subscript,
        context: Context,
    ) -> Result<Ending> {
        if has_plain_indices(call) {
            self.unit.constant(code);
        }
        self.expression(call.arguments[0].code, context.operand())?;
        self.subscript(code, call, ops, context.operand())?;
        Ok(Ending::Return)
    }

    /// The object is on the stack. `stored` is `call`, or that with a value to assign.
    fn subscript(
        &mut self,
        stored: &Node,
        call: Call<'a>,
        ops: &Subscript,
        context: Context,
    ) -> Result<()> {
        let (stored, end) = (self.unit.constant(stored), self.unit.code.label());
        let indices = &call.arguments[1..];
        if has_plain_indices(call) {
            self.unit.emit_op(ops.start_plain, stored, end);
            for &Argument { code, .. } in indices {
                if code.name().is_some() && self.folded(code)?.is_none() {
                    self.located(code, |this| {
                        this.variable(code, true);
                        Ok(())
                    })?;
                } else {
                    self.expression(code, context)?;
                }
            }
            let rank = indices.len();
            self.unit
                .emit_op(ops.by_rank[rank.min(3) - 1], stored, rank as u32);
        } else {
            self.unit.emit_op(ops.start, stored, end);
            self.evaluated_arguments(indices, true, context)?;
            self.unit.emit(Instr::from_words(ops.finish, &[]));
        }
        self.unit.code.bind(end);
        Ok(())
    }

    pub(super) fn dollar(
        &mut self,
        code: &Node,
        call: Call<'a>,
        context: Context,
    ) -> Result<Ending> {
        let Some(field) = self.field(call)? else {
            return self.special(code);
        };
        self.expression(call.arguments[0].code, context.operand())?;
        let (call, name) = (self.unit.constant(code), self.unit.constant(field));
        self.unit.emit(Instr::Dollar { call, name });
        Ok(Ending::Return)
    }

    /// The name in `x$name` or `x$"name"`.
    fn field(&mut self, call: Call<'a>) -> Result<Option<&'a Node<'a>>> {
        match call.arguments {
            [_, field] if !call.has_dots() => self.tree.as_name(field.code),
            _ => Ok(None),
        }
    }

    pub(super) fn assign(
        &mut self,
        [target, value]: [&'a Node<'a>; 2],
        is_super: bool,
        context: Context,
    ) -> Result<Ending> {
        let [set, start, end] = match is_super {
            false => [Op::SetVar, Op::StartAssign, Op::EndAssign],
            true => [Op::SetVar2, Op::StartAssign2, Op::EndAssign2],
        };
        let (variable, levels) = (self.root(target)?, self.levels(target)?);
        let shields_stack = context.is_operand && !levels.is_empty();
        if shields_stack {
            self.unit.emit(Instr::IncLnkStk);
        }
        self.expression(value, context.followed())?;
        let name = self.unit.constant(variable);
        let Some((outermost, inner)) = levels.split_first() else {
            self.unit.emit_op(set, name, 0);
            return Ok(Ending::ReturnInvisibly);
        };
        self.unit.emit_op(start, name, 0);
        for level in inner.iter().rev() {
            self.located(level.code, |this| this.fetch(level, context.operand()))?;
        }
        self.replace(outermost, value, context.operand())?;
        for level in inner {
            let updated = self.tree.symbol("*vtmp*")?;
            self.replace(level, updated, context.operand())?;
        }
        self.unit.emit_op(end, name, 0);
        if shields_stack {
            self.unit.emit(Instr::DecLnkStk);
        }
        Ok(Ending::ReturnInvisibly)
    }

    /// From the outside in. [`Self::root`] has seen that each has an object.
    fn levels(&mut self, mut code: &'a Node<'a>) -> Result<Vec<Level<'a>>> {
        let mut levels = Vec::new();
        while let Some(call) = code.call() {
            if code.has_attributes || call.arguments[0].code.is_dots() {
                return declined();
            }
            let mut arguments = call.arguments.to_vec();
            arguments[0].code = self.tree.symbol("*tmp*")?;
            levels.push(Level {
                code,
                call,
                arguments,
            });
            code = call.arguments[0].code;
        }
        Ok(levels)
    }

    /// Gets the part that the next level out will change.
    fn fetch(&mut self, level: &Level<'a>, context: Context) -> Result<()> {
        let call = level.call;
        let stored = self.tree.call(call.callee, &level.arguments)?;
        match call.callee.rule() {
            Some(Rule::Subscript(ops)) if !call.has_dots() && self.is_fixed(call.callee)? => {
                self.unit.constant(stored);
                self.unit.emit(Instr::Dup2nd);
                self.subscript(stored, call, ops, context)?;
            }
            Some(Rule::Dollar)
                if self.is_fixed(call.callee)?
                    && let Some(field) = self.field(call)? =>
            {
                let (call, name) = (self.unit.constant(stored), self.unit.constant(field));
                self.unit.emit(Instr::Dup2nd);
                self.unit.emit(Instr::Dollar { call, name });
            }
            _ => {
                self.open_accessor(call.callee, &level.arguments, context)?;
                let call = self.unit.constant(stored);
                self.unit.emit(Instr::GetterCall { call });
            }
        }
        self.unit.emit(Instr::Swap);
        Ok(())
    }

    /// Calls a level's replacement function. `value` is the code for what is on the stack.
    fn replace(&mut self, level: &Level<'a>, value: &'a Node<'a>, context: Context) -> Result<()> {
        let (call, mut arguments) = (level.call, level.arguments.clone());
        let function = self.replacement_function(call.callee)?;
        let rule = match function.rule() {
            Some(rule) if !call.has_dots() && self.is_fixed(function)? => Some(rule),
            _ => None,
        };
        if let (Some(Rule::SlotAssign), [_, slot]) = (rule, &mut arguments[..])
            && let Some(name) = slot.code.name()
        {
            slot.code = self.tree.strings(&[name.text])?;
        }
        let last = [Argument {
            tag: Some(self.tree.symbol("value")?),
            code: value,
        }];
        let stored = self
            .tree
            .call(function, &[&arguments[..], &last].concat())?;
        let blamed = self
            .tree
            .call(function, &[call.arguments, &last].concat())?;
        self.located(blamed, |this| {
            match rule {
                Some(Rule::Subassign(ops)) => this.subscript(stored, call, ops, context)?,
                Some(Rule::DollarAssign) if let Some(field) = this.field(call)? => {
                    let (call, name) = (this.unit.constant(stored), this.unit.constant(field));
                    this.unit.emit(Instr::DollarGets { call, name });
                }
                _ => {
                    this.open_accessor(function, &arguments, context)?;
                    let (call, value) = (this.unit.constant(stored), this.unit.constant(value));
                    this.unit.emit(Instr::SetterCall { call, value });
                }
            }
            Ok(())
        })
    }

    /// `name<-` for `name`, and `package::name<-` for `package::name`.
    fn replacement_function(&mut self, getter: &'a Node<'a>) -> Result<&'a Node<'a>> {
        if let Some(name) = getter.name() {
            return self.tree.symbol(&[name.text, "<-"].concat());
        }
        match getter.call() {
            Some(
                call @ Call {
                    callee,
                    arguments: &[package, name],
                },
            ) if callee.rule() == Some(Rule::Namespace)
                && call.is_plain()
                && !getter.has_attributes
                && package.code.name().and(name.code.name()).is_some() =>
            {
                let name = self.replacement_function(name.code)?;
                self.tree.call(callee, &[package, name.into()])
            }
            _ => declined(),
        }
    }

    /// The VM puts the object in place of the first argument.
    fn open_accessor(
        &mut self,
        function: &'a Node<'a>,
        arguments: &[Argument<'a>],
        context: Context,
    ) -> Result<()> {
        self.open_call(function, context)?;
        self.unit.emit(Instr::PushNullArg);
        self.promised_arguments(&arguments[1..], true)
    }
}

fn has_plain_indices(call: Call) -> bool {
    call.arguments.len() > 1 && call.is_plain()
}
