//! Drawing indices, step for step as `sample()` does. The generator is ready.

use bulk::twister::Twister;
use bulk::with_wide_registers;
use smallvec::SmallVec;

use super::sharing::twister;

unsafe extern "C" {
    safe fn unif_rand() -> f64;
    safe fn R_unif_index(count: f64) -> f64;
    safe fn R_sample_kind() -> i32;
    fn Rf_revsort(values: *mut f64, indices: *mut i32, count: i32);
}

/// Past this many to choose from, R takes another route.
pub const MOST_TO_SAMPLE: usize = 10_000_000;
/// What [`R_sample_kind`] gives unless the user has asked for the sampler of R before 3.6.
const REJECTION: i32 = 1;
/// R uses Walker's alias method once more than this many outcomes are at all likely.
const MOST_TO_SEARCH: usize = 200;
/// An index among more than this many takes two words.
const MOST_FOR_ONE_WORD: usize = 1 << 15;
/// How many tries at an index are made at once.
const BATCH: usize = 256;

/// A request for a sample that R would accept.
pub struct Sample {
    count: usize,
    pub size: usize,
    replaces: bool,
    probabilities: Option<SmallVec<[f64; 32]>>,
}

impl Sample {
    pub fn new(count: usize, size: usize, replaces: bool, weights: Option<&[f64]>) -> Option<Self> {
        let is_modest = (1..=MOST_TO_SAMPLE).contains(&count) && size <= MOST_TO_SAMPLE;
        let possible = |weights: &[f64]| weights.iter().filter(|&&weight| weight > 0.0).count();
        (is_modest && (replaces || size <= weights.map_or(count, possible))).then_some(())?;
        let mut probabilities = weights.map(SmallVec::from_slice);
        let are_valid = |weights: &mut SmallVec<_>| weights.len() == count && normalise(weights);
        probabilities
            .as_mut()
            .is_none_or(are_valid)
            .then_some(Self {
                count,
                size,
                replaces,
                probabilities,
            })
    }

    /// Fills `out` with indices from 0.
    pub fn draw(self, out: &mut [i32]) {
        let count = self.count;
        let Some(mut p) = self.probabilities else {
            return match self.replaces || out.len() == 1 {
                true => independent(count, out),
                false => shuffle(count, out),
            };
        };
        let likely = || p.iter().filter(|&&p| count as f64 * p > 0.1).count();
        if self.replaces && count > MOST_TO_SEARCH && likely() > MOST_TO_SEARCH {
            return by_alias(p.into_vec(), out);
        }
        by_weight(&mut p, self.replaces, out);
    }
}

/// Makes weights into probabilities, and says whether R accepts them.
pub fn normalise(weights: &mut [f64]) -> bool {
    let total: f64 = weights.iter().sum();
    let are_valid = total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0);
    weights.iter_mut().for_each(|weight| *weight /= total);
    are_valid
}

#[inline(always)]
fn uniform() -> f64 {
    twister().map_or_else(|| unif_rand(), Twister::uniform)
}

#[inline(always)]
pub fn index_below(count: usize) -> usize {
    let Some(twister) = twister() else {
        return R_unif_index(count as f64) as usize;
    };
    loop {
        let index = try_below(twister, count);
        if index < count {
            return index;
        }
    }
}

/// An index below the next power of two, from the top half of each word. R rejects one too large.
#[inline(always)]
fn try_below(twister: &mut Twister, count: usize) -> usize {
    let mut bits = twister.word() >> 16;
    if count > MOST_FOR_ONE_WORD {
        bits = bits << 16 | twister.word() >> 16;
    }
    bits as usize & (count.next_power_of_two() - 1)
}

fn independent(count: usize, out: &mut [i32]) {
    let Some(twister) = twister().filter(|_| count <= MOST_FOR_ONE_WORD && out.len() >= 32) else {
        return indices(out, |_| count);
    };
    let (mut tries, mut done, mask) = ([0; BATCH], 0, count.next_power_of_two() as u32 - 1);
    while done < out.len() {
        // With no more tries than there are places, none is made too many.
        let tries = &mut tries[..BATCH.min(out.len() - done)];
        with_wide_registers(
            tries.len(),
            #[inline(always)]
            || twister.fill(tries, |word| word >> 16 & mask),
        );
        for &index in &*tries {
            out[done] = index as i32;
            done += usize::from((index as usize) < count);
        }
    }
}

