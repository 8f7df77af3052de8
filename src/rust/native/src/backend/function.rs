//! Translates a function's blocks, exits and calls to Cranelift's IR.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self as clif, BlockArg, BlockCall, InstBuilder, JumpTableData, MemFlagsData, StackSlotData,
    StackSlotKind, TrapCode, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use diagnostic::Result;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::KERNELS;
use super::survey::Surveys;
use super::{
    adapters, avx, c_convention, import_name, internal_signature, machine_type, operations,
    signature,
};
use crate::Context;
use crate::analysis::{Cfg, Loop, Loops, side_table};
use crate::context::interrupt_flag;
use crate::ir::{Block, Edge, Exit, Function, FunctionId, Helper, Op, Type, UnaryOp, Value};

type Operands = SmallVec<[clif::Value; 4]>;

/// Makes a function of the module known to a caller.
type Import<'a> = &'a dyn Fn(&mut clif::Function, FunctionId) -> clif::FuncRef;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Invariant {
    Float(Type, i64),
    Copy(clif::Value),
}

struct Translator<'a> {
    f: &'a Function,
    cfg: Cfg,
    loops: Loops,
    surveys: Surveys,
    c: FuncCursor<'a>,
    import: Import<'a>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    /// The results of the call that leads to each block.
    call_results: FxHashMap<Block, Operands>,
    homes: SecondaryMap<Value, Block>,
    /// What was made at the end of a block, for the loop below it.
    hoisted: FxHashMap<(Block, Invariant), clif::Value>,
    /// The context's address, if the current block has read it since its last call.
    context: Option<clif::Value>,
    signatures: FxHashMap<clif::Signature, clif::SigRef>,
    callees: FxHashMap<FunctionId, clif::FuncRef>,
    /// The function's scratch bytes, then room for the result of a cold call or a kernel's block.
    frame: Option<clif::StackSlot>,
    current: Block,
}

pub fn translate(
    id: FunctionId,
    f: &Function,
    target: &mut clif::Function,
    import: Import,
) -> Result<()> {
    target.signature = internal_signature(f);
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let mut t = Translator {
        f,
        surveys: Surveys::new(id, f, &cfg, &loops),
        loops,
        homes: cfg.homes(f),
        context: None,
        cfg,
        c: FuncCursor::new(target),
        import,
        blocks: side_table(f.blocks.len()),
        values: side_table(f.nodes.len()),
        call_results: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        signatures: FxHashMap::default(),
        callees: FxHashMap::default(),
        frame: None,
        current: Function::ENTRY,
    };
    let order = t.cfg.order.clone();
    for &block in &order {
        let made = t.c.func.dfg.make_block();
        t.c.func.layout.append_block(made);
        if f.blocks[block].cold {
            t.c.func.layout.set_cold(made);
        }
        for &param in &f.blocks[block].params {
            t.values[param] = Some(
                t.c.func
                    .dfg
                    .append_block_param(made, machine_type(f.ty(param))),
            );
        }
        t.blocks[block] = Some(made);
    }
    for block in order {
        (t.current, t.context) = (block, None);
        t.c.goto_bottom(t.block(block));
        for &value in f.blocks[block]
            .body
            .iter()
            .filter(|&&value| !f.nodes[value].op.is_leaf())
        {
            t.values[value] = t.node(value)?;
        }
        t.exit();
    }
    Ok(())
}

