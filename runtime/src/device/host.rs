//! The application's own memory as a launch argument.
//!
//! The CPU works on it in place where no kernel could tell that from a copy. Otherwise the launch gets a buffer that
//! holds a copy, and what it may have written is copied back before the call returns.

use std::ptr::NonNull;

use warpfold_dsl::{DeviceType, Slice, SliceMut};
use warpfold_ir::BASE_ALIGN;

use crate::device::args::Args;
use crate::device::likeness::Likeness;
use crate::{Arg, Buffer, BufferView, Error, ErrorKind};

/// What the arguments of one launch have borrowed from the application.
#[derive(Default)]
pub(crate) struct Loans {
    /// Where a slice may start, to be used in place. With `None`, all are copied.
    pub in_place: Option<Start>,
    /// How many are used in place.
    pub count: usize,
    copies_back: Vec<Box<dyn FnOnce() -> Result<(), Error>>>,
}

/// Where a kernel can take a slice to start, with the same results as from a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// On its elements' alignment.
    AnyElement,
    /// As a buffer does. The kernel tests alignment, which may fault.
    Aligned,
}

impl Args<'_> {
    /// Passes a slice for the kernel to read.
    ///
    /// # Safety
    ///
    /// `items` stays borrowed for as long as these arguments are used.
    pub(crate) unsafe fn pass_items<T: DeviceType>(&mut self, items: &[T]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        if unsafe { self.pass_in_place(NonNull::from(items), false) } {
            return Ok(());
        }
        self.pass_copy(items, false).map(drop)
    }

    /// Passes a slice for the kernel to write.
    ///
    /// # Safety
    ///
    /// `items` stays borrowed exclusively for as long as these arguments are used.
    pub(crate) unsafe fn pass_items_mut<T: DeviceType>(&mut self, items: &mut [T]) -> Result<(), Error> {
        let mut items = NonNull::from(items);
        // SAFETY: the caller's promise.
        if unsafe { self.pass_in_place(items, true) } {
            return Ok(());
        }
        // SAFETY: the same.
        let copy = self.pass_copy(unsafe { items.as_ref() }, true)?;
        // SAFETY: the same, since only these arguments call it.
        self.after_launch(move || BufferView::from(&copy).read_into(unsafe { items.as_mut() }));
        Ok(())
    }

    /// Passes the memory itself, if the device can use that, and gives whether it can.
    ///
    /// # Safety
    ///
    /// Each element that the kernel can reach stays borrowed, exclusively if `writable`, for as long as these arguments
    /// are used.
    pub(crate) unsafe fn pass_in_place<T: DeviceType>(
        &mut self,
        items: NonNull<[T]>,
        writable: bool,
    ) -> bool {
        /// The address of no bytes may be any, even one that is next to null.
        static NOTHING: u128 = 0;
        let Some(start) = self.loans.in_place else { return false };
        let likeness = Likeness::of::<T>();
        let is_empty = items.is_empty() || size_of::<T>() == 0;
        let first =
            if is_empty { (&raw const NOTHING).cast() } else { items.cast::<T>().as_ptr().cast_const() };
        let address = first.expose_provenance() as u64;
        let align = if start == Start::Aligned { BASE_ALIGN.into() } else { likeness.align };
        let is_alike = if writable { likeness.is_writable } else { likeness.is_readable };
        let fits = is_alike && address.is_multiple_of(align);
        if fits {
            self.loans.count += 1;
            // Rust has the same limit on the bytes of a slice as compiled code assumes.
            self.words.extend([address, items.len() as u64]);
        }
        fits
    }

    /// Has `copy_back` called once the launch has ended, unless it fails.
    pub(crate) fn after_launch(&mut self, copy_back: impl FnOnce() -> Result<(), Error> + 'static) {
        self.loans.copies_back.push(Box::new(copy_back));
    }

    /// Passes a new buffer that holds `items`. The arguments keep its memory.
    pub(crate) fn pass_copy<T: DeviceType>(
        &mut self,
        items: &[T],
        writable: bool,
    ) -> Result<Buffer<T>, Error> {
        self.refuse_capture()?;
        let copy = Buffer::holding(&self.stream.device, items)
            .map_err(|error| error.during(format_args!("copy buffer {}", self.slices() + 1)))?;
        let region = BufferView::from(&copy).region();
        self.borrow(region, writable)?;
        self.push_slice(region.address(), items.len(), region.bytes)?;
        Ok(copy)
    }

    fn refuse_capture(&self) -> Result<(), Error> {
        if !self.capturing {
            return Ok(());
        }
        let message = format!(
            "buffer {} of the launch is the application's own memory, which a graph cannot hold",
            self.slices() + 1
        );
        let help = "make a `Buffer` with `Device::upload`, and use `copy_from` and `copy_to` between replays";
        Err(Error::new(ErrorKind::Unsupported, message).help(help))
    }

    /// Waits for the launch, if it may have written copies, and puts them where they came from.
    #[inline]
    pub(crate) fn copy_back(&mut self) -> Result<(), Error> {
        if self.loans.copies_back.is_empty() {
            return Ok(());
        }
        self.stream.sync()?;
        self.loans.copies_back.drain(..).try_for_each(|copy_back| copy_back())
    }
}

macro_rules! host_args {
    ($([$($generics:tt)*] $owner:ty;)*) => {$(
        host_args!(@one [$($generics)*] Slice: &$owner, pass_items);
        host_args!(@one [$($generics)*] Slice: &mut $owner, pass_items);
        host_args!(@one [$($generics)*] SliceMut: &mut $owner, pass_items_mut);
    )*};
    (@one [$($generics:tt)*] $param:ident: $ty:ty, $pass:ident) => {
        #[diagnostic::do_not_recommend]
        // SAFETY: a slice is an address and a length, and only an exclusive borrow is a `SliceMut`.
        unsafe impl<T: DeviceType, $($generics)*> Arg<$param<T>> for $ty {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                // SAFETY: the launch call borrows the slice for longer than it keeps `args`.
                unsafe { args.$pass::<T>(self) }
            }
        }
    };
}

host_args! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}
