//! Kernels that are ready to launch.

mod cached;
mod program;
mod versions;

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use warpfold_dsl::Signature;
use warpfold_ir::Geometry;
use warpfold_ir::inliner::Remarks;

pub(crate) use self::cached::CachedKernels;
pub use self::program::CompiledProgram;
use self::program::LoadedEntry;
pub(crate) use self::versions::{Version, Words};
use crate::backend::{Launch, PassedBuffer, gpu};
use crate::device::args::Args;
use crate::device::host::Start;
use crate::device::shared_memory;
use crate::{Arg, Checks, Device, DeviceKind, Dumps, Error, ErrorKind, Grid, Resources, Stream};

/// A kernel that is compiled for one device. Clones share the code.
pub struct Compiled<S> {
    pub(crate) kernel: Launchable,
    signature: PhantomData<fn() -> S>,
}

/// The untyped part of a [`Compiled`].
#[derive(Clone)]
pub(crate) struct Launchable {
    program: CompiledProgram,
    entry: usize,
}

impl<S: Signature> Compiled<S> {
    /// Runs the kernel on the device's own stream. `args` is a tuple with an [`Arg`] for each parameter.
    ///
    /// On a GPU this doesn't wait, so a fault comes back from the next [`Device::sync`] or
    /// [`Buffer::to_vec`](crate::Buffer::to_vec) instead. After a fault, the buffers that the launch
    /// could write hold valid but unspecified values. A launch that may write the application's own memory, such as a
    /// `&mut [T]`, does wait.
    ///
    /// If the launch doesn't meet the conditions that some [checks](Self::checks) were proved on, it runs
    /// a version that keeps those. The first launch of such a version compiles it.
    #[track_caller]
    pub fn launch(&self, grid: Grid, args: impl Arg<S::Params>) -> Result<(), Error> {
        self.launch_on(self.kernel.program.stream(), grid, args)
    }

    /// As [`launch`](Self::launch), on any stream of the kernel's device.
    #[track_caller]
    pub fn launch_on(&self, stream: &Stream, grid: Grid, args: impl Arg<S::Params>) -> Result<(), Error> {
        let (kernel, at) = (&self.kernel, Location::caller());
        let run = || {
            let mut passed = Args::new(stream, false);
            passed.loans.in_place = kernel.in_place();
            args.pass(&mut passed)?;
            let Some(geometry) = kernel.check(grid, &passed)? else { return Ok(()) };
            // SAFETY: `S` is the entry's signature, and `Arg` passes what that flattens to, borrowed
            // until this returns.
            unsafe { kernel.run(&passed, geometry) }?;
            passed.copy_back()
        };
        run().map_err(|error| kernel.blame(error, at))
    }

    /// What becomes of each check in a launch with this grid and these arguments. Nothing runs, and
    /// no machine code is made, so a test can ask the [checker](Device::checker) at full size.
    ///
    /// A grid with no blocks has no checks. An exported kernel has no record of them, and is an error.
    #[track_caller]
    pub fn checks_for(&self, grid: Grid, args: impl Arg<S::Params>) -> Result<Checks, Error> {
        let Launchable { program, entry } = &self.kernel;
        let at = Location::caller();
        let ask = || {
            let inlined = program.inlined()?;
            let mut passed = Args::new(program.stream(), false);
            passed.loans.in_place = self.kernel.in_place();
            args.pass(&mut passed)?;
            let Some(geometry) = self.kernel.check(grid, &passed)? else { return Ok(Checks::default()) };
            if self.kernel.loaded().versions.usual.admits(&passed.words, &geometry, &mut Words::new()) {
                return Ok(self.checks());
            }
            let version = inlined.alone(*entry, Some((&passed.words, geometry)), None)?;
            // To that version the other kernels are functions too, and real functions are alike in every version.
            let own = version.checks.iter().filter(|check| check.entry.is_some());
            let in_functions = program.0.checks.iter().filter(|check| check.entry.is_none());
            Ok(Checks::new(own.chain(in_functions), &inlined.names[*entry..]))
        };
        ask().map_err(|error: Error| {
            error.during(format_args!("list the checks of `{}`", self.kernel.name())).at(at)
        })
    }
}

impl Launchable {
    /// Where a slice of the application's may start to be used in place, if the device can use any.
    fn in_place(&self) -> Option<Start> {
        let start = if self.loaded().tests_alignment { Start::Aligned } else { Start::AnyElement };
        (self.device().kind() == DeviceKind::Cpu).then_some(start)
    }

