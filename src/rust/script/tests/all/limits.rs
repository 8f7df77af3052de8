//! Input past a limit is refused, and input just within one compiles.

use diagnostic::{ErrorKind, limits};

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

/// Each way to make a deep tree.
fn deep_scripts(depth: usize) -> Vec<String> {
    let value = |open, close| {
        format!(
            "int x, a[1]; int f(int n) {{ return n; }} x = {};",
            nest(open, "x", close, depth)
        )
    };
    let expressions = [
        ("(", ")"),
        ("- ", ""),
        ("", " + x"),
        ("", " / x"),
        ("x = ", ""),
        ("x ? x : ", ""),
        ("", " && x"),
        ("a[", "]"),
        ("f(", ")"),
        ("(int)", ""),
        ("", ", x"),
        ("{", "}"),
        ("x += ", ""),
    ];
    let statements = [
        ("{", "}"),
        ("if (x) ", ""),
        ("while (x) ", ""),
        ("switch (x) { default: ", "}"),
    ];
    let statement = |(open, close)| format!("int x; {}", nest(open, "x++;", close, depth));
    let constants = (0..depth / 2 + 1)
        .map(|n| format!("const int c{n} = c{};", n + 1))
        .collect::<String>();
    let constants = format!("{constants} const int c{} = 1;", depth / 2 + 1);
    (expressions
        .map(|(open, close)| value(open, close))
        .into_iter())
    .chain(statements.map(statement))
    .chain([constants])
    .collect()
}

#[track_caller]
fn assert_refused(code: &str) {
    let kind = crate::compile(code, true).err().map(|error| error.kind);
    assert_eq!(kind, Some(ErrorKind::Limit), "{code:.100}");
}

#[test]
fn nesting_is_limited() {
    deep_scripts(3 * limits::SCRIPT_NESTING.value)
        .iter()
        .for_each(|code| assert_refused(code));
    assert_refused(&nest("(", "1", ")", 1_000_000));
    assert_refused(&nest("namespace a { ", "", "}", 1000));
    assert_refused(
        &(1..1000).fold("struct S0 { int x; };".to_owned(), |code, n| {
            code + &format!("struct S{n} {{ S{} s; }};", n - 1)
        }),
    );
}

#[test]
fn nesting_near_the_limit_never_overflows_the_stack() {
    for code in deep_scripts(limits::SCRIPT_NESTING.value / 2 - 10) {
        assert!(crate::compile(&code, true).is_ok(), "{code:.100}");
    }
    for code in deep_scripts(limits::SCRIPT_NESTING.value - 10) {
        let result = crate::compile(&code, true);
        assert!(
            result
                .err()
                .is_none_or(|error| error.kind == ErrorKind::Limit),
            "{code:.100}"
        );
    }
}

#[test]
fn a_long_else_if_chain_is_not_nesting() {
    let arms: String = (0..20_000)
        .map(|n| format!("if (x == {n}) x++; else "))
        .collect();
    assert!(crate::compile(&format!("int x; {arms} x--;"), true).is_ok());
}

#[test]
fn runaway_macros_are_refused() {
    let doubling = |body: fn(usize) -> String| {
        (1..60)
            .map(|n| format!("#define M{n}{}\n", body(n - 1)))
            .collect::<String>()
    };
    assert_refused(&format!(
        "#define M0\n{} M59",
        doubling(|n| format!(" M{n} M{n}"))
    ));
    assert_refused(&format!(
        "#define J(x) x ## x\n#define M0(x) J(x)\n{} M59(a)",
        doubling(|n| format!("(x) M{n}(M{n}(x))"))
    ));
    assert_refused(&format!("#define F(x) x\n{}", nest("F(", "1", ")", 1000)));
}

#[test]
fn deep_nesting_is_refused_before_the_rest_is_read() {
    // The preprocessor would report this first, if it got so far.
    for deep in ["(".repeat(100_000), "x + ".repeat(100_000)] {
        assert_refused(&format!("{deep}\n#error unread"));
    }
}

#[test]
fn a_long_script_survives_being_parsed_in_part() {
    let code = "if (x < 0) { x = (x + 1) * 2; } ".repeat(20_000);
    assert!(crate::compile(&format!("int x; {code}"), false).is_ok());
}
