//! Borrowed ranges of buffers.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::panic::Location;

use warpfold_dsl::DeviceType;
use warpfold_dsl::internal::Layout;
use warpfold_ir::BASE_ALIGN;

use crate::backend::allocation_error;
use crate::device::likeness::bytes_to_fill;
use crate::device::region::Region;
use crate::{Buffer, Error, ErrorKind};

/// A range of a [`Buffer`] or of [`Pinned`](crate::Pinned) memory, as `&[T]` is of a `Vec`.
///
/// Any range can be copied, and a launch takes any for a `Slice`. The first launch with one that doesn't start on a
/// multiple of 16 bytes compiles another version of the kernel. An exported kernel refuses it.
#[derive(Clone, Copy)]
pub struct BufferView<'a, T> {
    pub(crate) region: Region<'a>,
    len: usize,
    /// The bytes of one element on the device.
    stride: usize,
    buffer: PhantomData<&'a Buffer<T>>,
}

/// As [`BufferView`], but exclusive, as `&mut [T]` is. A launch takes it, or `&mut` of it, for a
/// `SliceMut`.
pub struct BufferViewMut<'a, T>(pub(crate) BufferView<'a, T>);

impl<'a, T: DeviceType> BufferView<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A range of this range.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            let message = format!("{start}..{end} is not a range within {} elements", self.len);
            return Err(Error::new(ErrorKind::InvalidInput, message).at(Location::caller()));
        }
        let (start, len, stride) = (start as usize, (end - start) as usize, self.stride);
        let region =
            Region { offset: self.region.offset + start * stride, bytes: len * stride, ..self.region };
        Ok(Self { region, len, ..*self })
    }

    /// The same bytes as elements of another type. Last bytes that don't fill one are left out.
    ///
    /// It is an error if either type has padding or bits that are no value, or if the range starts off `U`'s alignment.
    #[track_caller]
    pub fn reinterpret<U: DeviceType>(&self) -> Result<BufferView<'a, U>, Error> {
        let at = Location::caller();
        if let Some((message, help)) = Layout::refusal_of_elements::<T, U>() {
            return Err(Error::new(ErrorKind::InvalidInput, message).help(help).at(at));
        }
        let stride = U::layout().size() as usize;
        let len = self.region.bytes / stride;
        if len > 0 {
            expect_aligned::<U>(self.region.address()).map_err(|error| error.at(at))?;
        }
        Ok(BufferView {
            region: Region { bytes: len * stride, ..self.region },
            len,
            stride,
            buffer: PhantomData,
        })
    }

    /// Copies the elements out, and waits as [`Buffer::to_vec`] does.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        let mut items = room_for(self.len)?;
        items.resize(self.len, T::from_words(&mut || 0));
        self.fill(&mut items, Region::download)?;
        Ok(items)
    }

    /// Copies the elements into `items`, as [`Buffer::copy_to`] does.
    #[track_caller]
    pub fn copy_to(&self, items: &mut [T]) -> Result<(), Error> {
        if items.len() != self.len {
            let message = format!("cannot copy {} elements into a slice of {}", self.len, items.len());
            return Err(Error::invalid_input(message));
        }
        self.fill(items, Region::download)
    }

    /// Copies the elements into `items`, which has its length. It waits only for its writers.
    pub(crate) fn read_into(&self, items: &mut [T]) -> Result<(), Error> {
        self.fill(items, Region::read)
    }

    /// `fetch` copies a region's bytes to the host.
    fn fill(
        &self,
        items: &mut [T],
        fetch: fn(Region<'a>, &mut [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if let Some(bytes) = bytes_to_fill(items) {
            return fetch(self.region, bytes);
        }
        let (layout, mut bytes) = (T::layout(), staging(self.region.bytes as u128)?);
        fetch(self.region, &mut bytes)?;
        let elements = bytes.chunks_exact(self.stride.max(1));
        items.iter_mut().zip(elements).for_each(|(item, bytes)| *item = layout.read(bytes));
        Ok(())
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }
}

impl<'a, T: DeviceType> BufferViewMut<'a, T> {
    /// `view` must come from an exclusive borrow that lasts as long.
    pub(crate) fn exclusive(view: BufferView<'a, T>) -> Self {
        Self(view)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// A range of this range, to read.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BufferView<'_, T>, Error> {
        self.0.slice(range)
    }

