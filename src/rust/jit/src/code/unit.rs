//! One object of bytecode: a function's body, a promise or a block of top-level code.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use gnur::{Code, ConstId, Instr, Pc};
use smallvec::SmallVec;

use crate::family::Family;
use crate::r::{self, Attempt, Sexp, ffi, kind};
use crate::region::{Region, RegionKind};

/// Positions in a unit are indices of instructions.
pub struct Unit {
    pub family: &'static Family,
    pub bytecode: Sexp,
    /// `None` unless this is a function's body.
    pub formals: Option<Sexp>,
    /// What the report calls the function that this code is in.
    pub name: RefCell<String>,
    code: Code,
    /// Outer loops come before those inside them.
    pub loops: Vec<Loop>,
    /// The parameters, then each variable that this code or its promises assign.
    pub locals: Vec<Sexp>,
    /// How many are formal arguments, or stand after those for the elements of `...`.
    pub parameters: usize,
    /// A function that this code calls and that works only directly in the frame's own context.
    pub needs_own_context: Option<Sexp>,
    /// The position and the source of a call of `on.exit()` that all later code has been through just once.
    pub exit_call: Option<(usize, Sexp)>,
    pub regions: OnceCell<Vec<Region>>,
    /// What any region has learned of an instruction, as a start for the others that take it in.
    pub shared_feedback: RefCell<rustc_hash::FxHashMap<usize, crate::version::Feedback>>,
    /// The variables that have been found to have unrelated types in turn, with those types.
    pub mixed: RefCell<rustc_hash::FxHashMap<Sexp, crate::types::Variants>>,
    /// By its position, the closures that a call of a value has come to.
    pub callees: RefCell<rustc_hash::FxHashMap<usize, crate::feedback::Callees>>,
    pub handle: OnceCell<Sexp>,
    pub(super) entry: OnceCell<Sexp>,
    /// Whether it calls functions that R's compiler did not inline.
    pub makes_calls: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub range: Range<usize>,
    /// Where each pass begins: the first instruction, or the STEPFOR that is the last.
    pub header: usize,
}

/// The most elements that `...` may have and be passed on by native code.
pub const MOST_DOTS: usize = 8;

const CONTEXT_FUNCTIONS: [&str; 5] = [
    "UseMethod",
    "standardGeneric",
    "Tailcall",
    "Exec",
    "browser",
];

/// The `.Internal` functions that take the innermost context for their caller's.
#[rustfmt::skip]
const CONTEXT_INTERNALS: [&str; 21] = [
    "sys.call", "sys.calls", "sys.frame", "sys.frames", "sys.function", "sys.nframe", "sys.on.exit",
    "sys.parent", "sys.parents", "parent.frame", "match.call", "environment", "pos.to.env", "eval",
    "Recall", "NextMethod", "stop", "warning", ".addCondHands", ".addRestart", "gettext",
];

impl Unit {
    /// `None` if the bytecode is of a version that cannot be read.
    pub fn read(
        family: &'static Family,
        bytecode: Sexp,
        formals: Option<Sexp>,
        name: &str,
    ) -> Attempt<Option<Self>> {
        let Some(code) = crate::vm::decode(bytecode) else {
            return Ok(None);
        };
        let mut unit = Self {
            family,
            bytecode,
            formals,
            name: RefCell::new(name.to_owned()),
            code,
            loops: Vec::new(),
            locals: formals
                .iter()
                .flat_map(|f| f.cells())
                .map(Sexp::tag)
                .collect(),
            parameters: 0,
            needs_own_context: None,
            exit_call: None,
            regions: OnceCell::new(),
            shared_feedback: RefCell::default(),
            mixed: RefCell::default(),
            callees: RefCell::default(),
            handle: OnceCell::new(),
            entry: OnceCell::new(),
            makes_calls: false,
        };
        if unit.locals.contains(&ffi::R_DotsSymbol) {
            for index in 0..MOST_DOTS {
                unit.locals.push(r::dot(index)?);
            }
        }
        unit.parameters = unit.locals.len();
        unit.loops = unit.find_loops();
        unit.survey(name)?;
        unit.exit_call = formals.and_then(|_| unit.find_exit_call());
        Ok(Some(unit))
    }

    fn find_exit_call(&self) -> Option<(usize, Sexp)> {
        let (place, call) = self
            .instructions()
            .find_map(|(position, instr)| match instr {
                Instr::CallSpecial { call } if self.constant(call).car().name() == "on.exit" => {
                    Some((position, self.constant(call)))
                }
                _ => None,
            })?;
        let crosses = |(position, instr): (usize, Instr)| {
            let is_own_guard = position + 1 == place && matches!(instr, Instr::BaseGuard { .. });
            let mut targets = self.targets(position).into_iter();
            !is_own_guard && targets.any(|target| (position > place) != (target > place))
        };
        (!self.instructions().any(crosses)).then_some((place, call))
    }

    pub fn is_worth_entering(&self) -> bool {
        self.makes_calls || !self.loops.is_empty()
    }

