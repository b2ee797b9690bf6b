//! What the runtime asks of the driver.

use warpfold::ErrorKind::{Driver, InvalidInput, Limit, NoDevice, Unsupported};
use warpfold::prelude::*;
use warpfold::{DeviceKind, Error};
use warpfold_harness::heap;

use crate::{add, assert_refused, grid, simulated};

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

fn waits(driver: &ptx_sim::Control) -> u64 {
    let waiting =
        ["cuStreamSynchronize", "cuEventSynchronize", "cuCtxSynchronize", "cuMemFree", "cuModuleUnload"];
    waiting.map(|name| driver.calls(name)).iter().sum()
}

#[test]
fn launches_and_pinned_copies_neither_allocate_nor_wait() {
    simulated(&[], |driver| {
        let device = Device::gpu(0)?;
        let wide = kernel("wide", |_: ViewMut<u32, 2, RowMajor>, a: Val<[u8; 64]>, _: DynamicShared<f32>| {
            device_println!("{}", a[63]);
        });
        let (add, wide, stream) =
            (add(&device)?, device.compile(&wide, &Options::new())?, device.new_stream()?);
        let (mut x, mut y, mut host) = (device.zeros(4)?, device.zeros(4)?, device.pinned(4)?);
        let graph = stream.capture(|capture| capture.launch(&add, grid(), (&mut y, &x, 1)))?;
        device.capture_output();

        let (waited, allocated) = (waits(driver), heap::allocated());
        for _ in 0..20 {
            add.launch(Grid::covering(4), (&mut y, &x, 1))?;
            add.launch_on(&stream, grid(), (&mut x, y.slice(..)?, 1))?;
            wide.launch(Grid::new(1, 1), (Shaped::row_major(&mut y, [2, 2]), [7; 64], SharedLen(20_000)))?;
            graph.launch((&mut y, &x))?;
            stream.copy(&mut host, &y)?;
        }
        assert_eq!((heap::allocated(), waits(driver)), (allocated, waited));
        assert_eq!(host.as_slice()?, [41; 4]);
        device.sync()?;
        assert!(heap::allocated() > allocated && waits(driver) > waited, "the counters count");
        Ok(())
    });
}

#[test]
fn only_the_first_launch_of_another_version_allocates() {
    simulated(&[], |_| {
        let device = Device::gpu(0)?;
        let (add, mut out, short) = (add(&device)?, device.zeros(4)?, device.zeros(3)?);
        let mut allocations = || {
            let before = heap::allocated();
            add.launch(grid(), (&mut out, &short, 1)).map(|()| heap::allocated() - before)
        };
        assert!(allocations()? > 0);
        assert_eq!(allocations()?, 0);
        assert!(device.sync().unwrap_err().fault().is_some());
        Ok(())
    });
}

#[test]
fn a_launch_or_a_graph_is_one_call_besides_the_context() {
    simulated(&[], |driver| {
        let device = Device::gpu(0)?;
        let (add, mut out, input) = (add(&device)?, device.zeros(1)?, device.zeros(1)?);
        let many = |capture: &mut warpfold::Capture| {
            (0..50).try_for_each(|n| capture.launch(&add, grid(), (&mut out, &input, n)))
        };
        let graph = device.stream().capture(many)?;
        let calls = || driver.calls("") - driver.calls("cuCtxSetCurrent");
        let before = calls();
        add.launch(grid(), (&mut out, &input, 1))?;
        graph.launch((&mut out, &input))?;
        assert_eq!(calls() - before, 2);
        assert_eq!(out.to_vec()?, [49]);
        Ok(())
    });
}