/// Fills each place of `out` with an index below its own count. A rejected try is overwritten, which
/// costs less than a branch.
#[inline(always)]
fn indices(out: &mut [i32], count_at: impl Fn(usize) -> usize) {
    let Some(twister) = twister() else {
        let places = out.iter_mut().enumerate();
        return places.for_each(|(at, place)| *place = index_below(count_at(at)) as i32);
    };
    let mut done = 0;
    while let Some(place) = out.get_mut(done) {
        let index = try_below(twister, count_at(done));
        *place = index as i32;
        done += usize::from(index < count_at(done));
    }
}

/// Draws without replacement: the last index that is left moves into the place of each one taken.
fn shuffle(count: usize, out: &mut [i32]) {
    indices(out, |taken| count - taken);
    if out.len().pow(2) > count {
        let mut pool: SmallVec<[i32; 64]> = (0..count as i32).collect();
        let pool = &mut pool[..];
        for (taken, last) in out.iter_mut().zip((0..count).rev()) {
            let moved = pool[last];
            *taken = std::mem::replace(&mut pool[*taken as usize], moved);
        }
        return;
    }
    // For a few out of many, only the moves are written down.
    let mut moves: SmallVec<[(i32, i32); 16]> = SmallVec::new();
    for (taken, last) in out.iter_mut().zip((0..count as i32).rev()) {
        let at = |place| moves.iter().rfind(|m| m.0 == place).map_or(place, |m| m.1);
        let (place, moved) = (*taken, at(last));
        *taken = at(place);
        moves.push((place, moved));
    }
}

/// Searches the outcomes from the likeliest down, and uses up the probabilities.
fn by_weight(mut p: &mut [f64], replaces: bool, out: &mut [i32]) {
    let count = p.len();
    let mut outcomes: SmallVec<[i32; 32]> = (0..count as i32).collect();
    // SAFETY: Both have this many elements. Only R's own sort leaves ties as R does.
    unsafe { Rf_revsort(p.as_mut_ptr(), outcomes.as_mut_ptr(), count as i32) };
    if replaces {
        (1..count).for_each(|index| p[index] += p[index - 1]);
        let (bounds, outcomes) = (&p[..count - 1], &outcomes[..]);
        return out.fill_with(|| {
            let point = uniform();
            outcomes[bounds.partition_point(|&below| below < point)]
        });
    }
    let mut left = 1.0;
    for drawn in out {
        let (point, mut below) = (left * uniform(), 0.0);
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

/// Walker's method, with the table built in R's order.
fn by_alias(mut shares: Vec<f64>, out: &mut [i32]) {
    let count = shares.len();
    // The small shares fill the queue from its front, and the large ones from its back.
    let (mut queue, mut smalls, mut donor) = (vec![0; count], 0, count);
    for (index, share) in shares.iter_mut().enumerate() {
        *share *= count as f64;
        (queue[smalls], queue[donor - 1]) = (index as u32, index as u32);
        smalls += usize::from(*share < 1.0);
        donor -= usize::from(*share >= 1.0);
    }
    let mut aliases: Vec<_> = (0..count as u32).collect();
    for &small in queue[..count - 1].iter().filter(|_| smalls > 0) {
        let Some(&giver) = queue.get(donor) else {
            break;
        };
        aliases[small as usize] = giver;
        shares[giver as usize] += shares[small as usize] - 1.0;
        donor += usize::from(shares[giver as usize] < 1.0);
    }
    let rejects = R_sample_kind() == REJECTION;
    out.fill_with(|| {
        let (cell, point) = if rejects {
            let cell = index_below(count);
            (cell, cell as f64 + uniform())
        } else {
            let point = uniform() * count as f64;
            (point as usize, point)
        };
        let is_own = point < shares[cell] + cell as f64;
        std::hint::select_unpredictable(is_own, cell as u32, aliases[cell]) as i32
    });
}
