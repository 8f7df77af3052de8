//! Calls of closures that R must run.

use gnur::Instr;

use super::callbacks::names_in;
use super::calls::Invocation;
use super::code::CallSite;
use super::heap::keep;
use super::requests::{CALL, Then};
use super::value::{Place, Value};
use super::{Flow, Vm, clear, world};
use crate::r::{Attempt, Sexp};

/// A snippet that makes a site's call of any function.
pub struct Prepared {
    /// The `jit()` that the entries of its promises belong to.
    family: u64,
    /// Its CAR is the snippet.
    holder: Sexp,
    /// The names in the arguments that may be the user's functions.
    names: Vec<Sexp>,
}

impl Vm {
    /// R makes the promises too. The function is in `slot`.
    pub(super) fn leave_call_to_r(
        &mut self,
        to: Place,
        slot: Place,
        site: &'static CallSite,
    ) -> Flow {
        let (heap, function, null) = (&world().heap, keep(slot.get().sexp()), Sexp::null());
        clear(slot);
        let (environment, family) = (
            self.expose()?,
            self.frame.family.map_or(0, |family| family.serial),
        );
        if site
            .prepared
            .borrow()
            .as_ref()
            .is_none_or(|prepared| prepared.family != family)
        {
            let snippet = self.call_snippet(site, environment)?;
            let names = site
                .arguments
                .iter()
                .filter_map(|(_, known)| known.code)
                .flat_map(|code| names_in(code.expression()));
            // A snippet that has a closure of this call in it serves only once.
            if !self.lent.is_empty() {
                return self.ask_site(to, function, snippet, &names.collect::<Vec<_>>());
            }
            let known = site
                .prepared
                .borrow()
                .as_ref()
                .map(|prepared| prepared.holder);
            let holder = known.map_or_else(
                || heap.adopt(self.frame.code.keeper.keep(crate::r::cons(null, null)?)),
                Ok,
            )?;
            holder.set_car(snippet);
            site.prepared.replace(Some(Prepared {
                family,
                holder,
                names: names.collect(),
            }));
        }
        let prepared = site.prepared.borrow();
        let Prepared { holder, names, .. } = prepared.as_ref().expect("it has been prepared");
        let (snippet, names): (_, smallvec::SmallVec<[_; 8]>) =
            (keep(holder.car()), names[..].into());
        drop(prepared);
        self.ask_site(to, function, snippet, &names)
    }

    fn ask_site(&mut self, to: Place, function: Sexp, snippet: Sexp, names: &[Sexp]) -> Flow {
        self.lend_by_name(names, self.frame.scope())?;
        self.lend_s7_methods()?;
        let null = Sexp::null();
        self.operands = world().heap.uncounted_cell(function, null, null)?;
        self.ask_to_evaluate(snippet, Then::Put(to, None))
    }

    fn call_snippet(&mut self, site: &'static CallSite, environment: Sexp) -> Attempt<Sexp> {
        let (code, promises) = (self.frame.code, site.arguments.iter());
        let promises = promises.map(|(_, known)| {
            known
                .code
                .map(|code| self.lend_promise(code, environment))
                .transpose()
        });
        let promises = promises.collect::<Attempt<Vec<_>>>()?;
        self.snippet(|snippet| {
            snippet.operand(Value::null())?.emit(Instr::CheckFun);
            for ((argument, known), promise) in site.arguments.iter().zip(promises) {
                let instr = match (*argument, promise) {
                    (rir::Argument::Dots, _) => Instr::DoDots,
                    (rir::Argument::Value(empty), _)
                        if Value::object(code.constant(empty)).is_missing() =>
                    {
                        Instr::DoMissing
                    }
                    (rir::Argument::Value(value), _) => Instr::PushConstArg {
                        value: snippet.constant(code.constant(value)),
                    },
                    (_, promise) => Instr::MakeProm {
                        code: snippet.constant(promise.expect("it is a thunk")),
                    },
                };
                snippet.emit(instr);
                if !known.name.is_null() && *argument != rir::Argument::Dots {
                    let name = snippet.constant(known.name);
                    snippet.emit(Instr::SetTag { name });
                }
            }
            snippet.emit(Instr::Call { call: CALL });
            Ok(())
        })
    }

    /// The same once the arguments are on the stack, for any call that is not a method's.
    #[cold]
    pub(super) fn ask_to_call(&mut self, invocation: &Invocation) -> Flow {
        self.expose()?;
        let objects = invocation
            .arguments
            .iter()
            .map(|argument| self.promise_of(argument).map(keep));
        let objects = objects.collect::<Attempt<Vec<_>>>()?;
        self.lend_arguments(invocation.arguments)?;
        let snippet = self.snippet(|snippet| {
            snippet
                .operand(Value::object(invocation.function))?
                .emit(Instr::CheckFun);
            for (argument, object) in invocation.arguments.iter().zip(objects) {
                snippet.operand(Value::object(object))?.emit(Instr::PushArg);
                if !argument.name.is_null() {
                    let name = snippet.constant(argument.name);
                    snippet.emit(Instr::SetTag { name });
                }
            }
            let call = snippet.constant(invocation.call);
            snippet.emit(Instr::Call { call });
            Ok(())
        })?;
        // The promises are R's from here, and it lets go of them.
        for argument in invocation.arguments.iter() {
            argument.value.get().release();
            argument.promise.get().release();
        }
        self.top = invocation.top;
        self.ask_to_evaluate(snippet, Then::Put(invocation.to, None))
    }
}
