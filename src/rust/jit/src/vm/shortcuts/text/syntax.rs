//! Reading the regular expressions that mean the same to TRE and to PCRE on one line of ASCII.

use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, Hir, HirKind, Look, Repetition,
};

/// A bit for each ASCII character.
type Set = u128;

const LARGEST_COUNT: u32 = 20;

/// `None` for a pattern that is not in the subset, or is not valid.
pub fn parse(pattern: &[u8], is_perl: bool) -> Option<Hir> {
    let mut parser = Parser {
        rest: pattern,
        is_perl,
        groups: 0,
        has_counts: false,
        has_alternatives: false,
    };
    let whole = parser.alternatives().filter(|_| parser.rest.is_empty())?;
    // TRE misses some leftmost matches of a pattern that has both.
    (is_perl || !(parser.has_counts && parser.has_alternatives)).then_some(whole)
}

struct Parser<'a> {
    rest: &'a [u8],
    is_perl: bool,
    groups: u32,
    has_counts: bool,
    has_alternatives: bool,
}

impl Parser<'_> {
    fn take(&mut self, text: &[u8]) -> bool {
        self.rest
            .strip_prefix(text)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn alternatives(&mut self) -> Option<Hir> {
        let mut branches = vec![self.sequence()?];
        while self.take(b"|") {
            branches.push(self.sequence()?);
        }
        self.has_alternatives |= branches.len() > 1;
        // TRE misses some leftmost matches where one of several branches has a group.
        let has_group = |branch: &Hir| branch.properties().explicit_captures_len() > 0;
        if !self.is_perl && branches.len() > 1 && branches.iter().any(has_group) {
            return None;
        }
        // TRE keeps one way to match nothing, even if that has an assertion which fails.
        let properties = branches.iter().map(Hir::properties);
        let mut empty = properties.filter(|branch| branch.minimum_len() == Some(0));
        let is_agreed = self.is_perl
            || empty.clone().count() < 2
            || empty.all(|branch| branch.look_set().is_empty());
        is_agreed.then(|| Hir::alternation(branches))
    }

    fn sequence(&mut self) -> Option<Hir> {
        let mut items = Vec::new();
        while !matches!(self.rest.first(), None | Some(b'|' | b')')) {
            let atom = self.atom()?;
            items.push(self.repeated(atom)?);
        }
        // TRE finds a boundary at each end of any string, which is right only next to a word.
        let is_by_word = |at: usize| {
            items
                .get(at + 1)
                .is_some_and(|next| has_word_at(next, false))
                || at > 0 && has_word_at(&items[at - 1], true)
        };
        let is_agreed = |at: usize| {
            self.is_perl || *items[at].kind() != HirKind::Look(Look::WordAscii) || is_by_word(at)
        };
        (!items.is_empty() && (0..items.len()).all(is_agreed)).then(|| Hir::concat(items))
    }

    fn atom(&mut self) -> Option<Hir> {
        Some(match self.next()? {
            b'^' => Hir::look(Look::Start),
            b'$' => Hir::look(Look::End),
            b'.' => class(Set::MAX),
            b'[' => class(self.bracketed()?),
            b'(' => {
                self.groups += 1;
                let (index, sub) = (self.groups, Box::new(self.alternatives()?));
                self.take(b")").then(|| {
                    Hir::capture(Capture {
                        index,
                        name: None,
                        sub,
                    })
                })?
            }
            b'\\' if self.take(b"b") => Hir::look(Look::WordAscii),
            b'\\' => class(escaped(self.next()?)?),
            b'*' | b'+' | b'?' | b'{' | b'}' | b']' => return None,
            byte => Hir::literal([byte]),
        })
    }

    fn repeated(&mut self, atom: Hir) -> Option<Hir> {
        let (min, max) = match () {
            () if self.take(b"*") => (0, None),
            () if self.take(b"+") => (1, None),
            () if self.take(b"?") => (0, Some(1)),
            () if self.take(b"{") => {
                self.has_counts = true;
                let min = self.count()?;
                let max = match self.take(b",") {
                    true if self.rest.starts_with(b"}") => None,
                    true => Some(self.count().filter(|&max| max >= min)?),
                    false => Some(min),
                };
                // TRE miscounts some groups.
                let is_one = atom.properties().maximum_len() == Some(1)
                    && atom.properties().explicit_captures_len() == 0;
                (self.take(b"}") && is_one && min > 0).then_some((min, max))?
            }
            () => return Some(atom),
        };
        // Engines differ on repeats of nothing, and PCRE gives up on some repeats of repeats.
        let properties = atom.properties();
        let is_simple = properties.minimum_len()? > 0
            && properties.look_set().is_empty()
            && (max == Some(1)
                || properties.minimum_len() == properties.maximum_len()
                    && (!self.is_perl || properties.explicit_captures_len() == 0));
        is_simple.then(|| {
            Hir::repetition(Repetition {
                min,
                max,
                greedy: true,
                sub: Box::new(atom),
            })
        })
    }

    fn count(&mut self) -> Option<u32> {
        let digits = self
            .rest
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let count = str::from_utf8(self.rest.split_off(..digits)?)
            .ok()?
            .parse()
            .ok()?;
        (count <= LARGEST_COUNT).then_some(count)
    }

    fn bracketed(&mut self) -> Option<Set> {
        let (is_negated, mut set) = (self.take(b"^"), 0);
        // PCRE refuses what looks like a named class without its brackets.
        let has_end = self.rest.windows(2).skip(1).any(|pair| pair == b".]");
        if matches!(self.rest.first()?, b':' | b'=') || self.rest[0] == b'.' && has_end {
            return None;
        }
        // A bracket that comes first is a member.
        if !self.rest.starts_with(b"]-") && self.take(b"]") {
            set = 1 << b']';
        }
        while set == 0 || !self.take(b"]") {
            let is_first = set == 0;
            let members = match self.next()? {
                b'[' if self.take(b":") => {
                    let name = self
                        .rest
                        .split_off(..self.rest.iter().position(|&byte| byte == b':')?)?;
                    named(name).filter(|_| self.take(b":]"))?
                }
                b'\\' if self.is_perl => escaped(self.next()?)?,
                b'[' | b']' | b'\\' => return None,
                b'-' if !is_first && !self.rest.starts_with(b"]") => return None,
                low => match *self.rest {
                    [b'-', high, ..] if high != b']' => {
                        self.rest = &self.rest[2..];
                        let kinds = [
                            u8::is_ascii_digit,
                            u8::is_ascii_lowercase,
                            u8::is_ascii_uppercase,
                        ];
                        (low <= high && kinds.iter().any(|is| is(&low) && is(&high)))
                            .then_some(())?;
                        set_of(|byte| (low..=high).contains(byte))
                    }
                    _ => 1 << low,
                },
            };
            // TRE mishandles a negated list whose ranges overlap.
            (!is_negated || set & members == 0).then_some(())?;
            set |= members;
        }
        Some(if is_negated { !set } else { set })
    }
}

