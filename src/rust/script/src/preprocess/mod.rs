//! The preprocessor: directives, included files and conditionals.

mod condition;
mod expand;
mod headers;
mod macros;
mod predefined;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use bumpalo::Bump;
use diagnostic::{Error, ErrorKind, Result, Source, Span, limits};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::errors::Errors;
use crate::parse;
use crate::sources::Sources;
use crate::token::{Kind, Token, tokens};
use macros::Macro;

const DIRECTIVES: [&str; 11] = [
    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "error",
    "pragma",
];

/// The output is first parsed on trial when it has this many tokens.
const FIRST_TRIAL: usize = 1 << 16;

/// The tokens of `inputs` in turn and of what they include, with macros expanded. Each file that is
/// read is added to `sources`.
pub fn preprocess<'a>(
    inputs: Vec<Source>,
    sources: &mut Sources,
    arena: &'a Bump,
) -> Result<Vec<Token<'a>>> {
    let mut preprocessor = Preprocessor {
        arena,
        sources,
        files: FxHashMap::default(),
        included_once: FxHashSet::default(),
        macros: FxHashMap::default(),
        withdrawn: FxHashSet::default(),
        are_asserts_off: None,
        output: Vec::new(),
        next_trial: FIRST_TRIAL,
        errors: Errors::default(),
        work: 0,
        depth: 0,
    };
    let result = preprocessor.inputs(inputs);
    preprocessor.errors.finish(result)
}

struct Preprocessor<'a, 's> {
    arena: &'a Bump,
    sources: &'s mut Sources,
    /// By canonical path, so that each is read once.
    files: FxHashMap<PathBuf, Rc<File<'a>>>,
    included_once: FxHashSet<PathBuf>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The names that `#undef` has been given, since it also applies to a predefined one.
    withdrawn: FxHashSet<&'a str>,
    /// Whether `NDEBUG` was defined at the latest `#include <assert.h>`, if there has been one.
    are_asserts_off: Option<bool>,
    output: Vec<Token<'a>>,
    next_trial: usize,
    errors: Errors,
    /// How many tokens macros and includes have made.
    work: usize,
    /// How many includes and macro arguments are open.
    depth: usize,
}

struct File<'a> {
    /// Empty for code that came from no file.
    path: PathBuf,
    text: &'a str,
    /// The position of its first byte.
    base: u32,
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    span: Span,
    is_active: bool,
    /// No later branch may be taken.
    is_settled: bool,
    has_else: bool,
}

