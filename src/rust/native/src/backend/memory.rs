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

use super::{avx, c_convention, fault};
use crate::ir::KernelCode;
use crate::module::DUMPS;

/// Functions that call each other, in one run of executable pages. Calls between them are
/// relative, so pages that were mapped apart could be out of reach.
pub struct Memory {
    module: ManuallyDrop<JITModule>,
    image: FuncId,
    starts: Vec<usize>,
}

/// One function's machine code, not yet in executable memory.
pub struct Compiled {
    bytes: Vec<u8>,
    relocations: Vec<ModuleReloc>,
    pub frame_bytes: usize,
}

/// The namespaces of a function's callees: the functions that it is linked with, and its kernels.
pub const FUNCTIONS: u32 = 0;
pub const KERNELS: u32 = 1;

/// A function that starts a cache line runs at the same speed wherever it lands.
const ALIGNMENT: usize = 64;

/// Above this many operations, registers are allocated by the quick, linear method.
const HUGE_FUNCTION: usize = 30_000;

pub static TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("backtracking"));
static QUICK_TARGET: Lazy<Result<OwnedTargetIsa>> = Lazy::new(|| target("single_pass"));

impl Memory {
    /// Each function knows the others by their indices here.
    pub fn link(functions: Vec<Compiled>) -> Result<Self> {
        let builder = JITBuilder::with_isa(TARGET.clone()?, default_libcall_names());
        let mut module = JITModule::new(builder);
        let signature = Signature::new(c_convention());
        let image = module
            .declare_anonymous_function(&signature)
            .map_err(fault)?;

        let (mut bytes, mut starts, mut relocations) = (Vec::new(), Vec::new(), Vec::new());
        for function in &functions {
            starts.push(append(&mut bytes, &function.bytes, ALIGNMENT));
        }
        for (function, &start) in functions.into_iter().zip(&starts) {
            for mut relocation in function.relocations {
                let at = |offset: usize| ModuleRelocTarget::FunctionOffset(image, offset as u32);
                relocation.offset += start as u32;
                relocation.name = match relocation.name {
                    ModuleRelocTarget::User { index, .. } => at(starts[index as usize]),
                    ModuleRelocTarget::FunctionOffset(_, offset) => at(start + offset as usize),
                    library_call => library_call,
                };
                relocations.push(relocation);
            }
        }

        let mut memory = Self {
            module: ManuallyDrop::new(module),
            image,
            starts,
        };
        let module = &mut memory.module;
        module
            .define_function_bytes(image, ALIGNMENT as u64, &bytes, &relocations)
            .map_err(fault)?;
        let forbidden =
            |why| Error::runtime(format!("the system does not allow native code: {why}"));
        module.finalize_definitions().map_err(forbidden)?;
        Ok(memory)
    }

    pub fn address(&self, index: usize) -> *const u8 {
        let image = self.module.get_finalized_function(self.image);
        image.wrapping_add(self.starts[index])
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: The module is not used again, and no entry outlives its `Code`.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

impl Compiled {
    /// Compiles the function that `context` holds.
    pub fn new(context: &mut cranelift_codegen::Context) -> Result<Self> {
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
        let relocate = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, itself());
        let relocations = code.buffer.relocs().iter().map(relocate).collect();
        Ok(Self {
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
                let start = append(&mut self.bytes, &kernel.bytes, avx::ALIGNMENT);
                let entry = (start + kernel.entry) as u32;
                relocation.name = ModuleRelocTarget::FunctionOffset(itself(), entry);
            }
        }
        self
    }
}

/// Until it is linked, a function refers by offset only to its own bytes, under any name.
fn itself() -> FuncId {
    FuncId::from_u32(0)
}

/// Gives where `code` starts.
fn append(bytes: &mut Vec<u8>, code: &[u8], alignment: usize) -> usize {
    let start = bytes.len().next_multiple_of(alignment);
    bytes.resize(start, 0);
    bytes.extend(code);
    start
}

fn target(register_allocator: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    for (name, value) in [
        // Our own optimiser has placed every operation, knowing which blocks are cold.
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
