//! Calling R's primitives. R's own function is the general form of each. A row in `table` says when it
//! can be called without frames, and may have Rust do its commonest cases.

mod attributes;
mod draws;
mod frames;
mod numbers;
mod setters;
mod table;
mod text;
mod vectors;
mod view;

use std::ffi::{CStr, c_char};

use rir::{Binary, Bracket, Callee, Id, Relation, Slot, Unary};
use smallvec::SmallVec;

use super::code::{CallSite, MOST_OPERANDS};
use super::dispatch::Choice;
use super::heap::ListBuilder;
use super::operators::{Operator, apply_binary, apply_unary};
use super::value::{Place, Value};
use super::{Flow, Vm, answer, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
pub use view::View;

pub struct Primitive {
    pub object: Sexp,
    name: Sexp,
    pub function: unsafe extern "C" fn(),
    /// `None` if the function decides.
    pub is_visible: Option<bool>,
    /// Whether it may call the closures that it is given, or that its caller has.
    pub calls_back: bool,
    draws: bool,
    locks: bool,
    reach: Reach,
    native: Option<Native>,
}

/// When a primitive may run R code, or look at the frames.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Never,
    /// If an argument has a class.
    Classes,
    /// If an argument has a class, or an element of one that is a list has. Rust's function checks that.
    Elements,
    /// If its first argument has a method for it.
    Generic,
    /// If an argument has a method for it, or for the group `Ops`.
    Operator,
    Always,
}

/// `None` leaves the call to R, and nothing has then happened.
#[derive(Clone, Copy)]
enum Native {
    /// It takes arguments that have no names.
    Values(fn(&[Value]) -> Attempt<Option<Value>>),
    Named(fn(&Operands) -> Attempt<Option<Value>>),
    /// It puts its result in the temporary, or pushes a frame that will. It says whether it has.
    Control(fn(&mut Vm, Place, &[Value]) -> Flow<bool>),
}

/// A call's values, which no temporary counts any more.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub values: &'a [Value],
    /// Empty if none has a name.
    pub names: &'a [Sexp],
    pub call: Sexp,
    /// False where the default method is wanted.
    pub dispatches: bool,
}

type Few<T> = SmallVec<[T; 8]>;

/// By their place in R's table.
pub struct Primitives {
    rows: Vec<Option<Primitive>>,
    operators: Vec<(Operator, usize)>,
    unary: Vec<(Unary, usize)>,
}

/// A row of R's table.
#[repr(C)]
struct Row {
    name: *const c_char,
    function: unsafe extern "C" fn(),
    code: i32,
    /// Its digits say whether the result is visible, whether it is internal, and whether it is a builtin.
    evaluation: i32,
    arity: i32,
    syntax: [i32; 3],
}

unsafe extern "C" {
    static R_FunTab: Row;
}

/// A list with more elements is not searched for ones that have a class.
const LONGEST_SEARCHED: usize = 64;

fn offset(function: Sexp) -> usize {
    function.read::<u32>(layout::CAR) as usize
}

impl Primitives {
    /// `None` if R's table is not laid out as expected.
    pub fn read() -> Attempt<Option<Self>> {
        // SAFETY: The caller gives an index in the table, whose last row has no name.
        let row = |index: usize| unsafe { &*(&raw const R_FunTab).add(index) };
        // SAFETY: A row's name is a C string. The first row starts where the table does, in any layout.
        let name = |row: &Row| unsafe { CStr::from_ptr(row.name) }.to_string_lossy();
        let has_small_numbers =
            |row: &Row| (0..300).contains(&row.evaluation) && (-1..30).contains(&row.arity);
        if name(row(0)) != "if" || !(0..3).all(|index| has_small_numbers(row(index))) {
            return Ok(None);
        }
        let (known, mut rows) = (table::rows(), Vec::new());
        for (index, row) in (0..)
            .map(row)
            .take_while(|row| !row.name.is_null())
            .enumerate()
        {
            let (text, is_internal) = (name(row), row.evaluation / 10 % 10 == 1);
            let name = r::symbol(&text)?;
            let object = if is_internal { name.tag() } else { name.cdr() };
            let (reach, native) = known.get(&*text).copied().unwrap_or((Reach::Always, None));
            let is_own =
                matches!(object.kind(), kind::BUILTIN | kind::SPECIAL) && offset(object) == index;
            rows.push(is_own.then(|| Primitive {
                object,
                name,
                function: row.function,
                is_visible: (row.evaluation < 200).then_some(row.evaluation < 100),
                calls_back: table::CALLING_BACK.contains(&&*text),
                draws: table::DRAWING.contains(&&*text),
                locks: text.starts_with("lock"),
                reach,
                native,
            }));
        }
        let find = |name: &str| {
            let is_named = |row: &Primitive| row.name.print_name().bytes() == name.as_bytes();
            rows.iter()
                .position(|row| row.as_ref().is_some_and(is_named))
        };
        let maths = (0..)
            .zip(gnur::MATH1_FUNCTIONS)
            .map(|(index, name)| (Unary::Math(index), name));
        let unary = UNARY
            .into_iter()
            .chain(maths)
            .map(|(operator, name)| Some((operator, find(name)?)));
        let operators = OPERATORS
            .into_iter()
            .map(|(operator, name)| Some((operator, find(name)?)));
        let has_subscripts = [".subset", ".subset2", "[<-", "[[<-"]
            .into_iter()
            .all(|name| find(name).is_some());
        let (unary, operators) = (
            unary.collect::<Option<_>>(),
            operators.collect::<Option<_>>(),
        );
        Ok(unary
            .zip(operators)
            .filter(|_| has_subscripts)
            .map(|(unary, operators)| Self {
                rows,
                operators,
                unary,
            }))
    }

