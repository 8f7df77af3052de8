//! Reading and forcing the promises in a run's variables.

use super::{FORESEEN, Run};
use crate::r::{self, Attempt, Binding, Content, Sexp, kind, layout};
use crate::types::tag;

/// What is wanted of a promise.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Forcing,
    /// The value that it would have now.
    Looking,
    /// The same, unless native code could change that.
    Lasting,
}

impl Run {
    /// Puts in the slot of each variable that is foreseen what forcing its promise would give. After
    /// entry only the same promises are read, since the code may have stopped marking others.
    pub(super) fn foresee(&mut self, is_entry: bool) -> Attempt<()> {
        let kept = self.state.kept.slice_mut::<Sexp>();
        for (index, variable) in self.version().links.variables.iter().enumerate() {
            if !variable.is_foreseen {
                continue;
            }
            let (slot, place) = (self.slots[index], &mut kept[FORESEEN + index]);
            let before = std::mem::replace(place, Sexp::null());
            self.uses[index] = 0;
            if slot.tag == tag::UNFORCED
                && (is_entry || before == slot.object())
                && let Some(value) = self.read_simply(slot.object(), Reading::Lasting, 0)?
            {
                if variable.is_updated {
                    value.set_references(value.references().max(2));
                }
                (*place, self.slots[index]) = (slot.object(), self.sort(value)?);
            }
        }
        Ok(())
    }

    /// Forces the promises that were foreseen and have been used.
    pub(super) fn force_used(&mut self) -> Attempt<()> {
        for index in 0..self.state.bindings.len() {
            let promise = self.state.kept.items()[FORESEEN + index];
            if !promise.is_null() && std::mem::take(&mut self.uses[index]) != 0 {
                self.protect();
                self.read_simply(promise, Reading::Forcing, 0)?;
            }
        }
        Ok(())
    }

    /// The value of a promise whose code is a constant or names a variable with a value. No R code runs.
    fn read_simply(
        &mut self,
        promise: Sexp,
        reading: Reading,
        depth: usize,
    ) -> Attempt<Option<Sexp>> {
        match Content::of_promise(promise) {
            Content::Value(value) => return Ok(Some(value)),
            Content::Unforced(_) if depth <= 8 && !promise.has(layout::SEEN) => {}
            Content::Unboxed(..) => return r::eval(promise, r::ffi::R_BaseEnv).map(Some),
            _ => return Ok(None),
        }
        let (name, environment) = (promise.body().expression(), promise.environment());
        let value = match name.kind() {
            // An argument that has been passed on in `...`.
            kind::PROMISE => self.read_simply(name, reading, depth + 1)?,
            kind::SYMBOL if !name.print_name().bytes().starts_with(b"..") => {
                let binding = r::find(name, environment).map(|found| found.0);
                let binding = binding.filter(|&b| reading != Reading::Lasting || !self.changes(b));
                match binding.map(Binding::content) {
                    Some(Content::Value(value)) => Some(value),
                    Some(Content::Unboxed(..)) => Some(r::eval(name, environment)?),
                    Some(Content::Unforced(inner)) => {
                        self.read_simply(inner, reading, depth + 1)?
                    }
                    Some(Content::Unreadable) | None => None,
                }
            }
            _ if name.is_vector() || name.is_null() => {
                name.mark_shared();
                Some(name)
            }
            _ => None,
        };
        if let (Some(value), Reading::Forcing) = (value, reading) {
            promise.fulfil(value);
        }
        Ok(value)
    }

    /// Whether the code assigns to this variable, or to part of it.
    fn changes(&self, binding: Binding) -> bool {
        let mut variables = self
            .version()
            .links
            .variables
            .iter()
            .zip(&self.state.bindings);
        variables.any(|(v, &bound)| bound == Some(binding) && (v.is_written || v.is_updated))
    }
}

/// Forces the promise in a variable's slot. R's own code may run only if `has_frames`.
pub extern "C" fn force_variable(run: &mut Run, index: usize, has_frames: i64) -> i64 {
    run.helper(|run| {
        if run.slots[index].tag != tag::UNFORCED {
            return Ok(Some(1));
        }
        let promise = run.slots[index].object();
        run.is_visible = 1;
        // The promise of a default may name a variable that has changed.
        run.write_variables()?;
        run.protect();
        if run.read_simply(promise, Reading::Forcing, 0)?.is_some() {
            let variable = &run.version().links.variables[index];
            return Ok(run.read_variable(index, variable)?.then_some(1));
        }
        if has_frames == 0 {
            return Ok(None);
        }
        run.write_back()?;
        run.state.may_restart &= run.state.first_seed.is_none();
        r::eval(promise, run.environment())?;
        run.is_visible = r::is_visible().into();
        Ok(run.refresh(false)?.then_some(1))
    })
}

/// Puts in `result` what forcing the promise in a variable's slot would give. With `may_change`,
/// native code goes on to assign variables before the promise is forced.
pub extern "C" fn peek_variable(run: &mut Run, index: usize, may_change: i64) -> i64 {
    run.helper(|run| {
        let reading = if may_change == 0 {
            Reading::Looking
        } else {
            Reading::Lasting
        };
        run.write_variables()?;
        run.protect();
        let Some(value) = run.read_simply(run.slots[index].object(), reading, 0)? else {
            return Ok(None);
        };
        run.pin(value);
        run.result = run.sort(value)?;
        Ok(Some(1))
    })
}
