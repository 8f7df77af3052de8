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
    /// A list of the values that are numbered after the constants, and its free places.
    held: Option<Owned>,
    free: Vec<usize>,
    functions: FxHashMap<&'static str, Sexp>,
    symbols: FxHashMap<ConstantId, Sexp>,
}

impl<'a> RHost<'a> {
    pub fn new(program: &'a Program, object: Sexp, envir: Sexp) -> Self {
        Self {
            program,
            constants: object::constants(object),
            constant_count: program.constants().len() as u32,
            envir,
            held: None,
            functions: FxHashMap::default(),
            free: Vec::new(),
            symbols: FxHashMap::default(),
        }
    }

    /// A scalar is new, and nothing protects it yet.
    pub fn to_r(&self, value: Value) -> Result<Sexp> {
        let Value::Other(number) = value else {
            return scalar(value);
        };
        let found = match number.checked_sub(self.constant_count) {
            None => self.constants.item(number as usize),
            Some(place) => self
                .held
                .as_ref()
                .and_then(|held| held.item(place as usize)),
        };
        found.ok_or_else(lost_value)
    }

    pub fn adopt(&mut self, value: Sexp) -> Result<Value> {
        let scalar = match value.kind() {
            SexpType::LGLSXP => value.scalar()?.map(|Logical(truth)| Value::Logical(truth)),
            SexpType::INTSXP => value.scalar()?.map(Value::Integer),
            _ => value.scalar()?.map(Value::Double),
        };
        match scalar.filter(|_| is_bare(value)) {
            Some(scalar) => Ok(scalar),
            None => self
                .hold(value)
                .map(|place| Value::Other(self.constant_count + place as u32)),
        }
    }

    /// The caller protects `value`.
    fn hold(&mut self, value: Sexp) -> Result<usize> {
        const FIRST_PLACES: usize = 16;
        if self.free.is_empty() {
            let (places, old) = (self.places(), self.held.clone());
            let item = |place| {
                old.as_ref()
                    .and_then(|old| old.item(place))
                    .unwrap_or(Sexp::null())
            };
            self.held = Some(r::list((0..2 * places + FIRST_PLACES).map(item))?);
            self.free.extend((places..self.places()).rev());
        }
        let place = self.free.pop().expect("the list has grown");
        self.put(place, value);
        Ok(place)
    }

