//! A close lower bound on the rows that R code compiles to. Compiling costs many times as much, so a
//! listing that would be too long is refused by this.

use diagnostic::{Result, limits};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::rules::{self, Rule};
use super::{Home, Primitive, Session};
use crate::{Cell, Characters, Elements, Heap, Kind, Value};

/// `code` must be within the limits on parts and on depth, since this recurses through all of it.
/// Unless `is_usual`, the compiler may treat any name of base R's as an ordinary one.
pub fn least_rows(
    session: &dyn Session,
    formals: Value,
    code: Value,
    is_usual: bool,
) -> Result<usize> {
    let mut counter = Counter {
        session,
        heap: session.heap(),
        names: FxHashMap::default(),
        bound: FxHashSet::default(),
        is_usual,
    };
    counter.find_bound(formals)?;
    counter.find_bound(code)?;
    Ok(counter.expression(code)?.as_last)
}

struct Counter<'a> {
    session: &'a dyn Session,
    heap: &'a dyn Heap,
    names: FxHashMap<Value, Name>,
    /// The names that the code may bind somewhere.
    bound: FxHashSet<Value>,
    is_usual: bool,
}

#[derive(Clone, Copy, Default)]
struct Name {
    rule: Option<Rule>,
    primitive: Option<Primitive>,
    /// `None` if it cannot be known.
    home: Option<Home>,
    is_syntax: bool,
    folds_as_function: bool,
    folds_as_variable: bool,
}

#[derive(Clone, Copy)]
struct Count {
    rows: usize,
    /// The rows where it gives the value of a code object.
    as_last: usize,
    /// It may become a constant, and so have no promise, or decide a branch.
    may_fold: bool,
    /// A label after it may then be the same row.
    may_end_in_label: bool,
}

/// The counts of a call's arguments.
#[derive(Default)]
struct Arguments {
    each: SmallVec<[Count; 4]>,
    rows: usize,
    /// Their rows as promises.
    promised: usize,
    /// How many are sure not to be constants.
    variable: usize,
    tags: usize,
    has_dots: bool,
    has_empty: bool,
}

