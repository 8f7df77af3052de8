//! What every activation of the VM shares.

use super::shelf::Shelf;
use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, Ordering};

use rir::{Function, Location, Op, Operand, Slot};
use rustc_hash::FxHashMap;

use super::Vm;
use super::cache::Cache;
use super::code::Code;
use super::contexts::Layout;
use super::evaluation::Evaluations;
use super::frame::Frames;
use super::heap::Heap;
use super::methods::Methods;
use super::packages::Packages;
use super::primitives::Primitives;
use super::requests::Snippets;
use super::source::Opcodes;
use crate::r::{self, Attempt, Keeper, Protected, Sexp, ffi, kind};

pub struct World {
    pub heap: Heap,
    pub frames: Frames,
    /// The innermost activation.
    pub active: Cell<*mut Vm>,
    /// The name that `$` or `[[` last read from an environment.
    pub latest_member: Cell<Sexp>,
    pub cache: Cache,
    pub layout: Layout,
    pub methods: Methods,
    pub evaluations: Evaluations,
    pub packages: Packages,
    pub shelf: Shelf,
    pub primitives: Primitives,
    pub snippets: Snippets,
    pub opcodes: Opcodes,
    pub parts: Parts,
    pub symbols: Symbols,
    pub keeper: Keeper,
    /// Returns what a method has returned.
    pub dispatcher: std::cell::OnceCell<Code>,
    /// The loop of `mapply()`.
    pub zipper: std::cell::OnceCell<Code>,
}

/// Objects from `vm_parts()` in `R/jit-vm.R`, which says what each is.
pub struct Parts {
    pub mapping_call: Sexp,
    pub formula_class: Sexp,
    pub lambda: Sexp,
    pub plucker: Sexp,
    pub handler: Sexp,
    pub unknown_handlers: Sexp,
    pub references_table: Sexp,
    pub range_class: Sexp,
    pub implicit_classes: Sexp,
    pub array_classes: Sexp,
    pub syntax_classes: Sexp,
    /// The routines of stats that run no R code, with their names.
    pub inert_routines: FxHashMap<Sexp, Sexp>,
}

macro_rules! symbols {
    ($($field:ident $name:literal)*) => {
        pub struct Symbols { $(pub $field: Sexp,)* }

        impl Symbols {
            fn new() -> Attempt<Self> {
                Ok(Self { $($field: r::symbol($name)?,)* })
            }
        }
    };
}

symbols! {
    brackets "[" double_brackets "[[" dollar "$" set_brackets "[<-" set_double_brackets "[[<-"
    set_dollar "$<-" subset ".subset" subset2 ".subset2" ops "Ops" math "Math" summary "Summary" default "default" previous "previous"
    methods_table ".__S3MethodsTable__." namespace ".__NAMESPACE__." package_name ".packageName"
    temporary "*tmp*" value "value" name "name" class_variable ".Class" generic_variable ".Generic"
    method_variable ".Method" group_variable ".Group" call_variable ".GenericCallEnv"
    definition_variable ".GenericDefEnv" sort_list "sort.list" drop "drop" exact "exact" na_rm "na.rm"
    target ".target" defined ".defined" next_method ".nextMethod" methods_variable ".Methods"
    all_methods ".AllMTable" signature ".SigArgs" signature_length ".SigLength" length "length" generic "generic"
    class_table ".classTable" package "package" class_name "className" slots "slots" contains "contains"
    simple "simple" defined_for "defined" subclasses "subclasses" validity "validity" field_classes "fieldClasses"
    hidden_data ".xData" null_slot "\u{1}NULL\u{1}" set_at "@<-" range_default "range.default" levels "levels"
    stop "stop" function "function" dots "dots" cat "cat" stdout "stdout" library "library" load_namespace "loadNamespace"
    c "c" missing "missing" eval "eval" visible "visible" at "@" x "X" dot_call ".Call" exports "exports"
    rprof "C_Rprof" methods "methods" spec "spec" tilde "~" formula_environment ".Environment"
    dot "." lhs "lhs" rhs "rhs" kind "kind" env "env" lazy "lazy" assign "<-"
    dot_x ".x" dot_y ".y" dot_l ".l" dot_f ".f" i "i" pluck_raw "pluck_raw" dot_default ".default" small_x "x"
}

static WORLD: AtomicPtr<World> = AtomicPtr::new(std::ptr::null_mut());

