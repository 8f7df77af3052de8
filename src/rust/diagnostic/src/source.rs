//! Source text, and positions in it.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use crate::{Error, Result, limits};

/// A text that a user wrote, with no byte order mark and with `\n` ending its lines.
#[derive(Clone, Debug, Default)]
pub struct Source {
    name: Option<String>,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// A place as the user counts it, with the text to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    pub file: Option<String>,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The source line, or the part of a long one that is near the column.
    pub excerpt: String,
    /// The bytes of `excerpt` that get carets.
    pub marked: Range<usize>,
}

/// How many characters of a long line are shown on each side of the column.
const EXCERPT_REACH: usize = 70;

impl Source {
    /// `name` is the file's, if the text came from one.
    pub fn new(name: Option<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self {
            name,
            text,
            line_starts: OnceLock::new(),
        }
    }

    /// Reads a UTF-8 file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let most = limits::SOURCE_BYTES.value as u64 + 1;
        Self::check_sizes(0, [path])?;
        File::open(path)
            .and_then(|file| file.take(most).read_to_end(&mut bytes))
            .map_err(|cause| Error::runtime(format!("cannot read `{name}`: {cause}")))?;
        limits::SOURCE_BYTES.check(bytes.len())?;
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        // UTF-16 without a byte order mark passes for UTF-8, but for its zero bytes.
        let good = &valid[..valid.find('\0').unwrap_or(valid.len())];
        let source = Self::new(Some(name), good);
        if good.len() == bytes.len() {
            return Ok(source);
        }
        Err(Error::syntax("the file is not UTF-8 text")
            .at(source.text.len()..source.text.len())
            .note("it may be UTF-16 or Latin-1: save it again as UTF-8")
            .locate(&source))
    }

    /// Refuses files that are too large together with `bytes` of other text, before any is read.
    pub fn check_sizes(bytes: usize, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        let sizes = paths
            .into_iter()
            .filter_map(|path| path.as_ref().metadata().ok());
        let total = sizes.fold(bytes as u64, |sum, file| sum.saturating_add(file.len()));
        limits::SOURCE_BYTES.check(total.try_into().unwrap_or(usize::MAX))
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number, from 1, of the line that holds the byte `offset`.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The bytes of line `number`, from 1, without its line end. Empty if there is no such line.
    pub fn line_span(&self, number: u32) -> Span {
        let starts = self.line_starts();
        let end_of_text = self.text.len() as u32;
        let start = starts.get((number as usize).wrapping_sub(1));
        match start {
            Some(&start) => Span {
                start,
                end: starts
                    .get(number as usize)
                    .map_or(end_of_text, |next| next - 1),
            },
            None => Span {
                start: end_of_text,
                end: end_of_text,
            },
        }
    }

    /// The text of line `number`, from 1.
    pub fn line(&self, number: u32) -> &str {
        &self.text[self.line_span(number).range()]
    }

    /// Any span is safe here, even one from a damaged saved program.
    pub fn locate(&self, span: Span) -> Location {
        let start = self.text.floor_char_boundary(span.start as usize);
        let line = self.line_of(start as u32);
        let bounds = self.line_span(line).range();
        let before = &self.text[bounds.start..start];
        let after = &self.text[start..bounds.end];

        let lead = before.char_indices().rev().nth(EXCERPT_REACH);
        let mut excerpt = lead.map_or(before.to_owned(), |(at, _)| format!("...{}", &before[at..]));
        let tail = after.char_indices().nth(EXCERPT_REACH);
        let shown = &after[..tail.map_or(after.len(), |(at, _)| at)];
        let width = shown.floor_char_boundary((span.end as usize).saturating_sub(start));
        let marked = excerpt.len()..excerpt.len() + width;
        excerpt.push_str(shown);
        if tail.is_some() {
            excerpt.push_str("...");
        }
        Location {
            file: self.name.clone(),
            line,
            column: before.chars().count() as u32 + 1,
            excerpt,
            marked,
        }
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0)
                .chain(ends.map(|end| end as u32 + 1))
                .collect()
        })
    }
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_files_read_like_clean_ones() {
        assert_eq!(Source::new(None, "\u{feff}a\r\nb\rc\n").text(), "a\nb\nc\n");
    }

    #[test]
    fn columns_count_characters() {
        let place = Source::new(None, "one\né = x\n").locate((9..10).into());
        assert_eq!((place.line, place.column), (2, 5));
        assert_eq!(&place.excerpt[place.marked], "x");
    }

    #[test]
    fn long_lines_are_cut_around_the_column() {
        let text = format!("{}x{}", "(".repeat(100_000), ")".repeat(100_000));
        let place = Source::new(None, text).locate((100_000..100_001).into());
        assert_eq!(place.column, 100_001);
        assert!(place.excerpt.len() < 200);
        assert_eq!(&place.excerpt[place.marked], "x");
    }

    #[test]
    fn wild_spans_are_clamped() {
        let source = Source::new(None, "é");
        assert_eq!(source.locate(Span { start: 1, end: 0 }).column, 1);
        assert_eq!(
            source
                .locate(Span {
                    start: 99,
                    end: 200
                })
                .column,
            2
        );
        assert_eq!(source.line(0), "");
    }
}
