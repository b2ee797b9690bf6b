//! The typed API: devices, and the buffers, streams and compiled kernels that belong to one.

pub(crate) mod args;
mod buffer;
mod captured;
pub(crate) mod compiled;
mod event;
mod executor;
mod graph;
mod grid;
pub(crate) mod host;
mod likeness;
mod pinned;
pub(crate) mod region;
mod scratch;
pub(crate) mod shaped;
mod shared_memory;
mod stream;
pub(crate) mod view;

use std::fmt;
use std::hash::Hash;
use std::panic::Location;
use std::sync::Arc;

use warpfold_dsl::{DeviceType, Kernel, Program, Signature};

pub use self::args::Arg;
pub use self::buffer::{Buffer, size_on_device};
pub use self::captured::Captured;
use self::compiled::CachedKernels;
pub use self::compiled::{Compiled, CompiledProgram};
pub use self::event::Event;
pub use self::executor::Executor;
pub use self::graph::{Buffers, Capture, Graph};
pub use self::grid::Grid;
pub use self::pinned::Pinned;
pub use self::shaped::Shaped;
pub use self::shared_memory::SharedLen;
pub use self::stream::Stream;
pub use self::view::{BufferView, BufferViewMut};
use crate::backend::output::Output;
use crate::backend::{Backend, Gpu, Modules};
use crate::compile::cache::Recent;
use crate::{Error, ErrorKind, Options, environment};

/// The tuner's latest rankings, as JSON.
pub(crate) type Rankings = Recent<String, 1024>;

/// Something that runs kernels. Clones are the same device, and share its buffers.
///
/// ```
/// # use warpfold::prelude::*;
/// let square = kernel("square", |items: SliceMut<u32>| items.update(global_index(), |x| x * x));
/// for device in [Device::auto()?, Device::checker()] {
///     let mut items = device.upload(&[1, 2, 3])?;
///     device.compile(&square, &Options::new())?.launch(Grid::new(1, 3), (&mut items,))?;
///     assert_eq!(items.to_vec()?, [1, 4, 9]);
/// }
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    backend: Backend,
    output: Arc<Output>,
    modules: Modules,
    kernels: CachedKernels,
    rankings: Rankings,
    /// That of the device's own stream.
    pool: scratch::Pool,
    fallback_reason: Option<Error>,
}

/// The kinds of [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU.
    Gpu,
    /// Native code on all cores.
    Cpu,
    /// The interpreter that finds bugs.
    Checker,
}

impl Device {
    /// The first GPU if there is one, and otherwise the CPU.
    ///
    /// `WARPFOLD_DEVICE=gpu|cpu|checker` overrides the choice, and then a missing GPU is an error.
    /// A GPU that is there but cannot be used is an error too, never a silent switch to the CPU.
    /// [`fallback_reason`](Self::fallback_reason) says why none was found.
    pub fn auto() -> Result<Self, Error> {
        let kinds = [("gpu", DeviceKind::Gpu), ("cpu", DeviceKind::Cpu), ("checker", DeviceKind::Checker)];
        match environment::choice("WARPFOLD_DEVICE", kinds)? {
            Some(DeviceKind::Gpu) => Self::gpu(0),
            Some(DeviceKind::Cpu) => Ok(Self::cpu()),
            Some(DeviceKind::Checker) => Ok(Self::checker()),
            None => Self::gpu(0).or_else(|error| match error.kind() {
                ErrorKind::NoDevice => Ok(Self::new(Backend::Cpu, Arc::default(), Some(error))),
                _ => Err(error),
            }),
        }
    }

