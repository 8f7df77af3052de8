//! The R assembler. What it accepts must verify, and come back from its rows and from its text.

#![no_main]

use bumpalo::Bump;
use diagnostic::{Result, Source};
use gnur::{Heap, Listing, Value, text};
use rbc_fuzz::{ToyHeap, accepted};

libfuzzer_sys::fuzz_target!(|code: &str| {
    let (arena, source) = (Bump::new(), Source::new(None, code));
    let heap = ToyHeap::new(&arena);
    accepted(text::dialect(&source));
    let bytecode = text::parse(&heap, source).and_then(|rows| gnur::assemble(&heap, &rows, None));
    if let Some(bytecode) = accepted(bytecode) {
        round_trip(&heap, bytecode).unwrap_or_else(|error| panic!("{error}"));
    }
});

fn round_trip(heap: &dyn Heap, bytecode: Value) -> Result<()> {
    gnur::verify(heap, bytecode)?;
    let listing = gnur::disassemble(heap, bytecode)?;
    let Some(lines) = accepted(text::lines(heap, &listing, true)) else {
        return Ok(());
    };
    let rebuilt = gnur::disassemble(heap, gnur::assemble(heap, &listing, None)?)?;
    assert_eq!(text::lines(heap, &rebuilt, true)?, lines);

    // The toy parser does not know R's operators, so only the mnemonics and labels are compared.
    let text = text::lines(heap, &listing, false)?.join("\n");
    if let Some(read) = accepted(text::parse(heap, Source::new(None, text))) {
        assert_eq!(words(&read), words(&listing));
    }
    Ok(())
}

fn words(listing: &Listing) -> Vec<&str> {
    let rows = listing.rows.iter();
    rows.map(|row| listing.word(row.entry)).collect()
}
