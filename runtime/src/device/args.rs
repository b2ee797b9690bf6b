//! Launch arguments, which rustc checks against the kernel's signature.

use std::sync::Arc;

use cudarc::driver::SyncOnDrop;
use smallvec::SmallVec;
use warpfold_dsl::{DeviceType, Param, Slice, SliceMut, Val, for_each_arity};
use warpfold_ir::{BASE_ALIGN, EntrySignature};

use crate::backend::{INLINE_WORDS, Memory, PassedBuffer};
use crate::device::host::Loans;
use crate::device::region::Region;
use crate::{Buffer, BufferView, BufferViewMut, Error, ErrorKind, Stream};

/// What a launch passes for a kernel parameter of type `P`.
///
/// | Parameter | Argument |
/// | --- | --- |
/// | `Val<T>` | `T` |
/// | `Slice<T>` | `&Buffer<T>`, a [`BufferView`], `&[T]`, `&Vec<T>`, `&[T; N]`, cudarc's `&CudaSlice<T>` or `&CudaView<T>`, or what a `SliceMut<T>` takes |
/// | `SliceMut<T>` | `&mut Buffer<T>`, a [`BufferViewMut`], `&mut [T]`, `&mut Vec<T>`, `&mut [T; N]`, `&mut CudaSlice<T>` or `&mut CudaViewMut<T>` |
/// | `View`, `ViewMut` | [`Shaped`](crate::Shaped) |
/// | `DynamicShared<T>` | [`SharedLen`](crate::SharedLen) |
/// | a tuple or array of parameters | a tuple or array of arguments |
/// | `#[derive(Param)] struct Name` | `NameArg` |
///
/// With the feature `ndarray-0_17`, an array or view of ndarray's passes for any slice or view.
///
/// The CPU works on the application's own memory in place, where its layout allows. Otherwise the launch copies it to the
/// device and, for a `SliceMut` or `ViewMut`, waits and copies it back. A graph cannot hold such memory.
///
/// # Safety
///
/// Implement it only with the derive. It must pass exactly what `P` flattens to, and memory must
/// stay borrowed for as long as `Self` may be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a kernel parameter of type `{P}`",
    note = "pass a tuple with `T` for `Val<T>`, `&buffer` for `Slice`, `&mut buffer` for `SliceMut`, `Shaped` for a view and `SharedLen` for `DynamicShared`"
)]
pub unsafe trait Arg<P: Param> {
    #[doc(hidden)]
    fn pass(self, args: &mut Args<'_>) -> Result<(), Error>;
}

/// How many buffers a launch passes without the heap.
const INLINE_BUFFERS: usize = 32;

/// The arguments of one launch, as a word for each parameter of the entry.
pub struct Args<'a> {
    pub(crate) stream: &'a Stream,
    /// Whether the launch goes into a graph, and so outlives the call.
    pub(crate) capturing: bool,
    /// Whether that graph is the application's, which may hold cudarc's memory.
    pub(crate) joining: bool,
    pub(crate) words: SmallVec<[u64; INLINE_WORDS]>,
    pub(crate) buffers: SmallVec<[PassedBuffer; INLINE_BUFFERS]>,
    /// One for each of cudarc's slices. Dropped after the launch, it tells cudarc of the use.
    pub(crate) guards: SmallVec<[SyncOnDrop<'static>; INLINE_BUFFERS]>,
    /// The bytes that the `DynamicShared` parameters take so far.
    pub(crate) dynamic_shared: u128,
    /// cudarc's slices, if the tuner asks for them.
    pub(crate) foreign: Option<Vec<ForeignSlice>>,
    pub(crate) loans: Loans,
}

/// A slice of cudarc's, which is borrowed for the whole launch call.
pub(crate) struct ForeignSlice {
    /// Which word holds its address.
    pub word: usize,
    pub bytes: usize,
    pub writable: bool,
}

impl<'a> Args<'a> {
    pub(crate) fn new(stream: &'a Stream, capturing: bool) -> Self {
        let (words, buffers, guards, loans) = Default::default();
        Self {
            stream,
            capturing,
            joining: false,
            words,
            buffers,
            guards,
            dynamic_shared: 0,
            foreign: None,
            loans,
        }
    }

    /// How many slices of any kind there are so far.
    pub(crate) fn slices(&self) -> usize {
        self.buffers.len() + self.guards.len() + self.loans.count
    }

