//! Drawing by weights, step for step as `sample()` does with few outcomes.

use smallvec::SmallVec;

#[allow(
    clashing_extern_declarations,
    reason = "the lifter declares it only for its address"
)]
unsafe extern "C" {
    safe fn unif_rand() -> f64;
    fn Rf_revsort(values: *mut f64, indices: *mut i32, count: i32);
}

/// Makes weights into probabilities, and says whether R accepts them.
pub fn normalise(weights: &mut [f64]) -> bool {
    let total: f64 = weights.iter().sum();
    let are_valid = total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0);
    weights.iter_mut().for_each(|weight| *weight /= total);
    are_valid
}

/// Fills `out` with indices from 0, and uses up the probabilities. The generator is ready, and without
/// replacement there are enough outcomes.
pub fn draw_by_weight(mut p: &mut [f64], replaces: bool, out: &mut [i32]) {
    let count = p.len();
    let mut outcomes: SmallVec<[i32; 32]> = (0..count as i32).collect();
    // SAFETY: Both have this many elements. Only R's own sort leaves ties as R does.
    unsafe { Rf_revsort(p.as_mut_ptr(), outcomes.as_mut_ptr(), count as i32) };
    if replaces {
        (1..count).for_each(|index| p[index] += p[index - 1]);
        return out.fill_with(|| {
            let point = unif_rand();
            outcomes[p[..count - 1].partition_point(|&below| below < point)]
        });
    }
    let mut left = 1.0;
    for drawn in out {
        let (point, mut below) = (left * unif_rand(), 0.0);
        let is_reached = |share: &f64| {
            below += share;
            point <= below
        };
        let place = p.iter().position(is_reached).unwrap_or(p.len() - 1);
        left -= p[place];
        p.copy_within(place + 1.., place);
        p.split_off_last_mut();
        *drawn = outcomes.remove(place);
    }
}
