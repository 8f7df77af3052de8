//! Finding the method that comes after another. R remembers it for the first method of a call, but
//! searches again each time for the later ones.

use smallvec::{SmallVec, smallvec};

use super::classes::{Definition, first_string};
use super::words::words;
use super::{Table, find_generic, is_ordinary_method};
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::heap::set_car;
use crate::vm::lookup::value_of;
use crate::vm::primitives::{OrDecline, Try};
use crate::vm::subscripts::symbol_for;
use crate::vm::value::Value;
use crate::vm::world;

/// A class, those that it extends, nearest first, and "ANY".
type Lineage = SmallVec<[Sexp; 8]>;
type Methods = SmallVec<[Sexp; 8]>;

const MOST_SIGNATURES: usize = 512;

fn lineage(class: Sexp) -> Try<Lineage> {
    let (mut lineage, any): (Lineage, _) = (smallvec![class], words().any.print_name());
    for (name, is_simple) in Definition::named(Value::string(class))?.superclasses() {
        (is_simple && !lineage.contains(&name)).or_decline()?;
        lineage.push(name);
    }
    if !lineage.contains(&any) {
        lineage.push(any);
    }
    Ok(lineage)
}

/// The classes that a method was written for, one for each parameter of the table.
fn signature(method: Sexp, count: usize) -> Try<Lineage> {
    let own = method.attribute(world().symbols.defined_for);
    (own.kind() == kind::STRING && own.is_plain_vector() && own.length() <= count).or_decline()?;
    let rest = std::iter::repeat(words().any.print_name());
    Ok(own
        .items()
        .iter()
        .copied()
        .chain(rest)
        .take(count)
        .collect())
}

fn label(classes: impl Iterator<Item = Sexp>) -> Try<Sexp> {
    let mut name = None;
    for class in classes {
        name = Some(Table::longer_name(name, class)?.or_decline()?);
    }
    name.or_decline()
}

/// Adds the table's entry for each choice of classes that follows `prefix`, but for the `passed` ones.
fn gather(
    table: &Table,
    prefix: Option<Sexp>,
    lineages: &[Lineage],
    passed: [Sexp; 2],
    found: &mut Methods,
) -> Try<()> {
    for &class in &lineages[0] {
        let name = Table::longer_name(prefix, class)?.or_decline()?;
        match table.methods.binding(name) {
            None if lineages.len() > 1 => gather(table, Some(name), &lineages[1..], passed, found)?,
            // R would pad a short name.
            Some(_) if lineages.len() > 1 => return None.or_decline(),
            Some(_) if !passed.contains(&name) => found.push(table.method(name).or_decline()?),
            _ => {}
        }
    }
    Ok(())
}

/// The one method that is nearest in every parameter. R reports a tie, unless there is one parameter.
fn nearest(methods: &[Sexp], lineages: &[Lineage]) -> Try<Sexp> {
    let distances = |&method: &Sexp| -> Try<SmallVec<[usize; 4]>> {
        is_ordinary_method(method).or_decline()?;
        let own = signature(method, lineages.len())?;
        let distance = |(class, lineage): (&Sexp, &Lineage)| {
            lineage.iter().position(|other| other == class).or_decline()
        };
        own.iter().zip(lineages).map(distance).collect()
    };
    let all = methods
        .iter()
        .map(distances)
        .collect::<Try<SmallVec<[_; 4]>>>()?;
    let mut best = (0..all.len()).filter(|&at| {
        all.iter()
            .all(|other| all[at].iter().zip(other).all(|(own, other)| own <= other))
    });
    let first = best.next().or_decline()?;
    (lineages.len() == 1 || best.next().is_none()).or_decline()?;
    Ok(methods[first])
}

