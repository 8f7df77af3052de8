//! What is on the stack before each instruction.
//!
//! R's VM checks neither the depth of its stack nor what a slot holds. This analysis proves that:
//! - each reachable instruction has one stack shape, over every edge into it;
//! - it finds there what its row of the table takes, so nothing reaches into or under a call frame,
//!   a loop's state, a context, an assignment or a mark, and each is closed by its own closer;
//! - RETURN leaves no loop context registered;
//! - no path runs past the last instruction.
//!
//! Unreachable code is left alone, since R's compiler emits plenty. One edge is left out: see
//! [`Shapes::never_returns`].

use diagnostic::limits;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Code, ConstId, Extras, Fault, Instr, Item, Op, Operand, Pc, Slot};

/// The stack before each instruction of a [`Code`].
#[derive(Debug)]
pub struct Shapes {
    /// Stacks share their tails. Node 0 is the empty stack.
    nodes: Vec<Node>,
    interned: FxHashMap<(Shape, Slot), Shape>,
    before: Vec<Option<Shape>>,
    empty_alternatives: FxHashSet<usize>,
    overwrites_arguments: bool,
}

/// A whole stack. Two shapes of one [`Shapes`] are equal if their slots are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(u32);

#[derive(Clone, Copy, Debug)]
struct Node {
    top: Slot,
    under: Shape,
    depth: u32,
    in_context: bool,
}

/// How many slots an error message lists.
const SLOTS_SHOWN: usize = 8;

