//! Living in an application that uses cudarc.

use warpfold::ErrorKind::{Driver, InvalidInput, Unsupported};
use warpfold::cudarc::driver::CudaContext;
use warpfold::prelude::*;

use crate::{add, assert_refused, grid, simulated};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// On a real GPU, if there is one.
fn with_driver(test: impl FnOnce() -> Outcome) {
    if warpfold_harness::devices().iter().any(|device| device.kind() == warpfold::DeviceKind::Gpu) {
        test().unwrap();
    }
}

#[test]
fn kernels_run_on_the_applications_stream_and_slices() {
    with_driver(|| {
        let context = CudaContext::new(0)?;
        let (ours, theirs) = (context.new_stream()?, context.new_stream()?);
        let device = Device::from_cuda(ours.clone())?;
        let add = add(&device)?;
        // Made and read on another stream than the launches, so only cudarc's events order them.
        let (input, mut out) = (theirs.clone_htod(&[1u32, 2, 3, 4, 5, 6])?, theirs.alloc_zeros::<u32>(6)?);
        add.launch(grid(), (&mut out, &input, 10))?;
        add.launch(grid(), (&mut out.slice_mut(..2), &input.slice(4..), 20))?;
        add.launch(grid(), (out.slice_mut(5..), input.slice(..1), 30))?;
        assert_eq!(theirs.clone_dtoh(&out)?, [25, 26, 13, 14, 15, 31]);
        assert_eq!(device.stream().cuda()?, &ours);
        Ok(device.sync()?)
    });
}

#[test]
fn cudarc_works_on_a_lent_buffer() {
    with_driver(|| {
        let device = Device::gpu(0)?;
        let (add, home, side) = (add(&device)?, device.stream(), device.new_stream()?);
        let (cuda, input, mut x, mut y) =
            (home.cuda()?, device.upload(&[1, 2])?, device.zeros(2)?, device.zeros(2)?);
        add.launch_on(&side, grid(), (&mut x, &input, 10))?;
        cuda.memcpy_dtod(&home.lend(&x)?, &mut home.lend_mut(&mut y)?)?;
        add.launch_on(&side, grid(), (&mut x, &y, 100))?;
        side.sync()?;
        assert_eq!(x.to_vec()?, [111, 112]);

        let foreign = cuda.context().new_stream()?;
        add.launch(grid(), (&mut y, &input, 20))?;
        assert_eq!(foreign.clone_dtoh(&home.lend(y.slice(1..)?)?)?, [22]);
        let adopted = device.stream_from_cuda(foreign.clone())?;
        foreign.memset_zeros(&mut adopted.lend_mut(&mut y)?)?;
        assert_eq!(y.to_vec()?, [0, 0]);
        Ok(())
    });
}

#[test]
fn a_slice_of_more_than_isize_max_bytes_is_refused() {
    simulated(&[], |driver| {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let device = Device::from_cuda(stream.clone())?;
        let mut out = device.zeros(1)?;
        let address = stream.alloc_zeros::<u32>(1).unwrap().leak();
        // SAFETY: the launch is refused, so nothing reads past the one element.
        let input = unsafe { stream.upgrade_device_ptr::<u32>(address, 1 << 61) };
        let launched = add(&device)?.launch(grid(), (&mut out, &input, 1));
        assert_refused(launched, InvalidInput, &["buffer 2", "`isize::MAX` bytes"]);
        assert_eq!(driver.calls("cuLaunchKernel"), 0);
        Ok(())
    });
}

#[test]
fn a_launch_that_cudarc_could_not_order_is_an_error() {
    simulated(&[], |driver| {
        let context = CudaContext::new(0).unwrap();
        let [ours, theirs] = [(); 2].map(|()| context.new_stream().unwrap());
        let device = Device::from_cuda(ours)?;
        let (add, mut out, input) = (add(&device)?, device.zeros(1)?, theirs.clone_htod(&[1u32]).unwrap());
        driver.fail_call("cuStreamWaitEvent", 1, 999);
        assert_refused(add.launch(grid(), (&mut out, &input, 1)), Driver, &["cudarc", "CUDA_ERROR_UNKNOWN"]);
        assert_eq!(driver.calls("cuLaunchKernel"), 0);
        add.launch(grid(), (&mut out, &input, 1))?;
        assert_eq!(out.to_vec()?, [2]);
        Ok(())
    });
}

#[test]
fn what_cannot_be_shared_is_an_error() {
    simulated(&[("PTX_SIM_DEVICES", "2")], |_| {
        let [stream, elsewhere] = [0, 1].map(|ordinal| CudaContext::new(ordinal).unwrap().default_stream());
        let device = Device::from_cuda(stream.clone())?;
        let (add, home, mut out) = (add(&device)?, device.stream(), device.zeros(1)?);
        let [near, far] = [&stream, &elsewhere].map(|stream| stream.alloc_zeros::<u32>(4).unwrap());
        assert_refused(
            add.launch(grid(), (&mut out, &far, 1)),
            InvalidInput,
            &["another `CudaContext`", "interop.rs:"],
        );
        assert_refused(
            home.capture(|it| it.launch(&add, grid(), (&mut out, &near, 1))),
            Unsupported,
            &["a graph"],
        );
        assert_refused(device.new_stream()?.lend(&out), Unsupported, &["stream_from_cuda"]);
        assert_refused(home.lend(&device.pinned::<u8>(1)?), InvalidInput, &["not in the memory"]);
        assert_refused(home.lend(&device.zeros::<(u8, u64)>(1)?), Unsupported, &["(u8, u64)"]);
        assert_refused(device.stream_from_cuda(elsewhere.clone()), InvalidInput, &["another CUDA context"]);
        assert_refused(
            Device::from_cuda(stream.context().per_thread_stream()),
            InvalidInput,
            &["per-thread"],
        );
        assert_refused(Device::cpu().stream().cuda(), Unsupported, &["needs a GPU"]);
        // cudarc frees a slice in whichever context is current.
        elsewhere.context().bind_to_thread().unwrap();
        drop(far);
        stream.context().bind_to_thread().unwrap();
        Ok(())
    });
}
