//! The IR of small functions, built from a world that is not R.

use std::cell::RefCell;

use expect_test::{Expect, expect};
use gnur::{Builder, ConstId, Instr, Label};
use rir::{Bytecode, Input, Kind, Object, Source, Target, build, match_arguments};

#[derive(Clone, PartialEq)]
enum Node {
    Symbol(&'static str),
    Constant(&'static str),
    /// A call, or a list of formals.
    Cells(Vec<(Option<Object>, Object)>),
    Bytecode(Vec<i32>, Vec<Object>),
}

/// Equal nodes are one object.
#[derive(Default)]
struct World(RefCell<Vec<Node>>);

impl World {
    fn add(&self, node: Node) -> Object {
        let mut nodes = self.0.borrow_mut();
        let known = nodes.iter().position(|other| *other == node);
        Object(known.unwrap_or_else(|| {
            nodes.push(node);
            nodes.len() - 1
        }))
    }

    fn node(&self, object: Object) -> Node {
        self.0.borrow()[object.0].clone()
    }

    fn call(&self, function: &str, arguments: &[Object]) -> Object {
        let parts = [self.symbol(function)]
            .into_iter()
            .chain(arguments.iter().copied());
        self.add(Node::Cells(parts.map(|part| (None, part)).collect()))
    }

    /// The names are its constants, from 0.
    fn code(
        &self,
        names: &[&str],
        others: &[Object],
        write: impl FnOnce(&mut Builder) -> Vec<Instr<Label>>,
    ) -> Object {
        let mut builder = Builder::default();
        for instr in write(&mut builder) {
            builder.emit(instr);
        }
        let constants = names
            .iter()
            .map(|name| self.symbol(name))
            .chain(others.iter().copied());
        self.add(Node::Bytecode(builder.finish(), constants.collect()))
    }

    fn closure(&self, parameters: &[&str], body: Object) -> Input {
        let formals = parameters
            .iter()
            .map(|name| (Some(self.symbol(name)), self.symbol("")));
        Input::Closure {
            formals: self.add(Node::Cells(formals.collect())),
            body,
            has_shortcut: false,
        }
    }

    fn check(&self, input: Input, expected: Expect) {
        expected.assert_eq(&build(self, input).expect("it is sound").to_string());
    }
}

impl Source for World {
    fn kind(&self, object: Object) -> Kind {
        match self.node(object) {
            Node::Symbol(_) => Kind::Symbol,
            Node::Constant(_) => Kind::Constant,
            Node::Cells(_) => Kind::Call,
            Node::Bytecode(..) => Kind::Bytecode,
        }
    }

    fn name(&self, symbol: Object) -> &str {
        if let Node::Symbol(name) = self.node(symbol) {
            name
        } else {
            "?"
        }
    }

    fn cells(&self, list: Object) -> Vec<(Option<Object>, Object)> {
        if let Node::Cells(cells) = self.node(list) {
            cells
        } else {
            Vec::new()
        }
    }

    fn integers(&self, _: Object) -> &[i32] {
        &[]
    }

    fn as_symbol(&self, string: Object) -> Option<Object> {
        if let Node::Constant(text) = self.node(string) {
            Some(self.symbol(text))
        } else {
            None
        }
    }

    fn as_count(&self, object: Object) -> Option<u32> {
        self.name(self.as_symbol(object)?).parse().ok()
    }

    fn tail_as_call(&self, call: Object, skipped: usize) -> Object {
        self.add(Node::Cells(self.cells(call).split_off(skipped)))
    }

    fn bytecode(&self, object: Object) -> Option<Bytecode> {
        let Node::Bytecode(words, constants) = self.node(object) else {
            return None;
        };
        Some(Bytecode {
            code: gnur::Code::decode(&words).ok()?,
            constants,
            expressions: None,
            references: None,
        })
    }

    fn symbol(&self, name: &str) -> Object {
        self.add(Node::Symbol(name.to_owned().leak()))
    }

    fn null(&self) -> Object {
        self.add(Node::Constant("NULL"))
    }

    fn logical(&self, truth: bool) -> Object {
        self.add(Node::Constant(if truth { "TRUE" } else { "FALSE" }))
    }

    fn mapping_call(&self) -> Object {
        let element = self.call("[[", &[self.symbol("X"), self.symbol("i")]);
        self.call("FUN", &[element, self.symbol("...")])
    }

    fn is_strict_internal(&self, name: Object) -> bool {
        self.name(name) == "sprintf"
    }

    fn is_builtin(&self, name: Object) -> bool {
        self.name(name) == "sqrt"
    }

    fn has_checkpoint(&self, _: Object) -> bool {
        false
    }
}

const FIRST: ConstId = ConstId(0);
const SECOND: ConstId = ConstId(1);
const THIRD: ConstId = ConstId(2);

#[test]
fn a_parameter_is_forced_once_and_then_read_in_place() {
    let world = World::default();
    let x = Instr::GetVar { name: FIRST };
    let body = world.code(&["x"], &[], |_| {
        vec![x, x, Instr::Mul { call: FIRST }, Instr::Return]
    });
    world.check(
        world.closure(&["x"], body),
        expect![[r#"
            0  Load { to: s8, variable: s7, keeps_missing: false }
            1  Multiply { to: s8, a: s8, b: &s7 }
            2  Return { from: s8, is_visible: Some(true) }
        "#]],
    );
}

#[test]
fn a_promise_is_a_thunk_in_its_callers_frame() {
    let world = World::default();
    let promise = world.code(&["x"], &[], |_| {
        vec![Instr::GetVar { name: FIRST }, Instr::Return]
    });
    let body = world.code(&["g", "x"], &[promise], |_| {
        vec![
            Instr::GetFun { name: FIRST },
            Instr::MakeProm { code: THIRD },
            Instr::Call { call: SECOND },
            Instr::Return,
        ]
    });
    let function = build(&world, world.closure(&["x"], body)).expect("it is sound");
    assert_eq!(
        function.thunks[0].variable,
        function.variable(world.symbol("x"))
    );
    assert!(!function.may_return_argument());
    expect![[r#"
        0  Function { to: s8, name: 0, variable: s0 }
        1  Call { to: s8, function: s8, call: 0 } [Thunk(0)]
        2  Return { from: s8, is_visible: None }
        thunk 0:
        3  Visible(true)
        4  Load { to: s9, variable: s7, keeps_missing: false }
        5  EndThunk { from: s9, is_visible: None }
    "#]]
    .assert_eq(&function.to_string());
}

#[test]
fn a_loop_has_a_checkpoint_at_its_header() {
    let world = World::default();
    let body = world.code(&["more"], &[], |builder| {
        let (header, end) = (builder.label(), builder.label());
        builder.bind(header);
        builder.emit(Instr::GetVar { name: FIRST });
        builder.emit(Instr::BrIfNot {
            call: FIRST,
            target: end,
        });
        builder.emit(Instr::Goto { target: header });
        builder.bind(end);
        vec![Instr::LdNull, Instr::Invisible, Instr::Return]
    });
    world.check(
        Input::Code(body),
        expect![[r#"
            0  Checkpoint { index: 0, target: 2 }
            1  Return { from: s7, is_visible: None }
            2  Lookup { to: s7, name: 0, keeps_missing: false }
            3  JumpUnless { test: s7, target: 5 }
            4  Jump { target: 0 }
            5  Return { from: k0, is_visible: Some(false) }
        "#]],
    );
}

#[test]
fn an_expression_assumes_nothing_of_a_functions_name() {
    let world = World::default();
    let call = world.call("if", &[world.symbol("a"), world.logical(true)]);
    world.check(
        Input::Code(call),
        expect![[r#"
            0  GuardBase { to: s7, name: 0, variable: s0, target: 8 }
            1  Lookup { to: s7, name: 1, keeps_missing: false }
            2  JumpUnless { test: s7, target: 6 }
            3  Return { from: k0, is_visible: Some(true) }
            4  Return { from: k0, is_visible: None }
            5  Return { from: s7, is_visible: None }
            6  Return { from: k1, is_visible: Some(false) }
            7  Return { from: k1, is_visible: None }
            8  Return { from: s7, is_visible: None }
        "#]],
    );
}

#[test]
fn an_argument_that_is_the_result_is_noticed() {
    let world = World::default();
    let body = world.code(&["x"], &[], |_| {
        vec![Instr::GetVar { name: FIRST }, Instr::Return]
    });
    let function = build(&world, world.closure(&["x"], body)).expect("it is sound");
    assert!(function.may_return_argument());
}

#[test]
fn unsound_or_deep_code_is_refused() {
    let world = World::default();
    let underflow = world.code(&[], &[], |_| vec![Instr::Pop, Instr::Return]);
    assert!(build(&world, Input::Code(underflow)).is_none());
    let deep = (0..200).fold(world.null(), |inner, _| world.call("f", &[inner]));
    assert!(build(&world, Input::Code(deep)).is_none());
}

#[test]
fn arguments_match_exactly_then_partly_then_in_order() {
    use Target::{Dots, Parameter, Partial};
    let parameters = ["first", "fine", "...", "last"].map(str::as_bytes);
    let matched = |names: &[&str]| {
        match_arguments(
            &parameters,
            &names.iter().map(|name| name.as_bytes()).collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        matched(&["", "fir", "", "last", "la"]),
        Some(vec![Parameter(1), Partial(0), Dots, Parameter(3), Dots])
    );
    assert_eq!(
        matched(&["fi", "fine"]),
        Some(vec![Partial(0), Parameter(1)])
    );
    assert_eq!(matched(&["fi"]), None);
    assert_eq!(matched(&["last", "last"]), None);
    assert_eq!(match_arguments(&parameters[..1], &[b"", b""]), None);
}
