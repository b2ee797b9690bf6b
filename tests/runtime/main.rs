//! Devices, buffers, streams, graphs, versions, the cache, exported kernels, resources and tuning.
//!
//! What must hold on every device runs on each, a real GPU included. What needs the driver to be
//! observed or to fail runs on the stand-in, in a process of its own.

mod alignment;
mod app_graphs;
mod arguments;
mod buffers;
mod cache;
mod checks;
mod driver;
mod driver_calls;
mod driver_library;
mod export;
mod failures;
mod graphs;
mod host_memory;
mod interop;
mod line_info;
mod memory;
mod resources;
mod settings;
mod stack;
mod streams;
mod tuning;
mod versions;

use std::env;
use std::process::Command;

use warpfold::prelude::*;
use warpfold::{Compiled, Error, ErrorKind};
use warpfold_harness::assert_mentions;

type Unary = fn(Val<u32>) -> Val<u32>;
type OneBuffer = Kernel<fn(SliceMut<u32>)>;
type Add = fn(SliceMut<u32>, Slice<u32>, Val<u32>);

/// `out[i] = input[i] + amount` for each `i` of `out`, so a shorter `input` faults.
fn add_kernel() -> Kernel<Add> {
    kernel("add", |out: SliceMut<u32>, input: Slice<u32>, amount: Val<u32>| {
        let i = global_index();
        when(i.lt(out.len()), || out.set(i, input.get(i) + amount));
    })
}

fn add(device: &Device) -> Result<Compiled<Add>, Error> {
    device.compile(&add_kernel(), &Options::new())
}

/// The default options, whatever the environment says of the policy and of `ptxas`.
fn with_ptxas() -> Options {
    Options::new().inlining(Inlining::Full).ptxas(warpfold_nvidia_tools::ptxas().unwrap())
}

/// Enough for the buffers of these tests.
fn grid() -> Grid {
    Grid::new(1, 16)
}

/// For behaviour that inlining has no part in.
#[track_caller]
fn on_every_device(test: impl Fn(&Device) -> Result<(), Error>) {
    for device in warpfold_harness::devices() {
        println!("on {}", device.name());
        test(&device).unwrap();
    }
}

/// Runs the calling test on the stand-in, with these variables.
#[track_caller]
fn simulated(variables: &[(&str, &str)], test: impl FnOnce(&ptx_sim::Control) -> Result<(), Error>) {
    ptx_sim::isolated(variables, |driver| {
        test(driver).unwrap();
        assert_eq!(driver.live(), ptx_sim::Live::default(), "something leaked");
    });
}

const RERUN: &str = "WARPFOLD_TEST_RERUN";

/// A command that runs the calling test again, in a process of its own.
fn rerun() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(RERUN, "1");
    command
}

/// Whether this process was started by [`rerun`].
fn is_rerun() -> bool {
    env::var_os(RERUN).is_some()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, kind: ErrorKind, parts: &[&str]) {
    let error = outcome.err().expect("this must fail");
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(error, parts);
}
