//! Hands finished stack code to the machine, which verifies it.

use diagnostic::Result;
use machine::{
    Builder, Declarations, FunctionId, Instruction, Label, Place, Program, Scalar, SourceId,
};

use crate::code::{Access, Body, Op};
use crate::sources::Sources;

/// The program keeps the first `file_count` sources, for its listing and its errors.
pub fn program(
    declarations: Declarations,
    bodies: Vec<Body>,
    sources: &Sources,
    file_count: usize,
) -> Result<Program> {
    let mut builder = Builder::default();
    builder.declarations = declarations;
    for file in 0..file_count {
        builder.add_source(sources.file(file).clone());
    }
    for (function, body) in (0..).map(FunctionId).zip(bodies) {
        builder.switch_to(function);
        write_body(&mut builder, body, sources);
    }
    builder.finish()
}

fn write_body(builder: &mut Builder, mut body: Body, sources: &Sources) {
    let labels: Vec<Label> = (0..body.label_count).map(|_| builder.label()).collect();
    body.notes.sort_by_key(|&(statement, _)| statement);
    let mut notes = body.notes.into_iter().peekable();
    for mut line in body.lines {
        line.op.retarget(|label| labels[label.index()]);
        let instruction = match line.op {
            Op::Label(label) => {
                builder.bind(labels[label.index()]);
                continue;
            }
            Op::Const(value) => Instruction::Const(builder.constant(value)),
            Op::Access(access, place) => access_instruction(builder, access, place),
            Op::Plain(instruction) => instruction,
            Op::Switch(cases) => Instruction::Switch(builder.cases(cases)),
            Op::Trap(message) => {
                Instruction::Trap(builder.constant(Scalar::String(message.into())))
            }
        };
        while let Some((_, note)) = notes.next_if(|note| note.0 <= line.statement) {
            builder.note(note);
        }
        let (file, span) = sources.split(line.span);
        builder.at(SourceId(file as u32), span);
        builder.emit(instruction);
    }
}

fn access_instruction(builder: &mut Builder, access: Access, place: Place) -> Instruction {
    let at = builder.place(place);
    match access {
        Access::Get => Instruction::Get(at),
        Access::Take => Instruction::Take(at),
        Access::Length => Instruction::Length(at),
        Access::Columns => Instruction::Columns(at),
        Access::Set => Instruction::Set(at),
        Access::SetConst(value) => Instruction::SetConst(at, builder.constant(*value)),
        Access::MoveFrom(source) => Instruction::Move(at, builder.place(source)),
        Access::Increment(step) => Instruction::Increment(at, builder.constant(*step)),
    }
}
