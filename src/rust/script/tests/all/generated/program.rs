//! The globals and functions of a random program, and what the generator knows as it writes one.

use fastrand::Rng;

/// The parameter `n` of every function is between 0 and this.
pub const LARGEST_N: i64 = 37;
/// About how many statements one call of `run` may execute.
pub const BUDGET: i64 = 60_000;
pub const TYPES: [&str; 7] = ["int", "int", "long", "float", "double", "double", "bool"];

/// Converting an out-of-range real to an integer is undefined, so every one goes through `whole`.
const HELPERS: &str = "long h;
long mix(long h, long v) { return h * 1000003L + (h >> 32) + v; }
int whole(double x) { return x > -2e9 && x < 2e9 ? (int)x : 7; }
long bits(double x) {
    if (!(fabs(x) < 1e300)) return x > 0 ? 1 : x < 0 ? 2 : 3;
    while (fabs(x) > 1e9) x /= 1073741824.0;
    return mix((long)x, (long)((x - (long)x) * 1152921504606846976.0));
}
struct Pair { int key; double weight; };
struct Record { bool flag; long count; Pair pair; float parts[3]; };
";

pub struct Generator {
    pub rng: Rng,
    pub text: String,
    /// Everything in scope, innermost last.
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// How often the statement being written runs in one call, at most.
    pub weight: i64,
    /// What the function being written executes so far.
    pub cost: i64,
    /// It changes no global, so an expression may call it.
    pub is_pure: bool,
    pub result: &'static str,
    pub loop_depth: usize,
    /// Some indices are allowed out of bounds.
    pub is_faulty: bool,
    names: usize,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// The type of an element, for an array.
    pub ty: &'static str,
    pub sizes: Vec<i64>,
    pub is_global: bool,
    pub is_writable: bool,
    /// The least and the greatest value of a loop's counter.
    pub range: Option<(i64, i64)>,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// After `n`. An array, such as `int[]`, has more than `LARGEST_N` elements.
    pub parameters: Vec<&'static str>,
    pub result: &'static str,
    pub is_pure: bool,
    pub cost: i64,
}

pub fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        is_faulty: rng.u8(..4) == 0,
        rng,
        text: HELPERS.into(),
        variables: Vec::new(),
        functions: Vec::new(),
        weight: 1,
        cost: 0,
        is_pure: false,
        result: "void",
        loop_depth: 0,
        names: 0,
    };
    generator.program();
    generator.text
}

impl Generator {
    fn program(&mut self) {
        self.globals();
        for _ in 0..self.rng.usize(1..4) {
            self.function();
        }
        (self.is_pure, self.result, self.cost) = (false, "void", 0);
        self.line("void run(int n) {");
        self.scoped(|this| {
            this.counter("n".into(), "int", Some((0, LARGEST_N)));
            this.for_each_number(true, |place, ty, at| match ty {
                "float" | "double" => format!("{place} = ({at} * 37 + n) % 23 / 7.0 - 1.25;"),
                _ => format!("{place} = ({at} * 29 + n) % 41 - 9;"),
            });
            this.statements(4..9, 3);
            this.observe_locals();
        });
        self.line("}\nlong digest() {");
        self.for_each_number(true, hash);
        self.line("return h;\n}");
    }

    fn globals(&mut self) {
        let favourite = self.pick(&TYPES[..6]);
        for number in 0..self.rng.usize(7..11) {
            let ty = if number < 3 {
                favourite
            } else {
                self.pick(&TYPES)
            };
            let (ty, sizes) = match number {
                0..4 => (ty, vec![self.rng.i64(LARGEST_N + 1..2 * LARGEST_N + 8)]),
                4 => (favourite, vec![self.rng.i64(3..14), self.rng.i64(3..42)]),
                5 => ("Record", vec![self.rng.i64(1..12)]),
                _ => (ty, vec![]),
            };
            self.declare(ty, sizes, true, "");
        }
    }

    /// `value` is the initialiser, with its `=`.
    pub fn declare(&mut self, ty: &'static str, sizes: Vec<i64>, is_global: bool, value: &str) {
        let name = self.name(if is_global { "g" } else { "v" });
        let is_unknown = self.chance(3);
        let size = |size: &i64| {
            if is_unknown {
                format!("[UNKNOWN({size})]")
            } else {
                format!("[{size}]")
            }
        };
        let brackets: String = sizes.iter().map(size).collect();
        self.line(format!("{ty} {name}{brackets}{value};"));
        self.variables.push(Variable {
            is_global,
            is_writable: true,
            ..Variable::read_only(name, ty, sizes)
        });
    }

