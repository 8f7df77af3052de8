//! One walk over verified code that keeps R expressions on the stack in place of values.
//!
//! It follows calls, operators, indexing, assignment to names, `{`, `if`, `&&` and `||`. At anything
//! else it forgets: no term that starts before that point is trusted afterwards.

mod constructs;

use diagnostic::{Result, limits};
use smallvec::SmallVec;

use self::constructs::Construct;
use super::meaning::Part;
use super::term::{Argument, ON_STACK, Term};
use super::{Request, located, located_function};
use crate::verify::Constants;
use crate::{Cell, Cells, Code, ConstId, Heap, Instr, MATH1_FUNCTIONS, Op, Shapes, Value, targets};

/// Fills in the wanted stored expressions that it can, and gives the expression for the whole code
/// if it has one.
pub fn run(
    heap: &dyn Heap,
    code: &Code,
    shapes: &Shapes,
    requests: &[Request],
    constants: &mut [Value],
) -> Result<Option<Value>> {
    let reached = || (0..requests.len()).filter_map(|index| Some((index, shapes.before(index)?)));
    let mut jumps_in = vec![0u32; requests.len()];
    let tables = Constants {
        heap,
        values: constants,
    };
    for (index, _) in reached() {
        let targets = targets(code.instructions()[index].1, |id| tables.positions(id));
        targets
            .filter_map(|pc| code.index_of(pc))
            .for_each(|target| jumps_in[target] += 1);
    }
    let mut tracer = Tracer {
        heap,
        code,
        requests,
        constants,
        on_stack: heap.symbol(ON_STACK)?,
        jumps_in,
        index: 0,
        trusted_from: 0,
        stack: Vec::new(),
        statements: Vec::new(),
        constructs: Vec::new(),
        result: None,
    };
    for (index, shape) in reached() {
        tracer.index = index;
        tracer.arrive(shapes.depth(shape))?;
        tracer.step(code.instructions()[index].1)?;
    }
    Ok(tracer.result.filter(|_| tracer.trusted_from == 0))
}

struct Tracer<'a> {
    heap: &'a dyn Heap,
    code: &'a Code,
    requests: &'a [Request],
    constants: &'a mut [Value],
    on_stack: Value,
    /// For each instruction, how many jumps to it no construct has accounted for.
    jumps_in: Vec<u32>,
    index: usize,
    trusted_from: usize,
    stack: Vec<Entry>,
    /// The terms that have been popped since the last push.
    statements: Vec<Term>,
    constructs: Vec<Construct>,
    result: Option<Value>,
}

/// A slot of the stack.
struct Entry {
    /// The statements that ran just before `term`.
    before: Vec<Term>,
    /// A value, a call frame's function, or the object that is being indexed.
    term: Term,
    arguments: Vec<Argument>,
}

type Arguments = SmallVec<[Argument; 4]>;

