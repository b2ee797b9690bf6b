//! ndarray's arrays and views as arguments.

use ndarray::{Array, Array2, ArrayRef2, ArrayView2, ShapeBuilder, SliceArg, arr1, arr2, s};
use warpfold::prelude::*;
use warpfold::{Compiled, Error, ErrorKind, Order};
use warpfold_harness::heap::{self, allocations};
use warpfold_harness::{Target, assert_mentions};

use crate::on_every_device;

type Add<O> = Compiled<fn(ViewMut<i32, 2, O>, View<i32, 2, O>)>;

fn add<O: Order>(device: &Device) -> Result<Add<O>, Error> {
    let add = kernel("add", |out: ViewMut<i32, 2, O>, input: View<i32, 2, O>| {
        when(global_index_u32().lt(out.len()), || {
            let at = out.cartesian(global_index_u32());
            out.update(at, |old| old + input.get(at));
        });
    });
    device.compile(&add, &Options::new())
}

fn numbered(shape: impl ShapeBuilder<Dim = ndarray::Ix2>) -> Array2<i32> {
    Array::from_shape_fn(shape, |(row, column)| (100 * row + column) as i32)
}

fn grid() -> Grid {
    Grid::new(1, 64)
}

/// Adds `input` to a part of an array of each order. The rest of the array must stay as it is.
fn check_part<O: Order>(
    add: &Add<O>,
    part: impl SliceArg<ndarray::Ix2, OutDim = ndarray::Ix2> + Copy,
    input: ArrayView2<'_, i32>,
) -> Result<(), Error> {
    for mut whole in [numbered((6, 4)), numbered((6, 4).f())] {
        let mut expected = whole.clone();
        expected.slice_mut(part).zip_mut_with(&input, |sum, item| *sum += item);
        add.launch(grid(), (whole.slice_mut(part), input))?;
        assert_eq!(whole, expected, "with an input of strides {:?}", input.strides());
    }
    Ok(())
}

#[test]
fn any_view_passes_for_a_parameter_of_any_order() {
    fn check<O: Order>(Target { device, .. }: &Target) -> Result<(), Error> {
        let (add, large, row) = (add::<O>(device)?, numbered((20, 20)), arr1(&[1, 2, 3, 4, 5, 6, 7, 8]));
        let parts = [
            s![.., ..],
            s![1..3, ..],
            s![..;2, 1..],
            s![..;-1, ..],
            s![2..3, ..;-2],
            s![.., 1..2],
            s![..0, 1..],
        ];
        for part in parts {
            let (rows, columns) = numbered((6, 4)).slice(part).dim();
            let (dense, transposed) = (numbered((rows, columns)), numbered((columns, rows)));
            let (first, gapped) = (row.slice(s![..columns]), row.slice(s![..2 * columns;2]));
            let inputs = [
                dense.view(),
                transposed.t(),
                dense.slice(s![..;-1, ..]),
                large.slice(s![1..=rows, 3..3 + 2 * columns;2]),
                first.broadcast((rows, columns)).unwrap(),
                gapped.broadcast((rows, columns)).unwrap(),
            ];
            inputs.into_iter().try_for_each(|input| check_part(&add, part, input))?;
        }
        Ok(())
    }
    on_every_device(check::<RowMajor>);
    on_every_device(check::<ColumnMajor>);
    on_every_device(check::<Strided>);
}

#[test]
fn every_kind_of_array_is_an_argument() {
    on_every_device(|Target { device, .. }| {
        let (add, one) = (add::<RowMajor>(device)?, Array2::<i32>::ones((2, 3)));
        let by_reference =
            |out: &mut ArrayRef2<i32>, input: &ArrayRef2<i32>| add.launch(grid(), (out, input));
        let mut sum = Array2::zeros((2, 3));
        add.launch(grid(), (&mut sum, &one))?;
        by_reference(&mut sum, &one)?;
        add.launch(grid(), (&mut sum.view_mut(), &one.view()))?;
        add.launch(grid(), (sum.view_mut().into_dyn(), one.clone().into_dyn().view_mut()))?;
        let (shared, mut changed) = (sum.to_shared(), sum.to_shared());
        changed.clone_from(&shared);
        add.launch(grid(), (&mut changed, &shared))?;
        assert_eq!((shared, changed), ((&one * 4).into_shared(), (&one * 8).into_shared()));

        let (left, right) = sum.multi_slice_mut((s![.., ..1], s![.., 2..]));
        add.launch(grid(), (left, right))?;
        assert_eq!(sum, arr2(&[[8, 4, 4], [8, 4, 4]]));
        Ok(())
    });
}

