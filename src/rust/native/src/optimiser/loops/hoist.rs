//! Moves what a loop does not change ahead of it, and keeps the cells that it does in registers.

use rustc_hash::FxHashMap;

use super::shape::{Forest, Shape};
use crate::analysis::{Footprint, place};
use crate::ir::{AliasSet, Block, Function, Op, Type, Value};
use crate::optimiser::promote_variables;

pub fn hoist_invariants(f: &mut Function) {
    let mut forest = Forest::new(f);
    for shape in forest.shapes(f) {
        let written = Footprint::written_by(f, shape.blocks.iter().copied());
        hoist(f, &mut forest, &shape, &written);
        if !written.is_everything() {
            promote_cells(f, &mut forest, &shape);
        }
    }
    promote_variables(f);
}

fn hoist(f: &mut Function, forest: &mut Forest, shape: &Shape, written: &Footprint) {
    for &block in &shape.blocks {
        if f.blocks[block].cold {
            continue;
        }
        let mut body = std::mem::take(&mut f.blocks[block].body);
        body.retain(|&value| {
            let is_safe = match f.nodes[value].op {
                Op::Load(alias_set, offset) => {
                    !written.touches(alias_set, offset) && can_load_early(alias_set, block, shape)
                }
                op => f.is_speculable(value) || op.is_pure() && block == shape.header,
            };
            let moves = is_safe
                && f.nodes[value]
                    .args
                    .iter()
                    .all(|&arg| forest.is_invariant(shape, arg));
            if moves {
                f.blocks[shape.preheader].body.push(value);
                forest.homes[value] = shape.preheader;
            }
            !moves
        });
        f.blocks[block].body = body;
    }
}

/// Where a load or store goes, and the type that it moves.
type Cell = (AliasSet, i32, Value, Type);

/// Serves from a variable the loads of each cell that is the only one the loop stores in its place.
/// The stores stay, so other loads that overlap it still see them.
fn promote_cells(f: &mut Function, forest: &mut Forest, shape: &Shape) {
    let mut stored = FxHashMap::<(AliasSet, i32), Option<Cell>>::default();
    let mut loaded = Vec::new();
    for &block in &shape.blocks {
        for &value in &f.blocks[block].body {
            let Some(cell @ (alias_set, offset, ..)) = cell_of(f, value) else {
                continue;
            };
            if f.ty(value) == Type::Void {
                let only = stored.entry(place(alias_set, offset)).or_insert(Some(cell));
                *only = only.filter(|&only| only == cell);
            } else if !f.blocks[block].cold && can_load_early(alias_set, block, shape) {
                loaded.push(cell);
            }
        }
    }

    let mut variables = FxHashMap::default();
    for cell @ (alias_set, offset, address, ty) in loaded {
        let is_only = stored.get(&place(alias_set, offset)) == Some(&Some(cell));
        if is_only
            && alias_set != AliasSet::Fuel
            && forest.is_invariant(shape, address)
            && !variables.contains_key(&cell)
        {
            let variable = f.variables.push(ty);
            let first = f.append(shape.preheader, Op::Load(alias_set, offset), ty, &[address]);
            forest.homes[first] = shape.preheader;
            f.append(shape.preheader, Op::Set(variable), Type::Void, &[first]);
            variables.insert(cell, variable);
        }
    }
    for &block in shape.blocks.iter().filter(|_| !variables.is_empty()) {
        for value in std::mem::take(&mut f.blocks[block].body) {
            f.blocks[block].body.push(value);
            let Some(&variable) = cell_of(f, value).and_then(|cell| variables.get(&cell)) else {
                continue;
            };
            if let [_, stored] = f.nodes[value].args[..] {
                f.append(block, Op::Set(variable), Type::Void, &[stored]);
            } else {
                f.nodes[value].op = Op::Get(variable);
                f.nodes[value].args.clear();
            }
        }
    }
}

fn cell_of(f: &Function, access: Value) -> Option<Cell> {
    match f.nodes[access].parts() {
        (Op::Load(alias_set, offset), &[address]) => {
            Some((alias_set, offset, address, f.ty(access)))
        }
        (Op::Store(alias_set, offset), &[address, stored]) => {
            Some((alias_set, offset, address, f.ty(stored)))
        }
        _ => None,
    }
}

/// The header is sure to run, so nothing in it waits on a guard inside the loop.
fn can_load_early(alias_set: AliasSet, block: Block, shape: &Shape) -> bool {
    block == shape.header || !matches!(alias_set, AliasSet::Elements(_))
}
