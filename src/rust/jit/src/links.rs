//! What compiled code takes from R's environments, and what it assumes of them.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::code::Unit;
use crate::feedback::have_one_source;
use crate::frames::{Lookup, Scope};
use crate::handle::original;
use crate::library::Original;
use crate::r::{self, Content, Sexp, kind, layout};
use crate::run::lists;
use crate::types::Ty;
use crate::vm;

/// All of it is checked on entry, and again whenever R has run the user's code.
#[derive(Default)]
pub struct Links {
    /// The first is the environment that native code is entered from.
    pub scopes: Vec<ScopeSource>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub assumptions: Vec<Assumption>,
    /// Those about R's own functions, which are many and need no search.
    originals: Vec<Original>,
    /// The names of the variables and of the assumptions.
    names: NameSet,
}

/// Bits by which most names that have not been added are ruled out.
#[derive(Clone, Copy, Default)]
struct NameSet([u64; 4]);

/// Searches for functions. Frames have no table, so each scope's are gone through only once.
struct Searches<'a> {
    scopes: &'a [Sexp],
    /// For a scope, the first environment past its frames, and the names in those.
    beyond: SmallVec<[Option<(Sexp, NameSet)>; 6]>,
}

/// How an environment is found.
#[derive(Clone, Copy, PartialEq)]
pub enum ScopeSource {
    Root,
    /// The one around the root's.
    Enclosure,
    Fixed(r::Weak),
    /// That of the closure that a call of `name` in an earlier scope finds.
    OfFunction {
        scope: u16,
        name: Sexp,
    },
    /// That of the closure `name$field`, as an earlier scope sees it.
    OfMethod {
        scope: u16,
        name: Sexp,
        field: Sexp,
    },
}

/// A variable in a real environment. Native code keeps it in the slot of the same index.
#[derive(Clone)]
pub struct Variable {
    pub name: Sexp,
    /// Each way that the code reaches it. It is not used if there are none.
    pub searches: SmallVec<[Search; 2]>,
    /// Whether it belongs to the root's environment, even before it is first assigned.
    pub is_local: bool,
    /// Whether, until then, the code reads a variable of the same name further out.
    pub reads_through: bool,
    pub is_written: bool,
    /// Whether a number in it counts as changed from the start, which saves saying so later. It must
    /// then be an ordinary variable, for which assigning the same value changes nothing.
    pub is_tagged: bool,
    /// Whether a promise in it is read on entry if it can be, and forced later if the code has used it.
    pub is_foreseen: bool,
    /// Whether the code assigns to parts of it.
    pub is_updated: bool,
    /// Whether another of the variables has the same name.
    pub has_namesake: bool,
    /// The type that the code expects it to have on entry.
    pub on_entry: Option<Ty>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Search {
    pub scope: u16,
    /// Whether it starts one environment further out, as `<<-` does.
    pub is_outer: bool,
}

/// A closure whose body is compiled in place of calls to it.
pub struct Function {
    pub unit: &'static Unit,
    pub scope: Scope,
    /// If the closure's own environment lies inside `scope`, and may be any that has just these variables.
    pub members: Option<Rc<[Sexp]>>,
    /// The closure without its environment.
    pub template: Sexp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Assumption {
    /// A call of `name` finds this very object, which is one of R's own functions.
    Finds {
        scope: u16,
        name: Sexp,
        function: Sexp,
    },
    /// A call of `name` finds the closure with this index.
    FindsClosure {
        scope: u16,
        name: Sexp,
        function: u16,
    },
    /// The search finds this method, or none.
    Dispatches {
        lookup: Lookup,
        method: Option<Method>,
    },
    /// The function with this index, which has members, would be compiled as it was.
    Compiled { function: u16 },
    /// `package::name` is this very object.
    Exports {
        package: Sexp,
        name: Sexp,
        value: Sexp,
    },
    /// S3 dispatch finds no method of this name but R's own.
    Method { scope: u16, name: Sexp },
    /// One of R's own functions has been neither traced nor replaced.
    Original(Original),
    /// R does not warn when the name of an argument is abbreviated.
    AllowsPartialArguments,
    /// The elements of `...` have the names in this list.
    Dots { scope: u16, tags: Sexp },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// By its index among the functions.
    Closure(u16),
    /// One of R's own that the library has code for.
    Own(Sexp),
}

impl Links {
    pub fn of_root() -> Self {
        Self {
            scopes: vec![ScopeSource::Root],
            ..Self::default()
        }
    }

    pub fn set_assumptions(&mut self, assumptions: Vec<Assumption>) {
        for assumption in assumptions {
            match assumption {
                Assumption::Original(original) => self.originals.push(original),
                _ => self.assumptions.push(assumption),
            }
        }
        let names = self.variables.iter().map(|variable| variable.name);
        let assumed = self.assumptions.iter().map(|assumption| assumption.name());
        names.chain(assumed).for_each(|name| self.names.add(name));
    }

    #[inline]
    pub fn may_have(&self, name: Sexp) -> bool {
        self.names.may_have(name)
    }

