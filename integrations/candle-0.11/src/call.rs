//! One application of a kernel, as candle's traits want it.

use std::panic::Location;
use std::sync::Arc;

#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::{CpuStorage, CustomOp1, CustomOp2, CustomOp3, InplaceOp1, InplaceOp2, InplaceOp3};
use candle_core::{Error, Layout, Result, Shape, Tensor};
use warpfold::Grid;

use crate::code::Code;
use crate::parameter::Output;
use crate::signature::OpSignature;
use crate::storage::Storage;

pub type Backward<S> =
    dyn Fn(<S as OpSignature>::Inputs<'_>, &Tensor, &Tensor) -> Result<Vec<Option<Tensor>>> + Send + Sync;

pub struct Call<S: OpSignature> {
    pub code: Arc<Code<S>>,
    pub backward: Option<Arc<Backward<S>>>,
    pub waits: bool,
    pub kept: S::Kept,
    /// The output's.
    pub shape: Shape,
    pub grid: Grid,
    pub at: &'static Location<'static>,
}

impl<S: OpSignature> Call<S> {
    fn make<M: Storage>(&self, tensors: &[(&M, &Layout)]) -> Result<(M, Shape)> {
        type Element<S> = <<S as OpSignature>::First as Output>::Element;
        // candle multiplies the lengths unchecked, and those after an empty axis too.
        let mut lengths = self.shape.dims().iter().filter(|&&len| len > 0);
        if lengths.try_fold(size_of::<Element<S>>(), |bytes, &len| bytes.checked_mul(len)).is_none() {
            return Err(Error::Msg(format!("there is no room for the shape {:?}", self.shape)));
        }
        let mut output = tensors[0].0.zeros::<Element<S>>(self.shape.elem_count())?;
        self.fill(&mut output, &Layout::contiguous(&self.shape), tensors)?;
        Ok((output, self.shape.clone()))
    }

    fn fill<M: Storage>(&self, output: &mut M, layout: &Layout, tensors: &[(&M, &Layout)]) -> Result<()> {
        let convert = |error: warpfold::Error| Error::Msg(error.to_string());
        let (device, compiled) = self.code.beside(output).map_err(convert)?;
        compiled.launch(self.grid, S::pass(output, layout, self.kept, tensors)?).map_err(convert)?;
        if self.waits { device.sync().map_err(convert) } else { Ok(()) }
    }

    fn gradients<const N: usize>(
        &self,
        tensors: [&Tensor; N],
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<[Option<Tensor>; N]> {
        let refuse = |problem: &str| {
            let name = self.code.kernel.name();
            Error::Msg(format!("cannot differentiate `{name}`, applied at {}: {problem}", self.at)).bt()
        };
        let backward = self.backward.as_ref().ok_or_else(|| refuse("give it a pass with `Op::backward`"))?;
        backward(S::restore(self.kept, &tensors), output, gradient)?.try_into().map_err(|given: Vec<_>| {
            refuse(&format!("its backward pass gives {} gradients for {N} tensors", given.len()))
        })
    }
}

/// candle has a trait for each number of tensors, and a method for each kind of device.
macro_rules! operations {
    ($($custom:ident $in_place:ident: $gradients:ty, $first:ident $(, $storage:ident $layout:ident)*;)*) => {$(
        impl<S: OpSignature> $custom for Call<S> {
            fn name(&self) -> &'static str {
                "warpfold"
            }

            fn cpu_fwd(
                &self, $first: &CpuStorage, layout: &Layout, $($storage: &CpuStorage, $layout: &Layout),*
            ) -> Result<(CpuStorage, Shape)> {
                self.make(&[($first, layout), $(($storage, $layout)),*])
            }

            #[cfg(feature = "cuda")]
            fn cuda_fwd(
                &self, $first: &CudaStorage, layout: &Layout, $($storage: &CudaStorage, $layout: &Layout),*
            ) -> Result<(CudaStorage, Shape)> {
                self.make(&[($first, layout), $(($storage, $layout)),*])
            }

            #[allow(clippy::double_parens, reason = "one gradient is no tuple")]
            fn bwd(
                &self, $first: &Tensor, $($storage: &Tensor,)* output: &Tensor, gradient: &Tensor
            ) -> Result<$gradients> {
                let [$first, $($storage),*] = self.gradients([$first, $($storage),*], output, gradient)?;
                Ok(($first $(, $storage)*))
            }
        }

        impl<S: OpSignature> $in_place for Call<S> {
            fn name(&self) -> &'static str {
                "warpfold"
            }

            fn cpu_fwd(
                &self, output: &mut CpuStorage, layout: &Layout, $($storage: &CpuStorage, $layout: &Layout),*
            ) -> Result<()> {
                self.fill(output, layout, &[$(($storage, $layout)),*])
            }

            #[cfg(feature = "cuda")]
            fn cuda_fwd(
                &self, output: &mut CudaStorage, layout: &Layout, $($storage: &CudaStorage, $layout: &Layout),*
            ) -> Result<()> {
                self.fill(output, layout, &[$(($storage, $layout)),*])
            }
        }
    )*};
}

operations! {
    CustomOp1 InplaceOp1: Option<Tensor>, a;
    CustomOp2 InplaceOp2: (Option<Tensor>, Option<Tensor>), a, b b_layout;
    CustomOp3 InplaceOp3: (Option<Tensor>, Option<Tensor>, Option<Tensor>), a, b b_layout, c c_layout;
}
