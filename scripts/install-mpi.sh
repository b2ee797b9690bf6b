#!/usr/bin/env bash
# Installs Debian's MPICH for examples/heat, and the libclang that the `mpi` crate builds with, if either is missing.
set -euo pipefail

missing=()
if ! command -v mpicc >/dev/null || ! command -v mpirun >/dev/null; then missing+=(libmpich-dev mpich); fi
if [[ -z ${LIBCLANG_PATH:-} ]] && ! compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null; then
    missing+=(libclang-dev)
fi
if ((${#missing[@]} == 0)); then exit; fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
if ((EUID != 0)); then apt=(sudo --non-interactive "${apt[@]}"); fi
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
