//! Reading and assigning variables, and finding functions.

use gnur::Instr;
use rir::{Id, Input, Operand, Slot};

use super::formal::slots::{Field, value_of_field};
use super::frame::{Argument, Frame, Role, reserved};
use super::heap::{keep, set_car, set_item};
use super::lookup::{is_removed, is_searched_globally, stored_in, value_of};
use super::promises::Delivery;
use super::requests::Then;
use super::value::{Place, Value, origin, tag};
use super::{Flow, Vm, put, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// Assigns to a binding where that takes no new object, and says whether it has. Unless the value
/// `is_boxed`, the binding holds a number itself, as R's VM would have it.
#[inline(always)]
pub fn set_cell_in_place(cell: Sexp, value: Value, is_boxed: bool) -> bool {
    // A binding that has been removed is locked.
    if cell.has(layout::ACTIVE | layout::LOCKED | layout::MISSING) {
        return false;
    }
    let held = (cell.header() >> layout::UNBOXED_SHIFT) as u32;
    if !value.is_unboxed_number() {
        return held == 0 && value.as_object() == Some(cell.car());
    }
    if held == value.tag() && !is_boxed {
        // SAFETY: The cell is marked as holding a number of this type.
        unsafe { cell.write(layout::CAR, value.bits) };
        return true;
    }
    let is_own_box = |old: Sexp| Value::of(old).tag() == value.tag() && old.references() == 1;
    if held == 0 && is_boxed && is_own_box(cell.car()) {
        // SAFETY: It is a scalar of this type, and has a whole word for it.
        unsafe { cell.car().write(layout::DATA, value.bits) };
        return true;
    }
    false
}

fn is_writable(cell: Sexp) -> bool {
    !cell.has(layout::ACTIVE | layout::LOCKED | layout::ASSIGNMENT_PENDING)
}

/// Has a binding hold a number itself.
fn set_unboxed(cell: Sexp, number: Value) {
    if !cell.has(!0 << layout::UNBOXED_SHIFT) {
        cell.car().release();
    }
    cell.set_bits(
        layout::MISSING | !0 << layout::UNBOXED_SHIFT,
        u64::from(number.tag()) << layout::UNBOXED_SHIFT,
    );
    // SAFETY: The cell has just been marked as holding one.
    unsafe { cell.write(layout::CAR, number.bits) };
}

/// A variable's value if it was assigned, and is not a promise's or a default.
#[inline(always)]
pub fn assigned_value(variable: Value) -> Value {
    match variable.tag() {
        tag::CELL
            if stored_in(variable.sexp()).is_some_and(|held| held.kind() == kind::PROMISE) =>
        {
            Value::EMPTY
        }
        tag::CELL => Value::in_cell(variable.sexp()),
        _ if variable.origin() & !origin::INDEX != 0 => Value::EMPTY,
        tag => Value::new(tag, variable.bits),
    }
}

/// Assigns to a binding that any value may be assigned to, and says whether it is one.
#[inline]
pub fn set_binding(binding: Sexp, value: Value) -> Attempt<bool> {
    if binding.kind() == kind::SYMBOL || binding.has(layout::ACTIVE | layout::LOCKED) {
        return set_typed_field(binding, value);
    }
    set_car(keep(binding), world().heap.boxed(value)?);
    binding.set_bits(layout::MISSING, 0);
    Ok(true)
}

/// Gives an environment a variable that it lacks, and says whether it has. R must see to its cache of
/// global variables, and to a table that is getting full.
fn add_binding(environment: Sexp, symbol: Sexp, value: Sexp) -> Attempt<bool> {
    let (heap, table) = (&world().heap, environment.tag());
    if table.is_null() {
        let cell = heap.node(kind::PAIRLIST, value, environment.car(), symbol)?;
        set_car(environment, cell);
    } else {
        let (size, used) = (table.length(), table.true_length());
        if is_searched_globally(environment) || (used + 1) * 5 > size * 4 {
            return Ok(false);
        }
        let index = table.bucket(symbol.print_name());
        let chain = table.items()[index];
        set_item(
            table,
            index,
            heap.node(kind::PAIRLIST, value, chain, symbol)?,
        );
        // R counts each new variable, whether or not its chain is new.
        // SAFETY: A table of variables has its count there.
        unsafe { table.write(layout::CAPACITY, used + 1) };
    }
    environment.set_bits(symbol.header() & layout::SPECIAL_SYMBOL, 0);
    Ok(true)
}

#[cold]
fn set_typed_field(binding: Sexp, value: Value) -> Attempt<bool> {
    match Field::behind(binding).filter(|_| !binding.has(layout::LOCKED)) {
        Some(field) if field.takes(value)? => set_binding(field.binding, value),
        _ => Ok(false),
    }
}

impl Frame {
    /// A variable's slot, linked to its binding if the frame has an environment with one.
    pub fn variable(&self, variable: Slot) -> Value {
        let (slot, value) = (self.slot(variable), self.slot(variable).get());
        let is_unlinked =
            value.tag() == tag::EMPTY || value.tag() == tag::CELL && is_removed(value.sexp());
        if let Some(environment) = self.environment.get().filter(|_| is_unlinked) {
            let binding = environment
                .binding(self.code.variable_name(variable))
                .map(|found| found.cell());
            let cell = binding
                .filter(|cell| cell.kind() != kind::SYMBOL && cell.tag() != ffi::R_SeedsSymbol);
            slot.set(cell.map_or(Value::EMPTY, |cell| Value::new(tag::CELL, cell.word())));
        }
        slot.get()
    }

    /// Where `<<-` starts to look.
    pub fn outer_scope(&self) -> Sexp {
        match self.environment.get() {
            Some(environment) if environment != ffi::R_EmptyEnv => environment.parent(),
            _ => self.enclosure,
        }
    }
}

impl Vm {
    /// The values of operands, without references of their own.
    #[inline(always)]
    pub(super) fn fetch<const N: usize>(&mut self, operands: [Operand; N]) -> Attempt<[Value; N]> {
        let registers = self.registers();
        let (mut values, mut are_values) = ([Value::EMPTY; N], true);
        for index in 0..N {
            values[index] = registers.peek(operands[index]);
            are_values &= values[index].is_value();
        }
        if !are_values {
            for (value, operand) in values.iter_mut().zip(operands) {
                *value = self.fetch_in_turn(operand)?;
            }
        }
        Ok(values)
    }

    /// R has changed a variable from outside, as by removing it, so reading any may run code.
    #[cold]
    pub(super) fn fetch_in_turn(&mut self, operand: Operand) -> Attempt<Value> {
        match self.registers().peek(operand).tag() {
            tag::EMPTY => _ = self.frame.variable(operand.slot()),
            tag::CLOSURE => _ = self.environment_of(self.frame)?,
            _ => {}
        }
        let mut value = self.registers().peek(operand);
        if !value.is_value() {
            let symbol = self.frame.code.variable_name(operand.slot());
            let (environment, code) = (
                self.expose()?,
                self.reading(symbol, operand.keeps_missing())?,
            );
            value = self.evaluate(code, environment)?;
        }
        if value.tag() >= tag::STRING {
            keep(value.sexp());
        }
        Ok(value)
    }

    /// Reads a variable whose slot has no value.
    pub(super) fn load(&mut self, to: Place, variable: Slot, keeps_missing: bool) -> Flow {
        let (frame, slot) = (self.frame, self.frame.slot(variable));
        if slot.get().tag() == tag::ARGUMENT && !keeps_missing {
            return self.force_parameter(slot, to);
        }
        if slot.get().tag() == tag::CLOSURE {
            self.environment_of(frame)?;
        }
        let (symbol, value) = (frame.code.variable_name(variable), frame.variable(variable));
        match value.tag() {
            tag::CELL => self.read_binding(to, value.sexp(), symbol, keeps_missing),
            tag::EMPTY => {
                let binding = r::find(symbol, frame.scope()).map(|found| found.0.cell());
                self.read_found(to, binding, symbol, keeps_missing)
            }
            tag::MISSING | tag::ARGUMENT | tag::DEFAULT if keeps_missing => {
                match super::missing::is_missing_where_read(frame, variable) {
                    Some(true) => put(to, Value::object(ffi::R_MissingArg)),
                    Some(false) => self.load(to, variable, false)?,
                    None => self.ask_to_read(to, symbol, true)?,
                }
                Ok(())
            }
            tag::DEFAULT => self.force_default(variable, Delivery::to(to)),
            _ => self.ask_to_read(to, symbol, keeps_missing),
        }
    }

    pub(super) fn lookup(&mut self, to: Place, name: Id, keeps_missing: bool) -> Flow {
        let (frame, name) = (self.frame, &self.frame.code.names[name as usize]);
        frame.check_head();
        let start = match frame
            .dispatch
            .get()
            .filter(|_| frame.environment.get().is_none())
        {
            _ if !name.is_of_dispatch => frame.search_start(),
            Some(dispatch) if name.symbol == world().symbols.generic_variable => {
                put(to, Value::string(dispatch.generic.print_name()));
                return Ok(());
            }
            _ => self.environment_of(frame)?,
        };
        self.read_found(to, name.find(start, false), name.symbol, keeps_missing)
    }

    fn read_found(
        &mut self,
        to: Place,
        binding: Option<Sexp>,
        symbol: Sexp,
        keeps_missing: bool,
    ) -> Flow {
        match binding.filter(|_| symbol != ffi::R_SeedsSymbol) {
            Some(binding) => self.read_binding(to, binding, symbol, keeps_missing),
            None => self.ask_to_read(to, symbol, keeps_missing),
        }
    }

    fn read_binding(
        &mut self,
        to: Place,
        binding: Sexp,
        symbol: Sexp,
        keeps_missing: bool,
    ) -> Flow {
        let value = value_of_field(binding);
        if value.is_value() {
            put(to, value);
            return Ok(());
        }
        let may_be_missing = |promise: &Sexp| {
            keeps_missing && super::missing::is_promise_missing(*promise, 0) != Some(false)
        };
        match stored_in(binding) {
            Some(held) if held == ffi::R_MissingArg && keeps_missing => {
                put(to, Value::object(held))
            }
            Some(promise) if promise.kind() == kind::PROMISE && !may_be_missing(&promise) => {
                self.force_promise(promise, Delivery::to(to))?;
            }
            _ => self.ask_to_read(to, symbol, keeps_missing)?,
        }
        Ok(())
    }

    pub(super) fn ask_to_read(&mut self, to: Place, symbol: Sexp, keeps_missing: bool) -> Flow {
        self.expose()?;
        let code = self.reading(symbol, keeps_missing)?;
        self.ask_to_evaluate(code, Then::Put(to, None))
    }

    /// The code with which R reads a variable.
    fn reading(&mut self, symbol: Sexp, keeps_missing: bool) -> Attempt<Sexp> {
        // The error for a missing argument has a class that tells R's interpreter from its VM.
        if !keeps_missing && self.frame.code.is_interpreted() {
            return Ok(symbol);
        }
        self.snippet(|snippet| {
            let name = snippet.constant(symbol);
            snippet.emit(match (symbol.has(layout::DOT), keeps_missing) {
                (false, false) => Instr::GetVar { name },
                (false, true) => Instr::GetVarMissOk { name },
                (true, false) => Instr::DdVal { name },
                (true, true) => Instr::DdValMissOk { name },
            });
            Ok(())
        })
    }

    pub(super) fn lookup_outer(&mut self, to: Place, name: Id) -> Flow {
        let (name, outer) = (
            &self.frame.code.names[name as usize],
            self.frame.outer_scope(),
        );
        let binding = name
            .find(outer, false)
            .filter(|_| name.symbol != ffi::R_SeedsSymbol);
        let mut value = binding.map_or(Value::EMPTY, value_of_field);
        if !value.is_value() {
            self.expose()?;
            value = self.evaluate(name.symbol, outer)?;
        }
        // Only a variable's own value may be changed in place, and not that of its promise.
        if binding
            .and_then(stored_in)
            .is_none_or(|held| held.kind() == kind::PROMISE)
        {
            value = value.as_object().map_or(Ok(value), |object| {
                world().heap.shallow_copy(object).map(Value::of)
            })?;
        }
        put(to, value);
        Ok(())
    }

    pub(super) fn store(&mut self, variable: Slot, value: Value, is_boxed: bool) -> Attempt<()> {
        let (frame, slot) = (self.frame, self.frame.slot(variable));
        // A variable that holds the empty symbol is missing, which only a binding can show.
        if value.is_missing() {
            self.environment_of(frame)?;
        }
        let (old, symbol) = (frame.variable(variable), frame.code.variable_name(variable));
        match (old.tag(), frame.environment.get()) {
            (tag::EMPTY, None) => {
                slot.set(
                    value
                        .retained()
                        .with_origin(frame.defined.replace(frame.defined.get() + 1)),
                );
            }
            (_, None) => {
                slot.set(value.retained().with_origin(old.origin() & origin::INDEX));
                old.release();
            }
            (tag::CELL, _) if !is_boxed && value.is_unboxed_number() && is_writable(old.sexp()) => {
                set_unboxed(old.sexp(), value);
            }
            (tag::CELL, _) if symbol != ffi::R_SeedsSymbol && set_binding(old.sexp(), value)? => {}
            (_, Some(environment)) => {
                let (is_passed_by, head) = (frame.search_start() != environment, environment.car());
                self.define(environment, symbol, value)?;
                let cell = frame.variable(variable);
                if is_passed_by
                    && cell.tag() == tag::CELL
                    && cell.bits == environment.car().word()
                    && cell.sexp().cdr() == head
                {
                    frame.slot(reserved::HEAD).set(Value::kept(cell.sexp()));
                }
            }
        }
        Ok(())
    }

    pub(super) fn store_outer(&mut self, name: Id, value: Value) -> Attempt<()> {
        let (name, outer) = (
            &self.frame.code.names[name as usize],
            self.frame.outer_scope(),
        );
        let binding = name
            .find(outer, false)
            .filter(|_| name.symbol != ffi::R_SeedsSymbol);
        if binding.map_or(Ok(false), |binding| set_binding(binding, value))? {
            return Ok(());
        }
        let assigned = self.run_snippet(|snippet| {
            let name = snippet.constant(name.symbol);
            snippet.operand(value)?.emit(Instr::SetVar2 { name });
            Ok(())
        });
        assigned.map(drop)
    }

    /// Assigns a variable in an environment itself.
    pub(super) fn define(&mut self, environment: Sexp, symbol: Sexp, value: Value) -> Attempt<()> {
        let heap = &world().heap;
        let binding = environment.binding(symbol).map(|found| found.cell());
        let is_ordinary = symbol != ffi::R_SeedsSymbol && environment != ffi::R_EmptyEnv;
        if is_ordinary && binding.map_or(Ok(false), |binding| set_binding(binding, value))? {
            return Ok(());
        }
        let is_base = environment == ffi::R_BaseEnv || environment == ffi::R_BaseNamespace;
        let cannot_fail =
            is_ordinary && binding.is_none() && !is_base && !environment.has(layout::LOCKED);
        let value = heap.boxed(value)?;
        heap.note_binding(symbol);
        if cannot_fail && add_binding(environment, symbol, value)? {
            return Ok(());
        }
        if !cannot_fail {
            self.expose()?;
        }
        r::define(symbol, value, environment)?;
        if !cannot_fail || is_searched_globally(environment) {
            heap.note_definition();
        }
        heap.notice_collection()
    }

    pub(super) fn function(&mut self, to: Place, name: Id, variable: Slot) -> Flow {
        match self.find_function(name, variable)? {
            Found::Later => {}
            Found::Function(function) if !function.has(layout::TRACE) => {
                put(to, Value::object(function))
            }
            _ => {
                let symbol = self.frame.code.names[name as usize].symbol;
                // R's interpreter names the whole call in its error.
                if self.location().expression.is_none()
                    && r::find_function(symbol, self.expose()?).is_none()
                {
                    return self.ask_to_evaluate(self.own_call(), Then::Nothing);
                }
                self.ask_snippet(to, |snippet| {
                    // Under an open call's two lists of arguments is its function.
                    let name = snippet.constant(symbol);
                    snippet
                        .emit(Instr::GetFun { name })
                        .emit(Instr::Pop)
                        .emit(Instr::Pop);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn guard_base(
        &mut self,
        to: Place,
        name: Id,
        variable: Slot,
        target: rir::Ip,
    ) -> Flow {
        let (frame, next, call) = (self.frame, self.ip, self.own_call());
        let symbol = frame.code.names[name as usize].symbol;
        match self.find_function(name, variable)? {
            Found::Later => Ok(()),
            Found::Function(function) if value_of(symbol) == Value::object(function) => Ok(()),
            _ => {
                let is_own = frame.role == Role::Code && frame.code.source == call;
                let code = if is_own {
                    None
                } else {
                    frame.code.nested(next, Input::Code)?
                };
                if let Some(code) = code {
                    let environment = self.environment_of(frame)?;
                    self.jump(target);
                    return self.run_code(code, environment, Role::Code, Some(to));
                }
                let asked = self.ask_to_evaluate(call, Then::Put(to, None));
                self.jump(target);
                asked
            }
        }
    }

    fn find_function(&mut self, name: Id, variable: Slot) -> Flow<Found> {
        let frame = self.frame;
        if variable.0 != 0 && frame.slot(variable).get().tag() == tag::CLOSURE {
            self.environment_of(frame)?;
        }
        let own = if variable.0 == 0 {
            Value::EMPTY
        } else {
            frame.variable(variable)
        };
        let binding = match own.tag() {
            tag::OBJECT if own.sexp().is_function() => return Ok(Found::Function(own.sexp())),
            tag::ARGUMENT => {
                self.force(
                    Argument::behind(own),
                    Delivery::AGAIN.caching_in(frame.slot(variable)),
                )?;
                return Ok(Found::Later);
            }
            tag::DEFAULT => {
                self.force_default(variable, Delivery::AGAIN)?;
                return Ok(Found::Later);
            }
            tag::MISSING => None,
            tag::CELL
                if Value::in_cell(own.sexp())
                    .as_object()
                    .is_some_and(Sexp::is_function) =>
            {
                Some(own.sexp())
            }
            _ => {
                frame.check_head();
                let start =
                    if own.tag() == tag::CELL || frame.code.names[name as usize].is_of_dispatch {
                        frame.scope()
                    } else {
                        frame.search_start()
                    };
                frame.code.names[name as usize].find(start, true)
            }
        };
        let Some(binding) = binding else {
            return Ok(Found::ByR);
        };
        if let Some(function) = value_of(binding).as_object() {
            // R notes for itself that nothing hides it, and keeps that up to date.
            if binding.kind() == kind::SYMBOL
                && !binding.has(layout::FOUND_IN_BASE)
                && frame.search_start() == ffi::R_GlobalEnv
                && r::find(binding, ffi::R_GlobalEnv).is_some_and(|found| found.0.cell() == binding)
            {
                world().heap.adopt(r::eval(binding, ffi::R_GlobalEnv))?;
            }
            return Ok(Found::Function(function));
        }
        match stored_in(binding).filter(|held| held.kind() == kind::PROMISE) {
            Some(promise) => self
                .force_promise(promise, Delivery::AGAIN)
                .map(|()| Found::Later),
            None => Ok(Found::ByR),
        }
    }

    pub(super) fn check_function(&mut self, slot: Place) -> Attempt<()> {
        if slot.get().as_object().is_some_and(Sexp::is_function) {
            return Ok(());
        }
        self.run_snippet(|snippet| {
            snippet
                .operand(slot.get())
                .map(|snippet| _ = snippet.emit(Instr::CheckFun))
        })?;
        unreachable!("R raises an error")
    }

    /// A closure that goes straight into a new variable is not made until something reads that.
    pub(super) fn closure(&mut self, to: Slot, parts: Sexp) -> Attempt<()> {
        let frame = self.frame;
        if let &rir::Op::Store { variable, from, .. } = self.ip.op()
            && from == Operand::owned(to)
            && frame.environment.get().is_none()
            && frame.slot(variable).get().tag() == tag::EMPTY
        {
            let order = frame.defined.replace(frame.defined.get() + 1);
            frame
                .slot(variable)
                .set(Value::new(tag::CLOSURE, parts.word()).with_origin(order));
            self.ip = self.ip.offset(1);
            return Ok(());
        }
        put(
            frame.slot(to),
            Value::object(super::environments::make_closure(
                parts,
                self.environment_of(frame)?,
            )?),
        );
        Ok(())
    }
}

enum Found {
    Function(Sexp),
    /// A promise is being forced, and the instruction will then run again.
    Later,
    /// It is an error, an active binding or in a table that only R can search.
    ByR,
}
