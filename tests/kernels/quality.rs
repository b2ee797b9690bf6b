//! The machine code that kernels get, and that the facts which shorten it are used only where they hold.

use warpfold::FaultKind;
use warpfold::prelude::*;
use warpfold_harness::{assembled, cargo, on_every_target, options};
use warpfold_lower::llvm_version;
use warpfold_nvidia_tools::{assemble, libdevice, nvrtc};

use crate::gallery::kernels::GALLERY;
use crate::suite::cases::SUITE;

/// What CUDA C++ has: libdevice's math and no bounds checks.
fn like_cuda() -> Options {
    let options = options(Inlining::Full).math(Math::Libdevice).libdevice(libdevice().unwrap());
    // SAFETY: nothing that is compiled with these is launched.
    unsafe { options.without_bounds_checks() }
}

/// The geometric means of instructions and of registers over NVRTC's, with checks on, and the worst ratio of instructions.
fn beside_nvrtc(kernels: &[(&str, Program)], folder: &str, arch: &str, contract: bool) -> [f64; 3] {
    let options =
        options(Inlining::Full).math(Math::Libdevice).libdevice(libdevice().unwrap()).contract(contract);
    let (mut instructions, mut registers, mut worst) = (1.0, 1.0, 0f64);
    for (name, program) in kernels {
        let source = std::fs::read_to_string(format!("peers/{folder}/{name}.cu")).unwrap();
        let theirs = assemble(&nvrtc(&source, arch, &[]).unwrap(), arch).unwrap();
        let ptx = compile_ptx(program, arch.parse().unwrap(), &options).unwrap();
        let ours = assemble(ptx.usual_text().unwrap(), arch).unwrap();
        assert_eq!((ours.stack_bytes, ours.spill_bytes, ptx.calls()), (theirs.stack_bytes, 0, 0), "{name}");
        let ratio = ours.instructions as f64 / theirs.instructions as f64;
        worst = worst.max(ratio);
        instructions *= ratio;
        registers *= ours.registers as f64 / theirs.registers as f64;
    }
    let mean = |product: f64| product.powf(1.0 / kernels.len() as f64);
    [mean(instructions), mean(registers), worst]
}

#[test]
fn the_gallery_takes_fewer_instructions_and_registers_than_under_nvrtc() {
    let Some(_) = cargo("comparing with NVRTC") else { return };
    let gallery = GALLERY.map(|sample| (sample.name, (sample.program)()));
    for arch in ["sm_90", "sm_80"] {
        let figures = beside_nvrtc(&gallery, "cuda", arch, false);
        assert!(figures[0] <= 0.92 && figures[1] <= 1.0 && figures[2] <= 1.10, "{figures:?} on {arch}");
    }
}

#[test]
fn plain_kernels_take_about_as_many_as_under_nvrtc() {
    let Some(_) = cargo("comparing with NVRTC") else { return };
    let suite = SUITE.map(|case| (case.name, (case.program)()));
    let figures = beside_nvrtc(&suite, "cuda/suite", "sm_90", true);
    // From 23 on LLVM unrolls a loop that holds barriers, as NVRTC does. Such a kernel is longer, and executes less.
    let instructions = if llvm_version().unwrap().major < 23 { 1.15 } else { 1.20 };
    assert!(figures[0] <= instructions && figures[1] <= 1.03, "{figures:?}");
}

/// Whether the code can report a fault.
fn may_fault(body: impl Fn(Val<u32>, Val<u32>, Val<u32>) -> Val<u32>) -> bool {
    let apply = kernel("apply", |out: SliceMut<u32>, i: Val<u32>, a: Val<u32>, b: Val<u32>| {
        out.set(0, body(i, a, b));
    });
    assembled(&apply, &like_cuda()).unwrap().text().contains("exit;")
}

