//! Turns trees into stack code. A condition becomes jumps, and never a `bool` on the stack.

use diagnostic::Span;
use machine::ops::c;
use machine::{Instruction, Label, Scalar};

use crate::code::{Body, Line, Op};
use crate::tree::{Kind, Node, Tree};

pub fn flatten(tree: Tree) -> Body {
    let mut flattener = Flattener {
        body: Body {
            label_count: tree.label_count,
            ..Body::default()
        },
        statement: 0,
    };
    for statement in tree.statements {
        flattener.node(statement);
        flattener.statement += 1;
    }
    flattener.body
}

struct Flattener {
    body: Body,
    statement: u32,
}

impl Flattener {
    fn node(&mut self, mut node: Node) {
        match node.kind {
            Kind::Op(Op::Plain(Instruction::JumpIfFalse(target))) => {
                self.branch(node.operands.remove(0), false, target);
            }
            Kind::Op(Op::Plain(Instruction::JumpIfTrue(target))) => {
                self.branch(node.operands.remove(0), true, target);
            }
            Kind::Choose => {
                let [condition, a, b] = three(node.operands);
                let (otherwise, end) = (self.label(), self.label());
                self.branch(condition, false, otherwise);
                self.node(a);
                self.emit(Op::Plain(Instruction::Jump(end)), node.span);
                self.emit(Op::Label(otherwise), node.span);
                self.node(b);
                self.emit(Op::Label(end), node.span);
            }
            kind => {
                node.operands
                    .into_iter()
                    .for_each(|operand| self.node(operand));
                if let Kind::Op(op) = kind {
                    self.emit(op, node.span);
                }
            }
        }
    }

    /// Jumps to `target` if `condition` has the value `when`.
    fn branch(&mut self, mut condition: Node, when: bool, target: Label) {
        let span = condition.span;
        if let Some(Instruction::Unary(c::Unary::Not, _)) = condition.instruction() {
            return self.branch(condition.operands.remove(0), !when, target);
        }
        if let Some(value) = truth(&condition) {
            if value == when {
                self.emit(Op::Plain(Instruction::Jump(target)), span);
            }
            return;
        }
        if condition.kind == Kind::Choose {
            let shortcuts = [true, false].into_iter().zip(&condition.operands[1..]);
            let shortcut = shortcuts
                .rev()
                .find_map(|(first, arm)| Some((first, truth(arm)?)));
            // When the first operand is `decides`, the whole is `result`.
            if let Some((decides, result)) = shortcut {
                let [first, a, b] = three(condition.operands);
                let past = self.label();
                self.branch(first, decides, if result == when { target } else { past });
                self.branch(if decides { b } else { a }, when, target);
                return self.emit(Op::Label(past), span);
            }
        }
        self.node(condition);
        let jump = if when {
            Instruction::JumpIfTrue
        } else {
            Instruction::JumpIfFalse
        };
        self.emit(Op::Plain(jump(target)), span);
    }

    fn label(&mut self) -> Label {
        self.body.label_count += 1;
        Label(self.body.label_count as u32 - 1)
    }

    fn emit(&mut self, op: Op, span: Span) {
        let statement = self.statement;
        self.body.lines.push(Line {
            op,
            span,
            statement,
        });
    }
}

fn truth(node: &Node) -> Option<bool> {
    node.as_constant().map(|value| *value == Scalar::Bool(true))
}

fn three(operands: Vec<Node>) -> [Node; 3] {
    operands.try_into().expect("a choice has three operands")
}
