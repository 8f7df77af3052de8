//! Moving variables between R's environments and a run's slots.

use super::heap::Recycler;
use super::{MAX_VARIABLES, OWNED, ROOTS, Run, Slot, State, UNBOUND};
use crate::frames::Scope;
use crate::links::Variable;
use crate::r::{self, Attempt, Binding, Content, Sexp, kind, layout};
use crate::types::{Element, Ty, tag};

impl Run {
    pub fn environment(&self) -> Sexp {
        self.state.scopes[0]
    }

    /// Works out the type of an object that R can reach.
    #[inline]
    pub fn sort(&self, object: Sexp) -> Attempt<Slot> {
        Slot::of(object, &self.version().links.functions, &self.state.scopes)
    }

    /// The same from a helper, for an object that something holds.
    #[inline(always)]
    pub fn sort_held(&mut self, object: Sexp) -> Attempt<Slot> {
        if let Some(number) = Slot::of_plain_number(object) {
            return Ok(number);
        }
        // Telling closures apart reads tables that only R's thread may.
        let is_unsafe_here = self.context.is_workers && object.kind() == r::kind::CLOSURE;
        if is_unsafe_here || !object.attributes().is_null() || object.has(layout::ALTREP) {
            self.protect();
        }
        self.sort(object)
    }

    pub fn scopes(&self) -> &[Sexp] {
        &self.state.scopes
    }

    /// Makes an object of a value. Call [`Run::protect`] first.
    pub fn realise(&self, value: Slot) -> Attempt<Sexp> {
        value.to_object(&self.version().links.functions, &self.state.scopes)
    }

    /// Whether native code keeps a copy of this variable, or relies on what its name finds.
    pub fn is_linked(&self, name: Sexp, binding: Option<Binding>) -> bool {
        let links = &self.version().links;
        if !links.may_have(name) {
            return false;
        }
        let mut variables = links.variables.iter().zip(&self.state.bindings);
        variables.any(|(v, &bound)| v.name == name && (binding.is_none() || bound == binding))
            || links
                .assumptions
                .iter()
                .any(|assumption| assumption.name() == name)
    }

    /// Reads every variable afresh, and gives whether the code's assumptions still hold.
    pub fn refresh(&mut self, is_entry: bool) -> Attempt<bool> {
        let (links, root) = (&self.version().links, self.environment());
        r::note_users_code();
        self.state.latest_binding = None;
        self.state.kept_objects()[super::VARIABLES..][..2 * links.variables.len()]
            .fill(Sexp::null());
        self.state.scopes.truncate(1);
        for source in &links.scopes[1..] {
            self.state
                .scopes
                .push(source.find(root, &self.state.scopes));
        }
        let mut holds = links.assumptions_hold(&self.state.scopes);
        for (index, variable) in links.variables.iter().enumerate() {
            holds &= variable.searches.is_empty() || self.read_variable(index, variable)?;
        }
        self.foresee(is_entry)?;
        Ok(holds && (is_entry || (!r::Setting::CheckBounds.is_on() && self.has_current_data())))
    }

