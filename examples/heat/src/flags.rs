//! The command line.

use std::ops::Range;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

/// With this, MPI's 32-bit counts cover the whole box.
const LONGEST_SIDE: usize = 1024;

/// Solves heat flow in a box over MPI's ranks, and checks the result against plain Rust.
#[derive(Parser)]
#[command(name = "heat")]
pub struct Flags {
    /// The cells along each axis. The ranks share out z.
    #[arg(long, value_name = "X,Y,Z", default_value = "96,80,70", value_parser = size)]
    pub size: Size,
    /// The steps of time.
    #[arg(long, default_value_t = 100)]
    pub steps: u32,
    /// The part of each difference that flows in a step.
    #[arg(long, default_value_t = 0.15, value_parser = rate, allow_negative_numbers = true)]
    pub rate: f32,
    /// Sends the halos from GPU to GPU with NCCL. Each rank needs a GPU of its own.
    #[cfg(feature = "nccl")]
    #[arg(long)]
    pub nccl: bool,
}

/// Cells lie in memory with x varying fastest.
#[derive(Clone, Copy)]
pub struct Size {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

impl Flags {
    pub fn for_ranks(self, ranks: usize) -> Result<Self, clap::Error> {
        if self.size.z >= ranks {
            return Ok(self);
        }
        let message =
            format!("{ranks} ranks need a plane each, but `--size` has only {} along z", self.size.z);
        Err(Self::command().error(ErrorKind::ValueValidation, message))
    }
}

impl Size {
    pub fn plane(self) -> usize {
        self.x * self.y
    }

    pub fn cells(self) -> usize {
        self.plane() * self.z
    }

    /// A rank's slab. No two differ by more than a plane.
    pub fn cells_of(self, rank: usize, ranks: usize) -> Range<usize> {
        let start = |rank| rank * self.z / ranks * self.plane();
        start(rank)..start(rank + 1)
    }
}

fn size(text: &str) -> Result<Size, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    match text.split(',').map(side).collect::<Vec<_>>()[..] {
        [Some(x), Some(y), Some(z)] => Ok(Size { x, y, z }),
        _ => Err(format!("expected three numbers from 1 to {LONGEST_SIDE}, as in 96,80,70")),
    }
}

fn rate(text: &str) -> Result<f32, &'static str> {
    let stable = text.parse().ok().filter(|rate| (0.0..=1.0 / 6.0).contains(rate));
    stable.ok_or("expected a number from 0 to 1/6, beyond which the scheme is unstable")
}
