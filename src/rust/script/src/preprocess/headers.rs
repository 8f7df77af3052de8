//! The standard headers of C and C++.

use diagnostic::{Error, Result};

/// Each is also written `<cname>`.
const C: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp \
    signal stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib \
    stdnoreturn string tgmath threads time uchar wchar wctype";

/// C++'s headers of which scripts have the most used part.
const BUILT_IN: &str = "algorithm limits string utility";

/// The rest of C++'s, and what to use instead.
const ABSENT: &[(&str, &str)] = &[
    (
        "iostream ostream iomanip print",
        "write with `print(format, ...)`",
    ),
    (
        "sstream format charconv",
        "`format(format, ...)` makes a string, and `stoi` or `stod` reads one",
    ),
    (
        "fstream istream filesystem",
        "link R's functions for files: see link_function()",
    ),
    (
        "vector array deque list forward_list queue stack span valarray bitset initializer_list",
        "use an array: `int a[];` has `push_back`, `pop_back`, `back` and `size`",
    ),
    (
        "map set unordered_map unordered_set",
        "use a sorted array of structs, or link an R environment with link_class()",
    ),
    ("tuple optional variant any complex", "use a struct"),
    ("string_view", "use `string`"),
    ("numeric ranges iterator functional", "write a `for` loop"),
    ("numbers", "use `M_PI` and its kin"),
    (
        "random chrono regex",
        "link R's own function: see link_function()",
    ),
    (
        "exception stdexcept",
        "`error(format, ...)` raises an error",
    ),
    (
        "memory new",
        "arrays and structs are values, and need no allocation",
    ),
    ("thread mutex atomic future", "a script runs on one thread"),
    (
        "type_traits typeinfo concepts bit bits/stdc++.h",
        "remove it: what a script has is built in",
    ),
];

/// `None` unless `name` is a standard header. One that is allowed declares nothing.
pub fn include(name: &str) -> Option<Result<()>> {
    let has = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    let stem = name.strip_suffix(".h").or(name.strip_prefix('c'));
    if has(BUILT_IN, name) || stem.is_some_and(|stem| has(C, stem)) {
        return Some(Ok(()));
    }
    let (_, advice) = ABSENT.iter().find(|row| has(row.0, name))?;
    Some(Err(
        Error::syntax(format!("scripts have no `<{name}>`")).note(*advice)
    ))
}
