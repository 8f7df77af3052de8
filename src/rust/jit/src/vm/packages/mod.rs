//! Packages that the VM knows. It runs their closures as any others, and has its own form of the few C
//! routines that those call.

mod mapping;
mod pipe;
pub mod pluck;
pub mod routines;

use std::cell::{OnceCell, RefCell};

use policy::Budget;

use super::code::Code;
use super::lookup::value_of;
use super::value::Value;
use super::world;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use routines::Routine;

/// With their count of slots.
type Instructions = (Vec<rir::Op>, u32);

struct Package {
    name: &'static str,
    /// How the versions start whose routines the VM has been written against.
    versions: &'static str,
    /// The closures that the VM runs although they call C code, if not all. None changes an argument in place.
    closures: Option<&'static str>,
    routines: &'static [Routine],
}

static PACKAGES: [Package; 6] = [
    Package { name: "foreach", versions: "1.5.", closures: None, routines: &[] },
    Package { name: "iterators", versions: "1.0.", closures: None, routines: &[] },
    Package {
        name: "magrittr",
        versions: "2.0.",
        closures: None,
        routines: routines::MAGRITTR,
    },
    Package {
        name: "purrr",
        versions: "1.0. 1.1. 1.2.",
        closures: None,
        routines: routines::PURRR,
    },
    Package {
        name: "rlang",
        versions: "1.0. 1.1. 1.2. 1.3.",
        closures: Some(
            "%||% arg_match caller_arg caller_env check_dots_empty0 check_dots_unnamed current_env is_bool
            is_call is_done_box is_empty is_false is_function is_logical is_string is_true list2 new_list
            set_names",
        ),
        routines: routines::RLANG,
    },
    Package {
        name: "vctrs",
        versions: "0.5. 0.6. 0.7.",
        closures: Some(
            "obj_check_list obj_is_list obj_is_vector vec_assert vec_check_list vec_is vec_is_list vec_is_vector
            vec_names vec_recycle_common vec_size vec_size_common",
        ),
        routines: routines::VCTRS,
    },
];

#[derive(Default)]
pub struct Packages {
    /// Those that the VM has met. The code cache keeps them alive.
    namespaces: RefCell<Vec<(Sexp, &'static Package)>>,
    /// The time that taking pipes apart may take, since generated ones come only once.
    budget: Budget,
    piper: OnceCell<Code>,
    mapper: OnceCell<Code>,
}

impl Packages {
    /// Where the code of each routine that takes steps goes.
    pub fn own_code(&self) -> [(&OnceCell<Code>, Instructions); 2] {
        [(&self.piper, pipe::code()), (&self.mapper, mapping::code())]
    }

    /// Whether the VM is known to be able to run all of a namespace, or this one of its closures.
    pub fn admits(&self, home: Sexp) -> Attempt<bool> {
        if home.kind() != kind::CLOSURE {
            let package = (PACKAGES.iter()).find(|it| is_release(home, it.name, it.versions));
            let mut namespaces = self.namespaces.borrow_mut();
            namespaces.extend(package.map(|package| (home, package)));
            return Ok(package.is_some_and(|package| package.closures.is_none()));
        }
        let namespace = home.environment();
        let names = self.package_of(namespace).and_then(|it| it.closures);
        for name in names.unwrap_or_default().split_whitespace() {
            if variable(namespace, r::symbol(name)?) == Some(Value::object(home)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn package_of(&self, namespace: Sexp) -> Option<&'static Package> {
        let namespaces = self.namespaces.borrow();
        let known = namespaces.iter().find(|known| known.0 == namespace);
        known.map(|known| known.1)
    }

    pub fn has(&self, namespace: Sexp) -> bool {
        self.package_of(namespace).is_some()
    }

    pub fn is_purrr(&self, namespace: Sexp) -> bool {
        self.package_of(namespace)
            .is_some_and(|package| package.name == "purrr")
    }

    /// Whether the VM knows a package of this name in the version that has been loaded.
    pub fn knows(&self, name: &str, namespace: Sexp) -> bool {
        (PACKAGES.iter()).any(|it| it.name == name && is_release(namespace, name, it.versions))
    }
}

/// The value of one of an environment's own variables, if reading it runs no code.
pub fn variable(environment: Sexp, name: Sexp) -> Option<Value> {
    Some(value_of(environment.binding(name)?.cell())).filter(|value| value.is_value())
}

/// The namespace of a package that has been loaded.
pub fn namespace(package: Sexp) -> Option<Sexp> {
    variable(ffi::R_NamespaceRegistry, package)?.of_kind(kind::ENVIRONMENT)
}

/// Whether it is the namespace of this package, in a version that starts as one of these does.
pub fn is_release(namespace: Sexp, package: &str, versions: &str) -> bool {
    let symbols = &world().symbols;
    let specification = Some(namespace)
        .filter(|namespace| namespace.has(layout::LOCKED))
        .and_then(|namespace| variable(namespace, symbols.namespace)?.of_kind(kind::ENVIRONMENT))
        .and_then(|information| variable(information, symbols.spec)?.of_kind(kind::STRING))
        .filter(|specification| specification.is_plain_vector());
    let Some(&[name, version]) = specification.map(Sexp::items) else {
        return false;
    };
    let is_it = |start: &str| version.bytes().starts_with(start.as_bytes());
    name.bytes() == package.as_bytes() && versions.split_whitespace().any(is_it)
}
