#!/usr/bin/env python3
"""Packs the tests, examples and GPU benchmark with LLVM and ptxas, for a GPU machine that has no Rust
and no network. There: `tar xf warpfold-pack.tar.xz && warpfold-pack/run`."""

import argparse
import json
import lzma
import os
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NAME = "warpfold-pack"
LIMIT = 60_000_000

# The tests look for the examples and the stand-in driver where Cargo's layout has them.
FOLDERS = {"test": "bin/deps", "cdylib": "bin/deps", "example": "bin/examples", "bench": "bin/benches"}

# What the tests read from the checkout.
SOURCES = ["Cargo.toml", "examples/*.rs", "tests/**/*.snap", "tests/kernels/*.rs", "tests/tensor/*.rs", "tests/algorithms/*.rs", "tests/inlining/**/*.rs", "tests/peers/cuda/*.cu"]

# CUDA 12's ptxas, which only sm_70 needs, nvdisasm and NVRTC don't fit. NVRTC's PTX goes in its place.
TOOLS = ["nvidia-cuda-nvcc-[0-9]*/**/bin/ptxas", "nvidia-nvvm-[0-9]*/**/libdevice.10.bc"]


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(profile: str) -> dict[Path, Path]:
    """Builds the programs, and maps each one's place in the pack to its file."""
    # The CPU's tests and the other benchmarks use no GPU. The other two don't fit, and are of the front end.
    left_out = ("cpu", "attributes", "integrations")
    tests = [f"--test={main.parent.name}" for main in ROOT.glob("tests/*/main.rs") if main.parent.name not in left_out]
    targets = [*tests, "--bench=nvrtc", "--bench=tensor", "--bench=algorithms", "--examples"]
    lines = output("cargo", "build", "--locked", f"--profile={profile}", "--message-format=json-render-diagnostics", *targets)
    programs: dict[Path, Path] = {}
    for line in lines.splitlines():
        message: dict[str, Any] = json.loads(line)
        if message["reason"] != "compiler-artifact":
            continue
        name: str = message["target"]["name"]
        for kind in FOLDERS.keys() & message["target"]["kind"]:
            if kind != "cdylib":
                programs[Path(FOLDERS[kind], name)] = Path(message["executable"])
            elif name == "ptx_sim":
                library = next(Path(file) for file in message["filenames"] if file.endswith(".so"))
                programs[Path(FOLDERS[kind], library.name)] = library
    return programs


def llvm() -> Path:
    folder = Path(output("rustc", "--print", "sysroot").strip(), "lib")
    library = next(folder.glob("libLLVM.so.*"), None)
    if library is None:
        sys.exit(f"error: {folder} holds no shared LLVM\n  help: use a toolchain from rustup")
    return library


def blank_unwind_tables(library: Path) -> None:
    """Fills them with zeros, which take no room. LLVM throws no exceptions, and no panic passes through it."""
    with library.open("r+b") as file:
        header = file.read(64)
        (table,), (size, count, names) = struct.unpack_from("=Q", header, 0x28), struct.unpack_from("=HHH", header, 0x3A)
        file.seek(table)
        sections = [struct.unpack_from("=I20xQQ", file.read(size)) for _ in range(count)]
        file.seek(sections[names][1])
        strings = file.read(sections[names][2])
        for name, offset, length in sections:
            if b".eh_frame" in strings[name : strings.index(0, name)]:
                file.seek(offset)
                file.write(bytes(length))


def cut_to_segments(library: Path) -> None:
    """Leaves of a 64-bit ELF file only what the loader reads. `strip` can break the toolchain's LLVM,
    which a binary optimiser has rewritten."""
    with library.open("r+b") as file:
        header = bytearray(file.read(64))
        (table,), (size, count) = struct.unpack_from("=Q", header, 0x20), struct.unpack_from("=HH", header, 0x36)
        file.seek(table)
        segments = [struct.unpack_from("=8xQ16xQ", file.read(size)) for _ in range(count)]
        file.truncate(max(table + size * count, *(offset + length for offset, length in segments)))
        # There is no table of sections any more.
        header[0x28:0x30], header[0x3C:0x40] = bytes(8), bytes(4)
        file.seek(0)
        file.write(header)


def nvidia_tools() -> dict[Path, Path]:
    target = os.environ.get("CARGO_TARGET_DIR") or "target"
    folder = ROOT / (os.environ.get("WARPFOLD_NVIDIA_TOOLS") or f"{target}/nvidia-tools")
    tools: dict[Path, Path] = {}
    for pattern in TOOLS:
        files = list(folder.glob(pattern))
        if not files:
            sys.exit(f"error: {folder} holds no {pattern}\n  help: run `cargo test` once, which installs it")
        tools |= {"nvidia-tools" / file.relative_to(folder): file for file in files}
    return tools


def archive(pack: Path, out: Path) -> None:
    """Writes one tar file as two xz streams. The programs share most of their code, which a wide window stores once.
    The filter for x86 would make their copies differ, so only what follows them gets it."""
    whole = pack.with_suffix(".tar")
    output("tar", "--sort=name", "-cf", str(whole), "-C", str(pack.parent), NAME)
    with tarfile.open(whole) as members:
        split = members.getmember(f"{NAME}/llvm").offset
    data, lzma2 = memoryview(whole.read_bytes()), {"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 192 << 20}
    parts = [(data[:split], [lzma2]), (data[split:], [{"id": lzma.FILTER_X86}, lzma2])]
    with ThreadPoolExecutor() as pool:
        out.write_bytes(b"".join(pool.map(lambda part: lzma.compress(part[0], filters=part[1]), parts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="release", help="Cargo's profile (default: release)")
    parser.add_argument("--out", type=Path, default=ROOT / "target" / f"{NAME}.tar.xz", help="the file to write")
    args = parser.parse_args()
    if missing := [tool for tool in ["cargo", "strip", "tar"] if not shutil.which(tool)]:
        sys.exit(f"error: install {', '.join(missing)}")

    library, tools = llvm(), nvidia_tools()
    binaries = build(args.profile) | {Path("llvm", library.name): library}
    sources = {file.relative_to(ROOT): file for pattern in SOURCES for file in ROOT.glob(pattern)}
    with tempfile.TemporaryDirectory() as scratch:
        pack = Path(scratch, NAME)
        for place, file in (binaries | tools | sources | {Path("run"): ROOT / "scripts/pack-run.sh"}).items():
            (pack / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, pack / place)
        peers = os.environ | {"WARPFOLD_PEER_PTX": str(pack / "peers")}
        for bench in ["nvrtc", "tensor"]:
            subprocess.run([binaries[Path("bin/benches", bench)], "save"], cwd=ROOT, env=peers, check=True)
        blank_unwind_tables(pack / "llvm" / library.name)
        cut_to_segments(pack / "llvm" / library.name)
        output("strip", *(str(pack / place) for place in binaries if place.parts[0] == "bin"))
        args.out.parent.mkdir(parents=True, exist_ok=True)
        archive(pack, args.out)

    size = args.out.stat().st_size
    print(f"{args.out}: {size / 1e6:.1f} MB")
    if size > LIMIT:
        sys.exit(f"error: that is over the limit of {LIMIT // 10**6} MB")


if __name__ == "__main__":
    main()
