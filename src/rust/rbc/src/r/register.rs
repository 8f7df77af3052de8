//! Registers the `.Call` entries. R keeps one table of them, so the raw ones join extendr's.

use std::ffi::CStr;

use extendr_api::metadata::{Arg, Func};
use extendr_ffi::{DllInfo, R_CallMethodDef};

/// # Safety
/// `raw` is a static table of `count` entries, and `dll` is the library that R is loading.
#[unsafe(no_mangle)]
unsafe extern "C" fn rbc_register(dll: *mut DllInfo, raw: *const R_CallMethodDef, count: usize) {
    let mut all = crate::get_rbc_metadata();
    // The hidden ones generate R wrappers, and ours are written by hand.
    all.functions.retain(|entry| !entry.hidden);
    for entry in &mut all.functions {
        entry.c_name = entry.r_name;
    }
    // SAFETY: The caller vouches for the table and the library.
    unsafe {
        let raw = std::slice::from_raw_parts(raw, count);
        all.functions.extend(raw.iter().map(|it| describe(it)));
        extendr_api::register_call_methods(dll, all);
    }
}

/// # Safety
/// The entry's name is a static C string.
unsafe fn describe(entry: &R_CallMethodDef) -> Func {
    // SAFETY: The caller vouches for the name.
    let name = unsafe { CStr::from_ptr(entry.name) }
        .to_str()
        .unwrap_or_default();
    let argument = |_| Arg {
        name: "",
        arg_type: "SEXP",
        default: None,
    };
    Func {
        doc: "",
        rust_name: name,
        mod_name: name,
        r_name: name,
        c_name: name,
        args: (0..entry.numArgs).map(argument).collect(),
        return_type: "SEXP",
        func_ptr: entry.fun.map_or(std::ptr::null(), |it| it as *const u8),
        hidden: false,
        invisible: None,
    }
}
