//! Stored expressions for the instructions that were written without one.
//!
//! R does more with a stored expression than show it in errors: a method for `[` gets its indices
//! by evaluating it, a special takes its arguments from it, and `substitute()` gives the one for a
//! promise. So the R code is worked out from the instructions ([`trace`]). Where it cannot be, the
//! expression raises an error if it is ever evaluated. The function that it calls names the line, as
//! in `ADD(line = 3L)(x, 1)`.

mod meaning;
mod term;
mod trace;

use diagnostic::Result;

use crate::{Cell, Code, Heap, Instr, MATH1_FUNCTIONS, Op, Shapes, Value};

/// What is known of one instruction beyond its code.
pub struct Request {
    pub line: u32,
    /// Whether its stored expression is a constant of its own that is yet to be filled in.
    pub is_wanted: bool,
    /// The expression that its nested code stands for.
    pub nested_source: Option<Value>,
}

/// Fills in the wanted constants. Gives `source`, or else an expression for the whole code, which
/// starts at `line`.
pub fn supply(
    heap: &dyn Heap,
    code: &Code,
    shapes: &Shapes,
    requests: &[Request],
    constants: &mut [Value],
    source: Option<Value>,
    line: u32,
) -> Result<Value> {
    if let Some(source) = source.filter(|_| !requests.iter().any(|request| request.is_wanted)) {
        return Ok(source);
    }
    let traced = trace::run(heap, code, shapes, requests, constants)?;
    for (index, (&(_, instr), request)) in code.instructions().iter().zip(requests).enumerate() {
        let id = instr.stored_expression().filter(|_| request.is_wanted);
        if let Some(id) = id.filter(|id| constants[id.index()] == heap.null()) {
            let callee = match code.instructions().get(index + 1) {
                Some((_, Instr::GetBuiltin { name })) => Some(constants[name.index()]),
                _ => None,
            };
            constants[id.index()] = untraced(heap, instr, request.line, callee)?;
        }
    }
    source.or(traced).map_or_else(|| unknown(heap, line), Ok)
}

/// `OP(line = 3L)`.
pub fn place(heap: &dyn Heap, op: Op, line: u32) -> Result<Value> {
    heap.call(heap.symbol(op.name())?, &[line_argument(heap, line)?])
}

/// A stored expression with these arguments that names the line.
fn located(heap: &dyn Heap, instr: Instr, line: u32, arguments: &[Cell]) -> Result<Value> {
    let call = heap.call(place(heap, instr.op(), line)?, arguments)?;
    match instr {
        // R insists on the function's own name for these.
        Instr::Math1 { function, .. } => heap.call_to(MATH1_FUNCTIONS[function as usize], &[call]),
        Instr::DotCall { .. } => heap.call_to(".Call", &[call]),
        _ => Ok(call),
    }
}

/// `rbc::at_line(f, line = 3L)`. It evaluates to `f`, since functions such as `update()` make their
/// recorded call again.
fn located_function(heap: &dyn Heap, function: Value, line: u32) -> Result<Value> {
    let at_line = heap.call_to("::", &[heap.symbol("rbc")?, heap.symbol("at_line")?])?;
    heap.call(at_line, &[function.into(), line_argument(heap, line)?])
}

fn line_argument(heap: &dyn Heap, line: u32) -> Result<Cell> {
    Ok(Cell {
        tag: Some(heap.symbol("line")?),
        value: heap.integers(&[line as i32])?,
    })
}

/// The stored expression for dead code, and for a form whose end the trace did not reach. `callee`
/// is the builtin that the next instruction calls.
fn untraced(heap: &dyn Heap, instr: Instr, line: u32, callee: Option<Value>) -> Result<Value> {
    let unknown = Cell::from(unknown(heap, line)?);
    if instr.op() == Op::BaseGuard {
        return heap.call(callee.map_or_else(|| heap.symbol("{"), Ok)?, &[unknown]);
    }
    let on_stack = Cell::from(heap.symbol(term::ON_STACK)?);
    let value = Cell {
        tag: Some(heap.symbol("value")?),
        ..on_stack
    };
    let assigns = instr.op() == Op::DollarGets
        || instr
            .op()
            .paired()
            .is_some_and(|(function, _)| function.ends_with("<-"));
    located(
        heap,
        instr,
        line,
        &[on_stack, unknown, value][..2 + usize::from(assigns)],
    )
}

fn unknown(heap: &dyn Heap, line: u32) -> Result<Value> {
    heap.failure(&format!(
        "R needs an expression for the code at line {line}: write one there, after `$$`"
    ))
}
