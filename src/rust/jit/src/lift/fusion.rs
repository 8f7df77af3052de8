//! Vectors that are made only if something looks at them.
//!
//! [`Lifter::defer`] gives an ordinary vector, and leaves a gap in the code where it would be made.
//! An operation that follows before anything has changed may [`Lifter::stream`] its elements
//! straight from the formula. The gaps are filled once the function is complete: each with nothing,
//! if the vector was streamed and its object was never used, and else with the loop that makes it.
//! So nothing else has to know which vectors exist.

use std::cell::Cell;
use std::rc::Rc;

use native::{BinaryOp, Block, Condition, Type, Value, Variable};
use rustc_hash::FxHashMap;

use super::flow::same_checkpoint;
use super::{Lift, Lifter, Memory, State, Val, unsupported};
use crate::r::layout;
use crate::run::shapes;
use crate::types::{Element, Shape, Ty};
use crate::version::{Generality, Test};

/// The deferred vectors of the function that is being written.
#[derive(Default)]
pub struct Fusion {
    pub(super) deferred: Vec<Rc<Deferred>>,
    /// Counts the places where an object may be changed or let go of.
    pub(super) changes: usize,
    /// Set while a formula is run only to find its type.
    is_rehearsing: bool,
    /// What is known of values that may turn out to be subscripts, by their first parts.
    negated: FxHashMap<Value, Value>,
    shifted: FxHashMap<Value, Shifted>,
}

pub struct Deferred {
    vector: Val,
    element: Ty,
    formula: Box<Formula>,
    is_by_cell: bool,
    is_streamed: Cell<bool>,
    /// The first block of the gap, the block after it, and what carries the object across.
    gap: (Block, Block, Variable),
    /// How things stood at the instruction, which the formula's guards belong to.
    state: State,
    salt: u64,
    loop_depth: u32,
    changes: usize,
}

/// Gives one element. It may guard, and must neither have an effect nor change the state.
type Formula = dyn Fn(&mut Lifter, At) -> Lift<Val>;

/// The size and the attributes of a new vector.
#[derive(Clone)]
pub struct Layout {
    pub length: Value,
    pub dimensions: Vec<Value>,
    /// Its names or its dimnames, which are not NULL and stay alive until the statement ends.
    pub labels: Option<Value>,
    /// Whether it is a matrix whose formula needs [`At::cell`].
    pub is_by_cell: bool,
}

/// Which element is wanted, from 0.
#[derive(Clone, Copy)]
pub struct At {
    pub index: Value,
    /// Its row and its column.
    pub cell: Option<[Value; 2]>,
}

/// A source of a value's elements.
#[derive(Clone)]
pub struct Stream {
    pub value: Val,
    deferred: Option<Rc<Deferred>>,
}

/// A range to which numbers have been added, or from which they have been taken, in turn.
#[derive(Clone)]
pub struct Shifted {
    pub range: Val,
    pub shifts: Vec<(BinaryOp, Val)>,
}

/// Something that an instruction takes to hold until it has failed, whatever its [`Generality`].
#[derive(Clone, Copy)]
pub enum Speculation {
    /// No operand has to be recycled.
    SameLengths,
    /// A slice has names if the sample's would.
    Labels,

    /// An argument that may go unused takes little work.
    Cheap,
    /// The subscript for this axis has only places that exist.
    Places(usize),
}

/// A vector burns one unit of fuel for each two to this power of its elements.
const FUEL_SHIFT: i64 = 4;
/// `strict = TRUE` weighs fuel against calls into R, each of which takes as long as thousands of elements.
const STRICT_FUEL_SHIFT: i64 = 8;
/// The most elements that a loop goes through without polling.
const MOST_UNPOLLED: i64 = 1 << 18;

impl Lifter {
    /// A vector whose elements `formula` gives. They are scalars of one type without names, or
    /// the objects of a list.
    pub fn defer(
        &mut self,
        mut layout: Layout,
        formula: impl Fn(&mut Self, At) -> Lift<Val> + 'static,
    ) -> Lift<Val> {
        let element = self.rehearse(&formula)?;
        if element.is_plain_number() && layout.dimensions.is_empty() {
            layout.length = self.settled(layout.length)?;
            if let Some(length) = self.short_length(layout.length) {
                let elements = (0..length).map(|index| {
                    let index = self.int(index);
                    formula(self, At::index(index))
                });
                let elements = elements.collect::<Lift<_>>()?;
                return self.short_vector(layout, elements);
            }
        }
        self.afford(Some(layout.length))?;
        self.leave_gap(layout, element, false, formula)
    }

