//! Enough of R's memory and parser for the R assembler to run without R.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use bumpalo::Bump;
use diagnostic::{Error, Result};
use gnur::{Cell, Cells, Characters, Elements, Heap, Kind, Snippet, Unreadable, Value};

pub struct ToyHeap<'a> {
    arena: &'a Bump,
    objects: RefCell<Vec<Object<'a>>>,
    symbols: RefCell<HashMap<String, Value>>,
    classes: RefCell<HashMap<Value, String>>,
}

#[derive(Clone, Copy)]
enum Object<'a> {
    Null,
    Empty,
    Symbol(&'a str),
    Call(&'a [Cell]),
    Pairlist(&'a [Cell]),
    List(&'a [Value]),
    Logical(bool),
    Integers(&'a [i32]),
    Doubles(&'a [f64]),
    Strings(&'a [&'a str]),
    Bytecode(&'a [i32], &'a [Value]),
}

impl<'a> ToyHeap<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            objects: vec![Object::Null, Object::Empty].into(),
            symbols: RefCell::default(),
            classes: RefCell::default(),
        }
    }

    fn get(&self, value: Value) -> Object<'a> {
        self.objects.borrow()[value.0]
    }

    fn add(&self, object: Object<'a>) -> Result<Value> {
        let mut objects = self.objects.borrow_mut();
        objects.push(object);
        Ok(Value(objects.len() - 1))
    }

    /// Reads literals, `f(a, b = c)` and `function(a, b = c) NULL`. Any other text is a name.
    fn expression(&self, text: &str) -> Result<Value> {
        let text = text.trim();
        let formals = text.strip_prefix("function(");
        if let Some(formals) = formals.and_then(|rest| rest.strip_suffix(") NULL")) {
            let formals = match self.arguments(formals, true)? {
                [] => self.null(),
                cells => self.add(Object::Pairlist(cells))?,
            };
            let parts = [formals.into(), self.null().into()];
            return self.call(self.symbol("function")?, &parts);
        }
        let call = text.strip_suffix(')').and_then(|it| it.split_once('('));
        match (call, text.parse()) {
            (Some((name, arguments)), _) => {
                self.call(self.expression(name)?, self.arguments(arguments, false)?)
            }
            (_, Ok(number)) => self.double(number),
            _ if text.is_empty() => Ok(self.empty()),
            _ if text == "NULL" => Ok(self.null()),
            _ if text.starts_with('"') => self.strings(&[text.trim_matches('"')]),
            _ => self.symbol(text.trim_matches('`')),
        }
    }

    fn arguments(&self, text: &str, are_formals: bool) -> Result<&'a [Cell]> {
        let cell = |argument: &str| {
            let (tag, value) = match argument.split_once('=') {
                Some((tag, value)) => (Some(tag), value),
                None if are_formals => (Some(argument), ""),
                None => (None, argument),
            };
            Ok(Cell {
                tag: tag.map(|tag| self.symbol(tag.trim())).transpose()?,
                value: self.expression(value)?,
            })
        };
        let cells: Result<Vec<_>> = text.split_terminator(',').map(cell).collect();
        Ok(self.arena.alloc_slice_copy(&cells?))
    }
}

