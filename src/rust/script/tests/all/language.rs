//! What scripts mean. Each case is a script and what it prints, or how it fails.

#[track_caller]
pub fn check(code: &str, expected: &str) {
    for run in crate::runs(code) {
        let failure = run
            .top_level()
            .err()
            .map(|error| format!("<{}>", error.message));
        let printed = run.console.take() + &failure.unwrap_or_default();
        assert_eq!(printed, expected, "{}", run.setting);
    }
}

/// Checks the value of an expression, as `format` shows it.
#[track_caller]
fn shows(format: &str, expression: &str, expected: &str) {
    check(&format!("print(\"{format}\", {expression});"), expected);
}

#[test]
fn literals() {
    shows(
        "%d %d %d %d %d",
        "0x1F, 017, 0b101, 1'000'000, 0",
        "31 15 5 1000000 0",
    );
    shows("%d %d %d %d", r"'a', '\n', '\x41', '\0'", "97 10 65 0");
    shows(
        "%d %d",
        "2147483647 + 1, 2147483648 + 1",
        "-2147483648 2147483649",
    );
    shows("%d %d", "1L << 40, 1ll << 33", "1099511627776 8589934592");
    shows(
        "%g %g %g %g %g",
        "1., .5, 1e3, 010.5, 0x1.8p1",
        "1 0.5 1000 10.5 3",
    );
    shows("%.10f %.10f", "0.1f, 0.1", "0.1000000015 0.1000000000");
    shows("%s", r#""a\tb" "\"\101\u00e9""#, "a\tb\"Aé");
}

#[test]
fn unsigned_literals_compute_as_in_cpp() {
    check(
        "int h = -5; long w = h * 0x9E3779B9; print_int(w);",
        "3907690339\n",
    );
    check(
        "int h = -1; print(\"%d %d\", (h ^ 0x80000000) >> 28, h < 1u);",
        "7 0",
    );
    check(
        "long x = -1; print(\"%d %d\", x & 0xFFFFFFFF, x < 1u);",
        "4294967295 1",
    );
    check(
        "long x = 3; x *= 0x9E3779B97F4A7C15; print_int(x >> 60);",
        "-3\n",
    );
    shows("%.0f", "0xFFFFFFFF + 0.0", "4294967295");
}

#[test]
fn what_cpp_leaves_open_is_defined() {
    check(
        "int m = INT_MIN, d = -1; print(\"%d %d\", m / d, m % d);",
        "-2147483648 0",
    );
    check(
        "int s = 33; print(\"%d %d\", 1 << s, (int)1e20);",
        "2 2147483647",
    );
    check(
        "int i = 1; print(\"%d %d %d\", i++, i + i++ + i, i);",
        "1 7 3",
    );
    check(
        "int f() { } f();",
        "<`f` reached its end without returning a value>",
    );
    check(
        "switch (1) { case 0: int x = 5; case 1: print_int(x); }",
        "0\n",
    );
    check(
        "int z = 0; print(\"a\"); 0 * (1 / z);",
        "a<integer division by zero>",
    );
    check(
        "int a[2]; int i = 2; a[i] - a[i];",
        "<index 2 is out of bounds for length 2>",
    );
}

#[test]
fn an_assignment_evaluates_its_value_first() {
    check(
        "int a[3]; int i = 0; a[i] = ++i; a[i++] += i; print(\"%d %d\", a[1], i);",
        "2 2",
    );
    check(
        "int x = 1; int f() { x = 10; return 2; } x += f(); print_int(x);",
        "12\n",
    );
    check(
        "int a[2]; int x; double d; d = x = a[1] = 2.9; print(\"%g\", d);",
        "2",
    );
}

#[test]
fn casts_and_commas() {
    shows(
        "%d %g %d",
        "int(2.9), static_cast<double>(1) / 2, (long)-2.5",
        "2 0.5 -2",
    );
    check(
        "typedef double real; print(\"%g %g\", (real)-1 / 2, real(1) / 4);",
        "-0.5 0.25",
    );
    check("int a = 1, b = (a++, a * 2); (void)a; print_int(b);", "4\n");
    check(
        "for (int i = 0, j = 3; i < j; i++, j--) print(\"%d%d \", i, j);",
        "03 12 ",
    );
    check(
        "auto x = 1 / 2.0f; long long int y = 1; print(\"%g %d\", x, y << 40 > 0);",
        "0.5 1",
    );
}

#[test]
fn names_may_be_used_before_their_definitions() {
    check(
        "print_int(f(make()));
         int f(Point p) { return p.x + scale * N; }
         Point make() { return {1, 2}; }
         struct Point { int x, y; };
         int scale = 10; const int N = M + 1; const int M = 2;",
        "31\n",
    );
    check(
        "bool odd(int); bool even(int n) { return n == 0 || odd(n - 1); }
           bool odd(int n) { return n != 0 && even(n - 1); } print_int(even(10));",
        "1\n",
    );
}

#[test]
fn what_is_declared_earlier_wins_as_in_cpp() {
    check(
        "int f() { return 1; } namespace a { int g() { return f(); } int f() { return 2; } }
           print_int(a::g());",
        "1\n",
    );
}

#[test]
fn namespaces() {
    check(
        "int x = 1; namespace a::b { int x = 2; int f(); } int a::b::f() { return x + ::x; }
         using namespace std; namespace c { using namespace a::b; int g() { return f(); } }
         { using a::b::x; print(\"%d %d %g\", x, c::g(), std::sqrt(4)); }",
        "2 3 2",
    );
}

#[test]
fn built_in_names_can_be_hidden() {
    check(
        "int a[3]; { int len = len(a); int string = 2; print_int((string) - len); }",
        "-1\n",
    );
    check(
        "print_int(max(1, 2, 3)); int max(int a, int b, int c) { return c; }",
        "3\n",
    );
}

#[test]
fn enums_statics_and_sizes() {
    check(
        "enum Suit { CLUB, HEART = 5, SPADE, }; Suit s = Suit::SPADE;
           switch (s) { case SPADE: print_int(s); }",
        "6\n",
    );
    check(
        "int f(int n) { static int calls, first = n; return ++calls + first; }
           f(10); print_int(f(20));",
        "12\n",
    );
    check(
        "typedef struct { bool b; double d; int i; } S; int a[] = {1, 2, 3};
           print(\"%d %d %d\", sizeof(S), sizeof a / sizeof a[0], sizeof(long));",
        "24 3 8",
    );
}

#[test]
fn structs_may_be_declared_as_in_c() {
    check(
        "struct P; typedef struct P P; struct P { int x; struct Q { int y; } q; } some[] = {{1}};
         struct P more[] = {{2, {3}}}; struct Q last(struct P all[]) { return all[0].q; }
         print(\"%d %d\", some[0].x, last(more).y);",
        "1 3",
    );
}

#[test]
fn initialiser_lists() {
    check(
        "int a[4] = {1, 2}; print(\"%d %d %d\", a[1], a[3], len(a));",
        "2 0 4",
    );
    check(
        "int m[][3] = {{1}, 4, 5, 6, 7}; print(\"%d %d %d\", len(m), len(m[0]), m[2][0]);",
        "3 3 7",
    );
    check(
        "int n = 3; double a[n] = {1.5}; print(\"%g %d\", a[0], len(a));",
        "1.5 3",
    );
    check(
        "struct V { int x, y; }; struct L { V ends[2]; string name; };
         L a = {1, 2, 3, 4, \"a\"}, b = {.name = \"b\"}, c = {{a.ends[1], V{5, 6}}};
         print(\"%d %s %d %d %d\", a.ends[1].x, b.name, c.ends[0].y, c.ends[1].x, ((V){7, 8}).y);",
        "3 b 4 5 8",
    );
    check(
        "for (int i = 0; i < 2; i++) { int a[40], x; print_int(a[3]++ + x++); }",
        "0\n0\n",
    );
}

#[test]
fn arrays_are_values() {
    check(
        "int[] bumped(int a[]) { a[0]++; return a; }
         int a[40] = {1}; int b[] = bumped(a); int c[] = b; c[0] = 9; a = bumped(bumped(a));
         print(\"%d %d %d %d\", a[0], b[0], c[0], bumped({5, 6})[0]);",
        "3 2 9 6",
    );
    check(
        "int g[40]; int f(int a[]) { g[0] = 5; return a[0]; } print_int(f(g));",
        "0\n",
    );
    check(
        "struct S { int v[]; }; S a = {{1, 2}}; S b = a; b.v[0] = 7; print_int(a.v[0]);",
        "1\n",
    );
    check(
        "int b[] = {1}; int a[2]; a = b;",
        "<an array of length 1 does not fit `int[2]`>",
    );
    check(
        "int m[2][3]; int c = 3; m[0][c] = 1;",
        "<column index 3 is out of bounds for 3 columns>",
    );
}

#[test]
fn a_row_is_an_array() {
    check(
        "int dot(int a[], int b[2]) { return a[0] * b[0] + a[1] * b[1]; }
         int m[3][2] = {{1, 2}, {3, 4}}, i = 0;
         int first[] = m[i++];
         m[2] = m[i]; m[0] = {5, 6};
         print(\"%d %d\", 100 + dot(first, m[2]), m[0][1]);",
        "111 6",
    );
    check(
        "int m[2][2]; m[0] = {1, 2, 3};",
        "<this array does not have the length of the row>",
    );
    check(
        "int m[2][2]; int r[] = m[2];",
        "<row index 2 is out of bounds for 2 rows>",
    );
}

#[test]
fn strings() {
    check(
        "string s = \"ab\"; s += s; s = s + \"c\" + to_string(1); string r;
         for (int i = s.size() - 1; i >= 0; i--) r += s[i];
         print(\"%s %d %d %s\", r, r < s, len(\"é\"), format(\"%03d\", 7));",
        "1cbaba 1 2 007",
    );
    check(
        "string e = \"é\", s; s += e[0];",
        "<only an ASCII character can be joined to a string>",
    );
}

#[test]
fn a_value_is_handed_over_only_when_nothing_can_see_it() {
    check(
        "string s = \"a\"; string peek() { return s; } string far() { return peek(); }
         void grow(int n) { s = s + to_string(n) + \"-\"; s = s + far(); }
         grow(1); s = s + far(); print(s);",
        "a1-a1-a1-a1-",
    );
    check(
        "struct B { string s[2]; }; B b; int i = 0;
         b.s[i++] += 'x'; b.s[0] += b.s[0]; B c = b; b.s[0] += \"y\"; print(b.s[0] + c.s[0]);",
        "xxyxx",
    );
    check(
        "int f(int n) {
           int a[40], sum = 0;
           for (int i = 0; i < n; i++) { int b[] = a; a[0]++; sum += b[0]; sum += b[0]; a[0]++; }
           return sum;
         }
         print_int(f(3));",
        "12\n",
    );
}

#[test]
fn an_error_never_loses_a_global() {
    let code = "string s = \"kept\", parts[1]; int size() { return len(s); }
                void add(int i) { s = s + parts[i]; } void append(int i) { s += parts[i]; }";
    for run in crate::runs(code) {
        run.top_level().unwrap();
        assert!(run.call("add", &[1]).is_err() && run.call("append", &[1]).is_err());
        assert_eq!(run.call("size", &[]), Ok(Some(machine::Scalar::Int(4))));
    }
}

#[test]
fn maths_picks_its_type_as_cpp_does() {
    shows(
        "%.9f %.9f %.9f",
        "sqrt(2.0f), sqrt(2), sqrtf(2)",
        "1.414213538 1.414213562 1.414213538",
    );
    shows(
        "%d %g %d %g",
        "abs(-3), abs(-2.5), lround(2.5), max(1, 2.5)",
        "3 2.5 3 2.5",
    );
    shows(
        "%d%d%d%d",
        "isnan(NAN), isinf(-HUGE_VAL), isfinite(NAN), signbit(-0.0)",
        "1101",
    );
    shows("%g %g", "min(1.0, 0.0 / 0.0), max(0.0 / 0.0, 1.0)", "1 nan");
    shows(
        "%g %g %g",
        "ldexp(3, 4), ldexp(0x1p1000, -2074), ldexp(1.0f, 200)",
        "48 4.94066e-324 inf",
    );
    check("assert(1 < 2); assert(2 < 1);", "<assertion failed>");
}

#[test]
fn macros() {
    check(
        "#define QUOTE(x) #x
         #define EXPAND(x) QUOTE(x)
         #define JOIN(a, b) a ## b
         #define SAY(format, ...) print(format, ## __VA_ARGS__)
         int JOIN(x, 1) = JOIN(, 4) + JOIN(1, 0);
         #define x1 (x1 + 1)
         SAY(QUOTE(a  +  \"b\\n\")); SAY(\" %s %d\", EXPAND(__LINE__), x1);",
        "a + \"b\\n\" 7 15",
    );
    check(
        "#include <math.h>
         #define LEVEL 2
         #if LEVEL > 2 || defined(MISSING)
         it's not even 'code
         #elif defined LEVEL && (1 << 40) > UNKNOWN
         print(\"second\");
         #else
         #error no
         #endif
         #undef LEVEL
         #ifndef LEVEL
         print(\" gone\"); // \\
         print(\"comment\");
         #endif",
        "second gone",
    );
}

#[test]
fn saved_files_compile_like_clean_ones() {
    check(
        "\u{feff}#define A 1 + \\\r\n 2\r\n\r\n\tint größe = A;\r\nprint_int(größe);",
        "3\n",
    );
}
