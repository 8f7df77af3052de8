//! The C functions and variables that this crate uses, from R and from `src/boundary.c`.

use std::ffi::{c_char, c_int, c_void};

use super::Sexp;

unsafe extern "C" {
    pub safe static R_NilValue: Sexp;
    pub safe static R_UnboundValue: Sexp;
    pub safe static R_MissingArg: Sexp;
    pub safe static R_GlobalEnv: Sexp;
    pub safe static R_BaseEnv: Sexp;
    pub safe static R_BaseNamespace: Sexp;
    pub safe static R_EmptyEnv: Sexp;
    pub safe static R_NaString: Sexp;
    pub safe static R_BlankString: Sexp;
    pub safe static R_NamesSymbol: Sexp;
    pub safe static R_DimSymbol: Sexp;
    pub safe static R_DimNamesSymbol: Sexp;
    pub safe static R_ClassSymbol: Sexp;
    pub safe static R_RowNamesSymbol: Sexp;
    pub safe static R_DotsSymbol: Sexp;
    pub safe static R_SrcrefSymbol: Sexp;
    pub safe static R_SeedsSymbol: Sexp;
    pub static mut R_Visible: c_int;
    pub static mut R_interrupts_suspended: c_int;
    pub static mut R_GlobalContext: *mut usize;
    pub static mut R_BCNodeStackTop: *mut c_void;
    #[cfg_attr(windows, link_name = "UserBreak")]
    pub static mut R_interrupts_pending: c_int;

    // These neither allocate nor jump when their arguments have the right types.
    pub fn SETCAR(cell: Sexp, value: Sexp) -> Sexp;
    pub fn SETCDR(cell: Sexp, value: Sexp) -> Sexp;
    pub fn SET_TAG(cell: Sexp, value: Sexp);
    pub fn SET_VECTOR_ELT(list: Sexp, index: isize, value: Sexp) -> Sexp;
    pub fn SET_STRING_ELT(strings: Sexp, index: isize, value: Sexp);
    pub fn Rf_xlength(vector: Sexp) -> isize;
    pub fn DATAPTR_OR_NULL(vector: Sexp) -> *mut c_void;
    pub safe fn Rf_ScalarLogical(truth: c_int) -> Sexp;
    pub fn Rf_protect(value: Sexp) -> Sexp;
    pub fn Rf_unprotect(count: c_int);
    pub fn R_SetExternalPtrTag(pointer: Sexp, tag: Sexp);
    pub fn R_SetExternalPtrAddr(pointer: Sexp, address: *mut c_void);
    pub fn R_ReleaseObject(value: Sexp);

    // These may jump, so they are called under `guarded`.
    pub fn Rf_eval(code: Sexp, environment: Sexp) -> Sexp;
    pub fn Rf_cons(head: Sexp, tail: Sexp) -> Sexp;
    pub fn Rf_allocVector(kind: u32, length: isize) -> Sexp;
    pub fn Rf_install(name: *const c_char) -> Sexp;
    pub fn Rf_mkCharLenCE(bytes: *const c_char, length: c_int, encoding: c_int) -> Sexp;
    pub fn Rf_installTrChar(name: Sexp) -> Sexp;
    pub fn Rf_defineVar(name: Sexp, value: Sexp, environment: Sexp);
    pub fn Rf_setAttrib(target: Sexp, name: Sexp, value: Sexp) -> Sexp;
    pub fn Rf_shallow_duplicate(value: Sexp) -> Sexp;
    pub fn SHALLOW_DUPLICATE_ATTRIB(to: Sexp, from: Sexp);
    pub fn DATAPTR_RO(vector: Sexp) -> *const c_void;
    pub fn R_PreserveObject(value: Sexp);
    pub fn R_MakeExternalPtr(address: *mut c_void, tag: Sexp, protected: Sexp) -> Sexp;
    pub fn R_MakeWeakRefC(key: Sexp, value: Sexp, end: extern "C" fn(Sexp), at_exit: c_int)
    -> Sexp;
    pub fn R_CheckUserInterrupt();
    pub fn GetRNGstate();
    pub fn PutRNGstate();

    pub fn rbc_guarded(
        function: unsafe extern "C" fn(*mut c_void),
        arguments: *const usize,
        result: *mut usize,
    ) -> Option<Sexp>;
    pub safe fn rbc_stack_left() -> usize;
}
