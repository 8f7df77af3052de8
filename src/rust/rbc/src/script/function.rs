//! A script's functions as R functions.

use std::cell::Cell;

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use machine::ops::c::Word;
use machine::typed::{Array, Elements, Instance, Value};
use machine::{Declarations, Function, FunctionId, GlobalId, Options, Scalar, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Session;
use super::from_r::Reader;
use super::misfit::Misfit;
use super::numbers::plain_word;
use super::to_r::{Purpose, Writer};
use crate::r::{self, Logical, NA_INTEGER, Owned, Sexp, Unboxed, enter, ffi};

extendr_module! {
    mod function;
    fn load_script;
    fn find_function;
}

/// A script whose top level has run. It sits behind an external pointer that keeps a list of the
/// program, the environment of its inputs, the engine and the session's scope.
struct Loaded {
    instance: Instance,
    session: Session,
    options: Options,
    /// The globals that can keep an object alive.
    holders: Vec<GlobalId>,
    /// Whether a call is running, whose frames may hold objects too.
    is_running: Cell<bool>,
}

/// Runs the top level, and gives the pointer.
#[extendr]
fn load_script(program: Sexp, envir: Sexp, engine: Sexp) -> Robj {
    r::reply(|| {
        let inputs = copy_inputs(program, envir)?;
        let kept = r::list([program, *inputs, engine, Sexp::null()])?;
        r::external(Loaded::new(*kept)?, *kept)
    })
}

/// A saved function must start from the same values, whatever has become of `envir`.
fn copy_inputs(program: Sexp, envir: Sexp) -> Result<Owned> {
    let envir = crate::machine::environment(envir)?;
    let program = crate::machine::program(program)?;
    let globals = &program.declarations().globals;
    let inputs: Vec<_> = globals.iter().filter(|global| global.is_input).collect();
    let names = r::strings(inputs.iter().map(|global| &global.name))?;
    r::call_package("copy_variables", &[*names, envir])
}

/// The number of the function `name`, the names of its parameters, and whether it is `void`.
#[extendr]
fn find_function(program: Sexp, name: Sexp) -> Robj {
    r::reply(|| {
        let program = crate::machine::program(program)?;
        let numbered = (0..).zip(&program.declarations().functions).skip(1);
        let (numbers, functions): (Vec<i32>, Vec<_>) = numbered
            .filter(|(_, it)| !script::is_specialised(&it.name))
            .unzip();
        let index = match name.text()? {
            Some(name) => functions
                .iter()
                .position(|it| it.name == name)
                .ok_or_else(|| {
                    let error = Error::wrong_type(format!("the program has no function `{name}`"));
                    error.suggest(&name, functions.iter().map(|it| &*it.name))
                })?,
            None if name.is_null() && functions.len() == 1 => 0,
            None => {
                let names: Vec<_> = functions.iter().take(10).map(|it| &*it.name).collect();
                let error = "`name` must be the name of one of the script's functions";
                return Err(Error::wrong_type(error).note(match &names[..] {
                    [] => "it has none".into(),
                    names => format!("they include {}", names.join(", ")),
                }));
            }
        };
        let parameters = functions[index].params().iter();
        r::record([
            ("number", r::scalar(numbers[index])?),
            ("parameters", r::strings(parameters.map(|it| &it.name))?),
            (
                "is_void",
                r::scalar(Logical::from(functions[index].result == Type::Void))?,
            ),
        ])
    })
}

/// `arguments` is a list.
#[unsafe(no_mangle)]
extern "C" fn rbc_call_script(pointer: Sexp, function: Sexp, arguments: Sexp) -> Sexp {
    enter(|| {
        call(
            pointer,
            function,
            &arguments.items().collect::<SmallVec<[Sexp; 8]>>(),
        )
    })
}

/// The same for up to four arguments, padded with `NULL`. Making a list is a fifth of a short call.
#[unsafe(no_mangle)]
extern "C" fn rbc_call_script_4(
    pointer: Sexp,
    function: Sexp,
    a: Sexp,
    b: Sexp,
    c: Sexp,
    d: Sexp,
) -> Sexp {
    enter(|| call(pointer, function, &[a, b, c, d]))
}

#[inline(always)]
fn call(pointer: Sexp, function: Sexp, arguments: &[Sexp]) -> Result<Sexp> {
    let loaded = match pointer.external::<Loaded>() {
        Some(loaded) => loaded,
        None => reload(&pointer)?,
    };
    let function = function.plain_scalar::<i32>().ok_or_else(damaged)?;
    loaded.call(FunctionId(function as u32), arguments)
}

/// A pointer is empty once it has been serialised.
#[cold]
fn reload(pointer: &Sexp) -> Result<&Loaded> {
    pointer.refill(Loaded::new(pointer.kept().ok_or_else(damaged)?)?)?;
    pointer.external().ok_or_else(damaged)
}

#[cold]
fn damaged() -> Error {
    Error::verify("this function is damaged: make it again with as.function()")
}

impl Loaded {
    fn new(kept: Sexp) -> Result<Self> {
        let [program, envir, engine, _] = kept
            .items()
            .collect::<Vec<_>>()
            .try_into()
            .map_err(|_| damaged())?;
        let envir = crate::machine::environment(envir)?;
        let options = Options {
            engine: crate::machine::engine(engine)?,
            stack_limit: None,
        };
        let instance = Instance::new(crate::machine::program(program)?)?;
        let mut session = Session::start(program, &instance, envir)?;
        // A linked function often refers to this very function. The collector can free that cycle
        // only if it is held from the pointer, and not from a root.
        if let Some(scope) = session.scope_protection.take() {
            // SAFETY: The list has four elements, and only the pointer refers to it.
            unsafe { ffi::SET_VECTOR_ELT(kept, 3, *scope) };
        }
        if let Err(error) =
            instance.call(FunctionId::TOP_LEVEL, &[], &session, options, |_, _| Ok(()))
        {
            return session.finish().and(Err(error));
        }
        let holders = holders(session.declarations());
        let loaded = Self {
            instance,
            session,
            options,
            holders,
            is_running: Cell::new(false),
        };
        loaded.sweep()?;
        Ok(loaded)
    }

    #[inline(always)]
    fn call(&self, id: FunctionId, arguments: &[Sexp]) -> Result<Sexp> {
        let is_inner = self.is_running.replace(true);
        let argument = |index: usize, ty| plain_word(*arguments.get(index)?, ty);
        let (instance, session) = (&self.instance, &self.session);
        // SAFETY: `plain_word` gives words of the type that it is asked for.
        let result = match unsafe { instance.call_on_numbers(id, argument, session, self.options) }
        {
            Some(Ok((ty, word))) => match unboxed(ty, word) {
                Some(number) if is_inner || !session.objects.needs_sweep() => {
                    self.leave(is_inner);
                    return Ok(number.into());
                }
                _ => self.number(id, ty, word),
            },
            Some(Err(error)) => Err(error),
            None => self.run(id, arguments),
        };
        self.leave(is_inner);
        if is_inner || !session.objects.needs_sweep() {
            return result;
        }
        let _protection = result.as_ref().ok().map(|value| value.own());
        self.sweep().and(result)
    }

    #[inline(always)]
    fn leave(&self, is_inner: bool) {
        self.is_running.set(is_inner);
        crate::machine::note_native_run(self.instance.ran_natively());
    }

    #[inline(never)]
    fn number(&self, id: FunctionId, ty: Type, word: u64) -> Result<Sexp> {
        let number = Scalar::from_word(ty, word).ok_or_else(damaged)?;
        let function = &self.session.declarations().functions[id.index()];
        self.result(function, ty, &Value::Scalar(number))
    }

    #[inline(never)]
    fn run(&self, id: FunctionId, arguments: &[Sexp]) -> Result<Sexp> {
        let function = self
            .session
            .declarations()
            .functions
            .get(id.index())
            .ok_or_else(damaged)?;
        // SAFETY: `.Call` protects the arguments. The calling function's frame refers to each, so R
        // copies one before it changes it through any other variable.
        let reader = unsafe { Reader::lending(&self.session) };
        let mut values = SmallVec::<[Value; 4]>::new();
        for (parameter, &argument) in function.params().iter().zip(arguments) {
            let value = reader.read(argument, parameter.ty);
            let refuse = |it: Misfit| within(function, it.about("argument", &parameter.name));
            values.push(value.map_err(refuse)?);
        }
        self.instance
            .call(id, &values, &self.session, self.options, |ty, value| {
                self.result(function, ty, &value)
            })
    }

    fn result(&self, function: &Function, ty: Type, value: &Value) -> Result<Sexp> {
        let written = Writer::new(&self.session, Purpose::Result).write(ty, value);
        let refuse = |it: Misfit| within(function, it.about("the result of", &function.name));
        written.map_err(refuse)
    }

    /// Between calls, only the globals can reach an object.
    fn sweep(&self) -> Result<()> {
        let mut reachable = FxHashSet::default();
        for &global in &self.holders {
            self.instance
                .global(global, |value| find_objects(&value, &mut reachable))?;
        }
        self.session.objects.sweep(&reachable)
    }
}

/// A result that C can box.
#[inline]
fn unboxed(ty: Type, word: u64) -> Option<Unboxed> {
    match (ty, i32::from_word(word)) {
        (Type::Double, _) => Some(Unboxed::Double(f64::from_word(word))),
        (Type::Int, number) if number != NA_INTEGER => Some(Unboxed::Integer(number)),
        _ => None,
    }
}

fn within(function: &Function, mut error: Error) -> Error {
    error.call_stack.push(function.name.clone());
    error
}

fn holders(declared: &Declarations) -> Vec<GlobalId> {
    let holds = |ty, structs: &[bool]| match declared.as_array(ty).map_or(ty, |array| array.element)
    {
        Type::Struct(id) => structs[id.index()],
        other => matches!(other, Type::Object(_)),
    };
    let mut structs = Vec::new();
    for declaration in &declared.structs {
        structs.push(
            declaration
                .fields
                .iter()
                .any(|field| holds(field.ty, &structs)),
        );
    }
    let globals = (0..).map(GlobalId).zip(&declared.globals);
    globals
        .filter(|(_, global)| holds(global.ty, &structs))
        .map(|(id, _)| id)
        .collect()
}

fn find_objects(value: &Value, found: &mut FxHashSet<u64>) {
    match value {
        Value::Object(handle) => drop(found.insert(*handle)),
        Value::Struct(parts)
        | Value::Array(Array {
            elements: Elements::Values(parts),
            ..
        }) => {
            parts.iter().for_each(|part| find_objects(part, found));
        }
        _ => {}
    }
}
