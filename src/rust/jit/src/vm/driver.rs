//! The functions that `src/driver.c` calls: they begin an activation, run it until it needs R, and
//! end it.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::contexts::{Context, Contexts};
use super::formal::Formal;
use super::frame::{Arguments, Caller, Frame, Resume, Role, reserved};
use super::heap::{Scope, keep};
use super::probation::Probation;
use super::requests::{Request, Then};
use super::value::{Value, Values, tag};
use super::world::has_started;
use super::{Flow, Stop, Vm, put, world};
use crate::code::{EXPRESSION_CONSTANT, entry};
use crate::handle::{self, handle_in, unit_of};
use crate::pools::pools;
use crate::profile::{self, Activity};
use crate::r::{self, Attempt, Sexp, ffi};

/// R's state when it entered the VM.
pub struct Outer {
    vm: *mut Vm,
    top: Values,
    reference: Sexp,
    expression: Sexp,
    /// The top of the memory that primitives take for the length of a call.
    pub transient: *mut (),
    /// For `R_UnwindProtect()`. Jump buffers that have been copied keep pointing to it.
    token: Sexp,
    activity: Activity,
    pub probation: Option<Probation>,
}

/// The entries of R's stack that an instruction may use for new objects and arguments.
pub const STACK_MARGIN: usize = 2048;

thread_local! {
    /// Activations that have ended, whose memory and tokens are used again.
    #[allow(clippy::vec_box, reason = "an activation has an address of its own")]
    static SPARE: RefCell<Vec<Box<Vm>>> = const { RefCell::new(Vec::new()) };
}

/// What `rbc_vm_enter` tells the driver.
#[repr(C)]
struct Entering {
    vm: *mut Vm,
    /// With an activation, its token. Otherwise the code that R must run, or the token of a jump.
    /// It is NULL for a handle that cannot be read.
    object: Sexp,
}

#[unsafe(no_mangle)]
extern "C" fn rbc_vm_enter(handle: Sexp, flag: Sexp, environment: Sexp, entering: &mut Entering) {
    let record = handle::read(handle);
    let original = record
        .as_ref()
        .map_or_else(Sexp::null, |record| record.bytecode);
    let entered =
        catch_unwind(|| record.map_or(Ok(None), |record| enter(handle, record, flag, environment)));
    (entering.vm, entering.object) = match entered {
        // SAFETY: `enter` has just leaked it.
        Ok(Ok(Some(vm))) => (vm, unsafe { (*vm).outer.token }),
        Ok(Err(jump)) => (std::ptr::null_mut(), jump.into_token()),
        _ => (
            std::ptr::null_mut(),
            if handle::is_damaged(handle) {
                Sexp::null()
            } else {
                original
            },
        ),
    };
}

