//! Confines a worker: it writes only its passes' windows and the objects that it has made, reads
//! nothing that another pass writes, and calls only helpers that any thread may.

use rustc_hash::FxHashMap;

use super::Verdict;
use super::arrays::{Access, Array, Windows, is_data};
use super::outline::{Outline, load_word, stand_in, store_word};
use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::{
    AliasSet, Block, Condition, Effect, Exit, Function, Helper, Op, Type, UnaryOp, Value,
};
use crate::optimiser::polynomial::{Expansion, Polynomial};
use crate::threads::plan::{ARENA_BYTES, Effects, TAPE, word};
use crate::threads::{Host, Obstacle, Role, worker};

/// What must be shown of one operation.
enum Check {
    /// This address is in no array that the loop writes.
    Apart(Value, i32),
    /// It is in an object that the chunk has made.
    Private(Value, i32),
    /// It changes the count of an object, which it may do only to those.
    Count,
    Drop,
    Helper(*const ()),
}

/// Where an array starts, with what its front end keeps ahead of it, and how many bytes that makes.
type Span = [Value; 2];

struct Sandbox<'a> {
    host: &'a dyn Host,
    arrays: &'a [Array],
    makes_objects: bool,
}

/// `read_in_order` points to the other arrays that the replay reads.
pub fn confine(
    outline: &mut Outline,
    host: &dyn Host,
    arrays: &[Array],
    read_in_order: &[Value],
    effects: &mut Effects,
) -> Verdict<()> {
    let allocates = |f: &Function| {
        f.nodes
            .keys()
            .any(|value| stand_in(f, value, host).is_some_and(|it| it.allocates))
    };
    effects.has_private_objects =
        allocates(&outline.f) || outline.callees.functions.values().any(allocates);
    effects.arrays = arrays.iter().map(|array| array.name).collect();
    let sandbox = Sandbox {
        host,
        arrays,
        makes_objects: effects.has_private_objects,
    };
    let mut owned = FxHashMap::default();
    for (index, array) in arrays.iter().enumerate() {
        owned.extend(
            array
                .accesses
                .iter()
                .map(|access| (access.value, (index, access))),
        );
    }
    let order = Cfg::order_of(&outline.f);
    let is_invariant = |value: Value| outline.is_invariant(value);
    let mut checks = sandbox.checks(&outline.f, &order, &is_invariant, &|value| {
        owned.contains_key(&value)
    })?;
    let mut ahead: Vec<_> = read_in_order.iter().map(|&root| (root, 0)).collect();
    for (&value, list) in &mut checks {
        for check in list {
            match *check {
                Check::Apart(address, offset) if is_invariant(address) => {
                    ahead.push((address, offset))
                }
                Check::Count if is_invariant(outline.f.nodes[value].args[0]) => {
                    ahead.push((outline.f.nodes[value].args[0], 0));
                    *check = Check::Drop;
                }
                _ => {}
            }
        }
    }
    for list in checks.values_mut() {
        list.retain(|check| !matches!(check, &Check::Apart(address, _) if is_invariant(address)));
    }

    let (counter, step) = (outline.counter(), outline.step);
    let f = &mut outline.f;
    let (spans, widths) = Builder::insert(f, outline.setup, |b| sandbox.open(b, &ahead, step));
    for &block in &order {
        sandbox.rewrite(f, block, &checks, &spans, |b, value| {
            if let Some(&(index, access)) = owned.get(&value)
                && let Some(windows) = &arrays[index].windows
            {
                guard_window(
                    b,
                    (index, &arrays[index], windows),
                    access,
                    counter,
                    widths[index],
                );
            }
        });
    }
    for f in outline.callees.functions.values_mut() {
        let order = Cfg::order_of(f);
        let checks = sandbox.checks(f, &order, &|_| false, &|_| false)?;
        let prologue = f.split_edge(Function::ENTRY, 0, false);
        let spans: Vec<_> = Builder::insert(f, prologue, |b| {
            let span = |index| {
                [0, 1].map(|part| {
                    load_word(
                        b,
                        Type::I64,
                        AliasSet::Frozen,
                        word::ARRAYS + 2 * index + part,
                    )
                })
            };
            (0..arrays.len()).map(span).collect()
        });
        order
            .iter()
            .for_each(|&block| sandbox.rewrite(f, block, &checks, &spans, |_, _| {}));
    }
    Ok(())
}

