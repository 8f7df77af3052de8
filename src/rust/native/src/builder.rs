//! How front ends write a function.

use rustc_hash::FxHashMap;

use crate::ir::{
    AliasSet, BinaryOp, Block, Condition, Edge, Exit, Function, FunctionId, Helper, Op, Type,
    UnaryOp, Value, Values, Variable,
};
use crate::optimiser::is_whole_constant;
use crate::{Context, Declaration};

/// How many operations [`Builder::may_be_whole`] looks through.
const LARGEST_WHOLE: usize = 16;

/// Appends operations to the current block, which starts as the entry.
///
/// Blocks may be written in any order. Each ends with one of `jump`, `branch`, `switch`, `ret` and
/// `fail`; a block left open counts as unreachable. Values cross joins and loops in variables.
pub struct Builder {
    pub(crate) id: FunctionId,
    pub(crate) function: Function,
    current: Block,
    /// The values that are watched, and whether each has been used.
    watched: FxHashMap<Value, bool>,
}

macro_rules! binary_shorthands {
    ($($method:ident $op:ident),*) => {$(
        pub fn $method(&mut self, a: Value, b: Value) -> Value {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

impl Builder {
    pub fn new(declaration: &Declaration) -> Self {
        let mut function = Function::new(&declaration.params, &declaration.results);
        // The real entry stays free of edges, even if the front end jumps back to its first block.
        let current = function.add_block(false);
        function.end(Function::ENTRY, Exit::Jump, [current.into()]);
        Self {
            id: declaration.id,
            function,
            current,
            watched: FxHashMap::default(),
        }
    }

    /// Has `write` add code at the end of `block`, whose exit moves to the end of that code.
    pub(crate) fn insert<T>(
        f: &mut Function,
        block: Block,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let exit = std::mem::take(&mut f.blocks[block].exit);
        let edges = std::mem::take(&mut f.blocks[block].edges);
        let mut builder = Self {
            id: FunctionId::from_u32(0),
            function: std::mem::take(f),
            current: block,
            watched: FxHashMap::default(),
        };
        let result = write(&mut builder);
        *f = builder.function;
        if f.blocks[builder.current].exit == Exit::Unreachable {
            f.end(builder.current, exit, edges);
        }
        result
    }

    pub fn param(&self, index: usize) -> Value {
        self.function.blocks[Function::ENTRY].params[index]
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The value of an integer or `Bool` constant.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.function
            .constant(value)
            .filter(|_| !self.type_of(value).is_float())
    }

    /// Starts to note whether anything takes these values.
    pub fn watch(&mut self, values: &[Value]) {
        self.watched
            .extend(values.iter().map(|&value| (value, false)));
    }

    /// Whether anything has taken a value since [`Builder::watch`] was given it.
    pub fn is_used(&self, value: Value) -> bool {
        self.watched[&value]
    }

    /// Counts these values as taken.
    pub fn note_uses(&mut self, values: &[Value]) {
        for value in values {
            if let Some(is_used) = self.watched.get_mut(value) {
                *is_used = true;
            }
        }
    }

    pub fn block(&mut self) -> Block {
        self.function.add_block(false)
    }

    /// A block that seldom runs. Blocks reached only through cold ones are cold too.
    pub fn cold_block(&mut self) -> Block {
        self.function.add_block(true)
    }

    pub fn current(&self) -> Block {
        self.current
    }

    /// Goes on writing at the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
    }

    /// Whether the current block has yet to be ended.
    pub fn is_open(&self) -> bool {
        self.function.blocks[self.current].exit == Exit::Unreachable
    }

    /// Whether the current block is cold, or follows from a cold one by guards alone.
    pub fn is_cold(&self) -> bool {
        self.function.blocks[self.current].cold
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.function.variables.push(ty)
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.emit(Op::Get(variable), self.function.variables[variable], &[])
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        assert_eq!(self.function.variables[variable], self.type_of(value));
        self.emit(Op::Set(variable), Type::Void, &[value]);
    }

    /// A constant from its bits, of which a narrow type takes the low ones. Constants, like
    /// `context` and `scratch`, may be used in any block.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit_at_entry(Op::Const(ty.normalise(bits as i64)), ty)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value as u64)
    }

    pub fn i32(&mut self, value: i32) -> Value {
        self.constant(Type::I32, value as u64)
    }

    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    pub fn f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    pub fn f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    /// The address that was passed to [`Entry::run`](crate::Entry::run).
    pub fn context(&mut self) -> Value {
        self.emit_at_entry(Op::Context, Type::I64)
    }

    /// The address of `bytes` fresh, uninitialised bytes in each activation's frame, aligned to 8.
    pub fn scratch(&mut self, bytes: u32) -> Value {
        let offset = self.function.scratch_bytes;
        self.function.scratch_bytes += bytes.max(1).next_multiple_of(8);
        self.emit_at_entry(Op::Scratch(offset), Type::I64)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op), self.type_of(a), &[a])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        assert_eq!(self.type_of(a), self.type_of(b), "operands of {op:?}");
        self.emit(Op::Binary(op), self.type_of(a), &[a, b])
    }

    binary_shorthands!(add Add, sub Sub, mul Mul, div Div, and And, or Or);

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, a)
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        assert_eq!(
            self.type_of(a),
            self.type_of(b),
            "operands of {condition:?}"
        );
        self.emit(Op::Compare(condition), Type::Bool, &[a, b])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        assert_eq!(self.type_of(condition), Type::Bool);
        assert_eq!(self.type_of(if_true), self.type_of(if_false));
        self.emit(
            Op::Select,
            self.type_of(if_true),
            &[condition, if_true, if_false],
        )
    }

    /// As Rust's `as`, and to `Bool` as `!= 0`.
    pub fn convert(&mut self, to: Type, a: Value) -> Value {
        let from = self.type_of(a);
        if from == to {
            a
        } else if to == Type::Bool {
            let zero = self.constant(from, 0);
            self.compare(Condition::Ne, a, zero)
        } else if from.bytes() == 1 && to.is_float() || from.is_float() && to.bytes() == 1 {
            let wide = self.convert(Type::I32, a);
            self.convert(to, wide)
        } else {
            self.emit(Op::Unary(UnaryOp::Convert), to, &[a])
        }
    }

    /// The integer `value`, with the promise that `least <= value < 2^bits` wherever it is used.
    pub fn bounded(&mut self, value: Value, least: i32, bits: u8) -> Value {
        self.emit(Op::Bounded(least, bits), self.type_of(value), &[value])
    }

    /// Gives `doubles` back, and lets the optimiser bet that those which lead to an index or a
    /// division are whole numbers, to keep them as integers. A lost bet goes to the cold block `lost`.
    pub fn wager(&mut self, doubles: &[Value], lost: Block) -> Vec<Value> {
        let is_open = self.bool(true);
        self.guard(is_open, lost);
        let wager = |&double: &Value| self.emit(Op::Wager, Type::F64, &[double]);
        doubles.iter().map(wager).collect()
    }

    /// Whether a double is plainly made of whole constants, integers and wagers.
    pub fn may_be_whole(&self, double: Value) -> bool {
        let f = &self.function;
        let (mut pending, mut budget) = (Values::from_slice(&[double]), 0..LARGEST_WHOLE);
        while let Some(value) = pending.pop() {
            match f.nodes[value].parts() {
                _ if budget.next().is_none() => return false,
                (Op::Wager, _) => {}
                (Op::Const(_), _) if is_whole_constant(f, value) => {}
                (Op::Unary(UnaryOp::Convert), &[source]) if f.ty(source).is_integer() => {}
                (Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), args)
                | (Op::Select, [_, _, args @ ..]) => pending.extend_from_slice(args),
                _ => return false,
            }
        }
        true
    }

    pub fn bitcast(&mut self, to: Type, a: Value) -> Value {
        assert_eq!(to.bytes(), self.type_of(a).bytes());
        if to == self.type_of(a) {
            return a;
        }
        self.emit(Op::Unary(UnaryOp::Bitcast), to, &[a])
    }

    /// The address of element `index`, from 0, of an array whose elements take `bytes` each.
    pub fn element(&mut self, base: Value, index: Value, bytes: u32) -> Value {
        let index = self.convert(Type::I64, index);
        let size = self.i64(bytes.into());
        let offset = self.mul(index, size);
        self.add(base, offset)
    }

    pub fn load(&mut self, ty: Type, alias_set: AliasSet, address: Value, offset: i32) -> Value {
        assert_eq!(self.type_of(address), Type::I64);
        self.emit(Op::Load(alias_set, offset), ty, &[address])
    }

    pub fn store(&mut self, alias_set: AliasSet, address: Value, offset: i32, value: Value) {
        assert_eq!(self.type_of(address), Type::I64);
        self.emit(Op::Store(alias_set, offset), Type::Void, &[address, value]);
    }

    /// Says that the next store is to an array of `length` elements at `base`. Threads write no other.
    pub fn note_extent(&mut self, base: Value, length: Value, bytes: u32) {
        let length = self.convert(Type::I64, length);
        self.emit(Op::Extent(bytes), Type::Void, &[base, length]);
    }

    /// Makes the current block cold without keeping threads from it, as suits what a first pass does.
    pub fn note_seldom(&mut self) {
        self.emit(Op::Seldom, Type::Void, &[]);
    }

    /// Names the loop whose pass this is a part of, for [`Host::report`](crate::threads::Host::report).
    pub fn label_loop(&mut self, label: u64) {
        self.emit(Op::Label(label), Type::Void, &[]);
    }

    /// Takes back the last store to a field in an open block, unless something since may have read
    /// it. Says whether it did.
    pub fn take_back_store(&mut self, block: Block, alias_set: AliasSet, offset: i32) -> bool {
        let Function { blocks, nodes, .. } = &mut self.function;
        let (body, store) = (&mut blocks[block].body, Op::Store(alias_set, offset));
        let latest = body.iter().rposition(|&value| match nodes[value].op {
            Op::Call(_) | Op::Fence => true,
            op => op == store || op == Op::Load(alias_set, offset),
        });
        let found = latest.filter(|&index| nodes[body[index]].op == store);
        found.map(|index| body.remove(index)).is_some()
    }

    /// Orders memory as a helper that writes would, so that it may change alias set here.
    pub fn fence(&mut self) {
        self.emit(Op::Fence, Type::Void, &[]);
    }

    pub fn call_helper(&mut self, helper: Helper, args: &[Value]) -> Value {
        self.emit(Op::Call(helper), helper.result, args)
    }

    /// Calls a function of this module and goes on with its results; goes to `failed` if it fails.
    /// A call whose results are returned at once, and whose `failed` only fails, is a tail call: it
    /// reuses the frame unless the function has `scratch` bytes.
    pub fn call(&mut self, callee: &Declaration, args: &[Value], failed: Block) -> Vec<Value> {
        assert!(
            args.iter()
                .map(|&a| self.type_of(a))
                .eq(callee.params.iter().copied())
        );
        self.note_uses(args);
        self.go_on_unless(Exit::Call(callee.id, Values::from_slice(args)), failed);
        let results = callee.results.iter().enumerate();
        results
            .map(|(index, &ty)| self.emit(Op::Result(index as u32), ty, &[]))
            .collect()
    }

    /// Goes on if `condition` holds, else to `otherwise`, which is usually cold.
    pub fn guard(&mut self, condition: Value, otherwise: Block) {
        assert_eq!(self.type_of(condition), Type::Bool);
        self.go_on_unless(Exit::Branch(condition), otherwise);
    }

    /// Burns one unit of fuel and goes on, or goes to the cold block `due` if there is none left.
    /// Put one in every loop and every recursive function. The optimiser thins them out.
    pub fn poll(&mut self, due: Block) {
        self.go_on_unless(Exit::Poll, due);
    }

    /// Burns this much fuel, which the next poll notices.
    pub fn burn(&mut self, amount: Value) {
        let context = self.context();
        let fuel = self.load(Type::I64, AliasSet::Fuel, context, Context::FUEL_OFFSET);
        let left = self.sub(fuel, amount);
        self.store(AliasSet::Fuel, context, Context::FUEL_OFFSET, left);
    }

    /// Goes on, or to the cold block `full` if the machine stack has passed the context's floor.
    pub fn check_stack(&mut self, full: Block) {
        let is_full = self.emit(Op::StackIsFull, Type::Bool, &[]);
        let has_room = self.not(is_full);
        self.guard(has_room, full);
    }

    /// `own` in the function itself, and `inner` in the copies of itself that are inlined into it. A guard
    /// with some slack in the first lets range analysis drop the rest.
    pub fn unless_unfolded(&mut self, own: i64, inner: i64) -> Value {
        let (own, inner) = (self.i64(own), self.i64(inner));
        let is_unfolded = self.emit(Op::IsUnfolded, Type::Bool, &[]);
        self.select(is_unfolded, inner, own)
    }

    pub fn jump(&mut self, to: Block) {
        self.end(Exit::Jump, &[to]);
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        assert_eq!(self.type_of(condition), Type::Bool);
        self.end(Exit::Branch(condition), &[if_true, if_false]);
    }

    /// Goes to the block of the case that equals the integer `value`, else to `default`. The cases
    /// are distinct, and may be sparse and in any order.
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        let mut cases = cases.to_vec();
        cases.sort_unstable();
        let value = self.convert(Type::I64, value);
        self.search_cases(value, &cases, default);
    }

    pub fn ret(&mut self, values: &[Value]) {
        assert!(
            values
                .iter()
                .map(|&v| self.type_of(v))
                .eq(self.function.results.iter().copied())
        );
        self.note_uses(values);
        self.end(Exit::Return(Values::from_slice(values)), &[]);
    }

    /// Ends the function without results. The front end has recorded why, in its context.
    pub fn fail(&mut self) {
        self.end(Exit::Fail, &[]);
    }

    /// Halves the sorted `cases` until they are few, or dense enough for a jump table.
    fn search_cases(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        if cases.len() <= 3 {
            for &(case, target) in cases {
                let case = self.i64(case);
                let differs = self.compare(Condition::Ne, value, case);
                self.guard(differs, target);
            }
            return self.jump(default);
        }
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        if last.abs_diff(first) < 4 * cases.len() as u64 {
            let mut targets = vec![default; last.abs_diff(first) as usize + 2];
            for &(case, target) in cases {
                targets[case.abs_diff(first) as usize] = target;
            }
            let first = self.i64(first);
            let index = self.sub(value, first);
            return self.end(Exit::Switch(index), &targets);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (pivot, upper) = (self.i64(high[0].0), self.block());
        let is_low = self.compare(Condition::Lt, value, pivot);
        self.guard(is_low, upper);
        self.search_cases(value, low, default);
        self.switch_to(upper);
        self.search_cases(value, high, default);
    }

    fn go_on_unless(&mut self, exit: Exit, otherwise: Block) {
        let next = self.function.add_block(self.is_cold());
        self.end(exit, &[next, otherwise]);
        self.switch_to(next);
    }

    fn end(&mut self, exit: Exit, targets: &[Block]) {
        assert!(self.is_open(), "{} has ended", self.current);
        self.function
            .end(self.current, exit, targets.iter().map(|&to| Edge::from(to)));
    }

    /// Puts an operation that is in no block at the end of the current one.
    pub(crate) fn keep(&mut self, value: Value) {
        self.function.blocks[self.current].body.push(value);
    }

    pub(crate) fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        assert!(self.is_open(), "{} has ended", self.current);
        self.note_uses(args);
        self.function.append(self.current, op, ty, args)
    }

    fn emit_at_entry(&mut self, op: Op, ty: Type) -> Value {
        self.function.append(Function::ENTRY, op, ty, &[])
    }
}