impl Heap for ToyHeap<'_> {
    fn kind(&self, value: Value) -> Kind {
        match self.get(value) {
            Object::Null => Kind::Null,
            Object::Empty => Kind::Empty,
            Object::Symbol(_) => Kind::Symbol,
            Object::Call(_) => Kind::Call,
            Object::Pairlist(_) => Kind::Pairlist,
            Object::List(_) => Kind::List,
            Object::Bytecode(..) => Kind::Bytecode,
            _ => Kind::Atomic,
        }
    }

    fn type_name(&self, value: Value) -> Result<String> {
        Ok(format!("{:?}", self.kind(value)))
    }

    fn length(&self, value: Value) -> usize {
        match self.get(value) {
            Object::Null => 0,
            Object::Call(cells) | Object::Pairlist(cells) => cells.len(),
            Object::List(items) => items.len(),
            Object::Integers(integers) => integers.len(),
            Object::Strings(texts) => texts.len(),
            _ => 1,
        }
    }

    fn inherits(&self, value: Value, class: &str) -> Result<bool> {
        Ok(self
            .classes
            .borrow()
            .get(&value)
            .is_some_and(|it| it == class))
    }

    fn attributes(&self, _: Value) -> Result<Vec<(String, Value)>> {
        Ok(Vec::new())
    }

    fn name(&self, symbol: Value) -> Result<Cow<'_, str>> {
        match self.get(symbol) {
            Object::Symbol(name) => Ok(name.into()),
            Object::Empty => Ok("".into()),
            _ => panic!("only a symbol has a name"),
        }
    }

    fn cells(&self, value: Value) -> Cells {
        match self.get(value) {
            Object::Call(cells) | Object::Pairlist(cells) => cells.into(),
            _ => Cells::new(),
        }
    }

    fn items(&self, value: Value) -> Vec<Value> {
        match self.get(value) {
            Object::List(items) => items.to_vec(),
            _ => Vec::new(),
        }
    }

    fn elements(&self, value: Value) -> Result<Option<Elements<'_>>> {
        let text = |text: &&str| Characters::Text((*text).into());
        Ok(match self.get(value) {
            Object::Logical(truth) => Some(Elements::Logical(vec![truth.into()])),
            Object::Integers(integers) => Some(Elements::Integer(integers)),
            Object::Doubles(doubles) => Some(Elements::Double(doubles)),
            Object::Strings(texts) => Some(Elements::Strings(texts.iter().map(text).collect())),
            _ => None,
        })
    }

    fn unpack(&self, bytecode: Value) -> Result<(&[i32], Vec<Value>)> {
        match self.get(bytecode) {
            Object::Bytecode(words, constants) => Ok((words, constants.to_vec())),
            _ => panic!("only bytecode can be unpacked"),
        }
    }

    fn null(&self) -> Value {
        Value(0)
    }

    fn empty(&self) -> Value {
        Value(1)
    }

    fn symbol(&self, name: &str) -> Result<Value> {
        if name.is_empty() {
            return Err(Error::syntax("a name cannot be empty"));
        }
        if let Some(&known) = self.symbols.borrow().get(name) {
            return Ok(known);
        }
        let symbol = self.add(Object::Symbol(self.arena.alloc_str(name)))?;
        self.symbols.borrow_mut().insert(name.into(), symbol);
        Ok(symbol)
    }

    fn call(&self, function: Value, arguments: &[Cell]) -> Result<Value> {
        let cells = [&[function.into()], arguments].concat();
        self.add(Object::Call(self.arena.alloc_slice_copy(&cells)))
    }

    fn list(&self, items: &[Value]) -> Result<Value> {
        self.add(Object::List(self.arena.alloc_slice_copy(items)))
    }

    fn logical(&self, value: bool) -> Result<Value> {
        self.add(Object::Logical(value))
    }

    fn integers(&self, values: &[i32]) -> Result<Value> {
        self.add(Object::Integers(self.arena.alloc_slice_copy(values)))
    }

    fn double(&self, value: f64) -> Result<Value> {
        self.add(Object::Doubles(self.arena.alloc([value])))
    }

    fn strings(&self, texts: &[&str]) -> Result<Value> {
        let texts = texts.iter().map(|text| &*self.arena.alloc_str(text));
        self.add(Object::Strings(self.arena.alloc_slice_fill_iter(texts)))
    }

    fn set_class(&self, value: Value, class: &str) -> Result<()> {
        self.classes.borrow_mut().insert(value, class.into());
        Ok(())
    }

    fn bytecode(&self, words: &[i32], constants: &[Value]) -> Result<Value> {
        let words = self.arena.alloc_slice_copy(words);
        self.add(Object::Bytecode(
            words,
            self.arena.alloc_slice_copy(constants),
        ))
    }

    fn number(&self, text: &str) -> f64 {
        text.parse().unwrap_or(f64::NAN)
    }

    fn read(&self, snippets: &[Snippet]) -> Result<Result<Vec<Value>, Unreadable>> {
        let read = |(index, snippet): (usize, &Snippet)| {
            self.expression(&snippet.text).map_err(|error| Unreadable {
                index,
                message: error.message.clone(),
            })
        };
        Ok(snippets.iter().enumerate().map(read).collect())
    }

    fn is_utf8(&self) -> bool {
        true
    }
}
