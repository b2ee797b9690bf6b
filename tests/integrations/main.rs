//! warpfold's optional features, each against the crate that it is for.

mod arrays;
mod complex;
mod geometry;
mod syntax;

use std::fmt::Debug;

use warpfold::Error;
use warpfold::prelude::*;
use warpfold_harness::{Target, devices, options};

/// These features record ordinary operations, so one policy is enough.
#[track_caller]
fn on_every_device(test: impl Fn(&Target) -> Result<(), Error>) {
    for device in devices() {
        println!("on {}", device.name());
        test(&Target { device, inlining: Inlining::Full, options: options(Inlining::CostBased) }).unwrap();
    }
}

/// The numbers in a value's `Debug` text, which has each float's exact value. A `bool` is 0 or 1.
fn numbers(value: &impl Debug) -> Vec<f64> {
    let text = format!("{value:?}").replace("true", "1").replace("false", "0");
    text.split(|it| "()[]{}, ".contains(it)).filter_map(|word| word.parse().ok()).collect()
}

/// Asserts that each number is within `tolerance` of the expected one, or of that fraction of it if it is over 1.
#[track_caller]
fn assert_near<T: Debug>(what: &str, found: &T, expected: &T, tolerance: f64) {
    let (ours, theirs) = (numbers(found), numbers(expected));
    let is_near = |(a, b): (&f64, &f64)| {
        a == b || a.is_nan() && b.is_nan() || b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0)
    };
    let agree = !ours.is_empty() && ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_near);
    assert!(agree, "{what} gave {found:?}, and not {expected:?}");
}

/// Computes each expression of the inputs both in a kernel and with the other crate, and compares them. An expression
/// that the two must write differently is `device => host`.
macro_rules! agree {
    ($tolerance:expr, |$($name:ident),+| in $inputs:expr; $($device:expr $(=> $host:expr)?),+ $(,)?) => {{
        let inputs = $inputs;
        $crate::on_every_device(|target| {
            let results = target.map(&inputs, |input| {
                let ($($name,)+) = *input;
                $crate::agree!(@nest $($device,)+)
            })?;
            for (rest, &input) in results.into_iter().zip(&inputs) {
                let ($($name,)+) = input;
                $(
                    let (found, rest) = rest;
                    let what = format!("`{}` of {input:?}", stringify!($device));
                    $crate::assert_near(&what, &found, &$crate::agree!(@last $device $(, $host)?), $tolerance);
                )+
                assert!(rest);
            }
            Ok(())
        });
    }};
    (@nest) => { warpfold::val(true) };
    (@nest $first:expr, $($rest:expr,)*) => { warpfold::Val::<(_, _)>::new(($first, $crate::agree!(@nest $($rest,)*))) };
    (@last $device:expr) => { $device };
    (@last $device:expr, $host:expr) => { $host };
}
use agree;
