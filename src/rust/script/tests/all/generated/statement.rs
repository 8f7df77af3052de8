//! Random statements. Each stores at most once, and last, so a failure leaves a known state.

use std::ops::Range;

use super::program::{BUDGET, Generator, LARGEST_N, TYPES, Variable, is_real, parts};

/// The text around a loop's body, and what is known of its counter.
struct Loop {
    head: String,
    tail: String,
    range: Option<(i64, i64)>,
    trips: i64,
}

impl Generator {
    pub fn statements(&mut self, count: Range<usize>, depth: u32) {
        for _ in 0..self.rng.usize(count) {
            self.cost += self.weight;
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u8(..20) {
            0..4 if depth > 0 => self.any_loop(|this| this.statements(1..4, depth - 1)),
            4..7 if depth > 0 => self.any_loop(|this| this.kernel(depth - 1)),
            7 | 8 if depth > 0 => self.branch(depth - 1),
            9 if depth > 0 => self.switch(depth - 1),
            10 => self.leave(),
            11..14 => self.declaration(),
            14 => self.call_for_effect(),
            _ => self.assignment(),
        }
    }

    fn block(&mut self, head: &str, depth: u32) {
        self.line(format!("{head} {{"));
        self.scoped(|this| this.statements(1..3, depth));
        self.line("}");
    }

    fn declaration(&mut self) {
        let ty = self.pick(&TYPES);
        let (ty, sizes, value) = match self.rng.u8(..10) {
            0 => ("Record", vec![], self.record(1)),
            1 => (ty, vec![self.pick(&[2, 5, LARGEST_N + 3])], "{}".into()),
            2 => (ty, vec![], self.constant(ty)),
            _ => (ty, vec![], self.value(ty, 3)),
        };
        self.declare(ty, sizes, false, &format!(" = {value}"));
    }

    /// Something that this function may change, and its type.
    fn target(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<(String, &'static str)> {
        let is_pure = self.is_pure;
        let variable = self.find(|it| it.is_writable && !(is_pure && it.is_global) && suits(it))?;
        Some((self.element(&variable, 1), variable.ty))
    }

    fn assignment(&mut self) {
        let Some((place, ty)) = self.target(|_| true) else {
            return self.declaration();
        };
        if ty == "Record" && self.chance(3) {
            let value = self.record(1);
            return self.line(format!("{place} = {value};"));
        }
        let (part, ty) = self.pick(&parts(ty));
        let change = match self.rng.u8(..10) {
            _ if ty == "bool" => format!(" = {}", self.value(ty, 2)),
            0 => self.pick(&["++", "--"]).into(),
            1 if !is_real(ty) => format!(" {} {}", self.pick(&["/=", "%="]), self.divisor(1)),
            2 if !is_real(ty) => format!(" {} {}", self.pick(&["<<=", ">>="]), self.shift_count(1)),
            3 if !is_real(ty) => {
                format!(" {} {}", self.pick(&["&=", "|=", "^="]), self.value(ty, 2))
            }
            _ => format!(
                " {} {}",
                self.pick(&["=", "=", "+=", "+=", "-=", "*="]),
                self.value(ty, 3)
            ),
        };
        self.line(format!("{place}{part}{change};"));
    }

    /// The body of a loop that an optimiser may vectorise or make free of branches: element-wise
    /// work, stencils, reductions, extremes and swaps.
    fn kernel(&mut self, depth: u32) {
        if depth > 0 && self.chance(3) {
            return self.any_loop(|this| this.kernel(depth - 1));
        }
        for _ in 0..self.rng.usize(1..3) {
            let is_reduction = self.chance(3);
            let suits = |it: &Variable| {
                it.sizes.is_empty() == is_reduction && !matches!(it.ty, "Record" | "bool")
            };
            let Some((place, ty)) = self.target(suits) else {
                continue;
            };
            let [a, b, c] =
                [(); 3].map(
                    |()| match self.find(|it| it.ty == ty && !it.sizes.is_empty()) {
                        Some(array) if !self.chance(5) => self.element(&array, 0),
                        _ => self.value(ty, 0),
                    },
                );
            self.cost += self.weight;
            let statement = match self.rng.u8(..8) {
                0 => format!("if ({a} {} {place}) {place} = {a};", self.pick(&["<", ">"])),
                1 => format!("{place} = {a} < {b} ? {} : {c};", self.pick(&[&a, &b])),
                2 => format!("{place} += {a} * {b};"),
                3 => format!("{place} += {a};"),
                4 => format!("if ({a} > {b}) {place} -= {c};"),
                _ => format!(
                    "{place} = {a} {} {b} {} {c};",
                    self.pick(&["+", "-", "*"]),
                    self.pick(&["+", "-"])
                ),
            };
            self.line(statement);
        }
    }

    fn call_for_effect(&mut self) {
        let is_pure = self.is_pure;
        match self.call(|it| it.is_pure || !is_pure, 2) {
            Some(call) => self.declare("double", vec![], false, &format!(" = {call}")),
            None => self.assignment(),
        }
    }

    fn branch(&mut self, depth: u32) {
        for keyword in ["if", "else if"].into_iter().take(self.rng.usize(1..3)) {
            let condition = self.condition(2);
            self.block(&format!("{keyword} ({condition})"), depth);
        }
        if self.chance(2) {
            self.block("else", depth);
        }
    }

    fn switch(&mut self, depth: u32) {
        let ty = self.pick(&["int", "long"]);
        let subject = self.value(ty, 2);
        self.line(format!("switch ({subject} % 5) {{"));
        let mut labels = [
            "case 0:",
            "case 1:",
            "case 2:",
            "case -1:",
            "case 4:",
            "case 1000:",
            "default:",
        ];
        self.rng.shuffle(&mut labels);
        for label in &labels[..self.rng.usize(1..5)] {
            self.block(label, depth);
            if !self.chance(3) {
                self.line("break;");
            }
        }
        self.line("}");
    }

    fn leave(&mut self) {
        let exit = match self.rng.u8(..3) {
            0 if self.result != "void" => format!("return {}", self.value(self.result, 1)),
            _ if self.loop_depth == 0 => return,
            1 => "continue".into(),
            _ => "break".into(),
        };
        let condition = self.condition(1);
        self.line(format!("if ({condition}) {exit};"));
    }

    fn any_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let (name, ty) = (self.name("i"), self.pick(&["int", "int", "int", "long"]));
        let shape = if self.chance(6) {
            self.wrapping_loop(&name, ty)
        } else {
            self.counted_loop(&name, ty)
        };
        if self.cost + self.weight * shape.trips * 4 > BUDGET {
            return self.assignment();
        }
        self.line(shape.head);
        self.scoped(|this| {
            this.counter(name, ty, shape.range);
            (this.weight, this.loop_depth) = (this.weight * shape.trips, this.loop_depth + 1);
            body(this);
            (this.weight, this.loop_depth) = (this.weight / shape.trips, this.loop_depth - 1);
        });
        self.line(shape.tail);
    }

    fn counted_loop(&mut self, i: &str, ty: &str) -> Loop {
        let low = self.pick(&[0, 0, 0, 1, 2, -3]);
        let (end, most) = match self
            .find(|it| it.range.is_some())
            .filter(|_| !self.chance(3))
        {
            Some(outer) => (outer.name, outer.range.unwrap_or_default().1),
            None => {
                let end = self.pick(&[0, 1, 2, 3, 4, 7, 8, 11, 16, 33]);
                (end.to_string(), end)
            }
        };
        let step = self.pick(&[2, 3, 4]);
        let (mut tail, mut high) = ("}".to_owned(), most - 1);
        let head = match self.rng.u8(..12) {
            0 => format!("for ({ty} {i} = {end} - 1; {i} >= {low}; {i}--) {{"),
            1 => format!("for ({ty} {i} = {end} - 1; {i} > {low}; {i} -= {step}) {{"),
            2 => format!("for ({ty} {i} = {low}; {i} < {end}; {i} += {step}) {{"),
            3 => format!("if ({end} >= {low}) for ({ty} {i} = {low}; {i} != {end}; ++{i}) {{"),
            4 => {
                high = most;
                format!("for ({ty} {i} = {low}; {i} <= {end}; {i}++) {{")
            }
            5 => {
                tail = "} }".into();
                format!("{{ {ty} {i} = {end}; while ({i}-- > {low}) {{")
            }
            6 => {
                tail = format!("}} while (++{i} < {end}); }}");
                format!("{{ {ty} {i} = {low}; do {{")
            }
            _ => format!("for ({ty} {i} = {low}; {i} < {end}; {i}++) {{"),
        };
        let high = high.max(low);
        Loop {
            head,
            tail,
            range: Some((low, high)),
            trips: high - low + 1,
        }
    }

    /// The counter passes the end of its type, so its trip count is not what it seems.
    fn wrapping_loop(&mut self, i: &str, ty: &str) -> Loop {
        let top = if ty == "int" {
            "2147483647"
        } else {
            "9223372036854775807L"
        };
        let gap = self.pick(&["n % 9", "5", "0"]);
        let (start, rest) = match self.rng.u8(..6) {
            0 => (format!("{top} - {gap}"), format!("{i} > 0; {i}++")),
            1 => (
                format!("{top} - {gap}"),
                format!("{i} != -{top} + 3; {i}++"),
            ),
            2 => (format!("-{top} + {gap}"), format!("{i} < 0; {i} -= 3")),
            3 => (
                format!("{top} - {gap}"),
                format!("{i} < {top} - {gap} + 4; {i}++"),
            ),
            4 => (
                format!("{top} - {gap}, k{i} = 0"),
                format!("{i} <= {top} && k{i} < 12; {i}++, k{i}++"),
            ),
            _ => (
                format!("{top} / 1024 - {gap}"),
                format!("{i} > 0; {i} *= 2"),
            ),
        };
        let head = format!("for ({ty} {i} = {start}; {rest}) {{");
        Loop {
            head,
            tail: "}".into(),
            range: None,
            trips: 14,
        }
    }
}
