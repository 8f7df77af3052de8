//! References. The machine has none, so a reference is another name for a place, and a function
//! that takes some is a *template*, with a copy specialised for each way in which they are bound.
//!
//! A place in a global is used directly. A local variable is *lent*: it moves into the callee and
//! comes back with the result, once however many references point into it. Either way the place's
//! indices are passed as arguments. So references alias one another and globals just as in C++.

mod calls;

use diagnostic::{Error, Result, limits};
use indexmap::IndexMap;
use machine::{FunctionId, LocalId, Place, Root, Step, Type, Variable};

use super::assignment::changeable;
use super::item::ItemId;
use super::library::Order;
use super::place::{IS_CONST, Located, Operand, View};
use super::scope::NamespaceId;
use super::{Checker, Meaning, fail};
use crate::ast::{self, Base, ExprKind};
use crate::tree::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(usize);

#[derive(Default)]
pub struct Templates<'a> {
    all: Vec<Template<'a>>,
    copies: IndexMap<Key, FunctionId>,
}

#[derive(Clone)]
struct Template<'a> {
    item: ItemId,
    name: String,
    function: &'a ast::Function<'a>,
    parameters: Vec<Variable>,
    result: Type,
    /// The copy that has the function's own name, in which each reference is a whole variable of
    /// its own. It shows the errors in the body, and R can call it. The library has none.
    plain: Option<usize>,
    /// The number of the statement that defines it.
    now: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    template: TemplateId,
    /// `None` for a parameter that is passed by value.
    bindings: Vec<Option<Binding>>,
    order: Option<Order>,
}

/// A place, but for the values of its indices.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Binding {
    home: Home,
    path: Vec<Step>,
    index_types: Vec<Type>,
    ty: Type,
    view: View,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Global(Root),
    /// A variable of this type, which is lent with this parameter.
    Lent(Type),
    /// The variable that is lent with an earlier parameter.
    Shared(usize),
}

pub enum Argument {
    Value(Node),
    Reference(Located),
}

/// Whether the function of this name is a specialised copy, which only the script can call.
pub fn is_specialised(function: &str) -> bool {
    function.ends_with('>')
}

impl<'a> Checker<'a> {
    pub(super) fn define_template(
        &mut self,
        item: ItemId,
        name: String,
        function: &'a ast::Function<'a>,
        namespace: NamespaceId,
    ) -> Result<TemplateId> {
        let (parameters, result) = self.signature(function)?;
        let bind = |(written, parameter): (&ast::Variable, &Variable)| {
            written.ty.is_mutable_reference().then(|| Binding {
                home: Home::Lent(parameter.ty),
                path: Vec::new(),
                index_types: Vec::new(),
                ty: parameter.ty,
                view: if written.ty.is_char() {
                    View::Char
                } else {
                    View::Whole
                },
            })
        };
        let key = Key {
            template: TemplateId(self.templates.all.len()),
            bindings: function
                .parameters
                .iter()
                .zip(&parameters)
                .map(bind)
                .collect(),
            order: None,
        };
        let plain = (namespace != NamespaceId::LIBRARY).then_some(self.templates.copies.len());
        self.templates.all.push(Template {
            item,
            name,
            function,
            parameters,
            result,
            plain,
            now: 0,
        });
        if plain.is_some() {
            self.copy(key.clone())?;
        }
        Ok(key.template)
    }

    /// The parameters' types, the result's, and which parameters are references.
    pub(super) fn template_signature(&self, id: TemplateId) -> (Vec<Type>, Type, Vec<bool>) {
        let template = &self.templates.all[id.0];
        let written = template.function.parameters.iter();
        (
            template.parameters.iter().map(|it| it.ty).collect(),
            template.result,
            written.map(|it| it.ty.is_mutable_reference()).collect(),
        )
    }

