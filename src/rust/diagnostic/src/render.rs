//! An error as the text that the user reads.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Location;
use crate::error::Details;

/// How many calls are shown at each end of a long call stack.
const CALLS_AT_EACH_END: usize = 6;

pub(crate) fn render(error: &Details) -> String {
    let mut text = error.message.clone();
    if let Some(place) = &error.location {
        let file = place
            .file
            .as_ref()
            .map_or(String::new(), |f| format!("{f}, "));
        let _ = write!(
            text,
            " ({file}line {}, column {})",
            place.line, place.column
        );
        text.push_str(&excerpt(place));
    }
    for note in &error.notes {
        let _ = write!(text, "\n{note}");
    }
    let calls = &error.call_stack;
    let hidden = CALLS_AT_EACH_END..calls.len().saturating_sub(CALLS_AT_EACH_END);
    for (depth, call) in calls.iter().enumerate() {
        if !hidden.contains(&depth) {
            let _ = write!(text, "\n  in {call}");
        } else if depth == hidden.start {
            let _ = write!(text, "\n  ... {} more calls", hidden.len());
        }
    }
    for other in &error.others {
        let _ = write!(text, "\n\n{other}");
    }
    text
}

/// The numbered source line and its carets, each after a line break.
fn excerpt(place: &Location) -> String {
    if place.excerpt.is_empty() {
        return String::new();
    }
    let snippet = Snippet::source(&place.excerpt)
        .line_start(place.line as usize)
        .annotation(AnnotationKind::Primary.span(place.marked.clone()));
    let drawn = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    let lines = drawn.lines().filter(|line| line.trim() != "|");
    lines.flat_map(|line| ["\n", line]).collect()
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::{Error, Source};

    #[test]
    fn shows_the_line_a_caret_and_a_suggestion() {
        let source = Source::new(Some("sum.asm".into()), "push 1\n\tpussh \"%s\"\n");
        let error = Error::syntax("unknown instruction `pussh`")
            .at(8..13)
            .suggest("pussh", ["pop", "push"])
            .locate(&source);
        expect![[r#"
            unknown instruction `pussh` (sum.asm, line 2, column 2)
            2 |     pussh "%s"
              |     ^^^^^
            did you mean `push`?"#]]
        .assert_eq(&error.to_string());
    }

    #[test]
    fn cuts_the_middle_of_a_long_call_stack() {
        let mut error = Error::runtime("division by zero");
        error.call_stack = (0..1000).map(|depth| format!("f{depth}")).collect();
        let text = error.to_string();
        assert_eq!(text.lines().count(), 14);
        assert!(text.contains("... 988 more calls") && text.ends_with("in f999"));
    }
}
