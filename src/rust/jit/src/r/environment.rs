//! Finding variables without forcing promises or running active bindings.

use super::{Sexp, ffi, kind, layout};

/// Where a variable is kept: a cell of a frame, or the symbol itself in the base environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding(Sexp);

/// What reading a variable would give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Value(Sexp),
    /// A scalar's kind and bits.
    Unboxed(u32, u64),
    Unforced(Sexp),
    /// The variable is missing, removed or active, or its environment is of a foreign sort.
    Unreadable,
}

/// The binding that a search from `environment` finds, and the environment that has it.
pub fn find(name: Sexp, environment: Sexp) -> Option<(Binding, Sexp)> {
    environment
        .ancestors()
        .find_map(|owner| Some((owner.binding(name)?, owner)))
}

/// Base R's binding, if a search is known to come straight to it.
#[inline(always)]
pub fn base_binding_from(name: Sexp, environment: Sexp) -> Option<Binding> {
    let is_known = environment == ffi::R_GlobalEnv && name.has(layout::FOUND_IN_BASE);
    (is_known || environment == ffi::R_BaseNamespace && name.cdr() != ffi::R_UnboundValue)
        .then_some(Binding(name))
}

/// The binding that a call of `name` would take its function from, or would have to force first.
pub fn find_function(name: Sexp, environment: Sexp) -> Option<Binding> {
    let mut bindings = (environment.ancestors())
        .filter_map(|owner| base_binding_from(name, owner).or_else(|| owner.binding(name)));
    bindings.find(|binding| binding.may_be_function())
}

impl Sexp {
    pub fn parent(self) -> Self {
        self.cdr()
    }

    /// This environment and those around it.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| Some(inner.parent()))
            .take_while(|&environment| environment != ffi::R_EmptyEnv)
    }

    /// Whether its variables are one list of cells, as a function's are.
    #[inline]
    pub fn is_frame(self) -> bool {
        self.tag().is_null()
            && ![ffi::R_BaseEnv, ffi::R_BaseNamespace, ffi::R_EmptyEnv].contains(&self)
    }

    /// The variable in this environment itself.
    #[inline]
    pub fn binding(self, name: Self) -> Option<Binding> {
        if self == ffi::R_BaseEnv || self == ffi::R_BaseNamespace {
            return (name.cdr() != ffi::R_UnboundValue).then_some(Binding(name));
        }
        // A table that C code keeps cannot be searched without running that code.
        let Some(chain) = self.chain(name.print_name()) else {
            return Some(Binding(ffi::R_UnboundValue));
        };
        chain.cells().find(|cell| cell.tag() == name).map(Binding)
    }

    /// The names of its own variables, unless R keeps them elsewhere.
    pub fn variable_names(self) -> Option<impl Iterator<Item = Self>> {
        let (first, chains) = match self.tag().kind() {
            _ if [ffi::R_BaseEnv, ffi::R_BaseNamespace, ffi::R_EmptyEnv].contains(&self) => {
                return None;
            }
            kind::NULL => (self.car(), &[][..]),
            kind::LIST => (Self::null(), self.tag().items()),
            _ => return None,
        };
        Some(
            [first]
                .into_iter()
                .chain(chains.iter().copied())
                .flat_map(Self::cells)
                .map(Self::tag),
        )
    }

    /// The same for a name in code, where `..1` is the first element of `...`.
    #[inline]
    pub fn variable(self, name: Self) -> Option<Binding> {
        match name.dot_index() {
            None => self.binding(name),
            Some(index) => self
                .binding(ffi::R_DotsSymbol)?
                .dots()?
                .nth(index)
                .map(Binding),
        }
    }

    /// Whether a symbol is neither part of `...` nor the seed, which native code keeps to itself.
    pub fn is_ordinary_name(self) -> bool {
        !self.has(layout::DOT) && self != ffi::R_DotsSymbol && self != ffi::R_SeedsSymbol
    }

    /// Which element of `...` a symbol stands for, from 0.
    #[inline]
    pub fn dot_index(self) -> Option<usize> {
        let digits = self.has(layout::DOT).then(|| self.name())?;
        digits[2..].parse::<usize>().ok()?.checked_sub(1)
    }

    /// The same by the symbol's own string, outside the base environment.
    pub fn binding_by_string(self, name: Self) -> Option<Binding> {
        self.chain(name)?
            .cells()
            .find(|cell| cell.tag().print_name() == name)
            .map(Binding)
    }

    /// The cells among which the variable would be.
    #[inline(always)]
    fn chain(self, name: Self) -> Option<Self> {
        let table = self.tag();
        match table.kind() {
            kind::NULL => Some(self.car()),
            kind::LIST => Some(table.element(table.bucket(name))),
            _ => None,
        }
    }

    /// Where an environment's table has a name. A symbol's string has its hash.
    #[inline(always)]
    pub fn bucket(self, name: Self) -> usize {
        let (hash, size) = (name.true_length(), self.stored_length());
        (hash as u32 % size as u32) as usize
    }

    /// The namespace or the global environment that this environment's code belongs to.
    pub fn top_level(self) -> Self {
        let is_top = |&environment: &Self| {
            environment == ffi::R_GlobalEnv
                || environment == ffi::R_BaseNamespace
                || environment.parent().parent_is_base_namespace()
        };
        self.ancestors().find(is_top).unwrap_or(ffi::R_GlobalEnv)
    }

    /// True of a namespace's imports.
    fn parent_is_base_namespace(self) -> bool {
        self != ffi::R_EmptyEnv && self.parent() == ffi::R_BaseNamespace
    }
}

