//! R code as a tree in which parts that are `identical()` have one identity, so that finding a
//! constant in a pool takes one look-up whatever its size.

use std::cell::Cell;

use bumpalo::Bump;
use diagnostic::{Result, limits};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::rules::{self, Rule};
use super::{Home, Primitive, Session, declined, digest};
use crate::{Cells, Characters, Elements, Heap, Kind, Value};

pub struct Tree<'a> {
    session: &'a dyn Session,
    pub heap: &'a dyn Heap,
    arena: &'a Bump,
    names: FxHashMap<Value, &'a Node<'a>>,
    /// The identities that have each summary.
    identities: FxHashMap<&'a [usize], SmallVec<[Value; 1]>>,
    /// The parts so far of the value that is being read.
    size: usize,
    pub null: &'a Node<'a>,
    true_and_false: [Value; 2],
}

pub struct Node<'a> {
    pub value: Value,
    /// The first value seen that is `identical()` to this one. The two may differ, as 0 and -0 may.
    pub identity: Value,
    pub form: Form<'a>,
    pub srcrefs: Srcrefs<'a>,
    pub has_attributes: bool,
    pub has_class: bool,
    /// The constant that it folds to, once that has been asked.
    pub folded: Cell<Option<Option<&'a Node<'a>>>>,
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Name(&'a Name<'a>),
    Call(Call<'a>),
    Pairlist(&'a [Argument<'a>]),
    Empty,
    Constant,
}

/// There is one for each symbol.
pub struct Name<'a> {
    pub text: &'a str,
    pub rule: Option<Rule>,
    /// How many times the functions around the code at hand bind it.
    pub bindings: Cell<usize>,
    /// The session's answers, once it has been asked.
    pub home: Cell<Option<Home>>,
    pub primitive: Cell<Option<Option<Primitive>>>,
    pub definition: Cell<Option<&'a Node<'a>>>,
    pub is_builtin_internal: Cell<Option<bool>>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub callee: &'a Node<'a>,
    pub arguments: &'a [Argument<'a>],
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub tag: Option<&'a Node<'a>>,
    pub code: &'a Node<'a>,
}

/// The attribute `srcref`.
#[derive(Clone, Copy)]
pub enum Srcrefs<'a> {
    Whole(&'a Node<'a>),
    /// A block has one for its brace, then one for each statement.
    Parts(&'a [&'a Node<'a>]),
}

/// Once so many values share a summary, further ones are hashed thoroughly.
const MOST_ALIKE: usize = 8;

/// The first word of a summary.
enum Sort {
    Call,
    Pairlist,
    Leaf,
    Bytecode,
    Closure,
    /// A thorough hash follows, and then one of the other summaries.
    Hashed,
}

type Summary = SmallVec<[usize; 12]>;

impl<'a> Tree<'a> {
    pub fn new(session: &'a dyn Session, arena: &'a Bump) -> Result<Self> {
        let heap = session.heap();
        let null = heap.null();
        let mut tree = Self {
            session,
            heap,
            arena,
            names: FxHashMap::default(),
            identities: FxHashMap::default(),
            size: 0,
            null: arena.alloc(Node::new(null, null, Form::Constant)),
            true_and_false: [null; 2],
        };
        for (index, flag) in [true, false].into_iter().enumerate() {
            tree.true_and_false[index] = tree.read(heap.logical(flag)?)?.identity;
        }
        Ok(tree)
    }

    pub fn read(&mut self, value: Value) -> Result<&'a Node<'a>> {
        self.size = 0;
        self.read_at(value, 0)
    }

    fn read_at(&mut self, value: Value, depth: usize) -> Result<&'a Node<'a>> {
        self.size += 1;
        limits::COMPILED_PARTS.check(self.size)?;
        limits::COMPILED_DEPTH.check(depth)?;
        let (form, mut summary) = match self.heap.kind(value) {
            Kind::Null => return Ok(self.null),
            Kind::Symbol => return self.name(value),
            Kind::Empty => return Ok(self.arena.alloc(Node::new(value, value, Form::Empty))),
            Kind::Bytecode => return declined(),
            kind @ (Kind::Call | Kind::Pairlist) => {
                let mut cells = SmallVec::<[Argument; 4]>::new();
                for cell in self.heap.cells(value) {
                    let tag = cell.tag.map(|tag| self.name(tag)).transpose()?;
                    let code = self.read_at(cell.value, depth + 1)?;
                    cells.push(Argument { tag, code });
                }
                self.of_cells(kind, &cells)?
            }
            _ => (
                Form::Constant,
                smallvec![Sort::Leaf as usize, digest::glance(self.heap, value)?],
            ),
        };
        let mut node = Node::new(value, value, form);
        if let Some(attributes) = self.session.attributes(value)? {
            // R's compiler would call its methods to take it apart.
            if attributes.has_class && !matches!(form, Form::Constant) {
                return declined();
            }
            node.has_attributes = true;
            node.has_class = attributes.has_class;
            node.srcrefs = self.srcrefs_at(attributes.srcref, depth + 1)?;
            // `identical()` ignores where a closure was written.
            if self.heap.kind(value) != Kind::Other {
                let first = node.srcrefs.at(0);
                summary.extend([usize::MAX, first.map_or(0, |first| first.identity.0)]);
            }
        }
        let is_exact = !node.has_attributes && !matches!(form, Form::Constant);
        node.identity = self.identify(value, &summary, is_exact)?;
        Ok(self.arena.alloc(node))
    }

