//! The functions of the CUDA driver that warpfold calls.
//!
//! They are not called through cudarc's wrappers, which panic on a
//! missing symbol, differ between its version features, and cannot hold an error code newer than those.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::{env, fmt};

use cudarc::driver::sys;
use libloading::Library;

use crate::{Error, ErrorKind};

/// A context, stream, event, module, function, graph or pool.
pub(super) type Handle = usize;

pub(super) const INVALID_VALUE: u32 = 1;
pub(super) const OUT_OF_MEMORY: u32 = 2;
pub(super) const NOT_READY: u32 = 600;
pub(super) const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;
/// No code of the driver's: warpfold held the call back, because the application is capturing the stream.
pub(super) const CAPTURING: u32 = u32::MAX;

/// The driver's own name comes first. The toolkit has a stub called `libcuda.so`, which once loaded
/// would answer to both.
const LIBRARIES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

pub(super) const STUB_HELP: &str = "take the toolkit's `stubs` folder out of LD_LIBRARY_PATH";

/// A call that the driver refused.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    function: &'static str,
    pub code: u32,
}

/// `CUmemPoolProps`, whose fields cudarc names differently for each version of CUDA.
#[repr(C)]
pub(super) struct PoolProperties {
    pub allocation: u32,
    pub handle_types: u32,
    pub location: u32,
    pub device: i32,
    pub defaults: [u64; 9],
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub(super) struct PoolAccess {
    pub location: u32,
    pub device: i32,
    pub flags: u32,
}

macro_rules! driver {
    ($($name:ident($($param:ident: $ty:ty),*);)*) => {
        /// Each method has the contract that `cuda.h` gives to the function of its name.
        #[allow(non_snake_case, reason = "the driver's names")]
        pub(super) struct Driver {
            $($name: unsafe extern "C" fn($($ty),*) -> u32,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's functions")]
        impl Driver {
            /// Fails with the name of a function that the library lacks.
            fn bind(library: &'static Library) -> Result<Self, &'static str> {
                // SAFETY: the library is never unloaded, and the signatures are those of `cuda.h`.
                unsafe {
                    Ok(Self { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* })
                }
            }

            $(pub unsafe fn $name(&self, $($param: $ty),*) -> Result<(), Failure> {
                // SAFETY: the caller keeps the function's contract.
                match unsafe { (self.$name)($($param),*) } {
                    0 => Ok(()),
                    code => Err(Failure { function: stringify!($name), code }),
                }
            })*
        }
    };
}

driver! {
    cuInit(flags: u32);
    cuGetErrorName(code: u32, name: &mut *const c_char);
    cuGetErrorString(code: u32, text: &mut *const c_char);
    cuDriverGetVersion(version: &mut u32);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGet(device: &mut i32, ordinal: i32);
    cuDeviceGetName(name: *mut u8, capacity: i32, device: i32);
    cuDeviceGetAttribute(value: &mut u32, attribute: sys::CUdevice_attribute, device: i32);
    cuDeviceTotalMem_v2(bytes: &mut usize, device: i32);
    cuDeviceCanAccessPeer(can: &mut i32, device: i32, peer: i32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuDevicePrimaryCtxRelease_v2(device: i32);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetLimit(value: &mut usize, limit: sys::CUlimit);
    cuCtxSetLimit(limit: sys::CUlimit, value: usize);
    cuCtxEnablePeerAccess(peer: Handle, flags: u32);
    cuCtxDisablePeerAccess(peer: Handle);

    cuMemPoolCreate(pool: &mut Handle, properties: &PoolProperties);
    cuMemPoolDestroy(pool: Handle);
    cuMemPoolSetAttribute(pool: Handle, attribute: sys::CUmemPool_attribute, value: &u64);
    cuMemPoolSetAccess(pool: Handle, access: &PoolAccess, count: usize);

    cuMemGetInfo_v2(free: &mut usize, total: &mut usize);
    cuMemAlloc_v2(address: &mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemAllocFromPoolAsync(address: &mut u64, bytes: usize, pool: Handle, stream: Handle);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemHostAlloc(pointer: &mut *mut u8, bytes: usize, flags: u32);
    cuMemFreeHost(pointer: *mut u8);
    cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle);
    cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: Handle);
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Handle);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyPeerAsync(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle);

    cuStreamCreate(stream: &mut Handle, flags: u32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);

    cuModuleLoadDataEx(
        module: &mut Handle, image: *const c_char, count: u32, options: *const sys::CUjit_option,
        values: *mut *mut c_void
    );
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    cuFuncGetAttribute(value: &mut u32, attribute: sys::CUfunction_attribute, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: sys::CUfunction_attribute, value: u32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut u32, function: Handle, threads: u32, shared: usize);
    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, params: *const *const u64, extra: *const *const c_void
    );

    cuStreamBeginCapture_v2(stream: Handle, mode: sys::CUstreamCaptureMode);
    cuStreamIsCapturing(stream: Handle, status: &mut u32);
    cuThreadExchangeStreamCaptureMode(mode: &mut u32);
    cuStreamEndCapture(stream: Handle, graph: &mut Handle);
    cuGraphInstantiateWithFlags(executable: &mut Handle, graph: Handle, flags: u64);
    cuGraphLaunch(executable: Handle, stream: Handle);
    cuGraphDestroy(graph: Handle);
    cuGraphExecDestroy(executable: Handle);
}

static BOUND: OnceLock<Result<Driver, &'static str>> = OnceLock::new();

impl Driver {
    /// Loads and starts the driver, and counts its devices.
    pub fn start() -> Result<(&'static Self, usize), Error> {
        let bound = match BOUND.get() {
            Some(bound) => bound,
            None => {
                let library = open()?;
                BOUND.get_or_init(|| Self::bind(Box::leak(library.into())))
            }
        };
        let driver = bound.as_ref().map_err(|function| {
            let message = format!("the CUDA driver lacks `{function}`");
            Error::new(ErrorKind::Unsupported, message).help("install a driver for CUDA 11.4 or later")
        })?;
        let mut count = 0;
        // SAFETY: neither has a precondition.
        match unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) } {
            Ok(()) => Ok((driver, count as usize)),
            Err(Failure { code: NO_DEVICE, .. }) => {
                let error = no_gpu("the driver finds none");
                Err(match env::var_os("CUDA_VISIBLE_DEVICES") {
                    Some(visible) => error.note(format_args!("CUDA_VISIBLE_DEVICES is {visible:?}")),
                    None => error,
                })
            }
            Err(Failure { code: STUB_LIBRARY, .. }) => {
                Err(no_gpu("the libcuda that was found is only the toolkit's stub").help(STUB_HELP))
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

/// Fails with a note of what the loader says to each name.
fn open() -> Result<Library, Error> {
    let mut failed = no_gpu("NVIDIA's driver library cannot be loaded");
    for &name in LIBRARIES {
        // SAFETY: the driver's initialisers have no preconditions.
        match unsafe { Library::new(name) } {
            Ok(library) => return Ok(library),
            Err(error) => failed = failed.note(error.source().unwrap_or(&error)),
        }
    }
    Err(failed)
}

fn no_gpu(why: &str) -> Error {
    Error::new(ErrorKind::NoDevice, format_args!("there is no GPU: {why}"))
}

impl Failure {
    pub const CAPTURING: Self = Self { function: "", code: CAPTURING };

    /// An error from one of cudarc's functions.
    pub fn of_cudarc(function: &'static str, error: cudarc::driver::DriverError) -> Self {
        Self { function, code: error.0 as u32 }
    }

    /// Whether `cuda.h` says that the process must be restarted: a bad address or instruction, a trap, a
    /// time-out or a hardware error.
    fn poisons(self) -> bool {
        matches!(self.code, 226 | 700 | 702 | 710 | 714..=719 | 721 | 911)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with ", self.function.trim_end_matches("_v2"))?;
        let (mut name, mut text) = (std::ptr::null(), std::ptr::null());
        // SAFETY: each gives a static C string if it succeeds.
        let known = BOUND.get().and_then(|bound| bound.as_ref().ok()).and_then(|driver| unsafe {
            driver.cuGetErrorName(self.code, &mut name).ok()?;
            driver.cuGetErrorString(self.code, &mut text).ok()?;
            Some([name, text].map(|it| CStr::from_ptr(it).to_string_lossy()))
        });
        match known {
            Some([name, text]) => write!(f, "{name} ({text})"),
            None => write!(f, "the unknown error {}", self.code),
        }
    }
}

#[doc(hidden)]
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure.code == CAPTURING {
            let message = "the application is capturing a stream that this needs";
            let help = "end the capture first, or record launches into it with `Stream::join_capture`";
            return Self::new(ErrorKind::InvalidInput, message).help(help);
        }
        let error = Self::new(ErrorKind::Driver, failure);
        if failure.poisons() {
            let note = "after this error every call in the process's CUDA context fails";
            return error.note(note).help("restart the process");
        }
        error
    }
}
