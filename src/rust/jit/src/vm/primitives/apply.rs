//! Choosing who does a call of a primitive: a method, Rust or R.

use rir::{Callee, Id, Slot};
use smallvec::SmallVec;

use super::{Native, Operands, Primitive, Reach, frames, unless_declined};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::is_code;
use crate::vm::code::{CallSite, MOST_OPERANDS};
use crate::vm::dispatch::{Choice, Method};
use crate::vm::formal::{Found, is_formal};
use crate::vm::heap::ListBuilder;
use crate::vm::matching::MOST_ARGUMENTS;
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, answer, world};

type Few<T> = SmallVec<[T; 8]>;

impl Vm {
    /// Has Rust do a call whose arguments need no dispatch, and says whether it has.
    #[inline]
    pub(in crate::vm) fn apply_at_once(&mut self, to: Slot, site: &CallSite) -> Attempt<bool> {
        let is_simple = |primitive: &&Primitive| {
            matches!(primitive.native, Some(Native::Values(_) | Native::Named(_)))
        };
        let (Some(primitive), operands) = (
            site.primitive.filter(is_simple).filter(|_| site.is_short),
            &*site.values,
        ) else {
            return Ok(false);
        };
        let (registers, mut buffer) = (self.registers(), [Value::EMPTY; MOST_OPERANDS]);
        for (value, &operand) in buffer.iter_mut().zip(operands) {
            *value = registers.peek(operand);
            if !value.is_value()
                || value.has_class() && !matches!(primitive.reach, Reach::Never | Reach::Elements)
            {
                return Ok(false);
            }
        }
        let values = &buffer[..operands.len()];
        let result = match primitive
            .native
            .filter(|_| !primitive.object.has(layout::TRACE))
        {
            Some(Native::Values(native)) if site.names.is_empty() => native(values)?,
            Some(Native::Named(native)) => native(&Operands {
                values,
                names: &site.names,
                call: Sexp::null(),
                dispatches: true,
            })?,
            _ => None,
        };
        if let Some(result) = result {
            r::set_visible(primitive.is_visible != Some(false));
            registers.finish(to, result, operands);
        }
        Ok(result.is_some())
    }

    pub(in crate::vm) fn apply(&mut self, to: Slot, call: Id) -> Flow {
        let code: &'static _ = self.frame.code;
        let (site, registers, to) = (
            &code.calls[call as usize],
            self.registers(),
            self.frame.slot(to),
        );
        let mut values = Few::new();
        for &operand in &site.values {
            values.push(registers.peek(operand));
        }
        if !values.iter().all(|value| value.is_value()) {
            values = site
                .values
                .iter()
                .map(|&operand| self.fetch_in_turn(operand))
                .collect::<Attempt<_>>()?;
        }
        let (mut names, mut all) = (Few::new(), Few::new());
        let (names, values) = match site.has_dots {
            true => self
                .with_dots(site, &values, &mut names, &mut all)
                .map(|()| (&names[..], &all[..]))?,
            false => (&site.names[..], &values[..]),
        };
        self.consume_for_r(&site.values);
        let operands = Operands {
            values,
            names,
            call: site.call,
            dispatches: true,
        };
        match (site.callee, site.primitive) {
            (Callee::Subset(bracket), _) => self.subset_values(bracket, to, &operands),
            (Callee::Subassign(bracket), _) => self.subassign_values(bracket, to, &operands),
            // `apply_at_once` has tried Rust's function.
            (
                _,
                Some(
                    primitive @ Primitive {
                        native: Some(Native::Values(_) | Native::Named(_)),
                        ..
                    },
                ),
            ) if site.is_short
                && !primitive.object.has(layout::TRACE)
                && !values.iter().any(|value| value.has_class()) =>
            {
                self.ask_to_apply(to, primitive, &operands, true)
            }
            (_, primitive) => {
                self.apply_primitive(to, primitive.expect("the site has found it"), &operands)
            }
        }
    }

    /// The elements of `...` have been forced.
    fn with_dots(
        &mut self,
        site: &CallSite,
        others: &[Value],
        names: &mut Few<Sexp>,
        values: &mut Few<Value>,
    ) -> Attempt<()> {
        let (dots, mut others) = (self.dots()?, others.iter());
        for (argument, known) in &site.arguments {
            if *argument != rir::Argument::Dots {
                names.push(known.name);
                values.push(*others.next().expect("any other argument is a value"));
                continue;
            }
            for dot in dots {
                names.push(dot.name());
                values.push(if dot.is_empty() {
                    Value::object(ffi::R_MissingArg)
                } else {
                    dot.value()
                });
            }
        }
        if names.iter().all(|name| name.is_null()) {
            names.clear();
        }
        Ok(())
    }

