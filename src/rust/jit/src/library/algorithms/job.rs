//! One call of an algorithm: its operands, and the ways to build its result.

use super::combine::cycled;
use super::{Algorithm, Operand};
use crate::r::{self, Jump, Sexp, ffi, kind};
use crate::run::heap::{Recycler, copy_elements, element_of};
use crate::run::{Run, Slot};
use crate::types::{Element, Shape, Ty};

/// Fewer elements than this are copied one by one.
const SHORT: usize = 32;

pub struct Job<'a> {
    pub(super) run: &'a mut Run,
    recycler: Recycler,
    operands: &'static [Slot],
    /// The tag that the generated code expects.
    wanted: u64,
    /// How many more elements it may go through.
    allowance: usize,
}

pub type Outcome<T> = Result<T, Decline>;

/// Why an algorithm has no result.
pub enum Decline {
    /// R must do this one.
    Unusual,
    Jump(Jump),
}

/// A result whose attributes have yet to be set. It may still have those of its last use, which
/// are kept if they are right: that saves making them on every pass of a loop.
#[derive(Clone, Copy)]
pub struct Draft(Sexp);

/// Leaves the call to R unless `condition` holds.
#[inline]
pub fn ensure(condition: bool) -> Outcome<()> {
    if condition {
        Ok(())
    } else {
        Err(Decline::Unusual)
    }
}

/// Runs an algorithm on the `count` values in `spill`, and puts what it gives in `result`.
#[allow(improper_ctypes_definitions)]
pub(super) extern "C" fn run_algorithm(
    run: &mut Run,
    algorithm: Algorithm,
    recycler: Recycler,
    count: usize,
    wanted: u64,
    allowance: usize,
    _is_pure: i64,
) -> i64 {
    run.helper(|run| {
        run.check_operands(count);
        // SAFETY: Nothing writes to `spill` while an algorithm runs, and none keeps an operand.
        let operands = unsafe { &*std::ptr::from_ref(&run.spill[..count]) };
        let mut job = Job {
            run,
            recycler,
            operands,
            wanted,
            allowance,
        };
        let mut result = match algorithm(&mut job) {
            Ok(result) => result,
            Err(Decline::Unusual) => return Ok(None),
            Err(Decline::Jump(jump)) => return Err(jump),
        };
        if result.tag != wanted && matches!(result.ty(), Some(Ty::Vector(..))) {
            result = run.sort(result.object())?;
        }
        run.result = result;
        Ok((result.tag == wanted || wanted == Ty::Any.tag()).then_some(1))
    })
}