impl Counter<'_> {
    fn find_bound(&mut self, code: Value) -> Result<()> {
        let cells = self.heap.cells(code);
        match (self.heap.kind(code), &cells[..]) {
            (Kind::Pairlist, formals) => self.bound.extend(formals.iter().filter_map(|it| it.tag)),
            (_, [callee, target, ..]) => {
                self.is_usual &= self.heap.kind(callee.value) != Kind::Atomic;
                if let Some(Rule::Assign | Rule::For | Rule::AssignsByName) =
                    self.name(callee.value)?.rule
                {
                    let variable = self.root(target.value)?;
                    self.bound.insert(variable);
                }
            }
            _ => {}
        }
        cells.iter().try_for_each(|it| self.find_bound(it.value))
    }

    /// The variable that an assignment to `target` changes.
    fn root(&self, mut target: Value) -> Result<Value> {
        while let [_, object, ..] = self.heap.cells(target)[..] {
            target = object.value;
        }
        if self.heap.length(target) == 1
            && let Some(Elements::Strings(strings)) = self.heap.elements(target)?
            && let [Characters::Text(text)] = &strings[..]
        {
            return self.heap.symbol(text);
        }
        Ok(target)
    }

    fn expression(&mut self, code: Value) -> Result<Count> {
        let may_fold = match self.heap.kind(code) {
            Kind::Call => return self.call(code),
            Kind::Symbol => self.name(code)?.folds_as_variable,
            // In a `switch()`, it has no row.
            Kind::Empty => {
                return Ok(Count {
                    may_fold: true,
                    ..Count::jump(0)
                });
            }
            _ => true,
        };
        Ok(Count {
            may_fold,
            ..Count::plain(1)
        })
    }

    fn call(&mut self, code: Value) -> Result<Count> {
        let cells = self.heap.cells(code);
        let (callee, written) = (cells[0].value, &cells[1..]);
        let name = self.name(callee)?;
        let (arguments, place) = match (name.rule, written) {
            (Some(Rule::Assign | Rule::SuperAssign), [target, _]) => {
                (self.arguments(&written[1..])?, self.place(target.value)?)
            }
            _ => (self.arguments(written)?, 0),
        };
        if name.folds_as_function && arguments.variable == 0 {
            return Ok(Count {
                may_fold: true,
                may_end_in_label: true,
                ..Count::plain(1)
            });
        }
        let ordinary = Count::plain(match (name.rule, self.heap.kind(callee)) {
            (Some(Rule::Template), _) => 2 + written.len(),
            (_, Kind::Call) => self.call(callee)?.rows + 2 + arguments.promised + arguments.tags,
            _ => 2 + arguments.promised + arguments.tags,
        });
        let Some(inlined) = inlined(name, written, &arguments, place, ordinary) else {
            return Ok(ordinary.capped());
        };
        let is_known = self.is_usual && !self.bound.contains(&callee);
        let count = match name.home.filter(|_| is_known) {
            Some(Home::Elsewhere) => ordinary,
            Some(Home::BasePackage) if !name.is_syntax => {
                Count::labelled(1 + inlined.rows + usize::from(!inlined.may_end_in_label))
            }
            Some(_) => inlined,
            None => inlined.or(ordinary),
        };
        Ok(count.capped())
    }

    fn arguments(&mut self, written: &[Cell]) -> Result<Arguments> {
        let mut all = Arguments::default();
        for &Cell { tag, value } in written {
            let count = self.expression(value)?;
            let is_dots = self.name(value)?.rule == Some(Rule::Dots);
            let is_variable = !count.may_fold && !is_dots;
            all.variable += usize::from(is_variable);
            all.promised += if is_variable { count.as_last + 2 } else { 1 };
            all.rows += count.rows;
            all.tags += usize::from(tag.is_some() && !is_dots);
            all.has_dots |= is_dots;
            all.has_empty |= self.heap.kind(value) == Kind::Empty;
            all.each.push(count);
        }
        Ok(all)
    }

    /// The rows that store a value in `target`. Each level but the outermost is also fetched.
    fn place(&mut self, mut target: Value) -> Result<usize> {
        let mut rows = 1;
        while let [accessor, object, indices @ ..] = &self.heap.cells(target)[..] {
            let (replace, fetch) = match self.name(accessor.value)?.rule {
                Some(Rule::Dollar) => (1, 3),
                _ => {
                    let indices = self.arguments(indices)?.rows;
                    (3 + indices, 4 + indices)
                }
            };
            rows += replace + if rows == 1 { 1 } else { fetch };
            target = object.value;
        }
        Ok(rows)
    }

    fn name(&mut self, value: Value) -> Result<Name> {
        if self.heap.kind(value) != Kind::Symbol {
            return Ok(Name::default());
        }
        if let Some(&known) = self.names.get(&value) {
            return Ok(known);
        }
        let text = self.heap.name(value)?;
        let (rule, primitive) = (rules::rule(&text), self.session.primitive(value)?);
        let matters = self.is_usual && (rule.is_some() || primitive.is_some());
        let name = Name {
            rule,
            primitive,
            home: matters.then(|| self.session.home(value).ok()).flatten(),
            is_syntax: rules::is_syntax(&text),
            folds_as_function: rules::is_foldable_function(&text),
            folds_as_variable: rules::is_foldable_variable(&text),
        };
        Ok(*self.names.entry(value).or_insert(name))
    }
}

