//! The symbols that shortcuts use. A symbol's name also serves as a string that lasts.

use std::sync::OnceLock;

use crate::r::{self, Attempt, Sexp};

macro_rules! words {
    ($($field:ident $name:literal)*) => {
        pub struct Words { $(pub $field: Sexp,)* }

        impl Words {
            fn new() -> Attempt<Self> {
                Ok(Self { $($field: r::symbol($name)?,)* })
            }
        }
    };
}

words! {
    data_frame "data.frame" factor "factor" ordered "ordered" date "Date" time "POSIXct" any_time "POSIXt"
    span "difftime" levels "levels" zone "tzone" units "units" rbind "rbind" c "c" table "table"
    is_factor "is.factor" order "order" internal ".Internal" bind_frames "rbind.data.frame"
    deparse_level "deparse.level" match_length "match.length" index_type "index.type" uses_bytes "useBytes"
    format "format" is_data_frame "is.data.frame"
    bind_columns "cbind.data.frame" deparse "deparse" characters "chars" bytes "bytes"
    makes_factors "stringsAsFactors" make_names "make.names" merge "merge" mean "mean" list "list"
    environment ".Environment" omit "na.omit" row_sums "rowSums" row_means "rowMeans" column_sums "colSums"
    column_means "colMeans" row "row" column "col"
    seconds "secs" minutes "mins" hours "hours" days "days" weeks "weeks" obj "obj"
    stats "stats" series "ts" sequence "seq.int" length_out "length.out" broken_time "POSIXlt" as_time "as.POSIXct"
}

static WORDS: OnceLock<Words> = OnceLock::new();

pub fn prepare() -> Attempt<()> {
    if WORDS.get().is_none() {
        _ = WORDS.set(Words::new()?);
    }
    Ok(())
}

#[inline(always)]
pub fn words() -> &'static Words {
    WORDS.get().expect("they are made with the first shortcut")
}
