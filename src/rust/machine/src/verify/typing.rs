//! What the verifier learns about a typed program, and both engines rely on.

use diagnostic::{Error, Result, limits};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::program::Parts;
use crate::typed::layout::{Access, Hop, Layouts, WORD_BYTES};
use crate::{FunctionId, PlaceId, Root, Step, Type};

pub struct Typing {
    pub layouts: Layouts,
    /// Where each global starts, then how many words they all take.
    pub globals: Vec<u32>,
    pub frames: Vec<Frame>,
    /// For each instruction that can be reached.
    pub effects: Vec<Option<Effect>>,
    /// Each stack that occurs: the one below, the top value's type and the words in all.
    stacks: IndexSet<(Stack, Type, u32), FxBuildHasher>,
}

/// A function's words: its locals, then its stack.
pub struct Frame {
    /// Where each local starts, then where the stack does.
    pub locals: Vec<u32>,
    /// The most words that the stack holds.
    pub stack_words: u32,
}

#[derive(Clone, Copy)]
pub struct Effect {
    pub before: Stack,
    /// What is left once the operands have been popped.
    pub kept: Stack,
}

/// A list of types. Equal lists have equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack(u32);

impl Stack {
    pub const EMPTY: Self = Self(0);
}

impl Typing {
    /// Checks the declarations. The code is for [`super::typed`].
    pub(super) fn declare(parts: &Parts) -> Result<Self> {
        let declared = &parts.declarations;
        let layouts = Layouts::new(declared)?;
        let check_result = |ty| {
            if ty == Type::Void {
                Ok(())
            } else {
                layouts.of_value(ty).map(drop)
            }
        };
        for import in &declared.imports {
            starts(&layouts, import.params.iter().copied())?;
            check_result(import.result)?;
        }
        let mut frames = Vec::new();
        for function in &declared.functions {
            check_result(function.result)?;
            let most_params = if frames.is_empty() {
                0
            } else {
                function.locals.len()
            };
            if function.param_count > most_params {
                return Err(Error::verify(format!(
                    "`{}` has too many parameters",
                    function.name
                )));
            }
            let locals = starts(&layouts, function.locals.iter().map(|local| local.ty))?;
            frames.push(Frame {
                locals,
                stack_words: 0,
            });
        }
        Ok(Self {
            globals: starts(&layouts, declared.globals.iter().map(|global| global.ty))?,
            layouts,
            frames,
            effects: vec![None; parts.code.len()],
            stacks: IndexSet::from_iter([(Stack::EMPTY, Type::Void, 0)]),
        })
    }

    pub(super) fn push(&mut self, below: Stack, ty: Type) -> Stack {
        if ty == Type::Void {
            return below;
        }
        let words = self.words(below) + self.layouts.words(ty);
        Stack(self.stacks.insert_full((below, ty, words)).0 as u32)
    }

    pub fn pop(&self, stack: Stack) -> Option<(Stack, Type)> {
        let (below, ty, _) = self.stacks[stack.0 as usize];
        (stack != Stack::EMPTY).then_some((below, ty))
    }

    pub fn words(&self, stack: Stack) -> u32 {
        self.stacks[stack.0 as usize].2
    }

    /// The types of `stack` that lie above `floor`, from the bottom up.
    pub fn types_above(&self, floor: Stack, mut stack: Stack) -> SmallVec<[Type; 4]> {
        let mut types = SmallVec::new();
        while let Some((below, ty)) = self.pop(stack).filter(|_| stack != floor) {
            types.push(ty);
            stack = below;
        }
        types.reverse();
        types
    }

    /// The types that instruction `at` pops, in the order they were pushed.
    pub fn operands(&self, at: usize) -> SmallVec<[Type; 4]> {
        let effect = self.effects[at].expect("the instruction can be reached");
        self.types_above(effect.kept, effect.before)
    }

    /// The way to a place that instruction `at` of `function` uses.
    pub fn access(&self, parts: &Parts, function: FunctionId, at: usize, place: PlaceId) -> Access {
        let mut access = self
            .resolve(parts, function, place)
            .expect("the place was verified");
        if !access.hops.is_empty() {
            let slots = access
                .hops
                .iter_mut()
                .flat_map(|hop| &mut hop.index_types[..hop.array.rank.into()]);
            slots
                .zip(self.operands(at))
                .for_each(|(slot, ty)| *slot = ty);
        }
        access
    }

    pub(super) fn resolve(
        &self,
        parts: &Parts,
        function: FunctionId,
        place: PlaceId,
    ) -> Result<Access> {
        let (declared, place) = (&parts.declarations, &parts.places[place.index()]);
        let variable = match place.root {
            Root::Global(id) => declared
                .globals
                .get(id.index())
                .map(|it| (it.ty, self.globals[id.index()])),
            Root::Local(id) => {
                let local = declared.functions[function.index()].locals.get(id.index());
                local.map(|it| (it.ty, self.frames[function.index()].locals[id.index()]))
            }
        };
        let (ty, start) = variable.ok_or_else(|| Error::verify("the variable is not declared"))?;
        let mut access = Access {
            root: place.root,
            start,
            hops: SmallVec::new(),
            offset: 0,
            ty,
        };
        for &step in &place.path {
            let (outer, layout) = (access.ty, self.layouts.of(access.ty));
            let lacks =
                |part| Error::verify(format!("`{}` has no {part}", declared.type_name(outer)));
            match step {
                Step::Field(field) => {
                    access.offset += layout
                        .fields
                        .get(field as usize)
                        .ok_or_else(|| lacks("such field"))?;
                    access.ty = declared.fields(outer)[field as usize].ty;
                }
                Step::Index => {
                    let array = declared.as_array(outer).ok_or_else(|| lacks("elements"))?;
                    let stride = match layout.is_inline_array {
                        true => self.layouts.words(array.element) as usize * WORD_BYTES,
                        false => self.layouts.stride(array.element),
                    };
                    access.hops.push(Hop {
                        offset: std::mem::take(&mut access.offset),
                        array,
                        is_inline: layout.is_inline_array,
                        stride: stride as u32,
                        index_types: [Type::Int; 2],
                    });
                    access.ty = array.element;
                }
            }
        }
        Ok(access)
    }
}

impl Frame {
    pub fn stack_start(&self) -> u32 {
        self.locals[self.locals.len() - 1]
    }
}

/// Where values of these types start when they lie side by side, then where they end.
fn starts(layouts: &Layouts, types: impl Iterator<Item = Type>) -> Result<Vec<u32>> {
    let (mut starts, mut end) = (vec![0], 0);
    for ty in types {
        end += layouts.of_value(ty)?.leaves.len();
        limits::STACK_WORDS.check(end)?;
        starts.push(end as u32);
    }
    Ok(starts)
}
