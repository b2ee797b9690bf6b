//! Trading a slab's two faces for its neighbours'.

use mpi::Rank;
use mpi::request::WaitGuard;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use warpfold::{Buffer, BufferView, Device, Pinned, Stream};

use crate::Result;

/// Each pair is of the side below and the side above.
pub trait Exchange {
    /// Queues all that reads the faces. It comes before the interior's launch, so it doesn't wait for that.
    fn start(&mut self, faces: [BufferView<'_, f32>; 2], halos: &mut [Buffer<f32>; 2]) -> Result;

    /// After this, a launch that reads the halos sees the neighbours' faces.
    fn finish(&mut self, halos: &mut [Buffer<f32>; 2]) -> Result;
}

/// The ranks below and above this one, unless a wall is there.
pub fn neighbours(world: &SimpleCommunicator) -> [Option<Rank>; 2] {
    [world.rank() - 1, world.rank() + 1].map(|rank| (0..world.size()).contains(&rank).then_some(rank))
}

/// MPI's messages, from and to pinned memory. It works with any MPI and on any device.
pub struct ThroughHost<'a> {
    world: &'a SimpleCommunicator,
    /// Not the device's own, so that the copies overlap with its kernel.
    stream: Stream,
    links: Vec<Link>,
}

struct Link {
    side: usize,
    rank: Rank,
    outgoing: Pinned<f32>,
    incoming: Pinned<f32>,
}

impl<'a> ThroughHost<'a> {
    pub fn new(world: &'a SimpleCommunicator, device: &Device, plane: usize) -> Result<Self> {
        let mut links = Vec::new();
        for (side, rank) in neighbours(world).into_iter().enumerate() {
            if let Some(rank) = rank {
                links.push(Link {
                    side,
                    rank,
                    outgoing: device.pinned(plane)?,
                    incoming: device.pinned(plane)?,
                });
            }
        }
        Ok(Self { world, stream: device.new_stream()?, links })
    }
}

impl Exchange for ThroughHost<'_> {
    fn start(&mut self, faces: [BufferView<'_, f32>; 2], _: &mut [Buffer<f32>; 2]) -> Result {
        Ok(self
            .links
            .iter_mut()
            .try_for_each(|link| self.stream.copy(&mut link.outgoing, faces[link.side]))?)
    }

    fn finish(&mut self, halos: &mut [Buffer<f32>; 2]) -> Result {
        let mut messages = Vec::new();
        for Link { rank, outgoing, incoming, .. } in &mut self.links {
            messages.push((
                self.world.process_at_rank(*rank),
                outgoing.as_slice()?,
                incoming.as_mut_slice()?,
            ));
        }
        mpi::request::scope(|scope| {
            // All are posted before the first guard is dropped, which waits.
            let mut requests = Vec::new();
            for (peer, outgoing, incoming) in messages {
                requests.push(WaitGuard::from(peer.immediate_receive_into(scope, incoming)));
                requests.push(WaitGuard::from(peer.immediate_send(scope, outgoing)));
            }
        });
        Ok(self.links.iter().try_for_each(|link| self.stream.copy(&mut halos[link.side], &link.incoming))?)
    }
}
