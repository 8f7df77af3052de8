//! Collects the errors of one phase, so that the user sees several at a time.

use diagnostic::{Error, ErrorKind, Result};

/// More would scroll the first one, which matters most, off the screen.
const MOST_SHOWN: usize = 10;

#[derive(Default)]
pub struct Errors(Vec<Error>);

impl Errors {
    /// Notes the error in `result`, if any. It fails only when the phase should stop.
    pub fn recover<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind == ErrorKind::Limit || self.0.len() == MOST_SHOWN => {
                Err(error)
            }
            Err(error) => {
                if !error.message.is_empty() {
                    self.0.push(error);
                }
                Ok(None)
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn report(&mut self, error: Error) -> Result<()> {
        self.recover::<()>(Err(error)).map(drop)
    }

    /// The phase's result if nothing went wrong; otherwise all its errors, in source order.
    pub fn finish<T>(mut self, result: Result<T>) -> Result<T> {
        self.0
            .sort_by_key(|error| error.span.map(|span| span.start));
        self.0.dedup_by_key(|error| error.span);
        match result {
            Err(error) if error.kind == ErrorKind::Limit => Err(error),
            result => Error::gather(self.0).map_or(result, Err),
        }
    }
}

/// Stands for a fault that follows from one already reported. It is never shown.
pub fn already_reported() -> Error {
    Error::wrong_type("")
}

/// "1 argument", "2 arguments".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
