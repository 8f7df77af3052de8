//! The loop that runs instructions. It has the commonest cases of each; `execute` has them all.

use rir::{Binary, Bracket, Op, Operand, Slot, Unary};

use super::fields::{plain_field, set_plain_field};
use super::frame::Frame;
use super::iteration::collect_plain;
use super::operators::{self, Operator};
use super::promises::force_at_once;
use super::subscripts::{plain_cell, plain_element, set_list_element, set_plain_element};
use super::value::{Value, origin, tag};
use super::{Flow, Stop, Vm, clear, put, variables};
use crate::feedback;
use crate::pools::pools;
use crate::r::{self, Sexp, kind, layout};

impl Frame {
    /// The value of a thunk that is one operation, such as `n - 1` or `x$a`, in a case that runs no code.
    /// Otherwise it is `EMPTY`.
    #[inline(never)]
    pub(super) fn short_thunk(&self, entry: rir::Ip) -> Value {
        if feedback::is_watching() {
            return Value::EMPTY;
        }
        let (r, mut next) = (self.registers(), self.code.ip(entry));
        let name = |id: rir::Id| &self.code.names[id as usize];
        loop {
            let op = next.op();
            next = next.offset(1);
            let is_last =
                |to| matches!(*next.op(), Op::EndThunk { from, .. } if from == Operand::owned(to));
            let ring = |operator, a, b| operators::ring(operator, r.peek(a), r.peek(b));
            return match *op {
                Op::Visible(true) => continue,
                Op::Dispatch { x, .. } if !r.peek(x).has_class() => continue,
                Op::GuardBase {
                    name: id,
                    variable: Slot(0),
                    ..
                } if name(id).is_known_as_base(self.search_start()) => continue,
                Op::Lookup { to, name: id, .. } if is_last(to) => {
                    name(id).cached(self.search_start())
                }
                Op::Add { to, a, b } if is_last(to) => {
                    ring(Operator::Add, a, b).unwrap_or(Value::EMPTY)
                }
                Op::Subtract { to, a, b } if is_last(to) => {
                    ring(Operator::Subtract, a, b).unwrap_or(Value::EMPTY)
                }
                Op::Element { bracket, to, x, i } if is_last(to) => {
                    plain_element(bracket, r.peek(x), r.peek(i).as_index())
                }
                Op::Field { to, x, symbol } if is_last(to) => {
                    plain_field(r.peek(x), r.peek(symbol).sexp())
                }
                _ => Value::EMPTY,
            };
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(super) fn jump(&mut self, target: rir::Ip) {
        self.ip = self.frame.code.ip(target);
    }

    pub(super) fn run(&mut self) -> Stop {
        loop {
            let flow = match feedback::is_watching() {
                true => self.run_watched(),
                false => self.run_frame::<false>(),
            };
            if let Err(stop) = flow {
                return stop;
            }
            self.top.make_top();
            crate::profile::catch_up();
            if pools().is_sweep_due() {
                pools().sweep(0);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn run_watched(&mut self) -> Flow {
        self.run_frame::<true>()
    }

    /// Returns after an instruction that may have changed the frame, or made objects.
    #[inline(always)]
    #[allow(clippy::collapsible_match, reason = "each instruction has one arm")]
    fn run_frame<const IS_WATCHED: bool>(&mut self) -> Flow {
        // One pointer, to the latest instruction, stays in a register where two would not.
        let (frame, r, mut latest) = (self.frame, self.registers(), self.ip.offset(-1));
        let before = |target: rir::Ip| frame.code.ip(target).offset(-1);
        macro_rules! scalars {
            ($to:expr, $a:expr, $b:expr, $compute:expr) => {
                if let Some(result) = $compute(r.peek($a), r.peek($b)) {
                    r.slot($to).set(result);
                    continue;
                }
            };
        }
        // A test mostly goes straight to a jump.
        macro_rules! test {
            ($to:expr, $truth:expr) => {{
                match *latest.offset(1).op() {
                    Op::JumpUnless { test, target } if test == Operand::owned($to) => {
                        latest = if $truth {
                            latest.offset(1)
                        } else {
                            before(target)
                        };
                    }
                    _ => r.slot($to).set(Value::logical($truth)),
                }
                continue;
            }};
        }
        macro_rules! leave {
            ($action:expr) => {{
                self.ip = latest.offset(1);
                return $action;
            }};
        }
        loop {
            if IS_WATCHED {
                self.ip = latest.offset(1);
                if !feedback::is_watching() {
                    return Ok(());
                }
                frame.watch(self.ip)?;
            }
            latest = latest.offset(1);
            let op = latest.op();
            match *op {
                Op::Move { to, from } => {
                    let value = r.peek(from);
                    if value.is_value() {
                        r.slot(to).set(r.take(from, value));
                        continue;
                    }
                }
                Op::Drop { slot } => {
                    clear(r.slot(slot));
                    continue;
                }
                Op::Load {
                    to,
                    variable,
                    keeps_missing,
                } => {
                    let value = r.peek(Operand::borrowed(variable));
                    let is_argument = value.tag() == tag::ARGUMENT;
                    let value = if is_argument {
                        force_at_once(r.slot(variable))
                    } else {
                        value
                    };
                    if !value.is_value() && is_argument && !keeps_missing {
                        leave!(self.force_parameter(r.slot(variable), r.slot(to)));
                    }
                    if !value.is_value() {
                        leave!(self.load(r.slot(to), variable, keeps_missing));
                    }
                    put(r.slot(to), value);
                    continue;
                }
                Op::Lookup { to, name, .. } => {
                    let value = frame.code.names[name as usize].cached(frame.search_start());
                    if value.is_value() {
                        put(r.slot(to), value);
                        continue;
                    }
                }
                Op::Store {
                    variable,
                    from,
                    is_boxed,
                } => {
                    let (value, old) = (r.peek(from), r.slot(variable).get());
                    if value.is_missing() {
                        leave!(self.execute(op));
                    }
                    if value.is_value() && old.is_value() {
                        r.slot(variable).set(
                            r.take(from, value)
                                .with_origin(old.origin() & origin::INDEX),
                        );
                        old.release();
                        continue;
                    }
                    if value.is_value() && frame.environment.get().is_none() {
                        let order = if old.tag() == tag::EMPTY {
                            frame.defined.replace(frame.defined.get() + 1)
                        } else {
                            old.origin()
                        };
                        r.slot(variable)
                            .set(r.take(from, value).with_origin(order & origin::INDEX));
                        continue;
                    }
                    if old.tag() == tag::CELL
                        && variables::set_cell_in_place(old.sexp(), value, is_boxed)
                    {
                        r.consume(from);
                        continue;
                    }
                }
                Op::Visible(is_visible) => {
                    r::set_visible(is_visible);
                    continue;
                }
                Op::Jump { target } => {
                    latest = before(target);
                    continue;
                }
                Op::JumpUnless { test, target } => {
                    if let Some(truth) = r.peek(test).as_flag() {
                        if !truth {
                            latest = before(target);
                        }
                        continue;
                    }
                }
                Op::Decide {
                    to,
                    from,
                    is_and,
                    target,
                } => {
                    if let Some(truth) = r.peek(from).as_flag() {
                        r.slot(to).set(Value::logical(truth));
                        if truth != is_and {
                            latest = before(target);
                        }
                        continue;
                    }
                }
                Op::Combine { to, from, is_and } => {
                    if let Some(truth) = r.peek(from).as_flag() {
                        if truth != is_and {
                            r.slot(to).set(Value::logical(truth));
                        }
                        continue;
                    }
                }
                Op::Checkpoint { index, target } => {
                    self.fuel -= 1;
                    if self.fuel >= 0
                        && !crate::profile::is_behind()
                        && !pools().is_sweep_due()
                        && !frame.code.counters[1 + index as usize].is_due(frame)
                    {
                        latest = before(target);
                        continue;
                    }
                }
                Op::StepFor {
                    state,
                    variable,
                    target,
                } => {
                    let (sequence, taken) = (r.slot(state).get(), r.slot(state.after(1)));
                    let (index, old) = (taken.get().bits as usize, r.slot(variable).get());
                    let next = super::iteration::next_number(sequence, index);
                    if next.is_unboxed_number() && old.is_unboxed_number() {
                        r.slot(variable)
                            .set(next.with_origin(old.origin() & origin::INDEX));
                    } else if old.tag() != tag::CELL
                        || !variables::set_cell_in_place(old.sexp(), next, false)
                    {
                        leave!(self.step_for(state, variable, target));
                    }
                    taken.set(Value::new(tag::EMPTY, index as u64 + 1));
                    latest = before(target);
                    continue;
                }

                Op::Add { to, a, b } => {
                    scalars!(to, a, b, |a, b| operators::ring(Operator::Add, a, b))
                }
                Op::Subtract { to, a, b } => {
                    scalars!(to, a, b, |a, b| operators::ring(Operator::Subtract, a, b))
                }
                Op::Multiply { to, a, b } => {
                    scalars!(to, a, b, |a, b| operators::ring(Operator::Multiply, a, b))
                }
                Op::Divide { to, a, b } => scalars!(to, a, b, operators::divide),
                Op::Compare { relation, to, a, b } => {
                    if let Some(truth) =
                        operators::compare(relation, r.peek(a), r.peek(b)).and_then(Value::as_flag)
                    {
                        test!(to, truth);
                    }
                }
                Op::Binary {
                    operator: Binary::Colon,
                    to,
                    a,
                    b,
                } => scalars!(to, a, b, operators::colon),
                Op::Binary { operator, to, a, b } => {
                    scalars!(to, a, b, |a, b| operators::other(operator, a, b))
                }
                Op::Unary {
                    operator: Unary::Not,
                    to,
                    a,
                } => {
                    if let Some(truth) = r.peek(a).as_flag() {
                        test!(to, !truth);
                    }
                }
                Op::Unary {
                    operator: Unary::IsNull,
                    to,
                    a,
                } => {
                    let value = r.peek(a);
                    if value.is_value() {
                        r.consume(a);
                        test!(to, value.is_null());
                    }
                }
                Op::Unary { operator, to, a } => {
                    let value = r.peek(a);
                    if let Some(result) = value
                        .is_value()
                        .then(|| operators::scalar_unary(operator, value))
                        .flatten()
                    {
                        r.finish(to, result, &[a]);
                        continue;
                    }
                }

                Op::Dispatch { x, .. } => {
                    let x = r.peek(x);
                    if x.is_value() && !x.has_class() {
                        continue;
                    }
                }
                Op::DispatchAssign { to, .. } => {
                    if !r.slot(to).get().has_class() {
                        continue;
                    }
                }
                Op::Element { bracket, to, x, i } => {
                    let element = plain_element(bracket, r.peek(x), r.peek(i).as_index());
                    if element.is_value() {
                        r.finish(to, element, &[x]);
                        continue;
                    }
                }
                Op::Cell {
                    bracket,
                    to,
                    x,
                    i,
                    j,
                } => {
                    let (matrix, indices) = (r.peek(x), [r.peek(i), r.peek(j)]);
                    let element =
                        plain_element(Bracket::Double, matrix, plain_cell(matrix, indices));
                    if element.is_unboxed_number()
                        && (bracket == Bracket::Double || matrix.kind() <= tag::DOUBLE)
                    {
                        r.finish(to, element, &[x]);
                        continue;
                    }
                }
                Op::SetElement {
                    bracket,
                    to,
                    value,
                    i,
                } => {
                    if frame.has_let_go(r.slot(to).get(), latest.offset(1)) {
                        leave!(self.execute(op));
                    }
                    if bracket == Bracket::Double
                        && set_list_element(r.slot(to).get(), r.peek(i).as_index(), r.peek(value))?
                    {
                        r.consume(value);
                        self.top.make_top();
                        continue;
                    }
                    if set_plain_element(r.slot(to).get(), r.peek(i).as_index(), r.peek(value)) {
                        continue;
                    }
                }
                Op::SetCell {
                    to, value, i, j, ..
                } => {
                    let matrix = r.slot(to).get();
                    if !frame.has_let_go(matrix, latest.offset(1))
                        && set_plain_element(
                            matrix,
                            plain_cell(matrix, [r.peek(i), r.peek(j)]),
                            r.peek(value),
                        )
                    {
                        continue;
                    }
                }
                Op::StartAssign {
                    to,
                    variable,
                    target,
                } => {
                    let value = variables::assigned_value(r.slot(variable).get());
                    if value
                        .as_object()
                        .is_some_and(|x| !x.has(layout::SHARED) || x.kind() == kind::ENVIRONMENT)
                    {
                        put(r.slot(to), value);
                        latest = before(target);
                        continue;
                    }
                }

                Op::Function {
                    to,
                    variable: variable @ Slot(1..),
                    ..
                } => {
                    let found = r.peek(Operand::borrowed(variable));
                    let found = if found.tag() == tag::ARGUMENT {
                        force_at_once(r.slot(variable))
                    } else {
                        found
                    };
                    if found
                        .as_object()
                        .is_some_and(|object| object.is_function() && !object.has(layout::TRACE))
                    {
                        put(r.slot(to), found);
                        continue;
                    }
                }
                Op::Function { to, name, .. } => {
                    let found = frame.code.names[name as usize].cached(frame.search_start());
                    if found
                        .as_object()
                        .is_some_and(|object| object.is_function() && !object.has(layout::TRACE))
                    {
                        put(r.slot(to), found);
                        continue;
                    }
                }
                Op::GuardBase {
                    name,
                    variable: Slot(0),
                    ..
                } => {
                    if frame.code.names[name as usize].is_known_as_base(frame.search_start()) {
                        continue;
                    }
                }
                Op::Call { to, function, call } => {
                    leave!(self.call(r.slot(to), r.slot(function), call))
                }
                Op::Apply { to, call } => {
                    self.ip = latest.offset(1);
                    if !self.apply_at_once(to, &frame.code.calls[call as usize])? {
                        return self.apply(to, call);
                    }
                    crate::profile::catch_up();
                    self.top.make_top();
                    continue;
                }
                Op::Field { to, x, symbol } => {
                    let found = plain_field(r.peek(x), r.peek(symbol).sexp());
                    if !found.is_value() {
                        leave!(self.field(to, x, symbol));
                    }
                    r.finish(to, found, &[x]);
                    continue;
                }
                Op::SetField { to, value, symbol } => {
                    if set_plain_field(r.slot(to).get(), r.peek(symbol).sexp(), r.peek(value))? {
                        r.consume(value);
                        self.top.make_top();
                        continue;
                    }
                }
                Op::Unshare { slot } => {
                    if r.slot(slot)
                        .get()
                        .as_object()
                        .is_none_or(|x| x.references() <= 2 || x.kind() == kind::ENVIRONMENT)
                    {
                        continue;
                    }
                }
                Op::CheckFunction { slot } => {
                    if r.slot(slot)
                        .get()
                        .as_object()
                        .is_some_and(Sexp::is_function)
                    {
                        continue;
                    }
                }
                Op::StepMap {
                    state,
                    variable,
                    target,
                } => leave!(self.step_map(state, variable, target)),
                Op::Collect {
                    state,
                    from,
                    template,
                } => {
                    if collect_plain(
                        r.slots.after(state.0 as usize),
                        r.peek(from),
                        r.peek(template),
                    )? {
                        r.consume(from);
                        self.top.make_top();
                        continue;
                    }
                }
                Op::Return { from, is_visible } => leave!(self.leave(from, is_visible)),
                Op::EndThunk { from, is_visible } => leave!(self.end_thunk(from, is_visible)),
                _ => {}
            }
            leave!(self.execute(op));
        }
    }
}
