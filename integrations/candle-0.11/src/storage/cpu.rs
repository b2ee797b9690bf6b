//! Tensors in the host's memory.

use std::ops::Range;

use candle_core::{CpuStorage, Error, Result};
use warpfold::{Arg, Device, Slice, SliceMut};

use super::{Place, Storage, beyond_the_storage};
use crate::element::Element;

impl Storage for CpuStorage {
    fn place(&self) -> Place {
        Place::Cpu
    }

    fn open(&self) -> std::result::Result<Device, warpfold::Error> {
        Ok(Device::cpu())
    }

    fn zeros<T: Element>(&self, len: usize) -> Result<Self> {
        let mut items = Vec::new();
        items
            .try_reserve_exact(len)
            .map_err(|_| Error::Msg(format!("there is no room for {len} elements")))?;
        items.resize(len, T::from_f64(0.0));
        Ok(T::to_cpu_storage_owned(items))
    }

    fn read<T: Element>(&self, range: Range<usize>) -> Result<impl Arg<Slice<T>>> {
        T::cpu_storage_as_slice(self)?.get(range).ok_or_else(beyond_the_storage)
    }

    fn write<T: Element>(&mut self, range: Range<usize>) -> Result<impl Arg<SliceMut<T>>> {
        T::items_mut(self).and_then(|items| items.get_mut(range)).ok_or_else(beyond_the_storage)
    }
}
