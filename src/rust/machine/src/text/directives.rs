//! The declarations of typed assembly, and the operands that refer to them.
//!
//! ```text
//! .class File
//! .struct Point(double x, double y)
//! .global Point[10] corners
//! .input double[] weights
//! .import double noise(double)
//! .function int twice(int n)
//! .local long total
//! ```
//!
//! They are read in a phase of their own, so a function may be called before it is declared.

use diagnostic::{Error, Result};
use rustc_hash::FxHashMap;

use super::lexer::{Kind, Statements, Token};
use super::names::is_name;
use crate::instruction::Numbered;
use crate::{
    ArrayType, Declarations, Function, FunctionId, Global, GlobalId, Import, LocalId, Place, Root,
    Step, Struct, Type, Variable,
};

const DIRECTIVES: [&str; 7] = [
    ".class",
    ".struct",
    ".global",
    ".input",
    ".import",
    ".function",
    ".local",
];

#[derive(Default)]
pub struct Symbols<'a> {
    pub declared: Declarations,
    numbers: FxHashMap<(Space, &'a str), u32>,
}

/// A set of names that are distinct.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Type,
    Global,
    Import,
    Function,
    Local(FunctionId),
    Field(Type),
}

impl<'a> Symbols<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        let (mut symbols, mut statements) = (Self::default(), Statements::new(text));
        symbols.declared.top_level();
        // The phase that reads the instructions reports what cannot be split into tokens.
        loop {
            match statements.advance() {
                Ok(true) if is_directive(&statements) => symbols.directive(&mut statements)?,
                Ok(false) => return Ok(symbols),
                _ => {}
            }
        }
    }

    pub fn find(&self, space: Space, name: &str, token: Token) -> Result<u32> {
        self.numbers
            .get(&(space, name))
            .copied()
            .ok_or_else(|| self.unknown(&[space], name, token))
    }

    /// Reads `int`, `Point[3]` or `double[][]`.
    pub fn read_type(&mut self, statements: &mut Statements) -> Result<Type> {
        let token = statements.expect(&[Kind::Word], "a type")?;
        let (name, brackets) = token
            .text
            .split_at(token.text.find('[').unwrap_or(token.text.len()));
        let element = match Type::from_name(name) {
            Some(ty) => ty,
            None => Type::from_number(self.find(Space::Type, name, token)?)
                .expect("it is a type's number"),
        };
        if brackets.is_empty() {
            return Ok(element);
        }
        let inside = brackets[1..]
            .strip_suffix(']')
            .ok_or_else(|| token.is_not("a type"))?;
        let size = |digits: &str| digits.parse().map_err(|_| token.is_not("a type"));
        let (rank, size) = match inside.split_once("][") {
            None if inside.is_empty() => (1, None),
            None => (1, Some([size(inside)?, 1])),
            Some(("", "")) => (2, None),
            Some((rows, columns)) => (2, Some([size(rows)?, size(columns)?])),
        };
        Ok(self.declared.array_of(ArrayType {
            element,
            rank,
            size,
        }))
    }

    /// Reads `n`, `grid[][]` or `bodies[].position.x`.
    pub fn read_place(&self, token: Token, function: FunctionId) -> Result<Place> {
        let split = |text: &str| text.find(['.', '[']).unwrap_or(text.len());
        let (name, mut rest) = token.text.split_at(split(token.text));
        let spaces = [Space::Local(function), Space::Global];
        let (root, mut ty) = match spaces.map(|space| self.numbers.get(&(space, name))) {
            [Some(&id), _] => (
                Root::Local(LocalId(id)),
                self.declared.functions[function.index()].locals[id as usize].ty,
            ),
            [_, Some(&id)] => (
                Root::Global(GlobalId(id)),
                self.declared.globals[id as usize].ty,
            ),
            _ => return Err(self.unknown(&spaces, name, token)),
        };
        let mut place = Place::from(root);
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('.') {
                let field;
                (field, rest) = after.split_at(split(after));
                let position = self.find(Space::Field(ty), field, token)?;
                place.path.push(Step::Field(position));
                ty = self.declared.fields(ty)[position as usize].ty;
            } else {
                let bad = || token.is_not("a place with `[]` for each index of an array");
                let array = self.declared.as_array(ty).ok_or_else(bad)?;
                rest = rest
                    .strip_prefix(&"[]".repeat(array.rank.into()))
                    .ok_or_else(bad)?;
                place.path.push(Step::Index);
                ty = array.element;
            }
        }
        Ok(place)
    }

    fn directive(&mut self, statements: &mut Statements<'a>) -> Result<()> {
        let directive = statements.expect(&[Kind::Word], "a directive")?;
        match directive.text.to_ascii_lowercase().as_str() {
            ".class" => {
                let name = read_name(statements)?;
                let id = self.declared.add_class(name.text);
                self.define(Space::Type, name, Type::Object(id).number())?;
            }
            ".struct" => {
                let name = read_name(statements)?;
                let ty = Type::Struct(crate::StructId(self.declared.structs.len() as u32));
                let fields = self.read_variables(statements, Space::Field(ty))?;
                self.declared.add_struct(Struct {
                    name: name.text.into(),
                    fields,
                });
                self.define(Space::Type, name, ty.number())?;
            }
            kind @ (".global" | ".input") => {
                let Variable { name, ty } =
                    self.read_variable(statements, Space::Global, self.declared.globals.len())?;
                self.declared.add_global(Global {
                    name,
                    ty,
                    is_input: kind == ".input",
                });
            }
            ".import" => {
                let Variable { name, ty } =
                    self.read_variable(statements, Space::Import, self.declared.imports.len())?;
                let params = read_list(statements, |statements, _| self.read_type(statements))?;
                self.declared.add_import(Import {
                    name,
                    params,
                    result: ty,
                });
            }
            ".function" => {
                let id = self.declared.functions.len();
                let Variable { name, ty } = self.read_variable(statements, Space::Function, id)?;
                let locals =
                    self.read_variables(statements, Space::Local(FunctionId(id as u32)))?;
                self.declared.add_function(Function {
                    name,
                    param_count: locals.len(),
                    locals,
                    result: ty,
                });
            }
            ".local" => {
                let function = FunctionId(self.declared.functions.len() as u32 - 1);
                let position = self.declared.functions[function.index()].locals.len();
                let local = self.read_variable(statements, Space::Local(function), position)?;
                self.declared.add_local(function, local);
            }
            _ => {
                let error = Error::syntax(format!("unknown directive {}", directive.quoted()));
                return Err(error.at(directive.span).suggest(directive.text, DIRECTIVES));
            }
        }
        statements.expect_end()
    }

    fn read_variables(
        &mut self,
        statements: &mut Statements<'a>,
        space: Space,
    ) -> Result<Vec<Variable>> {
        read_list(statements, |statements, position| {
            self.read_variable(statements, space, position)
        })
    }

    fn read_variable(
        &mut self,
        statements: &mut Statements<'a>,
        space: Space,
        position: usize,
    ) -> Result<Variable> {
        let (ty, name) = (self.read_type(statements)?, read_name(statements)?);
        self.define(space, name, position as u32)?;
        Ok(Variable {
            name: name.text.into(),
            ty,
        })
    }

    fn define(&mut self, space: Space, name: Token<'a>, number: u32) -> Result<()> {
        match self.numbers.insert((space, name.text), number) {
            Some(_) => {
                Err(Error::syntax(format!("{} is declared twice", name.quoted())).at(name.span))
            }
            None => Ok(()),
        }
    }

    fn unknown(&self, spaces: &[Space], name: &str, token: Token) -> Error {
        let what = match spaces[0] {
            Space::Type => "type",
            Space::Import => "linked function",
            Space::Function => "function",
            Space::Field(_) => "field",
            Space::Global | Space::Local(_) => "variable",
        };
        let known = self
            .numbers
            .keys()
            .filter(|key| spaces.contains(&key.0))
            .map(|key| key.1);
        let built_in = Type::built_in_names().filter(|_| spaces[0] == Space::Type);
        let error = Error::syntax(format!(
            "unknown {what} {}",
            Token {
                text: name,
                ..token
            }
            .quoted()
        ));
        error.at(token.span).suggest(name, known.chain(built_in))
    }
}

/// Whether the statement is a declaration, rather than a label or a number such as `.5`.
pub fn is_directive(statements: &Statements) -> bool {
    let is_label = statements
        .peek(1)
        .is_some_and(|token| token.kind == Kind::Colon);
    !is_label
        && statements
            .peek(0)
            .is_some_and(|token| token.text.starts_with('.') && is_name(token.text))
}

fn read_name<'a>(statements: &mut Statements<'a>) -> Result<Token<'a>> {
    let token = statements.expect(&[Kind::Word], "a name")?;
    if is_name(token.text) && !token.text.contains('.') {
        Ok(token)
    } else {
        Err(token.is_not("a name"))
    }
}

fn read_list<'a, T>(
    statements: &mut Statements<'a>,
    mut item: impl FnMut(&mut Statements<'a>, usize) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    statements.expect(&[Kind::Open], "`(`")?;
    while !statements.skip(Kind::Close) {
        if !items.is_empty() {
            statements.expect(&[Kind::Comma], "`,` or `)`")?;
        }
        items.push(item(statements, items.len())?);
    }
    Ok(items)
}