fn set_of(has: impl Fn(&u8) -> bool) -> Set {
    (0..128).filter(has).fold(0, |set, byte| set | 1 << byte)
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn named(name: &[u8]) -> Option<Set> {
    Some(match name {
        b"alpha" => set_of(u8::is_ascii_alphabetic),
        b"digit" => set_of(u8::is_ascii_digit),
        b"alnum" => set_of(u8::is_ascii_alphanumeric),
        b"upper" => set_of(u8::is_ascii_uppercase),
        b"lower" => set_of(u8::is_ascii_lowercase),
        b"punct" => set_of(u8::is_ascii_punctuation),
        b"space" => set_of(u8::is_ascii_whitespace),
        _ => return None,
    })
}

fn escaped(byte: u8) -> Option<Set> {
    let set = match byte.to_ascii_lowercase() {
        b'd' => named(b"digit")?,
        b's' => named(b"space")?,
        b'w' => set_of(is_word),
        _ => return b".\\+*?()[]{}^$|/-".contains(&byte).then(|| 1 << byte),
    };
    Some(if byte.is_ascii_uppercase() { !set } else { set })
}

fn class(set: Set) -> Hir {
    let members = (0..128).filter(|byte| set >> byte & 1 != 0);
    Hir::class(Class::Bytes(ClassBytes::new(
        members.map(|byte| ClassBytesRange::new(byte, byte)),
    )))
}

/// Whether every match starts, or ends, with a character of a word.
fn has_word_at(item: &Hir, is_end: bool) -> bool {
    let inner = |item: &Hir| has_word_at(item, is_end);
    match item.kind() {
        HirKind::Literal(text) => is_word(&text.0[if is_end { text.0.len() - 1 } else { 0 }]),
        HirKind::Class(Class::Bytes(set)) => set
            .iter()
            .flat_map(|range| range.start()..=range.end())
            .all(|byte| is_word(&byte)),
        HirKind::Repetition(repeat) => repeat.min > 0 && inner(&repeat.sub),
        HirKind::Capture(group) => inner(&group.sub),
        HirKind::Alternation(branches) => branches.iter().all(inner),
        HirKind::Concat(items) => inner(&items[if is_end { items.len() - 1 } else { 0 }]),
        _ => false,
    }
}
