//! When a loop is worth running on threads, judged from the times that it has taken.
//!
//! Passes run alone in *stints* and on threads in *rounds*. Rounds may lose only the time that earlier
//! ones have saved. Any more is paid for with time alone, which doubles each time that it happens.

/// Passes that take fewer nanoseconds than this, all together, are not worth waking a thread for.
const LEAST_ROUND: f64 = 40e3;
/// The first round is short, so that its passes are like those that it is compared with.
const FIRST_ROUND: f64 = 1e6;
/// Between rounds the host attends to events and time limits.
const LONGEST_ROUND: f64 = 50e6;
const LONGEST_PASS: f64 = 5e9;
/// A time is trusted once stints have taken this long, and no stint is to take much longer than that.
const LEAST_SAMPLE: f64 = 20e3;
const LONGEST_STINT: f64 = 300e3;

/// How much saved time is remembered, and how many rounds a sample lasts for.
const MOST_SAVINGS: f64 = 8e6;
const ROUNDS_FOR_A_SAMPLE: u32 = 32;

#[derive(Default)]
pub struct Pace {
    /// The nanoseconds and passes of the latest stints, until they are enough to go by.
    sample: (f64, u64),
    /// The nanoseconds of a pass alone, unless a new sample is needed, and of the latest passes.
    alone: Option<f64>,
    pub each: f64,
    /// The time alone that must be spent, or lie ahead, before the next round.
    pub debt: f64,
    /// Whether there was only one thread to be had.
    pub is_alone: bool,
    round: f64,
    losses: u32,
    savings: f64,
    /// The fuel of a pass in the first round since the sample, and how many rounds there have been.
    fuel: f64,
    rounds: u32,
    short_runs: u32,
    /// The time of the latest run of the loop, as far as it is known.
    run: f64,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Run this many passes alone, and time them.
    Stint(u64),
    Round(u64),
    /// Run the rest alone, and this many more in later runs of the loop.
    Leave(u64),
}

impl Pace {
    /// What to do with the passes that are `left`, when this run of the loop has `done` some.
    pub fn next(&mut self, done: u64, left: u64, threads: u64) -> Step {
        let ahead = self.each * left as f64;
        let passes_in = |time: f64| (time / self.each.max(0.1)) as u64;
        let stint = |time| Step::Stint(passes_in(time).min(4 * done).clamp(1, left - 1));
        if left < 2 {
            let is_short = self.each * (done as f64) < LEAST_ROUND;
            self.short_runs = if is_short { self.short_runs + 1 } else { 0 }.min(64);
            return Step::Leave(passes_in(5e3 * f64::from(self.short_runs)));
        }
        if self.alone.is_none() || ahead < LEAST_ROUND && done < left {
            return stint(LEAST_SAMPLE * 2.0);
        }
        if ahead < LEAST_ROUND {
            return Step::Stint(left - 1);
        }
        let credit = if self.losses == 0 && !self.is_alone {
            ahead
        } else {
            0.0
        };
        if self.debt > credit || self.each > LONGEST_PASS {
            return stint(LONGEST_STINT.max(self.debt / 4.0));
        }
        self.debt = 0.0;
        let passes = passes_in(self.round.max(FIRST_ROUND)).max(4 * threads);
        Step::Round(if 2 * passes > left { left } else { passes })
    }

    /// Starts a run of the loop. If the last has left early, as a search does, its length was no guide
    /// to its time. Then this gives how many runs are not worth timing, if any.
    pub fn start_run(&mut self, has_left_early: bool) -> Option<u64> {
        let was_short = std::mem::take(&mut self.run) < LEAST_ROUND;
        if has_left_early {
            self.short_runs = if was_short { self.short_runs + 1 } else { 0 }.min(64);
        }
        (has_left_early && self.short_runs > 2).then(|| u64::from(self.short_runs.pow(2)))
    }