    #[inline]
    pub fn of(&self, function: Sexp) -> Option<&Primitive> {
        let is_primitive = matches!(function.kind(), kind::BUILTIN | kind::SPECIAL);
        self.rows
            .get(is_primitive.then(|| offset(function))?)?
            .as_ref()
    }

    /// One of those that `read` has found.
    pub fn named(&self, name: Sexp) -> &Primitive {
        let mut rows = self.rows.iter().flatten();
        self.of(name.cdr())
            .or_else(|| rows.find(|row| row.name == name))
            .expect("R has it")
    }

    pub fn of_operator(&self, operator: Operator) -> &Primitive {
        self.at(self
            .operators
            .iter()
            .find(|row| row.0 == operator)
            .map(|row| row.1))
    }

    pub fn of_unary(&self, operator: Unary) -> &Primitive {
        self.at(self
            .unary
            .iter()
            .find(|row| row.0 == operator)
            .map(|row| row.1))
    }

    fn at(&self, index: Option<usize>) -> &Primitive {
        index
            .and_then(|index| self.rows[index].as_ref())
            .expect("`read` has found it")
    }

    /// Whether it is a primitive that evaluates each argument, once no method has been chosen.
    pub fn is_strict(&self, function: Sexp) -> bool {
        self.of(function)
            .is_some_and(|row| function.kind() == kind::BUILTIN || row.subscript().is_some())
    }
}

#[rustfmt::skip]
const OPERATORS: [(Operator, &str); 16] = {
    use {Binary::*, Operator::*, Relation::*};
    [
        (Add, "+"), (Subtract, "-"), (Multiply, "*"), (Divide, "/"), (Other(Power), "^"), (Other(Modulo), "%%"),
        (Other(Quotient), "%/%"), (Other(And), "&"), (Other(Or), "|"), (Other(Colon), ":"), (Compare(Eq), "=="),
        (Compare(Ne), "!="), (Compare(Lt), "<"), (Compare(Le), "<="), (Compare(Ge), ">="), (Compare(Gt), ">"),
    ]
};

#[rustfmt::skip]
const UNARY: [(Unary, &str); 8] = [
    (Unary::Minus, "-"), (Unary::Plus, "+"), (Unary::Not, "!"), (Unary::Sqrt, "sqrt"), (Unary::Exp, "exp"),
    (Unary::Log, "log"), (Unary::SeqLen, "seq_len"), (Unary::SeqAlong, "seq_along"),
];

impl Primitive {
    /// Rust's answer for values without a class, if that has no effect.
    pub fn foresee(&self, values: &[Value]) -> Attempt<Option<Value>> {
        let Primitives {
            operators, unary, ..
        } = &world().primitives;
        let index = offset(self.object);
        match (values, self.native) {
            _ if self.draws || self.name.print_name().bytes().ends_with(b"<-") => Ok(None),
            (&[x], None) => unary
                .iter()
                .find(|row| row.1 == index)
                .map_or(Ok(None), |row| apply_unary(row.0, x)),
            (&[a, b], None) => operators
                .iter()
                .find(|row| row.1 == index)
                .map_or(Ok(None), |row| apply_binary(row.0, a, b)),
            (_, Some(Native::Values(native))) => native(values),
            (_, Some(Native::Named(native))) => native(&Operands {
                values,
                names: &[],
                call: Sexp::null(),
                dispatches: true,
            }),
            _ => Ok(None),
        }
    }

