//! Reductions and histograms.

use warpfold::algorithms::*;
use warpfold::prelude::*;
use warpfold_harness::devices;

use crate::cases::{Affine, assert_same, check, check_at, compose};

#[test]
fn reduce_keeps_the_order_of_its_operands() {
    check(|case| {
        let ((items, on_items), initial) = (case.items(Affine::random), Affine { scale: 5, shift: 9 });
        assert_eq!(
            reduce(case.device, &on_items, initial, compose)?.get()?,
            items.into_iter().fold(initial, Affine::then)
        );
        Ok(())
    });
}

#[test]
fn the_applications_own_memory_is_an_input() {
    for device in devices() {
        let items = Vec::from_iter(0..5000u32);
        assert_eq!(sum(&device, &items).unwrap().get().unwrap(), items.iter().sum());
        let products = mapped((&items[1..4], &[100, 10, 1u32]), |pair| pair.0 * pair.1);
        assert_eq!(sum(&device, products).unwrap().get().unwrap(), 123);
    }
}

#[test]
fn a_map_is_fused_into_a_sum_over_views_that_start_anywhere() {
    check(|case| {
        let ((xs, on_xs), (ys, on_ys)) = (case.items(|it| it.u8(..)), case.items(|it| it.u32(..99)));
        let (skip, rest) = (case.len.min(1), case.len.saturating_sub(1));
        let products = mapped((on_xs.slice(skip..)?, on_ys.slice(..rest)?), |it| it.0.cast::<u32>() * it.1);
        let expected =
            xs[skip..].iter().zip(ys).fold(0u32, |sum, (&x, y)| sum.wrapping_add(u32::from(x) * y));
        assert_eq!(sum(case.device, products)?.get()?, expected);
        Ok(())
    });
}

#[test]
fn the_first_of_the_least_and_greatest_items_is_found() {
    check(|case| {
        let (items, on_items) = case.items(|it| [-0.0, 0.0, 1.5, f64::INFINITY][it.usize(..4)]);
        let indexed = || items.iter().copied().enumerate();
        let bits = |found: Option<(usize, f64)>| found.map(|(i, x)| (i, x.to_bits()));
        assert_eq!(
            bits(arg_min(case.device, &on_items)?.get()?),
            bits(indexed().min_by(|a, b| a.1.total_cmp(&b.1)))
        );
        assert_eq!(
            bits(arg_max(case.device, &on_items)?.get()?),
            bits(indexed().min_by(|a, b| b.1.total_cmp(&a.1)))
        );
        Ok(())
    });
}

#[test]
fn each_run_of_keys_is_reduced() {
    check(|case| {
        let ((keys, on_keys), (values, on_values)) = (case.runs(), case.items(Affine::random));
        let (mut firsts, mut totals) = (case.out(), case.out());
        let runs =
            reduce_by_key(case.device, &mut firsts, &mut totals, &on_keys, &on_values, compose)?.get()?;
        let pairs: Vec<_> = keys.into_iter().zip(values).collect();
        let expected = || pairs.chunk_by(|a, b| a.0 == b.0);
        assert_same(firsts.slice(..runs)?.to_vec()?, expected().map(|run| run[0].0));
        assert_same(
            totals.slice(..runs)?.to_vec()?,
            expected().flat_map(|run| run.iter().map(|it| it.1).reduce(Affine::then)),
        );
        Ok(())
    });
}

#[test]
fn a_histogram_counts_in_shared_or_global_memory() {
    for device in devices() {
        check_at(&device, [0, 1, 1000, 33_000], |case| {
            for bins in [1, 100, 4096, 4097] {
                let (items, on_items) = case.items(|it| it.i16(0..bins));
                let (mut counts, mut expected) =
                    (device.upload(&vec![7u64; bins as usize])?, vec![0; bins as usize]);
                histogram(&device, &mut counts, &on_items)?;
                items.into_iter().for_each(|bin| expected[bin as usize] += 1);
                assert_same(counts.to_vec()?, expected);
            }
            Ok(())
        });
    }
}

/// On the device it has the fields of every variant, and so is four times as large as on the host.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
enum Reading {
    Missing,
    North(f64),
    East(f64),
    South(f64),
    West(f64),
    Slant(i64),
    Depth(u64),
    Count(usize),
}

#[device]
fn latest(earlier: Val<Reading>, later: Val<Reading>) -> Val<Reading> {
    if matches!(later, Reading::Missing) { earlier } else { later }
}

#[test]
fn a_scan_of_enums_carries_the_last_reading_forward() {
    for device in devices() {
        check_at(&device, [1500], |case| {
            let some = [Reading::North(1.0), Reading::West(2.0), Reading::Count(3)];
            let (mut items, on_items) =
                case.items(|it| *some.get(it.usize(..900)).unwrap_or(&Reading::Missing));
            let mut out = case.out();
            inclusive_scan(&device, &mut out, &on_items, latest)?;
            for i in 1..items.len() {
                items[i] = if items[i] == Reading::Missing { items[i - 1] } else { items[i] };
            }
            assert_same(out.to_vec()?, items);
            Ok(())
        });
    }
}

#[test]
fn items_may_have_no_size() -> Result<(), warpfold::Error> {
    for device in &devices() {
        let (items, mut out) = (device.zeros::<[u32; 0]>(300)?, device.zeros(300)?);
        assert_eq!(reduce(device, &items, [], |a, _| a)?.get()?, []);
        inclusive_scan(device, &mut out, &items, |a, _| a)?;
        assert_eq!(out.to_vec()?, [[]; 300]);
    }
    Ok(())
}

/// Items of this size have the smallest tiles, so a few take three launches.
#[test]
fn large_items_are_reduced_and_scanned() {
    type Row = [u64; 5];
    let add = |a: Val<Row>, b: Val<Row>| Val::new(std::array::from_fn(|i| a[i] + b[i]));
    let row = |i: Val<usize>| Val::<Row>::new(std::array::from_fn(|column| (i * column).cast()));
    let below = |n: usize| std::array::from_fn(|column| (column * (0..n).sum::<usize>()) as u64);
    for device in devices() {
        assert_eq!(
            reduce(&device, mapped(0..66_000, row), [0; 5], add).unwrap().get().unwrap(),
            below(66_000)
        );
        let mut out = device.zeros(2100).unwrap();
        exclusive_scan(&device, &mut out, mapped(0..2100, row), [0; 5], add).unwrap();
        assert_same(out.to_vec().unwrap(), (0..2100).map(below));
    }
}
