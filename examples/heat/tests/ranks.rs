//! Runs the program under `mpirun`, which any machine that builds it has.

use std::process::Command;

struct Run {
    code: Option<i32>,
    out: String,
    errors: String,
}

/// The GPU is the stand-in driver's.
fn heat(ranks: u32, device: &str, flags: &str) -> Run {
    let mut command = Command::new("mpirun");
    command.args(["-n", &ranks.to_string(), env!("CARGO_BIN_EXE_heat")]).args(flags.split(' '));
    // The time-out turns a deadlock into a failure.
    command.envs([("WARPFOLD_DEVICE", device), ("WARPFOLD_CACHE", "off"), ("MPIEXEC_TIMEOUT", "300")]);
    let output = ptx_sim::use_driver(&mut command).and_then(Command::output);
    let output = output.expect("mpirun must be on the PATH; scripts/install-mpi.sh installs it");
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Run { code: output.status.code(), out, errors }
}

/// The line with the hash of the result, which the program has checked.
#[track_caller]
fn hash(ranks: u32, device: &str, flags: &str) -> String {
    let Run { code, out, errors } = heat(ranks, device, flags);
    assert!(code == Some(0) && out.starts_with("hash "), "{ranks} ranks on the {device}: {out}{errors}");
    out
}

/// The planes are too large for MPI to send without the receiver, and 11 divides by neither 2 nor 4.
#[test]
fn one_two_and_four_ranks_give_the_same_bits() {
    let hashes = [1, 2, 4].map(|ranks| hash(ranks, "cpu", "--size 211,163,11 --steps 12"));
    assert_eq!([&hashes[1], &hashes[2]], [&hashes[0]; 2]);
    assert_ne!(hash(1, "cpu", "--size 211,163,11 --steps 0"), hashes[0]);
}

/// The slabs have one, two and three planes.
#[test]
fn so_do_thin_slabs_on_every_device() {
    let flags = "--size 7,5,5 --steps 6";
    let alone = hash(1, "checker", flags);
    for (ranks, device) in [(4, "checker"), (2, "cpu"), (2, "gpu"), (4, "gpu")] {
        assert_eq!(hash(ranks, device, flags), alone, "{ranks} ranks on the {device}");
    }
}

/// Rank 0 has the thinner slab, so it goes on to its next interior while it waits for the other's face.
#[test]
fn the_halos_travel_while_the_interior_is_updated() {
    let errors = heat(2, "checker", "--size 24,24,7 --steps 12").errors;
    let seconds =
        errors.lines().find_map(|line| line.strip_prefix("seconds of overlap, for the mean rank: "));
    assert!(seconds.is_some_and(|seconds| seconds.parse::<f64>().unwrap() > 0.0), "{errors}");
}

#[test]
fn bad_flags_are_explained_once() {
    for (flags, cause) in [
        ("--size 8,8", "three numbers from 1 to 1024"),
        ("--size 8,0,8", "three numbers from 1 to 1024"),
        ("--size 8,8,1", "2 ranks need a plane each"),
        ("--rate 0.2", "unstable"),
        ("--rate NaN", "unstable"),
        ("--steps many", "invalid value 'many'"),
        ("--fast", "unexpected argument '--fast'"),
    ] {
        let Run { code, errors, .. } = heat(2, "checker", flags);
        assert_eq!((code, errors.matches(cause).count()), (Some(2), 1), "{flags}: {errors}");
    }
}

#[test]
fn a_rank_that_fails_says_why() {
    let Run { code, errors, .. } = heat(1, "abacus", "--steps 1");
    assert!(code == Some(1) && errors.contains("error on rank 0") && errors.contains("abacus"), "{errors}");
    assert_eq!(heat(2, "abacus", "--steps 1").code, Some(1));
}

#[cfg(feature = "nccl")]
#[test]
fn nccl_needs_a_gpu() {
    let Run { code, errors, .. } = heat(1, "checker", "--nccl --size 2,2,2");
    assert!(code == Some(1) && errors.contains("needs a GPU"), "{errors}");
}
