//! Every function of R's that native code knows. The help page's list is made from this.

use native::BinaryOp::{self, Add, Max, Min, Mul, Sub};
use native::Condition::{Eq, Ge, Gt, Le, Lt, Ne};
use native::UnaryOp::{Ceil, Floor, Trunc};

use super::algorithms::{
    algebra, arrays, combine, format, matrices, running, sampling, sequences, sets, sorting,
    statistics, text,
};
use super::complex::{self, Part};
use super::distributions::{self, Drawn, c::*};
use super::inspect::{self, Class};
use super::maths::{self, Routine, Warns::*, c};
use super::subassign::subassign;
use super::subset::{Bracket, subset, without_dispatch};
use super::{Builtin, Lower, apply, arithmetic, construct, environments, logic};
use super::{
    attributes, choices, control, factors, folds, handlers, lists, purrr, quoting, reductions,
};
use super::{margins, raw};
use crate::r::complex::Function;
use crate::r::kind;
use crate::types::Element::{self, Complex, Double, Integer, List, Logical, Raw, String};
use crate::types::Ty;

/// A pure function with native code for some types.
const fn native(name: &'static str, parameters: &'static str, lower: Lower) -> Builtin {
    Builtin {
        parameters,
        lower: Some(lower),
        ..pure(name)
    }
}

/// A pure function that R computes.
const fn pure(name: &'static str) -> Builtin {
    Builtin {
        name,
        parameters: "...",
        lower: None,
        is_pure: true,
        draws: false,
        is_generic: false,
        is_method: false,
        is_lazy: false,
        is_unordered: false,
        uses_all: false,
    }
}

/// The row of any other builtin or `.Internal()` routine that has no effect. With it, the closures around
/// those compile.
pub static ROUTINE: Builtin = pure("");

impl Builtin {
    const fn generic(self) -> Self {
        Self {
            is_generic: true,
            ..self
        }
    }

    const fn method(self) -> Self {
        Self {
            is_method: true,
            ..self.impure()
        }
    }

    const fn drawing(self) -> Self {
        Self {
            draws: true,
            ..self
        }
    }

    const fn lazy(self) -> Self {
        Self {
            is_lazy: true,
            ..self
        }
    }

    const fn unordered(self) -> Self {
        Self {
            is_unordered: true,
            ..self
        }
    }

    const fn strict(self) -> Self {
        Self {
            uses_all: true,
            ..self
        }
    }

    /// What the lowering declines is an ordinary call into R.
    const fn impure(self) -> Self {
        Self {
            is_pure: false,
            ..self
        }
    }
}

/// Rows for functions of one number that never warn by themselves.
macro_rules! libm {
    ($($name:ident)*) => {
        &[$(native(stringify!($name), "x", |l, a| maths::elementary(l, a, stringify!($name), Routine(c::$name, Never)))),*]
    };
}

/// The four rows of each distribution: its parameters, then each routine and when that warns.
macro_rules! distributions {
    ($($name:literal $parameters:literal $d:ident $dw:ident, $p:ident $pw:ident, $q:ident $qw:ident, $r:ident $drawn:ident;)*) => {
        &[$(
            native(concat!("d", $name), concat!("x ", $parameters, " log"), |l, a| {
                distributions::evaluate(l, a, Routine($d, $dw), $parameters, &[("log", false)])
            }),
            native(concat!("p", $name), concat!("q ", $parameters, " lower.tail log.p"), |l, a| {
                distributions::evaluate(l, a, Routine($p, $pw), $parameters, TAILS)
            }),
            native(concat!("q", $name), concat!("p ", $parameters, " lower.tail log.p"), |l, a| {
                distributions::evaluate(l, a, Routine($q, $qw), $parameters, TAILS)
            }),
            native(concat!("r", $name), concat!("n ", $parameters), |l, a| {
                distributions::draw(l, a, $r, $parameters, Drawn::$drawn)
            })
            .drawing(),
        )*]
    };
}