impl Translator<'_> {
    fn node(&mut self, value: Value) -> Result<Option<clif::Value>> {
        let f = self.f;
        let node = &f.nodes[value];
        let args = self.operands(&node.args);
        Ok(Some(match node.op {
            Op::Store(_, offset) => {
                self.c
                    .ins()
                    .store(MemFlagsData::new().with_notrap(), args[1], args[0], offset);
                return Ok(None);
            }
            Op::Load(_, offset) => {
                let flags = MemFlagsData::new().with_notrap();
                self.c
                    .ins()
                    .load(machine_type(node.ty), flags, args[0], offset)
            }
            Op::Call(helper) => return self.call_helper(helper, &node.args, &args),
            Op::Fence => return Ok(None),
            Op::Kernel(index) => self.call_kernel(index, &args),
            Op::Kept(offset) => self.left_in_frame(node.ty, offset),
            Op::Result(index) => self.call_results[&self.current][index as usize + 1],
            Op::StackIsFull => {
                let floor = self.context_field(Context::STACK_FLOOR_OFFSET).1;
                let top = self.c.ins().get_stack_pointer(types::I64);
                self.c.ins().icmp(IntCC::UnsignedLessThan, top, floor)
            }
            // Cranelift would build the mask afresh in every pass of a loop.
            Op::Unary(op @ (UnaryOp::Abs | UnaryOp::Neg)) if node.ty.lane().is_float() => {
                let sign = 1 << (8 * node.ty.lane().bytes() - 1);
                if op == UnaryOp::Neg {
                    let mask = self.invariant(Invariant::Float(node.ty, sign));
                    self.c.ins().bxor(args[0], mask)
                } else {
                    let mask = self.invariant(Invariant::Float(node.ty, !sign));
                    self.c.ins().band(args[0], mask)
                }
            }
            Op::Select if node.ty.is_float() => {
                let test = &f.nodes[node.args[0]];
                let compared = match test.op {
                    Op::Compare(condition) if f.ty(test.args[0]) == node.ty => Some((
                        condition,
                        self.operand(test.args[0]),
                        self.operand(test.args[1]),
                    )),
                    _ => None,
                };
                operations::select_float(&mut self.c, node.ty, compared, &args)
            }
            op => operations::translate(&mut self.c, op, node.ty, f.ty(node.args[0]), &args),
        }))
    }

    fn exit(&mut self) {
        let f = self.f;
        let data = &f.blocks[self.current];
        let operands = self.operands(data.exit.operands());
        match &data.exit {
            Exit::Unreachable => _ = self.c.ins().trap(TrapCode::unwrap_user(1)),
            Exit::Jump => {
                let (to, args) = self.edge(&data.edges[0]);
                self.c.ins().jump(to, &args);
            }
            &Exit::Branch(condition) => {
                self.branch(&data.edges, |t, holds| t.condition(condition, holds))
            }
            Exit::Switch(_) => self.switch(operands[0], &data.edges),
            Exit::Poll => {
                let (context, fuel) = self.context_field(Context::FUEL_OFFSET);
                let fuel = self.c.ins().iadd_imm_s(fuel, -1);
                self.c
                    .ins()
                    .store(MemFlagsData::trusted(), fuel, context, Context::FUEL_OFFSET);
                let fuel = if self.surveys.is_brief(self.loops.innermost(self.current)) {
                    fuel
                } else {
                    // A flag that is set makes the fuel look negative.
                    let flag = self.c.ins().iconst(types::I64, interrupt_flag() as i64);
                    let flag = self.c.ins().sload32(MemFlagsData::trusted(), flag, 0);
                    let flag = self.c.ins().ineg(flag);
                    self.c.ins().bor(fuel, flag)
                };
                self.branch(&data.edges, |t, holds| {
                    let test = if holds {
                        IntCC::SignedGreaterThanOrEqual
                    } else {
                        IntCC::SignedLessThan
                    };
                    t.c.ins().icmp_imm_s(test, fuel, 0)
                });
            }
            Exit::Call(callee, _) => {
                let import = || (self.import)(self.c.func, *callee);
                let callee = *self.callees.entry(*callee).or_insert_with(import);
                let returns = &self.c.func.dfg.signatures
                    [self.c.func.dfg.ext_funcs[callee].signature]
                    .returns;
                if *returns == self.c.func.signature.returns && f.is_tail_call(self.current) {
                    self.c.ins().return_call(callee, &operands);
                    return self.leave_results_undefined(data.edges[0].to);
                }
                let call = self.c.ins().call(callee, &operands);
                let results = Operands::from_slice(self.c.func.dfg.inst_results(call));
                self.branch(&data.edges, |t, holds| t.flag(results[0], holds));
                self.call_results.insert(data.edges[0].to, results);
            }
            Exit::Return(_) => {
                let mut results = operands;
                results.insert(0, self.c.ins().iconst(types::I8, 1));
                self.c.ins().return_(&results);
            }
            Exit::Fail => {
                let results = std::iter::once(&Type::Bool).chain(&f.results);
                let zeros: Operands = results
                    .map(|&ty| operations::constant(&mut self.c, ty, 0))
                    .collect();
                self.c.ins().return_(&zeros);
            }
        }
    }

    /// Nothing reaches the block after a tail call, but it is still translated.
    fn leave_results_undefined(&mut self, block: Block) {
        let last = self.c.func.layout.last_inst(self.block(self.current));
        self.c.goto_inst(last.expect("the call is there"));
        let results = std::iter::once(&Type::Bool).chain(&self.f.results);
        let zeros = results
            .map(|&ty| operations::constant(&mut self.c, ty, 0))
            .collect();
        self.call_results.insert(block, zeros);
    }

    /// `test` writes the condition for the first edge if it is given true, else for the second.
    fn branch(&mut self, edges: &[Edge], test: impl FnOnce(&mut Self, bool) -> clif::Value) {
        // Cranelift lays out the first target last, which suits a cold block or a loop's exit.
        let around = self.loops.innermost(self.current);
        let distance = |edge: &Edge| {
            (
                self.f.blocks[edge.to].cold,
                around.is_some_and(|inner| !self.loops.contains(inner, edge.to)),
            )
        };
        let far = usize::from(distance(&edges[0]) <= distance(&edges[1]));
        let condition = test(self, far == 0);
        let (yes, yes_args) = self.choice(&edges[far]);
        let (no, no_args) = self.choice(&edges[1 - far]);
        self.c.ins().brif(condition, yes, &yes_args, no, &no_args);
    }

    /// Whether `condition` is `holds`, in a form that fuses with a branch.
    fn condition(&mut self, condition: Value, holds: bool) -> clif::Value {
        match self.f.nodes[condition].parts() {
            (Op::Compare(test), &[a, b]) if !holds => {
                let (ty, a, b) = (self.f.ty(a), self.operand(a), self.operand(b));
                operations::compare(&mut self.c, test, false, ty, [a, b])
            }
            _ => {
                let flag = self.operand(condition);
                self.flag(flag, holds)
            }
        }
    }

    fn flag(&mut self, flag: clif::Value, holds: bool) -> clif::Value {
        if holds {
            flag
        } else {
            self.c.ins().icmp_imm_u(IntCC::Equal, flag, 0)
        }
    }

    fn switch(&mut self, index: clif::Value, edges: &[Edge]) {
        let mut calls = Vec::new();
        for edge in edges {
            let (to, args) = self.edge(edge);
            calls.push(BlockCall::new(to, args, &mut self.c.func.dfg.value_lists));
        }
        let default = calls.pop().expect("a switch has a default");
        let count = self.c.ins().iconst(types::I64, calls.len() as i64);
        let index = self.c.ins().umin(index, count);
        let index = self.c.ins().ireduce(types::I32, index);
        let table = self
            .c
            .func
            .create_jump_table(JumpTableData::new(default, &calls));
        self.c.ins().br_table(index, table);
    }

    fn call_helper(
        &mut self,
        helper: Helper,
        args: &[Value],
        operands: &[clif::Value],
    ) -> Result<Option<clif::Value>> {
        let params: Vec<_> = args.iter().map(|&arg| self.f.ty(arg)).collect();
        let address = self.c.ins().iconst(types::I64, helper.address as i64);
        if !self.f.blocks[self.current].cold {
            let call = self.call_address(
                signature(c_convention(), params, [helper.result]),
                address,
                operands,
            );
            return Ok(self.c.func.dfg.inst_results(call).first().copied());
        }
        let (adapter, signature) = adapters::preserving_call(&params, helper.result)?;
        let adapter = self.c.ins().iconst(types::I64, adapter as i64);
        let place = self.frame_address(self.f.scratch_bytes);
        self.call_address(signature, adapter, &[&[address, place], operands].concat());
        Ok((helper.result != Type::Void).then(|| self.left_in_frame(helper.result, 0)))
    }

    fn call_kernel(&mut self, index: u32, arguments: &[clif::Value]) -> clif::Value {
        let block = self.frame_address(self.f.scratch_bytes);
        for (index, &argument) in arguments.iter().enumerate() {
            let (flags, offset) = (MemFlagsData::trusted(), avx::argument_offset(index));
            self.c.ins().store(flags, argument, block, offset);
        }
        let signature = signature(CallConv::PreserveAll, [Type::I64], []);
        let kernel = import_name(self.c.func, [KERNELS, index], signature);
        self.c.ins().call(kernel, &[block]);
        self.left_in_frame(Type::I64, 0)
    }

    /// What a call that keeps every register has left past the scratch bytes.
    fn left_in_frame(&mut self, ty: Type, offset: i32) -> clif::Value {
        let (place, flags) = (
            self.frame_address(self.f.scratch_bytes),
            MemFlagsData::trusted(),
        );
        self.c.ins().load(machine_type(ty), flags, place, offset)
    }

    fn call_address(
        &mut self,
        signature: clif::Signature,
        address: clif::Value,
        args: &[clif::Value],
    ) -> clif::Inst {
        self.context = None;
        let import = |signature: &clif::Signature| self.c.func.import_signature(signature.clone());
        let signature = *self.signatures.entry(signature).or_insert_with_key(import);
        self.c.ins().call_indirect(signature, address, args)
    }

    fn frame_address(&mut self, offset: u32) -> clif::Value {
        let blocks = self.f.kernels.iter().map(|kernel| kernel.block_bytes);
        let bytes = self.f.scratch_bytes + blocks.fold(8, u32::max);
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3);
        let frame = *self
            .frame
            .get_or_insert_with(|| self.c.func.create_sized_stack_slot(slot));
        self.c.ins().stack_addr(types::I64, frame, offset as i32)
    }

    fn context(&mut self) -> clif::Value {
        *self
            .context
            .get_or_insert_with(|| self.c.ins().get_pinned_reg(types::I64))
    }

    /// The context's address, and the word at `offset` in it.
    fn context_field(&mut self, offset: i32) -> (clif::Value, clif::Value) {
        let context = self.context();
        (
            context,
            self.c
                .ins()
                .load(types::I64, MemFlagsData::trusted(), context, offset),
        )
    }

    /// One of a branch's edges. Hot code does not make the constants that a cold one passes, nor jump
    /// over the moves of one that comes back, which Cranelift would lay out beside its target.
    fn choice(&mut self, edge: &Edge) -> (clif::Block, SmallVec<[BlockArg; 8]>) {
        let blocks = &self.f.blocks;
        let is_set_apart = match [self.current, edge.to].map(|block| blocks[block].cold) {
            [false, true] => !edge.args.is_empty(),
            [true, false] => true,
            _ => false,
        };
        if !is_set_apart {
            return self.edge(edge);
        }
        let cold = if blocks[edge.to].cold {
            edge.to
        } else {
            self.current
        };
        let (position, between) = (self.c.position(), self.c.func.dfg.make_block());
        let hot = (
            std::mem::replace(&mut self.current, cold),
            self.context.take(),
        );
        self.c.func.layout.append_block(between);
        self.c.func.layout.set_cold(between);
        self.c.goto_bottom(between);
        let (to, args) = self.edge(edge);
        self.c.ins().jump(to, &args);
        self.c.set_position(position);
        (self.current, self.context) = hot;
        (between, SmallVec::new())
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, SmallVec<[BlockArg; 8]>) {
        let args = edge
            .args
            .iter()
            .map(|&arg| self.operand(arg).into())
            .collect();
        (self.block(edge.to), args)
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("the block is reachable")
    }

    fn operands(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn operand(&mut self, value: Value) -> clif::Value {
        let node = &self.f.nodes[value];
        match node.op {
            Op::Const(bits) if node.ty.is_float() || node.ty.is_vector() => {
                self.invariant(Invariant::Float(node.ty, bits))
            }
            Op::Const(bits) => operations::constant(&mut self.c, node.ty, bits),
            Op::Context => self.context(),
            Op::Scratch(offset) => self.frame_address(offset),
            _ => {
                let made = self.values[value].expect("a value is defined before it is used");
                match self.tight_loop() {
                    Some(inner)
                        if node.ty.bytes() > 1
                            && !self.loops.contains(inner, self.homes[value]) =>
                    {
                        self.invariant(Invariant::Copy(made))
                    }
                    _ => made,
                }
            }
        }
    }

    /// The innermost loop that the current block is a hot part of, unless its calls take the registers.
    fn tight_loop(&self) -> Option<Loop> {
        let inner = self.loops.innermost(self.current);
        inner.filter(|&inner| {
            self.loops[inner].height == 0
                && !self.surveys.calls_functions(inner)
                && !self.f.blocks[self.current].cold
        })
    }

    /// Makes it above the current loop. A copy lives only as long as the loop, so it keeps its
    /// register there however the original fares.
    fn invariant(&mut self, invariant: Invariant) -> clif::Value {
        let make = |c: &mut FuncCursor| match invariant {
            Invariant::Float(ty, bits) => operations::constant(c, ty, bits),
            Invariant::Copy(original) => c.ins().bor(original, original),
        };
        let header = self.tight_loop().map(|inner| self.loops[inner].header);
        let Some(above) = header.and_then(|header| self.cfg.dominator(header)) else {
            return make(&mut self.c);
        };
        let end = self.c.func.layout.last_inst(self.block(above));
        let end = end.expect("dominators come first");
        let hoisted = self.hoisted.entry((above, invariant));
        *hoisted.or_insert_with(|| make(&mut FuncCursor::new(self.c.func).at_inst(end)))
    }
}
