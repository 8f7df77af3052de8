//! The front end for R's bytecode.

use std::rc::Rc;

use gnur::{ConstId, Instr, Pc};

use super::Builder;
use super::stack::{Entry, Label};
use crate::{Binary, Bracket, Bytecode, Callee, Checkpoint, Ip, Kind, Location, Object, Op};
use crate::{Operand, Place, Probe, Relation, Slot, Switch, Unary};

/// One object of bytecode while it is translated. Positions are indices of instructions.
struct Reader {
    object: Object,
    bytecode: Rc<Bytecode>,
    labels: Vec<Option<Label>>,
    /// For the header of a loop, the positions that the loop spans.
    loops: Vec<Option<(usize, usize)>>,
    starts: Vec<Option<Ip>>,
}

impl Builder<'_> {
    /// Declares what the code and its promises assign.
    pub fn declare_assigned(&mut self, code: Object) -> Option<()> {
        if self.source.kind(code) != Kind::Bytecode {
            return Some(());
        }
        let bytecode = self.decode(code)?;
        let constant = |id: ConstId| bytecode.constants.get(id.index()).copied();
        for &(_, instr) in bytecode.code.instructions() {
            match instr {
                Instr::SetVar { name }
                | Instr::StartFor { name, .. }
                | Instr::StartAssign { name } => {
                    self.declare(constant(name)?);
                }
                Instr::MakeProm { code } => {
                    self.nested(|builder| builder.declare_assigned(constant(code)?))?;
                }
                Instr::CallSpecial { call } if self.mapping(constant(call)?).is_some() => {
                    self.declare(self.source.symbol("i"));
                }
                Instr::CallSpecial { call } if !self.is_closure => {
                    self.declare_statements(constant(call)?)?
                }
                _ => {}
            }
        }
        Some(())
    }

    fn decode(&mut self, code: Object) -> Option<Rc<Bytecode>> {
        if let Some(bytecode) = self.decoded.get(&code) {
            return Some(bytecode.clone());
        }
        let bytecode = Rc::new(self.source.bytecode(code)?);
        self.decoded.insert(code, bytecode.clone());
        Some(bytecode)
    }

    pub fn bytecode(&mut self, object: Object) -> Option<()> {
        let mut reader = self.reader(object)?;
        let (first_checkpoint, mut position) = (self.f.checkpoints.len(), 0);
        while let Some(instr) = reader.at(position) {
            if let Some(label) = reader.labels[position] {
                if self.state.is_some() && reader.returns_at(position) {
                    self.set_visibility();
                }
                self.bind(label)?;
            }
            if self.state.is_none() {
                position += 1;
                continue;
            }
            self.location = self.locate(&reader, position);
            reader.starts[position] = Some(self.here());
            if reader.loops[position].is_some() {
                self.loop_checkpoint(&reader, position)?;
            }
            let count = self.instruction(&reader, position, instr)?;
            self.probe(&reader, position, instr);
            position += count;
        }
        for checkpoint in &mut self.f.checkpoints[first_checkpoint..] {
            if let Place::Loop { exits, .. } = &mut checkpoint.place {
                let (start, end) = reader.loops[checkpoint.position]?;
                let targets = (start..=end).flat_map(|at| reader.targets(self.source, at));
                let targets = targets.filter(|to| !(start..=end).contains(to));
                let known = |to: usize| Some((to, (*reader.starts.get(to)?)?));
                *exits = targets
                    .chain([checkpoint.position, end + 1])
                    .filter_map(known)
                    .collect();
            }
        }
        self.state.is_none().then_some(())
    }

    /// Notes where an instruction has left its value, if a compiler may want to know the type.
    fn probe(&mut self, reader: &Reader, position: usize, instr: Instr) -> Option<()> {
        use Instr::*;
        self.state.as_ref()?;
        let (at, value) = match (instr, self.f.ops.last()) {
            (
                StepFor { .. },
                Some(&Op::StepFor {
                    variable, target, ..
                }),
            ) => (self.labels[target as usize].0?, Operand::borrowed(variable)),
            (StartAssign { name }, _) => {
                let variable = *self.variables.get(&reader.constant(name)?)?;
                (self.here(), Operand::borrowed(variable))
            }
            _ if has_open_type(instr) => (self.here(), self.borrow(0)?),
            _ => return None,
        };
        let (bytecode, position) = (reader.object, position as u32);
        self.f.probes.push(Probe {
            at,
            value,
            bytecode,
            position,
        });
        Some(())
    }

    fn reader(&mut self, object: Object) -> Option<Reader> {
        let bytecode = self.decode(object)?;
        let length = bytecode.code.instructions().len();
        let (labels, loops, starts) = (vec![None; length], vec![None; length], vec![None; length]);
        let mut reader = Reader {
            object,
            bytecode,
            labels,
            loops,
            starts,
        };
        for position in 0..length {
            for target in reader.targets(self.source, position) {
                if reader.labels[target].is_none() {
                    reader.labels[target] = Some(self.label());
                }
                let is_for = matches!(reader.at(position), Some(Instr::StepFor { .. }));
                if target <= position {
                    reader.loops[if is_for { position } else { target }] = Some((target, position));
                }
            }
        }
        Some(reader)
    }

    fn locate(&self, reader: &Reader, position: usize) -> Location {
        let (pc, instr) = reader.bytecode.code.instructions()[position];
        let find = |table: Option<Object>| {
            let index = *self.source.integers(table?).get(pc.index())?;
            reader.constant(ConstId(index as u32))
        };
        let call = match instr {
            Instr::CallSpecial { call } => Some(call),
            _ => instr.stored_expression(),
        };
        Location {
            call: call.and_then(|id| reader.constant(id)),
            expression: find(reader.bytecode.expressions),
            reference: find(reader.bytecode.references),
        }
    }

    fn loop_checkpoint(&mut self, reader: &Reader, position: usize) -> Option<()> {
        let is_for = matches!(reader.at(position)?, Instr::StepFor { .. });
        let state = if is_for {
            Some(self.for_state()?)
        } else {
            None
        };
        let place = Place::Loop {
            state,
            exits: Vec::new(),
        };
        let (index, target) = self.checkpoint(reader, position, place)?;
        self.f.checkpoints[index].with_result = (self.here(), self.top());
        self.push_result(None);
        self.leave()?;
        self.bind(target)
    }

    fn checkpoint(
        &mut self,
        reader: &Reader,
        position: usize,
        place: Place,
    ) -> Option<(usize, Label)> {
        let (index, target) = (self.f.checkpoints.len(), self.label());
        let (bytecode, with_result) = (reader.object, (0, Slot(0)));
        self.f.checkpoints.push(Checkpoint {
            bytecode,
            position,
            place,
            with_result,
        });
        self.emit(Op::Checkpoint {
            index: index as u32,
            target,
        });
        self.note_edge(target)?;
        Some((index, target))
    }

    fn for_state(&mut self) -> Option<Slot> {
        let sequence = self.borrow(1)?;
        (self.state().stack.last()? == &Entry::Counter).then(|| sequence.slot())
    }

    /// Gives how many instructions it has translated.
    fn instruction(&mut self, reader: &Reader, position: usize, instr: Instr) -> Option<usize> {
        use Bracket::{Double, Single};
        use Instr::*;
        let source = self.source;
        let constant = |id| reader.constant(id);
        let shows = reader.returns_at(position + 1);
        match instr {
            Return => self.leave()?,
            ReturnJmp => {
                self.set_visibility();
                let from = self.pop()?;
                self.emit(Op::ReturnJump { from });
                self.state = None;
            }
            Goto { target } => {
                if reader.returns_at(position) {
                    self.set_visibility();
                }
                self.jump(reader.label(target)?)?;
            }
            BrIfNot { target, .. } => self.jump_unless(reader.label(target)?)?,
            And1st { target, .. } => self.decide(true, reader.label(target)?)?,
            Or1st { target, .. } => self.decide(false, reader.label(target)?)?,
            And2nd { .. } => self.combine(true)?,
            Or2nd { .. } => self.combine(false)?,
            Switch {
                names,
                by_name,
                by_number,
                ..
            } => {
                self.switch(reader, constant(names)?, [by_name, by_number])?;
            }
            StartLoopCntxt { target, .. } => {
                let target = reader.label(target)?;
                self.emit(Op::EnterLoop { target });
                self.note_edge(target)?;
            }
            EndLoopCntxt { .. } => self.emit(Op::LeaveLoop),
            StartFor { name, target, .. } => {
                let variable = *self.variables.get(&constant(name)?)?;
                self.start_for(reader, variable, target)?;
            }
            StepFor { target } => {
                let before = (0..reader.bytecode.code.index_of(target)?).rev();
                let name = before.take(3).find_map(|at| match reader.at(at)? {
                    StartFor { name, .. } => Some(name),
                    _ => None,
                })?;
                let (state, target) = (self.for_state()?, reader.label(target)?);
                let variable = *self.variables.get(&constant(name)?)?;
                self.emit(Op::StepFor {
                    state,
                    variable,
                    target,
                });
                self.note_edge(target)?;
            }
            EndFor => {
                self.for_state()?;
                self.state().stack.pop();
                self.discard()?;
                self.push_constant(source.null());
            }

            Pop => self.discard()?,
            Dup2nd => {
                let value = self.borrow(1)?;
                self.push(value);
            }
            Swap => self.take_part()?,
            Visible | Invisible => self.state().is_visible = Some(instr == Visible),
            // Every temporary counts as a reference.
            IncLnk | DecLnk | DecLnkN { .. } | IncLnkStk | DecLnkStk => {}

            LdConst { value } => self.push_constant(constant(value)?),
            LdNull => self.push_constant(source.null()),
            LdTrue | LdFalse => self.push_constant(source.logical(instr == LdTrue)),
            GetVar { name } | DdVal { name } => self.read(constant(name)?, false, shows),
            GetVarMissOk { name } | DdValMissOk { name } => self.read(constant(name)?, true, shows),
            SetVar { name } | SetVar2 { name } => {
                let is_dropped =
                    reader.at(position + 1) == Some(Pop) && reader.labels[position + 1].is_none();
                self.assign(
                    constant(name)?,
                    matches!(instr, SetVar2 { .. }),
                    !is_dropped,
                )?;
                return Some(1 + usize::from(is_dropped));
            }
            StartAssign { name } => self.start_assign(constant(name)?, false)?,
            StartAssign2 { name } => self.start_assign(constant(name)?, true)?,
            EndAssign { name } => self.assign(constant(name)?, false, false)?,
            EndAssign2 { name } => self.assign(constant(name)?, true, false)?,

            GetFun { name } => {
                // R's compiler leaves a call of `.Internal()` alone if it has `...`.
                if let (".Internal", Some(MakeProm { .. }), Some(Call { call })) = (
                    source.name(constant(name)?),
                    reader.at(position + 1),
                    reader.at(position + 2),
                ) && self.has_form(constant(call)?)
                    && self.mapping(constant(call)?).is_none()
                {
                    self.call_expression(constant(call)?, reader.returns_at(position + 3))?;
                    return Some(3);
                }
                self.get_function(reader, position, constant(name)?)?
            }
            GetBuiltin { name } => self.open(Callee::Primitive(constant(name)?)),
            GetIntlBuiltin { name } => self.open(Callee::Internal(constant(name)?)),
            CheckFun => self.open_value(0)?,
            BaseGuard { call, target } => {
                self.guard_base(
                    source.cells(constant(call)?).first()?.1,
                    reader.label(target)?,
                )?;
            }
            MakeProm { code } => self.add_promise(constant(code)?)?,
            DoMissing => self.add_constant(source.symbol(""))?,
            DoDots => self.add_dots()?,
            SetTag { name } => self.name_argument(Some(constant(name)?))?,
            PushArg => self.add_value()?,
            PushConstArg { value } => self.add_constant(constant(value)?)?,
            PushNullArg => self.add_constant(source.null())?,
            PushTrueArg | PushFalseArg => {
                self.add_constant(source.logical(instr == PushTrueArg))?
            }
            Call { .. } | CallBuiltin { .. } => {
                self.call()?;
                // R's compiler has its error for an empty alternative run on into the default one.
                let next = reader.labels.get(position + 1).copied().flatten();
                let depth = next
                    .and_then(|label| Some(self.labels[label as usize].1.as_ref()?.stack.len()));
                if depth.is_some_and(|depth| depth + 1 == self.state().stack.len()) {
                    self.leave()?;
                }
            }
            GetterCall { .. } => self.call_accessor(None)?,
            SetterCall { value, .. } => self.call_accessor(Some(constant(value)?))?,
            CallSpecial { call } => self.special(constant(call)?, shows)?,
            DotCall { count, .. } => {
                self.apply_to_top(
                    Callee::Primitive(source.symbol(".Call")),
                    count as usize + 1,
                )?;
            }
            MakeClosure { closure } => {
                let parts = self.constant(constant(closure)?);
                self.compute(|to| Op::Closure { to, parts });
            }

            Dollar { name, .. } => self.field(constant(name)?)?,
            DollarGets { name, .. } => {
                let symbol = self.constant(constant(name)?);
                self.update(|to, value| Op::SetField { to, value, symbol })?;
            }
            StartSubsetN { target, .. } => self.dispatch(Single, reader.label(target)?)?,
            StartSubset2N { target, .. } => self.dispatch(Double, reader.label(target)?)?,
            StartSubassignN { target, .. } => {
                self.dispatch_assign(Single, reader.label(target)?)?
            }
            StartSubassign2N { target, .. } => {
                self.dispatch_assign(Double, reader.label(target)?)?
            }
            StartSubset { target, .. } | StartSubset2 { target, .. } => {
                let bracket = if matches!(instr, StartSubset { .. }) {
                    Single
                } else {
                    Double
                };
                self.dispatch(bracket, reader.label(target)?)?;
                self.open_subscript(Callee::Subset(bracket))?;
            }
            StartSubassign { target, .. } | StartSubassign2 { target, .. } => {
                let bracket = if matches!(instr, StartSubassign { .. }) {
                    Single
                } else {
                    Double
                };
                self.dispatch_assign(bracket, reader.label(target)?)?;
                self.open_subscript(Callee::Subassign(bracket))?;
            }
            DfltSubset | DfltSubset2 | DfltSubassign | DfltSubassign2 => self.close_subscript()?,
            VecSubset { .. } => self.subscript(Callee::Subset(Single), 1)?,
            VecSubset2 { .. } => self.subscript(Callee::Subset(Double), 1)?,
            MatSubset { .. } => self.subscript(Callee::Subset(Single), 2)?,
            MatSubset2 { .. } => self.subscript(Callee::Subset(Double), 2)?,
            SubsetN { rank, .. } => self.subscript(Callee::Subset(Single), rank as usize)?,
            Subset2N { rank, .. } => self.subscript(Callee::Subset(Double), rank as usize)?,
            VecSubassign { .. } => self.subscript(Callee::Subassign(Single), 1)?,
            VecSubassign2 { .. } => self.subscript(Callee::Subassign(Double), 1)?,
            MatSubassign { .. } => self.subscript(Callee::Subassign(Single), 2)?,
            MatSubassign2 { .. } => self.subscript(Callee::Subassign(Double), 2)?,
            SubassignN { rank, .. } => self.subscript(Callee::Subassign(Single), rank as usize)?,
            Subassign2N { rank, .. } => self.subscript(Callee::Subassign(Double), rank as usize)?,

            _ => self.operator(instr)?,
        }
        Some(1)
    }

    pub fn operator(&mut self, instr: Instr) -> Option<()> {
        use Instr::*;
        let operator = match instr {
            UMinus { .. } => Unary::Minus,
            UPlus { .. } => Unary::Plus,
            Not { .. } => Unary::Not,
            Sqrt { .. } => Unary::Sqrt,
            Exp { .. } => Unary::Exp,
            Log { .. } => Unary::Log,
            Math1 { function, .. } => {
                gnur::MATH1_FUNCTIONS.get(function as usize)?;
                Unary::Math(function as u8)
            }
            SeqLen { .. } => Unary::SeqLen,
            SeqAlong { .. } => Unary::SeqAlong,
            IsNull => Unary::IsNull,
            IsLogical => Unary::IsLogical,
            IsInteger => Unary::IsInteger,
            IsDouble => Unary::IsDouble,
            IsComplex => Unary::IsComplex,
            IsCharacter => Unary::IsCharacter,
            IsSymbol => Unary::IsSymbol,
            IsObject => Unary::IsObject,
            _ => {
                let (b, a, to) = (self.pop()?, self.pop()?, self.top());
                let op = binary(instr, to, a, b)?;
                self.compute(|_| op);
                return Some(());
            }
        };
        let a = self.pop()?;
        self.compute(|to| Op::Unary { operator, to, a });
        Some(())
    }

    fn get_function(&mut self, reader: &Reader, position: usize, name: Object) -> Option<()> {
        let mut checkpoint = None;
        if self.source.has_checkpoint(name) {
            let (index, target) = self.checkpoint(reader, position, Place::Call)?;
            self.bind(target)?;
            checkpoint = Some(index);
        }
        self.open_by_name(name, 0);
        self.innermost_open()?.checkpoint = checkpoint;
        Some(())
    }

    fn start_for(&mut self, reader: &Reader, variable: Slot, next: Pc) -> Option<()> {
        let state = self.pop_owned()?;
        self.emit(Op::StartFor { state, variable });
        self.push_result(None);
        self.push_entry(Entry::Counter);
        self.note_assigned(variable);
        // The body comes next, and only the jump back from the header leads to it.
        let code = &reader.bytecode.code;
        let header = match (code.at(next)?, reader.at(code.index_of(next)? + 1)) {
            (Instr::StartLoopCntxt { .. }, Some(Instr::Goto { target })) => code.at(target)?,
            (header, _) => header,
        };
        let Instr::StepFor { target: body } = header else {
            return None;
        };
        self.note_edge(reader.label(body)?)?;
        self.jump(reader.label(next)?)
    }

    fn switch(&mut self, reader: &Reader, names: Object, tables: [ConstId; 2]) -> Option<()> {
        let (from, table) = (self.pop()?, self.f.switches.len() as u32);
        self.emit(Op::Switch { from, table });
        let [by_name, by_number] = tables.map(|id| {
            let words = self.source.integers(reader.constant(id)?).iter();
            words
                .map(|&word| reader.label(Pc(word as u32)))
                .collect::<Option<Vec<_>>>()
        });
        let (by_name, by_number) = (by_name?, by_number.filter(|labels| !labels.is_empty())?);
        for &label in by_name.iter().chain(&by_number) {
            self.note_edge(label)?;
        }
        self.f.switches.push(Switch {
            names,
            by_name,
            by_number,
        });
        self.state = None;
        Some(())
    }
}

