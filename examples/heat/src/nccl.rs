//! The halo exchange from GPU to GPU, on buffers that are lent to NCCL. It is compiled and linted, but has never run.

use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, Id, group_end, group_start, sys};
use mpi::Rank;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Root};
use warpfold::{Buffer, BufferView, Device, Stream};

use crate::Result;
use crate::halo::{Exchange, neighbours};

pub struct Direct {
    comm: Comm,
    /// The communicator's stream, which is not the one that the kernels run on.
    stream: Stream,
    neighbours: [Option<Rank>; 2],
}

impl Direct {
    pub fn new(world: &SimpleCommunicator, device: &Device) -> Result<Self> {
        let cuda = device.stream().cuda()?.context().new_stream()?;
        // SAFETY: NCCL's initialisers have no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Err("`--nccl` needs NCCL's library, which cannot be loaded".into());
        }
        let mut id = if world.rank() == 0 { *Id::new().map_err(explain)?.internal() } else { [0; 128] };
        world.process_at_rank(0).broadcast_into(&mut id[..]);
        let comm =
            Comm::from_rank(cuda.clone(), world.rank() as usize, world.size() as usize, Id::uninit(id));
        Ok(Self {
            comm: comm.map_err(explain)?,
            stream: device.stream_from_cuda(cuda)?,
            neighbours: neighbours(world),
        })
    }
}

impl Exchange for Direct {
    fn start(&mut self, faces: [BufferView<'_, f32>; 2], halos: &mut [Buffer<f32>; 2]) -> Result {
        let mut loans = Vec::new();
        for ((rank, face), halo) in self.neighbours.into_iter().zip(faces).zip(halos) {
            if let Some(rank) = rank {
                loans.push((rank, self.stream.lend(face)?, self.stream.lend_mut(halo)?));
            }
        }
        group_start().map_err(explain)?;
        let posted = loans.iter_mut().try_for_each(|(rank, face, halo)| {
            self.comm.send(face, *rank)?;
            self.comm.recv(halo, *rank).map(drop)
        });
        // NCCL queues a group's work only now, so the loans must last until here.
        Ok(posted.and(group_end().map(drop)).map_err(explain)?)
    }

    /// The loans have ordered later launches after NCCL's work, so the host need not wait.
    fn finish(&mut self, _: &mut [Buffer<f32>; 2]) -> Result {
        Ok(())
    }
}

fn explain(error: NcclError) -> String {
    format!("NCCL failed with {:?}; NCCL_DEBUG=WARN makes it say why", error.0)
}
