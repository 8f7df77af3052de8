//! From the IR to machine code, through Cranelift.

mod adapters;
pub mod avx;
mod function;
mod memory;
mod operations;
mod survey;

use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use diagnostic::{Error, Result};

use self::memory::{Compiled, FUNCTIONS, Memory, TARGET};
use crate::ir::{Function, FunctionId, Type};
use crate::optimiser::parallel::Sites;
use crate::{Context, Module, jobs};

/// Machine code, which is freed when this is dropped.
pub struct Code {
    entries: SecondaryMap<FunctionId, Option<Entry>>,
    largest_frame: usize,
    _memory: Memory,
    pub(crate) sites: Sites,
}

/// The way from Rust into one function. It is good while its [`Code`] lives.
#[derive(Clone, Copy, Debug)]
pub struct Entry(unsafe extern "C" fn(*mut Context, *mut u64) -> u8);

/// `prepare` puts each function in its final form.
pub fn compile(
    module: &Module,
    entries: &[FunctionId],
    prepare: impl Fn(FunctionId, &mut Function) + Sync,
) -> Result<Code> {
    let functions = module.callees_first(entries);
    let mut indices = SecondaryMap::<FunctionId, u32>::new();
    (0..)
        .zip(&functions)
        .for_each(|(index, &id)| indices[id] = index);
    let import = |caller: &mut clif::Function, id| {
        let signature = internal_signature(&module.functions[id]);
        import_name(caller, [FUNCTIONS, indices[id]], signature)
    };

    let size = |&&id: &&FunctionId| module.functions[id].nodes.len();
    let scratch = cranelift_codegen::Context::new;
    let compiled = jobs::map(&functions, size, scratch, |context, &id| {
        let mut f = crate::optimiser::compacted(&module.functions[id]);
        prepare(id, &mut f);
        context.clear();
        function::translate(id, &f, &mut context.func, &import)?;
        Ok(Compiled::new(context)?.with_kernels(&f.kernels))
    });
    let mut compiled = compiled.into_iter().collect::<Result<Vec<_>>>()?;
    let largest_frame = compiled.iter().map(|f| f.frame_bytes).max().unwrap_or(0);

    let mut context = cranelift_codegen::Context::new();
    for &id in entries {
        context.clear();
        let callee = import(&mut context.func, id);
        adapters::entry(&module.functions[id], &mut context.func, callee);
        compiled.push(Compiled::new(&mut context)?);
    }
    let memory = Memory::link(compiled)?;
    let mut adapters = SecondaryMap::new();
    for (index, &id) in (functions.len()..).zip(entries) {
        // SAFETY: `adapters::entry` gave the function this signature.
        adapters[id] =
            Some(unsafe { std::mem::transmute::<*const u8, Entry>(memory.address(index)) });
    }
    Ok(Code {
        entries: adapters,
        largest_frame,
        _memory: memory,
        sites: Sites::default(),
    })
}

impl Code {
    /// The most bytes of stack that one function takes. It takes them before it checks the stack, so
    /// whoever runs the code keeps this much beyond the context's floor.
    pub fn largest_frame(&self) -> usize {
        self.largest_frame
    }

    /// `id` is one of the entries that the module was compiled for.
    pub fn entry(&self, id: FunctionId) -> Entry {
        self.entries[id].expect("the function was compiled as an entry")
    }
}

impl Entry {
    #[cfg(test)]
    pub(crate) fn address(self) -> usize {
        self.0 as usize
    }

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

fn import_name(
    caller: &mut clif::Function,
    [namespace, index]: [u32; 2],
    signature: clif::Signature,
) -> clif::FuncRef {
    let name = caller.declare_imported_user_function(clif::UserExternalName::new(namespace, index));
    let signature = caller.import_signature(signature);
    caller.import_function(clif::ExtFuncData {
        name: clif::ExternalName::user(name),
        signature,
        colocated: true,
        patchable: false,
    })
}

fn c_convention() -> CallConv {
    TARGET
        .as_ref()
        .map_or(CallConv::SystemV, |target| target.default_call_conv())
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
