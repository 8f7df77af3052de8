//! Hands a loop whose passes are independent to a kernel, which has the widest vectors.

use rustc_hash::FxHashMap;

use super::overlap::Address;
use super::totals::Total;
use super::trace::{Step, Trace};
use crate::Builder;
use crate::backend::avx;
use crate::ir::{
    AliasSet, BinaryOp, Condition, Function, Kernel, KernelCode, Lanewise, Op, Type, UnaryOp,
    Value, Variable,
};

/// A kernel is called for at least this many passes, and this many operations in all.
const FEWEST_PASSES: usize = 12;
const LEAST_WORK: usize = if cfg!(test) { 0 } else { 200 };

/// A kernel, and how to call it.
pub struct Call {
    code: KernelCode,
    /// Each argument after the first, as the terms of a sum.
    arguments: Vec<Vec<Value>>,
    /// The last store to each field, which is made once the kernel has run.
    field_stores: Vec<Value>,
    pub totals: Vec<Total>,
    pub lanes: usize,
    pub fewest_passes: usize,
}

struct Writer<'a> {
    f: &'a Function,
    trace: &'a Trace<'a>,
    kernel: Kernel,
    arguments: Vec<Vec<Value>>,
    field_stores: Vec<Value>,
    totals: &'a [Total],
    steps: FxHashMap<Value, usize>,
}

impl Call {
    /// The accesses of one vector's passes must be shown not to clash before it is called.
    pub fn new(f: &Function, trace: &Trace) -> Option<Self> {
        let totals = Total::all(f, trace);
        let mut writer = Writer {
            f,
            trace,
            kernel: Kernel::default(),
            arguments: Vec::new(),
            field_stores: Vec::new(),
            totals: &totals,
            steps: FxHashMap::default(),
        };
        writer.write()?;
        let Writer {
            mut kernel,
            arguments,
            field_stores,
            ..
        } = writer;
        kernel.arguments = 1 + arguments.len();
        Some(Self {
            code: avx::assemble(&kernel)?,
            arguments,
            field_stores,
            totals,
            lanes: kernel.lanes() as usize,
            fewest_passes: FEWEST_PASSES.max(LEAST_WORK / kernel.steps.len()),
        })
    }

    /// Runs up to `passes`, sets `state` to the header's parameters after them, and gives how many ran.
    pub fn emit(self, b: &mut Builder, trace: &Trace, passes: Value, state: &[Variable]) -> Value {
        let (lanes, zero) = (b.i64(self.lanes as i64), b.i64(0));
        let mut arguments = vec![b.sub(passes, lanes)];
        for terms in &self.arguments {
            let sum = terms.iter().copied().reduce(|sum, term| b.add(sum, term));
            let mut argument = sum.unwrap_or(zero);
            if b.type_of(argument) == Type::Bool {
                let bit = b.convert(Type::I64, argument);
                argument = b.sub(zero, bit);
            }
            arguments.push(argument);
        }
        let (index, offsets) = (b.function.kernels.len() as u32, self.code.kept.clone());
        b.function.kernels.push(self.code);
        let done = b.emit(Op::Kernel(index), Type::I64, &arguments);
        let (has_run, mut offsets) = (b.convert(Type::Bool, done), offsets.into_iter());

        // The kernel has kept these in the same order.
        let mut latest = |b: &mut Builder, value, before, op: Option<BinaryOp>| {
            let value = trace.source(value);
            if trace.is_invariant(value) {
                return b.select(has_run, value, before);
            }
            let (ty, start) = (b.type_of(value), offsets.next().expect("it was kept"));
            let lane = |b: &mut Builder, lane: usize| {
                b.emit(
                    Op::Kept(start + lane as i32 * ty.bytes() as i32),
                    ty,
                    &[done],
                )
            };
            let Some(op) = op else {
                let last = lane(b, self.lanes - 1);
                return b.select(has_run, last, before);
            };
            (0..self.lanes).fold(before, |total, index| {
                let part = lane(b, index);
                b.binary(op, total, part)
            })
        };
        for (&(param, first, next), &variable) in trace.carried.iter().zip(state) {
            let op = total_of(&self.totals, param).map(|total| total.op);
            let is_counter = param == trace.counted.counter;
            let now = if is_counter {
                done
            } else {
                latest(b, next, first, op)
            };
            b.set(variable, now);
        }
        for store in self.field_stores {
            if let (Op::Store(alias_set, offset), &[address, stored]) =
                b.function.nodes[store].parts()
            {
                let before = b.load(b.type_of(stored), alias_set, address, offset);
                let now = latest(b, stored, before, None);
                b.store(alias_set, address, offset, now);
            }
        }
        done
    }
}

fn total_of(totals: &[Total], param: Value) -> Option<&Total> {
    totals.iter().find(|total| total.param == param)
}

