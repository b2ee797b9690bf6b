#!/usr/bin/env bash
# Runs the tests of code generation on another release of LLVM, as in `scripts/test-llvm.sh 23`, or only those named after it.
# It installs conda-forge's build into the target folder, which needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

release=${1:?usage: scripts/test-llvm.sh RELEASE [TEST]...}
shift
prefix=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}/llvm-$release")

if ! compgen -G "$prefix/conda-meta/libllvm$release-*.json" >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "error: installing LLVM $release needs micromamba, which is not on the PATH" >&2
        exit 1
    fi
    rm -rf "$prefix"
    micromamba create --yes --quiet --channel conda-forge --prefix "$prefix" "libllvm$release"
fi
export WARPFOLD_LLVM=$prefix

loaded=$(cargo test --workspace --test lower -- --nocapture the_release_in_use | grep -o 'loaded LLVM .*')
echo "$loaded"
if [[ $loaded != "loaded LLVM $release."* ]]; then
    echo "error: the tests must run on LLVM $release" >&2
    exit 1
fi

# Fewer random programs than the main run has, and all of them through LLVM.
export WARPFOLD_CASES=${WARPFOLD_CASES:-480} WARPFOLD_LLVM_EVERY=1
(($#)) || set -- lower kernels language math cpu inlining properties tensor
cargo test --workspace "${@/#/--test=}"