/// The stand-in runs work only when something waits for it, so an event shows what was waited for.
#[test]
fn streams_wait_only_for_work_that_conflicts() {
    simulated(&[], |_| {
        let device = Device::gpu(0)?;
        let (add, first, second) = (add(&device)?, device.new_stream()?, device.new_stream()?);
        let (input, mut x, mut y, mut z) =
            (device.upload(&[1])?, device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
        add.launch_on(&first, grid(), (&mut x, &input, 1))?;
        let later = first.record()?;
        add.launch_on(&first, grid(), (&mut y, &input, 1))?;
        add.launch_on(&second, grid(), (&mut z, &input, 1))?;
        add.launch_on(&second, grid(), (&mut z, &x, 1))?;
        assert_eq!(z.to_vec()?, [3]);
        assert!(!later.is_reached()?);
        Ok(())
    });
}

#[test]
fn two_gpus_work_side_by_side() {
    simulated(&[("PTX_SIM_DEVICES", "2")], |driver| {
        assert_eq!(Device::gpu_count()?, 2);
        assert_refused(Device::gpu(2), NoDevice, &["no GPU 2", "finds 2"]);
        let (left, right) = (Device::gpu(0)?, Device::gpu(1)?);
        let (add_left, add_right) = (add(&left)?, add(&right)?);
        let (one, mut x, mut y, mut z) =
            (left.upload(&[1])?, left.zeros(1)?, right.zeros(1)?, right.zeros(1)?);
        assert_refused(add_right.launch(grid(), (&mut y, &one, 1)), InvalidInput, &["another device"]);
        // The first copy between the two tries their link.
        right.stream().copy(&mut y, &x)?;
        let (before, copies) = (waits(driver), driver.calls("cuMemcpyPeerAsync"));
        add_left.launch(grid(), (&mut x, &one, 10))?;
        right.stream().copy(&mut y, &x)?;
        add_right.launch(grid(), (&mut z, &y, 100))?;
        right.stream().copy(&mut x, &z)?;
        assert_eq!((waits(driver), driver.calls("cuMemcpyPeerAsync")), (before, copies + 2));
        assert_eq!(x.to_vec()?, [111]);
        Ok(())
    });
}

/// With 72 registers, three blocks of 256 threads fit on a multiprocessor, but seven of 128.
#[test]
fn occupancy_picks_the_block_size_only_where_no_result_can_change() {
    simulated(&[("PTX_SIM_REGISTERS", "72")], |_| {
        let device = Device::gpu(0)?;
        let blind = kernel("blind", |out: SliceMut<u32>| out.set(global_index(), 1));
        let seeing = kernel("seeing", |out: SliceMut<u32>| out.set(global_index(), block_dim().x));
        let waiting = kernel("waiting", |out: SliceMut<u32>| {
            barrier();
            out.set(global_index_u32(), 1);
        });
        for (kernel, last) in [(blind, (3, 127)), (seeing, (1, 255)), (waiting, (1, 255))] {
            device
                .compile(&kernel, &Options::new())?
                .launch(Grid::covering(257), (&mut device.zeros(511)?,))?;
            let error = device.sync().unwrap_err();
            assert_eq!(error.fault().map(|fault| (fault.block[0], fault.thread[0])), Some(last), "{error}");
        }
        Ok(())
    });
}

fn runs() -> Result<(), Error> {
    let device = Device::gpu(0)?;
    let mut out = device.zeros(1)?;
    add(&device)?.launch_on(&device.new_stream()?, grid(), (&mut out, &device.upload(&[1])?, 1))?;
    assert_eq!(out.to_vec()?, [2]);
    Ok(())
}

#[test]
fn an_old_driver_gets_a_target_that_it_knows() {
    simulated(&[("PTX_SIM_ARCH", "90"), ("PTX_SIM_DRIVER", "11040")], |_| runs());
}

#[test]
fn a_gpu_newer_than_llvm_works() {
    simulated(&[("PTX_SIM_ARCH", "150"), ("PTX_SIM_DRIVER", "15000")], |_| runs());
}

#[test]
fn a_gpu_without_memory_pools_works() {
    simulated(&[("PTX_SIM_POOLS", "0")], |driver| {
        runs()?;
        assert_eq!(driver.calls("cuMemAllocFromPoolAsync"), 0);
        Ok(())
    });
}

#[test]
fn a_gpu_that_is_too_old_is_an_error_with_both_versions() {
    simulated(&[("PTX_SIM_ARCH", "61"), ("PTX_SIM_DRIVER", "12040"), ("WARPFOLD_DEVICE", "")], |_| {
        assert_refused(Device::auto(), Unsupported, &["6.1", "CUDA 12.4", "7.0"]);
        Ok(())
    });
}

#[test]
fn no_gpu_means_the_cpu() {
    simulated(&[("PTX_SIM_DEVICES", "0"), ("WARPFOLD_DEVICE", "")], |_| {
        assert_eq!((Device::gpu_count()?, Device::auto()?.kind()), (0, DeviceKind::Cpu));
        Ok(())
    });
}

#[test]
fn a_refused_module_comes_with_the_drivers_log() {
    simulated(&[], |driver| {
        let device = Device::gpu(0)?;
        // SAFETY: it never runs.
        let odd = kernel("odd", || unsafe { inline_ptx::<()>("unheard.of;", ()) });
        let parts = ["`odd`", "sm_90", "cuModuleLoadDataEx", "CUDA_ERROR_INVALID_PTX", "unheard"];
        assert_refused(device.compile(&odd, &Options::new()), Driver, &parts);
        let (add, mut out, input) = (add(&device)?, device.zeros(1)?, device.zeros(1)?);
        for (code, name) in [(701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"), (12_345, "unknown error 12345")] {
            driver.fail_call("cuLaunchKernel", 1, code);
            assert_refused(add.launch(grid(), (&mut out, &input, 1)), Driver, &["`add`", name, "driver.rs:"]);
        }
        Ok(())
    });
}

/// With 96 registers a block can have 640 threads, and with the most there can be, 256.
#[test]
fn a_block_must_fit_in_the_registers() {
    simulated(&[("PTX_SIM_REGISTERS", "96")], |_| {
        let device = Device::gpu(0)?;
        let (add, mut out, input) = (add(&device)?, device.zeros(1)?, device.upload(&[1])?);
        let parts =
            ["`add`", "641 threads", "96 registers", "limit is 640", "`max_threads(641)`", "driver.rs:"];
        let too_many = Grid::new(1, 641);
        assert_refused(add.launch(too_many, (&mut out, &input, 1)), Limit, &parts);
        assert_refused(
            device.stream().capture(|it| it.launch(&add, too_many, (&mut out, &input, 1))),
            Limit,
            &parts,
        );
        add.launch(Grid::new(1, 640), (&mut out, &input, 1))?;
        let bounded = device.compile(&crate::add_kernel().max_threads(1024), &Options::new())?;
        bounded.launch(Grid::new(1, 1024), (&mut out, &input, 2))?;
        assert_eq!(out.to_vec()?, [3]);
        Ok(())
    });
}

#[test]
fn a_covering_grid_fits_in_any_number_of_registers() {
    simulated(&[("PTX_SIM_REGISTERS", "255")], |_| {
        let device = Device::gpu(0)?;
        let count = kernel("count", |threads: SliceMut<u32>| {
            barrier();
            threads.atomic_add(0, 1);
        });
        let (count, mut threads) = (device.compile(&count, &Options::new())?, device.zeros(1)?);
        for grid in [Grid::covering(1024), Grid::covering((32, 32)), Grid::covering((32, 8, 4))] {
            count.launch(grid, (&mut threads,))?;
        }
        assert_eq!(threads.to_vec()?, [3 * 1024]);
        Ok(())
    });
}

#[test]
fn an_error_that_poisons_the_context_says_so() {
    ptx_sim::isolated(&[], |_| {
        let device = Device::gpu(0).unwrap();
        // SAFETY: it touches no memory.
        let trap = kernel("trap", || unsafe { inline_ptx::<()>("trap;", ()) });
        device.compile(&trap, &Options::new()).unwrap().launch(grid(), ()).unwrap();
        for outcome in [device.sync(), device.zeros::<u8>(1).map(drop)] {
            assert_refused(outcome, Driver, &["CUDA_ERROR_LAUNCH_FAILED", "restart the process"]);
        }
    });
}