    /// Why [`auto`](Self::auto) found no GPU, if it fell back to this device.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.fallback_reason.as_ref()
    }

    /// An NVIDIA GPU, counted from 0. It needs the driver, but no toolkit.
    pub fn gpu(ordinal: usize) -> Result<Self, Error> {
        Self::open(|output| Ok(Backend::Gpu(Box::new(Gpu::open(ordinal, output)?))))
    }

    /// How many GPUs there are: none if there is no driver.
    pub fn gpu_count() -> Result<usize, Error> {
        Gpu::count().or_else(|error| if error.kind() == ErrorKind::NoDevice { Ok(0) } else { Err(error) })
    }

    /// Native code on all cores.
    pub fn cpu() -> Self {
        Self::new(Backend::Cpu, Arc::default(), None)
    }

    /// An interpreter with real blocks and warps, which reports data races and other bugs that a
    /// GPU would hide. It is slow and deterministic, and needs no LLVM.
    pub fn checker() -> Self {
        Self::new(Backend::Checker, Arc::default(), None)
    }

    fn new(backend: Backend, output: Arc<Output>, fallback_reason: Option<Error>) -> Self {
        Self(Arc::new(Shared {
            backend,
            output,
            modules: Modules::default(),
            kernels: CachedKernels::default(),
            rankings: Rankings::default(),
            pool: scratch::Pool::default(),
            fallback_reason,
        }))
    }

    pub(crate) fn open(open: impl FnOnce(Arc<Output>) -> Result<Backend, Error>) -> Result<Self, Error> {
        let output = Arc::<Output>::default();
        Ok(Self::new(open(output.clone())?, output, None))
    }

    /// Which kind of device this is.
    pub fn kind(&self) -> DeviceKind {
        match self.backend() {
            Backend::Gpu(_) => DeviceKind::Gpu,
            Backend::Cpu => DeviceKind::Cpu,
            Backend::Checker => DeviceKind::Checker,
        }
    }

    /// The GPU's name as its driver gives it, or `cpu` or `checker`.
    pub fn name(&self) -> &str {
        match self.backend() {
            Backend::Gpu(gpu) => &gpu.name,
            Backend::Cpu => "cpu",
            Backend::Checker => "checker",
        }
    }

    /// A new buffer that holds a copy of `items`.
    #[track_caller]
    pub fn upload<T: DeviceType>(&self, items: &[T]) -> Result<Buffer<T>, Error> {
        let at = Location::caller();
        Buffer::holding(self, items).map_err(|error| error.at(at))
    }

    /// A new buffer of `len` elements, with every bit zero.
    #[track_caller]
    pub fn zeros<T: DeviceType>(&self, len: usize) -> Result<Buffer<T>, Error> {
        Buffer::zeroed(self, len, false)
    }

    /// Zeroed host memory for copies that don't wait. `T` must be a number, or an array, vector or `repr(C)`
    /// struct of numbers with no padding.
    #[track_caller]
    pub fn pinned<T: DeviceType>(&self, len: usize) -> Result<Pinned<T>, Error> {
        Pinned::zeroed(self, len)
    }

    /// Compiles a kernel for this device.
    pub fn compile<S>(&self, kernel: &Kernel<S>, options: &Options) -> Result<Compiled<S>, Error> {
        CompiledProgram::new(self, kernel, options)?.kernel(kernel)
    }

    /// Compiles the kernel that `record` gives, unless this device has done so for the same key, signature and
    /// options. Then `record` doesn't run. A device remembers its last 256 such kernels.
    ///
    /// The key must cover all that the kernel depends on. For a closure that it calls, that is the
    /// [`Fingerprint`](crate::Fingerprint) of a kernel that calls only that closure: its type doesn't tell what it has
    /// captured. Each call of this in the source has keys of its own, so two libraries may choose the same ones.
    /// [`Executor`] has an example.
    #[track_caller]
    pub fn compile_cached<S: Signature>(
        &self,
        key: impl Hash,
        options: &Options,
        record: impl FnOnce() -> Kernel<S>,
    ) -> Result<Compiled<S>, Error> {
        self.0.kernels.find_or_compile(self, (Location::caller(), key), options, record)
    }

    /// Compiles several kernels into one module.
    pub fn compile_program(&self, program: &Program, options: &Options) -> Result<CompiledProgram, Error> {
        CompiledProgram::new(self, program, options)
    }

    /// Loads the bytes of [`Ptx::export`](crate::Ptx::export) on a GPU, with no LLVM. Take its kernels
    /// with [`CompiledProgram::kernel_named`].
    ///
    /// # Safety
    ///
    /// The file holds code that will run, and that can reach the host's pinned memory. Damage is
    /// detected, but forgery is not: it must come from `export`, or keep the same promises.
    #[track_caller]
    pub unsafe fn load(&self, file: &[u8]) -> Result<CompiledProgram, Error> {
        let at = Location::caller();
        // SAFETY: the caller's promise.
        unsafe { CompiledProgram::load(self, file) }.map_err(|error| error.at(at))
    }

    /// The device's own stream, which is used wherever no other is named.
    pub fn stream(&self) -> Stream {
        Stream::new(self, None)
    }

    /// A further stream, whose work may overlap with that of the others.
    pub fn new_stream(&self) -> Result<Stream, Error> {
        Ok(Stream::new(self, self.gpu_backend().map(|gpu| gpu.new_queue(None)).transpose()?))
    }

    /// Waits for the launches on the device's own stream. A fault that no call has returned yet is
    /// returned here, once, and the device goes on working.
    pub fn sync(&self) -> Result<(), Error> {
        self.stream().sync()
    }

    /// From now on, keeps the lines that kernels print on this device and its clones for
    /// [`take_output`](Self::take_output), and doesn't write them to standard output.
    pub fn capture_output(&self) {
        self.output().capture();
    }

    /// Removes and returns the lines that have been [captured](Self::capture_output). A GPU's lines
    /// arrive at a wait, so call [`sync`](Self::sync) first.
    pub fn take_output(&self) -> Vec<String> {
        self.output().take()
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.0.backend
    }

    pub(crate) fn gpu_backend(&self) -> Option<&Gpu> {
        match self.backend() {
            Backend::Gpu(gpu) => Some(gpu),
            Backend::Cpu | Backend::Checker => None,
        }
    }

    pub(crate) fn modules(&self) -> &Modules {
        &self.0.modules
    }

    pub(crate) fn rankings(&self) -> &Rankings {
        &self.0.rankings
    }

    pub(crate) fn output(&self) -> &Output {
        &self.0.output
    }

    /// Whether a buffer of `other` can be used here. All CPU devices share the host's memory, as do
    /// all checkers.
    pub(crate) fn can_use(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.kind() == other.kind() && self.kind() != DeviceKind::Gpu)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