impl Job<'_> {
    #[inline]
    pub fn operands<const N: usize>(&self) -> [Operand; N] {
        std::array::from_fn(|index| Operand::new(&self.operands[index]))
    }

    /// The operands after the first `skipped`.
    pub fn rest(&self, skipped: usize) -> impl Iterator<Item = Operand> + Clone + use<> {
        self.operands[skipped..].iter().map(Operand::new)
    }

    pub fn wants(&self, ty: Ty) -> bool {
        self.wanted == ty.tag()
    }

    /// Counts work on this many elements before it is done, and declines if that is too much.
    pub fn spend(&mut self, elements: usize) -> Outcome<()> {
        self.allowance = self
            .allowance
            .checked_sub(elements)
            .ok_or(Decline::Unusual)?;
        self.run.spend(elements);
        Ok(())
    }

    /// Call this before the first draw, after which nothing may decline.
    pub fn commit(&mut self) {
        self.allowance = usize::MAX;
    }

    /// The result, whose elements are not set. An algorithm makes only one.
    #[inline]
    pub fn draft(&mut self, element: Element, length: usize) -> Outcome<Draft> {
        ensure(length <= i32::MAX as usize)?;
        self.spend(length)?;
        Ok(Draft(self.run.vector_as_left(
            self.recycler,
            element,
            length,
        )?))
    }

    /// A result with these numbers, which are stored as `element` is.
    #[inline]
    pub fn filled<T: r::Number>(
        &mut self,
        element: Element,
        values: impl ExactSizeIterator<Item = T>,
    ) -> Outcome<Draft> {
        let draft = self.draft(element, values.len())?;
        for (place, value) in draft.elements().iter_mut().zip(values) {
            *place = value;
        }
        Ok(draft)
    }

    /// A result with the `length` elements of `x` at these indices, from 0.
    pub fn gather(
        &mut self,
        x: Operand,
        length: usize,
        indices: impl Iterator<Item = usize>,
    ) -> Outcome<Draft> {
        fn each<T: Copy>(to: &mut [T], from: &[T], indices: impl Iterator<Item = usize>) {
            match from {
                &[only] => to.fill(only),
                _ => indices.enumerate().for_each(|(i, at)| to[i] = from[at]),
            }
        }
        let draft = self.draft(x.element(), length)?;
        match (x.element(), x.as_range()) {
            (_, Some((first, step))) => {
                for (place, at) in draft.elements().iter_mut().zip(indices) {
                    *place = first + step * at as i32;
                }
            }
            (Element::Logical | Element::Integer, _) => {
                each::<i32>(draft.elements(), x.stored(), indices);
            }
            (Element::Double, _) => each::<f64>(draft.elements(), x.stored(), indices),
            (Element::String | Element::List, _) => {
                let items = x.stored();
                draft.set_items(0, indices.map(|at| items[at]));
            }
            (Element::Complex, _) => each::<[f64; 2]>(draft.elements(), x.stored(), indices),
            (Element::Raw, _) => each::<u8>(draft.elements(), x.stored(), indices),
        }
        Ok(draft)
    }

    /// A result of this length that holds `x`, which is not empty, again and again.
    pub fn cycle(&mut self, x: Operand, length: usize) -> Outcome<Draft> {
        fn each<T: Copy>(to: &mut [T], from: &[T]) {
            let mut done = from.len().min(to.len());
            to[..done].copy_from_slice(&from[..done]);
            while done < to.len() {
                let more = done.min(to.len() - done);
                to.copy_within(..more, done);
                done += more;
            }
        }
        if length <= SHORT || !x.element().is_numeric() || x.as_range().is_some() {
            return self.gather(x, length, cycled(x.length(), 1, length));
        }
        let draft = self.draft(x.element(), length)?;
        match x.element() {
            Element::Double => each::<f64>(draft.elements(), x.stored()),
            _ => each::<i32>(draft.elements(), x.stored()),
        }
        Ok(draft)
    }

    /// The same with their names, as `x[indices + 1]` gives.
    pub fn pick(
        &mut self,
        x: Operand,
        length: usize,
        indices: impl Iterator<Item = usize> + Clone,
    ) -> Outcome<Slot> {
        let draft = self.gather(x, length, indices.clone())?;
        match x.names() {
            Some(names) => self.named(draft, Some(&indices.map(|i| names[i]).collect::<Vec<_>>())),
            None => Ok(draft.plain()),
        }
    }

    /// Finishes a vector. The names are strings that are safe from the collector.
    #[inline]
    pub fn named(&mut self, draft: Draft, names: Option<&[Sexp]>) -> Outcome<Slot> {
        let Some(names) = names else {
            return Ok(draft.plain());
        };
        let is_right = |old: Sexp| {
            old.attributes().is_null() && (std::ptr::eq(old.items(), names) || old.items() == names)
        };
        if !draft.has_only(ffi::R_NamesSymbol, is_right) {
            draft.0.clear_attributes();
            let names = self.strings(names)?;
            self.run.attach(draft.0, ffi::R_NamesSymbol, names)?;
        }
        Ok(draft.with_shape(Shape::named(true)))
    }

    /// Finishes a matrix or an array.
    #[inline]
    pub fn shaped(&mut self, draft: Draft, extents: &[usize]) -> Outcome<Slot> {
        let is_right = |old: Sexp| {
            let old_extents = old.slice::<i32>().iter().map(|&extent| extent as usize);
            old.attributes().is_null() && old_extents.eq(extents.iter().copied())
        };
        if !draft.has_only(ffi::R_DimSymbol, is_right) {
            draft.0.clear_attributes();
            let extents: Vec<_> = extents.iter().map(|&extent| extent as i32).collect();
            self.run.add_extents(draft.0, &extents)?;
        }
        Ok(draft.with_shape(Shape {
            rank: extents.len() as u8,
            ..Shape::PLAIN
        }))
    }

    /// Finishes a matrix with these row and column names, each of which may be NULL.
    #[inline]
    pub fn matrix(
        &mut self,
        draft: Draft,
        extents: [usize; 2],
        labels: [Sexp; 2],
    ) -> Outcome<Slot> {
        let matrix = self.shaped(draft, &extents)?;
        if labels == [Sexp::null(); 2] {
            return Ok(matrix);
        }
        self.run.protect();
        let dimnames = r::collect(kind::LIST, &labels)?;
        r::set_attribute(draft.0, ffi::R_DimNamesSymbol, dimnames)?;
        Ok(draft.with_shape(Shape {
            rank: 2,
            ..Shape::named(true)
        }))
    }

    /// A character vector for the result's attributes. All of an operand's names are shared, as in R.
    pub fn strings(&mut self, strings: &[Sexp]) -> Outcome<Sexp> {
        let mut owners = self.rest(0).filter_map(Operand::names_object);
        if let Some(names) = owners.find(|names| std::ptr::eq(names.items(), strings)) {
            return Ok(names);
        }
        Ok(self.run.strings(strings)?)
    }
}