    /// The sizes of a valid launch, or `None` if there is nothing to run.
    pub fn check(&self, grid: Grid, args: &Args<'_>) -> Result<Option<Geometry>, Error> {
        let (device, LoadedEntry { bounds, static_shared, covering_block, versions, .. }) =
            (self.device(), self.loaded());
        if !device.can_use(&args.stream.device) {
            let (theirs, ours) = (args.stream.device.name(), device.name());
            let message = format!("the stream belongs to another device ({theirs}) than the kernel ({ours})");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let dynamic_shared =
            shared_memory::dynamic_bytes(device.backend(), *static_shared, args.dynamic_shared)?;
        let Some(geometry) = grid.geometry(bounds, *covering_block)? else { return Ok(None) };
        versions.widest.on_gpu().map_or(Ok(()), |kernel| kernel.check_block(geometry.threads()))?;
        Ok(Some(Geometry { dynamic_shared, ..geometry }))
    }

    /// # Safety
    ///
    /// `args` are of the entry's signature, and their buffers are borrowed for the call, exclusively
    /// if writable. [`check`](Self::check) has given `geometry` for them.
    pub unsafe fn run(&self, args: &Args<'_>, geometry: Geometry) -> Result<(), Error> {
        let mut words = Words::new();
        let version = self.choose(&args.words, &geometry, &mut words)?;
        // SAFETY: the caller's promise, and that is the version for these words.
        unsafe { self.run_version(version, &words, &args.buffers, geometry, args.stream) }
    }

    /// The version that runs a launch with these `own` words, and all the `words` that it takes.
    pub fn choose(
        &self,
        own: &[u64],
        geometry: &Geometry,
        words: &mut Words,
    ) -> Result<&Arc<Version>, Error> {
        self.loaded().versions.choose(own, geometry, words, &|launch| self.program.build(self.entry, launch))
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), of the arguments that these are parts of. [`choose`](Self::choose) has
    /// given `version` and `words` for them.
    pub unsafe fn run_version(
        &self,
        version: &Version,
        words: &[u64],
        buffers: &[PassedBuffer],
        geometry: Geometry,
        stream: &Stream,
    ) -> Result<(), Error> {
        let output = self.device().output();
        let launch = Launch { entry: version.entry, name: self.name(), words, buffers, geometry, output };
        // SAFETY: the caller's promise. `Args` holds buffers to its stream's device, and `check` that
        // to the code's.
        unsafe { version.code.launch(&launch, stream.queue()) }
    }

    /// Names the kernel and the user's line in an error that is not a fault.
    pub fn blame(&self, error: Error, at: &Location<'_>) -> Error {
        match error.fault() {
            Some(_) => error,
            None => error.during(format_args!("launch `{}`", self.name())).at(at),
        }
    }

    pub fn name(&self) -> &Arc<str> {
        &self.loaded().name
    }

    /// The usual version, if the device is a GPU.
    fn on_gpu(&self) -> Option<&Arc<gpu::Kernel>> {
        self.loaded().versions.usual.on_gpu()
    }

    pub fn device(&self) -> &Device {
        &self.program.stream().device
    }

    fn loaded(&self) -> &LoadedEntry {
        &self.program.0.entries[self.entry]
    }
}

impl<S> Compiled<S> {
    /// What the usual version of the kernel needs of its GPU, as the driver says. On another device it is
    /// an error: ask [`Ptx::resources`](crate::Ptx::resources).
    #[track_caller]
    pub fn resources(&self) -> Result<Resources, Error> {
        let Some(kernel) = self.kernel.on_gpu() else {
            let message = format!(
                "kernel `{}` is compiled for the {}, but only code for a GPU has resources",
                self.kernel.name(),
                self.kernel.device().name()
            );
            let help = "use `compile_ptx` and `Ptx::resources`, which need no GPU";
            return Err(Error::new(ErrorKind::Unsupported, message).help(help).at(Location::caller()));
        };
        kernel.resources()
    }

    /// What became of each call in the source.
    pub fn remarks(&self) -> &Remarks {
        self.kernel.program.remarks()
    }

    /// What became of each check in the usual version, which runs wherever its conditions hold. An
    /// exported kernel has no record of them.
    pub fn checks(&self) -> Checks {
        self.kernel.program.checks_of(Some(self.kernel.entry))
    }

    /// The IR at each stage, if the options said to [keep it](crate::Options::keep_ir).
    pub fn dumps(&self) -> Option<&Dumps> {
        self.kernel.program.dumps()
    }
}

impl<S> Clone for Compiled<S> {
    fn clone(&self) -> Self {
        Self { kernel: self.kernel.clone(), signature: PhantomData }
    }
}

impl<S> fmt::Debug for Compiled<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("kernel", self.kernel.name())
            .field("device", self.kernel.device())
            .finish()
    }
}
