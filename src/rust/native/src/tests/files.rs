//! Each `filetests/*.ir` shows one phase at work. Its `.hot` file holds the optimised hot blocks;
//! `UPDATE_EXPECT=1` rewrites those.

use std::path::Path;

use super::parse::parse;
use crate::{Module, optimiser};

#[test]
fn each_pass_does_its_work() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests");
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let inputs: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "ir"))
        .collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let mut module = Module::default();
        let id = module
            .functions
            .push(parse(&std::fs::read_to_string(&input).unwrap()));
        optimiser::inline(&mut module, &[id]);
        optimiser::optimise(id, &mut module.functions[id], input.ends_with("kernel.ir"));
        let text = module.functions[id].to_string();
        let hot = text.split("cold ").next().unwrap();
        expect_test::expect_file![input.with_extension("hot")].assert_eq(hot);
        crate::backend::compile(&module, &[id], |_, _| {}).unwrap();
    }
}