    fn of_cells(&self, kind: Kind, cells: &[Argument<'a>]) -> Result<(Form<'a>, Summary)> {
        let cells = &*self.arena.alloc_slice_copy(cells);
        let (form, sort) = match cells {
            _ if kind == Kind::Pairlist => (Form::Pairlist(cells), Sort::Pairlist),
            [head, arguments @ ..] if head.tag.is_none() && self.is_usual(head.code, arguments) => {
                let callee = head.code;
                (Form::Call(Call { callee, arguments }), Sort::Call)
            }
            _ => return declined(),
        };
        let mut summary: Summary = smallvec![sort as usize];
        for cell in cells {
            summary.extend([cell.tag.map_or(0, |tag| tag.value.0), cell.code.identity.0]);
        }
        Ok((form, summary))
    }

    /// Any other call is declined wherever it stands, even if it is only quoted.
    fn is_usual(&self, callee: &Node, arguments: &[Argument]) -> bool {
        let kind = |node: &Node| self.heap.kind(node.value);
        match (callee.rule(), callee.rule_of_callee()) {
            (Some(Rule::Declined), _) => false,
            (Some(Rule::Function), _) => {
                matches!(arguments, [formals, _, ..] if matches!(kind(formals.code), Kind::Null | Kind::Pairlist))
            }
            // R compiles `break()` as a jump, and then loses its place in the source.
            (_, Some(Rule::Break | Rule::Next)) => false,
            _ => kind(callee) != Kind::Atomic,
        }
    }

    /// An exact summary tells its value from all others. With any other, R has the last word.
    fn identify(&mut self, value: Value, summary: &[usize], is_exact: bool) -> Result<Value> {
        let Some(alike) = self.identities.get_mut(summary) else {
            let summary = self.arena.alloc_slice_copy(summary);
            self.identities.insert(summary, smallvec![value]);
            return Ok(value);
        };
        for &other in alike.iter() {
            if is_exact || other == value || self.session.are_identical(value, other)? {
                return Ok(other);
            }
        }
        if alike.len() < MOST_ALIKE || summary[0] == Sort::Hashed as usize {
            alike.push(value);
            return Ok(value);
        }
        let hashed = [
            Sort::Hashed as usize,
            digest::thorough(self.session, value)?,
        ];
        self.identify(value, &[&hashed, summary].concat(), false)
    }

    fn name(&mut self, symbol: Value) -> Result<&'a Node<'a>> {
        if let Some(&known) = self.names.get(&symbol) {
            return Ok(known);
        }
        let text = self.arena.alloc_str(&self.heap.name(symbol)?);
        let name = self.arena.alloc(Name {
            text,
            rule: rules::rule(text),
            bindings: Cell::new(0),
            home: Cell::new(None),
            primitive: Cell::new(None),
            definition: Cell::new(None),
            is_builtin_internal: Cell::new(None),
        });
        let node = self
            .arena
            .alloc(Node::new(symbol, symbol, Form::Name(name)));
        self.names.insert(symbol, node);
        Ok(node)
    }

    pub fn srcrefs(&mut self, attribute: Value) -> Result<Srcrefs<'a>> {
        self.srcrefs_at(attribute, 0)
    }

