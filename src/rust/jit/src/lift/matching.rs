//! A call's arguments, by the formals that they match.

use rir::Target;

/// The argument that each formal gets, and those that go to `...`.
pub struct Matched {
    pub supplied: Vec<Option<usize>>,
    pub dots: Vec<usize>,
    /// Whether a name was abbreviated, which R can be told to warn about.
    pub is_partial: bool,
}

/// `None` where R would signal an error. An argument without a name has an empty one.
pub fn match_arguments(formals: &[&[u8]], names: &[&[u8]]) -> Option<Matched> {
    let mut matched = Matched {
        supplied: vec![None; formals.len()],
        dots: Vec::new(),
        is_partial: false,
    };
    for (argument, target) in rir::match_arguments(formals, names)?
        .into_iter()
        .enumerate()
    {
        match target {
            Target::Parameter(formal) | Target::Partial(formal) => {
                matched.supplied[formal] = Some(argument)
            }
            Target::Dots => matched.dots.push(argument),
        }
        matched.is_partial |= matches!(target, Target::Partial(_));
    }
    Some(matched)
}
