//! The same problem in plain Rust, on one thread.

use std::ops::Range;

use crate::Result;
use crate::flags::{Flags, Size};

/// Some cells at the start: hot at one side, and uneven everywhere, so that a wrong neighbour shows.
pub fn start(size: Size, cells: Range<usize>) -> Vec<f32> {
    let heat = |i: usize| if i % size.x < size.x / 3 { 100.0 } else { 0.0 };
    cells.map(|i| heat(i) + (i * 7919 % 1009) as f32 / 64.0).collect()
}

/// Fails unless `field` has the bits of the solution.
pub fn check(&Flags { size, steps, rate, .. }: &Flags, field: &[f32]) -> Result {
    let expected = (0..steps).fold(start(size, 0..size.cells()), |now, _| step(size, &now, rate));
    match (0..size.cells()).find(|&i| field[i].to_bits() != expected[i].to_bits()) {
        None => Ok(()),
        Some(i) => Err(format!("cell {i} is {}, but plain Rust gives {}", field[i], expected[i]).into()),
    }
}

fn step(size: Size, now: &[f32], rate: f32) -> Vec<f32> {
    let along = |i: usize, stride: usize, len: usize| {
        let place = i / stride % len;
        let before = if place > 0 { now[i - stride] } else { 0.0 };
        before + if place + 1 < len { now[i + stride] } else { 0.0 }
    };
    let around = |i| along(i, 1, size.x) + along(i, size.x, size.y) + along(i, size.plane(), size.z);
    now.iter().enumerate().map(|(i, here)| here + rate * (around(i) - 6.0 * here)).collect()
}