    /// Notes a use of `region`, if it is of the stream's device.
    pub(crate) fn borrow(&mut self, region: Region<'_>, writable: bool) -> Result<(), Error> {
        let device = &self.stream.device;
        if !device.can_use(region.device) {
            let message = format!(
                "buffer {} of the launch belongs to another device ({}) than the launch ({})",
                self.slices() + 1,
                region.device.name(),
                device.name()
            );
            let help = "copy it over with `Stream::copy`, or clone one `Device` to share it";
            return Err(Error::new(ErrorKind::InvalidInput, message).help(help));
        }
        let (word, address, memory) = (self.words.len(), region.address(), region.memory.clone());
        self.buffers.push(PassedBuffer { word, address, bytes: region.bytes, writable, memory });
        Ok(())
    }

    /// Passes `bytes` of `memory`, from `offset` on, in place of the writable slice whose address is in `word`.
    pub(crate) fn redirect(&mut self, word: usize, offset: usize, bytes: usize, memory: &Arc<Memory>) {
        let (address, memory) = (memory.address() + offset as u64, memory.clone());
        self.words[word] = address;
        self.buffers.retain(|buffer| buffer.word != word);
        self.buffers.push(PassedBuffer { word, address, bytes, writable: true, memory });
        // The checker numbers buffers by their order.
        self.buffers.sort_by_key(|buffer| buffer.word);
    }

    /// Passes the buffer or guard that was added last. `address` must be on its elements' alignment, unless `len`
    /// is 0. Compiled code assumes that, and the limit on `bytes`.
    pub(crate) fn push_slice(&mut self, address: u64, len: usize, bytes: usize) -> Result<(), Error> {
        if bytes as u64 > EntrySignature::MAX_SLICE_BYTES {
            let number = self.slices();
            let message =
                format!("buffer {number} of the launch has {len} elements, which is over `isize::MAX` bytes");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // An empty slice is aligned, so it needs no version of its own.
        let excess = if len == 0 { address % u64::from(BASE_ALIGN) } else { 0 };
        self.words.extend([address - excess, len as u64]);
        Ok(())
    }
}

// SAFETY: a `DeviceType` gives one word for each scalar of its `Val`.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceType> Arg<Val<T>> for T {
    fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.to_words(&mut |word| args.words.push(word));
        Ok(())
    }
}

macro_rules! slice_args {
    ($($(#[$attribute:meta])* $param:ident: $ty:ty, $view:ident, $writable:literal;)*) => {$(
        $(#[$attribute])*
        // SAFETY: a slice is an address and a length, and only an exclusive borrow is a `SliceMut`.
        unsafe impl<T: DeviceType> Arg<$param<T>> for $ty {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                let view: $view<'_, T> = self.into();
                args.borrow(view.region(), $writable)?;
                args.push_slice(view.region().address(), view.len(), view.region().bytes)
            }
        }
    )*};
}

slice_args! {
    Slice: &Buffer<T>, BufferView, false;
    SliceMut: &mut Buffer<T>, BufferViewMut, true;
    #[diagnostic::do_not_recommend] Slice: BufferView<'_, T>, BufferView, false;
    #[diagnostic::do_not_recommend] Slice: &mut Buffer<T>, BufferViewMut, false;
    #[diagnostic::do_not_recommend] Slice: BufferViewMut<'_, T>, BufferViewMut, false;
    #[diagnostic::do_not_recommend] Slice: &mut BufferViewMut<'_, T>, BufferViewMut, false;
    #[diagnostic::do_not_recommend] SliceMut: BufferViewMut<'_, T>, BufferViewMut, true;
    #[diagnostic::do_not_recommend] SliceMut: &mut BufferViewMut<'_, T>, BufferViewMut, true;
}

// SAFETY: it passes the elements from first to last, as the array flattens.
unsafe impl<P: Param, A: Arg<P>, const N: usize> Arg<[P; N]> for [A; N] {
    fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.into_iter().try_for_each(|element| element.pass(args))
    }
}

macro_rules! tuple_arg {
    ($($ty:ident $value:ident,)*) => {
        // SAFETY: it passes the fields from first to last, as the tuple flattens.
        #[allow(non_camel_case_types, unused_variables, reason = "each value's name also names its type")]
        unsafe impl<$($ty: Param, $value: Arg<$ty>),*> Arg<($($ty,)*)> for ($($value,)*) {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                let ($($value,)*) = self;
                $($value.pass(args)?;)*
                Ok(())
            }
        }
    };
}
for_each_arity!(tuple_arg);