    fn places(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.length())
    }

    fn put(&self, place: usize, value: Sexp) {
        if let Some(held) = self.held.as_ref().filter(|held| place < held.length()) {
            // SAFETY: The place is inside the list, which only this host sees.
            unsafe { ffi::SET_VECTOR_ELT(**held, place as isize, value) };
        }
    }

    fn symbol(&mut self, name: ConstantId) -> Result<Sexp> {
        if let Some(&symbol) = self.symbols.get(&name) {
            return Ok(symbol);
        }
        r::symbol(self.program.name(name)).inspect(|&symbol| _ = self.symbols.insert(name, symbol))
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

/// A value that the machine holds by itself, as a new vector that nothing protects yet.
pub fn scalar(value: Value) -> Result<Sexp> {
    match value {
        Value::Logical(truth) => r::bare_scalar(Logical(truth)),
        Value::Integer(number) => r::bare_scalar(number),
        Value::Double(number) => r::bare_scalar(number),
        Value::Other(_) => Err(lost_value()),
    }
}

fn lost_value() -> Error {
    Error::internal("the machine has lost a value")
}

pub struct Variable {
    pub value: Option<Sexp>,
    is_bound: bool,
    is_plain: bool,
}

impl Variable {
    pub fn look_up(symbol: Sexp, envir: Sexp) -> Result<Self> {
        let (mut is_bound, mut is_plain): (c_int, c_int) = (0, 0);
        let arguments = [
            symbol.word(),
            envir.word(),
            &raw mut is_bound as usize,
            &raw mut is_plain as usize,
        ];
        // SAFETY: The function takes a symbol, an environment and the addresses of two ints. It
        // returns a null pointer, or a value that its binding protects.
        let value = unsafe {
            let word = r::guarded(ffi::rbc_inspect_variable, arguments)?;
            (word != 0).then(|| Sexp::from_word(word))
        };
        Ok(Self {
            value,
            is_bound: is_bound != 0,
            is_plain: is_plain != 0,
        })
    }
}

/// As R's `assign()`, but a refusal is one of rbc's errors.
pub fn assign(symbol: Sexp, value: Sexp, envir: Sexp) -> Result<()> {
    let is_plain = Variable::look_up(symbol, envir)?.is_plain;
    write_variable(symbol, value, envir, is_plain)
}

#[inline]
fn write_variable(symbol: Sexp, value: Sexp, envir: Sexp, is_plain: bool) -> Result<()> {
    match is_plain {
        true => r::assign(symbol, value, envir),
        false => attempt("try_assign", &[symbol, value, envir], Error::runtime).map(drop),
    }
}

/// R warns of some powers of minus infinity, so those are left to its own `^`.
extern "C" fn quiet_power(x: f64, y: f64) -> f64 {
    match x {
        f64::NEG_INFINITY => f64::NAN,
        _ => ffi::R_pow(x, y),
    }
}

impl Host for RHost<'_> {
    fn routines(&self) -> Routines {
        Routines {
            power: quiet_power,
            modulo: ffi::rbc_modulo,
            quotient: ffi::rbc_quotient,
            gamma: ffi::Rf_gammafn,
            log_gamma: ffi::Rf_lgammafn,
        }
    }

    fn inspect(&mut self, name: ConstantId) -> Result<Binding> {
        let Variable {
            value, is_plain, ..
        } = Variable::look_up(self.symbol(name)?, self.envir)?;
        Ok(Binding {
            value: value.map(|value| self.adopt(value)).transpose()?,
            is_plain,
        })
    }

    fn load(&mut self, name: ConstantId) -> Result<Value> {
        if !Variable::look_up(self.symbol(name)?, self.envir)?.is_bound {
            return Err(self.not_found(name)?);
        }
        let value = r::eval(self.symbol(name)?, self.envir)?;
        self.adopt(*value)
    }

    fn store(&mut self, name: ConstantId, value: Value, is_plain: bool) -> Result<()> {
        let (symbol, value) = (self.symbol(name)?, self.to_r(value)?.own());
        write_variable(symbol, *value, self.envir, is_plain)
    }

    fn apply(&mut self, function: &'static str, arguments: &[Value]) -> Result<Value> {
        let owned = arguments
            .iter()
            .map(|&argument| self.to_r(argument).map(Sexp::own));
        let owned: SmallVec<[_; 2]> = owned.collect::<Result<_>>()?;
        let arguments: SmallVec<[_; 2]> = owned.iter().map(|argument| **argument).collect();
        let name = match self.functions.get(function) {
            Some(&name) => name,
            None => *self
                .functions
                .entry(function)
                .or_insert(r::symbol(function)?),
        };
        // Arithmetic on vectors of numbers may warn but cannot fail, so it needs no handler.
        let is_vector = |it: &Sexp| {
            let is_numeric = matches!(
                it.kind(),
                SexpType::LGLSXP | SexpType::INTSXP | SexpType::REALSXP
            );
            is_numeric && !it.is_object() && it.attribute(ffi::R_DimSymbol).is_null()
        };
        let result = if arguments.iter().all(is_vector) {
            r::call(name, &arguments, ffi::R_BaseEnv)?
        } else {
            attempt(
                "try_base",
                &[name, *r::list(arguments)?, self.envir],
                Error::wrong_type,
            )?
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

    fn stack_left(&self) -> usize {
        r::stack_left()
    }

    fn held(&self) -> usize {
        self.places() - self.free.len()
    }

    fn collect(&mut self, live: &mut dyn Iterator<Item = Value>) {
        let mut is_live = vec![false; self.places()];
        for value in live {
            if let Value::Other(number) = value
                && let Some(place) = number.checked_sub(self.constant_count)
                && let Some(mark) = is_live.get_mut(place as usize)
            {
                *mark = true;
            }
        }
        self.free = (0..is_live.len())
            .rev()
            .filter(|&place| !is_live[place])
            .collect();
        self.free
            .iter()
            .for_each(|&place| self.put(place, Sexp::null()));
    }
}
