//! Writing a bytecode object: its instructions, its constants and its location tables.

use std::ops::{Deref, DerefMut};

use gnur::{Builder, ConstId, Instr, Label};
use rustc_hash::FxHashMap;

use super::Unit;
use crate::r::{self, Attempt, Keeper, NA_INTEGER, Protected, Sexp, kind};

pub struct Assembler {
    builder: Builder,
    constants: Vec<Sexp>,
    ids: FxHashMap<Sexp, ConstId>,
    /// SWITCH's tables, which are filled in once the labels have positions.
    tables: Vec<(Sexp, Vec<Label>)>,
    locations: Vec<Locations>,
    keeper: Keeper,
    _kept: Protected,
}

/// One of the tables that give errors their calls and source references.
struct Locations {
    original: Sexp,
    words: Vec<i32>,
    current: i32,
}

impl Assembler {
    /// Starts code that shows the same source as `unit`.
    pub fn like(unit: &Unit) -> Attempt<Self> {
        let mut assembler = Self::new(unit.bytecode.expression())?;
        let tables = ["expressionsIndex", "srcrefsIndex"].map(|class| unit.location_table(class));
        let start = |original| Locations {
            original,
            words: Vec::new(),
            current: NA_INTEGER,
        };
        assembler.locations = tables.into_iter().flatten().map(start).collect();
        Ok(assembler)
    }

    pub fn new(source: Sexp) -> Attempt<Self> {
        let (keeper, kept) = Keeper::new()?;
        Ok(Self {
            builder: Builder::default(),
            constants: vec![source],
            ids: FxHashMap::default(),
            tables: Vec::new(),
            locations: Vec::new(),
            keeper,
            _kept: kept,
        })
    }

    /// A constant that something else keeps alive until [`Assembler::finish`].
    pub fn constant(&mut self, value: Sexp) -> ConstId {
        *self.ids.entry(value).or_insert_with(|| {
            self.constants.push(value);
            ConstId(self.constants.len() as u32 - 1)
        })
    }

    /// A constant that has just been made.
    pub fn fresh(&mut self, value: Sexp) -> Attempt<ConstId> {
        Ok(self.constant(self.keeper.keep(value)?))
    }

    pub fn integers(&mut self, values: &[i32]) -> Attempt<ConstId> {
        self.fresh(r::vector(kind::INTEGER, values)?)
    }

    pub fn load(&mut self, value: Sexp) {
        let value = self.constant(value);
        self.emit(Instr::LdConst { value });
    }

    pub fn table(&mut self, labels: Vec<Label>) -> Attempt<ConstId> {
        let id = self.integers(&vec![0; labels.len()])?;
        self.tables.push((self.constants[id.index()], labels));
        Ok(id)
    }

    /// The call that the instructions of hooks carry. None of them can fail.
    pub fn hook_call(&mut self) -> ConstId {
        self.constant(r::session().hook_call)
    }

    /// Pushes the address of one of the package's routines. It comes from the namespace, which is
    /// saved by name, so saved code finds it again in a new process.
    pub fn routine(&mut self, name: &str) -> Attempt<()> {
        self.load(r::session().namespace);
        let (call, name) = (self.hook_call(), self.constant(r::symbol(name)?));
        self.emit(Instr::Dollar { call, name });
        Ok(())
    }

    /// Calls the routine under `count` arguments.
    pub fn call_routine(&mut self, count: u32) {
        let call = self.hook_call();
        self.emit(Instr::DotCall { call, count });
    }

    /// Pushes a closure, from which a routine learns the environment.
    pub fn witness(&mut self) {
        let closure = self.constant(r::session().witness);
        self.emit(Instr::MakeClosure { closure });
    }

    /// A number that a routine may change. It carries `about` as an attribute, which also makes
    /// LDCONST push the object itself.
    pub fn flag(&mut self, about: i32, is_set: bool) -> Attempt<ConstId> {
        // R's VM tests a logical fastest, and it may hold any number.
        let flag = self.fresh(r::vector(kind::LOGICAL, &[i32::from(is_set)])?)?;
        let (name, about) = (r::symbol("about")?, r::vector(kind::INTEGER, &[about])?);
        r::set_attribute(self.constants[flag.index()], name, about)?;
        Ok(flag)
    }

    /// Jumps to `target` if the flag is zero.
    pub fn unless_set(&mut self, flag: ConstId, target: Label) {
        let call = self.hook_call();
        self.emit(Instr::LdConst { value: flag });
        self.emit(Instr::BrIfNot { call, target });
    }

    /// Gives the instructions that follow the place in the source of one of `unit`'s.
    pub fn locate_as(&mut self, unit: &Unit, position: usize) {
        self.extend_locations();
        for index in 0..self.locations.len() {
            let place = unit.locate(self.locations[index].original, position);
            self.locations[index].current = place.map_or(NA_INTEGER, |p| self.constant(p).0 as i32);
        }
    }

    /// Gives the instructions that follow an expression which may change as the code runs.
    pub fn locate_at_variable(&mut self, initial: Sexp) -> ConstId {
        self.constants.push(initial);
        let id = ConstId(self.constants.len() as u32 - 1);
        if !self
            .locations
            .iter()
            .any(|table| table.original.has_class("expressionsIndex"))
        {
            let original = r::session().expressions_table;
            self.locations.insert(
                0,
                Locations {
                    original,
                    words: Vec::new(),
                    current: NA_INTEGER,
                },
            );
        }
        self.locations[0].current = id.0 as i32;
        id
    }

    /// Values that wait on R's stack are not counted as references until this is done.
    pub fn count_waiting_values(&mut self) {
        use Instr::{DecLnk, IncLnk, LdTrue, Pop};
        for instr in [LdTrue, IncLnk, LdTrue, DecLnk, Pop, Pop] {
            self.emit(instr);
        }
    }

    pub fn finish(mut self) -> Attempt<Protected> {
        for (table, labels) in &self.tables {
            for (word, &label) in table.slice_mut::<i32>().iter_mut().zip(labels) {
                *word = self.builder.position(label).expect("labels are bound").0 as i32;
            }
        }
        self.extend_locations();
        for locations in std::mem::take(&mut self.locations) {
            let id = self.integers(&locations.words)?;
            r::copy_attributes(self.constants[id.index()], locations.original)?;
        }
        let words = self
            .keeper
            .keep(r::vector(kind::INTEGER, &self.builder.finish())?)?;
        let constants = self.keeper.keep(r::collect(kind::LIST, &self.constants)?)?;
        r::session().call("make_bytecode", &[words, constants])
    }

    fn extend_locations(&mut self) {
        for locations in &mut self.locations {
            locations
                .words
                .resize(self.builder.pc().index(), locations.current);
        }
    }
}

impl Deref for Assembler {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Assembler {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}
