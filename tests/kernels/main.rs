//! Whole kernels whose threads work together, and the checker's reports on wrong ones.

mod arguments;
mod atomics;
mod barriers;
mod bounds;
mod cheap_checks;
mod collectives;
mod dp4a;
mod gallery;
mod halves;
mod idioms;
mod indexing;
mod inline_ptx;
mod integers;
mod memory;
mod method_costs;
mod packing;
mod printing;
mod proofs;
mod quality;
mod reports;
mod suite;
mod targets;
mod unrolling;
mod vectors;
mod warps;

use warpfold::prelude::*;
use warpfold::{Error, ErrorKind, Frame};
use warpfold_harness::{Target, assert_mentions, devices};

/// Runs one block, and collects what `body` gives in each thread, from that thread's `x`.
#[track_caller]
fn in_block<T: DeviceType>(
    target: &Target,
    threads: usize,
    body: impl Fn(Val<u32>) -> Val<T>,
) -> Result<Vec<T>, Error> {
    let collect = kernel("collect", |out: SliceMut<T>| out.set(thread_idx().x, body(thread_idx().x)));
    let mut out = target.device.zeros(threads)?;
    target.run(&collect, Grid::new(1, threads), (&mut out,))?;
    out.to_vec()
}

/// Asserts that the innermost frame is a line of these tests that holds `code`.
#[track_caller]
fn assert_at(frames: &[Frame], code: &str) {
    let location = frames[0].location();
    assert_line_holds(location.file(), location.line() as usize, code);
}

#[track_caller]
fn assert_line_holds(file: &str, line: usize, code: &str) {
    assert!(file.starts_with("tests"), "{file} is not the user's");
    let source = std::fs::read_to_string(format!("../{file}")).unwrap();
    assert_mentions(source.lines().nth(line - 1).unwrap(), &[code]);
}

/// Asserts that every device refuses to compile `kernel`, with `message`, at a line that holds `code`.
#[track_caller]
fn assert_refused<S>(kernel: &Kernel<S>, kind: ErrorKind, message: &str, code: &str) {
    for device in devices() {
        let error = device.compile(kernel, &Options::new()).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_mentions(&error, &[message, "--> "]);
        let text = error.to_string();
        let mut place = text.split("--> ").nth(1).unwrap().split(':');
        assert_line_holds(place.next().unwrap(), place.next().unwrap().parse().unwrap(), code);
    }
}
