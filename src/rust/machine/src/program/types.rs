//! The types of typed code, and what a typed program declares.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::instruction::Numbered;
use crate::{ArrayId, ClassId, FunctionId, GlobalId, ImportId, LocalId, StructId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// Only as a function's result, for which nothing is pushed.
    #[default]
    Void,
    Bool,
    Int,
    Long,
    Float,
    Double,
    String,
    /// A number by which the host knows one of its objects. The zero value, 0, is null.
    Object(ClassId),
    Struct(StructId),
    Array(ArrayId),
}

/// Everything that a typed program declares. Ids are positions in these lists.
///
/// Names are for people and hosts. They may be any text, and need not be distinct.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declarations {
    pub classes: Vec<String>,
    /// A field may use only earlier structs.
    pub structs: Vec<Struct>,
    pub arrays: ArrayTypes,
    pub globals: Vec<Global>,
    pub imports: Vec<Import>,
    /// The first is the top level, which has no parameters, is never called, and ends with `halt`
    /// or after its last instruction.
    pub functions: Vec<Function>,
}

pub type ArrayTypes = IndexSet<ArrayType, FxBuildHasher>;

#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    pub name: String,
    pub fields: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    /// Anything but an array.
    pub element: Type,
    /// 1 or 2: how many indices pick an element.
    pub rank: u8,
    /// Rows and columns, with one column if the rank is 1. With `None` each value has its own size,
    /// and the zero value is empty. Give a size when it is known: a small array then needs no
    /// allocation, and bounds checks get cheaper.
    pub size: Option<[u32; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
}

/// It holds its type's zero value until it is set.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub ty: Type,
    /// Whether the host may give it a value before the top level runs.
    pub is_input: bool,
}

/// A function that the host provides. A constructor, a method or `delete` is one of these too.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub name: String,
    pub params: Vec<Type>,
    pub result: Type,
}

/// `ret` finds exactly the result on the stack, and `tail_call` exactly the arguments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    /// The parameters, then the other slots, which each call starts at their zero values.
    pub locals: Vec<Variable>,
    pub param_count: usize,
    pub result: Type,
}

/// A variable, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub root: Root,
    pub path: SmallVec<[Step; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// A slot of whichever function uses the place.
    Local(LocalId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A struct's field, by position.
    Field(u32),
    /// An array's element. It takes as many indices from the stack as the array's rank.
    Index,
}

/// The types that need no declaration, in the order of their codes.
const BUILT_IN: [(Type, &str); 7] = [
    (Type::Void, "void"),
    (Type::Bool, "bool"),
    (Type::Int, "int"),
    (Type::Long, "long"),
    (Type::Float, "float"),
    (Type::Double, "double"),
    (Type::String, "string"),
];

impl Type {
    pub fn from_name(name: &str) -> Option<Self> {
        BUILT_IN.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Long)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// A number or `bool`.
    pub fn is_arithmetic(self) -> bool {
        self.is_number() || self == Self::Bool
    }

    /// What sort of type it is, for a message.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Bool => "a bool",
            Self::Int => "an int",
            Self::Long => "a long",
            Self::Float => "a float",
            Self::Double => "a double",
            Self::String => "a string",
            Self::Object(_) => "an object",
            Self::Struct(_) => "a struct",
            Self::Array(_) => "an array",
        }
    }

    pub(crate) fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
        BUILT_IN.iter().map(|row| row.1)
    }

    fn built_in_name(self) -> Option<&'static str> {
        BUILT_IN.iter().find(|row| row.0 == self).map(|row| row.1)
    }
}

impl Numbered for Type {
    #[inline]
    fn number(self) -> u32 {
        let declared = |id: u32, kind| BUILT_IN.len() as u32 + 3 * id + kind;
        match self {
            Self::Object(id) => declared(id.0, 0),
            Self::Struct(id) => declared(id.0, 1),
            Self::Array(id) => declared(id.0, 2),
            Self::Void => 0,
            Self::Bool => 1,
            Self::Int => 2,
            Self::Long => 3,
            Self::Float => 4,
            Self::Double => 5,
            Self::String => 6,
        }
    }

    fn from_number(number: u32) -> Option<Self> {
        Some(
            match number
                .checked_sub(BUILT_IN.len() as u32)
                .map(|n| (n / 3, n % 3))
            {
                None => BUILT_IN[number as usize].0,
                Some((id, 0)) => Self::Object(ClassId(id)),
                Some((id, 1)) => Self::Struct(StructId(id)),
                Some((id, _)) => Self::Array(ArrayId(id)),
            },
        )
    }
}

impl Declarations {
    pub fn add_class(&mut self, name: impl Into<String>) -> ClassId {
        ClassId(append(&mut self.classes, name.into()))
    }

    pub fn add_struct(&mut self, declaration: Struct) -> StructId {
        StructId(append(&mut self.structs, declaration))
    }

    /// Equal array types share an id, so types compare with `==`.
    pub fn array_of(&mut self, array: ArrayType) -> Type {
        Type::Array(ArrayId(self.arrays.insert_full(array).0 as u32))
    }

    pub fn add_global(&mut self, global: Global) -> GlobalId {
        GlobalId(append(&mut self.globals, global))
    }

    pub fn add_import(&mut self, import: Import) -> ImportId {
        ImportId(append(&mut self.imports, import))
    }

    /// Declares the top level first, if need be.
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.top_level();
        FunctionId(append(&mut self.functions, function))
    }

    pub fn add_local(&mut self, function: FunctionId, local: Variable) -> LocalId {
        self.top_level();
        LocalId(append(&mut self.functions[function.index()].locals, local))
    }

    /// Function [`FunctionId::TOP_LEVEL`], declared on first use.
    pub fn top_level(&mut self) -> &mut Function {
        if self.functions.is_empty() {
            self.functions.push(Function {
                name: "top level".into(),
                ..Function::default()
            });
        }
        &mut self.functions[0]
    }

    /// `None` unless `ty` is an array.
    pub fn as_array(&self, ty: Type) -> Option<ArrayType> {
        match ty {
            Type::Array(id) => self.arrays.get_index(id.index()).copied(),
            _ => None,
        }
    }

    /// Empty unless `ty` is a struct.
    pub fn fields(&self, ty: Type) -> &[Variable] {
        match ty {
            Type::Struct(id) => &self.structs[id.index()].fields,
            _ => &[],
        }
    }

    /// As a script writes it: `int`, `Body[6]`, `double[][]`.
    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Object(id) => self.classes[id.index()].clone(),
            Type::Struct(id) => self.structs[id.index()].name.clone(),
            Type::Array(id) => {
                let array = self.arrays[id.index()];
                self.type_name(array.element) + &array.brackets()
            }
            _ => ty.built_in_name().unwrap_or_default().into(),
        }
    }
}

impl ArrayType {
    /// Whether `resize` takes it.
    pub fn is_growable(&self) -> bool {
        self.rank == 1 && self.size.is_none()
    }

    pub(crate) fn brackets(&self) -> String {
        let bracket = |axis: usize| {
            self.size
                .map_or("[]".into(), |size| format!("[{}]", size[axis]))
        };
        (0..self.rank.into()).map(bracket).collect()
    }
}

impl Function {
    #[inline]
    pub fn params(&self) -> &[Variable] {
        &self.locals[..self.param_count]
    }
}

impl From<Root> for Place {
    fn from(root: Root) -> Self {
        Self {
            root,
            path: SmallVec::new(),
        }
    }
}

fn append<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}
