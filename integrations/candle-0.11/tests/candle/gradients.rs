//! Backward passes, under candle's own differentiation.

use candle_core::{Device, Result, Var};
use warpfold::prelude::{Grid, Slice, SliceMut, Val, kernel, thread_idx};
use warpfold_candle_0_11::Op;

use crate::{assert_refused, grid, multiply_add, shift, values};

#[test]
fn a_backward_pass_may_be_a_kernel_and_sees_the_scalars() -> Result<()> {
    let scale = Op::new(kernel("scale", |out: SliceMut<f32>, by: Val<f32>, x: Slice<f32>| {
        out.set(thread_idx().x, by * x.get(thread_idx().x));
    }));
    let (again, grid) = (scale.clone(), Grid::new(1, 2));
    let scale = scale.backward(move |(by, x), _, gradient| {
        Ok(vec![Some(again.apply(x.shape(), grid, (by, &gradient.contiguous()?))?)])
    });
    let x = Var::new(&[1.0f32, 2.0], &Device::Cpu)?;
    let gradients = scale.apply(2, grid, (3.0, &x))?.sqr()?.sum_all()?.backward()?;
    assert_eq!(values(gradients.get(&x).unwrap())?, [18.0, 36.0]);
    Ok(())
}

#[test]
fn each_tensor_gets_its_own_gradient() -> Result<()> {
    let multiply_add = Op::new(multiply_add())
        .backward(|(a, b, _), _, gradient| Ok(vec![Some((gradient * b)?), Some((gradient * a)?), None]));
    let [a, b, c] = [2.0f32, 5.0, 7.0].map(|value| Var::new(&[value], &Device::Cpu).unwrap());
    let gradients = multiply_add.apply(1, grid(&a), (&a, &b, &c))?.backward()?;
    let found = [&a, &b, &c].map(|it| gradients.get(it).map(|gradient| values(gradient).unwrap()));
    assert_eq!(found, [Some(vec![5.0]), Some(vec![2.0]), None]);
    Ok(())
}

#[test]
fn a_missing_or_short_backward_pass_is_an_error() -> Result<()> {
    let (shift, x) = (Op::new(shift()), Var::new(&[1.0f32], &Device::Cpu)?);
    let outcome = shift.apply(1, grid(&x), (&x, 1.0))?.backward();
    assert_refused(outcome, &["cannot differentiate `shift`", "gradients.rs:", "Op::backward"]);
    let outcome = shift.backward(|_, _, _| Ok(Vec::new())).apply(1, grid(&x), (&x, 1.0))?.backward();
    assert_refused(outcome, &["0 gradients for 1 tensors"]);
    Ok(())
}
