//! Allocation, copies and fills.

use std::alloc::{Layout, alloc, dealloc};

use super::peer::Link;
use super::queue::{Place, Work};
use super::status::{Code, Result, valid};
use super::{Driver, Handle, Out, complain, in_context, release};
use crate::memory::{GARBAGE, Memory};

const PAGE: usize = 4096;

/// Host memory that every device has mapped.
pub struct Pinned(Layout);

impl Driver {
    /// The device or pinned memory at `address`, if the range lies within one allocation.
    pub(super) fn bytes(&mut self, address: u64, len: u64) -> Result<&mut [u8]> {
        let context = self.contexts.get_mut(Memory::owner(address).unwrap_or(0));
        context.and_then(|context| context.memory.bytes(address, len)).ok_or(Code::INVALID_VALUE)
    }

    fn allocate(&mut self, device: usize, len: u64) -> Result<u64> {
        if len > self.contexts[device].memory.available() {
            // Queued frees may make room.
            self.finish_device(device);
        }
        let address = self.contexts[device].memory.allocate(len).ok_or(Code::OUT_OF_MEMORY)?;
        self.allocations.insert(address, device);
        self.probe.live.allocations += 1;
        Ok(address)
    }

    fn allocate_from(&mut self, pool: Handle, len: u64, stream: Handle) -> Result<u64> {
        if self.capture_of(self.stream(stream)?).is_some() {
            return Err(complain(Code::NOT_SUPPORTED, "allocations inside a graph are not simulated"));
        }
        self.forbid_during_capture()?;
        if len == 0 {
            return Ok(0);
        }
        let device = self.pool(pool)?.device;
        let address = self.allocate(device, len)?;
        self.probe.traffic.pool_growths += u64::from(self.pool(pool)?.take(len));
        self.pooled.insert(address, (pool, len));
        Ok(address)
    }

    pub(super) fn free(&mut self, device: usize, address: u64) {
        self.contexts[device].memory.free(address);
        // A pool may be destroyed before its frees have run.
        if let Some((pool, len)) = self.pooled.remove(&address)
            && let Ok(pool) = self.pool(pool)
        {
            pool.give_back(len);
        }
    }

    /// Takes an allocation from the program, and gives its device.
    fn reclaim(&mut self, address: u64) -> Result<usize> {
        let device = self.allocations.remove(&address).ok_or(Code::INVALID_VALUE)?;
        self.probe.live.allocations -= 1;
        Ok(device)
    }

    fn host_place(&mut self, pointer: *const u8) -> Place {
        let address = pointer.expose_provenance();
        if self.bytes(address as u64, 1).is_ok() {
            Place::Known(address as u64)
        } else {
            Place::Pageable(address)
        }
    }
}

/// One end of a copy.
enum End {
    Device(u64),
    Host(*const u8),
}

/// A copy on `stream`, or a synchronous one.
///
/// # Safety
/// A host end is valid for `len` bytes for as long as the API requires.
unsafe fn copy(name: &'static str, to: End, from: End, len: u64, stream: Option<Handle>) -> Code {
    in_context(name, |d, _| {
        let waits = stream.is_none() && !matches!((&to, &from), (End::Device(_), End::Device(_)));
        let stream = d.stream(stream.unwrap_or(0))?;
        if len == 0 {
            return Ok(());
        }
        let mut place = |end| {
            let place = match end {
                End::Device(address) => Place::Known(address),
                End::Host(pointer) => d.host_place(pointer),
            };
            match place {
                Place::Known(address) => d.bytes(address, len).map(|_| place),
                Place::Pageable(address) => valid(address != 0).map(|()| place),
            }
        };
        let (to, from) = (place(to)?, place(from)?);
        if let (Place::Known(to), Place::Known(from)) = (to, from)
            && Memory::owner(to).zip(Memory::owner(from)).is_some_and(|(to, from)| to != from)
        {
            let device = d.streams[&stream].device;
            if !(d.reaches(device, to) && d.reaches(device, from)) {
                d.probe.traffic.staged_copies += 1;
            } else if d.config()?.link == Link::Broken {
                return Ok(());
            }
        }
        let capturing = d.capture_of(stream).is_some();
        if let (Place::Known(to), Place::Pageable(from), false) = (to, from, capturing) {
            // Pageable memory is staged before the call returns, but may reach the device later.
            // SAFETY: the caller's promise.
            let bytes =
                unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(from), len as usize) };
            return d.enqueue(stream, Work::Upload { to, bytes: bytes.to_vec() });
        }
        d.enqueue(stream, Work::Copy { to, from, len })?;
        if waits || (matches!(to, Place::Pageable(_)) && !capturing) {
            d.synchronize(stream)?;
        }
        Ok(())
    })
}

macro_rules! copies {
    ($($name:ident($to:ident: $to_ty:ty, $from:ident: $from_ty:ty $(, $stream:ident)?);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(to: $to_ty, from: $from_ty, len: u64 $(, $stream: Handle)?) -> Code {
            let (name, stream) = (stringify!($name).trim_end_matches("_v2"), None$(.or(Some($stream)))?);
            // SAFETY: the API makes the same demand of our caller.
            unsafe { copy(name, End::$to(to), End::$from(from), len, stream) }
        }
    )*};
}

