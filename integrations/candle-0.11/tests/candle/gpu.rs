//! What only a GPU's tensors have.

use candle_core::Device;
use warpfold_candle_0_11::Op;

use crate::{assert_refused, counting, grid, multiply_add, on_every_device, shift, values};

#[test]
fn operations_are_in_order_with_candles_own_kernels() {
    let shift = Op::new(shift()).defer_faults();
    on_every_device(|device| {
        let x = counting(1, 3, device)?.affine(2.0, 0.0)?;
        let y = shift.apply(3, grid(&x), (&x, 1.0))?.affine(10.0, 0.0)?;
        assert_eq!(values(&y)?, [10.0, 30.0, 50.0]);
        shift.sync()
    });
}

#[test]
fn tensors_of_two_devices_are_refused() {
    let [near, far] =
        [Device::Cpu, Device::new_cuda(0).unwrap()].map(|device| counting(1, 1, &device).unwrap());
    let outcome = Op::new(multiply_add()).apply(1, grid(&near), (&near, &far, &near));
    assert_refused(outcome, &["`multiply_add`", "device mismatch"]);
}
