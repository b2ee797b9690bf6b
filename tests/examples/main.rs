//! The examples check their own results, so running them is a test.

mod applications;
mod gallery;
mod layers;
mod main_job;
mod manual;
mod outside;
mod surface;
mod wildcards;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use warpfold_harness::cargo;

/// The checkout, or the copy of its files in a pack.
fn root() -> PathBuf {
    let tests =
        std::env::var_os("CARGO_MANIFEST_DIR").map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    tests.parent().unwrap().to_owned()
}

/// The folder of this profile's build, such as `target/debug`.
fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// An example, with the tests' `ptxas` and none of warpfold's other variables set.
fn example(name: &str) -> Command {
    // `cargo test --test examples` doesn't build them, and stale ones would prove nothing.
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(cargo) = std::env::var_os("CARGO") {
            let profile = if cfg!(debug_assertions) { "--profile=dev" } else { "--release" };
            succeed(
                Command::new(cargo).args(["build", "--workspace", "--examples", profile]).current_dir(root()),
            );
        }
        build_folder().join("examples")
    });
    let mut command = Command::new(FOLDER.join(name));
    command.env_remove("WARPFOLD_DEVICE").env_remove("WARPFOLD_INLINE");
    command.env("WARPFOLD_PTXAS", warpfold_nvidia_tools::ptxas().unwrap());
    command
}

/// Points a command at the simulated GPU, unless the machine has a real one.
fn with_gpu(command: &mut Command) -> &mut Command {
    if warpfold::Device::gpu(0).is_ok() { command } else { ptx_sim::use_driver(command).unwrap() }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{command:?} must fail cleanly:\n{message}");
    message
}

#[test]
fn every_one_file_example_passes_on_every_device() {
    let files = std::fs::read_dir(root().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<String> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .filter(|name| name != "inlining" && !applications::NAMES.contains(&name.as_str()))
        .collect();
    assert!(names.iter().any(|name| name == "quickstart"));
    for name in &names {
        succeed(example(name).env("WARPFOLD_DEVICE", "checker"));
        // `cost_based` is slow, and names its own policy.
        let policies = if name == "cost_based" { &["cost"][..] } else { &["full", "cost", "outlined"] };
        for policy in policies {
            succeed(
                with_gpu(&mut example(name)).env("WARPFOLD_DEVICE", "gpu").env("WARPFOLD_INLINE", policy),
            );
        }
        succeed(example(name).env("WARPFOLD_DEVICE", "cpu"));
    }
}
