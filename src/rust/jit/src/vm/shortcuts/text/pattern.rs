//! Patterns that are prepared once they have been used often enough to repay it.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use regex_automata::meta::{Config, Regex};
use regex_automata::{Anchored, Input, MatchKind, dfa::onepass, nfa::thompson};
use regex_syntax::hir::Hir;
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
        let build = |kind| {
            let config = Config::new()
                .match_kind(kind)
                .utf8_empty(false)
                .hybrid_cache_capacity(1 << 17);
            Regex::builder().configure(config).build_from_hir(&hir).ok()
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
        Some(Self {
            first: build(MatchKind::LeftmostFirst)?,
            longest: if has_choice {
                Some(build(MatchKind::All)?)
            } else {
                None
            },
            can_replace: properties.minimum_len()? > 0
                && !(is_posix && properties.look_set().contains_word()),
            has_assertions: !properties.look_set().is_empty(),
            known_groups: groups
                .filter(|&groups| groups > 0 && (!is_posix || is_unambiguous()))
                .unwrap_or(0),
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

    /// What a known group has captured in a match.
    pub fn group(&self, text: &[u8], whole: &Range<usize>, index: usize) -> Option<Range<usize>> {
        let mut groups = self.first.create_captures();
        self.first.captures(
            Input::new(text)
                .range(whole.start..)
                .anchored(Anchored::Yes),
            &mut groups,
        );
        groups.get_match().filter(|found| found.range() == *whole)?;
        groups.get_group(index).map(|span| span.range())
    }
}
