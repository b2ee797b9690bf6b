//! Launches in a graph that the application captures with cudarc.

use std::sync::Arc;

use warpfold::ErrorKind::{Driver, Fault, InvalidInput, Unsupported};
use warpfold::algorithms::{self, Direction};
use warpfold::cudarc::driver::sys::CUstreamCaptureMode::{
    CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
};
use warpfold::cudarc::driver::sys::{CUgraphInstantiate_flags, CUresult};
use warpfold::cudarc::driver::{CudaContext, CudaGraph, CudaStream};
use warpfold::prelude::*;
use warpfold::{Capture, Captured, DeviceKind, Error, Stream};

use crate::{add, assert_refused, grid, is_rerun, rerun, simulated};

/// An application's stream, and the device that has adopted it.
fn application() -> Result<(Arc<CudaStream>, Device), Error> {
    let context = CudaContext::new(0).unwrap();
    // SAFETY: each test uses cudarc's slices on one stream.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    Ok((stream.clone(), Device::from_cuda(stream)?))
}

/// The graph of `work`, in the strictest mode. It panics if `work` breaks the capture.
#[track_caller]
fn captured<T>(stream: &Arc<CudaStream>, work: impl FnOnce() -> T) -> (CudaGraph, T) {
    stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    let result = work();
    (stream.end_capture(CUgraphInstantiate_flags(0)).unwrap().unwrap(), result)
}

/// A graph of nothing but what `record` launches.
#[track_caller]
fn joined(
    stream: &Stream,
    record: impl FnOnce(&mut Capture) -> Result<(), Error>,
) -> Result<(CudaGraph, Captured), Error> {
    // SAFETY: each test keeps the result and the memory for its replays, and waits before other streams use that.
    let (graph, kept) = captured(stream.cuda()?, || unsafe { stream.join_capture(record) });
    Ok((graph, kept?))
}

/// On a real GPU, if there is one. A capture restricts the whole process, so it has its own.
#[test]
fn launches_run_in_each_replay_between_the_applications_own_work() -> Result<(), Error> {
    if !warpfold_harness::devices().iter().any(|device| device.kind() == DeviceKind::Gpu) {
        return Ok(());
    }
    if !is_rerun() {
        let output = rerun().output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        return Ok(());
    }
    let (stream, device) = application()?;
    let (add, mut ours) = (add(&device)?, device.zeros(2)?);
    let [mut input, mut output, mut state] =
        [[0u32, 0], [0, 0], [1, 2]].map(|it| stream.clone_htod(&it).unwrap());
    let (graph, kept) = captured(&stream, || {
        stream.memcpy_dtod(&state, &mut input).unwrap();
        // SAFETY: all outlives the replays, and one stream does all the work.
        let kept = unsafe {
            device.stream().join_capture(|capture| {
                capture.launch(&add, grid(), (&mut ours, &input, 10))?;
                capture.launch(&add, grid(), (&mut output, &ours, 100))
            })
        };
        stream.memcpy_dtod(&output, &mut state).unwrap();
        kept
    });
    let _kept = kept?;
    assert_eq!(ours.to_vec()?, [0, 0], "capturing runs nothing");
    (0..3).for_each(|_| graph.launch().unwrap());
    assert_eq!(ours.to_vec()?, [231, 232]);
    assert_eq!(stream.clone_dtoh(&state).unwrap(), [331, 332]);
    Ok(())
}

#[test]
fn a_fault_in_a_replay_comes_from_the_streams_next_wait() {
    simulated(&[], |_| {
        let (own, device) = application()?;
        let stream = device.stream_from_cuda(own.context().new_stream().unwrap())?;
        let pick = kernel("pick", |out: SliceMut<u32>, index: Slice<u32>| out.set(index.get(0), 7));
        let pick = device.compile(&pick, &Options::new())?;
        let (mut out, mut index) = (device.upload(&[0, 0])?, device.upload(&[0])?);
        let (graph, kept) = joined(&stream, |it| it.launch(&pick, Grid::new(1, 1), (&mut out, &index)))?;
        let mut replay = |value| index.copy_from(&[value]).map(|()| graph.launch().unwrap());
        for _ in 0..2 {
            replay(5)?;
            device.sync()?;
            assert_refused(stream.sync(), Fault, &["`pick`", "5", "app_graphs.rs:"]);
            replay(1)?;
            stream.sync()?;
        }
        assert_eq!(out.to_vec()?, [0, 7]);
        replay(9)?;
        drop((kept, stream));
        assert_refused(device.sync(), Fault, &["`pick`", "9"]);
        Ok(())
    });
}

/// This driver refuses to load a module during a capture, unless the thread asks for leave.
fn compiles_and_allocates_during_a_capture(pools: &str) {
    simulated(&[("PTX_SIM_DRIVER", "12020"), ("PTX_SIM_POOLS", pools)], |_| {
        let (_, device) = application()?;
        let (mut keys, mut total) = (device.zeros::<u32>(4)?, device.zeros(1)?);
        let (graph, _kept) = joined(&device.stream(), |capture| {
            algorithms::sort(capture, &mut keys, Direction::Ascending)?;
            algorithms::sum(capture, keys.slice(1..)?)?.store(&mut total)
        })?;
        for (items, sorted, sum) in [([7, 3, 9, 1], [1, 3, 7, 9], 19), ([4, 2, 0, 2], [0, 2, 2, 4], 8)] {
            keys.copy_from(&items)?;
            graph.launch().unwrap();
            assert_eq!((keys.to_vec()?, total.to_vec()?), (sorted.to_vec(), vec![sum]));
        }
        Ok(())
    });
}

