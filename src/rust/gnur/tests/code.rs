//! The table, the builder, the decoder and the stack analysis, on code vectors.

use expect_test::{Expect, expect};
use gnur::{Builder, Code, ConstId, Instr, Op, Operand, Shapes, Slot};

const CALL: ConstId = ConstId(0);

#[test]
fn the_table_is_in_opcode_order_and_jumps_match_labels() {
    assert_eq!(Op::ALL.len(), 129);
    for (code, &op) in Op::ALL.iter().enumerate() {
        assert_eq!(op as usize, code);
        assert_eq!(Op::from_name(op.name()), Some(op));
        let has_label = op.position_of(Operand::Label).is_some() || op == Op::Switch;
        assert_eq!(op.info().effect.leaves_on_jump.is_some(), has_label);
    }
}

#[test]
fn every_instruction_decodes_as_it_was_built() {
    let mut builder = Builder::default();
    let entry = builder.label();
    builder.bind(entry);
    let all = Op::ALL.iter().map(|&op| Instr::from_words(op, &[1; 4]));
    let built: Vec<_> = all
        .map(|instr: Instr| (builder.emit(instr.map_target(|_| entry)), instr))
        .collect();
    let code = Code::decode(&builder.finish()).unwrap();
    assert_eq!(code.instructions(), built);
}

#[test]
fn shapes_follow_a_for_loop_and_skip_dead_code() {
    let mut builder = Builder::default();
    let (body, step) = (builder.label(), builder.label());
    builder.emit(Instr::LdNull);
    builder.emit(Instr::StartFor {
        call: CALL,
        name: ConstId(1),
        target: step,
    });
    builder.bind(body);
    builder.emit(Instr::LdTrue);
    builder.emit(Instr::Pop);
    builder.bind(step);
    builder.emit(Instr::StepFor { target: body });
    builder.emit(Instr::EndFor);
    builder.emit(Instr::Return);
    builder.emit(Instr::Pop);
    let shapes = Shapes::of(&Code::decode(&builder.finish()).unwrap(), |_| None).unwrap();
    let in_body: Vec<_> = shapes.slots(shapes.before(3).unwrap()).collect();
    assert_eq!(in_body, [Slot::Value, Slot::For]);
    assert_eq!(shapes.before(7), None);
}

#[track_caller]
fn refuses(words: &[i32], expected: Expect) {
    let fault = Code::decode(words)
        .and_then(|code| Shapes::of(&code, |_| Some(&[2])))
        .unwrap_err();
    expected.assert_eq(&format!("{}: {}", fault.pc.0, fault.error));
}

#[test]
fn damaged_code_is_refused() {
    refuses(&[], expect!["0: bytecode of version 0 cannot be read"]);
    refuses(
        &[13, 17, 1],
        expect!["0: bytecode of version 13 cannot be read"],
    );
    refuses(&[12], expect!["1: the code has no instructions"]);
    refuses(&[12, 129], expect!["1: 129 is not an opcode"]);
    refuses(&[12, 17, 1, 16], expect!["3: the code ends inside LDCONST"]);
    refuses(
        &[12, 2, 2],
        expect!["1: no instruction starts at position 2"],
    );
    refuses(
        &[12, 2, -1],
        expect!["1: no instruction starts at position -1"],
    );
    refuses(
        &[12, 16, 0, 102, 0, 0, 0, 0],
        expect!["3: no instruction starts at position 2"],
    );
    refuses(
        &[12, 17, 119, 0, -1, 1],
        expect!["2: more than 1000 indices or routine arguments for one R instruction"],
    );
}

#[test]
fn errors_say_what_is_needed_and_what_is_there() {
    refuses(
        &[12, 17, 44, 0, 1],
        expect!["2: ADD needs 2 values, but the stack holds a value"],
    );
    refuses(
        &[12, 17, 17, 23, 0, 33, 1],
        expect![
            "5: PUSHARG needs a call frame, then a value on top, but the stack holds 2 values, then a call frame on top"
        ],
    );
    refuses(
        &[12, 17, 2, 1],
        expect![[r#"
        1: LDNULL needs the same stack on every path that reaches it
        on one path the stack is empty
        on another the stack holds a value"#]],
    );
}
