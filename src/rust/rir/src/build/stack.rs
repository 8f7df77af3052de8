//! The model of R's stack, its joins, and the variables.

use super::{Builder, Purpose};
use crate::{Argument, Callee, Object, Op, Operand, Slot};

pub type Label = u32;

#[derive(Clone)]
pub struct State {
    pub stack: Vec<Entry>,
    /// A bit for each of the first variables: it has been assigned or forced on every path here.
    pub ready: u128,
    /// What R's VM would have set the visibility to since the last call.
    pub is_visible: Option<bool>,
}

#[derive(Clone, PartialEq)]
pub enum Entry {
    /// An entry that owns its value has it in its own temporary. Any other has yet to be moved there.
    Value(Operand),
    Open(Open),
    /// A temporary that holds nothing to release.
    Counter,
}

/// A call whose arguments are being collected.
#[derive(Clone, PartialEq)]
pub struct Open {
    pub callee: Callee,
    /// `None` stands for a value that is on the stack above.
    pub arguments: Vec<(Option<Object>, Option<Argument>)>,
    /// The call of a default subscript, which its last instruction does not carry.
    pub call: Option<Object>,
    pub checkpoint: Option<usize>,
}

impl State {
    pub fn new(ready: u128) -> Self {
        Self {
            stack: Vec::new(),
            ready,
            is_visible: None,
        }
    }
}

