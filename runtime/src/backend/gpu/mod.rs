//! Runs PTX through the CUDA driver.
//!
//! All work goes through [`Queue::submit`], which orders it after conflicting work on other streams
//! and keeps what it uses alive. Locks are taken in this order: a queue's state, an allocation's uses,
//! a timeline's order.

mod activity;
mod context;
mod driver;
mod dump;
mod event;
mod graph;
mod joined;
mod module;
mod peer;
mod pool;
mod queue;
mod stack;
mod storage;
mod timeline;

use std::ffi::CStr;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
};
use cudarc::driver::{CudaContext, CudaStream};
use warpfold_lower::{Arch, GpuModel};

use self::context::Context;
use self::driver::{CAPTURING, Driver, Failure, OUT_OF_MEMORY, STUB_HELP, STUB_LIBRARY};
pub(crate) use self::event::Event;
pub(crate) use self::graph::Graph;
pub(crate) use self::joined::Joined;
pub(crate) use self::module::Kernel;
pub(crate) use self::queue::Queue;
pub(crate) use self::storage::{End, Storage};
use self::timeline::Timeline;
use super::allocation_error;
use crate::backend::output::Output;
use crate::{Error, ErrorKind};

pub(crate) struct Gpu {
    pub name: String,
    pub arch: Arch,
    pub model: GpuModel,
    /// The most shared memory that a block can be given on request.
    pub shared_memory_limit: u32,
    /// The device's own stream.
    pub home: Arc<Queue>,
    context: Arc<Context>,
    output: Arc<Output>,
}

impl Gpu {
    pub fn count() -> Result<usize, Error> {
        Driver::start().map(|(_, count)| count)
    }

    pub fn open(ordinal: usize, output: Arc<Output>) -> Result<Self, Error> {
        let (driver, count) = Driver::start()?;
        if ordinal >= count {
            let message = format!("there is no GPU {ordinal}: the driver finds {count}");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        Self::new(Timeline::legacy(&Context::primary(driver, ordinal)?), output)
    }

    pub fn adopt(stream: Arc<CudaStream>, output: Arc<Output>) -> Result<Self, Error> {
        let context = Context::adopt(Driver::start()?.0, stream.context())?;
        Self::new(adopt_stream(&context, stream)?, output)
    }

    fn new(timeline: Timeline, output: Arc<Output>) -> Result<Self, Error> {
        let (context, mut name, mut version) = (timeline.context.clone(), [0; 256], 0);
        // SAFETY: the name has that capacity.
        unsafe {
            context.driver.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, context.device)?;
            context.driver.cuDriverGetVersion(&mut version)?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let major = context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let arch = Arch::best_for((major, minor), version)
            .map_err(|error| Error::new(ErrorKind::Unsupported, error).during(format_args!("use {name}")))?;
        let shared_memory_limit = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let home = Queue::new(timeline, output.clone())?;
        let model = GpuModel { capability: (major, minor), driver_version: version };
        Ok(Self { name, arch, model, shared_memory_limit, home, context, output })
    }

    /// A queue on a new stream, or on the application's.
    pub fn new_queue(&self, adopted: Option<Arc<CudaStream>>) -> Result<Arc<Queue>, Error> {
        let timeline = match adopted {
            Some(stream) => adopt_stream(&self.context, stream)?,
            None => Timeline::create(&self.context)?,
        };
        Ok(Queue::new(timeline, self.output.clone())?)
    }

    /// The device's own stream, as cudarc knows it.
    pub fn cudarc_stream(&self) -> Result<&Arc<CudaStream>, Error> {
        if let Some(stream) = self.home.cudarc() {
            return Ok(stream);
        }
        let context = CudaContext::new(self.context.ordinal);
        let context = context.map_err(|error| match Failure::of_cudarc("CudaContext::new", error) {
            // cudarc tries `libcuda.so` first.
            failure @ Failure { code: STUB_LIBRARY, .. } => {
                Error::new(ErrorKind::Driver, failure).help(STUB_HELP)
            }
            failure => failure.into(),
        })?;
        Ok(self.home.timeline.cudarc.get_or_init(|| context.default_stream()))
    }

    /// Zeroed memory.
    pub fn allocate(&self, bytes: usize, pinned: bool) -> Result<Storage, Error> {
        if !pinned {
            let allocated = Storage::on_device(&self.home, bytes);
            return self.explain(bytes, self.or_aside(allocated, |aside| Storage::zeroed(aside, bytes)));
        }
        Storage::pinned(&self.home.timeline, bytes).map_err(|failure| match failure.code {
            OUT_OF_MEMORY => {
                allocation_error(bytes as u128, "that is over the limit of what the host can pin")
            }
            _ => failure.into(),
        })
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Storage, Error> {
        let make = |timeline: &Arc<Timeline>| Storage::holding(timeline, bytes);
        self.explain(bytes.len(), self.or_aside(make(&self.home.timeline), make))
    }

    /// A capture of the device's own stream doesn't stand in the way of a new buffer.
    fn or_aside(
        &self,
        allocated: Result<Storage, Failure>,
        make: impl FnOnce(&Arc<Timeline>) -> Result<Storage, Failure>,
    ) -> Result<Storage, Failure> {
        match allocated {
            Err(Failure { code: CAPTURING, .. }) => Storage::aside(&self.home.timeline, make),
            other => other,
        }
    }

    fn explain(&self, bytes: usize, allocated: Result<Storage, Failure>) -> Result<Storage, Error> {
        match allocated {
            Err(Failure { code: OUT_OF_MEMORY, .. }) => {
                let (free, total) = self.context.memory()?;
                let why = format!("{} has {free} free, of its limit of {total}", self.name);
                Err(allocation_error(bytes as u128, why))
            }
            other => Ok(other?),
        }
    }
}

/// Lines that kernels have printed are not lost with the device.
impl Drop for Gpu {
    fn drop(&mut self) {
        if self.home.may_have_printed() {
            _ = self.home.wait();
        }
        self.context.free_postponed();
    }
}

/// cudarc only notes a failure to order a slice's uses, and orders none while it holds such a note.
pub(crate) fn check_cudarc(stream: &CudaStream) -> Result<(), Error> {
    Ok(stream.context().check_err().map_err(|error| Failure::of_cudarc("a call by cudarc", error))?)
}

fn adopt_stream(context: &Arc<Context>, stream: Arc<CudaStream>) -> Result<Timeline, Error> {
    const PER_THREAD: usize = 2;
    let problem = if stream.context().cu_ctx().addr() != context.handle {
        "it belongs to another CUDA context than the device"
    } else if stream.cu_stream().addr() == PER_THREAD {
        "the per-thread stream is a different one on each thread"
    } else {
        return Ok(Timeline::adopt(context, stream));
    };
    Err(Error::new(ErrorKind::InvalidInput, problem).during("adopt the stream"))
}
