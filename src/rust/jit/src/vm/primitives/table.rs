//! What is known of each primitive and `.Internal()` routine. Any other may run R code.

use rir::{Binary, Bracket, Relation};
use rustc_hash::FxHashMap;

use super::Native::{self, Control, Named, Placed, Values};
use super::Reach::{self, Always, Classes, Elements, Generic, Math, Never, Summary};
use super::{
    Operands, attributes, bindings, combining, draws, exactly, frames, numbers, sets, setters,
    summaries, text, unless_declined, vectors,
};
use crate::r::{ffi, kind, layout};
use crate::vm::operators::Operator;
use crate::vm::time::fields;
use crate::vm::value::Value;
use crate::vm::{Vm, put};

pub const CALLING_BACK: [&str; 11] = [
    ".Call",
    ".External",
    ".External2",
    ".C",
    ".Fortran",
    ".Internal",
    "mapply",
    "rapply",
    "eapply",
    "do.call",
    "UseMethod",
];

pub const DRAWING: [&str; 3] = [".Call", "sample", "sample2"];

/// The functions that are left to R, by when they may run R code.
#[rustfmt::skip]
const BY_REACH: [(Reach, &str); 9] = [
    (Never, "
        ( invisible call list typeof class oldClass .class2 unclass attributes attr is.null is.logical is.integer
        is.double is.complex is.character is.symbol is.name is.environment is.list is.pairlist is.expression
        is.raw is.object isS4 is.atomic is.recursive is.call is.language is.function emptyenv baseenv
        globalenv interactive proc.time Sys.time identical new.env parent.env shortRowNames copyDFattr
        islistfactor asCharacterFactor getOption getRegisteredNamespace isRegisteredNamespace isNamespaceEnv
        getNamespaceRegistry formals body environmentName environmentIsLocked .isMethodsDispatchOn stdin
        stdout stderr Encoding l10n_info getConnection lockBinding unlockBinding lockEnvironment
        bindingIsLocked bindingIsActive Sys.getenv Sys.getlocale tryWrap wrap_meta is.vector inherits
        attr<- attributes<- oldClass<- which which.min which.max matrix array row col drop tabulate t.default
        aperm colSums colMeans rowSums rowMeans split merge duplicated unique anyDuplicated all.names
        as.POSIXlt as.POSIXct Date2POSIXlt POSIXlt2Date format.POSIXlt ls environment<-
    "),
    (Classes, "
        : %*% log log2 log10 round signif Re Im Mod Arg Conj nzchar seq_len seq_along seq.int enc2native
        enc2utf8 as.complex as.raw storage.mode<- vector complex diag backsolve pmin pmax pmatch charmatch
        crossprod tcrossprod sequence atan2 lbeta beta lchoose choose besselI besselJ besselK besselY psigamma
        sample sample2 mean substr substr<- startsWith endsWith strsplit make.names make.unique grep grepl sub
        gsub regexpr gregexpr regexec tolower toupper chartr charToRaw rawToChar rawShift intToBits rawToBits
        packBits utf8ToInt intToUtf8 validUTF8 validEnc encodeString strtrim strtoi strrep rep.int rep_len sort
        is.unsorted sorted_fpass psort qsort radixsort order rank bincode findInterval formatC bitwiseAnd
        bitwiseNot bitwiseOr bitwiseXor bitwiseShiftL bitwiseShiftR La_solve La_chol La_chol2inv det_ge_real
        format format.info str2lang strptime as.call options basename dirname
    "),
    (Reach::Routine, "as.vector unlist nchar"),
    (Math, "
        abs floor ceiling trunc sqrt sign exp expm1 log1p cos sin tan acos asin atan cosh sinh tanh acosh asinh
        atanh lgamma gamma digamma trigamma cospi sinpi tanpi cumsum cumprod cummax cummin
    "),
    (Summary, "all any sum min max prod"),
    (Reach::Range, "range"),
    (Elements, "paste paste0 sprintf cat file.path match lengths anyNA class<- deparse"),
    (Generic, "
        length length<- names names<- dim dim<- dimnames dimnames<- levels<- c rep is.na is.nan is.finite
        is.infinite is.numeric is.matrix is.array as.character as.integer as.double as.numeric as.logical
    "),
    (Reach::Operator, "+ - * / ^ %% %/% == != < <= >= > & | !"),
];

/// A function that may decline at any point.
macro_rules! tried {
    ($form:ident $function:path $(, $more:expr)*) => {
        $form(|given| unless_declined($function(given $(, $more)*)))
    };
}

/// The same for one that has an effect, and so must not be worked out ahead.
macro_rules! acting {
    ($function:path) => {
        Control(|vm, to, values| {
            let result = unless_declined($function(vm, values))?;
            Ok(result.map(|result| put(to, result)).is_some())
        })
    };
}

macro_rules! operators {
    ($($name:literal $operator:expr,)*) => {
        [$(($name, Values(|values| numbers::operator($operator, values)))),*]
    };
}

macro_rules! type_tests {
    ($($name:literal $($kind:ident)|*,)*) => {
        [$(($name, Values(|values| attributes::is_of_kind(values, &[$(kind::$kind),*])))),*]
    };
}

#[rustfmt::skip]
pub fn rows() -> FxHashMap<&'static str, (Reach, Option<Native>)> {
    let natives: &[(&str, Native)] = &[
        ("(", Values(vectors::identity)),
        ("invisible", Values(|values| if values.is_empty() { Ok(Some(Value::null())) } else { vectors::identity(values) })),
        ("list", Named(vectors::list)),
        ("call", Named(vectors::call)),
        ("c", tried!(Named combining::c)),
        ("baseenv", Values(|values| Ok(values.is_empty().then(|| Value::object(ffi::R_BaseEnv))))),
        ("emptyenv", Values(|values| Ok(values.is_empty().then(|| Value::object(ffi::R_EmptyEnv))))),
        ("unique", tried!(Values sets::unique)),
        ("duplicated", tried!(Values sets::duplicated)),
        ("anyDuplicated", tried!(Values sets::any_duplicated)),
        ("matrix", tried!(Values vectors::matrix)),
        ("rep_len", tried!(Values vectors::rep_len)),
        ("vector", Values(vectors::vector)),
        ("unlist", tried!(Values combining::unlist)),
        ("rep", tried!(Named vectors::rep)),
        ("rep.int", Values(|values| unless_declined(vectors::rep(&Operands::of(values))))),
        ("as.vector", Values(vectors::as_vector)),
        ("identical", Values(vectors::identical)),
        ("match", tried!(Values sets::position)),
        ("which", tried!(Values vectors::which)),
        ("islistfactor", Values(vectors::is_list_of_factors)),

        ("length", Values(attributes::length)),
        ("names", Values(attributes::names)),
        ("dim", Values(attributes::dim)),
        ("dimnames", Values(attributes::dimnames)),
        ("attr", Values(attributes::attr)),
        ("class", Values(attributes::class)),
        ("oldClass", Values(attributes::old_class)),
        ("inherits", Values(attributes::inherits)),
        ("is.numeric", Values(attributes::is_numeric)),
        ("is.matrix", Values(attributes::is_matrix)),
        ("is.array", Values(attributes::is_array)),
        ("is.atomic", Values(attributes::is_atomic)),
        ("is.vector", Values(attributes::is_vector)),
        ("is.object", tried!(Values attributes::is_object)),
        ("asCharacterFactor", Values(|values| unless_declined(exactly(values).and_then(|[x]| sets::labels_of(x)).map(Value::of)))),
        ("isS4", Values(attributes::is_s4)),
        ("typeof", Values(attributes::type_of)),
        ("lengths", Values(attributes::lengths)),
        ("shortRowNames", Values(attributes::row_count)),
        ("unclass", Values(setters::unclass)),
        ("attr<-", Named(setters::attr)),
        ("class<-", Named(|operands| setters::set(operands, ffi::R_ClassSymbol))),
        ("oldClass<-", Named(|operands| setters::set(operands, ffi::R_ClassSymbol))),
        ("names<-", Named(|operands| setters::set(operands, ffi::R_NamesSymbol))),

        ("pairlist", Named(frames::pairlist)),
        (".Call", Control(frames::dot_call)),
        ("range", Placed(summaries::range)),
        ("sample", Values(draws::sample)),
        ("!", Values(numbers::not)),
        ("mean", tried!(Values summaries::mean)),
        ("prod", tried!(Named summaries::product)),
        ("round", Values(numbers::round)),
        ("which.min", tried!(Values summaries::which_extreme, false)),
        ("which.max", tried!(Values summaries::which_extreme, true)),
        ("abs", Values(numbers::abs)),
        ("sum", tried!(Named summaries::sum)),
        ("min", tried!(Named summaries::extreme, false)),
        ("max", tried!(Named summaries::extreme, true)),
        ("any", tried!(Named summaries::quantify, true)),
        ("all", tried!(Named summaries::quantify, false)),
        ("is.na", Values(numbers::is_na)),
        ("anyNA", tried!(Values summaries::any_na)),
        ("is.finite", Values(numbers::is_finite)),
        ("as.integer", tried!(Values numbers::convert, kind::INTEGER)),
        ("as.double", tried!(Values numbers::convert, kind::DOUBLE)),
        ("as.numeric", tried!(Values numbers::convert, kind::DOUBLE)),
        ("as.logical", tried!(Values numbers::convert, kind::LOGICAL)),
        ("seq_len", Values(numbers::seq_len)),
        ("seq_along", Values(numbers::seq_along)),
        ("bitwiseAnd", Values(|values| numbers::bitwise(values, |a, b| a & b))),
        ("bitwiseOr", Values(|values| numbers::bitwise(values, |a, b| a | b))),
        ("bitwiseXor", Values(|values| numbers::bitwise(values, |a, b| a ^ b))),

        ("as.character", Values(text::as_character)),
        ("nchar", tried!(Values text::nchar)),
        ("startsWith", tried!(Values text::has_affix, <[u8]>::starts_with)),
        ("endsWith", tried!(Values text::has_affix, <[u8]>::ends_with)),
        ("utf8ToInt", tried!(Values text::code_points)),
        ("nzchar", tried!(Values text::nzchar)),
        ("substr", tried!(Values text::substr)),
        ("strsplit", tried!(Values text::split)),
        ("sprintf", tried!(Values text::sprintf)),
        ("toupper", tried!(Values text::change_case, u8::to_ascii_uppercase)),
        ("tolower", tried!(Values text::change_case, u8::to_ascii_lowercase)),
        ("paste", tried!(Values text::paste, true)),
        ("paste0", tried!(Values text::paste, false)),

        ("Date2POSIXlt", tried!(Values fields::of_dates)),
        ("as.POSIXlt", tried!(Values fields::of_times)),
        ("strptime", tried!(Values fields::of_text)),
        ("POSIXlt2Date", tried!(Values fields::to_dates)),
        ("as.POSIXct", tried!(Values fields::to_times)),

        (".subset", Control(|vm, to, values| frames::subset(vm, to, values, Bracket::Single))),
        (".subset2", Control(|vm, to, values| frames::subset(vm, to, values, Bracket::Double))),
        ("new.env", Values(frames::new_environment)),
        ("as.environment", Control(bindings::as_environment)),
        ("nargs", Control(frames::nargs)),
        ("...length", Control(frames::dots_length)),
        ("parent.frame", Control(frames::parent_frame)),
        ("environment", Control(bindings::environment)),
        ("sys.call", Control(frames::sys_call)),
        ("...elt", Control(frames::dots_element)),
        ("eval", Control(bindings::eval)),
        ("standardGeneric", Control(Vm::standard_generic)),
        ("mapply", Control(Vm::start_zip)),
        ("do.call", Control(frames::do_call)),
        ("cat", Control(super::output::cat)),
        ("exists", Control(frames::exists)),
        ("get", Control(frames::get)),
        ("get0", Control(frames::get)),
        ("assign", Control(frames::assign)),

        ("environment<-", tried!(Named bindings::set_environment)),
        ("parent.env", tried!(Values bindings::parent)),
        ("environmentIsLocked", tried!(Values bindings::is_locked)),
        ("bindingIsLocked", tried!(Values bindings::has_mark, layout::LOCKED)),
        ("bindingIsActive", tried!(Values bindings::has_mark, layout::ACTIVE)),
        ("list2env", acting!(bindings::fill)),
        ("makeActiveBinding", acting!(bindings::make_active)),
        ("lockBinding", acting!(bindings::lock_binding)),
        ("unlockBinding", acting!(bindings::unlock_binding)),
        ("lockEnvironment", acting!(bindings::lock)),
        ("mget", acting!(bindings::values_of)),
        ("env2list", acting!(bindings::to_list)),
    ];
    let operators = operators! {
        "+" Operator::Add, "-" Operator::Subtract, "*" Operator::Multiply, "/" Operator::Divide,
        "%%" Operator::Other(Binary::Modulo), "%/%" Operator::Other(Binary::Quotient),
        "&" Operator::Other(Binary::And), "|" Operator::Other(Binary::Or), ":" Operator::Other(Binary::Colon),
        "==" Operator::Compare(Relation::Eq), "!=" Operator::Compare(Relation::Ne),
        "<" Operator::Compare(Relation::Lt), "<=" Operator::Compare(Relation::Le),
        ">=" Operator::Compare(Relation::Ge), ">" Operator::Compare(Relation::Gt),
    };
    let type_tests = type_tests! {
        "is.null" NULL, "is.logical" LOGICAL, "is.double" DOUBLE, "is.character" STRING, "is.call" CALL,
        "is.list" LIST | PAIRLIST, "is.function" CLOSURE | BUILTIN | SPECIAL, "is.environment" ENVIRONMENT,
        "is.pairlist" PAIRLIST | NULL, "is.symbol" SYMBOL, "is.name" SYMBOL, "is.complex" COMPLEX, "is.raw" RAW,
        "is.expression" EXPRESSION, "is.language" SYMBOL | CALL | EXPRESSION,
    };
    let names = BY_REACH.iter().flat_map(|(reach, names)| names.split_whitespace().map(|name| (name, (*reach, None))));
    let mut rows: FxHashMap<_, _> = names.collect();
    for &(name, native) in natives.iter().chain(&operators).chain(&type_tests) {
        rows.entry(name).or_insert((Always, None)).1 = Some(native);
    }
    rows
}
