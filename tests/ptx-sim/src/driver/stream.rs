//! Streams.

use std::collections::VecDeque;

use super::queue::Work;
use super::status::{Code, Result, valid};
use super::{Driver, Handle, Out, in_context, release};

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`, which is served by the legacy stream too.
pub const DEFAULT_STREAMS: std::ops::RangeInclusive<Handle> = 0..=2;
const NON_BLOCKING: u32 = 1;

pub struct Stream {
    pub device: usize,
    /// Whether it is ordered with the legacy stream.
    pub blocking: bool,
    pub queue: VecDeque<Work>,
    /// How much work has left the queue.
    pub done: usize,
    pub capture: Option<Handle>,
}

impl Stream {
    pub fn new(device: usize, blocking: bool) -> Self {
        Self { device, blocking, queue: VecDeque::new(), done: 0, capture: None }
    }
}

impl Driver {
    pub(super) fn add_stream(&mut self, stream: Stream) -> Handle {
        let handle = self.new_handle();
        self.streams.insert(handle, stream);
        handle
    }

    /// The key in `streams` of the stream that the program means.
    pub(super) fn stream(&self, handle: Handle) -> Result<Handle> {
        if DEFAULT_STREAMS.contains(&handle) {
            return Ok(self.contexts[self.current()?].stream);
        }
        if self.streams.contains_key(&handle) { Ok(handle) } else { Err(Code::INVALID_HANDLE) }
    }

    /// Waits for a stream, and says whether it was busy.
    pub(super) fn synchronize(&mut self, stream: Handle) -> Result<bool> {
        if let Some(capture) = self.capture_of(stream) {
            return Err(capture.invalidate(Code::STREAM_CAPTURE_UNSUPPORTED));
        }
        self.forbid_during_capture()?;
        let (device, mut busy) = (self.streams[&stream].device, false);
        if stream == self.contexts[device].stream {
            self.forbid_captures(Code::STREAM_CAPTURE_IMPLICIT, |_, s| s.device == device && s.blocking)?;
            let blocking = self.streams.iter().filter(|(_, s)| s.device == device && s.blocking);
            for mark in blocking.map(|(&other, _)| self.end_of(other)).collect::<Vec<_>>() {
                busy |= self.finish(mark);
            }
        }
        busy |= self.finish(self.end_of(stream));
        self.end_wait(device).map(|()| busy)
    }
}

fn create(name: &'static str, stream: Out<Handle>, flags: u32) -> Code {
    in_context(name, |d, device| {
        valid(flags <= NON_BLOCKING)?;
        stream.with(|| {
            d.probe.live.streams += 1;
            Ok(d.add_stream(Stream::new(device, flags != NON_BLOCKING)))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Code {
    create("cuStreamCreate", stream, flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, _priority: i32) -> Code {
    create("cuStreamCreateWithPriority", stream, flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    release("cuStreamDestroy", |d| {
        let device = d.streams.get(&stream).ok_or(Code::INVALID_HANDLE)?.device;
        d.finish(d.end_of(stream));
        d.streams.remove(&stream);
        d.captures.retain(|_, capture| capture.origin != stream);
        d.probe.live.streams -= 1;
        d.contexts[device].health()
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    in_context("cuStreamSynchronize", |d, _| d.synchronize(d.stream(stream)?).map(drop))
}

/// Work is not ready when first asked about, and is the next time.
#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Code {
    in_context(
        "cuStreamQuery",
        |d, _| if d.synchronize(d.stream(stream)?)? { Err(Code::NOT_READY) } else { Ok(()) },
    )
}
