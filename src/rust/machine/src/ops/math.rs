//! The C library's maths functions.

use native::{BinaryOp, Builder, Condition, Effect, Helper, UnaryOp, Value};

use crate::instruction::Numbered;

/// A function's `float` and `double` forms.
#[derive(Clone, Copy)]
enum Routines {
    One(extern "C" fn(f32) -> f32, extern "C" fn(f64) -> f64),
    Two(
        extern "C" fn(f32, f32) -> f32,
        extern "C" fn(f64, f64) -> f64,
    ),
}

macro_rules! functions {
    ($($variant:ident $double:ident $float:ident $arity:ident($($argument:ident),*);)*) => {
        /// A function of one or two arguments, all `float` or all `double`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFunction {
            $($variant,)*
        }

        // SAFETY: These are the C standard's signatures, and any argument is allowed.
        unsafe extern "C" {$(
            safe fn $double($($argument: f64),*) -> f64;
            safe fn $float($($argument: f32),*) -> f32;
        )*}

        impl MathFunction {
            /// Saved programs hold positions in this list, so add to its end.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// C's name for the `double` form.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($double),)*
                }
            }

            fn routines(self) -> Routines {
                match self {
                    $(Self::$variant => Routines::$arity($float, $double),)*
                }
            }
        }
    };
}

functions! {
    Sqrt sqrt sqrtf One(x);
    Cbrt cbrt cbrtf One(x);
    Fabs fabs fabsf One(x);
    Floor floor floorf One(x);
    Ceil ceil ceilf One(x);
    Trunc trunc truncf One(x);
    Round round roundf One(x);
    Rint rint rintf One(x);
    Exp exp expf One(x);
    Exp2 exp2 exp2f One(x);
    Expm1 expm1 expm1f One(x);
    Log log logf One(x);
    Log2 log2 log2f One(x);
    Log10 log10 log10f One(x);
    Log1p log1p log1pf One(x);
    Sin sin sinf One(x);
    Cos cos cosf One(x);
    Tan tan tanf One(x);
    Asin asin asinf One(x);
    Acos acos acosf One(x);
    Atan atan atanf One(x);
    Sinh sinh sinhf One(x);
    Cosh cosh coshf One(x);
    Tanh tanh tanhf One(x);
    Asinh asinh asinhf One(x);
    Acosh acosh acoshf One(x);
    Atanh atanh atanhf One(x);
    Erf erf erff One(x);
    Erfc erfc erfcf One(x);
    Tgamma tgamma tgammaf One(x);
    Lgamma lgamma lgammaf One(x);
    Pow pow powf Two(x, y);
    Atan2 atan2 atan2f Two(x, y);
    Hypot hypot hypotf Two(x, y);
    Fmod fmod fmodf Two(x, y);
    Remainder remainder remainderf Two(x, y);
    Fmin fmin fminf Two(x, y);
    Fmax fmax fmaxf Two(x, y);
    Fdim fdim fdimf Two(x, y);
    Copysign copysign copysignf Two(x, y);
    Nextafter nextafter nextafterf Two(x, y);
    Logb logb logbf One(x);
}

impl MathFunction {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|function| function.name() == name)
    }

    pub fn arity(self) -> usize {
        match self.routines() {
            Routines::One(..) => 1,
            Routines::Two(..) => 2,
        }
    }

    /// A function of one argument ignores `y`.
    pub fn of_floats(self, x: f32, y: f32) -> f32 {
        match self.routines() {
            Routines::One(routine, _) => routine(x),
            Routines::Two(routine, _) => routine(x, y),
        }
    }

    /// A function of one argument ignores `y`.
    pub fn of_doubles(self, x: f64, y: f64) -> f64 {
        match self.routines() {
            Routines::One(_, routine) => routine(x),
            Routines::Two(_, routine) => routine(x, y),
        }
    }

    /// Emits it for operands of one float type. A function of one argument ignores `y`.
    pub(crate) fn lower(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let ty = b.type_of(x);
        let op = match self {
            Self::Sqrt => UnaryOp::Sqrt,
            Self::Fabs => UnaryOp::Abs,
            Self::Floor => UnaryOp::Floor,
            Self::Ceil => UnaryOp::Ceil,
            Self::Trunc => UnaryOp::Trunc,
            Self::Rint => UnaryOp::Nearest,
            Self::Fmin | Self::Fmax => {
                let chosen = b.binary(
                    if self == Self::Fmin {
                        BinaryOp::Min
                    } else {
                        BinaryOp::Max
                    },
                    x,
                    y,
                );
                let is_missing = b.compare(Condition::Unordered, y, y);
                return b.select(is_missing, x, chosen);
            }
            _ => {
                let addresses = match self.routines() {
                    Routines::One(float, double) => [float as *const (), double as _],
                    Routines::Two(float, double) => [float as *const (), double as _],
                };
                let helper = Helper::new(
                    addresses[usize::from(ty == native::Type::F64)],
                    ty,
                    Effect::Pure,
                );
                return b.call_helper(helper, &[x, y][..self.arity()]);
            }
        };
        b.unary(op, x)
    }
}

impl Numbered for MathFunction {
    fn number(self) -> u32 {
        self as u32
    }

    fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }
}
