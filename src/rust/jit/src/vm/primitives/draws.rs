//! Random draws, with parameters for which R's routines do not warn.

use smallvec::SmallVec;

use super::View;
use crate::r::{self, Attempt, Sexp, kind};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

#[allow(
    clashing_extern_declarations,
    reason = "the lifter declares these only for their addresses"
)]
unsafe extern "C" {
    safe fn R_unif_index(count: f64) -> f64;
    safe fn Rf_runif(min: f64, max: f64) -> f64;
    safe fn Rf_rnorm(mean: f64, sd: f64) -> f64;
    safe fn Rf_rexp(scale: f64) -> f64;
    safe fn Rf_rgamma(shape: f64, scale: f64) -> f64;
    safe fn Rf_rbinom(size: f64, probability: f64) -> f64;
    safe fn Rf_rpois(mean: f64) -> f64;
}

/// R's call costs little beside more draws than this.
const MOST_DRAWS: usize = 1000;
/// With more, R may use another method.
const MOST_WEIGHTS: usize = 200;

/// `.Call()` of the routine of one of the `r` functions of stats.
pub fn call(_: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let &[routine, count, ref parameters @ ..] = values else {
        return Ok(false);
    };
    let Some(name) = routine
        .as_object()
        .and_then(|routine| world().parts.inert_routines.get(&routine))
    else {
        return Ok(false);
    };
    let parameter = |index: usize| {
        parameters
            .get(index)?
            .as_number()
            .filter(|number| number.abs() < 1e9)
    };
    let (Some(count), Some(a), b) = (how_many(count), parameter(0), parameter(1)) else {
        return Ok(false);
    };
    let drawn = match (name.bytes(), parameters.len(), b) {
        (b"C_runif", 2, Some(b)) if a <= b => doubles(count, || Rf_runif(a, b))?,
        (b"C_rnorm", 2, Some(b)) if b >= 0.0 => doubles(count, || Rf_rnorm(a, b))?,
        (b"C_rexp", 1, _) if a > 0.0 => doubles(count, || Rf_rexp(a))?,
        (b"C_rgamma", 2, Some(b)) if a > 0.0 && b > 0.0 => doubles(count, || Rf_rgamma(a, b))?,
        (b"C_rbinom", 2, Some(b)) if a >= 0.0 && a.fract() == 0.0 && (0.0..=1.0).contains(&b) => {
            integers(count, || Rf_rbinom(a, b) as i32)?
        }
        (b"C_rpois", 1, _) if a >= 0.0 => integers(count, || Rf_rpois(a) as i32)?,
        _ => None,
    };
    Ok(drawn.map(|drawn| put(to, drawn)).is_some())
}

pub fn sample(values: &[Value]) -> Attempt<Option<Value>> {
    let &[population, size, replaces, weights] = values else {
        return Ok(None);
    };
    let known = (population.as_whole(), how_many(size), replaces.as_flag());
    let (Some(population @ 1..), Some(size), Some(replaces)) = known else {
        return Ok(None);
    };
    if !weights.is_null() {
        return by_weight(weights, population as usize, size, replaces);
    }
    if replaces || size == 1 {
        return integers(size, || R_unif_index(population.into()) as i32 + 1);
    }
    if !(size..=MOST_DRAWS).contains(&(population as usize)) {
        return Ok(None);
    }
    let mut left: SmallVec<[i32; 64]> = (1..=population).collect();
    integers(size, || {
        left.swap_remove(R_unif_index(left.len() as f64) as usize)
    })
}

fn by_weight(
    weights: Value,
    population: usize,
    size: usize,
    replaces: bool,
) -> Attempt<Option<Value>> {
    let is_known =
        |view: &View| view.is_numeric() && view.length == population && population <= MOST_WEIGHTS;
    let Some(weights) = View::of(weights).filter(is_known) else {
        return Ok(None);
    };
    let mut p: SmallVec<[f64; 32]> = (0..population).map(|at| weights.double(at)).collect();
    let is_possible =
        r::normalise(&mut p) && (replaces || p.iter().filter(|&&p| p > 0.0).count() >= size);
    if !is_possible || !r::start_drawing()? {
        return Ok(None);
    }
    let mut drawn: SmallVec<[i32; 32]> = smallvec::smallvec![0; size];
    r::draw_by_weight(&mut p, replaces, &mut drawn);
    drawn.iter_mut().for_each(|index| *index += 1);
    super::vectors::integers(kind::INTEGER, drawn.into_iter()).map(Some)
}

fn how_many(count: Value) -> Option<usize> {
    Some(count.as_whole()? as usize).filter(|count| (1..=MOST_DRAWS).contains(count))
}

fn doubles(count: usize, draw: impl FnMut() -> f64) -> Attempt<Option<Value>> {
    drawn(kind::DOUBLE, count, draw, Value::double)
}

fn integers(count: usize, draw: impl FnMut() -> i32) -> Attempt<Option<Value>> {
    drawn(kind::INTEGER, count, draw, Value::integer)
}

fn drawn<T: Copy>(
    kind: u32,
    count: usize,
    mut draw: impl FnMut() -> T,
    scalar: fn(T) -> Value,
) -> Attempt<Option<Value>> {
    let vector: Option<Sexp> = (count > 1)
        .then(|| world().heap.vector(kind, count))
        .transpose()?;
    if !r::start_drawing()? {
        return Ok(None);
    }
    vector.inspect(|vector| vector.slice_mut().fill_with(&mut draw));
    Ok(Some(vector.map_or_else(|| scalar(draw()), Value::object)))
}
