//! One function and all that it calls, which are compiled together.

use std::ops::Range;
use std::sync::Arc;

use diagnostic::{Result, limits};
use native::{Declaration, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Compiled;
use super::function::Lowering;
use super::summary::{Summary, uses};
use crate::typed::Instance;
use crate::{FunctionId, GlobalId, Instruction, Program, Root, Type};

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
    alias_sets: FxHashMap<(Owner, Columns), u32>,
}

/// A variable, named apart from those of other functions.
pub type Owner = (Option<FunctionId>, Root);

/// The column of each block on the way to a word, then the word's own.
pub type Columns = SmallVec<[u32; 2]>;

/// The alias sets that are not a variable's.
#[derive(Clone, Copy)]
pub enum Shared {
    Counts,
    Text,
    Header,
    Frame,
    Exchange,
}

/// The code that one function of the IR is made from.
#[derive(Clone)]
pub struct Part {
    pub function: FunctionId,
    pub code: Range<usize>,
    /// Whether it runs in one of the interpreter's frames, rather than being called.
    pub is_taken_over: bool,
}

impl Part {
    pub fn whole(program: &Program, function: FunctionId) -> Self {
        Self {
            function,
            code: program.body(function),
            is_taken_over: false,
        }
    }

    /// It and every function that it may call; `None` if they have over `most` instructions.
    pub fn with_callees(&self, program: &Program, most: usize) -> Option<Vec<Self>> {
        let mut seen = FxHashSet::from_iter((!self.is_taken_over).then_some(self.function));
        let (mut parts, mut searched, mut size) = (vec![self.clone()], 0, 0);
        while let Some(code) = parts.get(searched).map(|part| part.code.clone()) {
            searched += 1;
            size = Some(size + code.len()).filter(|&size| size <= most)?;
            for at in program.reachable(code) {
                if let Instruction::CallFunction(callee) | Instruction::TailCall(callee) =
                    program.code()[at]
                {
                    parts.extend(seen.insert(callee).then(|| Self::whole(program, callee)));
                }
            }
        }
        Some(parts)
    }
}

/// A worker has a copy of the header and the globals, which take this many words. It calls no helper.
struct Threads(usize);

impl native::threads::Host for Threads {
    fn context_bytes(&self) -> usize {
        self.0 * size_of::<u64>()
    }
}

/// The first of `parts` is the way in.
pub fn compile(
    instance: &Instance,
    summaries: &[Summary],
    parts: &[Part],
    counts_calls: bool,
) -> Result<Compiled> {
    let mut unit = Unit {
        instance,
        summaries,
        declarations: FxHashMap::default(),
        counts_calls,
        written_inside: FxHashSet::default(),
        replaced: Some(FxHashSet::default()),
        alias_sets: FxHashMap::default(),
    };
    let mut module = Module::default();
    limits::NATIVE_WORDS.check(parts.iter().map(|part| unit.survey(part)).sum())?;
    let declarations: Vec<_> = parts
        .iter()
        .map(|part| unit.declare(&mut module, part))
        .collect();
    for (part, declaration) in parts.iter().zip(&declarations) {
        module.define(Lowering::function(&mut unit, declaration, part));
    }

    let (program, entry) = (instance.program(), parts[0].function);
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
    let id = declarations[0].id;
    let code = module.compile_for(
        &[id],
        Some(Arc::new(Threads(super::exchange_start(program.typing())))),
    )?;
    Ok(Compiled {
        function: entry,
        entry: code.entry(id),
        borrowed: borrowed.collect(),
        code,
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

    /// A block that is written is held by one variable only, so each variable has alias sets of its
    /// own. A fence marks where a block passes from one to another.
    pub fn alias_set(&mut self, owner: Owner, columns: Columns) -> u32 {
        let next = Shared::Exchange as u32 + 1 + self.alias_sets.len() as u32;
        *self.alias_sets.entry((owner, columns)).or_insert(next)
    }

    fn declare(&mut self, module: &mut Module, part: &Part) -> Declaration {
        if part.is_taken_over {
            return module.declare(&[native::Type::I64], &[native::Type::I32]);
        }
        let function = &self.instance.program().declarations().functions[part.function.index()];
        let params: Vec<_> = function
            .params()
            .iter()
            .flat_map(|param| self.word_types(param.ty))
            .collect();
        let result = if part.function == FunctionId::TOP_LEVEL {
            Type::Void
        } else {
            function.result
        };
        let declaration = module.declare(&params, &self.word_types(result).collect::<Vec<_>>());
        self.declarations.insert(part.function, declaration.clone());
        declaration
    }

    /// Notes what a part writes, and gives about how many words lowering it will handle.
    fn survey(&mut self, part: &Part) -> usize {
        let (program, typing, id) = (
            self.instance.program(),
            self.instance.program().typing(),
            part.function,
        );
        let function = &program.declarations().functions[id.index()];
        let references: usize = function
            .locals
            .iter()
            .map(|local| typing.layouts.of(local.ty).references.len())
            .sum();
        let mut size = typing.frames[id.index()].stack_start() as usize;
        for at in program.reachable(part.code.clone()) {
            let instruction = program.code()[at];
            size += 1 + typing.effects[at].map_or(0, |effect| typing.words(effect.before) as usize);
            if let Some(place) = instruction.place() {
                let access = typing.access(&program.parts, id, at, place);
                size += 2 * (typing.layouts.words(access.ty) as usize).saturating_sub(1)
                    + access.hops.len();
            }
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
