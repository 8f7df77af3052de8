//! R's objects as the IR's builder reads them.

use std::cell::RefCell;

use rir::{Bytecode, Kind, Object, Source};
use rustc_hash::FxHashMap;

use super::code::{object, sexp};
use super::value::Value;
use super::world;
use crate::r::{self, Attempt, Jump, Keeper, Sexp, ffi, kind};

pub struct Reader {
    keeper: Keeper,
    /// The builder cannot fail with a jump, so one waits here until it has finished.
    jump: RefCell<Option<Jump>>,
}

/// R replaces each opcode in bytecode with the address of the code for it.
pub struct Opcodes(FxHashMap<u64, i32>);

impl Opcodes {
    /// `bytecode` has each instruction once, in order.
    pub fn read(bytecode: Sexp) -> Option<Self> {
        let (mut words, mut opcodes) = (threaded_words(bytecode).get(1..)?, FxHashMap::default());
        for op in gnur::Op::ALL.iter() {
            opcodes.insert(*words.first()?, *op as i32);
            words = words.get(op.width() as usize..)?;
        }
        (words.is_empty() && opcodes.len() == gnur::Op::ALL.len()).then_some(Self(opcodes))
    }
}

fn threaded_words(bytecode: Sexp) -> &'static [u64] {
    let code = bytecode.car();
    // SAFETY: A vector's elements are aligned for any type, and these are the words of its integers.
    unsafe { std::slice::from_raw_parts(code.data(), code.length() / 2) }
}

/// The variable, if this is bytecode that does nothing but read it.
#[inline]
pub fn variable_read_by(code: Sexp) -> Option<Sexp> {
    let is_short = code.kind() == kind::BYTECODE && threaded_words(code).len() == 4;
    Some(code.expression()).filter(|source| is_short && source.kind() == kind::SYMBOL)
}

pub fn decode(bytecode: Sexp) -> Option<gnur::Code> {
    let threaded = threaded_words(bytecode);
    let mut words: Vec<_> = threaded.iter().map(|&word| word as i32).collect();
    let mut at = 1;
    while let Some(address) = threaded.get(at) {
        words[at] = *world().opcodes.0.get(address)?;
        at += gnur::Op::from_code(words[at])?.width() as usize;
    }
    gnur::Code::decode(&words).ok()
}

impl Reader {
    pub fn new(keeper: Keeper) -> Self {
        Self {
            keeper,
            jump: RefCell::new(None),
        }
    }

    pub fn finish(self) -> Attempt<()> {
        self.jump.into_inner().map_or(Ok(()), Err)
    }

    fn made(&self, made: Attempt<Sexp>, otherwise: Sexp) -> Object {
        object(made.unwrap_or_else(|jump| {
            self.jump.replace(Some(jump));
            otherwise
        }))
    }
}

impl Source for Reader {
    fn kind(&self, object: Object) -> Kind {
        match sexp(object).kind() {
            kind::SYMBOL => Kind::Symbol,
            kind::CALL => Kind::Call,
            kind::BYTECODE => Kind::Bytecode,
            kind::PROMISE | kind::DOTS => Kind::Promise,
            _ => Kind::Constant,
        }
    }

    fn name(&self, symbol: Object) -> &str {
        let symbol = Some(sexp(symbol)).filter(|symbol| symbol.kind() == kind::SYMBOL);
        symbol
            .and_then(|symbol| str::from_utf8(symbol.print_name().bytes()).ok())
            .unwrap_or("?")
    }

    fn cells(&self, list: Object) -> Vec<(Option<Object>, Object)> {
        let list =
            Some(sexp(list)).filter(|list| matches!(list.kind(), kind::PAIRLIST | kind::CALL));
        let name = |cell: Sexp| (!cell.tag().is_null()).then(|| object(cell.tag()));
        list.into_iter()
            .flat_map(Sexp::cells)
            .map(|cell| (name(cell), object(cell.car())))
            .collect()
    }

    fn integers(&self, object: Object) -> &[i32] {
        if sexp(object).kind() == kind::INTEGER {
            sexp(object).slice()
        } else {
            &[]
        }
    }

    fn as_symbol(&self, string: Object) -> Option<Object> {
        let string = Value::of(sexp(string)).as_string()?;
        let name = str::from_utf8(string.bytes()).ok();
        Some(self.symbol(name.filter(|name| name.is_ascii() && !name.is_empty())?))
    }

    fn as_count(&self, object: Object) -> Option<u32> {
        Value::of(sexp(object)).as_whole()?.try_into().ok()
    }

    fn tail_as_call(&self, call: Object, skipped: usize) -> Object {
        let tail = sexp(call)
            .cells()
            .nth(skipped)
            .expect("the builder has counted the cells");
        let made = r::language(tail.car(), tail.cdr()).and_then(|made| self.keeper.keep(made));
        self.made(made, sexp(call))
    }

    fn bytecode(&self, bytecode: Object) -> Option<Bytecode> {
        let constants = sexp(bytecode).cdr().items();
        let table = |class| {
            let mut last = constants.iter().rev().take(4).copied();
            last.find(|table| table.kind() == kind::INTEGER && table.has_class(class))
                .map(object)
        };
        Some(Bytecode {
            code: decode(sexp(bytecode))?,
            constants: constants.iter().copied().map(object).collect(),
            expressions: table("expressionsIndex"),
            references: table("srcrefsIndex"),
        })
    }

    fn symbol(&self, name: &str) -> Object {
        match name {
            "" => object(ffi::R_MissingArg),
            _ => self.made(r::symbol(name), ffi::R_MissingArg),
        }
    }

    fn null(&self) -> Object {
        object(Sexp::null())
    }

    fn logical(&self, truth: bool) -> Object {
        object(r::logical(truth))
    }

    fn mapping_call(&self) -> Object {
        object(world().parts.mapping_call)
    }

    fn is_strict_internal(&self, name: Object) -> bool {
        sexp(name).tag().kind() == kind::BUILTIN
    }

    fn is_builtin(&self, name: Object) -> bool {
        sexp(name).cdr().kind() == kind::BUILTIN
    }

    fn has_checkpoint(&self, name: Object) -> bool {
        crate::library::LOOPING.contains(&self.name(name))
    }
}
