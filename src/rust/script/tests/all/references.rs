//! References, which must alias as they do in C++.

use crate::gpp::agrees;
use crate::language::check;

#[test]
fn references_agree_with_gpp() {
    agrees(&[
        r#"void exchange(int &a, int &b) { a ^= b; b ^= a; a ^= b; }
        int g[3] = {1, 2, 3};
        void run() {
            int a[3] = {4, 5, 6}, x = 7;
            for (int i = 0; i < 3; i++) { exchange(a[i], a[1]); exchange(g[i], x); exchange(g[0], g[i]); }
            printf("%d %d %d %d %d %d %d", a[0], a[1], a[2], g[0], g[1], g[2], x);
            exchange(x, x); printf(" %d", x);
        }"#,
        r#"int total;
        int add(int &to, int by) { to += by; total *= 2; return to; }
        void run() { total = 1; int r = add(total, 2); int x = 5; int s = add(x, x);
            printf("%d %d %d %d", r, total, s, x); }"#,
        r#"void fill(REF(int, a), int n) { for (int i = 0; i < n; i++) a[i] = (i * 37 + 11) % 41; }
        int split(REF(int, a), int low, int high) {
            int at = low;
            for (int j = low; j < high; j++) if (a[j] < a[high]) swap(a[at++], a[j]);
            swap(a[at], a[high]);
            return at;
        }
        void quick(REF(int, a), int low, int high) {
            if (low >= high) return;
            int p = split(a, low, high);
            quick(a, low, p - 1);
            quick(a, p + 1, high);
        }
        int g[40], m[2][5];
        void run() {
            int small[4], large[30];
            fill(g, 40); fill(small, 4); fill(large, 30); fill(m[1], 5);
            quick(g, 0, 39); quick(small, 0, 3); quick(large, 0, 29); quick(m[1], 0, 4);
            for (int i = 0; i < 30; i++) printf("%d %d %d %d,", g[i], small[i % 4], large[i], m[1][i % 5]);
        }"#,
        r#"struct P { int x; double y[3]; string name; };
        void grow(P &p, double &part, string &name) { p.y[1] += 1; part *= 2; name += p.name; p.x++; }
        int count(int &n) { static int calls; struct Last { int n; }; static Last last = {n};
            n += last.n; return ++calls; }
        int g = 3;
        void run() {
            P ps[2] = {{1, {1, 2, 3}, "a"}, {2, {4, 5, 6}, "b"}}; P copy = ps[0];
            for (int i = 0; i < 2; i++) grow(ps[i], ps[0].y[1], ps[1].name);
            printf("%d %g %g %s %g", ps[0].x, ps[0].y[1], ps[1].y[1], ps[1].name.c_str(), copy.y[1]);
            int x = 10; count(x); count(g); int calls = count(ps[0].x);
            printf(" %d %d %d %d", calls, x, g, ps[0].x);
        }"#,
        r#"int a[3], at = 1; int &middle = a[at];
        void next(char &c) { c += 200; }
        void bump(int &x);
        void twice(int &x) { bump(x); return bump(x); }
        void bump(int &x) { x++; }
        void run() {
            at = 2; twice(middle);
            int b[3] = {0, 0, 0}, i = 0; int &r = b[i++]; const int &seen = b[0]; auto &same = r;
            r = 5; same++; twice(b[i++]); const int &sum = r + 1;
            char c = 100; next(c);
            printf("%d %d %d %d %d %d %d", a[1], b[0], b[1], i, seen, sum, c);
        }"#,
    ]);
}

#[test]
fn an_error_leaves_a_global_with_its_changes_so_far() {
    let code = "int a[], n;
        void fill(int (&a)[]) { a.push_back(7); a[5] = 1; }
        void fail() { fill(a); } void shrink() { a.resize(-1); } int first() { return a[0]; }";
    for run in crate::runs(code) {
        run.top_level().unwrap();
        assert!(run.call("fail", &[]).is_err() && run.call("shrink", &[]).is_err());
        assert_eq!(
            run.call("first", &[]).unwrap(),
            Some(machine::Scalar::Int(7))
        );
    }
}

/// With a copy for each pass, these would take hours.
#[test]
fn lending_and_handing_over_copy_nothing() {
    check(
        "const int N = 300000; struct V { int d[N]; int n; };
        int put(int (&a)[], int i) { a[i] = i; return i; }
        int f() {
            int a[N], list[]; V v; int t = 0;
            for (int i = 0; i < N; i++) { t += put(a, i) - put(v.d, i); list.push_back(i); }
            return t + a[9] + v.d[9] + list.back();
        }
        print_int(f());",
        "300017\n",
    );
    let code = "struct V { int d[300000]; int n; }; V g[2];
        int[] with(int a[], int i) { a[i] = i; return a; }
        V v; { V w; for (int i = 0; i < 300000; i++) {
            w.d = with(w.d, w.n++ * 0 + i); v.d = with(v.d, i); g[1].d = with(g[1].d, i);
        } return w.d[5] + v.d[6] + g[1].d[7]; }";
    for run in crate::runs(code).into_iter().skip(2) {
        assert_eq!(run.top_level().unwrap(), Some(machine::Scalar::Int(18)));
    }
}
