//! Machine code for kernels, in AVX2. Cranelift's vectors are only half as wide.
//!
//! The code takes the address of a block that opens with the kernel's arguments, and leaves its
//! result in the first word. It keeps every register, so a call costs the code around it nothing.

mod encode;
mod select;

use encode::{Encoder, Operand, PASS, Register, When};
use select::{Instruction, LOAD, Last, STORE, Selected, Source, Vector};

use crate::ir::{Kernel, KernelCode};

/// The register that points to the block, and those that may point to arrays.
const BLOCK: Register = 7;
const STREAMS: [Register; 13] = [1, 2, 3, 6, 8, 9, 10, 11, 12, 13, 14, 15, 5];
const VECTOR_REGISTERS: usize = 16;
/// The code is placed at a multiple of this, and so is its loop.
pub const ALIGNMENT: usize = 64;

pub fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// `None` if the kernel needs an instruction or a register that there is not.
pub fn assemble(kernel: &Kernel) -> Option<KernelCode> {
    let selected = select::select(kernel)?;
    let most = selected.fixed.len().min(VECTOR_REGISTERS);
    let allocate = |pinned| Allocation::new(&selected, pinned);
    let allocation = (0..=most).rev().find_map(allocate)?;

    // The loop's place is known only once what comes before it has been written.
    let (_, start) = write(&selected, &allocation, 0);
    let padding = start.next_multiple_of(ALIGNMENT) - start;
    Some(write(&selected, &allocation, padding).0)
}

pub fn argument_offset(index: usize) -> i32 {
    8 * index as i32
}

/// Instructions whose vectors are the numbers of registers.
struct Allocation {
    ahead: Vec<Instruction>,
    body: Vec<Instruction>,
    after: Vec<Instruction>,
    /// The register of each vector that is in one.
    homes: Vec<Option<usize>>,
    is_taken: [bool; VECTOR_REGISTERS],
    registers_used: usize,
}

impl Allocation {
    /// The first `pinned` of the fixed vectors keep a register. The rest are loaded at each use.
    fn new(selected: &Selected, pinned: usize) -> Option<Self> {
        let mut allocation = Self {
            ahead: Vec::new(),
            body: Vec::new(),
            after: Vec::new(),
            homes: vec![None; selected.vectors.len()],
            is_taken: [false; VECTOR_REGISTERS],
            registers_used: 0,
        };
        let (kept, reloaded) = selected.fixed.split_at(pinned);
        let kept = [&selected.totals[..], kept].concat();
        allocation.ahead = allocation.place_all(&kept)?;
        allocation.after = allocation.place_all(&selected.after)?;

        let mut last_uses = vec![usize::MAX; selected.vectors.len()];
        for (index, instruction) in selected.body.iter().enumerate() {
            instruction.vectors().for_each(|v| last_uses[v] = index);
        }
        kept.iter()
            .for_each(|load| last_uses[load.target] = usize::MAX);
        for (index, instruction) in selected.body.iter().enumerate() {
            let mut spent: Vec<_> = instruction.vectors().collect();
            spent.retain(|&vector| last_uses[vector] == index);
            for load in reloaded {
                if instruction.vectors().any(|vector| vector == load.target) {
                    allocation.add(load, &[])?;
                    spent.push(load.target);
                }
            }
            allocation.add(instruction, &spent)?;
        }
        Some(allocation)
    }

    fn place_all(&mut self, instructions: &[Instruction]) -> Option<Vec<Instruction>> {
        instructions.iter().try_for_each(|it| self.add(it, &[]))?;
        Some(std::mem::take(&mut self.body))
    }

    /// `spent` give up their registers to the result.
    fn add(&mut self, instruction: &Instruction, spent: &[Vector]) -> Option<()> {
        let mut placed = *instruction;
        let home = |vector: Vector| self.homes[vector].expect("a vector is made before its use");
        placed.first = placed.first.map(home);
        if let Source::Vector(vector) = &mut placed.second {
            *vector = home(*vector);
        }
        if let Last::Mask(vector) = &mut placed.last {
            *vector = home(*vector);
        }
        let target = self.homes[placed.target];
        for register in spent.iter().filter_map(|&vector| self.homes[vector].take()) {
            self.is_taken[register] = false;
        }
        placed.target = match target {
            Some(register) => register,
            None => {
                let register = self.is_taken.iter().position(|is_taken| !is_taken)?;
                (self.is_taken[register], self.homes[placed.target]) = (true, Some(register));
                self.registers_used = self.registers_used.max(register + 1);
                register
            }
        };
        self.body.push(placed);
        Some(())
    }
}

/// Gives the code, and where its loop starts. `padding` goes between the constants and the entry.
fn write(selected: &Selected, allocation: &Allocation, padding: usize) -> (KernelCode, usize) {
    let mut code = Encoder {
        bytes: selected.pool.clone(),
    };
    let entry = selected.pool.len() + padding;
    code.bytes.resize(entry, 0);

    let streams = &STREAMS[..selected.streams.len()];
    let mut block_bytes = selected.block_bytes;
    let mut place = |bytes| {
        block_bytes += bytes;
        Operand::At(BLOCK, block_bytes - bytes)
    };
    let general = [PASS].iter().chain(streams);
    let general: Vec<_> = general.map(|&register| (register, place(8))).collect();
    let vectors = 0..allocation.registers_used as Register;
    let vectors: Vec<_> = vectors.map(|register| (register, place(16))).collect();
    for &(register, place) in &general {
        code.store(place, register);
    }
    for &(register, place) in &vectors {
        code.vex(STORE, false, [register, 0], place, None);
    }
    for (&register, &argument) in streams.iter().zip(&selected.streams) {
        code.load(register, Operand::At(BLOCK, argument_offset(argument)));
    }
    code.clear(PASS);

    let (mut stops, count) = (Vec::new(), Operand::At(BLOCK, 0));
    encode_all(&mut code, &allocation.ahead, &mut stops);
    let start = code.bytes.len();
    encode_all(&mut code, &allocation.body, &mut stops);
    code.add(PASS, selected.lanes as u8);
    code.compare(PASS, count);
    let back = code.jump(When::LessOrEqual);
    code.aim(back, start);

    stops.into_iter().for_each(|stop| code.aim(stop, back));
    encode_all(&mut code, &allocation.after, &mut Vec::new());
    code.store(count, PASS);
    for (register, place) in general {
        code.load(register, place);
    }
    for (register, place) in vectors {
        code.vex(LOAD, false, [register, 0], place, None);
    }
    code.leave();
    let code = KernelCode {
        bytes: code.bytes,
        entry,
        block_bytes: block_bytes as u32,
        kept: selected.kept.clone(),
    };
    (code, start)
}

fn encode_all(code: &mut Encoder, instructions: &[Instruction], stops: &mut Vec<usize>) {
    for instruction in instructions {
        let registers = [instruction.target, instruction.first.unwrap_or(0)];
        let second = match instruction.second {
            Source::Vector(register) => Operand::Register(register as Register),
            Source::Other(operand) => operand,
        };
        let immediate = match instruction.last {
            Last::Immediate(byte) => Some(byte),
            Last::Mask(register) => Some((register as u8) << 4),
            Last::Nothing | Last::Stop(_) => None,
        };
        let (opcode, registers) = (instruction.opcode, registers.map(|r| r as Register));
        code.vex(opcode, instruction.is_wide, registers, second, immediate);
        if let Last::Stop(when) = instruction.last {
            stops.push(code.jump(when));
        }
    }
}
