//! Turns variables into SSA values, and values back into variables so that blocks can be copied.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{Cfg, side_table};
use crate::ir::{Block, Function, Op, Type, Value, Variable};

/// Replaces every `Get` and `Set`, with a parameter at each join where a variable is live.
pub fn promote_variables(f: &mut Function) {
    if f.variables.is_empty() {
        return;
    }
    let cfg = Cfg::new(f);
    let merged = place_parameters(f, &cfg);
    let mut current: SecondaryMap<Variable, Option<Value>> = side_table(f.variables.len());
    let mut undo: Vec<(Block, Variable, Option<Value>)> = Vec::new();
    let mut read: SecondaryMap<Value, Option<Value>> = side_table(f.nodes.len());
    let mut zeros = Vec::new();
    let mut zero = |f: &mut Function, variable: Variable| {
        let zero = f.add_node(Op::Const(0), f.variables[variable], &[]);
        zeros.push(zero);
        zero
    };
    for &block in cfg.tree_order() {
        while let Some((_, variable, old)) = undo.pop_if(|(from, ..)| !cfg.dominates(*from, block))
        {
            current[variable] = old;
        }
        for &variable in &merged[block] {
            let param = f.add_param(block, f.variables[variable]);
            undo.push((block, variable, current[variable].replace(param)));
        }
        let mut body = std::mem::take(&mut f.blocks[block].body);
        body.retain(|&value| {
            let node = &mut f.nodes[value];
            node.args
                .iter_mut()
                .for_each(|arg| *arg = read[*arg].unwrap_or(*arg));
            match node.op {
                Op::Set(variable) => {
                    undo.push((block, variable, current[variable].replace(node.args[0])))
                }
                Op::Get(variable) => {
                    read[value] = Some(current[variable].unwrap_or_else(|| zero(f, variable)));
                }
                _ => return true,
            }
            false
        });
        f.blocks[block].body = body;
        f.blocks[block]
            .exit_uses_mut()
            .for_each(|used| *used = read[*used].unwrap_or(*used));
        for edge in 0..f.blocks[block].edges.len() {
            for &variable in &merged[f.blocks[block].edges[edge].to] {
                let arg = current[variable].unwrap_or_else(|| zero(f, variable));
                f.blocks[block].edges[edge].args.push(arg);
            }
        }
    }
    f.blocks[Function::ENTRY].body.splice(0..0, zeros);
    f.variables.clear();
}

/// The variables that need a parameter in each block: Cytron's frontiers, cut down by liveness.
fn place_parameters(f: &Function, cfg: &Cfg) -> SecondaryMap<Block, Vec<Variable>> {
    type Blocks = SmallVec<[Block; 4]>;
    let mut setters = side_table::<Variable, Blocks>(f.variables.len());
    let mut readers = side_table::<Variable, Blocks>(f.variables.len());
    let mut frontier = side_table::<Block, Blocks>(f.blocks.len());
    for &block in &cfg.order {
        for &value in &f.blocks[block].body {
            match f.nodes[value].op {
                Op::Get(x) | Op::Set(x) if setters[x].last() == Some(&block) => {}
                Op::Get(x) => readers[x].push(block),
                Op::Set(x) => setters[x].push(block),
                _ => {}
            }
        }
        for (from, _) in cfg.predecessors(block) {
            let above = std::iter::successors(Some(from), |&b| cfg.dominator(b));
            for runner in above.take_while(|&b| Some(b) != cfg.dominator(block)) {
                if frontier[runner].last() == Some(&block) {
                    break;
                }
                frontier[runner].push(block);
            }
        }
    }

    let mut merged = SecondaryMap::<Block, Vec<Variable>>::new();
    // Each block is stamped with the last variable that it sets, or that is live into it.
    let mut sets = side_table::<Block, Option<Variable>>(f.blocks.len());
    let mut live = side_table::<Block, Option<Variable>>(f.blocks.len());
    for x in f.variables.keys() {
        setters[x].iter().for_each(|&block| sets[block] = Some(x));
        // With one setter above every reader, no values meet.
        if let [setter] = setters[x][..]
            && readers[x]
                .iter()
                .all(|&block| block != setter && cfg.dominates(setter, block))
        {
            continue;
        }
        let mut stack = readers[x].to_vec();
        while let Some(block) = stack.pop().filter(|_| !setters[x].is_empty()) {
            if live[block].replace(x) != Some(x) {
                let sources = cfg.predecessors(block).map(|(from, _)| from);
                stack.extend(sources.filter(|&from| sets[from] != Some(x)));
            }
        }
        let mut stack = setters[x].to_vec();
        while let Some(block) = stack.pop() {
            for &join in &frontier[block] {
                if live[join] == Some(x) && merged[join].last() != Some(&x) {
                    merged[join].push(x);
                    stack.push(join);
                }
            }
        }
    }
    merged
}

/// Sends each value that is defined in one of `blocks`, and used in another block, through a
/// variable. Any of them can then be copied, and [`promote_variables`] joins the copies' values.
pub fn isolate(f: &mut Function, cfg: &Cfg, blocks: &[Block]) {
    let mut homes = side_table::<Value, Option<Block>>(f.nodes.len());
    for &block in blocks {
        f.blocks[block]
            .values()
            .for_each(|value| homes[value] = Some(block));
    }
    let mut carriers = FxHashMap::<Value, Variable>::default();
    let mut reads = FxHashMap::<Value, Value>::default();
    for &block in &cfg.order {
        let crosses = |used: &Value| homes[*used].is_some_and(|home| home != block);
        let crossing: Vec<_> = f.uses(block).filter(crosses).collect();
        if crossing.is_empty() {
            continue;
        }
        reads.clear();
        let mut gets = Vec::new();
        for used in crossing {
            reads.entry(used).or_insert_with(|| {
                let ty = f.ty(used);
                let carrier = *carriers.entry(used).or_insert_with(|| f.variables.push(ty));
                gets.push(f.add_node(Op::Get(carrier), ty, &[]));
                gets[gets.len() - 1]
            });
        }
        f.rewrite_uses(block, |used| reads.get(&used).copied().unwrap_or(used));
        f.blocks[block].body.splice(0..0, gets);
    }
    for &block in blocks {
        for value in f.blocks[block].values().collect::<Vec<_>>() {
            if let Some(&carrier) = carriers.get(&value) {
                f.append(block, Op::Set(carrier), Type::Void, &[value]);
            }
        }
    }
}
