//! Each loop beside the plainest way to get its answer.

use bulk::sets::{self, ABSENT};
use bulk::twister::{Twister, WORDS};
use fastrand::Rng;

const NA: i32 = i32::MIN;
const LENGTHS: [usize; 12] = [0, 1, 7, 8, 9, 17, 31, 32, 33, 100, 1000, 5000];

/// Calls `check` with each length, and with chances or spreads from small to large.
fn for_each_size(mut check: impl FnMut(&mut Rng, usize, u64)) {
    let mut random = Rng::with_seed(1);
    for length in LENGTHS {
        for spread in [1, 2, 10, 300, 100_000, u64::MAX] {
            check(&mut random, length, spread);
        }
    }
}

#[test]
fn masks_give_the_positions_of_their_trues() {
    for_each_size(|random, length, spread| {
        let others = [0, 0, 0, if random.bool() { NA } else { 0 }];
        let truth = |_| match random.u64(..spread) {
            0 => 1,
            _ => others[random.usize(..4)],
        };
        let truths: Vec<_> = (0..length).map(truth).collect();
        let expected: Vec<_> = (1..=length as u32)
            .filter(|&at| truths[at as usize - 1] == 1)
            .collect();
        let counted = bulk::masks::count(&truths);
        assert_eq!(counted, (expected.len(), truths.contains(&NA)));
        let mut found = vec![0; counted.0];
        bulk::masks::positions(&truths, 1, &mut found);
        assert_eq!(found, expected);
        let first = bulk::position(&truths, |truth| truth == 1);
        assert_eq!(first, expected.first().map(|&at| at as usize - 1));
    });
}

#[test]
fn keys_are_found_at_their_first_places() {
    for_each_size(|random, length, spread| {
        let mut keys = |length| -> Vec<_> { (0..length).map(|_| random.u64(..spread)).collect() };
        let table = keys(length);
        let place = |key: &u64| {
            let found = table.iter().position(|other| other == key);
            found.map_or(ABSENT, |at| at as u32)
        };
        for count in [0, 3, 200] {
            let wanted = [&keys(count), &table[..length.min(count)]].concat();
            let expected: Vec<_> = wanted.iter().map(place).collect();
            assert_eq!(sets::places(&wanted, &table)[..], expected);
        }
        let firsts: Vec<_> = (0..length as u32)
            .filter(|&at| place(&table[at as usize]) == at)
            .collect();
        assert_eq!(sets::distinct(&table)[..], firsts);
        let (codes, leaders) = sets::groups(&table);
        let places = codes.iter().map(|&code| leaders[code as usize]);
        assert!(leaders[..] == firsts && places.eq(table.iter().map(place)));
        let ends = table.iter().min().zip(table.iter().max());
        assert_eq!(bulk::extremes(&table), ends.map(|(&a, &b)| [a, b]));
    });
}

#[test]
fn numbers_have_one_key_whatever_their_type() {
    let missing = f64::from_bits(f64::NAN.to_bits() | 1954);
    let whole = sets::double_keys(&[-0.0, 7.0, -2_147_483_647.0, missing]);
    assert_eq!(whole, sets::integer_keys(&[0, 7, -i32::MAX, NA]));
    let others = [
        0.0,
        5e-324,
        0.5,
        -2_147_483_648.0,
        3e9,
        f64::INFINITY,
        f64::NAN,
        missing,
    ];
    assert_eq!(
        sets::distinct(&sets::double_keys(&others)).len(),
        others.len()
    );
    assert_eq!(
        sets::double_keys(&[-f64::NAN]),
        sets::double_keys(&[f64::NAN])
    );
}

/// The C++ standard gives this word, for this way to seed.
#[test]
fn the_twister_has_the_standard_ten_thousandth_word() {
    let mut state = [5489u32; WORDS];
    for at in 1..WORDS {
        let mixed = state[at - 1] ^ state[at - 1] >> 30;
        state[at] = mixed.wrapping_mul(1_812_433_253).wrapping_add(at as u32);
    }
    let mut twister = Twister {
        position: WORDS as u32,
        state,
    };
    twister.fill(&mut [0; 9_998], |word| word);
    twister.word();
    assert_eq!(twister.word(), 4_123_659_995);
}