    pub fn note_stint(&mut self, nanoseconds: f64, passes: u64) {
        self.run += nanoseconds;
        self.debt -= nanoseconds;
        self.sample = (self.sample.0 + nanoseconds, self.sample.1 + passes);
        self.each = self.sample.0 / self.sample.1.max(1) as f64;
        if self.sample.0 >= LEAST_SAMPLE {
            (self.alone, self.sample, self.rounds) = (Some(self.each), (0.0, 0), 0);
        }
    }

    /// Notes a round that took `nanoseconds`, in which `passes` took `work` and `fuel` between them.
    /// Gives whether threads still pay.
    pub fn note_round(&mut self, nanoseconds: f64, passes: u64, work: f64, fuel: i64) -> bool {
        let fuel = fuel.max(passes as i64) as f64;
        self.run += nanoseconds;
        if passes > 0 {
            self.each = work / passes as f64;
        }
        if self.rounds == 0 {
            self.fuel = (fuel / passes.max(1) as f64).max(1.0);
        }
        // Fuel shows how much longer passes have become than those that were timed.
        let alone = (self.alone.unwrap_or(0.0) * fuel / self.fuel).min(work);
        self.savings = (self.savings + 0.95 * alone - nanoseconds).min(MOST_SAVINGS);
        self.rounds += 1;
        self.alone
            .take_if(|_| self.rounds == ROUNDS_FOR_A_SAMPLE || passes == 0);
        if self.savings < 0.0 {
            let lost = nanoseconds / 16.0 - std::mem::take(&mut self.savings);
            self.wait(lost * f64::from(1 << self.losses.min(10)));
            return false;
        }
        self.losses = if self.savings > MOST_SAVINGS / 2.0 {
            0
        } else {
            self.losses
        };
        self.round = (4.0 * self.round.max(FIRST_ROUND)).min(LONGEST_ROUND);
        true
    }

    /// Has passes run alone for this long.
    fn wait(&mut self, nanoseconds: f64) {
        self.losses = self.losses.saturating_add(1);
        (self.debt, self.alone, self.round) = (nanoseconds, None, self.round / 4.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that `runs` runs of a loop take, as a share of their time alone, and how many rounds
    /// they have, if threads take `share` of the time.
    fn simulate(runs: u32, passes: u64, each: f64, share: f64) -> (f64, u32) {
        let mut pace = Pace {
            debt: 5e6,
            ..Pace::default()
        };
        let (mut time, mut rounds) = (0.0, 0);
        for _ in 0..runs {
            let mut done = 0;
            while done < passes {
                let step = pace.next(done, passes - done, 2);
                let count = match step {
                    Step::Stint(count) | Step::Round(count) => count,
                    Step::Leave(_) => passes - done,
                };
                let mut taken = each * count as f64;
                if let Step::Round(_) = step {
                    (taken, rounds) = (taken * share, rounds + 1);
                    pace.note_round(taken, count, 2.0 * taken, count as i64);
                } else {
                    pace.note_stint(taken, count);
                }
                (time, done) = (time + taken, done + count);
            }
        }
        (time / (f64::from(runs) * passes as f64 * each), rounds)
    }

    #[test]
    fn short_loops_have_no_rounds() {
        assert_eq!(simulate(10_000, 100, 100.0, 0.5).1, 0);
        assert_eq!(simulate(1, 1000, 2000.0, 0.5).1, 0);
    }

    #[test]
    fn searches_that_end_at_once_are_seldom_timed() {
        let mut pace = Pace::default();
        let skipped = (0..100).map(|_| pace.start_run(true).unwrap_or(0));
        assert!(skipped.sum::<u64>() > 100_000);
        pace.note_stint(LEAST_ROUND, 10);
        assert_eq!(pace.start_run(true), None);
    }

    #[test]
    fn nearly_all_of_a_gain_is_had_and_little_of_a_loss() {
        for (runs, passes) in [(1, 1_000_000), (2000, 500)] {
            assert!(simulate(runs, passes, 1000.0, 0.5).0 < 0.51);
            assert!(simulate(runs, passes, 1000.0, 2.0).0 < 1.03);
        }
    }
}
