//! Hands a loop whose passes are independent to a kernel, which has the widest vectors.

use rustc_hash::FxHashMap;

use super::overlap::Address;
use super::trace::{Step, Trace};
use crate::Builder;
use crate::backend::avx;
use crate::ir::{Function, Kernel, KernelCode, Lanewise, Op, Region, Type, Value, Variable};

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
    pub lanes: usize,
    pub fewest_passes: usize,
}

struct Writer<'a> {
    f: &'a Function,
    trace: &'a Trace<'a>,
    kernel: Kernel,
    arguments: Vec<Vec<Value>>,
    field_stores: Vec<Value>,
    steps: FxHashMap<Value, usize>,
}

impl Call {
    /// The accesses of one vector's passes must be shown not to clash before it is called.
    pub fn new(f: &Function, trace: &Trace) -> Option<Self> {
        let mut writer = Writer {
            f,
            trace,
            kernel: Kernel::default(),
            arguments: Vec::new(),
            field_stores: Vec::new(),
            steps: FxHashMap::default(),
        };
        writer.write()?;
        let mut kernel = writer.kernel;
        kernel.arguments = 1 + writer.arguments.len();
        Some(Self {
            code: avx::assemble(&kernel)?,
            arguments: writer.arguments,
            field_stores: writer.field_stores,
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
        let mut latest = |b: &mut Builder, value, before| {
            let mut last = trace.source(value);
            if !trace.is_invariant(last) {
                let offset = offsets.next().expect("the kernel has kept it");
                last = b.emit(Op::Kept(offset), b.type_of(last), &[done]);
            }
            b.select(has_run, last, before)
        };
        for (&(param, first, next), &variable) in trace.carried.iter().zip(state) {
            let is_counter = param == trace.counted.counter;
            let now = if is_counter {
                done
            } else {
                latest(b, next, first)
            };
            b.set(variable, now);
        }
        for store in self.field_stores {
            if let (Op::Store(region, offset), &[address, stored]) = b.function.nodes[store].parts()
            {
                let before = b.load(b.type_of(stored), region, address, offset);
                let now = latest(b, stored, before);
                b.store(region, address, offset, now);
            }
        }
        done
    }
}

impl Writer<'_> {
    fn write(&mut self) -> Option<()> {
        let (f, trace) = (self.f, self.trace);
        let mut last_steps = Vec::new();
        for &step in &trace.steps {
            match step {
                Step::Run(value) => match f.nodes[value].parts() {
                    (Op::Store(Region::Elements(_), offset), &[address, stored]) => {
                        let ty = f.ty(stored);
                        let (stream, _) = self.stream(address, ty).filter(|&(_, moves)| moves)?;
                        let store = Lanewise::Store(stream, offset, self.lanes_of(stored)?);
                        last_steps.push((store, ty));
                    }
                    (op @ Op::Store(Region::Fields(_), _), &[address, _]) => {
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
                    self.kernel.steps.push((guard, Type::Void));
                }
                Step::Poll | Step::StartInner | Step::EndInner(_) => return None,
            }
        }
        let carried = trace
            .carried
            .iter()
            .filter(|it| it.0 != trace.counted.counter);
        let stored = self
            .field_stores
            .iter()
            .map(|&store| f.nodes[store].args[1]);
        let wanted: Vec<_> = carried.map(|&(.., next)| next).chain(stored).collect();
        for value in wanted {
            if !trace.is_invariant(trace.source(value)) {
                last_steps.push((Lanewise::Keep(self.lanes_of(value)?), f.ty(value)));
            }
        }
        self.kernel.steps.extend(last_steps);
        (!self.kernel.steps.is_empty()).then_some(())
    }

    /// The step that has `value` for each pass.
    fn lanes_of(&mut self, value: Value) -> Option<usize> {
        let (value, f) = (self.trace.source(value), self.f);
        if let Some(&step) = self.steps.get(&value) {
            return Some(step);
        }
        let work = match f.nodes[value].parts() {
            (Op::Const(bits), _) => Lanewise::Constant(bits),
            _ if self.trace.is_invariant(value) => Lanewise::Argument(self.argument(vec![value])),
            _ if value == self.trace.counted.counter => Lanewise::Pass,
            (Op::Load(_, offset), &[address]) => match self.stream(address, f.ty(value))? {
                (stream, true) => Lanewise::Load(stream, offset),
                (stream, false) => Lanewise::LoadOne(stream, offset),
            },
            (op, operands @ [_, ..]) if op.is_pure() => {
                let operands = operands.iter().map(|&operand| self.lanes_of(operand));
                Lanewise::Compute(op, operands.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        self.kernel.steps.push((work, f.ty(value)));
        self.steps.insert(value, self.kernel.steps.len() - 1);
        Some(self.kernel.steps.len() - 1)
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
