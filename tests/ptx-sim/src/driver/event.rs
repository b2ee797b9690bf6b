//! Events. Their times are those at which the host ran the simulation, or a count of its
//! instructions, so they measure no GPU.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use super::queue::{Mark, Work};
use super::status::{Code, Result, valid};
use super::{Driver, Handle, Out, in_context, release};

const DISABLE_TIMING: u32 = 2;

pub struct Event {
    pub device: usize,
    timed: bool,
    record: Record,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued(Mark, Arc<OnceLock<Instant>>),
    /// In this capture, at a mark that counts the capture's own steps.
    Captured(Handle, Mark),
}

impl Driver {
    pub(super) fn now(&self) -> Result<Instant> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Ok(match self.config()?.tick {
            0 => Instant::now(),
            tick => *START + Duration::from_nanos(self.probe.instructions.saturating_mul(tick)),
        })
    }

    fn event(&mut self, event: Handle) -> Result<&mut Event> {
        self.events.get_mut(&event).ok_or(Code::INVALID_HANDLE)
    }

    /// Waits for an event, and says whether it was pending.
    fn await_event(&mut self, event: Handle) -> Result<bool> {
        let pending = match self.event(event)?.record {
            Record::Never => false,
            Record::Queued(mark, _) => self.forbid_during_capture().map(|()| self.finish(mark))?,
            Record::Captured(capture, _) => {
                let capture = self.captures.get_mut(&capture);
                return Err(capture.map_or(Code::INVALID_VALUE, |c| c.invalidate(Code::CAPTURED_EVENT)));
            }
        };
        self.end_wait(self.events[&event].device).map(|()| pending)
    }

    fn event_time(&mut self, event: Handle) -> Result<Instant> {
        match self.event(event)? {
            Event { timed: true, record: Record::Queued(_, time), .. } => {
                time.get().copied().ok_or(Code::NOT_READY)
            }
            Event { timed: true, record: Record::Captured(..), .. } => Err(Code::INVALID_VALUE),
            _ => Err(Code::INVALID_HANDLE),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Code {
    in_context("cuEventCreate", |d, device| {
        valid(flags < 8)?;
        let handle = d.new_handle();
        event.set(handle)?;
        d.events.insert(handle, Event { device, timed: flags & DISABLE_TIMING == 0, record: Record::Never });
        d.probe.live.events += 1;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Code {
    release("cuEventDestroy", |d| {
        let event = d.events.remove(&event).ok_or(Code::INVALID_HANDLE)?;
        d.probe.live.events -= 1;
        d.contexts[event.device].health()
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Code {
    in_context("cuEventRecord", |d, _| {
        let stream = d.stream(stream)?;
        if d.event(event)?.device != d.streams[&stream].device {
            return Err(Code::INVALID_HANDLE);
        }
        d.event(event)?.record = if let Some(capture) = d.capture_of(stream) {
            Record::Captured(capture.handle, capture.mark(stream)?)
        } else {
            let time = Arc::default();
            d.enqueue(stream, Work::Stamp(Arc::clone(&time)))?;
            Record::Queued(d.end_of(stream), time)
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Code {
    in_context("cuStreamWaitEvent", |d, _| {
        valid(flags == 0)?;
        let stream = d.stream(stream)?;
        match d.event(event)?.record {
            Record::Never => Ok(()),
            Record::Captured(capture, mark) => d.join_capture(stream, capture, mark),
            Record::Queued(mark, _) => match d.capture_of(stream) {
                Some(capture) => Err(capture.invalidate(Code::STREAM_CAPTURE_ISOLATION)),
                None => d.enqueue(stream, Work::Wait(mark)),
            },
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    in_context("cuEventSynchronize", |d, _| d.await_event(event).map(drop))
}

/// An event is not ready when first asked about, and is the next time.
#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Code {
    in_context("cuEventQuery", |d, _| if d.await_event(event)? { Err(Code::NOT_READY) } else { Ok(()) })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    in_context("cuEventElapsedTime", |d, _| {
        let (start, end) = (d.event_time(start)?, d.event_time(end)?);
        milliseconds
            .set(1e3 * (end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    cuEventElapsedTime(milliseconds, start, end)
}
