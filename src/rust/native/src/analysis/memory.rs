//! Which memory some code may touch.

use smallvec::SmallVec;

use crate::ir::{AliasSet, Block, Effect, Exit, Function, Op};

/// The memory that some code may write, as a set of places.
#[derive(Clone, Default)]
pub struct Footprint {
    everything: bool,
    places: SmallVec<[Place; 8]>,
}

/// An alias set, with the offset if that keeps accesses apart.
type Place = (AliasSet, i32);

/// A footprint of more places than this counts as everything, which keeps look-ups short.
const MOST_PLACES: usize = 64;

impl Footprint {
    pub fn everything() -> Self {
        Self {
            everything: true,
            places: SmallVec::new(),
        }
    }

    pub fn written_by(f: &Function, blocks: impl IntoIterator<Item = Block>) -> Self {
        let mut footprint = Self::default();
        blocks
            .into_iter()
            .for_each(|block| footprint.add_block(f, block));
        footprint
    }

    pub fn add_block(&mut self, f: &Function, block: Block) {
        for &value in &f.blocks[block].body {
            self.add(f.nodes[value].op);
        }
        self.add_exit(&f.blocks[block].exit);
    }

    pub fn add(&mut self, op: Op) {
        match op {
            Op::Store(alias_set, offset) => self.insert(place(alias_set, offset)),
            Op::Call(helper) if helper.effect == Effect::Writes => self.everything = true,
            Op::Fence | Op::Kernel(_) => self.everything = true,
            _ => {}
        }
    }

    pub fn add_exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Call(..) => self.everything = true,
            Exit::Poll => self.insert(place(AliasSet::Fuel, 0)),
            _ => {}
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.everything |= other.everything;
        other.places.iter().for_each(|&place| self.insert(place));
    }

    pub fn is_everything(&self) -> bool {
        self.everything
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// Whether it may overlap an access with this alias set and offset.
    pub fn touches(&self, alias_set: AliasSet, offset: i32) -> bool {
        alias_set != AliasSet::Frozen
            && (self.everything || self.places.contains(&place(alias_set, offset)))
    }

    fn insert(&mut self, place: Place) {
        if !self.everything && !self.places.contains(&place) {
            self.places.push(place);
            self.everything = self.places.len() > MOST_PLACES;
        }
    }
}

/// Accesses with different places never overlap.
pub fn place(alias_set: AliasSet, offset: i32) -> Place {
    match alias_set {
        AliasSet::Fields(_) => (alias_set, offset),
        _ => (alias_set, 0),
    }
}
