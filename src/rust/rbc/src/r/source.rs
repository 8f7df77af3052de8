//! The `code` and `file` arguments that every front end takes.

use std::path::PathBuf;

use diagnostic::{Error, Result, Source, limits};

use super::{Sexp, SexpType, call_package, strings_with_na};

/// The text of `code`, a string or a vector of lines, or of the file that `file` names. The one
/// that was not given is `NULL`.
pub fn source(code: Sexp, file: Sexp) -> Result<Source> {
    match (code.is_null(), file.is_null()) {
        (false, true) => Ok(Source::new(None, join_lines(code)?)),
        (true, false) => Source::read(&path(file)?),
        _ => Err(Error::wrong_type("give either `code` or `file`")),
    }
}

/// As [`source`], but `file` may name several files.
pub fn sources(code: Sexp, file: Sexp) -> Result<Vec<Source>> {
    if !code.is_null() || file.kind() != SexpType::STRSXP || file.length() < 2 {
        return Ok(vec![source(code, file)?]);
    }
    let paths = (0..file.length()).map(|index| path(*strings_with_na([file.string_at(index)?])?));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    Source::check_sizes(0, &paths)?;
    paths.iter().map(|path| Source::read(path)).collect()
}

fn join_lines(code: Sexp) -> Result<String> {
    if code.kind() != SexpType::STRSXP {
        return Err(Error::wrong_type(
            "`code` must be a string or a vector of lines",
        ));
    }
    let mut size = 0;
    for index in 0..code.length() {
        size += code.string_at(index)?.map_or(0, |line| line.len()) + usize::from(index > 0);
        limits::SOURCE_BYTES.check(size)?;
    }
    let mut text = String::with_capacity(size);
    for index in 0..code.length() {
        let Some(line) = code.string_at(index)? else {
            return Err(Error::wrong_type(format!(
                "element {} of `code` is NA",
                index + 1
            )));
        };
        if index > 0 {
            text.push('\n');
        }
        text.push_str(&line);
    }
    Ok(text)
}

fn path(file: Sexp) -> Result<PathBuf> {
    let not_a_path = || Error::wrong_type("`file` must be one path");
    if file.kind() != SexpType::STRSXP {
        return Err(not_a_path());
    }
    file.text()?.ok_or_else(not_a_path)?;
    let expanded = call_package("path.expand", &[file])?;
    Ok(expanded.text()?.ok_or_else(not_a_path)?.into_owned().into())
}
