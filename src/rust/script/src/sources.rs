//! The files of a script, laid end to end so that one span can point into any of them.

use diagnostic::{Error, Result, Source, Span, limits};

#[derive(Debug, Default)]
pub struct Sources {
    /// Each file with the position of its first byte.
    files: Vec<(u32, Source)>,
}

impl Sources {
    /// Adds a file, and gives the position of its first byte.
    pub fn add(&mut self, source: Source) -> Result<u32> {
        let base = self.bytes();
        limits::SOURCE_BYTES.check(base + source.text().len())?;
        self.files.push((base as u32, source));
        Ok(base as u32)
    }

    pub fn bytes(&self) -> usize {
        let end_of = |(base, last): &(u32, Source)| *base as usize + last.text().len() + 1;
        self.files.last().map_or(0, end_of)
    }

    /// The number of the file that `span` starts in, and the span within that file.
    pub fn split(&self, span: Span) -> (usize, Span) {
        let file = self.files.partition_point(|(base, _)| *base <= span.start) - 1;
        let base = self.files[file].0;
        let (start, end) = (span.start - base, span.end - base);
        (file, Span { start, end })
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    pub fn file(&self, number: usize) -> &Source {
        &self.files[number].1
    }

    /// Turns the spans of an error and of its `others` into lines and columns.
    pub fn locate(&self, mut error: Error) -> Error {
        if let Some((file, span)) = error.span.take().map(|span| self.split(span)) {
            error = error.at_location(self.file(file).locate(span));
        }
        let others = std::mem::take(&mut error.others);
        error.others = others.into_iter().map(|e| self.locate(e)).collect();
        error
    }
}
