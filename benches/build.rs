//! Cargo sets this when it runs a test or a benchmark, which then doesn't depend on earlier runs.

fn main() {
    println!("cargo::rustc-env=WARPFOLD_CACHE=off");
    println!("cargo::rerun-if-changed=build.rs");
}
