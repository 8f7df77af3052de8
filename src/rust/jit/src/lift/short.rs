//! Short vectors of numbers, whose elements are kept in registers.
//!
//! A length that was small when the code was compiled is *expected* to stay so, and the first
//! operation on the whole vector guards that. The elements of its result are then worked out at once,
//! with no loop. The vector itself is *lazy*: it is made only if some code turns out to need the
//! object, and until the function is complete, what would count or root that waits in a gap.
//! An exit makes a vector of its own from the elements.

use std::rc::Rc;

use gnur::Instr;
use native::{BinaryOp, Block, Condition, Type, Value};
use rustc_hash::FxHashMap;

use super::{At, Layout, Lift, Lifter, Memory, Val, field, first_root, unsupported};
use crate::frames::Scope;
use crate::r::{self, Content, Sexp, ffi, kind, layout};
use crate::run::{self, heap::Recycler, shapes};
use crate::types::{Element, Ty, tag};
use crate::version::Test;

/// The most elements that a short vector has.
pub const SHORT: i64 = 6;

#[derive(Default)]
pub struct Shorts {
    /// By their objects.
    known: FxHashMap<Value, Rc<Short>>,
    expected: FxHashMap<Value, Expected>,
    /// A sample of each vector of names that one vector has passed on to another.
    pub(super) names: FxHashMap<Value, Sexp>,
    /// Each with its first block and the block after it.
    pub(super) gaps: Vec<(Block, Block, Box<Filling>)>,
}

type Filling = dyn FnOnce(&mut Lifter);

pub struct Short {
    vector: Val,
    pub elements: Vec<Val>,
    is_lazy: bool,
}

/// What a value of the IR will probably be.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Count(i64),
    /// A vector of names like this one.
    Names(Sexp),
}

impl Lifter {
    pub fn expected_of(&self, value: Value) -> Option<Expected> {
        let known = self.b.as_int(value).filter(|&count| is_short(count));
        (known.map(Expected::Count)).or_else(|| self.frame.shorts.expected.get(&value).copied())
    }

    /// Has `value` be expected to be what all of `sources` are, if they agree.
    pub fn expect_like(&mut self, value: Value, sources: impl IntoIterator<Item = Value>) {
        let expectations = sources.into_iter().map(|source| self.expected_of(source));
        let agreed = expectations.reduce(|a, b| a.filter(|_| a == b)).flatten();
        (self.frame.shorts.expected).extend(agreed.map(|expected| (value, expected)));
    }

    /// Expects a vector's extents and names to be those of its sample, where they are short.
    pub(super) fn expect_like_sample(&mut self, value: &Val) {
        let is_vector = matches!(value.ty, Ty::Vector(element, _) if element.is_numeric());
        let Some(sample) = value
            .sample
            .filter(|sample| is_vector && sample.is_vector())
        else {
            return;
        };
        let (dim, length) = (sample.attribute(ffi::R_DimSymbol), sample.length() as i64);
        let is_stored = |x: Sexp, kind| x.kind() == kind && !x.has(layout::ALTREP);
        let expected = &mut self.frame.shorts.expected;
        if is_stored(dim, kind::INTEGER) {
            let extents = dim.slice::<i32>().iter().map(|&extent| i64::from(extent));
            for (&part, extent) in value.dimensions().iter().zip(extents) {
                expected.extend(is_short(extent).then_some((part, Expected::Count(extent))));
            }
        } else if is_short(length) {
            expected.insert(value.parts()[2], Expected::Count(length));
            if value.shape().has_names() && is_stored(sample.names(), kind::STRING) {
                expected.insert(value.labels(), Expected::Names(sample.names()));
            }
        }
    }