    /// With `is_short`, the formula has no guards, and takes only constant indices.
    pub(super) fn leave_gap(
        &mut self,
        layout: Layout,
        element: Ty,
        is_short: bool,
        formula: impl Fn(&mut Self, At) -> Lift<Val> + 'static,
    ) -> Lift<Val> {
        self.exit()?;
        let shape = Shape {
            rank: layout.dimensions.len() as u8,
            ..Shape::named(layout.labels.is_some())
        };
        let (gap, after, carrier) = (self.b.block(), self.b.block(), self.b.variable(Type::I64));
        self.b.jump(gap);
        self.b.switch_to(after);
        let object = self.b.get(carrier);
        let data = self.with(object, BinaryOp::Add, layout::DATA.into());
        self.b.watch(&[object, data]);
        let labels = layout.labels.unwrap_or_else(|| self.nil());
        let parts = [
            &[object, data, layout.length, labels],
            &layout.dimensions[..],
        ]
        .concat();
        let vector = Val::new(
            Ty::Vector(element.element().unwrap_or(Element::List), shape),
            &parts,
        );
        self.frame.fusion.deferred.push(Rc::new(Deferred {
            vector,
            element,
            formula: Box::new(formula),
            is_by_cell: layout.is_by_cell,
            is_streamed: Cell::new(is_short),
            gap: (gap, after, carrier),
            state: self.state.clone(),
            salt: self.draft.salt,
            loop_depth: self.draft.loop_depth,
            changes: self.frame.fusion.changes,
        }));
        // This is the root that the vector takes if it is made.
        self.state.temporaries += 1;
        self.saves(80, 70);
        Ok(vector)
    }

    /// The type of a formula's elements, from code that nothing reaches.
    fn rehearse(&mut self, formula: &Formula) -> Lift<Ty> {
        let (nowhere, index, roots) = (self.b.block(), self.int(0), self.state.temporaries);
        self.frame.fusion.is_rehearsing = true;
        let element = self.within(nowhere, |l| {
            formula(
                l,
                At {
                    index,
                    cell: Some([index; 2]),
                },
            )
        });
        self.frame.fusion.is_rehearsing = false;
        match element?.ty {
            ty @ (Ty::Scalar { named: false, .. } | Ty::Other)
                if self.state.temporaries == roots =>
            {
                Ok(ty)
            }
            _ => unsupported(),
        }
    }

    /// The elements of an atomic value. The caller must read every one before any effect, since
    /// their guards may run nowhere else.
    pub fn stream(&mut self, value: Val) -> Stream {
        self.stream_if(value, |deferred| !deferred.is_by_cell)
    }

    /// The same for a caller that will give [`At::cell`] if [`Stream::is_by_cell`].
    pub fn stream_cells(&mut self, value: Val) -> Stream {
        self.stream_if(value, |_| true)
    }

    fn stream_if(&mut self, value: Val, suits: fn(&Deferred) -> bool) -> Stream {
        let deferred = self.unmade(&value).filter(|deferred| suits(deferred));
        let deferred = deferred.filter(|_| self.short(&value).is_none());
        deferred
            .iter()
            .for_each(|deferred| deferred.is_streamed.set(true));
        Stream { value, deferred }
    }

    pub fn is_unmade(&self, value: &Val) -> bool {
        self.unmade(value).is_some()
    }

    /// The formula of a vector that need not be made so far, if it would still give the same.
    fn unmade(&self, value: &Val) -> Option<Rc<Deferred>> {
        let fusion = &self.frame.fusion;
        let recent = fusion.deferred.iter().rev();
        let mut recent = recent.take_while(|deferred| deferred.changes == fusion.changes);
        let deferred =
            recent.find(|d| d.vector.ty == value.ty && d.vector.parts() == value.parts())?;
        (same_checkpoint(&deferred.state, &self.state) && !self.is_looked_at(value))
            .then(|| deferred.clone())
    }

    /// Whether any code has used a deferred vector's object.
    pub(super) fn is_looked_at(&self, vector: &Val) -> bool {
        vector.parts()[..2].iter().any(|&part| self.b.is_used(part))
    }

