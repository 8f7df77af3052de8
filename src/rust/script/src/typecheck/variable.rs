//! Declarations of local, global and static variables.

use diagnostic::{Result, Span};
use machine::ops::c;
use machine::{Global, GlobalId, Instruction, Root, Scalar, Type};

use super::place::{Located, View};
use super::types::{Shape, storable};
use super::{Checker, Meaning, fail};
use crate::ast::{Base, ExprKind, Variable};
use crate::code::{Access, Op};
use crate::tree::{Flavour, Node};

/// Whether the global of this name is one that the host does not see, such as a function's `static`
/// variable.
pub fn is_hidden_global(global: &str) -> bool {
    global.contains("()::")
}

/// Follows the name of an input that has a size at run time, to name a hidden `bool`. The script
/// sets that when it makes the array. A host that sets it first says that the value which it gives
/// is only what a script made earlier, and may be replaced if its size is wrong.
const MADE: &str = "()::was made";

/// The array that the global of this name is such a flag for.
pub fn made_flag_of(global: &str) -> Option<&str> {
    global.strip_suffix(MADE)
}

/// The globals behind a function's `static` variable.
#[derive(Clone, Copy)]
pub struct Static {
    root: Root,
    /// Only if its first value has to be worked out.
    is_ready: Option<Root>,
}

/// A declaration that has been checked and not yet given a home.
struct Checked {
    ty: Type,
    is_char: bool,
    value: Option<Node>,
    /// The sizes of an array that has no initialiser and no fixed size.
    sizes: Vec<Option<Node>>,
}

impl<'a> Checker<'a> {
    pub(super) fn local(&mut self, variable: &'a Variable<'a>) -> Result<Meaning> {
        if let Some((meaning, setup)) = self.reference(variable, None)? {
            self.push(setup);
            return Ok(meaning);
        }
        let checked = self.variable(variable)?;
        let (ty, is_char, name) = (checked.ty, checked.is_char, variable.name);
        if variable.ty.is_const && variable.value.is_none() {
            return fail(
                format!("the constant `{}` needs a value", name.text),
                name.span,
            );
        }
        if let Some(constant) = constant(variable, &checked) {
            return Ok(constant);
        }
        let value = checked
            .value
            .unwrap_or_else(|| zeros(ty, checked.sizes, name.span));
        let root = match variable.ty.is_static {
            true => self.static_local(variable, value),
            false => {
                let slot = self.slot(name.text, ty);
                self.push(Node::set(slot, value, name.span));
                slot
            }
        };
        Ok(meaning(variable, root, ty, is_char))
    }

    /// A global that is initialised the first time that control passes here.
    fn static_local(&mut self, variable: &'a Variable<'a>, value: Node) -> Root {
        let span = value.span;
        let known = self.statics.get(&std::ptr::from_ref(variable)).copied();
        let Static { root, is_ready } = known.unwrap_or_else(|| self.add_static(variable, &value));
        if let Some(is_ready) = is_ready {
            let mark = Node::set(is_ready, Node::number(1, Type::Bool, span), span);
            let start = mark.after(vec![Node::set(root, value, span)]);
            let is_ready = Node::get(is_ready, Type::Bool, span);
            self.push(Node::choose(is_ready, Node::nothing(span), start, span));
        }
        root
    }

    fn add_static(&mut self, variable: &'a Variable<'a>, value: &Node) -> Static {
        let function = &self.declarations.functions[self.frame.function.index()];
        let (name, span) = (
            format!("{}()::{}", function.name, variable.name.text),
            value.span,
        );
        let (root, mut is_ready) = (self.add_global(name.clone(), value.ty, false), None);
        if let Some(value) = value.evaluate() {
            self.prologue
                .push(Node::set(root, Node::constant(value, span), span));
        } else if value.instruction() != Some(Instruction::Zero(value.ty)) {
            is_ready = Some(self.add_global(format!("{name}::is_ready"), Type::Bool, false));
        }
        *self
            .statics
            .entry(variable)
            .or_insert(Static { root, is_ready })
    }

    /// Also gives what the top level must do when it reaches the declaration.
    pub(super) fn global(
        &mut self,
        name: String,
        variable: &'a Variable<'a>,
    ) -> Result<(Meaning, Option<Node>)> {
        if let Some((meaning, setup)) = self.reference(variable, Some(&name))? {
            return Ok((meaning, Some(setup)));
        }
        let checked = self.variable(variable)?;
        let (ty, span) = (checked.ty, variable.name.span);
        let root = self.add_global(name.clone(), ty, variable.value.is_none());
        let meaning = constant(variable, &checked)
            .unwrap_or_else(|| meaning(variable, root, ty, checked.is_char));
        let flag = GlobalId(self.declarations.globals.len() as u32);
        // The flag that `size_input` adds belongs to this global.
        let is_own = |it: Root| it == root || it == Root::Global(flag);
        let initialiser = match checked.value {
            Some(value) => Node::set(root, value, span),
            None if checked.sizes.iter().all(Option::is_none) => return Ok((meaning, None)),
            None => self.size_input(&name, root, checked, span),
        };
        let mut needs_others = false;
        initialiser.each_op(&mut |op| {
            let is_global =
                matches!(op, Op::Access(_, place) if op.local().is_none() && !is_own(place.root));
            needs_others |= is_global || op.is_call();
        });
        if needs_others {
            return Ok((meaning, Some(initialiser)));
        }
        self.prologue.push(initialiser);
        Ok((meaning, None))
    }

