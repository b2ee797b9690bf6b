//! Finds or installs PoCL, and runs kernels on it. OpenCL is loaded at run time, so building needs none.

use std::path::Path;
use std::process::{self, Command};
use std::{env, fs, ptr};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::{CL_STD_3_0, Program};
use opencl3::types::CL_BLOCKING;
use warpfold::DeviceType;

use crate::kernels::launch::Failure;

/// PoCL's CPU device.
pub struct Pocl {
    pub version: String,
    queue: CommandQueue,
    context: Context,
}

/// A kernel's argument.
pub enum Arg {
    /// Four bytes.
    Word(u32),
    Buffer(Buffer<u8>),
}

/// A kernel that has its arguments.
pub struct Kernel<'a> {
    queue: &'a CommandQueue,
    kernel: opencl3::kernel::Kernel,
    args: Vec<Arg>,
}

impl Pocl {
    /// Uses the PoCL in `folder` or the system's, and otherwise installs one in `folder`.
    ///
    /// # Safety
    /// It sets an environment variable, so the process has no other thread.
    pub unsafe fn find_or_install(folder: &Path) -> Result<Self, Failure> {
        let own = folder.join("lib/libOpenCL.so.1");
        // SAFETY: the caller's promise. opencl3 tries this loader, and then the system's.
        unsafe { env::set_var("OPENCL_DYLIB_PATH", &own) };
        let found = Self::open();
        if found.is_ok() || own.exists() {
            return found.map_err(|error| format!("cannot use {}: {error}", own.display()).into());
        }
        install(folder)?;
        fs::metadata(&own).map_err(|error| format!("PoCL came without {}: {error}", own.display()))?;
        // opencl3 looks for a loader only once in a process.
        let again = Command::new(env::current_exe()?).args(env::args_os().skip(1)).status()?;
        process::exit(again.code().unwrap_or(1))
    }

    fn open() -> Result<Self, Failure> {
        for platform in get_platforms()? {
            let text = platform.version()?;
            if let Some(number) = text.split_once("PoCL ").and_then(|(_, rest)| rest.split(' ').next()) {
                let device = *platform.get_devices(CL_DEVICE_TYPE_CPU)?.first().ok_or("PoCL has no CPU")?;
                let context = Context::from_device(&Device::new(device))?;
                let queue = CommandQueue::create_default_with_properties(&context, 0, 0)?;
                return Ok(Self { version: format!("PoCL {number}"), queue, context });
            }
        }
        Err("it knows no PoCL".into())
    }

    pub fn buffer<T: Copy>(&self, contents: &[T]) -> Result<Arg, Failure> {
        let start = contents.as_ptr().cast_mut().cast();
        // SAFETY: OpenCL only reads the slice, and does so before it returns.
        let buffer =
            unsafe { Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, size_of_val(contents), start) };
        Ok(Arg::Buffer(buffer?))
    }

    /// Compiles the kernel in `opencl/{name}.cl`.
    pub fn kernel(&self, name: &str, args: Vec<Arg>) -> Result<Kernel<'_>, Failure> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("cpu/opencl/{name}.cl"));
        let program =
            Program::create_and_build_from_source(&self.context, &fs::read_to_string(path)?, CL_STD_3_0)?;
        let kernel = opencl3::kernel::Kernel::create(&program, name)?;
        for (place, arg) in (0..).zip(&args) {
            // SAFETY: each case gives its kernel arguments of the types that it declares.
            unsafe {
                match arg {
                    Arg::Word(word) => kernel.set_arg(place, word)?,
                    Arg::Buffer(buffer) => kernel.set_arg(place, &buffer.get())?,
                }
            }
        }
        Ok(Kernel { queue: &self.queue, kernel, args })
    }
}

impl Kernel<'_> {
    /// Runs enough groups of size `group` to cover `threads`, and waits.
    pub fn run(&self, threads: [usize; 3], group: [usize; 3]) -> Result<(), Failure> {
        let threads = [0, 1, 2].map(|axis| threads[axis].next_multiple_of(group[axis]));
        // SAFETY: each case gives its kernel buffers of the sizes that it tells it.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                self.kernel.get(),
                3,
                ptr::null(),
                threads.as_ptr(),
                group.as_ptr(),
                &[],
            )
        }?;
        Ok(self.queue.finish()?)
    }

    /// Overwrites `contents` with the buffer that is argument `place`.
    pub fn read<T: DeviceType>(&self, place: usize, contents: &mut [T]) -> Result<(), Failure> {
        let Arg::Buffer(buffer) = &self.args[place] else { return Err("that is not a buffer".into()) };
        let bytes = T::as_bytes_mut(contents).ok_or("the elements are not plain bytes")?;
        // SAFETY: the call blocks, so it writes only while `bytes` is borrowed.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }
}

fn install(folder: &Path) -> Result<(), Failure> {
    eprintln!("installing PoCL in {}", folder.display());
    let mut install = Command::new("micromamba");
    install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(folder);
    let help = "help: install `micromamba`, or PoCL 7 and an OpenCL loader";
    match install.arg("pocl-cpu=7").status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{install:?} failed with {status}").into()),
        Err(error) => Err(format!("there is no PoCL, and `micromamba` cannot run: {error}\n  {help}").into()),
    }
}