    pub(super) fn check_template(&mut self, id: TemplateId) -> Result<()> {
        let template = &mut self.templates.all[id.0];
        template.now = self.frame.now;
        template.plain.map_or(Ok(()), |copy| self.check_copy(copy))
    }

    /// Checks the other copies, which may call for more. They would only repeat an earlier error.
    pub(super) fn check_specialised(&mut self) -> Result<()> {
        /// What a copy costs besides its operations.
        const OVERHEAD: usize = 100;
        let (mut next, mut size) = (0, 0);
        while let Some((key, &id)) = self
            .templates
            .copies
            .get_index(next)
            .filter(|_| self.errors.is_empty())
        {
            let template = &self.templates.all[key.template.0];
            if template.plain != Some(next) {
                let span = template.function.path.span();
                self.frame.now = template.now;
                self.check_copy(next)?;
                for statement in &self.trees[id.index()].statements {
                    statement.each_op(&mut |_| size += 1);
                }
                size += OVERHEAD;
                limits::SPECIALISED_CODE
                    .check(size)
                    .map_err(|error| error.at(span))?;
            }
            next += 1;
        }
        Ok(())
    }

    /// If `variable` is a reference, its meaning and what binds it. `global` is its name if it is
    /// outside any block.
    pub(super) fn reference(
        &mut self,
        variable: &'a ast::Variable<'a>,
        global: Option<&str>,
    ) -> Result<Option<(Meaning, Node)>> {
        let (written, span) = (&variable.ty, variable.name.span);
        let value = match variable.value {
            _ if !written.is_reference => return Ok(None),
            Some(value) if !written.is_static => value,
            _ => {
                return fail(
                    "a reference needs something to refer to, and cannot be `static`",
                    span,
                );
            }
        };
        let ty = match written.base {
            Base::Auto => Type::Void,
            _ => self.parameter_type(written)?,
        };
        let is_place = matches!(
            value.kind,
            ExprKind::Path(_) | ExprKind::Index(..) | ExprKind::Field(..)
        );
        let mut located = match written.is_const {
            // A constant reference to anything but a place of its own type holds a copy.
            true if !is_place => return Ok(None),
            true => match self.operand(value)? {
                Operand::Place(it)
                    if self.check_referent(&it, ty).is_ok() && it.setup.is_empty() =>
                {
                    Located {
                        refusal: Some(IS_CONST),
                        ..*it
                    }
                }
                _ => return Ok(None),
            },
            false => changeable(self.operand(value)?, value)?,
        };
        self.check_referent(&located, ty)?;
        let mut setup = Vec::new();
        self.pin(&mut located, &mut setup);
        if let Some(name) = global {
            for index in located
                .indices
                .iter_mut()
                .filter(|it| it.as_constant().is_none())
            {
                let home = self.add_global(format!("{name}()::index"), index.ty, false);
                let pinned = std::mem::replace(index, Node::get(home, index.ty, span));
                setup.push(Node::set(home, pinned, span));
            }
        }
        Ok(Some((
            Meaning::Place(located.into()),
            Node::nothing(span).after(setup),
        )))
    }

    /// Whether a reference to `wanted` can refer to `located`. `void` stands for any type.
    fn check_referent(&mut self, located: &Located, wanted: Type) -> Result<()> {
        let found = self.value_type(located);
        let arrays = self
            .declarations
            .as_array(found)
            .zip(self.declarations.as_array(wanted));
        let fits = arrays.is_some_and(|(found, wanted)| {
            (found.element, found.rank) == (wanted.element, wanted.rank) && wanted.size.is_none()
        });
        if matches!(located.view, View::Field(_)) {
            return fail(
                "a reference cannot refer to a linked object's field, which is in R",
                located.span,
            );
        }
        if found == wanted || wanted == Type::Void || fits {
            return Ok(());
        }
        let (wanted, found) = (self.quote(wanted), self.quote(found));
        let message = format!("a reference to {wanted} cannot refer to {found}");
        Err(Error::wrong_type(message).at(located.span))
    }

