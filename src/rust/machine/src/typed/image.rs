//! The words that every instance of a program starts from: its constants and its zero values.

use diagnostic::Result;
use rustc_hash::FxHashMap;

use super::heap::{Heap, Reference};
use super::layout::{Access, Layouts, is_reference};
use super::value::Words;
use crate::{ArrayId, Constant, Instruction, Program, Root, Scalar, Type};

pub struct Image {
    /// A word for each constant.
    pub constants: Vec<u64>,
    /// For each global, whether it is an array whose block nothing else can hold. No instruction
    /// reads it whole, and it is unshared when it is set, so native code writes it unchecked.
    pub exclusive: Vec<bool>,
    /// The zero value of `string`, and of each type of array that has a block.
    blanks: FxHashMap<Type, u64>,
    /// Owns the blocks above, which are immortal.
    heap: Heap,
}

impl Image {
    pub fn new(program: &Program) -> Result<Self> {
        let mut image = Self {
            constants: Vec::new(),
            exclusive: exclusive_globals(program),
            blanks: FxHashMap::default(),
            heap: Heap::default(),
        };
        for constant in program.constants() {
            image.constants.push(match constant {
                Constant::Typed(Scalar::String(text)) => {
                    image.heap.string(text)?.make_immortal(false)
                }
                Constant::Typed(scalar) => scalar.word().unwrap_or_default(),
                _ => 0,
            });
        }
        image
            .blanks
            .insert(Type::String, image.heap.string("")?.make_immortal(false));
        for id in 0..program.declarations().arrays.len() as u32 {
            image.add_blanks(program, Type::Array(ArrayId(id)))?;
        }
        Ok(image)
    }

    /// The words of a type's zero value. Their blocks need not be retained.
    pub fn zero<'a>(&'a self, layouts: &'a Layouts, ty: Type) -> impl Iterator<Item = u64> + 'a {
        let word = |ty| {
            if is_reference(ty) { self.blank(ty) } else { 0 }
        };
        layouts.of(ty).leaves.iter().map(move |leaf| word(leaf.ty))
    }

    /// The zero value of a string, or of an array that has a block.
    pub fn blank(&self, ty: Type) -> u64 {
        self.blanks[&ty]
    }

    /// Whether `access` leads to the whole of an exclusive global.
    pub fn must_unshare(&self, access: &Access) -> bool {
        access.hops.is_empty() && self.is_exclusive(access.root)
    }

    pub fn is_exclusive(&self, root: Root) -> bool {
        matches!(root, Root::Global(id) if self.exclusive[id.index()])
    }

    /// Sets a block's elements from `first` on, which have just been allocated, to their zero value.
    #[inline]
    pub fn fill(&self, layouts: &Layouts, block: Reference, first: usize) {
        let element = block.element();
        if !element.is_arithmetic() && !layouts.of(element).references.is_empty() {
            self.fill_with(layouts, block, element, first);
        }
    }

    fn fill_with(&self, layouts: &Layouts, block: Reference, element: Type, first: usize) {
        let zero: Words = self.zero(layouts, element).collect();
        // SAFETY: The block holds that many words, and nothing else holds it.
        let words = unsafe {
            std::slice::from_raw_parts_mut(block.data.get().cast(), block.length() * zero.len())
        };
        words
            .chunks_exact_mut(zero.len())
            .skip(first)
            .for_each(|words| words.copy_from_slice(&zero));
    }

    /// Makes the blocks that the zero value of `ty` holds, innermost first.
    fn add_blanks(&mut self, program: &Program, ty: Type) -> Result<()> {
        let layouts = &program.typing().layouts;
        for leaf in &layouts.of(ty).leaves {
            let array = program.declarations().as_array(leaf.ty);
            let Some(array) = array.filter(|_| !self.blanks.contains_key(&leaf.ty)) else {
                continue;
            };
            self.add_blanks(program, array.element)?;
            let size = array.size.unwrap_or([0, u32::from(array.rank == 1)]);
            let block =
                self.heap
                    .allocate(layouts, array.element, size.map(|size| size as usize))?;
            self.fill(layouts, block, 0);
            let is_blank = layouts.of(array.element).references.is_empty();
            self.blanks.insert(leaf.ty, block.make_immortal(is_blank));
        }
        Ok(())
    }
}

fn exclusive_globals(program: &Program) -> Vec<bool> {
    let has_block =
        |ty| matches!(ty, Type::Array(_)) && !program.typing().layouts.of(ty).is_inline_array;
    let mut exclusive: Vec<_> = program
        .declarations()
        .globals
        .iter()
        .map(|it| has_block(it.ty))
        .collect();
    for &instruction in program.code() {
        if let Instruction::Get(place) | Instruction::Take(place) | Instruction::Move(_, place) =
            instruction
            && let place = &program.parts.places[place.index()]
            && let Root::Global(id) = place.root
            && place.path.is_empty()
        {
            exclusive[id.index()] = false;
        }
    }
    exclusive
}
