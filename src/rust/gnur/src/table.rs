//! R's 129 instructions. The enums, the decoder, the assembler's syntax, the verifier's stack rules
//! and R's `ops` all come from this table.
//!
//! A row gives the opcode, the variant, R's mnemonic and the operands (see [`Operand`]); then what
//! the instruction takes from the stack, what it leaves for the next instruction (`stop` if control
//! never gets there) and what it leaves when it jumps (see [`Item`]; the top is at the right).

use crate::op::Item::*;
use crate::op::{ConstId, Effect, Info, Operand, Pc, Word, instructions};

instructions! {
    0 BcMismatch BCMISMATCH [] -> stop
        "Signals that the code was made for another version of the VM.";
    1 Return RETURN [Value] -> stop
        "Ends this code with the top value as its result. No loop context may be open.";
    2 Goto GOTO { target: Label } [] -> stop, jump []
        "Jumps to the label.";
    3 BrIfNot BRIFNOT { call: Expr, target: Label } [Value] -> [], jump []
        "Tests the top value as `if` does, and jumps when it is false.";
    4 Pop POP [Value] -> []
        "Drops the top value.";
    5 Dup DUP [Value] -> [Value Value]
        "Pushes the top value again.";
    6 PrintValue PRINTVALUE [Value] -> []
        "Prints the top value and drops it.";
    7 StartLoopCntxt STARTLOOPCNTXT { is_for: Flag, target: Label } [] -> [Context], jump [Context]
        "Opens a context that catches `break`, which lands on the label, and `next`, which lands \
         on the next instruction. The flag is 1 to wrap a for loop, else 0.";
    8 EndLoopCntxt ENDLOOPCNTXT { is_for: Flag } [Context] -> []
        "Closes the context that STARTLOOPCNTXT opened with the same flag.";
    9 DoLoopNext DOLOOPNEXT [] -> stop
        "Does `next` in the innermost loop context of this environment.";
    10 DoLoopBreak DOLOOPBREAK [] -> stop
        "Does `break` in the innermost loop context of this environment.";
    11 StartFor STARTFOR { call: Expr, name: Symbol, target: Label } [Value] -> stop, jump [For]
        "Starts a for loop over the top value, sets the variable to NULL and jumps to the label, \
         which is usually the loop's STEPFOR.";
    12 StepFor STEPFOR { target: Label } [Loop] -> [Loop], jump [Loop]
        "Gives the loop variable the next element and jumps to the label; goes on when none is \
         left.";
    13 EndFor ENDFOR [For] -> [Value]
        "Ends a for loop, leaving NULL.";
    14 SetLoopVal SETLOOPVAL [Value Value] -> [Value]
        "Replaces the top two values with NULL.";
    15 Invisible INVISIBLE [] -> []
        "Turns automatic printing of the result off.";
    16 LdConst LDCONST { value: Constant } [] -> [Value]
        "Pushes a constant.";
    17 LdNull LDNULL [] -> [Value]
        "Pushes NULL.";
    18 LdTrue LDTRUE [] -> [Value]
        "Pushes TRUE.";
    19 LdFalse LDFALSE [] -> [Value]
        "Pushes FALSE.";
    20 GetVar GETVAR { name: Symbol } [] -> [Value]
        "Pushes a variable's value, forcing it if it is a promise.";
    21 DdVal DDVAL { name: Symbol } [] -> [Value]
        "Pushes the element of `...` that a name such as `..2` stands for.";
    22 SetVar SETVAR { name: Symbol } [Value] -> [Value]
        "Assigns the top value to a local variable, as `<-` does, and keeps it on the stack.";
    23 GetFun GETFUN { name: Symbol } [] -> [Frame]
        "Finds a function by name and opens a call to it.";
    24 GetGlobFun GETGLOBFUN { name: Symbol } [] -> [Frame]
        "Like GETFUN, but searches from the global environment.";
    25 GetSymFun GETSYMFUN { name: Symbol } [] -> [Frame]
        "Like GETFUN, but looks only in the base environment.";
    26 GetBuiltin GETBUILTIN { name: Symbol } [] -> [Frame]
        "Opens a call to a primitive of type builtin, whatever the name is bound to.";
    27 GetIntlBuiltin GETINTLBUILTIN { name: Symbol } [] -> [Frame]
        "Opens a call to a routine behind `.Internal()` that takes evaluated arguments.";
    28 CheckFun CHECKFUN [Value] -> [Frame]
        "Opens a call to the top value, which must be a function.";
    29 MakeProm MAKEPROM { code: Promise } [Frame] -> [Frame]
        "Adds an argument that the nested code computes: lazily for a closure, at once for a \
         builtin, never for a special.";
    30 DoMissing DOMISSING [Arguments] -> [Arguments]
        "Adds an empty argument, as in `x[, 1]`.";
    31 SetTag SETTAG { name: Symbol } [Arguments] -> [Arguments]
        "Names the latest argument.";
    32 DoDots DODOTS [Frame] -> [Frame]
        "Adds the elements of `...` as arguments.";
    33 PushArg PUSHARG [Arguments Value] -> [Arguments]
        "Moves the top value into the argument list under it.";
    34 PushConstArg PUSHCONSTARG { value: Constant } [Arguments] -> [Arguments]
        "Adds a constant as an argument.";
    35 PushNullArg PUSHNULLARG [Arguments] -> [Arguments]
        "Adds NULL as an argument.";
    36 PushTrueArg PUSHTRUEARG [Arguments] -> [Arguments]
        "Adds TRUE as an argument.";
    37 PushFalseArg PUSHFALSEARG [Arguments] -> [Arguments]
        "Adds FALSE as an argument.";
    38 Call CALL { call: Expr } [Frame] -> [Value]
        "Makes the open call. A special takes its arguments from the stored expression.";
    39 CallBuiltin CALLBUILTIN { call: Expr } [Frame] -> [Value]
        "Makes the open call, whose function must be a builtin.";
    40 CallSpecial CALLSPECIAL { call: Quoted } [] -> [Value]
        "Evaluates a whole call to a primitive of type special, such as `rep(1, 3)`.";
    41 MakeClosure MAKECLOSURE { closure: Closure } [] -> [Value]
        "Pushes a function with these formal arguments, the nested code as its body and the \
         current environment.";
    42 UMinus UMINUS { call: Expr } [Value] -> [Value] "Computes `-x`.";
    43 UPlus UPLUS { call: Expr } [Value] -> [Value] "Computes `+x`.";
    44 Add ADD { call: Expr } [Value Value] -> [Value] "Computes `x + y`; y is on top.";
    45 Sub SUB { call: Expr } [Value Value] -> [Value] "Computes `x - y`; y is on top.";
    46 Mul MUL { call: Expr } [Value Value] -> [Value] "Computes `x * y`; y is on top.";
    47 Div DIV { call: Expr } [Value Value] -> [Value] "Computes `x / y`; y is on top.";
    48 Expt EXPT { call: Expr } [Value Value] -> [Value] "Computes `x^y`; y is on top.";
    49 Sqrt SQRT { call: Expr } [Value] -> [Value] "Computes `sqrt(x)`.";
    50 Exp EXP { call: Expr } [Value] -> [Value] "Computes `exp(x)`.";
    51 Eq EQ { call: Expr } [Value Value] -> [Value] "Computes `x == y`; y is on top.";
    52 Ne NE { call: Expr } [Value Value] -> [Value] "Computes `x != y`; y is on top.";
    53 Lt LT { call: Expr } [Value Value] -> [Value] "Computes `x < y`; y is on top.";
    54 Le LE { call: Expr } [Value Value] -> [Value] "Computes `x <= y`; y is on top.";
    55 Ge GE { call: Expr } [Value Value] -> [Value] "Computes `x >= y`; y is on top.";
    56 Gt GT { call: Expr } [Value Value] -> [Value] "Computes `x > y`; y is on top.";
    57 And AND { call: Expr } [Value Value] -> [Value] "Computes `x & y`, element by element.";
    58 Or OR { call: Expr } [Value Value] -> [Value] "Computes `x | y`, element by element.";
    59 Not NOT { call: Expr } [Value] -> [Value] "Computes `!x`.";
    60 DotsErr DOTSERR [] -> stop
        "Signals that `...` was used where it has no meaning.";
    61 StartAssign STARTASSIGN { name: Symbol } [Value] -> [Assignment Value Value]
        "Starts an assignment to part of a local variable: takes the right-hand side, and leaves \
         the variable's value with the right-hand side on top of it.";
    62 EndAssign ENDASSIGN { name: Symbol } [Assignment Value] -> [Value]
        "Stores the updated value in the variable and leaves the original right-hand side.";
    63 StartSubset STARTSUBSET { call: Expr, target: Label } [Value] -> [Subset], jump [Value]
        "Starts `x[...]` with any arguments. If x has a method, calls it with the stored \
         expression's arguments and jumps.";
    64 DfltSubset DFLTSUBSET [Subset] -> [Value]
        "Finishes `x[...]` with the default method.";
    65 StartSubassign STARTSUBASSIGN { call: Expr, target: Label }
        [Value Value] -> [Subassign], jump [Value]
        "Starts `x[...] <- value` with any arguments; value is on top. If x has a method, calls it \
         with the stored expression's arguments and jumps.";
    66 DfltSubassign DFLTSUBASSIGN [Subassign] -> [Value]
        "Finishes `x[...] <- value` with the default method, leaving the updated x.";
    67 StartC STARTC { call: Expr, target: Label } [Value] -> [Subset], jump [Value]
        "Like STARTSUBSET, for `c(x, ...)`.";
    68 DfltC DFLTC [Subset] -> [Value]
        "Finishes `c(x, ...)` with the default method.";
    69 StartSubset2 STARTSUBSET2 { call: Expr, target: Label } [Value] -> [Subset], jump [Value]
        "Like STARTSUBSET, for `x[[...]]`.";
    70 DfltSubset2 DFLTSUBSET2 [Subset] -> [Value]
        "Finishes `x[[...]]` with the default method.";
    71 StartSubassign2 STARTSUBASSIGN2 { call: Expr, target: Label }
        [Value Value] -> [Subassign], jump [Value]
        "Like STARTSUBASSIGN, for `x[[...]] <- value`.";
    72 DfltSubassign2 DFLTSUBASSIGN2 [Subassign] -> [Value]
        "Finishes `x[[...]] <- value` with the default method, leaving the updated x.";
    73 Dollar DOLLAR { call: Expr, name: Symbol } [Value] -> [Value]
        "Computes `x$name`.";
    74 DollarGets DOLLARGETS { call: Expr, name: Symbol } [Value Value] -> [Value]
        "Does `x$name <- value`, leaving the updated x; value is on top.";
    75 IsNull ISNULL [Value] -> [Value] "Computes `is.null(x)`.";
    76 IsLogical ISLOGICAL [Value] -> [Value] "Computes `is.logical(x)`.";
    77 IsInteger ISINTEGER [Value] -> [Value] "Computes `is.integer(x)`.";
    78 IsDouble ISDOUBLE [Value] -> [Value] "Computes `is.double(x)`.";
    79 IsComplex ISCOMPLEX [Value] -> [Value] "Computes `is.complex(x)`.";
    80 IsCharacter ISCHARACTER [Value] -> [Value] "Computes `is.character(x)`.";
    81 IsSymbol ISSYMBOL [Value] -> [Value] "Computes `is.symbol(x)`.";
    82 IsObject ISOBJECT [Value] -> [Value] "Computes `is.object(x)`.";
    83 IsNumeric ISNUMERIC [Value] -> [Value]
        "Computes `is.numeric(x)` without looking for a method.";
    84 VecSubset VECSUBSET { call: Expr } [Value Value] -> [Value]
        "Computes `x[i]` with the default method; i is on top.";
    85 MatSubset MATSUBSET { call: Expr } [Value Value Value] -> [Value]
        "Computes `x[i, j]` with the default method; j is on top.";
    86 VecSubassign VECSUBASSIGN { call: Expr } [Value Value Value] -> [Value]
        "Takes x, value and i, and does `x[i] <- value` with the default method, leaving the \
         updated x.";
    87 MatSubassign MATSUBASSIGN { call: Expr } [Value Value Value Value] -> [Value]
        "Like VECSUBASSIGN, for `x[i, j] <- value`.";
    88 And1st AND1ST { call: Expr, target: Label } [Value] -> [Value], jump [Value]
        "Makes the left side of `&&` one logical, and jumps if it is FALSE.";
    89 And2nd AND2ND { call: Expr } [Value Value] -> [Value]
        "Combines the right side of `&&` with the left.";
    90 Or1st OR1ST { call: Expr, target: Label } [Value] -> [Value], jump [Value]
        "Makes the left side of `||` one logical, and jumps if it is TRUE.";
    91 Or2nd OR2ND { call: Expr } [Value Value] -> [Value]
        "Combines the right side of `||` with the left.";
    92 GetVarMissOk GETVAR_MISSOK { name: Symbol } [] -> [Value]
        "Like GETVAR, but a missing argument gives the empty argument and no error.";
    93 DdValMissOk DDVAL_MISSOK { name: Symbol } [] -> [Value]
        "Like DDVAL, but a missing argument gives the empty argument and no error.";
    94 Visible VISIBLE [] -> []
        "Turns automatic printing of the result on.";
    95 SetVar2 SETVAR2 { name: Symbol } [Value] -> [Value]
        "Like SETVAR, for `<<-`.";
    96 StartAssign2 STARTASSIGN2 { name: Symbol } [Value] -> [SuperAssignment Value Value]
        "Like STARTASSIGN, for `<<-`.";
    97 EndAssign2 ENDASSIGN2 { name: Symbol } [SuperAssignment Value] -> [Value]
        "Like ENDASSIGN, for `<<-`.";
    98 SetterCall SETTER_CALL { call: Expr, value: Quoted } [Value Value Frame] -> [Value]
        "Calls a replacement function, with x in place of the open call's first argument and the \
         value as its last. The operand is what `substitute(value)` gives there.";
    99 GetterCall GETTER_CALL { call: Expr } [Value Value Frame] -> [Value Value Value]
        "Fetches the inner part in a nested assignment: makes the open call with x in place of its \
         first argument, and keeps x and the right-hand side under the result.";
    100 Swap SWAP [Value Value] -> [Value Value]
        "Exchanges the top two values, copying the upper one if it may be shared.";
    101 Dup2nd DUP2ND [Value Value] -> [Value Value Value]
        "Pushes the value under the top one again.";
    102 Switch SWITCH { call: Expr, names: Names, by_name: Labels, by_number: Labels }
        [Value] -> stop, jump []
        "Picks a label by the top value, a string or a position, as `switch()` does.";
    103 ReturnJmp RETURNJMP [Value] -> stop
        "Returns the top value from the function that owns this environment, even from a promise \
         or a loop context.";
    104 StartSubsetN STARTSUBSET_N { call: Expr, target: Label } [Value] -> [Value], jump [Value]
        "If x has a `[` method, calls it with the stored expression's arguments and jumps. \
         Otherwise the indices and VECSUBSET, MATSUBSET or SUBSET_N follow.";
    105 StartSubassignN STARTSUBASSIGN_N { call: Expr, target: Label }
        [Value Value] -> [Value Value], jump [Value]
        "If x has a `[<-` method, calls it with the stored expression's indices and jumps. \
         Otherwise the indices and VECSUBASSIGN, MATSUBASSIGN or SUBASSIGN_N follow.";
    106 VecSubset2 VECSUBSET2 { call: Expr } [Value Value] -> [Value]
        "Like VECSUBSET, for `x[[i]]`.";
    107 MatSubset2 MATSUBSET2 { call: Expr } [Value Value Value] -> [Value]
        "Like MATSUBSET, for `x[[i, j]]`.";
    108 VecSubassign2 VECSUBASSIGN2 { call: Expr } [Value Value Value] -> [Value]
        "Like VECSUBASSIGN, for `x[[i]] <- value`.";
    109 MatSubassign2 MATSUBASSIGN2 { call: Expr } [Value Value Value Value] -> [Value]
        "Like VECSUBASSIGN, for `x[[i, j]] <- value`.";
    110 StartSubset2N STARTSUBSET2_N { call: Expr, target: Label } [Value] -> [Value], jump [Value]
        "Like STARTSUBSET_N, for `[[`.";
    111 StartSubassign2N STARTSUBASSIGN2_N { call: Expr, target: Label }
        [Value Value] -> [Value Value], jump [Value]
        "Like STARTSUBASSIGN_N, for `[[<-`.";
    112 SubsetN SUBSET_N { call: Expr, rank: Count } [Value Values] -> [Value]
        "Like VECSUBSET, with n indices.";
    113 Subset2N SUBSET2_N { call: Expr, rank: Count } [Value Values] -> [Value]
        "Like VECSUBSET2, with n indices.";
    114 SubassignN SUBASSIGN_N { call: Expr, rank: Count } [Value Value Values] -> [Value]
        "Like VECSUBASSIGN, with n indices.";
    115 Subassign2N SUBASSIGN2_N { call: Expr, rank: Count } [Value Value Values] -> [Value]
        "Like VECSUBASSIGN2, with n indices.";
    116 Log LOG { call: Expr } [Value] -> [Value] "Computes `log(x)`.";
    117 LogBase LOGBASE { call: Expr } [Value Value] -> [Value]
        "Computes `log(x, base)`; base is on top.";
    118 Math1 MATH1 { call: Expr, function: Math1 } [Value] -> [Value]
        "Applies one of 24 mathematical functions, such as `floor` or `sin`.";
    119 DotCall DOTCALL { call: Expr, count: Count } [Value Values] -> [Value]
        "Calls a native routine with n arguments, as `.Call()` does.";
    120 Colon COLON { call: Expr } [Value Value] -> [Value] "Computes `x:y`; y is on top.";
    121 SeqAlong SEQALONG { call: Expr } [Value] -> [Value] "Computes `seq_along(x)`.";
    122 SeqLen SEQLEN { call: Expr } [Value] -> [Value] "Computes `seq_len(x)`.";
    123 BaseGuard BASEGUARD { call: Expr, target: Label } [] -> [], jump [Value]
        "If the stored expression's function is not base R's here, evaluates that expression and \
         jumps over its inlined code.";
    124 IncLnk INCLNK [Value] -> [Linked]
        "Counts one more reference to the top value, so that nothing changes it in place.";
    125 DecLnk DECLNK [Linked Value] -> [Value Value]
        "Undoes INCLNK on the value under the top one.";
    126 DecLnkN DECLNK_N { count: Count } [Linkeds Value] -> [Values Value]
        "Undoes INCLNK on the n values under the top one.";
    127 IncLnkStk INCLNKSTK [] -> [Mark]
        "Shields every value on the stack from changes in place, until DECLNKSTK.";
    128 DecLnkStk DECLNKSTK [Mark Value] -> [Value]
        "Lifts the shield of INCLNKSTK.";
}

/// The functions that MATH1's operand picks from, in R's order.
pub const MATH1_FUNCTIONS: [&str; 24] = [
    "floor", "ceiling", "sign", "expm1", "log1p", "cos", "sin", "tan", "acos", "asin", "atan",
    "cosh", "sinh", "tanh", "acosh", "asinh", "atanh", "lgamma", "gamma", "digamma", "trigamma",
    "cospi", "sinpi", "tanpi",
];

/// The version of R's bytecode that this table describes.
pub const VERSION: i32 = 12;
