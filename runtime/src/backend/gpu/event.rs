//! Timed CUDA events.

use std::time::Duration;

use super::Queue;
use super::context::Owned;
use super::driver::{Failure, NOT_READY};
use crate::Error;

/// An event that has been recorded, once.
pub(crate) struct Event(Owned);

impl Event {
    pub fn record(queue: &Queue) -> Result<Self, Error> {
        queue.timeline.expect_uncaptured()?;
        let event = queue.timeline.context.new_event(true)?;
        // SAFETY: both handles are live and of the current context.
        unsafe { event.context.driver.cuEventRecord(event.handle, queue.timeline.stream) }?;
        Ok(Self(event))
    }

    /// Makes later work on `queue` wait for it.
    pub fn precede(&self, queue: &Queue) -> Result<(), Error> {
        let timeline = &queue.timeline;
        timeline.expect_uncaptured()?;
        // SAFETY: both handles are live, and the driver keeps an event that is destroyed while awaited.
        Ok(unsafe { timeline.context.enter()?.cuStreamWaitEvent(timeline.stream, self.0.handle, 0) }?)
    }

    pub fn wait(&self) -> Result<(), Error> {
        // SAFETY: the event is live.
        Ok(unsafe { self.0.context.enter()?.cuEventSynchronize(self.0.handle) }?)
    }

    pub fn is_reached(&self) -> Result<bool, Error> {
        // SAFETY: the event is live.
        match unsafe { self.0.context.enter()?.cuEventQuery(self.0.handle) } {
            Ok(()) => Ok(true),
            Err(Failure { code: NOT_READY, .. }) => Ok(false),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Both must have been reached.
    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: the events are live.
        unsafe {
            self.0.context.enter()?.cuEventElapsedTime(&mut milliseconds, start.0.handle, self.0.handle)
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
