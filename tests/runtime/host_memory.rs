//! Launches on the application's own memory, and downloads into it.

use std::ffi::{c_int, c_void};
use std::fmt::Debug;

use warpfold::ErrorKind::{Fault, InvalidInput, Unsupported};
use warpfold::prelude::*;
use warpfold::{Compiled, Error, Executor, Tuner};
use warpfold_harness::heap::allocations;

use crate::{Add, add, add_kernel, assert_refused, grid, on_every_device, simulated};

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Padded {
    small: u8,
    large: [u32; 5],
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
enum Shape {
    Point,
    Square(u32),
}

/// Its first byte is on a multiple of 16.
#[repr(C, align(16))]
struct Aligned<T>(T);

type Reverse<T> = Compiled<fn(SliceMut<T>, Slice<T>)>;

fn reverse<T: DeviceType>(device: &Device) -> Result<Reverse<T>, Error> {
    let reverse = kernel("reverse", |out: SliceMut<T>, items: Slice<T>| {
        let i = global_index();
        when(i.lt(out.len()), || out.set(i, items.get(out.len() - 1 - i)));
    });
    device.compile(&reverse, &Options::new())
}

#[test]
fn slices_vectors_and_arrays_stand_for_buffers() {
    #[derive(Clone, Copy, Param)]
    struct Job {
        out: ViewMut<u32, 2, ColumnMajor>,
        input: View<u32, 2>,
    }
    let transpose = kernel("transpose", |job: Job| {
        let at = [thread_idx().y, thread_idx().x];
        job.out.set(at, job.input.get(at));
    });
    on_every_device(|device| {
        let (add, stream) = (add(device)?, device.new_stream()?);
        let (mut vector, mut array, mut buffer) = (vec![0; 4], [0; 4], device.zeros(4)?);
        add.launch(grid(), (&mut vector, &[1, 2, 3, 4], 10))?;
        add.launch_on(&stream, grid(), (&mut array, &vector, 100))?;
        assert_eq!((&vector[..], array), (&[11, 12, 13, 14][..], [111, 112, 113, 114]));
        let (head, tail) = array.split_at_mut(1);
        device.enqueue(&add, grid(), (head, &mut tail[1..], 1))?;
        stream.enqueue(&add, grid(), (&mut buffer, &array[..], 0))?;
        add.launch(grid(), (&mut vector[1..], &buffer, 0))?;
        assert_eq!(vector, [11, 114, 112, 113]);
        add.launch(grid(), (&mut [], &Vec::new(), 0))?;

        let (transpose, mut out) = (device.compile(&transpose, &Options::new())?, vec![0; 6]);
        let job = |out, input| (JobArg { out, input: Shaped::row_major(input, [2, 3]) },);
        let block = Grid::new(1, (3, 2));
        transpose.launch(block, job(Shaped::column_major(&mut out, [2, 3]), &[1, 2, 3, 4, 5, 6][..]))?;
        let short = transpose.launch(block, job(Shaped::column_major(&mut vector, [2, 3]), &[0; 6]));
        assert_refused(short, InvalidInput, &["spans 6 elements, but its buffer has 4", "host_memory.rs:"]);
        assert_eq!(out, [1, 4, 2, 5, 3, 6]);
        Ok(())
    });
}

/// Reverses `[a, b]` on every device, and gives whether the CPU used an input, and an output, in place.
fn is_in_place<T: DeviceType + PartialEq + Debug>(a: T, b: T) -> [bool; 2] {
    on_every_device(|device| {
        let mut out = [a; 2];
        reverse(device)?.launch(grid(), (&mut out, &[a, b]))?;
        assert_eq!(out, [b, a]);
        device.upload(&[a, b])?.copy_to(&mut out)?;
        assert_eq!(out, [a, b]);
        Ok(())
    });
    let device = Device::cpu();
    let (reverse, mut own) = (reverse(&device).unwrap(), Aligned([a, b]));
    let (mut out, input) = (device.upload(&[a, b]).unwrap(), device.upload(&[a, b]).unwrap());
    let usual = allocations(|| reverse.launch(grid(), (&mut out, &input)));
    [
        allocations(|| reverse.launch(grid(), (&mut out, &own.0))) == usual,
        allocations(|| reverse.launch(grid(), (&mut own.0, &input))) == usual,
    ]
}

#[test]
fn the_cpu_copies_only_what_it_cannot_use_in_place() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
    #[repr(C)]
    struct Nothing;
    assert_eq!(is_in_place(1.5f32, 2.5), [true, true]);
    assert_eq!(
        is_in_place(Padded { small: 1, large: [2; 5] }, Padded { small: 3, large: [4; 5] }),
        [true, true]
    );
    assert_eq!(is_in_place(Nothing, Nothing), [true, true]);
    assert_eq!(is_in_place(true, false), [true, false]);
    assert_eq!(is_in_place(Shape::Point, Shape::Square(7)), [false, false]);
    assert_eq!(is_in_place((1u8, 2u64, 3u8), (4, 5, 6)), [false, false]);
}

