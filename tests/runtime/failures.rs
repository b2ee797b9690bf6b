//! A failure at each call of the driver, in turn.

use std::collections::BTreeSet;

use ptx_sim::{Control, Live};
use warpfold::prelude::*;
use warpfold::{Error, ErrorKind};

use crate::{Add, add_kernel, grid, simulated};

const UNKNOWN: u32 = 999;

/// Uses every function of the driver that the runtime calls on this path, and drops all that it makes.
fn work(device: &Device, other: &Device, file: &[u8]) -> Result<(), Error> {
    // SAFETY: the file comes from `export`.
    let program = unsafe { device.load(file) }?;
    let add = program.kernel_named::<Add>("add")?;
    let deep = program.kernel_named::<fn(Val<u32>, DynamicShared<u8>)>("deep")?;
    add.resources()?;
    let (stream, mut host) = (device.new_stream()?, device.pinned(2)?);
    let (mut x, mut y) = (device.upload(&[1, 2])?, device.zeros(2)?);
    let start = stream.record()?;
    add.launch_on(&stream, grid(), (&mut y, &x, 1))?;
    deep.launch(Grid::new(1, 1), (3, SharedLen(4)))?;
    let graph = device.stream().capture(|capture| capture.launch(&add, grid(), (&mut x, &y, 1)))?;
    graph.launch((&mut x, &y))?;
    stream.copy(&mut y, &x)?;
    stream.copy(&mut host, &y)?;
    let end = stream.record()?;
    device.stream().wait_for(&end)?;
    end.is_reached()?;
    end.since(&start)?;
    assert_eq!(host.as_mut_slice()?, [3, 4]);
    stream.copy(&mut other.zeros(2)?, &x)?;
    assert_eq!(x.to_vec()?, [3, 4]);

    add.launch_on(&stream, grid(), (&mut y, x.slice(..1)?, 1))?;
    let expect = |outcome: Result<(), Error>, kind| match outcome {
        Err(error) if error.kind() == kind => Ok(()),
        other => other.map(|()| panic!("a {kind:?} was lost")),
    };
    expect(stream.sync(), ErrorKind::Fault)?;
    expect(device.zeros::<u8>(1 << 50).map(drop), ErrorKind::Limit)?;
    add.launch_on(&stream, grid(), (&mut y, &x, 1))
}

/// Gives the functions that were made to fail.
fn fail_each_call(driver: &Control) -> Result<BTreeSet<String>, Error> {
    let down = recursive("down", |down: &Function<crate::Unary>, n: Val<u32>| {
        if_else(n.eq(0), || n, || down.call(n - 1) * n + 1)
    });
    let down = down.inline(Inline::Never);
    let deep = kernel("deep", |n: Val<u32>, _: DynamicShared<u8>| device_println!("{}", down.call(n)));
    let options = Options::new().recursion_limit(1000);
    let file =
        compile_ptx(&Program::new().with(&add_kernel()).with(&deep), "sm_90".parse()?, &options)?.export();
    let mut failed = BTreeSet::new();
    for nth in 1.. {
        driver.fail_call("", nth, UNKNOWN);
        let mut before_the_end = true;
        let outcome = Device::gpu(0).and_then(|device| {
            let other = Device::gpu(1)?;
            device.capture_output();
            let outcome = work(&device, &other, &file).and(device.sync()).and(other.sync());
            // When the device itself is dropped, no call is left to return an error.
            before_the_end = driver.failed_call().is_some();
            outcome
        });
        assert_eq!(driver.live(), Live::default(), "after failing call {nth}, {:?}", driver.failed_call());
        let Some(function) = driver.failed_call() else {
            driver.fail_call("", 0, 0);
            return outcome.map(|()| failed);
        };
        if before_the_end {
            let error =
                outcome.err().unwrap_or_else(|| panic!("the failure of call {nth}, {function}, was lost"));
            crate::assert_refused(Err::<(), _>(error), ErrorKind::Driver, &[&function, "CUDA_ERROR_UNKNOWN"]);
        }
        failed.insert(function);
    }
    unreachable!("the work makes finitely many calls")
}

