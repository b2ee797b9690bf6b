//! The stand-in driver, through cudarc.

use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUresult, CUstreamCaptureMode};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg,
};
use ptx_sim::{Live, Profile, Site, SiteKind, isolated};

use crate::products;
use crate::semantics::kernel;

const COUNT: &str = "red.global.add.u32 [%p], 1;";

fn load(context: &Arc<CudaContext>, body: &str) -> Result<CudaFunction, DriverError> {
    context.load_module(kernel(body).into())?.load_function("k")
}

fn launch(
    stream: &Arc<CudaStream>,
    f: &CudaFunction,
    cell: &mut CudaSlice<u32>,
    threads: u32,
) -> Result<(), CUresult> {
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes one pointer, and the executor checks each access.
    unsafe { stream.launch_builder(f).arg(cell).launch(config) }.map(drop).map_err(|error| error.0)
}

#[test]
fn kernels_and_graphs_run_and_nothing_leaks() {
    isolated(&[("PTX_SIM_DEVICES", "2")], |sim| {
        let context = CudaContext::new(1).unwrap();
        assert!(context.name().unwrap().starts_with("Simulated"));
        // SAFETY: only one stream is used.
        unsafe { context.disable_event_tracking() };
        let (stream, f) = (context.new_stream().unwrap(), load(&context, COUNT).unwrap());
        let mut cell = stream.clone_htod(&[5u32]).unwrap();
        assert_eq!(launch(&stream, &f, &mut cell, 2048), Err(CUresult::CUDA_ERROR_INVALID_VALUE));
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        launch(&stream, &f, &mut cell, 10).unwrap();
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = stream.end_capture(flags).unwrap().unwrap();
        (0..3).for_each(|_| graph.launch().unwrap());
        assert_eq!(stream.clone_dtoh(&cell).unwrap(), [35]);
        assert_eq!((sim.instructions(), sim.live().allocations), (120, 1));
        drop((graph, cell, f, stream, context));
        assert_eq!(sim.live(), Live::default());
    });
}

#[test]
fn a_call_that_a_capture_forbids_fails_and_breaks_it() {
    use CUresult::{
        CUDA_ERROR_STREAM_CAPTURE_INVALIDATED as INVALIDATED,
        CUDA_ERROR_STREAM_CAPTURE_ISOLATION as ISOLATION,
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED as UNSUPPORTED,
    };
    use CUstreamCaptureMode::{CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED};
    isolated(&[("PTX_SIM_DRIVER", "12020")], |_| {
        let context = CudaContext::new(0).unwrap();
        let [stream, other] = [(); 2].map(|()| context.new_stream().unwrap());
        let event = other.record_event(None).unwrap();
        // Each with its error, and whether the relaxed mode allows it.
        let calls: [(&dyn Fn() -> Result<(), DriverError>, _, _); 7] = [
            (&|| stream.synchronize(), UNSUPPORTED, false),
            (&|| context.synchronize(), UNSUPPORTED, false),
            (&|| stream.wait(&event), ISOLATION, false),
            (&|| other.synchronize(), UNSUPPORTED, true),
            (&|| event.synchronize(), UNSUPPORTED, true),
            (&|| other.alloc_zeros::<u8>(1).map(drop), UNSUPPORTED, true),
            (&|| load(&context, COUNT).map(drop), UNSUPPORTED, true),
        ];
        for (number, (call, error, may_relax)) in calls.into_iter().enumerate() {
            for mode in [CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED] {
                stream.begin_capture(mode).unwrap();
                let outcomes = [call(), stream.end_capture(CUgraphInstantiate_flags(0)).map(drop)];
                let is_allowed = may_relax && mode == CU_STREAM_CAPTURE_MODE_RELAXED;
                let expected = if is_allowed { [Ok(()); 2] } else { [Err(error), Err(INVALIDATED)] };
                assert_eq!(
                    outcomes.map(|it| it.map_err(|error| error.0)),
                    expected,
                    "call {number} in {mode:?}"
                );
            }
        }
    });
}

#[test]
fn a_kernels_error_comes_at_the_wait_and_sticks() {
    isolated(&[], |_| {
        let context = CudaContext::new(0).unwrap();
        let (stream, f) = (context.default_stream(), load(&context, "st.u32 [%p+4], 0;").unwrap());
        let mut cell = stream.alloc_zeros(1).unwrap();
        launch(&stream, &f, &mut cell, 1).unwrap();
        assert_eq!(stream.synchronize().unwrap_err().error_name().unwrap(), c"CUDA_ERROR_ILLEGAL_ADDRESS");
        assert_eq!(load(&context, COUNT).unwrap_err().0, CUresult::CUDA_ERROR_ILLEGAL_ADDRESS);
    });
}

#[test]
fn limits_and_injected_failures_are_errors() {
    isolated(&[("PTX_SIM_DRIVER", "11080"), ("PTX_SIM_MEMORY", "100")], |sim| {
        let context = CudaContext::new(0).unwrap();
        assert_eq!(load(&context, COUNT).unwrap_err().0, CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        let allocate =
            |len| context.default_stream().alloc_zeros::<u8>(len).map(drop).map_err(|error| error.0);
        assert_eq!(allocate(101), Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY));
        sim.fail_call("cuMemAllocAsync", 2, 999);
        assert_eq!([100; 3].map(allocate), [Ok(()), Err(CUresult::CUDA_ERROR_UNKNOWN), Ok(())]);
        assert_eq!(sim.failed_call().as_deref(), Some("cuMemAllocAsync"));
    });
}

