//! Passing `...` on. Its elements are variables of their own, named `..1`, `..2` and so on.

use super::matching::Matched;
use super::{Lift, Lifter, unsupported};
use crate::code::{MOST_DOTS, Unit};
use crate::frames::{Argument, Role, Scope, Source};
use crate::links::{Assumption, tags_of_dots};
use crate::r::{self, Sexp, ffi, kind};

impl Lifter {
    /// Adds the elements of `...` to the open call, or `...` as a whole if they are not known.
    pub(super) fn add_dots(&mut self) -> Lift<()> {
        let Some(tags) = self.tags_of_dots()? else {
            return self.add_argument(Source::Dots, None);
        };
        for (index, tag) in tags.into_iter().enumerate() {
            self.add_argument(Source::Dot(index), None)?;
            self.name_argument(tag);
        }
        Ok(())
    }

    /// Declines unless `...` is known to have the element that `name`, such as `..2`, stands for.
    pub(super) fn require_dot(&mut self, name: Sexp) -> Lift<()> {
        match self.tags_of_dots()?.zip(name.dot_index()) {
            Some((tags, index)) if index < tags.len() && name == r::dot(index)? => Ok(()),
            _ => unsupported(),
        }
    }

    /// The name of each element of the current code's `...`, or NULL.
    fn tags_of_dots(&mut self) -> Lift<Option<Vec<Sexp>>> {
        let mut scope = self.top().scope;
        while let Scope::Frame(context) = scope {
            let depth = self.depth_of(context)?;
            let activation = &self.state.activations[depth];
            if let (Some(first), Role::Function { supplied, .. }) =
                (activation.unit.first_dot(), &activation.role)
            {
                let tag = |&index: &usize| {
                    let call = self.state.activations[depth - 1].call();
                    let own = call.filter(|call| call.progress.is_none());
                    own.map_or_else(Sexp::null, |call| call.arguments[index].name)
                };
                let dots = supplied.get(first..first + MOST_DOTS);
                return Ok(dots.map(|dots| dots.iter().flatten().map(tag).collect()));
            }
            if self.members(depth).contains(&ffi::R_DotsSymbol) {
                return Ok(None);
            }
            scope = self.enclosure(depth);
        }
        let scope = self.real_scope();
        let Some(tags) = tags_of_dots(self.scopes[scope as usize]) else {
            return Ok(None);
        };
        let tags: Vec<_> = tags.take(MOST_DOTS + 1).collect();
        if tags.len() > MOST_DOTS {
            return Ok(None);
        }
        let family = self.region.unit.family;
        let kept = family.keep(r::collect(kind::LIST, &tags)?)?;
        self.assume(Assumption::Dots { scope, tags: kept });
        Ok(Some(tags))
    }
}

/// The argument that each of the function's parameters gets. Those for the elements of its `...` are
/// left out if there are too many, if one is empty, or if a formal argument has such a name.
pub fn with_dots<V>(unit: &Unit, matched: Matched, all: &[Argument<V>]) -> Vec<Option<usize>> {
    let Matched {
        mut supplied, dots, ..
    } = matched;
    let is_empty = |&index: &usize| {
        all[index].source == Source::Missing
            || all[index].source == Source::Constant(ffi::R_MissingArg)
    };
    let hides_dots = unit.locals[..supplied.len()]
        .iter()
        .any(|name| name.dot_index().is_some());
    if unit.first_dot().is_some()
        && !hides_dots
        && dots.len() <= MOST_DOTS
        && !dots.iter().any(is_empty)
    {
        supplied.extend((0..MOST_DOTS).map(|index| dots.get(index).copied()));
    }
    supplied
}
