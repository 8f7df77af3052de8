//! Random typed programs that end, and that copy, share and write values of every kind.

use fastrand::Rng;

const STRUCTS: [(&str, &[(&str, &str)]); 4] = [
    ("Empty", &[]),
    ("Point", &[("double", "x"), ("int", "n"), ("bool", "on")]),
    (
        "Small",
        &[
            ("Point[2]", "ends"),
            ("float[2][2]", "cells"),
            ("string", "name"),
        ],
    ),
    (
        "Bag",
        &[("int[]", "items"), ("Point", "at"), ("long[20]", "wide")],
    ),
];
const NUMBERS: [&str; 4] = ["int", "long", "float", "double"];
const TYPES: [&str; 21] = [
    "int",
    "long",
    "float",
    "double",
    "bool",
    "string",
    "File",
    "Empty",
    "string[2]",
    "Point",
    "Small",
    "Bag",
    "int[]",
    "int[3]",
    "int[20]",
    "double[][]",
    "bool[]",
    "string[]",
    "Point[]",
    "Bag[]",
    "Small[3]",
];
const FUNCTIONS: usize = 3;

pub fn typed_program(random: &mut Rng) -> String {
    let pick = |random: &mut Rng| TYPES[random.usize(..TYPES.len())];
    let signatures = (0..FUNCTIONS)
        .map(|_| {
            (
                pick(random),
                (0..random.usize(..4)).map(|_| pick(random)).collect(),
            )
        })
        .collect();
    let mut it = Generator {
        random,
        signatures,
        lines: Vec::new(),
        variables: Vec::new(),
        first_callee: 0,
        labels: 0,
    };
    it.emit(".class File");
    for (name, fields) in STRUCTS {
        let fields: Vec<_> = fields
            .iter()
            .map(|(ty, name)| format!("{ty} {name}"))
            .collect();
        it.emit(format!(".struct {name}({})", fields.join(", ")));
    }
    it.declare(".global", "g");
    let globals = it.variables.clone();
    it.body();
    let ty = pick(it.random);
    it.value(ty, 2);
    for (index, (result, params)) in it.signatures.clone().into_iter().enumerate() {
        let named: Vec<_> = params
            .iter()
            .zip(0..)
            .map(|(&ty, at)| (format!("p{at}"), ty))
            .collect();
        let list: Vec<_> = named
            .iter()
            .map(|(name, ty)| format!("{ty} {name}"))
            .collect();
        it.emit(format!(".function {result} f{index}({})", list.join(", ")));
        (it.variables, it.first_callee) = ([globals.clone(), named].concat(), index + 1);
        it.body();
        it.value(result, 2);
        it.emit("ret");
    }
    it.lines.join("\n")
}

struct Generator<'a> {
    random: &'a mut Rng,
    signatures: Vec<(&'static str, Vec<&'static str>)>,
    lines: Vec<String>,
    variables: Vec<(String, &'static str)>,
    /// A function calls only later ones.
    first_callee: usize,
    labels: usize,
}

