//! Runs Cranelift for this processor, and owns the pages that hold its code.

use std::mem::ManuallyDrop;

use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{
    FuncId, Module as _, ModuleReloc, ModuleRelocTarget, default_libcall_names,
};
use diagnostic::{Error, Result};
use once_cell::sync::Lazy;

use super::{avx, fault};
use crate::ir::KernelCode;
use crate::module::DUMPS;

pub struct Memory(ManuallyDrop<JITModule>);

/// One function's machine code, not yet in executable memory.
pub struct Compiled {
    name: FuncId,
    bytes: Vec<u8>,
    relocations: Vec<ModuleReloc>,
    pub frame_bytes: usize,
}

/// The namespace in which a function calls its kernels.
pub const KERNELS: u32 = 1;

/// Above this many operations, registers are allocated by the quick, linear method.
const HUGE_FUNCTION: usize = 30_000;

pub static TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("backtracking"));
static QUICK_TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("single_pass"));

impl Memory {
    pub fn new() -> Result<Self> {
        let builder = JITBuilder::with_isa(TARGET.clone()?, default_libcall_names());
        Ok(Self(ManuallyDrop::new(JITModule::new(builder))))
    }

    pub fn declare(&mut self, signature: &Signature) -> Result<FuncId> {
        self.0.declare_anonymous_function(signature).map_err(fault)
    }

    pub fn define(&mut self, code: Compiled) -> Result<()> {
        // A function that starts a cache line runs at the same speed wherever it lands.
        self.0
            .define_function_bytes(code.name, 64, &code.bytes, &code.relocations)
            .map_err(fault)
    }

    /// Makes all that is defined executable.
    pub fn address(&mut self, name: FuncId) -> Result<*const u8> {
        let forbidden =
            |why| Error::runtime(format!("the system does not allow native code: {why}"));
        self.0.finalize_definitions().map_err(forbidden)?;
        Ok(self.0.get_finalized_function(name))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: The module is not used again, and no entry outlives its `Code`.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

impl Compiled {
    /// Compiles the function that `context` holds.
    pub fn new(name: FuncId, context: &mut cranelift_codegen::Context) -> Result<Self> {
        let is_huge = context.func.dfg.num_insts() > HUGE_FUNCTION;
        let target = if is_huge {
            QUICK_TARGET.clone()
        } else {
            TARGET.clone()
        }?;
        context.set_disasm(*DUMPS);
        context
            .compile(&*target, &mut Default::default())
            .map_err(|error| fault(error.inner))?;
        let code = context.compiled_code().expect("it was just compiled");
        if let Some(listing) = &code.vcode {
            eprintln!("; machine code\n{listing}");
        }
        let relocate = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, name);
        let relocations = code.buffer.relocs().iter().map(relocate).collect();
        Ok(Self {
            name,
            bytes: code.buffer.data().to_vec(),
            relocations,
            frame_bytes: code
                .buffer
                .frame_layout()
                .map_or(0, |frame| frame.frame_to_fp_offset as usize),
        })
    }

    /// Puts the kernels that the function calls after it.
    pub fn with_kernels(mut self, kernels: &[KernelCode]) -> Self {
        for relocation in &mut self.relocations {
            if let ModuleRelocTarget::User {
                namespace: KERNELS,
                index,
            } = relocation.name
            {
                let kernel = &kernels[index as usize];
                let start = self.bytes.len().next_multiple_of(avx::ALIGNMENT);
                self.bytes.resize(start, 0);
                self.bytes.extend(&kernel.bytes);
                let entry = (start + kernel.entry) as u32;
                relocation.name = ModuleRelocTarget::FunctionOffset(self.name, entry);
            }
        }
        self
    }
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
