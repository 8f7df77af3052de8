//! A value of any type, as native code passes it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::classes::{Class, Contents};
use crate::frames::Scope;
use crate::links::Function;
use crate::r::{self, Attempt, ForState, Protected, Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty, tag};

/// The longest ALTREP vector whose elements are made just so that native code can read them.
pub const MOST_TO_EXPAND: usize = 1 << 21;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slot {
    /// See [`Ty::tag`].
    pub tag: u64,
    /// A scalar's value, with integers sign-extended. For a range, its length above its start.
    pub bits: u64,
    /// A named scalar's name, or the object itself. It is NULL for a closure that is not made yet.
    pub object: u64,
}

impl Default for Slot {
    fn default() -> Self {
        Self::whole(tag::UNREADABLE, Sexp::null())
    }
}

impl Slot {
    pub fn null() -> Self {
        Self::whole(tag::NULL, Sexp::null())
    }

    pub fn scalar(element: Element, bits: u64) -> Self {
        Self {
            tag: Ty::scalar(element).tag(),
            bits,
            object: Sexp::null().word(),
        }
    }

    pub fn range(from: i32, length: usize, is_rising: bool) -> Self {
        let tag = if is_rising { tag::RISING } else { tag::FALLING };
        Self {
            tag,
            bits: (length as u64) << 32 | u64::from(from as u32),
            object: Sexp::null().word(),
        }
    }

    pub(super) fn whole(tag: u64, object: Sexp) -> Self {
        Self {
            tag,
            bits: 0,
            object: object.word(),
        }
    }

    #[inline(always)]
    pub fn ty(&self) -> Option<Ty> {
        Ty::of_tag(self.tag & !tag::CHANGED)
    }

    pub fn object(&self) -> Sexp {
        Sexp::from_word(self.object)
    }

    /// The objects that the value keeps alive, and NULLs.
    #[inline]
    pub fn objects(&self) -> [Sexp; 2] {
        let tag = self.tag & !tag::CHANGED;
        let is_scalar = tag & !0xf == tag::SCALAR;
        let has_object = if is_scalar {
            tag & tag::NAMED != 0
        } else {
            tag > tag::FALLING
        };
        let is_string = is_scalar && tag & 7 == Element::String as u64;
        let pick = |is_held, word| {
            if is_held {
                Sexp::from_word(word)
            } else {
                Sexp::null()
            }
        };
        [pick(has_object, self.object), pick(is_string, self.bits)]
    }

    /// Works out the type of an object that R can reach. This may allocate.
    #[inline]
    pub fn of(object: Sexp, functions: &[Function], scopes: &[Sexp]) -> Attempt<Self> {
        let tag = match object.kind() {
            kind::NULL => tag::NULL,
            _ if object.is_vector() => return Self::of_vector(object),
            kind::CLOSURE if !object.is_object() => {
                let known = functions
                    .iter()
                    .position(|function| function.matches(object, scopes));
                known.map_or(tag::OTHER, |index| tag::FUNCTION + index as u64)
            }
            kind::ENVIRONMENT if object.is_object() => {
                return Self::of_object(object, Ty::Environment, false);
            }
            _ if object.is_object() => return Self::of_object(object, Ty::Other, false),
            kind::ENVIRONMENT => tag::ENVIRONMENT,
            _ => tag::OTHER,
        };
        Ok(Self::whole(tag, object))
    }

    /// The same for the commonest object, a double or an integer without attributes.
    #[inline(always)]
    pub fn of_plain_number(object: Sexp) -> Option<Self> {
        let bits = object.header()
            & (layout::KIND | layout::SCALAR | layout::ALTREP | layout::TRACE | layout::S4);
        match (bits ^ layout::SCALAR) as u32 {
            _ if !object.attributes().is_null() => None,
            kind::DOUBLE => Some(Self::scalar(
                Element::Double,
                object.element::<f64>(0).to_bits(),
            )),
            kind::INTEGER => Some(Self::scalar(
                Element::Integer,
                i64::from(object.element::<i32>(0)) as u64,
            )),
            _ => None,
        }
    }

