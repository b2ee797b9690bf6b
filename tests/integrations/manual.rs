//! Compiles and runs the code in the page of the manual that needs other crates.

#[cfg(doctest)]
#[doc = include_str!("../../docs/arrays.md")]
mod arrays {}
