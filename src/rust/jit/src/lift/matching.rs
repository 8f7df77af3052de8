//! R's rules for matching a call's arguments to a function's formals.

/// The argument that each formal gets, and those that go to `...`.
pub struct Matched {
    pub supplied: Vec<Option<usize>>,
    pub dots: Vec<usize>,
    /// Whether a name was abbreviated, which R can be told to warn about.
    pub is_partial: bool,
}

/// `None` where R would signal an error. An argument without a name has an empty one.
pub fn match_arguments(formals: &[&[u8]], names: &[&[u8]]) -> Option<Matched> {
    let dots = formals.iter().position(|&formal| formal == b"...");
    let before_dots = dots.unwrap_or(formals.len());
    let (mut supplied, mut is_used) = (vec![None; formals.len()], vec![false; names.len()]);
    let mut is_partial = false;
    for is_exact in [true, false] {
        let open: Vec<_> = (0..if is_exact { formals.len() } else { before_dots })
            .filter(|&formal| supplied[formal].is_none() && Some(formal) != dots)
            .collect();
        for (argument, name) in names
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
        {
            let fits = |&&formal: &&usize| {
                if is_exact {
                    formals[formal] == *name
                } else {
                    formals[formal].starts_with(name)
                }
            };
            for &formal in open
                .iter()
                .filter(fits)
                .filter(|_| is_exact || !is_used[argument])
                .collect::<Vec<_>>()
            {
                if supplied[formal].replace(argument).is_some()
                    || std::mem::replace(&mut is_used[argument], true)
                {
                    return None;
                }
                is_partial |= !is_exact;
            }
        }
    }
    let mut unnamed = (0..names.len()).filter(|&argument| names[argument].is_empty());
    for (formal, argument) in supplied[..before_dots]
        .iter_mut()
        .filter(|formal| formal.is_none())
        .zip(&mut unnamed)
    {
        *formal = Some(argument);
        is_used[argument] = true;
    }
    let rest: Vec<_> = (0..names.len())
        .filter(|&argument| !is_used[argument])
        .collect();
    (dots.is_some() || rest.is_empty()).then_some(Matched {
        supplied,
        dots: rest,
        is_partial,
    })
}