    pub fn assumptions_hold(&self, scopes: &[Sexp]) -> bool {
        let mut searches = Searches::new(scopes);
        self.originals.iter().all(|original| original.is_in_place())
            && (self.assumptions.iter()).all(|it| it.holds_by(&mut searches, &self.functions))
    }

    pub fn foresees_any(&self) -> bool {
        self.variables.iter().any(|variable| variable.is_foreseen)
    }

    /// About how many nanoseconds it takes to enter code with these links.
    pub fn entry_cost(&self) -> i64 {
        let used = self
            .variables
            .iter()
            .filter(|variable| !variable.searches.is_empty());
        90 + 10 * used.count() as i64 + 5 * self.assumptions.len() as i64
    }
}

impl NameSet {
    #[inline]
    fn place(name: Sexp) -> (usize, u64) {
        let hash = name.word().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
        (hash as usize / 64, 1 << (hash % 64))
    }

    #[inline]
    fn add(&mut self, name: Sexp) {
        let (word, bit) = Self::place(name);
        self.0[word] |= bit;
    }

    #[inline]
    fn may_have(&self, name: Sexp) -> bool {
        let (word, bit) = Self::place(name);
        self.0[word] & bit != 0
    }
}

impl<'a> Searches<'a> {
    fn new(scopes: &'a [Sexp]) -> Self {
        let beyond = smallvec::smallvec![None; scopes.len()];
        Self { scopes, beyond }
    }

    /// The function that a call of `name` finds, as [`function_named`] gives it.
    #[inline]
    fn function(&mut self, scope: u16, name: Sexp) -> Option<Sexp> {
        let first = self.scopes[scope as usize];
        let (top, names) = self.beyond[scope as usize].get_or_insert_with(|| {
            let (mut environment, mut names) = (first, NameSet::default());
            while environment.is_frame() {
                environment
                    .car()
                    .cells()
                    .for_each(|cell| names.add(cell.tag()));
                environment = environment.parent();
            }
            (environment, names)
        });
        function_named(name, if names.may_have(name) { first } else { *top })
    }
}

impl ScopeSource {
    /// The empty environment stands for one that cannot be found.
    pub fn find(self, root: Sexp, earlier: &[Sexp]) -> Sexp {
        let function = match self {
            Self::Root => return root,
            Self::Enclosure => return root.parent(),
            Self::Fixed(weak) => return weak.get().map_or(r::ffi::R_EmptyEnv, |alive| alive.0),
            Self::OfFunction { scope, name } => function_named(name, earlier[scope as usize]),
            Self::OfMethod { scope, name, field } => method(name, field, earlier[scope as usize]),
        };
        let closure = function.filter(|function| function.kind() == kind::CLOSURE);
        closure.map_or(r::ffi::R_EmptyEnv, Sexp::environment)
    }
}

/// A field of the list or the environment in a variable, unless R would have to run code to find it.
fn method(name: Sexp, field: Sexp, environment: Sexp) -> Option<Sexp> {
    let value = |binding: r::Binding| match binding.content() {
        Content::Value(value) => Some(value),
        _ => None,
    };
    let object = value(r::find(name, environment)?.0)?;
    match object.kind() {
        kind::ENVIRONMENT if object != r::ffi::R_EmptyEnv => value(object.binding(field)?),
        kind::LIST if !object.has(layout::ALTREP) && !object.names().has(layout::ALTREP) => {
            let place = lists::find_name(object.names(), field.print_name(), 0);
            object.items().get(usize::try_from(place).ok()?).copied()
        }
        _ => None,
    }
}

impl Search {
    /// The environment that has the variable, or that is to have it: `root`, if that is given.
    pub fn owner(self, name: Sexp, scopes: &[Sexp], root: Option<Sexp>) -> Option<Sexp> {
        let mut ancestors = scopes[self.scope as usize]
            .ancestors()
            .skip(self.is_outer.into());
        ancestors.find(|&owner| Some(owner) == root || owner.variable(name).is_some())
    }
}

impl Function {
    /// R compiles the same source anew for each instance that it has called often.
    fn has_instructions_of(&self, closure: Sexp) -> bool {
        let words = |code: Sexp| code.car().slice::<i32>();
        closure.body().kind() != kind::BYTECODE
            || words(original(closure.body())) == words(self.unit.bytecode)
    }

    pub fn matches(&self, closure: Sexp, scopes: &[Sexp]) -> bool {
        let has_code = closure.kind() == kind::CLOSURE
            && have_one_source(closure, self.template)
            && !closure.has(layout::DEBUG | layout::DEBUG_ONCE | layout::TRACE);
        let (Scope::Real(scope), true) = (self.scope, has_code) else {
            return false;
        };
        let (environment, scope) = (closure.environment(), scopes[scope as usize]);
        let is_compiled_alike = || self.unit.family.is_unit_of(self.unit, closure, environment);
        match &self.members {
            None => environment == scope && is_compiled_alike(),
            Some(members) => {
                environment.parent() == scope
                    && environment
                        .variable_names()
                        .is_some_and(|names| names.eq(members.iter().copied()))
                    && (self.has_instructions_of(closure) || is_compiled_alike())
            }
        }
    }
}

impl Assumption {
    pub fn holds(self, scopes: &[Sexp], functions: &[Function]) -> bool {
        self.holds_by(&mut Searches::new(scopes), functions)
    }

