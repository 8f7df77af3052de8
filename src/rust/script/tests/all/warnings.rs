//! Stores that are lost in a function's own copy of its argument.

use diagnostic::Source;

fn warning_count(code: &str) -> usize {
    let source = Source::new(
        None,
        format!("struct S {{ int n; int d[4]; }}; int g; {code}"),
    );
    script::compile(vec![source], &[], true)
        .unwrap()
        .warnings
        .len()
}

#[test]
fn a_lost_store_is_reported_once() {
    for code in [
        "void f(int a[], int n) { for (int i = 0; i < len(a); i++) a[i] = i; }",
        "void f(S s) { s.n++; g++; }",
        "int f(double m[][]) { double old = m[0][0]; m[0][0] = 1; return old; }",
        "void f(int a[]) { for (int i = 1; i < 9; i++) a[i] += a[i - 1]; print(\"done\"); }",
        "void f(int a[]) { for (int i = 1; i < 9; i++) if (a[i] < a[0]) swap(a[0], a[i]); }",
        "void f(int a[]) { a.push_back(1); }",
        "void f(int a[]) { sort(a); }",
        "int p(int a[]) { a[0] = a[1]; return a[0]; } void f(int a[]) { p(a); }",
        "void f(int a[], int &n) { a[0] = n; } int a[2]; f(a, g);",
    ] {
        assert_eq!(warning_count(code), 1, "{code}");
    }
}

#[test]
fn a_store_that_is_used_is_not() {
    for code in [
        "int[] f(int a[]) { a[0] = 1; return a; }",
        "int f(int a[]) { a.push_back(1); return len(a); }",
        "S f(S s) { s.n++; return s; }",
        "void f(int (&a)[], S &s) { a[0] = 1; s.n = 2; }",
        "double median(double x[]) { sort(x); return x[len(x) / 2]; }",
        "void f(int a[]) { for (int i = 0; i < 9; i++) { g += a[0]; a[0] = i; } }",
        "void f(int a[]) { a[0] = 1; print_int(a[0]); }",
        "int f(S s) { return s.d[--s.n]; }",
        "void f(int n, string s) { n = 1; s += \"a\"; }",
    ] {
        assert_eq!(warning_count(code), 0, "{code}");
    }
}
