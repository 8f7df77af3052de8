//! One use of a typed program from R: its linked functions and its objects.

use std::cell::Cell;
use std::rc::Rc;

use diagnostic::{Error, Result, limits};
use machine::typed::{Host, Instance, Value};
use machine::{Declarations, Import, ImportId, Program, Type};
use script::Linked;
use smallvec::SmallVec;

use super::from_r::Reader;
use super::objects::{Objects, Owner};
use super::to_r::{Purpose, Writer};
use crate::r::{self, Owned, Sexp, SexpType};

/// Whoever starts a session protects the program's object and `envir` for as long as it lasts.
pub struct Session {
    program: Rc<Program>,
    object: Sexp,
    pub(super) envir: Sexp,
    /// An environment that binds each linked function to its import's name, and holds the objects.
    scope: Sexp,
    /// Whoever takes this must protect `scope` in another way.
    pub(super) scope_protection: Option<Owned>,
    /// One for each import.
    callees: Vec<Callee>,
    pub(super) objects: Objects,
    /// How many linked calls are running.
    depth: Cell<usize>,
}

/// Functions are called by name, so that R's conditions show a readable call.
enum Callee {
    Function(Sexp),
    New(Sexp),
    Delete,
    Method(Owned),
    Get(Owned),
    Set(Owned),
    Missing,
}

impl Session {
    /// Gives each global that has no initialiser the value of `envir`'s own variable, if any.
    pub fn start(object: Sexp, instance: &Instance, envir: Sexp) -> Result<Self> {
        let program = instance.program().clone();
        let declared = program.declarations();
        let links = object.field("links")?.unwrap_or(Sexp::null());
        let has_classes = !declared.classes.is_empty();
        let scope_protection = (has_classes || !declared.imports.is_empty())
            .then(|| {
                r::call_package(
                    "new_link_scope",
                    &[links, *r::scalar(r::Logical::from(has_classes))?],
                )
            })
            .transpose()?;
        let scope = scope_protection.as_deref().copied().unwrap_or(Sexp::null());

        let names = links.attribute(r::ffi::R_NamesSymbol);
        let names = (0..names.length()).filter_map(|index| names.string_at(index).transpose());
        let names = names.collect::<Result<rustc_hash::FxHashSet<_>>>()?;
        let linked_symbol = |name: &str| names.contains(name).then(|| r::symbol(name)).transpose();
        let callee = |import: &Import| {
            Ok(
                match (
                    Linked::from_import(&import.name),
                    linked_symbol(&import.name)?,
                ) {
                    (Linked::Function(_), Some(name)) => Callee::Function(name),
                    (Linked::New(_), Some(name)) => Callee::New(name),
                    (Linked::Delete(_), _) => Callee::Delete,
                    (Linked::Method(_, method), _) => Callee::Method(r::string(method)?),
                    (Linked::Get(_, field), _) => Callee::Get(r::string(field)?),
                    (Linked::Set(_, field), _) => Callee::Set(r::string(field)?),
                    _ => Callee::Missing,
                },
            )
        };
        let deleters = declared
            .classes
            .iter()
            .map(|class| linked_symbol(&Linked::Delete(class).to_string()));
        let session = Self {
            callees: declared.imports.iter().map(callee).collect::<Result<_>>()?,
            objects: Objects::new(scope, deleters.collect::<Result<_>>()?),
            program,
            object,
            envir,
            scope,
            scope_protection,
            depth: Cell::new(0),
        };
        session.load_globals(instance)?;
        Ok(session)
    }

    /// The result of the top level.
    pub fn to_r(&self, ty: Type, value: &Value) -> Result<Owned> {
        let written = Writer::new(self, Purpose::Outcome).write(ty, value);
        written
            .map(Sexp::own)
            .map_err(|misfit| misfit.about("the script's", "result"))
    }

    /// A value to look at, as a global would be.
    pub fn show(&self, ty: Type, value: &Value) -> Result<Owned> {
        let written = Writer::new(self, Purpose::Global).write(ty, value);
        written
            .map(Sexp::own)
            .map_err(|misfit| misfit.about("the script's", "value"))
    }

    /// Deletes the objects that are left.
    pub fn finish(&self) -> Result<()> {
        self.objects.release_all()
    }

    pub(super) fn declarations(&self) -> &Declarations {
        self.program.declarations()
    }