    #[inline(always)]
    fn holds_by(self, searches: &mut Searches, functions: &[Function]) -> bool {
        let scopes = searches.scopes;
        match self {
            Self::Finds {
                scope,
                name,
                function,
            } => {
                searches.function(scope, name) == Some(function)
                    && !function.has(layout::DEBUG | layout::TRACE)
            }
            Self::FindsClosure {
                scope,
                name,
                function,
            } => searches
                .function(scope, name)
                .is_some_and(|found| functions[function as usize].matches(found, scopes)),
            Self::Method { scope, name } => {
                is_unbound(name)
                    || methods_named(name, scopes[scope as usize])
                        .all(|method| is_rs_own(name, method))
            }
            Self::Dispatches { lookup, method } => {
                match (lookup.binding(scopes).map(r::Binding::content), method) {
                    (Some(Content::Value(found)), Some(Method::Closure(index))) => {
                        functions[index as usize].matches(found, scopes)
                    }
                    (Some(Content::Value(found)), Some(Method::Own(own))) => {
                        found == own && !own.has(layout::DEBUG | layout::TRACE)
                    }
                    (found, method) => found.is_none() && method.is_none(),
                }
            }
            Self::Exports {
                package,
                name,
                value,
            } => {
                vm::exported(package, name).map(r::Binding::content) == Some(Content::Value(value))
                    && !value.has(layout::DEBUG | layout::DEBUG_ONCE | layout::TRACE)
            }
            Self::Compiled { function } => {
                let Function {
                    unit,
                    scope,
                    template,
                    ..
                } = functions[function as usize];
                matches!(scope, Scope::Real(scope) if unit.family.is_unit_of(unit, template, scopes[scope as usize]))
            }
            Self::Original(original) => original.is_in_place(),
            Self::AllowsPartialArguments => !r::Setting::PartialArguments.is_on(),
            Self::Dots { scope, tags } => tags_of_dots(scopes[scope as usize])
                .is_some_and(|found| found.eq(tags.items().iter().copied())),
        }
    }

    pub fn name(self) -> Sexp {
        match self {
            Self::Finds { name, .. }
            | Self::FindsClosure { name, .. }
            | Self::Method { name, .. } => name,
            Self::Dispatches { lookup, .. } => lookup.name(),
            Self::Dots { .. } => r::ffi::R_DotsSymbol,
            Self::Compiled { .. }
            | Self::Exports { .. }
            | Self::Original(_)
            | Self::AllowsPartialArguments => Sexp::null(),
        }
    }
}

impl Lookup {
    /// The binding that has the method, or that R would have to run code to read.
    pub fn binding(self, scopes: &[Sexp]) -> Option<r::Binding> {
        match self {
            Self::S3 { name, .. } if is_unbound(name) => None,
            Self::S3 { name, scope, home } => {
                let home = home.map_or(r::ffi::R_BaseEnv, |home| scopes[home as usize]);
                vm::method_binding(name, scopes[scope as usize], home)
            }
            Self::S4 { name, generic } => vm::formal_method_binding(generic, name),
        }
    }
}

/// Only the table of symbols refers to a name that no environment has a cell for.
fn is_unbound(name: Sexp) -> bool {
    name.references() <= 1 && r::ffi::R_BaseEnv.binding(name).is_none()
}

/// The name of each element of the `...` that code in `environment` has, or NULL.
pub fn tags_of_dots(environment: Sexp) -> Option<impl Iterator<Item = Sexp>> {
    let (binding, _) = r::find(r::ffi::R_DotsSymbol, environment)?;
    Some(binding.dots()?.map(Sexp::tag))
}

/// The function that a call would find, unless R would have to run code to find it.
#[inline]
pub fn function_named(name: Sexp, environment: Sexp) -> Option<Sexp> {
    let in_base = r::base_binding_from(name, environment).map(r::Binding::content);
    if let Some(Content::Value(function)) = in_base
        && function.is_function()
    {
        return Some(function);
    }
    match r::find_function(name, environment)?.content() {
        Content::Value(function) => Some(function),
        _ => None,
    }
}

/// The bindings that S3 dispatch could take a method from.
pub fn methods_named(name: Sexp, environment: Sexp) -> impl Iterator<Item = r::Binding> {
    let registered = r::session()
        .methods
        .items()
        .iter()
        .filter_map(move |table| table.binding(name));
    r::find_function(name, environment)
        .into_iter()
        .chain(registered)
}

fn is_rs_own(name: Sexp, method: r::Binding) -> bool {
    let is_home = |environment| r::session().homes().contains(&environment);
    match method.content() {
        Content::Value(method) => {
            method.kind() == kind::CLOSURE
                && !method.is_object()
                && is_home(method.environment())
                && method
                    .environment()
                    .binding(name)
                    .is_some_and(|own| own.content() == Content::Value(method))
        }
        Content::Unforced(promise) => {
            is_home(promise.environment()) || promise.environment() == r::ffi::R_BaseEnv
        }
        _ => false,
    }
}
