//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::panic::Location;
use std::sync::Arc;

use warpfold_dsl::DeviceType;

use crate::backend::{Memory, allocation_error};
use crate::device::view::device_bytes;
use crate::{BufferView, BufferViewMut, Device, Error};

/// An array in a device's memory. A launch takes `&buffer` for a `Slice` and `&mut buffer` for a
/// `SliceMut`.
///
/// Work that uses it takes effect in the order of the calls, even on different streams. It may be
/// dropped while such work is pending.
///
/// ```
/// # use warpfold::prelude::*;
/// let mut items = Device::auto()?.zeros::<f32>(4)?;
/// let (_, mut tail) = items.split_at_mut(2)?;
/// tail.copy_from(&[1.0, 2.0])?;
/// assert_eq!(items.to_vec()?, [0.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct Buffer<T> {
    pub(crate) device: Device,
    pub(crate) memory: Arc<Memory>,
    /// The bytes of one element on the device.
    pub(crate) stride: usize,
    len: usize,
    /// Tells a pool of scratch memory that the memory is in use.
    _lease: Option<Arc<()>>,
    element: PhantomData<T>,
}

impl<T: DeviceType> Buffer<T> {
    #[track_caller]
    pub(crate) fn zeroed(device: &Device, len: usize, pinned: bool) -> Result<Self, Error> {
        let at = Location::caller();
        Self::allocate(device, len, pinned).map_err(|error| error.at(at))
    }

    fn allocate(device: &Device, len: usize, pinned: bool) -> Result<Self, Error> {
        let stride = T::layout().size() as usize;
        let bytes = len.checked_mul(stride).ok_or_else(|| {
            allocation_error(len as u128 * stride as u128, "that is over the limit of 64-bit addresses")
        })?;
        Ok(Self::new(device, device.backend().allocate(bytes, pinned)?, len))
    }

    /// The caller adds the user's line to an error.
    pub(crate) fn holding(device: &Device, items: &[T]) -> Result<Self, Error> {
        let Some(gpu) = device.gpu_backend() else {
            let mut buffer = Self::allocate(device, items.len(), false)?;
            return buffer.copy_from(items).map(|()| buffer);
        };
        Ok(Self::new(device, Memory::Gpu(gpu.upload(&device_bytes(items)?)?), items.len()))
    }

    /// `memory` has room for `len` elements, and no other buffer has it while `lease` lives.
    pub(crate) fn leased(device: &Device, memory: Arc<Memory>, len: usize, lease: Arc<()>) -> Self {
        Self { _lease: Some(lease), ..Self::new(device, memory, len) }
    }

    fn new(device: &Device, memory: impl Into<Arc<Memory>>, len: usize) -> Self {
        let stride = T::layout().size() as usize;
        Self {
            device: device.clone(),
            memory: memory.into(),
            stride,
            len,
            _lease: None,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Copies the elements out. This is a wait of the device's own stream and of each other that has
    /// written the buffer, so it returns their faults.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        BufferView::from(self).to_vec()
    }

    /// As [`to_vec`](Self::to_vec), into `items`, which must have the buffer's length. After a fault or a failure of the
    /// driver, it holds valid but unspecified values.
    #[doc(alias = "download")]
    #[track_caller]
    pub fn copy_to(&self, items: &mut [T]) -> Result<(), Error> {
        BufferView::from(self).copy_to(items)
    }

    /// Replaces every element, after the launches so far. `items` must have the buffer's length.
    #[track_caller]
    pub fn copy_from(&mut self, items: &[T]) -> Result<(), Error> {
        BufferViewMut::from(self).copy_from(items)
    }

    /// A range of the elements, to read.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BufferView<'_, T>, Error> {
        BufferView::from(self).slice(range)
    }

    /// A range of the elements, to write.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferViewMut<'_, T>, Error> {
        self.slice(range).map(BufferViewMut::exclusive)
    }

    /// The same bytes as elements of another type, to read; see [`BufferView::reinterpret`].
    #[track_caller]
    pub fn reinterpret<U: DeviceType>(&self) -> Result<BufferView<'_, U>, Error> {
        BufferView::from(self).reinterpret()
    }

    /// The same bytes as elements of another type, to write.
    #[track_caller]
    pub fn reinterpret_mut<U: DeviceType>(&mut self) -> Result<BufferViewMut<'_, U>, Error> {
        self.reinterpret().map(BufferViewMut::exclusive)
    }

    /// The elements before `middle`, and the rest.
    #[track_caller]
    pub fn split_at_mut(
        &mut self,
        middle: usize,
    ) -> Result<(BufferViewMut<'_, T>, BufferViewMut<'_, T>), Error> {
        BufferViewMut::from(self).split_at(middle)
    }
}

/// The bytes of a `T` in a buffer or a shared array. For an enum or a struct, that may differ from `size_of`.
///
/// ```
/// assert_eq!(warpfold::size_on_device::<(u8, u32, u8)>(), 12);
/// ```
pub fn size_on_device<T: DeviceType>() -> usize {
    T::layout().size() as usize
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("device", &self.device).field("len", &self.len).finish()
    }
}