fn binary(instr: Instr, to: Slot, a: Operand, b: Operand) -> Option<Op> {
    let compare = |relation| Op::Compare { relation, to, a, b };
    let other = |operator| Op::Binary { operator, to, a, b };
    Some(match instr {
        Instr::Add { .. } => Op::Add { to, a, b },
        Instr::Sub { .. } => Op::Subtract { to, a, b },
        Instr::Mul { .. } => Op::Multiply { to, a, b },
        Instr::Div { .. } => Op::Divide { to, a, b },
        Instr::Eq { .. } => compare(Relation::Eq),
        Instr::Ne { .. } => compare(Relation::Ne),
        Instr::Lt { .. } => compare(Relation::Lt),
        Instr::Le { .. } => compare(Relation::Le),
        Instr::Ge { .. } => compare(Relation::Ge),
        Instr::Gt { .. } => compare(Relation::Gt),
        Instr::Expt { .. } => other(Binary::Power),
        Instr::And { .. } => other(Binary::And),
        Instr::Or { .. } => other(Binary::Or),
        Instr::Colon { .. } => other(Binary::Colon),
        Instr::LogBase { .. } => other(Binary::LogBase),
        _ => return None,
    })
}

impl Reader {
    fn at(&self, position: usize) -> Option<Instr> {
        Some(self.bytecode.code.instructions().get(position)?.1)
    }