#[test]
fn a_divisor_is_checked_unless_a_branch_has_shown_that_it_is_not_zero() {
    type Guard = fn(Val<u32>, Val<u32>, Val<u32>) -> Val<bool>;
    let guards: [(Guard, bool); 7] = [
        (|i, a, b| i.lt(a * b), true),
        (|i, a, b| !(i.ge(b * a) | i.eq(7)), true),
        (|_, a, b| (a.cast::<u64>() * b.cast::<u64>()).ge(1), true),
        (|i, a, b| i.le(a * b), false),
        (|i, a, b| i.lt(a + b), false),
        (|i, a, b| i.lt(a * b) | i.eq(0), false),
        (|i, a, b| (i.cast::<i32>() - 1).lt((a * b).cast::<i32>()), false),
    ];
    for (guard, proves) in guards {
        let divide = |i, a, b| if_else(guard(i, a, b), || i / a, || val(9));
        assert_eq!(may_fault(divide), !proves);
        on_every_target(|t| {
            let outcome = t.map(&[(0u32, 0u32, 3u32)], |it| divide(it.0, it.1, it.2));
            let outcome = outcome.map_err(|error| error.fault().unwrap().kind.clone());
            assert_eq!(outcome, if proves { Ok(vec![9]) } else { Err(FaultKind::DivideByZero) });
            Ok(())
        });
    }
}