    #[inline]
    pub(in crate::vm) fn apply_primitive(
        &mut self,
        to: Place,
        primitive: &'static Primitive,
        operands: &Operands,
    ) -> Flow {
        if primitive.object.has(layout::TRACE) {
            self.trace(primitive)?;
        }
        match if operands.dispatches {
            None
        } else {
            primitive.subscript()
        } {
            Some(Callee::Subset(bracket)) if !operands.values.is_empty() => {
                self.subset_values(bracket, to, operands)
            }
            Some(Callee::Subassign(bracket)) if operands.values.len() > 1 => {
                self.subassign_values(bracket, to, operands)
            }
            _ => self.dispatch_or_ask(to, primitive, operands, true),
        }
    }

    #[cold]
    fn trace(&mut self, primitive: &Primitive) -> Attempt<()> {
        if matches!(self.ip.offset(-1).op(), rir::Op::Apply { .. })
            && primitive.object == primitive.name.cdr()
        {
            self.run_snippet(|snippet| {
                let name = snippet.constant(primitive.name);
                snippet.emit(gnur::Instr::GetFun { name });
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Calls a method if there is one, and otherwise Rust's function or R's.
    #[inline(always)]
    pub(in crate::vm) fn dispatch_or_ask(
        &mut self,
        to: Place,
        primitive: &'static Primitive,
        operands: &Operands,
        tries_native: bool,
    ) -> Flow {
        let has_class = primitive.reach != Reach::Never
            && operands.values.iter().any(|value| value.has_class());
        let is_default = match has_class && primitive.reach != Reach::Always {
            true => match self.dispatch_primitive_call(to, primitive, operands)? {
                Some(is_default) => is_default,
                None => return Ok(()),
            },
            false => true,
        };
        let result = match primitive
            .native
            .filter(|_| (is_default || primitive.reach == Reach::Elements) && tries_native)
        {
            Some(Native::Values(native)) if operands.names.is_empty() => native(operands.values)?,
            Some(Native::Named(native)) => native(operands)?,
            Some(Native::Placed(native)) => unless_declined(native(self.frame, operands))?,
            Some(Native::Control(native)) if operands.names.is_empty() => {
                r::set_visible(primitive.is_visible != Some(false));
                if native(self, to, operands.values)? {
                    return Ok(());
                }
                None
            }
            _ => None,
        };
        if let Some(result) = result {
            r::set_visible(primitive.is_visible != Some(false));
            return answer(to, result);
        }
        self.ask_to_apply(to, primitive, operands, is_default)
    }

    /// `None` if a method has been called. Otherwise, whether it is known that there is none.
    fn dispatch_primitive_call(
        &mut self,
        to: Place,
        primitive: &Primitive,
        operands: &Operands,
    ) -> Flow<Option<bool>> {
        let is_passed_by = || {
            !operands.dispatches
                || operands.call.car().kind() == kind::SYMBOL
                    && operands
                        .call
                        .car()
                        .print_name()
                        .bytes()
                        .ends_with(b".default")
        };
        let symbols = &world().symbols;
        let (first, others) = (operands.values[0], &operands.values[1..]);
        // `c()` and `rep()` never look at the class of a later argument.
        let meets_class = others.iter().any(|value| value.has_class())
            && !matches!(primitive.name.print_name().bytes(), b"c" | b"rep");
        if operands.values.iter().any(|&value| is_formal(value)) {
            return self.dispatch_formally(to, primitive, operands);
        }
        let choice = match primitive.reach {
            Reach::Generic | Reach::Routine if !first.has_class() => Choice::Default,
            // c() drops these before it calls a method.
            Reach::Generic
                if primitive.name == world().symbols.c
                    && others.iter().any(|value| value.is_null()) =>
            {
                Choice::ForR
            }
            Reach::Generic | Reach::Operator | Reach::Math | Reach::Summary | Reach::Range
                if is_passed_by() =>
            {
                Choice::Default
            }
            Reach::Generic | Reach::Routine => self.choose_for_primitive(primitive.name, first)?,
            Reach::Operator if others.len() < 2 => {
                self.choose_for_operator(primitive.name, symbols.ops, operands.values)?
            }
            Reach::Math if others.is_empty() || primitive.name.print_name().bytes() == b"trunc" => {
                self.choose_for_operator(primitive.name, symbols.math, &[first])?
            }
            // R moves `na.rm` to the end before it looks.
            Reach::Summary | Reach::Range if operands.names.first() != Some(&symbols.na_rm) => {
                self.choose_for_operator(primitive.name, symbols.summary, &[first])?
            }
            _ => Choice::ForR,
        };
        let is_called = match (choice, primitive.reach) {
            (Choice::Default, Reach::Generic | Reach::Routine) => return Ok(Some(!meets_class)),
            (Choice::Default, _) => return Ok(Some(true)),
            (Choice::ForR, _) | (_, Reach::Routine) => false,
            (Choice::Method(method), Reach::Generic) => {
                self.dispatch_primitive(to, method, operands)?
            }
            (Choice::Method(method), Reach::Summary | Reach::Range) => {
                self.dispatch_summary(to, method, operands)?
            }
            (Choice::Method(method), Reach::Operator) => self.dispatch_operator(
                to,
                method,
                &Operands {
                    names: &[],
                    ..*operands
                },
            )?,
            (Choice::Method(method), _) => self.dispatch_operator(to, method, operands)?,
        };
        Ok((!is_called).then_some(false))
    }

    /// The same where an argument is an S4 object.
    fn dispatch_formally(
        &mut self,
        to: Place,
        primitive: &Primitive,
        operands: &Operands,
    ) -> Flow<Option<bool>> {
        let is_known = match primitive.reach {
            _ if !operands.dispatches || primitive.object.kind() != kind::BUILTIN => false,
            Reach::Operator => operands.names.is_empty(),
            Reach::Math => operands.names.is_empty() && operands.values.len() == 1,
            Reach::Generic => is_formal(operands.values[0]) && primitive.name != world().symbols.c,
            _ => false,
        };
        let find = || {
            Found::of(
                primitive.name,
                operands.call,
                operands.values,
                primitive.reach != Reach::Generic,
            )
        };
        match is_known
            .then(|| unless_declined(find()))
            .transpose()?
            .flatten()
        {
            Some(found) => self.call_found(to, found).map(|()| None),
            None => Ok(Some(false)),
        }
    }

    /// The method's call has the values themselves, and ends with `na.rm`.
    fn dispatch_summary(&mut self, to: Place, method: Method, operands: &Operands) -> Flow<bool> {
        let (heap, na_rm) = (&world().heap, world().symbols.na_rm);
        let (options, mut given): (Few<_>, Few<_>) =
            operands.named().partition(|given| given.0 == na_rm);
        given.push(
            options
                .first()
                .copied()
                .unwrap_or((na_rm, Value::logical(false))),
        );
        if options.len() > 1
            || given.len() > MOST_ARGUMENTS
            || operands
                .values
                .iter()
                .any(|value| value.as_object().is_some_and(is_code))
        {
            return Ok(false);
        }
        let mut call = ListBuilder::new();
        call.push(heap.node(kind::CALL, operands.call.car(), Sexp::null(), Sexp::null())?);
        for &(name, value) in &given {
            call.push(heap.node(kind::PAIRLIST, heap.boxed(value)?, Sexp::null(), name)?);
        }
        let (names, values): (Few<_>, Few<_>) = given.into_iter().unzip();
        let operands = Operands {
            values: &values,
            names: &names,
            call: call.finish(),
            dispatches: true,
        };
        self.dispatch_operator(to, method, &operands)
    }

    fn ask_to_apply(
        &mut self,
        to: Place,
        primitive: &'static Primitive,
        operands: &Operands,
        is_default: bool,
    ) -> Flow {
        if primitive.calls_back && self.call_routine(to, operands.values)? {
            return Ok(());
        }
        let runs_code = match primitive.reach {
            Reach::Never => false,
            Reach::Range => true,
            Reach::Always => !self.is_inert_routine(primitive, operands.values),
            Reach::Elements => !is_default || operands.has_class_among_elements(),
            _ => !is_default,
        };
        // A .Call() cannot call back without an environment, and may be measuring the closure.
        let has_environment = || {
            operands
                .values
                .iter()
                .any(|value| value.kind() == kind::ENVIRONMENT)
        };
        if runs_code
            && primitive.calls_back
            && (primitive.name != world().symbols.dot_call || has_environment())
        {
            let frame = Value::object(self.expose()?);
            self.lend_closures(operands.values.iter().copied().chain([frame]))?;
            self.lend_arguments(self.frame.arguments)?;
        }
        if primitive.calls_back {
            crate::vm::backtrace::notice_rprof(operands);
        }
        // A closure may have gone by the options as they were, so no shortcut can now stand for it.
        if !self.awaited.is_empty() && primitive.name.print_name().bytes() == b"options" {
            self.awaited.clear();
        }
        if primitive.draws || primitive.locks {
            world().heap.settle_generator()?;
        }
        if primitive.locks {
            frames::box_variables(operands.values)?;
        }
        let list = match primitive.object.kind() {
            kind::SPECIAL if runs_code => self.promises_of(operands)?,
            kind => operands.list(kind == kind::SPECIAL)?,
        };
        if runs_code && primitive.calls_back && primitive.object == primitive.name.cdr() {
            frames::pass_own_boxes(operands.call, list, self.frame.scope());
        }
        self.ask_primitive(primitive, [operands.call, list], runs_code, to)
    }

    /// The arguments of a special primitive that may pass them to a method, with their expressions.
    fn promises_of(&mut self, operands: &Operands) -> Attempt<Sexp> {
        let (heap, list) = (&world().heap, operands.list(true)?);
        let expressions = operands
            .call
            .cdr()
            .cells()
            .map(Sexp::car)
            .take_while(|&code| code != ffi::R_DotsSymbol);
        for ((cell, code), &value) in list.cells().zip(expressions).zip(operands.values) {
            if !value.is_missing() {
                cell.set_car(heap.forced_promise(code, value)?);
            }
        }
        Ok(list)
    }
}