impl Content {
    /// Whether it is a value, or a promise that is a constant or names such a variable.
    pub fn is_simple(self) -> bool {
        let named = |&content: &Self| {
            let Self::Unforced(promise) = content else {
                return None;
            };
            let code = promise.body().expression();
            Some(match code.kind() {
                kind::SYMBOL if code.is_ordinary_name() => find(code, promise.environment())
                    .map_or(Self::Unreadable, |found| found.0.content()),
                _ if code.is_vector() || code.is_null() => Self::Value(code),
                _ => Self::Unreadable,
            })
        };
        let last = std::iter::successors(Some(self), named).take(8).last();
        matches!(last, Some(Self::Value(_) | Self::Unboxed(..)))
    }

    pub fn of_promise(promise: Sexp) -> Self {
        match unboxed(promise) {
            Some(unboxed) => unboxed,
            None if promise.car() == ffi::R_UnboundValue => Self::Unforced(promise),
            None if promise.car() == ffi::R_MissingArg => Self::Unreadable,
            None => Self::Value(promise.car()),
        }
    }
}

impl Binding {
    /// `cell` is one of a frame's.
    pub fn of_cell(cell: Sexp) -> Self {
        Self(cell)
    }

    #[inline]
    pub fn content(self) -> Content {
        if self.0.has(layout::ACTIVE) {
            return Content::Unreadable;
        }
        if let Some(unboxed) = unboxed(self.0) {
            return unboxed;
        }
        let value = self.stored();
        match value.kind() {
            kind::PROMISE => Content::of_promise(value),
            kind::DOTS => Content::Unreadable,
            _ if value == ffi::R_UnboundValue || value == ffi::R_MissingArg => Content::Unreadable,
            _ => Content::Value(value),
        }
    }

    /// Whether a search for a function stops here.
    pub fn may_be_function(self) -> bool {
        match self.content() {
            Content::Value(value) => value.is_function(),
            Content::Unboxed(..) => false,
            Content::Unforced(_) | Content::Unreadable => true,
        }
    }

    /// The value or the promise, unless the binding holds a scalar itself.
    pub fn stored(self) -> Sexp {
        if self.0.kind() == kind::SYMBOL {
            self.0.cdr()
        } else {
            self.0.car()
        }
    }

    /// The cells of the elements, if this is the binding of a function's `...`.
    pub fn dots(self) -> Option<impl Iterator<Item = Sexp>> {
        let is_plain = !self.0.has(layout::ACTIVE) && unboxed(self.0).is_none();
        let list = match is_plain.then(|| self.stored())? {
            list if list.kind() == kind::DOTS => list,
            list if list == ffi::R_MissingArg => Sexp::null(),
            _ => return None,
        };
        Some(list.cells())
    }

    /// The promise that the variable is bound to, forced or not.
    pub fn promise(self) -> Option<Sexp> {
        let is_boxed = unboxed(self.0).is_none();
        (is_boxed && self.stored().kind() == kind::PROMISE).then(|| self.stored())
    }

    /// Whether the variable has been removed since the binding was found.
    pub fn is_removed(self) -> bool {
        unboxed(self.0).is_none() && self.stored() == ffi::R_UnboundValue
    }

    /// Whether it is an argument that the call did not supply.
    pub fn is_missing(self) -> bool {
        self.0.kind() != kind::SYMBOL && self.0.has(layout::MISSING)
    }

    /// Whether it holds a value that was assigned to it, rather than a promise or a default.
    pub fn is_ordinary(self) -> bool {
        self.promise().is_none() && !self.is_missing()
    }

    pub fn is_active(self) -> bool {
        self.0.has(layout::ACTIVE)
    }

    pub fn is_writable(self) -> bool {
        let barred = layout::ACTIVE | layout::LOCKED | layout::ASSIGNMENT_PENDING;
        self.0.kind() != kind::SYMBOL && !self.0.has(barred)
    }

    /// Assigns to a writable binding.
    pub fn set(self, value: Sexp) {
        self.0.set_car(value);
        self.0.set_bits(layout::MISSING, 0);
    }

    /// Changes what [`Binding::stored`] gives, and nothing else, even if the binding is locked.
    pub fn store(self, value: Sexp) {
        match self.0.kind() {
            kind::SYMBOL => self.0.set_cdr(value),
            _ => self.0.set_car(value),
        }
    }

    pub fn cell(self) -> Sexp {
        self.0
    }
}

impl Sexp {
    /// Gives an unforced promise its value.
    pub fn fulfil(self, value: Self) {
        self.set_car(value);
        self.set_tag(Self::null());
    }
}

fn unboxed(holder: Sexp) -> Option<Content> {
    match (holder.header() >> layout::UNBOXED_SHIFT) as u32 {
        0 => None,
        kind::DOUBLE => Some(Content::Unboxed(kind::DOUBLE, holder.payload())),
        kind => Some(Content::Unboxed(
            kind,
            i64::from(holder.payload() as i32) as u64,
        )),
    }
}

/// What a binding points to, unless it is active or holds a scalar itself.
pub fn stored_in(binding: Sexp) -> Option<Sexp> {
    let is_plain = !binding.has(layout::ACTIVE | !0 << layout::UNBOXED_SHIFT);
    is_plain.then(|| {
        if binding.kind() == kind::SYMBOL {
            binding.cdr()
        } else {
            binding.car()
        }
    })
}
