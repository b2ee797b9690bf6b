//! A kernel's compiled code for each device.

use std::sync::{Mutex, MutexGuard, PoisonError};

use warpfold::{Compiled, Device, Error, Kernel, Options};

use crate::storage::{Place, Storage};

pub struct Code<S> {
    pub kernel: Kernel<S>,
    options: Options,
    /// Each device is this kernel's alone, so its faults are too.
    compiled: Mutex<Vec<(Place, Device, Compiled<S>)>>,
}

impl<S> Code<S> {
    pub fn new(kernel: Kernel<S>, options: Options) -> Self {
        Self { kernel, options, compiled: Mutex::default() }
    }

    /// It compiles at the first call for a device.
    pub fn beside(&self, storage: &impl Storage) -> Result<(Device, Compiled<S>), Error> {
        let find = |list: &[(Place, Device, Compiled<S>)]| {
            let (_, device, compiled) = list.iter().find(|(place, ..)| *place == storage.place())?;
            Some((device.clone(), compiled.clone()))
        };
        if let Some(found) = find(&self.list()) {
            return Ok(found);
        }
        // Not under the lock, which would hold up the calls for other devices.
        let device = storage.open()?;
        let compiled = device.compile(&self.kernel, &self.options)?;
        let mut list = self.list();
        Ok(find(&list).unwrap_or_else(|| {
            list.push((storage.place(), device.clone(), compiled.clone()));
            (device, compiled)
        }))
    }

    /// Returns the first fault, and leaves any others for the next call.
    pub fn sync(&self) -> Result<(), Error> {
        let devices: Vec<_> = self.list().iter().map(|(_, device, _)| device.clone()).collect();
        devices.iter().try_for_each(Device::sync)
    }

    fn list(&self) -> MutexGuard<'_, Vec<(Place, Device, Compiled<S>)>> {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
