use expect_test::expect;

use crate::refusal;

#[test]
fn refuses_unsound_typed_code() {
    let cases = [
        "const 1; c_add int",
        "const 1; const 1L; c_add int",
        "const 1.0; const 1.0; c_rem double",
        "const 1; jump_if_true l; l:",
        "const true; jump_if_true l; const 1; l: halt",
        "l: const 1; jump l",
        "const 1; ret",
        "const \"a\"; cast long",
        "zero int[]; cast long[]",
        "zero int[]; cast int[][]",
        "zero void",
        "const 1; new_array int[3]",
        "const 1; switch 1: l, 1: l; l:",
        "const \"%d\"; zero int[]; format 1",
        "trap 1",
        ".global int[] a; const 1.0; get a[]",
        ".global int[] a; const 0; take a[]",
        ".global int[] a; columns a",
        ".global int[] a; .global int x; move x a[]",
        ".global string s; increment s \"a\"",
        ".global void v",
        ".function int f(); const 1",
        ".function int f(); const 1; const 2; ret",
        ".function void f(); halt",
        ".function int f(); tail_call g; .function long g(); const 1L; ret",
        ".class File; zero File; zero File; c_lt File",
        ".global double[100000][100000] huge",
        ".global double[1000000000] large",
    ];
    expect![[r#"
        `c_add`: stack underflow
        `c_add`: expected `int`, found `long`
        `c_rem`: it does not work on `double`
        `jump_if_true`: expected `bool`, found `int`
        `const`: two paths meet with different stacks: () and (int)
        `jump`: two paths meet with different stacks: () and (int)
        `ret`: the top level ends with `halt`
        `cast`: `string` cannot become `long`
        `cast`: `int[]` cannot become `long[]`
        `cast`: `int[]` cannot become `int[][]`
        a value cannot be void
        `new_array`: it does not work on `int[3]`
        `switch`: a case appears twice
        `format`: it does not work on `int[]`
        `trap`: expected `string`, found `int`
        `get`: expected `int`, found `double`
        `take`: it takes a whole variable
        `columns`: it does not work on `int[]`
        `move`: its places cannot have indices
        `increment`: it does not work on `string`
        a value cannot be void
        `const`: the code leaves `f` without `ret`
        `ret`: (int) is left on the stack
        `halt`: only the top level can halt
        `tail_call`: expected `int`, found `long`
        `c_lt`: it does not work on `File`
        more than 2147483647 elements in a script's array
        more than 2147483648 bytes in a script's arrays and strings"#]]
    .assert_eq(&cases.map(refusal).join("\n"));
}
