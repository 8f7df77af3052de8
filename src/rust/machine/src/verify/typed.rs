//! Checks typed code, one function at a time, by following the types on its stack.

use diagnostic::{Error, Result, limits};

use super::typing::{Effect, Stack, Typing};
use crate::instruction::Numbered;
use crate::program::Parts;
use crate::{Constant, ConstantId, FunctionId, Instruction, Label, Operand, PlaceId, Type};

pub fn check(parts: &Parts) -> Result<Typing> {
    let mut typing = Typing::declare(parts)?;
    let ends = parts
        .entries
        .iter()
        .skip(1)
        .copied()
        .chain([parts.code.len() as u32]);
    if parts.entries[0] != 0
        || parts
            .entries
            .iter()
            .zip(ends)
            .any(|(&start, end)| start > end)
    {
        return Err(Error::verify("the functions are out of order"));
    }
    for id in 0..parts.entries.len() as u32 {
        let function = FunctionId(id);
        let mut checker = Checker {
            parts,
            typing: &mut typing,
            function,
            pending: Vec::new(),
            stack: Stack::EMPTY,
        };
        checker.check_body()?;
    }
    Ok(typing)
}

struct Checker<'a> {
    parts: &'a Parts,
    typing: &'a mut Typing,
    function: FunctionId,
    pending: Vec<usize>,
    stack: Stack,
}

