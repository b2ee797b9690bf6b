//! What the algorithms read: buffers, ranges, zips and maps.

use std::ops::Range;

use super::closure::{Arguments, Closure, UserClosure};
use super::place::{self, Place};
use crate::prelude::*;
use crate::{Arg, BufferView, BufferViewMut, Error};

/// A sequence that an algorithm reads. It is sealed.
///
/// | Input | Its items |
/// | --- | --- |
/// | `&Buffer<T>`, a [`BufferView`], `&BufferViewMut` | The elements |
/// | `&[T]`, `&Vec<T>`, `&[T; N]` | The elements. Where a launch would copy them, so does each that reads them |
/// | `start..end` | Those `usize`s |
/// | A tuple of two to four inputs of one length | Tuples of their items |
/// | [`mapped(input, f)`](mapped) | What `f` makes of each item |
///
/// Only buffers and slices take memory: the other items are computed in the kernel that reads them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input of an algorithm",
    note = "pass `&buffer`, a view, a slice, a range of `usize`, a tuple of inputs or `mapped(input, f)`"
)]
pub trait Input {
    /// The type of an item.
    type Item: DeviceType;

    #[doc(hidden)]
    type Param: Param;
    #[doc(hidden)]
    type Arg: Arg<Self::Param> + Copy;
    // `Source` cannot be named outside this module, which seals the trait.
    #[doc(hidden)]
    #[track_caller]
    fn into_source(self) -> Result<SourceOf<Self>, Error>;
}

type SourceOf<I> = Source<<I as Input>::Param, <I as Input>::Arg, <I as Input>::Item>;

/// An input as its length, and a closure from a place to the item.
#[derive(Clone)]
pub struct Source<P, A, T: DeviceType> {
    pub(super) len: usize,
    pub(super) item: Closure<P, A, Place, Val<T>>,
}

/// The results of `f` on the items of `input`, as an input. `f` is recorded now, and runs in the kernel that reads
/// the result, perhaps more than once for an item.
///
/// ```
/// # use warpfold::{algorithms::{mapped, sum}, prelude::*};
/// let device = Device::auto()?;
/// let (xs, ys) = (device.upload(&[1, 2, 3])?, device.upload(&[4, 5, 6])?);
/// let dot_product = sum(&device, mapped((&xs, &ys), |pair| pair.0 * pair.1))?;
/// assert_eq!(dot_product.get()?, 32);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[doc(alias("transform", "map_reduce"))]
#[track_caller]
pub fn mapped<I: Input, U: DeviceType>(
    input: I,
    f: impl FnOnce(Val<I::Item>) -> Val<U>,
) -> impl Input<Item = U> {
    let (source, f) = (input.into_source(), UserClosure::record("mapped", f));
    Mapped(source.and_then(|source| Ok(source.through(&f?))))
}

/// It holds any error until an algorithm can return that.
struct Mapped<P, A, T: DeviceType>(Result<Source<P, A, T>, Error>);

impl<P: Param, A: Copy, T: DeviceType> Source<P, A, T> {
    pub(super) fn new(len: usize, captured: A, item: impl FnOnce(P, Place) -> Val<T>) -> Self {
        Self { len, item: Closure::new("item", captured, item) }
    }

    /// A source with the same length and parameter. `item` is given this one's items by index, and an index.
    pub(super) fn derive<U: DeviceType>(
        &self,
        item: impl FnOnce(&dyn Fn(Val<usize>) -> Val<T>, Val<usize>) -> Val<U>,
    ) -> Source<P, A, U> {
        Source::new(self.len, self.item.captured, |own, (index, len)| {
            item(&|index| self.item.call(own, (index, len)), index)
        })
    }

    pub(super) fn through<U: DeviceType>(
        &self,
        f: &UserClosure<Val<T>, Val<U>>,
    ) -> Source<(P, Val<Arguments>), (A, Arguments), U> {
        Source::new(self.len, (self.item.captured, f.captured), |(own, arguments), place| {
            f.call(arguments, self.item.call(own, place))
        })
    }
}

/// Refuses two sequences that differ in length. Each comes with its name.
#[track_caller]
pub(super) fn expect_same_len(first: (&str, usize), second: (&str, usize)) -> Result<(), Error> {
    let ((first, expected), (second, found)) = (first, second);
    if expected == found {
        return Ok(());
    }
    Err(Error::invalid_input(format_args!("{first} has {expected} items, but {second} has {found}")))
}

impl<P: Param, A: Arg<P> + Copy, T: DeviceType> Input for Mapped<P, A, T> {
    type Item = T;
    type Param = P;
    type Arg = A;

    fn into_source(self) -> Result<SourceOf<Self>, Error> {
        self.0
    }
}

impl<P: Param, A: Arg<P> + Copy, T: DeviceType> Input for &Source<P, A, T> {
    type Item = T;
    type Param = P;
    type Arg = A;

    fn into_source(self) -> Result<SourceOf<Self>, Error> {
        Ok(self.clone())
    }
}

macro_rules! buffers {
    ($($buffer:ty),*) => {$(
        impl<'a, T: DeviceType> Input for $buffer {
            type Item = T;
            #[doc(hidden)]
            type Param = Slice<T>;
            #[doc(hidden)]
            type Arg = BufferView<'a, T>;

            fn into_source(self) -> Result<SourceOf<Self>, Error> {
                let view: BufferView<'a, T> = self.into();
                Ok(elements(view))
            }
        }
    )*};
}
buffers!(&'a Buffer<T>, BufferView<'a, T>, &'a BufferViewMut<'_, T>);

fn elements<T: DeviceType>(view: BufferView<'_, T>) -> SourceOf<BufferView<'_, T>> {
    Source::new(view.len(), view, place::get)
}

macro_rules! slices {
    ($([$($generics:tt)*] $owner:ty),*) => {$(
        impl<'a, T: DeviceType, $($generics)*> Input for &'a $owner {
            type Item = T;
            #[doc(hidden)]
            type Param = Slice<T>;
            #[doc(hidden)]
            type Arg = &'a [T];

            fn into_source(self) -> Result<SourceOf<Self>, Error> {
                Ok(Source::new(self.len(), &self[..], place::get))
            }
        }
    )*};
}
slices!([] [T], [] Vec<T>, [const N: usize] [T; N]);

impl Input for Range<usize> {
    type Item = usize;
    #[doc(hidden)]
    type Param = Val<usize>;
    #[doc(hidden)]
    type Arg = usize;

    fn into_source(self) -> Result<SourceOf<Self>, Error> {
        Ok(Source::new(self.len(), self.start, |start: Val<usize>, (index, _)| start + index))
    }
}

macro_rules! zips {
    ($(($($input:ident $field:tt),+))*) => {$(
        impl<$($input: Input),+> Input for ($($input,)+) {
            type Item = ($($input::Item,)+);
            #[doc(hidden)]
            type Param = ($($input::Param,)+);
            #[doc(hidden)]
            type Arg = ($($input::Arg,)+);

            fn into_source(self) -> Result<SourceOf<Self>, Error> {
                let sources = ($(self.$field.into_source()?,)+);
                let first = ("input 0 of the tuple", sources.0.len);
                $(expect_same_len(first, (concat!("input ", $field), sources.$field.len))?;)+
                Ok(Source::new(first.1, ($(sources.$field.item.captured,)+), |params: Self::Param, place| {
                    Val::new(($(sources.$field.item.call(params.$field, place),)+))
                }))
            }
        }
    )*};
}
zips!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