    pub fn formal_names(&self) -> Vec<&'static [u8]> {
        let cells = self.formals.iter().flat_map(|formals| formals.cells());
        cells.map(|cell| cell.tag().print_name().bytes()).collect()
    }

    pub fn has_formal(&self, name: Sexp) -> bool {
        self.locals[..self.parameters].contains(&name)
    }

    /// The index of `..1` among the `locals`.
    pub fn first_dot(&self) -> Option<usize> {
        self.has_formal(ffi::R_DotsSymbol)
            .then(|| self.parameters - MOST_DOTS)
    }

    /// The index of a variable among the `locals`.
    pub fn local(&self, name: Sexp) -> Option<usize> {
        self.locals.iter().position(|&local| local == name)
    }

    /// Whether the instruction opens a call of a function with one of these names.
    pub fn calls_one_of(&self, position: usize, names: &[&str]) -> bool {
        matches!(self.at(position), Instr::GetFun { name } if names.contains(&&*self.constant(name).name()))
    }

    /// The name of the generic, if this is a function that only calls `UseMethod()` on its first argument.
    pub fn generic(&self) -> Attempt<Option<Sexp>> {
        let skipped = usize::from(matches!(self.at(0), Instr::BaseGuard { .. }));
        let (Instr::CallSpecial { call }, true) = (
            self.at(skipped),
            self.length() == skipped + 2 && self.parameters > 0,
        ) else {
            return Ok(None);
        };
        let cells = self.constant(call).cells();
        let parts: SmallVec<[_; 4]> = cells
            .take_while(|cell| cell.tag().is_null())
            .map(Sexp::car)
            .collect();
        let is_whole = parts.len() == self.constant(call).cells().count();
        let (head, name) = match parts[..] {
            [head, name] if is_whole => (head, name),
            [head, name, object]
                if is_whole && object == self.locals[0] && object != ffi::R_DotsSymbol =>
            {
                (head, name)
            }
            _ => return Ok(None),
        };
        match (head == r::symbol("UseMethod")? && name.kind() == kind::STRING).then(|| name.items())
        {
            Some(&[name])
                if name.is_ascii()
                    && name != ffi::R_NaString
                    && (1..200).contains(&name.length()) =>
            {
                r::symbol(&String::from_utf8_lossy(name.bytes())).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn opens_loop_context(&self, position: usize) -> bool {
        position < self.length() && matches!(self.at(position), Instr::StartLoopCntxt { .. })
    }

    pub fn length(&self) -> usize {
        self.code.instructions().len()
    }

    pub fn at(&self, position: usize) -> Instr {
        self.code.instructions()[position].1
    }

    pub fn instructions(&self) -> impl Iterator<Item = (usize, Instr)> + '_ {
        self.code
            .instructions()
            .iter()
            .map(|&(_, instr)| instr)
            .enumerate()
    }

    pub fn constants(&self) -> &'static [Sexp] {
        self.bytecode.cdr().items()
    }

    pub fn constant(&self, id: ConstId) -> Sexp {
        self.constants()
            .get(id.index())
            .copied()
            .unwrap_or_else(Sexp::null)
    }

    pub fn position(&self, pc: Pc) -> usize {
        self.code.index_of(pc).expect("labels are checked")
    }

    /// The positions in one of SWITCH's tables.
    pub fn table(&self, id: ConstId) -> Vec<usize> {
        let words = self.constant(id).slice::<i32>().iter();
        words.map(|&word| self.position(Pc(word as u32))).collect()
    }

    /// Where the instruction may jump.
    pub fn targets(&self, position: usize) -> SmallVec<[usize; 2]> {
        match self.at(position) {
            Instr::Switch {
                by_name, by_number, ..
            } => self
                .table(by_name)
                .into_iter()
                .chain(self.table(by_number))
                .collect(),
            instr => instr
                .target()
                .map(|pc| self.position(pc))
                .into_iter()
                .collect(),
        }
    }

    /// Whether the code from here on starts by dropping the value on top of the stack.
    pub fn drops_value_at(&self, position: usize) -> bool {
        let onward = |&at: &usize| match self.at(at) {
            Instr::Goto { .. } => Some(self.targets(at)[0]).filter(|&to| to > at),
            _ => None,
        };
        let first = (position < self.length()).then_some(position);
        let last = std::iter::successors(first, onward).last();
        last.is_some_and(|at| self.at(at) == Instr::Pop)
    }

    /// The table of this class that maps each word of code to a constant.
    pub fn location_table(&self, class: &str) -> Option<Sexp> {
        let mut last = self.constants().iter().rev().take(4).copied();
        last.find(|table| table.kind() == kind::INTEGER && table.has_class(class))
    }

    /// What a location table says of an instruction.
    pub fn locate(&self, table: Sexp, position: usize) -> Option<Sexp> {
        let word = self.code.instructions()[position].0.index();
        let index = usize::try_from(*table.slice::<i32>().get(word)?).ok()?;
        self.constants().get(index).copied()
    }

    /// The expression that an instruction is part of.
    pub fn expression_at(&self, position: usize) -> Sexp {
        let located = self
            .location_table("expressionsIndex")
            .and_then(|t| self.locate(t, position));
        let stored = || {
            self.at(position)
                .stored_expression()
                .map(|id| self.constant(id))
        };
        located.or_else(stored).unwrap_or_else(Sexp::null)
    }

    /// The line of source that an instruction comes from, if R kept the source.
    pub fn line_at(&self, position: usize) -> Option<i32> {
        let reference = self.locate(self.location_table("srcrefsIndex")?, position)?;
        (reference.kind() == kind::INTEGER).then(|| reference.slice::<i32>().first().copied())?
    }

    /// The position after the instruction that closes the call or the assignment opened at `start`.
    pub fn end_of(&self, start: usize) -> Option<usize> {
        use gnur::Op::*;
        let mut depth = 0;
        for position in start..self.length() {
            depth += match self.at(position).op() {
                StartAssign | StartAssign2 | GetFun | GetGlobFun | GetSymFun | GetBuiltin
                | GetIntlBuiltin | CheckFun => 1,
                EndAssign | EndAssign2 | Call | CallBuiltin | GetterCall | SetterCall => -1,
                _ => 0,
            };
            if depth == 0 {
                return Some(position + 1);
            }
        }
        None
    }

    /// The places where this code may enter native code.
    pub fn regions(&'static self) -> &'static [Region] {
        self.regions.get_or_init(|| {
            let entry = self
                .formals
                .map(|_| (RegionKind::Function, 0..self.length(), 0));
            let loops = self
                .loops
                .iter()
                .map(|l| (RegionKind::Loop, l.range.clone(), l.header));
            let looping =
                (0..self.length()).filter(|&at| self.calls_one_of(at, &crate::library::LOOPING));
            let calls = looping.filter_map(|at| Some((RegionKind::Call, at..self.end_of(at)?, at)));
            let all = entry.into_iter().chain(loops).chain(calls);
            all.map(|(kind, range, header)| Region::new(self, kind, range, header))
                .collect()
        })
    }

    /// Each backward jump makes a loop. Loops that would cross are merged.
    fn find_loops(&self) -> Vec<Loop> {
        let mut found = Vec::new();
        for (position, instr) in self.instructions() {
            for start in self
                .targets(position)
                .into_iter()
                .filter(|&to| to <= position)
            {
                let header = if matches!(instr, Instr::StepFor { .. }) {
                    position
                } else {
                    start
                };
                found.push(Loop {
                    range: start..position + 1,
                    header,
                });
            }
        }
        found.sort_by_key(|l| (l.range.start, std::cmp::Reverse(l.range.end)));
        found.dedup_by_key(|l| l.header);
        for outer in (0..found.len()).rev() {
            let mut end = found[outer].range.end;
            for inner in &found[outer + 1..] {
                if inner.range.start >= end {
                    break;
                }
                end = end.max(inner.range.end);
            }
            found[outer].range.end = end;
        }
        found
    }

    fn survey(&mut self, name: &str) -> Attempt<()> {
        let mut known: rustc_hash::FxHashSet<_> = self.locals.iter().copied().collect();
        for position in 0..self.length() {
            let (mut assigned, mut called, mut internal) = (Vec::new(), None, None);
            match self.at(position) {
                Instr::SetVar { name }
                | Instr::StartFor { name, .. }
                | Instr::StartAssign { name } => {
                    assigned.push(self.constant(name));
                }
                Instr::MakeProm { code } => {
                    if let Some(promise) = self.family.code(self.constant(code), name)? {
                        assigned.extend(&promise.locals);
                        self.makes_calls |= promise.makes_calls;
                    }
                }
                Instr::GetFun { name } | Instr::GetBuiltin { name } => {
                    called = Some(self.constant(name))
                }
                Instr::GetIntlBuiltin { name } => internal = Some(self.constant(name)),
                Instr::CallSpecial { call } => {
                    let call = self.constant(call);
                    called = Some(call.car());
                    let inner = call
                        .cdr()
                        .cells()
                        .next()
                        .map(Sexp::car)
                        .filter(|inner| inner.kind() == kind::CALL);
                    internal = inner.map(Sexp::car).filter(|name| {
                        name.kind() == kind::SYMBOL && call.car().name() == ".Internal"
                    });
                }
                _ => {}
            }
            self.makes_calls |= matches!(self.at(position), Instr::GetFun { .. } | Instr::CheckFun);
            self.locals
                .extend(assigned.into_iter().filter(|&name| known.insert(name)));
            let special = called.filter(|name| CONTEXT_FUNCTIONS.contains(&&*name.name()));
            let internal = internal.filter(|name| CONTEXT_INTERNALS.contains(&&*name.name()));
            self.needs_own_context = self.needs_own_context.or(special).or(internal);
        }
        Ok(())
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Loop {
    pub fn is_for(&self) -> bool {
        self.header != self.range.start
    }
}
