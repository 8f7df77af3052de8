//! Writes a program as assembly.

use diagnostic::Result;
use rustc_hash::FxHashMap;

use super::Notation;
use super::literal::write_literal;
use super::names::{Names, is_name};
use super::quotes::quote;
use crate::instruction::Numbered;
use crate::{
    ConstantId, FunctionId, MathFunction, Operand, Place, Program, Root, SourceMap, Step, Type,
    Variable,
};

pub struct Printer<'a> {
    pub(super) program: &'a Program,
    notation: &'a dyn Notation,
    names: Names,
    labels: FxHashMap<usize, Vec<String>>,
}

/// A line of assembly.
pub(super) enum Line {
    Directive(String),
    Function(FunctionId),
    Label(String),
    Instruction(usize),
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, notation: &'a dyn Notation) -> Self {
        let mut labels: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (at, name) in &program.source_map().labels {
            labels.entry(at.index()).or_default().push(name.clone());
        }
        for to in program
            .code()
            .iter()
            .flat_map(|&instruction| program.parts.targets(instruction))
        {
            labels
                .entry(to.index())
                .or_insert_with(|| vec![SourceMap::made_up_label(to.index())]);
        }
        Self {
            program,
            notation,
            names: Names::new(program.declarations()),
            labels,
        }
    }

    /// Lines that assemble to the same program.
    pub fn assembly(&self) -> Result<Vec<String>> {
        let text = |line| match line {
            Line::Directive(text) => Ok(text),
            Line::Function(id) => Ok(self.function_header(id)),
            Line::Label(name) => Ok(name + ":"),
            Line::Instruction(at) => self.instruction(at),
        };
        self.lines().map(text).collect()
    }

    pub fn instruction(&self, at: usize) -> Result<String> {
        let instruction = self.program.code()[at];
        let mut text = instruction.opcode().name.to_owned();
        for (kind, number) in instruction.operands() {
            text.push(' ');
            text.push_str(&self.operand(kind, number, at)?);
        }
        Ok(text)
    }

    /// The label at an instruction, if it has one.
    pub fn label(&self, at: usize) -> Option<&str> {
        self.labels.get(&at).map(|names| names[0].as_str())
    }

    pub(super) fn constant(&self, id: ConstantId) -> Result<String> {
        write_literal(&self.program.constants()[id.index()], self.notation)
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line> {
        let (program, end) = (self.program, self.program.code().len());
        let labels = |at| {
            self.labels
                .get(&at)
                .into_iter()
                .flatten()
                .cloned()
                .map(Line::Label)
        };
        let code = move |range: std::ops::Range<usize>| {
            range.flat_map(move |at| labels(at).chain([Line::Instruction(at)]))
        };
        let functions =
            program
                .declarations()
                .functions
                .iter()
                .zip(0..)
                .flat_map(move |(function, id)| {
                    let locals = function
                        .locals
                        .iter()
                        .zip(&self.names.locals[id as usize])
                        .skip(function.param_count);
                    let locals = locals.map(|(local, name)| {
                        Line::Directive(format!(".local {} {name}", self.ty(local.ty)))
                    });
                    let header = (id > 0).then_some(Line::Function(FunctionId(id)));
                    header
                        .into_iter()
                        .chain(locals)
                        .chain(code(program.body(FunctionId(id))))
                });
        let untyped = code(0..if program.is_typed() { 0 } else { end });
        self.declarations()
            .map(Line::Directive)
            .chain(functions)
            .chain(untyped)
            .chain(labels(end))
    }

    pub(super) fn function_header(&self, id: FunctionId) -> String {
        let function = &self.program.declarations().functions[id.index()];
        let params = self.variables(function.params(), &self.names.locals[id.index()]);
        format!(
            ".function {} {}({params})",
            self.ty(function.result),
            self.names.functions[id.index()]
        )
    }

    fn declarations(&self) -> impl Iterator<Item = String> {
        let (declared, names) = (self.program.declarations(), &self.names);
        let classes = names.classes.iter().map(|name| format!(".class {name}"));
        let structs = declared
            .structs
            .iter()
            .zip(&names.structs)
            .zip(&names.fields);
        let structs = structs.map(|((it, name), fields)| {
            format!(".struct {name}({})", self.variables(&it.fields, fields))
        });
        let globals = declared
            .globals
            .iter()
            .zip(&names.globals)
            .map(|(global, name)| {
                format!(
                    "{} {} {name}",
                    if global.is_input { ".input" } else { ".global" },
                    self.ty(global.ty)
                )
            });
        let imports = declared
            .imports
            .iter()
            .zip(&names.imports)
            .map(|(import, name)| {
                let params: Vec<_> = import.params.iter().map(|&ty| self.ty(ty)).collect();
                format!(
                    ".import {} {name}({})",
                    self.ty(import.result),
                    params.join(", ")
                )
            });
        classes.chain(structs).chain(globals).chain(imports)
    }

    fn variables(&self, variables: &[Variable], names: &[String]) -> String {
        let each = variables
            .iter()
            .zip(names)
            .map(|(variable, name)| format!("{} {name}", self.ty(variable.ty)));
        each.collect::<Vec<_>>().join(", ")
    }

    fn operand(&self, kind: Operand, number: u32, at: usize) -> Result<String> {
        let (parts, index) = (&self.program.parts, number as usize);
        let label = |at| self.label(at).unwrap_or_default();
        Ok(match kind {
            Operand::Constant | Operand::TypedConstant => self.constant(ConstantId(number))?,
            Operand::Name => match self.program.name(ConstantId(number)) {
                name if is_name(name) => name.into(),
                name => quote(name, '`'),
            },
            Operand::Label => label(index).into(),
            Operand::Type => self.ty(Type::from_number(number).unwrap_or_default()),
            Operand::Place => self.place(&parts.places[index], self.program.function_at(at)),
            Operand::Math => MathFunction::ALL[index].name().into(),
            Operand::Cases => {
                let cases = parts.switches[index]
                    .iter()
                    .map(|(value, to)| format!("{value}: {}", label(to.index())));
                cases.collect::<Vec<_>>().join(", ")
            }
            Operand::Function => self.names.functions[index].clone(),
            Operand::Import => self.names.imports[index].clone(),
            Operand::Count => number.to_string(),
        })
    }

    fn place(&self, place: &Place, function: FunctionId) -> String {
        let declared = self.program.declarations();
        let (mut text, mut ty) = match place.root {
            Root::Global(id) => (
                self.names.globals[id.index()].clone(),
                declared.globals[id.index()].ty,
            ),
            Root::Local(id) => (
                self.names.locals[function.index()][id.index()].clone(),
                declared.functions[function.index()].locals[id.index()].ty,
            ),
        };
        for &step in &place.path {
            match (step, ty) {
                (Step::Field(field), Type::Struct(id)) => {
                    text.extend([".", &self.names.fields[id.index()][field as usize]]);
                    ty = declared.fields(ty)[field as usize].ty;
                }
                _ => {
                    let array = declared.as_array(ty).expect("the place was verified");
                    text.push_str(&"[]".repeat(array.rank.into()));
                    ty = array.element;
                }
            }
        }
        text
    }

    fn ty(&self, ty: Type) -> String {
        let declared = self.program.declarations();
        match (ty, declared.as_array(ty)) {
            (Type::Object(id), _) => self.names.classes[id.index()].clone(),
            (Type::Struct(id), _) => self.names.structs[id.index()].clone(),
            (_, Some(array)) => self.ty(array.element) + &array.brackets(),
            _ => declared.type_name(ty),
        }
    }
}