/// purrr's `map()` and `map2()`, for each type of result.
macro_rules! maps {
    ($($suffix:literal $element:ident)*) => {
        &[$(
            native(concat!("purrr::map", $suffix), ".x .f ...", |l, a| purrr::map(l, a, $element)).lazy().impure(),
            native(concat!("purrr::map2", $suffix), ".x .y .f ...", |l, a| purrr::map(l, a, $element)).lazy().impure(),
        )*]
    };
}

macro_rules! each {
    ($row:expr; $($name:literal)*) => { &[$({ let row = $row; Builtin { name: $name, ..row } }),*] };
}

const TAILS: &[(&str, bool)] = &[("lower.tail", true), ("log.p", false)];

#[rustfmt::skip]
pub static TABLE: &[(&str, &[Builtin])] = &[
    ("Arithmetic", &[
        native("+", "e1 e2", |l, a| arithmetic::ring(l, a, Add)),
        native("-", "e1 e2", |l, a| arithmetic::ring(l, a, Sub)),
        native("*", "e1 e2", |l, a| arithmetic::ring(l, a, Mul)),
        native("/", "e1 e2", arithmetic::divide),
        native("^", "e1 e2", arithmetic::power),
        native("%%", "e1 e2", |l, a| arithmetic::floor_divide(l, a, false)),
        native("%/%", "e1 e2", |l, a| arithmetic::floor_divide(l, a, true)),
        native("abs", "x", arithmetic::abs),
        native("pmin", "... na.rm", |l, a| choices::parallel_extreme(l, a, Min)),
        native("pmax", "... na.rm", |l, a| choices::parallel_extreme(l, a, Max)),
        native("bitwAnd", "a b", |l, a| arithmetic::bitwise(l, a, BinaryOp::And)),
        native("bitwOr", "a b", |l, a| arithmetic::bitwise(l, a, BinaryOp::Or)),
        native("bitwXor", "a b", |l, a| arithmetic::bitwise(l, a, BinaryOp::Xor)),
        native("bitwShiftL", "a n", |l, a| arithmetic::bitwise(l, a, BinaryOp::ShiftLeft)),
        native("bitwShiftR", "a n", |l, a| arithmetic::bitwise(l, a, BinaryOp::UnsignedShiftRight)),
        native("bitwNot", "a", arithmetic::bitwise_not),
    ]),
    ("Summaries", &[
        native("sum", "... na.rm", reductions::sum),
        native("prod", "... na.rm", reductions::prod),
        native("mean", "x ...", reductions::mean).generic().unordered(),
        native("min", "... na.rm", |l, a| reductions::extreme(l, a, Min)),
        native("max", "... na.rm", |l, a| reductions::extreme(l, a, Max)),
        native("range", "... na.rm", reductions::range).generic(),
        native("any", "... na.rm", |l, a| reductions::quantify(l, a, true)),
        native("all", "... na.rm", |l, a| reductions::quantify(l, a, false)),
        native("anyNA", "x", reductions::any_na),
        native("which", "x", reductions::which),
        native("which.min", "x", |l, a| reductions::which_extreme(l, a, Min)),
        native("which.max", "x", |l, a| reductions::which_extreme(l, a, Max)),
    ]),
    ("Comparison and logic", &[
        native("==", "e1 e2", |l, a| logic::compare(l, a, Eq)),
        native("!=", "e1 e2", |l, a| logic::compare(l, a, Ne)),
        native("<", "e1 e2", |l, a| logic::compare(l, a, Lt)),
        native("<=", "e1 e2", |l, a| logic::compare(l, a, Le)),
        native(">", "e1 e2", |l, a| logic::compare(l, a, Gt)),
        native(">=", "e1 e2", |l, a| logic::compare(l, a, Ge)),
        native("&", "e1 e2", |l, a| logic::connect(l, a, true)),
        native("|", "e1 e2", |l, a| logic::connect(l, a, false)),
        native("!", "x", logic::not),
        native("xor", "x y", logic::xor),
        native("isTRUE", "x", |l, a| logic::is_exactly(l, a, true)),
        native("isFALSE", "x", |l, a| logic::is_exactly(l, a, false)),
        native("ifelse", "test yes no", logic::ifelse).lazy(),
    ]),
    ("Maths", libm!(exp expm1 log2 log10 log1p cos sin tan acos asin atan cosh sinh tanh acosh asinh atanh cospi sinpi)),
    ("Maths", &[
        native("sqrt", "x", maths::sqrt),
        native("log", "x base", maths::log),
        native("floor", "x", |l, a| maths::to_whole(l, a, Floor, "floor")),
        native("ceiling", "x", |l, a| maths::to_whole(l, a, Ceil, "ceiling")),
        native("trunc", "x", |l, a| maths::to_whole(l, a, Trunc, "trunc")),
        native("round", "x digits", maths::round),
        native("signif", "x digits=6", |l, a| maths::to_digits(l, a, c::Rf_fprec)),
        native("sign", "x", maths::sign),
        native("atan2", "y x", |l, a| maths::binary(l, a, Routine(c::atan2, Never))),
        native("gamma", "x", |l, a| maths::unary(l, a, Routine(c::Rf_gammafn, AtExtremes))),
        native("lgamma", "x", |l, a| maths::unary(l, a, Routine(c::Rf_lgammafn, AtExtremes))),
        native("digamma", "x", |l, a| maths::unary(l, a, Routine(c::Rf_digamma, AtExtremes))),
        native("trigamma", "x", |l, a| maths::unary(l, a, Routine(c::Rf_trigamma, AtExtremes))),
        native("factorial", "x", |l, a| maths::factorial(l, a, Routine(c::Rf_gammafn, AtExtremes))),
        native("lfactorial", "x", |l, a| maths::factorial(l, a, Routine(c::Rf_lgammafn, AtExtremes))),
        native("beta", "a b", |l, a| maths::binary(l, a, Routine(c::Rf_beta, Unpredictably))),
        native("lbeta", "a b", |l, a| maths::binary(l, a, Routine(c::Rf_lbeta, AtExtremes))),
        native("choose", "n k", |l, a| maths::binary(l, a, Routine(c::Rf_choose, Unpredictably))),
        native("lchoose", "n k", |l, a| maths::binary(l, a, Routine(c::Rf_lchoose, Unpredictably))),
    ]),
    ("Types and sizes", &[
        native("length", "x", inspect::length),
        native("nrow", "x", |l, a| inspect::extent(l, a, 0, false)),
        native("ncol", "x", |l, a| inspect::extent(l, a, 1, false)),
        native("NROW", "x", |l, a| inspect::extent(l, a, 0, true)),
        native("NCOL", "x", |l, a| inspect::extent(l, a, 1, true)),
        native("dim", "x", inspect::dim),
        native("names", "x", inspect::names),
        native("is.na", "x", |l, a| inspect::classify(l, a, Class::Na)),
        native("is.nan", "x", |l, a| inspect::classify(l, a, Class::Nan)),
        native("is.finite", "x", |l, a| inspect::classify(l, a, Class::Finite)),
        native("is.infinite", "x", |l, a| inspect::classify(l, a, Class::Infinite)),
        native("is.null", "x", inspect::is_null),
        native("is.logical", "x", |l, a| inspect::is_of_kind(l, a, &[kind::LOGICAL])),
        native("is.integer", "x", |l, a| inspect::is_type(l, a, |ty| ty.element() == Some(Integer))),
        native("is.double", "x", |l, a| inspect::is_of_kind(l, a, &[kind::DOUBLE])),
        native("is.numeric", "x", |l, a| inspect::is_type(l, a, |ty| matches!(ty.element(), Some(Integer | Double)))),
        native("is.character", "x", |l, a| inspect::is_of_kind(l, a, &[kind::STRING])),
        native("is.list", "x", |l, a| inspect::is_of_kind(l, a, &[kind::LIST, kind::PAIRLIST])),
        native("is.matrix", "x", |l, a| inspect::is_type(l, a, |ty| matches!(ty, Ty::Vector(_, shape) if shape.rank == 2))),
        native("is.function", "x", |l, a| inspect::is_of_kind(l, a, &[kind::CLOSURE, kind::BUILTIN, kind::SPECIAL])),
        native("is.complex", "x", |l, a| inspect::is_of_kind(l, a, &[kind::COMPLEX])),
        native("is.call", "x", |l, a| inspect::is_of_kind(l, a, &[kind::CALL])),
        native("is.symbol", "x", |l, a| inspect::is_of_kind(l, a, &[kind::SYMBOL])),
        native("is.environment", "x", |l, a| inspect::is_of_kind(l, a, &[kind::ENVIRONMENT])),
        native("is.atomic", "x", inspect::is_atomic),
        native("as.logical", "x", |l, a| inspect::convert(l, a, Logical)),
        native("as.integer", "x", |l, a| inspect::convert(l, a, Integer)),
        native("as.numeric", "x", |l, a| inspect::convert(l, a, Double)),
    ]),
    ("Parts", &[
        native("[", "x ...", |l, a| subset(l, a, Bracket::Single)),
        native("[[", "x ...", |l, a| subset(l, a, Bracket::Double)),
        native("$", "x ...", |l, a| subset(l, a, Bracket::Dollar)),
        native(".subset", "x ...", |l, a| without_dispatch(l, a, Bracket::Single)),
        native(".subset2", "x ...", |l, a| without_dispatch(l, a, Bracket::Double)),
        native("[<-", "x ... value", |l, a| subassign(l, a, Bracket::Single)).impure(),
        native("[[<-", "x ... value", |l, a| subassign(l, a, Bracket::Double)).impure(),
        native("$<-", "x ... value", |l, a| subassign(l, a, Bracket::Dollar)).impure(),
    ]),
    ("Classes and attributes", &[
        native("class", "x", attributes::class),
        native("oldClass", "x", attributes::old_class),
        native("inherits", "x what which", attributes::inherits),
        native("is.object", "x", attributes::is_object),
        native("unclass", "x", attributes::unclass),
        native("attr", "x which", attributes::attr),
        native("structure", ".Data ...", attributes::structure),
        native("names<-", "x value", combine::set_names),
        native("dim<-", "x value", matrices::set_dim),
        native("class<-", "x value", attributes::set_class),
        native("oldClass<-", "x value", attributes::set_class),
        native("attr<-", "x which value", attributes::set_attr),
        native("@", "object name", attributes::slot).lazy().impure(),
        native("Ops.factor", "e1 e2", factors::compare).method(),
        native("as.character.factor", "x", factors::as_character).method(),
        native("on.exit", "expr add after", control::on_exit).lazy().impure(),
        native("UseMethod", "generic object", |l, _| l.use_method()).lazy().impure(),
        native("NextMethod", "generic object ...", control::next_method).lazy().impure(),
    ]),
    ("Handlers", &[
        native("tryCatch", "expr ...", handlers::guarded).lazy().impure(),
        native("withCallingHandlers", "expr ...", handlers::guarded).lazy().impure(),
        native("try", "expr silent outFile", handlers::guarded).lazy().impure(),
        native("suppressWarnings", "expr classes", handlers::guarded).lazy().impure(),
        native("suppressMessages", "expr classes", handlers::guarded).lazy().impure(),
    ]),
    ("Environments", &[
        native("exists", "x where envir inherits", environments::exists).impure(),
        native("get", "x pos envir inherits", environments::get).impure(),
        native("get0", "x envir inherits ifnotfound", environments::get0).impure(),
        native("assign", "x value pos envir inherits", environments::assign).impure(),
    ]),
    ("Sequences and new vectors", &[
        native(":", "from to", construct::colon),
        native("seq_len", "length.out", construct::seq_len),
        native("seq_along", "along.with", construct::seq_along),
        native("logical", "length=0", |l, a| construct::zeros(l, a, Logical)),
        native("integer", "length=0", |l, a| construct::zeros(l, a, Integer)),
        native("numeric", "length=0", |l, a| construct::zeros(l, a, Double)),
        native("double", "length=0", |l, a| construct::zeros(l, a, Double)),
        native("character", "length=0", |l, a| construct::zeros(l, a, String)),
        native("vector", "mode length=0", construct::vector),
        native("list", "...", construct::list),
        native("as.list", "x", |l, a| lists::as_list(l, a.at(0)?)).generic().impure(),
    ]),
    ("Combining and repeating", &[
        native("c", "...", combine::c),
        native("rep", "x times length.out each", |l, a| combine::rep(l, a, true)),
        native("rep.int", "x times", |l, a| combine::rep(l, a, false)),
        native("rep_len", "x length.out", |l, a| combine::rep(l, a, false)),
        native("seq.int", "from to", sequences::between_ends),
        native("seq", "...", sequences::seq).generic().unordered(),
        native("rev", "x", combine::rev).generic(),
        native("head", "x ...", |l, a| combine::end(l, a, true)).generic(),
        native("tail", "x ...", |l, a| combine::end(l, a, false)).generic(),
        native("unlist", "x", combine::unlist),
        native("unname", "obj", combine::unname),
        native("setNames", "object nm", combine::set_names).unordered(),
        native("as.vector", "x mode", combine::as_vector),
        native("lengths", "x", combine::lengths).impure(),
        native("drop", "x", combine::drop),
    ]),
    ("Statistics", &[
        native("cumsum", "x", |l, a| running::cumulative(l, a, Integer, running::sums)),
        native("cumprod", "x", |l, a| running::cumulative(l, a, Double, running::products)),
        native("cummax", "x", |l, a| running::cumulative(l, a, Integer, running::maxima)),
        native("cummin", "x", |l, a| running::cumulative(l, a, Integer, running::minima)),
        native("diff", "x ...", running::diff).generic().unordered(),
        native("var", "x y na.rm", statistics::var).unordered(),
        native("sd", "x na.rm", |l, a| statistics::spread(l, a, statistics::deviation)).unordered(),
        native("cov", "x y", |l, a| statistics::association(l, a, false)).unordered(),
        native("cor", "x y", |l, a| statistics::association(l, a, true)).unordered(),
        native("weighted.mean", "x w", |l, a| statistics::paired(l, a, statistics::weighted_mean)).generic(),
        native("median", "x na.rm", statistics::median).generic(),
        native("quantile", "x ...", statistics::quantile).generic().unordered(),
        native("mad", "x na.rm", statistics::mad).unordered(),
        native("IQR", "x na.rm", statistics::iqr).unordered(),
        native("rowSums", "x na.rm dims", |l, a| statistics::margin(l, a, 0, false)),
        native("colSums", "x na.rm dims", |l, a| statistics::margin(l, a, 1, false)),
        native("rowMeans", "x na.rm dims", |l, a| statistics::margin(l, a, 0, true)),
        native("colMeans", "x na.rm dims", |l, a| statistics::margin(l, a, 1, true)),
        native("tabulate", "bin nbins", statistics::tabulate),
    ]),
    ("Sorting and matching", &[
        native("sort", "x decreasing", sorting::sort).generic().unordered(),
        native("order", "... decreasing", sorting::order).strict(),
        native("rank", "x", sorting::rank).drawing(),
        native("findInterval", "x vec", sorting::find_interval).unordered(),
        native("%in%", "x table", sets::is_in),
        native("is.element", "el set", sets::is_in),
        native("match", "x table nomatch incomparables", sets::position),
        native("unique", "x", sets::unique).generic(),
        native("duplicated", "x", sets::duplicated).generic(),
        native("anyDuplicated", "x", sets::any_duplicated).generic(),
        native("intersect", "x y", |l, a| sets::filter(l, a, true)),
        native("union", "x y", sets::union),
        native("setdiff", "x y", |l, a| sets::filter(l, a, false)),
        native("identical", "x y num.eq single.NA attrib.as.set ignore.bytecode ignore.environment ignore.srcref extptr.as.ref", sets::identical),
    ]),
    ("Matrices", &[
        native("matrix", "data nrow ncol byrow dimnames", matrices::matrix),
        native("array", "data dim", matrices::array),
        native("t", "x", matrices::transpose).generic(),
        native("aperm", "a perm", arrays::permute).generic(),
        native("diag<-", "x value", arrays::set_diagonal),
        native("diag", "x nrow ncol", matrices::diag),
        native("rownames", "x", |l, a| matrices::labels(l, a, 0)),
        native("colnames", "x", |l, a| matrices::labels(l, a, 1)),
        native("rbind", "...", |l, a| matrices::bind(l, a, 0)).impure(),
        native("cbind", "...", |l, a| matrices::bind(l, a, 1)).impure(),
        native("%*%", "x y", algebra::product),
        native("crossprod", "x y", algebra::crossprod),
        native("tcrossprod", "x y", algebra::tcrossprod),
        native("outer", "X Y FUN", margins::outer).impure(),
        native("sweep", "x MARGIN STATS FUN", margins::sweep).impure().unordered(),
        native("%o%", "X Y", algebra::outer),
        native("solve", "a b", algebra::solve).generic(),
        native("det", "x", algebra::det),
        native("chol", "x", algebra::chol).generic(),
        native("chol2inv", "x", algebra::chol2inv),
        native("backsolve", "r x transpose", |l, a| algebra::substitute(l, a, true)),
        native("forwardsolve", "l x transpose", |l, a| algebra::substitute(l, a, false)),
    ]),
    ("Strings", &[
        native("nchar", "x type allowNA keepNA", text::nchar),
        native("nzchar", "x", text::nzchar),
        native("substr", "x start stop", |l, a| text::substr(l, a, false)),
        native("substring", "text first last", |l, a| text::substr(l, a, true)),
        native("startsWith", "x prefix", |l, a| text::has_end(l, a, true)),
        native("endsWith", "x suffix", |l, a| text::has_end(l, a, false)),
        native("paste", "... sep collapse", |l, a| format::paste(l, a, " ")),
        native("paste0", "... collapse", |l, a| format::paste(l, a, "")),
        native("sprintf", "fmt ...", format::sprintf),
        native("toupper", "x", |l, a| text::change_case(l, a, true)),
        native("tolower", "x", |l, a| text::change_case(l, a, false)),
        native("charToRaw", "x", text::bytes),
        native("as.character", "x", format::as_character),
        native("strsplit", "x split fixed", text::split),
        native("utf8ToInt", "x", text::code_points),
        native("intToUtf8", "x", text::of_code_points),
    ]),
    ("Complex numbers and bytes", &[
        native("complex", "length.out real imaginary", complex::construct),
        native("Re", "z", |l, a| complex::part(l, a.at(0)?, Part::Real)),
        native("Im", "z", |l, a| complex::part(l, a.at(0)?, Part::Imaginary)),
        native("Mod", "z", |l, a| complex::part(l, a.at(0)?, Part::Modulus)),
        native("Arg", "z", |l, a| complex::part(l, a.at(0)?, Part::Argument)),
        native("Conj", "z", complex::conjugate),
        native("as.raw", "x", raw::as_raw),
    ]),
    ("Distributions", distributions! {
        "norm" "mean=0 sd=1" Rf_dnorm4 Never, Rf_pnorm5 Never, Rf_qnorm5 Never, Rf_rnorm Double;
        "unif" "min=0 max=1" Rf_dunif Never, Rf_punif Never, Rf_qunif Never, Rf_runif Double;
        "exp" "rate=1" Rf_dexp Never, Rf_pexp Never, Rf_qexp Never, Rf_rexp Double;
        "lnorm" "meanlog=0 sdlog=1" Rf_dlnorm Never, Rf_plnorm Never, Rf_qlnorm Never, Rf_rlnorm Double;
        "logis" "location=0 scale=1" Rf_dlogis Never, Rf_plogis Never, Rf_qlogis Never, Rf_rlogis Double;
        "cauchy" "location=0 scale=1" Rf_dcauchy Never, Rf_pcauchy Never, Rf_qcauchy Never, Rf_rcauchy Double;
        "weibull" "shape scale=1" Rf_dweibull Never, Rf_pweibull Never, Rf_qweibull Never, Rf_rweibull Double;
        "gamma" "shape rate=1 scale" Rf_dgamma AtExtremeParameters, Rf_pgamma Unpredictably, Rf_qgamma Unpredictably, Rf_rgamma Double;
        "beta" "shape1 shape2" Rf_dbeta AtExtremeParameters, Rf_pbeta Unpredictably, Rf_qbeta Unpredictably, Rf_rbeta Double;
        "chisq" "df" Rf_dchisq AtExtremeParameters, Rf_pchisq Unpredictably, Rf_qchisq Unpredictably, Rf_rchisq Double;
        "t" "df" Rf_dt AtExtremeParameters, Rf_pt Unpredictably, Rf_qt Unpredictably, Rf_rt Double;
        "f" "df1 df2" Rf_df AtExtremeParameters, Rf_pf Unpredictably, Rf_qf Unpredictably, Rf_rf Double;
        "binom" "size prob" Rf_dbinom UnlessCounting, Rf_pbinom Unpredictably, Rf_qbinom Unpredictably, Rf_rbinom Count;
        "pois" "lambda" Rf_dpois UnlessCounting, Rf_ppois Unpredictably, Rf_qpois Unpredictably, Rf_rpois Count;
        "geom" "prob" Rf_dgeom UnlessCounting, Rf_pgeom Never, Rf_qgeom Never, Rf_rgeom AnyCount;
        "nbinom" "size prob mu" Rf_dnbinom UnlessCounting, Rf_pnbinom Unpredictably, Rf_qnbinom Unpredictably, Rf_rnbinom AnyCount;
    }),
    ("Sampling", &[
        native("sample.int", "n size replace prob", |l, a| sampling::sample(l, a, false)).drawing(),
        native("sample", "x size replace prob", |l, a| sampling::sample(l, a, true)).drawing(),
        native("rmultinom", "n size prob", sampling::rmultinom).drawing(),
    ]),
    ("Applying your own functions", &[
        native("lapply", "X FUN ...", apply::lapply).lazy().impure(),
        native("sapply", "X FUN ... simplify USE.NAMES", apply::sapply).lazy().impure(),
        native("vapply", "X FUN FUN.VALUE ... USE.NAMES", apply::vapply).lazy().impure(),
        native("mapply", "FUN ... SIMPLIFY USE.NAMES", |l, a| apply::mapply(l, a, "FUN")).lazy().impure(),
        native("Map", "f ...", |l, a| apply::mapply(l, a, "f")).lazy().impure(),
        native("apply", "X MARGIN FUN ...", margins::apply).lazy().impure(),
        native("Reduce", "f x init accumulate", folds::reduce).lazy().impure(),
        native("replicate", "n expr simplify", apply::replicate).lazy().impure(),
    ]),
    ("Applying your own functions", maps!("" List "_lgl" Logical "_int" Integer "_dbl" Double "_chr" String)),
    ("Control", &[
        native("(", "x", |_, a| a.at(0)),
        native("force", "x", control::force).lazy().impure(),
        native("identity", "x", control::force).lazy().impure(),
        native("invisible", "x", control::invisible).impure(),
        native("match.arg", "arg", control::match_arg).lazy().impure(),
        native("stopifnot", "...", control::stopifnot).lazy().impure(),
        native("with", "data expr", quoting::with).lazy().impure(),
        native("magrittr::%>%", "lhs rhs", quoting::pipe).lazy().impure(),
        native("nargs", "", |l, _| l.argument_count()).impure(),
        native("Recall", "...", |l, _| l.recall()).lazy().impure(),
        native("do.call", "what args", control::do_call).lazy().impure(),
        native("::", "pkg name", control::exported).lazy().impure(),
    ]),
    ("Computed by R", each!(pure("");
        "embed" "is.unsorted" "qr.solve" "rle" "sort.int" "dimnames" "dmultinom" "eigen" "formatC"
        "is.array" "is.vector" "norm" "svd" "tanpi" "trimws" "typeof" "append" "simplify2array" "prop.table"
        "proportions" "polyroot"
    )),
    ("Computed by R", each!(pure("").strict(); "approx" "gregexpr" "grep" "grepl" "gsub" "regexec" "regexpr" "sub")),
    ("Computed by R", each!(pure("").generic();
        "as.matrix" "scale" "determinant"
    )),
    ("Computed by R", each!(pure(""); "colnames<-" "dimnames<-" "length<-"
        "rownames<-" "storage.mode<-" "substr<-"
    )),
    ("Computed by R", each!(pure("").drawing(); "max.col" "rhyper")),
];