impl Writer<'_> {
    fn write(&mut self) -> Option<()> {
        let (f, trace) = (self.f, self.trace);
        let mut last_steps = Vec::new();
        for &step in &trace.steps {
            match step {
                Step::Run(value) => match f.nodes[value].parts() {
                    (Op::Store(AliasSet::Elements(_), offset), &[address, stored]) => {
                        let ty = f.ty(stored);
                        let (stream, _) = self.stream(address, ty).filter(|&(_, moves)| moves)?;
                        let store = Lanewise::Store(stream, offset, self.lanes_of(stored)?);
                        last_steps.push((store, ty));
                    }
                    (op @ Op::Store(AliasSet::Fields(_), _), &[address, _]) => {
                        trace.is_invariant(address).then_some(())?;
                        let is_other = |&store: &Value| {
                            (f.nodes[store].op, f.nodes[store].args[0]) != (op, address)
                        };
                        self.field_stores.retain(is_other);
                        self.field_stores.push(value);
                    }
                    // Anything else is written where it is first needed, after the guards ahead of it.
                    _ => f.is_removable(value).then_some(())?,
                },
                Step::Guard(condition, holds) => {
                    let guard = Lanewise::Guard(self.lanes_of(condition)?, holds);
                    self.push(guard, Type::Void);
                }
                Step::Poll | Step::StartInner | Step::EndInner(_) => return None,
            }
        }
        for &(param, _, next) in trace
            .carried
            .iter()
            .filter(|it| it.0 != trace.counted.counter)
        {
            match total_of(self.totals, param) {
                Some(total) => last_steps.push((self.update(total, next)?, f.ty(param))),
                None if trace.is_invariant(trace.source(next)) => {}
                None => last_steps.push((Lanewise::Keep(self.lanes_of(next)?), f.ty(param))),
            }
        }
        for store in self.field_stores.clone() {
            let stored = trace.source(f.nodes[store].args[1]);
            if !trace.is_invariant(stored) {
                last_steps.push((Lanewise::Keep(self.lanes_of(stored)?), f.ty(stored)));
            }
        }
        self.kernel.steps.extend(last_steps);
        (!self.kernel.steps.is_empty()).then_some(())
    }

    fn update(&mut self, total: &Total, next: Value) -> Option<Lanewise> {
        for &term in total.doubtful_terms(self.f) {
            let term = self.lanes_of(term)?;
            let bits = self.push(
                Lanewise::Compute(Op::Unary(UnaryOp::Bitcast), vec![term]),
                Type::I64,
            );
            let minus_zero = self.push(Lanewise::Constant(i64::MIN), Type::I64);
            for (test, operands) in [
                (Condition::Unordered, [term; 2]),
                (Condition::Eq, [bits, minus_zero]),
            ] {
                let is_unfit = self.push(
                    Lanewise::Compute(Op::Compare(test), operands.into()),
                    Type::Bool,
                );
                self.push(Lanewise::Guard(is_unfit, false), Type::Void);
            }
        }
        Some(Lanewise::Update(
            self.step_of(total.param)?,
            self.step_of(next)?,
        ))
    }

    fn total_with(&self, value: Value) -> Option<&Total> {
        let value = self.trace.source(value);
        self.totals
            .iter()
            .find(|total| total.stages.contains(&value))
    }

    fn push(&mut self, work: Lanewise, ty: Type) -> usize {
        self.kernel.steps.push((work, ty));
        self.kernel.steps.len() - 1
    }

    /// The step that has `value` for each pass. No step has that of a total.
    fn lanes_of(&mut self, value: Value) -> Option<usize> {
        self.total_with(value)
            .is_none()
            .then(|| self.step_of(value))?
    }

    fn step_of(&mut self, value: Value) -> Option<usize> {
        let (value, f) = (self.trace.source(value), self.f);
        if let Some(&step) = self.steps.get(&value) {
            return Some(step);
        }
        let own = self.total_with(value).map(|total| (total.param, total.op));
        let work = match f.nodes[value].parts() {
            (Op::Const(bits), _) => Lanewise::Constant(bits),
            _ if self.trace.is_invariant(value) => Lanewise::Argument(self.argument(vec![value])),
            _ if value == self.trace.counted.counter => Lanewise::Pass,
            (Op::Load(_, offset), &[address]) => match self.stream(address, f.ty(value))? {
                (stream, true) => Lanewise::Load(stream, offset),
                (stream, false) => Lanewise::LoadOne(stream, offset),
            },
            (Op::Param, _) => {
                let first = self.trace.carried.iter().find(|it| it.0 == value)?.1;
                let terms = if own?.1 == BinaryOp::Add {
                    vec![]
                } else {
                    vec![first]
                };
                Lanewise::Total(self.argument(terms))
            }
            (op, operands @ [_, ..]) if op.is_pure() => {
                let mut step = |&operand: &Value| match self.total_with(operand) {
                    // No part of a total is NaN.
                    Some(_) if op == Op::Compare(Condition::Unordered) => self.step_of(operand),
                    Some(total) if own.is_some_and(|own| own.0 == total.param) => {
                        self.step_of(operand)
                    }
                    _ => self.lanes_of(operand),
                };
                Lanewise::Compute(op, operands.iter().map(&mut step).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let step = self.push(work, f.ty(value));
        self.steps.insert(value, step);
        Some(step)
    }

    /// The argument that an address starts at, and whether it moves on by one element in each pass.
    fn stream(&mut self, address: Value, ty: Type) -> Option<(usize, bool)> {
        let address = Address::new(self.f, self.trace, address);
        let stride = address
            .stride(self.f)
            .filter(|_| address.others.is_empty())?;
        (stride == 0 || stride == ty.bytes().into())
            .then(|| (self.argument(address.fixed), stride != 0))
    }

    fn argument(&mut self, terms: Vec<Value>) -> usize {
        let known = self.arguments.iter().position(|other| *other == terms);
        let index = known.unwrap_or(self.arguments.len());
        self.arguments.extend(known.is_none().then_some(terms));
        1 + index
    }
}