impl Checker<'_> {
    fn check_body(&mut self) -> Result<()> {
        let body = self.parts.body(self.function);
        // A listing shows dead code too, so its operands must make sense.
        for at in body.clone() {
            self.check_operands(at)
                .map_err(|error| self.parts.blame(error, at))?;
        }
        self.reach(body.start)?;
        while let Some(at) = self.pending.pop() {
            self.check_instruction(at).map_err(|mut error| {
                error.message =
                    format!("`{}`: {}", self.parts.code[at].opcode().name, error.message);
                self.parts.blame(error, at)
            })?;
        }
        Ok(())
    }

    fn check_operands(&self, at: usize) -> Result<()> {
        for (kind, number) in self.parts.code[at].operands() {
            match (kind, Type::from_number(number)) {
                (Operand::Type, Some(ty)) => drop(self.typing.layouts.of_value(ty)?),
                (Operand::Place, _) => drop(self.typing.resolve(
                    self.parts,
                    self.function,
                    PlaceId(number),
                )?),
                _ => {}
            }
        }
        Ok(())
    }

    fn check_instruction(&mut self, at: usize) -> Result<()> {
        let instruction = self.parts.code[at];
        let before = self.typing.effects[at].expect("it was reached").before;
        self.stack = before;
        let pushed = self.pop_operands(instruction)?;
        self.typing.effects[at] = Some(Effect {
            before,
            kept: self.stack,
        });
        for ty in pushed {
            self.stack = self.typing.push(self.stack, ty);
        }
        let words = self.typing.words(self.stack);
        limits::STACK_WORDS.check(words as usize)?;
        let frame = &mut self.typing.frames[self.function.index()];
        frame.stack_words = frame.stack_words.max(words);

        for Label(to) in self.parts.targets(instruction) {
            self.reach(to as usize)?;
        }
        if instruction.falls_through() {
            self.reach(at + 1)?;
        }
        Ok(())
    }

    fn reach(&mut self, at: usize) -> Result<()> {
        let body = self.parts.body(self.function);
        if !body.contains(&at) {
            let name = &self.parts.declarations.functions[self.function.index()].name;
            return Err(Error::verify(format!(
                "the code leaves `{name}` without `ret`"
            )));
        }
        match self.typing.effects[at] {
            Some(seen) if seen.before != self.stack => {
                let [one, other] = [seen.before, self.stack].map(|stack| self.describe(stack));
                Err(Error::verify(format!(
                    "two paths meet with different stacks: {one} and {other}"
                )))
            }
            Some(_) => Ok(()),
            None => {
                self.typing.effects[at] = Some(Effect {
                    before: self.stack,
                    kept: self.stack,
                });
                self.pending.push(at);
                Ok(())
            }
        }
    }

    /// Gives the types to push, among which `void` stands for nothing.
    fn pop_operands(&mut self, instruction: Instruction) -> Result<[Type; 3]> {
        use Instruction::*;
        let declared = &self.parts.declarations;
        let is_top_level = self.function == FunctionId::TOP_LEVEL;
        let result = declared.functions[self.function.index()].result;
        let pushed = match instruction {
            Dup => return self.pop().map(|a| [a, a, Type::Void]),
            Swap | Over => {
                let (b, a) = (self.pop()?, self.pop()?);
                return Ok(if instruction == Swap {
                    [b, a, Type::Void]
                } else {
                    [a, b, a]
                });
            }
            Halt => {
                require(is_top_level, "only the top level can halt")?;
                self.stack = Stack::EMPTY;
                Type::Void
            }
            Ret | TailCall(_) if is_top_level => {
                return Err(Error::verify("the top level ends with `halt`"));
            }
            Ret => {
                self.expect([result].into_iter().filter(|&ty| ty != Type::Void))?;
                self.expect_empty()?
            }
            Pop => self.pop().map(|_| Type::Void)?,
            Jump(_) => Type::Void,
            JumpIfTrue(_) | JumpIfFalse(_) => self.expect([Type::Bool])?,
            Switch(cases) => {
                let cases = &self.parts.switches[cases.index()];
                require(cases.is_sorted_by(|a, b| a.0 < b.0), "a case appears twice")?;
                self.pop_integers(1)?
            }
            Const(constant) => self.constant(constant),
            Zero(ty) => ty,
            Trap(message) => {
                self.same(Type::String, self.constant(message))?;
                Type::Void
            }
            Get(_) | Set(_) | Take(_) | Move(..) | SetConst(..) | Increment(..) | Length(_)
            | Columns(_) => self.use_place(instruction)?,
            NewArray(ty) => {
                let array = declared.as_array(ty).filter(|array| array.size.is_none());
                self.pop_integers(array.ok_or_else(|| self.unsuited(ty))?.rank.into())?;
                ty
            }
            Pack(ty @ Type::Struct(_)) => {
                self.expect(declared.fields(ty).iter().map(|field| field.ty))?;
                ty
            }
            Cast(to) => {
                let from = self.pop()?;
                let shape = |ty| {
                    declared
                        .as_array(ty)
                        .map(|array| (array.element, array.rank))
                };
                let are_alike = shape(from).is_some() && shape(from) == shape(to);
                if !(are_alike || from.is_arithmetic() && to.is_arithmetic()) {
                    let (from, to) = (declared.type_name(from), declared.type_name(to));
                    return Err(Error::verify(format!("`{from}` cannot become `{to}`")));
                }
                to
            }
            Unary(op, ty) if op.accepts(ty) => self.expect([ty]).map(|_| ty)?,
            Binary(op, ty) if op.accepts(ty) => self.expect([ty, ty]).map(|_| ty)?,
            Compare(op, ty) if op.accepts(ty) => self.expect([ty, ty]).map(|_| Type::Bool)?,
            Math(function, ty) if ty.is_float() => self
                .expect(std::iter::repeat_n(ty, function.arity()))
                .map(|_| ty)?,
            Pack(ty) | Unary(_, ty) | Binary(_, ty) | Compare(_, ty) | Math(_, ty) => {
                return Err(self.unsuited(ty));
            }
            CallFunction(id) | TailCall(id) => {
                require(
                    id != FunctionId::TOP_LEVEL,
                    "the top level cannot be called",
                )?;
                let callee = &declared.functions[id.index()];
                self.expect(callee.params().iter().map(|param| param.ty))?;
                if instruction == TailCall(id) {
                    self.same(result, callee.result)?;
                    self.expect_empty()?;
                }
                callee.result
            }
            CallLinked(id) => {
                let import = &declared.imports[id.index()];
                self.expect(import.params.iter().copied())
                    .map(|_| import.result)?
            }
            Format(count) => {
                for _ in 0..count {
                    let ty = self.pop()?;
                    if !ty.is_arithmetic() && ty != Type::String {
                        return Err(self.unsuited(ty));
                    }
                }
                self.expect([Type::String]).map(|_| Type::String)?
            }
            Write | Raise => self.expect([Type::String])?,
            Substring => self
                .expect([Type::String, Type::Long, Type::Long])
                .map(|_| Type::String)?,
            Find | FindLast => self
                .expect([Type::String, Type::String, Type::Long])
                .map(|_| Type::Int)?,
            SetByte => self
                .expect([Type::Int, Type::Long, Type::String])
                .map(|_| Type::String)?,
            Parse(ty) if ty.is_number() => self.expect([Type::String, Type::Bool]).map(|_| ty)?,
            Resize(ty)
                if declared
                    .as_array(ty)
                    .is_some_and(|array| array.is_growable()) =>
            {
                self.expect([Type::Long, ty]).map(|_| ty)?
            }
            Parse(ty) | Resize(ty) => return Err(self.unsuited(ty)),
            Repeat => self
                .expect([Type::String, Type::Long])
                .map(|_| Type::String)?,
            Byte | ByteOrZero => {
                self.pop_integers(1)?;
                self.expect([Type::String]).map(|_| Type::Int)?
            }
            Push(_) | Load(_) | Store(_) | Call(_) | Print | RUnary(_) | RBinary(_) => {
                unreachable!("the families were checked")
            }
        };
        Ok([pushed, Type::Void, Type::Void])
    }

    fn use_place(&mut self, instruction: Instruction) -> Result<Type> {
        use Instruction::*;
        let place = instruction.place().expect("it has a place");
        let access = self.typing.resolve(self.parts, self.function, place)?;
        let ty = access.ty;
        let rank = self.parts.declarations.as_array(ty).map(|array| array.rank);
        let pushed = match instruction {
            Get(_) => ty,
            Set(_) => self.expect([ty])?,
            Take(_) => {
                require(
                    self.parts.places[place.index()].path.is_empty(),
                    "it takes a whole variable",
                )?;
                ty
            }
            Move(_, from) => {
                let from = self.typing.resolve(self.parts, self.function, from)?;
                require(
                    access.hops.is_empty() && from.hops.is_empty(),
                    "its places cannot have indices",
                )?;
                self.same(ty, from.ty)?
            }
            Increment(..) if !ty.is_number() => return Err(self.unsuited(ty)),
            SetConst(_, constant) | Increment(_, constant) => {
                self.same(ty, self.constant(constant))?
            }
            Length(_) if rank.is_some() || ty == Type::String => Type::Int,
            Columns(_) if rank == Some(2) => Type::Int,
            _ => return Err(self.unsuited(ty)),
        };
        self.pop_integers(access.index_count())?;
        Ok(pushed)
    }

    fn constant(&self, id: ConstantId) -> Type {
        match &self.parts.constants[id.index()] {
            Constant::Typed(scalar) => scalar.ty(),
            _ => unreachable!("the operands were checked"),
        }
    }

    fn pop(&mut self) -> Result<Type> {
        let (below, ty) = self
            .typing
            .pop(self.stack)
            .ok_or_else(|| Error::verify("stack underflow"))?;
        self.stack = below;
        Ok(ty)
    }

    // The checks below give `void`, which is what most of their users push.

    /// Pops values of `types`, which were pushed in that order.
    fn expect(
        &mut self,
        types: impl IntoIterator<Item = Type, IntoIter: DoubleEndedIterator>,
    ) -> Result<Type> {
        for wanted in types.into_iter().rev() {
            let found = self.pop()?;
            self.same(wanted, found)?;
        }
        Ok(Type::Void)
    }

    fn pop_integers(&mut self, count: usize) -> Result<Type> {
        for _ in 0..count {
            let found = self.pop()?;
            self.same(
                if found == Type::Long {
                    found
                } else {
                    Type::Int
                },
                found,
            )?;
        }
        Ok(Type::Void)
    }

    fn expect_empty(&self) -> Result<Type> {
        if self.stack == Stack::EMPTY {
            return Ok(Type::Void);
        }
        Err(Error::verify(format!(
            "{} is left on the stack",
            self.describe(self.stack)
        )))
    }

    fn same(&self, wanted: Type, found: Type) -> Result<Type> {
        if wanted == found {
            return Ok(Type::Void);
        }
        let [wanted, found] = [wanted, found].map(|ty| self.parts.declarations.type_name(ty));
        Err(Error::verify(format!(
            "expected `{wanted}`, found `{found}`"
        )))
    }

    fn unsuited(&self, ty: Type) -> Error {
        Error::verify(format!(
            "it does not work on `{}`",
            self.parts.declarations.type_name(ty)
        ))
    }

    fn describe(&self, stack: Stack) -> String {
        const SHOWN: usize = 8;
        let types = self.typing.types_above(Stack::EMPTY, stack);
        let hidden = types.len().saturating_sub(SHOWN);
        let names = types[hidden..]
            .iter()
            .map(|&ty| self.parts.declarations.type_name(ty));
        let names: Vec<_> = (hidden > 0)
            .then(|| format!("{hidden} more"))
            .into_iter()
            .chain(names)
            .collect();
        format!("({})", names.join(", "))
    }
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::verify(otherwise))
    }
}
