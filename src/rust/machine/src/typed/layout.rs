//! How typed values lie in memory.
//!
//! A value is a row of 64-bit words, one for each scalar in it. A struct or a small sized array is
//! its parts side by side. A string or any other array is one word: the address of a counted block,
//! in which numbers are packed at their own width.

use diagnostic::{Error, Result, limits};
use smallvec::SmallVec;

use crate::instruction::Numbered;
use crate::{ArrayId, ArrayType, Declarations, Root, StructId, Type};

pub const WORD_BYTES: usize = 8;

/// A sized array of up to this many words needs no block.
const INLINE_WORDS: usize = 16;

/// The layout of every type that a program declares.
pub struct Layouts {
    by_number: Vec<Option<Layout>>,
}

#[derive(Clone, Default)]
pub struct Layout {
    pub leaves: Vec<Leaf>,
    /// Which words are the addresses of blocks.
    pub references: Vec<u32>,
    /// Where each field of a struct starts.
    pub fields: Vec<u32>,
    pub is_inline_array: bool,
    pub holds_inline_array: bool,
    nesting: usize,
}

/// One word of a value.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub ty: Type,
    /// Its offset if every index on the way were 0. Words that differ in this never overlap.
    pub column: u32,
}

/// The way to a place.
#[derive(Clone)]
pub struct Access {
    pub root: Root,
    /// Where the variable starts, in its frame or among the globals.
    pub start: u32,
    pub hops: SmallVec<[Hop; 1]>,
    /// Words from the last element picked, or from the variable's start.
    pub offset: u32,
    pub ty: Type,
}

/// A step into an array's element.
#[derive(Clone, Copy)]
pub struct Hop {
    /// Words to the array, from the last element picked or from the variable's start.
    pub offset: u32,
    pub array: ArrayType,
    pub is_inline: bool,
    /// Bytes from one element to the next.
    pub stride: u32,
    pub index_types: [Type; 2],
}

impl Layouts {
    /// Checks the declared types as it lays them out.
    pub fn new(declarations: &Declarations) -> Result<Self> {
        let mut layouts = Self {
            by_number: Vec::new(),
        };
        layouts.insert(Type::Void, Layout::default());
        let classes =
            (0..declarations.classes.len() as u32).map(|id| Type::Object(crate::ClassId(id)));
        let scalars = [
            Type::Bool,
            Type::Int,
            Type::Long,
            Type::Float,
            Type::Double,
            Type::String,
        ];
        for ty in scalars.into_iter().chain(classes) {
            layouts.insert(ty, Layout::word(ty));
        }
        for (id, declaration) in declarations.structs.iter().enumerate() {
            let mut layout = Layout::default();
            for field in &declaration.fields {
                layouts.add_array(declarations, field.ty)?;
                let start = layout.leaves.len() as u32;
                layout.fields.push(start);
                layout.append(layouts.of_value(field.ty)?, start);
                limits::STRUCT_WORDS.check(layout.leaves.len())?;
            }
            limits::TYPE_NESTING.check(layout.nesting)?;
            layouts.insert(Type::Struct(StructId(id as u32)), layout);
        }
        for id in 0..declarations.arrays.len() as u32 {
            layouts.add_array(declarations, Type::Array(ArrayId(id)))?;
        }
        Ok(layouts)
    }

    /// `ty` has been checked.
    #[inline]
    pub fn of(&self, ty: Type) -> &Layout {
        self.find(ty).expect("the verifier has seen the type")
    }

    /// Checks that `ty` exists and is not void.
    pub fn of_value(&self, ty: Type) -> Result<&Layout> {
        match self.find(ty) {
            Some(_) if ty == Type::Void => Err(Error::verify("a value cannot be void")),
            Some(layout) => Ok(layout),
            None => Err(Error::verify(format!(
                "{} is used before it is declared",
                ty.kind()
            ))),
        }
    }

    #[inline]
    pub fn words(&self, ty: Type) -> u32 {
        self.of(ty).leaves.len() as u32
    }

    /// The bytes that one element takes in a block. A string's elements are `void`.
    #[inline]
    pub fn stride(&self, element: Type) -> usize {
        match element {
            Type::Void | Type::Bool => 1,
            Type::Int | Type::Float => 4,
            Type::Long | Type::Double => 8,
            _ => self.words(element) as usize * WORD_BYTES,
        }
    }

    #[inline]
    fn find(&self, ty: Type) -> Option<&Layout> {
        self.by_number.get(ty.number() as usize)?.as_ref()
    }

    fn insert(&mut self, ty: Type, layout: Layout) {
        let number = ty.number() as usize;
        if self.by_number.len() <= number {
            self.by_number.resize(number + 1, None);
        }
        self.by_number[number] = Some(layout);
    }

    /// Lays out `ty` if it is an array that has no layout yet.
    fn add_array(&mut self, declarations: &Declarations, ty: Type) -> Result<()> {
        let Some(array) = declarations
            .as_array(ty)
            .filter(|_| self.find(ty).is_none())
        else {
            return Ok(());
        };
        let has_rank = matches!((array.rank, array.size), (2, _) | (1, None | Some([_, 1])));
        if !has_rank || matches!(array.element, Type::Array(_)) {
            return Err(Error::verify("an array has one or two dimensions"));
        }
        let element = self.of_value(array.element)?;
        let [rows, columns] = array.size.unwrap_or_default().map(|size| size as usize);
        limits::ARRAY_LENGTH.check(rows.max(columns).max(rows.saturating_mul(columns)))?;
        let count = rows * columns;
        limits::SCRIPT_MEMORY.check(count.saturating_mul(self.stride(array.element)))?;

        let mut layout = Layout {
            nesting: element.nesting,
            ..Layout::word(ty)
        };
        if (1..=INLINE_WORDS).contains(&(count * element.leaves.len())) {
            layout = Layout {
                is_inline_array: true,
                holds_inline_array: true,
                ..Layout::default()
            };
            (0..count).for_each(|_| layout.append(element, 0));
        }
        self.insert(ty, layout);
        Ok(())
    }
}

impl Layout {
    fn word(ty: Type) -> Self {
        Self {
            leaves: vec![Leaf { ty, column: 0 }],
            references: Vec::from_iter(is_reference(ty).then_some(0)),
            ..Self::default()
        }
    }

    fn append(&mut self, part: &Layout, column: u32) {
        let start = self.leaves.len() as u32;
        self.references
            .extend(part.references.iter().map(|offset| start + offset));
        self.leaves.extend(part.leaves.iter().map(|leaf| Leaf {
            column: column + leaf.column,
            ..*leaf
        }));
        self.holds_inline_array |= part.holds_inline_array;
        self.nesting = self.nesting.max(part.nesting + 1);
    }
}

/// Whether a leaf of this type is the address of a block.
pub fn is_reference(leaf: Type) -> bool {
    matches!(leaf, Type::String | Type::Array(_))
}

impl Access {
    pub fn index_count(&self) -> usize {
        self.hops
            .iter()
            .map(|hop| usize::from(hop.array.rank))
            .sum()
    }

    /// How many bytes a number at its end takes.
    pub fn width(&self) -> u8 {
        self.hops
            .last()
            .map_or(WORD_BYTES, |hop| WORD_BYTES.min(hop.stride as usize)) as u8
    }

    /// Whether it passes through a block, rather than staying in the variable's own words.
    pub fn enters_block(&self) -> bool {
        self.hops.iter().any(|hop| !hop.is_inline)
    }
}
