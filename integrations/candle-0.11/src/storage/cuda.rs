//! Tensors on a GPU.

use std::ops::Range;

use candle_core::{CudaStorage, Result};
use warpfold::{Arg, Device, Slice, SliceMut};

use super::{Place, Storage, beyond_the_storage};
use crate::element::Element;

impl Storage for CudaStorage {
    fn place(&self) -> Place {
        Place::Cuda(self.device.id())
    }

    fn open(&self) -> std::result::Result<Device, warpfold::Error> {
        let stream = self.device.cuda_stream();
        // `Device::new_cuda` uses another stream on each thread. The legacy stream is ordered with all of those.
        let is_per_thread = stream.cu_stream() == stream.context().per_thread_stream().cu_stream();
        Device::from_cuda(if is_per_thread { stream.context().default_stream() } else { stream })
    }

    fn zeros<T: Element>(&self, len: usize) -> Result<Self> {
        Ok(Self::wrap_cuda_slice(self.device.alloc_zeros::<T>(len)?, self.device.clone()))
    }

    fn read<T: Element>(&self, range: Range<usize>) -> Result<impl Arg<Slice<T>>> {
        self.as_cuda_slice::<T>()?.try_slice(range).ok_or_else(beyond_the_storage)
    }

    fn write<T: Element>(&mut self, range: Range<usize>) -> Result<impl Arg<SliceMut<T>>> {
        self.as_cuda_slice_mut::<T>()?.try_slice_mut(range).ok_or_else(beyond_the_storage)
    }
}
