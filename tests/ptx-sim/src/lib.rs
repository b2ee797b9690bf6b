//! A PTX executor behind a stand-in CUDA driver, so that tests run the GPU path without a GPU.
//!
//! It follows the PTX ISA and the driver's documentation, and shares no code with the compiler that it
//! tests. Its own tests run PTX from NVRTC.
//!
//! # Running PTX
//!
//! ```
//! use ptx_sim::{Launch, Memory, Module};
//!
//! let ptx = ".version 7.0 .target sm_80 .address_size 64
//!     .entry count(.param .u64 total) {
//!         .reg .b64 %total;
//!         ld.param.u64 %total, [total];
//!         red.global.add.u32 [%total], 1;
//!         ret;
//!     }";
//! let mut memory = Memory::new(1 << 20);
//! let total = memory.allocate(4).unwrap();
//! memory.bytes(total, 4).unwrap().fill(0);
//! let module = Module::load(ptx, &mut memory)?;
//! let launch = Launch::new([2, 1, 1], [50, 1, 1]);
//! let instructions = module.run("count", &launch, &[&total.to_le_bytes()], &mut memory)?;
//! assert_eq!(memory.bytes(total, 4).unwrap(), 100u32.to_le_bytes());
//! assert_eq!(instructions, 300);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An unknown instruction, modifier or directive is a [`LoadError`]. A bad access, a deadlock and the
//! other kinds of [`Failure`] are a [`RunError`]. Registers and memory hold garbage until written.
//!
//! [`Launch::arch`] chooses whose bits a matrix product gives. An asynchronous copy is performed at the wait
//! that covers it, and an access that races with it is a [`Failure::CopyRace`].
//!
//! [`Module::profile`] and [`Control::profile`] count each instruction's bank conflicts and global loads.
//!
//! # Standing in for the driver
//!
//! Cargo builds `libptx_sim.so` for any package that has this one as a dev-dependency.
//! [`driver_folder`] links it under the driver's names, [`use_driver`] puts that on a child process's search
//! path, and [`isolated`] moves a test into such a process. There, [`Control`] makes calls fail and
//! counts what is live. [`install`] loads it into the running process instead.
//! The driver explains a kernel's failure on standard error.
//!
//! Work runs only when something waits for it, so a missing wait gives a wrong result. A kernel's error
//! appears at that wait, and sticks until the context is destroyed.
//!
//! | Variable | Meaning | Default |
//! | --- | --- | --- |
//! | `PTX_SIM_ARCH` | Compute capability, as in `86` or `sm_86`, and [`Launch::arch`] | `90` |
//! | `PTX_SIM_DRIVER` | Driver version, as in `12040` for CUDA 12.4 | `13000` |
//! | `PTX_SIM_DEVICES` | Number of devices, from 0 to 16 | `1` |
//! | `PTX_SIM_MEMORY` | Bytes of memory on each device | 2 GiB |
//! | `PTX_SIM_STEPS` | [`Launch::step_limit`] | 4 billion |
//! | `PTX_SIM_REGISTERS` | Registers of a thread, which limit its block and its occupancy | `32` |
//! | `PTX_SIM_MULTIPROCESSORS` | Multiprocessors of each device, whose threads all get a stack | `4` |
//! | `PTX_SIM_PEERS` | Devices reach each other: never (0), on request (1), or only by their own account (2) | `1` |
//! | `PTX_SIM_POOLS` | Whether devices say that they have memory pools | `1` |
//! | `PTX_SIM_TICK` | Nanoseconds that events count for each instruction, or 0 for the host's clock | `0` |
//!
//! # What it cannot show
//!
//! - Memory is sequentially consistent, so a missing fence or too weak an ordering goes unnoticed.
//! - It checks only a few instructions against `.version` and `.target`. `ptxas` checks them all.
//! - Approximate instructions give the rounded true value, and `mul` and `add` are never contracted.
//! - It allocates no registers: every kernel is said to need as many, and stack frames are smaller than real ones.
//! - Local memory is checked against the whole stack, not against each variable.
//! - Recordings of sm_80, sm_89, sm_90 and sm_100 confirm the bits of matrix products on ordinary values, except
//!   fp8 on sm_90. Infinities, NaNs, subnormal results, `f64` and other architectures follow assumed rules.
//! - It tries one order of threads, so a copy that overwrites what another thread has still to read may go
//!   unnoticed. Any barrier, fence or atomic after a wait opens the thread's copies to its whole block.
//! - Bank conflicts are those of the PTX, whose accesses `ptxas` may merge or split. Atomics on one word count
//!   as a broadcast, and a copy's conflicts are those of a store.
//! - NVIDIA doesn't list the calls that a capture forbids. The stand-in refuses those that `cuda.h` names or that other
//!   programs have seen refused, and a real driver may refuse more.
//! - Textures, `wmma`, `wgmma`, sparse products, `f16` accumulators, clusters, bulk copies, `mbarrier`, indirect
//!   calls, `vprintf`, managed memory, allocation inside graphs and contexts other than the primary one are absent.

mod decode;
mod driver;
mod float;
mod fp8;
mod harness;
mod loops;
mod memory;
mod parse;
mod profile;
mod program;
mod run;
mod space;
mod tensor;
mod types;

pub use driver::{Live, Traffic};
pub use harness::{Control, driver_folder, install, isolated, use_driver};
pub use memory::Memory;
pub use parse::LoadError;
pub use profile::{Profile, Site, SiteKind};
pub use program::Module;
pub use run::{Failure, Launch, RunError};