#[test]
fn only_a_wait_orders_two_streams() {
    isolated(&[], |_| {
        let context = CudaContext::new(0).unwrap();
        // SAFETY: the stand-in runs one piece of work at a time, so the unordered read is no data race.
        unsafe { context.disable_event_tracking() };
        let [writer, reader] = [(); 2].map(|()| context.new_stream().unwrap());
        let (f, mut cell) = (load(&context, COUNT).unwrap(), writer.alloc_zeros(1).unwrap());
        writer.synchronize().unwrap();
        launch(&writer, &f, &mut cell, 3).unwrap();
        assert_eq!(reader.clone_dtoh(&cell).unwrap(), [0]);
        reader.join(&writer).unwrap();
        // SAFETY: the copy fills it before it is read.
        let mut pinned = unsafe { context.alloc_pinned::<u32>(1) }.unwrap();
        reader.memcpy_dtoh(&cell, &mut pinned).unwrap();
        // Without event tracking, `as_slice` does not wait for the copy.
        reader.synchronize().unwrap();
        assert_eq!(pinned.as_slice().unwrap(), [3]);
    });
}

#[test]
fn the_jit_log_says_why_ptx_was_refused() {
    use cudarc::driver::sys::{CUjit_option::*, cuModuleLoadDataEx};
    isolated(&[("PTX_SIM_ARCH", "sm_75")], |_| {
        let (_context, ptx) = (CudaContext::new(0).unwrap(), kernel(COUNT) + "\0");
        let (mut module, mut log) = (std::ptr::null_mut(), [0u8; 200]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: the text is terminated, and both arrays have two items.
        let code = unsafe {
            cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        assert_eq!(code, CUresult::CUDA_ERROR_INVALID_PTX);
        assert!(String::from_utf8_lossy(&log[..values[1].addr()]).ends_with("architecture 'sm_75'"));
    });
}

#[test]
fn the_header_must_have_the_version_and_target_that_the_code_needs() {
    const WGMMA: &str = "wgmma.fence.sync.aligned;";
    isolated(&[], |_| {
        let context = CudaContext::new(0).unwrap();
        for (body, header, loads) in [
            ("cp.async.bulk.commit_group;", "7.8 .target sm_90", false),
            ("cp.async.bulk.commit_group;", "8.0 .target sm_90", true),
            ("bmsk.clamp.b32 %r, 1, 2;", "7.5 .target sm_80", false),
            ("bmsk.clamp.b32 %r, 1, 2;", "7.6 .target sm_80", true),
            (COUNT, "7.8 .target sm_90a", false),
            (WGMMA, "8.0 .target sm_90", false),
            (WGMMA, "8.0 .target sm_90a", true),
        ] {
            let ptx = kernel(body).replace("8.0 .target sm_90", header);
            assert_eq!(context.load_module(ptx.into()).is_ok(), loads, "{body} under {header}");
        }
    });
}

#[test]
fn the_devices_architecture_decides_a_products_bits() {
    isolated(&[("PTX_SIM_ARCH", "90")], |_| {
        // The PTX is for sm_80, which would cut these products to zero.
        let (form, context) = (products::F16, CudaContext::new(0).unwrap());
        let f = context.load_module(products::kernel(form).into()).unwrap().load_function("k").unwrap();
        let bytes = products::operands(form, &[2f64.powi(-12); 4], &[2f64.powi(-13); 4], &1f32.to_le_bytes());
        let stream = context.default_stream();
        let words: Vec<u32> = bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        let mut words = stream.clone_htod(&words).unwrap();
        launch(&stream, &f, &mut words, 32).unwrap();
        assert_eq!(stream.clone_dtoh(&words).unwrap()[16], 0x3f80_0001);
    });
}

#[test]
fn only_the_launches_asked_for_are_profiled() {
    isolated(&[], |sim| {
        let context = CudaContext::new(0).unwrap();
        let (stream, f) = (context.default_stream(), load(&context, "\nld.global.u32 %r, [%p];").unwrap());
        let mut cell = stream.alloc_zeros(1).unwrap();
        launch(&stream, &f, &mut cell, 1).unwrap();
        let (launched, profiles) =
            sim.profile(|| [64, 96].map(|threads| launch(&stream, &f, &mut cell, threads)));
        let load = |executions| {
            let kind = SiteKind::GlobalLoad;
            let site = Site { line: 5, kind, width: 4, executions, bank_conflicts: 0, in_matrix_loop: false };
            Profile { kernel: "k".into(), sites: vec![site], copy_groups: 0 }
        };
        assert_eq!((launched, profiles), ([Ok(()); 2], vec![load(2), load(3)]));
        launch(&stream, &f, &mut cell, 1).unwrap();
        assert_eq!(sim.profile(|| ()).1, []);
    });
}
