//! Random expressions. None has an effect, so the order of evaluation cannot matter.

use super::program::{BUDGET, Function, Generator, LARGEST_N, TYPES, Variable, is_real, parts};

const EDGES: [&str; 8] = [
    "2147483647",
    "(-2147483647 - 1)",
    "65536",
    "1000003",
    "(-1)",
    "255",
    "0x7f00",
    "'a'",
];
const LONG_EDGES: [&str; 5] = [
    "9223372036854775807L",
    "4294967296L",
    "(-4294967297L)",
    "6364136223846793005L",
    "3L",
];
const REALS: [&str; 9] = [
    "0.0", "1.0", "0.5", "2.0", "(-1.5)", "0.1", "3.25", "1e-3", "1e10",
];

impl Generator {
    /// An expression that converts safely to `ty`, and mostly has that type.
    pub fn value(&mut self, ty: &'static str, depth: u32) -> String {
        let ty = match self.chance(8) {
            true if is_real(ty) => self.pick(&TYPES),
            true => self.pick(&["int", "long", "bool"]),
            false => ty,
        };
        if depth == 0 || self.chance(6) {
            return self.leaf(ty, depth);
        }
        let depth = depth - 1;
        match self.rng.u8(..12) {
            0 => format!(
                "({} ? {} : {})",
                self.condition(depth),
                self.value(ty, depth),
                self.value(ty, depth)
            ),
            1 => self
                .call(|it| it.is_pure && it.result == ty, depth)
                .unwrap_or_else(|| self.leaf(ty, depth)),
            _ if ty == "bool" => self.condition(depth),
            _ if is_real(ty) => self.real(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        let a = self.value(ty, depth);
        match self.rng.u8(..14) {
            0 => format!("({}{a})", self.pick(&["-", "~", "!"])),
            1 | 2 => format!("({a} {} {})", self.pick(&["/", "%"]), self.divisor(depth)),
            3 => format!(
                "({a} {} {})",
                self.pick(&["<<", ">>"]),
                self.shift_count(depth)
            ),
            4 => format!("({}){a}", self.pick(&["int", "long"])),
            5 => format!("whole({})", self.value("double", depth)),
            6 | 7 => format!("({} * {a} - {})", self.constant(ty), self.constant(ty)),
            _ => format!(
                "({a} {} {})",
                self.pick(&["+", "+", "-", "*", "&", "|", "^"]),
                self.value(ty, depth)
            ),
        }
    }

    fn real(&mut self, ty: &'static str, depth: u32) -> String {
        let a = self.value(ty, depth);
        match self.rng.u8(..12) {
            0 => format!("(-{a})"),
            1 => format!(
                "{}(({ty}){a})",
                self.pick(&["fabs", "floor", "ceil", "trunc"])
            ),
            2 => format!("sqrt(fabs(({ty}){a}))"),
            3 => format!("({}){a}", self.pick(&["float", "double"])),
            // g++ folds `0.0 - (double)i` to a negation, so the sign of a zero must not matter.
            4 => format!("(({ty}){a} / fabs(({ty}){}))", self.value(ty, depth)),
            _ => format!(
                "({a} {} {})",
                self.pick(&["+", "-", "*"]),
                self.value(ty, depth)
            ),
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let ty = self.pick(&TYPES);
        match self.rng.u8(..8) {
            0 | 1 if depth > 0 => {
                format!(
                    "({} {} {})",
                    self.condition(depth - 1),
                    self.pick(&["&&", "||"]),
                    self.condition(depth - 1)
                )
            }
            2 if depth > 0 => format!("(!{})", self.condition(depth - 1)),
            4 if depth > 0 => format!("(bool){}", self.value(ty, depth - 1)),
            3 => format!(
                "({} % {} == 0)",
                self.value("int", depth),
                self.rng.u8(2..5)
            ),
            _ => {
                let operator = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
                format!(
                    "({} {operator} {})",
                    self.value(ty, depth),
                    self.value(ty, depth)
                )
            }
        }
    }

    /// Neither 0 nor -1.
    pub fn divisor(&mut self, depth: u32) -> String {
        match self.rng.u8(..4) {
            // Not 1 either: g++ may negate it, and then traps on the least integer over -1.
            0 => format!("(({} & 1023) + 2)", self.value("int", depth)),
            1 => format!("(-2 - ({} & 15))", self.value("int", depth)),
            _ => self
                .pick(&[
                    "1",
                    "2",
                    "3",
                    "7",
                    "8",
                    "(-4)",
                    "(-5)",
                    "1000",
                    "2147483647",
                    "4294967296L",
                ])
                .into(),
        }
    }

    pub fn shift_count(&mut self, depth: u32) -> String {
        match self.chance(3) {
            true => format!("({} & 31)", self.value("int", depth)),
            false => self.rng.u8(..32).to_string(),
        }
    }

    fn leaf(&mut self, ty: &'static str, depth: u32) -> String {
        let variable = self.find(|it| parts(it.ty).iter().any(|part| part.1 == ty));
        match variable.filter(|_| !self.chance(4)) {
            Some(variable) => {
                let parts: Vec<_> = parts(variable.ty)
                    .into_iter()
                    .filter(|part| part.1 == ty)
                    .collect();
                self.element(&variable, depth) + self.pick(&parts).0
            }
            None => self.constant(ty),
        }
    }

    pub fn constant(&mut self, ty: &str) -> String {
        match ty {
            "bool" => self.pick(&["true", "false"]).into(),
            "double" => self.pick(&REALS).into(),
            "float" => format!("(float){}", self.pick(&REALS)),
            "long" if self.chance(2) => self.pick(&LONG_EDGES).into(),
            _ if self.chance(5) => self.pick(&EDGES).into(),
            _ => self.rng.u8(..10).to_string(),
        }
    }

    /// The variable, with an index for each of its dimensions.
    pub fn element(&mut self, variable: &Variable, depth: u32) -> String {
        let indices = variable
            .sizes
            .iter()
            .map(|&size| format!("[{}]", self.index(size, depth)));
        variable.name.clone() + &indices.collect::<String>()
    }

    /// Mostly a linear function of a counter, which is what loop optimisers look for.
    fn index(&mut self, size: i64, depth: u32) -> String {
        // An array that is passed in may be longer than this size, which is all that C++ checks.
        let is_exact = size != LARGEST_N + 1;
        let overshoot = i64::from(self.is_faulty && self.chance(12) && is_exact);
        let stride = self.pick(&[1, 1, 1, 1, 1, -1, 2]);
        let fits = |(low, high): (i64, i64)| (high - low) * i64::abs(stride) < size + overshoot;
        let counter = self.find(|it| it.range.is_some_and(fits));
        let index = match counter.filter(|_| !self.chance(8)) {
            Some(Variable {
                name,
                range: Some((low, high)),
                ..
            }) => {
                let (least, greatest) = (
                    (low * stride).min(high * stride),
                    (low * stride).max(high * stride),
                );
                let (first, last) = (-least - overshoot, size - 1 - greatest + overshoot);
                let near = self.rng.i64(0..3).clamp(first, last.max(first));
                let offset = self.pick(&[first, last, near, near]);
                match stride {
                    1 if offset == 0 => name,
                    1 => format!("{name} + {offset}"),
                    -1 => format!("{offset} - {name}"),
                    _ => format!("{stride} * {name} + {offset}"),
                }
            }
            _ if depth == 0 => self.rng.i64(0..size).to_string(),
            _ => format!(
                "({} & 4095) % {}",
                self.value("int", depth - 1),
                size + overshoot
            ),
        };
        format!("AT({index}, {size})")
    }

    /// A call of an earlier function, if a suitable one fits the budget.
    pub fn call(&mut self, suits: impl Fn(&Function) -> bool, depth: u32) -> Option<String> {
        let affordable = |it: &&Function| suits(it) && self.cost + it.cost * self.weight < BUDGET;
        let callee = self
            .rng
            .clone()
            .choice(self.functions.iter().filter(affordable).collect::<Vec<_>>())?
            .clone();
        self.cost += callee.cost * self.weight;
        let counter = self.find(|it| {
            it.range
                .is_some_and(|(low, high)| low >= 0 && high <= LARGEST_N)
        });
        let n = counter
            .filter(|_| !self.chance(3))
            .map_or(self.rng.u8(..6).to_string(), |it| it.name);
        Some(format!(
            "{}({n}{})",
            callee.name,
            self.arguments(&callee.parameters, depth)?
        ))
    }

    /// Each comes after a comma.
    pub fn arguments(&mut self, parameters: &[&'static str], depth: u32) -> Option<String> {
        let argument = |&kind: &&'static str| {
            let text = match kind.strip_suffix("[]") {
                Some(ty) => {
                    self.find(|it| {
                        it.ty == ty && matches!(it.sizes[..], [size] if size > LARGEST_N)
                    })?
                    .name
                }
                None if kind == "Record" => self.record(depth),
                None => self.value(kind, depth),
            };
            Some(format!(", {text}"))
        };
        parameters.iter().map(argument).collect()
    }

    pub fn record(&mut self, depth: u32) -> String {
        let variable = self
            .find(|it| it.ty == "Record")
            .expect("there is a global one");
        self.element(&variable, depth)
    }
}