    fn srcrefs_at(&mut self, attribute: Value, depth: usize) -> Result<Srcrefs<'a>> {
        if let Kind::Null | Kind::List = self.heap.kind(attribute) {
            let mut parts = Vec::new();
            for part in self.heap.items(attribute) {
                if part == self.null.value {
                    return declined();
                }
                parts.push(self.read_at(part, depth)?);
            }
            return Ok(Srcrefs::Parts(self.arena.alloc_slice_copy(&parts)));
        }
        match self.heap.as_integers(attribute)? {
            Some(numbers) if numbers.len() >= 6 => {
                Ok(Srcrefs::Whole(self.read_at(attribute, depth)?))
            }
            _ => declined(),
        }
    }

    /// 0 for `NULL`, 1 for `TRUE` and 2 for `FALSE`, which have instructions of their own.
    pub fn common(&self, constant: &Node) -> Option<usize> {
        let [yes, no] = self.true_and_false;
        [self.null.value, yes, no]
            .iter()
            .position(|&it| it == constant.identity)
    }

    pub fn symbol(&mut self, text: &str) -> Result<&'a Node<'a>> {
        self.name(self.heap.symbol(text)?)
    }

    pub fn strings(&mut self, texts: &[&str]) -> Result<&'a Node<'a>> {
        self.read(self.heap.strings(texts)?)
    }

    /// A name, or the name that a single string spells. `None` for any other sort of code.
    pub fn as_name(&mut self, code: &'a Node<'a>) -> Result<Option<&'a Node<'a>>> {
        if code.name().is_some() {
            return Ok(Some(code));
        }
        match self.heap.elements(code.value)? {
            Some(Elements::Strings(strings)) => match &strings[..] {
                [Characters::Text(text)] if !code.has_attributes => self.symbol(text).map(Some),
                _ => declined(),
            },
            _ if code.has_class || code.is_empty() => declined(),
            _ => Ok(None),
        }
    }

    pub fn call(
        &mut self,
        callee: &'a Node<'a>,
        arguments: &[Argument<'a>],
    ) -> Result<&'a Node<'a>> {
        let cell = |argument: &Argument| crate::Cell {
            tag: argument.tag.map(|tag| tag.value),
            value: argument.code.value,
        };
        let value = self
            .heap
            .call(callee.value, &arguments.iter().map(cell).collect::<Cells>())?;
        let (form, summary) = self.of_cells(Kind::Call, &[&[callee.into()], arguments].concat())?;
        self.made(value, &summary, form)
    }

    /// The operand of MAKECLOSURE.
    pub fn closure(&mut self, parts: [&Node; 3]) -> Result<&'a Node<'a>> {
        let value = self.heap.list(&parts.map(|part| part.value))?;
        let [formals, body, srcref] = parts.map(|part| part.identity.0);
        self.made(
            value,
            &[Sort::Closure as usize, formals, body, srcref],
            Form::Constant,
        )
    }

    /// `contents` tells the code object from all that are not `identical()` to it.
    pub fn bytecode(
        &mut self,
        value: Value,
        contents: impl Iterator<Item = usize>,
    ) -> Result<&'a Node<'a>> {
        let summary: Vec<_> = [Sort::Bytecode as usize]
            .into_iter()
            .chain(contents)
            .collect();
        self.made(value, &summary, Form::Constant)
    }

    fn made(&mut self, value: Value, summary: &[usize], form: Form<'a>) -> Result<&'a Node<'a>> {
        let identity = self.identify(value, summary, true)?;
        Ok(self.arena.alloc(Node::new(value, identity, form)))
    }
}

/// What `cell` holds, which is first what `ask` gives.
pub fn cached<T: Copy>(cell: &Cell<Option<T>>, ask: impl FnOnce() -> Result<T>) -> Result<T> {
    let answer = cell.get().map_or_else(ask, Ok)?;
    cell.set(Some(answer));
    Ok(answer)
}

impl<'a> Node<'a> {
    fn new(value: Value, identity: Value, form: Form<'a>) -> Self {
        Self {
            value,
            identity,
            form,
            srcrefs: Srcrefs::Parts(&[]),
            has_attributes: false,
            has_class: false,
            folded: Cell::new(None),
        }
    }

    pub fn name(&self) -> Option<&'a Name<'a>> {
        match self.form {
            Form::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<Call<'a>> {
        match self.form {
            Form::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn rule(&self) -> Option<Rule> {
        self.name()?.rule
    }

    pub fn rule_of_callee(&self) -> Option<Rule> {
        self.call()?.callee.rule()
    }

    pub fn is_dots(&self) -> bool {
        self.rule() == Some(Rule::Dots)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.form, Form::Empty)
    }
}

impl<'a> Call<'a> {
    pub fn has_dots(self) -> bool {
        self.arguments.iter().any(|it| it.code.is_dots())
    }

    /// Whether each argument stands for exactly one value.
    pub fn is_complete(self) -> bool {
        !self.has_dots() && !self.arguments.iter().any(|it| it.code.is_empty())
    }

    /// Whether it is complete, and names no argument.
    pub fn is_plain(self) -> bool {
        self.is_complete() && self.arguments.iter().all(|it| it.tag.is_none())
    }

    /// Declines a call with another number of arguments.
    pub fn exactly<const N: usize>(self) -> Result<[&'a Node<'a>; N]> {
        match <[Argument; N]>::try_from(self.arguments) {
            Ok(arguments) => Ok(arguments.map(|it| it.code)),
            Err(_) => declined(),
        }
    }
}

impl<'a> Srcrefs<'a> {
    pub fn at(self, index: usize) -> Option<&'a Node<'a>> {
        match self {
            Self::Whole(srcref) => Some(srcref),
            Self::Parts(parts) => parts.get(index).copied(),
        }
    }
}

impl<'a> From<&'a Node<'a>> for Argument<'a> {
    fn from(code: &'a Node<'a>) -> Self {
        Self { tag: None, code }
    }
}
