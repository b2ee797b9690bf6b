//! The order of one stream's work, and how another stream or the host waits for a part of it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use cudarc::driver::CudaStream;
use smallvec::SmallVec;

use super::context::{Context, Owned};
use super::driver::{CAPTURING, Driver, Failure, Handle};
use crate::sync::lock;

/// How many recent pieces of work can be waited for exactly. A wait for an older one is a wait for
/// the oldest of these.
const MARKS: usize = 8;

/// `CU_STREAM_LEGACY`. It and the null stream, which is the same, cannot be captured.
const LEGACY: Handle = 1;

/// Counts the pieces of work on one stream, from 1. A ticket also stands for all work before it.
pub(super) type Ticket = u64;

pub(super) struct Timeline {
    pub context: Arc<Context>,
    pub stream: Handle,
    /// The same stream as cudarc knows it, if it does.
    pub cudarc: OnceLock<Arc<CudaStream>>,
    /// The host has seen the work up to here end.
    finished: AtomicU64,
    /// Never held while another is taken, nor while the host waits.
    order: Mutex<Order>,
    owned: Option<Owned>,
}

#[derive(Default)]
struct Order {
    issued: Ticket,
    /// Events, each with the last ticket before its latest record.
    marks: SmallVec<[(Owned, Ticket); MARKS]>,
    /// What this stream has been made to wait for already.
    followed: SmallVec<[(Weak<Timeline>, Ticket); 8]>,
}

impl Timeline {
    /// On the context's legacy default stream.
    pub fn legacy(context: &Arc<Context>) -> Self {
        let (cudarc, finished, order) = Default::default();
        Self { context: context.clone(), stream: 0, cudarc, finished, order, owned: None }
    }

    pub fn create(context: &Arc<Context>) -> Result<Self, Failure> {
        let owned = context.new_stream()?;
        Ok(Self { stream: owned.handle, owned: Some(owned), ..Self::legacy(context) })
    }

    pub fn adopt(context: &Arc<Context>, stream: Arc<CudaStream>) -> Self {
        Self {
            stream: stream.cu_stream().expose_provenance(),
            cudarc: stream.into(),
            ..Self::legacy(context)
        }
    }

    /// Whether the application is capturing the stream. The driver is asked only about one that it could capture.
    pub fn is_captured(&self) -> Result<bool, Failure> {
        let mut status = 0;
        if self.owned.is_none() && self.stream > LEGACY {
            // SAFETY: the stream lives as long as `self`.
            unsafe { self.context.enter()?.cuStreamIsCapturing(self.stream, &mut status) }?;
        }
        Ok(status != 0)
    }

    /// Work that went into the application's graph would run later, when nothing keeps its memory. A wait would
    /// break the capture, and an event would draw other streams into it.
    pub fn expect_uncaptured(&self) -> Result<(), Failure> {
        if self.is_captured()? { Err(Failure::CAPTURING) } else { Ok(()) }
    }

    /// Numbers the work that was just put on the stream.
    pub fn issue(&self) -> Ticket {
        let mut order = lock(&self.order);
        order.issued += 1;
        // Work that runs alone gets no mark. A wait for it is a wait for all that is queued by then.
        if self.context.activity.overlaps(self.stream) {
            // The work is queued, so this must not fail the call. Whoever needs the mark tries again.
            match self.mark(&mut order) {
                Err(Failure { code: CAPTURING, .. }) => {}
                marked => self.context.defer(marked.map(drop)),
            }
        }
        order.issued
    }

    pub fn issued(&self) -> Ticket {
        lock(&self.order).issued
    }

    pub fn is_finished(&self, ticket: Ticket) -> bool {
        ticket <= self.finished.load(Ordering::Acquire)
    }

    /// Makes later work on this stream wait for `ticket` of `other`.
    pub fn follow(&self, other: &Arc<Self>, ticket: Ticket) -> Result<(), Failure> {
        let is_other = |known: &Weak<Self>| known.as_ptr() == Arc::as_ptr(other);
        if std::ptr::eq(self, &**other)
            || other.is_finished(ticket)
            || lock(&self.order).followed.iter().any(|(known, last)| is_other(known) && *last >= ticket)
        {
            return Ok(());
        }
        let event = other.event_after(ticket)?;
        // SAFETY: `other` keeps its events.
        unsafe { self.context.enter()?.cuStreamWaitEvent(self.stream, event, 0) }?;
        let followed = &mut lock(&self.order).followed;
        followed.retain(|(known, _)| !is_other(known) && known.strong_count() > 0);
        followed.push((Arc::downgrade(other), ticket));
        Ok(())
    }

    /// Blocks until the work up to `ticket` has ended.
    pub fn wait_for(&self, ticket: Ticket) -> Result<(), Failure> {
        if !self.is_finished(ticket) {
            let event = self.event_after(ticket)?;
            // SAFETY: `self` keeps its events.
            unsafe { self.context.enter()?.cuEventSynchronize(event) }?;
            self.finished.fetch_max(ticket, Ordering::Release);
        }
        Ok(())
    }

    /// Blocks until all work has ended, and gives its last ticket.
    pub fn synchronize(&self) -> Result<Ticket, Failure> {
        self.synchronize_in(self.context.enter()?)
    }

    /// As [`synchronize`](Self::synchronize), for a caller that has entered the context.
    pub fn synchronize_in(&self, driver: &Driver) -> Result<Ticket, Failure> {
        self.expect_uncaptured()?;
        let issued = self.issued();
        // SAFETY: the stream lives as long as `self`.
        unsafe { driver.cuStreamSynchronize(self.stream) }?;
        self.finished.fetch_max(issued, Ordering::Release);
        self.context.activity.rest(self.stream);
        Ok(issued)
    }

    /// Waits for a copy to or from a borrowed slice. The slice may lie in pinned memory, and then the
    /// copy would outlive the borrow, so a wait that the driver refuses is tried again.
    pub fn end_copy(&self, driver: &Driver) -> Result<(), Failure> {
        self.synchronize_in(driver).map(drop).inspect_err(|_| _ = self.synchronize_in(driver))
    }

    /// An event that is recorded after `ticket`. Any later record of it is too.
    fn event_after(&self, ticket: Ticket) -> Result<Handle, Failure> {
        let mut order = lock(&self.order);
        match order.marks.iter().filter(|mark| mark.1 >= ticket).min_by_key(|mark| mark.1) {
            Some((event, _)) => Ok(event.handle),
            None => self.mark(&mut order),
        }
    }

    fn mark(&self, Order { issued, marks, .. }: &mut Order) -> Result<Handle, Failure> {
        self.expect_uncaptured()?;
        if marks.len() < MARKS {
            marks.push((self.context.new_event(false)?, 0));
        }
        let (event, ticket) = marks.iter_mut().min_by_key(|mark| mark.1).expect("one was just pushed");
        // SAFETY: both handles are live and of this context.
        unsafe { self.context.enter()?.cuEventRecord(event.handle, self.stream) }?;
        *ticket = *issued;
        Ok(event.handle)
    }
}
