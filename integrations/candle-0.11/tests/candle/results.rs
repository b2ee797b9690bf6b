//! Results, against candle's own operations.

use candle_core::{Result, Tensor};
use warpfold::prelude::*;
use warpfold_candle_0_11::{Element, Op};

use crate::{accumulate, counting, grid, multiply_add, on_every_device, on_host, shift, values};

#[test]
fn one_input_at_any_offset() {
    let shift = Op::new(shift());
    on_every_device(|device| {
        for start in 0..3 {
            let x = counting(5, 3, device)?.narrow(0, start, 2)?;
            let y = shift.apply(x.shape(), grid(&x), (&x, 0.5))?;
            assert!(y.device().same_device(device) && y.dims() == [2, 3]);
            assert_eq!(values(&y)?, values(&(on_host(&x)? + 0.5)?)?);
        }
        Ok(())
    });
}

#[test]
fn three_inputs_may_share_their_storage() {
    let multiply_add = Op::new(multiply_add());
    on_every_device(|device| {
        let all = counting(2, 4, device)?;
        let (a, b) = (all.get(0)?, all.get(1)?);
        assert_eq!(values(&multiply_add.apply(4, grid(&a), (&a, &b, &a))?)?, [0.0, 6.0, 14.0, 24.0]);
        Ok(())
    });
}

#[kernel]
fn product(out: ViewMut<f32, 2>, a: View<f32, 2>, b: View<f32, 2, ColumnMajor>) {
    let i = global_index_u32();
    if i < out.len() {
        let [row, column] = out.cartesian(i);
        for k in 0..a.shape()[1] {
            out[[row, column]] += a[[row, k]] * b[[k, column]];
        }
    }
}

#[test]
fn two_inputs_give_another_shape_which_starts_as_zeros() {
    let product = Op::new(product());
    on_every_device(|device| {
        let (a, b) = (counting(2, 3, device)?, counting(4, 3, device)?.t()?);
        let c = product.apply((2, 4), Grid::covering(8), (&a, &b))?;
        assert_eq!(c.to_vec2::<f32>()?, on_host(&a)?.matmul(&on_host(&b)?)?.to_vec2::<f32>()?);
        Ok(())
    });
}

#[test]
fn a_strided_view_takes_every_layout() {
    let copy = Op::new(accumulate());
    on_every_device(|device| {
        let x = counting(4, 5, device)?;
        for x in [x.t()?, x.narrow(1, 1, 3)?, x.get(2)?.broadcast_as((3, 5))?, x.narrow(0, 4, 0)?] {
            let y = copy.apply(x.shape(), grid(&x), (&x,))?;
            assert_eq!((y.dims(), values(&y)?), (x.dims(), values(&x)?));
        }
        Ok(())
    });
}

#[kernel]
fn negate(x: SliceMut<f32>) {
    x[thread_idx().x] = -x[thread_idx().x];
}

#[kernel]
fn blend(out: SliceMut<f32>, a: Slice<f32>, weight: Val<f32>, b: Slice<f32>, staged: DynamicShared<f32>) {
    let i = thread_idx().x;
    staged[i] = a[i];
    barrier();
    out[i] += weight * staged[1 - i] + b[i];
}

#[test]
fn in_place_changes_only_the_tensors_own_elements() {
    let (negate, accumulate, blend) = (Op::new(negate()), Op::new(accumulate()), Op::new(blend()));
    on_every_device(|device| {
        let (x, other) = (counting(3, 2, device)?, counting(3, 2, device)?);
        negate.apply_in_place(&x.get(1)?, Grid::new(1, 2), ())?;
        assert_eq!(values(&x)?, [0.0, 1.0, -2.0, -3.0, 4.0, 5.0]);
        accumulate.apply_in_place(&x.narrow(1, 1, 1)?, Grid::covering(3), (&other.narrow(1, 0, 1)?,))?;
        assert_eq!(values(&x)?, [0.0, 1.0, -2.0, -1.0, 4.0, 9.0]);
        blend.apply_in_place(
            &x.get(0)?,
            Grid::new(1, 2),
            (&other.get(1)?, 10.0, &other.get(2)?, SharedLen(2)),
        )?;
        assert_eq!(values(&x)?, [34.0, 26.0, -2.0, -1.0, 4.0, 9.0]);
        Ok(())
    });
}

/// It squares, and then takes the elements that a tensor of another type names.
fn gathers_squares<T: Element + Number>() {
    let squares = Op::new(kernel("squares", |out: SliceMut<T>, x: Slice<T>, indices: Slice<u32>| {
        let (i, square) = (thread_idx().x, |x: Val<T>| x * x);
        out.set(i, square(x.get(indices.get(i))));
    }));
    on_every_device(|device| -> Result<()> {
        let x = Tensor::new(&[2.0, 3.0, 11.0].map(<T as candle_core::WithDType>::from_f64), device)?;
        let y = squares.apply(2, Grid::new(1, 2), (&x, &Tensor::new(&[2u32, 0], device)?))?;
        assert_eq!((y.dtype(), values(&y)?), (x.dtype(), vec![121.0, 4.0]));
        Ok(())
    });
}

#[test]
fn every_element_type() {
    gathers_squares::<f16>();
    gathers_squares::<bf16>();
    gathers_squares::<f32>();
    gathers_squares::<f64>();
    gathers_squares::<u8>();
    gathers_squares::<u32>();
    gathers_squares::<i16>();
    gathers_squares::<i32>();
    gathers_squares::<i64>();
}

#[test]
fn threads_share_an_operation() {
    on_every_device(|device| {
        let (shift, x) = (Op::new(shift()), counting(1, 2, device)?);
        std::thread::scope(|scope| {
            for by in [1.0, 2.0, 3.0] {
                let (shift, x) = (&shift, &x);
                let shifted = move || values(&shift.apply(2, grid(x), (x, by as f32))?);
                scope.spawn(move || assert_eq!(shifted().unwrap(), [by, by + 1.0]));
            }
        });
        Ok(())
    });
}
