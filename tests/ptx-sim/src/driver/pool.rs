//! Memory pools. A pool holds on to freed memory until a wait, and past it up to its release threshold.

use std::collections::BTreeSet;

use super::status::{Code, Result, valid};
use super::{Driver, Handle, Out, call, complain, release};

const RELEASE_THRESHOLD: u32 = 4;
const PINNED: u32 = 1;
const ON_DEVICE: u32 = 1;
const NO_ACCESS: u32 = 0;
const READ_WRITE: u32 = 3;

#[derive(Default)]
pub struct Pool {
    pub device: usize,
    /// The other devices that may reach its memory.
    pub peers: BTreeSet<usize>,
    threshold: u64,
    used: u64,
    /// What it has taken from the device, in use or not.
    held: u64,
}

impl Pool {
    pub fn new(device: usize) -> Self {
        Self { device, ..Self::default() }
    }

    /// Says whether it had to ask the device for more.
    pub fn take(&mut self, len: u64) -> bool {
        self.used += len;
        let grows = self.used > self.held;
        self.held = self.held.max(self.used);
        grows
    }

    pub fn give_back(&mut self, len: u64) {
        self.used -= len;
    }

    pub fn spare(&self) -> u64 {
        self.held - self.used
    }
}

impl Driver {
    /// A device's default pool has its ordinal, plus one, as its handle.
    pub(super) fn default_pool(device: usize) -> Handle {
        device + 1
    }

    pub(super) fn pool(&mut self, pool: Handle) -> Result<&mut Pool> {
        self.pools.get_mut(&pool).ok_or(Code::INVALID_VALUE)
    }

    /// The threshold counts the memory that is in use too.
    pub(super) fn trim_pools(&mut self, device: usize) {
        for pool in self.pools.values_mut().filter(|pool| pool.device == device) {
            pool.held = pool.held.min(pool.threshold).max(pool.used);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: i32) -> Code {
    call("cuDeviceGetDefaultMemPool", |d| pool.set(Driver::default_pool(d.device(device)?)))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolCreate(pool: Out<Handle>, properties: Option<&[u32; 22]>) -> Code {
    call("cuMemPoolCreate", |d| {
        let Some(&[PINNED, 0, ON_DEVICE, device, ref rest @ ..]) = properties else {
            return Err(Code::INVALID_VALUE);
        };
        valid(*rest == [0; 18])?;
        let device = d.device(device as i32)?;
        if !d.config()?.pools {
            return Err(Code::NOT_SUPPORTED);
        }
        pool.with(|| {
            let handle = d.new_handle();
            d.pools.insert(handle, Pool::new(device));
            d.probe.live.pools += 1;
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolDestroy(pool: Handle) -> Code {
    release("cuMemPoolDestroy", |d| {
        valid(pool != Driver::default_pool(d.pool(pool)?.device))?;
        d.pools.remove(&pool);
        d.probe.live.pools -= 1;
        Ok(())
    })
}

fn threshold(driver: &mut Driver, pool: Handle, attribute: u32) -> Result<&mut u64> {
    driver.forbid_during_capture()?;
    match attribute {
        RELEASE_THRESHOLD => Ok(&mut driver.pool(pool)?.threshold),
        _ => Err(complain(Code::INVALID_VALUE, format!("pool attribute {attribute} is not simulated"))),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: Option<&u64>) -> Code {
    call("cuMemPoolSetAttribute", |d| {
        *threshold(d, pool, attribute)? = *value.ok_or(Code::INVALID_VALUE)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) -> Code {
    call("cuMemPoolGetAttribute", |d| value.set(*threshold(d, pool, attribute)?))
}

/// It takes one descriptor at a time.
#[unsafe(no_mangle)]
extern "C" fn cuMemPoolSetAccess(pool: Handle, access: Option<&[u32; 3]>, count: usize) -> Code {
    call("cuMemPoolSetAccess", |d| {
        let (Some(&[ON_DEVICE, peer, flags @ (NO_ACCESS | READ_WRITE)]), 1) = (access, count) else {
            return Err(Code::INVALID_VALUE);
        };
        let (peer, owner) = (d.device(peer as i32)?, d.pool(pool)?.device);
        if !d.can_access(peer, owner)? {
            return Err(Code::INVALID_DEVICE);
        }
        let peers = &mut d.pool(pool)?.peers;
        _ = if flags == READ_WRITE { peers.insert(peer) } else { peers.remove(&peer) };
        Ok(())
    })
}
