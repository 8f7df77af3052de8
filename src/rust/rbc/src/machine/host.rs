//! R, as the host of a program that works on its values.

use std::ffi::c_int;

use diagnostic::{Error, Result};
use machine::dynamic::{Binding, Host};
use machine::ops::r::{Routines, Value};
use machine::{ConstantId, Program};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::notation::attempt;
use super::object::{self, is_bare};
use crate::r::{self, Logical, Owned, Sexp, SexpType, ffi};

/// The caller protects the program's object and the environment.
pub struct RHost<'a> {
    program: &'a Program,
    constants: Sexp,
    constant_count: u32,
    envir: Sexp,
    /// The values that are numbered after the constants, and the places among them that are free.
    held: Vec<Option<Owned>>,
    free: Vec<usize>,
    symbols: FxHashMap<ConstantId, Sexp>,
}

impl<'a> RHost<'a> {
    pub fn new(program: &'a Program, object: Sexp, envir: Sexp) -> Self {
        Self {
            program,
            constants: object::constants(object),
            constant_count: program.constants().len() as u32,
            envir,
            held: Vec::new(),
            free: Vec::new(),
            symbols: FxHashMap::default(),
        }
    }

    /// A scalar is new, and nothing protects it yet.
    pub fn to_r(&self, value: Value) -> Result<Sexp> {
        match value {
            Value::Logical(truth) => r::bare_scalar(Logical(truth)),
            Value::Integer(number) => r::bare_scalar(number),
            Value::Double(number) => r::bare_scalar(number),
            Value::Other(number) => {
                let found = match number.checked_sub(self.constant_count) {
                    None => self.constants.item(number as usize),
                    Some(place) => self
                        .held
                        .get(place as usize)
                        .and_then(|it| it.as_deref().copied()),
                };
                found.ok_or_else(|| Error::internal("the machine has lost a value"))
            }
        }
    }

    pub fn adopt(&mut self, value: Sexp) -> Result<Value> {
        let scalar = match value.kind() {
            SexpType::LGLSXP => value.scalar()?.map(|Logical(truth)| Value::Logical(truth)),
            SexpType::INTSXP => value.scalar()?.map(Value::Integer),
            _ => value.scalar()?.map(Value::Double),
        };
        Ok(scalar.filter(|_| is_bare(value)).unwrap_or_else(|| {
            let place = self.free.pop().unwrap_or(self.held.len());
            self.held.resize(self.held.len().max(place + 1), None);
            self.held[place] = Some(value.own());
            Value::Other(self.constant_count + place as u32)
        }))
    }

    fn symbol(&mut self, name: ConstantId) -> Result<Sexp> {
        if let Some(&symbol) = self.symbols.get(&name) {
            return Ok(symbol);
        }
        r::symbol(self.program.name(name)).inspect(|&symbol| _ = self.symbols.insert(name, symbol))
    }

    fn look_up(&mut self, name: ConstantId) -> Result<Variable> {
        let (mut is_bound, mut is_plain): (c_int, c_int) = (0, 0);
        let arguments = [
            self.symbol(name)?.word(),
            self.envir.word(),
            &raw mut is_bound as usize,
            &raw mut is_plain as usize,
        ];
        // SAFETY: The function takes a symbol, an environment and the addresses of two ints. It
        // returns a null pointer, or a value that its binding protects.
        let value = unsafe {
            let word = r::guarded(ffi::rbc_inspect_variable, arguments)?;
            (word != 0).then(|| Sexp::from_word(word))
        };
        Ok(Variable {
            value,
            is_bound: is_bound != 0,
            is_plain: is_plain != 0,
        })
    }

    #[cold]
    fn not_found(&self, name: ConstantId) -> Result<Error> {
        let (name, known) = (
            self.program.name(name),
            r::call_package("visible_names", &[self.envir])?,
        );
        let known: Result<Vec<_>> = (0..known.length())
            .map(|index| known.string_at(index))
            .collect();
        Ok(Error::runtime(format!("object '{name}' not found"))
            .suggest(name, known?.iter().flatten().map(|it| &**it)))
    }
}

