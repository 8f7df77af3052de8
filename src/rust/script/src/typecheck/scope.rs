//! Blocks and namespaces, and how a name is found in them.

use diagnostic::{Error, Result, limits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::item::{ItemId, Origin};
use super::{Checker, Meaning, built_in, fail};
use crate::ast::{Name, Path};
use crate::errors::already_reported;
use crate::link::full_name;

/// The default is the script's own global namespace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NamespaceId(usize);

#[derive(Default)]
pub struct Namespace<'a> {
    /// What comes before the names of its members: `a::b::`.
    pub prefix: String,
    parent: Option<NamespaceId>,
    members: FxHashMap<&'a str, ItemId>,
    /// From `using namespace`.
    used: Vec<NamespaceId>,
}

/// The open blocks of a function.
#[derive(Default)]
pub struct Scopes<'a> {
    /// The meanings of each name with the depths of their blocks, innermost last.
    meanings: FxHashMap<&'a str, Vec<(usize, Meaning)>>,
    /// In the order of their declarations.
    names: Vec<&'a str>,
    used: Vec<NamespaceId>,
    depth: usize,
}

impl NamespaceId {
    /// It holds what is linked and lies around the global namespace, whose names hide its own.
    pub const HOST: Self = Self(1);
    /// It holds the built-in functions that are written as a script, and sees only the others.
    pub const LIBRARY: Self = Self(2);
}

impl Scopes<'_> {
    pub fn is_outermost(&self) -> bool {
        self.depth == 0
    }
}

impl Namespace<'_> {
    pub fn outermost() -> Vec<Self> {
        let global = Self {
            parent: Some(NamespaceId::HOST),
            ..Self::default()
        };
        let library = Self {
            prefix: "std::".into(),
            ..Self::default()
        };
        vec![global, Self::default(), library]
    }
}

