//! The definitions of classes, as far as the methods package has them in its cache.

use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::lookup::value_of;
use crate::vm::methods::is_unbound;
use crate::vm::primitives::attributes::class_of;
use crate::vm::primitives::{OrDecline, Try, View};
use crate::vm::value::Value;
use crate::vm::world;

#[derive(Clone, Copy)]
pub struct Definition(pub Sexp);

/// The first string of a character vector.
pub fn first_string(strings: Value) -> Option<Sexp> {
    let view = View::of(strings).filter(|view| view.kind == kind::STRING && view.length > 0)?;
    Some(view.item(0))
}

/// What `class()` gives.
pub fn classes(x: Value) -> Try<Value> {
    match x.as_object().filter(|object| object.is_object()) {
        Some(object) => Ok(Value::of(object.attribute(ffi::R_ClassSymbol))),
        None => class_of(x).or_decline(),
    }
}

/// Whether `as()` gives the value itself for this class, when it need not be strict.
pub fn is_kept_as(x: Value, class: Sexp) -> bool {
    let own = classes(x).ok().and_then(first_string);
    own == Some(class)
        || class.bytes() == b"ANY"
        || class.bytes() == b"numeric" && x.kind() == kind::INTEGER && !x.has_attributes()
}

/// Whether neither the cache nor any environment has a definition of the class.
pub fn is_undefined(class: Sexp) -> Try<bool> {
    let (methods, prefix) = (
        &world().methods,
        Some((super::words::words().class_prefix, '_')),
    );
    if table()?
        .binding(methods.joined(None, class)?.or_decline()?)
        .is_some()
    {
        return Ok(false);
    }
    Ok(is_unbound(methods.joined(prefix, class)?.or_decline()?))
}

fn table() -> Try<Sexp> {
    let table = ffi::R_MethodsNamespace.binding(world().symbols.class_table);
    value_of(table.or_decline()?.cell())
        .of_kind(kind::ENVIRONMENT)
        .or_decline()
}

/// The names and the elements of a list.
fn entries(list: Sexp) -> impl Iterator<Item = (Sexp, Sexp)> + Clone {
    let names = list.names().items();
    let items = if list.kind() == kind::LIST {
        list.items()
    } else {
        &[]
    };
    names.iter().copied().zip(items.iter().copied())
}

impl Definition {
    /// That of the first of these classes.
    pub fn named(classes: Value) -> Try<Self> {
        Self::in_table(classes, table()?)
    }

    pub fn in_table(classes: Value, table: Sexp) -> Try<Self> {
        let name = world()
            .methods
            .joined(None, first_string(classes).or_decline()?)?;
        let found = value_of(table.binding(name.or_decline()?).or_decline()?.cell());
        let found = found.of_kind(kind::S4).or_decline()?;
        let package = |x: Sexp| first_string(Value::of(x.attribute(world().symbols.package)));
        let wanted = classes.as_object().and_then(package);
        (wanted.is_none() || wanted == package(found)).or_decline()?;
        Ok(Self(found))
    }

    /// That of an S4 object.
    pub fn of(x: Value) -> Try<Self> {
        let object = x.as_object().filter(|x| x.has(layout::S4)).or_decline()?;
        let classes = object.attribute(ffi::R_ClassSymbol);
        (classes.length() == 1).or_decline()?;
        Self::named(Value::of(classes))
    }

    /// The namespace or the global environment that it is from. It declines one that R would load.
    pub fn home(self) -> Try<Sexp> {
        let package = first_string(Value::of(self.0.attribute(world().symbols.package)));
        let name = world().methods.joined(None, package.or_decline()?)?;
        match ffi::R_NamespaceRegistry.binding(name.or_decline()?) {
            Some(binding) => value_of(binding.cell()).of_kind(kind::ENVIRONMENT),
            None => (package.map(Sexp::bytes) == Some(b".GlobalEnv")).then_some(ffi::R_GlobalEnv),
        }
        .or_decline()
    }

    /// For each superclass, the object that says how it is extended.
    pub fn links(self) -> impl Iterator<Item = Sexp> {
        entries(self.0.attribute(world().symbols.contains)).map(|entry| entry.1)
    }

    pub fn name(self) -> Option<Sexp> {
        first_string(Value::of(self.0.attribute(world().symbols.class_name)))
    }

    /// The name of each slot, and its class.
    pub fn slots(self) -> impl Iterator<Item = (Sexp, Sexp)> + Clone {
        entries(self.0.attribute(world().symbols.slots))
    }

    pub fn has_field(self, name: Sexp) -> bool {
        entries(self.0.attribute(world().symbols.field_classes)).any(|field| field.0 == name)
    }

    /// The name of each class that it extends, and whether it does so without a test.
    pub fn superclasses(self) -> impl Iterator<Item = (Sexp, bool)> + Clone {
        let symbols = &world().symbols;
        let is_simple = |link: Sexp| Value::of(link.attribute(symbols.simple)).as_flag();
        entries(self.0.attribute(symbols.contains))
            .map(move |(name, link)| (name, is_simple(link) == Some(true)))
    }

    pub fn has_subclass(self, name: Sexp) -> bool {
        entries(self.0.attribute(world().symbols.subclasses)).any(|link| link.0 == name)
    }

    pub fn validity(self) -> Option<Sexp> {
        Some(self.0.attribute(world().symbols.validity)).filter(|found| found.is_function())
    }

    /// The class of a slot that is stored as any attribute is.
    pub fn class_of_slot(self, name: Sexp) -> Try<Sexp> {
        (!matches!(name.bytes(), b".Data" | b".S3Class" | b"row.names")).or_decline()?;
        let class = self.slots().find(|slot| slot.0 == name).or_decline()?.1;
        first_string(Value::of(class)).or_decline()
    }

    /// Declines unless a slot may hold the value.
    pub fn check_slot(self, name: Sexp, value: Value) -> Try<()> {
        let class = self.class_of_slot(name)?;
        (is_kept_as(value, class)
            || Self::named(classes(value)?)?
                .superclasses()
                .any(|link| link.0 == class))
        .or_decline()
    }

    /// Declines if anywhere there is an S3 method that the objects of the class could have.
    pub fn rule_out_methods(self, generic: Sexp) -> Try<()> {
        let own = [
            self.name().or_decline()?,
            world().symbols.default.print_name(),
        ];
        for class in own
            .into_iter()
            .chain(self.superclasses().map(|link| link.0))
        {
            let name = world().methods.name(generic, class)?.or_decline()?;
            is_unbound(name).or_decline()?;
        }
        Ok(())
    }
}

/// Declines unless a primitive is sure to have no method for an S4 object, of either kind.
pub fn rule_out_methods_of(x: Value, primitive: Sexp) -> Try<()> {
    // SAFETY: It takes a primitive, and only reads a table.
    unsafe { ffi::R_primitive_methods(primitive.cdr()) }
        .is_null()
        .or_decline()?;
    Definition::of(x)?.rule_out_methods(primitive)
}
