//! ndarray 0.17's arrays and views as launch arguments.
//!
//! One whose elements fill a slice, in an order that the parameter can describe, is passed as that slice. The elements
//! of any other are gathered, and scattered back if the kernel may write them. So nothing is ever written to the gaps of
//! a view, which others may own.

use std::ptr::NonNull;

use ndarray_0_17::{
    ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Data, DataMut, Dim, Dimension, IxDyn,
};
use warpfold_dsl::{DeviceType, Order, Slice, SliceMut, View, ViewIndex, ViewMut};

use crate::device::args::Args;
use crate::device::host::Start;
use crate::device::shaped::Extents;
use crate::device::view::room_for;
use crate::{Arg, BufferView, Error, ErrorKind};

/// The dimensions of an array that may have `N` axes. It cannot be named outside this crate.
pub trait Rank<const N: usize>: Dimension {}

impl<const N: usize> Rank<N> for Dim<[usize; N]> where Self: Dimension {}
impl<const N: usize> Rank<N> for IxDyn {}

/// A view that the launch call borrows for longer than it keeps its arguments.
enum Lent<'a, T, D> {
    Shared(ArrayView<'a, T, D>),
    Exclusive(ArrayViewMut<'a, T, D>),
}

impl<T: DeviceType, D: Dimension> Lent<'_, T, D> {
    fn elements(&self) -> &ArrayRef<T, D> {
        match self {
            Self::Shared(view) => view,
            Self::Exclusive(view) => view,
        }
    }

    /// Passes the elements as a slice, in row-major order.
    fn pass_slice(self, args: &mut Args<'_>) -> Result<(), Error> {
        if self.elements().is_standard_layout() { self.pass_memory(args) } else { self.pass_gathered(args) }
    }

    /// Passes the slice that the elements fill.
    fn pass_memory(self, args: &mut Args<'_>) -> Result<(), Error> {
        const DENSE: &str = "the caller found no gaps";
        // SAFETY: the slice has only the view's elements, and is borrowed as the view is.
        unsafe {
            match self {
                // An empty array has a standard layout whatever its strides are, but may have no order in memory.
                Self::Shared(view) if view.is_empty() => args.pass_items::<T>(&[]),
                Self::Exclusive(view) if view.is_empty() => args.pass_items_mut::<T>(&mut []),
                Self::Shared(view) => args.pass_items(view.to_slice_memory_order().expect(DENSE)),
                Self::Exclusive(view) => args.pass_items_mut(view.into_slice_memory_order().expect(DENSE)),
            }
        }
    }

    /// Passes a copy of the elements, in row-major order.
    fn pass_gathered(self, args: &mut Args<'_>) -> Result<(), Error> {
        let mut items = room_for(self.elements().len())?;
        self.elements().iter().for_each(|&item| items.push(item));
        let Self::Exclusive(view) = self else { return args.pass_copy(&items, false).map(drop) };
        let places = view.into_dyn().raw_view_mut();
        let copy = args.pass_copy(&items, true)?;
        args.after_launch(move || {
            BufferView::from(&copy).read_into(&mut items)?;
            // SAFETY: the view is still borrowed, exclusively.
            let mut places = unsafe { places.deref_into_view_mut() };
            let results = ArrayView::from_shape(places.raw_dim(), &items).expect("it has as many elements");
            places.assign(&results);
            Ok(())
        });
        Ok(())
    }

    fn pass_view<const N: usize, O: Order, I: ViewIndex>(self, args: &mut Args<'_>) -> Result<(), Error> {
        let shape = self.elements().shape();
        let shape: [usize; N] = shape.try_into().map_err(|_| {
            let message = format!("an array with shape {shape:?} cannot be a view with {N} axes");
            Error::new(ErrorKind::InvalidInput, message)
        })?;
        let mut extents = Extents { shape, strides: None };
        // Before any copy, since a broadcast view may have more elements than memory could hold.
        extents.check::<I>(u64::MAX)?;
        match self {
            _ if O::HAS_STRIDES => extents.strides = Some(self.pass_strided::<N, I>(shape, args)?),
            _ if !O::FIRST_IS_FASTEST => self.pass_slice(args)?,
            Self::Shared(view) => Self::Shared(view.reversed_axes()).pass_slice(args)?,
            Self::Exclusive(view) => Self::Exclusive(view.reversed_axes()).pass_slice(args)?,
        }
        extents.pass::<I>(args)
    }

    /// Passes the slice of a strided view, and gives the strides of the elements in it.
    fn pass_strided<const N: usize, I: ViewIndex>(
        mut self,
        shape: [usize; N],
        args: &mut Args<'_>,
    ) -> Result<[usize; N], Error> {
        if let Self::Shared(view) = &mut self {
            // A copy needs each element of a broadcast only once.
            for axis in (0..N).map(Axis) {
                if view.stride_of(axis) == 0 && view.len_of(axis) > 1 {
                    view.collapse_axis(axis, 0);
                }
            }
        }
        let elements = self.elements();
        let (lengths, steps) = (elements.shape(), elements.strides());
        // No index multiplies the stride of an axis of one element, so it gets one that `as_vec4` accepts.
        let tidy = |stride: &dyn Fn(usize) -> usize| -> [usize; N] {
            std::array::from_fn(|axis| match lengths[axis] {
                _ if elements.is_empty() || shape[axis] == 1 => usize::from(axis + 1 == N),
                1 => 0,
                _ => stride(axis),
            })
        };
        let own = tidy(&|axis| steps[axis].unsigned_abs());
        let gathered = tidy(&|axis| lengths[axis + 1..].iter().product());
        if (0..N).all(|axis| lengths[axis] <= 1 || steps[axis] >= 0) {
            if elements.as_slice_memory_order().is_some() {
                return self.pass_memory(args).map(|()| own);
            }
            // A kernel that tests no alignment cannot tell these strides from those of a copy.
            let span = Extents { shape, strides: Some(own) }.check::<I>(u64::MAX);
            if let (Self::Shared(view), Ok(span), Some(Start::AnyElement)) =
                (&self, span, args.loans.in_place)
            {
                let first = NonNull::new(view.as_ptr().cast_mut()).expect("a view is never at null");
                // SAFETY: a kernel can reach only the view's elements, and no reference to the gaps is made.
                if unsafe { args.pass_in_place(NonNull::slice_from_raw_parts(first, span), false) } {
                    return Ok(own);
                }
            }
        }
        self.pass_gathered(args).map(|()| gathered)
    }
}

