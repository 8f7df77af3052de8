//! The script compiler. The optimiser must change neither what is accepted nor what it does.

#![no_main]

use std::rc::Rc;

use diagnostic::{ErrorKind, Source};
use machine::Engine;
use rbc_fuzz::{accepted, check_program, check_text, outcome};
use script::Link;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An include would read whichever of this machine's files the input happens to name.
    if text.contains("include") {
        return;
    }
    let links = [
        Link::Function("void note(double[], string)".into()),
        Link::Class {
            constructor: "File(int)".into(),
            methods: vec!["void close()".into()],
            fields: vec!["int position".into()],
        },
    ];
    let compile = |optimise| {
        let compiled = script::compile(vec![Source::new(None, text)], &links, optimise);
        let compiled = compiled.map(|it| it.program);
        if let Err(error) = &compiled {
            assert_ne!(error.kind, ErrorKind::Verify, "{error}");
        }
        accepted(compiled).map(Rc::new)
    };
    let Some(plain) = compile(false) else {
        return;
    };
    let optimised = compile(true).expect("the optimiser accepts it too");
    let outcomes = [&plain, &optimised].map(|program| outcome(program, Engine::Interpreter));
    if let [Some(plain), Some(optimised)] = outcomes {
        assert_eq!(plain, optimised);
    }
    check_text(&optimised);
    check_program(&optimised);
});