    fn constant(&self, id: ConstId) -> Option<Object> {
        self.bytecode.constants.get(id.index()).copied()
    }

    fn label(&self, pc: Pc) -> Option<Label> {
        self.labels[self.bytecode.code.index_of(pc)?]
    }

    fn targets(&self, source: &dyn crate::Source, position: usize) -> Vec<usize> {
        let positions = |id| Some(source.integers(self.constant(id)?));
        let targets = self
            .at(position)
            .into_iter()
            .flat_map(|at| gnur::targets(at, &positions));
        targets
            .filter_map(|pc| self.bytecode.code.index_of(pc))
            .collect()
    }

    /// Whether the top value is the result from here, so that its visibility counts.
    fn returns_at(&self, position: usize) -> bool {
        let onward = |&at: &usize| match self.at(at)? {
            Instr::Goto { target } => self.bytecode.code.index_of(target).filter(|&to| to > at),
            _ => None,
        };
        let last = std::iter::successors(Some(position), onward).last();
        matches!(
            last.and_then(|at| self.at(at)),
            Some(Instr::Return | Instr::ReturnJmp)
        )
    }
}

/// Whether the instruction gives a value whose type those of its operands need not tell.
#[rustfmt::skip]
fn has_open_type(instr: Instr) -> bool {
    use gnur::Op::*;
    matches!(
        instr.op(),
        GetVar | Call | CallBuiltin | Dollar | DollarGets
            | VecSubset | VecSubset2 | MatSubset | MatSubset2 | SubsetN | Subset2N | DfltSubset | DfltSubset2
            | VecSubassign | VecSubassign2 | MatSubassign | MatSubassign2 | SubassignN | Subassign2N
            | DfltSubassign | DfltSubassign2
    )
}
