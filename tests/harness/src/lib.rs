//! Runs one test body on every device under every inlining policy, and has `ptxas` assemble every
//! kernel that it compiles.

pub mod heap;

use std::ffi::OsString;
use std::io::Write;
use std::sync::LazyLock;

use warpfold::prelude::*;
use warpfold::{Arg, Compiled, DeviceKind, Error, ErrorKind, Fault, Kernels, Ptx, Signature};
use warpfold_nvidia_tools::assemble;

/// The three policies.
pub const POLICIES: [Inlining; 3] = [Inlining::Full, Inlining::CostBased, Inlining::Outlined];

/// The architecture that tests assemble for, unless they say otherwise.
pub const ARCH: &str = "sm_90";

/// One device under one policy.
#[derive(Clone)]
pub struct Target {
    /// The device.
    pub device: Device,
    /// The policy.
    pub inlining: Inlining,
    /// The default options, with that policy.
    pub options: Options,
}

/// The checker, the CPU, and a GPU: a real one if the machine has a driver, and otherwise the simulator.
pub fn devices() -> Vec<Device> {
    static HAS_GPU: LazyLock<bool> = LazyLock::new(|| {
        ptx_sim::install().expect("the simulator is built with the tests");
        let Err(error) = Device::gpu(0) else { return true };
        assert_eq!(error.kind(), ErrorKind::NoDevice, "{error}");
        assert!(!in_ci(), "CI must run this on a GPU, real or simulated: {error}");
        // Straight to the stream, which the test runner doesn't capture.
        _ = writeln!(std::io::stderr(), "skipped on the GPU: {error}");
        false
    });
    let gpu = HAS_GPU.then(|| Device::gpu(0).expect("the GPU opened before"));
    [Device::checker(), Device::cpu()].into_iter().chain(gpu).collect()
}

/// Runs `test` on each of [`devices`] under each policy.
#[track_caller]
pub fn on_every_target(test: impl Fn(&Target) -> Result<(), Error>) {
    on_targets(|_| true, test);
}

/// As [`on_every_target`], on the kinds of device that `include` accepts.
#[track_caller]
pub fn on_targets(include: impl Fn(DeviceKind) -> bool, test: impl Fn(&Target) -> Result<(), Error>) {
    for device in devices().into_iter().filter(|device| include(device.kind())) {
        for inlining in POLICIES {
            // Shown only if the test fails.
            println!("on {} under {inlining:?}", device.name());
            if let Err(error) = test(&Target { device: device.clone(), inlining, options: options(inlining) })
            {
                panic!("{error}");
            }
        }
    }
}

/// The default options, with this policy whatever the environment says. Under all but one the CPU uses vectors wherever it
/// can, so that irregular kernels test both kinds of its code.
pub fn options(inlining: Inlining) -> Options {
    let options = Options::new().inlining(inlining);
    if inlining == Inlining::CostBased { options } else { options.vectorise(true) }
}

/// Compiles to PTX, and checks that `ptxas` accepts it.
#[track_caller]
pub fn assembled(kernels: &impl Kernels, options: &Options) -> Result<Ptx, Error> {
    let ptx = compile_ptx(kernels, ARCH.parse()?, options)?;
    assert_assembles(&ptx);
    Ok(ptx)
}

/// The Cargo that runs this test. A pack has none and installs nothing, so there it says what is skipped.
pub fn cargo(skipped: &str) -> Option<OsString> {
    let cargo = std::env::var_os("CARGO");
    if cargo.is_none() {
        assert!(!in_ci(), "CI must run this under Cargo");
        _ = writeln!(std::io::stderr(), "skipped without Cargo: {skipped}");
    }
    cargo
}

fn in_ci() -> bool {
    std::env::var_os("CI").is_some()
}

/// Checks that the `ptxas` for its architecture accepts `ptx`.
#[track_caller]
pub fn assert_assembles(ptx: &Ptx) {
    let arch = ptx.arch().to_string();
    if (arch != "sm_70" || cargo("assembling for sm_70").is_some())
        && let Err(error) = assemble(ptx.text(), &arch)
    {
        panic!("{error}\n{}", ptx.text());
    }
}

/// Asserts that `text` holds each of `parts`.
#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

impl Target {
    /// Compiles for the device. The checker's turn also assembles the PTX, once for each policy.
    #[track_caller]
    pub fn compile<S>(&self, kernel: &Kernel<S>) -> Result<Compiled<S>, Error> {
        let compiled = self.device.compile(kernel, &self.options)?;
        if self.device.kind() == DeviceKind::Checker {
            assembled(kernel, &self.options)?;
        }
        Ok(compiled)
    }

    /// Compiles, launches and waits.
    #[track_caller]
    pub fn run<S: Signature>(
        &self,
        kernel: &Kernel<S>,
        grid: Grid,
        args: impl Arg<S::Params>,
    ) -> Result<(), Error> {
        self.compile(kernel)?.launch(grid, args)?;
        self.device.sync()
    }

    /// As [`run`](Self::run), for a launch that must fault.
    #[track_caller]
    pub fn fault<S: Signature>(&self, kernel: &Kernel<S>, grid: Grid, args: impl Arg<S::Params>) -> Fault {
        let error = self.run(kernel, grid, args).expect_err("the launch must fault");
        error.fault().unwrap_or_else(|| panic!("this is not a fault: {error}")).clone()
    }

    /// Runs one thread for each input, and collects what `body` makes of them.
    #[track_caller]
    pub fn map<T: DeviceType, U: DeviceType>(
        &self,
        inputs: &[T],
        body: impl Fn(Val<T>) -> Val<U>,
    ) -> Result<Vec<U>, Error> {
        let map = kernel("map", |out: SliceMut<U>, inputs: Slice<T>| {
            let i = global_index();
            when(i.lt(inputs.len()), || out.set(i, body(inputs.get(i))));
        });
        let mut out = self.device.zeros::<U>(inputs.len())?;
        self.run(&map, Grid::covering(inputs.len()), (&mut out, &self.device.upload(inputs)?))?;
        out.to_vec()
    }
}
