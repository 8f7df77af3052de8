//! S3 and S4 dispatch. A value's class is part of its type, so the method is chosen as the code is
//! compiled, and is then lifted as any other function is.

use std::rc::Rc;

use gnur::Op;

use super::calls::Callee;
use super::{Lift, Lifter, Stop, Val, unsupported};
use crate::frames::{Argument, Dispatch, Lookup, Role, Route, Scope, Source, status};
use crate::library::{self, classed};
use crate::links::{Assumption, Method};
use crate::r::{self, Content, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// R's time for finding and entering a method, in nanoseconds.
pub(super) const DISPATCH_TIME: i64 = 700;

/// What R defines in a method's frame.
const DISPATCH_VARIABLES: [&str; 10] = [
    ".Generic",
    ".Method",
    ".Class",
    ".Group",
    ".GenericCallEnv",
    ".GenericDefEnv",
    ".target",
    ".defined",
    ".Methods",
    ".nextMethod",
];

pub(super) fn is_dispatch_variable(name: Sexp) -> bool {
    name.print_name().bytes().starts_with(b".") && DISPATCH_VARIABLES.contains(&&*name.name())
}

/// A method, and how it was come to.
struct Choice {
    callee: Callee,
    lookup: Lookup,
    dispatch: Dispatch,
}

impl Lifter {
    /// `UseMethod()` in a generic that `lapply()` or its kin has called.
    pub fn use_method(&mut self) -> Lift<Val> {
        let (depth, unit) = (self.state.activations.len() - 1, self.top().unit);
        let progress = depth
            .checked_sub(1)
            .and_then(|caller| self.state.activations[caller].call()?.progress.as_ref());
        let (Some(progress), &Role::Function { function, .. }, Some(generic)) =
            (progress, &self.top().role, unit.generic()?)
        else {
            return unsupported();
        };
        let reread = |&(name, formal): &(Sexp, Option<usize>)| {
            let local = &self.top().locals[formal?];
            let is_forced = self.b.as_int(local.status.value()) == Some(status::FORCED);
            Some(Argument {
                value: local.value.filter(|_| is_forced),
                ..rereading(name, unit.locals[formal?])
            })
        };
        let arguments = progress.arguments.iter().map(reread).collect::<Option<_>>();
        let caller = self.know_fixed_scope(ffi::R_BaseNamespace)?;
        let (Some(arguments), Scope::Real(caller)) = (arguments, caller) else {
            return unsupported();
        };
        self.implied_call(arguments, |lifter| {
            lifter.call_generic(function, generic, caller)
        })
    }

    /// Makes the open call of a function whose whole body is `UseMethod(generic)`, from this scope.
    pub(super) fn call_generic(&mut self, function: u16, generic: Sexp, scope: u16) -> Lift<Val> {
        let (unit, Scope::Real(home)) = (
            self.links.functions[function as usize].unit,
            self.links.functions[function as usize].scope,
        ) else {
            return unsupported();
        };
        let call = self.top().call().expect("a call is open").clone();
        let formals = unit.formal_names();
        let matched = self.match_call(&formals, &call.arguments)?;
        let first = match formals[0] {
            b"..." => matched.dots.first().copied(),
            _ => matched.supplied[0],
        };
        // R picks the object by simpler rules than it matches arguments by.
        let is_rival = |(index, argument): (usize, &Argument<Val>)| {
            let name = (!argument.name.is_null()).then(|| argument.name.print_name().bytes());
            Some(index) != first && name.is_some_and(|name| formals[0].starts_with(name))
        };
        let is_clear =
            call.route == Route::Direct && !call.arguments.iter().enumerate().any(is_rival);
        let (Some(first), true) = (
            first,
            is_clear && self.assume_base_in(home, r::symbol("UseMethod")?)?,
        ) else {
            return unsupported();
        };
        let object = self.argument(first)?;
        self.for_each_class(first, object, &mut |lifter, object| {
            let dispatch = lifter.dispatch_on(object.ty, generic, None, Some(home))?;
            match lifter.choose_method(Dispatch { scope, ..dispatch }, true)? {
                Some(choice) => lifter.call_method(choice),
                None => unsupported(),
            }
        })
    }

    /// Lifts `body` for each type that the open call's argument at `index` has had.
    pub fn for_each_class(
        &mut self,
        index: usize,
        object: Val,
        body: &mut dyn FnMut(&mut Self, Val) -> Lift<Val>,
    ) -> Lift<Val> {
        if !self.can_split(&object) {
            return body(self, object);
        }
        self.split(object, &mut |lifter, typed| {
            lifter.keeping_call(|lifter| {
                lifter.remember_argument(index, Some(typed));
                body(lifter, typed)
            })
        })
    }

    /// Runs `body` on one of several paths, which meet again with the open call as it was.
    pub fn keeping_call(&mut self, body: impl FnOnce(&mut Self) -> Lift<Val>) -> Lift<Val> {
        let call = self.top().call().expect("a call is open").clone();
        let value = body(self)?;
        *self.top_mut().call_mut().expect("a call is open") = call;
        Ok(value)
    }

    /// Calls the method that a primitive dispatches to, if it has one for these arguments.
    pub fn dispatch_primitive(
        &mut self,
        name: &str,
        arguments: &[Argument<Val>],
    ) -> Lift<Option<Val>> {
        let Some((generic, group)) = classed::generic_of(name) else {
            return Ok(None);
        };
        let (generic, group) = (r::symbol(generic)?, group.map(r::symbol).transpose()?);
        let is_operator = group.is_some_and(|group| group.name() == "Ops");
        let operands = &arguments[..arguments.len().min(1 + usize::from(is_operator))];
        let types: Vec<_> = operands
            .iter()
            .map(|operand| operand.value.map_or(Ty::Any, |value| value.ty))
            .collect();
        // Machine code has its own way with the parts of a data frame.
        if !types.iter().any(|ty| matches!(ty, Ty::Object { .. })) {
            return Ok(None);
        }
        let mut chosen: Option<Choice> = None;
        for &ty in types.iter().filter(|&&ty| ty.has_class() || ty == Ty::Any) {
            let dispatch = self.dispatch_on(ty, generic, group, None)?;
            match (&chosen, self.choose_method(dispatch, group.is_none())?) {
                (Some(left), Some(right)) if left.lookup != right.lookup => return unsupported(),
                (None, found) => chosen = found,
                _ => {}
            }
        }
        let Some(mut choice) = chosen else {
            return Ok(None);
        };
        // R's own replacement methods copy the whole vector, which the VM avoids.
        let is_left_to_vm = name.ends_with("<-") && !matches!(choice.callee, Callee::Closure(_));
        if is_left_to_vm || classed::is_like_default(choice.lookup.name(), types[0]) {
            return Ok(None);
        }
        // After a method of the generic itself, `NextMethod()` looks for no group's.
        let method = choice.lookup.name().name();
        choice
            .dispatch
            .group
            .take_if(|group| !method.starts_with(&*group.name()));
        let mut arguments = arguments.to_vec();
        if is_operator {
            let class = choice.dispatch.classes[choice.dispatch.index];
            let has_class = |ty: &Ty| {
                ty.class()
                    .is_some_and(|own| own.names.items().contains(&class))
            };
            choice.dispatch.sides = types.iter().map(has_class).collect();
        }
        // A method can tell a promise of an operand from its value.
        let sources = self.top().unit.expression_at(self.top().position);
        if is_operator
            && sources.kind() == kind::CALL
            && sources.cdr().cells().count() == arguments.len()
        {
            for (argument, cell) in arguments.iter_mut().zip(sources.cdr().cells()) {
                argument.source = Source::Promise(cell.car());
            }
        }
        let value = self.implied_call(arguments, |lifter| {
            let value = lifter.call_method(choice)?;
            // R makes an integer of a length that fits in one.
            match name != "length" || value.ty.element() == Some(Element::Integer) {
                true => Ok(value),
                false => unsupported(),
            }
        })?;
        if !name.starts_with('[') && !name.ends_with("<-") {
            self.set_visible(true);
        }
        Ok(Some(value))
    }

    /// The same for the subscript that the current instruction starts. Its object is on the stack, as is the
    /// value if it is an assignment.
    pub(super) fn dispatch_subscript(
        &mut self,
        object: Val,
        value: Option<Val>,
    ) -> Lift<Option<Val>> {
        if !matches!(object.ty, Ty::Object { .. }) || (value.is_none() && self.is_getter()) {
            return Ok(None);
        }
        let (unit, instr) = (self.top().unit, self.top().unit.at(self.top().position));
        let name = match instr.op() {
            Op::StartSubset | Op::StartSubsetN => "[",
            Op::StartSubset2 | Op::StartSubset2N => "[[",
            Op::StartSubassign | Op::StartSubassignN => "[<-",
            _ => "[[<-",
        };
        let call = instr.stored_expression().map(|id| unit.constant(id));
        let cells = call.iter().flat_map(|call| call.cdr().cells());
        let mut arguments: Vec<_> = cells.map(Argument::of_cell).collect();
        let is_dots = |argument: &Argument<Val>| argument.source == Source::Dots;
        if arguments.len() <= usize::from(value.is_some()) || arguments.iter().any(is_dots) {
            return Ok(None);
        }
        arguments[0].value = Some(object);
        if let Some((last, value)) = arguments.last_mut().zip(value) {
            (last.source, last.value) = (Source::Assigned, Some(value));
        }
        self.dispatch_primitive(name, &arguments)
    }

    /// `NextMethod()`. The `extras` have distinct names, and replace the method's arguments of those names.
    pub fn next_method(&mut self, extras: Vec<Argument<Val>>) -> Lift<Val> {
        let (depth, mut dispatch) = self.method_around(false).map_or_else(unsupported, Ok)?;
        let (method, given) = (&self.state.activations[depth], self.arguments_of(depth)?);
        let Role::Function { supplied, .. } = &method.role else {
            unreachable!("a method is a function")
        };
        // Each becomes a promise of the parameter that took it.
        let mut arguments = Vec::new();
        for (index, argument) in given.iter().enumerate() {
            let parameter = supplied.iter().position(|&taken| taken == Some(index));
            let parameter = parameter.map_or_else(unsupported, Ok)?;
            arguments.push(rereading(argument.name, method.unit.locals[parameter]));
        }
        for extra in extras {
            match arguments.iter_mut().find(|own| own.name == extra.name) {
                Some(own) => *own = extra,
                None => arguments.push(extra),
            }
        }
        if dispatch.index == dispatch.classes.len() {
            return unsupported();
        }
        dispatch.index += 1;
        let (generic, is_primitive) = (dispatch.generic, dispatch.home.is_none());
        let choice = self.choose_method(dispatch, true)?;
        self.implied_call(arguments, |lifter| match choice {
            Some(choice) => lifter.call_method(choice),
            None if is_primitive => library::invoke_default(lifter, &generic.name()),
            None => unsupported(),
        })
    }

    /// `.Generic` or `.Method`, in a method that has no frame.
    pub(super) fn dispatch_variable(&mut self, name: Sexp) -> Lift<Option<Val>> {
        let found = is_dispatch_variable(name).then(|| self.method_around(true));
        let Some((depth, dispatch)) = found.flatten() else {
            return Ok(None);
        };
        let Route::Method(lookup, _) = self.state.activations[depth - 1]
            .call()
            .expect("a call is open")
            .route
        else {
            unreachable!("it is a method")
        };
        let of_side = |&has_class: &bool| {
            if has_class {
                lookup.name().print_name()
            } else {
                ffi::R_BlankString
            }
        };
        let strings: Vec<_> = match &*name.name() {
            ".Generic" => vec![dispatch.generic.print_name()],
            ".Method" if !dispatch.sides.is_empty() => dispatch.sides.iter().map(of_side).collect(),
            _ => return unsupported(),
        };
        self.constant_strings(&strings).map(Some)
    }

    /// The activation of the S3 method whose code is running, or with `may_be_inner`, that it is inside of.
    fn method_around(&self, may_be_inner: bool) -> Option<(usize, Dispatch)> {
        let mut scope = self.top().scope;
        loop {
            let Scope::Frame(context) = scope else {
                return None;
            };
            let depth = self.depth_of(context).ok()?;
            match &self.state.activations[depth.checked_sub(1)?].call()?.route {
                Route::Method(_, dispatch) => {
                    return Some((depth, Dispatch::clone(dispatch.as_ref()?)));
                }
                _ if may_be_inner => scope = self.enclosure(depth),
                _ => return None,
            }
        }
    }

    /// Where a search for the methods of a value of this type starts.
    fn dispatch_on(
        &mut self,
        ty: Ty,
        generic: Sexp,
        group: Option<Sexp>,
        home: Option<u16>,
    ) -> Lift<Dispatch> {
        let classes = match ty.class() {
            Some(class) if !class.contents.is_s4 => class.names.items().into(),
            _ => {
                let names = implicit_classes(ty)
                    .map_or_else(unsupported, Ok)?
                    .into_iter();
                names
                    .map(|name| Ok(r::symbol(name)?.print_name()))
                    .collect::<Lift<_>>()?
            }
        };
        Ok(Dispatch {
            generic,
            group,
            classes,
            index: 0,
            sides: Vec::new(),
            scope: self.real_scope(),
            home,
        })
    }

    /// The first method from the dispatch's class on, and then perhaps the default one.
    fn choose_method(
        &mut self,
        mut dispatch: Dispatch,
        takes_default: bool,
    ) -> Lift<Option<Choice>> {
        while dispatch.index < dispatch.classes.len() + usize::from(takes_default) {
            let class = dispatch.classes.get(dispatch.index);
            let group = dispatch.group.filter(|_| class.is_some());
            let class = class.map_or("default".into(), |class| {
                String::from_utf8_lossy(class.bytes())
            });
            for prefix in [dispatch.generic].into_iter().chain(group) {
                let name = r::symbol(&format!("{}.{class}", prefix.name()))?;
                let lookup = Lookup::S3 {
                    name,
                    scope: dispatch.scope,
                    home: dispatch.home,
                };
                if let Some(callee) = self.find_method(lookup)? {
                    return Ok(Some(Choice {
                        callee,
                        lookup,
                        dispatch,
                    }));
                }
            }
            dispatch.index += 1;
        }
        Ok(None)
    }

    /// Declines unless R's primitive of this name would find no method for the object.
    pub fn assume_no_methods(&mut self, name: &str, object: Ty) -> Lift<()> {
        let (generic, group) = classed::generic_of(name).unwrap_or((name, None));
        let (generic, group) = (r::symbol(generic)?, group.map(r::symbol).transpose()?);
        let dispatch = self.dispatch_on(object, generic, group, None)?;
        match self.choose_method(dispatch, group.is_none())? {
            Some(choice) if classed::is_like_default(choice.lookup.name(), object) => {
                self.assume_own_method(choice.lookup.name())
            }
            Some(choice) => Err(self.calls_method(choice.lookup.name())),
            None => Ok(()),
        }
    }

    /// What the search finds now, which the code then relies on.
    pub(super) fn find_method(&mut self, lookup: Lookup) -> Lift<Option<Callee>> {
        let name = lookup.name();
        if self.may_hide(name) || name.name() == "sort.list" {
            return Err(self.calls_method(name));
        }
        let content = self.lazily_loaded(lookup.binding(&self.scopes).map(r::Binding::content))?;
        let callee = match content {
            None => None,
            Some(Content::Value(method)) if library::is_method(method) => Some(Callee::Own(method)),
            Some(Content::Value(method)) if method.kind() == kind::CLOSURE => {
                let found_by = match lookup {
                    Lookup::S3 { scope, .. } if !method.is_object() => Some((scope, name)),
                    Lookup::S3 { .. } => return Err(self.calls_method(name)),
                    Lookup::S4 { .. } => None,
                };
                Some(self.callee_of_closure(method, &name.name(), found_by)?)
            }
            Some(_) => return Err(self.calls_method(name)),
        };
        let method = match &callee {
            Some(Callee::Own(own)) => Some(Method::Own(*own)),
            Some(callee) => Some(Method::Closure(
                callee.function().ok_or_else(|| self.calls_method(name))?,
            )),
            None => None,
        };
        self.assume(Assumption::Dispatches { lookup, method });
        Ok(callee)
    }

    pub(super) fn calls_method(&self, name: Sexp) -> Stop {
        Stop::Unsupported(format!(
            "{} calls the method `{}`",
            self.describe(),
            name.name()
        ))
    }

    fn call_method(
        &mut self,
        Choice {
            callee,
            lookup,
            dispatch,
        }: Choice,
    ) -> Lift<Val> {
        self.enter_method(callee, lookup, Some(Rc::new(dispatch)))
    }

    /// The generic that the open call is of a method of.
    pub fn generic_of_call(&self) -> Option<Sexp> {
        match &self.top().call()?.route {
            Route::Method(_, Some(dispatch)) => Some(dispatch.generic),
            _ => None,
        }
    }

    /// Has the open call go to a method.
    pub(super) fn enter_method(
        &mut self,
        callee: Callee,
        lookup: Lookup,
        dispatch: Option<Rc<Dispatch>>,
    ) -> Lift<Val> {
        let unit = callee
            .function()
            .map(|index| self.links.functions[index as usize].unit);
        if unit.is_some_and(|unit| unit.locals.iter().any(|&name| is_dispatch_variable(name))) {
            return Err(self.calls_method(lookup.name()));
        }
        self.top_mut().call_mut().expect("a call is open").route = Route::Method(lookup, dispatch);
        self.saves(DISPATCH_TIME, DISPATCH_TIME);
        self.call_callee(callee).map_err(|stop| match stop {
            Stop::Unsupported(reason) if reason.is_empty() => self.calls_method(lookup.name()),
            stop => stop,
        })
    }
}

/// An argument that is a promise of a parameter.
fn rereading(name: Sexp, parameter: Sexp) -> Argument<Val> {
    Argument {
        name,
        source: parameter
            .dot_index()
            .map_or(Source::Promise(parameter), Source::Dot),
        value: None,
    }
}

/// The classes that a value without the attribute dispatches on.
pub fn implicit_classes(ty: Ty) -> Option<Vec<&'static str>> {
    let mut classes = match ty {
        Ty::Null => return Some(vec!["NULL"]),
        Ty::DataFrame => return Some(vec!["data.frame"]),
        Ty::Environment => return Some(vec!["environment"]),
        Ty::Function(_) => return Some(vec!["function"]),
        Ty::Vector(_, shape) if shape.rank == 2 => vec!["matrix", "array"],
        Ty::Vector(_, shape) if shape.rank > 0 => vec!["array"],
        _ => Vec::new(),
    };
    classes.push(ty.element()?.name());
    if matches!(ty.element()?, Element::Integer | Element::Double) {
        classes.push("numeric");
    }
    Some(classes)
}
