//! Guessing a real variable's type from what it has in it as the region is compiled.

use super::{Lift, Lifter, Note};
use crate::frames::Scope;
use crate::r::{self, Content, Sexp, ffi, kind, layout};
use crate::types::{Element, Ty};
use crate::version::SiteKey;
use gnur::Instr;

impl Lifter {
    /// The type that a variable is expected to have, and what it has in it now.
    pub(super) fn guess(&mut self, index: usize, key: SiteKey) -> Lift<(Option<Ty>, Option<Sexp>)> {
        let name = self.links.variables[index].name;
        let assigned = self
            .plan
            .guesses
            .get(&index)
            .copied()
            .filter(|_| self.has_written(index));
        let mut binding = self.binding_now(index);
        if binding.is_none()
            && self.links.variables[index].is_local
            && assigned.is_none()
            && self.is_likely()
        {
            binding = r::find(name, self.scopes[0]).map(|found| found.0);
            self.draft.log.push(Note::ReadsThrough(index));
        }
        let content = self.lazily_loaded(binding.map(r::Binding::content))?;
        let (sampled, object) = match content.map_or(Sample::Unknown, |c| sample_of(c, REACH)) {
            Sample::Object(object) => (self.expected(0, Some(object), Some(name))?, Some(object)),
            Sample::Unboxed(element) => (Some(Ty::scalar(element)), None),
            Sample::Unknown => (None, None),
        };
        let mixed = self.variants_of(name).map(|_| Ty::Any);
        let seen = mixed.or(self.expected(key, None, Some(name))?);
        let ty = seen.or(assigned.map(Ty::loosened)).or(sampled);
        let is_there = matches!(content, Some(Content::Value(_) | Content::Unboxed(..)));
        if let (Some(ty), Some(sampled), None) = (ty, sampled, assigned)
            && is_there
            && ty.join_seen(sampled) == ty
            && !self.may_be_promise(index)
        {
            self.draft.log.push(Note::Enters(index, ty));
        }
        Ok((ty, object))
    }

    /// Whether the code that is kept so far assigns the variable.
    pub(super) fn has_written(&self, index: usize) -> bool {
        let first = self
            .plan
            .first_writes
            .get(&index)
            .and_then(|&at| self.draft.log.get(at));
        matches!(first, Some(&Note::Writes(written, _)) if written == index)
    }

    /// A package's objects are promises until they are first used, and nothing can see that change.
    pub fn lazily_loaded(&mut self, content: Option<Content>) -> Lift<Option<Content>> {
        let Some(Content::Unforced(promise)) = content else {
            return Ok(content);
        };
        let code = promise.body().expression();
        if code.kind() != kind::CALL || code.car() != r::symbol("lazyLoadDBfetch")? {
            return Ok(content);
        }
        Ok(Some(Content::Value(r::eval(promise, ffi::R_BaseEnv)?)))
    }

    /// The value of the variable that the next instruction assigns, to guess this one's from.
    pub(super) fn sample_of_destination(&mut self) -> Option<Sexp> {
        let (unit, position) = (self.top().unit, self.top().position + 1);
        let Some(Instr::SetVar { name }) = (position < unit.length()).then(|| unit.at(position))
        else {
            return None;
        };
        let binding = self.scopes[0]
            .binding(unit.constant(name))
            .filter(|_| self.top().scope == Scope::Real(0));
        self.sample_of_binding(binding)
            .ok()
            .flatten()
            .filter(|sample| !sample.is_null())
    }

    pub fn sample_of_binding(&mut self, binding: Option<r::Binding>) -> Lift<Option<Sexp>> {
        Ok(match binding.map(r::Binding::content) {
            Some(Content::Value(value)) => Some(value),
            Some(Content::Unboxed(kind, _)) => {
                Some(self.region.unit.family.keep(r::allocate(kind, 1)?)?)
            }
            _ => None,
        })
    }
}

/// What a variable has in it while the region is compiled.
enum Sample {
    Object(Sexp),
    Unboxed(Element),
    Unknown,
}

/// How many variables and operations a promise is followed through.
const REACH: u32 = 8;

fn sample_of(content: Content, reach: u32) -> Sample {
    match content {
        Content::Value(object) => Sample::Object(object),
        Content::Unboxed(kind, _) => {
            Element::of_kind(kind).map_or(Sample::Unknown, Sample::Unboxed)
        }
        Content::Unforced(promise) if reach > 0 => sample_of_code(
            promise.body().expression(),
            promise.environment(),
            reach - 1,
        ),
        _ => Sample::Unknown,
    }
}

/// Something like what code would give, if it only names variables and does simple work on them.
fn sample_of_code(code: Sexp, environment: Sexp, reach: u32) -> Sample {
    match code.kind() {
        kind::SYMBOL => r::find(code, environment)
            .map_or(Sample::Unknown, |found| sample_of(found.0.content(), reach)),
        kind::PROMISE => sample_of(Content::of_promise(code), reach),
        kind::CALL if reach > 0 && code.car().kind() == kind::SYMBOL => {
            let arguments = code.cdr().cells().take(3);
            let sample = |cell: Sexp| sample_of_code(cell.car(), environment, reach - 1);
            let samples: Vec<_> = arguments.map(sample).collect();
            result_like(&code.car().name(), &samples).map_or(Sample::Unknown, Sample::Unboxed)
        }
        kind::CALL => Sample::Unknown,
        _ => Sample::Object(code),
    }
}

/// The type of the scalar that one of R's commonest functions gives for such arguments.
fn result_like(function: &str, arguments: &[Sample]) -> Option<Element> {
    let widest = |arguments: &[Sample], least: Element| {
        let mut elements = arguments.iter().map(Sample::number);
        elements.try_fold(least, |widest, element| Some(widest.max(element?)))
    };
    match (function, arguments) {
        ("(", [only]) => only.number(),
        ("+" | "-" | "*" | "%%" | "%/%" | "abs" | "min" | "max", _) => {
            widest(arguments, Element::Integer)
        }
        ("/" | "^" | "sqrt" | "exp" | "log" | "floor" | "ceiling", _) => {
            widest(arguments, Element::Double)
        }
        ("length" | "nrow" | "ncol", _) => Some(Element::Integer),
        ("[" | "[[", [Sample::Object(x), indices @ ..])
            if !x.is_object() && x.names().is_null() =>
        {
            widest(indices, Element::Integer)?;
            Element::of_kind(x.kind()).filter(|element| element.is_numeric())
        }
        _ => None,
    }
}

impl Sample {
    /// The type of a number without attributes.
    fn number(&self) -> Option<Element> {
        let element = match *self {
            Self::Unboxed(element) => element,
            Self::Object(x) if x.has(layout::SCALAR) && x.attributes().is_null() => {
                Element::of_kind(x.kind())?
            }
            _ => return None,
        };
        element.is_numeric().then_some(element)
    }
}
