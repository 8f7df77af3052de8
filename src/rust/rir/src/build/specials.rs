//! Calls of R's primitives that come as expressions. R itself runs any use of a special one that has no
//! form here.

use gnur::{ConstId, Instr};

use super::Builder;
use super::stack::{Entry, is_dot};
use crate::{Bracket, Callee, Kind, Location, Object, Op, Operand, Slot};

type Arguments<'a> = &'a [(Option<Object>, Object)];

enum Form {
    Block,
    If,
    Connective {
        is_and: bool,
    },
    Subscript(Bracket),
    Field(Object),
    Attribute(Object),
    Assignment(Slot),
    /// R's instruction for it, with no call as its operand.
    Operator(Instr),
    Builtin,
    Quote,
    Missing(Slot),
    Substitute(Slot),
    UseMethod(Object),
    /// It evaluates every argument. With `dispatches`, only once the first has no method.
    Strict {
        dispatches: bool,
    },
    ForceAndCall(u32),
    /// `lapply()`, or `vapply()` with the names of its template and of its flag.
    Mapping(Option<[Object; 2]>),
    NextMethod,
    Recall,
    WithVisible(Object),
    /// This call of a routine, which R's compiler has left alone for its `...`.
    Internal(Object),
}

impl Builder<'_> {
    pub fn has_form(&self, call: Object) -> bool {
        self.form(call).is_some()
    }

    /// Pushes the value of a call whose function is known to be the special primitive of that name.
    pub fn special(&mut self, call: Object, shows: bool) -> Option<()> {
        let Some(form) = self.form(call) else {
            self.run_in_r(call);
            return Some(());
        };
        let (cells, location, to) = (self.source.cells(call), self.location, self.top());
        let (head, arguments) = (cells[0].1, &cells[1..]);
        let first = arguments.first().map(|argument| argument.1);
        let evaluate_first = |builder: &mut Self| {
            builder.expression(first?, false)?;
            builder.location = location;
            Some(())
        };
        match form {
            Form::Block => self.block(arguments, shows)?,
            Form::If => {
                evaluate_first(self)?;
                self.branches(&arguments[1..], shows)?;
            }
            Form::Connective { is_and } => {
                let end = self.label();
                evaluate_first(self)?;
                self.decide(is_and, end)?;
                self.expression(arguments[1].1, false)?;
                self.location = location;
                self.combine(is_and)?;
                self.bind(end)?;
                self.state().is_visible = Some(true);
            }
            Form::Subscript(bracket) => {
                let end = self.label();
                evaluate_first(self)?;
                self.dispatch(bracket, end)?;
                self.open_subscript(Callee::Subset(bracket))?;
                self.add_values(&arguments[1..], true)?;
                self.location = location;
                self.close_subscript()?;
                self.bind(end)?;
                self.state().is_visible = Some(true);
            }
            Form::Field(name) => {
                evaluate_first(self)?;
                self.field(name)?;
            }
            Form::Attribute(name) => {
                evaluate_first(self)?;
                let (symbol, _) = (self.constant(name), self.pop_owned()?);
                self.compute(|to| Op::Attribute { to, symbol });
            }
            Form::WithVisible(argument) => {
                self.expression(argument, true)?;
                self.set_visibility();
                self.pop_owned()?;
                self.compute(|to| Op::WithVisible { to });
            }
            Form::Internal(inner) => {
                let cells = self.source.cells(inner);
                self.open(Callee::Internal(cells[0].1));
                self.add_values(&cells[1..], false)?;
                self.location = Location {
                    call: Some(inner),
                    ..location
                };
                self.call()?;
            }
            Form::Assignment(variable) => {
                self.expression(arguments[1].1, false)?;
                self.location = location;
                self.read_variables();
                let (from, is_boxed) = (self.borrow(0)?, true);
                self.append(Op::Store {
                    variable,
                    from,
                    is_boxed,
                });
                self.note_assigned(variable);
                self.state().is_visible = Some(false);
            }
            Form::Operator(instr) => {
                for &(_, operand) in arguments {
                    self.expression(operand, false)?;
                }
                self.location = location;
                self.operator(instr)?;
            }
            Form::Builtin => {
                self.open(Callee::Primitive(head));
                self.add_values(arguments, false)?;
                self.location = location;
                self.call()?;
            }
            Form::Quote => self.push_constant(first?),
            Form::Missing(variable) => self.compute(|to| Op::Missing { to, variable }),
            Form::Substitute(variable) => self.compute(|to| Op::Substitute { to, variable }),
            Form::UseMethod(generic) => {
                let generic = self.constant(generic);
                self.emit(Op::UseMethod { to, generic });
                self.append(Op::Return {
                    from: Operand::owned(to),
                    is_visible: None,
                });
                self.push_result(None);
            }
            Form::Strict { dispatches } => {
                let end = self.label();
                self.strict(head, arguments, dispatches.then_some(end))?;
                self.location = location;
                self.close_strict(dispatches)?;
                self.bind(end)?;
            }
            Form::ForceAndCall(forced) => {
                let inner = self.source.tail_as_call(call, 2);
                self.call_with(inner, arguments[1].1, &arguments[2..], forced)?;
            }
            Form::Mapping(template) => self.map(template)?,
            Form::NextMethod | Form::Recall => {
                let is_recall = matches!(form, Form::Recall);
                self.emit(if is_recall {
                    Op::Recall { to }
                } else {
                    Op::NextMethod { to }
                });
                self.push_result(None);
            }
        }
        Some(())
    }

    fn form(&self, call: Object) -> Option<Form> {
        let source = self.source;
        let cells = source.cells(call);
        let (&(_, head), arguments) = cells.split_first()?;
        let is_given = |&(_, value): &(Option<Object>, Object)| {
            source.kind(value) != Kind::Symbol || self.is_variable(value)
        };
        let is_plain =
            |argument: &(Option<Object>, Object)| argument.0.is_none() && is_given(argument);
        let plain = arguments
            .iter()
            .take_while(|argument| is_plain(argument))
            .count();
        let (count, first) = (
            arguments.len(),
            arguments.first().map(|argument| argument.1),
        );
        let variable = || {
            let symbol = first.filter(|&symbol| self.is_closure && self.is_variable(symbol))?;
            self.variables
                .get(&symbol)
                .copied()
                .filter(|_| !is_dot(source.name(symbol)))
        };
        let name = (source.kind(head) == Kind::Symbol).then(|| source.name(head))?;
        Some(match (name, plain, count) {
            ("{", 1.., _) if plain == count => Form::Block,
            ("if", 2, 2) | ("if", 3, 3) => Form::If,
            ("&&" | "||", 2, 2) => Form::Connective {
                is_and: name == "&&",
            },
            ("[", 1.., _) => Form::Subscript(Bracket::Single),
            ("[[", 1.., _) => Form::Subscript(Bracket::Double),
            ("$", 2, 2) if self.is_variable(arguments[1].1) => Form::Field(arguments[1].1),
            ("$", 2, 2) => Form::Field(source.as_symbol(arguments[1].1)?),
            ("@", 2, 2) if self.is_variable(arguments[1].1) => Form::Attribute(arguments[1].1),
            ("<-" | "=", 2, 2) if !self.is_closure => {
                Form::Assignment(*self.variables.get(&first?)?)
            }
            ("call", 1.., _)
                if source.as_symbol(first?).is_some() && arguments.iter().all(is_given) =>
            {
                Form::Builtin
            }
            ("quote", 1, 1) => Form::Quote,
            ("missing", 1, 1) if self.is_closure && first == Some(source.symbol("...")) => {
                Form::Missing(*self.variables.get(&first?)?)
            }
            ("missing", 1, 1) => Form::Missing(variable()?),
            ("substitute", 1, 1) => Form::Substitute(variable()?),
            ("UseMethod", 1, 1) if self.is_closure && !self.is_in_thunk => {
                Form::UseMethod(source.as_symbol(first?)?)
            }
            ("rep", 1.., _) => Form::Strict { dispatches: true },
            // These tell an empty element of `...` from an empty argument.
            ("round" | "signif", ..) if arguments.iter().any(|it| it.1 == source.symbol("...")) => {
                return None;
            }
            ("round" | "signif" | "log", 1.., _) => Form::Strict { dispatches: false },
            ("forceAndCall", 2.., _) => Form::ForceAndCall(source.as_count(first?)?),
            (".Internal", 1, 1) => {
                let inner = first.filter(|&inner| source.kind(inner) == Kind::Call)?;
                let cells = source.cells(inner);
                let (routine, is_in_body) = (cells[0].1, self.is_closure && !self.is_in_thunk);
                match (source.kind(routine) == Kind::Symbol).then(|| source.name(routine))? {
                    _ if source.is_strict_internal(routine) => Form::Internal(inner),
                    "withVisible" if cells.len() == 2 && self.is_variable(cells[1].1) => {
                        Form::WithVisible(cells[1].1)
                    }
                    "NextMethod" if is_in_body => Form::NextMethod,
                    "Recall" if is_in_body => Form::Recall,
                    _ => {
                        self.variables
                            .get(&source.symbol("i"))
                            .filter(|_| is_in_body)?;
                        Form::Mapping(self.mapping(call)?)
                    }
                }
            }
            // R's interpreter gives the calls of foreign code a context.
            _ if name.starts_with('.') || !source.is_builtin(head) => return None,
            _ if arguments
                .iter()
                .any(|argument| argument.1 == source.symbol("")) =>
            {
                return None;
            }
            _ => operator(name, count)
                .filter(|_| plain == count)
                .map_or(Form::Builtin, Form::Operator),
        })
    }

    /// Declares the variables that the statements of a block assign.
    pub fn declare_statements(&mut self, code: Object) -> Option<()> {
        let source = self.source;
        let cells = if source.kind(code) == Kind::Call {
            source.cells(code)
        } else {
            Vec::new()
        };
        let name = cells
            .first()
            .filter(|head| self.is_variable(head.1))
            .map(|head| source.name(head.1));
        match (name, &cells[..]) {
            (Some("<-" | "="), &[_, (_, target), _])
                if self.is_variable(target) && !is_dot(source.name(target)) =>
            {
                self.declare(target)
            }
            (Some("{" | "if"), [_, parts @ ..]) => {
                for &(_, part) in parts {
                    self.nested(|builder| builder.declare_statements(part))?;
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Recognises the call that does the work of `lapply()` or of `vapply()`.
    pub fn mapping(&self, call: Object) -> Option<Option<[Object; 2]>> {
        let source = self.source;
        let &[(_, head), (_, inner)] = &source.cells(call)[..] else {
            return None;
        };
        if head != source.symbol(".Internal") || source.kind(inner) != Kind::Call {
            return None;
        }
        let parts: Vec<_> = source.cells(inner).into_iter().map(|cell| cell.1).collect();
        let names = parts
            .iter()
            .map(|&part| self.is_variable(part).then(|| source.name(part)));
        match names.collect::<Option<Vec<_>>>()?[..] {
            ["lapply", "X", "FUN"] => Some(None),
            ["vapply", "X", "FUN", _, _] => Some(Some([parts[3], parts[4]])),
            _ => None,
        }
    }

    fn block(&mut self, statements: Arguments, shows: bool) -> Option<()> {
        let (last, others) = statements.split_last()?;
        for &(_, statement) in others {
            self.expression(statement, false)?;
            self.discard()?;
        }
        self.expression(last.1, shows)
    }

    fn branches(&mut self, branches: Arguments, shows: bool) -> Option<()> {
        let (otherwise, end) = (self.label(), self.label());
        self.jump_unless(otherwise)?;
        self.expression(branches[0].1, shows)?;
        if shows {
            self.set_visibility();
        }
        self.jump(end)?;
        self.bind(otherwise)?;
        match branches.get(1) {
            Some(&(_, branch)) => self.expression(branch, shows)?,
            None => {
                self.push_constant(self.source.null());
                self.state().is_visible = Some(false);
            }
        }
        self.join(end, shows)
    }

    /// With a label, the first argument stands under the open call, as a subscript's object does.
    fn strict(&mut self, head: Object, arguments: Arguments, if_object: Option<u32>) -> Option<()> {
        let location = self.location;
        let Some(target) = if_object else {
            self.open(Callee::Primitive(head));
            return self.add_values(arguments, true);
        };
        self.expression(arguments[0].1, false)?;
        self.location = location;
        let to = self.pop_owned()?;
        self.emit(Op::SpecialIfObject { to, target });
        self.push_result(None);
        self.note_edge(target)?;
        self.open_subscript(Callee::Primitive(head))?;
        self.add_values(&arguments[1..], true)
    }

    fn close_strict(&mut self, dispatches: bool) -> Option<()> {
        if dispatches {
            self.close_subscript()
        } else {
            self.call()
        }
    }

    fn map(&mut self, options: Option<[Object; 2]>) -> Option<()> {
        let (source, location) = (self.source, self.location);
        let [body, header, end] = [(); 3].map(|()| self.label());
        self.read(source.symbol("X"), false, false);
        let state = self.pop_owned()?;
        self.emit(Op::SpecialIfObject {
            to: state,
            target: end,
        });
        self.push_result(None);
        self.note_edge(end)?;
        self.push_entry(Entry::Counter);
        self.push_result(None);
        self.append(Op::StartMap { state });
        let [mut template, mut uses_names] =
            [source.null(), source.logical(true)].map(|k| self.constant(k));
        if let Some(options) = options {
            for (operand, name) in [&mut template, &mut uses_names].into_iter().zip(options) {
                self.read(name, false, false);
                self.own_top()?;
                *operand = self.borrow(0)?;
            }
            self.append(Op::CheckMap {
                state,
                template,
                uses_names,
            });
        }
        let variable = *self.variables.get(&source.symbol("i"))?;
        self.note_assigned(variable);
        self.note_edge(body)?;
        self.jump(header)?;

        self.bind(body)?;
        let call = source.mapping_call();
        let cells = source.cells(call);
        self.call_with(call, cells[0].1, &cells[1..], 1)?;
        self.location = location;
        let from = self.pop()?;
        self.append(Op::Collect {
            state,
            from,
            template,
        });

        self.bind(header)?;
        self.append(Op::StepMap {
            state,
            variable,
            target: body,
        });
        self.append(Op::EndMap {
            state,
            template,
            uses_names,
        });
        for _ in 0..if options.is_some() { 3 } else { 1 } {
            self.discard()?;
        }
        self.state().stack.pop();
        self.state().is_visible = Some(true);
        self.join(end, true)
    }
}

fn operator(name: &str, operands: usize) -> Option<Instr> {
    let call = ConstId(0);
    Some(match (name, operands) {
        ("-", 1) => Instr::UMinus { call },
        ("!", 1) => Instr::Not { call },
        ("+", 2) => Instr::Add { call },
        ("-", 2) => Instr::Sub { call },
        ("*", 2) => Instr::Mul { call },
        ("/", 2) => Instr::Div { call },
        ("^", 2) => Instr::Expt { call },
        ("==", 2) => Instr::Eq { call },
        ("!=", 2) => Instr::Ne { call },
        ("<", 2) => Instr::Lt { call },
        ("<=", 2) => Instr::Le { call },
        (">=", 2) => Instr::Ge { call },
        (">", 2) => Instr::Gt { call },
        _ => return None,
    })
}
