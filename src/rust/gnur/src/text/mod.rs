//! Assembly as text.

mod deparse;
mod dialect;
mod literal;
mod parse;
mod scan;
mod write;

use std::borrow::Cow;

pub use dialect::{Dialect, dialect};
pub use parse::{parse, parse_formals};
pub use write::{exact_formals, lines, row_text};

/// Wraps a value that is part of R code and is no literal. Reading the code evaluates it.
const VALUE_MARK: &str = "`<value>`";
/// Stands for a value that text cannot express, such as an environment.
const NO_TEXT_MARK: &str = "`<no text form>`";

/// How much of the user's text a message quotes.
const QUOTED_CHARACTERS: usize = 70;

pub(crate) fn shorten(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((at, _)) => format!("{}...", &text[..at]).into(),
        None => text.into(),
    }
}

pub(crate) fn is_label_character(found: char) -> bool {
    !found.is_whitespace() && !found.is_control() && !"\"'`#$%,;=()[]{}".contains(found)
}