    /// The same for a real variable that has just been loaded. A number is expected to stay as it is
    /// if the root's function sets it at most once, and in no loop.
    pub(super) fn expect_like_variable(&mut self, index: usize, value: &Val) {
        if self.has_written(index) {
            return;
        }
        self.expect_like_sample(value);
        let count = match self.binding_now(index).map(r::Binding::content) {
            _ if !value.ty.is_plain_number() => return,
            Some(Content::Unboxed(kind::INTEGER, bits)) => f64::from(bits as i32),
            Some(Content::Unboxed(kind::DOUBLE, bits)) => f64::from_bits(bits),
            _ => match value.sample.filter(|sample| sample.has(layout::SCALAR)) {
                Some(x) if x.kind() == kind::INTEGER => x.slice::<i32>()[0].into(),
                Some(x) if x.kind() == kind::DOUBLE => x.slice::<f64>()[0],
                _ => return,
            },
        };
        let (unit, variable) = (self.region.unit, &self.links.variables[index]);
        if !is_short(count as i64) || count.fract() != 0.0 || !variable.is_local {
            return;
        }
        let changes = |(position, instr)| match instr {
            Instr::StartFor { name, .. } => unit.constant(name) == variable.name,
            Instr::SetVar { name } if unit.constant(name) == variable.name => {
                unit.loops.iter().any(|l| l.range.contains(&position))
            }
            _ => false,
        };
        if self.top().scope == Scope::Real(0) && !unit.instructions().any(changes) {
            (self.frame.shorts.expected).insert(value.value(), Expected::Count(count as i64));
        }
    }

    /// `count` as a constant, behind a guard, if it is expected to be small.
    pub fn settled(&mut self, count: Value) -> Lift<Value> {
        match self.expected_of(count) {
            Some(Expected::Count(expected)) => self.guard_expected(count, expected),
            _ => Ok(count),
        }
    }

    /// The same for the place at which `name` has been found among `names`.
    pub fn settled_place(&mut self, place: Value, names: Value, name: Sexp) -> Lift<Value> {
        match self.expected_of(names) {
            Some(Expected::Names(sample)) => match run::lists::find_name(sample, name, 0) {
                found @ 0.. => self.guard_expected(place, found),
                _ => Ok(place),
            },
            _ => Ok(place),
        }
    }

    fn guard_expected(&mut self, value: Value, expected: i64) -> Lift<Value> {
        let is_known = self.b.as_int(value).is_some();
        if is_known || self.profile.has_varying_shapes || !self.can_guard() {
            return Ok(value);
        }
        let holds = self.is(value, Condition::Eq, expected);
        let failure = self.failure(self.site_key(0), Test::Shape, None)?;
        self.b.guard(holds, failure);
        Ok(self.int(expected))
    }

    /// The length as a number, if it is that of a short vector.
    pub fn short_length(&self, length: Value) -> Option<i64> {
        self.b.as_int(length).filter(|&length| is_short(length))
    }

    /// A lazy vector of numbers of one type, without names of their own.
    pub fn short_vector(&mut self, layout: Layout, elements: Vec<Val>) -> Lift<Val> {
        let (numbers, labels) = (elements.clone(), layout.labels);
        let vector = self.leave_gap(layout, elements[0].ty, true, move |l, at: At| {
            let index = l.b.as_int(at.index).and_then(|at| numbers.get(at as usize));
            index.copied().map_or_else(unsupported, Ok)
        })?;
        if let Some(names) = labels.and_then(|labels| self.known_object(labels)) {
            (self.frame.shorts.expected).insert(vector.labels(), Expected::Names(names));
        }
        self.know(vector, elements, true);
        Ok(vector)
    }

    fn know(&mut self, vector: Val, elements: Vec<Val>, is_lazy: bool) {
        let short = Short {
            vector,
            elements,
            is_lazy,
        };
        (self.frame.shorts.known).insert(vector.parts()[0], Rc::new(short));
    }

    /// The elements of a vector, if they are in registers. One that changes gets other parts.
    pub fn short(&self, value: &Val) -> Option<Rc<Short>> {
        let short = self.frame.shorts.known.get(value.parts().first()?)?;
        (short.vector.ty == value.ty && short.vector.parts() == value.parts())
            .then(|| short.clone())
    }

    pub(super) fn is_lazy(&self, value: &Val) -> bool {
        self.short(value).is_some_and(|short| short.is_lazy)
    }

    /// Has `write` add code here for what stands for `values`, once it is known which are made. One
    /// that is not has only its names to keep. The code must not depend on the state.
    pub(super) fn with_objects<const N: usize>(
        &mut self,
        values: [Option<Val>; N],
        write: impl FnOnce(&mut Self, [Option<Val>; N]) + 'static,
    ) {
        if !values.iter().flatten().any(|value| self.is_lazy(value)) {
            return write(self, values);
        }
        let (gap, after) = (self.b.block(), self.b.block());
        self.b.jump(gap);
        self.b.switch_to(after);
        let fill = move |l: &mut Self| {
            let kept = |value: Val| match l.is_lazy(&value) && !l.is_looked_at(&value) {
                true => (value.shape().labelled).then(|| Val::new(Ty::Other, &[value.labels()])),
                false => Some(value),
            };
            let objects = values.map(|value| value.and_then(kept));
            write(l, objects);
        };
        self.frame.shorts.gaps.push((gap, after, Box::new(fill)));
    }

