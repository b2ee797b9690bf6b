//! Memory that a GPU can reach, and the record of which streams use it.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::driver::{Driver, Failure};
use super::peer;
use super::queue::Queue;
use super::timeline::{Ticket, Timeline};
use crate::Error;
use crate::sync::lock;

/// An allocation, which is freed after the work that uses it. It is never empty, as the driver
/// refuses that.
pub(crate) struct Storage {
    pub address: u64,
    pub(super) uses: Uses,
    kind: Kind,
    /// The stream that made it.
    home: Arc<Timeline>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Allocated and freed in stream order.
    Pooled { bytes: usize },
    /// On a GPU that has no memory pools.
    Plain,
    /// On the host. With unified addressing, every GPU reaches it at the host's address.
    Pinned,
}

/// The last use of one allocation by each stream, until that stream's wait.
#[derive(Default)]
pub(super) struct Uses(Mutex<SmallVec<[Use; 4]>>);

#[derive(Clone)]
struct Use {
    queue: Arc<Queue>,
    last: Ticket,
    last_write: Ticket,
}

impl Storage {
    /// As [`uninitialised`](Self::uninitialised), but cleared.
    pub(super) fn zeroed(home: &Arc<Timeline>, bytes: usize) -> Result<Self, Failure> {
        let storage = Self::uninitialised(home, bytes)?;
        // SAFETY: it has that many bytes.
        unsafe { home.context.driver.cuMemsetD8Async(storage.address, 0, bytes, home.stream) }?;
        Ok(storage)
    }

    /// Device memory for use on any stream.
    pub(super) fn on_device(queue: &Arc<Queue>, bytes: usize) -> Result<Self, Failure> {
        let storage = Self::zeroed(&queue.timeline, bytes)?;
        queue.extend_claim(&storage, true);
        Ok(storage)
    }

    /// Device memory with a copy of `bytes`, for use on any stream. It waits for `home`.
    pub(super) fn holding(home: &Arc<Timeline>, bytes: &[u8]) -> Result<Self, Failure> {
        let (storage, driver) = (Self::uninitialised(home, bytes.len())?, home.context.driver);
        if !bytes.is_empty() {
            // SAFETY: both have that many bytes, and the wait ends the copy.
            unsafe {
                driver.cuMemcpyHtoDAsync_v2(storage.address, bytes.as_ptr(), bytes.len(), home.stream)
            }?;
        }
        home.end_copy(driver)?;
        Ok(storage)
    }

    /// What `make` gives on another stream than `home`, which the application is capturing. It is for use on any.
    pub(super) fn aside(
        home: &Arc<Timeline>,
        make: impl FnOnce(&Arc<Timeline>) -> Result<Self, Failure>,
    ) -> Result<Self, Failure> {
        home.context.beside_captures(|| {
            let timeline = Arc::new(Timeline::create(&home.context)?);
            let mut storage = make(&timeline)?;
            timeline.synchronize()?;
            storage.home = home.clone();
            Ok(storage)
        })?
    }

    /// Device memory for use on `home` alone. It leaves the context entered.
    pub(super) fn uninitialised(home: &Arc<Timeline>, bytes: usize) -> Result<Self, Failure> {
        home.expect_uncaptured()?;
        let (driver, mut address) = (home.context.enter()?, 0);
        // SAFETY: the stream is live.
        let kind = unsafe {
            match &home.context.pool {
                Some(pool) => {
                    driver.cuMemAllocFromPoolAsync(&mut address, bytes.max(1), pool.handle, home.stream)?;
                    home.context.defer(pool.count(bytes as isize));
                    Kind::Pooled { bytes }
                }
                None => driver.cuMemAlloc_v2(&mut address, bytes.max(1)).map(|()| Kind::Plain)?,
            }
        };
        Ok(Self { address, uses: Uses::default(), kind, home: home.clone() })
    }

    pub(super) fn pinned(home: &Arc<Timeline>, bytes: usize) -> Result<Self, Failure> {
        const PORTABLE_AND_MAPPED: u32 = 3;
        let mut pointer = std::ptr::null_mut();
        // SAFETY: on success it points to that many bytes.
        unsafe {
            home.context.enter()?.cuMemHostAlloc(&mut pointer, bytes.max(1), PORTABLE_AND_MAPPED)?;
            pointer.write_bytes(0, bytes);
        }
        let address = pointer.expose_provenance() as u64;
        Ok(Self { address, uses: Uses::default(), kind: Kind::Pinned, home: home.clone() })
    }

