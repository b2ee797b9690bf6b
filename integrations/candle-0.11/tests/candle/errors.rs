//! Misuse and faults, as candle's errors.

use candle_core::Tensor;
use warpfold::prelude::*;
use warpfold_candle_0_11::Op;

use crate::{accumulate, assert_refused, counting, grid, multiply_add, on_every_device, shift, values};

#[test]
fn a_tensor_that_does_not_suit_its_parameter_is_named() {
    let (multiply_add, accumulate) = (Op::new(multiply_add()), Op::new(accumulate()));
    let dense = Op::new(kernel("dense", |_: ViewMut<f32, 2>, _: View<f32, 2, ColumnMajor>| {}));
    on_every_device(|device| {
        let (x, integers) = (counting(2, 3, device)?, Tensor::new(&[[1u32]], device)?);
        let (grid, across) = (grid(&x), x.t()?);
        let line = format!("cannot apply `multiply_add` at tests/candle/errors.rs:{}", line!() + 1);
        let outcome = multiply_add.apply(6, grid, (&x, &integers, &x));
        assert_refused(outcome, &[&line, "input 2: expected a tensor of f32, but this one is of u32"]);
        assert_refused(multiply_add.apply(6, grid, (&x, &x, &across)), &["input 3", "contiguous", "[1, 3]"]);
        assert_refused(accumulate.apply((2, 3), grid, (&x.get(0)?,)), &["input 1", "rank 2", "[3]"]);
        assert_refused(accumulate.apply(6, grid, (&x,)), &["the output", "rank 2", "[6]"]);
        assert_refused(accumulate.apply_in_place(&integers, grid, (&x,)), &["the output", "of u32"]);
        assert_refused(dense.apply((2, 3), grid, (&x,)), &["input 1", "column-major"]);
        assert_refused(
            dense.apply_in_place(&counting(2, 3, device)?.t()?, grid, (&across,)),
            &["the output", "contiguous"],
        );
        Ok(())
    });
}

#[test]
fn what_candle_cannot_do_is_refused() {
    let (accumulate, multiply_add) = (Op::new(accumulate()), Op::new(multiply_add()));
    let fill = Op::new(kernel("fill", |out: SliceMut<f32>, value: Val<f32>| out.set(0, value)));
    on_every_device(|device| {
        let (x, y, grid) = (counting(2, 2, device)?, counting(2, 2, device)?, Grid::covering(4));
        assert_refused(accumulate.apply_in_place(&x, grid, (&x.t()?,)), &["`accumulate`", "shares storage"]);
        let repeated = x.get(0)?.broadcast_as((2, 2))?;
        assert_refused(accumulate.apply_in_place(&repeated, grid, (&y,)), &["repeated elements"]);
        assert_refused(multiply_add.apply_in_place(&x, grid, (&y, &y, &y)), &["3 tensors", "takes 2"]);
        assert_refused(fill.apply(1, grid, (1.0,)), &["0 tensors", "1 to 3"]);
        assert_refused(accumulate.apply((usize::MAX, 2), grid, (&x,)), &["no room for the shape"]);
        assert_refused(accumulate.apply((1 << 30, 1 << 30), grid, (&x,)), &["cannot apply `accumulate`"]);
        assert_eq!(values(&x)?, values(&y)?);
        Ok(())
    });
}

#[test]
fn a_fault_names_both_lines_and_the_operation_goes_on_working() {
    let shift = Op::new(shift());
    on_every_device(|device| {
        // The storage has a third element, but the tensor doesn't.
        let x = counting(2, 2, device)?.get(0)?;
        let outcome = shift.apply(3, Grid::covering(3), (&x, 1.0));
        assert_refused(outcome, &["out of bounds", "tests/candle/main.rs:", "tests/candle/errors.rs:"]);
        assert_eq!(values(&shift.apply(2, grid(&x), (&x, 1.0))?)?, [1.0, 2.0]);
        Ok(())
    });
}

#[test]
fn a_deferred_fault_comes_once_from_the_call_or_from_sync() {
    let shift = Op::new(shift()).defer_faults();
    on_every_device(|device| {
        let outcome = shift.apply(3, Grid::covering(3), (&counting(1, 2, device)?, 1.0));
        assert_eq!(outcome.is_ok(), device.is_cuda());
        assert_refused(outcome.and_then(|_| shift.sync()), &["out of bounds"]);
        shift.sync()
    });
}

#[test]
fn an_error_of_the_compiler_comes_from_the_first_call() {
    let broken = Op::new(kernel("broken", |_: SliceMut<f32>| break_loop()));
    on_every_device(|device| {
        let x = counting(1, 1, device)?;
        assert_refused(broken.apply_in_place(&x, grid(&x), ()), &["cannot apply `broken`", "loop"]);
        Ok(())
    });
}
