//! Primary contexts, their limits and their sticky errors.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::status::{Code, Result, valid};
use super::stream::Stream;
use super::{Driver, Handle, Out, call, in_context, release};
use crate::Memory;

const FIRST_HANDLE: Handle = 0x100;
const DEFAULT_LIMITS: [u64; 3] = [1024, 1 << 20, 8 << 20];
const STACK_SIZE: usize = 0;

thread_local! {
    /// The devices of this thread's stack of contexts.
    static CURRENT: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub struct Context {
    pub memory: Memory,
    pub retains: usize,
    /// The legacy default stream.
    pub stream: Handle,
    /// The first failure of queued work. No work runs after it.
    pub failure: Option<Code>,
    /// The devices whose memory it has been given access to.
    pub peers: BTreeSet<usize>,
    /// Whether a wait has reported `failure`. From then on every call does.
    reported: bool,
    /// The stack, the `printf` buffer and the heap, by `CUlimit`.
    limits: [u64; 3],
}

impl Context {
    pub fn new(device: usize, capacity: u64) -> Self {
        let memory = Memory::of_device(device, capacity);
        let peers = BTreeSet::new();
        Self { memory, retains: 0, stream: 0, failure: None, peers, reported: false, limits: DEFAULT_LIMITS }
    }

    pub fn health(&self) -> Result {
        self.failure.filter(|_| self.reported).map_or(Ok(()), Err)
    }

    /// The outcome of a call that has waited for the device.
    pub fn report(&mut self) -> Result {
        self.reported = self.failure.is_some();
        self.health()
    }

    pub fn stack_limit(&self) -> u64 {
        self.limits[STACK_SIZE]
    }
}

impl Driver {
    /// The device of this thread's context.
    pub(super) fn current(&self) -> Result<usize> {
        self.config()?;
        let device = with_stack(|stack| stack.last().copied()).ok_or(Code::INVALID_CONTEXT)?;
        if self.contexts[device].retains == 0 { Err(Code::CONTEXT_IS_DESTROYED) } else { Ok(device) }
    }

    pub(super) fn device_of(&self, context: Handle) -> Result<usize> {
        let devices = self.config()?.devices;
        context.checked_sub(FIRST_HANDLE).filter(|&device| device < devices).ok_or(Code::INVALID_CONTEXT)
    }

    /// Every thread that can be resident gets the stack. The default is part of an empty context.
    pub(super) fn set_stack(&mut self, device: usize, bytes: u64) -> Result {
        let (config, bytes) = (self.config()?, bytes.next_multiple_of(16));
        let threads = config.multiprocessors * config.threads_per_multiprocessor();
        let context = &mut self.contexts[device];
        if !context.memory.reserve(bytes.saturating_sub(DEFAULT_LIMITS[STACK_SIZE]) * threads) {
            return Err(Code::OUT_OF_MEMORY);
        }
        context.limits[STACK_SIZE] = bytes;
        Ok(())
    }

    /// What every wait ends with.
    pub(super) fn end_wait(&mut self, device: usize) -> Result {
        self.trim_pools(device);
        self.contexts[device].report()
    }

    fn destroy_context(&mut self, device: usize) {
        self.finish_device(device);
        let context = &mut self.contexts[device];
        for (address, _) in self.allocations.extract_if(.., |_, owner| *owner == device) {
            context.memory.free(address);
        }
        for (_, loaded) in self.modules.extract_if(.., |_, loaded| loaded.device == device) {
            loaded.module.unload(&mut context.memory);
        }
        (context.failure, context.reported, context.limits) = (None, false, DEFAULT_LIMITS);
        context.peers.clear();
        context.memory.reserve(0);
        self.kernels.retain(|_, kernel| self.modules.contains_key(&kernel.module));
        self.streams.retain(|_, stream| stream.device != device);
        self.captures.retain(|_, capture| self.streams.contains_key(&capture.origin));
        self.events.retain(|_, event| event.device != device);
    }
}

/// Programs call the driver from the destructors of their own thread locals, after ours may be gone.
fn with_stack<T>(use_it: impl Fn(&mut Vec<usize>) -> T) -> T {
    thread_local!(static LATE: std::cell::Cell<Option<usize>> = const { std::cell::Cell::new(None) });
    CURRENT.try_with(|stack| use_it(&mut stack.borrow_mut())).unwrap_or_else(|_| {
        let mut stack = Vec::from_iter(LATE.get());
        let result = use_it(&mut stack);
        LATE.set(stack.pop());
        result
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Code {
    call("cuDevicePrimaryCtxRetain", |d| {
        let device = d.device(device)?;
        context.set(FIRST_HANDLE + device)?;
        if d.contexts[device].retains == 0 {
            d.contexts[device].stream = d.add_stream(Stream::new(device, true));
        }
        d.contexts[device].retains += 1;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Code {
    release("cuDevicePrimaryCtxRelease", |d| {
        let device = d.device(device)?;
        d.contexts[device].retains =
            d.contexts[device].retains.checked_sub(1).ok_or(Code::INVALID_CONTEXT)?;
        if d.contexts[device].retains == 0 {
            d.destroy_context(device);
        }
        Ok(())
    })
}

/// Every context here is a primary one, which only its last release destroys.
#[unsafe(no_mangle)]
extern "C" fn cuCtxDestroy_v2(_context: Handle) -> Code {
    call("cuCtxDestroy", |_| Err(Code::INVALID_CONTEXT))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Code {
    call("cuCtxGetCurrent", |d| {
        d.config()?;
        context.set(with_stack(|stack| stack.last().map_or(0, |device| FIRST_HANDLE + device)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Code {
    call("cuCtxSetCurrent", |d| {
        d.config()?;
        let device = if context == 0 { None } else { Some(d.device_of(context)?) };
        with_stack(|stack| {
            stack.pop();
            stack.extend(device);
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Code {
    call("cuCtxPushCurrent", |d| d.device_of(context).map(|device| with_stack(|stack| stack.push(device))))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Code {
    release("cuCtxPopCurrent", |_| {
        context.set_if_wanted(FIRST_HANDLE + with_stack(Vec::pop).ok_or(Code::INVALID_CONTEXT)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<i32>) -> Code {
    call("cuCtxGetDevice", |d| device.set(d.current()? as i32))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Code {
    in_context("cuCtxSynchronize", |d, device| {
        d.forbid_captures(Code::STREAM_CAPTURE_UNSUPPORTED, |_, stream| stream.device == device)?;
        d.finish_device(device);
        d.end_wait(device)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(value: Out<u64>, limit: u32) -> Code {
    in_context("cuCtxGetLimit", |d, device| {
        value.set(*d.contexts[device].limits.get(limit as usize).ok_or(Code::UNSUPPORTED_LIMIT)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: u32, value: u64) -> Code {
    in_context("cuCtxSetLimit", |d, device| {
        valid(limit as usize != STACK_SIZE || value <= 512 << 10)?;
        d.forbid_during_capture()?;
        d.finish_device(device);
        d.contexts[device].report()?;
        if limit as usize == STACK_SIZE {
            return d.set_stack(device, value);
        }
        *d.contexts[device].limits.get_mut(limit as usize).ok_or(Code::UNSUPPORTED_LIMIT)? = value;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Code {
    in_context("cuCtxGetStreamPriorityRange", |_, _| {
        least.set_if_wanted(0);
        greatest.set_if_wanted(0);
        Ok(())
    })
}
