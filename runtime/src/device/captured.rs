//! Launches that are recorded into the application's own CUDA graph.

use std::fmt;
use std::panic::Location;

use crate::backend::gpu::Joined;
use crate::device::graph::{Collected, Step};
use crate::{Capture, Error, ErrorKind, Stream};

/// Launches in the application's CUDA graph, from [`Stream::join_capture`].
///
/// It keeps their stream, their kernels, their scratch memory and the memory of their [`Buffer`](crate::Buffer)s.
/// While it lives, each wait of the stream looks for their faults and printed lines.
#[must_use = "the graph must not be launched once this is dropped"]
pub struct Captured {
    /// Dropped first, so that the stream's last wait finds the faults.
    _joined: Joined,
    stream: Stream,
    launches: usize,
}

impl Stream {
    /// Records the launches that `record` makes through its [`Capture`] into the graph that the application is
    /// capturing on this stream, after what the graph has so far. They may also take cudarc's slices.
    ///
    /// A fault in a replay comes back from this stream's next wait. The manual's page on devices has an example.
    ///
    /// # Safety
    ///
    /// warpfold doesn't see the graph's replays, so for each of them:
    ///
    /// - It is launched while the result of this call lives, and so never if this call fails. It need not have ended
    ///   when the result is dropped.
    /// - It is launched on this stream, or on one that is ordered with this stream as if it were.
    /// - Each of cudarc's slices that a launch took is still allocated until the replay ends.
    /// - No other stream, and not the host, writes what it uses or reads what it writes while it may run. A call of
    ///   [`sync`](Self::sync) after it, and of the other stream's before it, ensures that.
    /// - No other thread calls warpfold on this stream while it is being launched.
    #[track_caller]
    pub unsafe fn join_capture(
        &self,
        record: impl FnOnce(&mut Capture) -> Result<(), Error>,
    ) -> Result<Captured, Error> {
        let at = Location::caller();
        let refuse = |error: Error| error.during("join the capture").at(at);
        let queue = |stream: &Stream| {
            let message = format!("a CUDA graph needs a GPU, but the device is the {}", stream.device.name());
            let error =
                Error::new(ErrorKind::Unsupported, message).help("`Stream::capture` serves every device");
            stream.queue().cloned().ok_or_else(|| refuse(error))
        };
        let own = queue(self)?;
        own.expect_captured().map_err(refuse)?;
        own.beside_captures(|| {
            let Collected { stream, steps, .. } = Capture::collect(self, true, record)?;
            let buffers = steps.iter().flat_map(|step| step.buffers.iter().cloned()).collect();
            // SAFETY: each step was checked against its kernel and `stream`, and the caller answers for the replays.
            let joined =
                unsafe { Joined::new(&queue(&stream)?, steps.iter().filter_map(Step::on_gpu), buffers) };
            Ok(Captured { _joined: joined.map_err(refuse)?, stream, launches: steps.len() })
        })
    }
}

impl fmt::Debug for Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Captured").field("stream", &self.stream).field("launches", &self.launches).finish()
    }
}