impl Shapes {
    /// `positions` gives a constant's elements if it is an integer vector: SWITCH keeps its labels
    /// in those.
    pub fn of<'a>(
        code: &Code,
        positions: impl Fn(ConstId) -> Option<&'a [i32]>,
    ) -> Result<Shapes, Fault> {
        let empty = Node {
            top: Slot::Value,
            under: Shape::EMPTY,
            depth: 0,
            in_context: false,
        };
        let mut shapes = Shapes {
            nodes: vec![empty],
            interned: FxHashMap::default(),
            before: vec![None; code.instructions().len()],
            overwrites_arguments: (code.instructions().iter())
                .any(|(_, instr)| matches!(instr.op(), Op::GetterCall | Op::SetterCall)),
            empty_alternatives: empty_alternatives(code, &positions),
        };
        let Some(entry) = shapes.before.first_mut() else {
            return Err(Fault::new(Pc::ENTRY, "the code has no instructions"));
        };
        *entry = Some(Shape::EMPTY);
        let mut waiting = vec![(0, Shape::EMPTY)];
        while let Some((index, shape)) = waiting.pop() {
            let (pc, instr) = code.instructions()[index];
            let effect = &instr.op().info().effect;
            let (rest, taken) = shapes.take(pc, instr, shape)?;
            if let Some(items) = effect.leaves_on_jump {
                let after = shapes.leave(instr, items, rest, taken);
                for target in targets(instr, &positions) {
                    let to = code.index_of_target(pc, target)?;
                    shapes.arrive(code, to, after, &mut waiting)?;
                }
            }
            if let Some(items) = effect.leaves.filter(|_| !shapes.never_returns(index)) {
                if index + 1 == code.instructions().len() {
                    let name = instr.op().name();
                    let message = format!("execution runs past {name}, the last instruction");
                    return Err(Fault::new(pc, message).note("end the code with RETURN"));
                }
                let after = shapes.leave(instr, items, rest, taken);
                shapes.arrive(code, index + 1, after, &mut waiting)?;
            }
        }
        Ok(shapes)
    }

    /// The stack before the instruction with this index, or `None` if nothing reaches it.
    pub fn before(&self, index: usize) -> Option<Shape> {
        self.before[index]
    }

    /// Whether this is the CALL with which R's compiler reports an empty alternative of a `switch()`.
    /// It runs on into the default case with one value too many, so it is taken not to return. The
    /// verifier checks that it calls `stop()`.
    pub fn never_returns(&self, index: usize) -> bool {
        self.empty_alternatives.contains(&index)
    }

    pub fn depth(&self, shape: Shape) -> usize {
        self.node(shape).depth as usize
    }

    /// The slots, top first.
    pub fn slots(&self, mut shape: Shape) -> impl Iterator<Item = Slot> {
        std::iter::from_fn(move || {
            let (top, under) = self.pop(shape)?;
            shape = under;
            Some(top)
        })
    }

    /// The top slot and the stack under it.
    pub fn pop(&self, shape: Shape) -> Option<(Slot, Shape)> {
        let node = self.node(shape);
        (shape != Shape::EMPTY).then_some((node.top, node.under))
    }

    fn node(&self, shape: Shape) -> Node {
        self.nodes[shape.0 as usize]
    }

    fn push(&mut self, under: Shape, top: Slot) -> Shape {
        let below = self.node(under);
        *self.interned.entry((under, top)).or_insert_with(|| {
            self.nodes.push(Node {
                top,
                under,
                depth: below.depth + 1,
                in_context: below.in_context || matches!(top, Slot::Context | Slot::ForContext),
            });
            Shape(self.nodes.len() as u32 - 1)
        })
    }

    /// Pops what `instr` takes. Gives the rest of the stack and the deepest slot taken.
    fn take(&self, pc: Pc, instr: Instr, shape: Shape) -> Result<(Shape, Slot), Fault> {
        let takes = instr.op().info().effect.takes;
        let (mut rest, mut taken) = (shape, Slot::Value);
        for &item in takes.iter().rev() {
            let count = item.count(instr);
            limits::STACK_OPERANDS
                .check(count)
                .map_err(|error| Fault { pc, error })?;
            for _ in 0..count {
                (taken, rest) = self
                    .pop(rest)
                    .filter(|&(slot, _)| item.accepts(slot, instr))
                    .ok_or_else(|| self.lacks(pc, instr, takes, shape))?;
            }
        }
        match instr {
            Instr::Return if self.node(rest).in_context => Err(Fault::new(
                pc,
                "RETURN needs every loop context to be closed, and one is open",
            )
            .note(self.holds(shape))
            .note("use RETURNJMP, or ENDLOOPCNTXT first")),
            Instr::StartLoopCntxt { is_for: true, .. }
                if !matches!(self.pop(shape), Some((Slot::For | Slot::ForContext, _))) =>
            {
                Err(self.lacks(pc, instr, &[Item::For], shape))
            }
            _ => Ok((rest, taken)),
        }
    }

    fn leave(&mut self, instr: Instr, items: &[Item], mut shape: Shape, taken: Slot) -> Shape {
        for item in items {
            let slot = match (item, taken) {
                (Item::Frame | Item::Arguments, Slot::Frame(old)) => {
                    let adds_one = !matches!(instr.op(), Op::SetTag | Op::DoDots);
                    Slot::Frame(Extras {
                        empty: old.empty || instr == Instr::DoMissing,
                        dots: old.dots || instr == Instr::DoDots,
                        started: old.started || adds_one && self.overwrites_arguments,
                        later_empty: old.later_empty || old.started && instr == Instr::DoMissing,
                    })
                }
                _ => item.slot(instr).unwrap_or(taken),
            };
            for _ in 0..item.count(instr) {
                shape = self.push(shape, slot);
            }
        }
        shape
    }

    fn arrive(
        &mut self,
        code: &Code,
        index: usize,
        shape: Shape,
        waiting: &mut Vec<(usize, Shape)>,
    ) -> Result<(), Fault> {
        match self.before[index] {
            None => {
                self.before[index] = Some(shape);
                waiting.push((index, shape));
                Ok(())
            }
            Some(known) if known == shape => Ok(()),
            Some(known) => {
                let (pc, instr) = code.instructions()[index];
                let name = instr.op().name();
                let message = format!("{name} needs the same stack on every path that reaches it");
                Err(Fault::new(pc, message)
                    .note(format!("on one path {}", self.holds(known)))
                    .note(format!("on another {}", self.holds(shape))))
            }
        }
    }

    #[cold]
    fn lacks(&self, pc: Pc, instr: Instr, needs: &[Item], shape: Shape) -> Fault {
        let name = instr.op().name();
        let needs = needs
            .iter()
            .flat_map(|item| std::iter::repeat_n(item.noun(instr), item.count(instr)));
        let (needs, holds) = (enumerate(needs), self.holds(shape));
        let fault = Fault::new(pc, format!("{name} needs {needs}, but {holds}"));
        match (instr.operand(Operand::Symbol), self.slots(shape).nth(1)) {
            (Some::<ConstId>(name), Some(Slot::Assignment(open) | Slot::SuperAssignment(open)))
                if name != open =>
            {
                fault.note("that assignment was started for another variable")
            }
            _ => fault,
        }
    }

    fn holds(&self, shape: Shape) -> String {
        let mut nouns: Vec<_> = self
            .slots(shape)
            .take(SLOTS_SHOWN)
            .map(Slot::noun)
            .collect();
        nouns.reverse();
        match self.depth(shape) - nouns.len() {
            _ if nouns.is_empty() => "the stack is empty".to_owned(),
            0 => format!("the stack holds {}", enumerate(nouns)),
            more => format!("the stack holds {more} slots, then {}", enumerate(nouns)),
        }
    }
}

