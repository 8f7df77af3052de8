//! Having each kind of call that R makes come to the code that resumes.

use gnur::Instr;

use super::Stopped;
use crate::code::Assembler;
use crate::frames::{Progress, Route};
use crate::r::{self, Attempt, Content, Keeper, Protected, Sexp, kind};

/// How far a function has got with its `on.exit()` code.
pub struct Leaving {
    pub(super) is_finished: bool,
    /// Whether the function's result is.
    pub(super) is_visible: bool,
}

/// R's own dispatch must come to the copy of a method that resumes. So the method's binding has the copy
/// from just before the call until the copy starts.
pub struct Loan {
    pub(super) binding: r::Binding,
    /// What the binding has otherwise.
    pub(super) usual: Protected,
    pub(super) copy: Option<Sexp>,
}

impl Loan {
    pub fn of(binding: r::Binding) -> Self {
        Self {
            binding,
            usual: Protected::new(binding.stored()),
            copy: None,
        }
    }
}

impl Drop for Loan {
    /// An interrupt may have kept the copy from starting.
    fn drop(&mut self) {
        if r::stored_in(self.binding.cell()).is_some_and(|stored| Some(stored) == self.copy) {
            self.binding.store(*self.usual);
        }
    }
}

/// The code of a promise that is never forced, and whose source `substitute()` is to give.
fn with_source(source: Sexp) -> Attempt<Protected> {
    let mut assembler = Assembler::new(source)?;
    assembler.emit(Instr::LdNull);
    assembler.emit(Instr::Return);
    assembler.finish()
}

impl Stopped {
    pub(super) fn note_leaving(&mut self, depth: usize) {
        if let Some(call) = self.activations[depth].call()
            && let Route::Leaving { is_visible } = call.route
        {
            let is_finished = call.arguments[0].value.is_some();
            self.leaving.insert(
                depth,
                Leaving {
                    is_finished,
                    is_visible,
                },
            );
        }
    }

    /// Gives the new frame what is left of its `on.exit()` code.
    pub(super) fn defer_exit_code(
        &self,
        depth: usize,
        assembler: &mut Assembler,
        begun: Option<Sexp>,
    ) -> Attempt<()> {
        let leaving = self.leaving.get(&depth);
        let call = match (self.activations[depth].exit_call(), leaving.and(begun)) {
            _ if leaving.is_some_and(|leaving| leaving.is_finished) => return Ok(()),
            (None, _) => return Ok(()),
            (Some(call), None) => assembler.constant(call),
            (Some(call), Some(rest)) => {
                assembler.fresh(r::language(call.car(), r::cons(rest, Sexp::null())?)?)?
            }
        };
        assembler.emit(Instr::CallSpecial { call });
        assembler.emit(Instr::Pop);
        Ok(())
    }

    /// Whether the activation at `depth` is the left side of a pipe, and an unfinished pipe itself.
    pub(super) fn is_earlier_stage(&self, depth: usize, caller: usize) -> bool {
        let (own, is_innermost) = (
            &self.activations[depth],
            depth + 1 == self.activations.len(),
        );
        let source = own.unit.bytecode.expression();
        self.activations[caller]
            .call()
            .is_some_and(|call| call.route == Route::Piped)
            && source.kind() == kind::CALL
            && source.car().kind() == kind::SYMBOL
            && source.car().name() == "%>%"
            && own.position + 1 < own.unit.length()
            && !(is_innermost && self.sequel.is_some())
    }

    /// Its source, with the parts that have begun replaced, since magrittr runs a whole chain in one call.
    pub(super) fn earlier_stages(
        &self,
        depth: usize,
        begun: &[(usize, usize, Sexp)],
    ) -> Attempt<Protected> {
        let source = self.activations[depth].unit.bytecode.expression();
        let side = |index, original: Sexp| {
            let own = begun.iter().find(|own| (own.0, own.1) == (depth, index));
            own.map_or(original.car(), |own| own.2.expression())
        };
        let right = r::cons(side(1, source.cdr().cdr()), Sexp::null())?;
        r::language(source.car(), r::cons(side(0, source.cdr()), right)?).map(Protected::new)
    }

    /// Has the call on top of the activation at `depth` use `code` as its function's body.
    pub(super) fn stand_in(
        &mut self,
        depth: usize,
        progress: Option<Progress<usize>>,
        code: Sexp,
        begun: &mut Vec<(usize, usize, Sexp)>,
        keeper: &Keeper,
    ) -> Attempt<()> {
        keeper.keep(code)?;
        if let Some(loan) = self.methods.get_mut(&depth) {
            let Content::Value(method) = loan.binding.content() else {
                unreachable!("native code has been compiled from it")
            };
            self.values
                .set_item(self.next_free, r::with_body(method, code)?);
            loan.copy = Some(self.values.items()[self.next_free]);
            self.next_free += 1;
            return Ok(());
        }
        let activation = &mut self.activations[depth];
        let mut argument = progress.as_ref().map(|progress| progress.argument);
        let quoted = |code| keeper.keep(*with_source(code)?);
        match activation.call().map(|call| &call.route) {
            Some(&Route::Argument(index)) => {
                argument = Some(index);
                activation.stack.pop();
            }
            Some(&Route::Quoted(index)) => {
                begun.push((depth, index, quoted(code)?));
                return Ok(());
            }
            Some(Route::Piped) => {
                begun.push((depth, 1, code));
                for (_, _, side) in begun.iter_mut().filter(|own| own.0 == depth) {
                    // magrittr would take bare bytecode for its source, and adds `.` to a call that lacks it.
                    if side.kind() == kind::BYTECODE {
                        let (head, dot) = (r::symbol("if")?.cdr(), r::symbol(".")?);
                        let branches = r::cons(*side, r::cons(dot, Sexp::null())?)?;
                        *side = keeper
                            .keep(r::language(head, r::cons(r::logical(true), branches)?)?)?;
                    }
                    *side = quoted(*side)?;
                }
                return Ok(());
            }
            _ => {}
        }
        let call = activation.call_mut().expect("a function has a call");
        // R works these out for itself, when `restore` says that they have been used.
        for &(extra, _) in progress.iter().flat_map(|progress| &*progress.extras) {
            call.arguments[extra].value = None;
        }
        let place = match argument {
            Some(argument) => &mut call.arguments[argument].value,
            None => &mut call.function,
        };
        let Some(original) = *place else {
            // `replicate()` makes its function from an argument's source, so that is the code.
            let argument = call
                .progress
                .as_ref()
                .map_or(0, |progress| progress.argument);
            begun.push((depth, argument, quoted(code)?));
            return Ok(());
        };
        *place = Some(self.next_free);
        self.values.set_item(
            self.next_free,
            r::with_body(self.values.items()[original], code)?,
        );
        let home = self
            .homeless
            .iter()
            .find(|closure| closure.0 == original)
            .map(|closure| closure.1);
        self.homeless
            .extend(home.map(|home| (self.next_free, home)));
        self.next_free += 1;
        Ok(())
    }
}