fn enter(
    handle: Sexp,
    record: handle::Record,
    flag: Sexp,
    environment: Sexp,
) -> Attempt<Option<*mut Vm>> {
    profile::catch_up();
    let is_profiled = has_started() && Context::drop_profilers();
    let unit = has_started()
        .then(|| unit_of(handle))
        .transpose()?
        .flatten();
    if !has_started()
        || handle::is_damaged(handle)
        || unit.is_some_and(crate::switch::has_lapsed)
        || world().active.get().is_null() && r::Setting::Jit.is_off()
    {
        return Ok(None);
    }
    profile::note_rprof(is_profiled);
    let (world, scope) = (world(), Scope::new());
    let context = record.formals.and_then(|_| Context::of_call(environment));
    if let (Some(unit), Some(context)) = (unit, context) {
        record.share_formals(context.parts()[1], unit)?;
    }
    let (code, formals) = (unit.map_or(Ok(record.bytecode), entry)?, record.formals);
    world.heap.note_definition();
    world.heap.notice_collection()?;
    let code = match context.map(Context::parts) {
        Some([_, function, ..]) => world.cache.of_code(code, Some(function.formals()))?,
        None if formals.is_none() => world.cache.of_code(code, None)?,
        None => None,
    };
    let spare = SPARE.with_borrow_mut(Vec::pop);
    let token = match &spare {
        Some(vm) => vm.outer.token,
        None => {
            // SAFETY: It takes nothing.
            let token = unsafe { r::guarded(ffi::R_MakeUnwindCont, []) }?;
            world.keeper.keep(token)?
        }
    };
    world.heap.notice_collection()?;
    drop(scope);

    let (base, slots) = (Values::top(), Values::top().after(1));
    let has_room = |slot_count| slots.after(slot_count + 2 * STACK_MARGIN) < Values::end();
    let Some(code) = code.filter(|code| has_room(code.template.len()) && world.frames.has_room())
    else {
        SPARE.with_borrow_mut(|spares| spares.extend(spare));
        return Ok(None);
    };
    base.at(0).set(Value::new(tag::SKIPPED, 0));
    (0..code.template.len()).for_each(|index| slots.at(index).set(Value::EMPTY));
    let top = slots.after(code.template.len());
    top.make_top();

    let (null, activity) = (Sexp::null(), profile::switch_to(Activity::Vm));
    let [arguments, function, caller, call, _] = context.map_or([null; 5], Context::parts);
    let (first_frame, outer_vm) = (world.frames.count(), world.active.get());
    let outer_family = || (first_frame > 0).then(|| world.frames.last().family)?;
    let frame = world.frames.push(Frame {
        role: if context.is_some() {
            Role::Entered
        } else {
            Role::Code
        },
        code,
        slots,
        constants: code.constant_values(),
        resume: Resume {
            frame: None,
            ip: code.ip(0),
            top: slots,
            to: None,
        },
        forcings: 0,
        defined: Cell::new(0),
        environment: Cell::new(Some(environment)),
        enclosure: environment,
        context: Cell::new(None),
        call,
        arguments: Arguments::empty(slots),
        dots: Cell::new(0),
        caller: Caller::Environment(caller),
        dispatch: Cell::new(None),
        formal: Cell::new(Formal::No),
        family: unit.map(|unit| unit.family).or_else(outer_family),
    });
    frame.slot(reserved::FUNCTION).set(Value::kept(function));
    frame.slot(reserved::ARGUMENTS).set(Value::kept(arguments));

    // SAFETY: R has one thread, and this only reads a pointer.
    let (reference, transient) = unsafe { (ffi::R_Srcref, ffi::vmaxget()) };
    // SAFETY: An activation that is waiting is borrowed by nothing.
    let lender = unsafe { outer_vm.as_mut() }.filter(|outer| outer.is_waiting);
    let loan = lender.and_then(|lender| lender.loan_of(function).map(|place| (lender, place)));
    let probation = Probation::begin(flag, loan);
    let outer = Outer {
        vm: outer_vm,
        top: base,
        reference,
        expression: null,
        transient,
        token,
        activity,
        probation,
    };
    let mut vm = match spare {
        Some(mut vm) => {
            (vm.ip, vm.frame, vm.top, vm.base, vm.outer) = (code.ip(0), frame, top, base, outer);
            vm
        }
        None => Box::new(Vm {
            request: Request::NONE,
            then: Then::Nothing,
            ip: code.ip(0),
            frame,
            top,
            base,
            first_frame,
            deepest: 0,
            forcings: Vec::new(),
            awaited: Vec::new(),
            contexts: Contexts::new(),
            outer_handlers: None,
            outer,
            expression: None,
            operands: null,
            lent: Vec::new(),
            fuel: super::requests::PASSES_PER_POLL,
            is_waiting: false,
            result: null,
        }),
    };
    (vm.first_frame, vm.deepest, vm.then) = (first_frame, first_frame + 20, Then::Start);
    vm.awaited.clear();
    vm.contexts.start(context, first_frame);
    let vm = Box::into_raw(vm);
    world.active.set(vm);
    Ok(Some(vm))
}

/// The driver is inside a new guard.
#[unsafe(no_mangle)]
extern "C" fn rbc_vm_begin(vm: &mut Vm) {
    vm.begin_guard();
    if vm.expression.is_none() {
        let entry = vm
            .contexts
            .guard()
            .bytecode()
            .filter(|&code| handle_in(code).is_some());
        let constants = entry.map(|entry| entry.cdr().data::<Cell<Sexp>>());
        // SAFETY: An entry has this constant, and R is running the entry until the activation ends.
        vm.expression = constants.map(|constants| unsafe { &*constants.add(EXPRESSION_CONSTANT) });
        vm.outer.expression = vm.expression.map_or_else(Sexp::null, Cell::get);
    }
}

/// Takes what the last request gave, and runs until the next. Null means that the code has finished.
#[unsafe(no_mangle)]
extern "C" fn rbc_vm_step(vm: &mut Vm, answer: usize) -> *const Request {
    vm.is_waiting = false;
    profile::switch_to(Activity::Vm);
    let stop = catch_unwind(AssertUnwindSafe(|| match vm.resume(answer) {
        Ok(()) => vm.run(),
        Err(stop) => stop,
    }));
    let stop = stop.unwrap_or_else(|_| vm.fail("internal", "a bug in rbc stopped this code"));
    match stop {
        Stop::Finished => {
            vm.end_guard(true);
            return std::ptr::null();
        }
        Stop::Jump(jump) => {
            vm.request = Request::new(ffi::R_ContinueUnwind, [keep(jump.into_token()).word()])
        }
        Stop::Request => {}
    }
    vm.is_waiting = true;
    profile::switch_to(vm.request.activity);
    vm.base.at(0).set(Value::new(
        tag::SKIPPED,
        Values::top().since(vm.base) as u64 - 1,
    ));
    &raw const vm.request
}

/// A jump has landed in the driver. Gives whether the code goes on, or else the jump must.
#[unsafe(no_mangle)]
extern "C" fn rbc_vm_catch(vm: &mut Vm) -> bool {
    vm.is_waiting = false;
    profile::switch_to(Activity::Vm);
    vm.top.make_top();
    vm.take_back_closures();
    let landing = vm.landing();
    vm.unwind_to(landing.map_or(vm.first_frame, |index| index + 1));
    match landing {
        Some(_) => vm.then = Then::Land(vm.outer.token),
        None => vm.end_guard(false),
    }
    landing.is_some()
}