struct Variable {
    value: Option<Sexp>,
    is_bound: bool,
    is_plain: bool,
}

impl Host for RHost<'_> {
    fn routines(&self) -> Routines {
        Routines {
            power: ffi::R_pow,
            modulo: ffi::rbc_modulo,
            quotient: ffi::rbc_quotient,
        }
    }

    fn inspect(&mut self, name: ConstantId) -> Result<Binding> {
        let Variable {
            value, is_plain, ..
        } = self.look_up(name)?;
        Ok(Binding {
            value: value.map(|value| self.adopt(value)).transpose()?,
            is_plain,
        })
    }

    fn load(&mut self, name: ConstantId) -> Result<Value> {
        if !self.look_up(name)?.is_bound {
            return Err(self.not_found(name)?);
        }
        let value = r::eval(self.symbol(name)?, self.envir)?;
        self.adopt(*value)
    }

    fn store(&mut self, name: ConstantId, value: Value, is_plain: bool) -> Result<()> {
        let (symbol, value) = (self.symbol(name)?, self.to_r(value)?.own());
        if is_plain {
            return r::assign(symbol, *value, self.envir);
        }
        let arguments = [r::string(self.program.name(name))?, value];
        attempt(
            "try_assign",
            &[*arguments[0], *arguments[1], self.envir],
            Error::runtime,
        )
        .map(drop)
    }

    fn apply(&mut self, function: &'static str, arguments: &[Value]) -> Result<Value> {
        let owned = arguments
            .iter()
            .map(|&argument| self.to_r(argument).map(Sexp::own));
        let owned: SmallVec<[_; 2]> = owned.collect::<Result<_>>()?;
        let arguments: SmallVec<[_; 2]> = owned.iter().map(|argument| **argument).collect();
        // Arithmetic on bare numbers may warn but cannot fail, so it needs no handler.
        let is_numbers = |&it: &Sexp| {
            matches!(
                it.kind(),
                SexpType::LGLSXP | SexpType::INTSXP | SexpType::REALSXP
            ) && is_bare(it)
        };
        let result = match arguments.iter().all(is_numbers) {
            true => r::call(r::symbol(function)?, &arguments, ffi::R_BaseEnv)?,
            false => attempt(
                "try_base",
                &[*r::string(function)?, *r::list(arguments)?, self.envir],
                Error::wrong_type,
            )?,
        };
        self.adopt(*result)
    }

    fn test(&mut self, condition: Value) -> Result<bool> {
        let error: fn(String) -> Error = if matches!(condition, Value::Other(_)) {
            Error::wrong_type
        } else {
            Error::runtime
        };
        attempt("try_condition", &[*self.to_r(condition)?.own()], error)?.flag("condition")
    }

    fn print(&mut self, value: Value) -> Result<()> {
        let print = r::eval(crate::symbol!("print")?, ffi::R_BaseEnv)?;
        r::call(*print, &[*self.to_r(value)?.own()], self.envir).map(drop)
    }

    fn poll(&mut self) -> Result<()> {
        r::check_interrupt()
    }

    fn held(&self) -> usize {
        self.held.len() - self.free.len()
    }

    fn collect(&mut self, live: &mut dyn Iterator<Item = Value>) {
        let mut kept = vec![None; self.held.len()];
        for value in live {
            if let Value::Other(number) = value
                && let Some(place) = number
                    .checked_sub(self.constant_count)
                    .map(|place| place as usize)
                && let Some(owned) = self.held.get_mut(place).and_then(Option::take)
            {
                kept[place] = Some(owned);
            }
        }
        kept.truncate(
            kept.iter()
                .rposition(Option::is_some)
                .map_or(0, |last| last + 1),
        );
        self.free = (0..kept.len())
            .rev()
            .filter(|&place| kept[place].is_none())
            .collect();
        self.held = kept;
    }
}
