//! Having R do something: a primitive, or a *snippet* of bytecode, which does exactly what R's VM does
//! for an instruction in the cases that are not worth writing again.

use std::cell::RefCell;

use gnur::{Builder, ConstId, Instr};
use rir::Location;
use rustc_hash::FxHashMap;

use super::code::sexp;
use super::heap::{ListBuilder, keep};
use super::primitives::Primitive;
use super::value::{Place, Value};
use super::{Flow, Stop, Vm, world};
use crate::profile::{self, Activity};
use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind};

/// A C function of up to four word-sized arguments, for the driver to call.
#[repr(C)]
pub struct Request {
    function: Option<unsafe extern "C" fn()>,
    arguments: [u64; 4],
    pub runs_code: bool,
    pub activity: Activity,
    /// Cells that can be used again once the function has returned.
    pub cells: Option<Sexp>,
}

/// What the VM does when the driver comes back.
#[derive(Clone, Copy)]
pub enum Then {
    Nothing,
    /// Puts the answer in a temporary, and perhaps sets its visibility.
    Put(Place, Option<bool>),
    /// Output has been written, and the instruction's result does not print.
    Hide,
    /// The same for a shortcut, whose result is NULL.
    EndShortcut,
    Start,
    /// The innermost frame's `on.exit()` code has run.
    Leave,
    /// A jump has come to the innermost frame, and this token has its value.
    Land(Sexp),
}

/// The instructions of a snippet. Its first constants are those below.
pub struct Snippet {
    code: Builder,
    constants: Vec<Sexp>,
    operands: ListBuilder,
}

/// The encoded form of each snippet so far, by its words.
pub struct Snippets {
    encoded: RefCell<FxHashMap<Vec<i32>, Sexp>>,
    next_operand: Sexp,
}

/// The instruction's call, and where `vm_parts()` has R look for its source reference.
pub const CALL: ConstId = ConstId(2);
const NEXT_OPERAND: ConstId = ConstId(3);
pub const PASSES_PER_POLL: i32 = 1024;
const LONGEST_KEPT: usize = 200;

impl Request {
    pub const NONE: Self = Self {
        function: None,
        arguments: [0; 4],
        runs_code: true,
        activity: Activity::Vm,
        cells: None,
    };

    pub fn new<const N: usize>(function: unsafe extern "C" fn(), given: [u64; N]) -> Self {
        let mut arguments = [0; 4];
        arguments[..N].copy_from_slice(&given);
        Self {
            function: Some(function),
            arguments,
            runs_code: true,
            activity: Activity::Interpreter,
            cells: None,
        }
    }
}

impl Snippets {
    pub fn new(keeper: Keeper) -> Attempt<Self> {
        let (address, tag) = (
            super::driver::next_operand as *const (),
            r::symbol("native symbol")?,
        );
        let next_operand = keeper.keep(r::external_pointer(address, tag, Sexp::null())?)?;
        Ok(Self {
            encoded: RefCell::default(),
            next_operand,
        })
    }

    /// Bytecode that stands for `expression`, and gives `value`.
    pub fn giving(&self, value: Sexp, expression: Sexp) -> Attempt<Sexp> {
        let (heap, mut code) = (&world().heap, Builder::default());
        code.emit(Instr::LdConst { value: ConstId(1) });
        code.emit(Instr::Return);
        let code = self.encode(code.finish())?;
        let constants = heap.items(kind::LIST, &[expression, value])?;
        heap.node(kind::BYTECODE, code, constants, Sexp::null())
    }

    /// Bytecode that stands for `expression`, and runs it as R's interpreter does.
    pub fn interpreting(&self, expression: Sexp) -> Attempt<Sexp> {
        let (heap, mut code) = (&world().heap, Builder::default());
        code.emit(Instr::CallSpecial { call: ConstId(1) });
        code.emit(Instr::Return);
        let code = self.encode(code.finish())?;
        let block = super::calls::call_of(r::symbol("{")?, &[(Sexp::null(), expression)])?;
        let constants = heap.items(kind::LIST, &[expression, block])?;
        heap.node(kind::BYTECODE, code, constants, Sexp::null())
    }