impl Builder<'_> {
    pub fn state(&mut self) -> &mut State {
        self.state
            .as_mut()
            .expect("only code that can be reached is written")
    }

    /// The temporary of the next entry.
    pub fn top(&mut self) -> Slot {
        let depth = self.state().stack.len() as u32;
        let slot = self.base.after(depth);
        self.free.0 = self.free.0.max(slot.0 + 1);
        slot
    }

    pub fn push_entry(&mut self, entry: Entry) {
        self.top();
        self.state().stack.push(entry);
    }

    pub fn push(&mut self, operand: Operand) {
        self.push_entry(Entry::Value(operand));
    }

    pub fn push_constant(&mut self, object: Object) {
        let operand = self.constant(object);
        self.push(operand);
        self.state().is_visible = Some(true);
    }

    /// Notes that the last instruction has left a value in the next temporary.
    pub fn push_result(&mut self, is_visible: Option<bool>) {
        let slot = self.top();
        self.push(Operand::owned(slot));
        self.state().is_visible = is_visible;
    }

    /// Writes an instruction that leaves a visible value in the next temporary.
    pub fn compute(&mut self, op: impl FnOnce(Slot) -> Op) {
        let to = self.top();
        self.emit(op(to));
        self.push_result(Some(true));
    }

    pub fn pop(&mut self) -> Option<Operand> {
        match self.state().stack.pop()? {
            Entry::Value(operand) => Some(operand),
            _ => None,
        }
    }

    /// Pops a value once it is in its own temporary, which is then the next.
    pub fn pop_owned(&mut self) -> Option<Slot> {
        self.own_top()?;
        self.pop().map(Operand::slot)
    }

    pub fn discard(&mut self) -> Option<()> {
        let operand = self.pop()?;
        if operand.is_owned() {
            self.append(Op::Drop {
                slot: operand.slot(),
            });
        }
        Some(())
    }

    /// A view of the value that has `above` entries on top of it.
    pub fn borrow(&mut self, above: usize) -> Option<Operand> {
        match self.state().stack.iter().rev().nth(above)? {
            Entry::Value(operand) if operand.is_owned() => Some(Operand::borrowed(operand.slot())),
            Entry::Value(operand) => Some(*operand),
            _ => None,
        }
    }

    pub fn own_top(&mut self) -> Option<()> {
        let index = self.state().stack.len().checked_sub(1)?;
        self.own(index);
        Some(())
    }

    fn own(&mut self, index: usize) {
        let to = self.base.after(index as u32);
        if let Entry::Value(from) = self.state().stack[index]
            && !from.is_owned()
        {
            self.append(Op::Move { to, from });
            self.state().stack[index] = Entry::Value(Operand::owned(to));
        }
    }

    /// Reads the variables that wait on the stack, before anything can change them.
    pub fn read_variables(&mut self) {
        let first = self.f.first_temporary().0;
        for index in 0..self.state().stack.len() {
            if let Entry::Value(operand) = self.state().stack[index]
                && !operand.is_constant()
                && operand.slot().0 < first
            {
                self.own(index);
            }
        }
    }

    /// Writes an instruction that may run any code.
    pub fn emit(&mut self, op: Op) {
        self.read_variables();
        self.append(op);
    }

    pub fn append(&mut self, op: Op) {
        self.f.ops.push(op);
        self.f.locations.push(self.location);
    }

    pub fn set_visibility(&mut self) {
        if let Some(is_visible) = self.state().is_visible.take() {
            self.append(Op::Visible(is_visible));
        }
    }

    /// Notes an edge on which the stack is as it is now.
    pub fn note_edge(&mut self, label: Label) -> Option<()> {
        let state = self.state.as_ref()?;
        match &mut self.labels[label as usize].1 {
            Some(known) if known.stack != state.stack => return None,
            Some(known) => known.ready &= state.ready,
            unknown => {
                *unknown = Some(State {
                    is_visible: None,
                    ..state.clone()
                })
            }
        }
        Some(())
    }

    /// The same for an instruction that leaves a result on that edge alone.
    pub fn note_edge_with_result(&mut self, label: Label) -> Option<()> {
        let is_visible = self.state().is_visible;
        self.push_result(is_visible);
        self.note_edge(label)?;
        self.pop().map(drop)
    }

    /// Brings the stack into the form that the label has, or will have.
    fn conform(&mut self, label: Label) -> Option<()> {
        self.read_variables();
        let depth = self.state().stack.len();
        for index in 0..depth {
            let is_owned = match &self.labels[label as usize].1 {
                Some(known) => matches!(known.stack.get(index)?, Entry::Value(v) if v.is_owned()),
                None => index + 1 == depth,
            };
            if is_owned {
                self.own(index);
            }
        }
        self.note_edge(label)
    }

    pub fn jump(&mut self, target: Label) -> Option<()> {
        self.conform(target)?;
        self.append(Op::Jump { target });
        self.state = None;
        Some(())
    }

    pub fn bind(&mut self, label: Label) -> Option<()> {
        if self.state.is_some() {
            self.conform(label)?;
        }
        let here = self.here();
        let (place, state) = &mut self.labels[label as usize];
        self.state = state.clone();
        *place = state.is_some().then_some(here);
        Some(())
    }

    pub fn jump_unless(&mut self, target: Label) -> Option<()> {
        let test = self.pop()?;
        self.emit(Op::JumpUnless { test, target });
        self.note_edge(target)
    }

    /// Ends the body or the thunk with the top value.
    pub fn leave(&mut self) -> Option<()> {
        let mut from = self.pop()?;
        if !from.is_constant() && !self.state().stack.is_empty() {
            self.push(from);
            from = Operand::owned(self.pop_owned()?);
        }
        let State {
            stack, is_visible, ..
        } = self.state.take()?;
        for (index, entry) in stack.into_iter().enumerate() {
            let holds_value = match entry {
                Entry::Value(operand) => operand.is_owned(),
                Entry::Open(open) => open.has_function(),
                Entry::Counter => false,
            };
            if holds_value {
                self.append(Op::Drop {
                    slot: self.base.after(index as u32),
                });
            }
        }
        self.append(match self.is_in_thunk {
            true => Op::EndThunk { from, is_visible },
            false => Op::Return { from, is_visible },
        });
        Some(())
    }

    /// With `shows`, the value may be the result, and a promise decides whether it is visible.
    pub fn read(&mut self, symbol: Object, keeps_missing: bool, shows: bool) {
        let variable = self.variables.get(&symbol).copied();
        if let Some(variable) = variable.filter(|&slot| self.state().ready & bit(slot) != 0) {
            let read = if keeps_missing {
                Operand::subscript
            } else {
                Operand::borrowed
            };
            self.push(read(variable));
            self.state().is_visible = Some(true);
            return;
        }
        let (to, text) = (self.top(), self.source.name(symbol));
        if shows {
            self.emit(Op::Visible(true));
        }
        let op = match variable {
            _ if is_dot(text) => Op::LoadDot {
                to,
                symbol: self.constant(symbol),
                keeps_missing,
            },
            Some(variable) => Op::Load {
                to,
                variable,
                keeps_missing,
            },
            None => Op::Lookup {
                to,
                name: self.name(symbol, Purpose::Variable),
                keeps_missing,
            },
        };
        self.emit(op);
        self.push_result(None);
        // Any other variable may have been found outside the frame.
        if let Some(variable) = variable.filter(|&slot| self.is_parameter(slot) && !keeps_missing) {
            self.state().ready |= bit(variable);
        }
    }

    /// Assigns the top value, and pops it unless it is `kept`.
    pub fn assign(&mut self, symbol: Object, is_outer: bool, is_kept: bool) -> Option<()> {
        let is_boxed = self.is_top_boxed();
        let from = match is_kept {
            true => {
                self.read_variables();
                self.borrow(0)?
            }
            false => self.pop()?,
        };
        if is_outer {
            let name = self.name(symbol, Purpose::Outer);
            self.emit(Op::StoreOuter { name, from });
        } else {
            let variable = *self.variables.get(&symbol)?;
            self.emit(Op::Store {
                variable,
                from,
                is_boxed,
            });
            self.note_assigned(variable);
        }
        Some(())
    }

    pub fn note_assigned(&mut self, variable: Slot) {
        self.state().ready |= bit(variable);
    }

    fn is_top_boxed(&mut self) -> bool {
        use Op::*;
        let is_computed =
            matches!(self.state().stack.last(), Some(Entry::Value(v)) if v.is_owned());
        !is_computed
            || !matches!(
                self.f.ops.last(),
                Some(
                    Add { .. }
                        | Subtract { .. }
                        | Multiply { .. }
                        | Divide { .. }
                        | Compare { .. }
                        | Unary { .. }
                        | Element { .. }
                        | Cell { .. }
                )
            )
    }

    pub fn is_parameter(&self, variable: Slot) -> bool {
        variable.variable_index() < self.f.defaults.len()
    }
}

impl Open {
    /// Whether the entry's temporary holds the function.
    pub fn has_function(&self) -> bool {
        matches!(self.callee, Callee::Any { .. })
    }
}

fn bit(variable: Slot) -> u128 {
    1u128
        .checked_shl(variable.variable_index() as u32)
        .unwrap_or(0)
}

/// Whether a name stands for an element of `...`.
pub fn is_dot(name: &str) -> bool {
    let digits = name.strip_prefix("..").unwrap_or_default();
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}
