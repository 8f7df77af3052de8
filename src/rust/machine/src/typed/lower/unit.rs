//! One function and all that it calls, which are compiled together.

use diagnostic::{Result, limits};
use native::{Declaration, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Compiled;
use super::function::Lowering;
use super::summary::{Summary, uses};
use crate::typed::Instance;
use crate::{FunctionId, GlobalId, Instruction, Root, Type};

pub struct Unit<'a> {
    pub instance: &'a Instance,
    pub summaries: &'a [Summary],
    pub declarations: FxHashMap<FunctionId, Declaration>,
    /// Whether calls are counted against a limit that the user gave.
    pub counts_calls: bool,
    /// The variables that have an element written.
    written_inside: FxHashSet<Owner>,
    /// The globals whose own words are written; `None` if a linked function might write any.
    replaced: Option<FxHashSet<GlobalId>>,
    regions: FxHashMap<(Owner, Columns), u32>,
}

/// A variable, named apart from those of other functions.
pub type Owner = (Option<FunctionId>, Root);

/// The column of each block on the way to a word, then the word's own.
pub type Columns = SmallVec<[u32; 2]>;

/// The regions that are not a variable's.
#[derive(Clone, Copy)]
pub enum Shared {
    Counts,
    Text,
    Header,
    Exchange,
}

pub fn compile(
    instance: &Instance,
    summaries: &[Summary],
    entry: FunctionId,
    counts_calls: bool,
) -> Result<Compiled> {
    let mut unit = Unit {
        instance,
        summaries,
        declarations: FxHashMap::default(),
        counts_calls,
        written_inside: FxHashSet::default(),
        replaced: Some(FxHashSet::default()),
        regions: FxHashMap::default(),
    };
    let mut module = Module::default();
    let (mut functions, mut pending, mut size) = (Vec::new(), vec![entry], 0);
    while let Some(id) = pending.pop() {
        if !unit.declarations.contains_key(&id) {
            size += unit.declare(&mut module, id);
            limits::NATIVE_WORDS.check(size)?;
            functions.push(id);
            pending.extend(&summaries[id.index()].callees);
        }
    }
    for id in functions {
        module.define(Lowering::function(&mut unit, id));
    }

    let program = instance.program();
    let params = program.declarations().functions[entry.index()]
        .params()
        .iter();
    let params = params
        .zip(&program.typing().frames[entry.index()].locals)
        .zip(&summaries[entry.index()].borrows);
    let borrowed =
        params
            .filter(|&(_, &is_borrowed)| is_borrowed)
            .flat_map(|((param, start), _)| {
                instance
                    .layouts()
                    .of(param.ty)
                    .references
                    .iter()
                    .map(move |offset| start + offset)
            });
    let id = unit.declarations[&entry].id;
    let code = module.compile(&[id])?;
    Ok(Compiled {
        function: entry,
        entry: code.entry(id),
        borrowed: borrowed.collect(),
        _code: code,
    })
}

impl Unit<'_> {
    /// The IR's type for each word of a value.
    pub fn word_types(&self, ty: Type) -> impl Iterator<Item = native::Type> {
        self.instance
            .layouts()
            .of(ty)
            .leaves
            .iter()
            .map(|leaf| word_type(leaf.ty))
    }

    pub fn is_written_inside(&self, owner: Owner) -> bool {
        self.written_inside.contains(&owner)
    }

    /// Whether nothing changes a global's own words during a run.
    pub fn is_frozen(&self, id: GlobalId) -> bool {
        self.replaced
            .as_ref()
            .is_some_and(|replaced| !replaced.contains(&id))
    }

    /// A block that is written is held by one variable only, so each variable has regions of its
    /// own. A fence marks where a block passes from one to another.
    pub fn region(&mut self, owner: Owner, columns: Columns) -> u32 {
        let next = Shared::Exchange as u32 + 1 + self.regions.len() as u32;
        *self.regions.entry((owner, columns)).or_insert(next)
    }

    /// Gives about how many words lowering the function will handle.
    fn declare(&mut self, module: &mut Module, id: FunctionId) -> usize {
        let (program, typing) = (self.instance.program(), self.instance.program().typing());
        let function = &program.declarations().functions[id.index()];
        let params: Vec<_> = function
            .params()
            .iter()
            .flat_map(|param| self.word_types(param.ty))
            .collect();
        let result = if id == FunctionId::TOP_LEVEL {
            Type::Void
        } else {
            function.result
        };
        let results: Vec<_> = self.word_types(result).collect();
        self.declarations
            .insert(id, module.declare(&params, &results));

        let references: usize = function
            .locals
            .iter()
            .map(|local| typing.layouts.of(local.ty).references.len())
            .sum();
        let mut size = typing.frames[id.index()].stack_start() as usize;
        for at in program.reachable(id) {
            let instruction = program.code()[at];
            size += 1 + typing.effects[at].map_or(0, |effect| typing.words(effect.before) as usize);
            match instruction {
                Instruction::CallLinked(_) => self.replaced = None,
                Instruction::Ret | Instruction::Halt | Instruction::TailCall(_) => {
                    size += references
                }
                _ => {}
            }
            for used in uses(program, id, at).filter(|used| used.writes) {
                if used.writes_element {
                    self.written_inside.insert(owner(id, used.root));
                }
                let keeps_block =
                    used.writes_element && self.instance.image().is_exclusive(used.root);
                if let (Root::Global(global), Some(replaced), false) =
                    (used.root, &mut self.replaced, keeps_block)
                {
                    replaced.insert(global);
                }
            }
        }
        size
    }
}

pub fn owner(function: FunctionId, root: Root) -> Owner {
    (matches!(root, Root::Local(_)).then_some(function), root)
}

pub fn word_type(leaf: Type) -> native::Type {
    match leaf {
        Type::Bool => native::Type::Bool,
        Type::Int => native::Type::I32,
        Type::Float => native::Type::F32,
        Type::Double => native::Type::F64,
        _ => native::Type::I64,
    }
}
