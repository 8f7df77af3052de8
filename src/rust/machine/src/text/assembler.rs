//! Turns assembly into a program.

use diagnostic::{Error, Result, Source, Span};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Notation;
use super::directives::{Space, Symbols, is_directive};
use super::lexer::{Kind, Statements, Token};
use super::literal::{is_complex, read_literal, read_typed};
use super::names::is_name;
use super::quotes::unquote;
use super::size::check_size;
use crate::instruction::Numbered;
use crate::{
    Builder, Constant, ConstantId, FunctionId, Instruction, Label, MathFunction, Opcode, Operand,
    Program, SourceId,
};

/// The assembler gives up after this many errors.
const MOST_ERRORS: usize = 10;

pub fn assemble(source: Source, notation: &dyn Notation) -> Result<Program> {
    check_size(source.text())?;
    let assembler = Assembler {
        text: source.text(),
        statements: Statements::new(source.text()),
        notation,
        builder: Builder::default(),
        function: FunctionId::TOP_LEVEL,
        labels: IndexMap::default(),
        values: FxHashMap::default(),
        symbols: None,
    };
    let mut builder = assembler.run().map_err(|error| error.locate(&source))?;
    builder.add_source(source);
    builder.source_map.is_assembly = true;
    builder.finish()
}

struct Assembler<'a> {
    text: &'a str,
    statements: Statements<'a>,
    notation: &'a dyn Notation,
    builder: Builder,
    function: FunctionId,
    labels: IndexMap<(FunctionId, &'a str), NamedLabel, FxBuildHasher>,
    /// The constants that only the host can read.
    values: FxHashMap<&'a str, ConstantId>,
    /// Read when they are first needed, which in a program on R's values is never.
    symbols: Option<Result<Symbols<'a>>>,
}

struct NamedLabel {
    label: Label,
    first_seen: Span,
    is_defined: bool,
}

impl<'a> Assembler<'a> {
    fn run(mut self) -> Result<Builder> {
        let mut errors = Vec::new();
        while errors.len() < MOST_ERRORS && !matches!(self.symbols, Some(Err(_))) {
            match self.statements.advance() {
                Ok(false) => break,
                outcome => errors.extend(outcome.and_then(|_| self.statement()).err()),
            }
        }
        // An error can hide a label's definition.
        if errors.is_empty() {
            let undefined = self.labels.iter().filter(|(_, label)| !label.is_defined);
            errors.extend(
                undefined
                    .take(MOST_ERRORS)
                    .map(|(&key, label)| self.undefined(key, label.first_seen)),
            );
        }
        if let Some(Ok(symbols)) = self.symbols {
            self.builder.declarations = symbols.declared;
        }
        Error::gather(errors).map_or(Ok(self.builder), Err)
    }

    fn statement(&mut self) -> Result<()> {
        if is_directive(&self.statements) {
            self.symbols()?;
            if self
                .statements
                .take()
                .is_some_and(|token| token.text.eq_ignore_ascii_case(".function"))
            {
                self.function.0 += 1;
                self.builder.switch_to(self.function);
            }
            return Ok(());
        }
        // Commas separate instructions too, so that a list of tokens can be pasted as it is.
        while self.statements.peek(0).is_some() {
            self.labelled_instruction()?;
            if !self.statements.skip(Kind::Comma) {
                break;
            }
        }
        self.statements.expect_end()
    }

    fn labelled_instruction(&mut self) -> Result<()> {
        while self
            .statements
            .peek(1)
            .is_some_and(|token| token.kind == Kind::Colon)
        {
            self.define_label()?;
        }
        let Some(first) = self.statements.peek(0) else {
            return Ok(());
        };
        let instruction = match Opcode::from_name(first.text) {
            Some(opcode) => self.instruction(opcode)?,
            None => Instruction::Push(
                self.constant()?
                    .ok_or_else(|| Opcode::unknown(first.text, &first.quoted()).at(first.span))?,
            ),
        };
        self.builder
            .at(SourceId(0), first.span.to(self.statements.taken().span));
        self.builder.emit(instruction);
        Ok(())
    }

    fn instruction(&mut self, opcode: &Opcode) -> Result<Instruction> {
        self.statements.take();
        let mut operands = [0; 2];
        for (number, &kind) in operands.iter_mut().zip(opcode.operands) {
            self.statements.skip(Kind::Comma);
            *number = self.operand(kind)?;
        }
        Ok(Instruction::from_numbers(opcode.code, operands)
            .expect("the operands were read as their kinds"))
    }