#[test]
fn algorithms_compile_and_take_scratch_memory_during_a_capture() {
    compiles_and_allocates_during_a_capture("1");
}

#[test]
fn so_they_do_without_memory_pools() {
    compiles_and_allocates_during_a_capture("0");
}

#[test]
fn kernels_and_buffers_outlive_a_replay_that_is_in_flight() {
    simulated(&[], |driver| {
        let (own, device) = application()?;
        let stream = device.stream_from_cuda(own.context().new_stream().unwrap())?;
        let mut out = stream.cuda()?.alloc_zeros::<u32>(2).unwrap();
        let (graph, kept) = joined(&stream, |capture| {
            let add = device.compile(&crate::add_kernel(), &Options::new().cache(false))?;
            capture.launch(&add, grid(), (&mut out, &device.upload(&[1, 2])?, 1))
        })?;
        graph.launch().unwrap();
        drop(kept);
        // This runs any free that went to the device's own stream.
        device.sync()?;
        assert_eq!(driver.live().modules, 1);
        assert_eq!(stream.cuda()?.clone_dtoh(&out).unwrap(), [2, 3]);
        stream.sync()?;
        assert_eq!(driver.live().modules, 0);
        Ok(())
    });
}

#[test]
fn lines_are_printed_whether_a_replay_or_a_launch_comes_first() {
    simulated(&[], |_| {
        for replay_first in [true, false] {
            let (_, device) = application()?;
            device.capture_output();
            let say =
                device.compile(&kernel("say", |n: Val<u32>| device_println!("{}", n)), &Options::new())?;
            let (graph, _kept) = joined(&device.stream(), |it| it.launch(&say, Grid::new(1, 1), (1,)))?;
            if !replay_first {
                say.launch(Grid::new(1, 1), (2,))?;
            }
            (0..2).for_each(|_| graph.launch().unwrap());
            device.sync()?;
            assert_eq!(device.take_output(), ["2", "1", "1"][usize::from(replay_first)..]);
        }
        Ok(())
    });
}

#[test]
fn safe_calls_on_a_captured_stream_are_refused_and_leave_the_capture_whole() {
    simulated(&[], |driver| {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let device = Device::from_cuda(stream.clone())?;
        let (add, home, side) = (add(&device)?, device.stream(), device.new_stream()?);
        let (input, mut out, mut written) = (device.upload(&[1])?, device.upload(&[5])?, device.zeros(1)?);
        let (theirs, event) = (stream.clone_htod(&[1u32]).unwrap(), side.record()?);
        let ours = home.capture(|it| it.launch(&add, grid(), (&mut out, &input, 1)))?;
        let (graph, ()) = captured(&stream, || {
            let launched = add.launch(grid(), (&mut out, &input, 1));
            assert_refused(launched, InvalidInput, &["launch `add`", "app_graphs.rs:", "join_capture"]);
            for outcome in [
                add.launch(grid(), (&mut out, &theirs, 1)),
                add.launch_on(&side, grid(), (&mut written, &input, 1)),
                ours.launch((&mut out, &input)),
                home.copy(&mut out, &input),
                out.copy_from(&[0]),
                out.to_vec().map(drop),
                home.lend(&out).map(drop),
                home.record().map(drop),
                home.wait_for(&event),
                device.sync(),
                Device::from_cuda(stream.clone()).map(drop),
            ] {
                assert_refused(outcome, InvalidInput, &["the application is capturing"]);
            }
        });
        let launches = driver.calls("cuLaunchKernel");
        graph.launch().unwrap();
        assert_eq!((out.to_vec()?, launches), (vec![5], 1), "only warpfold's own graph has a launch");
        Ok(())
    });
}

#[test]
fn buffers_are_made_and_dropped_during_a_capture() {
    simulated(&[], |driver| {
        let (stream, device) = application()?;
        let old = (device.zeros::<u8>(1)?, device.pinned::<u8>(1)?);
        let (_, made) = captured(&stream, || {
            drop((old, device.zeros::<u8>(1)?));
            Ok::<_, Error>([device.upload(&[3u8])?, device.zeros(1)?])
        });
        let [uploaded, zeroed] = made?;
        device.sync()?;
        assert_eq!((driver.live().allocations, driver.live().pinned), (3, 0), "with the stream's report");
        assert_eq!((uploaded.to_vec()?, zeroed.to_vec()?), (vec![3], vec![0]));
        Ok(())
    });
}

