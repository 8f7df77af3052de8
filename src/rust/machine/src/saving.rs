//! What a saved program holds besides its bytecode and R's list of constants: declarations, sources
//! and typed constants. These details open with a checksum that covers the bytecode too.

use diagnostic::{Error, Result, Source, Span};

use crate::instruction::Numbered;
use crate::program::Parts;
use crate::{
    ArrayType, Constant, Declarations, Function, Global, GlobalId, Import, Label, LocalId, Place,
    Position, Program, Root, Scalar, SourceId, SourceMap, Step, Struct, Type, Variable, encoding,
};

/// Raise this when the bytecode or the details change in a way that older versions would misread.
/// A new instruction needs no new format, since they refuse a code that they do not know.
pub const FORMAT_VERSION: i32 = 1;

impl Program {
    /// The bytecode and the details.
    pub fn save(&self) -> (Vec<u8>, Vec<u8>) {
        let (bytecode, parts, mut details) = (self.to_bytes(), &self.parts, vec![0; 8]);
        let typed = parts.constants.iter().filter(|_| self.is_typed());
        let scalar = |constant: &Constant| {
            if let Constant::Typed(scalar) = constant {
                Some(scalar.clone())
            } else {
                None
            }
        };
        typed.map(scalar).collect::<Vec<_>>().write(&mut details);
        parts.declarations.write(&mut details);
        parts.entries.write(&mut details);
        parts.places.write(&mut details);
        parts.switches.write(&mut details);
        parts.source_map.write(&mut details);
        let checksum = checksum([&bytecode, &details[8..]]);
        details[..8].copy_from_slice(&checksum);
        (bytecode, details)
    }

    /// Verifies the program afresh. A typed one ignores `constants`.
    pub fn open(bytecode: &[u8], details: &[u8], constants: Vec<Constant>) -> Result<Self> {
        let code = encoding::decode(bytecode)?;
        let read = || {
            let (sum, mut rest) = details.split_first_chunk()?;
            let bytes = (*sum == checksum([bytecode, rest])).then_some(&mut rest)?;
            let typed: Vec<Option<Scalar>> = Saved::read(bytes)?;
            let mut parts = Parts {
                code,
                constants,
                declarations: Saved::read(bytes)?,
                entries: Saved::read(bytes)?,
                places: Saved::read(bytes)?,
                switches: Saved::read(bytes)?,
                source_map: Saved::read(bytes)?,
            };
            if parts.is_typed() {
                parts.constants = typed
                    .into_iter()
                    .map(|it| it.map_or(Constant::Null, Constant::Typed))
                    .collect();
            }
            Some(parts)
        };
        Self::verify(
            read().ok_or_else(|| Error::verify("the program is damaged: its checksum is wrong"))?,
        )
    }
}

trait Saved: Sized {
    fn write(&self, bytes: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

impl Saved for u64 {
    fn write(&self, bytes: &mut Vec<u8>) {
        leb128::write::unsigned(bytes, *self).expect("a vector takes any bytes");
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        leb128::read::unsigned(bytes).ok()
    }
}

/// Saves each type as another one.
macro_rules! saved_as {
    ($($ty:ty => $form:ty: |$value:ident| $to:expr, |$saved:pat_param| $from:expr;)*) => {$(
        impl Saved for $ty {
            fn write(&self, bytes: &mut Vec<u8>) {
                let $value = self;
                <$form as Saved>::write(&$to, bytes);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let $saved = <$form as Saved>::read(bytes)?;
                $from
            }
        }
    )*};
}

saved_as! {
    bool => u64: |it| (*it).into(), |number| Some(number != 0);
    u8 => u64: |it| (*it).into(), |number| number.try_into().ok();
    u32 => u64: |it| (*it).into(), |number| number.try_into().ok();
    usize => u64: |it| *it as u64, |number| number.try_into().ok();
    i64 => u64: |it| *it as u64, |number| Some(number as i64);
    [u32; 2] => (u32, u32): |it| (*it).into(), |pair| Some(pair.into());
    Type => u32: |it| it.number(), |number| Type::from_number(number);
    Label => u32: |it| it.0, |number| Some(Label(number));
    SourceId => u32: |it| it.0, |number| Some(SourceId(number));
    Span => (u32, u32): |it| (it.start, it.end.wrapping_sub(it.start)),
        |(start, length)| Some(Span { start, end: start.wrapping_add(length) });
    Root => (bool, u32): |it| match *it { Root::Local(id) => (false, id.0), Root::Global(id) => (true, id.0) },
        |(is_global, id)| Some(if is_global { Root::Global(GlobalId(id)) } else { Root::Local(LocalId(id)) });
    Step => Option<u32>: |it| if let Step::Field(field) = *it { Some(field) } else { None },
        |field| Some(field.map_or(Step::Index, Step::Field));
    Place => (Root, Vec<Step>): |it| (it.root, it.path.to_vec()), |(root, path)| Some(Place { root, path: path.into() });
    crate::program::ArrayTypes => Vec<ArrayType>: |it| it.iter().copied().collect(), |list| Some(list.into_iter().collect());
}

/// Saves each struct as its fields.
macro_rules! saved_fields {
    ($($ty:ident { $($field:ident),* })*) => {$(
        impl Saved for $ty {
            fn write(&self, bytes: &mut Vec<u8>) {
                $(self.$field.write(bytes);)*
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Saved::read(bytes)?),* })
            }
        }
    )*};
}

saved_fields! {
    Declarations { classes, structs, arrays, globals, imports, functions }
    Struct { name, fields }
    ArrayType { element, rank, size }
    Variable { name, ty }
    Global { name, ty, is_input }
    Import { name, params, result }
    Function { name, locals, param_count, result }
    SourceMap { sources, is_assembly, positions, notes, labels }
    Position { source, span }
}

impl Saved for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_text(self, bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::read(bytes)?;
        str::from_utf8(bytes.split_off(..length)?)
            .ok()
            .map(str::to_owned)
    }
}

impl Saved for Source {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.name().map(str::to_owned).write(bytes);
        write_text(self.text(), bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::new(Saved::read(bytes)?, String::read(bytes)?))
    }
}

impl Saved for Scalar {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.ty().write(bytes);
        match self {
            Self::String(text) => write_text(text, bytes),
            number => number.word().unwrap_or_default().write(bytes),
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        match Type::read(bytes)? {
            Type::String => String::read(bytes).map(|text| Self::String(text.into())),
            ty => Self::from_word(ty, u64::read(bytes)?),
        }
    }
}

impl<T: Saved> Saved for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.len().write(bytes);
        self.iter().for_each(|item| item.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::read(bytes)?).map(|_| T::read(bytes)).collect()
    }
}

impl<T: Saved> Saved for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_some().write(bytes);
        self.iter().for_each(|item| item.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        if bool::read(bytes)? {
            T::read(bytes).map(Some)
        } else {
            Some(None)
        }
    }
}

impl<A: Saved, B: Saved> Saved for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

fn write_text(text: &str, bytes: &mut Vec<u8>) {
    text.len().write(bytes);
    bytes.extend(text.bytes());
}

/// 64-bit FNV-1a, of the bytecode and of the details that follow the checksum.
pub fn checksum(parts: [&[u8]; 2]) -> [u8; 8] {
    let step = |sum: u64, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    parts
        .into_iter()
        .flatten()
        .fold(0xcbf2_9ce4_8422_2325, step)
        .to_le_bytes()
}
