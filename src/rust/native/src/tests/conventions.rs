//! The platform's calling convention where it meets ours: at an entry, at a helper that is called
//! from hot or from cold code, and around a kernel.

use std::arch::asm;

use crate::Type::{F32, F64, I32, I64, U8};
use crate::{
    AliasSet, Builder, Code, Condition, Context, Effect, FunctionId, Helper, Module, Value,
    backend, optimiser,
};

/// More of each kind than any processor has registers.
const LIVE: usize = 40;
const LENGTH: usize = 103;

/// It takes more of each kind than any convention passes in registers.
#[rustfmt::skip]
extern "C" fn weigh(
    a: i64, b: f64, c: u8, d: f32, e: i32, f: f64, g: i64, h: f64, i: i64, j: f64,
    k: i64, l: f64, m: i64, n: f64, o: u8, p: f64, q: i32, r: f32, s: u8, t: f64,
) -> f64 {
    overwrite_registers();
    let integers = [a, c.into(), e.into(), g, i, k, m, o.into(), q.into(), s.into()];
    let floats = [b, d.into(), f, h, j, l, n, p, r.into(), t];
    let pairs = integers.into_iter().zip(floats);
    pairs.fold(0.0, |total, (integer, float)| 3.0 * total + integer as f64 - 2.0 * float)
}

/// Leaves nothing in the registers that a C function need not keep.
#[inline(always)]
fn overwrite_registers() {
    macro_rules! overwrite {
        ($instruction:literal: $($register:tt)*) => {
            // SAFETY: The compiler is told of each register that is written.
            unsafe { $(asm!(concat!(".irp r, ", $register, "\n", $instruction, "\n.endr"), out($register) _);)* }
        };
    }
    #[cfg(target_arch = "x86_64")]
    {
        overwrite!("mov \\r, -1": "rax" "rcx" "rdx" "rsi" "rdi" "r8" "r9" "r10" "r11");
        overwrite!("pcmpeqd \\r, \\r": "xmm0" "xmm1" "xmm2" "xmm3" "xmm4" "xmm5" "xmm6" "xmm7"
            "xmm8" "xmm9" "xmm10" "xmm11" "xmm12" "xmm13" "xmm14" "xmm15");
    }
    #[cfg(target_arch = "aarch64")]
    {
        overwrite!("mov \\r, -1": "x0" "x1" "x2" "x3" "x4" "x5" "x6" "x7" "x8" "x9" "x10" "x11"
            "x12" "x13" "x14" "x15" "x16" "x17");
        overwrite!("movi \\r\\().16b, 255": "v0" "v1" "v2" "v3" "v4" "v5" "v6" "v7" "v8" "v9" "v10"
            "v11" "v12" "v13" "v14" "v15" "v16" "v17" "v18" "v19" "v20" "v21" "v22" "v23" "v24"
            "v25" "v26" "v27" "v28" "v29" "v30" "v31");
    }
}

fn call_weigh(b: &mut Builder, integers: &[Value], floats: &[Value]) -> Value {
    let integer_types = [I64, U8, I32, I64, I64, I64, I64, U8, I32, U8];
    let float_types = [F64, F32, F64, F64, F64, F64, F64, F64, F32, F64];
    let mut arguments = Vec::new();
    for index in 0..integer_types.len() {
        arguments.push(b.convert(integer_types[index], integers[index]));
        arguments.push(b.convert(float_types[index], floats[index]));
    }
    let helper = Helper::new(weigh as *const (), F64, Effect::Writes);
    b.call_helper(helper, &arguments)
}

/// Divides the doubles at `from` by three, in a loop that suits a kernel.
fn divide_all(b: &mut Builder, from: Value, to: Value, length: Value) {
    let (index, [head, body, done]) = (b.variable(I64), [(); 3].map(|()| b.block()));
    let (zero, one, three) = (b.i64(0), b.i64(1), b.f64(3.0));
    b.set(index, zero);
    b.jump(head);
    b.switch_to(head);
    let at = b.get(index);
    let goes_on = b.compare(Condition::Lt, at, length);
    b.branch(goes_on, body, done);
    b.switch_to(body);
    let [from, to] = [from, to].map(|array| b.element(array, at, 8));
    let element = b.load(F64, AliasSet::Elements(0), from, 0);
    let third = b.div(element, three);
    b.store(AliasSet::Elements(1), to, 0, third);
    let next = b.add(at, one);
    b.set(index, next);
    b.jump(head);
    b.switch_to(done);
}