    fn encode(&self, words: Vec<i32>) -> Attempt<Sexp> {
        if let Some(&code) = self.encoded.borrow().get(&words) {
            return Ok(code);
        }
        let heap = &world().heap;
        let parts = [
            heap.numbers(kind::INTEGER, &words)?,
            heap.vector(kind::LIST, 1)?,
        ];
        let code = heap.adopt(
            r::session()
                .call("make_bytecode", &parts)
                .map(|made| made.car()),
        )?;
        if words.len() <= LONGEST_KEPT {
            self.encoded
                .borrow_mut()
                .insert(words, world().keeper.keep(code)?);
            heap.notice_collection()?;
        }
        Ok(code)
    }
}

impl Snippet {
    pub fn emit(&mut self, instr: Instr<gnur::Label>) -> &mut Self {
        self.code.emit(instr);
        self
    }

    pub fn label(&mut self) -> gnur::Label {
        self.code.label()
    }

    pub fn bind(&mut self, label: gnur::Label) -> &mut Self {
        self.code.bind(label);
        self
    }

    pub fn position(&self) -> i32 {
        self.code.pc().0 as i32
    }

    /// The caller keeps it alive, and it was not made after the snippet began.
    pub fn constant(&mut self, object: Sexp) -> ConstId {
        self.constants.push(object);
        ConstId(self.constants.len() as u32 - 1)
    }

    /// Pushes a value. Every operand comes before any instruction that may run code.
    pub fn operand(&mut self, value: Value) -> Attempt<&mut Self> {
        let (heap, null) = (&world().heap, Sexp::null());
        self.operands
            .push(heap.uncounted_cell(heap.boxed(value)?, null, null)?);
        self.emit(Instr::LdConst {
            value: NEXT_OPERAND,
        });
        Ok(self.emit(Instr::DotCall {
            call: CALL,
            count: 0,
        }))
    }
}