/// `[generics] Type, |it| lent;` for the read-only parameters, or for the writable ones.
macro_rules! array_args {
    ($slice:ident $view:ident: $([$($generics:tt)*] $ty:ty, |$it:pat_param| $lent:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: a slice is an address and a length, and only an exclusive borrow is a `SliceMut`.
        unsafe impl<T: DeviceType, D: Dimension, $($generics)*> Arg<$slice<T>> for $ty {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                let $it = self;
                $lent.pass_slice(args)
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: as for its slice. The shape and any strides follow that, and are checked to fit.
        unsafe impl<T: DeviceType, D: Rank<N>, const N: usize, O: Order, I: ViewIndex, $($generics)*>
            Arg<$view<T, N, O, I>> for $ty
        {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                let $it = self;
                $lent.pass_view::<N, O, I>(args)
            }
        }
    )*};
}

array_args! {
    Slice View:
    [] ArrayView<'_, T, D>, |view| Lent::Shared(view);
    [] ArrayViewMut<'_, T, D>, |view| Lent::Shared(view.view());
    [] &ArrayRef<T, D>, |array| Lent::Shared(array.view());
    [] &mut ArrayRef<T, D>, |array| Lent::Shared(array.view());
    [S: Data<Elem = T>] &ArrayBase<S, D, T>, |array| Lent::Shared(array.view());
    [S: Data<Elem = T>] &mut ArrayBase<S, D, T>, |array| Lent::Shared(array.view());
}

array_args! {
    SliceMut ViewMut:
    [] ArrayViewMut<'_, T, D>, |view| Lent::Exclusive(view);
    [] &mut ArrayRef<T, D>, |array| Lent::Exclusive(array.view_mut());
    [S: DataMut<Elem = T>] &mut ArrayBase<S, D, T>, |array| Lent::Exclusive(array.view_mut());
}
