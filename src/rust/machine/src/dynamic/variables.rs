//! A run's copy of its variables.
//!
//! R code must find the environment up to date, and may change it. So the copy is written back and
//! forgotten before any R code runs.

use diagnostic::Result;
use rustc_hash::FxHashMap;

use super::{Host, Packed};

use crate::{ConstantId, Instruction, Program};

/// Numbers the variables that a program names.
#[derive(Default)]
pub struct Names {
    pub constants: Vec<ConstantId>,
    /// For each constant that names a variable, that variable's number.
    numbers: Vec<u32>,
}

pub struct Variables<'a> {
    pub names: &'a Names,
    pub slots: Vec<Slot>,
    inspected: Vec<u32>,
}

/// Native code reads and writes these too.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub value: Packed,
    /// Whether the environment has yet to be given the value.
    pub is_dirty: bool,
    pub is_plain: bool,
    is_inspected: bool,
}

const FORGOTTEN: Slot = Slot {
    value: Packed::ABSENT,
    is_dirty: false,
    is_plain: false,
    is_inspected: false,
};

impl Names {
    pub fn of(program: &Program) -> &Self {
        program.dynamic.names.get_or_init(|| {
            let mut names = Self::default();
            let mut by_text = FxHashMap::default();
            for instruction in program.code() {
                if let Instruction::Load(name) | Instruction::Store(name) = *instruction {
                    names.numbers.resize(program.constants().len(), 0);
                    names.numbers[name.index()] =
                        *by_text.entry(program.name(name)).or_insert_with(|| {
                            names.constants.push(name);
                            names.constants.len() as u32 - 1
                        });
                }
            }
            names
        })
    }

    #[inline]
    pub fn number(&self, name: ConstantId) -> usize {
        self.numbers[name.index()] as usize
    }
}

impl<'a> Variables<'a> {
    pub fn new(program: &'a Program) -> Self {
        let names = Names::of(program);
        Self {
            names,
            slots: vec![FORGOTTEN; names.constants.len()],
            inspected: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn load(&mut self, host: &mut dyn Host, name: ConstantId) -> Result<Packed> {
        match self.slot(host, self.names.number(name))?.value {
            value if value.is_absent() => self
                .write_back(host)
                .and_then(|()| host.load(name))
                .map(Packed::from),
            value => Ok(value),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, host: &mut dyn Host, name: ConstantId, value: Packed) -> Result<()> {
        let slot = self.slot(host, self.names.number(name))?;
        if !slot.is_plain {
            return self
                .write_back(host)
                .and_then(|()| host.store(name, value.value(), false));
        }
        (slot.value, slot.is_dirty) = (value, true);
        Ok(())
    }

    #[inline(always)]
    pub fn slot(&mut self, host: &mut dyn Host, number: usize) -> Result<&mut Slot> {
        if !self.slots[number].is_inspected {
            self.inspect(host, number)?;
        }
        Ok(&mut self.slots[number])
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Packed> {
        self.inspected
            .iter()
            .map(|&number| self.slots[number as usize].value)
    }

    /// Brings the environment up to date, and forgets what it holds.
    pub fn write_back(&mut self, host: &mut dyn Host) -> Result<()> {
        while let Some(number) = self.inspected.pop() {
            let slot = std::mem::replace(&mut self.slots[number as usize], FORGOTTEN);
            if slot.is_dirty {
                host.store(
                    self.names.constants[number as usize],
                    slot.value.value(),
                    true,
                )?;
            }
        }
        Ok(())
    }

    #[cold]
    fn inspect(&mut self, host: &mut dyn Host, number: usize) -> Result<()> {
        let binding = host.inspect(self.names.constants[number])?;
        let value = binding.value.map_or(Packed::ABSENT, Packed::from);
        self.slots[number] = Slot {
            value,
            is_dirty: false,
            is_plain: binding.is_plain,
            is_inspected: true,
        };
        self.inspected.push(number as u32);
        Ok(())
    }
}
