//! Commits chunks in the order of their passes.
//!
//! An object that a chunk leaves in a variable is its own, or is not really counted. So such a chunk
//! waits for a *witness*, a later one that sets the same variables. The last witness is not
//! committed: the loop itself runs it again, and gives the variables real objects.

use std::time::Duration;

use super::Obstacle;
use super::plan::{Effects, Home, MODEST_TALLY, Merge, Plan};
use super::worker::Chunk;
use crate::{Context, Entry, Type};

/// Whole doubles of this size can be added in any order.
const EXACT: f64 = (1u64 << 51) as f64;

/// A round ends once its parcels have this many words, since what they hold takes up room twice.
const MOST_TO_DELIVER: usize = 1 << 21;

pub struct Ledger<'a> {
    effects: &'a Effects,
    replay: Option<Entry>,
    undo: Vec<[u64; 2]>,
    /// Each carried value after the passes that are committed.
    values: Vec<u64>,
    /// Those that committed chunks have set to objects.
    are_stale: Vec<bool>,
    next_values: Vec<u64>,
    witness: Option<Chunk>,
    /// Chunks that are committed, whose memory can be used again, and those that never will be.
    pub spares: Vec<Chunk>,
    pub refused: Vec<Chunk>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    pub committed: u64,
    /// The pass after the chunks that have been looked at. The loop itself must get that far.
    pub seen: u64,
    /// Why no more chunks count.
    pub stop: Option<Obstacle<i32>>,
    /// Whether that is because a pass has left its window.
    pub has_strayed: bool,
    /// Those of the committed chunks, in order, and how many words they have.
    pub parcels: Vec<Vec<u64>>,
    parcel_words: usize,
    pub fuel: i64,
    /// What the committed chunks took to run, and what committing took.
    pub work: Duration,
    pub committing: Duration,
}

impl<'a> Ledger<'a> {
    /// # Safety
    /// The frame and the context are those of the gate that the plan was made for.
    pub unsafe fn new(plan: &'a Plan, context: *const Context, frame: &[u64]) -> Self {
        let effects = &plan.effects;
        let initial = effects.carried.iter().map(|carried| {
            let address = match carried.home {
                Home::Frame(index) => (&raw const frame[index]).cast(),
                Home::Field(offset) => context.cast::<u8>().wrapping_offset(offset as isize),
            };
            // SAFETY: The loop has a value of this type there.
            unsafe { read(address, carried.ty.bytes()) }
        });
        Self {
            effects,
            replay: plan.replay,
            undo: Vec::new(),
            values: initial.collect(),
            are_stale: vec![false; effects.carried.len()],
            next_values: Vec::new(),
            witness: None,
            spares: Vec::new(),
            refused: Vec::new(),
            outcome: Outcome::default(),
        }
    }

    /// Takes the chunk that starts at [`Outcome::seen`].
    ///
    /// # Safety
    /// `context` is that of a worker which has joined the job, and is running no chunk.
    pub unsafe fn accept(&mut self, chunk: Chunk, context: *mut Context) {
        self.outcome.seen = chunk.passes.end;
        if !chunk.has_ended {
            let array = (chunk.clash.unsigned_abs() as usize).checked_sub(1);
            let clash = array.map(|array| Obstacle::Dependency(self.effects.arrays[array]));
            self.outcome.stop = Some(clash.unwrap_or(Obstacle::Detours));
            self.outcome.has_strayed = chunk.clash > 0;
            return self.refused.push(chunk);
        }
        if let Some(earlier) = self.witness.take() {
            let is_unset = |index: &usize| {
                (self.are_stale[*index] || earlier.results[*index].is_object)
                    && !chunk.results[*index].is_set
            };
            self.witness = match (0..self.values.len()).find(is_unset) {
                Some(index) => {
                    self.outcome.stop = Some(self.dependency(index));
                    Some(earlier)
                }
                None => self.commit(earlier, context).err(),
            };
            if self.witness.is_some() {
                return self.refused.push(chunk);
            }
        }
        let has_changed = |index: &usize| {
            self.effects.carried[*index].merge == Merge::Steady
                && chunk.results[*index].bits != self.values[*index]
        };
        let changed = (0..self.values.len()).find(has_changed);
        let is_laden = self.outcome.parcel_words > MOST_TO_DELIVER;
        self.outcome.stop =
            (changed.map(|index| self.dependency(index))).or(is_laden.then_some(Obstacle::NoGain));
        if self.are_stale.contains(&true) || chunk.results.iter().any(|result| result.is_object) {
            self.witness = Some(chunk);
        } else if let Err(chunk) = self.commit(chunk, context) {
            self.refused.push(chunk);
        }
    }