impl Draft {
    /// The numbers, which are `T`s.
    #[inline]
    pub fn elements<'a, T: r::Number>(self) -> &'a mut [T] {
        self.0.slice_mut()
    }

    pub fn set_item(self, index: usize, item: Sexp) {
        self.0.set_item(index, item);
    }

    /// Sets the strings from index `at` on to pieces of UTF-8 text. Call [`Run::protect`] first.
    pub fn set_strings(self, at: usize, text: &[u8], lengths: &[i32]) -> Outcome<()> {
        assert!(at + lengths.len() <= self.0.length());
        let pieces = [
            text.as_ptr() as usize,
            lengths.as_ptr() as usize,
            lengths.len(),
        ];
        let arguments = [self.0.word(), at as u64, pieces.as_ptr() as u64];
        // SAFETY: The places exist, and the lengths add up to that of the text.
        unsafe { r::guarded(ffi::rbc_set_strings, arguments) }?;
        Ok(())
    }

    /// Sets the items from index `at` on, for the first time, to parts of the operands.
    fn set_items(self, at: usize, items: impl Iterator<Item = Sexp>) {
        // SAFETY: They are older than the result, so R's collector need not be told.
        let places = unsafe { &mut self.0.items_mut()[at..] };
        if self.0.kind() == kind::STRING {
            return std::iter::zip(places, items).for_each(|(place, item)| *place = item);
        }
        for (place, item) in places.iter_mut().zip(items) {
            item.set_references(item.references() + 1);
            *place = item;
        }
    }

    /// Copies the elements of `x`, which are no wider than the result's, from index `at` on.
    #[inline]
    pub fn put(self, at: usize, x: Operand) -> Outcome<()> {
        let places = at..at + x.length();
        match element_of(self.0) {
            Element::Logical | Element::Integer => {
                self.elements()[places].copy_from_slice(&x.integers()?);
            }
            Element::Double => self.elements()[places].copy_from_slice(&x.doubles()?),
            Element::Complex => self.elements::<[f64; 2]>()[places].copy_from_slice(x.stored()),
            Element::Raw => self.elements::<u8>()[places].copy_from_slice(x.stored()),
            Element::String | Element::List => self.set_items(at, x.stored().iter().copied()),
        }
        Ok(())
    }

    /// The same for one of R's vectors.
    pub fn put_object(self, at: usize, vector: Sexp) {
        copy_elements(self.0, at, vector);
    }

    /// Finishes a vector without attributes.
    #[inline]
    pub fn plain(self) -> Slot {
        self.0.clear_attributes();
        self.with_shape(Shape::PLAIN)
    }

    #[inline]
    fn with_shape(self, shape: Shape) -> Slot {
        Slot {
            tag: Ty::Vector(element_of(self.0), shape).tag(),
            bits: 0,
            object: self.0.word(),
        }
    }

    #[inline]
    fn has_only(self, name: Sexp, is_right: impl FnOnce(Sexp) -> bool) -> bool {
        let cell = self.0.attributes();
        !cell.is_null() && cell.tag() == name && cell.cdr().is_null() && is_right(cell.car())
    }
}

/// A double that is not NaN. Which kind of NaN R would give is not worked out.
pub fn double(value: f64) -> Outcome<Slot> {
    ensure(!value.is_nan())?;
    Ok(Slot::scalar(Element::Double, value.to_bits()))
}

/// An integer or a logical.
pub fn integer(element: Element, value: i32) -> Slot {
    Slot::scalar(element, i64::from(value) as u64)
}

impl From<Jump> for Decline {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}
