//! Sharing contexts, streams and memory with an application that uses cudarc.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};
use warpfold_dsl::{DeviceType, Slice, SliceMut};

use crate::backend::gpu::{Queue, Storage, check_cudarc};
use crate::backend::{Backend, Gpu};
use crate::device::args::{Args, ForeignSlice};
use crate::device::view::{expect_aligned, expect_plain};
use crate::{Arg, BufferView, BufferViewMut, Device, Error, ErrorKind, Stream};

impl Device {
    /// The GPU of an application's cudarc context, with `stream` as the device's own stream.
    pub fn from_cuda(stream: Arc<CudaStream>) -> Result<Self, Error> {
        Self::open(|output| Ok(Backend::Gpu(Box::new(Gpu::adopt(stream, output)?))))
    }

    /// A further stream of the application's, which must be of this GPU's context.
    pub fn stream_from_cuda(&self, stream: Arc<CudaStream>) -> Result<Stream, Error> {
        Ok(Stream::new(self, Some(self.gpu_for_cudarc()?.new_queue(Some(stream))?)))
    }

    fn gpu_for_cudarc(&self) -> Result<&Gpu, Error> {
        let refuse = || {
            Error::new(
                ErrorKind::Unsupported,
                format!("cudarc needs a GPU, but the device is the {}", self.name()),
            )
        };
        self.gpu_backend().ok_or_else(refuse)
    }
}

impl Stream {
    /// The same stream for cudarc, cuBLAS or NCCL. A GPU's own stream has one, as does a stream that
    /// came from cudarc.
    pub fn cuda(&self) -> Result<&Arc<CudaStream>, Error> {
        let gpu = self.device.gpu_for_cudarc()?;
        match self.queue().filter(|queue| !Arc::ptr_eq(queue, &gpu.home)) {
            None => gpu.cudarc_stream(),
            Some(queue) => queue.cudarc().ok_or_else(|| {
                let help = "make the stream with cudarc, and adopt it with `Device::stream_from_cuda`";
                Error::new(ErrorKind::Unsupported, "cudarc does not know this stream").help(help)
            }),
        }
    }

    /// Lets whatever takes cudarc's `DevicePtr` read a buffer or view, on this stream, with no copy.
    #[track_caller]
    pub fn lend<'a, T: DeviceType>(
        &'a self,
        view: impl Into<BufferView<'a, T>>,
    ) -> Result<CudaRef<'a, T>, Error> {
        CudaRef::new(self, view.into(), false)
    }

    /// As [`lend`](Self::lend), for `DevicePtrMut` too.
    #[track_caller]
    pub fn lend_mut<'a, T: DeviceType>(
        &'a self,
        view: impl Into<BufferViewMut<'a, T>>,
    ) -> Result<CudaMut<'a, T>, Error> {
        CudaRef::new(self, view.into().0, true).map(CudaMut)
    }
}

/// A buffer that is lent to cudarc, from [`Stream::lend`]. The work that is put on that stream until
/// this is dropped counts as a use of the buffer. Using it on another stream makes the host wait.
pub struct CudaRef<'a, T> {
    queue: &'a Arc<Queue>,
    stream: &'a Arc<CudaStream>,
    storage: &'a Storage,
    address: u64,
    len: usize,
    writable: bool,
    element: PhantomData<&'a [T]>,
}

/// As [`CudaRef`], but writable; from [`Stream::lend_mut`].
pub struct CudaMut<'a, T>(CudaRef<'a, T>);

impl<'a, T: DeviceType> CudaRef<'a, T> {
    #[track_caller]
    fn new(stream: &'a Stream, view: BufferView<'a, T>, writable: bool) -> Result<Self, Error> {
        let (region, at) = (view.region, Location::caller());
        let lend = || {
            expect_plain::<T>("memory that is shared with cudarc")?;
            let cuda = stream.cuda()?;
            // A loan that is leaked would let the host reach pinned memory too early.
            let storage =
                region.memory.storage().filter(|it| !it.is_pinned() && stream.device.can_use(region.device));
            let (storage, queue) = storage.zip(stream.queue()).ok_or_else(|| {
                Error::new(ErrorKind::InvalidInput, "it is not in the memory of the stream's device")
            })?;
            queue.claim(storage, writable)?;
            let (address, len) = (region.address(), view.len());
            Ok(Self { queue, stream: cuda, storage, address, len, writable, element: PhantomData })
        };
        lend().map_err(|error: Error| error.during("lend the buffer").at(at))
    }
}

