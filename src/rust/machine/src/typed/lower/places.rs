//! Lowers reading and writing variables.

use std::mem::offset_of;

use native::{AliasSet, Condition, Type as Ir, Value, Variable};
use smallvec::smallvec;

use super::Header;
use super::function::{Hold, Item, Lowering, Values};
use super::sharing::Arrays;
use super::unit::{Columns, Shared, owner, word_type};
use crate::ops::c;
use crate::typed::fault::Fault;
use crate::typed::heap::Block;
use crate::typed::layout::{Access, Hop, WORD_BYTES};
use crate::{Instruction, LocalId, PlaceId, Root, Type};

const DATA: i32 = offset_of!(Block, data) as i32;
const SIZE: [i32; 2] = [
    offset_of!(Block, rows) as i32,
    offset_of!(Block, columns) as i32,
];

pub struct Local {
    pub ty: Type,
    storage: Storage,
}

enum Storage {
    Variables(Vec<Variable>),
    /// For a local that holds an inline array which is indexed: the address of its words.
    Scratch(Value),
}

/// Where a place's words are.
#[derive(Clone)]
struct Location {
    root: Root,
    /// `None` among a local's variables.
    address: Option<Value>,
    /// Words from the address, or from the first variable.
    offset: u32,
    columns: Columns,
    /// Whether an index may lead here, so that it is safe to touch only after a guard.
    is_indexed: bool,
    /// The elements of the innermost block on the way: their address, their number and the size of one.
    extent: Option<(Value, Value, u32)>,
}

impl Lowering<'_, '_> {
    pub fn use_place(&mut self, instruction: Instruction, place: PlaceId) {
        let access = self.access(place);
        match instruction {
            Instruction::Get(_) => {
                let item = self.get(&access);
                self.stack.push(item);
            }
            Instruction::Set(_) => {
                let item = self.pop();
                self.set(&access, item);
            }
            Instruction::Move(_, from) => {
                let item = self.get(&self.access(from));
                self.set(&access, item);
            }
            Instruction::SetConst(_, constant) => {
                let item = self.constant(constant);
                self.set(&access, item);
            }
            Instruction::Take(_) => {
                let (item, zero) = (self.get(&access), self.zero(access.ty));
                let location = self.locate(&access, true);
                self.write(&location, access.ty, &zero.words);
                self.push(item.ty, item.words);
            }
            Instruction::Increment(_, constant) => {
                let (location, amount) =
                    (self.locate(&access, true), self.constant(constant).words[0]);
                let old = self.read(&location, access.ty)[0];
                let new = self.binary(c::Binary::Add, old, amount);
                self.write(&location, access.ty, &[new]);
            }
            _ => {
                let location = self.locate(&access, false);
                let axis = usize::from(matches!(instruction, Instruction::Columns(_)));
                let declared = self
                    .program
                    .declarations()
                    .as_array(access.ty)
                    .and_then(|array| array.size);
                let block = declared
                    .is_none()
                    .then(|| self.read(&location, access.ty)[0]);
                let size = self.size(declared, block, axis);
                self.push(Type::Int, smallvec![size]);
            }
        }
    }

    pub fn byte(&mut self, ends_in_zero: bool) {
        let (index, string) = (self.pop_word(), self.pop());
        let length = self.size(None, Some(string.words[0]), 0);
        let length = self.b.convert(self.b.type_of(index), length);
        let (result, next) = (self.b.variable(Ir::I32), self.b.block());
        let mut outside = self.fault(Fault::Index, &[index, length]);
        if ends_in_zero {
            outside = self.aside(true, |it| {
                let is_end = it.b.compare(Condition::Eq, index, length);
                it.b.guard(is_end, outside);
                let zero = it.b.i32(0);
                it.b.set(result, zero);
                it.b.jump(next);
            });
        }
        let is_inside = self.b.compare(Condition::Below, index, length);
        self.b.guard(is_inside, outside);
        let text = self
            .b
            .load(Ir::I64, AliasSet::Frozen, string.words[0], DATA);
        let address = self.b.element(text, index, 1);
        let byte = self
            .b
            .load(Ir::U8, AliasSet::Elements(Shared::Text as u32), address, 0);
        let byte = self.b.convert(Ir::I32, byte);
        self.b.set(result, byte);
        self.b.jump(next);
        self.b.switch_to(next);
        let byte = self.b.get(result);
        self.discard(&string);
        self.push(Type::Int, smallvec![byte]);
    }

    fn access(&self, place: PlaceId) -> Access {
        self.program
            .typing()
            .access(&self.program.parts, self.id, self.at, place)
    }

    fn get(&mut self, access: &Access) -> Item {
        let location = self.locate(access, false);
        let words = self.read(&location, access.ty);
        let holds_array = self
            .layouts
            .of(access.ty)
            .leaves
            .iter()
            .any(|leaf| matches!(leaf.ty, Type::Array(_)));
        if holds_array && self.unit.is_written_inside(owner(self.id, access.root)) {
            self.b.fence();
        }
        Item {
            ty: access.ty,
            words,
            hold: Hold::Borrowed(access.root),
        }
    }

