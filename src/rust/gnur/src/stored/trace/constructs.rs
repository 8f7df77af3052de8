//! The trace through code that does not always run: the indices that a method skips, the right side
//! of `&&`, guarded code, and the branches of an `if`.

use diagnostic::Result;

use super::{Arguments, Entry, Tracer, taken};
use crate::stored::located;
use crate::stored::meaning::Part;
use crate::stored::term::{Argument, Term};
use crate::{Cell, Cells, Instr, Item};

/// Code that does not always run, from the instruction `opener` on.
pub struct Construct {
    opener: usize,
    /// How many slots lie under it, out of its reach.
    pub floor: usize,
    /// The instruction at which it ends with one more value on the stack.
    end: Option<usize>,
    before: Vec<Term>,
    /// For an `if`: the condition, and then the first branch.
    parts: Arguments,
}

impl Tracer<'_> {
    pub(super) fn arrive(&mut self, depth: usize) -> Result<()> {
        while self
            .constructs
            .last()
            .is_some_and(|construct| construct.end == Some(self.index))
            && self.close_construct()?
        {
            self.jumps_in[self.index] -= 1;
        }
        if self.jumps_in[self.index] > 0 {
            self.forget(self.index);
        }
        let unknown = Term::leaf(self.on_stack, 0);
        self.stack
            .resize_with(depth, || Entry::new(Vec::new(), unknown));
        Ok(())
    }

    pub(super) fn open_pair(&mut self, instr: Instr) {
        self.reach(taken(instr));
        let collects = matches!(
            instr.op().info().effect.leaves,
            Some([Item::Subset | Item::Subassign])
        );
        if collects {
            // The right-hand side of an assignment becomes part of the frame.
            self.stack.truncate(self.stack.len() + 1 - taken(instr));
        }
        let floor = self.stack.len() - usize::from(collects);
        self.open_construct(floor, None, Vec::new(), Arguments::new());
    }

    pub(super) fn close_pair(&mut self, instr: Instr, function: &str, part: Part) -> Result<()> {
        let (heap, assigns) = (self.heap, function.ends_with("<-"));
        let given = if part == Part::ClosesValues {
            1 + usize::from(assigns)
        } else {
            0
        };
        let floor = self.stack.len() + given - taken(instr);
        let instructions = self.code.instructions();
        let is_partner = |construct: &mut Construct| {
            construct.floor == floor
                && instructions[construct.opener].1.op().paired() == Some((function, Part::Opens))
        };
        let opener = self
            .constructs
            .pop_if(is_partner)
            .map(|construct| construct.opener);
        let opener = opener.filter(|_| self.statements.is_empty());

        let (object, mut indices) = self.take_first(taken(instr))?;
        if part == Part::ClosesValues && assigns {
            indices.remove(0);
        }
        indices.extend(object.arguments);
        let mut cells = Cells::from_slice(&[self.shown(object.term.into())]);
        cells.extend(indices.iter().map(|&index| Cell::from(index)));
        indices.insert(0, object.term.into());
        if assigns {
            let value = Argument {
                tag: Some(heap.symbol("value")?),
                term: Term::leaf(self.on_stack, 0),
            };
            cells.push(value.into());
            indices.push(value);
        }
        self.store_shown(&indices)?;

        let Some(opener) = opener else {
            // With no opener, no method is tried.
            match (function, part) {
                ("[", Part::ClosesValues) => {
                    self.push(object.before, self.call(".subset", &indices)?)
                }
                ("[[", Part::ClosesValues) => {
                    self.push(object.before, self.call(".subset2", &indices)?)
                }
                _ => self.forget(self.index + 1),
            }
            return Ok(());
        };
        let (start, line) = (instructions[opener].1, self.requests[opener].line);
        self.store(opener, || located(heap, start, line, &cells))?;
        match start.target().and_then(|end| self.code.index_of(end)) {
            Some(end) if end == self.index + 1 && !assigns => self.jumps_in[end] -= 1,
            _ => self.forget(self.index + 1),
        }
        self.push(object.before, self.call(function, &indices)?);
        Ok(())
    }

    pub(super) fn open_construct(
        &mut self,
        floor: usize,
        end: Option<usize>,
        before: Vec<Term>,
        parts: Arguments,
    ) {
        self.constructs.push(Construct {
            opener: self.index,
            floor,
            end,
            before,
            parts,
        });
    }

    /// The innermost construct, if it has computed just one value.
    fn finished_construct(&mut self) -> Option<Construct> {
        let (depth, is_quiet) = (self.stack.len(), self.statements.is_empty());
        self.constructs
            .pop_if(|construct| construct.floor + 1 == depth && is_quiet)
    }

    /// Ends a guard, or the second branch of an `if`.
    fn close_construct(&mut self) -> Result<bool> {
        let Some(mut construct) = self.finished_construct() else {
            return Ok(false);
        };
        let (heap, mut term) = (self.heap, self.pop_block()?);
        if construct.parts.is_empty() {
            self.store(construct.opener, || match heap.callee(term.expr)? {
                Some(_) => Ok(term.expr),
                None => heap.call_to("{", &[term.expr]),
            })?;
        } else {
            construct.parts.push(term.into());
            term = self.call("if", &construct.parts)?;
        }
        self.push(construct.before, term);
        Ok(true)
    }

    /// Ends the first branch of an `if` whose second starts next. `end` is `None` if both return.
    pub(super) fn close_first_branch(&mut self, end: Option<usize>) -> Result<bool> {
        let next = self.index + 1;
        let is_first_branch = self.constructs.last().is_some_and(|construct| {
            let otherwise = self.code.instructions()[construct.opener].1.target();
            construct.parts.len() == 1
                && otherwise.and_then(|pc| self.code.index_of(pc)) == Some(next)
        });
        let Some(mut construct) = is_first_branch.then(|| self.finished_construct()).flatten()
        else {
            return Ok(false);
        };
        construct.parts.push(self.pop_block()?.into());
        self.constructs.push(Construct { end, ..construct });
        self.jumps_in[next] -= 1;
        Ok(true)
    }

    pub(super) fn close_code(&mut self) -> Result<()> {
        let has_returned =
            |construct: &Construct| construct.parts.len() == 2 && construct.end.is_none();
        while self.constructs.last().is_some_and(has_returned) && self.close_construct()? {}
        if self.constructs.is_empty() && self.stack.len() == 1 && self.statements.is_empty() {
            self.result = Some(self.pop_block()?.expr);
        } else if self.stack.len() != 1 || !self.close_first_branch(None)? {
            self.forget(self.index + 1);
        }
        Ok(())
    }
}