    fn operand(&mut self, kind: Operand) -> Result<u32> {
        let statements = &mut self.statements;
        Ok(match kind {
            Operand::Constant => {
                let token = statements
                    .peek(0)
                    .map_or_else(|| statements.expect(&[], "a literal"), Ok)?;
                self.constant()?.ok_or_else(|| not_a_literal(token))?.0
            }
            Operand::TypedConstant => {
                let token = statements.expect(&[Kind::Word, Kind::String], "a typed constant")?;
                self.builder.constant(read_typed(token)?).0
            }
            Operand::Name => {
                let token = statements.expect(
                    &[Kind::Word, Kind::String, Kind::Backquoted],
                    "a variable's name",
                )?;
                let name = match token.kind {
                    Kind::Word if is_name(token.text) => token.text.into(),
                    Kind::Word => return Err(token.is_not("a variable's name")),
                    _ => unquote(token)?.into(),
                };
                self.builder.constant(Constant::String(Some(name))).0
            }
            Operand::Label => self.label()?.1.label.0,
            Operand::Count => read_integer(statements, "a count")?,
            Operand::Math => {
                let token = statements.expect(&[Kind::Word], "a maths function")?;
                let names = MathFunction::ALL.iter().map(|function| function.name());
                let unknown = || token.is_not("a maths function").suggest(token.text, names);
                MathFunction::from_name(token.text)
                    .ok_or_else(unknown)?
                    .number()
            }
            Operand::Cases => {
                let mut cases = Vec::new();
                while self.statements.peek(0).is_some() {
                    let value = read_integer(&mut self.statements, "a case, such as `1: label`")?;
                    self.statements.expect(&[Kind::Colon], "`:`")?;
                    cases.push((value, self.label()?.1.label));
                    self.statements.skip(Kind::Comma);
                }
                self.builder.cases(cases).0
            }
            Operand::Type | Operand::Place | Operand::Function | Operand::Import => {
                self.declared_operand(kind)?
            }
        })
    }

    fn declared_operand(&mut self, kind: Operand) -> Result<u32> {
        let function = self.function;
        let (symbols, statements) = self.symbols()?;
        if kind == Operand::Type {
            return symbols.read_type(statements).map(Numbered::number);
        }
        let token = statements.expect(&[Kind::Word], &format!("a {}", kind.name()))?;
        match kind {
            Operand::Function => symbols.find(Space::Function, token.text, token),
            Operand::Import => symbols.find(Space::Import, token.text, token),
            _ => symbols
                .read_place(token, function)
                .map(|place| self.builder.place(place).0),
        }
    }

    fn symbols(&mut self) -> Result<(&mut Symbols<'a>, &mut Statements<'a>)> {
        let symbols = self.symbols.get_or_insert_with(|| Symbols::read(self.text));
        Ok((
            symbols.as_mut().map_err(|error| error.clone())?,
            &mut self.statements,
        ))
    }

    /// Takes a token, and gives its constant if it is a literal.
    fn constant(&mut self) -> Result<Option<ConstantId>> {
        let mut token = self.statements.expect(
            &[Kind::Word, Kind::String, Kind::Braces],
            "an instruction or a literal",
        )?;
        let is_code = token.kind == Kind::Word && self.statements.skip_rest_of_code();
        if is_code {
            token.span = token.span.to(self.statements.taken().span);
            token.text = &self.text[token.span.start as usize..token.span.end as usize];
        }
        let code = match token.kind {
            _ if is_code => token.text,
            Kind::Braces => &token.text[1..token.text.len() - 1],
            Kind::Word if is_complex(token.text) => token.text,
            _ => {
                let literal = read_literal(token, self.notation)?;
                return Ok(literal.map(|constant| self.builder.constant(constant)));
            }
        };
        if !self.values.contains_key(token.text) {
            let id = self.builder.foreign_constant();
            self.notation
                .read_value(id, code)
                .map_err(|error| error.at(token.span))?;
            self.values.insert(token.text, id);
        }
        Ok(Some(self.values[token.text]))
    }

    fn define_label(&mut self) -> Result<()> {
        let (token, named) = self.label()?;
        let label = named.label;
        if std::mem::replace(&mut named.is_defined, true) {
            return Err(
                Error::syntax(format!("the label {} is defined twice", token.quoted()))
                    .at(token.span),
            );
        }
        self.builder.bind(label);
        self.builder
            .source_map
            .labels
            .push((label, token.text.into()));
        self.statements.take();
        Ok(())
    }

    fn label(&mut self) -> Result<(Token<'a>, &mut NamedLabel)> {
        let token = self.statements.expect(&[Kind::Word], "a label")?;
        if !is_name(token.text) {
            return Err(token.is_not("a label"));
        }
        let new = || NamedLabel {
            label: self.builder.label(),
            first_seen: token.span,
            is_defined: false,
        };
        Ok((
            token,
            self.labels
                .entry((self.function, token.text))
                .or_insert_with(new),
        ))
    }

    fn undefined(&self, (function, name): (FunctionId, &str), span: Span) -> Error {
        let defined = self
            .labels
            .iter()
            .filter(|(key, label)| key.0 == function && label.is_defined);
        let quoted = Token {
            kind: Kind::Word,
            text: name,
            span,
        }
        .quoted();
        Error::syntax(format!("unknown label {quoted}"))
            .at(span)
            .suggest(name, defined.map(|(key, _)| key.1))
    }
}

fn read_integer<T: std::str::FromStr>(statements: &mut Statements, what: &str) -> Result<T> {
    let token = statements.expect(&[Kind::Word], what)?;
    token.text.parse().map_err(|_| token.is_not(what))
}

fn not_a_literal(token: Token) -> Error {
    let error = token
        .is_not("a literal")
        .suggest(token.text, ["TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"]);
    match error.notes.is_empty() && is_name(token.text) {
        true => error.note("`load` pushes a variable, and `push c(1, 2)` a vector"),
        false => error,
    }
}
