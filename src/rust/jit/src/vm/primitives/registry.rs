//! Reading R's own table of primitives, and finding a row of it.

use std::ffi::{CStr, c_char};

use rir::{Binary, Relation, Unary};

use super::{Primitive, Reach, table};
use crate::r::{self, Attempt, Sexp, kind};
use crate::vm::operators::Operator;

/// By their place in R's table.
pub struct Primitives {
    rows: Vec<Option<Primitive>>,
    pub(super) operators: Vec<(Operator, usize)>,
    pub(super) unary: Vec<(Unary, usize)>,
}

/// A row of R's table.
#[repr(C)]
struct Row {
    name: *const c_char,
    function: unsafe extern "C" fn(),
    code: i32,
    /// Its digits say whether the result is visible, whether it is internal, and whether it is a builtin.
    evaluation: i32,
    arity: i32,
    syntax: [i32; 3],
}

unsafe extern "C" {
    static mut R_FunTab: Row;
}

pub fn offset(function: Sexp) -> usize {
    function.payload() as u32 as usize
}

/// Has R call another C function for the primitive of this name, or with `None` its own again.
pub fn replace_function(name: Sexp, function: Option<unsafe extern "C" fn()>) {
    let primitive = crate::vm::world().primitives.named(name);
    // SAFETY: `Primitives::read` has found this row, in a table that R leaves writable.
    unsafe {
        let row = (&raw mut R_FunTab).add(offset(primitive.object));
        (*row).function = function.unwrap_or(primitive.function);
    }
}

/// R's own C function for a primitive.
pub fn own_function(primitive: Sexp) -> Option<unsafe extern "C" fn()> {
    Some(crate::vm::world().primitives.of(primitive)?.function)
}

impl Primitives {
    /// `None` if R's table is not laid out as expected.
    pub fn read() -> Attempt<Option<Self>> {
        // SAFETY: The caller gives an index in the table, whose last row has no name.
        let row = |index: usize| unsafe { &*(&raw const R_FunTab).add(index) };
        // SAFETY: A row's name is a C string. The first row starts where the table does, in any layout.
        let name = |row: &Row| unsafe { CStr::from_ptr(row.name) }.to_string_lossy();
        let has_small_numbers =
            |row: &Row| (0..300).contains(&row.evaluation) && (-1..30).contains(&row.arity);
        if name(row(0)) != "if" || !(0..3).all(|index| has_small_numbers(row(index))) {
            return Ok(None);
        }
        crate::vm::formal::words::prepare()?;
        let (known, mut rows) = (table::rows(), Vec::new());
        for (index, row) in (0..)
            .map(row)
            .take_while(|row| !row.name.is_null())
            .enumerate()
        {
            let (text, is_internal) = (name(row), row.evaluation / 10 % 10 == 1);
            let name = r::symbol(&text)?;
            let object = if is_internal { name.tag() } else { name.cdr() };
            let (reach, native) = known.get(&*text).copied().unwrap_or((Reach::Always, None));
            let is_own =
                matches!(object.kind(), kind::BUILTIN | kind::SPECIAL) && offset(object) == index;
            rows.push(is_own.then(|| Primitive {
                object,
                name,
                function: row.function,
                is_visible: (row.evaluation < 200).then_some(row.evaluation < 100),
                calls_back: table::CALLING_BACK.contains(&&*text),
                draws: table::DRAWING.contains(&&*text),
                locks: text.starts_with("lock"),
                reach,
                native,
            }));
        }
        let find = |name: &str| {
            let is_named = |row: &Primitive| row.name.print_name().bytes() == name.as_bytes();
            rows.iter()
                .position(|row| row.as_ref().is_some_and(is_named))
        };
        let maths = (0..)
            .zip(gnur::MATH1_FUNCTIONS)
            .map(|(index, name)| (Unary::Math(index), name));
        let unary = UNARY
            .into_iter()
            .chain(maths)
            .map(|(operator, name)| Some((operator, find(name)?)));
        let operators = OPERATORS
            .into_iter()
            .map(|(operator, name)| Some((operator, find(name)?)));
        let has_subscripts = [".subset", ".subset2", "[<-", "[[<-"]
            .into_iter()
            .all(|name| find(name).is_some());
        let (unary, operators) = (
            unary.collect::<Option<_>>(),
            operators.collect::<Option<_>>(),
        );
        Ok(unary
            .zip(operators)
            .filter(|_| has_subscripts)
            .map(|(unary, operators)| Self {
                rows,
                operators,
                unary,
            }))
    }

    #[inline]
    pub fn of(&self, function: Sexp) -> Option<&Primitive> {
        let is_primitive = matches!(function.kind(), kind::BUILTIN | kind::SPECIAL);
        self.rows
            .get(is_primitive.then(|| offset(function))?)?
            .as_ref()
    }

    /// One of those that `read` has found.
    pub fn named(&self, name: Sexp) -> &Primitive {
        let mut rows = self.rows.iter().flatten();
        self.of(name.cdr())
            .or_else(|| rows.find(|row| row.name == name))
            .expect("R has it")
    }

    pub fn of_operator(&self, operator: Operator) -> &Primitive {
        self.at(self
            .operators
            .iter()
            .find(|row| row.0 == operator)
            .map(|row| row.1))
    }

    pub fn of_unary(&self, operator: Unary) -> &Primitive {
        self.at(self
            .unary
            .iter()
            .find(|row| row.0 == operator)
            .map(|row| row.1))
    }

    fn at(&self, index: Option<usize>) -> &Primitive {
        index
            .and_then(|index| self.rows[index].as_ref())
            .expect("`read` has found it")
    }

    /// Whether it is a primitive that evaluates each argument, once no method has been chosen.
    pub fn is_strict(&self, function: Sexp) -> bool {
        self.of(function)
            .is_some_and(|row| function.kind() == kind::BUILTIN || row.subscript().is_some())
    }
}

#[rustfmt::skip]
const OPERATORS: [(Operator, &str); 16] = {
    use {Binary::*, Operator::*, Relation::*};
    [
        (Add, "+"), (Subtract, "-"), (Multiply, "*"), (Divide, "/"), (Other(Power), "^"), (Other(Modulo), "%%"),
        (Other(Quotient), "%/%"), (Other(And), "&"), (Other(Or), "|"), (Other(Colon), ":"), (Compare(Eq), "=="),
        (Compare(Ne), "!="), (Compare(Lt), "<"), (Compare(Le), "<="), (Compare(Ge), ">="), (Compare(Gt), ">"),
    ]
};

#[rustfmt::skip]
const UNARY: [(Unary, &str); 8] = [
    (Unary::Minus, "-"), (Unary::Plus, "+"), (Unary::Not, "!"), (Unary::Sqrt, "sqrt"), (Unary::Exp, "exp"),
    (Unary::Log, "log"), (Unary::SeqLen, "seq_len"), (Unary::SeqAlong, "seq_along"),
];
