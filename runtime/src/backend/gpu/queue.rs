//! A stream with its own [`Report`], which its kernels share and which a wait reads and clears.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use cudarc::driver::CudaStream;
use warpfold_lower::Report;

use super::driver::{CAPTURING, Driver, Failure, Handle};
use super::module::Kernel;
use super::storage::Storage;
use super::timeline::{Ticket, Timeline};
use crate::Error;
use crate::backend::output::{Output, PRINT_WORDS};
use crate::sync::lock;

/// How many different kernels may be launched between two waits before their list has to grow.
const PENDING_KERNELS: usize = 256;

const PRINT_BYTES: usize = PRINT_WORDS * size_of::<u64>();

pub(crate) struct Queue {
    pub(super) timeline: Arc<Timeline>,
    pub(super) report: Storage,
    output: Arc<Output>,
    /// The faults of the work up to here have been returned.
    collected: AtomicU64,
    /// Held while work is added, so that no kernel writes the report while a wait clears it.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The kernels launched since the last wait.
    pending: Vec<Arc<Kernel>>,
    /// The kernels that the application's graphs may launch at any time, once for each graph.
    replayable: Vec<Arc<Kernel>>,
    /// Made when a kernel that prints is first launched.
    printed: Option<Storage>,
    /// Whether the report will name `printed` to the next launch.
    is_printing: bool,
    /// Errors of dropped streams, which no wait has returned.
    inherited: VecDeque<Error>,
    /// Streams that were dropped while the application captured them. A later wait closes them.
    unclosed: Vec<Arc<Queue>>,
}

impl State {
    fn note(&mut self, kernel: &Arc<Kernel>) {
        if !self.pending.iter().any(|pending| Arc::ptr_eq(pending, kernel)) {
            self.pending.push(kernel.clone());
        }
    }

    /// Those that may have written the report.
    fn kernels(&self) -> impl Iterator<Item = &Arc<Kernel>> {
        self.pending.iter().chain(&self.replayable)
    }
}

impl Queue {
    pub(super) fn new(timeline: Timeline, output: Arc<Output>) -> Result<Arc<Self>, Failure> {
        let timeline = Arc::new(timeline);
        let report = Storage::zeroed(&timeline, size_of::<Report>())?;
        let pending = Vec::with_capacity(PENDING_KERNELS);
        let state = Mutex::new(State { pending, ..State::default() });
        Ok(Arc::new(Self { timeline, report, output, collected: AtomicU64::new(0), state }))
    }

    /// Has `enqueue` put work on the stream, after all other work that conflicts with its use of
    /// `memory`. Each item says whether it is written. The `kernels` stay loaded until a wait.
    /// It leaves the context entered.
    pub(super) fn submit<'a>(
        self: &Arc<Self>,
        memory: impl Iterator<Item = (&'a Storage, bool)> + Clone,
        kernels: &[Arc<Kernel>],
        enqueue: impl FnOnce(&Driver, Handle) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (timeline, mut state) = (&self.timeline, lock(&self.state));
        timeline.expect_uncaptured()?;
        for (storage, writes) in memory.clone() {
            storage.uses.order_before(timeline, writes)?;
        }
        for kernel in kernels {
            if kernel.sites().prints() && !state.is_printing {
                self.attach_print_buffer(&mut state, || Storage::uninitialised(timeline, PRINT_BYTES))?;
                state.is_printing = true;
            }
            state.note(kernel);
        }
        enqueue(timeline.context.enter()?, timeline.stream)?;
        let ticket = timeline.issue();
        memory.for_each(|(storage, writes)| storage.uses.note(self, ticket, writes));
        Ok(())
    }

    /// Has each wait look for reports of `kernels`, which go into the graph that the application is capturing.
    pub(super) fn expect_replays(&self, kernels: &[Arc<Kernel>]) -> Result<(), Failure> {
        let mut state = lock(&self.state);
        // The fills go into the graph too, which may never run, so an ordinary launch has to repeat them.
        if kernels.iter().any(|kernel| kernel.sites().prints()) && !state.is_printing {
            let allocate =
                || Storage::aside(&self.timeline, |aside| Storage::uninitialised(aside, PRINT_BYTES));
            self.attach_print_buffer(&mut state, allocate)?;
        }
        state.replayable.extend_from_slice(kernels);
        Ok(())
    }

    /// Undoes [`expect_replays`](Self::expect_replays), from the next wait on.
    pub(super) fn end_replays(&self, kernels: &[Arc<Kernel>]) {
        let mut state = lock(&self.state);
        for kernel in kernels {
            state.note(kernel);
            if let Some(index) = state.replayable.iter().position(|other| Arc::ptr_eq(other, kernel)) {
                state.replayable.swap_remove(index);
            }
        }
    }

