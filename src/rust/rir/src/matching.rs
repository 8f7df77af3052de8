//! R's matching of arguments to parameters.

use smallvec::{SmallVec, smallvec};

/// Where one argument goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Parameter(usize),
    /// A parameter whose name the argument's name only begins, which R may be asked to warn of.
    Partial(usize),
    Dots,
}

/// A target for each argument, or `None` if the call is an error. An argument without a name has
/// the empty one. No argument that has a name may be empty, since R then matches its parameter again.
pub fn match_arguments(parameters: &[&[u8]], names: &[&[u8]]) -> Option<Vec<Target>> {
    let dots = parameters.iter().position(|&name| name == b"...");
    let before_dots = dots.unwrap_or(parameters.len());
    let mut targets = vec![Target::Dots; names.len()];
    let mut is_taken: SmallVec<[bool; 32]> = smallvec![false; parameters.len()];

    for (target, &name) in targets.iter_mut().zip(names) {
        let found = parameters.iter().position(|&parameter| parameter == name);
        if let Some(index) = found.filter(|_| found != dots) {
            if std::mem::replace(&mut is_taken[index], true) {
                return None;
            }
            *target = Target::Parameter(index);
        }
    }

    let is_exact = is_taken.clone();
    for (target, &name) in targets.iter_mut().zip(names) {
        if name.is_empty() || *target != Target::Dots {
            continue;
        }
        for index in (0..before_dots).filter(|&index| !is_exact[index]) {
            if parameters[index].starts_with(name) {
                if *target != Target::Dots || std::mem::replace(&mut is_taken[index], true) {
                    return None;
                }
                *target = Target::Partial(index);
            }
        }
    }

    let unnamed = targets
        .iter_mut()
        .zip(names)
        .filter(|(_, name)| name.is_empty());
    for ((target, _), index) in unnamed.zip((0..before_dots).filter(|&index| !is_taken[index])) {
        *target = Target::Parameter(index);
    }
    (dots.is_some() || !targets.contains(&Target::Dots)).then_some(targets)
}