impl Generator<'_> {
    fn emit(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    /// Declares a few variables, and gives most of them elements.
    fn declare(&mut self, directive: &str, prefix: &str) {
        for index in 0..6 {
            let ty = self.choose(&TYPES);
            self.emit(format!("{directive} {ty} {prefix}{index}"));
            self.fresh(ty, 0);
            self.emit(format!("set {prefix}{index}"));
            self.variables.push((format!("{prefix}{index}"), ty));
        }
    }

    fn body(&mut self) {
        self.declare(".local", "v");
        (0..5).for_each(|_| self.statement(2));
    }

    fn statement(&mut self, depth: u32) {
        let (start, end) = (self.label(), self.label());
        match self.random.u32(..if depth == 0 { 6 } else { 9 }) {
            0..=3 => {
                let (place, ty, indices) = self.place();
                self.indices(indices);
                self.value(ty, 2);
                self.emit(format!("set {place}"));
            }
            4 => {
                let (place, ty, indices) = self.place();
                if NUMBERS.contains(&ty) {
                    self.indices(indices);
                    let (mnemonic, constant) =
                        (self.choose(&["increment", "set_const"]), self.constant(ty));
                    self.emit(format!("{mnemonic} {place} {constant}"));
                } else if let Some((from, 0)) = self.place_of(ty).filter(|_| indices == 0) {
                    self.emit(format!("move {place} {from}"));
                }
            }
            5 => {
                self.emit("const \"%ld %s;\"");
                self.value("long", 2);
                self.value("string", 2);
                self.emit("format 2; write");
            }
            6 => {
                self.value("int", 1);
                self.emit(format!("switch 0: {end}, 1: {start}, -7: {end}"));
                self.statement(depth - 1);
                self.emit(format!("{start}:"));
                self.statement(depth - 1);
                self.emit(format!("{end}:"));
            }
            _ => {
                let (counter, passes) = (format!("i_{start}"), self.random.u32(..4));
                self.emit(format!(".local int {counter}; set_const {counter} 0"));
                self.emit(format!(
                    "{start}: get {counter}; const {passes}; c_lt int; jump_if_false {end}"
                ));
                (0..3).for_each(|_| self.statement(depth - 1));
                self.emit(format!("increment {counter} 1; jump {start}; {end}:"));
            }
        }
    }

    /// A place, its type and how many indices it takes.
    fn place(&mut self) -> (String, &'static str, usize) {
        let (mut text, mut ty) = self.choose(&self.variables.clone());
        let mut indices = 0;
        while self.random.u32(..4) > 0 {
            if let Some((element, _)) = ty.split_once('[') {
                let rank = ty.matches('[').count();
                (text, ty, indices) = (text + &"[]".repeat(rank), element, indices + rank);
            } else if let Some(fields) = fields(ty).filter(|fields| !fields.is_empty()) {
                let field = self.choose(fields);
                (text, ty) = (format!("{text}.{}", field.1), field.0);
            }
        }
        (text, ty, indices)
    }

    fn place_of(&mut self, wanted: &str) -> Option<(String, usize)> {
        (0..20)
            .map(|_| self.place())
            .find(|place| place.1 == wanted)
            .map(|(text, _, indices)| (text, indices))
    }

    fn indices(&mut self, count: usize) {
        for _ in 0..count {
            let (ty, mask) = self.choose(&[("int", "1"), ("long", "1L")]);
            self.value(ty, 0);
            if self.random.u32(..300) > 0 {
                self.emit(format!("const {mask}; c_and {ty}"));
            }
        }
    }

    fn value(&mut self, ty: &'static str, depth: u32) {
        let callee = (self.first_callee..FUNCTIONS).find(|&index| self.signatures[index].0 == ty);
        match (self.random.u32(..if depth == 0 { 3 } else { 9 }), callee) {
            (0 | 1, _)
                if let Some((place, indices)) =
                    self.place_of(ty).filter(|it| depth > 0 || it.1 == 0) =>
            {
                self.indices(indices);
                let may_take = !place.contains(['.', '[']) && !ty.ends_with("[]") && ty != "Bag";
                let mnemonic = if may_take && self.random.u32(..4) == 0 {
                    "take"
                } else {
                    "get"
                };
                self.emit(format!("{mnemonic} {place}"));
            }
            (3 | 4, Some(index)) => {
                self.signatures[index]
                    .1
                    .clone()
                    .into_iter()
                    .for_each(|param| self.value(param, depth - 1));
                self.emit(format!("call_function f{index}"));
            }
            (5, _) => {
                let (other, end) = (self.label(), self.label());
                self.value("bool", depth - 1);
                self.emit(format!("jump_if_true {other}"));
                self.value(ty, depth - 1);
                self.emit(format!("jump {end}; {other}:"));
                self.value(ty, depth - 1);
                self.emit(format!("{end}:"));
            }
            (6, _) => {
                // The value waits on the stack while variables change.
                self.value(ty, depth - 1);
                self.statement(0);
                let (other, shuffle) = (
                    self.choose(&TYPES),
                    self.choose(&[
                        "pop",
                        "over; swap; pop; swap; pop",
                        "swap; dup; pop; swap; pop",
                    ]),
                );
                self.value(other, 0);
                self.emit(shuffle);
            }
            _ => self.fresh(ty, depth),
        }
    }

    fn fresh(&mut self, ty: &'static str, depth: u32) {
        if let Some(fields) = fields(ty) {
            fields
                .iter()
                .for_each(|field| self.value_or_new(field.0, depth));
            self.emit(format!("pack {ty}"));
        } else if ty == "int[]" && depth > 0 {
            let sized = self.choose(&["int[3]", "int[20]"]);
            self.value(sized, depth - 1);
            self.emit("cast int[]");
        } else if ty == "Bag[]" {
            self.emit("const 2; new_array Bag[]");
        } else if ty.ends_with("[]") {
            self.emit(format!(
                "{}new_array {ty}",
                "const 2; ".repeat(ty.matches('[').count())
            ));
        } else if ty.ends_with(']') || ty == "File" {
            self.emit(format!("zero {ty}"));
        } else if depth == 0 {
            let constant = self.constant(ty);
            self.emit(format!("const {constant}"));
        } else {
            self.operation(ty, depth - 1);
        }
    }

    fn value_or_new(&mut self, ty: &'static str, depth: u32) {
        if depth == 0 {
            self.fresh(ty, 0)
        } else {
            self.value(ty, depth - 1)
        }
    }

    fn operation(&mut self, ty: &'static str, depth: u32) {
        let (from, compared) = (self.choose(&NUMBERS), self.choose(&TYPES[..6]));
        let measured = self.choose(&["int[]", "string", "double[][]", "Small[3]"]);
        let (operand, count, text) = match (ty, self.random.u32(..5)) {
            ("string", 0) => ("long", 1, "const \"%d\"; swap; format 1".into()),
            ("string", _) => (ty, 2, "c_add string".into()),
            (_, 0) => (from, 1, format!("cast {ty}")),
            ("bool", 1) => (
                ty,
                2,
                format!(
                    "{} bool; c_not bool",
                    self.choose(&["c_and", "c_or", "c_xor"])
                ),
            ),
            ("bool", 2) if self.random.bool() => ("File", 2, "c_eq File".into()),
            ("int", 3) if self.random.bool() => (
                "string",
                1,
                "const \"z\"; c_add string; const 0; byte".into(),
            ),
            ("int", 4) if let Some((place, indices)) = self.place_of(measured) => {
                self.indices(indices);
                (ty, 0, format!("len {place}"))
            }
            ("bool", _) => (
                compared,
                2,
                format!(
                    "c_{} {compared}",
                    self.choose(&["eq", "ne", "lt", "le", "gt", "ge"])
                ),
            ),
            (_, 1) => (ty, 1, format!("c_{} {ty}", self.choose(&["neg", "abs"]))),
            ("float" | "double", 2) => (
                ty,
                1,
                format!(
                    "c_math {} {ty}",
                    self.choose(&["sqrt", "floor", "rint", "sin"])
                ),
            ),
            ("float" | "double", _) => (
                ty,
                2,
                format!(
                    "c_{} {ty}",
                    self.choose(&["add", "sub", "mul", "div", "min", "max"])
                ),
            ),
            (_, 2) => {
                let one = if ty == "int" { "1" } else { "1L" };
                (
                    ty,
                    2,
                    format!(
                        "const {one}; c_or {ty}; c_{} {ty}",
                        self.choose(&["div", "rem"])
                    ),
                )
            }
            _ => (
                ty,
                2,
                format!(
                    "c_{} {ty}",
                    self.choose(&[
                        "add", "sub", "mul", "and", "xor", "shl", "shr", "min", "max"
                    ])
                ),
            ),
        };
        (0..count).for_each(|_| self.value(operand, depth));
        self.emit(text);
    }

    fn constant(&mut self, ty: &str) -> &'static str {
        self.choose(match ty {
            "int" => &["0", "1", "-1", "7", "33", "2147483647", "-2147483648"],
            "long" => &[
                "0L",
                "1L",
                "-1L",
                "-7L",
                "5000000000L",
                "-9223372036854775808L",
            ],
            "float" => &["0.0f", "0.1f", "-2.5f", "1e30f"],
            "double" => &["-0.0", "0.1", "3.0", "-1e300"],
            "bool" => &["true", "false"],
            _ => &["\"\"", "\"a\"", "\"é%\""],
        })
    }
}

fn fields(ty: &str) -> Option<&'static [(&'static str, &'static str)]> {
    STRUCTS.iter().find(|it| it.0 == ty).map(|it| it.1)
}
