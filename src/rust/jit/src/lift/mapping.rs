//! The loop of `sapply()` and its kin.
//!
//! If R has to take over, it makes the real call with a stand-in for the function, which first
//! gives back the results that native code has worked out.

use native::{BinaryOp, Condition, Value};

use super::ahead::Forcing;
use super::dots::with_dots;
use super::flow::DONE;
use super::order::Piece;
use super::{Lift, Lifter, Stop, Val, unsupported};
use crate::frames::{Argument, Progress, Role, Scope, Source, status};
use crate::links::Function;
use crate::r::{self, Sexp, ffi};
use crate::run::lists;
use crate::types::{Element, Ty};

/// A function to call `count` times for the open call.
pub struct Mapping<'a> {
    pub function: Val,
    /// The argument of the open call that the function comes from.
    pub source: usize,
    pub count: Value,
    /// The names of the arguments that `elements` gives, or NULLs.
    pub names: Vec<Sexp>,
    pub elements: &'a Elements<'a>,
    /// Further arguments, by their places in the open call.
    pub extras: Vec<usize>,
    pub collection: Collection,
}

/// Gives the first arguments of the call at an index, and is given the results so far.
type Elements<'a> = dyn Fn(&mut Lifter, Value, Val) -> Lift<Vec<Val>> + 'a;

/// For each of some things, an index among others.
type Places = Vec<Option<usize>>;

/// A further argument, worked out ahead of the calls.
struct Extra {
    value: Val,
    forcing: Forcing,
    piece: Piece,
}

/// Each has a bit in an integer.
const MAX_EXTRAS: usize = 30;

#[derive(Clone, Copy)]
pub enum Collection {
    List,
    /// A vector if the results are scalars of one type, and otherwise a list.
    Simplest,
    Vector(Element),
    /// Only the latest result is kept, as the one element of a vector or a list. It starts as this.
    Latest(Val),
}

impl Lifter {
    /// Makes the calls, and gives the vector or the list of their results.
    pub fn map(&mut self, mapping: &Mapping) -> Lift<Val> {
        let key = self.site_key(3);
        let mut element = match mapping.collection {
            Collection::List => (self.plan.collected.get(&key).copied()).unwrap_or(Element::List),
            Collection::Vector(element) => element,
            Collection::Simplest => self
                .plan
                .collected
                .get(&key)
                .copied()
                .unwrap_or(Element::Double),
            Collection::Latest(first) => plain_element(first).unwrap_or(Element::List),
        };
        // The results' type is known only once the function has been lifted.
        for is_first in [true, false, false] {
            let mut found = None;
            let outcome = self.attempt(|lifter| lifter.map_into(mapping, element, &mut found));
            element = match (found, mapping.collection) {
                (Some(found), Collection::Simplest | Collection::List) if is_first => found,
                (Some(_), Collection::Vector(_)) => return outcome,
                (Some(_), _) => Element::List,
                (None, Collection::List) if element != Element::List => {
                    return self.one_by_one(outcome?);
                }
                _ => return outcome,
            };
            self.plan.collected.insert(key, element);
        }
        unsupported()
    }

    /// The list of a vector's elements.
    fn one_by_one(&mut self, vector: Val) -> Lift<Val> {
        let count = self.length(&vector).expect("it is a vector");
        let list = self.allocate(Element::List, count)?;
        self.repeat(count, |l, index| {
            let element = l.element(&vector, index);
            l.put_item(list, index, element, false)
        })?;
        Ok(list)
    }

