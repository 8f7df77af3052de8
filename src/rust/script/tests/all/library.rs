//! The built-in functions on characters, strings and arrays.

use crate::gpp::agrees;
use crate::language::check;

#[test]
fn an_array_that_grows_again_gets_zeros() {
    agrees(&[r#"void run() {
        LIST(int, a); LIST(double, b); LIST(string, c);
        for (int n = 1; n < 100000; n *= 3) {
            a.resize(n); b.resize(n); c.resize(n);
            long sum = 0;
            for (int i = 0; i < n; i++) { sum += a[i] + (long)b[i] + c[i].size(); a[i] = b[i] = i; c[i] = "x"; }
            a.resize(n / 2); b.pop_back(); b.resize(n); c.resize(n / 3);
            printf("%ld ", sum);
        }
    }"#]);
}

#[test]
fn the_library_agrees_with_gpp() {
    agrees(&[
        r#"void run() { for (int c = -1; c < 256; c++)
            printf("%d%d%d%d%d%d%d%d%d%d%d%d %d %d,", !!isdigit(c), !!isalpha(c), !!isalnum(c),
                !!isupper(c), !!islower(c), !!isspace(c), !!isblank(c), !!ispunct(c), !!isprint(c),
                !!isgraph(c), !!iscntrl(c), !!isxdigit(c), toupper(c), tolower(c)); }"#,
        r#"void run() {
            string s = "banana é";
            for (int i = 0; i < 11; i++)
                printf("%d %d %d %d %d,", (int)s.find("an", i), (int)s.rfind("an", i),
                    (int)s.find('a', i), (int)s.find("", i), (int)s.rfind("", i));
            printf("%s|%s|%s|%s|", s.substr(2).c_str(), s.substr(1, 3).c_str(), s.substr(9).c_str(),
                s.substr(7, 100).c_str());
            printf("%d %d %d %d", s.find("x") == string::npos, s.empty(), (int)s.rfind('a'), s[7]);
        }"#,
        r#"const char *texts[] = {"12", " \t-7x", "+3.9", "1e3", "0x1F", "2147483647", "-.5e-1", "inf", "x", ""};
        void run() {
            for (int i = 0; i < 10; i++) printf("%d %ld %g,", atoi(texts[i]), atol(texts[i]), atof(texts[i]));
            for (int i = 0; i < 6; i++) printf("%d %a %a,", stoi(texts[i]), stod(texts[i]), stof(texts[i]));
            printf("%ld", stol("-9223372036854775808"));
        }"#,
        r#"const char *words[] = {"", "a", "ab", "b", "é"};
        int calls;
        const char *next_word() { return words[calls++ % 5]; }
        void run() {
            for (int i = 0; i < 25; i++) {
                int order = strcmp(next_word(), words[i / 5]);
                putchar(order < 0 ? '<' : order > 0 ? '>' : '0' + (int)strlen(words[i / 5]));
            }
            printf("%d %d %d", calls, EXIT_SUCCESS, EXIT_FAILURE);
        }"#,
        r#"char shifted(char c, int by) { return c + by; }
        const char SEP = ',';
        void run() {
            string s = "hello", t, kept = s; int c = s[0]; char d = 300; auto e = s[1];
            t += c; t += SEP; t.push_back(toupper(c)); t = t + (char)(c + 1) + shifted('a', 257) + d + e++;
            t.append("xy"); t.pop_back(); t += string(3, '-');
            for (int i = 0; i < s.size(); i++) s[i] = toupper(s[i]);
            s[0]++; s.back() += 1; swap(s[1], s.at(2));
            switch (d) { case SEP: t += "!"; }
            printf("%s %s %s %c %d", s.c_str(), t.c_str(), kept.c_str(), s.front(), (int)sizeof(d));
            sort(s.begin(), s.end()); reverse(t.begin(), t.end()); kept.clear();
            printf(" %s %s %d", s.c_str(), t.c_str(), kept.empty());
        }"#,
        r#"struct Item { string name; LIST(int, tags); };
        LIST(Item, items);
        void run() {
            LIST(int, a);
            for (int i = 0; i < 100; i++) { a.push_back(i); a.push_back(a[i] + 1); if (i % 3) a.pop_back(); }
            auto b = a; b.resize(3); b.resize(5); a.back() = -1;
            for (int i = 0; i < 40; i++) { items.push_back({to_string(i)}); items[i / 2].tags.push_back(i); }
            auto old = items; items.resize(2); items.resize(4); items.push_back(items[0]); swap(a, b);
            printf("%d %d %d %d %d|", (int)a.size(), a[2], a[4], b.back(), (int)b.size());
            printf("%s|%d %d %s", items[3].name.c_str(), items.back().tags[1], (int)old[19].tags.size(),
                old[39].name.c_str());
            items.clear(); printf(" %d", items.empty());
        }"#,
        r#"struct P { int key; string name; };
        bool later(const P &a, const P &b) { return a.key > b.key; }
        string words[] = {"pear", "fig", "apple"};
        void run() {
            long seed = 1;
            for (int n = 0; n < 300; n += 7) {
                LIST(double, a); LIST(P, ps);
                for (int i = 0; i < n; i++) {
                    seed = seed * 48271 % 2147483647;
                    a.push_back(n % 3 ? seed % (n + 1) : min(i, n - i));
                    ps.push_back({(int)(seed % 1000) * 300 + i, to_string(i)});
                }
                sort(a.begin() + n / 9, a.end()); sort(ps.begin(), ps.end(), later);
                for (int i = 0; i < n; i++) printf("%g %s,", a[i], ps[i].name.c_str());
            }
            sort(words, words + 3); reverse(words + 1, words + 3);
            printf("%s %s %d %d", words[0].c_str(), words[1].c_str(),
                (int)(sizeof(words) / sizeof(words[0])), (int)sizeof(P));
        }"#,
    ]);
}

