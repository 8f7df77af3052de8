//! Loops must leave the same on any number of threads, wherever they fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::threads::{Host, Parallelism};
use crate::{AliasSet, BinaryOp, Builder, Condition, Context, Effect, Helper, Module, Type, Value};

const LENGTH: usize = 500;
const BINS: usize = 8;
const ELEMENTS: AliasSet = AliasSet::Elements(0);

#[repr(C)]
struct State {
    context: Context,
    latest: u64,
}

struct Eager {
    threads: usize,
    passes: AtomicU64,
}

impl Host for Eager {
    fn context_bytes(&self) -> usize {
        size_of::<State>()
    }

    fn report(&self, news: Parallelism) {
        self.passes.fetch_add(news.passes, Relaxed);
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn is_eager(&self) -> bool {
        true
    }
}

extern "C" fn refuel(context: &mut Context) {
    context.fuel = Context::FULL_TANK;
}

fn store(b: &mut Builder, array: Value, length: usize, index: Value, value: Value) {
    let (address, length) = (b.element(array, index, 8), b.i64(length as i64));
    b.note_extent(array, length, 8);
    b.store(ELEMENTS, address, 0, value);
}

/// Of arrays `x`, `out` and `bins`, and a limit: `out[i] = x[i] / 3; bins[i % 8] += x[i]; sum += x[i]`,
/// which fails at an `x[i]` that is negative or a sum above the limit.
fn module() -> (Module, crate::FunctionId) {
    let mut module = Module::default();
    let main = module.declare(&[Type::I64, Type::I64, Type::I64, Type::F64], &[Type::F64]);
    let mut b = Builder::new(&main);
    let (counter, total) = (b.variable(Type::I64), b.variable(Type::F64));
    let ([header, pass, after], [due, failed]) = (
        [(); 3].map(|()| b.block()),
        [(); 2].map(|()| b.cold_block()),
    );
    b.jump(header);
    b.switch_to(header);
    let (index, length, context) = (b.get(counter), b.i64(LENGTH as i64), b.context());
    let goes_on = b.compare(Condition::Lt, index, length);
    b.guard(goes_on, after);
    b.poll(due);
    b.jump(pass);
    b.switch_to(due);
    b.call_helper(
        Helper::new(refuel as _, Type::Void, Effect::Private),
        &[context],
    );
    b.jump(pass);

    b.switch_to(pass);
    let address = b.element(b.param(0), index, 8);
    let (x, zero, three) = (
        b.load(Type::F64, ELEMENTS, address, 0),
        b.f64(0.0),
        b.f64(3.0),
    );
    let (third, [out, bins]) = (b.div(x, three), [1, 2].map(|index| b.param(index)));
    store(&mut b, out, LENGTH, index, third);
    let is_well = b.compare(Condition::Ge, x, zero);
    b.guard(is_well, failed);
    let mask = b.i64(BINS as i64 - 1);
    let bin = b.binary(BinaryOp::And, index, mask);
    let address = b.element(bins, bin, 8);
    let old = b.load(Type::F64, ELEMENTS, address, 0);
    let (new, sum) = (b.add(old, x), b.get(total));
    store(&mut b, bins, BINS, bin, new);
    let sum = b.add(sum, x);
    b.set(total, sum);
    b.store(
        AliasSet::Fields(0),
        context,
        std::mem::offset_of!(State, latest) as i32,
        index,
    );
    let is_within = b.compare(Condition::Le, sum, b.param(3));
    b.guard(is_within, failed);
    let one = b.i64(1);
    let next = b.add(index, one);
    b.set(counter, next);
    b.jump(header);

    b.switch_to(failed);
    b.fail();
    b.switch_to(after);
    let sum = b.get(total);
    b.ret(&[sum]);
    module.define(b);
    (module, main.id)
}

/// All that some runs leave, and how many of their passes ran on threads.
fn outcomes(threads: usize) -> (Vec<Vec<u64>>, u64) {
    let (host, (module, main)) = (
        Arc::new(Eager {
            threads,
            passes: AtomicU64::new(0),
        }),
        module(),
    );
    let code = module.compile_for(&[main], Some(host.clone())).unwrap();
    let run = |seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut x: Vec<_> = (0..LENGTH).map(|_| rng.f64()).collect();
        let (mut out, mut bins) = (vec![7.0; LENGTH], [0.0; BINS]);
        x[rng.usize(..LENGTH)] *= if seed % 4 == 1 { -1.0 } else { 1.0 };
        let limit = if seed % 4 == 2 {
            200.0 * rng.f64()
        } else {
            f64::INFINITY
        };
        let target = if seed % 8 == 3 {
            x.as_mut_ptr()
        } else {
            out.as_mut_ptr()
        };
        let mut slots = [
            x.as_ptr() as u64,
            target as u64,
            bins.as_mut_ptr() as u64,
            limit.to_bits(),
        ];
        let mut state = State {
            context: Context::new(),
            latest: 0,
        };
        // SAFETY: The arrays have the lengths that the code expects.
        let returned = unsafe {
            code.entry(main)
                .run((&raw mut state).cast(), slots.as_mut_ptr())
        };
        let numbers = x
            .iter()
            .chain(&out)
            .chain(&bins)
            .map(|number| number.to_bits());
        numbers
            .chain([state.latest])
            .chain(returned.then_some(slots[0]))
            .collect()
    };
    ((0..24).map(run).collect(), host.passes.load(Relaxed))
}

#[test]
fn threads_leave_what_one_thread_does() {
    let (expected, passes) = outcomes(1);
    assert_eq!(passes, 0);
    for threads in [2, 7] {
        let (found, passes) = outcomes(threads);
        assert!(found == expected, "with {threads} threads");
        assert!(
            passes > 12 * LENGTH as u64,
            "{passes} passes ran on {threads} threads"
        );
    }
}
