//! Holds the checker to results that were recorded on real GPUs; see `docs/testing.md`.

use std::io::Write;
use std::path::Path;

use warpfold::Device;

use crate::bits::{Dot, Dots};

const FOLDER: &str = "WARPFOLD_MMA_RECORDINGS";

#[test]
fn the_checker_gives_every_recorded_result() {
    let Some(folder) = std::env::var_os(FOLDER) else {
        // Straight to the stream, which the test runner doesn't capture.
        _ = writeln!(std::io::stderr(), "skipped: {FOLDER} names no folder of recordings");
        return;
    };
    // A relative path starts at the checkout's root, and Cargo runs this in `tests`.
    let count = compare(&Path::new("..").join(folder)).unwrap_or_else(|error| panic!("{error}"));
    _ = writeln!(std::io::stderr(), "{count} recorded results match");
}

#[test]
fn a_result_that_differs_or_cannot_be_read_is_named() {
    let with = |name: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        compare(folder.path())
    };
    let right = "40000000 40400000 3f800000 40e00000\r\n\n";
    assert_eq!(with("sm_80-f16.txt", right), Ok(1));
    for (name, text, message) in [
        (
            "sm_80-f16.txt",
            &*format!("{right}40000000 40400000 3f800000 40e00001"),
            "f16.txt:3: the checker gives 40e00000",
        ),
        ("sm_80-f16.txt", "40000000 3f800000 40e00000", "f16.txt:1: expected"),
        ("sm_80-f16.txt", "2.0 3.0 1.0 7.0", "f16.txt:1: expected"),
        ("sm_75-f16.txt", right, "not of sm_75"),
        ("LICENCE", right, "holds no results"),
    ] {
        warpfold_harness::assert_mentions(with(name, text).unwrap_err(), &[message]);
    }
}

/// Gives the number of results in the folder's files, which are named as in `sm_80-f16.txt`.
fn compare(folder: &Path) -> Result<usize, String> {
    let mut count = 0;
    for entry in std::fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry.map_err(|error| error.to_string())?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((arch, ty)) =
            name.strip_suffix(".txt").filter(|it| it.starts_with("sm_")).and_then(|it| it.split_once('-'))
        {
            count += compare_file(&path, arch, ty).map_err(|error| format!("{}:{error}", path.display()))?;
        }
    }
    if count == 0 { Err(format!("{} holds no results", folder.display())) } else { Ok(count) }
}

fn compare_file(path: &Path, arch: &str, ty: &str) -> Result<usize, Box<dyn std::error::Error>> {
    let (checker, text) = (Dots::new(&Device::checker(), arch, ty)?, std::fs::read_to_string(path)?);
    let (mut dots, mut expected) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let words: Result<Vec<_>, _> =
            line.split_whitespace().map(|word| u32::from_str_radix(word, 16).map(f32::from_bits)).collect();
        let (factors, sum, result) = match words.as_deref() {
            Ok(&[ref factors @ .., sum, result])
                if factors.len() % 2 == 0 && factors.len() <= 2 * checker.depth =>
            {
                (factors, sum, result)
            }
            _ => {
                return Err(format!(
                    "{number}: expected two vectors of at most {}, a sum and a result, in hexadecimal",
                    checker.depth
                )
                .into());
            }
        };
        let (row, column) = factors.split_at(factors.len() / 2);
        dots.push(Dot { row: row.into(), column: column.into(), sum });
        expected.push((number, result.to_bits()));
    }
    for (found, (number, expected)) in checker.run(&dots)?.into_iter().zip(expected) {
        if found.to_bits() != expected {
            return Err(format!(
                "{number}: the checker gives {:08x}, but the GPU gave {expected:08x}",
                found.to_bits()
            )
            .into());
        }
    }
    Ok(dots.len())
}
