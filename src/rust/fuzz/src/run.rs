//! Short runs of a program on each engine.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use diagnostic::{Error, ErrorKind, Result};
use machine::dynamic::{self, Binding, Machine};
use machine::ops::r::{Routines, Value};
use machine::typed::{self, Instance};
use machine::{ConstantId, Engine, FunctionId, ImportId, Options, Program};

/// Native code polls at other places than the interpreter, which is stopped at its first poll.
const NATIVE_POLLS: u32 = 16;
const STACK_LIMIT: usize = 200;

pub fn compare_engines(program: &Rc<Program>) {
    let Some(interpreted) = outcome(program, Engine::Interpreter) else {
        return;
    };
    if program.is_typed() || program.stack_effects().is_ok() {
        assert_eq!(outcome(program, Engine::Native), Some(interpreted));
    }
}

/// All that a run shows, or `None` if it is too long or too large to finish.
pub fn outcome(program: &Rc<Program>, engine: Engine) -> Option<String> {
    let mut host = Recorder::default();
    if engine == Engine::Native {
        host.polls_left.set(NATIVE_POLLS);
    }
    let options = Options {
        engine,
        stack_limit: Some(STACK_LIMIT),
    };
    let result = if program.is_typed() {
        Instance::new(program.clone()).and_then(|instance| {
            instance.call(FunctionId::TOP_LEVEL, &[], &host, options, |_, value| {
                Ok(format!("{value:?}"))
            })
        })
    } else {
        let mut machine = Machine::default();
        machine.run(program, &mut host, options).map(|()| {
            let stack: Vec<_> = machine.stack.iter().map(|it| it.value()).collect();
            format!("{stack:?}")
        })
    };
    let ending = match result {
        Ok(value) => value,
        Err(error) => match error.kind {
            ErrorKind::Unwind | ErrorKind::Limit => return None,
            ErrorKind::Internal => panic!("{error}"),
            _ => error.message.clone(),
        },
    };
    Some(format!("{}{:?}{ending}", host.log.take(), host.variables))
}

/// Stands in for R, and writes down what it is asked.
#[derive(Default)]
struct Recorder {
    log: RefCell<String>,
    variables: BTreeMap<ConstantId, Value>,
    polls_left: Cell<u32>,
}

impl Recorder {
    const LONGEST_LOG: usize = 1 << 16;

    fn note(&self, event: impl std::fmt::Debug) -> Result<()> {
        let mut log = self.log.borrow_mut();
        let _ = writeln!(log, "{event:?}");
        (log.len() < Self::LONGEST_LOG)
            .then_some(())
            .ok_or_else(Error::unwind)
    }
}

impl typed::Host for Recorder {
    fn poll(&self) -> Result<()> {
        let left = self.polls_left.get().checked_sub(1);
        self.polls_left.set(left.ok_or_else(Error::unwind)?);
        Ok(())
    }

    fn write(&self, text: &str) -> Result<()> {
        self.note(text)
    }

    fn stack_left(&self) -> usize {
        4 << 20
    }

    fn call_linked(&self, _: ImportId, _: usize, given: &[typed::Value]) -> Result<typed::Value<'static>> {
        self.note(given).map(|()| typed::Value::Void)
    }
}

impl dynamic::Host for Recorder {
    fn routines(&self) -> Routines {
        extern "C" fn power(x: f64, y: f64) -> f64 {
            x.powf(y)
        }
        extern "C" fn quotient(x: f64, y: f64) -> f64 {
            (x / y).floor()
        }
        extern "C" fn modulo(x: f64, y: f64) -> f64 {
            x - y * quotient(x, y)
        }
        extern "C" fn log_gamma(x: f64) -> f64 {
            x * x.ln() - x
        }
        extern "C" fn gamma(x: f64) -> f64 {
            log_gamma(x).exp()
        }
        Routines {
            power,
            modulo,
            quotient,
            gamma,
            log_gamma,
        }
    }

    fn inspect(&mut self, name: ConstantId) -> Result<Binding> {
        Ok(Binding {
            value: self.variables.get(&name).copied(),
            is_plain: true,
        })
    }

    fn load(&mut self, name: ConstantId) -> Result<Value> {
        Ok(*self.variables.get(&name).unwrap_or(&Value::Integer(7)))
    }

    fn store(&mut self, name: ConstantId, value: Value, _: bool) -> Result<()> {
        self.variables.insert(name, value);
        Ok(())
    }

    fn apply(&mut self, function: &'static str, arguments: &[Value]) -> Result<Value> {
        self.note((function, arguments)).map(|()| arguments[0])
    }

    fn test(&mut self, condition: Value) -> Result<bool> {
        self.note(condition).map(|()| false)
    }

    fn print(&mut self, value: Value) -> Result<()> {
        self.note(value)
    }

    fn poll(&mut self) -> Result<()> {
        typed::Host::poll(self)
    }

    fn stack_left(&self) -> usize {
        typed::Host::stack_left(self)
    }

    fn held(&self) -> usize {
        0
    }

    fn collect(&mut self, _: &mut dyn Iterator<Item = Value>) {}
}
