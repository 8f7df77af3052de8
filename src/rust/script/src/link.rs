//! What the host links into a script, and how the program's imports are named after it.

use std::fmt;

use bumpalo::Bump;
use diagnostic::{Result, Source};

use crate::ast::{Function, Path, Variable};
use crate::parse;
use crate::sources::Sources;
use crate::token::tokenise;

/// Signatures, as the user wrote them.
#[derive(Clone, Debug)]
pub enum Link {
    /// `double noise(double)`
    Function(String),
    /// `File(string)`, with methods that are written like functions, and fields like variables.
    Class {
        constructor: String,
        methods: Vec<String>,
        fields: Vec<String>,
    },
}

/// What an import stands for. As text it is the import's name, so a saved program still knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linked<'a> {
    Function(&'a str),
    New(&'a str),
    Delete(&'a str),
    /// The class and the method. The object is the first argument.
    Method(&'a str, &'a str),
    /// Likewise for a field.
    Get(&'a str, &'a str),
    Set(&'a str, &'a str),
}

pub enum Signatures<'a> {
    Function(&'a Function<'a>),
    Class(&'a Function<'a>, Vec<&'a Function<'a>>, Vec<Variable<'a>>),
}

impl Link {
    /// The name of the function or class, as [`Linked`] has it. Checks the signatures' syntax.
    pub fn name(&self) -> Result<String> {
        let (mut sources, arena) = (Sources::default(), Bump::new());
        match self.parse(&mut sources, &arena) {
            Ok(Signatures::Function(it) | Signatures::Class(it, ..)) => Ok(full_name(it.path)),
            Err(error) => Err(sources.locate(error)),
        }
    }

    pub(crate) fn parse<'a>(
        &self,
        sources: &mut Sources,
        arena: &'a Bump,
    ) -> Result<Signatures<'a>> {
        let mut tokens = |text: &str| {
            let source = Source::new(Some("a linked signature".into()), text);
            let text = arena.alloc_str(source.text());
            sources.add(source).map(|base| tokenise(text, base))
        };
        Ok(match self {
            Self::Function(text) => {
                Signatures::Function(parse::signature(&tokens(text)?, true, arena)?)
            }
            Self::Class {
                constructor,
                methods,
                fields,
            } => Signatures::Class(
                parse::signature(&tokens(constructor)?, false, arena)?,
                (methods
                    .iter()
                    .map(|method| parse::signature(&tokens(method)?, true, arena)))
                .collect::<Result<_>>()?,
                (fields
                    .iter()
                    .map(|field| parse::field(&tokens(field)?, arena)))
                .collect::<Result<_>>()?,
            ),
        })
    }
}

impl<'a> Signatures<'a> {
    pub fn class_name(&self) -> Option<&'a str> {
        match self {
            Self::Function(_) => None,
            Self::Class(constructor, ..) => Some(constructor.path.name.text),
        }
    }
}

impl<'a> Linked<'a> {
    pub fn from_import(name: &'a str) -> Self {
        match (name.split_once(' '), name.split_once("->")) {
            (Some(("new", class)), _) => Self::New(class),
            (Some(("delete", class)), _) => Self::Delete(class),
            (Some(("get", field)), _) if let Some((class, field)) = field.split_once("->") => {
                Self::Get(class, field)
            }
            (Some(("set", field)), _) if let Some((class, field)) = field.split_once("->") => {
                Self::Set(class, field)
            }
            (_, Some((class, method))) => Self::Method(class, method),
            _ => Self::Function(name),
        }
    }
}

impl fmt::Display for Linked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Function(name) => f.write_str(name),
            Self::New(class) => write!(f, "new {class}"),
            Self::Delete(class) => write!(f, "delete {class}"),
            Self::Method(class, method) => write!(f, "{class}->{method}"),
            Self::Get(class, field) => write!(f, "get {class}->{field}"),
            Self::Set(class, field) => write!(f, "set {class}->{field}"),
        }
    }
}

/// The path as it was written, without spaces.
pub fn full_name(path: &Path) -> String {
    let names = path.qualifiers.iter().chain([&path.name]);
    names.map(|name| name.text).collect::<Vec<_>>().join("::")
}
