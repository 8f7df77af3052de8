//! What the optimiser does, as the listing shows it.

use expect_test::{Expect, expect};
use machine::{Plain, Printer, listing};

fn check(code: &str, expected: Expect) {
    let program = crate::compile(code, true).unwrap();
    expected.assert_eq(
        &listing(&Printer::new(&program, &Plain), usize::MAX)
            .unwrap()
            .join("\n"),
    );
}

#[test]
fn a_long_expression_becomes_linear() {
    check(
        "int f(int i) {
           return 2 * ((13 - 4) * 142 + 3 * i + (133 * 23 * (4 - 2) - 3 * (20 + 40)));
         }",
        expect![[r#"
            // Line 3: }
              1  halt

            .function int f(int i)
            // Line 2: return 2 * ((13 - 4) * 142 + 3 * i + (133 * 23 * (4 - 2) - 3 * (20 + 40)));
                 # folded constants to 1278
                 # folded constants to 5938
                 # simplified to 6 * i + 14432
              2  const 6
              3  get i
              4  c_mul int
              5  const 14432
              6  c_add int
              7  ret
            Constants:
            [0]  6
            [1]  14432"#]],
    );
}

#[test]
fn constants_propagate_and_dead_code_goes() {
    check(
        "int size = 8;
         int f(int x) {
           int half = size / 2;
           if (half > 5) x = 0;
           return (x | 0) - x + x * half;
         }",
        expect![[r#"
            .global int size
            // Line 1: int size = 8;
              1  set_const size 8
            // Line 6: }
              2  halt

            .function int f(int x)
            // Line 5: return (x | 0) - x + x * half;
                 # folded constants to 4
                 # removed a store to half that nothing reads
                 # folded constants to false
                 # removed code that can never run
                 # replaced half with 4
                 # removed an operation that changes nothing
                 # simplified to 4 * x
              3  const 4
              4  get x
              5  c_mul int
              6  ret
            Constants:
            [0]  8
            [1]  4"#]],
    );
}

#[test]
fn floats_and_faults_are_left_alone() {
    check(
        "double f(double x, int n) {
           int unused = 1 / n;
           return (x + 1.0 + 2.0) * 0.0;
         }",
        expect![[r#"
            // Line 4: }
               1  halt

            .function double f(double x, int n)
            // Line 2: int unused = 1 / n;
                  # removed a store to unused that nothing reads
               2  const 1
               3  get n
               4  c_div int
               5  pop
            // Line 3: return (x + 1.0 + 2.0) * 0.0;
               6  get x
               7  const 1.0
               8  c_add double
               9  const 2.0
              10  c_add double
              11  const 0.0
              12  c_mul double
              13  ret
            Constants:
             [0]  1
             [1]  1.0
             [2]  2.0
             [3]  0.0"#]],
    );
}

#[test]
fn moves_and_increments_fuse_and_jumps_thread() {
    check(
        "int counts[9], last;
         void f(int n) {
           while (n > 0) {
             n -= 2;
             if (n == 5) break;
             if (n < 9) counts[n]++; else last = n;
           }
         }",
        expect![[r#"
            .input int[9] counts
            .input int last
            // Line 8: }
               1  halt

            .function void f(int n)
            // Line 3: while (n > 0) {
            L2:
               2  get n
               3  const 0
               4  c_gt int
               5  jump_if_false L20
            // Line 4: n -= 2;
               6  increment n -2
            // Line 5: if (n == 5) break;
               7  get n
               8  const 5
               9  c_eq int
              10  jump_if_true L20
            // Line 6: if (n < 9) counts[n]++; else last = n;
              11  get n
              12  const 9
              13  c_lt int
              14  jump_if_false L18
              15  get n
              16  increment counts[] 1
                  # threaded a jump
              17  jump L2
            L18:
              18  move last n
            // Line 7: }
              19  jump L2
            // Line 8: }
            L20:
              20  ret
            Constants:
             [0]  0
             [1]  -2
             [2]  5
             [3]  9
             [4]  1"#]],
    );
}

#[test]
fn slots_are_shared_and_tail_calls_reuse_the_frame() {
    check(
        "void split(int low, int high) {
           int middle = (low + high) / 2;
           if (middle == low) return;
           split(low, middle);
           int next = middle + 1;
           if (next < high) split(next, high);
         }",
        expect![[r#"
            // Line 7: }
               1  halt

            .function void split(int low, int high)
            .local int middle
            // Line 2: int middle = (low + high) / 2;
               2  get low
               3  get high
               4  c_add int
               5  const 2
               6  c_div int
               7  set middle
            // Line 3: if (middle == low) return;
               8  get middle
               9  get low
              10  c_eq int
              11  jump_if_false L13
              12  ret
            // Line 4: split(low, middle);
            L13:
                  # live across the call of split: high, middle
              13  get low
              14  get middle
              15  call_function split
            // Line 5: int next = middle + 1;
                  # next shares the slot of low
              16  get middle
              17  const 1
              18  c_add int
              19  set low
            // Line 6: if (next < high) split(next, high);
              20  get low
              21  get high
              22  c_lt int
              23  jump_if_false L27
                  # no variable is live across the call of split
                  # the tail call reuses this frame
              24  get low
              25  get high
              26  tail_call split
            // Line 7: }
            L27:
              27  ret
            Constants:
             [0]  2
             [1]  1"#]],
    );
}

#[test]
fn a_last_use_hands_an_array_over() {
    check(
        "int[] bump(int a[]) { a[0]++; return a; }
         int all[];
         all = bump(all);",
        expect![[r#"
            .input int[] all
            // Line 3: all = bump(all);
                 # all is handed over, not copied
              1  take all
              2  call_function bump
              3  set all
              4  halt

            .function int[] bump(int[] a)
            // Line 1: int[] bump(int a[]) { a[0]++; return a; }
              5  const 0
              6  increment a[] 1
              7  take a
              8  ret
            Constants:
            [0]  0
            [1]  1"#]],
    );
}

#[test]
fn a_frame_is_said_to_be_reused_only_after_a_call_that_has_run() {
    for (statement, is_noted) in [
        ("return f(1) + f(2);", true),
        ("return x && f(1) + f(2);", true),
        ("return f(1) && f(2);", true),
        ("return x ? f(1) : f(2);", false),
        ("return (x && f(1)) + f(2);", false),
        ("return g(g(x));", false),
    ] {
        let code = format!("int f(int n) {{ return n; }} int g(int x) {{ {statement} }}");
        let program = crate::compile(&code, true).unwrap();
        let lines = listing(&Printer::new(&program, &Plain), usize::MAX).unwrap();
        let has_note = lines.iter().any(|line| line.contains("its last frame"));
        assert_eq!(has_note, is_noted, "{statement}");
    }
}
