//! The closures that have shortcuts.

use std::cmp::Ordering;

use super::column::Class;
use super::formal::{next, validity};
use super::frames::{aggregate, arithmetic, bind, construct, extract, matrix, merge, replace};
use super::words::words;
use super::{
    Shortcut, calendar, cells, classed, formal, formatting, functions, groups, nearness, series,
    sorting, statistics, text, totals, vectors,
};

macro_rules! shortcuts {
    ($($name:literal ($parameters:literal) for $stands_for:literal => $run:expr,)*) => {
        &[$(Shortcut { name: $name, parameters: $parameters, stands_for: $stands_for, run: $run }),*]
    };
}

pub static SHORTCUTS: &[Shortcut] = shortcuts! {
    "stopifnot" ("... exprs exprObject") for "" => functions::stop_if_not,
    "structure" (".Data ...") for "match typeof" => functions::structure,
    "match.arg" ("arg choices several.ok") for "formals sys.function sys.parent sys.frame eval identical pmatch"
        => functions::match_argument,
    "cat" ("... file sep fill labels append") for "stdout" => super::output::cat,
    "get" ("x pos envir mode inherits") for "" => functions::get,
    "parse" ("file n text") for "isTRUE getOption stdin" => functions::parse,
    "deparse" ("expr width.cutoff backtick control nlines") for "mode %in% .deparseOpts" => functions::deparse,

    "tryCatch" ("expr ... finally") for "parent.frame environment" => super::handlers::try_catch,
    "withCallingHandlers" ("expr ...") for "parent.frame" => super::handlers::with_handlers,
    "try" ("expr") for "tryCatch parent.frame environment" => super::handlers::unguarded,
    "suppressWarnings" ("expr") for "withCallingHandlers parent.frame" => super::handlers::unguarded,
    "suppressMessages" ("expr") for "withCallingHandlers parent.frame" => super::handlers::unguarded,

    "%in%" ("x table") for "match" => vectors::is_in,
    "ifelse" ("test yes no") for "which typeof" => vectors::if_else,
    "rev.default" ("x") for "" => vectors::reverse,
    "diff.default" ("x lag differences") for "" => vectors::differences,
    "pmin" ("... na.rm") for "vapply mostattributes<-" => |call| vectors::parallel_extreme(call, Ordering::Less),
    "pmax" ("... na.rm") for "vapply mostattributes<-" => |call| vectors::parallel_extreme(call, Ordering::Greater),
    "order" ("... na.last decreasing method") for "match.arg vapply lapply do.call is.factor" => sorting::order,
    "sort.default" ("x decreasing na.last ...") for "sort.int sort.list order match.arg .doSortWrap NextMethod .Date .POSIXct"
        => sorting::sort,
    "arrayInd" ("ind .dim .dimnames useNames") for "matrix" => vectors::cells,
    "sample" ("x size replace prob") for "sample.int stopifnot" => vectors::sample,
    "seq.default" ("from to by") for "chkDots pmin pmax" => vectors::sequence,
    "simplify2array" ("x higher") for "unique unlist array lengths %in%" => vectors::simplify,
    "mean.default" ("x trim na.rm") for "isTRUE" => totals::mean,
    "all.equal.numeric" ("target current tolerance") for "attr.all.equal data.class mode" => nearness::all_equal,
    "isSymmetric.matrix" ("object tol") for "all.equal all.equal.numeric attr.all.equal data.class mode t unique isTRUE"
        => nearness::is_symmetric,
    "intersect" ("x y") for "as.vector duplicated unique match" => |call| vectors::sifted(call, true),
    "setdiff" ("x y") for "as.vector duplicated unique match" => |call| vectors::sifted(call, false),
    "union" ("x y") for "as.vector unique match" => vectors::union,
    "utils::head.default" ("x n") for "checkHT .checkHT" => |call| vectors::end(call, false),
    "utils::tail.default" ("x n") for "checkHT .checkHT" => |call| vectors::end(call, true),
    "rowSums" ("x na.rm dims") for "is.data.frame as.matrix" => |call| matrix::margin(call, words().row_sums, 0),
    "rowMeans" ("x na.rm dims") for "is.data.frame as.matrix" => |call| matrix::margin(call, words().row_means, 0),
    "colSums" ("x na.rm dims") for "is.data.frame as.matrix" => |call| matrix::margin(call, words().column_sums, 1),
    "colMeans" ("x na.rm dims") for "is.data.frame as.matrix" => |call| matrix::margin(call, words().column_means, 1),

    "factor" ("x levels labels exclude ordered nmax") for "unique order match is.ordered levels" => groups::factor,
    "cut.default" ("x breaks labels include.lowest right dig.lab ordered_result")
        for "sort.int anyDuplicated formatC paste0 .bincode factor unique match" => groups::cut,
    "table" ("...") for "factor unique order match match.arg vapply tabulate array" => groups::table,
    "as.factor" ("x") for "is.factor sort.int unique.default match" => groups::as_factor,
    "split.default" ("x f drop") for "as.factor is.factor factor unique order sort.int match" => groups::split,
    "droplevels.factor" ("x exclude") for "factor unique order match levels" => groups::drop_levels,
    "unique.default" ("x") for "is.factor nlevels factor levels structure .Date .POSIXct" => groups::unique,
    "stats::ave" ("x ... FUN") for "interaction as.factor factor split split<- lapply" => totals::ave,
    "tapply" ("X INDEX FUN ...") for "match.fun lapply as.factor factor levels split unlist array" => totals::tapply,

    "paste" ("... sep collapse recycle0") for "" => |call| formatting::paste(call, true),
    "paste0" ("... collapse recycle0") for "" => |call| formatting::paste(call, false),
    "sprintf" ("fmt ...") for "" => formatting::sprintf,
    "format.default" ("x trim digits nsmall justify width na.encode scientific big.mark") for "match.arg mode prettyNum"
        => formatting::format,
    "formatC" ("x digits width format flag mode big.mark") for "strsplit storage.mode pmax prettyNum"
        => formatting::format_c,

    "grepl" ("pattern x ignore.case perl fixed useBytes") for "is.factor" => text::grepl,
    "gsub" ("pattern replacement x ignore.case perl fixed useBytes") for "is.factor"
        => |call| text::substitute(call, true),
    "sub" ("pattern replacement x ignore.case perl fixed useBytes") for "is.factor"
        => |call| text::substitute(call, false),
    "grep" ("pattern x ignore.case perl value fixed useBytes invert") for "is.factor" => text::grep,
    "regexpr" ("pattern text ignore.case perl fixed useBytes") for "is.factor" => |call| text::locate(call, false),
    "gregexpr" ("pattern text ignore.case perl fixed useBytes") for "is.factor" => |call| text::locate(call, true),
    "regexec" ("pattern text ignore.case perl fixed useBytes") for "is.factor" => text::locate_groups,
    "trimws" ("x which whitespace") for "match.arg sub paste0" => text::trim,
    "strsplit" ("x split fixed perl useBytes") for "" => text::split,
    "regmatches" ("x m invert") for "Map mapply lapply unlist substring" => text::matches,

    "[.data.frame" ("x i j drop")
        for "[[.data.frame %in% match sys.call NextMethod anyDuplicated make.unique pmatch structure vector
            .row_names_info .Date .POSIXct .difftime" => extract::brackets,
    "[[.data.frame" ("x ... exact") for "%in% match sys.call" => extract::double_brackets,
    "dim.data.frame" ("x") for ".row_names_info" => extract::dim,
    "nrow" ("x") for ".row_names_info" => extract::extent::<0>,
    "ncol" ("x") for ".row_names_info" => extract::extent::<1>,
    "[<-.data.frame" ("x i j value")
        for "%in% match sys.call NextMethod anyDuplicated duplicated NROW vapply matrix split col factor
            order xpdrows.data.frame .row_names_info levels as.Date as.POSIXct .Date .POSIXct"
        => replace::brackets,
    "[[<-.data.frame" ("x i j value") for "%in% match sys.call NROW make.unique .row_names_info"
        => replace::double_brackets,
    "$<-.data.frame" ("x name value") for "NROW .row_names_info" => replace::field,
    "data.frame" ("... row.names check.rows check.names fix.empty.names stringsAsFactors")
        for "as.data.frame as.data.frame.vector as.list deparse deparse1 make.names unlist structure
            anyDuplicated row.names<- .row_names_info .set_row_names" => construct::data_frame,
    "as.data.frame.matrix" ("x row.names optional make.names ... stringsAsFactors")
        for "mode paste0 as.vector vector .set_row_names" => matrix::to_frame,
    "as.data.frame.list" ("x row.names optional ...") for "data.frame do.call as.data.frame make.names match formals"
        => construct::of_list,
    "as.matrix.data.frame" ("x") for "%in% levels vapply NCOL unlist row.names" => matrix::of_frame,
    "is.na.data.frame" ("x") for "do.call cbind lapply row.names rownames<-" => matrix::missing_cells,
    "row.names.data.frame" ("x") for "" => extract::row_names,
    "duplicated.data.frame" ("x incomparables fromLast") for "vapply lapply Map mapply do.call duplicated"
        => extract::duplicated,
    "utils::head.array" ("x n") for "checkHT .checkHT lapply do.call" => |call| extract::end(call, false),
    "utils::head.matrix" ("x n") for "checkHT .checkHT lapply do.call" => |call| extract::end(call, false),
    "utils::tail.array" ("x n") for "checkHT .checkHT lapply do.call" => |call| extract::end(call, true),
    "utils::tail.matrix" ("x n") for "checkHT .checkHT lapply do.call" => |call| extract::end(call, true),
    "merge.data.frame" ("x y by by.x by.y all all.x")
        for "as.data.frame intersect match paste order sort.list cbind rbind data.frame" => merge::merge,
    "stats::aggregate.data.frame" ("x by FUN ...")
        for "match.fun as.data.frame complete.cases as.factor factor split lapply paste sort" => aggregate::by_list,
    "stats::aggregate.formula" ("x data FUN ...")
        for "aggregate.data.frame model.frame model.frame.default terms.formula na.omit na.omit.data.frame match.fun
            complete.cases as.factor factor split lapply paste sort" => aggregate::by_formula,
    "Ops.data.frame" ("e1 e2") for "get eval data.frame as.data.frame do.call row.names<- .rowNamesDF<- %in%"
        => arithmetic::operator,
    "cbind" ("... deparse.level") for "cbind.data.frame" => |call| bind::dispatch(call, words().bind_columns),
    "rbind" ("... deparse.level") for "rbind.data.frame" => |call| bind::dispatch(call, words().bind_frames),
    "rbind.data.frame" ("... deparse.level make.row.names stringsAsFactors factor.exclude")
        for "vapply factor levels unique unlist paste make.unique anyDuplicated structure .row_names_info"
        => bind::method,
    "do.call" ("what args quote envir")
        for "vapply factor levels unique unlist paste make.unique anyDuplicated structure .row_names_info"
        => bind::do_call,

    "[.factor" ("x ... drop") for "NextMethod" => |call| classed::brackets(call, Class::Factor),
    "[.Date" ("x ... drop") for "NextMethod .Date" => |call| classed::brackets(call, Class::Date),
    "[.POSIXct" ("x ... drop") for "NextMethod .POSIXct" => |call| classed::brackets(call, Class::Time),
    "[[.factor" ("x ...") for "NextMethod" => |call| classed::double_brackets(call, Class::Factor),
    "[[.Date" ("x ... drop") for "NextMethod .Date" => |call| classed::double_brackets(call, Class::Date),
    "[[.POSIXct" ("x ... drop") for "NextMethod .POSIXct" => |call| classed::double_brackets(call, Class::Time),
    "[<-.factor" ("x ... value") for "levels is.factor match" => |call| cells::replace(call, Class::Factor),
    "[<-.Date" ("x ... value") for "NextMethod as.Date .Date" => |call| cells::replace(call, Class::Date),
    "[<-.POSIXct" ("x ... value") for "NextMethod as.POSIXct .POSIXct" => |call| cells::replace(call, Class::Time),
    "c.Date" ("... recursive") for "lapply unlist as.Date .Date" => |call| classed::combined(call, Class::Date),
    "c.POSIXct" ("... recursive") for "lapply unlist unique as.POSIXct .POSIXct"
        => |call| classed::combined(call, Class::Time),
    "Summary.Date" ("... na.rm") for "NextMethod .Date" => |call| classed::summary(call, Class::Date),
    "Summary.POSIXct" ("... na.rm") for "NextMethod do.call check_tzones .check_tzones unique sapply .POSIXct"
        => |call| classed::summary(call, Class::Time),
    "Summary.difftime" ("... na.rm") for "do.call sapply lapply .difftime" => |call| classed::summary(call, Class::Span),
    "Ops.factor" ("e1 e2") for "NextMethod levels sort.int" => classed::compare_factors,
    "Ops.Date" ("e1 e2") for "NextMethod" => |call| classed::compare(call, Class::Date),
    "Ops.POSIXt" ("e1 e2") for "NextMethod check_tzones .check_tzones unique sapply"
        => |call| classed::compare(call, Class::Time),
    "Ops.difftime" ("e1 e2") for "NextMethod .difftime" => |call| classed::compare(call, Class::Span),
    "+.Date" ("e1 e2") for ".Date" => |call| classed::add(call, Class::Date),
    "+.POSIXt" ("e1 e2") for ".POSIXct check_tzones .check_tzones unique sapply *.difftime .difftime"
        => |call| classed::add(call, Class::Time),
    "-.Date" ("e1 e2") for ".Date as.Date difftime as.POSIXct match.arg .POSIXct .difftime"
        => |call| classed::subtract(call, Class::Date),
    "-.POSIXt" ("e1 e2") for "difftime as.POSIXct match.arg .POSIXct .difftime *.difftime"
        => |call| classed::subtract(call, Class::Time),
    "format.Date" ("x") for "format as.POSIXlt" => |call| calendar::format(call, Class::Date),
    "format.POSIXct" ("x format") for "as.POSIXlt structure" => |call| calendar::format(call, Class::Time),
    "weekdays.Date" ("x abbreviate") for "format ifelse as.POSIXlt" => |call| calendar::name_of(call, [b"%A", b"%a"]),
    "weekdays.POSIXt" ("x abbreviate") for "format ifelse as.POSIXlt" => |call| calendar::name_of(call, [b"%A", b"%a"]),
    "months.Date" ("x abbreviate") for "format ifelse as.POSIXlt" => |call| calendar::name_of(call, [b"%B", b"%b"]),
    "months.POSIXt" ("x abbreviate") for "format ifelse as.POSIXlt" => |call| calendar::name_of(call, [b"%B", b"%b"]),
    "seq.Date" ("from to by length.out") for "as.Date strsplit pmatch .Date Ops.Date" => calendar::sequence,
    "as.Date.character" ("x format") for "strptime as.Date" => calendar::parse_date,
    "as.POSIXct.default" ("x tz ...") for "as.POSIXct as.POSIXlt strptime .POSIXct" => calendar::parse_time,
    "difftime" ("time1 time2 tz units") for "as.POSIXct match.arg .POSIXct .difftime" => classed::difftime,
    "as.double.difftime" ("x units") for "units units<- as.vector %in% .difftime" => classed::span_as_number,

    "rep.Date" ("x ...") for "NextMethod .Date" => |call| classed::repeated(call, Class::Date),
    "rep.POSIXct" ("x ...") for "NextMethod .POSIXct" => |call| classed::repeated(call, Class::Time),
    "rep.factor" ("x ...") for "NextMethod structure levels" => |call| classed::repeated(call, Class::Factor),

    "stats::ts" ("data start end frequency") for "is.data.frame getOption" => series::construct,
    "stats::[.ts" ("x i j") for "NextMethod" => series::brackets,
    "stats::[<-.ts" ("x i j value") for "NextMethod NROW" => series::replace,
    "stats::Ops.ts" ("e1 e2") for "NextMethod NCOL .cbind.ts ts as.ts window start frequency tsp deparse matrix"
        => series::operator,
    "stats::window.default" ("x start end") for "hasTsp tsp tsp<- time time.default time.ts as.ts ts" => series::window,
    "stats::time.default" ("x") for "hasTsp NROW tsp<-" => series::time,
    "stats::cycle.default" ("x") for "hasTsp NROW tsp tsp<-" => series::cycle,

    "stats::median.default" ("x na.rm") for "is.factor is.data.frame sort sort.int mean" => statistics::median,
    "stats::quantile.default" ("x probs na.rm names") for "is.factor pmin pmax sort sort.int format_perc formatC"
        => statistics::quantile,
    "stats::var" ("x y na.rm use") for "pmatch is.data.frame stopifnot" => statistics::variance,
    "stats::sd" ("x na.rm") for "var is.vector pmatch is.data.frame stopifnot" => statistics::deviation,
    "stats::cor" ("x y") for "pmatch match.arg is.data.frame stopifnot" => statistics::correlation,

    "methods::is" ("object class2") for "getClassDef .identC stopifnot" => formal::is,
    "methods::getClass" ("Class") for "getClassDef" => formal::class,
    "methods::getClassDef" ("Class where package inherits") for ".getClassesFromCache" => formal::definition,
    "methods::isVirtualClass" ("Class") for "is isClassDef isClass getClass getClassDef" => formal::is_virtual,
    "methods::as" ("object Class strict") for ".class1 .identC .classEnv getGeneric .quickCoerceSelect" => formal::coerce,
    "methods::slot<-" ("object name check value") for "checkSlotAssignment getClass possibleExtends as"
        => formal::assign_slot,
    "methods::validObject" ("object test complete") for "getClassDef .classEnv possibleExtends slot"
        => validity::valid_object,
    "methods::initialize,ANY" (".Object ...") for "getClass getClassDef possibleExtends as slot<- validObject"
        => validity::initialize,
    "methods::callNextMethod" ("...") for "is match.call .findNextFromTable .findInheritedMethods getGeneric"
        => next::call_next,
    "methods::callGeneric" ("...") for "getGenericFromCall" => next::call_generic,
    "methods::$,envRefClass" ("x name") for "exists get" => formal::field,
    "methods::$<-,envRefClass" ("x name value") for "envRefSetField refObjectClass assign .setDummyField"
        => formal::set_field,
};
