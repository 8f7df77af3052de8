//! Building a [`Function`]. The front ends, `bytecode` and `expression`, drive a model of R's stack,
//! in which each entry has a temporary of its own.

mod bytecode;
mod calls;
mod expression;
mod specials;
mod stack;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{Bytecode, Default, Function, Id, Ip, Kind, Location, Object, Op, Operand, Slot};
use crate::{Source, Thunk};
use stack::{Label, State};

/// What to build a function from.
#[derive(Clone, Copy)]
pub enum Input {
    Closure {
        formals: Object,
        body: Object,
        has_shortcut: bool,
    },
    /// Bytecode or an expression that runs in an environment which exists.
    Code(Object),
    /// The call of a method, likewise. The first temporaries hold the method, the object and, for an
    /// assignment, the value.
    Method { call: Object, is_assignment: bool },
}

/// Code that is nested more deeply is left to R.
const DEEPEST: usize = 150;

/// `None` for code that R's compiler would not have written, and whatever is nested too deeply.
pub fn build(source: &dyn Source, input: Input) -> Option<Function> {
    let mut builder = Builder::new(source);
    let (formals, body) = match input {
        Input::Closure { formals, body, .. } => (source.cells(formals), body),
        Input::Code(code) | Input::Method { call: code, .. } => (Vec::new(), code),
    };
    builder.is_closure = matches!(input, Input::Closure { .. });
    for &(name, _) in &formals {
        builder.declare(name?);
    }
    if builder.f.variables.len() != formals.len() {
        return None;
    }
    builder.f.defaults = vec![Default::None; formals.len()];
    builder.declare_assigned(body)?;

    let first = builder.f.first_temporary();
    builder.f.slots = first.0;
    let mut free = builder.segment(first, 0, |builder| match input {
        Input::Method { is_assignment, .. } => builder.method(body, is_assignment),
        Input::Closure {
            has_shortcut: true, ..
        } => {
            builder.append(Op::Shortcut);
            builder.code(body)
        }
        _ => builder.code(body),
    })?;
    builder.is_in_thunk = true;
    for (index, &(name, default)) in formals.iter().enumerate() {
        builder.f.defaults[index] = match source.kind(default) {
            _ if default == source.symbol("") => Default::None,
            Kind::Constant => Default::Constant(default),
            _ => Default::Thunk(builder.lone_thunk(default, &mut free)?),
        };
        if builder.may_call_next_method {
            let reread = builder.lone_thunk(name?, &mut free)?;
            builder.f.rereads.push(reread);
        }
    }
    builder.finish()
}

struct Builder<'a> {
    source: &'a dyn Source,
    f: Function,
    variables: FxHashMap<Object, Slot>,
    constants: FxHashMap<Object, Id>,
    names: FxHashMap<(Object, Purpose), Id>,
    decoded: FxHashMap<Object, Rc<Bytecode>>,
    is_closure: bool,
    is_in_thunk: bool,
    may_call_next_method: bool,
    depth: usize,
    location: Location,
    /// The temporary of the stack's first entry, and the first that this segment has not used.
    base: Slot,
    free: Slot,
    /// `None` where the code cannot be reached.
    state: Option<State>,
    /// Until [`Builder::finish`], a jump's target is an index into these.
    labels: Vec<(Option<Ip>, Option<State>)>,
    /// The calls whose thunks have yet to be written.
    waiting: Vec<Waiting>,
}

/// Each search has its own cache, since they find different bindings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Variable,
    Outer,
    Function,
}

struct Waiting {
    thunks: Vec<Id>,
    base: Slot,
    ready: u128,
}

impl<'a> Builder<'a> {
    fn new(source: &'a dyn Source) -> Self {
        Self {
            source,
            f: Function::default(),
            variables: FxHashMap::default(),
            constants: FxHashMap::default(),
            names: FxHashMap::default(),
            decoded: FxHashMap::default(),
            is_closure: false,
            is_in_thunk: false,
            may_call_next_method: false,
            depth: 0,
            location: Location::default(),
            base: Slot(0),
            free: Slot(0),
            state: None,
            labels: Vec::new(),
            waiting: Vec::new(),
        }
    }

