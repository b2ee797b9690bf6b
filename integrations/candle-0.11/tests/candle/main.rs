//! Operations on real candle tensors: on the CPU, and with the `cuda` feature on a GPU too.

mod copies;
mod errors;
#[cfg(feature = "cuda")]
mod gpu;
mod gradients;
mod results;

use candle_core::{DType, Device, Result, Tensor};
use warpfold::prelude::*;

#[kernel]
fn shift(out: SliceMut<f32>, x: Slice<f32>, by: Val<f32>) {
    let i = global_index();
    if i < out.len() {
        out[i] = x[i] + by;
    }
}

#[kernel]
fn multiply_add(out: SliceMut<f32>, a: Slice<f32>, b: Slice<f32>, c: Slice<f32>) {
    let i = global_index();
    if i < out.len() {
        out[i] = a[i] * b[i] + c[i];
    }
}

/// `out += x`, whatever the layouts.
#[kernel]
fn accumulate(out: ViewMut<f32, 2, Strided>, x: View<f32, 2, Strided>) {
    let i = global_index_u32();
    if i < out.len() {
        let at = out.cartesian(i);
        out[at] += x[at];
    }
}

/// A GPU comes twice, since candle's two ways to open one use different kinds of stream.
#[track_caller]
fn on_every_device(test: impl Fn(&Device) -> Result<()>) {
    let gpus =
        [Device::new_cuda, Device::new_cuda_with_stream].into_iter().filter(|_| cfg!(feature = "cuda"));
    for device in [Device::Cpu].into_iter().chain(gpus.map(|open| open(0).unwrap())) {
        println!("on {device:?}");
        test(&device).unwrap_or_else(|error| panic!("{error}"));
    }
}

/// 0, 1, 2 and so on, as a matrix.
fn counting(rows: usize, columns: usize, device: &Device) -> Result<Tensor> {
    Tensor::arange(0.0f32, (rows * columns) as f32, device)?.reshape((rows, columns))
}

fn grid(tensor: &Tensor) -> Grid {
    Grid::covering(tensor.elem_count())
}

fn on_host(tensor: &Tensor) -> Result<Tensor> {
    tensor.to_device(&Device::Cpu)
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    on_host(tensor)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, parts: &[&str]) {
    let text = outcome.err().expect("this must fail").to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "one of {parts:?} is missing from:\n{text}");
}
