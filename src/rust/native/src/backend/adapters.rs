//! Small functions that bridge calling conventions.

use std::sync::Mutex;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use diagnostic::Result;
use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

use super::{Compiled, Memory, c_convention, fault, machine_type, signature};
use crate::ir::{Function, Type};

/// Writes the C function behind an [`Entry`](super::Entry).
pub fn entry(f: &Function, adapter: &mut clif::Function, callee: clif::FuncRef) {
    adapter.signature = signature(c_convention(), [Type::I64; 2], [Type::Bool]);
    let (mut c, params) = start(adapter);
    let (context, slots) = (params[0], params[1]);

    // C expects the pinned register to be kept.
    let kept = c.ins().get_pinned_reg(types::I64);
    c.ins().set_pinned_reg(context);
    let args: Vec<_> = ((0..).step_by(8).zip(&f.blocks[Function::ENTRY].params))
        .map(|(at, &param)| {
            c.ins().load(
                machine_type(f.ty(param)),
                MemFlagsData::trusted(),
                slots,
                at,
            )
        })
        .collect();
    let call = c.ins().call(callee, &args);
    c.ins().set_pinned_reg(kept);

    let results = c.func.dfg.inst_results(call).to_vec();
    let (returned, failed) = (c.func.dfg.make_block(), c.func.dfg.make_block());
    c.ins().brif(results[0], returned, &[], failed, &[]);
    c.insert_block(returned);
    let zero = c.ins().iconst(types::I64, 0);
    for (at, &result) in (0..).step_by(8).zip(&results[1..]) {
        c.ins().store(MemFlagsData::trusted(), zero, slots, at);
        c.ins().store(MemFlagsData::trusted(), result, slots, at);
    }
    c.ins().jump(failed, &[]);
    c.insert_block(failed);
    c.ins().return_(&results[..1]);
}

/// The address and signature of a function that calls a helper and keeps every register, so that a
/// call from a cold block costs the hot code around it nothing. It takes the helper's address, a
/// place for the result, and the helper's arguments. One is made for each shape, and kept for good.
pub fn preserving_call(params: &[Type], result: Type) -> Result<(usize, clif::Signature)> {
    type Shape = (Vec<Type>, Type);
    static MADE: Lazy<Mutex<FxHashMap<Shape, usize>>> = Lazy::new(Mutex::default);

    let own_params = [Type::I64; 2].into_iter().chain(params.iter().copied());
    let own_signature = signature(CallConv::PreserveAll, own_params, []);
    let mut made = MADE.lock().map_err(fault)?;
    let shape = (params.to_vec(), result);
    if let Some(&address) = made.get(&shape) {
        return Ok((address, own_signature));
    }

    let mut context = cranelift_codegen::Context::new();
    context.func.signature = own_signature.clone();
    let helper = signature(c_convention(), params.iter().copied(), [result]);
    let helper = context.func.import_signature(helper);
    let (mut c, args) = start(&mut context.func);
    let call = c.ins().call_indirect(helper, args[0], &args[2..]);
    if let Some(&value) = c.func.dfg.inst_results(call).first() {
        c.ins().store(MemFlagsData::trusted(), value, args[1], 0);
    }
    c.ins().return_(&[]);

    let memory = Memory::link(vec![Compiled::new(&mut context)?])?;
    let address = memory.address(0) as usize;
    std::mem::forget(memory);
    made.insert(shape, address);
    Ok((address, own_signature))
}

/// Opens the entry block of a function that has its signature.
fn start(function: &mut clif::Function) -> (FuncCursor<'_>, Vec<clif::Value>) {
    let block = function.dfg.make_block();
    let params = function.signature.params.clone().into_iter();
    let params = params
        .map(|param| function.dfg.append_block_param(block, param.value_type))
        .collect();
    let mut cursor = FuncCursor::new(function);
    cursor.insert_block(block);
    (cursor, params)
}