/// Every position that `instr` can jump to. `positions` is as for [`Shapes::of`].
pub fn targets<'a>(
    instr: Instr,
    positions: impl Fn(ConstId) -> Option<&'a [i32]>,
) -> impl Iterator<Item = Pc> {
    let tables = match instr {
        Instr::Switch {
            by_name, by_number, ..
        } => [positions(by_name), positions(by_number)],
        _ => [None, None],
    };
    let cases = tables.into_iter().flatten().flatten();
    instr
        .target()
        .into_iter()
        .chain(cases.map(|&at| Pc(at as u32)))
}

/// The index of each CALL that ends a case of three instructions just before SWITCH's default.
fn empty_alternatives<'a>(
    code: &Code,
    positions: &impl Fn(ConstId) -> Option<&'a [i32]>,
) -> FxHashSet<usize> {
    let all = code.instructions();
    let call_before_default = |&(_, instr): &(Pc, Instr)| {
        let Instr::Switch { by_number, .. } = instr else {
            return None;
        };
        let (&default, cases) = positions(by_number)?.split_last()?;
        let default = code.index_of(Pc(default as u32))?;
        let tail = &all[default.checked_sub(3)?..=default];
        let ops = tail.iter().map(|(_, instr)| instr.op());
        let is_match = ops.eq([Op::GetFun, Op::PushConstArg, Op::Call, Op::LdNull]);
        (is_match && cases.contains(&(tail[0].0.0 as i32))).then_some(default - 1)
    };
    let mut calls: FxHashSet<_> = all.iter().filter_map(call_before_default).collect();
    if !calls.is_empty() {
        // A jump into the middle could bring another function.
        let targets = all.iter().flat_map(|&(_, instr)| targets(instr, positions));
        for target in targets.filter_map(|pc| code.index_of(pc)) {
            calls.remove(&target);
            calls.remove(&(target + 1));
        }
    }
    calls
}

/// "2 values, then a call frame on top".
fn enumerate(nouns: impl IntoIterator<Item = &'static str>) -> String {
    let nouns: Vec<_> = nouns.into_iter().collect();
    let runs: Vec<_> = nouns
        .chunk_by(|a, b| a == b && *a == Slot::Value.noun())
        .map(|run| match run {
            [noun] => (*noun).to_owned(),
            _ => format!("{} values", run.len()),
        })
        .collect();
    runs.join(", then ") + if runs.len() > 1 { " on top" } else { "" }
}

impl Shape {
    pub const EMPTY: Shape = Shape(0);
}