#[test]
fn where_a_slice_starts_changes_no_result() {
    let in_fours = kernel("in_fours", |items: SliceMut<u32>| items.as_vec4().update(0, |four| four * 2));
    on_every_device(|device| {
        let mut items = Aligned([1; 6]);
        device.compile(&in_fours, &Options::new())?.launch(Grid::new(1, 1), (&mut items.0[1..],))?;
        assert_eq!(items.0, [1, 2, 2, 2, 2, 1]);

        // The host aligns these to 4 bytes, and the device to 16.
        #[repr(C, align(16))]
        struct Offset(u32, [Vec4<u32>; 2]);
        let mut vectors = Offset(0, [Vec4::splat(0); 2]);
        let (vectors, input) = (&mut vectors.1, [Vec4::new(1, 2, 3, 4), Vec4::splat(5)]);
        reverse(device)?.launch(grid(), (&mut *vectors, &input))?;
        assert_eq!(*vectors, [input[1], input[0]]);
        Ok(())
    });
    let device = Device::cpu();
    let (add, mut out, mut items) = (add(&device).unwrap(), device.zeros(4).unwrap(), Aligned([0; 10]));
    let (input, (own_out, own_input)) = (device.zeros(4).unwrap(), items.0[1..].split_at_mut(4));
    let usual = allocations(|| add.launch(grid(), (&mut out, &input, 1)));
    assert_eq!(allocations(|| add.launch(grid(), (&mut *own_out, &*own_input, 1))), usual);
    assert_eq!(items.0, [0, 1, 1, 1, 1, 0, 0, 0, 0, 0]);
}

/// A page of zeros between two that cannot be touched.
fn fenced_page() -> &'static mut [u8] {
    unsafe extern "C" {
        fn mmap(at: usize, bytes: usize, access: c_int, flags: c_int, file: c_int, from: i64) -> *mut c_void;
        fn mprotect(at: *mut c_void, bytes: usize, access: c_int) -> c_int;
    }
    const PAGE: usize = 4096;
    const PRIVATE_AND_ANONYMOUS: c_int = 0x22;
    const READ_AND_WRITE: c_int = 3;
    // SAFETY: the pages are new, and are never unmapped.
    unsafe {
        let middle = mmap(0, 3 * PAGE, 0, PRIVATE_AND_ANONYMOUS, -1, 0).wrapping_byte_add(PAGE);
        assert_eq!(mprotect(middle, PAGE, READ_AND_WRITE), 0);
        std::slice::from_raw_parts_mut(middle.cast(), PAGE)
    }
}

