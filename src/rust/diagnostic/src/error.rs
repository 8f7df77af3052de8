//! The one error type that every crate hands to R.

use std::ops::{Deref, DerefMut};

use crate::{Location, Source, Span, closest, render};

/// A fault in the user's input or program. Boxed, so that a `Result` stays small in hot loops.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", render::render(.0))]
pub struct Error(Box<Details>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Picks the subclass of `rbc_error` that R signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Verify,
    Type,
    Runtime,
    Limit,
    /// A bug in rbc, such as a caught panic.
    Internal,
    /// R is jumping, for an error or an interrupt of its own. Pass it up: the boundary resumes the
    /// jump once every Rust frame has returned.
    Unwind,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub kind: ErrorKind,
    /// What went wrong: no capital, no full stop.
    pub message: String,
    /// Where, for code that does not hold the source. [`Error::locate`] turns it into `location`.
    pub span: Option<Span>,
    pub location: Option<Location>,
    /// Lines shown under the source line: a suggestion, what the stack held.
    pub notes: Vec<String>,
    /// The active calls, innermost first.
    pub call_stack: Vec<String>,
    /// Further errors found in the same phase.
    pub others: Vec<Error>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            span: None,
            location: None,
            notes: Vec::new(),
            call_stack: Vec::new(),
            others: Vec::new(),
        }))
    }

    pub fn syntax(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Syntax, message)
    }

    pub fn verify(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Verify, message)
    }

    pub fn wrong_type(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Type, message)
    }

    pub fn runtime(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Runtime, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    pub fn unwind() -> Self {
        Self::new(ErrorKind::Unwind, "R is unwinding")
    }

    /// Sets the span, unless an inner step has already set a more exact one.
    pub fn at(mut self, span: impl Into<Span>) -> Self {
        self.span.get_or_insert(span.into());
        self
    }

    /// Sets the location, unless it has one.
    pub fn at_location(mut self, location: Location) -> Self {
        self.location.get_or_insert(location);
        self
    }

    /// Works out the line and column of this error and its `others` from their spans.
    pub fn locate(mut self, source: &Source) -> Self {
        if let (None, Some(span)) = (&self.location, self.span) {
            self.location = Some(source.locate(span));
        }
        let others = std::mem::take(&mut self.others);
        self.others = others.into_iter().map(|e| e.locate(source)).collect();
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `typed`.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, known) {
            Some(name) => self.note(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The first of `errors`, carrying the rest; `None` if there are none.
    pub fn gather(errors: impl IntoIterator<Item = Error>) -> Option<Self> {
        let mut errors = errors.into_iter();
        let mut first = errors.next()?;
        first.others.extend(errors);
        Some(first)
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl ErrorKind {
    /// The word in the R class `rbc_<word>_error`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::Verify => "verify",
            Self::Type => "type",
            Self::Runtime => "runtime",
            Self::Limit => "limit",
            Self::Internal | Self::Unwind => "internal",
        }
    }
}