    fn declare(&mut self, name: Object) {
        self.variables.entry(name).or_insert_with(|| {
            self.f.variables.push(name);
            Slot::of_variable(self.f.variables.len() - 1)
        });
    }

    /// Writes a body or a thunk, then the thunks of its calls. Gives the first temporary that none of
    /// them uses. Any thunk of a call may run while another does, so they share none.
    fn segment(
        &mut self,
        base: Slot,
        ready: u128,
        write: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<Slot> {
        (self.base, self.free, self.state) = (base, base, Some(State::new(ready)));
        self.location = Location::default();
        write(self)?;
        let mut free = self.free;
        self.is_in_thunk = true;
        for Waiting {
            thunks,
            mut base,
            ready,
        } in std::mem::take(&mut self.waiting)
        {
            for id in thunks {
                base = self.write_thunk(id, base, ready)?;
            }
            free.0 = free.0.max(base.0);
        }
        self.f.slots = self.f.slots.max(free.0);
        Some(free)
    }

    fn write_thunk(&mut self, id: Id, base: Slot, ready: u128) -> Option<Slot> {
        let (entry, code) = (self.here(), self.f.thunks[id as usize].code);
        let free = self.nested(|builder| builder.segment(base, ready, |inner| inner.code(code)))?;
        let variable = match self.f.ops[entry as usize..] {
            [Op::EndThunk { from, .. }, ..] if !from.is_constant() => Some(from.slot()),
            [
                Op::Visible(_),
                Op::Load { variable, .. },
                Op::EndThunk { .. },
                ..,
            ] => Some(variable),
            _ => None,
        };
        self.f.thunks[id as usize] = Thunk {
            code,
            entry,
            variable,
        };
        Some(free)
    }

    /// A thunk that may run at any time.
    fn lone_thunk(&mut self, code: Object, free: &mut Slot) -> Option<Id> {
        let id = self.add_thunk(code);
        *free = self.write_thunk(id, *free, 0)?;
        Some(id)
    }

    fn add_thunk(&mut self, code: Object) -> Id {
        let (entry, variable) = (0, None);
        self.f.thunks.push(Thunk {
            code,
            entry,
            variable,
        });
        self.f.thunks.len() as Id - 1
    }

    fn code(&mut self, code: Object) -> Option<()> {
        if self.source.kind(code) == Kind::Bytecode {
            return self.bytecode(code);
        }
        self.expression(code, true)?;
        self.leave()
    }

    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= DEEPEST).then(|| write(self))?;
        self.depth -= 1;
        result
    }

    fn constant(&mut self, object: Object) -> Operand {
        Operand::constant(*self.constants.entry(object).or_insert_with(|| {
            self.f.constants.push(object);
            self.f.constants.len() as Id - 1
        }))
    }

    fn name(&mut self, name: Object, purpose: Purpose) -> Id {
        *self.names.entry((name, purpose)).or_insert_with(|| {
            self.f.names.push(name);
            self.f.names.len() as Id - 1
        })
    }

    fn here(&self) -> Ip {
        self.f.ops.len() as Ip
    }

    fn label(&mut self) -> Label {
        self.labels.push((None, None));
        self.labels.len() as Label - 1
    }

    fn finish(mut self) -> Option<Function> {
        let tables = self.f.switches.iter_mut();
        let tables = tables.flat_map(|table| table.by_name.iter_mut().chain(&mut table.by_number));
        for target in self
            .f
            .ops
            .iter_mut()
            .filter_map(Op::target_mut)
            .chain(tables)
        {
            *target = self.labels[*target as usize].0?;
        }
        self.f.probes.sort_by_key(|probe| probe.at);
        crate::peephole::shorten(&mut self.f);
        Some(self.f)
    }
}
