//! A CUDA context, and the handles that live in it.

use std::sync::{Arc, Mutex};

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute;

use super::activity::Activity;
use super::driver::{Driver, Failure, Handle};
use super::pool::Pool;
use super::storage::Storage;
use crate::sync::lock;

pub(super) struct Context {
    pub driver: &'static Driver,
    pub handle: Handle,
    pub ordinal: usize,
    pub device: i32,
    /// `None` if the GPU cannot allocate and free in stream order.
    pub pool: Option<Arc<Pool>>,
    /// The GPUs for which [`connect`](super::peer::connect) has run.
    pub peers: Mutex<Vec<i32>>,
    pub activity: Activity,
    /// Memory that was dropped while the application captured one of its streams. A later wait frees it.
    pub postponed: Mutex<Vec<Storage>>,
    /// The application's context. Without one, this holds a retain of the device's primary context.
    adopted: Option<Arc<CudaContext>>,
    /// A failure in a destructor, which the next wait returns.
    deferred: Mutex<Option<Failure>>,
}

/// A handle that is destroyed when it is dropped.
pub(super) struct Owned {
    pub context: Arc<Context>,
    pub handle: Handle,
    destroy: Destroy,
}

type Destroy = unsafe fn(&Driver, Handle) -> Result<(), Failure>;

impl Context {
    pub fn primary(driver: &'static Driver, ordinal: usize) -> Result<Arc<Self>, Failure> {
        let (mut device, mut handle) = (0, 0);
        // SAFETY: both check their arguments.
        unsafe {
            driver.cuDeviceGet(&mut device, ordinal as i32)?;
            driver.cuDevicePrimaryCtxRetain(&mut handle, device)?;
        }
        Self::new(driver, handle, ordinal, device, None)
    }

    pub fn adopt(driver: &'static Driver, context: &Arc<CudaContext>) -> Result<Arc<Self>, Failure> {
        let handle = context.cu_ctx().expose_provenance();
        Self::new(driver, handle, context.ordinal(), context.cu_device(), Some(context.clone()))
    }

    fn new(
        driver: &'static Driver,
        handle: Handle,
        ordinal: usize,
        device: i32,
        adopted: Option<Arc<CudaContext>>,
    ) -> Result<Arc<Self>, Failure> {
        let (peers, activity, postponed, deferred) = Default::default();
        let mut context = Self {
            driver,
            handle,
            ordinal,
            device,
            pool: None,
            peers,
            activity,
            postponed,
            adopted,
            deferred,
        };
        if context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0 {
            context.pool = Some(Pool::of_device(context.enter()?, device)?);
        }
        Ok(Arc::new(context))
    }

    /// Makes this the thread's context, which nearly every call needs, and leaves it so, as cudarc does.
    pub fn enter(&self) -> Result<&'static Driver, Failure> {
        // SAFETY: the context lives as long as `self`.
        unsafe { self.driver.cuCtxSetCurrent(self.handle) }.map(|()| self.driver)
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32, Failure> {
        let mut value = 0;
        // SAFETY: it checks its arguments.
        unsafe { self.driver.cuDeviceGetAttribute(&mut value, attribute, self.device) }.map(|()| value)
    }

    /// The free and the total bytes of the GPU's memory.
    pub fn memory(&self) -> Result<(usize, usize), Failure> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it has no precondition.
        unsafe { self.enter()?.cuMemGetInfo_v2(&mut free, &mut total) }.map(|()| (free, total))
    }

    /// Keeps the outcome of a destructor's call for [`take_deferred`](Self::take_deferred).
    pub fn defer(&self, outcome: Result<(), Failure>) {
        if let Err(failure) = outcome {
            lock(&self.deferred).get_or_insert(failure);
        }
    }

    pub fn take_deferred(&self) -> Result<(), Failure> {
        lock(&self.deferred).take().map_or(Ok(()), Err)
    }

    /// Memory whose stream is still being captured is postponed again.
    pub fn free_postponed(&self) {
        let postponed = std::mem::take(&mut *lock(&self.postponed));
        drop(postponed);
    }

    /// Runs `work` with this thread free to allocate, load and wait beside a capture, whatever that one's mode.
    pub fn beside_captures<T>(&self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        const RELAXED: u32 = 2;
        struct Restore<'a>(&'a Context, u32);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                // SAFETY: it checks its argument.
                let mut restore = || unsafe { self.0.driver.cuThreadExchangeStreamCaptureMode(&mut self.1) };
                let outcome = restore().inspect_err(|_| _ = restore());
                self.0.defer(outcome);
            }
        }
        let mut mode = RELAXED;
        // SAFETY: it checks its argument.
        unsafe { self.enter()?.cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        let _restore = Restore(self, mode);
        Ok(work())
    }

    /// Gives something back, from a destructor.
    pub fn release(&self, release: impl FnOnce(&Driver) -> Result<(), Failure>) {
        // In another context the release would fail, and leak.
        self.defer(self.enter().map(drop).inspect_err(|_| _ = self.enter()));
        self.defer(release(self.driver));
    }

    /// # Safety
    ///
    /// If `create` succeeds, it gives a handle for `destroy`.
    pub unsafe fn own(
        self: &Arc<Self>,
        destroy: Destroy,
        create: impl FnOnce(&Driver, &mut Handle) -> Result<(), Failure>,
    ) -> Result<Owned, Failure> {
        let mut handle = 0;
        create(self.enter()?, &mut handle)?;
        Ok(Owned { context: self.clone(), handle, destroy })
    }

    /// A stream that is not ordered with the legacy one.
    pub fn new_stream(self: &Arc<Self>) -> Result<Owned, Failure> {
        const NON_BLOCKING: u32 = 1;
        // SAFETY: the two calls are a pair.
        unsafe {
            self.own(Driver::cuStreamDestroy_v2, |driver, new| driver.cuStreamCreate(new, NON_BLOCKING))
        }
    }

    pub fn new_event(self: &Arc<Self>, timed: bool) -> Result<Owned, Failure> {
        const DISABLE_TIMING: u32 = 2;
        let flags = if timed { 0 } else { DISABLE_TIMING };
        // SAFETY: the two calls are a pair.
        unsafe { self.own(Driver::cuEventDestroy_v2, |driver, new| driver.cuEventCreate(new, flags)) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.pool = None;
        if self.adopted.is_none() {
            // SAFETY: `primary` retained it, and whatever lives in it holds `self`. Nothing is left to
            // tell of a failure.
            _ = unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.device) };
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the promise of `own`.
        self.context.release(|driver| unsafe { (self.destroy)(driver, self.handle) });
    }
}
