//! The C functions that rbc calls, declared on [`Sexp`]. Each exists in R 4.2 to 4.6.

use std::ffi::{c_char, c_int, c_void};

use super::Sexp;

pub const CE_UTF8: usize = 1;

// These never jump when they are given the right types.
unsafe extern "C" {
    pub safe static R_NilValue: Sexp;
    pub safe static R_NaString: Sexp;
    pub safe static R_BaseEnv: Sexp;
    pub safe static R_GlobalEnv: Sexp;
    pub safe static R_MissingArg: Sexp;
    pub safe static R_ClassSymbol: Sexp;
    pub safe static R_DimSymbol: Sexp;
    pub safe static R_NamesSymbol: Sexp;
    pub safe static R_RowNamesSymbol: Sexp;

    pub fn CAR(x: Sexp) -> Sexp;
    pub fn CDR(x: Sexp) -> Sexp;
    pub fn DATAPTR_OR_NULL(x: Sexp) -> *const c_void;
    pub fn PRINTNAME(x: Sexp) -> Sexp;
    pub fn R_CHAR(x: Sexp) -> *const c_char;
    pub fn R_ClearExternalPtr(x: Sexp);
    pub fn R_ExternalPtrAddr(x: Sexp) -> *mut c_void;
    pub fn R_ExternalPtrProtected(x: Sexp) -> Sexp;
    pub fn R_ExternalPtrTag(x: Sexp) -> Sexp;
    pub fn R_SetExternalPtrAddr(x: Sexp, address: *mut c_void);
    pub fn R_SetExternalPtrProtected(x: Sexp, value: Sexp);
    /// It allocates for `row.names`, and for the names of a pairlist.
    pub fn Rf_getAttrib(x: Sexp, name: Sexp) -> Sexp;
    pub fn Rf_isObject(x: Sexp) -> c_int;
    pub fn Rf_xlength(x: Sexp) -> isize;
    pub fn SETCAR(x: Sexp, value: Sexp) -> Sexp;
    pub fn SET_STRING_ELT(x: Sexp, index: isize, value: Sexp);
    pub fn SET_TAG(x: Sexp, tag: Sexp);
    pub fn SET_VECTOR_ELT(x: Sexp, index: isize, value: Sexp) -> Sexp;
    pub fn TAG(x: Sexp) -> Sexp;
    pub fn VECTOR_ELT(x: Sexp, index: isize) -> Sexp;
    pub fn vmaxget() -> *mut c_void;
    pub fn vmaxset(mark: *const c_void);

    pub fn rbc_return_number(kind: c_int, number: f64);
    pub fn rbc_fail(what: Sexp, is_jump: c_int);
    pub fn rbc_guarded(
        function: unsafe extern "C" fn(),
        arguments: *const usize,
        result: *mut usize,
    ) -> Option<Sexp>;
    pub safe fn rbc_stack_left() -> usize;

    // The stack machine.
    /// It may warn, and so jump, if `x` is minus infinity.
    pub safe fn R_pow(x: f64, y: f64) -> f64;
    pub fn R_strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
    pub fn rbc_has_attributes(x: Sexp) -> c_int;
    /// These two warn, and so may jump, outside the ranges in `machine::ops::r`.
    pub safe fn Rf_gammafn(x: f64) -> f64;
    pub safe fn Rf_lgammafn(x: f64) -> f64;
    pub safe fn rbc_modulo(x: f64, y: f64) -> f64;
    pub safe fn rbc_quotient(x: f64, y: f64) -> f64;

    // R bytecode.
    pub safe static R_BaseNamespace: Sexp;
    pub safe static R_EmptyEnv: Sexp;
    pub safe static R_SrcrefSymbol: Sexp;
    pub fn rbc_parent_environment(x: Sexp) -> Sexp;
    pub fn Rf_getCharCE(x: Sexp) -> c_int;
    pub fn Rf_isS4(x: Sexp) -> c_int;
}

// These can jump. They are declared without parameters, so that only `guarded` can call them.
unsafe extern "C" {
    pub fn DATAPTR_RO();
    pub fn R_CheckUserInterrupt();
    pub fn R_MakeExternalPtr();
    pub fn R_RegisterCFinalizerEx();
    pub fn Rf_allocVector();
    pub fn Rf_cons();
    pub fn Rf_defineVar();
    pub fn Rf_eval();
    pub fn Rf_installTrChar();
    pub fn Rf_lcons();
    pub fn Rf_mkCharLenCE();
    pub fn Rf_setAttrib();
    pub fn Rf_shallow_duplicate();
    pub fn Rf_translateCharUTF8();
    pub fn STRING_ELT();

    pub fn rbc_namespace();
    pub fn rbc_print();

    // The stack machine.
    pub fn rbc_inspect_variable();
    pub fn rbc_call_linked();

    // R bytecode.
    pub fn R_IsNamespaceEnv();
    pub fn R_compute_identical();
    pub fn R_existsVarInFrame();
}