/// Lowerings that stand in for a row's own when an argument is of this type.
#[rustfmt::skip]
pub static OVERLOADS: &[(Element, &str, Lower)] = &[
    (Complex, "+", |l, a| complex::ring(l, a, Add)),
    (Complex, "-", |l, a| complex::ring(l, a, Sub)),
    (Complex, "==", |l, a| complex::equal(l, a, true)),
    (Complex, "!=", |l, a| complex::equal(l, a, false)),
    (Complex, "*", |l, a| complex::ring(l, a, Mul)),
    (Complex, "^", complex::power),
    (Complex, "/", |l, a| complex::function(l, a, Function::Quotient)),
    (Complex, "exp", |l, a| complex::function(l, a, Function::Exp)),
    (Complex, "log", |l, a| complex::function(l, a, Function::Log)),
    (Complex, "sqrt", |l, a| complex::function(l, a, Function::Sqrt)),
    (Complex, "is.na", complex::is_missing),
    (Complex, "abs", |l, a| complex::part(l, a.at(0)?, Part::Modulus)),
    (Complex, "[", complex::slice),
    (Complex, "[[", complex::element),
    (String, "as.integer", |l, a| text::to_number(l, a, Integer)),
    (String, "as.numeric", |l, a| text::to_number(l, a, Double)),
    (Raw, "==", |l, a| raw::compare(l, a, Eq)),
    (Raw, "!=", |l, a| raw::compare(l, a, Ne)),
    (Raw, "<", |l, a| raw::compare(l, a, Lt)),
    (Raw, "<=", |l, a| raw::compare(l, a, Le)),
    (Raw, ">", |l, a| raw::compare(l, a, Gt)),
    (Raw, ">=", |l, a| raw::compare(l, a, Ge)),
    (Raw, "&", |l, a| raw::bitwise(l, a, BinaryOp::And)),
    (Raw, "|", |l, a| raw::bitwise(l, a, BinaryOp::Or)),
    (Raw, "xor", |l, a| raw::bitwise(l, a, BinaryOp::Xor)),
    (Raw, "as.integer", |l, a| raw::to_number(l, a, Integer)),
    (Raw, "as.numeric", |l, a| raw::to_number(l, a, Double)),
];