    fn map_into(
        &mut self,
        mapping: &Mapping,
        element: Element,
        found: &mut Option<Element>,
    ) -> Lift<Val> {
        let Ty::Function(function) = mapping.function.ty else {
            return unsupported();
        };
        let unit = self.links.functions[function as usize].unit;
        let (supplied, places) = self.match_mapping(mapping, unit)?;
        let is_recursive = self.recurs_through(function)?;
        if is_recursive && (places.contains(&None) || supplied.len() > unit.formal_names().len()) {
            return Err(Stop::Unsupported(format!(
                "{} is part of a recursion",
                self.describe()
            )));
        }
        let key = self.site_key(3);
        let extras = self.extras(mapping, key)?;
        let (zero, one) = (self.int(0), self.int(1));
        let is_latest = matches!(mapping.collection, Collection::Latest(_));
        let results = self.allocate(element, if is_latest { one } else { mapping.count })?;
        if let Collection::Latest(first) = mapping.collection {
            self.collect(results, zero, first, true)?;
        }
        let progress = Progress {
            argument: mapping.source,
            function: mapping.function,
            results,
            taken: Val::integer(zero),
            extras: (mapping.extras.iter().copied())
                .zip(places[mapping.names.len()..].iter().copied())
                .collect(),
            arguments: self
                .names_in(mapping)
                .into_iter()
                .zip(places.iter().copied())
                .collect(),
            used: Val::integer(zero),
        };
        self.top_mut().call_mut().expect("a call is open").progress = Some(progress);
        let (header, log) = (self.top().position, self.draft.log.len());
        let mut surely_used = -1;
        let mut regions = self.top().unit.regions().iter();
        let region =
            regions.find(|region| region.has_value_at_end() && region.range.end == header + 1);
        self.iterate(&mut |lifter| {
            region.inspect(|&region| lifter.b.label_loop(std::ptr::from_ref(region) as u64));
            let taken = lifter.progress().taken.value();
            let goes_on = lifter.b.compare(Condition::Lt, taken, mapping.count);
            lifter.branch(goes_on, DONE)?;
            let elements = (mapping.elements)(lifter, taken, results)?.into_iter();
            let values = (elements.map(|value| (value, status::FORCED)))
                .chain(extras.iter().map(|extra| (extra.value, status::EMPTY)));
            let given = places
                .iter()
                .zip(values)
                .filter_map(|(place, (value, status))| Some(((*place)?, value, status)));
            lifter.saves(400, 400);
            let earlier = lifter.progress().used.value();
            let given: Vec<_> = given.collect();
            let value = match is_recursive {
                true => lifter.call_mapped_procedure(function, supplied.len(), &given)?,
                false => lifter.inline(function, supplied[..].into(), &given)?,
            };
            let latest = lifter.progress().used.value();
            surely_used &= lifter.b.as_int(latest).unwrap_or(0);
            lifter.progress().used = Val::integer(lifter.b.or(earlier, latest));
            let may_widen = matches!(mapping.collection, Collection::Vector(_));
            let value = match value.ty {
                Ty::Any | Ty::Vector(..) if may_widen && lifter.can_guard() => {
                    lifter.as_scalar(value)?
                }
                _ => value,
            };
            // Numbers are gathered in a vector first, which any thread can write to.
            let would_be_boxed = matches!(mapping.collection, Collection::List)
                && !lifter.plan.collected.contains_key(&key)
                && plain_element(value).is_some_and(Element::is_numeric);
            let index = if is_latest { zero } else { taken };
            if element == Element::List && !is_latest && !would_be_boxed {
                lifter.put_item(results, index, value, true)?;
            } else if would_be_boxed || !lifter.collect(results, index, value, may_widen)? {
                *found = Some(plain_element(value).unwrap_or(Element::List));
                return unsupported();
            }
            if is_latest {
                lifter.effect();
            }
            lifter.progress().taken = Val::integer(lifter.with(taken, BinaryOp::Add, 1));
            lifter.jump(header)
        })?;
        let calls = log..self.draft.log.len();
        if extras
            .iter()
            .any(|extra| self.disturbs(&calls, &extra.piece))
        {
            let reason = "its function changes what another of its arguments reads";
            return Err(Stop::Unsupported(reason.into()));
        }
        for place in (0..extras.len()).filter(|place| surely_used & 1 << place == 0) {
            self.plan.has_changed |= self.plan.optional_extras.insert((key, place));
        }
        if !self.join(DONE)? {
            return Err(Stop::Ended);
        }
        for (place, extra) in extras.iter().enumerate() {
            self.settle_extra(extra, 1 << place, surely_used)?;
        }
        region.inspect(|region| self.note_coverage(region, log));
        self.move_to(header)?;
        self.set_visible(true);
        Ok(results)
    }

