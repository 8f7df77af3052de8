use std::cell::{Cell, RefCell};
use std::rc::Rc;

use diagnostic::limits::SHOWN_BYTES;
use diagnostic::{Error, ErrorKind, Result};
use expect_test::expect;
use machine::typed::{Array, Elements, Host, Instance, Stepper, Value};
use machine::{Engine, FunctionId, GlobalId, ImportId, LocalId, Options, Program, Root, Scalar};

use crate::{assemble, generate, seeds};

const ENGINES: [Engine; 2] = [Engine::Interpreter, Engine::Native];

/// Its one linked function calls the program's first function.
struct Console<'a> {
    instance: &'a Instance,
    options: Options,
    text: RefCell<String>,
    polls_left: Cell<u32>,
    stack_left: usize,
}

impl<'a> Console<'a> {
    fn new(instance: &'a Instance, engine: Engine) -> Self {
        Self {
            instance,
            options: Options {
                engine,
                stack_limit: None,
            },
            text: RefCell::default(),
            polls_left: Cell::new(u32::MAX),
            stack_left: 1 << 20,
        }
    }

    fn call(&self, function: u32, arguments: &[Value]) -> Result<String> {
        self.instance.call(
            FunctionId(function),
            arguments,
            self,
            self.options,
            |_, value| {
                assert_eq!(
                    self.instance.ran_natively(),
                    self.options.engine == Engine::Native
                );
                Ok(show(&value))
            },
        )
    }
}

impl Host for Console<'_> {
    fn poll(&self) -> Result<()> {
        self.polls_left.set(
            self.polls_left
                .get()
                .checked_sub(1)
                .ok_or_else(Error::unwind)?,
        );
        Ok(())
    }

    fn write(&self, text: &str) -> Result<()> {
        self.text.borrow_mut().push_str(text);
        Ok(())
    }

    fn stack_left(&self) -> usize {
        self.stack_left
    }

    fn call_linked(&self, _: ImportId, _: usize, arguments: &[Value]) -> Result<Value<'static>> {
        Ok(Value::Scalar(Scalar::String(
            self.call(1, arguments)?.into(),
        )))
    }
}

fn show(value: &Value) -> String {
    let all = |values: &[Value]| values.iter().map(show).collect::<Vec<_>>().join(", ");
    match value {
        Value::Scalar(scalar) => format!("{scalar:?}"),
        Value::Struct(fields) => format!("{{{}}}", all(fields)),
        Value::Array(Array {
            elements: Elements::Values(values),
            ..
        }) => format!("[{}]", all(values)),
        Value::Array(array) => format!("{:?}", array.elements),
        other => format!("{other:?}"),
    }
}

/// The output and the result, once both engines and the stepper are seen to agree.
pub fn outcome(program: Program) -> String {
    let program = Rc::new(program);
    let [interpreted, native] = ENGINES.map(|engine| {
        let instance = Instance::new(program.clone()).unwrap();
        let console = Console::new(&instance, engine);
        let result = console
            .call(0, &[])
            .unwrap_or_else(|error| error.to_string());
        let globals = (0..program.declarations().globals.len() as u32)
            .map(|id| instance.global(GlobalId(id), |it| show(&it)).unwrap());
        let state = (console.text.take() + &result, globals.collect::<Vec<_>>());
        assert_no_leak(&instance);
        state
    });
    let mut stepper = Stepper::new(program.clone()).unwrap();
    if program.declarations().imports.is_empty() {
        let other = instance("const 0");
        let console = Console::new(&other, Engine::Interpreter);
        let stepped = stepper.advance(&console, u64::MAX, None);
        let top =
            stepped.and_then(|()| stepper.stack().next().map_or(Ok(Value::Void), |top| top.1));
        assert_eq!(
            console.text.take() + &top.map_or_else(|error| error.to_string(), |top| show(&top)),
            native.0
        );
    }
    assert_eq!(interpreted, native, "{}", crate::disassemble(&program));
    native.0
}

/// A failure frees whatever the globals do not hold.
fn assert_no_leak(instance: &Instance) {
    let in_use = instance.blocks_in_use();
    if instance.program().declarations().globals.is_empty() {
        assert_eq!(in_use, 0);
    } else {
        instance.set_global(GlobalId(0), &Value::Void).unwrap_err();
        assert_eq!(instance.blocks_in_use(), in_use);
    }
}

