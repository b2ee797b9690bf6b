//! The operation that a user makes and applies.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use candle_core::{Error, Result, Shape, Tensor};
use warpfold::{Grid, Kernel, Options};

use crate::call::{Backward, Call};
use crate::code::Code;
use crate::signature::OpSignature;

/// A kernel as an operation on tensors. It writes its first parameter, and reads the others.
///
/// It is compiled when it is first applied on a device, so make it once and keep it. Clones share the code.
pub struct Op<S: OpSignature> {
    code: Arc<Code<S>>,
    backward: Option<Arc<Backward<S>>>,
    waits: bool,
}

impl<S: OpSignature> Op<S> {
    /// With the default options.
    pub fn new(kernel: Kernel<S>) -> Self {
        Self::with_options(kernel, Options::new())
    }

    /// With these options for each compile.
    pub fn with_options(kernel: Kernel<S>, options: Options) -> Self {
        Self { code: Arc::new(Code::new(kernel, options)), backward: None, waits: true }
    }

    /// Gives it a backward pass. That takes the inputs, the output and the output's gradient. It returns a gradient
    /// for each tensor among the inputs, or `None` for one that has none.
    #[must_use]
    pub fn backward(
        self,
        pass: impl Fn(S::Inputs<'_>, &Tensor, &Tensor) -> Result<Vec<Option<Tensor>>> + Send + Sync + 'static,
    ) -> Self {
        Self { backward: Some(Arc::new(pass)), ..self }
    }

    /// On a GPU, its calls then return without waiting, as candle's own do, and leave faults for [`sync`](Self::sync).
    /// From a fault until then, its outputs are unspecified.
    #[must_use]
    pub fn defer_faults(self) -> Self {
        Self { waits: false, ..self }
    }

    /// Waits for its calls so far, and returns a fault that they have [deferred](Self::defer_faults), once.
    pub fn sync(&self) -> Result<()> {
        self.code.sync().map_err(Error::msg)
    }

    /// Runs the kernel into a new tensor of this shape, which starts as zeros. One to three inputs are tensors, all
    /// of one device.
    #[track_caller]
    pub fn apply(&self, shape: impl Into<Shape>, grid: Grid, inputs: S::Inputs<'_>) -> Result<Tensor> {
        self.run(shape.into(), grid, inputs, |call, tensors| match *tensors {
            [a] => a.apply_op1(call),
            [a, b] => a.apply_op2(b, call),
            [a, b, c] => a.apply_op3(b, c, call),
            _ => Err(Error::Msg(format!(
                "it has {} tensors as inputs, but candle takes 1 to 3",
                tensors.len()
            ))),
        })
    }

    /// Runs the kernel on `output`'s own storage. Up to two inputs are tensors, which must not share that storage.
    /// As with candle's own operations in place, no gradient is recorded.
    #[track_caller]
    pub fn apply_in_place(&self, output: &Tensor, grid: Grid, inputs: S::Inputs<'_>) -> Result<()> {
        self.run(output.shape().clone(), grid, inputs, |call, tensors| match *tensors {
            [] => output.inplace_op1(&call),
            [a] => output.inplace_op2(a, &call),
            [a, b] => output.inplace_op3(a, b, &call),
            _ => Err(Error::Msg(format!(
                "it has {} tensors as inputs, but in place candle takes 2",
                tensors.len()
            ))),
        })
    }

    /// Names the kernel and the user's line in any error.
    #[track_caller]
    fn run<T>(
        &self,
        shape: Shape,
        grid: Grid,
        inputs: S::Inputs<'_>,
        hand_over: impl FnOnce(Call<S>, &[&Tensor]) -> Result<T>,
    ) -> Result<T> {
        let (Self { code, backward, waits }, mut tensors, at) =
            (self.clone(), Vec::new(), Location::caller());
        let call = Call { code, backward, waits, kept: S::keep(inputs, &mut tensors), shape, grid, at };
        let name = self.code.kernel.name();
        hand_over(call, &tensors).map_err(|error| error.context(format!("cannot apply `{name}` at {at}")))
    }
}

impl<S: OpSignature> Clone for Op<S> {
    fn clone(&self) -> Self {
        Self { code: self.code.clone(), backward: self.backward.clone(), waits: self.waits }
    }
}

impl<S: OpSignature> fmt::Debug for Op<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Op").field(&self.code.kernel.name()).finish()
    }
}
