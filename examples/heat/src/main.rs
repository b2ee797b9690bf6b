//! Heat flow in a box whose walls are held at zero, shared among MPI's ranks in slabs along z.
//!
//! ```sh
//! cargo build --release --manifest-path examples/heat/Cargo.toml
//! mpirun -n 4 examples/heat/target/release/heat --size 96,80,70 --steps 100
//! ```

mod flags;
mod halo;
#[cfg(feature = "nccl")]
mod nccl;
mod reference;
mod slab;

use std::hash::{DefaultHasher, Hasher};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use warpfold::Device;

use crate::flags::Flags;
use crate::halo::{Exchange, ThroughHost};
use crate::slab::Slab;

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn main() -> ExitCode {
    // Kernels run on other threads, but only this one calls MPI.
    let started = mpi::initialize_with_threading(Threading::Funneled);
    let Some((universe, _)) = started.filter(|&(_, level)| level >= Threading::Funneled) else {
        eprintln!("error: this MPI allows no threads beside its own");
        return ExitCode::FAILURE;
    };
    let world = universe.world();
    let flags = match Flags::try_parse().and_then(|flags| flags.for_ranks(world.size() as usize)) {
        Ok(flags) => flags,
        // Every rank comes here, so one speaks for all.
        Err(error) => {
            if world.rank() == 0 {
                _ = error.print();
            }
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    if let Err(error) = run(&world, &flags) {
        eprintln!("error on rank {}: {error}", world.rank());
        // The others may be waiting for this one.
        if world.size() > 1 {
            world.abort(1);
        }
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(world: &SimpleCommunicator, flags: &Flags) -> Result {
    let (device, size) = (Device::auto()?, flags.size);
    let cells = size.cells_of(world.rank() as usize, world.size() as usize);
    let mut slab = Slab::new(&device, size, &reference::start(size, cells), flags.rate)?;
    let mut exchange: Box<dyn Exchange> = match () {
        #[cfg(feature = "nccl")]
        () if flags.nccl => Box::new(nccl::Direct::new(world, &device)?),
        () => Box::new(ThroughHost::new(world, &device, size.plane())?),
    };

    let (start, mut overlap, mut total_overlap) = (Instant::now(), 0.0, 0.0);
    for _ in 0..flags.steps {
        overlap += slab.step(&mut *exchange)?.as_secs_f64();
    }
    let (mine, seconds) = (slab.to_vec()?, start.elapsed().as_secs_f64());
    world.all_reduce_into(&overlap, &mut total_overlap, SystemOperation::sum());

    let Some(field) = gather(world, flags, &mine) else { return Ok(()) };
    reference::check(flags, &field)?;
    let mut hash = DefaultHasher::new();
    field.iter().for_each(|cell| hash.write_u32(cell.to_bits()));
    println!("hash {:016x}: every cell has the bits that plain Rust gives", hash.finish());
    eprintln!("{} steps on {} ranks ({}) took {seconds:.3} s", flags.steps, world.size(), device.name());
    eprintln!("seconds of overlap, for the mean rank: {:.6}", total_overlap / f64::from(world.size()));
    Ok(())
}

/// The whole field, on rank 0.
fn gather(world: &SimpleCommunicator, flags: &Flags, mine: &[f32]) -> Option<Vec<f32>> {
    let (root, ranks) = (world.process_at_rank(0), world.size() as usize);
    if world.rank() != 0 {
        root.gather_varcount_into(mine);
        return None;
    }
    let parts = (0..ranks).map(|rank| flags.size.cells_of(rank, ranks));
    let (counts, starts): (Vec<_>, Vec<_>) =
        parts.map(|cells| (cells.len() as i32, cells.start as i32)).unzip();
    let mut field = vec![0.0; flags.size.cells()];
    root.gather_varcount_into_root(mine, &mut PartitionMut::new(&mut field[..], counts, starts));
    Some(field)
}
