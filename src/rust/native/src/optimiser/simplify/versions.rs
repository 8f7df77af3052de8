//! Numbers the states of memory, so that a load can be matched with an earlier load or store.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::analysis::{Cfg, Footprint, place, side_table};
use crate::ir::{AliasSet, Block, Exit, Function, Op};

/// A join further than this many blocks from its dominator forgets all of memory.
const JOIN_REACH: usize = 64;
/// A state that tells more places apart than this forgets them all.
const MOST_PLACES: usize = 48;

pub struct Versions {
    written: SecondaryMap<Block, Footprint>,
    at_exit: SecondaryMap<Block, State>,
    state: State,
    latest: u32,
}

#[derive(Clone, Default)]
struct State {
    /// The version of every place that is not listed.
    rest: u32,
    places: SmallVec<[((AliasSet, i32), u32); 2]>,
}

impl Versions {
    pub fn new(f: &Function, cfg: &Cfg) -> Self {
        let (mut written, at_exit) = (side_table(f.blocks.len()), side_table(f.blocks.len()));
        for &block in cfg
            .order
            .iter()
            .filter(|&&block| !f.blocks[block].edges.is_empty())
        {
            Footprint::add_block(&mut written[block], f, block);
        }
        Self {
            written,
            at_exit,
            state: State::default(),
            latest: 0,
        }
    }

    pub fn of(&self, alias_set: AliasSet, offset: i32) -> u32 {
        let listed = self
            .state
            .places
            .iter()
            .find(|(at, _)| *at == place(alias_set, offset));
        match alias_set {
            AliasSet::Frozen => 0,
            _ => listed.map_or(self.state.rest, |&(_, version)| version),
        }
    }

    /// Starts `block`, whose dominator has been left.
    pub fn enter(&mut self, cfg: &Cfg, block: Block) {
        let Some(dominator) = cfg.dominator(block) else {
            return;
        };
        let State { rest, places } = &self.at_exit[dominator];
        self.state = State {
            rest: *rest,
            places: SmallVec::from_slice(places),
        };
        if cfg.only_predecessor(block).is_none() {
            self.overwrite(&self.written_between(cfg, dominator, block));
        }
    }

    #[inline]
    pub fn run(&mut self, op: Op) {
        let mut written = Footprint::default();
        written.add(op);
        self.overwrite(&written);
    }

    pub fn leave(&mut self, block: Block, exit: &Exit) {
        let mut written = Footprint::default();
        written.add_exit(exit);
        self.overwrite(&written);
        self.at_exit[block] = std::mem::take(&mut self.state);
    }

    fn written_between(&self, cfg: &Cfg, dominator: Block, join: Block) -> Footprint {
        let mut written = Footprint::default();
        let mut seen = SmallVec::<[Block; JOIN_REACH]>::new();
        let (mut next, mut visited) = (Some(join), 0);
        while let Some(block) = next {
            for (from, _) in cfg.predecessors(block) {
                if from != dominator && !seen.contains(&from) {
                    written.merge(&self.written[from]);
                    if seen.len() == JOIN_REACH || written.is_everything() {
                        return Footprint::everything();
                    }
                    seen.push(from);
                }
            }
            next = seen.get(visited).copied();
            visited += 1;
        }
        written
    }

    fn overwrite(&mut self, written: &Footprint) {
        if written.places().is_empty() && !written.is_everything() {
            return;
        }
        let state = &mut self.state;
        self.latest += 1;
        state
            .places
            .retain(|(at, _)| !written.places().contains(at));
        state
            .places
            .extend(written.places().iter().map(|&at| (at, self.latest)));
        if written.is_everything() || state.places.len() > MOST_PLACES {
            state.places.clear();
            state.rest = self.latest;
        }
    }
}
