//! Helpers for classes, slots, and the attributes that mean nothing to R itself.

use super::Run;
use super::heap::{Recycler, element_of};
use crate::r::{Attempt, Sexp, ffi, kind, layout};

/// R gives a long vector other attributes without copying its elements. Up to this length, a race shows
/// whether copying them pays.
const LONGEST_TO_COPY: usize = 1 << 14;
/// Copying this many takes about as long as a call into R.
const ELEMENTS_PER_CALL: usize = 1 << 10;

/// `attr()`, or zero if R would go by the start of a name.
pub extern "C" fn attribute(object: Sexp, name: Sexp) -> u64 {
    let (found, text) = (object.attribute(name), name.print_name().bytes());
    let is_longer = |cell: Sexp| cell.tag().print_name().bytes().starts_with(text);
    match found.is_null() && object.attributes().cells().any(is_longer) {
        true => 0,
        false => found.word(),
    }
}

/// `@`, or zero if the slot is missing or holds a symbol, as it does for NULL.
pub extern "C" fn slot(object: Sexp, name: Sexp) -> u64 {
    match object.attribute(name) {
        found if matches!(found.kind(), kind::NULL | kind::SYMBOL) => 0,
        found => found.word(),
    }
}

/// A copy of a vector without its class. Unless it `keeps_others`, it has only names and dimensions.
pub extern "C" fn without_class(
    run: &mut Run,
    recycler: Recycler,
    object: Sexp,
    keeps_others: i64,
) -> u64 {
    run.helper(|run| {
        let Some(copy) = run.copy_if_short(recycler, object)? else {
            return Ok(None);
        };
        let shaping = [ffi::R_NamesSymbol, ffi::R_DimSymbol, ffi::R_DimNamesSymbol];
        for cell in object.attributes().cells() {
            if cell.tag() == ffi::R_ClassSymbol
                || (keeps_others == 0 && !shaping.contains(&cell.tag()))
            {
                run.set_attribute(copy, cell.tag(), Sexp::null())?;
            }
        }
        Ok(Some(copy.word()))
    })
}

/// The first value in `spill`, with the second as an attribute. The target of an assignment has one reference.
pub extern "C" fn with_attribute(run: &mut Run, name: Sexp, is_target: i64) -> u64 {
    run.helper(|run| {
        let Some(vector) = run.operand_to_change(is_target != 0)? else {
            return Ok(None);
        };
        let value = run.object_of(run.spill[1])?;
        run.pin(value);
        run.set_attribute(vector, name, value)?;
        Ok(Some(vector.word()))
    })
}

/// The value in `spill`, which has no attributes, with those of `model`.
pub extern "C" fn with_attributes_of(run: &mut Run, model: Sexp) -> u64 {
    run.helper(|run| {
        let Some(vector) = run.operand_to_change(false)? else {
            return Ok(None);
        };
        for cell in model.attributes().cells() {
            run.set_attribute(vector, cell.tag(), cell.car())?;
        }
        Ok(Some(vector.word()))
    })
}

impl Run {
    /// The first value in `spill` as a vector that may be changed. If R takes over and gives a temporary
    /// its attributes again, that changes nothing.
    fn operand_to_change(&mut self, is_target: bool) -> Attempt<Option<Sexp>> {
        let vector = self.object_of(self.spill[0])?;
        self.pin(vector);
        let is_held = vector.references() > is_target.into();
        match !is_held && !vector.has(layout::ALTREP) {
            true => Ok(Some(vector)),
            false => self.copy_if_short(Recycler::NONE, vector),
        }
    }

    fn copy_if_short(&mut self, recycler: Recycler, vector: Sexp) -> Attempt<Option<Sexp>> {
        let (element, length) = (element_of(vector), vector.length());
        if length > LONGEST_TO_COPY {
            return Ok(None);
        }
        self.calls_left -= (length / ELEMENTS_PER_CALL) as i64;
        self.copy(recycler, vector, element, length).map(Some)
    }

    /// NULL removes it. The vector is pinned, and the value is safe from the collector.
    fn set_attribute(&mut self, vector: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
        let mut cells = vector.attributes().cells();
        match cells.clone().find(|cell| cell.tag() == name) {
            None if value.is_null() => {}
            None => self.attach(vector, name, value)?,
            Some(own) if value.is_null() => match cells.find(|before| before.cdr() == own) {
                Some(before) => before.set_cdr(own.cdr()),
                None => vector.set_attributes(own.cdr()),
            },
            Some(own) => own.set_car(value),
        }
        if name == ffi::R_ClassSymbol {
            vector.set_bits(
                layout::OBJECT,
                if value.is_null() { 0 } else { layout::OBJECT },
            );
        }
        Ok(())
    }
}
