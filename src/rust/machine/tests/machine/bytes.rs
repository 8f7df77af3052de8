use expect_test::expect;
use machine::{Constant, OPCODES, Program};

use crate::typed::outcome;
use crate::{assemble, disassemble, generate, seeds};

#[test]
fn the_first_nine_opcodes_are_fixed() {
    let program =
        assemble("l: halt; push 7; add; sub; mul; div; pop; jump_if_true l; jump l").unwrap();
    assert_eq!(program.to_bytes(), [0, 1, 0, 2, 3, 4, 5, 6, 7, 0, 8, 0]);
}

#[test]
fn wide_operands_and_far_jumps_decode() {
    for count in [60, 62, 63, 127, 128, 20_000] {
        let pushes: String = (0..count).map(|number| format!("push {number};")).collect();
        let program = assemble(&format!("top: jump end; {pushes} jump top; end:")).unwrap();
        let decoded =
            Program::from_bytes(&program.to_bytes(), program.constants().to_vec()).unwrap();
        assert_eq!(decoded.code(), program.code());
    }
}

#[test]
fn refuses_bad_bytes() {
    let cases: [&[u8]; 9] = [
        &[99],
        &[1],
        &[1, 0x80],
        &[1, 1],
        &[1, 0, 8, 1],
        &[8, 3],
        &[15, 0],
        &[1, 255, 255, 255, 255, 127],
        &[128, 0, 144, 2],
    ];
    let refusal = |bytes| {
        Program::from_bytes(bytes, vec![Constant::Double(1.0)])
            .err()
            .unwrap()
            .message
            .clone()
    };
    expect![[r#"
        unknown opcode 99 at offset 0
        the bytecode is truncated in the `push` at offset 0
        the bytecode is truncated in the `push` at offset 0
        `push` uses constant index 1, but the program has 1
        a jump into an operand (to offset 1) at offset 2
        a jump past the end (to offset 3) at offset 0
        `load` needs a variable's name, which constant 0 is not
        an operand is too large in the `push` at offset 0
        `c_add`: expected `int`, found `double`"#]]
    .assert_eq(&cases.map(refusal).join("\n"));
}

#[test]
fn typed_programs_survive_text_and_saving() {
    for mut random in seeds(50) {
        let program = assemble(&generate::typed_program(&mut random)).unwrap();
        let (text, (bytecode, mut details)) = (disassemble(&program), program.save());
        assert_eq!(disassemble(&assemble(&text).unwrap()), text);
        assert_eq!(
            disassemble(&Program::open(&bytecode, &details, Vec::new()).unwrap()),
            text
        );

        let position = random.usize(..details.len());
        details[position] ^= 1;
        assert!(Program::open(&bytecode, &details, Vec::new()).is_err());
    }
}

#[test]
fn declarations_need_a_top_level() {
    // No constants, one class with no name, and nothing else.
    let mut details = vec![0, 1];
    details.resize(16, 0);
    let saved = [&machine::checksum([&[], &details])[..], &details].concat();
    let error = Program::open(&[], &saved, Vec::new()).err().unwrap();
    expect!["the program has declarations, but no top level"].assert_eq(&error.message);
}

#[test]
fn whatever_bytes_are_accepted_run_alike() {
    let typed: Vec<_> = OPCODES
        .iter()
        .filter(|row| row.family != machine::Family::R)
        .collect();
    let constants = [
        Constant::Integer(3),
        Constant::Integer(0),
        Constant::Double(2.5),
        Constant::String(Some("%d".into())),
    ];
    let mut accepted = 0;
    for mut random in seeds(30_000) {
        let mut bytes = vec![128, random.u8(..4), 128, random.u8(..4)];
        for _ in 0..random.usize(1..4) {
            let row = typed[random.usize(..typed.len())];
            bytes.push(row.code);
            bytes.extend(row.operands.iter().map(|_| random.u8(..9)));
        }
        let build = || Program::from_bytes(&bytes, constants.to_vec());
        if build()
            .is_ok_and(|it| (0..it.code().len()).all(|at| it.targets(at).all(|to| to.index() > at)))
        {
            accepted += 1;
            outcome(build().unwrap());
        }
    }
    assert!(accepted > 100);
}
