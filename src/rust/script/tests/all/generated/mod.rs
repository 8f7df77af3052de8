//! Seeded random programs, checked against g++.
//!
//! Each is both a script and C++ whose result is defined. Some index out of bounds on purpose:
//! there the C++ throws, and the globals must agree at that point too. `RBC_TEST_SCALE` multiplies
//! the number of programs, and `RBC_TEST_SEED` is the first seed.

mod expression;
mod program;
mod statement;

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

const PROGRAMS: u64 = 100;
/// How many programs go into one file for g++.
const BATCH: u64 = 100;
/// The arguments of `run`, in turn. The first is the largest that a program allows for.
const ARGUMENTS: [i32; 3] = [program::LARGEST_N as i32, 3, 0];

const SCRIPT_PRELUDE: &str = "int zero;\n#define AT(i, n) (i)\n#define UNKNOWN(n) (n + zero)\n";
const CPP_PRELUDE: &str = "#include <math.h>\n#include <stdio.h>\n#define UNKNOWN(n) n
long AT(long i, long n) { if (i < 0 || i >= n) throw 0; return i; }
void report(void run(int), long digest(), int n) {
    try { run(n); } catch (int) { printf(\"failed \"); }
    printf(\"%ld \", digest());
}\n";

#[test]
fn random_programs_agree_with_gpp() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = setting("RBC_TEST_SEED", 0.0) as u64;
    let end = first + (PROGRAMS as f64 * setting("RBC_TEST_SCALE", 1.0)).ceil() as u64;
    for start in (first..end).step_by(BATCH as usize) {
        let seeds = start..end.min(start + BATCH);
        let expected = oracle(seeds.clone());
        let stopped = start + expected.matches('\n').count() as u64;
        assert_eq!(stopped, seeds.end, "the C++ of seed {stopped} crashed");
        seeds
            .zip(expected.lines())
            .for_each(|(seed, expected)| check(seed, expected));
    }
}

fn check(seed: u64, expected: &str) {
    let code = SCRIPT_PRELUDE.to_owned() + &program::generate(seed);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("latest.fvm");
    std::fs::write(&path, &code).unwrap();
    for run in crate::runs(&code) {
        run.top_level().unwrap();
        let mut report = String::new();
        for n in ARGUMENTS {
            if let Err(error) = run.call("run", &[n]) {
                assert!(
                    error.message.contains("out of bounds"),
                    "seed {seed}, in {path:?}: {error}"
                );
                report.push_str("failed ");
            }
            let digest = run.call("digest", &[]).unwrap().unwrap();
            write!(report, "{} ", digest.as_integer().unwrap()).unwrap();
        }
        assert_eq!(
            report, expected,
            "seed {seed}, in {path:?}: {}",
            run.setting
        );
    }
}

/// One line for each program.
fn oracle(seeds: Range<u64>) -> String {
    let (mut source, mut main) = (CPP_PRELUDE.to_owned(), String::new());
    for seed in seeds {
        writeln!(
            source,
            "namespace p{seed} {{\n{}}}",
            program::generate(seed)
        )
        .unwrap();
        for n in ARGUMENTS {
            writeln!(main, "report(p{seed}::run, p{seed}::digest, {n});").unwrap();
        }
        main.push_str("puts(\"\"); fflush(stdout);\n");
    }
    crate::gpp::output(&format!("{source}int main() {{\n{main}}}\n"))
}
