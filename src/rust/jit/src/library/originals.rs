//! Telling R's own closures from what `trace()` or `assignInNamespace()` has put in their place.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::lift::{Lift, Lifter, Stop};
use crate::links::Assumption;
use crate::r::{self, Attempt, Binding, Content, Protected, Sexp, kind, layout};

/// A variable in one of R's namespaces, which holds the promise that loads its closure until
/// something is assigned to it.
#[derive(Clone, Copy, PartialEq)]
pub struct Original {
    binding: Binding,
    /// The closure, if it has been assigned and found to be the one that was installed.
    restored: Option<Sexp>,
}

/// Native code leaves to R whatever would call these.
const SIGNALLING: [&str; 4] = ["stop", "warning", "gettextf", "sQuote"];

/// The other packages that the table has functions of, with the start of the versions that those were
/// written for.
const PACKAGES: [(&str, &str); 2] = [("purrr", "1."), ("magrittr", "2.0.")];

/// The closures that a function stands for, with their namespaces.
type Parts = Rc<[(Sexp, Sexp)]>;

thread_local! {
    static PARTS: RefCell<FxHashMap<(Sexp, Sexp), Parts>> = RefCell::default();
    static RESTORED: RefCell<FxHashMap<Sexp, Protected>> = RefCell::default();
}

impl Original {
    pub fn is_in_place(self) -> bool {
        self.binding.promise().is_some()
            || self.restored.map(Content::Value) == Some(self.binding.content())
    }
}

/// The name of the one of those that this is the namespace of.
pub fn known_package(namespace: Sexp) -> Option<&'static str> {
    let variable =
        |environment: Sexp, name| match environment.binding(r::symbol(name).ok()?)?.content() {
            Content::Value(value) => Some(value),
            _ => None,
        };
    let information = namespace
        .has(layout::LOCKED)
        .then(|| variable(namespace, ".__NAMESPACE__."))??;
    let spec =
        (information.kind() == kind::ENVIRONMENT).then(|| variable(information, "spec"))??;
    let &[name, version] = (spec.kind() == kind::STRING).then(|| spec.items())? else {
        return None;
    };
    let is_it = |known: &(&str, &str)| {
        name.bytes() == known.0.as_bytes() && version.bytes().starts_with(known.1.as_bytes())
    };
    PACKAGES.into_iter().find(is_it).map(|known| known.0)
}

/// Declines unless the closure of a row is R's own, as are those that it calls.
pub fn assume_original(l: &mut Lifter, name: &str, closure: Sexp) -> Lift<()> {
    let (name, home) = (r::symbol(name)?, closure.environment());
    let refusal =
        |name: Sexp| Stop::Unsupported(format!("{}() is traced or replaced", name.name()));
    if home.binding(name).map(Binding::content) != Some(Content::Value(closure)) {
        return Err(refusal(name));
    }
    for &(name, home) in parts(l, name, home)?.iter() {
        let original = original(name, home)?.ok_or_else(|| refusal(name))?;
        l.assume(Assumption::Original(original));
    }
    Ok(())
}

fn original(name: Sexp, home: Sexp) -> Attempt<Option<Original>> {
    let Some(binding) = home.binding(name) else {
        return Ok(None);
    };
    let restored = match binding.content() {
        _ if binding.promise().is_some() => None,
        Content::Value(closure) if !closure.is_object() && r::session().homes().contains(&home) => {
            if !RESTORED.with_borrow(|restored| restored.contains_key(&closure)) {
                if r::session()
                    .call("is_original", &[name, home])?
                    .slice::<i32>()
                    != [1]
                {
                    return Ok(None);
                }
                let kept = Protected::new(closure);
                RESTORED.with_borrow_mut(|restored| restored.insert(closure, kept));
            }
            Some(closure)
        }
        _ => return Ok(None),
    };
    Ok(Some(Original { binding, restored }))
}

/// The function, its default method and the closures that those call; and so on through the table.
fn parts(l: &mut Lifter, name: Sexp, home: Sexp) -> Lift<Parts> {
    if let Some(parts) = PARTS.with_borrow(|parts| parts.get(&(name, home)).cloned()) {
        return Ok(parts);
    }
    let (mut parts, mut next, mut is_whole) = (vec![(name, home)], 0, true);
    while let Some(&(part, home)) = parts.get(next) {
        next += 1;
        let text = part.name();
        let generic = r::symbol(text.trim_end_matches(".default"))?;
        if !super::named_rows().iter().any(|row| row.name == generic) {
            continue;
        }
        is_whole &= original(part, home)?.is_some();
        let Some(Content::Value(closure)) =
            l.lazily_loaded(home.binding(part).map(Binding::content))?
        else {
            continue;
        };
        if closure.kind() != kind::CLOSURE {
            continue;
        }
        let default = r::symbol(&format!("{text}.default"))?;
        for callee in callees(closure.body().expression())
            .into_iter()
            .chain([default])
        {
            let homes = [home, r::ffi::R_BaseNamespace];
            let found = homes
                .into_iter()
                .find_map(|home| Some((home.binding(callee)?, home)));
            let is_primitive = |binding: Binding| matches!(binding.content(), Content::Value(own) if own.kind() != kind::CLOSURE);
            if let Some((binding, home)) = found
                && !is_primitive(binding)
                && !parts.contains(&(callee, home))
            {
                parts.push((callee, home));
            }
        }
    }
    let parts: Rc<[_]> = parts.into();
    if is_whole {
        PARTS.with_borrow_mut(|known| known.insert((name, home), parts.clone()));
    }
    Ok(parts)
}

fn callees(code: Sexp) -> Vec<Sexp> {
    let (mut names, mut waiting) = (Vec::new(), vec![code]);
    while let Some(code) = waiting.pop() {
        if code.kind() != kind::CALL {
            continue;
        }
        let name = Some(code.car()).filter(|name| name.kind() == kind::SYMBOL);
        if !name
            .is_some_and(|name| SIGNALLING.contains(&&*name.name()) || name.name() == ".Internal")
        {
            names.extend(name);
            waiting.extend(code.cells().map(Sexp::car));
        }
    }
    names
}
