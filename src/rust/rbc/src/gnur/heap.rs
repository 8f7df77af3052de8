//! R's memory, as the `gnur` crate sees it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use diagnostic::{Error, Result};
use gnur::{Cell, Cells, Characters, Elements, Heap, Kind, Snippet, Unreadable, Value};
use rustc_hash::FxHashMap;

use crate::r::{self, Element, Logical, Owned, Sexp, SexpType, call_package, ffi, guarded};

/// Protects all that it makes until it is dropped. What it reads belongs to an entry's arguments.
pub struct RHeap {
    /// Where the operands that are values are evaluated.
    environment: Sexp,
    /// Lists that hold what has been made, and how much of the last is in use. An `Owned` for each
    /// value would cost more than making it.
    shelves: RefCell<(Vec<Owned>, usize)>,
    symbols: RefCell<FxHashMap<Box<str>, Value>>,
    /// The code vectors of the bytecode objects that R has unpacked.
    code_vectors: RefCell<FxHashMap<Sexp, Sexp>>,
    is_utf8: OnceCell<bool>,
    /// Finding it takes longer than making a small code object.
    namespace: OnceCell<Sexp>,
}

const FIRST_SHELF: usize = 64;
/// The collector scans a whole list when one element has changed.
const LARGEST_SHELF: usize = 1 << 14;

const CE_LATIN1: i32 = 2;

impl RHeap {
    pub fn new(environment: Sexp) -> Self {
        Self {
            environment,
            shelves: RefCell::default(),
            symbols: RefCell::default(),
            code_vectors: RefCell::default(),
            is_utf8: OnceCell::new(),
            namespace: OnceCell::new(),
        }
    }

    /// Parses each string in `operands`, a list, then evaluates those that `are_values`.
    pub fn read_operands(
        &self,
        operands: Sexp,
        are_values: Sexp,
    ) -> Result<Result<Vec<Value>, Unreadable>> {
        let arguments = [operands, are_values, self.environment];
        let read = self.keep(|| call_package("read_operands", &arguments))?;
        Ok(match (read.field("failed")?, read.field("message")?) {
            (Some(index), Some(message)) => Err(Unreadable {
                index: index.number()?.unwrap_or(1.0) as usize - 1,
                message: message.text()?.unwrap_or_default().into_owned(),
            }),
            _ => Ok(read.items().map(Value::from).collect()),
        })
    }

    pub fn keep<T: AsRef<Sexp>>(&self, make: impl FnOnce() -> Result<T>) -> Result<Sexp> {
        let (shelves, used) = &mut *self.shelves.borrow_mut();
        let room = shelves.last().map_or(0, |shelf| shelf.length());
        if *used == room {
            let room = (room * 4).clamp(FIRST_SHELF, LARGEST_SHELF);
            shelves.push(r::allocate(SexpType::VECSXP, room)?.own());
            *used = 0;
        }
        let made = *make()?.as_ref();
        // SAFETY: The last shelf has room at `used`.
        unsafe { ffi::SET_VECTOR_ELT(*shelves[shelves.len() - 1], *used as isize, made) };
        *used += 1;
        Ok(made)
    }

    fn slice<T: Element>(&self, vector: Sexp) -> Result<&[T]> {
        let elements = vector.slice::<T>()?.unwrap_or_default();
        // SAFETY: Every value that the heap sees lives as long as it does.
        Ok(unsafe { std::slice::from_raw_parts(elements.as_ptr(), elements.len()) })
    }

    fn characters(&self, strings: Sexp, index: usize) -> Result<Characters> {
        // SAFETY: `index` is inside this character vector, which keeps its elements alive.
        unsafe {
            let element = Sexp::from_word(guarded(ffi::STRING_ELT, [strings.word(), index])?);
            let bytes = std::slice::from_raw_parts(ffi::R_CHAR(element).cast(), element.length());
            let encoding = ffi::Rf_getCharCE(element);
            Ok(match std::str::from_utf8(bytes) {
                _ if element == ffi::R_NaString => Characters::Missing,
                _ if encoding == CE_LATIN1 => Characters::Text(element.characters()?.into_owned()),
                Ok(text)
                    if text.is_ascii() || encoding == ffi::CE_UTF8 as i32 || self.is_utf8() =>
                {
                    Characters::Text(text.to_owned())
                }
                _ => Characters::Bytes(bytes.to_vec()),
            })
        }
    }

