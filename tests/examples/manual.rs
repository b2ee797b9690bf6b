//! Every page of the manual that has Rust code is among the doctests.

use std::fs;

use crate::{cargo, root};

#[test]
fn no_rust_in_the_manual_escapes_the_compiler() {
    // A pack has neither Cargo nor the manual.
    let Some(_) = cargo("compiling the manual") else { return };
    let doctests = ["src/lib.rs", "tests/integrations/manual.rs", "integrations/candle-0.11/src/lib.rs"]
        .map(|file| fs::read_to_string(root().join(file)).unwrap())
        .concat();
    let mut pages = 0;
    for page in fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap()) {
        let name = page.file_name().into_string().unwrap();
        if !name.ends_with(".md") {
            continue;
        }
        let text = fs::read_to_string(page.path()).unwrap();
        for fence in text.lines().map(str::trim).filter(|line| line.starts_with("```rust")) {
            assert!(!fence.contains("ignore"), "{name} has a block that is not compiled");
            assert!(doctests.contains(&format!("/docs/{name}")), "add {name} to `manual` in src/lib.rs");
        }
        pages += usize::from(text.contains("```rust"));
    }
    assert!(pages > 0, "no code was found");
}
