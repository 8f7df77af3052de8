//! One use of a typed program from R: its globals, its linked functions and its objects.

use std::cell::Cell;
use std::rc::Rc;

use diagnostic::{Error, Result, limits};
use machine::typed::{Host, Instance, Value};
use machine::{Declarations, GlobalId, Import, ImportId, Program, Type};
use script::Linked;
use smallvec::SmallVec;

use super::from_r::Reader;
use super::objects::{Objects, Owner};
use super::to_r::{Purpose, Writer};
use crate::r::{self, Owned, Sexp, SexpType};

/// Whoever starts a session protects the program's object and `envir` for as long as it lasts.
pub struct Session {
    program: Rc<Program>,
    envir: Sexp,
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
            envir,
            scope,
            scope_protection,
            depth: Cell::new(0),
        };
        session.load_globals(instance)?;
        Ok(session)
    }

    fn load_globals(&self, instance: &Instance) -> Result<()> {
        let globals = (0..).map(GlobalId).zip(&self.declarations().globals);
        let inputs: Vec<_> = globals.filter(|(_, global)| global.is_input).collect();
        if inputs.is_empty() {
            return Ok(());
        }
        let names = r::strings(inputs.iter().map(|(_, global)| &global.name))?;
        let found = r::call_package("own_variables", &[*names, self.envir])?;
        for ((id, global), value) in inputs.into_iter().zip(found.items()) {
            if let Some(value) = value.item(0) {
                // SAFETY: `found` protects the value until it has been copied.
                let reader = unsafe { Reader::lending(self) };
                let value = reader
                    .read(value, global.ty)
                    .map_err(|it| it.about("the variable", &global.name))?;
                instance.set_global(id, &value)?;
            }
        }
        Ok(())
    }

    /// Assigns the globals in `envir`: all of them or, if R cannot hold one, none.
    pub fn store_globals(&self, instance: &Instance) -> Result<()> {
        let mut values = Vec::new();
        for (id, global) in (0..).map(GlobalId).zip(&self.declarations().globals) {
            if !script::is_static_local(&global.name) {
                let value = instance.global(id, |value| {
                    Writer::new(self, Purpose::Global).write(global.ty, &value)
                })?;
                let value = value.map_err(|misfit| misfit.about("the global", &global.name))?;
                values.push((r::symbol(&global.name)?, value.own()));
            }
        }
        values
            .iter()
            .try_for_each(|(name, value)| crate::machine::assign(*name, **value, self.envir))
    }

    /// The result of the top level, or a value on the stack.
    pub fn to_r(&self, ty: Type, value: &Value) -> Result<Owned> {
        let written = Writer::new(self, Purpose::Global).write(ty, value);
        written
            .map(Sexp::own)
            .map_err(|misfit| misfit.about("the script's", "result"))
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
        arguments: &[Value],
    ) -> Result<Value<'static>> {
        let name = &import.name;
        let (function, receivers) = match (callee, arguments) {
            (Callee::Function(symbol) | Callee::New(symbol), _) => (symbol.own(), 0),
            (Callee::Method(method), [Value::Object(handle), ..]) => {
                (self.method(*handle, **method, name)?, 1)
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
        let result = r::call(*function, &given, self.scope)?;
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
        let object = self.objects.get(handle)?;
        // R's `$` refuses a plain vector with a message that does not say whose it is.
        let has_parts = object.is_object()
            || matches!(
                object.kind(),
                SexpType::VECSXP | SexpType::ENVSXP | SexpType::LISTSXP
            );
        let found = match has_parts {
            true => r::call(crate::symbol!("$")?, &[object, method], r::ffi::R_GlobalEnv)?,
            false => Sexp::null().own(),
        };
        match found.kind() {
            SexpType::CLOSXP | SexpType::BUILTINSXP | SexpType::SPECIALSXP => Ok(found),
            _ => Err(Error::runtime(format!(
                "the R object has no function for `{name}`"
            ))),
        }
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

    fn call_linked(&self, import: ImportId, arguments: &[Value]) -> Result<Value<'static>> {
        limits::LINKED_CALLS.check(self.depth.get() + 1)?;
        if r::stack_left() == 0 {
            return Err(Error::limit(
                "stack overflow: scripts and R call each other too deeply",
            ));
        }
        self.depth.update(|depth| depth + 1);
        let declared = &self.declarations().imports[import.index()];
        let result = self.dispatch(&self.callees[import.index()], declared, arguments);
        self.depth.update(|depth| depth - 1);
        result
    }
}
