//! Helpers for names, lists and environments.

use super::Run;
use crate::r::{self, Attempt, Content, Sexp, ffi, kind, layout};
use crate::types::{Element, Ty};

/// What [`find_name`] gives if no element has the name.
pub const ABSENT: i64 = -1;
/// What it gives if R's rules for partial names, encodings and empty names must decide.
pub const UNCLEAR: i64 = -2;

/// The index of the first element with this name. `names` may be NULL.
pub extern "C" fn find_name(names: Sexp, name: Sexp, may_be_partial: i64) -> i64 {
    let names = names.items();
    if name == ffi::R_NaString || name == ffi::R_BlankString {
        return UNCLEAR;
    }
    let found = name.place_in(names);
    let before = &names[..found.unwrap_or(names.len())];
    let may_equal = |other: &Sexp| {
        !other.is_ascii() && (other.header() ^ name.header()) & layout::ENCODING != 0
    };
    if !name.is_ascii() && before.iter().any(may_equal) {
        return UNCLEAR;
    }
    // `[[<-` takes a name that is NA for the text "NA".
    if name.bytes() == b"NA" && before.contains(&ffi::R_NaString) {
        return UNCLEAR;
    }
    match found {
        Some(index) => index as i64,
        None if may_be_partial != 0
            && names.iter().any(|n| n.bytes().starts_with(name.bytes())) =>
        {
            UNCLEAR
        }
        None => ABSENT,
    }
}

/// The name that R gives a single element of an array: that along the only dimension with names.
pub extern "C" fn element_name(dimnames: Sexp, a: usize, b: usize, c: usize, d: usize) -> Sexp {
    let mut named = dimnames
        .items()
        .iter()
        .zip([a, b, c, d])
        .filter(|(names, _)| !names.is_null());
    match (named.next(), named.next()) {
        (Some((names, index)), None) => {
            names.items().get(index).copied().unwrap_or_else(Sexp::null)
        }
        _ => Sexp::null(),
    }
}

/// Stores the value in `spill` in a list that may be changed. It fails for NULL, which would
/// remove the element.
pub extern "C" fn set_list_item(run: &mut Run, list: Sexp, index: usize) -> i64 {
    run.helper(|run| {
        let (value, old) = (run.spill[0], list.items()[index]);
        if !value.overwrite(old) {
            if value.ty() == Some(Ty::Null) {
                return Ok(None);
            }
            list.set_item(index, run.object_of(run.spill[0])?);
        }
        Ok(Some(1))
    })
}

/// The list without one element. Taking the last from a list without names copies nothing.
pub extern "C" fn remove_item(run: &mut Run, list: Sexp, index: usize) -> u64 {
    run.helper(|run| {
        let (last, names) = (list.length() - 1, list.names());
        if index == last && names.is_null() && !list.has(layout::SHARED) {
            list.set_item(last, Sexp::null());
            run.stretch(list, last);
            return Ok(Some(list.word()));
        }
        let mut without = |whole: Sexp| {
            let shorter = run.vector(
                super::heap::Recycler::NONE,
                super::heap::element_of(whole),
                last,
            )?;
            let rest = whole.items()[..index]
                .iter()
                .chain(&whole.items()[index + 1..]);
            rest.enumerate()
                .for_each(|(at, &item)| shorter.set_item(at, item));
            Ok(shorter)
        };
        let shorter = without(list)?;
        if !names.is_null() {
            let names = without(names)?;
            run.attach(shorter, ffi::R_NamesSymbol, names)?;
        }
        Ok(Some(shorter.word()))
    })
}

/// What [`search_field`] gives, unless it fails.
pub const FOUND: i64 = 1;
const NOT_FOUND: i64 = 2;

/// Whether an environment has the variable that a string names, or with `inherits`, one around it.
pub extern "C" fn search_field(run: &mut Run, environment: Sexp, name: Sexp, inherits: i64) -> i64 {
    run.helper(|run| {
        if inherits == 0 && run.surely_lacks(environment, name) {
            return Ok(Some(NOT_FOUND));
        }
        let Some((name, own)) = run.look_up(environment, name)? else {
            return Ok(None);
        };
        let mut around = environment
            .ancestors()
            .skip(1)
            .take_while(|_| inherits != 0);
        let binding = own.or_else(|| around.find_map(|outer| outer.binding(name)));
        let is_unclear = binding.is_some_and(r::Binding::is_removed)
            || (binding.is_none() && run.is_linked(name, None));
        Ok(
            (!is_unclear && name != ffi::R_SeedsSymbol).then_some(if binding.is_some() {
                FOUND
            } else {
                NOT_FOUND
            }),
        )
    })
}

