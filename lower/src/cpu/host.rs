//! What the host's vector unit can do.

use super::abi::WARP;

const AVX512: &str = "+avx512f,+avx512bw,+avx512dq,+avx512vl";

/// The parts of a processor that decide what code suits it. Any choice is correct on any processor.
#[derive(Clone, Copy)]
pub(super) struct Host {
    has_avx2: bool,
    has_avx512: bool,
}

impl Host {
    /// From LLVM's list of features.
    pub fn new(features: &str) -> Self {
        let has = |wanted| features.split(',').any(|feature| feature == wanted);
        Self { has_avx2: has("+avx2"), has_avx512: AVX512.split(',').all(has) }
    }

    /// The features for a function that is to use AVX-512, which the module as a whole doesn't.
    pub fn wide_features(self) -> Option<&'static str> {
        self.has_avx512.then_some(AVX512)
    }

    /// Whether it can load and store elements of this size under a mask.
    pub fn masks(self, element_bytes: u32) -> bool {
        self.has_avx2 && element_bytes >= 4
    }

    /// The most lanes that suit a gang. Four registers for each 32-bit value hide latency, and spread the cost of the
    /// scalar code.
    pub fn widest(self) -> u32 {
        if self.has_avx2 { WARP } else { WARP / 2 }
    }
}
