//! A function's IR, together with what the VM has worked out from it and learns as it runs.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rir::{Callee, Default, Function, Input, Location, Object, Op, Operand, Slot, Target};

use super::foreign::Prepared;
use super::frame::{Argument, Ip};
use super::lookup::{Name, is_of_dispatch};
use super::matching::MOST_ARGUMENTS;
use super::primitives::Primitive;
use super::shortcuts::Guarded;
use super::source::{self, Reader};
use super::tiers::Counter;
use super::value::{Value, Values, origin, tag};
use super::world;
use crate::family::Family;
use crate::handle::unit_of;
use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind};

/// A reference to code is `'static` by courtesy: the cache frees it only when no frame runs it.
pub struct Code {
    pub ir: Function,
    pub source: Sexp,
    pub formals: Sexp,
    pub constants: Box<[Cell<Value>]>,
    /// A new frame's slots.
    pub template: Box<[Value]>,
    pub names: Box<[Name]>,
    pub calls: Box<[CallSite]>,
    /// The index of `...` among the parameters.
    pub dots: Option<usize>,
    /// How many parameters come before `...`.
    pub positional: usize,
    plans: RefCell<Vec<Rc<Plan>>>,
    /// Whether it has a variable such as `.Class`, which dispatch may define too.
    pub has_dispatch_variable: bool,
    /// The code for instructions that have met a method, or a function that is not base R's.
    nested: RefCell<Vec<(Ip, Option<Box<Code>>)>>,
    /// For the function's start, then for each checkpoint.
    pub counters: Box<[Counter]>,
    /// That of the entry that it was built for, if that has a unit.
    pub handle: Option<Sexp>,
    /// The same code behind a way into the VM, for R to call back.
    pub callback: OnceCell<Option<Sexp>>,
    /// It has proved too quick to repay that entry.
    pub loans_to_skip: Cell<u8>,
    pub calls_c: bool,
    pub shortcut: Option<Guarded>,
    /// Which of R6's helpers it is, if that has a shortcut.
    pub helper: Option<usize>,
    pub keeper: Keeper,
}

pub struct CallSite {
    /// That of its instruction's location, which takes longer to find.
    pub call: Sexp,
    pub callee: Callee,
    pub primitive: Option<&'static Primitive>,
    /// Each argument as far as it is known before the call.
    pub arguments: Box<[(rir::Argument, Argument)]>,
    /// Empty if no argument has a name.
    pub names: Box<[Sexp]>,
    pub has_dots: bool,
    /// Whether it is an ordinary call with no names and no `...`.
    pub is_in_order: bool,
    /// Those that are values, and whether they are all the arguments and few.
    pub values: Box<[Operand]>,
    pub is_short: bool,
    pub prepared: RefCell<Option<Prepared>>,
}

/// How arguments with these names match the parameters.
pub struct Plan {
    names: Box<[Sexp]>,
    pub targets: Box<[Target]>,
    pub is_partial: bool,
}

pub const MOST_OPERANDS: usize = 10;
const MOST_PLANS: usize = 12;

/// The builder recurses into nested code.
const STACK_TO_BUILD: usize = 400 << 10;

pub fn object(sexp: Sexp) -> Object {
    Object(sexp.word() as usize)
}

pub fn sexp(object: Object) -> Sexp {
    Sexp::at(object.0 as u64)
}

impl Code {
    /// Whether it stands for an expression that R would interpret.
    pub fn is_interpreted(&self) -> bool {
        let is_block = |code: Sexp| {
            code.kind() == kind::CALL
                && code.car().kind() == kind::SYMBOL
                && code.car().name() == "{"
        };
        // Bytecode that has R interpret an expression has it in a block, as its last constant of one or two.
        self.source.kind() != kind::BYTECODE
            || match *self.source.cdr().items() {
                [block] => is_block(block),
                [code, block] => is_block(block) && block.cdr().car() == code,
                _ => false,
            }
    }

    /// `None` for code that R must run. If it has a `handle`, the closures that it makes get entries too.
    pub fn build(mut input: Input, keeper: Keeper, handle: Option<Sexp>) -> Attempt<Option<Self>> {
        if ffi::rbc_stack_left() < STACK_TO_BUILD {
            return Ok(None);
        }
        let mut helper = None;
        if let Input::Closure {
            formals,
            body,
            has_shortcut,
        } = &mut input
        {
            helper = Self::helper_for(sexp(*formals), sexp(*body));
            *has_shortcut |= helper.is_some();
        }
        let reader = Reader::new(keeper);
        let ir = rir::build(&reader, input);
        reader.finish()?;
        let Some(mut ir) = ir else {
            return Ok(None);
        };
        let unit = handle.map(unit_of).transpose()?.flatten();
        if let Some(unit) = unit {
            for op in &ir.ops {
                if let Op::Closure { parts, .. } = op {
                    let parts = &mut ir.constants[parts.index()];
                    *parts = object(keeper.keep(crate::code::with_entry(unit, sexp(*parts))?)?);
                }
            }
        }
        let (source, formals) = match input {
            Input::Closure { formals, body, .. } => (sexp(body), sexp(formals)),
            Input::Code(code) | Input::Method { call: code, .. } => (sexp(code), Sexp::null()),
        };
        world().heap.notice_collection()?;
        Ok(Self::new(ir, source, formals, keeper).map(|code| Self {
            handle: unit.and(handle),
            helper,
            ..code
        }))
    }