impl Vm {
    /// Where the instruction that is running came from.
    #[inline]
    pub(super) fn location(&self) -> &'static Location {
        let code: &'static _ = self.frame.code;
        code.location_before(self.ip)
    }

    pub(super) fn own_call(&self) -> Sexp {
        self.location().call.map_or_else(Sexp::null, sexp)
    }

    /// R names the call of the innermost function where the expression is a symbol.
    fn expression(&self) -> Sexp {
        self.location().expression.map_or(ffi::R_DotsSymbol, sexp)
    }

    /// Tells R where the code is, for its errors and its source references.
    #[inline]
    pub(super) fn show_location(&self) {
        if let Some(expression) = self.expression {
            expression.set(self.expression());
        }
        // SAFETY: R has one thread, and the code keeps the reference alive.
        unsafe { ffi::R_Srcref = self.location().reference.map_or_else(Sexp::null, sexp) };
    }

    /// Makes all that R code could see, and gives the frame's environment.
    pub(super) fn expose(&mut self) -> Attempt<Sexp> {
        self.make_contexts()?;
        self.show_location();
        Ok(self.frame.scope())
    }

    pub(super) fn ask(&mut self, request: Request, then: Then) -> Flow {
        (self.request, self.then) = (request, then);
        Err(Stop::Request)
    }

    /// Has R evaluate code in the frame's environment.
    pub(super) fn ask_to_evaluate(&mut self, code: Sexp, then: Then) -> Flow {
        let environment = self.expose()?;
        self.ask(
            Request::new(ffi::Rf_eval, [code.word(), environment.word()]),
            then,
        )
    }

    /// Has R call a primitive. With `runs_code` it may run R code, or look at frames.
    #[inline]
    pub(super) fn ask_primitive(
        &mut self,
        primitive: &Primitive,
        [call, arguments]: [Sexp; 2],
        runs_code: bool,
        to: Place,
    ) -> Flow {
        if runs_code {
            self.make_contexts()?;
        } else {
            self.defer_contexts()?;
        }
        self.show_location();
        r::set_visible(primitive.is_visible != Some(false));
        let words = [
            call.word(),
            primitive.object.word(),
            arguments.word(),
            self.frame.scope().word(),
        ];
        let request = Request {
            runs_code,
            activity: Activity::Primitive,
            cells: (!runs_code).then_some(arguments),
            ..Request::new(primitive.function, words)
        };
        self.ask(request, Then::Put(to, primitive.is_visible))
    }

    /// Lets R see to interrupts, time limits and finalizers.
    #[cold]
    pub(super) fn poll(&mut self) -> Flow {
        // With no fuel, each call and each pass comes here, and so can be shown to `Rprof()`.
        if profile::is_rprof_on() {
            self.expose()?;
            if self.fuel > -PASSES_PER_POLL && !r::is_interrupted() {
                return Ok(());
            }
        }
        self.fuel = PASSES_PER_POLL;
        if let Some(family) = self.frame.family {
            let shortcuts = family.shortcuts.get();
            let earlier = family.shortcuts_by_last_poll.replace(shortcuts);
            family
                .budget
                .earn_in_vm(PASSES_PER_POLL as u64, shortcuts - earlier);
        }
        world().heap.settle_generator()?;
        self.defer_contexts()?;
        self.ask(Request::new(ffi::rbc_poll, []), Then::Nothing)
    }

    /// Bytecode for instructions that leave a value.
    pub(super) fn snippet(
        &mut self,
        write: impl FnOnce(&mut Snippet) -> Attempt<()>,
    ) -> Attempt<Sexp> {
        let (world, location) = (world(), self.location());
        let reference = location.reference.map_or_else(Sexp::null, sexp);
        let call = location.call.map_or(world.parts.mapping_call, sexp);
        let constants = vec![
            self.expression(),
            reference,
            call,
            world.snippets.next_operand,
        ];
        let mut snippet = Snippet {
            code: Builder::default(),
            constants,
            operands: ListBuilder::new(),
        };
        write(&mut snippet)?;
        snippet.emit(Instr::Return);
        let Snippet {
            code,
            mut constants,
            operands,
        } = snippet;
        let operands = operands.finish();
        constants.extend([r::session().expressions_table, world.parts.references_table]);
        let (code, constants) = (
            world.snippets.encode(code.finish())?,
            world.heap.items(kind::LIST, &constants)?,
        );
        self.operands = operands;
        world
            .heap
            .node(kind::BYTECODE, code, constants, Sexp::null())
    }

    /// Runs a snippet for an instruction that then goes on. It may not look at the innermost context.
    pub(super) fn run_snippet(
        &mut self,
        write: impl FnOnce(&mut Snippet) -> Attempt<()>,
    ) -> Attempt<Value> {
        let environment = self.expose()?;
        let snippet = self.snippet(write)?;
        self.evaluate(snippet, environment)
    }

    /// Evaluates code once the frames have been exposed.
    pub(super) fn evaluate(&mut self, code: Sexp, environment: Sexp) -> Attempt<Value> {
        let value = world()
            .heap
            .adopt(profile::during(Activity::Interpreter, || {
                r::eval(keep(code), environment)
            }));
        world().heap.note_definition();
        value.map(Value::of)
    }

    pub(super) fn ask_snippet(
        &mut self,
        to: Place,
        write: impl FnOnce(&mut Snippet) -> Attempt<()>,
    ) -> Flow {
        self.expose()?;
        let snippet = self.snippet(write)?;
        self.ask_to_evaluate(snippet, Then::Put(to, None))
    }

    /// A snippet of one instruction on these operands.
    pub(super) fn ask_instruction(
        &mut self,
        to: Place,
        instr: Instr<gnur::Label>,
        operands: &[Value],
    ) -> Flow {
        self.ask_snippet(to, |snippet| {
            for &operand in operands {
                snippet.operand(operand)?;
            }
            snippet.emit(instr);
            Ok(())
        })
    }
}
