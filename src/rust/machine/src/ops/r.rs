//! Operations on R's values.
//!
//! `apply` covers plain scalars whose result comes with no warning and is the same in every version
//! of R. It gives `None` for the rest, which the host works out by calling R's `function`.

use std::ops::Range;

use crate::MathFunction;
use crate::ops::c::Compare;

/// R's missing integer and logical.
pub const NA_INTEGER: i32 = i32::MIN;
/// R's missing double.
pub const NA_REAL: f64 = f64::from_bits(0x7ff0_0000_0000_07a2);

/// Whole doubles below this size divide, multiply back and subtract without rounding.
pub(crate) const EXACT_BELOW: f64 = (1u64 << 52) as f64;

/// One of R's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Logical(i32),
    Integer(i32),
    Double(f64),
    /// Anything but a plain scalar of those types. The host knows it by this number.
    Other(u32),
}

/// The routines whose last bits depend on how R was built.
#[derive(Clone, Copy, Debug)]
pub struct Routines {
    /// `^`. It gives NaN wherever R might warn.
    pub power: extern "C" fn(f64, f64) -> f64,
    /// `%%` and `%/%`, where the divisor and the quotient are both below 2^52.
    pub modulo: extern "C" fn(f64, f64) -> f64,
    pub quotient: extern "C" fn(f64, f64) -> f64,
    /// `gamma()` and `lgamma()`, for numbers that they give no warning for.
    pub gamma: extern "C" fn(f64) -> f64,
    pub log_gamma: extern "C" fn(f64) -> f64,
}

