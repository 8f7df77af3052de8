//! Each test keeps its own time.

use std::cell::Cell;
use std::time::{Duration, Instant};

use policy::{Budget, CALL_TOLL, Race, Turn, Warmth};

const MILLISECOND: Duration = Duration::from_millis(1);
const MICROSECOND: Duration = Duration::from_micros(1);

/// Any instant will do, if there is time before it.
fn epoch() -> Instant {
    Instant::now() + 1000 * MILLISECOND
}

/// A loop that calls R once a pass, and the nanoseconds that a pass takes each way.
struct Loop {
    race: Race,
    now: Cell<Instant>,
    native: u64,
    vm: u64,
}

impl Loop {
    fn new(native: u64, vm: u64) -> Self {
        let (race, now) = (Race::default(), Cell::new(epoch()));
        Self {
            race,
            now,
            native,
            vm,
        }
    }

    /// Makes this many passes as the race says, and gives the mean nanoseconds of one.
    fn run(&self, passes: u64) -> f64 {
        let (start, mut rests_until) = (self.now.get(), self.now.get());
        for _ in 0..passes {
            let is_resting = self.now.get() < rests_until;
            let taken = match (!is_resting).then(|| self.race.turn(|| self.now.get())) {
                Some(Turn::Native) => {
                    self.race.settle(1, CALL_TOLL);
                    self.race.count(1);
                    self.native
                }
                Some(Turn::VmUntil(end)) => {
                    rests_until = end;
                    self.vm
                }
                Some(Turn::Vm) | None => self.vm,
            };
            self.now.update(|now| now + Duration::from_nanos(taken));
        }
        (self.now.get() - start).as_nanos() as f64 / passes as f64
    }
}

#[test]
fn races_cost_little_more_than_the_faster_way() {
    for (native, vm) in [(250, 1000), (250, 400), (400, 250), (900, 100)] {
        let mean = Loop::new(native, vm).run(5_000_000);
        let best = native.min(vm) as f64;
        assert!(mean < 1.05 * best, "{mean} ns, of {native} and {vm}");
    }
}

#[test]
fn code_that_has_lost_is_taken_up_again_when_it_would_win() {
    let mut subject = Loop::new(900, 300);
    assert!(subject.run(1_000_000) < 330.0);
    (subject.native, subject.vm) = (300, 900);
    assert!(subject.run(5_000_000) < 330.0);
}

#[test]
fn long_runs_are_never_timed() {
    let race = Race::default();
    for _ in 0..10_000 {
        race.settle(1_000_000, CALL_TOLL);
        race.pay(50 * CALL_TOLL);
        assert_eq!(race.turn(|| panic!("the clock was read")), Turn::Native);
    }
}

#[test]
fn a_debt_is_paid_by_time_or_by_savings() {
    let (budget, start) = (Budget::default(), epoch());
    assert!(budget.allows(start, Duration::ZERO));
    budget.spend(start, 5 * MILLISECOND);
    assert!(!budget.allows(start + 49 * MILLISECOND, Duration::ZERO));
    assert!(budget.allows(start + 50 * MILLISECOND, Duration::ZERO));
    assert!(budget.allows(start, 5 * MILLISECOND));
    budget.earn(4 * MILLISECOND);
    assert!(budget.allows(start + 10 * MILLISECOND, Duration::ZERO));
}

#[test]
fn compiling_on_another_core_is_paid_for_as_it_goes() {
    let (budget, end) = (Budget::default(), epoch());
    budget.spend_in_background(end, 50 * MILLISECOND);
    assert!(budget.allows(end, Duration::ZERO));
}

fn visited(count: u32, gap: Duration) -> Warmth {
    let (warmth, start) = (Warmth::default(), epoch());
    (0..count).for_each(|visit| warmth.visit(start + gap * visit, false, Duration::ZERO));
    warmth
}

#[test]
fn time_spent_elsewhere_does_not_warm_a_region() {
    assert_eq!(visited(101, 10 * MICROSECOND).spent(), MILLISECOND);
    let seldom = visited(3, 1000 * MILLISECOND);
    assert_eq!(seldom.elapsed(), 2000 * MILLISECOND);
    assert!(seldom.spent() < MILLISECOND);
}

#[test]
fn a_loop_around_compiled_code_waits_for_many_passes_or_long_ones() {
    let inner = 10 * MILLISECOND;
    assert!(visited(3, MILLISECOND).repays(Duration::ZERO));
    assert!(!visited(20, MILLISECOND).repays(inner));
    assert!(visited(2000, 10 * MICROSECOND).repays(inner));
    assert!(visited(3, 100 * MILLISECOND).repays(inner));
}

#[test]
fn quick_passes_are_counted_in_strides() {
    let (warmth, start) = (Warmth::default(), epoch());
    let (mut passes, mut readings) = (0, 0);
    while passes < 2500 {
        warmth.visit(
            start + Duration::from_nanos(50) * passes,
            false,
            Duration::ZERO,
        );
        assert_eq!(warmth.visits(), u64::from(passes) + 1);
        (passes, readings) = (passes + 1 + warmth.visits_to_skip(), readings + 1);
    }
    assert!(readings < 125, "{readings}");
    assert_eq!(visited(100, 10 * MICROSECOND).visits_to_skip(), 0);
}
