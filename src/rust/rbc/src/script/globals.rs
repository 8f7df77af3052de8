//! A script's globals, on their way from R's environment and back.

use diagnostic::{ErrorKind, Result};
use machine::typed::{Instance, Value};
use machine::{Global, GlobalId, Scalar, Type};

use super::Session;
use super::from_r::Reader;
use super::to_r::{Purpose, Writer};
use crate::r::{self, Owned, Sexp};

impl Session {
    /// Gives each global that has no initialiser the value of `envir`'s own variable, if any.
    pub(super) fn load_globals(&self, instance: &Instance) -> Result<()> {
        let inputs: Vec<_> = self
            .globals()
            .filter(|(_, global)| global.is_input)
            .collect();
        if inputs.is_empty() || self.envir == r::ffi::R_EmptyEnv {
            return Ok(());
        }
        let names = r::strings(inputs.iter().map(|(_, global)| &global.name))?;
        let found = r::call_package("own_variables", &[*names, self.envir])?;
        for ((id, global), value) in inputs.into_iter().zip(found.items()) {
            if let Some(array) = script::made_flag_of(&global.name) {
                let was_made = r::call_package("was_made", &[*r::string(array)?, self.envir])?;
                instance
                    .set_global(id, &Value::Scalar(Scalar::Bool(was_made.flag("was_made")?)))?;
            } else if let Some(value) = value.item(0) {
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

    /// Assigns the globals in `envir`. One that is past a limit is left out, with a warning.
    pub fn store_globals(&self, instance: &Instance) -> Result<()> {
        let mut made = Vec::new();
        for (id, global) in self.globals() {
            if let Some(array) = script::made_flag_of(&global.name) {
                let is_set = instance.global(id, |it| it == Value::Scalar(Scalar::Bool(true)))?;
                made.extend(is_set.then_some(array));
            } else if !script::is_hidden_global(&global.name) {
                match self.store_global(instance, id, global) {
                    Err(mut error) if error.kind == ErrorKind::Limit => {
                        error.message = format!(
                            "the global `{:.100}` stays out of `envir`: {}",
                            global.name, error.message
                        );
                        super::warn(&error)?;
                    }
                    outcome => outcome?,
                }
            }
        }
        if !made.is_empty() {
            r::call_package("note_made", &[*r::strings(made)?, self.envir])?;
        }
        Ok(())
    }

    fn store_global(&self, instance: &Instance, id: GlobalId, global: &Global) -> Result<()> {
        let (name, frame) = (r::symbol(&global.name)?, self.given_frame(global)?);
        let writer = Writer::new(self, Purpose::Global);
        let value = instance.global(id, |value| match (&frame, &value) {
            (Some(_), Value::Array(rows)) => writer.columns(global.ty, rows),
            _ => writer.write(global.ty, &value).map(Sexp::own),
        })?;
        let mut value = value.map_err(|misfit| misfit.about("the global", &global.name))?;
        if let Some(frame) = frame {
            value = r::call_package("updated_frame", &[*frame, *value])?;
        }
        crate::machine::assign(name, *value, self.envir)
    }

    /// The data frame that an array of structs came from, if it did.
    fn given_frame(&self, global: &Global) -> Result<Option<Owned>> {
        let array = self.declarations().as_array(global.ty);
        if !global.is_input || !array.is_some_and(|it| matches!(it.element, Type::Struct(_))) {
            return Ok(None);
        }
        let found = r::call_package("own_variables", &[*r::string(&global.name)?, self.envir])?;
        let value = found.item(0).and_then(|it| it.item(0));
        Ok(value.filter(|it| it.inherits("data.frame")).map(Sexp::own))
    }

    fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        (0..).map(GlobalId).zip(&self.declarations().globals)
    }
}