    /// Whether a recursion must be cut at this function. One that a function without a frame has made comes
    /// round again only through its maker, and a generic only through a method.
    fn recurs_through(&self, function: u16) -> Lift<bool> {
        let Function { unit, scope, .. } = self.links.functions[function as usize];
        Ok(matches!(scope, Scope::Real(_))
            && unit.generic()?.is_none()
            && self.is_recursive(unit, |activation| activation.unit == unit))
    }

    /// Makes one call of a recursive function, and leaves in the progress the extras that it has used.
    fn call_mapped_procedure(
        &mut self,
        function: u16,
        formals: usize,
        given: &[(usize, Val, i64)],
    ) -> Lift<Val> {
        let mut values = vec![None; formals];
        given
            .iter()
            .for_each(|&(formal, value, _)| values[formal] = Some(value));
        let extras = self.progress().extras.clone();
        let (value, used_formals) =
            self.call_procedure_on(function, &values, !extras.is_empty())?;
        let mut used = self.int(0);
        for (place, &(_, formal)) in extras.iter().enumerate() {
            let is_used = used_formals[formal.expect("a formal takes each")];
            let bit = self.with(is_used, BinaryOp::ShiftLeft, place as i64);
            used = self.b.or(used, bit);
        }
        self.progress().used = Val::integer(used);
        Ok(value)
    }

    fn extras(&mut self, mapping: &Mapping, key: u64) -> Lift<Vec<Extra>> {
        let indices = &mapping.extras;
        if indices.len() > MAX_EXTRAS {
            return unsupported();
        }
        // Without a call, none is used.
        let expects_calls = self.is_speculative() && self.can_guard();
        if expects_calls && !indices.is_empty() {
            self.guard_is(mapping.count, Condition::Gt, 0)?;
        }
        let outer = std::mem::replace(&mut self.draft.peeks_must_last, true);
        let extras = indices.iter().enumerate().map(|(place, &index)| {
            let is_optional = !expects_calls || self.plan.optional_extras.contains(&(key, place));
            let ((value, forcing), piece) =
                self.frugally(is_optional, |l| l.piece(|l| l.argument_ahead(index)))?;
            // On the stack, it counts as a reference.
            self.remember_argument(index, Some(value));
            Ok(Extra {
                value,
                forcing,
                piece,
            })
        });
        let extras = extras.collect();
        self.draft.peeks_must_last = outer;
        extras
    }

    /// Forces what an extra would have, if it was used.
    fn settle_extra(&mut self, extra: &Extra, bit: i64, surely_used: i64) -> Lift<()> {
        if surely_used & bit != 0 {
            return self.catch_up(&extra.forcing, None);
        }
        let used = self.progress().used.value();
        let used = self.with(used, BinaryOp::And, bit);
        let is_used = self.is(used, Condition::Ne, 0);

        self.catch_up(&extra.forcing, Some(is_used))
    }

    /// Whether the activation at `depth` is a call that a mapping has made.
    pub(super) fn is_mapped(&self, depth: usize) -> bool {
        let [.., caller, callee] = &self.state.activations[..=depth] else {
            return false;
        };
        matches!(callee.role, Role::Function { .. })
            && caller.call().is_some_and(|call| call.progress.is_some())
    }

    /// Leaves in the progress the extras that the function on top has used, as it returns.
    pub(super) fn note_extras_used(&mut self) {
        let depth = self.state.activations.len() - 1;
        if !self.is_mapped(depth) {
            return;
        }
        let callee = self.state.activations.pop().expect("code is running");
        let mut used = self.int(0);
        for (place, &(_, formal)) in self.progress().extras.clone().iter().enumerate() {
            if let Some(formal) = formal {
                let status = callee.locals[formal].status.value();
                let is_forced = self.with(status, BinaryOp::And, status::FORCED);
                let bit = self.with(is_forced, BinaryOp::ShiftLeft, place as i64);
                used = self.b.or(used, bit);
            }
        }
        self.progress().used = Val::integer(used);
        self.state.activations.push(callee);
    }

