//! g++ as an oracle. Without it these tests fail, since they would otherwise check nothing.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What a C++ program prints.
pub fn output(source: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!(
        "oracle{}-{}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    );
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let file = binary.with_extension("cpp");
    std::fs::write(&file, source).unwrap();
    let compiled = Command::new("g++")
        .args([
            "-std=gnu++20",
            "-w",
            "-fwrapv",
            "-ffp-contract=off",
            "-funsigned-char",
            "-o",
        ])
        .args([&binary, &file])
        .status()
        .expect("this test needs g++, its oracle");
    assert!(compiled.success(), "g++ refused {file:?}");
    let output = Command::new(&binary).output().unwrap();
    for made in [binary, file] {
        std::fs::remove_file(made).unwrap();
    }
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that each script's `void run()` prints what it does as C++. `LIST(T, a)` declares an
/// array that can grow, and `REF(T, a)` a reference to any array.
#[track_caller]
pub fn agrees(scripts: &[&str]) {
    let mut source = "#include <algorithm>\n#include <cmath>\n#include <cstdio>\n#include <cstring>\n#include <string>
#include <vector>\nusing namespace std;\n#define LIST(T, a) vector<T> a\n#define REF(T, a) auto &a\n"
        .to_owned();
    let mut main = String::new();
    for (number, script) in scripts.iter().enumerate() {
        writeln!(source, "namespace p{number} {{\n{script}\n}}").unwrap();
        writeln!(main, "p{number}::run(); putchar(1);").unwrap();
    }
    let printed = output(&format!("{source}int main() {{\n{main}}}\n"));
    assert_eq!(
        printed.matches('\x01').count(),
        scripts.len(),
        "the C++ crashed"
    );
    for (script, expected) in scripts.iter().zip(printed.split('\x01')) {
        let macros = "#define LIST(T, a) T a[]\n#define REF(T, a) T (&a)[]";
        crate::language::check(&format!("{macros}\n{script}\nrun();"), expected);
    }
}