    /// Waits for the stream, prints what was printed, and returns the first fault since the last wait.
    pub fn wait(&self) -> Result<(), Error> {
        let unclosed = std::mem::take(&mut lock(&self.state).unclosed);
        unclosed.into_iter().for_each(|queue| queue.close(self));
        let driver = self.timeline.context.enter()?;
        // The long wait is outside the lock, so that it holds up no other thread's launch. It is not left to
        // the copy of the report, since a copy to pageable memory holds them up in the driver.
        self.timeline.synchronize_in(driver)?;
        let outcome = self.collect(driver, false);
        self.timeline.context.free_postponed();
        outcome
    }

    /// The rest of a [`wait`](Self::wait), in its context. If the stream `is_copying` to the host, that ends too.
    pub(super) fn collect(&self, driver: &Driver, is_copying: bool) -> Result<(), Error> {
        let mut state = lock(&self.state);
        let ticket = self.timeline.issued();
        let mut report = Report::default();
        if state.kernels().next().is_some() {
            self.report.read(driver, bytemuck::bytes_of_mut(&mut report))?;
        } else if is_copying || !self.timeline.is_finished(ticket) {
            self.timeline.end_copy(driver)?;
        }
        let kernel = |id: u32| state.kernels().find(|kernel| kernel.id == id);
        if let Some(buffer) = state.printed.as_ref().filter(|_| report.print_used > 0) {
            let mut words = vec![0; report.printed_words()];
            buffer.read(driver, bytemuck::cast_slice_mut(&mut words))?;
            self.clear_report(offset_of!(Report, print_used)..size_of::<Report>())?;
            self.output.decode(&report, &words, |id| kernel(id).map(|kernel| kernel.sites()));
        }
        if report.faulted() {
            self.clear_report(0..offset_of!(Report, print_buffer))?;
        }
        let fault =
            kernel(report.launch).and_then(|kernel| kernel.sites().fault(&report, kernel.name.clone()));
        state.pending.clear();
        self.collected.fetch_max(ticket, Ordering::Release);
        match fault.map(Error::from).or_else(|| state.inherited.pop_front()) {
            Some(error) => Err(error),
            None => Ok(self.timeline.context.take_deferred()?),
        }
    }

    /// Waits for the last time, and leaves any errors for the next waits of `heir`.
    pub fn close(self: &Arc<Self>, heir: &Self) {
        match self.timeline.is_captured() {
            Ok(true) => return lock(&heir.state).unclosed.push(self.clone()),
            asked => self.timeline.context.defer(asked.map(drop)),
        }
        // A wait that the driver refuses leaves the fault for the next.
        for _ in 0..2 {
            let Err(error) = self.wait() else { return };
            lock(&heir.state).inherited.push_back(error);
        }
    }

    pub(super) fn may_have_printed(&self) -> bool {
        lock(&self.state).pending.iter().any(|kernel| kernel.sites().prints())
    }

    pub(super) fn is_collected(&self, ticket: Ticket) -> bool {
        ticket <= self.collected.load(Ordering::Acquire)
    }

    /// The stream as cudarc knows it, if it does.
    pub fn cudarc(&self) -> Option<&Arc<CudaStream>> {
        self.timeline.cudarc.get()
    }

    fn clear_report(&self, bytes: std::ops::Range<usize>) -> Result<(), Failure> {
        let (driver, start) = (self.timeline.context.enter()?, self.report.address + bytes.start as u64);
        // SAFETY: the range is within the report.
        unsafe { driver.cuMemsetD8Async(start, 0, bytes.len(), self.timeline.stream) }
    }

    /// Only kernels that print read these fields, and none is launched until all are set. They are
    /// set with fills, because a copy from the host may wait for the stream.
    fn attach_print_buffer(
        &self,
        state: &mut State,
        allocate: impl FnOnce() -> Result<Storage, Failure>,
    ) -> Result<(), Failure> {
        let buffer = match &mut state.printed {
            Some(buffer) => buffer,
            none => none.insert(allocate()?),
        };
        let driver = self.timeline.context.enter()?;
        for (offset, value) in [
            (offset_of!(Report, print_buffer), buffer.address as u32),
            (offset_of!(Report, print_buffer) + 4, (buffer.address >> 32) as u32),
            (offset_of!(Report, print_capacity), PRINT_WORDS as u32),
        ] {
            // SAFETY: the word is within the report.
            unsafe {
                driver.cuMemsetD32Async(self.report.address + offset as u64, value, 1, self.timeline.stream)
            }?;
        }
        Ok(())
    }
}

/// A module must outlive its launches.
impl Drop for Queue {
    fn drop(&mut self) {
        let pending = std::mem::take(&mut lock(&self.state).pending);
        if !pending.is_empty() {
            match self.timeline.synchronize() {
                // Nothing can wait for them now, and nothing is left to wait later.
                Err(Failure { code: CAPTURING, .. }) => std::mem::forget(pending),
                waited => self.timeline.context.defer(waited.map(drop)),
            }
        }
    }
}