    fn dispatch(
        &self,
        callee: &Callee,
        import: &Import,
        at: usize,
        arguments: &[Value],
    ) -> Result<Value<'static>> {
        let name = &import.name;
        let (function, receivers) = match (callee, arguments) {
            (Callee::Function(symbol) | Callee::New(symbol), _) => (symbol.own(), 0),
            (Callee::Method(method), [Value::Object(handle), ..]) => {
                (self.method(*handle, **method, name)?, 1)
            }
            (Callee::Get(field), [Value::Object(handle)]) => {
                let name = name.trim_start_matches("get ");
                let value = part(self.objects.get(*handle)?, **field)?;
                let value = Reader::of_field(self).read(*value, import.result);
                return value.map_err(|it| it.about("the field", name));
            }
            (Callee::Set(field), [Value::Object(handle), value])
                if let [_, ty] = import.params[..] =>
            {
                let name = name.trim_start_matches("set ");
                let value = Writer::new(self, Purpose::Result).write(ty, value);
                let value = value.map_err(|it| it.about("the field", name))?.own();
                let arguments = [self.objects.get(*handle)?, **field, *value];
                if r::call_package("set_field", &arguments)?.flag("set_field")? {
                    return Ok(Value::Void);
                }
                return Err(Error::runtime(format!(
                    "`{name}` cannot be assigned: the R object is a plain value"
                ))
                .note("make the object an environment, or an R6 or reference class object"));
            }
            (Callee::Delete, [Value::Object(handle)]) => {
                return self.objects.delete(*handle).map(|()| Value::Void);
            }
            _ => {
                return Err(Error::runtime(format!(
                    "`{name}` is not linked to an R function"
                )));
            }
        };
        let mut given = SmallVec::<[Owned; 4]>::new();
        for (&ty, argument) in import.params.iter().zip(arguments).skip(receivers) {
            let written = Writer::new(self, Purpose::Argument).write(ty, argument);
            given.push(
                written
                    .map_err(|misfit| misfit.about("an argument of", name))?
                    .own(),
            );
        }
        let given: SmallVec<[Sexp; 4]> = given.iter().map(|it| **it).collect();
        let call = r::call_on_values(*function, &given)?;
        let words = [call.word(), self.scope.word(), self.object.word(), at];
        // SAFETY: The function takes a call, an environment, a value and a number, and returns a value.
        let result = unsafe { Sexp::from_word(r::guarded(r::ffi::rbc_call_linked, words)?).own() };
        match (callee, import.result) {
            (Callee::New(_), _) if result.is_null() => {
                Err(Error::runtime(format!("`{name}` gave NULL, not an object")))
            }
            (Callee::New(_), Type::Object(class)) => self
                .objects
                .add(*result, class, Owner::Script)
                .map(Value::Object),
            (_, ty) => Reader::copying(self)
                .read(*result, ty)
                .map_err(|it| it.about("the result of", name)),
        }
    }

    fn method(&self, handle: u64, method: Sexp, name: &str) -> Result<Owned> {
        let found = part(self.objects.get(handle)?, method)?;
        match found.kind() {
            SexpType::CLOSXP | SexpType::BUILTINSXP | SexpType::SPECIALSXP => Ok(found),
            _ => Err(Error::runtime(format!(
                "the R object has no function for `{name}`"
            ))),
        }
    }
}

/// R's `object$name`, but never an element whose name only starts with `name`. `NULL` if it has none.
fn part(object: Sexp, name: Sexp) -> Result<Owned> {
    let is_list = matches!(object.kind(), SexpType::VECSXP | SexpType::LISTSXP);
    // R's `$` refuses a plain vector with a message that does not say whose it is.
    if !is_list && !object.is_object() && object.kind() != SexpType::ENVSXP {
        return Ok(Sexp::null().own());
    }
    if is_list
        && let Some(found) = object
            .field(&name.text()?.unwrap_or_default())?
            .filter(|_| !object.is_object())
    {
        return Ok(found.own());
    }
    match is_list {
        true => r::call_package("exact_part", &[object, name]),
        false => r::call(crate::symbol!("$")?, &[object, name], r::ffi::R_GlobalEnv),
    }
}

impl Host for Session {
    fn poll(&self) -> Result<()> {
        r::check_interrupt()
    }

    fn write(&self, text: &str) -> Result<()> {
        r::print(text)
    }

    fn stack_left(&self) -> usize {
        r::stack_left()
    }

    fn call_linked(
        &self,
        import: ImportId,
        at: usize,
        arguments: &[Value],
    ) -> Result<Value<'static>> {
        limits::LINKED_CALLS.check(self.depth.get() + 1)?;
        if r::stack_left() == 0 {
            return Err(Error::limit(
                "stack overflow: scripts and R call each other too deeply",
            ));
        }
        self.depth.update(|depth| depth + 1);
        let declared = &self.declarations().imports[import.index()];
        let result = self.dispatch(&self.callees[import.index()], declared, at, arguments);
        self.depth.update(|depth| depth - 1);
        result
    }
}