/// Stores the value in `spill` in a list, even if it is NULL. The last argument is for threads, and says
/// that the loop does not read the list.
pub extern "C" fn put_item(run: &mut Run, list: Sexp, index: usize, _is_unread: i64) -> i64 {
    run.helper(|run| {
        list.set_item(index, run.object_of(run.spill[0])?);
        Ok(Some(1))
    })
}

pub extern "C" fn set_names(run: &mut Run, vector: Sexp, names: Sexp) -> i64 {
    run.helper(|run| {
        let is_simple = names.kind() == kind::STRING
            && names.length() == vector.length()
            && [vector, names].iter().all(|x| x.attributes().is_null());
        if is_simple {
            return run
                .attach(vector, ffi::R_NamesSymbol, names)
                .map(|()| Some(1));
        }
        run.protect();
        r::set_attribute(vector, ffi::R_NamesSymbol, names).map(|()| Some(1))
    })
}

/// Makes a vector one longer, and gives the new element a name. `$<-` puts new names before other attributes.
pub extern "C" fn append_name(run: &mut Run, vector: Sexp, name: Sexp, is_dollar: i64) -> u64 {
    run.helper(|run| {
        if super::heap::has_late_names(vector) {
            return Ok(None);
        }
        let (index, others) = (vector.length(), vector.attributes().cells().count());
        let vector = run.grown(vector, index + 1, super::heap::Growth::Assignment)?;
        if vector.names().is_null() {
            run.protect();
            r::set_attribute(
                vector,
                ffi::R_NamesSymbol,
                r::allocate(kind::STRING, index + 1)?,
            )?;
            if let Some(last) = vector
                .attributes()
                .cells()
                .take(others)
                .last()
                .filter(|_| is_dollar != 0)
            {
                let names = last.cdr();
                last.set_cdr(Sexp::null());
                names.set_cdr(vector.attributes());
                vector.set_attributes(names);
            }
        }
        vector.names().set_item(index, name);
        Ok(Some(vector.word()))
    })
}

/// A list of the `count` values in `spill`, with these names or NULL.
pub extern "C" fn make_list(run: &mut Run, count: usize, names: Sexp) -> u64 {
    run.helper(|run| {
        let list = run.vector(super::heap::Recycler::NONE, Element::List, count)?;
        for index in 0..count {
            list.set_item(index, run.object_of(run.spill[index])?);
        }
        if !names.is_null() {
            run.attach(list, ffi::R_NamesSymbol, names)?;
        }
        Ok(Some(list.word()))
    })
}

/// The rows of the data frame with these attributes.
pub extern "C" fn count_rows(attributes: Sexp) -> i64 {
    let cell = attributes
        .cells()
        .find(|cell| cell.tag() == ffi::R_RowNamesSymbol);
    let names = cell.map_or_else(Sexp::null, Sexp::car);
    match names.slice::<i32>() {
        &[r::NA_INTEGER, count] if names.kind() == kind::INTEGER => count.unsigned_abs().into(),
        _ => names.length() as i64,
    }
}

/// Whether the class is the last of these attributes, where a data frame's methods would move it.
pub extern "C" fn is_class_last(attributes: Sexp) -> i64 {
    attributes
        .cells()
        .last()
        .is_some_and(|cell| cell.tag() == ffi::R_ClassSymbol)
        .into()
}

/// Puts in `result` the variable of an environment that a string names, or NULL if there is none.
pub extern "C" fn get_field(run: &mut Run, environment: Sexp, name: Sexp) -> i64 {
    run.helper(|run| {
        if run.surely_lacks(environment, name) {
            run.result = super::Slot::null();
            return Ok(Some(1));
        }
        let Some((name, binding)) = run.look_up(environment, name)? else {
            return Ok(None);
        };
        if run.may_be_stale(environment, name) {
            return Ok(None);
        }
        run.result = match binding.map_or(Content::Value(Sexp::null()), r::Binding::content) {
            Content::Unboxed(kind, bits) => {
                super::Slot::scalar(Element::of_kind(kind).unwrap_or(Element::Logical), bits)
            }
            Content::Value(value) => run.sort_held(value)?,
            Content::Unforced(_) | Content::Unreadable => return Ok(None),
        };
        Ok(Some(1))
    })
}