    pub(super) fn fill_gaps_for_objects(&mut self) {
        for (gap, after, fill) in std::mem::take(&mut self.frame.shorts.gaps) {
            self.b.switch_to(gap);
            fill(self);
            self.b.jump(after);
        }
    }

    /// Gives a real variable the elements of a short vector. They go into the vector that this last
    /// made for it, if the variable still has that and nothing else does.
    pub(super) fn overwrite_variable(&mut self, index: usize, short: &Short) -> Lift<Val> {
        let model = short.vector;
        let element = model.ty.element().expect("it is a vector");
        let (length, labels) = (model.parts()[2], model.labels());
        let (roots, place) = (first_root(&mut self.b), run::place_of_owned(index));
        let owned = self.b.load(Type::I64, Memory::ROOTS, roots, place);
        let with_object = |l: &mut Self, object| {
            let data = l.with(object, BinaryOp::Add, layout::DATA.into());
            Val::new(model.ty, &[object, data, length, labels])
        };
        let old = with_object(self, owned);
        self.set_apart(Some(&old), false);
        let is_unfit = self.is_unfit(
            owned,
            element,
            1,
            length,
            model.shape().labelled.then_some(labels),
        );
        let object = self.choose(is_unfit, false, &[owned], |l| {
            l.b.note_seldom();
            let (recycler, tag, zero) = (l.recycler(), l.int(model.ty.tag() as i64), l.int(0));
            let arguments = [recycler, tag, length, labels, zero, zero, zero, zero];
            let object = l.call(shapes::allocate as _, &arguments);
            l.must(object);
            let vector = with_object(l, object);
            l.bind(index, &vector);
            l.b.store(Memory::ROOTS, roots, place, object);
            Ok(vec![object])
        })?[0];
        // A number may have been put in the slot meanwhile.
        let tag = self.int((model.ty.tag() | tag::CHANGED) as i64);
        self.store_field(field::variable(index), tag);
        self.store_field(field::variable(index) + 16, object);
        let vector = with_object(self, object);
        self.fill(&vector, &short.elements);
        self.know(vector, short.elements.clone(), false);
        Ok(vector)
    }

    pub(super) fn fill(&mut self, vector: &Val, elements: &[Val]) {
        for (index, number) in (0..).zip(elements) {
            let index = self.int(index);
            self.set_element(vector, index, number.value());
        }
    }

    /// Whether an object is not a vector of this type and length, with so many references, and with
    /// no attribute or else with these names. It may be NULL, which has all the words that are read.
    pub(super) fn is_unfit(
        &mut self,
        object: Value,
        element: Element,
        references: u64,
        length: Value,
        names: Option<Value>,
    ) -> Value {
        let header = self.b.load(Type::I64, Memory::COUNTS, object, 0);
        let mut field = |object, offset| self.b.load(Type::I64, Memory::HEADERS, object, offset);
        let (own_length, mut attributes) = (
            field(object, layout::LENGTH),
            field(object, layout::ATTRIBUTES),
        );
        let others = names.map(|_| field(attributes, layout::CDR));
        if names.is_some() {
            attributes = field(attributes, layout::CAR);
        }
        let header = self.with(header, BinaryOp::And, Recycler::BUSY as i64);
        let kind = u64::from(element.kind()) | references << layout::COUNT_SHIFT;
        let wanted = [
            self.int(kind as i64),
            length,
            names.unwrap_or(self.nil()),
            self.nil(),
        ];
        let mut differences = self.int(0);
        for (found, wanted) in [header, own_length, attributes]
            .into_iter()
            .chain(others)
            .zip(wanted)
        {
            let difference = self.b.binary(BinaryOp::Xor, found, wanted);
            differences = self.b.or(differences, difference);
        }
        self.is(differences, Condition::Ne, 0)
    }
}

fn is_short(count: i64) -> bool {
    (2..=SHORT).contains(&count)
}
