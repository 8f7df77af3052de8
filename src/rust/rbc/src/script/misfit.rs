//! A value that cannot cross between R and a script unchanged.

use diagnostic::Error;

/// The largest magnitude up to which a double holds every whole number.
pub const MOST_EXACT: i64 = 1 << 53;

pub enum Misfit {
    /// `path` leads from the whole value to the part, as R would write it.
    Part {
        path: String,
        problem: String,
    },
    Other(Error),
}

impl Misfit {
    /// `problem` completes a sentence that starts with the value's name.
    #[cold]
    pub fn new(problem: String) -> Self {
        let path = String::new();
        Self::Part { path, problem }
    }

    #[cold]
    pub fn in_field(self, name: &str) -> Self {
        self.within(format!("${name}"))
    }

    /// `index` counts from 0, down the columns if there are `rows`.
    #[cold]
    pub fn in_element(self, index: usize, rows: Option<usize>) -> Self {
        self.within(match rows {
            Some(rows) => format!("[{}, {}]", index % rows + 1, index / rows + 1),
            None => format!("[{}]", index + 1),
        })
    }

    /// The error, given what the whole value is: "argument" and "x", say.
    #[cold]
    pub fn about(self, role: &str, name: &str) -> Error {
        match self {
            Self::Part { path, problem } if path.is_empty() => {
                Error::runtime(format!("{role} `{name}` {problem}"))
            }
            Self::Part { path, problem } => {
                Error::runtime(format!("`{path}` of {role} `{name}` {problem}"))
            }
            Self::Other(error) => error,
        }
    }

    fn within(mut self, step: String) -> Self {
        if let Self::Part { path, .. } = &mut self {
            path.insert_str(0, &step);
        }
        self
    }
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}