/// The CPU may run an arm for which no lane is active, and divides once for all lanes if it can.
#[test]
fn an_unchecked_division_of_uniform_values_waits_for_its_branch() {
    let divide = kernel("divide", |out: SliceMut<u32>, a: Val<u32>, b: Val<u32>| {
        let i = global_index_u32();
        out.set(i, if_else(i.lt(a * b), || b / a + i % b, || val(9)));
    });
    on_every_target(|t| {
        for (a, b, expected) in [(0, 3, [9; 4]), (3, 0, [9; 4]), (1, 2, [2, 3, 9, 9])] {
            let mut out = t.device.zeros::<u32>(4)?;
            t.run(&divide, Grid::new(1, 4), (&mut out, a, b))?;
            assert_eq!(out.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn what_a_branch_shows_holds_only_on_its_own_path() {
    assert!(may_fault(|i, a, b| if_else(i.lt(a * b), || i, || i / a)));
    assert!(may_fault(|i, a, b| if_else(i.lt(a * b), || i / b, || b) / a));
    assert!(may_fault(|i, a, b| {
        when(b.eq(1), || when(i.ge(a * b), return_early));
        i / a
    }));
    assert!(!may_fault(|i, a, b| {
        when(i.ge(a * b), return_early);
        i / a + i % b
    }));
}

#[test]
fn a_decrement_wraps_in_its_own_width() {
    on_every_target(|t| {
        let found = t.map(&[0u32, 1, u32::MAX], |x| {
            let guarded = if_else(x.ge(1), || (x - 1).cast::<u64>(), || (x - 1).cast::<u64>() + 1);
            let signed = x.cast::<i32>() + i32::MIN;
            let signed = if_else(signed.ne(0), || (signed - 1).cast::<u64>(), || val(0));
            Val::<[u64; 3]>::new([guarded, (x - 1).cast(), signed])
        })?;
        let (most, signed) = (u64::from(u32::MAX), |x: i32| x as u64);
        let expected = [
            [most + 1, most, signed(i32::MAX)],
            [0, 0, signed(i32::MIN)],
            [most - 1, most - 1, signed(i32::MAX - 1)],
        ];
        assert_eq!(found, expected);
        Ok(())
    });
}

#[test]
fn a_stepped_loop_does_not_wrap() {
    let cases: Vec<(u8, u8)> =
        [0, 1, 99, 100, 200, 254].into_iter().flat_map(|a| [(a, 100), (a, 255)]).collect();
    let expected: Vec<_> =
        cases.iter().map(|&(a, b)| [(a..b).step_by(100).map(u32::from).sum::<u32>(); 2]).collect();
    on_every_target(|t| {
        let with_step: Vec<_> = cases.iter().map(|&(a, b)| (a, b, 100u8)).collect();
        let found = t.map(&with_step, |case| {
            Val::<[u32; 2]>::new([val(100), case.2].map(|step| {
                let sum = Var::new(0u32);
                range(case.0, case.1).step_by(step).for_each(|i| sum.update(|sum| sum + i.cast::<u32>()));
                sum.get()
            }))
        })?;
        assert_eq!(found, expected);
        Ok(())
    });
}

/// How often each of `parts` is in the longest loop that `ptxas` is told not to unroll.
fn in_loop(parts: [&str; 2], options: &Options, body: impl Fn(SliceMut<f32>, Slice<f32>)) -> [usize; 2] {
    let ptx = assembled(&kernel("turn", |out: SliceMut<f32>, x: Slice<f32>| body(out, x)), options).unwrap();
    let turns = ptx.text().match_indices(":\n\t.pragma \"nounroll\"").map(|(at, _)| {
        let (before, after) = ptx.text().split_at(at);
        after.split_once(&format!("{};", before.lines().last().unwrap())).unwrap().0
    });
    let longest = turns.max_by_key(|turn| turn.len()).unwrap();
    parts.map(|part| longest.matches(part).count())
}

#[test]
fn sums_in_memory_are_stored_after_their_loop() {
    // The first can move once its checks are gone, and the others once their inner loop is unrolled.
    let parts = ["add.rn.f32", "st.global"];
    let one = in_loop(parts, &options(Inlining::Full), |out, x| {
        let add = |i: Val<usize>| out.update(0, |sum| sum + x.get(i - 1) * x.get(i));
        range(1, x.len()).unroll(1).for_each(add);
    });
    let four = in_loop(parts, &like_cuda(), |out, x| {
        let add = |i| for_range(0u32, 4, |j| out.update(j, |sum| sum + x.get(i)));
        range(0, x.len()).unroll(1).for_each(add);
    });
    assert_eq!([one, four], [[1, 0], [4, 0]]);
}

#[test]
fn an_unrolled_loop_with_a_constant_step_tests_its_end_once_for_all_its_copies() {
    for step in [3u32, 32] {
        let found = in_loop(["ld.global", "setp"], &like_cuda(), |out, x| {
            let indices = range(thread_idx().x, x.len().cast::<u32>()).step_by(step);
            indices.unroll(4).for_each(|i| out.set(i, x.get(i)));
        });
        assert_eq!(found, [4, 1]);
    }
}

#[test]
fn a_grid_stride_needs_no_check_only_if_the_launch_makes_it_fit() {
    let stride = |first: fn() -> Val<u32>| {
        may_fault(|_, n, _| {
            range(first(), n).step_by(grid_dim().x * block_dim().x).for_each(|_| barrier());
            n
        })
    };
    assert!(!stride(global_index_u32) && stride(|| thread_idx().x));
}

#[test]
fn a_barrier_is_aligned_only_where_no_thread_can_have_ended() {
    let is_aligned = |before: fn(SliceMut<u32>, Val<u32>)| {
        let wait = kernel("wait", |out: SliceMut<u32>| {
            before(out, thread_idx().x);
            barrier();
        });
        assembled(&wait, &options(Inlining::Full)).unwrap().text().contains("bar.sync")
    };
    // SAFETY: it is not launched.
    assert!(is_aligned(|out, t| when(t.lt(5), || unsafe { out.set_unchecked(t, t) })));
    assert!(!is_aligned(|_, t| when(t.lt(5), return_early)));
    assert!(!is_aligned(|out, t| out.set(t, t)));
}

#[test]
fn rsqrt_skips_its_care_for_subnormals_only_where_there_can_be_none() {
    let flushes = |argument: fn(Val<f32>, Val<f32>) -> Val<f32>| {
        let apply = kernel("apply", |out: SliceMut<f32>, x: Val<f32>, y: Val<f32>| {
            out.set(0, argument(x, y).rsqrt());
        });
        assembled(&apply, &like_cuda()).unwrap().text().contains("rsqrt.approx.ftz")
    };
    assert!(flushes(|x, y| x.mul_add(x, y * y + 1e-4)) && flushes(|x, _| x.abs() + f32::MIN_POSITIVE));
    assert!(!flushes(|x, y| x * y + 1e-4) && !flushes(|x, _| x * x + 1e-40) && !flushes(|x, _| x * x + -1.0));
    assert!(!flushes(|x, y| (x * x + 1e-30) * (y * y + 1e-10)) && !flushes(|x, y| x.mul_add(x, y)));
}