    #[inline]
    pub(super) fn read_variable(&mut self, index: usize, variable: &Variable) -> Attempt<bool> {
        self.disown(index);
        let (name, root) = (variable.name, self.environment());
        let owner_by = |search: &crate::links::Search| {
            search.owner(name, &self.state.scopes, variable.is_local.then_some(root))
        };
        let owner = if variable.is_local {
            Some(root)
        } else {
            owner_by(&variable.searches[0])
        };
        let mut others = variable.searches.iter().skip((!variable.is_local).into());
        let mut holds = others.all(|search| owner_by(search) == owner);
        let known = self.state.bindings[index].filter(|b| variable.is_local && !b.is_removed());
        let binding = known.or_else(|| owner?.variable(name));
        self.state.bindings[index] = binding;
        if variable.has_namesake && binding.is_some() {
            holds &= !self.state.bindings[..index].contains(&binding);
        }
        if variable.is_written {
            let can_define =
                variable.is_local && !root.has(layout::LOCKED) && root != r::ffi::R_BaseEnv;
            holds &= binding.map_or(can_define, Binding::is_writable);
        }
        let is_borrowed = variable.is_updated && binding.is_none_or(|b| b.promise().is_some());
        self.are_borrowed[index] = is_borrowed.into();
        let further_out = || Some(r::find(name, root).filter(|_| variable.reads_through)?.0);
        self.slots[index] = match binding.or_else(further_out).map(Binding::content) {
            Some(Content::Unboxed(kind::DOUBLE, bits)) => Slot::scalar(Element::Double, bits),
            Some(Content::Unboxed(kind::INTEGER, bits)) => Slot::scalar(Element::Integer, bits),
            Some(Content::Unboxed(_, bits)) => Slot::scalar(Element::Logical, bits),
            Some(Content::Value(value)) => {
                // Native code rebinds a vector's variable only when it has had to copy the value.
                if is_borrowed && value.references() < 2 {
                    value.set_references(2);
                }
                self.sort(value)?
            }
            Some(Content::Unforced(promise)) => Slot {
                tag: tag::UNFORCED,
                bits: 0,
                object: promise.word(),
            },
            Some(Content::Unreadable) | None => Slot::default(),
        };
        if variable.is_tagged && variable.is_written {
            holds &= binding.is_none_or(Binding::is_ordinary);
            if holds && self.slots[index].ty().is_some_and(Ty::is_plain_number) {
                self.slots[index].tag |= tag::CHANGED;
            }
        }
        Ok(holds)
    }

    /// Gives R the variables that have changed, the loop's position and the generator's state.
    pub fn write_back(&mut self) -> Attempt<()> {
        if let Some(for_state) = self.state.for_state {
            for_state.set_position(self.taken);
        }
        self.force_used()?;
        self.write_variables()?;
        self.give_up_room();
        r::return_room(|| self.protect())?;
        self.stop_drawing()
    }

    /// Drops the changes to the variables of a function that has returned, if nothing can see them.
    pub(super) fn abandon_frame(&mut self) {
        let links = &self.version().links;
        // A closure that has yet to be made would refer to the frame.
        let may_enclose = links
            .functions
            .iter()
            .any(|function| function.scope == Scope::Real(0));
        if may_enclose || !r::session().is_unseen_after_return(self.environment()) {
            return;
        }
        for (variable, slot) in links.variables.iter().zip(&mut self.slots) {
            if variable.is_local {
                slot.tag &= !tag::CHANGED;
            }
        }
    }

    pub(super) fn write_variables(&mut self) -> Attempt<()> {
        let mut is_protected = false;
        crate::pools::pools().forget_young();
        // Those that are in line go first, since a frame lists its variables as they were made.
        for place in 0..self.state.unbound.len() {
            self.write_variable(self.state.unbound[place], &mut is_protected)?;
        }
        for index in 0..self.state.bindings.len() {
            self.write_variable(index, &mut is_protected)?;
        }
        let State {
            unbound, bindings, ..
        } = &mut self.state;
        unbound.retain(|&index| bindings[index].is_none());
        self.state.has_written = true;
        Ok(())
    }

    /// R is jumping. If it has been given the variables, its values are now the newer ones.
    #[cold]
    pub(super) fn yield_variables(&mut self) {
        if self.state.has_written {
            let slots = &mut self.slots[..self.state.bindings.len()];
            slots.iter_mut().for_each(|slot| slot.tag &= !tag::CHANGED);
        }
    }

    #[inline]
    fn write_variable(&mut self, index: usize, is_protected: &mut bool) -> Attempt<()> {
        let slot = self.slots[index];
        if slot.tag & tag::CHANGED == 0 {
            return Ok(());
        }
        let number = slot.ty().filter(|ty| ty.is_plain_number());
        // Native code changes a number again without saying so again.
        if number.is_none() {
            self.slots[index].tag &= !tag::CHANGED;
        }
        self.slots[index].object = slot.objects()[0].word();
        // The number is boxed, since `lockBinding()` and others fail on one that is not.
        if number.is_some()
            && self.version().links.variables[index].is_local
            && let Some(binding) =
                self.state.bindings[index].filter(|binding| binding.is_ordinary())
            && matches!(binding.content(), Content::Value(old) if slot.overwrite(old))
        {
            return Ok(());
        }
        if !std::mem::replace(is_protected, true) {
            self.protect();
        }
        self.bind(index, self.realise(slot)?)
    }