/// The same for the trial of a link. That happens once for each two GPUs, so each turn takes another two.
fn fail_each_call_of_a_trial(driver: &Control) -> Result<BTreeSet<String>, Error> {
    let mut failed = BTreeSet::new();
    for (nth, (a, b)) in (1..).zip((2..16).flat_map(|a| (0..a).map(move |b| (a, b)))) {
        let (left, right) = (Device::gpu(a)?, Device::gpu(b)?);
        let (from, mut to) = (left.upload(&[7])?, right.zeros(1)?);
        driver.fail_call("", nth, UNKNOWN);
        let outcome = right.stream().copy(&mut to, &from).and(left.sync()).and(right.sync());
        let Some(function) = driver.failed_call() else {
            driver.fail_call("", 0, 0);
            return outcome.map(|()| failed);
        };
        crate::assert_refused(outcome, ErrorKind::Driver, &[&function, "CUDA_ERROR_UNKNOWN"]);
        right.stream().copy(&mut to, &from)?;
        assert_eq!(to.to_vec()?, [7], "after failing call {nth}, {function}");
        failed.insert(function);
    }
    unreachable!("a trial makes fewer calls than there are pairs")
}

/// Every function that the runtime binds, but for those that `except` names.
fn assert_all_fail(driver: &Control, except: &[&str]) -> Result<(), Error> {
    let failed = &fail_each_call(driver)? | &fail_each_call_of_a_trial(driver)?;
    let source = include_str!("../../runtime/src/backend/gpu/driver.rs");
    let declared = source.lines().filter_map(|line| Some(line.strip_prefix("    cu")?.split_once('(')?.0));
    let mut expected =
        BTreeSet::from_iter(declared.map(|name| format!("cu{}", name.trim_end_matches("_v2"))));
    // `app_graphs` makes these fail.
    let except = [except, &["cuStreamIsCapturing", "cuThreadExchangeStreamCaptureMode"]].concat();
    expected.retain(|name| !except.contains(&&**name) && !name.starts_with("cuGetError"));
    assert_eq!(failed, expected);
    Ok(())
}

#[test]
fn each_failure_is_an_error_and_leaks_nothing() {
    simulated(&[("PTX_SIM_DEVICES", "16")], |driver| {
        assert_all_fail(
            driver,
            &["cuMemAlloc", "cuMemFree", "cuCtxEnablePeerAccess", "cuCtxDisablePeerAccess"],
        )
    });
}

#[test]
fn so_it_is_without_memory_pools() {
    simulated(&[("PTX_SIM_DEVICES", "16"), ("PTX_SIM_POOLS", "0"), ("PTX_SIM_PEERS", "2")], |driver| {
        let of_pools = [
            "cuDeviceTotalMem",
            "cuMemPoolCreate",
            "cuMemPoolDestroy",
            "cuMemPoolSetAttribute",
            "cuMemPoolSetAccess",
            "cuMemAllocFromPoolAsync",
            "cuMemFreeAsync",
        ];
        assert_all_fail(driver, &of_pools)
    });
}

#[test]
fn a_fault_survives_a_failed_wait() {
    simulated(&[], |driver| {
        let device = Device::gpu(0)?;
        let (add, mut long, short) = (crate::add(&device)?, device.zeros(2)?, device.zeros(1)?);
        for function in ["cuStreamSynchronize", "cuMemcpyDtoHAsync", "cuMemsetD8Async"] {
            add.launch(grid(), (&mut long, &short, 1))?;
            driver.fail_call(function, 1, UNKNOWN);
            let kinds = [(); 3].map(|()| device.sync().map_err(|error| error.kind()));
            assert_eq!(kinds, [Err(ErrorKind::Driver), Err(ErrorKind::Fault), Ok(())], "{function}");
        }
        Ok(())
    });
}
