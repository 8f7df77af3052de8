//! The few x86-64 instructions that a kernel needs, as bytes.

/// A general register or a vector register, by its number.
pub type Register = u8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register(Register),
    /// At an offset from a register.
    At(Register, i32),
    /// The same, plus [`PASS`] times 4 or 8.
    Element(Register, u32, i32),
    /// At this position in the code.
    Pooled(usize),
}

/// The register that counts passes.
pub const PASS: Register = 0;

/// A VEX instruction: its opcode map, its implied prefix and its opcode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opcode {
    pub map: u8,
    pub prefix: u8,
    pub byte: u8,
    /// The W bit.
    pub is_long: bool,
}

/// The conditions of a jump.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    NoCarry = 3,
    NotZero = 5,
    LessOrEqual = 14,
}

#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
}

impl Opcode {
    /// One with no prefix, in the map `0F`. Most take `ps` lanes, and `pd` lanes once prefixed.
    pub const fn plain(byte: u8) -> Self {
        Self::new(1, 0, byte)
    }

    /// One with the prefix `66`, in the map `0F`, `0F38` or `0F3A`, from 1.
    pub const fn prefixed(map: u8, byte: u8) -> Self {
        Self::new(map, 1, byte)
    }

    pub const fn new(map: u8, prefix: u8, byte: u8) -> Self {
        Self {
            map,
            prefix,
            byte,
            is_long: false,
        }
    }

    pub const fn long(self) -> Self {
        Self {
            is_long: true,
            ..self
        }
    }
}

impl Encoder {
    /// `first` is 0 where the instruction has no such operand. `is_wide` asks for all 256 bits.
    pub fn vex(
        &mut self,
        opcode: Opcode,
        is_wide: bool,
        [target, first]: [Register; 2],
        second: Operand,
        immediate: Option<u8>,
    ) {
        let extensions = extensions(target, second);
        let width = u8::from(opcode.is_long) << 7 | u8::from(is_wide) << 2;
        self.bytes.extend([
            0xc4,
            !extensions << 5 | opcode.map,
            (!first & 15) << 3 | width | opcode.prefix,
            opcode.byte,
        ]);
        self.operands(target, second, immediate);
    }

    pub fn load(&mut self, register: Register, from: Operand) {
        self.general(0x8b, register, from, None);
    }

    pub fn store(&mut self, to: Operand, register: Register) {
        self.general(0x89, register, to, None);
    }

    pub fn clear(&mut self, register: Register) {
        self.general(0x33, register, Operand::Register(register), None);
    }

    pub fn add(&mut self, register: Register, amount: u8) {
        self.general(0x83, 0, Operand::Register(register), Some(amount));
    }

    pub fn compare(&mut self, register: Register, with: Operand) {
        self.general(0x3b, register, with, None);
    }

    /// Gives the jump's end, by which [`Encoder::aim`] knows it.
    pub fn jump(&mut self, when: When) -> usize {
        self.bytes.extend([0x0f, 0x80 | when as u8, 0, 0, 0, 0]);
        self.bytes.len()
    }

    pub fn aim(&mut self, jump: usize, target: usize) {
        let distance = target as i32 - jump as i32;
        self.bytes[jump - 4..jump].copy_from_slice(&distance.to_le_bytes());
    }

    /// Clears the vectors' upper halves, which would slow the C library's code, and returns.
    pub fn leave(&mut self) {
        self.bytes.extend([0xc5, 0xf8, 0x77, 0xc3]);
    }

    fn general(&mut self, byte: u8, register: Register, other: Operand, immediate: Option<u8>) {
        self.bytes
            .extend([0x48 | extensions(register, other), byte]);
        self.operands(register, other, immediate);
    }

    fn operands(&mut self, register: Register, other: Operand, immediate: Option<u8>) {
        let mode = |mode: u8, base: u8| mode << 6 | (register & 7) << 3 | base & 7;
        let (base, scaled_index, offset) = match other {
            Operand::Register(other) => {
                self.bytes.push(mode(3, other));
                return self.bytes.extend(immediate);
            }
            Operand::Pooled(position) => {
                let end = self.bytes.len() + 5 + usize::from(immediate.is_some());
                self.bytes.push(mode(0, 5));
                self.bytes
                    .extend((position as i32 - end as i32).to_le_bytes());
                return self.bytes.extend(immediate);
            }
            // An index of 4 is none.
            Operand::At(base, offset) => (base, 4, offset),
            Operand::Element(base, bytes, offset) => {
                (base, (bytes.ilog2() as u8) << 3 | PASS, offset)
            }
        };
        let is_short = i8::try_from(offset).is_ok();
        let (size, length) = if is_short { (1, 1) } else { (2, 4) };
        self.bytes
            .extend([mode(size, 4), scaled_index << 3 | base & 7]);
        self.bytes.extend(&offset.to_le_bytes()[..length]);
        self.bytes.extend(immediate);
    }
}

/// The bits R, X and B, which hold the high bits of the registers' numbers.
fn extensions(register: Register, other: Operand) -> u8 {
    let base = match other {
        Operand::Register(base) | Operand::At(base, _) | Operand::Element(base, ..) => base,
        Operand::Pooled(_) => 0,
    };
    (register >> 3) << 2 | base >> 3
}