    pub fn is_pinned(&self) -> bool {
        self.kind == Kind::Pinned
    }

    /// Copies out the start of memory that only its own stream uses, and waits. The context is entered.
    pub(super) fn read(&self, driver: &Driver, bytes: &mut [u8]) -> Result<(), Failure> {
        // SAFETY: the driver checks the source, and the wait ends the copy.
        let copied = unsafe {
            driver.cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), self.address, bytes.len(), self.home.stream)
        };
        copied.and(self.home.end_copy(driver))
    }

    /// A wait of each stream that has written it since that stream's last, but for the one to `skip`.
    pub fn wait_for_writers(&self, skip: Option<&Arc<Queue>>) -> Result<(), Error> {
        let is_skipped = |it: &Use| skip.is_some_and(|skip| Arc::ptr_eq(skip, &it.queue));
        let written = |it: &&Use| !it.queue.is_collected(it.last_write) && !is_skipped(it);
        self.uses.snapshot().iter().filter(written).try_for_each(|it| it.queue.wait())
    }

    /// Blocks until no work uses it.
    pub fn wait_until_idle(&self) -> Result<(), Error> {
        Ok(self.uses.snapshot().iter().try_for_each(|it| it.queue.timeline.wait_for(it.last))?)
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) struct End<'a> {
    /// `None` for memory of the host that the driver doesn't know.
    pub storage: Option<&'a Storage>,
    pub address: u64,
}

impl End<'_> {
    pub fn on_host(pointer: *const u8) -> Self {
        Self { storage: None, address: pointer.expose_provenance() as u64 }
    }
}

impl Queue {
    /// Queues a copy. If an end has no storage, it also waits for the stream, but leaves its faults.
    ///
    /// # Safety
    ///
    /// At least one end is in a GPU's own memory. Both have `bytes` bytes, and are borrowed for the
    /// call, `to` exclusively.
    pub unsafe fn copy(self: &Arc<Self>, to: End<'_>, from: End<'_>, bytes: usize) -> Result<(), Error> {
        let [target, source] =
            [to, from].map(|end| end.storage.filter(|it| !it.is_pinned()).map(|it| &it.home.context));
        if let Some((target, source)) = target.zip(source) {
            peer::connect(target, source)?;
        }
        let contexts = [target, source].map(|context| context.map(|it| it.handle));
        let memory = [(to, true), (from, false)].into_iter();
        let memory = memory.filter_map(|(end, writes)| Some((end.storage?, writes)));
        // SAFETY: the caller's promise. Storage outlives its uses.
        self.submit(memory, &[], |driver, stream| unsafe {
            let (target, source) = (to.address, from.address);
            match contexts.into() {
                (Some(to), Some(from)) if to != from => {
                    driver.cuMemcpyPeerAsync(target, to, source, from, bytes, stream)
                }
                (Some(_), Some(_)) => driver.cuMemcpyDtoDAsync_v2(target, source, bytes, stream),
                (Some(_), None) => driver.cuMemcpyHtoDAsync_v2(
                    target,
                    with_exposed_provenance(source as usize),
                    bytes,
                    stream,
                ),
                (None, _) => driver.cuMemcpyDtoHAsync_v2(
                    with_exposed_provenance_mut(target as usize),
                    source,
                    bytes,
                    stream,
                ),
            }
        })?;
        if to.storage.is_none() || from.storage.is_none() {
            self.timeline.end_copy(self.timeline.context.driver)?;
        }
        Ok(())
    }

    /// A [`wait`](Self::wait), which also copies from the address `from` to `bytes`.
    ///
    /// # Safety
    ///
    /// `from` is in this GPU's own memory, has as many bytes, and is borrowed for the call. No other
    /// stream is writing it.
    pub unsafe fn download(&self, bytes: &mut [u8], from: u64) -> Result<(), Error> {
        let (timeline, driver) = (&self.timeline, self.timeline.context.enter()?);
        if timeline.is_finished(timeline.issued()) {
            timeline.expect_uncaptured()?;
        } else {
            timeline.synchronize_in(driver)?;
        }
        // SAFETY: the caller's promise, and `collect` ends the copy.
        unsafe { driver.cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), from, bytes.len(), timeline.stream) }?;
        self.collect(driver, true)
    }

    /// Queues a copy from memory of this GPU that cudarc owns.
    ///
    /// # Safety
    ///
    /// Both have `bytes` bytes, `to` after its first `offset`, and `to` is borrowed exclusively. cudarc has ordered
    /// this stream after the writers of `from`, and will be told of this use.
    pub unsafe fn copy_foreign(
        self: &Arc<Self>,
        to: &Storage,
        offset: usize,
        from: u64,
        bytes: usize,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Ok(self.submit([(to, true)].into_iter(), &[], |driver, stream| unsafe {
            driver.cuMemcpyDtoDAsync_v2(to.address + offset as u64, from, bytes, stream)
        })?)
    }

    /// Orders this stream after the work that conflicts with a use of `storage`, and counts all
    /// that is on the stream as such a use.
    pub fn claim(self: &Arc<Self>, storage: &Storage, writes: bool) -> Result<(), Error> {
        Ok(self.submit([(storage, writes)].into_iter(), &[], |_, _| Ok(()))?)
    }

    /// The second half of [`claim`](Self::claim), which cannot fail.
    pub fn extend_claim(self: &Arc<Self>, storage: &Storage, writes: bool) {
        storage.uses.note(self, self.timeline.issue(), writes);
    }
}