/// The count if `name` is base R's, or `None` if that makes no difference. For an assignment,
/// `arguments` has only the value, and `place` the rest.
fn inlined(
    name: Name,
    written: &[Cell],
    arguments: &Arguments,
    place: usize,
    ordinary: Count,
) -> Option<Count> {
    use Rule::*;
    let is_complete = !arguments.has_dots && !arguments.has_empty;
    let is_plain = is_complete && arguments.tags == 0;
    let evaluated = 2 + arguments.rows + arguments.variable;
    let nothing = Count::invisible(1);
    Some(match (name.rule, &arguments.each[..]) {
        (Some(OnlyGuarded), _) => ordinary,
        (Some(Wrapper), _) => Count::plain(evaluated),
        (Some(Local), [body]) => Count::plain(body.as_last + 4),
        (Some(Opaque), _) => return None,
        _ if name.primitive.is_none() => return None,
        (Some(Block), [first @ .., last]) => last.after(arguments.rows - last.rows + first.len()),
        (Some(Function), [_, body, ..]) => Count::plain(body.as_last + 2),
        (Some(Assign | SuperAssign), [value]) if place > 0 => Count::invisible(value.rows + place),
        _ if arguments.has_dots && name.primitive == Some(Primitive::Special) => Count::plain(1),
        (Some(If), [test, yes, rest @ ..]) => {
            branch(*test, *yes, *rest.first().unwrap_or(&nothing))
        }
        (Some(Switch), [subject, cases @ ..]) => switch(*subject, &written[1..], cases),
        (Some(For), [_, sequence, body]) => Count::invisible(sequence.rows + body.rows + 6),
        (Some(While), [_, _]) => Count::invisible(arguments.rows + 5),
        (Some(Repeat), [body]) => Count::invisible(body.rows + 3),
        (Some(Break | Next), _) => Count::jump(1),
        (Some(Return), [] | [_]) if is_complete => Count::jump(arguments.rows.max(1) + 1),
        (Some(Parenthesis), &[inner]) => Count {
            as_last: inner.rows + 2,
            may_fold: false,
            ..inner
        },
        (Some(ShortCircuit(..)), [_, _]) => Count::labelled(arguments.rows + 3),
        (Some(Subscript(_)), [object, ..]) if !object.may_fold => {
            Count::labelled(arguments.rows + arguments.tags + 3)
        }
        (Some(Dollar), [object, field]) if field.rows == 1 => Count::plain(object.rows + 1),
        (Some(Namespace), [_, _]) => Count::plain(4),
        (Some(Unary(_) | UnaryOrBinary(..) | Math1(_) | TypeTest(_)), [_])
        | (Some(Binary(_) | UnaryOrBinary(..)), [_, _])
            if is_complete =>
        {
            Count::plain(arguments.rows + 1)
        }
        (Some(Log), [_] | [_, _]) | (Some(DotCall), _) if is_plain => {
            Count::plain(arguments.rows + 1)
        }
        _ if name.primitive == Some(Primitive::Builtin) => Count::plain(evaluated + arguments.tags),
        _ => Count::labelled(1),
    })
}

fn branch(test: Count, yes: Count, no: Count) -> Count {
    if test.may_fold {
        return yes.or(no);
    }
    Count {
        as_last: test.rows + yes.as_last + no.as_last + 2,
        ..Count::labelled(test.rows + yes.rows + no.rows + 3 + usize::from(!no.may_end_in_label))
    }
}

fn switch(subject: Count, written: &[Cell], cases: &[Count]) -> Count {
    let unnamed = written.iter().filter(|case| case.tag.is_none()).count();
    if unnamed > 1 && unnamed < written.len() {
        return Count::plain(1);
    }
    let mut count = Count::labelled(subject.rows + 5);
    count.as_last = count.rows;
    for case in cases.iter().filter(|case| case.rows > 0) {
        count.rows += case.rows + 2;
        count.as_last += case.as_last + 1;
    }
    count
}

impl Count {
    fn plain(rows: usize) -> Self {
        Self {
            rows,
            as_last: rows + 1,
            may_fold: false,
            may_end_in_label: false,
        }
    }

    fn labelled(rows: usize) -> Self {
        Self {
            may_end_in_label: true,
            ..Self::plain(rows)
        }
    }

    fn invisible(rows: usize) -> Self {
        Self {
            as_last: rows + 2,
            ..Self::plain(rows)
        }
    }

    fn jump(rows: usize) -> Self {
        Self {
            as_last: rows,
            ..Self::plain(rows)
        }
    }

    fn after(self, rows: usize) -> Self {
        Self {
            rows: self.rows + rows,
            as_last: self.as_last + rows,
            may_fold: false,
            ..self
        }
    }

    /// For code that may compile either way.
    fn or(self, other: Self) -> Self {
        Self {
            rows: self.rows.min(other.rows),
            as_last: self.as_last.min(other.as_last),
            may_fold: false,
            may_end_in_label: true,
        }
    }

    /// Nested assignments double their rows at each level.
    fn capped(self) -> Self {
        let most = limits::LISTING_ROWS.value + 1;
        Self {
            rows: self.rows.min(most),
            as_last: self.as_last.min(most),
            ..self
        }
    }
}