    fn subscript(&self) -> Option<Callee> {
        let symbols = &world().symbols;
        let rows = [
            (symbols.brackets, Callee::Subset(Bracket::Single)),
            (symbols.double_brackets, Callee::Subset(Bracket::Double)),
            (symbols.set_brackets, Callee::Subassign(Bracket::Single)),
            (
                symbols.set_double_brackets,
                Callee::Subassign(Bracket::Double),
            ),
        ];
        rows.into_iter()
            .find(|row| row.0 == self.name)
            .map(|row| row.1)
    }
}

impl Operands<'_> {
    pub fn named(&self) -> impl Iterator<Item = (Sexp, Value)> + Clone {
        let name = |index: usize| self.names.get(index).copied().unwrap_or_else(Sexp::null);
        self.values
            .iter()
            .enumerate()
            .map(move |(index, &value)| (name(index), value))
    }

    /// The arguments for a primitive. A special one evaluates them, so code must then be `quoted`.
    pub fn list(&self, is_quoted: bool) -> Attempt<Sexp> {
        let (heap, mut list) = (&world().heap, ListBuilder::new());
        for (name, value) in self.named() {
            let mut object = heap.boxed(value)?;
            if is_quoted && super::calls::is_code(object) {
                object = heap.forced_promise(object, value)?;
            }
            list.push(heap.uncounted_cell(object, Sexp::null(), name)?);
        }
        Ok(list.finish())
    }

    fn has_class_among_elements(&self) -> bool {
        let has_class = |list: Sexp| {
            let is_deep = |item: &Sexp| {
                item.is_object()
                    || !item.is_null() && (!item.is_vector() || item.kind() == kind::LIST)
            };
            list.has(layout::ALTREP)
                || list.length() > LONGEST_SEARCHED
                || list.items().iter().any(is_deep)
        };
        let is_deep = |object: Sexp| {
            if object.kind() == kind::LIST {
                has_class(object)
            } else {
                !object.is_null() && !object.is_vector()
            }
        };
        self.values
            .iter()
            .filter_map(|value| value.as_object())
            .any(is_deep)
    }
}

impl Vm {
    /// Has Rust do a call whose arguments need no dispatch, and says whether it has.
    #[inline]
    pub(super) fn apply_at_once(&mut self, to: Slot, site: &CallSite) -> Attempt<bool> {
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

    pub(super) fn apply(&mut self, to: Slot, call: Id) -> Flow {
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
            call: self.own_call(),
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
    pub(super) fn apply_primitive(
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
    pub(super) fn dispatch_or_ask(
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
        let (first, others) = (operands.values[0], &operands.values[1..]);
        let is_ordinary = |value: &Value| {
            value
                .as_object()
                .is_none_or(|object| !object.has(layout::S4))
        };
        let choice = match primitive.reach {
            _ if !operands.values.iter().all(is_ordinary) => Choice::ForR,
            Reach::Generic
                if others.iter().any(|value| value.has_class()) && !first.has_class() =>
            {
                Choice::ForR
            }
            // c() drops these before it calls a method.
            Reach::Generic
                if primitive.name == world().symbols.c
                    && others.iter().any(|value| value.is_null()) =>
            {
                Choice::ForR
            }
            Reach::Generic | Reach::Operator if is_passed_by() => Choice::Default,
            Reach::Generic => self.choose_for_primitive(primitive.name, first)?,
            Reach::Operator if others.len() < 2 => {
                self.choose_for_operator(primitive.name, operands.values)?
            }
            _ => Choice::ForR,
        };
        Ok(match choice {
            Choice::Default => Some(
                !others.iter().any(|value| value.has_class()) || primitive.reach == Reach::Operator,
            ),
            Choice::Method(method)
                if primitive.reach == Reach::Generic
                    && self.dispatch_primitive(to, method, operands)? =>
            {
                None
            }
            Choice::Method(method)
                if primitive.reach == Reach::Operator
                    && self.dispatch_operator(to, method, operands)? =>
            {
                None
            }
            _ => Some(false),
        })
    }

    fn ask_to_apply(
        &mut self,
        to: Place,
        primitive: &'static Primitive,
        operands: &Operands,
        is_default: bool,
    ) -> Flow {
        let runs_code = match primitive.reach {
            Reach::Never => false,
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
            super::backtrace::notice_rprof(operands);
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
        if primitive.name == world().symbols.cat
            && let Some(joined) = text::joined_for_cat(operands.values)?
        {
            list.set_car(joined.sexp());
        }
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
