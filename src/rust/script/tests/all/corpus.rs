//! Scripts whose first lines give an argument and the result that g++ gets for it.

use machine::Scalar;

const FOLDER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../tests/testthat/scripts"
);

#[test]
fn scripts_give_their_expected_values() {
    let files: Vec<_> = std::fs::read_dir(FOLDER).unwrap().collect();
    assert!(files.len() > 20);
    for file in files {
        let path = file.unwrap().path();
        let code = std::fs::read_to_string(&path).unwrap();
        let header = |line| code.lines().nth(line).unwrap().split(" = ").nth(1).unwrap();
        let (n, expected) = (header(0).parse().unwrap(), header(1).parse().unwrap());
        for run in crate::runs(&code) {
            let result = run.top_level().and_then(|_| run.call("run", &[n]));
            assert_eq!(
                result,
                Ok(Some(Scalar::Double(expected))),
                "{path:?}: {}",
                run.setting
            );
        }
    }
}
