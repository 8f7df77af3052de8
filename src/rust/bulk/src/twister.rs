//! The Mersenne Twister of Matsumoto and Nishimura, with its state laid out as R's is.

use crate::with_wide_registers;

pub const WORDS: usize = 624;
/// How far ahead lies the word that each new one is mixed with.
const REACH: usize = 397;

#[repr(C)]
#[derive(Clone, PartialEq)]
pub struct Twister {
    pub position: u32,
    pub state: [u32; WORDS],
}

impl Twister {
    #[inline(always)]
    pub fn word(&mut self) -> u32 {
        let mut position = self.position as usize;
        if position >= WORDS {
            twist(&mut self.state);
            position = 0;
        }
        self.position = position as u32 + 1;
        temper(self.state[position])
    }

    /// Has the word that was just taken come again.
    pub fn put_back(&mut self) {
        self.position -= 1;
    }

    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        fraction(self.word())
    }

    /// Fills `out` with what `convert` makes of the next words.
    #[inline(always)]
    pub fn fill<T>(&mut self, mut out: &mut [T], convert: impl Fn(u32) -> T) {
        while !out.is_empty() {
            if self.position as usize >= WORDS {
                twist(&mut self.state);
                self.position = 0;
            }
            let words = &self.state[self.position as usize..];
            let (now, later) = out.split_at_mut(out.len().min(words.len()));
            self.position += now.len() as u32;
            std::iter::zip(now, words).for_each(|(to, &word)| *to = convert(temper(word)));
            out = later;
        }
    }
}

/// The number between 0 and 1 that R makes of a word. It is never 0.
#[inline(always)]
pub fn fraction(word: u32) -> f64 {
    const LEAST: f64 = 0.5 * 2.328_306_437_080_797e-10;
    match word {
        0 => LEAST,
        _ => f64::from(word) / (1u64 << 32) as f64,
    }
}

#[inline(always)]
fn temper(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c_5680;
    word ^= word << 15 & 0xefc6_0000;
    word ^ word >> 18
}

#[cold]
fn twist(state: &mut [u32; WORDS]) {
    #[inline(always)]
    fn renew(state: &mut [u32; WORDS], [at, next, far]: [usize; 3]) {
        let joined = state[at] & 1 << 31 | state[next] & u32::MAX >> 1;
        state[at] = state[far] ^ joined >> 1 ^ (joined & 1).wrapping_neg() & 0x9908_b0df;
    }

    with_wide_registers(
        WORDS,
        #[inline(always)]
        || {
            for at in 0..WORDS - REACH {
                renew(state, [at, at + 1, at + REACH]);
            }
            for at in WORDS - REACH..WORDS - 1 {
                renew(state, [at, at + 1, at + REACH - WORDS]);
            }
            renew(state, [WORDS - 1, 0, REACH - 1]);
        },
    );
}