    /// What a loop of R's VM runs over.
    pub fn of_sequence(state: ForState) -> Attempt<Self> {
        if state.is_range
            && let &[from, to] = state.sequence.slice::<i32>()
        {
            return Ok(Self::range(from, state.length(), from <= to));
        }
        let sequence = state.sequence;
        if let Some(range) = Self::of_compact(sequence) {
            return Ok(range);
        }
        // A loop takes no notice of attributes.
        Ok(match Element::of_kind(sequence.kind()) {
            Some(element) if has_elements(sequence)? => {
                Self::whole(Ty::vector(element).tag(), sequence)
            }
            _ => Self::whole(tag::OTHER, sequence),
        })
    }

    #[inline]
    fn of_vector(vector: Sexp) -> Attempt<Self> {
        let Some(element) = Element::of_kind(vector.kind()) else {
            return Ok(Self::whole(tag::OTHER, vector));
        };
        let mut shape = Shape::PLAIN;
        if vector.has(layout::S4) && !vector.is_object() {
            return Ok(Self::whole(tag::OTHER, vector));
        }
        if vector.has(layout::OBJECT | layout::ALTREP | layout::TRACE)
            || !vector.attributes().is_null()
        {
            if let Some(range) = Self::of_compact(vector).filter(|_| vector.length() > 1) {
                return Ok(range);
            }
            match (shape_of(vector)?, vector.is_object()) {
                (Some((_, false)), true) if is_data_frame(vector) => {
                    return Ok(Self::whole(tag::DATA_FRAME, vector));
                }
                (Some((shape, is_special)), true) => {
                    return Self::of_object(vector, Ty::Vector(element, shape), is_special);
                }
                (None, true) => return Self::of_object(vector, Ty::Other, false),
                (Some((found, false)), _) => shape = found,
                _ => return Ok(Self::whole(tag::OTHER, vector)),
            }
        }
        if vector.length() != 1 || shape.rank > 0 || shape.decorated {
            return Ok(Self::whole(Ty::Vector(element, shape).tag(), vector));
        }
        if matches!(element, Element::Complex | Element::List) {
            return Ok(Self::whole(Ty::Vector(element, shape).tag(), vector));
        }
        let mut scalar = Self::of_element(vector, 0);
        if shape.labelled {
            (scalar.tag, scalar.object) =
                (scalar.tag + tag::NAMED, vector.names().items()[0].word());
        }
        Ok(scalar)
    }

    /// A value with a class, which without that would have the type `ty`.
    fn of_object(object: Sexp, ty: Ty, is_special: bool) -> Attempt<Self> {
        let contents = Contents {
            ty,
            is_special,
            is_s4: object.has(layout::S4),
        };
        let class = Class::of(object, contents)?;
        let is_scalar = contents.may_be_scalar() && object.length() == 1;
        Ok(Self::whole(Ty::Object { class, is_scalar }.tag(), object))
    }

    /// The range with the same elements. R expands a constant such as `1:4` once it has been read.
    pub fn as_range(self) -> Option<Self> {
        let is_plain = self.ty() == Some(Ty::vector(Element::Integer));
        let elements: &[i32] = is_plain.then(|| self.object().slice())?;
        let &[from, second, ..] = elements else {
            return None;
        };
        let step = if from < second { 1 } else { -1 };
        let follows = |pair: &[i32]| pair[0].checked_add(step) == Some(pair[1]);
        (!elements.contains(&r::NA_INTEGER) && elements.windows(2).all(follows))
            .then(|| Self::range(from, elements.len(), step > 0))
    }