#[inline(always)]
pub fn world() -> &'static World {
    // SAFETY: `start` has leaked it, and no code enters the VM unless that has succeeded.
    unsafe { &*WORLD.load(Ordering::Relaxed) }
}

pub fn has_started() -> bool {
    !WORLD.load(Ordering::Relaxed).is_null()
}

/// Checks what the VM relies on, and says whether it can run. `parts` is from `vm_parts()`.
pub fn start(parts: Sexp) -> Attempt<bool> {
    std::mem::forget(Protected::new(parts));
    let (keeper, kept) = Keeper::new()?;
    std::mem::forget(kept);
    let Some(world) = assemble(parts, keeper)? else {
        return Ok(false);
    };
    WORLD.store(Box::leak(Box::new(world)), Ordering::Relaxed);

    let (from, is_visible) = (Operand::owned(Slot(Slot::RESERVED)), None);
    let dispatching = (
        vec![Op::Visible(true), Op::Return { from, is_visible }],
        Slot::RESERVED + 1,
    );
    let own_code = [
        (&self::world().dispatcher, dispatching),
        (&self::world().zipper, super::zipping::code()),
    ];
    let mut own_code = own_code
        .into_iter()
        .chain(self::world().packages.own_code());
    Ok(own_code.all(|(place, (ops, slots))| {
        let locations = vec![Location::default(); ops.len()];
        let ir = Function {
            ops,
            locations,
            slots,
            ..Function::default()
        };
        Code::new(ir, Sexp::null(), Sexp::null(), keeper)
            .is_some_and(|code| place.set(code).is_ok())
    }))
}

fn assemble(parts: Sexp, keeper: Keeper) -> Attempt<Option<World>> {
    let part = |name: &str| {
        let index = parts
            .names()
            .items()
            .iter()
            .position(|found| found.bytes() == name.as_bytes());
        parts.items()[index.expect("vm_parts() has it")]
    };
    let symbols = Symbols::new()?;
    let marks = [
        symbols.x,
        symbols.ops,
        symbols.name,
        symbols.value,
        symbols.drop,
        symbols.exact,
    ];
    let heap = Heap::new(keeper.keep(r::cons(Sexp::null(), Sexp::null())?)?)?;
    let found = (
        Layout::probe(marks),
        Opcodes::read(part("every_instruction")),
        Primitives::read()?,
    );
    let (Some(layout), Some(opcodes), Some(primitives)) = found else {
        return Ok(None);
    };
    // R marks a calling handler in the bits that are free in a list, and has its class as a bare string.
    part("handler").set_bits(1 << 8, 1 << 8);
    part("handler").set_item(0, part("handler").items()[0].items()[0]);
    // A name that has only this reference is known to have no binding.
    let unused = r::symbol(&format!("rbc symbol {:p}", &raw const heap))?;
    if unused.references() != 1 {
        return Ok(None);
    }
    let is_range =
        part("range").has(r::layout::ALTREP) && part("range").car().kind() == kind::DOUBLE;
    let parts = Parts {
        mapping_call: part("mapping_call"),
        formula_class: part("formula_class"),
        lambda: part("lambda"),
        plucker: part("plucker"),
        handler: part("handler"),
        unknown_handlers: part("unknown_handlers"),
        references_table: part("references_table"),
        range_class: if is_range {
            part("range").tag()
        } else {
            ffi::R_UnboundValue
        },
        implicit_classes: part("implicit_classes"),
        array_classes: part("array_classes"),
        syntax_classes: part("syntax_classes"),
        inert_routines: std::iter::zip(
            part("inert_routines").items(),
            part("inert_routines").names().items(),
        )
        .map(|(&routine, &name)| (routine, name))
        .collect(),
    };
    Ok(Some(World {
        heap,
        frames: Frames::new(),
        active: Cell::new(std::ptr::null_mut()),
        latest_member: Cell::new(symbols.x),
        cache: Cache::new(),
        layout,
        methods: Methods::new(),
        evaluations: Evaluations::new(keeper)?,
        packages: Packages::default(),
        shelf: Shelf::new(keeper)?,
        primitives,
        snippets: Snippets::new(keeper)?,
        opcodes,
        parts,
        symbols,
        keeper,
        dispatcher: std::cell::OnceCell::new(),
        zipper: std::cell::OnceCell::new(),
    }))
}