    fn names_in(&self, mapping: &Mapping) -> Vec<Sexp> {
        let call = self.top().call().expect("a call is open");
        let extras = mapping
            .extras
            .iter()
            .map(|&extra| call.arguments[extra].name);
        mapping.names.iter().copied().chain(extras).collect()
    }

    /// Which formals are supplied, and the formal that each value goes to, unless it has a name in `...`.
    fn match_mapping(
        &mut self,
        mapping: &Mapping,
        unit: &crate::code::Unit,
    ) -> Lift<(Places, Places)> {
        let is_generic = unit.generic()?.is_some();
        if let Some(name) = unit.needs_own_context.filter(|_| !is_generic) {
            return Err(Stop::Unsupported(format!(
                "its function calls {}()",
                name.name()
            )));
        }
        let arguments: Vec<_> = self
            .names_in(mapping)
            .into_iter()
            .map(|name| Argument {
                name,
                source: Source::Pushed,
                value: None,
            })
            .collect();
        let matched = self.match_call(&unit.formal_names(), &arguments)?;
        // `replicate()` gives its function an argument that native code does not.
        let is_bare = |&index: &usize| is_generic || arguments[index].name.is_null();
        let supplied = match !mapping.names.is_empty() && matched.dots.iter().all(is_bare) {
            true => with_dots(unit, matched, &arguments),
            false => matched.supplied,
        };
        let places = (0..arguments.len()).map(|index| {
            supplied
                .iter()
                .position(|&argument| argument == Some(index))
        });
        Ok((
            supplied
                .iter()
                .map(|argument| argument.map(|_| mapping.source))
                .collect(),
            places.collect(),
        ))
    }

    /// Stores a result, and gives whether it suits the collection.
    pub fn collect(
        &mut self,
        results: Val,
        index: Value,
        value: Val,
        may_widen: bool,
    ) -> Lift<bool> {
        let element = results.ty.element().expect("it is a vector");
        if element == Element::List {
            return self.put_item(results, index, value, false).map(|()| true);
        }
        let is_narrower = |own: Element| {
            own == element || (own.is_numeric() && element.is_numeric() && own < element)
        };
        let fits = match value.ty {
            Ty::Scalar { element: own, .. } if may_widen => is_narrower(own),
            Ty::Number => {
                may_widen
                    && (element == Element::Double || (element.is_numeric() && self.can_guard()))
            }
            _ => plain_element(value) == Some(element),
        };
        if fits {
            let stored = crate::library::subassign::stored_as(self, value, element)?;
            self.set_element(&results, index, stored);
        }
        Ok(fits)
    }

    /// Threads may share the loop if it is worth that, and does not read the list.
    fn put_item(&mut self, list: Val, index: Value, value: Val, may_share: bool) -> Lift<()> {
        self.check_portable(&value)?;
        self.spill(&[value]);
        let arguments = [list.parts()[0], index, self.int(may_share.into())];
        let stored = self.call(lists::put_item as _, &arguments);
        self.must(stored);
        Ok(())
    }

    fn progress(&mut self) -> &mut Progress<Val> {
        self.top_mut()
            .call_mut()
            .and_then(|call| call.progress.as_mut())
            .expect("a mapping is under way")
    }

    /// The function that `replicate()` makes of the open call's argument at `index`.
    pub fn function_of_argument(&mut self, index: usize) -> Lift<Val> {
        let (unit, scope) = (self.top().unit, self.top().scope);
        let Source::Promise(code) =
            self.top().call().expect("a call is open").arguments[index].source
        else {
            return unsupported();
        };
        let formals = r::session().only_dots;
        let Some(inner) = unit.family.body(code, formals, "<anonymous>")? else {
            return unsupported();
        };
        let function =
            self.know_function(inner, scope, || r::closure(formals, code, ffi::R_EmptyEnv))?;
        Ok(Val::new(Ty::Function(function), &[self.nil()]))
    }
}

fn plain_element(value: Val) -> Option<Element> {
    matches!(value.ty, Ty::Scalar { named: false, .. }).then(|| value.ty.element())?
}
