//! Names that assembly can use.

use rustc_hash::FxHashMap;

use super::literal::starts_like_number;
use crate::{Declarations, Type, Variable};

/// A distinct, plain name for everything that a typed program declares.
#[derive(Default)]
pub struct Names {
    pub classes: Vec<String>,
    pub structs: Vec<String>,
    pub fields: Vec<Vec<String>>,
    pub globals: Vec<String>,
    pub imports: Vec<String>,
    pub functions: Vec<String>,
    pub locals: Vec<Vec<String>>,
}

/// The names in use, each with the last number that was added to it to tell a namesake apart.
#[derive(Default)]
struct Scope(FxHashMap<String, u32>);

impl Names {
    pub fn new(declared: &Declarations) -> Self {
        let (none, mut types, mut globals) = (Scope::default(), Scope::default(), Scope::default());
        let variables = |list: &[Variable], outer: &Scope| {
            Scope::default().name_all(list.iter().map(|it| &it.name), outer)
        };
        Self {
            classes: types.name_all(declared.classes.iter(), &none),
            structs: types.name_all(declared.structs.iter().map(|it| &it.name), &none),
            fields: declared
                .structs
                .iter()
                .map(|it| variables(&it.fields, &none))
                .collect(),
            globals: globals.name_all(declared.globals.iter().map(|it| &it.name), &none),
            imports: Scope::default().name_all(declared.imports.iter().map(|it| &it.name), &none),
            functions: Scope::default()
                .name_all(declared.functions.iter().map(|it| &it.name), &none),
            locals: declared
                .functions
                .iter()
                .map(|it| variables(&it.locals, &globals))
                .collect(),
        }
    }
}

impl Scope {
    fn name_all<'a>(
        &mut self,
        wanted: impl Iterator<Item = &'a String>,
        outer: &Self,
    ) -> Vec<String> {
        wanted.map(|name| self.name(name, outer)).collect()
    }

    fn name(&mut self, wanted: &str, outer: &Self) -> String {
        let plain = |part: &str| part.replace(|c: char| !c.is_alphanumeric(), "_");
        let mut stem = wanted.split("::").map(plain).collect::<Vec<_>>().join("::");
        if !is_name(&stem) {
            stem.insert(0, '_');
        }
        let (mut name, mut number) = (stem.clone(), self.0.get(&stem).copied().unwrap_or(1));
        while self.0.contains_key(&name)
            || outer.0.contains_key(&name)
            || Type::from_name(&name).is_some()
        {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.0.insert(stem, number);
        self.0.entry(name.clone()).or_insert(1);
        name
    }
}

/// Whether `text` can name a variable or a label without quotes.
pub fn is_name(text: &str) -> bool {
    let is_plain = |part: &str| part.chars().all(is_name_character);
    !text.is_empty() && !starts_like_number(text) && text.split("::").all(is_plain)
}

/// Some editors save an accent as a character of its own, after its letter.
pub fn is_name_character(found: char) -> bool {
    found.is_alphanumeric() || matches!(found, '_' | '.' | '\u{300}'..='\u{36f}')
}