    /// Has R unpack `bytecode`, and with it all the promise code inside.
    fn note_code_vectors(&self, bytecode: Sexp) -> Result<()> {
        let unpacked = self.keep(|| call_package("unpack_bytecode", &[bytecode]))?;
        let mut waiting = vec![(bytecode, unpacked)];
        while let Some((bytecode, unpacked)) = waiting.pop() {
            let (Some(code), Some(copies)) = (unpacked.item(1), unpacked.item(2)) else {
                return Err(Error::verify("R could not unpack this bytecode"));
            };
            self.code_vectors.borrow_mut().insert(bytecode, code);
            let constants = constants_of(bytecode).items().zip(copies.items());
            waiting.extend(constants.filter(|(constant, _)| constant.kind() == SexpType::BCODESXP));
        }
        Ok(())
    }
}

/// A bytecode object's own list of constants, where R's unpacking gives copies. `NULL` for anything
/// else.
pub fn constants_of(bytecode: Sexp) -> Sexp {
    match bytecode.kind() {
        // SAFETY: A bytecode object is a cons cell of its code and its constants.
        SexpType::BCODESXP => unsafe { ffi::CDR(bytecode) },
        _ => Sexp::null(),
    }
}

impl From<Sexp> for Value {
    fn from(sexp: Sexp) -> Self {
        Self(sexp.word())
    }
}

impl From<Value> for Sexp {
    fn from(value: Value) -> Self {
        // SAFETY: A `Value` is made only from a `Sexp`, and does not outlive its heap's entry.
        unsafe { Sexp::from_word(value.0) }
    }
}

impl Heap for RHeap {
    fn kind(&self, value: Value) -> Kind {
        let sexp = Sexp::from(value);
        match sexp.kind() {
            SexpType::NILSXP => Kind::Null,
            SexpType::SYMSXP if sexp == ffi::R_MissingArg => Kind::Empty,
            SexpType::SYMSXP => Kind::Symbol,
            SexpType::LANGSXP => Kind::Call,
            SexpType::LISTSXP => Kind::Pairlist,
            SexpType::BCODESXP => Kind::Bytecode,
            // SAFETY: A `Sexp` is a live value.
            _ if unsafe { ffi::Rf_isS4(sexp) } != 0 => Kind::Other,
            SexpType::VECSXP => Kind::List,
            SexpType::EXPRSXP => Kind::Expression,
            SexpType::LGLSXP | SexpType::INTSXP | SexpType::REALSXP | SexpType::CPLXSXP => {
                Kind::Atomic
            }
            SexpType::STRSXP | SexpType::RAWSXP => Kind::Atomic,
            _ => Kind::Other,
        }
    }

    fn type_name(&self, value: Value) -> Result<String> {
        let name = call_package("typeof", &[value.into()])?;
        Ok(name.text()?.unwrap_or_default().into_owned())
    }

    fn length(&self, value: Value) -> usize {
        Sexp::from(value).length()
    }

    fn inherits(&self, value: Value, class: &str) -> Result<bool> {
        let classes = Sexp::from(value).attribute(ffi::R_ClassSymbol);
        Ok(classes.string_at(0)?.as_deref() == Some(class))
    }

    fn attributes(&self, value: Value) -> Result<Vec<(String, Value)>> {
        let all = self.keep(|| {
            r::call(
                crate::symbol!("attributes")?,
                &[value.into()],
                ffi::R_BaseEnv,
            )
        })?;
        let names = all.attribute(ffi::R_NamesSymbol);
        let name = |index| Ok::<_, Error>(names.string_at(index)?.unwrap_or_default().into_owned());
        all.items()
            .enumerate()
            .map(|(index, item)| Ok((name(index)?, item.into())))
            .collect()
    }