/// The object in the variable that a symbol or a string names, or NULL.
pub extern "C" fn field_object(environment: Sexp, name: Sexp) -> Sexp {
    let print_name = if name.kind() == kind::SYMBOL {
        name.print_name()
    } else {
        name
    };
    match environment
        .binding_by_string(print_name)
        .map(r::Binding::content)
    {
        Some(Content::Value(value)) => value,
        _ => Sexp::null(),
    }
}

/// Assigns the value in `spill` to the variable of an environment that a string names.
pub extern "C" fn set_field(run: &mut Run, environment: Sexp, name: Sexp) -> i64 {
    run.helper(|run| {
        let Some((name, binding)) = run.look_up(environment, name)? else {
            return Ok(None);
        };
        // A new variable in an instance's environment could hide one that the code has found further out.
        let has_instances = || run.version().links.functions.iter().any(|function| function.members.is_some());
        let may_be_searched = || binding.is_none() && has_instances() || run.is_on_search_path(environment);
        if name == ffi::R_SeedsSymbol || (run.is_linked(name, binding) && may_be_searched()) {
            return Ok(None);
        }
        match binding {
            Some(binding) if !binding.is_writable() => return Ok(None),
            Some(binding) => {
                let is_done = binding.promise().is_none()
                    && matches!(binding.content(), Content::Value(old) if run.spill[0].overwrite(old));
                if !is_done {
                    binding.set(run.object_of(run.spill[0])?);
                }
            }
            None if environment.has(layout::LOCKED) || environment.parent().is_null() => {
                return Ok(None);
            }
            None => {
                run.protect();
                r::define(name, run.object_of(run.spill[0])?, environment)?;
            }
        }
        Ok(Some(1))
    })
}

impl Run {
    /// The symbol and the variable for `name`, which is a symbol already, or a string.
    #[inline(always)]
    fn look_up(
        &mut self,
        environment: Sexp,
        name: Sexp,
    ) -> Attempt<Option<(Sexp, Option<r::Binding>)>> {
        match name.kind() {
            kind::SYMBOL => Ok(Some((name, environment.binding(name)))),
            _ => self.look_up_string(environment, name),
        }
    }

    /// Whether a table that the code has no variables in lacks this key, which then needs no symbol.
    #[inline]
    fn surely_lacks(&mut self, environment: Sexp, name: Sexp) -> bool {
        let is_key =
            name.kind() != kind::SYMBOL && name.is_ascii() && (1..256).contains(&name.length());
        if !is_key
            || environment.tag().kind() != kind::LIST
            || self.latest(environment, name).is_some()
        {
            return false;
        }
        let binding = environment.binding_by_string(name);
        self.state.latest_binding = binding.map(|binding| (environment, binding));
        binding.is_none() && !self.is_on_search_path(environment)
    }

    /// The binding for a string, if that was the last to be found.
    #[inline]
    fn latest(&self, environment: Sexp, name: Sexp) -> Option<r::Binding> {
        let (owner, binding) = self.state.latest_binding?;
        (owner == environment && binding.cell().tag().print_name() == name && !binding.is_removed())
            .then_some(binding)
    }

    fn look_up_string(
        &mut self,
        environment: Sexp,
        name: Sexp,
    ) -> Attempt<Option<(Sexp, Option<r::Binding>)>> {
        if !name.is_ascii() || !(1..256).contains(&name.length()) {
            return Ok(None);
        }
        let known = self.latest(environment, name);
        if let Some(binding) = known.or_else(|| environment.binding_by_string(name)) {
            self.state.latest_binding = Some((environment, binding));
            return Ok(Some((binding.cell().tag(), Some(binding))));
        }
        self.protect();
        // SAFETY: It takes a string.
        let symbol = unsafe { r::guarded(ffi::Rf_installTrChar, [name.word()]) }?;
        Ok(Some((symbol, environment.binding(symbol))))
    }

    fn is_on_search_path(&self, environment: Sexp) -> bool {
        self.state
            .scopes
            .iter()
            .any(|scope| scope.ancestors().any(|outer| outer == environment))
    }

    /// Whether the environment may lack what native code has assigned to this variable.
    fn may_be_stale(&self, environment: Sexp, name: Sexp) -> bool {
        let mut variables = self.version().links.variables.iter();
        name == ffi::R_SeedsSymbol
            || (self.version().links.may_have(name)
                && variables.any(|v| v.name == name && v.is_written)
                && self.is_on_search_path(environment))
    }
}