    pub fn read(&mut self, stream: &Stream, at: At) -> Lift<Val> {
        match &stream.deferred {
            None => Ok(self.element(&stream.value, at.index)),
            Some(deferred) if self.frame.fusion.is_rehearsing => {
                Ok(self.placeholder(deferred.element))
            }
            Some(deferred) => self.at_origin(deferred, |l| (deferred.formula)(l, at)),
        }
    }

    fn at_origin<T>(&mut self, deferred: &Deferred, body: impl FnOnce(&mut Self) -> T) -> T {
        let state = std::mem::replace(&mut self.state, deferred.state.clone());
        let salt = std::mem::replace(&mut self.draft.salt, deferred.salt);
        let loop_depth = std::mem::replace(&mut self.draft.loop_depth, deferred.loop_depth);
        let failure = self.draft.failure.take();
        let result = body(self);
        self.draft.loop_depth = loop_depth;
        (self.state, self.draft.salt, self.draft.failure) = (state, salt, failure);
        result
    }

    /// Runs `body` on each element in turn. It must not change the state.
    pub fn each(
        &mut self,
        stream: &Stream,
        mut body: impl FnMut(&mut Self, Value, Val) -> Lift<()>,
    ) -> Lift<()> {
        let length = self.length(&stream.value).expect("it is a vector");
        let length = self.settled(length)?;
        self.burn(length)?;
        let is_long = self.may_be_long(length)?;
        let mut visit = |l: &mut Self, at| {
            if is_long {
                l.poll()?;
            }
            let element = l.read(stream, at)?;
            body(l, at.index, element)
        };
        match stream.value.dimensions() {
            &[rows, columns] if stream.is_by_cell() => self.repeat(columns, |l, column| {
                let top = l.b.mul(column, rows);
                l.repeat(rows, |l, row| {
                    let index = l.b.add(top, row);
                    visit(
                        l,
                        At {
                            index,
                            cell: Some([row, column]),
                        },
                    )
                })
            }),
            _ => self.repeat(length, |l, index| visit(l, At::index(index))),
        }
    }

    /// Counts work on this many elements, so that a loop over long vectors still polls often.
    pub fn burn(&mut self, elements: Value) -> Lift<()> {
        if self.short_length(elements).is_some() {
            return Ok(());
        }
        self.afford(Some(elements))?;
        let shift = match self.region.unit.family.is_strict {
            true => STRICT_FUEL_SHIFT,
            false => FUEL_SHIFT,
        };
        let fuel = self.with(elements, BinaryOp::ShiftRight, shift);
        self.b.burn(fuel);
        Ok(())
    }

    /// Whether a loop over this many elements is to poll. All do once a long one has been met.
    pub fn may_be_long(&mut self, elements: Value) -> Lift<bool> {
        if !self.can_guard()
            || self
                .b
                .as_int(elements)
                .is_some_and(|known| known <= MOST_UNPOLLED)
        {
            return Ok(false);
        }
        if !self.profile.has_long_vectors {
            let is_short = self.is(elements, Condition::Le, MOST_UNPOLLED);
            let failure = self.failure(self.site_key(0), Test::Short, None)?;
            self.b.guard(is_short, failure);
        }
        Ok(self.profile.has_long_vectors)
    }

    /// Writes the code that makes the vectors that are needed.
    pub(super) fn fill_gaps(&mut self) -> Lift<()> {
        while let Some(deferred) = self.frame.fusion.deferred.pop() {
            let (gap, after, carrier) = deferred.gap;
            self.b.switch_to(gap);
            let object = if deferred.is_streamed.get() && !self.is_looked_at(&deferred.vector) {
                self.nil()
            } else {
                self.at_origin(&deferred, |l| l.make(&deferred))?
            };
            self.b.set(carrier, object);
            self.b.jump(after);
        }
        self.fill_gaps_for_objects();
        Ok(())
    }

