//! What instructions stand for in R.

use crate::Op::{self, *};
use crate::Operand;

/// The part that an instruction plays in a form that tries a method, or skips its right side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Opens,
    /// The operands after the first wait on the stack.
    ClosesValues,
    /// They were collected as arguments.
    ClosesArguments,
}

impl Op {
    /// The base function that this applies to the values that it takes.
    pub(crate) fn operator(self) -> Option<&'static str> {
        Some(match self {
            Add | UPlus => "+",
            Sub | UMinus => "-",
            Mul => "*",
            Div => "/",
            Expt => "^",
            Sqrt => "sqrt",
            Exp => "exp",
            Log | LogBase => "log",
            Eq => "==",
            Ne => "!=",
            Lt => "<",
            Le => "<=",
            Ge => ">=",
            Gt => ">",
            And => "&",
            Or => "|",
            Not => "!",
            Colon => ":",
            SeqAlong => "seq_along",
            SeqLen => "seq_len",
            IsNull => "is.null",
            IsLogical => "is.logical",
            IsInteger => "is.integer",
            IsDouble => "is.double",
            IsComplex => "is.complex",
            IsCharacter => "is.character",
            IsSymbol => "is.symbol",
            IsObject => "is.object",
            IsNumeric => "is.numeric",
            _ => return None,
        })
    }

    /// The function that this and a partner make up, such as `[` for STARTSUBSET_N and VECSUBSET.
    pub(crate) fn paired(self) -> Option<(&'static str, Part)> {
        Some(match self {
            StartSubset | StartSubsetN => ("[", Part::Opens),
            StartSubset2 | StartSubset2N => ("[[", Part::Opens),
            StartSubassign | StartSubassignN => ("[<-", Part::Opens),
            StartSubassign2 | StartSubassign2N => ("[[<-", Part::Opens),
            StartC => ("c", Part::Opens),
            And1st => ("&&", Part::Opens),
            Or1st => ("||", Part::Opens),
            VecSubset | MatSubset | SubsetN => ("[", Part::ClosesValues),
            VecSubset2 | MatSubset2 | Subset2N => ("[[", Part::ClosesValues),
            VecSubassign | MatSubassign | SubassignN => ("[<-", Part::ClosesValues),
            VecSubassign2 | MatSubassign2 | Subassign2N => ("[[<-", Part::ClosesValues),
            And2nd => ("&&", Part::ClosesValues),
            Or2nd => ("||", Part::ClosesValues),
            DfltSubset => ("[", Part::ClosesArguments),
            DfltSubset2 => ("[[", Part::ClosesArguments),
            DfltSubassign => ("[<-", Part::ClosesArguments),
            DfltSubassign2 => ("[[<-", Part::ClosesArguments),
            DfltC => ("c", Part::ClosesArguments),
            _ => return None,
        })
    }

    /// Whether an instruction without a stored expression can raise an error of its own.
    pub(crate) fn can_fail(self) -> bool {
        let others = [
            BcMismatch,
            CallSpecial,
            CheckFun,
            DoDots,
            DoLoopBreak,
            DoLoopNext,
            DotsErr,
            ReturnJmp,
            StepFor,
        ];
        self.position_of(Operand::Symbol).is_some() && self != SetTag
            || self.paired().is_some()
            || others.contains(&self)
    }
}
