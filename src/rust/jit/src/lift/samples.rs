//! Examples of the values that code makes, for guessing the types of their parts.

use super::{Lift, Lifter, Val};
use crate::r::{self, Protected, Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// The most elements of a list that are worth having examples of.
const MOST_ITEMS: usize = 256;

impl Lifter {
    /// A list like one of these values. The empty argument stands for an element that there is no example of.
    pub fn sample_list(&mut self, values: &[Val], names: Sexp) -> Lift<Option<Sexp>> {
        let items = values.iter().map(|&value| self.example_of(value));
        let items = items.collect::<Lift<Vec<_>>>()?;
        let list = self.list_of_samples(&items)?;
        r::set_attribute(list, ffi::R_NamesSymbol, names)?;
        Ok(Some(list))
    }

    /// Something like `x`, whose elements are of this type, once it has been given these attributes.
    pub fn sample_with_attributes(
        &mut self,
        x: Val,
        element: Element,
        given: &[(Sexp, Val)],
    ) -> Lift<Option<Sexp>> {
        let sample = match x.sample.filter(|sample| sample.is_plain_vector()) {
            Some(list) if list.kind() == kind::LIST && list.length() <= MOST_ITEMS => {
                self.list_of_samples(list.items())?
            }
            _ if element == Element::List => return Ok(None),
            _ => self.keep_sample(r::allocate(element.kind(), 1)?),
        };
        let own = x
            .sample
            .into_iter()
            .flat_map(|own| own.attributes().cells());
        let own = own.filter(|cell| element == Element::List || !is_shaping(cell.tag()));
        let mut attributes: Vec<_> = own.map(|cell| (cell.tag(), cell.car())).collect();
        for &(name, value) in given {
            attributes.retain(|attribute| attribute.0 != name);
            match self.example_of(value)? {
                unknown if unknown == ffi::R_MissingArg => return Ok(None),
                example => attributes.extend((!example.is_null()).then_some((name, example))),
            }
        }
        for (name, value) in attributes {
            let cell = r::cons(value, Sexp::null())?;
            cell.set_tag(name);
            sample.append_attribute(cell);
            if name == ffi::R_ClassSymbol {
                sample.set_bits(layout::OBJECT, layout::OBJECT);
            }
        }
        Ok(Some(sample))
    }

    /// The names or the dimnames of a vector, for another to have.
    pub fn labels_to_share(&mut self, donor: &Val) -> native::Value {
        let sample = donor
            .sample
            .filter(|sample| sample.is_vector() && donor.shape().has_names());
        let names = sample
            .map(Sexp::names)
            .filter(|names| names.is_plain_vector() && names.length() <= MOST_ITEMS);
        self.frame
            .shorts
            .names
            .extend(names.map(|names| (donor.labels(), names)));
        donor.labels()
    }

    /// Something like the value, or the empty argument.
    pub fn example_of(&mut self, value: Val) -> Lift<Sexp> {
        if let Some(own) = value
            .sample
            .filter(|&own| value.is_constant || is_alike(own, value.ty))
        {
            return Ok(own);
        }
        let names = (value.shape() == Shape::named(true) && !value.ty.is_scalar()).then(|| {
            let sample = self.frame.shorts.names.get(&value.labels()).copied();
            self.known_object(value.labels()).or(sample)
        });
        let (element, length) = match (value.ty, names.flatten()) {
            (
                Ty::Scalar {
                    element,
                    named: false,
                    ..
                },
                _,
            ) => (element, 1),
            (Ty::Vector(Element::List, _), _) => return Ok(ffi::R_MissingArg),
            (Ty::Vector(element, Shape::PLAIN), _) => (element, 2),
            (Ty::Vector(element, _), Some(names)) => return self.example_with(element, names),
            _ => return Ok(ffi::R_MissingArg),
        };
        Ok(self.keep_sample(r::allocate(element.kind(), length)?))
    }

    /// A vector with these names, whose numbers mean nothing.
    pub fn example_with(&mut self, element: Element, names: Sexp) -> Lift<Sexp> {
        let example = self.keep_sample(r::allocate(element.kind(), names.length())?);
        if element == Element::Double {
            example.slice_mut().fill(0.5);
        }
        r::set_attribute(example, ffi::R_NamesSymbol, names)?;
        Ok(example)
    }

    /// It counts no references, which would have R copy the user's own objects.
    pub fn list_of_samples(&mut self, items: &[Sexp]) -> Lift<Sexp> {
        let list = self.keep_sample(r::allocate(kind::LIST, items.len())?);
        list.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
        (items.iter().enumerate()).for_each(|(index, &item)| list.set_item(index, item));
        Ok(list)
    }

    pub fn keep_sample(&mut self, sample: Sexp) -> Sexp {
        self.draft.samples.push(Protected::new(sample));
        sample
    }
}

/// Whether a sample has parts, and says the right things of a value of this type.
fn is_alike(sample: Sexp, ty: Ty) -> bool {
    match ty {
        Ty::Object { .. } | Ty::DataFrame => sample.is_object(),
        Ty::Vector(Element::List, _) => sample.kind() == kind::LIST && !sample.is_object(),
        Ty::Vector(element, shape) if shape == Shape::named(true) => {
            sample.kind() == element.kind() && !sample.is_object() && !sample.names().is_null()
        }
        Ty::Scalar {
            element,
            named: true,
            ..
        } => sample.kind() == element.kind() && !sample.is_object() && sample.names().length() == 1,
        Ty::Environment => sample.kind() == kind::ENVIRONMENT && !sample.is_object(),
        _ => false,
    }
}

fn is_shaping(name: Sexp) -> bool {
    [ffi::R_NamesSymbol, ffi::R_DimSymbol, ffi::R_DimNamesSymbol].contains(&name)
}
