//! The memory and helpers that generated programs use.

use crate::Context;
use crate::Type::{self, F32, F64, I32, I64};

pub const TYPES: [Type; 4] = [I32, I64, F32, F64];
const CELLS: usize = 64;
/// There are two arrays of each type, which may overlap.
const ARRAYS: usize = 2 * TYPES.len();
pub const PARAMS: [Type; 4] = [I64, I32, F64, I64];

#[repr(C)]
pub struct World {
    context: Context,
    /// Each array's address and length.
    pub headers: [[i64; 2]; ARRAYS],
    pub globals: [u64; 4],
    log: u64,
    cells: [[u64; CELLS]; TYPES.len()],
    seed: u64,
}

impl World {
    pub fn new(seed: u64) -> Box<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = Box::new(Self {
            context: Context::new(),
            headers: [[0; 2]; ARRAYS],
            globals: [0; 4],
            log: 0,
            cells: [[0; CELLS]; TYPES.len()],
            seed,
        });
        world.context.fuel = rng.i64(0..200);
        for (index, ty) in TYPES.into_iter().enumerate() {
            for cell in &mut world.cells[index] {
                let (low, high) = (random_bits(&mut rng, ty), random_bits(&mut rng, ty));
                *cell = if ty.bytes() == 4 {
                    low & 0xffff_ffff | high << 32
                } else {
                    low
                };
            }
            for header in &mut world.headers[2 * index..][..2] {
                let start = rng.choice([0, 0, 1, 3, 32, 32]).unwrap() * i64::from(ty.bytes());
                *header = [
                    world.cells[index].as_ptr() as i64 + start,
                    rng.choice([32, 32, 32, 17, 0]).unwrap(),
                ];
            }
        }
        world
    }

    pub fn arguments(&self) -> [u64; 4] {
        let mut rng = fastrand::Rng::with_seed(!self.seed);
        [rng.u64(..32), rng.u64(8..32), random_bits(&mut rng, F64), 2]
    }

    pub fn contents(&self) -> Vec<u64> {
        let singles = |&cell: &u64| {
            [cell as u32, (cell >> 32) as u32].map(|bits| canonical(f32::from_bits(bits).into()))
        };
        let mut contents = vec![self.log, self.globals[0], self.globals[1]];
        contents.extend(singles(&self.globals[2]));
        contents.push(canonical(f64::from_bits(self.globals[3])));
        contents.extend(self.cells[..2].iter().flatten());
        contents.extend(self.cells[2].iter().flat_map(singles));
        contents.extend(self.cells[3].map(|cell| canonical(f64::from_bits(cell))));
        contents
    }
}

/// Which NaN comes of two NaNs is the processor's choice.
pub fn canonical(value: f64) -> u64 {
    if value.is_nan() {
        u64::MAX
    } else {
        value.to_bits()
    }
}

pub extern "C" fn refuel(world: &mut World) {
    world.context.fuel = 100;
}

pub extern "C" fn note(world: &mut World, value: i64) -> i64 {
    world.log = world.log.wrapping_mul(31) ^ value as u64;
    world.globals[1] = world.log % 7;
    world.log as i64 % 5
}

pub extern "C" fn wobble(x: f64) -> f64 {
    x * 0.75 + 1.0
}

pub fn random_bits(rng: &mut fastrand::Rng, ty: Type) -> u64 {
    let edges = [
        0.5,
        -0.0,
        f64::NAN,
        f64::INFINITY,
        0.1,
        -2.5,
        9007199254740992.0,
        1e300,
        2147483647.0,
    ];
    let float = if rng.u8(..8) == 0 {
        rng.choice(edges).unwrap()
    } else {
        rng.i8(-3..20).into()
    };
    let edges = [
        i32::MAX.into(),
        i32::MIN.into(),
        i64::MAX,
        i64::MIN,
        1 << 32,
        1000003,
        -7,
        1 << 53,
    ];
    let integer = if rng.u8(..8) == 0 {
        rng.choice(edges).unwrap()
    } else {
        rng.i64(-3..20)
    };
    match ty {
        F64 => float.to_bits(),
        F32 => (float as f32).to_bits().into(),
        _ => integer as u64,
    }
}