    fn set(&mut self, access: &Access, mut item: Item) {
        self.count(&mut item);
        let location = self.locate(access, true);
        if self.unit.instance.image().must_unshare(access) {
            let block = self.b.variable(Ir::I64);
            self.b.set(block, item.words[0]);
            self.unshare(item.words[0], |it, copy| it.b.set(block, copy));
            item.words[0] = self.b.get(block);
        }
        let has_blocks = !self.layouts.of(access.ty).references.is_empty();
        let old = has_blocks.then(|| self.read(&location, access.ty));
        self.write(&location, access.ty, &item.words);
        if let Some(words) = old {
            self.discard(&Item {
                ty: access.ty,
                words,
                hold: Hold::Counted,
            });
        }
    }

    /// Pops and checks the indices. To write the place, it unshares each block on the way.
    fn locate(&mut self, access: &Access, to_write: bool) -> Location {
        if to_write {
            self.count_borrowed(|root| root == access.root);
        }
        let indices = self
            .stack
            .split_off(self.stack.len() - access.index_count());
        let mut indices = indices.iter().map(|index| index.words[0]);
        let mut location = self.root(access.root);
        for (depth, hop) in access.hops.iter().enumerate() {
            location.advance(hop.offset);
            let mut block = (!hop.is_inline).then(|| self.read_reference(&location));
            let element = self.element_number(hop, block, &mut indices);
            if let Some(shared) = block.filter(|_| to_write && self.needs_check(access, depth)) {
                self.unshare_at(&location, shared);
                block = Some(self.read_reference(&location));
            }
            if let Some(block) = block {
                let data = self.b.load(Ir::I64, AliasSet::Frozen, block, DATA);
                location.address = Some(data);
                location.extent = to_write.then(|| (data, self.length(hop, block), hop.stride));
                location.offset = 0;
                location.columns.push(0);
            }
            let start = location.address.expect("an indexed local is in memory");
            location.address = Some(self.b.element(start, element, hop.stride));
            location.is_indexed = true;
        }
        location.advance(access.offset);
        location
    }

    /// Whether the block at `depth` may be shared. The caller then sees to it that it is not.
    fn needs_check(&mut self, access: &Access, depth: usize) -> bool {
        if depth > 0 {
            return true;
        }
        let array = self.sharing.find(access);
        let is_known =
            self.unshared & array != 0 || self.unit.instance.image().is_exclusive(access.root);
        self.unshared |= array;
        !is_known
    }

    fn element_number(
        &mut self,
        hop: &Hop,
        block: Option<Value>,
        indices: &mut impl Iterator<Item = Value>,
    ) -> Value {
        let mut element = None;
        for (axis, index) in indices.take(hop.array.rank.into()).enumerate() {
            let length = self.size(hop.array.size, block, axis);
            self.check_index(index, length, Fault::bounds(hop.array.rank, axis));
            let index = self.b.convert(Ir::I64, index);
            element = Some(element.map_or(index, |row| {
                let columns = self.b.convert(Ir::I64, length);
                let row_start = self.b.mul(row, columns);
                self.b.add(row_start, index)
            }));
        }
        element.expect("an array has an index")
    }

    fn length(&mut self, hop: &Hop, block: Value) -> Value {
        let mut length = self.b.i64(1);
        for axis in 0..hop.array.rank.into() {
            let size = self.size(hop.array.size, Some(block), axis);
            let size = self.b.convert(Ir::I64, size);
            length = self.b.mul(length, size);
        }
        length
    }

    /// A header does not change while its block is held.
    fn size(&mut self, declared: Option<[u32; 2]>, block: Option<Value>, axis: usize) -> Value {
        match declared {
            Some(size) => self.b.i32(size[axis] as i32),
            None => self.b.load(
                Ir::I32,
                AliasSet::Frozen,
                block.expect("it has a block"),
                SIZE[axis],
            ),
        }
    }

    fn check_index(&mut self, index: Value, length: Value, fault: Fault) {
        let length = self.b.convert(self.b.type_of(index), length);
        let (is_inside, failed) = (
            self.b.compare(Condition::Below, index, length),
            self.fault(fault, &[index, length]),
        );
        self.b.guard(is_inside, failed);
    }

    pub fn unshare_arrays(&mut self, arrays: Arrays) {
        for index in (0..self.sharing.arrays.len()).filter(|index| arrays >> index & 1 == 1) {
            let access = &self.sharing.arrays[index];
            let (root, offset) = (access.root, access.hops[0].offset);
            let mut location = self.root(root);
            location.advance(offset);
            let block = self.read_reference(&location);
            self.unshare_at(&location, block);
        }
    }