    /// The function for `key`, which is declared if it is new.
    fn copy(&mut self, key: Key) -> Result<FunctionId> {
        if let Some(&id) = self.templates.copies.get(&key) {
            return Ok(id);
        }
        let template = self.templates.all[key.template.0].clone();
        let (mut parameters, mut returned, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (parameter, binding) in template.parameters.iter().zip(&key.bindings) {
            let Some(binding) = binding else {
                parameters.push(parameter.clone());
                continue;
            };
            let name = &parameter.name;
            let home = match binding.home {
                Home::Lent(ty) => {
                    returned.push(Variable {
                        name: name.clone(),
                        ty,
                    });
                    parameters.extend(returned.last().cloned());
                    name
                }
                Home::Shared(earlier) => &template.parameters[earlier].name,
                Home::Global(Root::Global(id)) => &self.declarations.globals[id.index()].name,
                Home::Global(_) => unreachable!("it is a global"),
            };
            places.push(format!("{home}{}", "[]".repeat(binding.index_types.len())));
            let index = |&ty| Variable {
                name: format!("{name}_index"),
                ty,
            };
            parameters.extend(binding.index_types.iter().map(index));
        }
        if template.result != Type::Void {
            let is_taken = returned.iter().any(|it| it.name == "value");
            let name = if is_taken { "return" } else { "value" }.into();
            returned.insert(
                0,
                Variable {
                    name,
                    ty: template.result,
                },
            );
        }
        let result = match &returned[..] {
            [] => Type::Void,
            [only] => only.ty,
            _ => self.add_struct(format!("{} result", template.name), returned)?,
        };
        let name = match template.plain == Some(self.templates.copies.len()) {
            true => template.name,
            false => format!("{}<{}>", template.name, places.join(", ")),
        };
        let id = self.add_function(name, parameters, result);
        self.templates.copies.insert(key, id);
        Ok(id)
    }

    fn check_copy(&mut self, number: usize) -> Result<()> {
        let Some((key, &id)) = self.templates.copies.get_index(number) else {
            return Ok(());
        };
        let key = key.clone();
        let Template {
            item,
            function,
            result,
            ..
        } = self.templates.all[key.template.0];
        self.trees[id.index()].statements = self.in_frame_of(item, id, |this| {
            this.frame.order = key.order;
            this.function_body(function, result, |this| {
                this.bind_parameters(function, &key.bindings)
            })
        })?;
        Ok(())
    }

    fn bind_parameters(
        &mut self,
        function: &ast::Function<'a>,
        bindings: &[Option<Binding>],
    ) -> Result<()> {
        let mut slots = (0..).map(LocalId);
        let mut next = || slots.next().expect("there is no end to them");
        let mut roots = vec![None; bindings.len()];
        for (position, (parameter, binding)) in function.parameters.iter().zip(bindings).enumerate()
        {
            let Some(binding) = binding else {
                self.receive(parameter, next().index())?;
                continue;
            };
            let root = match binding.home {
                Home::Global(root) => root,
                Home::Shared(earlier) => roots[earlier].expect("it was lent"),
                Home::Lent(_) => {
                    let root = *roots[position].insert(Root::Local(next()));
                    self.frame.lent.push(root);
                    root
                }
            };
            let span = parameter.name.span;
            let index = |&ty| Node::get(Root::Local(next()), ty, span);
            let located = Located {
                setup: Vec::new(),
                place: Place {
                    root,
                    path: binding.path.as_slice().into(),
                },
                indices: binding.index_types.iter().map(index).collect(),
                ty: binding.ty,
                view: binding.view,
                refusal: None,
                span,
            };
            self.declare_local(parameter.name, |_| Ok(Meaning::Place(located.into())))?;
        }
        Ok(())
    }

    fn slot_type(&self, slot: LocalId) -> Type {
        self.declarations.functions[self.frame.function.index()].locals[slot.index()].ty
    }
}