    fn make(&mut self, deferred: &Rc<Deferred>) -> Lift<Value> {
        let made = self.allocate_like(&deferred.vector)?;
        if let Some(short) = self.short(&deferred.vector) {
            self.fill(&made, &short.elements);
            return Ok(made.parts()[0]);
        }
        let element = made.ty.element().expect("it is a vector");
        let stream = Stream {
            value: deferred.vector,
            deferred: Some(deferred.clone()),
        };
        self.each(&stream, |l, index, value| {
            if element.is_pointer() {
                l.set_element(&made, index, value.value());
            } else {
                let address = l.b.element(made.data(), index, element.bytes());
                l.b.note_extent(made.data(), made.parts()[2], element.bytes());
                for (offset, &part) in [0, 8].into_iter().zip(value.parts()) {
                    let stored = l.b.convert(Memory::stored_as(element), part);
                    l.b.store(Memory::FRESH, address, offset, stored);
                }
            }
            Ok(())
        })?;
        self.b.fence();
        Ok(made.parts()[0])
    }

    /// A fresh vector with the type, the size and the labels of `model`, whose numbers are not set.
    fn allocate_like(&mut self, model: &Val) -> Lift<Val> {
        if let Ty::Vector(element, Shape::PLAIN) = model.ty {
            return self.allocate(element, model.parts()[2]);
        }
        let mut arguments = vec![self.recycler(), self.int(model.ty.tag() as i64)];
        arguments.extend(&model.parts()[2..]);
        arguments.resize(4 + Shape::MAX_RANK as usize, self.int(0));
        let object = self.try_call(shapes::allocate as _, &[], &arguments)?;
        let data = self.with(object, BinaryOp::Add, layout::DATA.into());
        let vector = Val::new(model.ty, &[&[object, data], &model.parts()[2..]].concat());
        self.root(&vector);
        Ok(vector)
    }

    /// Whether the current instruction may still rely on this.
    pub fn speculates(&self, speculation: Speculation) -> bool {
        self.feedback(self.site_key(speculation.purpose()))
            .generality
            == Generality::Speculative
    }

    /// A guard whose failures count against the speculation alone.
    pub fn guard_speculation(&mut self, speculation: Speculation, condition: Value) -> Lift<()> {
        let failure = self.failure(self.site_key(speculation.purpose()), Test::Operands, None)?;
        self.stumble(failure, true);
        self.b.guard(condition, failure);
        Ok(())
    }

    /// Guards that an `I64` compares so with a constant.
    pub fn guard_is(&mut self, value: Value, condition: Condition, constant: i64) -> Lift<()> {
        let holds = self.is(value, condition, constant);
        self.guard(holds)
    }

    /// Notes that a value has had its sign changed, so as a subscript it probably leaves things out.
    pub fn note_negated(&mut self, value: &Val, source: &Val) {
        self.frame
            .fusion
            .negated
            .insert(value.value(), source.value());
    }

    /// The first part of what a value is the negative of.
    pub fn negated(&self, value: &Val) -> Option<Value> {
        let source = self.frame.fusion.negated.get(&value.value());
        source.copied().filter(|_| value.ty.is_numeric())
    }

    pub fn note_shifted(&mut self, vector: &Val, shifted: Shifted) {
        self.frame.fusion.shifted.insert(vector.parts()[0], shifted);
    }

    /// How a value comes from a range, if it does.
    pub fn as_shifted(&self, value: &Val) -> Option<Shifted> {
        match value.ty {
            Ty::Range { .. } => Some(Shifted {
                range: *value,
                shifts: Vec::new(),
            }),
            _ if self.short(value).is_none() && self.unmade(value).is_none() => None,
            _ => self.frame.fusion.shifted.get(&value.parts()[0]).cloned(),
        }
    }
}

impl Layout {
    pub fn plain(length: Value) -> Self {
        Self {
            length,
            dimensions: Vec::new(),
            labels: None,
            is_by_cell: false,
        }
    }
}

impl At {
    pub fn index(index: Value) -> Self {
        Self { index, cell: None }
    }
}

impl Stream {
    /// The elements as they are in memory, which may be read in any order, or not at all.
    pub fn stored(value: Val) -> Self {
        Self {
            value,
            deferred: None,
        }
    }

    pub fn is_stored(&self) -> bool {
        self.deferred.is_none()
    }

    pub fn is_by_cell(&self) -> bool {
        self.deferred
            .as_ref()
            .is_some_and(|deferred| deferred.is_by_cell)
    }
}

impl Speculation {
    fn purpose(self) -> usize {
        usize::MAX / 2
            + match self {
                Self::SameLengths => 0,
                Self::Labels => 1,
                Self::Cheap => 2,
                Self::Places(axis) => 3 + axis,
            }
    }
}