#[test]
fn sorting_survives_any_order() {
    check(
        "int calls; bool always(int a, int b) { return true; }
        // McIlroy's adversary, which makes every pivot a bad one.
        const int N = 2000; int value[N], solid, candidate;
        bool adversary(int x, int y) {
            calls++;
            if (value[x] == N && value[y] == N) value[x == candidate ? x : y] = solid++;
            if (value[x] == N) candidate = x; else if (value[y] == N) candidate = y;
            return value[x] < value[y];
        }
        int a[N];
        for (int i = 0; i < N; i++) a[i] = i, value[i] = N;
        sort(a, adversary);
        for (int i = 1; i < N; i++) assert(value[a[i - 1]] <= value[a[i]]);
        sort(a, always); sort(a);
        for (int i = 0; i < N; i++) assert(a[i] == i);
        print(\"%d\", calls < 100 * N);",
        "1",
    );
}

#[test]
fn what_cpp_throws_or_leaves_undefined_is_an_error() {
    for (code, message) in [
        (
            r#"string s = "ab"; s.substr(3);"#,
            "position 3 is out of bounds for length 2",
        ),
        (
            r#"string s = "é"; s.substr(1);"#,
            "this substring would split a UTF-8 character",
        ),
        (
            r#"string s = "é"; s[0] = toupper(s[0]); s[0] = 'a';"#,
            "only an ASCII character of a string can be replaced",
        ),
        (
            r#"string s = "a"; s[1] = 'a';"#,
            "index 1 is out of bounds for length 1",
        ),
        (r#"stoi("%s");"#, r#""%s" does not start with a number"#),
        (
            r#"stoi("2147483648");"#,
            r#""2147483648" is out of range for an int"#,
        ),
        (
            r#"stod("1e999");"#,
            r#""1e999" is out of range for a double"#,
        ),
        ("int a[]; a.pop_back();", "`pop_back` has nothing to remove"),
        (
            "int a[]; a.back();",
            "index -1 is out of bounds for length 0",
        ),
        (
            "int a[3]; sort(a, a + 4);",
            "this range is not inside its array",
        ),
        (
            r#"assert(1, "%d", 1 / 0); assert(0, "n is %d", 3);"#,
            "assertion failed: n is 3",
        ),
        (r#"assert(1 > 2 && "100%");"#, "assertion failed: 100%"),
        (r#"int f() { error("100%"); } f();"#, "100%"),
        (r#"error("%s!", "no");"#, "no!"),
    ] {
        check(code, &format!("<{message}>"));
    }
}

#[test]
fn c_idioms_agree_with_gpp() {
    agrees(&[
        r#"int length(const char *p) { int n = 0; while (p[n]) n++; return n; }
        void run() {
            string s = "ab", none; long end = s.size();
            printf("%d %d %d %d %d %d", length("abc"), length(""), s[s.size()], s[end], none[0], "x"[1]);
        }"#,
        r#"void run() {
            string s; char c = 'c'; s = s + max('a', 'b') + min(c, 'z');
            printf("%d %d %d %d %s", (int)sizeof(NULL), (int)sizeof(nullptr), (int)sizeof(max('a', 'b')),
                (int)sizeof(min(true, false)), s.c_str());
        }"#,
        r#"enum { TWO = 2 }; int twice(int); int total(4); struct P { int x, y; };
        void run() {
            string s(3, 'a'), t(s), u("b"), none(0, 'x'); int n(3), m(n * TWO), k(twice(n)), j(-n), i(TWO);
            double pi(M_PI), cut((int)pi); char c(300); int &r(n); auto a(n + 1); P p(1, 2), q(p); r++;
            printf("%s %d %d %d %d %d %g %d %d %d %d", (s + t + u + none).c_str(), n, m, k, j, i, cut, c, a,
                total, q.y);
        }
        int twice(int x) { return 2 * x; }"#,
        r#"void run() { int a[2] = {1, 2}, m[2][2] = {{1, 2}, {3, 4}};
            auto &b = a; auto &r = m[0]; b[0] = 9; r[1] = 8; printf("%d %d", a[0], m[0][1]); }"#,
    ]);
}

#[test]
fn a_prototype_may_name_a_struct_that_comes_later() {
    check(
        "struct A { int item; }; int f(item &); int g(Later); int f(item &x) { return x.n; }
        int g(Later l) { return 2; } struct item { int n; }; struct Later { int n; };
        item i = {1}; print(\"%d%d\", f(i), g({0}));",
        "12",
    );
}

#[test]
fn only_a_subscript_reads_the_zero_that_ends_a_string() {
    for (code, index) in [
        ("s.at(2);", 2),
        ("s[3];", 3),
        ("s[-1];", -1),
        ("s[2]++;", 2),
    ] {
        check(
            &format!("string s = \"ab\"; {code}"),
            &format!("<index {index} is out of bounds for length 2>"),
        );
    }
}

#[test]
fn a_repeated_string_has_its_length_checked() {
    check(
        "string(-1, 'a');",
        "<a string cannot have a negative length>",
    );
    check(
        "string(1L << 62, 'a');",
        "<more than 268435456 bytes in a script's string>",
    );
}

#[test]
fn the_listed_differences_from_cpp_hold() {
    check(
        "int a[2] = {1, 2}, m[1][1]; auto b = a; auto r = m[0]; b[0] = r[0] = 9; char c = '!';
        #if defined(__cplusplus) || UINT_MAX
        #error
        #endif
        print(\"%d %d %s\", a[0], m[0][0], \"hello\" + c);",
        "1 0 hello!",
    );
}

#[test]
fn conditionals_see_the_built_in_macros() {
    for (condition, holds) in [
        (
            "INT_MAX > 40000 && INT_MAX + 1 > 0 && -INT_MIN > 0 && LONG_MAX > INT_MAX",
            true,
        ),
        (
            "defined M_PI && defined(NULL) && defined assert && defined __LINE__",
            true,
        ),
        ("defined npos || npos || defined sqrt", false),
        ("defined LONG_MIN || LONG_MIN", false),
    ] {
        let code = format!("#undef LONG_MIN\n#if {condition}\nprint(\"yes\");\n#endif");
        check(&code, if holds { "yes" } else { "" });
    }
    check(
        "#ifndef M_PI\n#define M_PI 3\n#endif\nprint(\"%.2f\", M_PI);",
        "3.14",
    );
    assert!(crate::compile("#if M_PI > 3\n#endif", true).is_err());
}

#[test]
fn ndebug_turns_assertions_off() {
    for (code, expected) in [
        ("#define NDEBUG\nassert(0); assert(absent, \"no\");", ""),
        (
            "#define NDEBUG\n#include <assert.h>\n#undef NDEBUG\nassert(0);",
            "",
        ),
        (
            "#include <cassert>\n#define NDEBUG\nassert(0);",
            "<assertion failed>",
        ),
        (
            "#define NDEBUG\n#undef NDEBUG\nassert(0);",
            "<assertion failed>",
        ),
        (
            "#define NDEBUG\nvoid assert(int n) { print_int(n); } assert(0);",
            "0\n",
        ),
    ] {
        check(code, expected);
    }
}
