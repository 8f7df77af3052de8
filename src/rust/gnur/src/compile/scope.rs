//! Which names are still base R's where the code stands, and what is constant because of it.

use diagnostic::Result;
use smallvec::SmallVec;

use super::rules::{self, Rule};
use super::tree::{Argument, Call, Form, Name, Node, cached};
use super::unit::Location;
use super::{Compiler, Context, Home, declined};
use crate::{Elements, Kind};

/// The most elements in a constant that folding takes or makes.
const LONGEST_FOLDED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// Base R's, for good.
    Fixed,
    /// Base R's, unless a guard finds otherwise at run time.
    Guarded,
    Other,
}

impl<'a> Compiler<'a> {
    pub(super) fn binding(&self, code: &Node) -> Result<Binding> {
        let Some(name) = code.name().filter(|name| name.bindings.get() == 0) else {
            return Ok(Binding::Other);
        };
        let home = cached(&name.home, || self.session.home(code.value))?;
        Ok(match home {
            Home::BasePackage if !rules::is_syntax(name.text) => Binding::Guarded,
            Home::BasePackage | Home::BaseNamespace => Binding::Fixed,
            Home::Elsewhere => Binding::Other,
        })
    }

    pub(super) fn is_fixed(&self, code: &Node) -> Result<bool> {
        Ok(self.binding(code)? == Binding::Fixed)
    }

    pub(super) fn function_body(
        &mut self,
        formals: &'a Node<'a>,
        body: &'a Node<'a>,
        start: Location<'a>,
    ) -> Result<&'a Node<'a>> {
        // R's compiler would look for assignments among the elements of a body that is a list.
        if let Kind::List | Kind::Expression | Kind::Pairlist = self.tree.heap.kind(body.value) {
            return declined();
        }
        let (mut bound, mut parts) = (Vec::new(), vec![body]);
        for formal in self.formals(formals)? {
            bound.push(formal.tag.and_then(Node::name).map_or_else(declined, Ok)?);
            parts.push(formal.code);
        }
        bound
            .iter()
            .for_each(|name| name.bindings.update(|count| count + 1));
        bound.extend(self.hide_assigned(&parts)?);
        let code = self.nested(body, start, Context::BODY)?;
        bound
            .iter()
            .for_each(|name| name.bindings.update(|count| count - 1));
        Ok(code)
    }

    pub(super) fn formals(&self, formals: &Node<'a>) -> Result<&'a [Argument<'a>]> {
        match formals.form {
            Form::Pairlist(formals) => Ok(formals),
            _ if formals.value == self.tree.null.value => Ok(&[]),
            _ => declined(),
        }
    }

    /// Counts a binding for each assignment in `parts`, and gives the names.
    pub(super) fn hide_assigned(&mut self, parts: &[&'a Node<'a>]) -> Result<Vec<&'a Name<'a>>> {
        // What `quote()` and its kin enclose assigns nothing here, unless they are assigned
        // themselves. So they are all looked into at first, and each round may clear some more.
        let mut closed: Vec<&Node> = Vec::new();
        loop {
            let (mut assigned, mut opened) = (Vec::new(), Vec::new());
            let mut waiting: Vec<_> = parts.iter().filter_map(|part| part.call()).collect();
            while let Some(call) = waiting.pop() {
                let encloses = matches!(
                    (call.callee.rule(), call.arguments),
                    (Some(Rule::Quotes), _) | (Some(Rule::Local), [_])
                );
                let is_callee = |other: &&Node| other.value == call.callee.value;
                if encloses && closed.iter().any(is_callee) {
                    continue;
                }
                if encloses && !opened.iter().any(is_callee) {
                    opened.push(call.callee);
                }
                let (variable, inside) = self.assigned_by(call)?;
                assigned.extend(variable);
                waiting.extend(call.callee.call());
                waiting.extend(inside.iter().filter_map(|it| it.code.call()));
            }
            let count = closed.len();
            for name in opened {
                if self.is_fixed(name)? && assigned.iter().all(|it| it.value != name.value) {
                    closed.push(name);
                }
            }
            if closed.len() == count {
                let names: Vec<_> = assigned.into_iter().filter_map(Node::name).collect();
                names
                    .iter()
                    .for_each(|name| name.bindings.update(|count| count + 1));
                return Ok(names);
            }
        }
    }

    /// The variable that the call itself assigns, and the arguments that may assign others.
    fn assigned_by(
        &mut self,
        call: Call<'a>,
    ) -> Result<(Option<&'a Node<'a>>, &'a [Argument<'a>])> {
        Ok(match (call.callee.rule(), call.arguments) {
            (Some(Rule::Assign), all @ [target, ..]) => (Some(self.root(target.code)?), all),
            (Some(Rule::For), all @ [first, ..]) if first.code.name().is_some() => {
                (Some(first.code), all)
            }
            (Some(Rule::Assign | Rule::For), _) => return declined(),
            (Some(Rule::AssignsByName), all @ [name, _]) if name.code.name().is_none() => {
                let variable = self.tree.as_name(name.code)?;
                (variable, if variable.is_some() { all } else { &[] })
            }
            (Some(Rule::AssignsByName | Rule::Function | Rule::Formula), _) => (None, &[]),
            (_, all) => (None, all),
        })
    }

    /// The variable that an assignment to `target` changes.
    pub(super) fn root(&mut self, target: &'a Node<'a>) -> Result<&'a Node<'a>> {
        if target.call().is_none() {
            return self.tree.as_name(target)?.map_or_else(declined, Ok);
        }
        let mut inner = target;
        while let Some([object, ..]) = inner.call().map(|call| call.arguments) {
            inner = object.code;
        }
        inner.name().map_or_else(declined, |_| Ok(inner))
    }

    /// The constant that a name or a call is replaced by, if any.
    pub(super) fn folded(&mut self, code: &'a Node<'a>) -> Result<Option<&'a Node<'a>>> {
        let (name, is_foldable): (_, fn(&str) -> bool) = match code.call() {
            Some(call) => (call.callee, rules::is_foldable_function),
            None => (code, rules::is_foldable_variable),
        };
        if !name.name().is_some_and(|name| is_foldable(name.text)) || !self.is_fixed(name)? {
            return Ok(None);
        }
        cached(&code.folded, || self.fold(code))
    }

    fn fold(&mut self, mut code: &'a Node<'a>) -> Result<Option<&'a Node<'a>>> {
        if let Some(call) = code.call() {
            let mut arguments = SmallVec::<[Argument; 4]>::new();
            for &Argument { tag, code } in call.arguments {
                let Some(code) = self.constant_value(code)? else {
                    return Ok(None);
                };
                arguments.push(Argument { tag, code });
            }
            code = self.tree.call(call.callee, &arguments)?;
        }
        let Some(value) = self.session.evaluate(code.value, LONGEST_FOLDED)? else {
            return Ok(None);
        };
        let result = self.tree.read(value)?;
        self.constant_value(result)
    }

    /// The value of `code`, if it is one that folding may use.
    pub(super) fn constant_value(&mut self, code: &'a Node<'a>) -> Result<Option<&'a Node<'a>>> {
        let heap = self.tree.heap;
        let is_usable = match heap.kind(code.value) {
            Kind::Symbol | Kind::Call => return self.folded(code),
            // Folding would run its methods.
            _ if code.has_class => return declined(),
            Kind::Atomic if heap.length(code.value) <= LONGEST_FOLDED => {
                !matches!(heap.elements(code.value)?, Some(Elements::Raw(_)))
            }
            kind => kind == Kind::Null,
        };
        Ok(is_usable.then_some(code))
    }
}
