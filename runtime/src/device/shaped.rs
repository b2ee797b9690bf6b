//! Buffers as N-dimensional views.

use std::marker::PhantomData;

use warpfold_dsl::{
    ColumnMajor, DeviceType, Order, RowMajor, Slice, SliceMut, Strided, View, ViewIndex, ViewMut,
};

use crate::device::args::Args;
use crate::{Arg, Error, ErrorKind};

/// A borrowed buffer with a shape: what a launch passes for a `View` (`&buffer`) or a `ViewMut`
/// (`&mut buffer`). Whatever can stand for a slice, such as `&vec`, can stand for the buffer. The launch checks that it fits the buffer and the view's index type.
///
/// ```
/// # use warpfold::prelude::*;
/// let diagonal = kernel("diagonal", |matrix: ViewMut<u32, 2>| matrix.set([thread_idx().x; 2], 1));
/// let device = Device::checker();
/// let mut items = device.zeros(6)?;
/// let matrix = Shaped::row_major(&mut items, [2, 3]);
/// device.compile(&diagonal, &Options::new())?.launch(Grid::new(1, 2), (matrix,))?;
/// assert_eq!(items.to_vec()?, [1, 0, 0, 0, 1, 0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Shaped<B, const N: usize, O> {
    buffer: B,
    shape: [usize; N],
    strides: Option<[usize; N]>,
    order: PhantomData<O>,
}

impl<B, const N: usize> Shaped<B, N, RowMajor> {
    /// Dense, with the last index varying fastest.
    pub fn row_major(buffer: B, shape: [usize; N]) -> Self {
        Self { buffer, shape, strides: None, order: PhantomData }
    }
}

impl<B, const N: usize> Shaped<B, N, ColumnMajor> {
    /// Dense, with the first index varying fastest.
    pub fn column_major(buffer: B, shape: [usize; N]) -> Self {
        Self { buffer, shape, strides: None, order: PhantomData }
    }
}

impl<B, const N: usize> Shaped<B, N, Strided> {
    /// With a stride, in elements, for each axis. A stride of 0 repeats an element.
    pub fn strided(buffer: B, shape: [usize; N], strides: [usize; N]) -> Self {
        Self { buffer, shape, strides: Some(strides), order: PhantomData }
    }
}

/// All that a view has besides its slice.
#[derive(Clone, Copy)]
pub(crate) struct Extents<const N: usize> {
    pub shape: [usize; N],
    pub strides: Option<[usize; N]>,
}

impl<const N: usize> Extents<N> {
    /// Passes them after the slice, whose length is the last word so far.
    pub fn pass<I: ViewIndex>(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.check::<I>(args.words[args.words.len() - 1])?;
        args.words.extend(self.numbers().map(|number| number as u64));
        Ok(())
    }

    /// How many elements they span, if they fit a slice of `len` and the index type.
    pub fn check<I: ViewIndex>(self, len: u64) -> Result<usize, Error> {
        let Self { shape, strides } = self;
        let count = shape.iter().fold(1u128, |count, &length| count.saturating_mul(length as u128));
        let reach = |(&length, stride): (&usize, usize)| (length as u128 - 1) * stride as u128;
        let span = match strides {
            Some(strides) if count > 0 => shape.iter().zip(strides).map(reach).fold(1, u128::saturating_add),
            _ => count,
        };
        let largest = self.numbers().map(|number| number as u128).fold(count.max(span), u128::max);
        let refuse = |problem: String| {
            let strides = strides.map_or(String::new(), |strides| format!(" and strides {strides:?}"));
            Err(Error::new(
                ErrorKind::InvalidInput,
                format!("a view with shape {shape:?}{strides} {problem}"),
            ))
        };
        if span > len.into() {
            return refuse(format!("spans {span} elements, but its buffer has {len}"));
        }
        if largest > I::LIMIT as u128 {
            let index = std::any::type_name::<I>();
            return refuse(format!("counts up to {largest}, which does not fit its index type `{index}`"));
        }
        Ok(span as usize)
    }

    fn numbers(self) -> impl Iterator<Item = usize> {
        self.shape.into_iter().chain(self.strides.into_iter().flatten())
    }
}

// SAFETY: a view is its slice, its shape and then any strides, and they are checked to fit.
unsafe impl<T: DeviceType, B: Arg<Slice<T>>, const N: usize, O: Order, I: ViewIndex> Arg<View<T, N, O, I>>
    for Shaped<B, N, O>
{
    fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.buffer.pass(args)?;
        Extents { shape: self.shape, strides: self.strides }.pass::<I>(args)
    }
}

// SAFETY: as for `View`.
unsafe impl<T: DeviceType, B: Arg<SliceMut<T>>, const N: usize, O: Order, I: ViewIndex>
    Arg<ViewMut<T, N, O, I>> for Shaped<B, N, O>
{
    fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.buffer.pass(args)?;
        Extents { shape: self.shape, strides: self.strides }.pass::<I>(args)
    }
}
