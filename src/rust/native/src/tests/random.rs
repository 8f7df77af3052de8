//! Seeded random programs must do the same with and without the optimiser.

use super::generator;
use super::world::{World, canonical};
use crate::ir::FunctionId;
use crate::{Code, backend, optimiser};

#[test]
fn the_optimiser_keeps_every_result() {
    let scale: f64 = std::env::var("RBC_TEST_SCALE").map_or(1.0, |text| text.parse().unwrap());
    let first: u64 = std::env::var("RBC_TEST_SEED").map_or(0, |text| text.parse().unwrap());
    let mut returns = 0;
    for seed in (first..).take((400.0 * scale).ceil() as usize) {
        let (module, main) = generator::program(seed);

        let plain =
            backend::compile(&module, &[main], |_, f| optimiser::promote_variables(f)).unwrap();
        // Other processors have only Cranelift's vectors.
        let has_kernels = seed % 2 == 0 && backend::avx::is_available();
        let fast = std::panic::catch_unwind(move || {
            let mut module = module;
            module.prepare(&[main], None);
            backend::compile(&module, &[main], |id, f| {
                optimiser::optimise(id, f, has_kernels)
            })
            .unwrap()
        });
        let fast = fast.unwrap_or_else(|_| panic!("seed {seed} did not compile"));
        for input in 0..6 {
            let expected = run(&plain, main, seed + input);
            assert_eq!(
                run(&fast, main, seed + input),
                expected,
                "seed {seed}, input {input}"
            );
            returns += usize::from(expected.0.is_some());
        }
    }
    assert!(returns > 0, "some programs run to their end");
}

/// The results if it returned, and all of memory.
fn run(code: &Code, main: FunctionId, seed: u64) -> (Option<[u64; 2]>, Vec<u64>) {
    let mut world = World::new(seed);
    let mut slots = world.arguments();
    // SAFETY: A generated program takes these arguments, and checks every index into a `World`.
    let returned = unsafe {
        code.entry(main)
            .run((&raw mut *world).cast(), slots.as_mut_ptr())
    };
    (
        returned.then(|| [slots[0], canonical(f64::from_bits(slots[1]))]),
        world.contents(),
    )
}