    /// The `jit()` that the code belongs to, if it is not simply that of its caller.
    #[inline(always)]
    pub fn family(&self) -> Attempt<Option<&'static Family>> {
        Ok(self
            .handle
            .map(unit_of)
            .transpose()?
            .flatten()
            .map(|unit| unit.family))
    }

    pub fn new(ir: Function, source: Sexp, formals: Sexp, keeper: Keeper) -> Option<Self> {
        let constant = |&object: &Object| {
            sexp(object).mark_shared();
            Value::of(sexp(object))
        };
        let mut template = vec![Value::EMPTY; ir.slots as usize];
        let parameters = &ir.variables[..ir.defaults.len()];
        let dots = parameters
            .iter()
            .position(|&name| sexp(name) == ffi::R_DotsSymbol);
        for (index, default) in ir.defaults.iter().enumerate() {
            let value = match default {
                _ if Some(index) == dots => Value::new(tag::DOTS, 0),
                Default::None => Value::new(tag::MISSING, 0),
                Default::Constant(value) => constant(value),
                Default::Thunk(_) => Value::new(tag::DEFAULT, 0),
            };
            template[Slot::of_variable(index).0 as usize] = value.with_origin(origin::DEFAULTED);
        }
        let calls = ir.calls.iter().map(|call| CallSite::new(call, &ir));
        let mut calls: Box<[_]> = calls.collect::<Option<_>>()?;
        for (op, location) in ir.ops.iter().zip(&ir.locations) {
            if let Op::Call { call, .. } | Op::Apply { call, .. } = *op {
                calls[call as usize].call = location.call.map_or_else(Sexp::null, sexp);
            }
        }
        Some(Self {
            source,
            formals,
            constants: ir.constants.iter().map(constant).map(Cell::new).collect(),
            template: template.into(),
            names: ir.names.iter().map(|&name| Name::new(sexp(name))).collect(),
            calls,
            dots,
            positional: dots.unwrap_or(parameters.len()),
            plans: RefCell::default(),
            has_dispatch_variable: ir.variables.iter().any(|&name| is_of_dispatch(sexp(name))),
            nested: RefCell::default(),
            counters: (0..=ir.checkpoints.len())
                .map(|_| Counter::default())
                .collect(),
            handle: None,
            calls_c: calls_c(&ir),
            shortcut: None,
            helper: None,
            callback: OnceCell::new(),
            loans_to_skip: Cell::new(0),
            keeper,
            ir,
        })
    }

    #[inline(always)]
    pub fn ip(&self, index: rir::Ip) -> Ip {
        Ip(self.ir.ops.as_ptr().wrapping_add(index as usize))
    }

    /// The location of the instruction before `next`.
    #[inline(always)]
    pub fn location_before(&self, next: Ip) -> &Location {
        &self.ir.locations[self.index_of(next).saturating_sub(1)]
    }

    #[inline(always)]
    pub fn index_of(&self, ip: Ip) -> usize {
        (ip.0 as usize - self.ip(0).0 as usize) / size_of::<Op>()
    }

    #[inline(always)]
    pub fn constant_values(&self) -> Values {
        Values::of(&self.constants)
    }

    /// A constant as R has it.
    pub fn constant(&self, operand: Operand) -> Sexp {
        sexp(self.ir.constants[operand.index()])
    }

    pub fn variable_name(&self, variable: Slot) -> Sexp {
        sexp(self.ir.variables[variable.variable_index()])
    }

    pub fn parameter_count(&self) -> usize {
        self.ir.defaults.len()
    }

    pub fn variables(&self) -> impl DoubleEndedIterator<Item = Slot> + use<> {
        (0..self.ir.variables.len()).map(Slot::of_variable)
    }

    /// `None` if such a call is an error.
    pub fn plan(&self, names: impl Iterator<Item = Sexp> + Clone) -> Option<Rc<Plan>> {
        let mut plans = self.plans.borrow_mut();
        if let Some(plan) = plans
            .iter()
            .find(|plan| plan.names.iter().copied().eq(names.clone()))
        {
            return Some(plan.clone());
        }
        let text = |name: Sexp| {
            if name.is_null() {
                &[][..]
            } else {
                name.print_name().bytes()
            }
        };
        let parameters: Vec<_> = self.formals.cells().map(|cell| text(cell.tag())).collect();
        let targets =
            rir::match_arguments(&parameters, &names.clone().map(text).collect::<Vec<_>>())?;
        let is_partial = targets
            .iter()
            .any(|target| matches!(target, Target::Partial(_)));
        let plan = Rc::new(Plan {
            names: names.collect(),
            targets: targets.into(),
            is_partial,
        });
        plans.truncate(MOST_PLANS - 1);
        plans.push(plan.clone());
        Some(plan)
    }

    /// The code that makes the call of the instruction before `next`, from its expression.
    pub fn nested(
        &self,
        next: Ip,
        input: impl FnOnce(Object) -> Input,
    ) -> Attempt<Option<&'static Self>> {
        let known = self.nested.borrow().iter().position(|(ip, _)| *ip == next);
        if known.is_none() {
            let call = self
                .location_before(next)
                .call
                .expect("the instruction has a call");
            let code = Self::build(input(call), self.keeper, None)?;
            self.nested.borrow_mut().push((next, code.map(Box::new)));
        }
        let nested = self.nested.borrow();
        let code = nested[known.unwrap_or(nested.len() - 1)].1.as_deref();
        // SAFETY: The box lasts as long as this code, which a frame under the new one runs.
        Ok(code.map(|code| unsafe { &*std::ptr::from_ref(code) }))
    }
}

