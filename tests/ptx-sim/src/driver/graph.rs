//! Stream capture and graphs. A graph replays its work in the order in which it was captured.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::thread::{self, ThreadId};

use super::queue::{Mark, Work};
use super::status::{Code, Result, valid};
use super::stream::{DEFAULT_STREAMS, Stream};
use super::{Driver, Handle, Out, call, in_context, release};

const GLOBAL: u32 = 0;
const RELAXED: u32 = 2;

thread_local! {
    /// Which captures restrict this thread's calls.
    static THREAD_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub struct Capture {
    pub handle: Handle,
    pub origin: Handle,
    mode: u32,
    thread: ThreadId,
    work: Vec<Work>,
    steps: usize,
    /// The streams that no other has waited for since their last step, and the number of that step.
    loose: BTreeMap<Handle, usize>,
    invalidated: bool,
}

pub struct Graph {
    device: usize,
    executable: bool,
    work: Vec<Work>,
}

impl Capture {
    pub fn add(&mut self, stream: Handle, work: Work) -> Result {
        self.mark(stream)?;
        self.work.push(work);
        self.step(stream);
        Ok(())
    }

    pub fn mark(&self, stream: Handle) -> Result<Mark> {
        if self.invalidated {
            Err(Code::STREAM_CAPTURE_INVALIDATED)
        } else {
            Ok(Mark { stream, count: self.steps })
        }
    }

    pub fn invalidate(&mut self, code: Code) -> Code {
        self.invalidated = true;
        code
    }

    fn step(&mut self, stream: Handle) {
        self.steps += 1;
        if stream != self.origin {
            self.loose.insert(stream, self.steps);
        }
    }
}

impl Driver {
    pub(super) fn capture_of(&mut self, stream: Handle) -> Option<&mut Capture> {
        self.captures.get_mut(&self.streams.get(&stream)?.capture?)
    }

    /// Makes `stream` wait for a mark within a capture, which it thereby joins.
    pub(super) fn join_capture(&mut self, stream: Handle, handle: Handle, mark: Mark) -> Result {
        valid(self.captures.contains_key(&handle))?;
        if let Some(other) = self.capture_of(stream).filter(|other| other.handle != handle) {
            return Err(other.invalidate(Code::STREAM_CAPTURE_MERGE));
        }
        let capture = self.captures.get_mut(&handle).ok_or(Code::INVALID_VALUE)?;
        if self.contexts.iter().any(|context| context.stream == stream) {
            return Err(capture.invalidate(Code::STREAM_CAPTURE_IMPLICIT));
        }
        capture.mark(stream)?;
        if capture.loose.get(&mark.stream).is_some_and(|&last| last <= mark.count) {
            capture.loose.remove(&mark.stream);
            capture.step(stream);
        }
        self.streams.entry(stream).and_modify(|stream| stream.capture = Some(handle));
        Ok(())
    }

    /// Invalidates the captures that `conflicts` picks, given each with its origin, and fails if any.
    pub(super) fn forbid_captures(
        &mut self,
        code: Code,
        conflicts: impl Fn(&Capture, &Stream) -> bool,
    ) -> Result {
        let mut outcome = Ok(());
        for capture in self.captures.values_mut().filter(|c| conflicts(c, &self.streams[&c.origin])) {
            outcome = Err(capture.invalidate(code));
        }
        outcome
    }

    /// For the calls that the API terms potentially unsafe. `cuda.h` names only allocation. The others are those
    /// that programs have seen refused: frees, waits and queries, a pool's attributes, and loading and unloading.
    pub(super) fn forbid_during_capture(&mut self) -> Result {
        let mode = THREAD_MODE.get();
        self.forbid_captures(Code::STREAM_CAPTURE_UNSUPPORTED, |capture, _| {
            match capture.thread == thread::current().id() {
                true => mode != RELAXED && capture.mode != RELAXED,
                false => mode == GLOBAL && capture.mode == GLOBAL,
            }
        })
    }

    fn graph(&self, handle: Handle, executable: bool) -> Result<&Graph> {
        self.graphs.get(&handle).filter(|graph| graph.executable == executable).ok_or(Code::INVALID_VALUE)
    }

    fn add_graph(&mut self, graph: Graph) -> Handle {
        let handle = self.new_handle();
        self.graphs.insert(handle, graph);
        self.probe.live.graphs += 1;
        handle
    }

    fn destroy_graph(&mut self, handle: Handle, executable: bool) -> Result {
        self.graph(handle, executable)?;
        self.graphs.remove(&handle);
        self.probe.live.graphs -= 1;
        Ok(())
    }

    fn end_capture(&mut self, stream: Handle) -> Result<Graph> {
        let capture = self.capture_of(stream).ok_or(Code::ILLEGAL_STATE)?;
        if capture.origin != stream {
            return Err(capture.invalidate(Code::STREAM_CAPTURE_UNMATCHED));
        }
        let handle = capture.handle;
        let capture = self.captures.remove(&handle).ok_or(Code::ILLEGAL_STATE)?;
        if capture.mode != RELAXED && capture.thread != thread::current().id() {
            return Err(Code::STREAM_CAPTURE_WRONG_THREAD);
        }
        capture.mark(stream)?;
        if !capture.loose.is_empty() {
            return Err(Code::STREAM_CAPTURE_UNJOINED);
        }
        Ok(Graph { device: self.streams[&stream].device, executable: false, work: capture.work })
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Code {
    in_context("cuStreamBeginCapture", |d, _| {
        valid(mode <= RELAXED)?;
        if DEFAULT_STREAMS.contains(&stream) {
            return Err(Code::STREAM_CAPTURE_UNSUPPORTED);
        }
        let origin = d.stream(stream)?;
        if d.capture_of(origin).is_some() {
            return Err(Code::ILLEGAL_STATE);
        }
        let (handle, thread) = (d.new_handle(), thread::current().id());
        let (work, loose) = Default::default();
        d.captures.insert(
            handle,
            Capture { handle, origin, mode, thread, work, steps: 0, loose, invalidated: false },
        );
        d.streams.entry(origin).and_modify(|stream| stream.capture = Some(handle));
        Ok(())
    })
}

/// The capture ends even if the call fails, as it does when the capture was invalidated.
#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Code {
    let mut captured = None;
    let code = release("cuStreamEndCapture", |d| {
        d.end_capture(d.stream(stream)?).map(|graph| captured = Some(graph))
    });
    let handle =
        || Ok(captured.filter(|_| code == Code::SUCCESS).map_or(0, |graph| super::lock().add_graph(graph)));
    graph.with(handle).err().unwrap_or(code)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: Out<u32>) -> Code {
    in_context("cuStreamIsCapturing", |d, _| {
        status.set(d.capture_of(d.stream(stream)?).map_or(0, |capture| 1 + u32::from(capture.invalidated)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) -> Code {
    call("cuThreadExchangeStreamCaptureMode", |_| {
        let mode = mode.filter(|mode| **mode <= RELAXED).ok_or(Code::INVALID_VALUE)?;
        *mode = THREAD_MODE.replace(*mode);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64) -> Code {
    in_context("cuGraphInstantiateWithFlags", |d, _| {
        // Of the four flags, the one that uploads needs `cuGraphInstantiateWithParams`.
        valid(flags & !0b1101 == 0)?;
        let Graph { device, work, .. } = d.graph(graph, false)?;
        let graph = Graph { device: *device, executable: true, work: work.clone() };
        executable.with(|| Ok(d.add_graph(graph)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphUpload(graph: Handle, stream: Handle) -> Code {
    in_context("cuGraphUpload", |d, _| d.graph(graph, true).and(d.stream(stream)).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(graph: Handle, stream: Handle) -> Code {
    in_context("cuGraphLaunch", |d, _| {
        let stream = d.stream(stream)?;
        if let Some(capture) = d.capture_of(stream) {
            return Err(capture.invalidate(Code::STREAM_CAPTURE_UNSUPPORTED));
        }
        let graph = d.graph(graph, true)?;
        valid(graph.device == d.streams[&stream].device)?;
        graph.work.clone().into_iter().try_for_each(|work| d.enqueue(stream, work))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Code {
    release("cuGraphDestroy", |d| d.destroy_graph(graph, false))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(graph: Handle) -> Code {
    release("cuGraphExecDestroy", |d| d.destroy_graph(graph, true))
}
