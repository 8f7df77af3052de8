//! The messages for scripts that cannot be compiled.

use diagnostic::Error;
use expect_test::{Expect, expect};

fn refusal(code: &str) -> Error {
    crate::compile(code, true)
        .err()
        .unwrap_or_else(|| panic!("this compiled: {code}"))
}

/// Each line of `scripts` is a script. Shows every error in each.
fn check(scripts: &str, expected: Expect) {
    let mut shown = String::new();
    for code in scripts
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let first = refusal(&code.replace('¶', "\n"));
        shown += &format!("{code}\n");
        for error in std::iter::once(&first).chain(&first.others) {
            let (kind, place) = (error.kind.word(), error.location.as_ref().unwrap());
            let notes: String = error
                .notes
                .iter()
                .map(|note| format!(" ({note})"))
                .collect();
            shown += &format!(
                "    {kind} {}:{} {}{notes}\n",
                place.line, place.column, error.message
            );
        }
    }
    expected.assert_eq(&shown);
}

#[test]
fn references_and_the_library() {
    check(
        r#"void f(int &x) { } const int c = 1; long w; f(1);¶f(c);¶f(w);
        int &r;¶int &f();¶struct S { int &x; };
        void f(int &x); void f(int x) { }
        void add(int (&a)[]) { a.push_back(1); } int a[3]; add(a);
        struct S { int n; }; S a[2]; int n; sort(a);¶sort(n);¶sort(a, sqrt);¶swap(n, a);
        string s; s.sbstr(1);¶s.substr(1, 2, 3);¶s.begin();¶s = s + 65;
        char a[3];¶struct S { char c; };
        char *s;
        void f() { extern int n; }
        #include <time.h>¶#include <cctype>¶#include <vector>¶#include <iostream>"#,
        expect![[r#"
            void f(int &x) { } const int c = 1; long w; f(1);¶f(c);¶f(w);
                type 1:47 only a variable, an element or a field can be changed
                type 2:3 this is `const`, so it cannot be changed
                type 3:3 a reference to `int` cannot refer to `long`
            int &r;¶int &f();¶struct S { int &x; };
                type 1:6 a reference needs something to refer to, and cannot be `static`
                type 2:1 only a parameter or a variable can be a reference
                type 3:12 only a parameter or a variable can be a reference
            void f(int &x); void f(int x) { }
                type 1:6 this prototype differs from the definition of `f`
            void add(int (&a)[]) { a.push_back(1); } int a[3]; add(a);
                type 1:24 `int[3]` cannot change its length (a 1-D array that is declared with `[]` can)
            struct S { int n; }; S a[2]; int n; sort(a);¶sort(n);¶sort(a, sqrt);¶swap(n, a);
                type 1:37 to sort `S`s, give a function that compares two: `sort(a, before)`
                type 2:6 expected an array or a string, not `int`
                type 3:9 `sqrt` is a function, not a value
                type 4:1 `swap` cannot take `int` and `S[2]`
            string s; s.sbstr(1);¶s.substr(1, 2, 3);¶s.begin();¶s = s + 65;
                type 1:13 `string` has no method `sbstr` (did you mean `substr`?)
                type 2:1 `substr` takes 0 to 2 arguments, not 3
                type 3:3 `string` has no method `begin` (only sort() and reverse() take positions: use an index)
                type 4:5 `+` cannot take `string` and `int` (to_string(x) gives a number's digits, and (char)x its character)
            char a[3];¶struct S { char c; };
                type 1:1 scripts have no arrays of `char`: use a `string`, or an array of `int`
                type 2:12 a field cannot be a `char`: use `int` or `string`
            char *s;
                syntax 1:6 scripts have no `char *`: use `string` or `const char *`
            void f() { extern int n; }
                type 1:23 no global `n` goes with this `extern`: declare one outside any block
            #include <time.h>¶#include <cctype>¶#include <vector>¶#include <iostream>
                syntax 3:10 scripts have no `<vector>` (use an array: `int a[];` has `push_back`, `pop_back`, `back` and `size`)
                syntax 4:10 scripts have no `<iostream>` (write with `print(format, ...)`)
        "#]],
    );
}

#[test]
fn several_errors_are_shown_on_the_users_own_lines() {
    let code = "#define TWICE(x) (2 * x + ofset)\nint offset;\nint a = TWICE(1);\nstring s = a;";
    expect![[r#"
        unknown name `ofset` (line 3, column 9)
        3 | int a = TWICE(1);
          |         ^^^^^
        did you mean `offset`?

        cannot convert `int` to `string` (line 4, column 12)
        4 | string s = a;
          |            ^
        to_string(x) gives a number's digits, and (char)x its character"#]]
    .assert_eq(&refusal(code).to_string());
}

#[test]
fn syntax() {
    check(
        r#"int a = 1¶int b = ;¶int c = (1 + 2;¶int d = 4;
        int f() { if (1 { return 1; } return 2 +; }¶int g( { }
        for (int i = 0; i < ; i++) { x; }¶else { }
        int f() { return 1;
        struct P { int x }¶int y;
        string s = "open;¶int c = 'ab';
        int a = 09, b;¶long c = 99999999999999999999;¶double d = 1.5.2;
        print(“hi”);¶string s = "\q";¶/* open
        break; continue; case 1: ; void f() { void g() { } }"#,
        expect![[r#"
            int a = 1¶int b = ;¶int c = (1 + 2;¶int d = 4;
                syntax 1:10 expected `;`
                syntax 2:9 expected an expression, found `;`
                syntax 3:15 expected `)`, found `;`
            int f() { if (1 { return 1; } return 2 +; }¶int g( { }
                syntax 1:17 expected `)`, found `{`
                syntax 1:41 expected an expression, found `;`
                syntax 2:8 expected a type, found `{`
            for (int i = 0; i < ; i++) { x; }¶else { }
                syntax 1:21 expected an expression, found `;`
            int f() { return 1;
                syntax 1:9 this `{` has no closing `}`
            struct P { int x }¶int y;
                syntax 1:17 expected `;`
                syntax 1:19 expected `;`
            string s = "open;¶int c = 'ab';
                syntax 1:12 this string has no closing quote
            int a = 09, b;¶long c = 99999999999999999999;¶double d = 1.5.2;
                syntax 1:9 `09` is not a valid number
                syntax 2:10 `99999999999999999999` is too large for a `long`
                syntax 3:12 `1.5.2` is not a valid number
            print(“hi”);¶string s = "\q";¶/* open
                syntax 1:7 unexpected curly quote U+201C (use a straight quote, ")
                syntax 2:12 invalid escape `\q`
                syntax 3:1 this comment has no closing `*/`
            break; continue; case 1: ; void f() { void g() { } }
                syntax 1:1 `break` is outside any loop or switch
                syntax 1:8 `continue` is outside any loop
                syntax 1:18 a case label must be directly inside a switch
                syntax 1:44 a function cannot be defined inside a block
        "#]],
    );
}

#[test]
fn preprocessor() {
    check(
        r#"#defin A 1¶#endif¶#if 1 +¶#endif¶#ifdef¶#endif¶#if 1
        #define F(a, b) a¶F(1);¶#error stop "here"
        #define F(a, a) a¶#define G(x) #y¶#define H ##
        #define J(a, b) a ## b¶J(+, /)
        #include "no such file.h"¶#include nothing
        #if 1 / 0¶#else¶#else¶#endif
        #define LOOP LOOP + 1¶int x = LOOP;"#,
        expect![[r##"
            #defin A 1¶#endif¶#if 1 +¶#endif¶#ifdef¶#endif¶#if 1
                syntax 1:2 unknown directive `#defin` (did you mean `define`?)
                syntax 2:2 `#endif` without `#if`
                syntax 3:7 expected an expression, but the text ends
                syntax 5:2 expected the name of a macro
                syntax 7:2 this conditional has no `#endif`
            #define F(a, b) a¶F(1);¶#error stop "here"
                syntax 2:1 the macro `F` takes 2 arguments, not 1
                syntax 3:2 #error stop "here"
            #define F(a, a) a¶#define G(x) #y¶#define H ##
                syntax 1:14 two parameters are called `a`
                syntax 2:14 expected a parameter after `#`
                syntax 3:11 `##` needs a token on each side
            #define J(a, b) a ## b¶J(+, /)
                syntax 2:1 pasting `+` and `/` does not give one token
            #include "no such file.h"¶#include nothing
                syntax 1:10 cannot find the file `no such file.h`
                syntax 2:2 expected a file name in quotes
            #if 1 / 0¶#else¶#else¶#endif
                syntax 1:5 this condition has no value
                syntax 3:2 `#else` after `#else`
            #define LOOP LOOP + 1¶int x = LOOP;
                limit 2:9 the macro `LOOP` expands to itself without end
        "##]],
    );
}

#[test]
fn types() {
    check(
        r#"int count; cuont = 1; int x = "a"; x = sqr(2.0); double d = 1.5 % 2;
        int f(int a) { return; } f(); f("a"); f = 1; void g() { return 1; } int v = g();
        const int N = 1; N = 2; const int a[] = {1}; a[0]++; 1 = 2; { const int M; }
        struct P { int x; }; P p = {1, 2}; p.y; p + p; if (p) { } p[0]; p.x();
        struct A { B b; }; struct B { A a; };
        int m[2][2]; m[0] = 1; m[0.5][0]; int c[2][2][2]; int n[-1]; int k[3] = m;
        int x; double x; { int y, y; } int z = z; void v;
        switch (1.5) { case 1: case 1: default: default: ; } int n; switch (n) { case n: ; }
        print("%d", 1.5); print("%d %d", 1); print(1); string s = "a" + 1; s[0] = 'b';
        int f(int); double f(int a) { return a; } int g(); g(); a::b(); delete 1; new P();"#,
        expect![[r#"
            int count; cuont = 1; int x = "a"; x = sqr(2.0); double d = 1.5 % 2;
                type 1:12 unknown name `cuont` (did you mean `count`?)
                type 1:31 cannot convert `string` to `int`
                type 1:40 unknown name `sqr` (did you mean `sqrt`?)
                type 1:61 `%` cannot take `double` and `int` (use fmod(a, b))
            int f(int a) { return; } f(); f("a"); f = 1; void g() { return 1; } int v = g();
                type 1:16 this function must return `int`
                type 1:26 `f` takes 1 argument, not 0
                type 1:33 cannot convert `string` to `int`
                type 1:39 `f` is a function, not a value
                type 1:64 a `void` function cannot return a value
                type 1:77 this is `void`, so it has no value
            const int N = 1; N = 2; const int a[] = {1}; a[0]++; 1 = 2; { const int M; }
                type 1:18 this is `const`, so it cannot be changed
                type 1:46 this is `const`, so it cannot be changed
                type 1:54 only a variable, an element or a field can be changed
                type 1:73 the constant `M` needs a value
            struct P { int x; }; P p = {1, 2}; p.y; p + p; if (p) { } p[0]; p.x();
                type 1:32 too many values for `P`
                type 1:38 `P` has no field `y`
                type 1:41 `+` cannot take `P` and `P`
                type 1:52 `P` cannot be a condition
                type 1:59 `P` cannot be indexed
                type 1:67 `P` has no method `x`
            struct A { B b; }; struct B { A a; };
                type 1:31 `A` is used in its own definition
            int m[2][2]; m[0] = 1; m[0.5][0]; int c[2][2][2]; int n[-1]; int k[3] = m;
                type 1:21 cannot convert `int` to `int[]`
                type 1:26 an index must be an integer, not `double`
                type 1:35 an array has one or two dimensions (for more, use an array of structs that hold arrays)
                type 1:57 an array's size cannot be negative
                type 1:73 cannot convert `int[2][2]` to `int[3]`
            int x; double x; { int y, y; } int z = z; void v;
                type 1:15 `x` is already defined
                type 1:27 `y` is already declared in this block
                type 1:40 `z` is used in its own definition
                type 1:43 only a function can be `void`
            switch (1.5) { case 1: case 1: default: default: ; } int n; switch (n) { case n: ; }
                type 1:9 the value in a switch must be an integer, not `double`
                type 1:24 this switch already has a case for 1
                type 1:41 this switch already has a default
                type 1:79 a case label must be a constant
            print("%d", 1.5); print("%d %d", 1); print(1); string s = "a" + 1; s[0] = 'b';
                type 1:7 `%d` in the format takes an int, a long or a bool, not a double
                type 1:25 the format takes 2 arguments, not 1
                type 1:44 cannot convert `int` to `string` (to_string(x) gives a number's digits, and (char)x its character)
                type 1:59 `+` cannot take `string` and `int` (to_string(x) gives a number's digits, and (char)x its character)
            int f(int); double f(int a) { return a; } int g(); g(); a::b(); delete 1; new P();
                type 1:5 this prototype differs from the definition of `f`
                type 1:52 `g` is declared, but neither defined nor linked
                type 1:57 unknown namespace `a`
                type 1:72 `delete` needs an object, not `int`
                type 1:79 unknown name `P`
        "#]],
    );
}

#[test]
fn what_c_has_and_scripts_do_not() {
    check(
        r#"unsigned int u;¶char c;¶short s;¶long double d;¶union U { int a; };
        int *p; size_t n; int r = rand(); long z = 0xFFFFFFFFFFFFFFFF >> 1;
        void f(int &x) { }¶int y = *p;¶goto end;¶end: ;¶void g(int, ...);
        class A { };¶template <class T> T f();¶vector<int> v;¶for (int x : v) { }
        int f(int a) { return 1; } int f(double a) { return 2; } int g(int a = 1) { return a; }
        struct S { int f() { return 1; } };¶int a = new int[3];¶enum class E { A };"#,
        expect![[r#"
            unsigned int u;¶char c;¶short s;¶long double d;¶union U { int a; };
                syntax 1:1 scripts have no unsigned types: use `int` or `long`
                syntax 3:1 scripts have no `short`: use `int`
                syntax 4:6 scripts have no `long double`: use `double`
                syntax 5:1 scripts have no unions: use a struct
            int *p; size_t n; int r = rand(); long z = 0xFFFFFFFFFFFFFFFF >> 1;
                type 1:1 scripts have no pointers: an array is written `double x[]`
                type 1:9 unknown name `size_t` (scripts have no unsigned types: use `int` or `long`)
                type 1:27 unknown name `rand` (a script reaches only what is linked: see link_function())
                type 1:44 a literal makes this an `unsigned long`, which scripts do not have (cast the literal to `long`)
            void f(int &x) { }¶int y = *p;¶goto end;¶end: ;¶void g(int, ...);
                syntax 2:9 expected an expression: scripts have no pointers
                syntax 3:1 scripts have no `goto`: use `break`, `continue` or `return`
                syntax 4:1 scripts have no labels or `goto`
                syntax 5:13 a function takes a fixed number of arguments
            class A { };¶template <class T> T f();¶vector<int> v;¶for (int x : v) { }
                syntax 1:1 scripts cannot define classes: use a struct, or link one with link_class()
                syntax 2:1 scripts have no templates
                syntax 3:7 scripts have no templates: an array is written `double x[n]`
                syntax 4:12 scripts have no range `for`: count up to `len(a)`
            int f(int a) { return 1; } int f(double a) { return 2; } int g(int a = 1) { return a; }
                type 1:32 `f` is already defined (scripts have no overloading: give each function its own name)
                type 1:72 scripts have no default arguments
            struct S { int f() { return 1; } };¶int a = new int[3];¶enum class E { A };
                syntax 1:16 a struct has no methods: write a function that takes it
                syntax 2:13 `new` makes linked objects: an array is written `double x[n]`
                syntax 3:6 scripts have no scoped enums: use a plain `enum`
        "#]],
    );
}

#[test]
fn damaged_scripts_never_panic() {
    let code = include_str!("../../../../../tests/testthat/scripts/namespaces.fvm").to_owned()
        + include_str!("../../../../../tests/testthat/scripts/macros.fvm")
            .replace("run", "other")
            .replace("mix", "mux")
            .as_str();
    let pieces: Vec<_> = code
        .split_inclusive([' ', '(', ')', ';', '[', '\n'])
        .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut pieces = pieces.clone();
        let (at, from) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        pieces[at] = if rng.bool() { "" } else { pieces[from] };
        let damaged = pieces.concat();
        if let Err(error) = crate::compile(&damaged, true) {
            let is_located = error.location.is_some() && !error.message.is_empty();
            assert!(
                is_located && error.kind.word() != "verify",
                "{error}\n{damaged}"
            );
        }
    }
}