impl<'a> Preprocessor<'a, '_> {
    fn inputs(&mut self, inputs: Vec<Source>) -> Result<Vec<Token<'a>>> {
        let mut end = Token::new(Kind::End, "", Span::default());
        for source in inputs {
            let file = self.load(source)?;
            if !file
                .path
                .canonicalize()
                .is_ok_and(|it| self.included_once.contains(&it))
            {
                end = self.file(&file)?;
            }
        }
        self.output.push(end);
        Ok(std::mem::take(&mut self.output))
    }

    fn load(&mut self, source: Source) -> Result<Rc<File<'a>>> {
        let path = source.name().unwrap_or_default().into();
        let text = self.arena.alloc_str(source.text());
        let base = self.sources.add(source)?;
        Ok(Rc::new(File { path, text, base }))
    }

    /// Gives the token that ends the file. The text is split as it is read, so that a limit can
    /// refuse it early.
    fn file(&mut self, file: &File<'a>) -> Result<Token<'a>> {
        let starts_directive = |token: &Token| token.starts_line && token.text == "#";
        let is_plain = |token: &Token| token.kind != Kind::End && !starts_directive(token);
        let (mut open, mut rest) = (Vec::new(), tokens(file.text, file.base).peekable());
        let end = loop {
            let mut plain = std::iter::from_fn(|| rest.next_if(is_plain));
            if is_active(&open) {
                let result = self.expand_each(&mut plain, Self::emit);
                self.errors.recover(result)?;
            }
            plain.for_each(drop);
            let mark = rest.next().expect("the tokens have an end");
            if mark.kind == Kind::End {
                break mark;
            }
            let line = std::iter::from_fn(|| rest.next_if(|token| !token.starts_line));
            let line: Vec<_> = line.take(limits::MACRO_TOKENS.value + 1).collect();
            let fits = limits::MACRO_TOKENS.check(line.len());
            fits.map_err(|error| error.at(mark.span))?;
            let result = self.directive(&line, file, &mut open);
            self.errors.recover(result)?;
        };
        if let Some(unclosed) = open.last() {
            let error = Error::syntax("this conditional has no `#endif`");
            self.errors.report(error.at(unclosed.span))?;
        }
        Ok(end)
    }

    /// Each time that the output has grown fourfold, the parser is asked whether it nests too deeply.
    /// A script is so refused at a cost that depends on where the fault is, and not on what follows.
    /// What macros and includes make has a limit of its own, and brings no trial nearer.
    fn emit(&mut self, token: Token<'a>) -> Result<()> {
        if self.output.len() >= self.next_trial + self.work {
            self.next_trial = 4 * self.output.len();
            self.output.push(Token::new(Kind::End, "", token.span));
            let failure = parse::script(&self.output, [], &Bump::new()).err();
            self.output.pop();
            if let Some(error) = failure.filter(|error| error.kind == ErrorKind::Limit) {
                return Err(error);
            }
        }
        self.output.push(token);
        Ok(())
    }

    fn directive(
        &mut self,
        line: &[Token<'a>],
        file: &File<'a>,
        open: &mut Vec<Conditional>,
    ) -> Result<()> {
        let Some((name, rest)) = line.split_first() else {
            return Ok(());
        };
        let result = match name.text {
            _ if name.looks_blank() => Err(name.stray_error()),
            "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => self.branch(name, rest, open),
            _ if !is_active(open) => Ok(()),
            "define" => macro_name(rest).and_then(|name| {
                self.macros.insert(name, Rc::new(Macro::parse(rest)?));
                Ok(())
            }),
            "undef" => macro_name(rest).map(|name| {
                self.macros.remove(name);
                self.withdrawn.insert(name);
            }),
            "include" => self.include(rest, file),
            "error" => Err(Error::syntax(format!("#error {}", spell(rest)))),
            "pragma" if spell(rest) == "once" => {
                self.included_once.extend(file.path.canonicalize());
                Ok(())
            }
            "pragma" | "warning" | "line" => Ok(()),
            other => {
                Err(Error::syntax(format!("unknown directive `#{other}`"))
                    .suggest(other, DIRECTIVES))
            }
        };
        result.map_err(|error| error.at(name.span))
    }

    fn branch(
        &mut self,
        name: &Token<'a>,
        rest: &[Token<'a>],
        open: &mut Vec<Conditional>,
    ) -> Result<()> {
        if name.text.starts_with("if") {
            open.push(Conditional {
                span: name.span,
                is_active: false,
                is_settled: !is_active(open),
                has_else: false,
            });
        }
        let Some(current) = open.last_mut() else {
            return Err(Error::syntax(format!("`#{}` without `#if`", name.text)));
        };
        if name.text == "endif" {
            open.pop();
            return Ok(());
        }
        if current.has_else {
            return Err(Error::syntax(format!("`#{}` after `#else`", name.text)));
        }
        current.has_else = name.text == "else";
        current.is_active = !current.is_settled
            && match name.text {
                "ifdef" => self.is_defined(macro_name(rest)?),
                "ifndef" => !self.is_defined(macro_name(rest)?),
                "else" => true,
                _ => self.condition(rest, name.span)?,
            };
        current.is_settled |= current.is_active;
        Ok(())
    }

    fn include(&mut self, operand: &[Token<'a>], from: &File<'a>) -> Result<()> {
        let written = match operand.first() {
            Some(first) if first.kind == Kind::Name => spell(&self.expand(operand)?),
            _ => spell(operand),
        };
        let between = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let name = between('"', '"').or_else(|| between('<', '>'));
        let name = name.ok_or_else(|| expected("a file name in quotes", operand))?;
        let span = operand[0].span.to(operand[operand.len() - 1].span);
        let path = from.path.parent().unwrap_or(Path::new("")).join(name);
        let Some(key) = path.canonicalize().ok().filter(|path| path.is_file()) else {
            if let Some(outcome) = headers::include(name) {
                if matches!(name, "assert.h" | "cassert") {
                    self.are_asserts_off = Some(self.is_defined("NDEBUG"));
                }
                return outcome.map_err(|error| error.at(span));
            }
            let message = format!("cannot find the file `{}`", path.display());
            return Err(Error::syntax(message).at(span));
        };
        if self.included_once.contains(&key) {
            return Ok(());
        }
        // Finding a file takes about as long as copying 256 tokens, and skipping 64 bytes as one.
        let (file, cost) = match self.files.get(&key) {
            Some(file) => (file.clone(), 256 + file.text.len() / 64),
            None => {
                Source::check_sizes(self.sources.bytes(), [&path])?;
                (self.load(Source::read(&path)?)?, 256)
            }
        };
        self.files.insert(key, file.clone());
        self.spend(
            cost + tokens(file.text, 0)
                .take(limits::MACRO_TOKENS.value)
                .count(),
        )?;
        self.nested(|this| this.file(&file)).map(drop)
    }

    fn spend(&mut self, tokens: usize) -> Result<()> {
        self.work += tokens;
        limits::MACRO_TOKENS.check(self.work)
    }

    fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        limits::MACRO_NESTING.check(self.depth + 1)?;
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }
}

fn is_active(open: &[Conditional]) -> bool {
    open.last().is_none_or(|current| current.is_active)
}

fn macro_name<'a>(tokens: &[Token<'a>]) -> Result<&'a str> {
    match tokens.first() {
        Some(token) if token.kind == Kind::Name => Ok(token.text),
        _ => Err(expected("the name of a macro", tokens)),
    }
}

/// A stray character, such as a curly quote, is the likelier cause.
fn expected(what: &str, found: &[Token]) -> Error {
    let stray = found.iter().find(|token| token.kind == Kind::Stray);
    stray.map_or_else(
        || Error::syntax(format!("expected {what}")),
        Token::stray_error,
    )
}

/// The tokens as text, with one space wherever there was any.
fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}
