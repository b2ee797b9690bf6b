#!/usr/bin/env bash
# Lints and builds the candle crate with its `cuda` feature, and runs its tests on the stand-in driver.
# It installs NVIDIA's compiler and libraries from their Python packages into the target folder, and needs g++.
set -euo pipefail
cd "$(dirname "$0")/.."

crate=integrations/candle-0.11
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}/candle-cuda")
toolkit=$target/toolkit/nvidia/cu13

if [[ ! -d $toolkit ]]; then
    rm -rf "$target/toolkit" "$target/partial"
    python3 -m pip install --quiet --no-deps --only-binary=:all: --target "$target/partial" \
        nvidia-{cuda-nvcc,nvvm,cuda-crt,cuda-nvrtc}==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 \
        nvidia-cublas==13.1.0.3 nvidia-curand==10.4.0.35
    mv "$target/partial" "$target/toolkit"
fi
# The packages lack the names that the linker looks for, and a driver.
for library in "$toolkit"/lib/lib{cudart,nvrtc,cublas,cublasLt,curand}.so.*; do
    ln --symbolic --force "$library" "${library%.*}"
done
cargo build --package warpfold-ptx-sim --target-dir "$target" --locked
for name in libcuda.so libcuda.so.1; do
    ln --symbolic --force "$target/debug/libptx_sim.so" "$toolkit/lib/$name"
done

export PATH=$toolkit/bin:$PATH CUDA_HOME=$toolkit CUDA_COMPUTE_CAP=80
# This shortens the build of candle's own kernels.
export NVCC_APPEND_FLAGS=--Ofast-compile=max
# Clippy runs as part of the build, since `cargo clippy` would compile those kernels a second time.
export RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings

cc -shared -fPIC -o "$target/handles.so" "$crate/tests/handles.c"
runner="env LD_PRELOAD=$target/handles.so LD_LIBRARY_PATH=$toolkit/lib"
cargo test --manifest-path "$crate/Cargo.toml" --target-dir "$target" --features cuda --locked \
    --config "target.'cfg(unix)'.runner='$runner'" --test candle -- "$@"
