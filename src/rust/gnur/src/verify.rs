//! The verifier. `.Internal(mkCode())` checks only that opcodes are in range, and R's VM takes the
//! rest on trust, so this proves:
//! - the code decodes, and each label is the start of an instruction ([`Code::decode`]);
//! - each instruction finds on the stack what it takes ([`Shapes`]);
//! - each constant operand is in range and has the type that the VM assumes;
//! - a stored expression has the parts that the VM takes from it. R 4.2 writes each argument's
//!   value into the promise that it makes from the stored expression, without checking that an empty
//!   argument, perhaps from `...`, has made no promise;
//! - Ctrl-C can stop each loop that the instructions make ([`loops`]);
//! - all of this holds for nested code.

use diagnostic::{Error, Result, limits};
use rustc_hash::FxHashSet;

use crate::{
    Code, ConstId, Elements, Extras, Fault, Heap, Instr, Kind, MATH1_FUNCTIONS, Op, Operand, Pc,
    Shapes, Slot, Value, disassemble, loops, targets,
};

/// Verifies a bytecode object. An error's line is its row in the disassembly.
pub fn verify(heap: &dyn Heap, bytecode: Value) -> Result<()> {
    let Err((unit, fault)) = Verifier::new(heap).nested(bytecode, 0) else {
        return Ok(());
    };
    Err(match disassemble::locate(heap, bytecode, unit, fault.pc) {
        Some((listing, row)) => listing.blame(heap, fault.error, row),
        None => fault.into(),
    })
}

pub(crate) struct Verifier<'a> {
    heap: &'a dyn Heap,
    sound: FxHashSet<Value>,
}

/// One code object's constants.
#[derive(Clone, Copy)]
pub(crate) struct Constants<'a> {
    pub heap: &'a dyn Heap,
    pub values: &'a [Value],
}

impl<'a> Verifier<'a> {
    pub fn new(heap: &'a dyn Heap) -> Self {
        Self {
            heap,
            sound: FxHashSet::default(),
        }
    }

    /// Verifies code whose stack has been analysed, and makes it a bytecode object.
    pub fn build(
        &mut self,
        words: &[i32],
        code: &Code,
        shapes: &Shapes,
        values: &[Value],
    ) -> Result<Value, Fault> {
        let constants = Constants {
            heap: self.heap,
            values,
        };
        for (pc, inner) in constants.check(code, shapes)? {
            self.nested(inner, 0).map_err(|(_, fault)| Fault {
                pc,
                error: fault.into(),
            })?;
        }
        let bytecode = self.heap.bytecode(words, values).map_err(at(Pc::ENTRY))?;
        self.sound.insert(bytecode);
        Ok(bytecode)
    }

    /// An error comes with the code object that it is in.
    fn nested(&mut self, bytecode: Value, depth: usize) -> Result<(), (Value, Fault)> {
        if !self.sound.insert(bytecode) {
            return Ok(());
        }
        let alone = || {
            limits::NESTED_CODE.check(depth).map_err(at(Pc::ENTRY))?;
            let (words, values) = self.heap.unpack(bytecode).map_err(at(Pc::ENTRY))?;
            let constants = Constants {
                heap: self.heap,
                values: &values,
            };
            let code = Code::decode(words)?;
            constants.check(&code, &constants.shapes(&code)?)
        };
        let inner = alone().map_err(|fault| (bytecode, fault))?;
        inner
            .into_iter()
            .try_for_each(|(_, inner)| self.nested(inner, depth + 1))
    }
}

fn at(pc: Pc) -> impl Fn(Error) -> Fault {
    move |error| Fault { pc, error }
}

impl<'a> Constants<'a> {
    pub fn shapes(self, code: &Code) -> Result<Shapes, Fault> {
        Shapes::of(code, |id| self.positions(id))
    }