fn run(text: &str) -> String {
    outcome(assemble(text).unwrap())
}

fn instance(text: &str) -> Instance {
    Instance::new(Rc::new(assemble(text).unwrap())).unwrap()
}

fn doubles(numbers: &[f64]) -> Value<'_> {
    Value::Array(Array {
        rows: numbers.len(),
        columns: 1,
        elements: Elements::Double(numbers.into()),
    })
}

#[test]
fn random_programs_agree() {
    let outcomes: Vec<_> = seeds(150)
        .map(|mut random| run(&generate::typed_program(&mut random)))
        .collect();
    let failures = outcomes
        .iter()
        .filter(|outcome| outcome.contains("out of bounds"))
        .count();
    assert!(
        (1..outcomes.len() * 2 / 3).contains(&failures),
        "{failures}"
    );
}

#[test]
fn a_write_is_not_seen_through_a_copy() {
    let text = r#"
        .struct Bag(int[] items); .global Bag g; .local Bag copy
        const 2; new_array int[]; pack Bag; set g; move copy g
        const 0; set_const g.items[] 5
        const "%d %d %d"; const 0; get copy.items[]; get g; call_function spoil; const 0; get g.items[]; format 3
        .function int spoil(Bag b)
        const 0; increment g.items[] 1; const 0; get b.items[]; ret"#;
    assert_eq!(run(text), r#"String("0 5 6")"#);
}

#[test]
fn a_local_is_zero_until_all_of_it_is_set() {
    let text = r#"
        const "%d %d"; const true; call_function f; const false; call_function f; format 2
        .function int f(bool sets); .local int[2] part; .local int[2] late; .local int early
        const 1; set_const part[] 7; set_const early 100
        get sets; jump_if_false done; get part; set late; const 0; set_const part[] 20
        done: const 0; get part[]; const 1; get late[]; c_add int; get early; c_add int; ret"#;
    assert_eq!(run(text), r#"String("127 100")"#);
}

#[test]
fn errors_carry_the_call_stack() {
    let text = "const 3; call_function outer
        .function int outer(int n)
        get n; call_function inner; ret
        .function int inner(int n); .local int[2][3] grid
        const 1; get n; get grid[][]; ret";
    expect![[r#"
        column index 3 is out of bounds for 3 columns (line 5, column 25)
        5 |         const 1; get n; get grid[][]; ret
          |                         ^^^^^^^^^^^^
          in inner (line 5)
          in outer (line 3)
          in top level (line 1)"#]]
    .assert_eq(&run(text));
    assert!(run("const 1; const 0; c_rem int").starts_with("integer division by zero"));
    assert!(
        run("const -1; new_array int[]").starts_with("an array cannot have the negative size -1")
    );
    assert!(run("const 1342177280; new_array long[]").starts_with("more than 2147483648 bytes"));
    assert!(
        run("const 5; new_array int[]; cast int[4]")
            .starts_with("an array of length 5 does not fit `int[4]`")
    );
    assert!(
        run("const \"ab\"; const 2; byte").starts_with("index 2 is out of bounds for length 2")
    );
    assert!(run("trap \"100%s\"").starts_with("100%s"));
}

const DEPTH: &str = ".function int depth(int n)
    get n; cast bool; jump_if_true more; const 0; ret
    more: get n; const 1; c_sub int; call_function depth; const 1; c_add int; ret";

#[test]
fn recursion_goes_deep_and_stops_at_the_limit() {
    let instance = instance(DEPTH);
    for engine in ENGINES {
        let mut console = Console::new(&instance, engine);
        let depth = |console: &Console, n| {
            console
                .call(1, &[Value::Scalar(Scalar::Int(n))])
                .map_err(|error| error.kind)
        };
        assert_eq!(depth(&console, 10_000), Ok("Int(10000)".into()));
        assert_eq!(depth(&console, -1), Err(ErrorKind::Limit));
        console.options.stack_limit = Some(50);
        assert_eq!(depth(&console, 50), Ok("Int(50)".into()));
        assert_eq!(depth(&console, 51), Err(ErrorKind::Limit));
    }
}

#[test]
fn tail_calls_reuse_their_frame() {
    let step = |name: &str, next: &str| {
        format!(
            ".function string {name}(int n, string s)
            get n; cast bool; jump_if_true more; get s; const \"{name}\"; c_add string; ret
            more: get n; const 1; c_sub int; get s; tail_call {next}\n"
        )
    };
    let start = "const 1000001; const \"in \"; call_function even\n";
    assert_eq!(
        run(&(start.to_owned() + &step("even", "even"))),
        r#"String("in even")"#
    );
    assert_eq!(
        run(&(start.to_owned() + &step("even", "odd") + &step("odd", "even"))),
        r#"String("in odd")"#
    );
}

#[test]
fn endless_tail_calls_are_a_limit_error() {
    for text in [
        ".function void f(); tail_call f",
        ".function void f(); tail_call g; .function void g(); tail_call f",
    ] {
        let error = Console::new(&instance(text), Engine::Native)
            .call(1, &[])
            .unwrap_err();
        assert_eq!(error.message, "more than 134217728 tail calls in a row");
    }
}

#[test]
fn a_poll_stops_any_loop() {
    for text in [
        "const 1; l: jump l",
        "l: const 10000000; new_array bool[]; pop; jump l",
        ".local bool[10000000] a; l: get a; const 0; set_const a[] true; pop; jump l",
    ] {
        let instance = instance(text);
        for engine in ENGINES {
            let console = Console::new(&instance, engine);
            console.polls_left.set(3);
            assert_eq!(console.call(0, &[]).unwrap_err().kind, ErrorKind::Unwind);
            assert_eq!(instance.blocks_in_use(), 0);
        }
    }
}

#[test]
fn a_lent_array_is_copied_only_to_write_or_keep_it() {
    for engine in ENGINES {
        let instance = instance(
            ".global double[] kept
            .function double[] same(double[] x); get x; ret
            .function double[] change(double[] x); const 0; set_const x[] 9.0; get x; ret
            .function void keep(double[] x); move kept x; ret",
        );
        let (console, mut numbers) = (Console::new(&instance, engine), [1.0, 2.0]);
        let address = |_, value: Value| match value {
            Value::Array(Array {
                elements: Elements::Double(numbers),
                ..
            }) => Ok(numbers.as_ptr()),
            _ => unreachable!(),
        };
        assert_eq!(
            instance.call(
                FunctionId(1),
                &[doubles(&numbers)],
                &console,
                console.options,
                address
            ),
            Ok(numbers.as_ptr())
        );
        assert_eq!(
            console.call(2, &[doubles(&numbers)]).unwrap(),
            "Double([9.0, 2.0])"
        );
        console.call(3, &[doubles(&numbers)]).unwrap();
        numbers[1] = 7.0;
        assert_eq!(
            instance.global(GlobalId(0), |it| show(&it)).unwrap(),
            "Double([1.0, 2.0])"
        );
        assert_eq!((numbers, instance.blocks_in_use()), ([1.0, 7.0], 1));
    }
}

#[test]
fn a_linked_function_can_call_back() {
    let text = r#"
        .import string ask(int); .global int[] cells; .local int[] before
        const 1; new_array int[]; set cells
        get cells; const 4; call_linked ask; write; set before
        const "%d %d"; const 0; get before[]; const 0; get cells[]; format 2
        .function int answer(int n); const 0; get n; set cells[]; get n; ret"#;
    assert_eq!(run(text), r#"Int(4)String("0 4")"#);
}

#[test]
fn steps_into_functions() {
    let mut stepper = Stepper::new(Rc::new(
        assemble(&format!(
            "const \"a\"; const 1; call_function depth\n{DEPTH}"
        ))
        .unwrap(),
    ))
    .unwrap();
    let (other, mut states) = (instance("const 0"), Vec::new());
    while let Some(at) = stepper.next_instruction() {
        stepper
            .advance(&Console::new(&other, Engine::Interpreter), 4, None)
            .unwrap();
        let stack: Vec<_> = stepper
            .stack()
            .map(|(_, value)| show(&value.unwrap()))
            .collect();
        let calls = stepper
            .frames()
            .filter(|it| it.function != FunctionId::TOP_LEVEL);
        let n = |frame| stepper.variable(Some(frame), Root::Local(LocalId(0)), &SHOWN_BYTES);
        let locals: Vec<_> = calls
            .map(|frame| format!("n = {}", show(&n(frame).unwrap())))
            .collect();
        states.push(format!(
            "{at}: {} calls, {stack:?} {locals:?}",
            stepper.call_depth()
        ));
    }
    expect![[r#"
        0: 1 calls, ["Int(1)"] ["n = Int(1)"]
        5: 1 calls, ["Int(1)", "Int(1)"] ["n = Int(1)"]
        11: 2 calls, ["Bool(false)"] ["n = Int(0)", "n = Int(1)"]
        6: 1 calls, ["Int(1)", "Int(0)"] ["n = Int(1)"]
        14: 0 calls, ["Int(1)"] []"#]]
    .assert_eq(&states.join("\n"));
}

/// Enough code that `auto` does not compile the program at once.
fn padded(text: &str) -> Rc<Program> {
    Rc::new(assemble(&("const 0; pop\n".repeat(600) + text)).unwrap())
}

fn run_on(program: &Rc<Program>, engine: Engine) -> (String, bool) {
    let instance = Instance::new(program.clone()).unwrap();
    let console = Console::new(&instance, engine);
    let result = instance.call(
        FunctionId::TOP_LEVEL,
        &[],
        &console,
        console.options,
        |_, value| Ok(show(&value)),
    );
    let seen = console.text.take() + &result.unwrap_or_else(|error| error.to_string());
    assert_no_leak(&instance);
    (seen, instance.ran_natively())
}

#[test]
fn native_code_takes_over_whatever_becomes_hot() {
    let mut taken_over = 0;
    for mut random in seeds(10) {
        let program = padded(&generate::typed_program(&mut random));
        let (expected, _) = run_on(&program, Engine::Interpreter);
        for run in 0..if expected.len() < 1000 { 2100 } else { 0 } {
            let (seen, ran_natively) = run_on(&program, Engine::Auto);
            assert_eq!(seen, expected);
            assert!(run > 0 || !ran_natively);
            taken_over += usize::from(ran_natively);
        }
    }
    assert!(taken_over > 1000);
}

#[test]
fn a_loop_that_is_taken_over_keeps_its_frame_and_its_callers() {
    let text = |end: &str| {
        format!(
            r#"const "kept "; const 50000; call_function count; c_add string
            .function string count(int n); .local int i; .local int[] cells
            const 40000; new_array int[]; set cells; const "%d"
            again: get i; increment cells[] 1; increment i 1; get i; {end}; c_lt int; jump_if_true again
            get i; format 1; ret"#
        )
    };
    for (end, start) in [
        ("len cells", r#"String("kept 40000")"#),
        ("get n", "index 40000 is out of bounds"),
    ] {
        let program = padded(&text(end));
        let (expected, _) = run_on(&program, Engine::Interpreter);
        assert!(expected.starts_with(start), "{expected}");
        assert_eq!(run_on(&program, Engine::Auto), (expected, true));
    }
}

#[test]
fn a_value_that_would_swamp_the_host_is_refused() {
    let shared = ".struct S(double[100000] a); zero S[100000]";
    assert!(run(shared).starts_with("more than 2147483648 bytes in one value"));
}

#[test]
fn code_too_large_to_compile_is_refused_or_interpreted() {
    let fields: Vec<_> = (0..1000).map(|number| format!("int a{number}")).collect();
    let text = format!(
        ".struct S({}); .global S x; .global S y\n",
        fields.join(", ")
    );
    let program = padded(&(text + &"move x y\n".repeat(5000)));
    assert!(run_on(&program, Engine::Native).0.starts_with("more than"));
    assert_eq!(run_on(&program, Engine::Auto), ("Void".into(), false));
}

#[test]
fn a_frame_that_does_not_fit_the_stack_is_refused_or_interpreted() {
    // Every field is live across the call, so the frame holds them all.
    let fields: Vec<_> = (0..1000).map(|number| format!("long a{number}")).collect();
    let instance = instance(&format!(
        ".struct S({}); .global S x; .global S y; .global S z; .local int i
        again: get x; get y; get z; const \"\"; write; set x; set z; set y
        increment i 1; get i; const 2; c_lt int; jump_if_true again; get i",
        fields.join(", ")
    ));
    let run = |engine, stack_left| {
        let console = Console {
            stack_left,
            ..Console::new(&instance, engine)
        };
        console.call(0, &[]).map_err(|error| error.kind)
    };
    assert_eq!(run(Engine::Native, 1 << 20), Ok("Int(2)".into()));
    assert_eq!(run(Engine::Native, 1 << 10), Err(ErrorKind::Limit));
    assert_eq!(run(Engine::Auto, 1 << 10), Ok("Int(2)".into()));
}