#[test]
fn a_slice_has_the_elements_in_row_major_order() {
    let copy = kernel("copy", |out: SliceMut<(u8, u32)>, items: Slice<i32>| {
        out.set(global_index(), (val(1), items.get(global_index()).cast()));
    });
    on_every_device(|target| {
        let mut out = Array::from_elem(4, (0, 0));
        target.run(&copy, Grid::new(1, 4), (out.slice_mut(s![..;-1]), numbered((2, 2)).t()))?;
        assert_eq!(out, arr1(&[(1, 101), (1, 1), (1, 100), (1, 0)]));
        Ok(())
    });
}

#[test]
fn a_view_with_gaps_has_the_same_vectors_on_every_device() {
    let last = kernel("last", |out: SliceMut<i32>, rows: View<i32, 2, Strided>| {
        out.set(0, rows.as_vec4().get([rows.shape()[0] - 1, val(0)]).element_sum());
    });
    on_every_device(|target| {
        let (last, mut out, whole) = (target.compile(&last)?, [0], numbered((2, 7)));
        for part in [s![.., 1..5], s![1.., 1..5]] {
            last.launch(Grid::new(1, 1), (&mut out, whole.slice(part)))?;
            assert_eq!(std::mem::take(&mut out), [410]);
        }
        Ok(())
    });
}

#[test]
fn a_wrong_array_is_an_error_at_the_users_line() {
    on_every_device(|Target { device, .. }| {
        let (add, mut out, one) = (add::<RowMajor>(device)?, numbered((1, 1)), arr1(&[1]));
        let error = add.launch(grid(), (&mut out, one.view().into_dyn())).unwrap_err();
        assert_mentions(error, &["an array with shape [1] cannot be a view with 2 axes", "arrays.rs:"]);
        let error = add.launch(grid(), (&mut out, one.broadcast((1 << 20, 1 << 20)).unwrap())).unwrap_err();
        assert_mentions(error, &["does not fit its index type `u32`", "arrays.rs:"]);
        let stream = device.stream();
        let error =
            stream.capture(|graph| graph.launch(&add, grid(), (&mut out, &numbered((1, 1))))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_mentions(error, &["a graph cannot hold", "arrays.rs:"]);
        Ok(())
    });
}

#[test]
fn the_cpu_copies_only_what_a_parameter_cannot_describe() -> Result<(), Error> {
    let (add, dense) = (add::<Strided>(&Device::cpu())?, self::add::<ColumnMajor>(&Device::cpu())?);
    let (mut out, mut wide, input) = (numbered((4, 4)), numbered((4, 8)), numbered((4, 4)));
    let (large, row) = (numbered((9, 9)), arr1(&[1, 2, 3, 4]));
    let mut buffer = Device::cpu().zeros(16)?;
    let (other, shaped) = (Device::cpu().zeros(16)?, [4, 4]);
    let usual = allocations(|| {
        dense
            .launch(grid(), (Shaped::column_major(&mut buffer, shaped), Shaped::column_major(&other, shaped)))
    });
    for input in [input.view(), input.t(), large.slice(s![1..5, 1..;2]), row.broadcast((4, 4)).unwrap()] {
        assert_eq!(allocations(|| add.launch(grid(), (&mut out, input))), usual, "{:?}", input.strides());
    }
    assert_eq!(allocations(|| dense.launch(grid(), (out.view_mut().reversed_axes(), input.t()))), usual);
    assert!(allocations(|| dense.launch(grid(), (&mut out, input.t()))) > usual);
    assert!(allocations(|| add.launch(grid(), (&mut out, input.slice(s![..;-1, ..])))) > usual);
    assert!(allocations(|| add.launch(grid(), (wide.slice_mut(s![.., ..4]), &input))) > usual);
    Ok(())
}

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;