impl<'a> Checker<'a> {
    /// Runs `body` in a new block.
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let scopes = &mut self.frame.scopes;
        let (name_count, used_count) = (scopes.names.len(), scopes.used.len());
        scopes.depth += 1;
        let result = body(self);
        let scopes = &mut self.frame.scopes;
        scopes.depth -= 1;
        scopes.used.truncate(used_count);
        for name in scopes.names.drain(name_count..) {
            scopes.meanings.get_mut(name).and_then(Vec::pop);
        }
        result
    }

    /// Declares `name` in the innermost block, with the meaning that `define` works out. An error
    /// leaves the name declared, so that its uses add no more.
    pub(super) fn declare_local(
        &mut self,
        name: Name<'a>,
        define: impl FnOnce(&mut Self) -> Result<Meaning>,
    ) -> Result<()> {
        let scopes = &mut self.frame.scopes;
        let meanings = scopes.meanings.entry(name.text).or_default();
        if !name.text.is_empty() && meanings.last().is_some_and(|last| last.0 == scopes.depth) {
            return fail(
                format!("`{}` is already declared in this block", name.text),
                name.span,
            );
        }
        meanings.push((scopes.depth, Meaning::Unfinished));
        scopes.names.push(name.text);
        let meaning = define(self);
        let meanings = self.frame.scopes.meanings.get_mut(name.text);
        let innermost = meanings
            .and_then(|all| all.last_mut())
            .expect("it was just declared");
        innermost.1 = meaning.clone().unwrap_or(Meaning::Broken);
        meaning.map(drop)
    }

    pub(super) fn local_meaning(&self, name: &str) -> Option<&Meaning> {
        Some(&self.frame.scopes.meanings.get(name)?.last()?.1)
    }

    pub(super) fn namespace(&self, id: NamespaceId) -> &Namespace<'a> {
        &self.namespaces[id.0]
    }

    pub(super) fn member(&self, namespace: NamespaceId, name: &str) -> Option<ItemId> {
        self.namespace(namespace).members.get(name).copied()
    }

    /// Adds an item to `namespace`.
    pub(super) fn declare(
        &mut self,
        namespace: NamespaceId,
        name: Name<'a>,
        origin: Origin<'a>,
    ) -> Result<ItemId> {
        if self.member(namespace, name.text).is_some() {
            let mut error = Error::wrong_type(format!("`{}` is already defined", name.text));
            if matches!(origin, Origin::Function(_)) {
                error = error.note("scripts have no overloading: give each function its own name");
            }
            return Err(error.at(name.span));
        }
        let item = self.add_item(namespace, name, origin);
        self.namespaces[namespace.0].members.insert(name.text, item);
        Ok(item)
    }

    /// The namespace `name` in `parent`, which is made if need be.
    pub(super) fn open_namespace(
        &mut self,
        parent: NamespaceId,
        name: Name<'a>,
    ) -> Result<NamespaceId> {
        if name.text.is_empty() {
            return Ok(parent);
        }
        let known = self.member(parent, name.text);
        if let Some(Origin::Namespace(id)) = known.map(|item| self.item(item).origin) {
            return Ok(id);
        }
        let depth = self.outwards(parent).count() - 1;
        limits::SCOPE_NESTING
            .check(depth)
            .map_err(|error| error.at(name.span))?;
        let id = NamespaceId(self.namespaces.len());
        self.declare(parent, name, Origin::Namespace(id))?;
        self.namespaces.push(Namespace {
            prefix: format!("{}{}::", self.namespace(parent).prefix, name.text),
            parent: Some(parent),
            ..Namespace::default()
        });
        Ok(id)
    }

    pub(super) fn use_namespace(&mut self, path: &Path<'a>) -> Result<()> {
        if full_name(path) == "std" {
            return Ok(());
        }
        let Meaning::Namespace(id) = self.lookup(path)? else {
            return fail(
                format!("`{}` is not a namespace", path.name.text),
                path.span(),
            );
        };
        let used = match self.frame.scopes.depth {
            0 => &mut self.namespaces[self.frame.namespace.0].used,
            _ => &mut self.frame.scopes.used,
        };
        if !used.contains(&id) {
            used.push(id);
        }
        Ok(())
    }

    pub(super) fn lookup(&mut self, path: &Path<'a>) -> Result<Meaning> {
        let mut within = None;
        for qualifier in path.qualifiers {
            let is_namespace =
                |meaning: &Meaning| matches!(meaning, Meaning::Namespace(_) | Meaning::Type(_));
            within = match self.find(within, qualifier.text, is_namespace)? {
                Some(Meaning::Namespace(id)) => Some(id),
                // What an enum or a struct declares belongs to the scope around it.
                Some(Meaning::Type(_)) => within,
                None if qualifier.text.is_empty() => Some(NamespaceId::default()),
                None if qualifier.text == "std" => Some(NamespaceId::HOST),
                _ => return Err(self.unknown("namespace", within, qualifier)),
            };
        }
        let Name { text, span } = path.name;
        match self.find(within, text, |_| true)? {
            Some(Meaning::Broken) => Err(already_reported()),
            // This lets `int len = len(a);` through.
            Some(Meaning::Unfinished) => built_in::meaning(text).ok_or_else(|| {
                Error::wrong_type(format!("`{text}` is used in its own definition")).at(span)
            }),
            Some(meaning) => Ok(meaning),
            None if path.is_spent_macro => Err(Error::limit(format!(
                "the macro `{text}` expands to itself without end"
            ))
            .at(span)),
            None => Err(self.unknown("name", within, &path.name)),
        }
    }

    /// Searches one namespace, or with `None` outwards from here. Whatever C++ would find wins,
    /// and failing that something that is declared further on.
    fn find(
        &mut self,
        within: Option<NamespaceId>,
        name: &str,
        suits: impl Fn(&Meaning) -> bool,
    ) -> Result<Option<Meaning>> {
        if let Some(meaning) = self
            .local_meaning(name)
            .filter(|it| within.is_none() && suits(it))
        {
            return Ok(Some(meaning.clone()));
        }
        let searched = self.searched(within);
        let mut found = searched
            .iter()
            .filter_map(|&id| Some((id, self.member(id, name)?)));
        let is_earlier = |&(id, item): &(NamespaceId, ItemId)| {
            id != NamespaceId::HOST && self.item(item).position <= self.frame.now
        };
        let item = found.clone().find(is_earlier).or_else(|| found.next());
        match item {
            Some((_, item)) => Ok(Some(self.resolve(item)?).filter(suits)),
            None if searched.contains(&NamespaceId::HOST)
                || searched[0] == NamespaceId::LIBRARY =>
            {
                Ok(built_in::meaning(name).filter(suits))
            }
            None => Ok(None),
        }
    }

    /// The namespaces that a name is looked for in, in order.
    fn searched(&self, within: Option<NamespaceId>) -> smallvec::SmallVec<[NamespaceId; 4]> {
        let (mut searched, mut seen) = (smallvec::SmallVec::new(), FxHashSet::default());
        let is_direct = |id: &NamespaceId| within.is_none_or(|it| it == *id || it.0 == 0);
        let start = within.unwrap_or(self.frame.namespace);
        for id in self.outwards(start).take_while(is_direct) {
            let mut next = searched.len();
            searched.push(id);
            if id == NamespaceId::default() && within.is_none() {
                searched.extend_from_slice(&self.frame.scopes.used);
            }
            while let Some(&from) = searched.get(next) {
                let used = self.namespace(from).used.iter();
                searched.extend(used.copied().filter(|&id| seen.insert(id)));
                next += 1;
            }
        }
        searched
    }

    pub(super) fn outwards(&self, from: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(from), |&id| self.namespace(id).parent)
    }

    fn unknown(&self, what: &str, within: Option<NamespaceId>, name: &Name) -> Error {
        let prefix = within.map_or("", |id| &self.namespace(id).prefix);
        let error =
            Error::wrong_type(format!("unknown {what} `{prefix}{}`", name.text)).at(name.span);
        if let Some(advice) = built_in::advice(name.text) {
            return error.note(advice);
        }
        let searched = self.searched(within);
        let members = searched
            .iter()
            .flat_map(|&id| self.namespace(id).members.keys());
        let known = self.frame.scopes.names.iter().chain(members).copied();
        error.suggest(name.text, known.chain(built_in::names()))
    }
}
