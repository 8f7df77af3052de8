//! The C functions and variables that this crate uses, from R and from `src/`.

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
    pub safe static R_LevelsSymbol: Sexp;
    pub safe static R_TspSymbol: Sexp;
    pub safe static R_DotsSymbol: Sexp;
    pub safe static R_SrcrefSymbol: Sexp;
    pub safe static R_SeedsSymbol: Sexp;
    pub safe static R_NamespaceRegistry: Sexp;
    pub safe static R_MethodsNamespace: Sexp;
    pub static mut R_Srcref: Sexp;
    pub static mut R_Visible: c_int;
    pub static mut R_interrupts_suspended: c_int;
    pub static mut R_GlobalContext: *mut usize;
    pub static mut R_BCNodeStackTop: *mut c_void;
    pub static mut R_BCNodeStackEnd: *mut c_void;
    #[cfg_attr(windows, link_name = "UserBreak")]
    pub static mut R_interrupts_pending: c_int;

    // These neither allocate nor jump when their arguments have the right types.
    pub fn SETCAR(cell: Sexp, value: Sexp) -> Sexp;
    pub fn SETCDR(cell: Sexp, value: Sexp) -> Sexp;
    pub fn SET_TAG(cell: Sexp, value: Sexp);
    pub fn SET_ATTRIB(object: Sexp, cells: Sexp);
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
    pub fn R_PreserveObject(value: Sexp);
    pub fn R_primitive_generic(primitive: Sexp) -> Sexp;
    pub fn R_primitive_methods(primitive: Sexp) -> Sexp;
    pub fn R_curErrorBuf() -> *const c_char;

    pub fn vmaxget() -> *mut ();
    pub fn vmaxset(mark: *mut ());
    pub fn Rf_begincontext(
        context: *mut usize,
        kind: c_int,
        call: Sexp,
        environment: Sexp,
        caller: Sexp,
        arguments: Sexp,
        function: Sexp,
    );
    pub fn Rf_endcontext(context: *mut usize);

    pub fn rbc_guarded(
        function: unsafe extern "C" fn(),
        arguments: *const usize,
        result: *mut usize,
    ) -> Option<Sexp>;
    pub fn rbc_sum(carry: *mut u128, done: usize, x: *const f64, n: usize) -> f64;
    #[allow(
        clashing_extern_declarations,
        reason = "the lifter declares it only for its address"
    )]
    pub fn rbc_product(carry: *mut u128, done: usize, x: *const f64, n: usize) -> f64;
    pub fn rbc_mean(x: *const f64, n: usize) -> f64;
    pub safe fn rbc_mean_of_integers(total: i64, n: usize) -> f64;
    pub fn rbc_covariance(x: *const f64, y: *const f64, n: usize) -> f64;
    pub fn rbc_correlation(x: *const f64, y: *const f64, n: usize) -> f64;
    pub safe fn rbc_r_version() -> c_int;
    pub safe fn rbc_stack_left() -> usize;
}

// These can jump. They are declared without parameters, so that only `guarded` can call them.
unsafe extern "C" {
    pub fn DATAPTR_RO();
    pub fn GetRNGstate();
    pub fn PutRNGstate();
    pub fn R_ContinueUnwind();
    pub fn R_MakeExternalPtr();
    pub fn R_MakeUnwindCont();
    pub fn R_MakeWeakRef();
    pub fn R_MakeWeakRefC();
    pub fn R_ProcessEvents();
    pub fn R_forceAndCall();
    pub fn R_removeVarFromFrame();
    pub fn Rf_allocVector();
    pub fn Rf_cons();
    pub fn Rf_defineVar();
    pub fn Rf_eval();
    pub fn Rf_getAttrib();
    pub fn Rf_install();
    pub fn Rf_installTrChar();
    pub fn Rf_mkCharLenCE();
    pub fn Rf_mkString();
    pub fn Rf_setAttrib();
    pub fn Rf_shallow_duplicate();
    pub fn SHALLOW_DUPLICATE_ATTRIB();

    pub fn rbc_attempt();
    pub fn rbc_call_routine();
    pub fn rbc_element();
    pub fn rbc_end_context();
    pub fn rbc_fill_pool();
    pub fn rbc_identical();
    pub fn rbc_poll();
    pub fn rbc_primitives_dispatch();
    pub fn rbc_range();
    pub fn rbc_set_strings();
    pub fn rbc_write();
}