impl Sandbox<'_> {
    fn checks(
        &self,
        f: &Function,
        blocks: &[Block],
        is_invariant: &dyn Fn(Value) -> bool,
        is_owned: &dyn Fn(Value) -> bool,
    ) -> Verdict<FxHashMap<Value, Vec<Check>>> {
        let mut checks = FxHashMap::default();
        for &value in blocks.iter().flat_map(|&block| &f.blocks[block].body) {
            let list = match f.nodes[value].parts() {
                _ if is_owned(value) => continue,
                (Op::Extent(_), _) => vec![Check::Drop],
                (Op::Store(alias_set, _), _) if self.host.role(alias_set) == Role::Counts => {
                    vec![Check::Count]
                }
                (Op::Call(helper), args) => {
                    let Some(stand_in) = stand_in(f, value, self.host) else {
                        continue;
                    };
                    let is_read =
                        |arg: &&Value| helper.effect == Effect::Reads && f.ty(**arg) == Type::I64;
                    let read = args.iter().filter(is_read).map(|&arg| Check::Apart(arg, 0));
                    read.chain([Check::Helper(stand_in.function)]).collect()
                }
                (
                    op @ (Op::Load(alias_set, offset) | Op::Store(alias_set, offset)),
                    &[address, ..],
                ) if alias_set != TAPE && is_data(alias_set, self.host) => {
                    let is_store = matches!(op, Op::Store(..));
                    if !is_store && self.arrays.is_empty() {
                        continue;
                    }
                    let parts = Expansion::new(f, is_invariant).of(address);
                    let root = parts.root(f).filter(|_| f.ty(value).bytes() != 1);
                    let is_indexed = parts
                        .0
                        .iter()
                        .filter(|term| !term.factors.is_empty())
                        .count()
                        > 1;
                    // An index has been checked, so the array's own address does as well.
                    let (witness, shift) = root
                        .filter(|_| is_indexed)
                        .map_or((address, offset), |root| (root, 0));
                    let in_context = (parts.constant_part() as i32).saturating_add(offset);
                    match (root.map(|root| (root, f.nodes[root].op)), is_store) {
                        (Some((_, Op::Scratch(_))), _) | (Some((_, Op::Context)), false) => {
                            continue;
                        }
                        (Some((_, Op::Context)), true) if self.host.is_scratch(in_context) => {
                            continue;
                        }
                        (_, false) => vec![Check::Apart(witness, shift)],
                        (root, true)
                            if self.makes_objects
                                && !root.is_some_and(|(root, _)| is_invariant(root)) =>
                        {
                            vec![Check::Private(witness, shift)]
                        }
                        (_, true) => return Err(Obstacle::Dependency(None)),
                    }
                }
                _ => continue,
            };
            checks.insert(value, list);
        }
        Ok(checks)
    }

    /// Shows that the arrays are apart from each other and from `others`, and claims the chunk's windows.
    /// Gives each array's span, and the width of its windows.
    fn open(&self, b: &mut Builder, others: &[(Value, i32)], step: i64) -> (Vec<Span>, Vec<Value>) {
        let (mut spans, mut widths) = (Vec::new(), Vec::new());
        for (index, array) in self.arrays.iter().enumerate() {
            let (size, header) = (
                b.i64(array.element_bytes.into()),
                b.i64(self.host.header_bytes().into()),
            );
            let bytes = b.mul(array.length, size);
            let span = [b.sub(array.base, header), b.add(bytes, header)];
            guard_apart(b, &spans, span[0], 0);
            (0..2).for_each(|part| store_word(b, word::ARRAYS + 2 * index + part, span[part]));
            spans.push(span);
            let Some(windows) = &array.windows else {
                widths.push(bytes);
                continue;
            };
            let (origin, stride) = (windows.origin.emit(b), windows.stride.emit(b));
            let period = windows
                .period
                .iter()
                .cloned()
                .collect::<Polynomial>()
                .emit(b);
            let arguments = [
                b.context(),
                array.base,
                bytes,
                origin,
                stride,
                period,
                b.bool(!array.is_fresh),
            ];
            let is_owned = b.call_helper(
                Helper::new(worker::own as _, Type::Bool, Effect::Private),
                &arguments,
            );
            let (stride, step) = (b.unary(UnaryOp::Abs, stride), b.i64(step));
            let (width, widest) = (
                b.mul(stride, step),
                array.accesses.iter().map(|access| access.bytes).max(),
            );
            let widest = b.i64(widest.unwrap_or(0));
            let has_room = b.compare(Condition::Le, widest, width);
            let is_well = b.and(is_owned, has_room);
            guard(b, is_well, worker::outside_window(index));
            widths.push(width);
        }
        others
            .iter()
            .for_each(|&(address, offset)| guard_apart(b, &spans, address, offset));
        (spans, widths)
    }

    fn rewrite(
        &self,
        f: &mut Function,
        block: Block,
        checks: &FxHashMap<Value, Vec<Check>>,
        spans: &[Span],
        mut before: impl FnMut(&mut Builder, Value),
    ) {
        if f.blocks[block].exit == Exit::Poll {
            let (due, ways) = (f.add_block(true), f.blocks[block].edges.clone());
            let poll = Helper::new(worker::poll as _, Type::Bool, Effect::Private);
            let context = f.append(Function::ENTRY, Op::Context, Type::I64, &[]);
            let is_wanted = f.append(due, Op::Call(poll), Type::Bool, &[context]);
            f.end(due, Exit::Branch(is_wanted), ways);
            f.blocks[block].edges[1] = due.into();
        }
        if block == Function::ENTRY {
            return;
        }
        let body = std::mem::take(&mut f.blocks[block].body);
        Builder::insert(f, block, |b| {
            'body: for value in body {
                before(b, value);
                let first = b.function.nodes[value].args.first().copied();
                for check in checks.get(&value).into_iter().flatten() {
                    match (check, first) {
                        (&Check::Apart(address, offset), _) => {
                            guard_apart(b, spans, address, offset)
                        }
                        (&Check::Helper(function), _) => {
                            if let Op::Call(helper) = &mut b.function.nodes[value].op {
                                helper.address = function as usize;
                            }
                        }
                        (&Check::Private(address, offset), _) => {
                            let offset = b.i64(offset.into());
                            let address = b.add(address, offset);
                            let is_private = is_private(b, address);
                            guard(b, is_private, 0);
                        }
                        (Check::Count, Some(object)) => {
                            // Its count could keep a written array from being changed in place.
                            guard_apart(b, spans, object, 0);
                            if !self.makes_objects {
                                continue 'body;
                            }
                            let (context, offset) =
                                (b.context(), b.i64(word::offset(word::NOWHERE).into()));
                            let (is_private, nowhere) =
                                (is_private(b, object), b.add(context, offset));
                            b.function.nodes[value].args[0] = b.select(is_private, object, nowhere);
                        }
                        _ => continue 'body,
                    }
                }
                b.keep(value);
            }
        });
    }
}