copies! {
    cuMemcpyHtoD_v2(Device: u64, Host: *const u8);
    cuMemcpyDtoH_v2(Host: *mut u8, Device: u64);
    cuMemcpyDtoD_v2(Device: u64, Device: u64);
    cuMemcpyHtoDAsync_v2(Device: u64, Host: *const u8, stream);
    cuMemcpyDtoHAsync_v2(Host: *mut u8, Device: u64, stream);
    cuMemcpyDtoDAsync_v2(Device: u64, Device: u64, stream);
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeerAsync(to: u64, _: Handle, from: u64, _: Handle, len: u64, stream: Handle) -> Code {
    // SAFETY: neither end is on the host.
    unsafe { copy("cuMemcpyPeerAsync", End::Device(to), End::Device(from), len, Some(stream)) }
}

fn fill(name: &'static str, to: u64, pattern: &[u8], count: u64, stream: Handle) -> Code {
    in_context(name, |d, _| {
        let (stream, len) = (d.stream(stream)?, count.saturating_mul(pattern.len() as u64));
        if len == 0 {
            return Ok(());
        }
        valid(to.is_multiple_of(pattern.len() as u64))?;
        d.bytes(to, len)?;
        d.enqueue(stream, Work::Fill { to, pattern: pattern.to_vec(), len })
    })
}

macro_rules! fills {
    ($($ty:ty: $name:ident, $on_stream:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(to: u64, value: $ty, count: u64) -> Code {
            fill(stringify!($name).trim_end_matches("_v2"), to, &value.to_le_bytes(), count, 0)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $on_stream(to: u64, value: $ty, count: u64, stream: Handle) -> Code {
            fill(stringify!($on_stream), to, &value.to_le_bytes(), count, stream)
        }
    )*};
}

fills! {
    u8: cuMemsetD8_v2, cuMemsetD8Async;
    u16: cuMemsetD16_v2, cuMemsetD16Async;
    u32: cuMemsetD32_v2, cuMemsetD32Async;
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) -> Code {
    in_context("cuMemGetInfo", |d, device| {
        let spare = d.pools.values().filter(|pool| pool.device == device).map(|pool| pool.spare()).sum();
        free.set_if_wanted(d.contexts[device].memory.available().saturating_sub(spare));
        total.set_if_wanted(d.config()?.memory);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<u64>, len: u64) -> Code {
    in_context("cuMemAlloc", |d, device| {
        valid(len > 0)?;
        d.forbid_during_capture()?;
        address.with(|| d.allocate(device, len))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(address: Out<u64>, len: u64, stream: Handle) -> Code {
    in_context("cuMemAllocAsync", |d, _| {
        let pool = Driver::default_pool(d.streams[&d.stream(stream)?].device);
        address.with(|| d.allocate_from(pool, len, stream))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocFromPoolAsync(address: Out<u64>, len: u64, pool: Handle, stream: Handle) -> Code {
    in_context("cuMemAllocFromPoolAsync", |d, _| address.with(|| d.allocate_from(pool, len, stream)))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Code {
    release("cuMemFree", |d| {
        d.current()?;
        d.forbid_during_capture()?;
        if address == 0 {
            return Ok(());
        }
        let device = d.reclaim(address)?;
        d.finish_device(device);
        d.free(device, address);
        d.contexts[device].report()
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Code {
    release("cuMemFreeAsync", |d| {
        let stream = d.stream(stream)?;
        if address == 0 {
            return Ok(());
        }
        // A graph may free only what a graph allocated.
        valid(d.capture_of(stream).is_none())?;
        d.forbid_during_capture()?;
        let device = d.reclaim(address)?;
        d.enqueue(stream, Work::Free { device, address })?;
        d.contexts[device].health()
    })
}

fn pin(name: &'static str, pointer: Out<u64>, len: usize, flags: u32) -> Code {
    in_context(name, |d, _| {
        valid(flags < 8)?;
        d.forbid_during_capture()?;
        pointer.with(|| {
            if len == 0 {
                return Ok(0);
            }
            let layout = Layout::from_size_align(len, PAGE)
                .ok()
                .filter(|_| d.config.is_some_and(|c| len as u64 <= c.memory));
            let layout = layout.ok_or(Code::OUT_OF_MEMORY)?;
            // SAFETY: the size is not zero.
            let start = std::ptr::NonNull::new(unsafe { alloc(layout) }).ok_or(Code::OUT_OF_MEMORY)?;
            let address = start.as_ptr().expose_provenance() as u64;
            // SAFETY: the block has `len` bytes, and `cuMemFreeHost` unmaps it before freeing it.
            unsafe {
                start.write_bytes(GARBAGE, len);
                d.contexts.iter_mut().for_each(|context| context.memory.map_host(address, len as u64));
            }
            d.pinned.insert(address, Pinned(layout));
            d.probe.live.pinned += 1;
            Ok(address)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(pointer: Out<u64>, len: usize, flags: u32) -> Code {
    pin("cuMemHostAlloc", pointer, len, flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(pointer: Out<u64>, len: usize) -> Code {
    pin("cuMemAllocHost", pointer, len, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(address: Out<u64>, pointer: u64, flags: u32) -> Code {
    in_context("cuMemHostGetDevicePointer", |d, _| {
        valid(flags == 0 && Memory::owner(pointer).is_none())?;
        d.bytes(pointer, 1).and_then(|_| address.set(pointer))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(pointer: *mut u8) -> Code {
    release("cuMemFreeHost", |d| {
        d.forbid_during_capture()?;
        if pointer.is_null() {
            return Ok(());
        }
        let Pinned(layout) = d.pinned.remove(&(pointer.addr() as u64)).ok_or(Code::INVALID_VALUE)?;
        (0..d.contexts.len()).for_each(|device| d.finish_device(device));
        d.contexts.iter_mut().for_each(|context| context.memory.unmap_host(pointer.addr() as u64));
        // SAFETY: `pin` allocated it with this layout, and no device can reach it any more.
        unsafe { dealloc(pointer, layout) };
        d.probe.live.pinned -= 1;
        Ok(())
    })
}