impl CallSite {
    /// `None` if a primitive is not what it was when the code was compiled.
    fn new(call: &rir::Call, ir: &Function) -> Option<Self> {
        let primitives = &world().primitives;
        let primitive = match call.callee {
            Callee::Primitive(name) => Some(primitives.of(sexp(name).cdr())?),
            Callee::Internal(name) => {
                let routine = Some(sexp(name).tag()).filter(|found| found.kind() == kind::BUILTIN);
                Some(primitives.of(routine?)?)
            }
            _ => None,
        };
        let arguments = call.arguments.iter().map(|&(name, argument)| {
            let name = name.map_or(r::Sexp::null(), sexp);
            let known = match argument {
                rir::Argument::Thunk(id) => Argument::of_thunk(name, &ir.thunks[id as usize], None),
                rir::Argument::Forced(_, code) => {
                    Argument::new(name, Value::EMPTY, Some(sexp(code)))
                }
                _ => Argument::new(name, Value::EMPTY, None),
            };
            (argument, known)
        });
        let values = call
            .arguments
            .iter()
            .filter_map(|argument| match argument.1 {
                rir::Argument::Value(operand) => Some(operand),
                _ => None,
            });
        let values: Box<[_]> = values.collect();
        Some(Self {
            call: Sexp::null(),
            callee: call.callee,
            primitive,
            arguments: arguments.collect(),
            names: match call.arguments.iter().any(|argument| argument.0.is_some()) {
                true => call
                    .arguments
                    .iter()
                    .map(|argument| argument.0.map_or(Sexp::null(), sexp))
                    .collect(),
                false => Box::default(),
            },
            is_in_order: call.callee == Callee::Any { forced: 0 }
                && call.arguments.len() <= MOST_ARGUMENTS
                && (call.arguments.iter())
                    .all(|&(name, argument)| name.is_none() && argument != rir::Argument::Dots),
            prepared: RefCell::default(),
            is_short: values.len() == call.arguments.len() && values.len() <= MOST_OPERANDS,
            values,
            has_dots: call
                .arguments
                .iter()
                .any(|argument| argument.1 == rir::Argument::Dots),
        })
    }
}

/// Whether a closure that has been compiled can be turned into the IR.
pub fn can_build(closure: Sexp) -> bool {
    let _scope = super::heap::Scope::new();
    let input = Input::Closure {
        formals: object(closure.formals()),
        body: object(closure.body()),
        has_shortcut: false,
    };
    Keeper::new()
        .is_ok_and(|(keeper, _kept)| matches!(Code::build(input, keeper, None), Ok(Some(_))))
}

fn calls_c(ir: &Function) -> bool {
    let is_foreign = |name: Object| {
        matches!(
            sexp(name).print_name().bytes(),
            b".Call" | b".External" | b".External2"
        )
    };
    let primitives = ir.calls.iter().filter_map(|call| match call.callee {
        Callee::Primitive(name) => Some(name),
        _ => None,
    });
    primitives.chain(ir.names.iter().copied()).any(is_foreign)
}

/// Whether the code neither loops nor calls, so that on short values R runs it about as fast as entering
/// the VM takes.
pub fn is_trivial(bytecode: Sexp) -> bool {
    use gnur::Op::*;

    source::decode(bytecode).is_none_or(|code| {
        let repeats = |&(pc, instr): &(gnur::Pc, gnur::Instr)| {
            matches!(instr.op(), GetFun | CheckFun | CallSpecial)
                || instr.target().is_some_and(|to| to <= pc)
        };
        !code.instructions().iter().any(repeats)
    })
}
