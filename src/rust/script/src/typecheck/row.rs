//! A row of a 2-D array as a 1-D array. The machine has no such value, so a loop copies it.

use diagnostic::Span;
use machine::ops::c;
use machine::{ArrayType, Instruction, Place, Root, Step, Type};

use super::Checker;
use super::place::{Located, View};
use crate::code::{Access, Op};
use crate::tree::Node;

/// One column of a row, and of the 1-D array that it is copied to or from.
struct Column {
    number: Node,
    in_row: Located,
    in_copy: Place,
}

impl Checker<'_> {
    pub(super) fn read_row(&mut self, mut row: Located) -> Node {
        let (ty, span, mut setup) = (self.row_type(&row), row.span, Vec::new());
        self.settle(&mut row, &mut setup);
        let copy = self.spill(
            Node::apply(Instruction::NewArray(ty), vec![length(&row)], ty, span),
            &mut setup,
        );
        setup.push(self.each_column(row, copy, |column| {
            let operands = vec![column.number, column.in_row.get()];
            Node::access(Access::Set, column.in_copy, operands, Type::Void, span)
        }));
        Node::access(Access::Take, copy.into(), Vec::new(), ty, span).after(setup)
    }

    /// The row must be settled.
    pub(super) fn store_row(&mut self, row: Located, value: Node) -> Node {
        let (span, value_span, mut setup) = (row.span, value.span, Vec::new());
        let copy = self.spill(value, &mut setup);
        let given = Node::access(Access::Length, copy.into(), Vec::new(), Type::Int, span);
        let fits = Node::compare(c::Compare::Eq, given, length(&row), span);
        setup.push(Node::require(
            fits,
            "this array does not have the length of the row",
            value_span,
        ));
        let copying = self.each_column(row, copy, |column| {
            let element = Node::access(
                Access::Get,
                column.in_copy,
                vec![column.number],
                column.in_row.ty,
                span,
            );
            let Located {
                place, mut indices, ..
            } = column.in_row;
            indices.push(element);
            Node::access(Access::Set, place, indices, Type::Void, span)
        });
        copying.after(setup)
    }

    pub(super) fn row_type(&mut self, row: &Located) -> Type {
        let element = self.element_type(row);
        self.declarations.array_of(ArrayType {
            element,
            rank: 1,
            size: None,
        })
    }

    fn element_type(&self, row: &Located) -> Type {
        self.declarations
            .as_array(row.ty)
            .expect("a row is in an array")
            .element
    }

    /// A loop over the columns of a settled row.
    fn each_column(
        &mut self,
        mut row: Located,
        copy: Root,
        body: impl FnOnce(Column) -> Node,
    ) -> Node {
        let (span, mut steps) = (row.span, Vec::new());
        let counter = self.spill(Node::zero(Type::Int, span), &mut steps);
        let number = Node::get(counter, Type::Int, span);
        let is_inside = Node::compare(c::Compare::Lt, number.clone(), length(&row), span);
        let next = Node::binary(
            c::Binary::Add,
            number.clone(),
            Node::number(1, Type::Int, span),
            span,
        );
        (row.ty, row.view) = (self.element_type(&row), View::Whole);
        row.place.path.push(Step::Index);
        row.indices.push(number.clone());
        let in_copy = Place {
            root: copy,
            path: [Step::Index].into_iter().collect(),
        };

        let (top, end) = (self.label(), self.label());
        steps.extend([
            control(Op::Label(top), None, span),
            control(
                Op::Plain(Instruction::JumpIfFalse(end)),
                Some(is_inside),
                span,
            ),
            body(Column {
                number,
                in_row: row,
                in_copy,
            }),
            Node::set(counter, next, span),
            control(Op::Plain(Instruction::Jump(top)), None, span),
        ]);
        control(Op::Label(end), None, span).after(steps)
    }
}

fn length(row: &Located) -> Node {
    let outer_indices = row.indices[..row.indices.len() - 1].to_vec();
    Node::access(
        Access::Columns,
        row.place.clone(),
        outer_indices,
        Type::Int,
        row.span,
    )
}

fn control(op: Op, operand: Option<Node>, span: Span) -> Node {
    Node::action(op, Vec::from_iter(operand), span)
}
