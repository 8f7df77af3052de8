//! Calls of S4 generics, whose tables already have the method for the classes at hand.

use super::dispatch::implicit_classes;
use super::{Lift, Lifter, Val, unsupported};
use crate::frames::{Lookup, Route};
use crate::r::{self, Sexp, ffi};
use crate::types::Ty;
use crate::vm;

impl Lifter {
    /// Makes the open call of a generic whose whole body is `standardGeneric(name)`.
    pub(super) fn call_formal_generic(&mut self, generic: Sexp) -> Lift<Val> {
        let call = self.top().call().expect("a call is open").clone();
        let formals: Vec<_> = generic.formals().cells().map(Sexp::tag).collect();
        let names: Vec<_> = formals
            .iter()
            .map(|name| name.print_name().bytes())
            .collect();
        let supplied = self.match_call(&names, &call.arguments)?.supplied;
        let place = |parameter: &Sexp| {
            let formal = formals
                .iter()
                .position(|formal| formal == parameter && *formal != ffi::R_DotsSymbol);
            formal.map(|formal| supplied[formal])
        };
        let signature = vm::signature_of(generic).filter(|_| call.route == Route::Direct);
        match signature
            .and_then(|signature| signature.iter().map(place).collect::<Option<Vec<_>>>())
        {
            Some(arguments) if !arguments.is_empty() => {
                self.dispatch_formally(generic, &arguments, String::new())
            }
            _ => unsupported(),
        }
    }

    /// Works out the rest of the arguments that the generic dispatches on. `name` has the classes so far.
    fn dispatch_formally(
        &mut self,
        generic: Sexp,
        arguments: &[Option<usize>],
        name: String,
    ) -> Lift<Val> {
        let longer = |class: &str| {
            if name.is_empty() {
                class.to_owned()
            } else {
                format!("{name}#{class}")
            }
        };
        match *arguments {
            [] => self.call_formal_method(generic, r::symbol(&name)?),
            [None, ref rest @ ..] => self.dispatch_formally(generic, rest, longer("missing")),
            [Some(index), ref rest @ ..] => {
                let object = self.argument(index)?;
                self.for_each_class(index, object, &mut |lifter, object| {
                    let class = first_class(object.ty).map_or_else(unsupported, Ok)?;
                    lifter.dispatch_formally(generic, rest, longer(&class))
                })
            }
        }
    }

    fn call_formal_method(&mut self, generic: Sexp, name: Sexp) -> Lift<Val> {
        let lookup = Lookup::S4 { name, generic };
        let Some(callee) = self.find_method(lookup)? else {
            return unsupported();
        };
        let constant = self.constant(generic)?;
        self.top_mut().call_mut().expect("a call is open").function = Some(constant);
        self.enter_method(callee, lookup, None)
    }
}

/// The first string of `class()`.
fn first_class(ty: Ty) -> Option<String> {
    match ty.class() {
        Some(class) => Some(String::from_utf8_lossy(class.names.items()[0].bytes()).into()),
        None => Some(implicit_classes(ty)?[0].replace("double", "numeric")),
    }
}