/// A closure with the same code, which has yet to get its attributes. It gets bytecode first, to share.
fn twin(method: Sexp) -> Try<Sexp> {
    let (heap, watched) = (
        &world().heap,
        layout::DEBUG | layout::TRACE | layout::DEBUG_ONCE,
    );
    (!method.has(watched)).or_decline()?;
    world().cache.of_closure(method)?;
    let twin = heap.node(
        kind::CLOSURE,
        method.formals(),
        method.body(),
        method.environment(),
    )?;
    twin.set_bits(layout::S4 | layout::OBJECT, layout::S4 | layout::OBJECT);
    Ok(twin)
}

fn class_name(class: Sexp) -> Try<Sexp> {
    let definition = Definition::named(Value::string(class.print_name()))?;
    Ok(definition.0.attribute(world().symbols.class_name))
}

/// The method as one that has been inherited for these classes.
fn aimed_at(method: Sexp, classes: &[Sexp], generic: Sexp) -> Try<Sexp> {
    let (heap, symbols, words) = (&world().heap, &world().symbols, words());
    let parameters = generic
        .attribute(words.signature)
        .items()
        .get(..classes.len());
    let packages: Lineage = smallvec![symbols.methods.print_name(); classes.len()];
    let target = heap.items(kind::STRING, classes)?;
    heap.append_attribute(target, ffi::R_ClassSymbol, class_name(words.signature)?)?;
    let names = heap.items(kind::STRING, parameters.or_decline()?)?;
    heap.append_attribute(target, ffi::R_NamesSymbol, names)?;
    heap.append_attribute(
        target,
        symbols.package,
        heap.items(kind::STRING, &packages)?,
    )?;
    target.set_bits(layout::S4 | layout::OBJECT, layout::S4 | layout::OBJECT);
    let copy = twin(method)?;
    heap.copy_attributes(copy, method)?;
    let cell = copy
        .attributes()
        .cells()
        .find(|cell| cell.tag() == words.target);
    set_car(cell.or_decline()?, target);
    Ok(copy)
}

/// What `addNextMethod()` makes of a "MethodDefinition" that runs in `environment`.
pub fn with_next(method: Sexp, generic_name: Value, environment: Sexp) -> Try<Sexp> {
    let (heap, symbols, words) = (&world().heap, &world().symbols, words());
    let name = Value::string(first_string(generic_name).or_decline()?);
    let name = symbol_for(name)?.or_decline()?;
    let generic = find_generic(name, environment)?;
    // R would put the generic in its cache, and would search the tables of its groups too.
    let variable = |home: Sexp, name| value_of(home.binding(name)?.cell()).as_object();
    let cached =
        variable(ffi::R_MethodsNamespace, words.generics).and_then(|all| variable(all, name));
    let is_same = |cached: Sexp| {
        cached.kind() == kind::CLOSURE && cached.environment() == generic.environment()
    };
    (cached.is_some_and(is_same) && generic.attribute(words.group).length() == 0).or_decline()?;

    let table = Table::of(generic.environment()).or_decline()?;
    let classes = signature(method, table.signature.len())?;
    let lineages = classes
        .iter()
        .map(|&class| lineage(class))
        .collect::<Try<SmallVec<[_; 2]>>>()?;
    let count = lineages
        .iter()
        .fold(1, |count: usize, own| count.saturating_mul(own.len()));
    (count <= MOST_SIGNATURES).or_decline()?;
    let own = label(classes.iter().copied())?;
    let default = label(classes.iter().map(|_| words.any.print_name()))?;
    let mut found = Methods::new();
    gather(&table, None, &lineages, [own, default], &mut found)?;
    if found.is_empty() && own != default {
        found.extend(table.method(default));
    }
    let next = aimed_at(nearest(&found, &lineages)?, &classes, generic)?;

    let (result, own) = (twin(method)?, heap.boxed(Value::string(own.print_name()))?);
    for name in [words.target, symbols.defined_for, symbols.generic] {
        heap.append_attribute(result, name, method.attribute(name))?;
    }
    heap.append_attribute(result, words.next_method, next)?;
    heap.append_attribute(result, words.excluded, heap.items(kind::LIST, &[own])?)?;
    heap.append_attribute(result, ffi::R_ClassSymbol, class_name(words.with_next)?)?;
    Ok(result)
}
