//! The compiler's tests. Whatever runs, runs on both engines, optimised and not.

mod corpus;
mod errors;
mod generated;
mod gpp;
mod language;
mod library;
mod limits;
mod optimiser;
mod references;
mod warnings;

use std::cell::RefCell;
use std::rc::Rc;

use diagnostic::{Error, Result, Source};
use machine::typed::{Host, Instance, Value};
use machine::{Engine, FunctionId, ImportId, Options, Program, Scalar};

fn compile(code: &str, optimise: bool) -> Result<Program> {
    script::compile(vec![Source::new(None, code)], &[], optimise).map(|it| it.program)
}

/// A compiled script on one engine.
struct Run {
    instance: Instance,
    engine: Engine,
    console: RefCell<String>,
    /// Says which engine it is, in a failure's message.
    setting: String,
}

/// The four ways to run a script.
fn runs(code: &str) -> Vec<Run> {
    let mut runs = Vec::new();
    for optimise in [false, true] {
        let program = compile(code, optimise).unwrap_or_else(|error| panic!("{error}\n{code}"));
        let program = Rc::new(program);
        runs.extend([Engine::Interpreter, Engine::Native].map(|engine| Run {
            instance: Instance::new(program.clone()).unwrap(),
            engine,
            console: RefCell::default(),
            setting: format!("{engine:?}, optimise = {optimise}"),
        }));
    }
    runs
}

impl Run {
    fn top_level(&self) -> Result<Option<Scalar>> {
        self.call_id(FunctionId::TOP_LEVEL, &[])
    }

    fn call(&self, name: &str, arguments: &[i32]) -> Result<Option<Scalar>> {
        let mut functions = self.instance.program().declarations().functions.iter();
        let id = functions
            .position(|function| function.name == name)
            .unwrap();
        self.call_id(FunctionId(id as u32), arguments)
    }

    fn call_id(&self, id: FunctionId, arguments: &[i32]) -> Result<Option<Scalar>> {
        let arguments: Vec<_> = arguments
            .iter()
            .map(|&n| Value::Scalar(Scalar::Int(n)))
            .collect();
        let options = Options {
            engine: self.engine,
            stack_limit: None,
        };
        let result = self
            .instance
            .call(id, &arguments, self, options, |_, value| match value {
                Value::Scalar(scalar) => Ok(Some(scalar)),
                _ => Ok(None),
            })?;
        assert_eq!(self.instance.ran_natively(), self.engine == Engine::Native);
        Ok(result)
    }
}

impl Host for Run {
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn write(&self, text: &str) -> Result<()> {
        self.console.borrow_mut().push_str(text);
        Ok(())
    }

    fn stack_left(&self) -> usize {
        1 << 20
    }

    fn call_linked(&self, _: ImportId, _: usize, _: &[Value]) -> Result<Value<'static>> {
        Err(Error::runtime("nothing is linked"))
    }
}