fn guard_window(
    b: &mut Builder,
    (index, array, windows): (usize, &Array, &Windows),
    access: &Access,
    counter: Value,
    width: Value,
) {
    let window = windows.around(&access.offset, counter);
    let within = match b.function.nodes[access.value].parts() {
        (Op::Load(_, offset) | Op::Store(_, offset), &[address, ..]) if !access.is_exact => {
            let (start, offset) = (window.emit(b), b.i64(offset.into()));
            let (start, address) = (b.add(array.base, start), b.add(address, offset));
            b.sub(address, start)
        }
        _ => access.offset.minus(&window).emit(b),
    };
    let overhang = b.i64(access.bytes - 1);
    let room = b.sub(width, overhang);
    let is_within = b.compare(Condition::Below, within, room);
    guard(b, is_within, worker::outside_window(index));
}

fn guard_apart(b: &mut Builder, spans: &[Span], address: Value, offset: i32) {
    for (index, &[start, bytes]) in spans.iter().enumerate() {
        let (distance, offset) = (b.sub(address, start), b.i64(offset.into()));
        let distance = b.add(distance, offset);
        let is_within = b.compare(Condition::Below, distance, bytes);
        let is_apart = b.not(is_within);
        guard(b, is_apart, worker::aliased(index));
    }
}

fn is_private(b: &mut Builder, address: Value) -> Value {
    let (arena, bytes) = (
        load_word(b, Type::I64, AliasSet::Frozen, word::ARENA),
        b.i64(ARENA_BYTES as i64),
    );
    let distance = b.sub(address, arena);
    b.compare(Condition::Below, distance, bytes)
}

/// Fails with this clash unless `condition` holds.
fn guard(b: &mut Builder, condition: Value, clash: i64) {
    let failed = b.cold_block();
    b.guard(condition, failed);
    let (next, clash) = (b.current(), b.i64(clash));
    b.switch_to(failed);
    store_word(b, word::CLASH, clash);
    b.fail();
    b.switch_to(next);
}