    /// Makes the array if the host gave none, and otherwise checks the sizes of what it gave.
    fn size_input(&mut self, name: &str, root: Root, mut checked: Checked, span: Span) -> Node {
        let mut setup = Vec::new();
        for size in &mut checked.sizes {
            *size = size.take().map(|size| self.remember(size, &mut setup));
        }
        let message =
            format!("the R variable `{name}` does not have the size that is declared here");
        let checks = size_checks(root, checked.sizes.clone(), &message, span);
        let is_absent = has_extent(root, Access::Length, Node::zero(Type::Long, span), span);
        let (yes, no) = (
            Node::number(1, Type::Bool, span),
            Node::zero(Type::Bool, span),
        );
        let was_made = self.add_global(format!("{name}{MADE}"), Type::Bool, true);
        let fits = size_tests(root, checked.sizes.clone(), span).fold(yes.clone(), |all, test| {
            Node::choose(all, test, no.clone(), span)
        });
        let is_outgrown = Node::choose(
            Node::get(was_made, Type::Bool, span),
            Node::unary(c::Unary::Not, fits, span),
            no,
            span,
        );
        let is_needed = Node::choose(is_absent, yes.clone(), is_outgrown, span);
        let make = Node::set(root, zeros(checked.ty, checked.sizes, span), span);
        let make = Node::set(was_made, yes, span).after(vec![make]);
        Node::choose(is_needed, make, Node::nothing(span).after(checks), span).after(setup)
    }

    pub(super) fn add_global(&mut self, name: String, ty: Type, is_input: bool) -> Root {
        Root::Global(self.declarations.add_global(Global { name, ty, is_input }))
    }

    fn variable(&mut self, variable: &'a Variable<'a>) -> Result<Checked> {
        if let (Base::Auto, Some(value), []) = (variable.ty.base, variable.value, variable.ty.sizes)
        {
            let value = self.value(value)?;
            if matches!(value.flavour, Flavour::Unsigned | Flavour::Null) {
                return fail(
                    "no variable can have this value's type: name another",
                    value.span,
                );
            }
            return Ok(Checked::holding(value.flavour == Flavour::Character, value));
        }
        let Shape { ty, sizes } = self.shape(&variable.ty)?;
        storable(ty, variable.ty.span)?;
        let Some(written) = variable.value else {
            return Ok(Checked {
                ty,
                is_char: variable.ty.is_char(),
                value: None,
                sizes,
            });
        };
        let value = match written.kind {
            ExprKind::List(items) if !sizes.is_empty() => self.open_array(
                Shape { ty, sizes },
                variable.ty.is_const,
                items,
                written.span,
            ),
            _ => self
                .value_as(written, ty)
                .map(|value| self.with_sizes(value, sizes)),
        };
        // The variable keeps its type after a bad initialiser, so that its uses are still checked.
        let value = self.errors.recover(value)?;
        let unknown = || Node::apply(Instruction::Zero(ty), Vec::new(), ty, written.span);
        match value {
            None if variable.ty.is_const => Err(crate::errors::already_reported()),
            value => Ok(Checked::holding(
                variable.ty.is_char(),
                value.unwrap_or_else(unknown),
            )),
        }
    }

    /// An array that is checked to have each size that was written.
    fn with_sizes(&mut self, value: Node, sizes: Vec<Option<Node>>) -> Node {
        if sizes.iter().all(Option::is_none) {
            return value;
        }
        let (ty, span, mut setup) = (value.ty, value.span, Vec::new());
        let slot = self.spill(value, &mut setup);
        let message = "this array does not have the size that is declared";
        setup.extend(size_checks(slot, sizes, message, span));
        Node::access(Access::Take, slot.into(), Vec::new(), ty, span).after(setup)
    }
}

impl Checked {
    fn holding(is_char: bool, value: Node) -> Self {
        Self {
            ty: value.ty,
            is_char,
            value: Some(if is_char { value.narrowed() } else { value }),
            sizes: Vec::new(),
        }
    }
}

/// The zero value, at the sizes that were written. A size that was left out is 0.
pub fn zeros(ty: Type, sizes: Vec<Option<Node>>, span: Span) -> Node {
    if sizes.iter().all(Option::is_none) {
        return Node::zero(ty, span);
    }
    let sizes = sizes
        .into_iter()
        .map(|size| size.unwrap_or_else(|| Node::zero(Type::Long, span)));
    Node::apply(Instruction::NewArray(ty), sizes.collect(), ty, span)
}

fn size_checks(array: Root, sizes: Vec<Option<Node>>, message: &str, span: Span) -> Vec<Node> {
    let require = |test| Node::require(test, message, span);
    size_tests(array, sizes, span).map(require).collect()
}

/// For each size that was written, whether the array has it.
fn size_tests(array: Root, sizes: Vec<Option<Node>>, span: Span) -> impl Iterator<Item = Node> {
    let axes = sizes.into_iter().zip([Access::Length, Access::Columns]);
    axes.filter_map(move |(size, axis)| Some(has_extent(array, axis, size?, span)))
}

fn has_extent(array: Root, axis: Access, size: Node, span: Span) -> Node {
    let extent = Node::access(axis, array.into(), Vec::new(), Type::Int, span);
    Node::compare(c::Compare::Eq, extent.cast(Type::Long), size, span)
}

fn constant(variable: &Variable, checked: &Checked) -> Option<Meaning> {
    let value = checked.value.as_ref().filter(|_| variable.ty.is_const)?;
    Some(match value.evaluate()? {
        Scalar::Int(code) if checked.is_char => Meaning::Character(code as u8),
        value => Meaning::Constant(value),
    })
}

pub(super) fn meaning(variable: &Variable, root: Root, ty: Type, is_char: bool) -> Meaning {
    let is_const = variable.ty.is_const;
    if !is_char {
        return Meaning::Variable { root, ty, is_const };
    }
    let mut located = Located::variable(root, ty, is_const, variable.name.span);
    located.view = View::Char;
    Meaning::Place(located.into())
}