    /// A range of this range, to write.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferViewMut<'_, T>, Error> {
        self.0.slice(range).map(BufferViewMut)
    }

    /// As [`BufferView::reinterpret`].
    #[track_caller]
    pub fn reinterpret<U: DeviceType>(&self) -> Result<BufferView<'_, U>, Error> {
        self.0.reinterpret()
    }

    /// As [`BufferView::reinterpret`], to write.
    #[track_caller]
    pub fn reinterpret_mut<U: DeviceType>(&mut self) -> Result<BufferViewMut<'_, U>, Error> {
        self.0.reinterpret().map(BufferViewMut)
    }

    /// The elements before `middle`, and the rest.
    #[track_caller]
    pub fn split_at(self, middle: usize) -> Result<(Self, Self), Error> {
        Ok((Self(self.0.slice(..middle)?), Self(self.0.slice(middle..)?)))
    }

    /// Replaces every element, after the launches so far. `items` must have the view's length.
    #[track_caller]
    pub fn copy_from(&mut self, items: &[T]) -> Result<(), Error> {
        self.expect_len(items.len())?;
        let region = self.0.region;
        // SAFETY: the view is exclusive.
        unsafe {
            if region.memory.is_on_host() && T::as_bytes(items).is_none() {
                region.on_host_mut().map(|bytes| Layout::write_all(items, bytes))
            } else {
                region.write(&device_bytes(items)?)
            }
        }
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.0.region
    }

    #[track_caller]
    pub(crate) fn expect_len(&self, len: usize) -> Result<(), Error> {
        if len == self.len() {
            return Ok(());
        }
        let message = format!("cannot copy {len} elements into a buffer of {}", self.len());
        Err(Error::new(ErrorKind::InvalidInput, message).at(Location::caller()))
    }
}

/// `items` in the device's layout.
pub(crate) fn device_bytes<T: DeviceType>(items: &[T]) -> Result<Cow<'_, [u8]>, Error> {
    if let Some(bytes) = T::as_bytes(items) {
        return Ok(bytes.into());
    }
    let mut bytes = staging(items.len() as u128 * u128::from(T::layout().size()))?;
    Layout::write_all(items, &mut bytes);
    Ok(bytes.into())
}

/// An empty vector that can hold `len` items.
pub(crate) fn room_for<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| host_error(len as u128 * size_of::<T>() as u128))?;
    Ok(items)
}

/// Room on the host for elements in the device's layout.
fn staging(bytes: u128) -> Result<Vec<u8>, Error> {
    let room = usize::try_from(bytes).ok().and_then(|bytes| bytemuck::try_zeroed_vec(bytes).ok());
    room.ok_or_else(|| host_error(bytes))
}

fn host_error(bytes: u128) -> Error {
    allocation_error(bytes, "the host has too little memory for the copy")
}

/// Refuses an address that a `T` cannot lie at.
pub(crate) fn expect_aligned<T: DeviceType>(address: u64) -> Result<(), Error> {
    // Each launch asks, and a layout may allocate.
    if address.is_multiple_of(BASE_ALIGN.into()) {
        return Ok(());
    }
    let align = T::layout().align();
    let excess = address % u64::from(align);
    if excess == 0 {
        return Ok(());
    }
    let name = std::any::type_name::<T>();
    let message =
        format!("the view starts {excess} bytes past a multiple of {align}, the alignment of `{name}`");
    Err(Error::new(ErrorKind::InvalidInput, message))
}

/// Refuses a type whose bytes on the device are not a value of it on the host.
pub(crate) fn expect_plain<T: DeviceType>(purpose: &str) -> Result<(), Error> {
    if T::as_bytes_mut(&mut []).is_some() {
        return Ok(());
    }
    let message = format!(
        "{purpose} cannot hold `{}`, which the host may lay out differently from the device",
        std::any::type_name::<T>()
    );
    Err(Error::new(ErrorKind::Unsupported, message)
        .help("use numbers, or arrays, vectors or `repr(C)` structs of them with no padding"))
}

impl<'a, T: DeviceType> From<&'a Buffer<T>> for BufferView<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        let Buffer { device, memory, stride, .. } = buffer;
        Self {
            region: Region { device, memory, offset: 0, bytes: buffer.len() * stride },
            len: buffer.len(),
            stride: *stride,
            buffer: PhantomData,
        }
    }
}

impl<'a, T: DeviceType> From<&'a BufferViewMut<'_, T>> for BufferView<'a, T> {
    fn from(view: &'a BufferViewMut<'_, T>) -> Self {
        view.0
    }
}

impl<'a, T: DeviceType> From<&'a mut Buffer<T>> for BufferViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self((&*buffer).into())
    }
}

impl<'a, T: DeviceType> From<&'a mut BufferViewMut<'_, T>> for BufferViewMut<'a, T> {
    fn from(view: &'a mut BufferViewMut<'_, T>) -> Self {
        Self(view.0)
    }
}

impl<T> fmt::Debug for BufferView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.region.offset.checked_div(self.stride).unwrap_or(0);
        f.debug_struct("BufferView")
            .field("device", self.region.device)
            .field("range", &(start..start + self.len))
            .finish()
    }
}

impl<T> fmt::Debug for BufferViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BufferViewMut").field(&self.0).finish()
    }
}