    /// Call this when a variable's binding may get another object. See [`place_of_owned`].
    #[inline]
    fn disown(&mut self, index: usize) {
        assert!(index < MAX_VARIABLES);
        // SAFETY: The list of kept objects has this place, ahead of the roots.
        unsafe { *self.roots.sub(ROOTS - OWNED - index) = Sexp::null() };
    }

    fn bind(&mut self, index: usize, value: Sexp) -> Attempt<()> {
        self.disown(index);
        if let Some(binding) = self.state.bindings[index] {
            binding.set(value);
            return Ok(());
        }
        let name = self.version().links.variables[index].name;
        r::define(name, value, self.environment())?;
        self.state.bindings[index] = self.environment().binding(name);
        self.count_for_unbound(index, Sexp::null());
        Ok(())
    }

    /// The object that is counted for a variable that has no binding, or NULL.
    #[inline]
    fn unbound_object(&mut self, index: usize) -> &mut Sexp {
        assert!(index < MAX_VARIABLES);
        // SAFETY: The list of kept objects has this place, ahead of the roots.
        unsafe { &mut *self.roots.sub(ROOTS - UNBOUND - index) }
    }

    /// Counts a reference to the object of a variable that has no binding, in place of its last.
    #[inline]
    pub(super) fn count_for_unbound(&mut self, index: usize, object: Sexp) {
        if !object.is_null() {
            object.set_references(object.references() + 1);
        }
        let old = std::mem::replace(self.unbound_object(index), object);
        if !old.is_null() {
            old.release();
        }
    }

    /// Puts a variable in line for a binding, after those that have been assigned before it.
    #[cold]
    fn note_unbound(&mut self, index: usize) {
        let state = &mut self.state;
        let is_waiting = |&other: &usize| {
            self.slots[other].tag & tag::CHANGED != 0 && state.bindings[other].is_none()
        };
        for index in (0..state.bindings.len()).filter(is_waiting).chain([index]) {
            if !state.unbound.contains(&index) {
                state.unbound.push(index);
            }
        }
    }
}

/// Where generated code notes a vector that it has made for a variable, in bytes from the run's first
/// root. The place has NULL again once the variable's binding may have anything else.
pub fn place_of_owned(index: usize) -> i32 {
    8 * ((OWNED + index) as i32 - ROOTS as i32)
}

/// Binds a variable to a value, which is an object or stays in the slot for now.
pub extern "C" fn assign_variable(
    run: &mut Run,
    index: usize,
    tag: u64,
    bits: u64,
    object: u64,
) -> i64 {
    let value = Slot { tag, bits, object };
    let is_object = match value.ty() {
        Some(Ty::Scalar { .. } | Ty::Range { .. } | Ty::Null) => false,
        _ => !value.object().is_null(),
    };
    if is_object {
        return assign_object(run, index, tag, value.object());
    }
    run.slots[index] = Slot {
        tag: tag | tag::CHANGED,
        ..value
    };
    1
}

pub extern "C" fn assign_object(run: &mut Run, index: usize, tag: u64, object: Sexp) -> i64 {
    run.disown(index);
    run.are_borrowed[index] = 0;
    run.slots[index] = if let Some(binding) = run.state.bindings[index] {
        binding.set(object);
        Slot::whole(tag, object)
    } else {
        if run.unbound_object(index).is_null() {
            run.note_unbound(index);
        }
        run.count_for_unbound(index, object);
        Slot::whole(tag | tag::CHANGED, object)
    };
    1
}

/// Turns the scalar or the range in a variable's slot into a vector, if that gives it this tag.
pub extern "C" fn box_variable(run: &mut Run, index: usize, wanted: u64) -> i64 {
    run.helper(|run| {
        let slot = run.slots[index];
        let Some(vector) = run.as_vector(Recycler::NONE, slot, wanted)? else {
            return Ok(None);
        };
        // It is not the variable's own object, so it must not be changed in place.
        vector.mark_shared();
        run.state
            .kept
            .set_item(super::VARIABLES + 2 * index, vector);
        run.slots[index] = Slot {
            tag: wanted | slot.tag & tag::CHANGED,
            bits: 0,
            object: vector.word(),
        };
        Ok(Some(1))
    })
}
