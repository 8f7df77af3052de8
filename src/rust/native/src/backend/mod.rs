//! From the IR to machine code, through Cranelift.

mod adapters;
mod function;
mod operations;

use std::mem::ManuallyDrop;

use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::SecondaryMap;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module as _, default_libcall_names};
use diagnostic::{Error, Result};
use once_cell::sync::Lazy;

use crate::ir::{Function, FunctionId, Type};
use crate::{Context, Module};

/// Machine code, which is freed when this is dropped.
pub struct Code {
    entries: SecondaryMap<FunctionId, Option<Entry>>,
    _memory: Memory,
}

/// The way from Rust into one function. It is good while its [`Code`] lives.
#[derive(Clone, Copy, Debug)]
pub struct Entry(unsafe extern "C" fn(*mut Context, *mut u64) -> u8);

struct Memory(ManuallyDrop<JITModule>);

/// Above this many operations, registers are allocated by the quick, linear method.
const HUGE_FUNCTION: usize = 40_000;

static TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("backtracking"));
static QUICK_TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("single_pass"));

pub fn compile(module: &Module, entries: &[FunctionId]) -> Result<Code> {
    let mut memory = Memory::new()?;
    let jit = &mut *memory.0;
    let functions = module.callees_first(entries);
    let mut ids = SecondaryMap::<FunctionId, Option<FuncId>>::new();
    for &id in &functions {
        let signature = internal_signature(&module.functions[id]);
        ids[id] = Some(jit.declare_anonymous_function(&signature).map_err(fault)?);
    }
    let declared = |id: FunctionId| ids[id].expect("every callee is declared");

    let mut context = cranelift_codegen::Context::new();
    for &id in &functions {
        let f = &module.functions[id];
        context.clear();
        function::translate(f, &mut context.func, jit, &declared)?;
        define(jit, declared(id), &mut context)?;
    }
    let mut adapters = Vec::new();
    for &id in entries {
        context.clear();
        adapters::entry(&module.functions[id], &mut context.func, jit, declared(id));
        let adapter = jit
            .declare_anonymous_function(&context.func.signature)
            .map_err(fault)?;
        define(jit, adapter, &mut context)?;
        adapters.push((id, adapter));
    }
    jit.finalize_definitions().map_err(fault)?;

    let mut entries = SecondaryMap::new();
    for (id, adapter) in adapters {
        // SAFETY: `adapters::entry` gave the function this signature.
        let entry =
            unsafe { std::mem::transmute::<*const u8, Entry>(jit.get_finalized_function(adapter)) };
        entries[id] = Some(entry);
    }
    Ok(Code {
        entries,
        _memory: memory,
    })
}

impl Code {
    /// `id` is one of the entries that the module was compiled for.
    pub fn entry(&self, id: FunctionId) -> Entry {
        self.entries[id].expect("the function was compiled as an entry")
    }
}

impl Entry {
    /// Runs the function and says whether it returned, rather than failed. Each argument is read
    /// from the low bits of one slot, and the results replace them.
    ///
    /// # Safety
    /// The [`Code`] lives until this returns. `slots` has room for the arguments and for the
    /// results. `context` and the arguments are what the function's loads, stores and helpers need.
    #[inline]
    pub unsafe fn run(self, context: *mut Context, slots: *mut u64) -> bool {
        // SAFETY: The caller vouches for it.
        unsafe { (self.0)(context, slots) != 0 }
    }
}

impl Memory {
    fn new() -> Result<Self> {
        let builder = JITBuilder::with_isa(TARGET.clone()?, default_libcall_names());
        Ok(Self(ManuallyDrop::new(JITModule::new(builder))))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: The module is not used again, and no entry outlives its `Code`.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

fn define(jit: &mut JITModule, id: FuncId, context: &mut cranelift_codegen::Context) -> Result<()> {
    let target = if context.func.dfg.num_insts() > HUGE_FUNCTION {
        &QUICK_TARGET
    } else {
        &TARGET
    };
    let target = Lazy::force(target).as_ref().map_err(Error::clone)?;
    context.set_disasm(*crate::module::DUMPS);
    context
        .compile(&**target, &mut Default::default())
        .map_err(|error| fault(error.inner))?;
    let compiled = context.compiled_code().expect("it was just compiled");
    compiled
        .vcode
        .iter()
        .for_each(|listing| eprintln!("; machine code\n{listing}"));
    let buffer = &compiled.buffer;
    let relocate = |reloc| cranelift_module::ModuleReloc::from_mach_reloc(reloc, &context.func, id);
    let relocations: Vec<_> = buffer.relocs().iter().map(relocate).collect();
    // A function that starts a cache line runs at the same speed wherever it lands.
    jit.define_function_bytes(id, 64, buffer.data(), &relocations)
        .map_err(fault)
}

fn target(register_allocator: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    for (name, value) in [
        // Our own passes have placed every operation, knowing which blocks are cold.
        ("opt_level", "none"),
        ("regalloc_algorithm", register_allocator),
        ("enable_verifier", if cfg!(test) { "true" } else { "false" }),
        // The pinned register holds the context.
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("enable_multi_ret_implicit_sret", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(fault)?;
    }
    let unsupported = |why| Error::runtime(format!("no native code on this processor: {why}"));
    cranelift_native::builder()
        .map_err(unsupported)?
        .finish(settings::Flags::new(flags))
        .map_err(fault)
}

/// Between generated functions, the first result says whether the callee returned.
fn internal_signature(f: &Function) -> clif::Signature {
    let params = f.blocks[Function::ENTRY]
        .params
        .iter()
        .map(|&param| f.ty(param));
    let results = std::iter::once(Type::Bool).chain(f.results.iter().copied());
    signature(CallConv::Tail, params, results)
}

fn signature(
    call_conv: CallConv,
    params: impl IntoIterator<Item = Type>,
    results: impl IntoIterator<Item = Type>,
) -> clif::Signature {
    // C expects a byte to fill its register.
    let describe = |ty: Type| match AbiParam::new(machine_type(ty)) {
        param if ty.bytes() == 1 && call_conv != CallConv::Tail => param.uext(),
        param => param,
    };
    clif::Signature {
        params: params.into_iter().map(describe).collect(),
        returns: results
            .into_iter()
            .filter(|&ty| ty != Type::Void)
            .map(describe)
            .collect(),
        call_conv,
    }
}

fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::Void => types::INVALID,
        Type::Bool | Type::U8 => types::I8,
        Type::I32 => types::I32,
        Type::I64 => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::I32x4 => types::I32X4,
        Type::I64x2 => types::I64X2,
        Type::F32x4 => types::F32X4,
        Type::F64x2 => types::F64X2,
    }
}

fn fault(cause: impl std::fmt::Debug) -> Error {
    Error::internal(format!("could not make machine code: {cause:?}"))
}
