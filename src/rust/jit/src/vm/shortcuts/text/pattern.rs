//! Patterns that are prepared once they have been used often enough to repay it.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use regex_automata::meta::{Config, Regex};
use regex_automata::{Anchored, Input, MatchKind, dfa::onepass, nfa::thompson};
use regex_syntax::hir::{Capture, Hir, HirKind, Look, Repetition};
use rustc_hash::FxHashMap;

use super::syntax;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Posix,
    Perl,
    Fixed,
}

pub struct Pattern {
    first: Regex,
    /// POSIX wants the longest match at a place, where Perl wants the first that it tries.
    longest: Option<Regex>,
    /// The same pattern where each repeat takes as little as it can, if that must confirm what groups capture.
    sparing: Option<Regex>,
    /// Whether no match is empty, and no match depends on what an earlier one has consumed.
    pub can_replace: bool,
    pub has_assertions: bool,
    /// How many groups are sure to capture here what they do in R.
    pub known_groups: usize,
}

enum Entry {
    Counting(usize),
    Prepared(Option<Rc<Pattern>>),
}

/// Preparing a pattern costs about what R takes for this many calls.
const USES_BEFORE: usize = 16;
const MOST_PATTERNS: usize = 512;
const LONGEST_PATTERN: usize = 400;

thread_local! {
    static PATTERNS: RefCell<[FxHashMap<Box<[u8]>, Entry>; 3]> = RefCell::default();
}

impl Pattern {
    /// Counts uses, and gives the pattern if it is ready.
    pub fn of(text: &[u8], dialect: Dialect, uses: usize) -> Option<Rc<Self>> {
        (1..=LONGEST_PATTERN).contains(&text.len()).then_some(())?;
        PATTERNS.with_borrow_mut(|all| {
            let patterns = &mut all[dialect as usize];
            if let Some(Entry::Prepared(pattern)) = patterns.get(text) {
                return pattern.clone();
            }
            if patterns.len() > MOST_PATTERNS {
                patterns.clear();
            }
            let entry = patterns.entry(text.into()).or_insert(Entry::Counting(0));
            match entry {
                Entry::Counting(count) if *count + uses < USES_BEFORE => {
                    *count += uses;
                    None
                }
                _ => {
                    let pattern = Self::new(text, dialect).map(Rc::new);
                    *entry = Entry::Prepared(pattern.clone());
                    pattern
                }
            }
        })
    }

    fn new(text: &[u8], dialect: Dialect) -> Option<Self> {
        let hir = match dialect {
            Dialect::Fixed => Hir::literal(text),
            _ => syntax::parse(text, dialect == Dialect::Perl)?,
        };
        let build = |hir: &Hir, kind| {
            let config = Config::new()
                .match_kind(kind)
                .utf8_empty(false)
                .hybrid_cache_capacity(1 << 17);
            Regex::builder().configure(config).build_from_hir(hir).ok()
        };
        let properties = hir.properties();
        let is_posix = dialect == Dialect::Posix;
        let has_choice = is_posix && properties.minimum_len() != properties.maximum_len();
        // Where each character leaves one way to go on, all engines capture the same.
        let is_unambiguous = || {
            let automaton = thompson::Compiler::new().build_from_hir(&hir).ok();
            automaton.is_some_and(|automaton| onepass::DFA::new_from_nfa(automaton).is_ok())
        };
        let groups = properties
            .static_explicit_captures_len()
            .filter(|&groups| groups == properties.explicit_captures_len());
        let groups = groups.filter(|&groups| groups > 0);
        let is_certain = groups.is_none() || !is_posix || is_unambiguous();
        let sparing = (!is_certain).then(|| sparing(&hir)).flatten();
        let sparing = sparing.and_then(|hir| {
            build(
                &Hir::concat(vec![hir, Hir::look(Look::End)]),
                MatchKind::LeftmostFirst,
            )
        });
        Some(Self {
            first: build(&hir, MatchKind::LeftmostFirst)?,
            longest: if has_choice {
                Some(build(&hir, MatchKind::All)?)
            } else {
                None
            },
            can_replace: properties.minimum_len()? > 0
                && !(is_posix && properties.look_set().contains_word()),
            has_assertions: !properties.look_set().is_empty(),
            known_groups: groups
                .filter(|_| is_certain || sparing.is_some())
                .unwrap_or(0),
            sparing,
        })
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.first.is_match(text)
    }

    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let found = self.first.find(Input::new(text).range(from..))?;
        let here = Input::new(text)
            .range(found.start()..)
            .anchored(Anchored::Yes);
        let longest = self
            .longest
            .as_ref()
            .and_then(|longest| longest.search_half(&here));
        Some(found.start()..longest.map_or(found.end(), |end| end.offset()))
    }

    /// The whole of a match, and what each group has captured in it. The groups are known ones.
    pub fn groups(&self, text: &[u8], whole: &Range<usize>) -> Option<Vec<Range<usize>>> {
        let captured = |regex: &Regex, text: &[u8]| {
            let mut groups = regex.create_captures();
            regex.captures(
                Input::new(text)
                    .range(whole.start..)
                    .anchored(Anchored::Yes),
                &mut groups,
            );
            groups.get_match().filter(|found| found.range() == *whole)?;
            groups
                .iter()
                .map(|span| Some(span?.range()))
                .collect::<Option<Vec<_>>>()
        };
        let groups = captured(&self.first, text)?;
        let is_confirmed =
            |sparing| captured(sparing, &text[..whole.end]).as_ref() == Some(&groups);
        self.sparing
            .as_ref()
            .is_none_or(is_confirmed)
            .then_some(groups)
    }
}

/// `None` unless the pattern is a row of characters that may repeat. Every way to match that lies
/// between the greediest and this one, so where these two agree, any engine does.
fn sparing(hir: &Hir) -> Option<Hir> {
    Some(match hir.kind() {
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(sparing).collect::<Option<_>>()?),
        HirKind::Capture(group) => Hir::capture(Capture {
            sub: Box::new(sparing(&group.sub)?),
            ..group.clone()
        }),
        HirKind::Repetition(repeat) => {
            let is_single = matches!(repeat.sub.kind(), HirKind::Class(_) | HirKind::Literal(_))
                && repeat.sub.properties().maximum_len() == Some(1);
            (is_single && repeat.greedy).then(|| {
                Hir::repetition(Repetition {
                    greedy: false,
                    ..repeat.clone()
                })
            })?
        }
        HirKind::Alternation(_) => return None,
        _ => hir.clone(),
    })
}
