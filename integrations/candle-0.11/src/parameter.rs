//! What each kind of parameter takes, and how a tensor is checked against it.

use std::ops::Range;

use candle_core::{Error, Layout, Result, Tensor};
use warpfold::prelude::*;
use warpfold::{Arg, Order};

use crate::element::Element;
use crate::storage::Storage;

/// A kernel's first parameter.
pub trait Output: Param {
    type Element: Element;

    fn pass<M: Storage>(storage: &mut M, layout: &Layout) -> Result<impl Arg<Self>>;
}

/// Any later one.
pub trait Input: Param {
    /// What the caller gives for it.
    type Given<'a>;
    /// The same with no borrow, since candle keeps an operation for its backward pass.
    type Kept: Copy + Send + Sync + 'static;

    fn keep<'a>(given: Self::Given<'a>, tensors: &mut Vec<&'a Tensor>) -> Self::Kept;

    fn restore<'a>(kept: Self::Kept, tensors: &[&'a Tensor]) -> Self::Given<'a>;

    fn pass<M: Storage>(kept: Self::Kept, tensors: &[(&M, &Layout)]) -> Result<impl Arg<Self>>;
}

macro_rules! value_inputs {
    ($($param:ty: $value:ty;)*) => {$(
        impl<T: DeviceType + Send + Sync> Input for $param {
            type Given<'a> = $value;
            type Kept = $value;

            fn keep<'a>(given: Self::Given<'a>, _: &mut Vec<&'a Tensor>) -> $value {
                given
            }

            fn restore<'a>(kept: $value, _: &[&'a Tensor]) -> Self::Given<'a> {
                kept
            }

            fn pass<M: Storage>(kept: $value, _: &[(&M, &Layout)]) -> Result<impl Arg<Self>> {
                Ok(kept)
            }
        }
    )*};
}

value_inputs! {
    Val<T>: T;
    DynamicShared<T>: SharedLen;
}

/// The items of an [`Input`] that is a tensor, which is kept as its place among the call's.
macro_rules! takes_a_tensor {
    () => {
        type Given<'a> = &'a Tensor;
        type Kept = usize;

        fn keep<'a>(given: Self::Given<'a>, tensors: &mut Vec<&'a Tensor>) -> usize {
            tensors.push(given);
            tensors.len() - 1
        }

        fn restore<'a>(place: usize, tensors: &[&'a Tensor]) -> Self::Given<'a> {
            tensors[place]
        }
    };
}

impl<T: Element> Input for Slice<T> {
    takes_a_tensor!();

    fn pass<M: Storage>(place: usize, tensors: &[(&M, &Layout)]) -> Result<impl Arg<Self>> {
        let (storage, layout) = tensors[place];
        expect_dense(layout.is_contiguous(), "contiguous", layout)?;
        storage.read::<T>(span::<T>(storage, layout)?)
    }
}

impl<T: Element, const N: usize, O: Arrangement, I: ViewIndex> Input for View<T, N, O, I> {
    takes_a_tensor!();

    fn pass<M: Storage>(place: usize, tensors: &[(&M, &Layout)]) -> Result<impl Arg<Self>> {
        let (storage, layout) = tensors[place];
        O::shaped::<_, N>(storage.read::<T>(span::<T>(storage, layout)?)?, layout)
    }
}

impl<T: Element> Output for SliceMut<T> {
    type Element = T;

    fn pass<M: Storage>(storage: &mut M, layout: &Layout) -> Result<impl Arg<Self>> {
        expect_dense(layout.is_contiguous(), "contiguous", layout)?;
        storage.write::<T>(span::<T>(storage, layout)?)
    }
}

impl<T: Element, const N: usize, O: Arrangement, I: ViewIndex> Output for ViewMut<T, N, O, I> {
    type Element = T;

    fn pass<M: Storage>(storage: &mut M, layout: &Layout) -> Result<impl Arg<Self>> {
        O::shaped::<_, N>(storage.write::<T>(span::<T>(storage, layout)?)?, layout)
    }
}

/// An order of a view, which a layout may or may not have.
pub trait Arrangement: Order {
    fn shaped<B, const N: usize>(items: B, layout: &Layout) -> Result<Shaped<B, N, Self>>;
}

impl Arrangement for RowMajor {
    fn shaped<B, const N: usize>(items: B, layout: &Layout) -> Result<Shaped<B, N, Self>> {
        let shape = per_axis(layout.dims(), layout)?;
        expect_dense(layout.is_contiguous(), "contiguous", layout).map(|()| Shaped::row_major(items, shape))
    }
}

impl Arrangement for ColumnMajor {
    fn shaped<B, const N: usize>(items: B, layout: &Layout) -> Result<Shaped<B, N, Self>> {
        let shape = per_axis(layout.dims(), layout)?;
        expect_dense(layout.is_fortran_contiguous(), "column-major", layout)?;
        Ok(Shaped::column_major(items, shape))
    }
}

impl Arrangement for Strided {
    fn shaped<B, const N: usize>(items: B, layout: &Layout) -> Result<Shaped<B, N, Self>> {
        Ok(Shaped::strided(items, per_axis(layout.dims(), layout)?, per_axis(layout.stride(), layout)?))
    }
}

/// The part of its storage that a tensor of `T` lies in.
fn span<T: Element>(storage: &impl Storage, layout: &Layout) -> Result<Range<usize>> {
    if storage.dtype() != T::DTYPE {
        let (wanted, found) = (T::DTYPE.as_str(), storage.dtype().as_str());
        return Err(Error::Msg(format!("expected a tensor of {wanted}, but this one is of {found}")));
    }
    if layout.dims().contains(&0) {
        return Ok(0..0);
    }
    let reaches =
        layout.dims().iter().zip(layout.stride()).map(|(len, &stride)| (len - 1).saturating_mul(stride));
    Ok(layout.start_offset()..reaches.fold(layout.start_offset(), usize::saturating_add).saturating_add(1))
}

fn per_axis<const N: usize>(numbers: &[usize], layout: &Layout) -> Result<[usize; N]> {
    let refuse =
        |_| Error::Msg(format!("expected a tensor of rank {N}, but its shape is {:?}", layout.dims()));
    numbers.try_into().map_err(refuse)
}

fn expect_dense(is_dense: bool, order: &str, layout: &Layout) -> Result<()> {
    if is_dense || layout.dims().contains(&0) {
        return Ok(());
    }
    Err(Error::Msg(format!(
        "expected a {order} tensor, but its shape is {:?} and its strides are {:?}; a `Strided` view takes any",
        layout.dims(),
        layout.stride()
    )))
}
