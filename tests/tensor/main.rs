//! Tiles, fragments and the floats that only tensor cores compute with.

mod bits;
mod fragments;
mod hazards;
mod misuse;
mod products;
mod quality;
mod recordings;
mod small_floats;
mod tiles;
mod widening;

use warpfold::prelude::*;
use warpfold::{Error, Frame};
use warpfold_harness::{Target, assert_mentions, devices, options};

/// Runs `test` on each device. The policy has no calls to decide on in most of these kernels.
#[track_caller]
fn on_every_device(test: impl Fn(&Target) -> Result<(), Error>) {
    for device in devices() {
        println!("on {}", device.name());
        let target = Target { device, inlining: Inlining::Full, options: options(Inlining::Full) };
        test(&target).unwrap_or_else(|error| panic!("{error}"));
    }
}

/// Asserts that the innermost frame is a line of these tests that holds `code`.
#[track_caller]
fn assert_at(frames: &[Frame], code: &str) {
    let location = frames[0].location();
    assert_mentions(line(location.file(), location.line() as usize), &[code]);
}

fn line(file: &str, number: usize) -> String {
    assert!(file.starts_with("tests"), "{file} is not the user's");
    std::fs::read_to_string(format!("../{file}")).unwrap().lines().nth(number - 1).unwrap().into()
}
