//! A set of functions that are compiled together.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use diagnostic::Result;
use once_cell::sync::Lazy;

use crate::analysis::Cfg;
use crate::ir::{Function, FunctionId, Type};
use crate::optimiser::parallel::Sites;
use crate::threads::Host;
use crate::{Builder, Code, backend, optimiser};

/// Whether to show the IR and machine code on standard error.
pub(crate) static DUMPS: Lazy<bool> = Lazy::new(|| std::env::var_os("RBC_DUMP_IR").is_some());

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) functions: PrimaryMap<FunctionId, Function>,
}

/// A function's name and signature, which is all that its callers need.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub id: FunctionId,
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

impl Module {
    pub fn declare(&mut self, params: &[Type], results: &[Type]) -> Declaration {
        Declaration {
            id: self.functions.push(Function::new(params, results)),
            params: params.to_vec(),
            results: results.to_vec(),
        }
    }

    pub fn define(&mut self, builder: Builder) {
        self.functions[builder.id] = builder.function;
    }

    /// Optimises and compiles `entries`, which Rust may then call, and whatever they call.
    pub fn compile(self, entries: &[FunctionId]) -> Result<Code> {
        self.compile_for(entries, None)
    }

    /// The same, where a `host` lets loops run on threads.
    pub fn compile_for(
        mut self,
        entries: &[FunctionId],
        host: Option<Arc<dyn Host>>,
    ) -> Result<Code> {
        let sites = self.prepare(entries, host);
        let mut code = backend::compile(&self, entries, optimise)?;
        code.sites = sites;
        Ok(code)
    }

    /// The phases that work on the module as a whole.
    pub(crate) fn prepare(&mut self, entries: &[FunctionId], host: Option<Arc<dyn Host>>) -> Sites {
        if *DUMPS {
            self.functions
                .iter()
                .for_each(|(id, f)| eprintln!("; {id}, as written\n{f}"));
        }
        optimiser::inline(self, entries);
        let sites = host.map(|host| optimiser::parallel::add_gates(self, entries, &host));
        sites.unwrap_or_default()
    }

    /// `entries` and all that they call, each after its callees but for recursion.
    pub(crate) fn callees_first(&self, entries: &[FunctionId]) -> Vec<FunctionId> {
        let mut order = Vec::new();
        let mut seen = SecondaryMap::<FunctionId, bool>::new();
        let mut stack: Vec<_> = entries.iter().map(|&id| (id, false)).collect();
        while let Some((id, finished)) = stack.pop() {
            if finished {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                let f = &self.functions[id];
                stack.push((id, true));
                stack.extend(
                    f.calls(&Cfg::order_of(f))
                        .map(|(_, callee)| (callee, false)),
                );
            }
        }
        order
    }
}

pub(crate) fn optimise(id: FunctionId, f: &mut Function) {
    optimiser::optimise(id, f, backend::avx::is_available());
    if *DUMPS {
        eprintln!("; {id}, optimised\n{f}");
    }
}
