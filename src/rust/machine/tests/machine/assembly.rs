use expect_test::expect;
use machine::{Constant, Plain, Printer, listing};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assemble, disassemble, refusal};

#[test]
fn lists_instructions_labels_and_constants() {
    let text = "1 # one\ntop: again: PUSH 'a; b' // two\n\n\tmultiply;;store `a b`; jump_if_true again; jump end; end:";
    let program = assemble(text).unwrap();
    expect![[r#"
          1  push 1
        top:
        again:
          2  push "a; b"
          3  mul
          4  store `a b`
          5  jump_if_true top
          6  jump end
        end:
        Constants:
        [0]  1
        [1]  "a; b"
        [2]  "a b""#]]
    .assert_eq(
        &listing(&Printer::new(&program, &Plain), 100)
            .unwrap()
            .join("\n"),
    );
    expect![[r#"
          1  push 1
        top:
        again:
          2  push "a; b"
        ... and 4 more instructions
        Constants:
        ... and 3 more constants"#]]
    .assert_eq(
        &listing(&Printer::new(&program, &Plain), 2)
            .unwrap()
            .join("\n"),
    );
}

#[test]
fn keeps_constants_apart_by_their_bits() {
    let program =
        assemble("1; 1.0; 1L; TRUE; 0; -0; NA; NA_real_; NaN; NA_integer_; 0x10; 1e3L; .5; -Inf")
            .unwrap();
    assert_eq!(program.constants().len(), 13);
    expect!["1 1 1L TRUE 0 -0 NA NA_real_ NaN NA_integer_ 16 1000L 0.5 -Inf"].assert_eq(
        &disassemble(&program)
            .replace("push ", "")
            .replace('\n', " "),
    );
}

#[test]
fn reads_escapes() {
    let program = assemble(r#""\t\"\x41\101\u00e9\u{41}\U0001F600\\""#).unwrap();
    assert_eq!(
        program.constants(),
        [Constant::String(Some("\t\"AAéA😀\\".into()))]
    );
}

#[test]
fn reports_several_errors_with_their_places() {
    let error = assemble("psh 1\npush x\npush \u{201c}a\u{201d}\npush 1 2\nload")
        .err()
        .unwrap();
    expect![[r#"
        unknown instruction `psh` (line 1, column 1)
        1 | psh 1
          | ^^^
        did you mean `push`?

        expected a literal, found `x` (line 2, column 6)
        2 | push x
          |      ^
        `load` pushes a variable, and `push c(1, 2)` a vector

        unexpected curly quote U+201C (line 3, column 6)
        3 | push “a”
          |      ^
        use a straight quote, "

        expected the end of the instruction, found `2` (line 4, column 8)
        4 | push 1 2
          |        ^
        put `;` or a line end between instructions

        expected a variable's name after `load` (line 5, column 1)
        5 | load
          | ^^^^"#]]
    .assert_eq(&error.to_string());
}

#[test]
fn names_each_mistake() {
    let mistakes = [
        "jump nowhere",
        "a: a: halt",
        "jump 3",
        "push 1.5L",
        "push 1e",
        "push 2147483648L",
        "push \"a",
        "push '\\q'",
        "push '\\0'",
        "push {c(1",
        "push\u{a0}1",
        "load 1x",
        "load ...",
        "push 1 / 2",
        "+",
        ".glboal int x",
        ".global itn x",
        ".global int x; .global int x",
        ".struct P(int x); .global P p; get p.y",
        ".global int[] a; get a[][]",
        "const 1.5L",
        "c_math sine double",
        "push 1; const 1",
    ];
    expect![[r#"
        unknown label `nowhere`
        the label `a` is defined twice
        expected a label, found `3`
        `1.5L` does not fit an integer
        `1e` is not a number
        `2147483648L` does not fit an integer
        this " is not closed on its line
        unknown escape
        a string must be UTF-8, with no NUL character
        this { is not closed on its line
        unexpected non-breaking space U+00A0
        expected a variable's name, found `1x`
        `load` needs a variable's name, which constant 0 is not
        unexpected character `/`
        unknown instruction `+`
        unknown directive `.glboal`
        unknown type `itn`
        `x` is declared twice
        unknown field `y`
        expected a place with `[]` for each index of an array, found `a[][]`
        expected a typed constant, such as 1, 1L, 1.0, 1.0f, true or "a", found `1.5L`
        expected a maths function, found `sine`
        `push` works on R's values, but this program is typed"#]]
    .assert_eq(&mistakes.map(refusal).join("\n"));
}

#[test]
fn finds_the_stack_effects_of_recursion() {
    let text = "10; call f; halt; f: dup; jump_if_false done; dup; 1; sub; call f; add; done: ret";
    let effects = assemble(text).unwrap().stack_effects().unwrap();
    assert_eq!(
        (effects.depth(2), effects.depth(9), effects.has_calls()),
        (Some(1), Some(1), true)
    );
    for varying in [
        "l: 1; jump l",
        "call f; halt; f: TRUE; jump_if_true r; 1; ret; r: ret",
    ] {
        let error = assemble(varying).unwrap().stack_effects().unwrap_err();
        assert!(
            error.message.starts_with("the stack depth varies"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_constant_is_written_so_that_it_reads_back(number in any::<f64>(), text in "[^\0]*") {
        for constant in [Constant::Double(number), Constant::String(Some(text.into()))] {
            let program = assemble(&machine::write_literal(&constant, &Plain).unwrap()).unwrap();
            prop_assert_eq!(program.constants(), [constant]);
        }
    }

    #[test]
    fn any_text_is_assembled_or_refused(text in r#"([a-z.]{1,4}|push |get |\.local |int|[\[\](){}:;,"'`\\ \n]|[0-9]|\PC){0,30}"#) {
        if let Err(error) = assemble(&text) {
            prop_assert!(error.location.is_some() || error.kind != diagnostic::ErrorKind::Syntax);
        }
    }
}

#[test]
fn reads_raw_strings() {
    let program = assemble(r#"r"(a\n; "b")"; push R'--[)' # ]']--'; store r"{x y}""#).unwrap();
    let texts: Vec<_> = program.constants().iter().map(Constant::as_str).collect();
    assert_eq!(texts, [r#"a\n; "b""#, ")' # ]'", "x y"].map(Some));
    assert_eq!(refusal("r\"(a\"\n)\""), "this \" is not closed on its line");
}

#[test]
fn names_a_stray_character_in_braces() {
    assert_eq!(
        refusal("{c('\u{a0}', \u{201c}a\u{201d})}"),
        "unexpected curly quote U+201C"
    );
    assert_eq!(refusal("{c('}'\n)}"), "this { is not closed on its line");
}

#[test]
fn a_name_may_have_a_separate_accent() {
    let text = "e\u{301}:\nload e\u{301}\njump e\u{301}";
    assert_eq!(disassemble(&assemble(text).unwrap()), text);
}