    /// One element of an atomic vector that is not complex.
    #[inline]
    pub fn of_element(vector: Sexp, index: usize) -> Self {
        let element = super::heap::element_of(vector);
        let bits = match element {
            Element::Logical | Element::Integer => i64::from(vector.slice::<i32>()[index]) as u64,
            Element::Raw => vector.slice::<u8>()[index].into(),
            Element::Double => vector.slice::<f64>()[index].to_bits(),
            _ => vector.items()[index].word(),
        };
        Self::scalar(element, bits)
    }

    /// A compact sequence of integers, whose first data field has its length, start and step.
    fn of_compact(vector: Sexp) -> Option<Self> {
        let is_compact =
            vector.has(layout::ALTREP) && altrep_class(vector) == Some(b"compact_intseq");
        if !is_compact || !vector.cdr().is_null() || !vector.attributes().is_null() {
            return None;
        }
        let &[length, from, step] = vector.car().slice::<f64>() else {
            return None;
        };
        Some(Self::range(from as i32, length as usize, step > 0.0))
    }

    /// A vector of scalars of one type. The caller protects its names, which may be NULL.
    pub fn to_vector(scalars: &[Self], names: Sexp) -> Attempt<Sexp> {
        let element = scalars[0]
            .ty()
            .and_then(Ty::element)
            .expect("it is a scalar");
        let vector = Protected::new(r::allocate(element.kind(), scalars.len())?);
        (scalars.iter().enumerate()).for_each(|(index, scalar)| scalar.store_in(*vector, index));
        if !names.is_null() {
            r::set_attribute(*vector, ffi::R_NamesSymbol, names)?;
        }
        Ok(*vector)
    }

    /// The value as an object. The caller protects what the slot holds, and then the result.
    pub fn to_object(self, functions: &[Function], scopes: &[Sexp]) -> Attempt<Sexp> {
        match self.ty() {
            None | Some(Ty::Null) => Ok(Sexp::null()),
            Some(Ty::Scalar { element, named, .. }) => {
                let vector = r::allocate(element.kind(), 1)?;
                self.store_in(vector, 0);
                if named {
                    let vector = Protected::new(vector);
                    let names = r::collect(kind::STRING, &[self.object()])?;
                    r::set_attribute(*vector, ffi::R_NamesSymbol, names)?;
                }
                Ok(vector)
            }
            Some(Ty::Range { ascending }) => {
                range(self.bits as i32, (self.bits >> 32) as i32, ascending)
            }
            Some(Ty::Function(index)) if self.object().is_null() => {
                let function = &functions[index as usize];
                let closure = r::with_body(function.template, function.template.body())?;
                if let Scope::Real(scope) = function.scope {
                    closure.set_tag(scopes[scope as usize]);
                }
                Ok(closure)
            }
            _ => Ok(self.object()),
        }
    }

    /// Writes a scalar over the like scalar `old`, if only its container refers to that.
    #[inline]
    pub fn overwrite(self, old: Sexp) -> bool {
        let Some(Ty::Scalar {
            element,
            named: false,
            ..
        }) = self.ty()
        else {
            return false;
        };
        let bits = layout::KIND
            | layout::SCALAR
            | layout::ALTREP
            | layout::SHARED
            | layout::TRACE
            | layout::GROWABLE;
        let is_own = old.header() & bits == u64::from(element.kind()) | layout::SCALAR
            && old.attributes().is_null();
        if is_own {
            self.store_in(old, 0);
        }
        is_own
    }

    /// Writes a scalar to a vector of its own type.
    #[inline]
    pub fn store_in(self, vector: Sexp, index: usize) {
        match vector.kind() {
            kind::DOUBLE => vector.slice_mut()[index] = f64::from_bits(self.bits),
            kind::STRING => vector.set_item(index, Sexp::from_word(self.bits)),
            kind::RAW => vector.slice_mut::<u8>()[index] = self.bits as u8,
            _ => vector.slice_mut::<i32>()[index] = self.bits as i32,
        }
    }
}