    pub fn positions(self, id: ConstId) -> Option<&'a [i32]> {
        self.heap.as_integers(*self.values.get(id.index())?).ok()?
    }

    /// Gives the nested code that is yet to be checked.
    fn check(self, code: &Code, shapes: &Shapes) -> Result<Vec<(Pc, Value)>, Fault> {
        let mut nested = Vec::new();
        for (index, &(pc, instr)) in code.instructions().iter().enumerate() {
            let inner = self.check_operands(instr).map_err(at(pc))?;
            nested.extend(inner.map(|inner| (pc, inner)));
            // The stack's shapes cover only the tables of a SWITCH that can be reached.
            for target in targets(instr, |id| self.positions(id)) {
                code.index_of_target(pc, target)?;
            }
            let top = shapes.before(index).map(|shape| shapes.slots(shape).next());
            let extras = match top {
                Some(Some(Slot::Frame(extras))) => extras,
                _ => Extras {
                    empty: true,
                    dots: true,
                    started: true,
                    later_empty: true,
                },
            };
            self.check_stored_expression(instr, extras)
                .map_err(at(pc))?;
            if top.is_some() && shapes.never_returns(index) {
                self.check_stop(code.instructions()[index - 2].1)
                    .map_err(at(pc))?;
            }
        }
        loops::check(code, shapes, |id| self.positions(id))?;
        Ok(nested)
    }

    /// Checks the range and type of each operand, and gives the nested bytecode, if there is any.
    pub fn check_operands(self, instr: Instr) -> Result<Option<Value>> {
        let (heap, name) = (self.heap, instr.op().name());
        let mut nested = None;
        for (kind, word) in instr.operands() {
            if kind == Operand::Math1 && MATH1_FUNCTIONS.get(word as usize).is_none() {
                return Err(Error::verify(format!(
                    "MATH1 has no function number {word}"
                )));
            }
            if !kind.is_constant() {
                continue;
            }
            let value = *self.values.get(word as usize).ok_or_else(|| {
                let count = self.values.len();
                Error::verify(format!(
                    "{name} needs constant {word}, and there are only {count}"
                ))
            })?;
            match kind {
                Operand::Symbol if heap.kind(value) != Kind::Symbol => {
                    return Err(self.wrong_type(instr, "a name", value));
                }
                Operand::Promise => nested = Some(value),
                Operand::Closure => match heap.items(value)[..] {
                    [formals, body, ..] if are_formals(heap, formals) => nested = Some(body),
                    _ => return Err(self.wrong_type(instr, "a list of formals and a body", value)),
                },
                _ => {}
            }
        }
        if let Instr::Switch {
            names,
            by_name,
            by_number,
            ..
        } = instr
        {
            self.check_cases(self.values[names.index()], by_name, by_number)?;
        }
        Ok(nested.filter(|&value| heap.kind(value) == Kind::Bytecode))
    }

    fn check_stop(self, opener: Instr) -> Result<()> {
        match opener {
            Instr::GetFun { name } if self.values[name.index()] == self.heap.symbol("stop")? => {
                Ok(())
            }
            _ => Err(Error::verify(
                "CALL leaves a value and runs on into SWITCH's default case, which needs the stack without it",
            )),
        }
    }

    fn check_cases(self, names: Value, by_name: ConstId, by_number: ConstId) -> Result<()> {
        let count = |labels| self.positions(labels).map_or(0, <[i32]>::len);
        let are_names_sound = match self.heap.elements(names)? {
            Some(Elements::Strings(names)) => !names.is_empty() && names.len() == count(by_name),
            _ => names == self.heap.null(),
        };
        if count(by_number) == 0 {
            Err(Error::verify(
                "SWITCH needs a label for numbers that match no case",
            ))
        } else if !are_names_sound {
            Err(Error::verify(
                "SWITCH needs one label for each name, the last being the default",
            ))
        } else {
            Ok(())
        }
    }

    /// `extras` are those of the call frame on top of the stack.
    fn check_stored_expression(self, instr: Instr, extras: Extras) -> Result<()> {
        use Op::*;
        let (heap, op) = (self.heap, instr.op());
        let id = match instr {
            Instr::CallSpecial { call } => Some(call),
            _ => instr.stored_expression(),
        };
        // These only show it in an error.
        let is_only_shown = matches!(
            op,
            BrIfNot | StartFor | Switch | And1st | And2nd | Or1st | Or2nd
        );
        let Some(call) = id
            .filter(|_| !is_only_shown)
            .map(|id| self.values[id.index()])
        else {
            return Ok(());
        };
        if heap.kind(call) != Kind::Call {
            return Err(self.wrong_type(instr, "a call as its stored expression", call));
        }
        let cells = heap.cells(call);
        let dots = heap.symbol("...")?;
        let has = |value| cells[1..].iter().any(|cell| cell.value == value);
        let starts_with_object = |least: usize| {
            cells.len() > least && cells[1].value != dots && cells[1].value != heap.empty()
        };
        let calls_a_name = heap.kind(cells[0].value) == Kind::Symbol;
        let needs = match (op, instr) {
            (CallSpecial | BaseGuard | DotCall, _) if !calls_a_name => {
                "a call to a name".to_owned()
            }
            (_, Instr::Math1 { function, .. })
                if heap.callee(call)?.as_deref() != Some(MATH1_FUNCTIONS[function as usize]) =>
            {
                format!("a call to `{}`", MATH1_FUNCTIONS[function as usize])
            }
            (StartSubset | StartSubset2 | StartSubsetN | StartSubset2N | StartC, _)
                if !starts_with_object(1) =>
            {
                "a call whose first argument is the object".to_owned()
            }
            (StartSubassign | StartSubassign2 | StartSubassignN | StartSubassign2N, _)
                if !starts_with_object(2) =>
            {
                "a call with the object as its first argument and the value as its last".to_owned()
            }
            (Dollar, _) if !starts_with_object(2) => "a call like `x$name`".to_owned(),
            (DollarGets, _) if !starts_with_object(3) => {
                "a call with an object, a name and a value".to_owned()
            }
            (GetterCall | SetterCall, _) if has(heap.empty()) && !extras.later_empty => {
                "a call with no empty argument that the call frame lacks".to_owned()
            }
            (Call | CallBuiltin | GetterCall | SetterCall, _)
                if has(dots) && !extras.dots
                    || has(heap.empty()) && (!extras.empty || op == CallBuiltin) =>
            {
                "a call with no `...` or empty argument that the call frame lacks".to_owned()
            }
            _ if (op.operator().is_some() || op == Math1) && (has(dots) || has(heap.empty())) => {
                "a call with no `...` or empty argument".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::verify(format!(
            "{} needs its stored expression to be {needs}",
            op.name()
        )))
    }

    fn wrong_type(self, instr: Instr, needs: &str, found: Value) -> Error {
        let name = instr.op().name();
        match self.heap.type_name(found) {
            Ok(kind) => Error::verify(format!("{name} needs {needs}, and has one of type {kind}")),
            Err(error) => error,
        }
    }
}

/// Whether `value` is NULL or a pairlist whose every element has a name.
pub fn are_formals(heap: &dyn Heap, value: Value) -> bool {
    let is_name = |tag| heap.kind(tag) == Kind::Symbol;
    matches!(heap.kind(value), Kind::Null | Kind::Pairlist)
        && heap
            .cells(value)
            .iter()
            .all(|cell| cell.tag.is_some_and(is_name))
}