    /// Gives the loop its values, and undoes what is not committed.
    ///
    /// # Safety
    /// As for [`Ledger::new`], and no chunk is running.
    pub unsafe fn close(&mut self, context: *mut Context, frame: &mut [u64]) {
        for (index, (carried, &value)) in self.effects.carried.iter().zip(&self.values).enumerate()
        {
            // The parts of a value stay together, until the witness sets them all.
            let will_be_set = matches!(carried.merge, Merge::Latest | Merge::Object)
                && (self.witness.as_ref()).is_some_and(|witness| witness.results[index].is_set);
            let address = match carried.home {
                _ if self.are_stale[index] => continue,
                Home::Frame(index) if !will_be_set => (&raw mut frame[index]).cast(),
                Home::Field(offset) => context.cast::<u8>().wrapping_offset(offset as isize),
                Home::Frame(_) => continue,
            };
            // SAFETY: The loop has a value of this type there.
            unsafe { write(address, carried.ty.bytes(), value) };
        }
        self.refused.extend(self.witness.take());
        // SAFETY: The caller vouches for it.
        self.refused
            .iter()
            .for_each(|chunk| unsafe { chunk.undo() });
        self.spares.append(&mut self.refused);
    }

    fn dependency(&self, index: usize) -> Obstacle<i32> {
        Obstacle::Dependency(self.effects.carried[index].name)
    }

    /// Gives the chunk back, with nothing changed, if what it leads to is unusual.
    #[allow(clippy::result_large_err)]
    fn commit(&mut self, mut chunk: Chunk, context: *mut Context) -> Result<(), Chunk> {
        if self.merge_values(&chunk).is_none() || !self.run_replay(&chunk, context) {
            self.outcome.stop = Some(Obstacle::Detours);
            return Err(chunk);
        }
        std::mem::swap(&mut self.values, &mut self.next_values);
        for (is_stale, result) in self.are_stale.iter_mut().zip(&chunk.results) {
            *is_stale |= result.is_object;
        }
        self.outcome.committed = chunk.passes.end;
        self.outcome.fuel += chunk.fuel;
        self.outcome.work += chunk.time;
        if !chunk.parcel.is_empty() {
            self.outcome.parcel_words += chunk.parcel.len();
            self.outcome.parcels.push(std::mem::take(&mut chunk.parcel));
        }
        self.spares.push(chunk);
        Ok(())
    }

    fn merge_values(&mut self, chunk: &Chunk) -> Option<()> {
        self.next_values.clear();
        for (index, carried) in self.effects.carried.iter().enumerate() {
            let (old, result) = (self.values[index], chunk.results[index]);
            self.next_values.push(match carried.merge {
                Merge::Tally { .. } => self.tally(index, result.bits)?,
                Merge::Mirror(tally) if result.is_set => self.tally(tally, result.bits)?,
                Merge::Ordered => old,
                _ if result.is_set => result.bits,
                _ => old,
            });
        }
        Some(())
    }

    /// A tally with a chunk's own total added, if that is what adding each term to it would give.
    fn tally(&self, index: usize, total: u64) -> Option<u64> {
        let (carried, start) = (&self.effects.carried[index], self.values[index]);
        if carried.ty == Type::F64 {
            let number = f64::from_bits(start);
            let is_exact = number.abs() < EXACT && (number as i64 as f64).to_bits() == start;
            return is_exact.then(|| (number + f64::from_bits(total)).to_bits());
        }
        let is_modest = (start as i64).unsigned_abs() < MODEST_TALLY as u64;
        (is_modest || carried.merge == Merge::Tally { is_bounded: false })
            .then(|| start.wrapping_add(total))
    }

    fn run_replay(&mut self, chunk: &Chunk, context: *mut Context) -> bool {
        let Some(replay) = self.replay else {
            return true;
        };
        self.undo.clear();
        if self
            .undo
            .try_reserve(chunk.taped * self.effects.undo_words / 2)
            .is_err()
        {
            return false;
        }
        let (tape, undo) = (
            chunk.tape[..chunk.taped].as_ptr_range(),
            self.undo.as_mut_ptr(),
        );
        let mut slots = [
            tape.start as u64,
            tape.end as u64,
            self.next_values.as_mut_ptr() as u64,
            undo as u64,
        ];
        // SAFETY: The worker has written this tape for it, and no chunk touches the arrays that it
        // writes. It leaves an entry for each store, for which there is room.
        unsafe {
            replay.run(context, slots.as_mut_ptr());
            if slots[0] as u8 != 0 {
                return true;
            }
            for index in (0..(slots[1] - undo as u64) as usize / 16).rev() {
                let (tagged, old) = (
                    undo.add(index).cast::<u64>().read(),
                    undo.add(index).cast::<u8>().add(8),
                );
                let bytes = (tagged >> 56) as u32;
                write((tagged << 8 >> 8) as *mut u8, bytes, read(old, bytes));
            }
        }
        false
    }
}

/// # Safety
/// There is a value of that size at the address.
#[inline]
pub unsafe fn read(address: *const u8, bytes: u32) -> u64 {
    // SAFETY: The caller vouches for it.
    unsafe {
        match bytes {
            8 => address.cast::<u64>().read(),
            4 => address.cast::<u32>().read().into(),
            _ => address.read().into(),
        }
    }
}

/// # Safety
/// As for [`read`].
#[inline]
unsafe fn write(address: *mut u8, bytes: u32, bits: u64) {
    // SAFETY: The caller vouches for it.
    unsafe {
        match bytes {
            8 => address.cast::<u64>().write(bits),
            4 => address.cast::<u32>().write(bits as u32),
            _ => address.write(bits as u8),
        }
    }
}