/// Ends the activation, and gives its result.
///
/// # Safety
/// `vm` is from `rbc_vm_enter`, and is not used again.
#[unsafe(no_mangle)]
unsafe extern "C" fn rbc_vm_leave(vm: *mut Vm) -> Sexp {
    // SAFETY: The caller vouches for it.
    let mut vm = unsafe { Box::from_raw(vm) };
    if let Some(expression) = vm.expression.take() {
        expression.set(vm.outer.expression);
    }
    // SAFETY: R has one thread.
    unsafe { ffi::R_Srcref = vm.outer.reference };
    vm.outer.top.make_top();
    world().active.set(vm.outer.vm);
    if vm.outer.vm.is_null() {
        super::shortcuts::give_up_room();
    }
    pools().forget_young();
    profile::switch_to(vm.outer.activity);
    let result = std::mem::replace(&mut vm.result, Sexp::null());
    SPARE.with_borrow_mut(|spares| spares.push(vm));
    result
}

/// Our handler: a primitive that was called without contexts is signalling a condition. Gives NULL, or
/// the token of a jump.
#[unsafe(no_mangle)]
extern "C" fn rbc_vm_expose() -> Sexp {
    // SAFETY: An activation that is waiting is borrowed by nothing.
    let waiting = unsafe { world().active.get().as_mut() }.filter(|vm| vm.is_waiting);
    let Some(vm) = waiting else {
        return Sexp::null();
    };
    let _scope = Scope::new();
    vm.is_waiting = false;
    let made = catch_unwind(AssertUnwindSafe(|| vm.make_deferred_contexts()));
    vm.is_waiting = true;
    made.ok()
        .and_then(Result::err)
        .map_or_else(Sexp::null, r::Jump::into_token)
}

/// The routine by which a snippet takes its next operand, which no reference to it then counts.
pub extern "C" fn next_operand() -> Sexp {
    // SAFETY: Only a snippet calls this, and the activation that asked for it only waits.
    let operands = unsafe { &raw mut (*world().active.get()).operands };
    // SAFETY: As above.
    unsafe { operands.replace(operands.read().cdr()).car() }
}

impl Vm {
    /// The running frame and instruction, the index of the first frame, and the outer activation.
    ///
    /// # Safety
    /// `vm` is an activation that has not ended.
    pub(super) unsafe fn position(
        vm: *const Self,
    ) -> (&'static Frame, super::Ip, usize, *mut Self) {
        // SAFETY: The caller vouches for it.
        unsafe { ((*vm).frame, (*vm).ip, (*vm).first_frame, (*vm).outer.vm) }
    }

    fn resume(&mut self, answer: usize) -> Flow {
        self.base.at(0).set(Value::new(tag::SKIPPED, 0));
        self.settle_contexts();
        self.take_back_closures();
        // SAFETY: Whatever a primitive has taken since then is no longer in use.
        unsafe { ffi::vmaxset(self.outer.transient) };
        let then = std::mem::replace(&mut self.then, Then::Nothing);
        if let Then::Put(to, is_visible) = then {
            put(to, Value::of(Sexp::at(answer as u64)));
            self.request
                .cells
                .inspect(|&cells| pools().recycle_list(cells));
            is_visible.inspect(|&is_visible| r::set_visible(is_visible));
        }
        self.top.make_top();
        match then {
            Then::Hide | Then::EndShortcut => world().heap.note_unseen_code(),
            _ if self.request.runs_code => world().heap.note_definition(),
            _ => {}
        }
        world().heap.notice_collection()?;
        if r::is_interrupted() || profile::is_rprof_on() {
            self.fuel = -1;
        }
        self.go_on(then)
    }

    pub(super) fn go_on(&mut self, then: Then) -> Flow {
        if matches!(then, Then::Hide | Then::EndShortcut) {
            r::set_visible(false);
        }
        match then {
            Then::Nothing | Then::Put(..) | Then::Hide => Ok(()),
            Then::EndShortcut => self.end_shortcut(Value::null()),
            Then::Start => self.start_function(),
            Then::Leave => self.leave_after_exit_code(),
            Then::Land(token) => {
                let value = keep(token.car());
                token.set_car(Sexp::null());
                self.land(value)
            }
        }
    }

    /// Raises one of the package's errors.
    pub(super) fn fail(&mut self, kind: &str, message: &str) -> Stop {
        let mut raise = || -> Attempt<()> {
            self.top.make_top();
            self.make_contexts()?;
            let heap = &world().heap;
            let [kind, message] = [kind, message]
                .map(|text| heap.boxed(Value::string(heap.string(text.as_bytes())?)));
            r::session()
                .call("abort_running", &[kind?, message?])
                .map(drop)
        };
        raise().expect_err("it signals an error").into()
    }
}