    fn function(&mut self) {
        let name = self.name("f");
        (self.is_pure, self.result, self.cost) = (self.chance(2), self.pick(&TYPES), 0);
        let kinds = [
            "int", "long", "float", "double", "bool", "Record", "int[]", "double[]",
        ];
        // C++ does not copy an array argument, which cannot be seen if nothing changes it.
        let kinds = &kinds[..if self.is_pure { 8 } else { 6 }];
        let parameters: Vec<_> = (0..self.rng.usize(..4)).map(|_| self.pick(kinds)).collect();
        let mut calls = 1;
        self.scoped(|this| {
            this.counter("n".into(), "int", Some((0, LARGEST_N)));
            let declared: String = parameters.iter().map(|kind| this.parameter(kind)).collect();
            this.line(format!("{} {name}(int n{declared}) {{", this.result));
            // Calls from loops multiply the work, so a function takes a small share of the budget.
            let branches = this.pick(&[0, 0, 1, 1, 2]);
            calls = [1, LARGEST_N, 32][branches];
            this.weight = calls * 8;
            let base = this.value(this.result, 2);
            this.line(format!("if (n < 1) return {base};"));
            this.statements(0..4, 2);
            this.observe_locals();
            this.last_return(&name, &parameters, branches);
            this.weight = 1;
        });
        self.line("}");
        let (result, is_pure, cost) = (self.result, self.is_pure, self.cost / 8 + calls);
        self.functions.push(Function {
            name,
            parameters,
            result,
            is_pure,
            cost,
        });
    }

    fn parameter(&mut self, kind: &'static str) -> String {
        let (name, ty) = (self.name("p"), kind.trim_end_matches("[]"));
        let text = format!(", {ty} {name}{}", &kind[ty.len()..]);
        let sizes = if ty == kind {
            vec![]
        } else {
            vec![LARGEST_N + 1]
        };
        self.variables.push(Variable {
            is_writable: ty == kind,
            ..Variable::read_only(name, ty, sizes)
        });
        text
    }

    /// Recurses `branches` times, in tail position or not.
    fn last_return(&mut self, name: &str, parameters: &[&'static str], branches: usize) {
        for branch in 0..branches {
            let smaller = if branches == 1 {
                "n - 1".into()
            } else {
                format!("n / {}", branch + 2)
            };
            let arguments = self
                .arguments(parameters, 1)
                .expect("its own parameters are in scope");
            let call = format!("{name}({smaller}{arguments})");
            if branch + 1 == branches && self.chance(3) {
                return self.line(format!("return {call};"));
            }
            self.declare(self.result, vec![], false, &format!(" = {call}"));
        }
        let recursive = self.variables.iter().rev().take(branches);
        let terms: String = recursive.map(|it| format!("{} + ", it.name)).collect();
        let value = self.value(self.result, 2);
        self.line(format!("return {terms}{value};"));
    }

    /// Mixes the locals into `h`, so that the work on them is not dead.
    pub fn observe_locals(&mut self) {
        if !self.is_pure {
            self.for_each_number(false, hash);
        }
    }

    /// Writes a statement, from a place, its type and its position, for each number in the globals
    /// or the locals.
    fn for_each_number(&mut self, is_global: bool, statement: fn(&str, &str, &str) -> String) {
        for variable in self
            .variables
            .clone()
            .iter()
            .filter(|it| it.is_global == is_global)
        {
            let (mut head, mut place, mut position) =
                (String::new(), variable.name.clone(), "(1".to_owned());
            for (index, size) in ["a", "b"].into_iter().zip(&variable.sizes) {
                head += &format!("for (int {index} = 0; {index} < {size}; {index}++) ");
                place += &format!("[{index}]");
                position += &format!(" * 5 + {index}");
            }
            let parts = parts(variable.ty).into_iter();
            let body = parts.map(|(part, ty)| {
                statement(&format!("{place}{part}"), ty, &format!("{position})"))
            });
            self.line(format!(
                "{head}{{ {} }}",
                body.collect::<Vec<_>>().join(" ")
            ));
        }
    }

    pub fn counter(&mut self, name: String, ty: &'static str, range: Option<(i64, i64)>) {
        self.variables.push(Variable {
            range,
            ..Variable::read_only(name, ty, vec![])
        });
    }

    pub fn scoped(&mut self, body: impl FnOnce(&mut Self)) {
        let count = self.variables.len();
        body(self);
        self.variables.truncate(count);
    }

    pub fn find(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable: Vec<_> = self.variables.iter().filter(|it| suits(it)).collect();
        // The better of two draws favours what was declared last.
        let draws = [(); 2].map(|()| self.rng.usize(..suitable.len().max(1)));
        suitable.get(draws[0].max(draws[1])).copied().cloned()
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, one_in: u32) -> bool {
        self.rng.u32(..one_in) == 0
    }
}

impl Variable {
    fn read_only(name: String, ty: &'static str, sizes: Vec<i64>) -> Self {
        Self {
            name,
            ty,
            sizes,
            is_global: false,
            is_writable: false,
            range: None,
        }
    }
}

/// The way to each number in a value of type `ty`, and that number's type.
pub fn parts(ty: &'static str) -> Vec<(&'static str, &'static str)> {
    if ty != "Record" {
        return vec![("", ty)];
    }
    let paths = [
        ".flag",
        ".count",
        ".pair.key",
        ".pair.weight",
        ".parts[0]",
        ".parts[2]",
    ];
    paths
        .into_iter()
        .zip(["bool", "long", "int", "double", "float", "float"])
        .collect()
}

pub fn is_real(ty: &str) -> bool {
    matches!(ty, "float" | "double")
}

fn hash(place: &str, ty: &str, _position: &str) -> String {
    format!(
        "h = mix(h, {}({place}));",
        if is_real(ty) { "bits" } else { "" }
    )
}