macro_rules! operations {
    ($enum:ident { $($variant:ident $function:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $($variant,)*
        }

        impl $enum {
            /// The name of the function in R's base package that this is.
            pub fn function(self) -> &'static str {
                match self {
                    $(Self::$variant => $function,)*
                }
            }

            pub fn from_function(name: &str) -> Option<Self> {
                match name {
                    $($function => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

operations! {
    Unary {
        Neg "-", Not "!", Abs "abs", Sign "sign", Sqrt "sqrt",
        Floor "floor", Ceiling "ceiling", Trunc "trunc", Round "round",
        Exp "exp", Expm1 "expm1", Log "log", Log2 "log2", Log10 "log10", Log1p "log1p",
        Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan",
        Sinh "sinh", Cosh "cosh", Tanh "tanh", Asinh "asinh", Acosh "acosh", Atanh "atanh",
        Gamma "gamma", Lgamma "lgamma"
    }
}

operations! {
    Binary {
        Add "+", Sub "-", Mul "*", Div "/", Mod "%%", IntDiv "%/%", Pow "^",
        Eq "==", Ne "!=", Lt "<", Le "<=", Gt ">", Ge ">=", And "&", Or "|",
        Min "min", Max "max", Atan2 "atan2"
    }
}

impl Value {
    #[inline]
    fn as_integer(self) -> Option<i32> {
        match self {
            Self::Logical(n) | Self::Integer(n) => Some(n),
            _ => None,
        }
    }

    #[inline]
    fn as_double(self) -> Option<f64> {
        match self {
            Self::Double(x) => Some(x),
            _ => self
                .as_integer()
                .map(|n| if n == NA_INTEGER { NA_REAL } else { n.into() }),
        }
    }

    /// As a condition; `None` if it is missing or not a plain scalar.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        self.as_double().filter(|x| !x.is_nan()).map(|x| x != 0.0)
    }

    #[inline]
    fn logical(truth: Option<bool>) -> Self {
        Self::Logical(truth.map_or(NA_INTEGER, i32::from))
    }
}

impl Unary {
    #[inline]
    pub fn apply(self, a: Value, routines: &Routines) -> Option<Value> {
        let x = a.as_double()?;
        Some(match (self, a.as_integer()) {
            (Self::Not, _) => Value::logical(a.truth().map(|truth| !truth)),
            // Wrapping keeps NA as it is.
            (Self::Neg, Some(n)) => Value::Integer(n.wrapping_neg()),
            (Self::Abs, Some(n)) => Value::Integer(n.wrapping_abs()),
            (Self::Neg, None) => Value::Double(-x),
            // Versions of R differ on the type that this has.
            (Self::Round, Some(_)) => return None,
            _ if let Some((routine, range)) = self.special(routines) => {
                Value::Double(range.contains(&x).then(|| routine(x))?)
            }
            (Self::Sign, _) if !x.is_nan() => {
                Value::Double(f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)))
            }
            _ => number(self.routine()?.of_doubles(x, x))?,
        })
    }

    /// R's own routine, if it has one, and the numbers that it is sure to take quietly.
    pub(crate) fn special(
        self,
        routines: &Routines,
    ) -> Option<(extern "C" fn(f64) -> f64, Range<f64>)> {
        match self {
            Self::Gamma => Some((routines.gamma, 1e-300..171.0)),
            Self::Lgamma => Some((routines.log_gamma, 1e-300..1e300)),
            _ => None,
        }
    }

    /// The C function that R applies to a double.
    pub(crate) fn routine(self) -> Option<MathFunction> {
        macro_rules! same_names {
            ($($name:ident)*) => {
                match self {
                    $(Self::$name => MathFunction::$name,)*
                    Self::Abs => MathFunction::Fabs,
                    Self::Ceiling => MathFunction::Ceil,
                    Self::Round => MathFunction::Rint,
                    Self::Neg | Self::Not | Self::Sign | Self::Gamma | Self::Lgamma => return None,
                }
            };
        }
        Some(same_names!(
            Sqrt Floor Trunc Exp Expm1 Log Log2 Log10 Log1p
            Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
        ))
    }
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, a: Value, b: Value, routines: &Routines) -> Option<Value> {
        if let (Some(m), Some(n)) = (a.as_integer(), b.as_integer())
            && self.keeps_integers()
        {
            return self.on_integers(m, n).map(Value::Integer);
        }
        let (x, y) = (a.as_double()?, b.as_double()?);
        if let Some(compare) = self.comparison() {
            return Some(Value::logical(
                x.partial_cmp(&y).map(|order| compare.holds(Some(order))),
            ));
        }
        Some(match self {
            Self::And | Self::Or => {
                let decisive = Some(self == Self::Or);
                let (p, q) = (a.truth(), b.truth());
                Value::logical(if p == decisive || q == decisive {
                    decisive
                } else {
                    p.and(q)
                })
            }
            // Which of NA and NaN wins is up to R.
            _ if x.is_nan() && y.is_nan() && x.to_bits() != y.to_bits() => return None,
            Self::Add => Value::Double(x + y),
            Self::Sub => Value::Double(x - y),
            Self::Mul => Value::Double(x * y),
            Self::Div => Value::Double(x / y),
            _ if x.is_nan() || y.is_nan() => return None,
            Self::Pow if y == 2.0 => Value::Double(x * x),
            Self::Pow => number((routines.power)(x, y))?,
            Self::Min => Value::Double(if y < x { y } else { x }),
            Self::Max => Value::Double(if y > x { y } else { x }),
            Self::Atan2 => number(MathFunction::Atan2.of_doubles(x, y))?,
            Self::Mod if is_small_whole(x) && is_small_whole(y) && x >= 0.0 && y > 0.0 => {
                Value::Double((x as u64 % y as u64) as f64)
            }
            Self::Mod | Self::IntDiv if (x / y).abs() < EXACT_BELOW && y.abs() < EXACT_BELOW => {
                let routine = if self == Self::Mod {
                    routines.modulo
                } else {
                    routines.quotient
                };
                Value::Double(routine(x, y))
            }
            _ => return None,
        })
    }

    /// Whether integers and logicals give an integer.
    #[inline]
    pub(crate) fn keeps_integers(self) -> bool {
        use Binary::*;
        matches!(self, Add | Sub | Mul | Mod | IntDiv | Min | Max)
    }

    #[inline]
    pub(crate) fn comparison(self) -> Option<Compare> {
        Some(match self {
            Self::Eq => Compare::Eq,
            Self::Ne => Compare::Ne,
            Self::Lt => Compare::Lt,
            Self::Le => Compare::Le,
            Self::Gt => Compare::Gt,
            Self::Ge => Compare::Ge,
            _ => return None,
        })
    }

    /// `None` on overflow, which warns.
    #[inline]
    fn on_integers(self, m: i32, n: i32) -> Option<i32> {
        if m == NA_INTEGER || n == NA_INTEGER {
            return Some(NA_INTEGER);
        }
        let rounded_up = || m % n != 0 && (m < 0) != (n < 0);
        let result = match self {
            Self::Add => m.checked_add(n)?,
            Self::Sub => m.checked_sub(n)?,
            Self::Mul => m.checked_mul(n)?,
            Self::Min => m.min(n),
            Self::Max => m.max(n),
            _ if n == 0 => return Some(NA_INTEGER),
            Self::Mod => m % n + if rounded_up() { n } else { 0 },
            _ => m / n - i32::from(rounded_up()),
        };
        (result != NA_INTEGER).then_some(result)
    }
}

fn is_small_whole(x: f64) -> bool {
    x.abs() < EXACT_BELOW && x as i64 as f64 == x
}

/// A NaN is left to R, which may warn of it.
fn number(x: f64) -> Option<Value> {
    (!x.is_nan()).then_some(Value::Double(x))
}