#[test]
fn only_adopted_streams_are_asked_whether_they_are_captured() {
    simulated(&[], |driver| {
        let device = Device::gpu(0)?;
        let (add, input, mut out) = (add(&device)?, device.upload(&[1])?, device.upload(&[0])?);
        let adopted = device.stream_from_cuda(device.stream().cuda()?.context().new_stream().unwrap())?;
        for (stream, calls) in &[(device.stream(), 2), (device.new_stream()?, 2), (adopted, 4)] {
            let before = driver.calls("");
            add.launch_on(stream, grid(), (&mut out, &input, 1))?;
            assert_eq!(driver.calls("") - before, *calls);
            stream.sync()?;
        }
        Ok(())
    });
}

#[test]
fn what_cannot_be_joined_is_an_error() {
    simulated(&[], |driver| {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let device = Device::from_cuda(stream.clone())?;
        let (add, home, mut out) = (add(&device)?, device.stream(), device.upload(&[0])?);
        let (input, theirs) = (device.upload(&[1])?, stream.clone_htod(&[1u32]).unwrap());
        // SAFETY: no graph is launched.
        let join = |stream: &Stream| unsafe { stream.join_capture(|_| panic!("nothing is recorded")) };
        assert_refused(join(&Device::cpu().stream()), Unsupported, &["needs a GPU", "app_graphs.rs:"]);
        assert_refused(join(&home), InvalidInput, &["not capturing", "begin_capture", "app_graphs.rs:"]);
        let tracked = joined(&home, |it| it.launch(&add, grid(), (&mut out, &theirs, 1)));
        assert_refused(tracked, InvalidInput, &["disable_event_tracking", "app_graphs.rs:"]);
        let swapped = joined(&home, |outer| {
            let ours = home.capture(|inner| {
                std::mem::swap(outer, inner);
                Ok(())
            });
            assert_refused(ours, InvalidInput, &["swapped"]);
            Ok(())
        });
        assert_refused(swapped, InvalidInput, &["swapped"]);

        stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
        // SAFETY: no graph is launched.
        let ended = unsafe {
            home.join_capture(|capture| {
                stream.end_capture(CUgraphInstantiate_flags(0)).unwrap();
                capture.launch(&add, grid(), (&mut out, &input, 1))
            })
        };
        assert_refused(ended, InvalidInput, &["not capturing"]);
        assert_eq!(driver.calls("cuLaunchKernel"), 0);
        Ok(())
    });
}

#[test]
fn each_failure_is_an_error_and_the_thread_is_restricted_again() {
    simulated(&[], |driver| {
        let (stream, device) = application()?;
        let (add, mut out, mut failed) = (add(&device)?, device.upload(&[0])?, Vec::new());
        let other = stream.context().new_stream().unwrap();
        for nth in 1.. {
            stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
            driver.fail_call("", nth, 999);
            // SAFETY: no graph is launched.
            let outcome = unsafe {
                device.stream().join_capture(|it| it.launch(&add, grid(), (&mut out, &device.zeros(1)?, 1)))
            };
            let function = driver.failed_call();
            driver.fail_call("", 0, 0);
            assert_eq!(other.synchronize().unwrap_err().0, CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
            assert!(stream.end_capture(CUgraphInstantiate_flags(0)).is_err());
            let outcome = outcome.and(device.sync());
            let Some(function) = function else {
                outcome?;
                break;
            };
            assert_refused(outcome, Driver, &[&function, "CUDA_ERROR_UNKNOWN"]);
            failed.push(function);
        }
        warpfold_harness::assert_mentions(failed.join(" "), &["cuStreamIsCapturing", "cuThreadExchange"]);
        Ok(())
    });
}

#[test]
fn scratch_memory_is_ready_for_a_replay_on_another_stream_than_the_devices() {
    simulated(&[], |_| {
        let (own, device) = application()?;
        let stream = device.stream_from_cuda(own.context().new_stream().unwrap())?;
        let swap = kernel("swap", |kept: SliceMut<u32>, out: SliceMut<u32>| {
            out.set(0, kept.get(0));
            kept.set(0, 7);
        });
        let (swap, mut out) = (device.compile(&swap, &Options::new())?, device.upload(&[1])?);
        let (graph, _kept) = joined(&stream, |capture| {
            let mut kept = warpfold::Executor::scratch(capture, 1)?;
            capture.launch(&swap, Grid::new(1, 1), (&mut kept, &mut out))
        })?;
        for expected in [0, 7] {
            graph.launch().unwrap();
            stream.sync()?;
            assert_eq!(out.to_vec()?, [expected]);
        }
        Ok(())
    });
}

#[test]
fn a_stream_that_is_dropped_during_its_capture_leaves_its_fault_and_no_other_error() {
    simulated(&[], |_| {
        let (own, device) = application()?;
        let cuda = own.context().new_stream().unwrap();
        let (stream, mut out) = (device.stream_from_cuda(cuda.clone())?, cuda.alloc_zeros::<u32>(1).unwrap());
        let overrun = kernel("overrun", |out: SliceMut<u32>| out.set(5, 1));
        let overrun = device.compile(&overrun, &Options::new())?;
        overrun.launch_on(&stream, Grid::new(1, 1), (&mut out,))?;
        captured(&cuda, || drop(stream));
        assert_refused(device.sync(), Fault, &["index 5"]);
        device.sync()
    });
}