impl<T> fmt::Debug for CudaRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaRef").field("len", &self.len).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for CudaMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CudaMut").field(&self.0).finish()
    }
}

impl<T> Drop for CudaRef<'_, T> {
    fn drop(&mut self) {
        self.queue.extend_claim(self.storage, self.writable);
    }
}

impl<T> DeviceSlice<T> for CudaRef<'_, T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl<T> DevicePtr<T> for CudaRef<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        if stream == &**self.stream {
            return (self.address, SyncOnDrop::Sync(None));
        }
        stream.context().record_err(stream.join(self.stream));
        (self.address, SyncOnDrop::sync_stream(stream))
    }
}

impl<T> DeviceSlice<T> for CudaMut<'_, T> {
    fn len(&self) -> usize {
        self.0.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream
    }
}

impl<T> DevicePtr<T> for CudaMut<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> DevicePtrMut<T> for CudaMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

macro_rules! foreign_args {
    ($($param:ident: $ty:ty, [$($deref:tt)?] $pointer:ident, $writable:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: a slice is an address and a length, and only an exclusive borrow is a `SliceMut`.
        unsafe impl<T: DeviceType> Arg<$param<T>> for $ty {
            fn pass(self, args: &mut Args<'_>) -> Result<(), Error> {
                let (stream, len) = (foreign_stream::<T>(args, DeviceSlice::stream(&$($deref)? self))?, self.len());
                let (address, guard) = ($($deref)? self).$pointer(stream);
                // SAFETY: the guard borrows the slice and the stream, which the launch call borrows
                // for longer than it keeps `args`.
                args.guards.push(unsafe { std::mem::transmute::<SyncOnDrop<'_>, SyncOnDrop<'static>>(guard) });
                check_cudarc(stream)?;
                // cudarc's `transmute` can make a view that is off its elements' alignment.
                if len > 0 {
                    expect_aligned::<T>(address)?;
                }
                let bytes = len.saturating_mul(size_of::<T>());
                if let Some(slices) = &mut args.foreign {
                    slices.push(ForeignSlice { word: args.words.len(), bytes, writable: $writable });
                }
                args.push_slice(address, len, bytes)
            }
        }
    )*};
}

foreign_args! {
    Slice: &CudaSlice<T>, [*] device_ptr, false;
    Slice: &CudaView<'_, T>, [*] device_ptr, false;
    Slice: &mut CudaSlice<T>, [*] device_ptr, false;
    Slice: &mut CudaViewMut<'_, T>, [*] device_ptr, false;
    SliceMut: &mut CudaSlice<T>, [*] device_ptr_mut, true;
    SliceMut: &mut CudaViewMut<'_, T>, [*] device_ptr_mut, true;
    Slice: CudaView<'_, T>, [] view_ptr, false;
    Slice: CudaViewMut<'_, T>, [] view_ptr, false;
    SliceMut: CudaViewMut<'_, T>, [] view_ptr_mut, true;
}

/// The stream of a launch, if it can take a slice of `T` that was made on `owner`.
fn foreign_stream<'a, T: DeviceType>(args: &Args<'a>, owner: &CudaStream) -> Result<&'a CudaStream, Error> {
    expect_plain::<T>("memory that is shared with cudarc")?;
    if args.capturing && !args.joining {
        let message = "a graph cannot hold cudarc's memory";
        let help = "use a `Buffer`, and `Stream::lend` it to cudarc";
        return Err(Error::new(ErrorKind::Unsupported, message).help(help));
    }
    let stream = args.stream.cuda()?;
    // cudarc would wait for the slice's events, which breaks a capture.
    if stream.context().is_managing_stream_synchronization() {
        if args.joining {
            let message = "a graph cannot hold cudarc's memory while cudarc tracks its uses with events";
            let help = "call `CudaContext::disable_event_tracking` first";
            return Err(Error::new(ErrorKind::InvalidInput, message).help(help));
        }
        args.stream
            .queue()
            .filter(|_| args.guards.is_empty())
            .map_or(Ok(()), |queue| queue.expect_uncaptured())?;
    }
    // cudarc orders a slice's uses only among the streams of one `CudaContext` value.
    if Arc::ptr_eq(stream.context(), owner.context()) {
        return Ok(stream);
    }
    let message = "a cudarc slice belongs to another `CudaContext` than the stream";
    let help = "open the device with `Device::from_cuda`, or allocate on `Stream::cuda`";
    Err(Error::new(ErrorKind::InvalidInput, message).help(help))
}