    fn name(&self, symbol: Value) -> Result<Cow<'_, str>> {
        assert_eq!(Sexp::from(symbol).kind(), SexpType::SYMSXP);
        // SAFETY: A symbol's name is a CHARSXP that is never collected.
        unsafe { ffi::PRINTNAME(symbol.into()).characters() }
    }

    fn cells(&self, value: Value) -> Cells {
        let cell = |(tag, value): (Sexp, Sexp)| Cell {
            tag: (tag.kind() == SexpType::SYMSXP).then(|| tag.into()),
            value: value.into(),
        };
        Sexp::from(value).cells().map(cell).collect()
    }

    fn items(&self, value: Value) -> Vec<Value> {
        Sexp::from(value).items().map(Value::from).collect()
    }

    fn elements(&self, value: Value) -> Result<Option<Elements<'_>>> {
        let vector = Sexp::from(value);
        Ok(Some(match vector.kind() {
            SexpType::LGLSXP => Elements::Logical(
                self.slice::<Logical>(vector)?
                    .iter()
                    .map(|it| it.0)
                    .collect(),
            ),
            SexpType::INTSXP => Elements::Integer(self.slice(vector)?),
            SexpType::REALSXP => Elements::Double(self.slice(vector)?),
            SexpType::CPLXSXP => Elements::Complex(self.slice(vector)?),
            SexpType::RAWSXP => Elements::Raw(self.slice(vector)?),
            SexpType::STRSXP => {
                let strings = (0..vector.length()).map(|index| self.characters(vector, index));
                Elements::Strings(strings.collect::<Result<_>>()?)
            }
            _ => return Ok(None),
        }))
    }

    fn unpack(&self, bytecode: Value) -> Result<(&[i32], Vec<Value>)> {
        let bytecode = Sexp::from(bytecode);
        if constants_of(bytecode).kind() != SexpType::VECSXP {
            return Err(Error::verify(
                "the constants of this bytecode are not a list",
            ));
        }
        if !self.code_vectors.borrow().contains_key(&bytecode) {
            self.note_code_vectors(bytecode)?;
        }
        let code = self.code_vectors.borrow()[&bytecode];
        Ok((self.slice(code)?, self.items(constants_of(bytecode).into())))
    }

    fn null(&self) -> Value {
        Sexp::null().into()
    }

    fn empty(&self) -> Value {
        ffi::R_MissingArg.into()
    }

    fn symbol(&self, name: &str) -> Result<Value> {
        if let Some(&known) = self.symbols.borrow().get(name) {
            return Ok(known);
        }
        if name.is_empty() {
            return Err(Error::syntax("a name cannot be empty"));
        }
        let symbol = r::symbol(name)?.into();
        self.symbols.borrow_mut().insert(name.into(), symbol);
        Ok(symbol)
    }

    fn call(&self, function: Value, arguments: &[Cell]) -> Result<Value> {
        let call = self.keep(|| r::allocate(SexpType::LANGSXP, 1 + arguments.len()))?;
        let mut cell = call;
        // SAFETY: The call is new, and has a cell for the function and for each argument.
        unsafe {
            ffi::SETCAR(cell, function.into());
            for argument in arguments {
                cell = ffi::CDR(cell);
                ffi::SETCAR(cell, argument.value.into());
                if let Some(tag) = argument.tag {
                    ffi::SET_TAG(cell, tag.into());
                }
            }
        }
        Ok(call.into())
    }

    fn list(&self, items: &[Value]) -> Result<Value> {
        let list = self.keep(|| r::allocate(SexpType::VECSXP, items.len()))?;
        for (&item, index) in items.iter().zip(0..) {
            // SAFETY: The index is inside the list.
            unsafe { ffi::SET_VECTOR_ELT(list, index, item.into()) };
        }
        Ok(list.into())
    }

    fn logical(&self, value: bool) -> Result<Value> {
        self.keep(|| r::bare_scalar(Logical::from(value)))
            .map(Value::from)
    }

    fn integers(&self, values: &[i32]) -> Result<Value> {
        let made = match *values {
            [only] => self.keep(|| r::bare_scalar(only)),
            _ => self.keep(|| r::vector(values.iter().copied())),
        };
        made.map(Value::from)
    }

    fn double(&self, value: f64) -> Result<Value> {
        self.keep(|| r::bare_scalar(value)).map(Value::from)
    }

    fn strings(&self, texts: &[&str]) -> Result<Value> {
        let strings = self.keep(|| r::allocate(SexpType::STRSXP, texts.len()))?;
        for (text, index) in texts.iter().zip(0..) {
            // SAFETY: The index is inside the vector, and the element is a CHARSXP.
            unsafe { ffi::SET_STRING_ELT(strings, index, r::characters(text)?) };
        }
        Ok(strings.into())
    }

    fn set_class(&self, value: Value, class: &str) -> Result<()> {
        r::set_class(value.into(), &[class])
    }

    fn bytecode(&self, words: &[i32], constants: &[Value]) -> Result<Value> {
        let parts = [self.integers(words)?.into(), self.list(constants)?.into()];
        let namespace = self
            .namespace
            .get()
            .copied()
            .map_or_else(r::namespace, Ok)?;
        self.namespace.get_or_init(|| namespace);
        self.keep(|| r::call(crate::symbol!("make_bytecode")?, &parts, namespace))
            .map(Value::from)
    }

    fn number(&self, text: &str) -> f64 {
        crate::machine::read_number(text)
    }

    fn read(&self, snippets: &[Snippet]) -> Result<Result<Vec<Value>, Unreadable>> {
        let texts = r::strings(snippets.iter().map(|snippet| &snippet.text))?;
        let are_values = r::vector(
            snippets
                .iter()
                .map(|snippet| Logical::from(snippet.is_value)),
        )?;
        self.read_operands(*texts, *are_values)
    }

    fn is_utf8(&self) -> bool {
        let ask = || {
            call_package("l10n_info", &[])
                .ok()?
                .field("UTF-8")
                .ok()??
                .flag("UTF-8")
                .ok()
        };
        *self.is_utf8.get_or_init(|| ask().unwrap_or(false))
    }
}

impl Element for [f64; 2] {
    const TYPE: SexpType = SexpType::CPLXSXP;
}
