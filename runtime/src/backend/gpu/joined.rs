//! Launches in a graph that the application captures and replays.

use std::sync::Arc;

use warpfold_ir::Geometry;

use super::{Kernel, Queue};
use crate::backend::PassedBuffer;
use crate::{Error, ErrorKind};

/// Keeps what the launches use, and has the queue's waits look for their reports.
pub(crate) struct Joined {
    queue: Arc<Queue>,
    /// Each kernel once.
    kernels: Vec<Arc<Kernel>>,
    buffers: Vec<PassedBuffer>,
}

impl Joined {
    /// # Safety
    ///
    /// The words and geometry of each launch suit its kernel, which is of the queue's device. `buffers` hold all
    /// the memory of warpfold's that they use. The application keeps the contract of `Stream::join_capture`.
    pub unsafe fn new<'a>(
        queue: &Arc<Queue>,
        launches: impl Iterator<Item = (&'a Arc<Kernel>, &'a [u64], &'a Geometry)> + Clone,
        buffers: Vec<PassedBuffer>,
    ) -> Result<Self, Error> {
        // Otherwise they would run now, and in no order with other streams.
        queue.expect_captured()?;
        // A replay waits for no other stream, and new memory is still being zeroed on the device's own.
        buffers
            .iter()
            .filter_map(PassedBuffer::gpu_use)
            .try_for_each(|(it, _)| it.uses.wait_beside_captures())?;
        let mut kernels: Vec<_> = launches.clone().map(|(kernel, ..)| kernel.clone()).collect();
        kernels.iter().try_for_each(|kernel| kernel.write_dump())?;
        kernels.sort_by_key(|kernel| kernel.id);
        kernels.dedup_by_key(|kernel| kernel.id);
        queue.expect_replays(&kernels)?;
        let joined = Self { queue: queue.clone(), kernels, buffers };
        let (driver, stream) = (queue.timeline.context.enter()?, queue.timeline.stream);
        for (kernel, words, geometry) in launches {
            // SAFETY: the caller vouches for the launch, and keeps `joined` for as long as it may be replayed.
            unsafe { kernel.enqueue(driver, stream, queue, words, geometry) }?;
        }
        Ok(joined)
    }
}

/// The replays so far become ordinary work on the stream, which their memory and modules outlive.
impl Drop for Joined {
    fn drop(&mut self) {
        self.queue.end_replays(&self.kernels);
        let ticket = self.queue.timeline.issue();
        for (storage, writes) in self.buffers.iter().filter_map(PassedBuffer::gpu_use) {
            storage.uses.note(&self.queue, ticket, writes);
        }
    }
}

impl Queue {
    pub fn expect_captured(&self) -> Result<(), Error> {
        if self.timeline.is_captured()? {
            return Ok(());
        }
        let help = "call cudarc's `begin_capture` on it first, or make a graph with `Stream::capture`";
        Err(Error::new(ErrorKind::InvalidInput, "the application is not capturing the stream").help(help))
    }

    pub fn expect_uncaptured(&self) -> Result<(), Error> {
        Ok(self.timeline.expect_uncaptured()?)
    }

    /// Runs `work` with this thread free to compile and allocate during the application's capture.
    pub fn beside_captures<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        self.timeline.context.beside_captures(work)?
    }
}
