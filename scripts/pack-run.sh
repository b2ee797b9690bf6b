#!/usr/bin/env bash
# Runs the tests of a pack; see pack.py.
#
#   run [--simulated] [ARGUMENTS OF EACH TEST PROGRAM]
#   run [--simulated] --exec PROGRAM [ARGUMENTS]     as in: run --exec bin/examples/inlining
set -euo pipefail
cd "$(dirname "$0")"
unset CARGO CI
export WARPFOLD_LLVM=$PWD/llvm WARPFOLD_NVIDIA_TOOLS=$PWD/nvidia-tools WARPFOLD_CACHE=off WARPFOLD_PEER_PTX=$PWD/peers
export CARGO_MANIFEST_DIR=$PWD/tests INSTA_WORKSPACE_ROOT=$PWD INSTA_UPDATE=no

if [[ ${1-} == --simulated ]]; then
    shift
    mkdir -p bin/deps/ptx-sim
    for name in libcuda.so libcuda.so.1; do ln -sf ../libptx_sim.so bin/deps/ptx-sim/$name; done
    export LD_LIBRARY_PATH=$PWD/bin/deps/ptx-sim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
if [[ ${1-} == --exec ]]; then
    shift
    exec "$@"
fi

# Without a driver the tests would pass on the stand-in, so this stops here and names the GPU.
WARPFOLD_DEVICE=gpu bin/examples/streams

failed=()
for program in bin/deps/*; do
    [[ -f $program && $program != *.so ]] || continue
    echo "== ${program##*/}"
    (cd tests && "../$program" --quiet "$@") || failed+=("${program##*/}")
done
if ((${#failed[@]})); then
    echo "failed: ${failed[*]}"
    exit 1
fi
echo "all passed"