    fn unshare_at(&mut self, location: &Location, block: Value) {
        self.unshare(block, |it, copy| it.write(location, Type::Long, &[copy]));
    }

    fn read_reference(&mut self, location: &Location) -> Value {
        self.read(location, Type::Long)[0]
    }

    fn root(&mut self, root: Root) -> Location {
        let (ty, address, offset) = match root {
            Root::Local(id) => {
                let Local { ty, storage } = &self.locals[id.index()];
                (
                    *ty,
                    if let Storage::Scratch(address) = storage {
                        Some(*address)
                    } else {
                        None
                    },
                    0,
                )
            }
            Root::Global(id) => {
                let start = Header::WORDS as u32 + self.program.typing().globals[id.index()];
                (
                    self.program.declarations().globals[id.index()].ty,
                    Some(self.b.context()),
                    start,
                )
            }
        };
        Location {
            root,
            address,
            offset,
            columns: smallvec![0],
            is_indexed: self.layouts.of(ty).holds_inline_array,
            extent: None,
        }
    }

    fn read(&mut self, location: &Location, ty: Type) -> Values {
        let leaves = self
            .layouts
            .of(ty)
            .leaves
            .iter()
            .zip(location.offset as usize..);
        let words = leaves.map(|(leaf, word)| match location.address {
            None => self.b.get(self.variable(location.root, word)),
            Some(address) => {
                let alias_set = self.alias_set(location, leaf.column);
                self.b.load(
                    word_type(leaf.ty),
                    alias_set,
                    address,
                    (word * WORD_BYTES) as i32,
                )
            }
        });
        words.collect()
    }

    fn write(&mut self, location: &Location, ty: Type, values: &[Value]) {
        for ((leaf, word), &value) in self
            .layouts
            .of(ty)
            .leaves
            .iter()
            .zip(location.offset as usize..)
            .zip(values)
        {
            match location.address {
                None => self.b.set(self.variable(location.root, word), value),
                Some(address) => {
                    let alias_set = self.alias_set(location, leaf.column);
                    if let Some((data, length, stride)) = location.extent {
                        self.b.note_extent(data, length, stride);
                    }
                    self.b
                        .store(alias_set, address, (word * WORD_BYTES) as i32, value);
                }
            }
        }
    }

    fn alias_set(&mut self, location: &Location, column: u32) -> AliasSet {
        let mut columns = location.columns.clone();
        *columns.last_mut().expect("there is one") += column;
        let number = self.unit.alias_set(owner(self.id, location.root), columns);
        match location.root {
            _ if location.is_indexed => AliasSet::Elements(number),
            Root::Global(id) if self.unit.is_frozen(id) => AliasSet::Frozen,
            _ => AliasSet::Fields(number),
        }
    }

    fn variable(&self, root: Root, word: usize) -> Variable {
        match root {
            Root::Local(id) if let Storage::Variables(words) = &self.locals[id.index()].storage => {
                words[word]
            }
            _ => unreachable!("it is in memory"),
        }
    }

    pub fn declare_locals(&mut self) {
        let locals = &self.program.declarations().functions[self.id.index()].locals;
        let mut is_indexed = vec![false; locals.len()];
        for at in self.program.reachable(self.code.clone()) {
            let resolve = |place| {
                self.program
                    .typing()
                    .access(&self.program.parts, self.id, at, place)
            };
            if let Some(Access {
                root: Root::Local(id),
                hops,
                ..
            }) = self.program.code()[at].place().map(resolve)
            {
                is_indexed[id.index()] |= hops.first().is_some_and(|hop| hop.is_inline);
            }
        }
        for (local, is_indexed) in locals.iter().zip(is_indexed) {
            let storage = match is_indexed {
                true => Storage::Scratch(
                    self.b
                        .scratch(self.layouts.words(local.ty) * WORD_BYTES as u32),
                ),
                false => Storage::Variables(
                    self.unit
                        .word_types(local.ty)
                        .map(|ty| self.b.variable(ty))
                        .collect(),
                ),
            };
            self.locals.push(Local {
                ty: local.ty,
                storage,
            });
        }
    }

    /// The local's value, with the count that the local has.
    pub fn read_local(&mut self, local: usize) -> Item {
        let (location, ty) = (
            self.root(Root::Local(LocalId(local as u32))),
            self.locals[local].ty,
        );
        Item {
            ty,
            words: self.read(&location, ty),
            hold: Hold::Counted,
        }
    }

    /// Overwrites the local, without releasing what it held.
    pub fn write_local(&mut self, local: usize, words: &[Value]) {
        let location = self.root(Root::Local(LocalId(local as u32)));
        self.write(&location, self.locals[local].ty, words);
    }
}

impl Location {
    fn advance(&mut self, words: u32) {
        self.offset += words;
        *self.columns.last_mut().expect("there is one") += words;
    }
}