/// R makes the range, so that it is compact.
fn range(from: i32, length: i32, is_rising: bool) -> Attempt<Sexp> {
    if length < 2 {
        return r::vector(kind::INTEGER, &[from][..length as usize]);
    }
    let to = if is_rising {
        from + (length - 1)
    } else {
        from - (length - 1)
    };
    // SAFETY: It takes two integers.
    r::without_finalizers(|| unsafe {
        r::guarded(ffi::rbc_range, [from, to].map(|end| end as u64))
    })
}

/// The shape without the class, and whether R's operators would look at one of the other attributes.
/// `None` if native code cannot read the vector.
fn shape_of(vector: Sexp) -> Attempt<Option<(Shape, bool)>> {
    if vector.has(layout::TRACE) || !has_elements(vector)? {
        return Ok(None);
    }
    let (mut shape, mut is_special) = (Shape::PLAIN, false);
    for cell in vector.attributes().cells() {
        let (name, value) = (cell.tag(), cell.car());
        let mut is_readable = true;
        if name == ffi::R_DimSymbol {
            is_readable =
                has_elements(value)? && (2..=Shape::MAX_RANK.into()).contains(&value.length());
            shape.rank = value.length() as u8;
            shape.decorated |= !value.attributes().is_null();
        } else if name == ffi::R_NamesSymbol {
            is_readable = has_elements(value)? && vector.attribute(ffi::R_DimSymbol).is_null();
            shape.labelled = true;
        } else if name == ffi::R_DimNamesSymbol {
            for &names in value.items().iter().filter(|names| !names.is_null()) {
                is_readable &= has_elements(names)?;
            }
            shape.labelled = true;
        } else if name != ffi::R_ClassSymbol || !vector.is_object() {
            is_special |= name == ffi::R_SrcrefSymbol || name == ffi::R_TspSymbol;
            shape.decorated = true;
        }
        if !is_readable {
            return Ok(None);
        }
    }
    Ok(Some((shape, is_special)))
}

fn is_data_frame(list: Sexp) -> bool {
    let class = list.attribute(ffi::R_ClassSymbol);
    list.kind() == kind::LIST
        && class.length() == 1
        && list.has_class("data.frame")
        && !list.names().is_null()
}

/// Whether the elements are in memory. Those of R's own ALTREP classes are made, within reason.
fn has_elements(vector: Sexp) -> Attempt<bool> {
    if !vector.has(layout::ALTREP) {
        return Ok(true);
    }
    if altrep_class(vector).is_none() || vector.kind() == kind::LIST {
        return Ok(false);
    }
    let is_affordable = || match vector.kind() {
        kind::STRING => may_make_strings(vector.length()),
        _ => vector.length() <= MOST_TO_EXPAND,
    };
    if vector.data::<u8>().is_null() && is_affordable() {
        // SAFETY: It takes a vector.
        unsafe { r::guarded(ffi::DATAPTR_RO, [vector.word()]) }?;
    }
    Ok(!vector.data::<u8>().is_null())
}

/// Making a string of each number is slow, and the code may read none of them. So beyond a few at a time,
/// that gets only a small share of the time that passes, and an advance.
fn may_make_strings(count: usize) -> bool {
    const FEW: usize = 4;
    const MOST: usize = 10_000;
    const EACH: Duration = Duration::from_micros(10);
    const ADVANCE: Duration = Duration::from_millis(300);
    thread_local! {
        static REPAID_AT: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    if !(FEW + 1..=MOST).contains(&count) {
        return count <= FEW;
    }
    let now = Instant::now();
    let due = REPAID_AT.get().map_or(now, |due| due.max(now)) + EACH * count as u32;
    let is_affordable = due <= now + ADVANCE;
    if is_affordable {
        REPAID_AT.set(Some(due));
    }
    is_affordable
}

/// The name of an ALTREP object's class, if that is one of the base package's.
pub(super) fn altrep_class<'a>(vector: Sexp) -> Option<&'a [u8]> {
    let about = vector.tag().attributes();
    (about.cdr().car().print_name().bytes() == b"base").then(|| about.car().print_name().bytes())
}