#[test]
fn the_cpu_touches_nothing_outside_a_slice() {
    fn check<T: DeviceType + bytemuck::Pod>() -> Result<(), Error> {
        let pick = kernel("pick", |out: SliceMut<T>, items: Slice<T>, step: Val<usize>| {
            let (i, zero) = (global_index(), T::zeroed());
            for index in [i - 1, 3 * i + 2, step * i, items.len() - 1, i] {
                when(i.lt(out.len()), || out.set(i, items.get_or(index, zero)));
                barrier();
            }
        });
        let pick = Device::cpu().compile(&pick.block_size(64), &Options::new().vectorise(true))?;
        let (out, items) = (fenced_page(), fenced_page());
        for bytes in (0..130).map(|len| len * size_of::<T>()) {
            for part in [0..bytes, out.len() - bytes..out.len()] {
                items.fill(7);
                let typed = (bytemuck::cast_slice_mut::<_, T>(&mut out[part.clone()]), &items[part.clone()]);
                pick.launch(Grid::new(3, 64), (typed.0, bytemuck::cast_slice::<_, T>(typed.1), 1))?;
                assert!(out.iter().enumerate().all(|(at, &byte)| (byte == 7) == part.contains(&at)));
                out.fill(0);
            }
        }
        Ok(())
    }
    check::<u8>().and_then(|()| check::<f32>()).and_then(|()| check::<[u32; 3]>()).unwrap();
}

#[test]
fn a_fault_comes_back_from_the_launch_that_writes_a_slice() {
    on_every_device(|device| {
        let (add, mut out) = (add(device)?, [7; 4]);
        assert_refused(add.launch(grid(), (&mut out, &[1, 2], 0)), Fault, &["out of bounds"]);
        assert_eq!(out[2..], [7, 7]);
        device.sync()?;
        add.launch(grid(), (&mut out, &[1, 2, 3, 4], 0))?;
        assert_eq!(out, [1, 2, 3, 4]);
        Ok(())
    });
}

#[test]
fn a_graph_refuses_a_slice() {
    on_every_device(|device| {
        let (add, mut out) = (add(device)?, device.zeros(1)?);
        let graph = device.stream().capture(|capture| capture.launch(&add, grid(), (&mut out, &[1], 0)));
        let parts = ["buffer 2 of the launch", "a graph cannot hold", "`Device::upload`", "host_memory.rs:"];
        assert_refused(graph, Unsupported, &parts);
        Ok(())
    });
}

#[test]
fn the_tuner_leaves_a_slice_as_it_is() {
    on_every_device(|device| {
        let (tuner, mut out) = (Tuner::new(&add_kernel(), &Options::new()).repeats(1), [0; 2]);
        let tuner = tuner.policies([Inlining::Full]);
        let (fastest, _) = tuner.tune(device, |trial| trial.launch(grid(), (&mut out, &[1, 2], 1)))?;
        assert_eq!(out, [0, 0]);
        fastest.launch(grid(), (&mut out, &[1, 2], 1))?;
        assert_eq!(out, [2, 3]);
        Ok(())
    });
}

#[test]
fn an_exported_kernel_takes_a_slice_that_starts_anywhere() {
    simulated(&[], |_| {
        let file = compile_ptx(&add_kernel(), "sm_75".parse()?, &Options::new())?.export();
        // SAFETY: the file comes from `export`.
        let add = unsafe { Device::gpu(0)?.load(&file) }?.kernel_named::<Add>("add")?;
        let mut out = Aligned([0; 3]);
        add.launch(grid(), (&mut out.0[1..], &[1, 2], 1))?;
        assert_eq!(out.0, [0, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_download_fills_a_slice_of_the_same_length_and_allocates_nothing() {
    on_every_device(|device| {
        let (buffer, mut out) = (device.upload(&[1u32, 2, 3])?, [0; 3]);
        assert_eq!(allocations(|| buffer.slice(1..)?.copy_to(&mut out[..2])), 0);
        assert_eq!(out, [2, 3, 0]);
        let parts = ["cannot copy 3 elements into a slice of 2", "host_memory.rs:"];
        assert_refused(buffer.copy_to(&mut out[1..]), InvalidInput, &parts);
        Ok(())
    });
}