impl Uses {
    /// Makes `timeline` wait for the other streams' writes, and if it `writes`, for their reads too.
    pub fn order_before(&self, timeline: &Timeline, writes: bool) -> Result<(), Failure> {
        let conflict = |it: &Use| if writes { it.last } else { it.last_write };
        let mut uses = lock(&self.0);
        // Dropping a queue may enter another context, so it is done before this one is entered.
        uses.retain(|it| std::ptr::eq(&*it.queue.timeline, timeline) || !it.queue.is_collected(it.last));
        uses.iter().try_for_each(|it| timeline.follow(&it.queue.timeline, conflict(it)))
    }

    /// Blocks until the uses have ended, but for those on streams that the application is capturing.
    pub fn wait_beside_captures(&self) -> Result<(), Failure> {
        self.snapshot().iter().try_for_each(|Use { queue, last, .. }| {
            let timeline = &queue.timeline;
            if timeline.is_finished(*last) || timeline.is_captured()? {
                Ok(())
            } else {
                timeline.wait_for(*last)
            }
        })
    }

    pub fn note(&self, queue: &Arc<Queue>, ticket: Ticket, writes: bool) {
        let mut uses = lock(&self.0);
        let index = uses.iter().position(|it| Arc::ptr_eq(&it.queue, queue)).unwrap_or_else(|| {
            uses.push(Use { queue: queue.clone(), last: 0, last_write: 0 });
            uses.len() - 1
        });
        let Use { last, last_write, .. } = &mut uses[index];
        *last = ticket.max(*last);
        if writes {
            *last_write = ticket.max(*last_write);
        }
    }

    fn snapshot(&self) -> SmallVec<[Use; 4]> {
        lock(&self.0).clone()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let (context, uses) = (&self.home.context, self.uses.snapshot());
        let mut busy = uses.iter().filter(|it| !it.queue.timeline.is_finished(it.last));
        let is_captured = |timeline: &Timeline| {
            timeline.is_captured().inspect_err(|&failure| context.defer(Err(failure))).unwrap_or(false)
        };
        if is_captured(&self.home) || busy.clone().any(|it| is_captured(&it.queue.timeline)) {
            let kept = Self { uses: std::mem::take(&mut self.uses), home: self.home.clone(), ..*self };
            return lock(&context.postponed).push(kept);
        }
        // Freeing on a stream that is using it anyway holds up no other.
        let last = busy.clone().rfind(|it| Arc::ptr_eq(&it.queue.timeline.context, context));
        let timeline = last.map_or(&self.home, |it| &it.queue.timeline);
        let ordered = match self.kind {
            Kind::Pooled { .. } => self.uses.order_before(timeline, true),
            Kind::Plain | Kind::Pinned => busy.clone().try_for_each(|it| it.queue.timeline.wait_for(it.last)),
        };
        context.defer(ordered);
        if ordered.is_err() {
            context.defer(busy.try_for_each(|it| it.queue.timeline.synchronize().map(drop)));
        }
        // SAFETY: each call matches the allocation's kind, and comes after all its uses.
        context.release(|driver| unsafe {
            match self.kind {
                Kind::Pooled { .. } => driver.cuMemFreeAsync(self.address, timeline.stream),
                Kind::Plain => driver.cuMemFree_v2(self.address),
                Kind::Pinned => driver.cuMemFreeHost(with_exposed_provenance_mut(self.address as usize)),
            }
        });
        if let (Some(pool), Kind::Pooled { bytes }) = (&context.pool, self.kind) {
            context.defer(pool.count(-(bytes as isize)));
        }
    }
}