/// A function of the integers, the doubles, room for their thirds, and their number. It holds the
/// first of each across all that it calls, and gives both helpers' results and then both sums.
fn compile() -> (Code, FunctionId) {
    let mut module = Module::default();
    let main = module.declare(&[I64; 4], &[F64, F64, I64, F64]);
    let mut b = Builder::new(&main);
    let [integers, floats, thirds, length] = [0, 1, 2, 3].map(|index| b.param(index));
    let mut hold = |ty, array| -> Vec<_> {
        let offsets = (0..).step_by(8).take(LIVE);
        let load = |offset| b.load(ty, AliasSet::Elements(1), array, offset);
        offsets.map(load).collect()
    };
    let held = [hold(I64, integers), hold(F64, floats)];

    divide_all(&mut b, floats, thirds, length);
    let (result, cold, join) = (b.variable(F64), b.cold_block(), b.block());
    let hot_result = call_weigh(&mut b, &held[0], &held[1]);
    b.set(result, hot_result);
    let is_long = b.compare(Condition::Gt, length, held[0][0]);
    b.branch(is_long, cold, join);
    b.switch_to(cold);
    let cold_result = call_weigh(&mut b, &held[0][1..], &held[1][1..]);
    b.set(result, cold_result);
    b.jump(join);
    b.switch_to(join);
    let cold_result = b.get(result);
    let seeds = [b.convert(I64, cold_result), cold_result];
    let sums = [0, 1].map(|kind| held[kind].iter().fold(seeds[kind], |sum, &x| b.add(sum, x)));
    b.ret(&[hot_result, cold_result, sums[0], sums[1]]);
    module.define(b);

    let code = backend::compile(&module, &[main.id], |id, f| {
        optimiser::optimise(id, f, backend::avx::is_available());
        assert_eq!(f.kernels.is_empty(), !backend::avx::is_available());
    });
    (code.unwrap(), main.id)
}

extern "C" fn run_and_check(compiled: &(Code, FunctionId)) {
    let integers: [i64; LENGTH] = std::array::from_fn(|index| 2 * index as i64 + 1);
    let floats: [f64; LENGTH] = std::array::from_fn(|index| index as f64 * 1.5 - 4.0);
    let mut thirds = [0.0; LENGTH];
    let mut slots = [
        integers.as_ptr() as u64,
        floats.as_ptr() as u64,
        thirds.as_mut_ptr() as u64,
        LENGTH as u64,
    ];
    let entry = compiled.0.entry(compiled.1);
    // SAFETY: The three arrays have the length that the function is given.
    assert!(unsafe { entry.run(&mut Context::new(), slots.as_mut_ptr()) });

    let [hot, cold] = [0, 1].map(|first| {
        (first..first + 10).fold(0.0, |total, index| {
            3.0 * total + integers[index] as f64 - 2.0 * floats[index]
        })
    });
    let integer_sum = cold as i64 + integers[..LIVE].iter().sum::<i64>();
    let float_sum = cold + floats[..LIVE].iter().sum::<f64>();
    let [hot, cold, float_sum] = [hot, cold, float_sum].map(f64::to_bits);
    assert_eq!(slots, [hot, cold, integer_sum as u64, float_sum]);
    assert_eq!(thirds, floats.map(|float| float / 3.0));
}

#[test]
fn values_outlive_helpers_and_kernels() {
    run_and_check(&compile());
}

/// Windows has a callee keep more registers than System V does, and one of them is our pinned one.
#[cfg(all(windows, target_arch = "x86_64"))]
#[test]
fn an_entry_keeps_the_registers_that_windows_expects() {
    macro_rules! check {
        ($($register:tt $at:literal)*) => {{
            let (compiled, before) = (compile(), [$($at + 1000i64),*]);
            let mut after = before;
            // SAFETY: This is a C call, with the four words that Windows reserves for the callee.
            unsafe {
                asm!(
                    "sub rsp, 32", "call {}", "add rsp, 32", sym run_and_check,
                    in("rcx") &compiled, $(inout($register) after[$at],)* clobber_abi("C"),
                );
            }
            assert_eq!(after, before);
        }};
    }
    check!("rsi" 0 "rdi" 1 "r12" 2 "r13" 3 "r14" 4 "r15" 5 "xmm6" 6 "xmm7" 7 "xmm8" 8 "xmm9" 9
        "xmm10" 10 "xmm11" 11 "xmm12" 12 "xmm13" 13 "xmm14" 14 "xmm15" 15);
}

/// Relative calls reach only so far, so the functions of a module must be mapped together.
#[test]
fn a_module_lies_in_one_run_of_pages() {
    let mut module = Module::default();
    let ids = [(); 200].map(|()| {
        let declaration = module.declare(&[I64], &[I64]);
        let mut b = Builder::new(&declaration);
        b.ret(&[b.param(0)]);
        module.define(b);
        declaration.id
    });
    let code = module.compile(&ids).unwrap();
    let addresses = ids.map(|id| code.entry(id).address());
    assert!(addresses.is_sorted_by(|a, b| a < b && b - a <= 512));
}