impl Tracer<'_> {
    fn step(&mut self, instr: Instr) -> Result<()> {
        use Instr::*;
        let (heap, index) = (self.heap, self.index);
        let leaf = |expr| Term::leaf(expr, index);
        let is_plain = |top: &Entry| top.term.is_leaf() && self.is_trusted(top.term);
        match instr {
            Invisible | Visible => {}
            // As an argument, this name would stand for its elements.
            GetVar { name } | GetVarMissOk { name } | DdVal { name } | DdValMissOk { name }
                if self.constant(name) == heap.symbol("...")? =>
            {
                self.forget(index + 1);
            }
            LdConst { value } => self.push_leaf(leaf(heap.quoted(self.constant(value))?)),
            LdNull => self.push_leaf(leaf(heap.null())),
            LdTrue | LdFalse => self.push_leaf(leaf(heap.logical(instr == LdTrue)?)),
            GetVar { name }
            | GetVarMissOk { name }
            | DdVal { name }
            | DdValMissOk { name }
            | GetFun { name }
            | GetBuiltin { name }
            | GetIntlBuiltin { name } => {
                self.push_leaf(leaf(self.constant(name)));
            }
            CallSpecial { call } => self.push_leaf(Term::opaque(self.constant(call), index)),
            MakeClosure { closure } => {
                let formals = heap.items(self.constant(closure))[0];
                let body = self.requests[index].nested_source.unwrap_or(heap.null());
                let function = heap.call_to("function", &[formals, body, heap.null()])?;
                self.push_leaf(Term::opaque(function, index));
            }
            Dup if self.statements.is_empty() && self.stack.last().is_some_and(is_plain) => {
                let top = self.stack[self.stack.len() - 1].term;
                self.push_leaf(top);
            }
            Pop => {
                let Entry {
                    mut before, term, ..
                } = self.take_first(1)?.0;
                before.push(term);
                self.statements = before;
            }
            CheckFun => self.reach(1),
            SetVar { name } | SetVar2 { name } => {
                let (before, mut operands) = self.take(1)?;
                operands.insert(0, leaf(self.constant(name)).into());
                let arrow = if instr.op() == Op::SetVar {
                    "<-"
                } else {
                    "<<-"
                };
                self.push(before, self.call(arrow, &operands)?.impure());
            }
            Dollar { name, .. } | DollarGets { name, .. } => {
                let (before, mut operands) = self.take(taken(instr))?;
                operands.insert(1, leaf(self.constant(name)).into());
                if let Some(value) = operands.get_mut(2) {
                    value.tag = Some(heap.symbol("value")?);
                    self.forget(index + 1);
                }
                self.store_shown(&operands)?;
                self.push(before, self.call("$", &operands)?);
            }
            MakeProm { code } => {
                let source = self.requests[index]
                    .nested_source
                    .unwrap_or(self.constant(code));
                self.add_argument(Term {
                    is_pure: true,
                    ..Term::opaque(source, index)
                });
            }
            PushArg => {
                self.reach(2);
                let value = self.pop_block()?;
                self.add_argument(value);
            }
            PushConstArg { value } => self.add_argument(leaf(heap.quoted(self.constant(value))?)),
            PushNullArg => self.add_argument(leaf(heap.null())),
            PushTrueArg | PushFalseArg => {
                self.add_argument(leaf(heap.logical(instr == PushTrueArg)?))
            }
            DoMissing => self.add_argument(leaf(heap.empty())),
            DoDots => self.add_argument(leaf(heap.symbol("...")?)),
            SetTag { name } => {
                self.reach(1);
                let tag = Some(self.constant(name));
                if let Some(latest) = self
                    .stack
                    .last_mut()
                    .and_then(|top| top.arguments.last_mut())
                {
                    latest.tag = tag;
                }
            }
            Call { .. } | CallBuiltin { .. } | GetterCall { .. } | SetterCall { .. } => {
                self.close_call(instr)?;
            }
            BaseGuard { target, .. } => {
                let before = std::mem::take(&mut self.statements);
                self.open_construct(
                    self.stack.len(),
                    self.code.index_of(target),
                    before,
                    Arguments::new(),
                );
            }
            BrIfNot { .. } => {
                let (before, condition) = self.take(1)?;
                self.store_shown(&condition)?;
                self.open_construct(self.stack.len(), None, before, condition);
            }
            Goto { target } => {
                let end = self.code.index_of(target).filter(|&end| end > index);
                if end.is_none() || !self.close_first_branch(end)? {
                    self.forget(index + 1);
                }
            }
            Return => self.close_code()?,
            _ => match instr.op().paired() {
                Some((_, Part::Opens)) => self.open_pair(instr),
                Some((function, part)) => self.close_pair(instr, function, part)?,
                None => self.apply(instr)?,
            },
        }
        Ok(())
    }

    /// An operator, or an instruction that has no R form.
    fn apply(&mut self, instr: Instr) -> Result<()> {
        let function = match instr {
            Instr::Math1 { function, .. } => Some(MATH1_FUNCTIONS[function as usize]),
            Instr::DotCall { .. } => Some(".Call"),
            _ => instr.op().operator(),
        };
        let (before, operands) = self.take(taken(instr))?;
        self.store_shown(&operands)?;
        match function {
            Some(".Call") => self.push(before, self.call(".Call", &operands)?.impure()),
            Some(function) => self.push(before, self.call(function, &operands)?),
            None => self.forget(self.index + 1),
        }
        Ok(())
    }

    fn close_call(&mut self, instr: Instr) -> Result<()> {
        let (heap, op) = (self.heap, instr.op());
        let Entry {
            before,
            term: function,
            arguments,
        } = self.take_first(1)?.0;
        let dots = heap.symbol("...")?;
        let cells = arguments.iter().map(|&argument| match argument.term {
            term if term.expr == dots => argument.into(),
            term if term.expr == heap.empty() && op != Op::CallBuiltin => argument.into(),
            _ if op == Op::CallBuiltin => self.shown(argument),
            // A special evaluates these itself, so each must be right or fail.
            term if term.is_pure && self.is_trusted(function) => argument.into(),
            _ => Cell {
                tag: argument.tag,
                value: self.on_stack,
            },
        });
        let mut cells: Cells = cells.collect();
        if let (Op::GetterCall | Op::SetterCall, Some(object)) = (op, cells.first_mut()) {
            object.value = self.on_stack;
        }
        if op == Op::SetterCall {
            cells.push(Cell {
                tag: Some(heap.symbol("value")?),
                value: self.on_stack,
            });
        }
        let named = if function.is_small() {
            function.expr
        } else {
            self.on_stack
        };
        // A formula is its own call, so that must stay plain.
        let head = match named == heap.symbol("~")? {
            true => named,
            false => located_function(heap, named, self.requests[self.index].line)?,
        };
        self.store(self.index, || heap.call(head, &cells))?;

        let call = Term::call(heap, function, &arguments)?;
        match (op, self.code.instructions()[function.start].1.op()) {
            (Op::GetterCall | Op::SetterCall, _) => self.forget(self.index + 1),
            (_, Op::GetIntlBuiltin) if function.is_leaf() => {
                self.push(before, self.call(".Internal", &[call.into()])?.impure())
            }
            (Op::CallBuiltin, _) => self.push(before, call),
            _ => self.push(before, call.impure()),
        }
        Ok(())
    }

    fn add_argument(&mut self, term: Term) {
        self.reach(1);
        if let Some(frame) = self.stack.last_mut() {
            frame.arguments.push(term.into());
        }
    }

    /// Notes that this instruction works on the top `count` slots.
    fn reach(&mut self, count: usize) {
        let floor = self
            .constructs
            .last()
            .map_or(0, |construct| construct.floor);
        if count > 0 && !self.statements.is_empty() || self.stack.len() < floor + count {
            self.forget(self.index + 1);
        }
    }

    /// Pops `count` operands, and the statements before the first.
    fn take(&mut self, count: usize) -> Result<(Vec<Term>, Arguments)> {
        if count == 0 {
            return Ok(Default::default());
        }
        let (first, mut operands) = self.take_first(count)?;
        operands.insert(0, first.term.into());
        Ok((first.before, operands))
    }

    /// Pops `count` slots: the deepest as it is, and the others as operands.
    fn take_first(&mut self, count: usize) -> Result<(Entry, Arguments)> {
        self.reach(count);
        let others = (1..count).map(|_| self.pop_block().map(Argument::from));
        let mut others = others.collect::<Result<Arguments>>()?;
        others.reverse();
        Ok((self.pop(), others))
    }

    /// Pops a value, in braces with the statements before it if there are any.
    fn pop_block(&mut self) -> Result<Term> {
        let Entry { before, term, .. } = self.pop();
        if before.is_empty() {
            return Ok(term);
        }
        let statements: Vec<_> = before
            .into_iter()
            .chain([term])
            .map(Argument::from)
            .collect();
        self.call("{", &statements)
    }

    fn pop(&mut self) -> Entry {
        self.stack
            .pop()
            .expect("the stack's shapes have been checked")
    }

    fn push_leaf(&mut self, term: Term) {
        let before = std::mem::take(&mut self.statements);
        self.push(before, term);
    }

    fn push(&mut self, before: Vec<Term>, mut term: Term) {
        if term.depth >= limits::EXPRESSION_DEPTH.value {
            self.forget(self.index + 1);
            term = Term::leaf(self.on_stack, self.index);
        }
        self.stack.push(Entry::new(before, term));
    }

    fn forget(&mut self, trusted_from: usize) {
        self.trusted_from = trusted_from;
        self.statements.clear();
        self.constructs.clear();
    }

    fn is_trusted(&self, term: Term) -> bool {
        term.start >= self.trusted_from
    }

    fn constant(&self, id: ConstId) -> Value {
        self.constants[id.index()]
    }

    fn call(&self, function: &str, arguments: &[Argument]) -> Result<Term> {
        Term::call(
            self.heap,
            Term::leaf(self.heap.symbol(function)?, self.index),
            arguments,
        )
    }

    /// An argument whose value R takes from the stack, so that its expression is only for show.
    fn shown(&self, argument: Argument) -> Cell {
        let Argument { tag, term } = argument;
        let is_fit = term.is_small() && self.is_trusted(term) && term.expr != self.heap.empty();
        Cell {
            tag,
            value: if is_fit { term.expr } else { self.on_stack },
        }
    }

    fn store_shown(&mut self, operands: &[Argument]) -> Result<()> {
        let (heap, index) = (self.heap, self.index);
        let (instr, line) = (self.code.instructions()[index].1, self.requests[index].line);
        let cells: Cells = operands
            .iter()
            .map(|&operand| self.shown(operand))
            .collect();
        self.store(index, || located(heap, instr, line, &cells))
    }

    fn store(&mut self, index: usize, make: impl FnOnce() -> Result<Value>) -> Result<()> {
        let id = self.code.instructions()[index].1.stored_expression();
        if let Some(id) = id.filter(|_| self.requests[index].is_wanted) {
            self.constants[id.index()] = make()?;
        }
        Ok(())
    }
}

impl Entry {
    fn new(before: Vec<Term>, term: Term) -> Self {
        Self {
            before,
            term,
            arguments: Vec::new(),
        }
    }
}

/// How many slots `instr` takes.
fn taken(instr: Instr) -> usize {
    instr
        .op()
        .info()
        .effect
        .takes
        .iter()
        .map(|item| item.count(instr))
        .sum()
}
