//! Modules and their kernels.

use std::ffi::{CStr, c_char};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::device::{Config, SHARED_PER_BLOCK};
use super::status::{Code, Result, valid};
use super::{Driver, Handle, Out, complain, in_context, release, write_text};
use crate::Module;
use crate::program::Function;

/// Each architecture with the first ISA version that knows it.
#[rustfmt::skip]
const TARGETS: [(u32, u32); 21] = [
    (50, 40), (52, 41), (53, 42), (60, 50), (61, 50), (62, 50), (70, 60), (72, 61), (75, 63), (80, 70), (86, 71),
    (87, 74), (88, 73), (89, 78), (90, 78), (100, 86), (101, 86), (103, 88), (110, 90), (120, 87), (121, 88),
];

/// The `CUjit_option`s of the two logs. The option for a log's size has the next number.
const INFO_LOG: u32 = 3;
const ERROR_LOG: u32 = 5;
const LOG_VERBOSE: u32 = 12;
const GENERATE_LINE_INFO: u32 = 13;

/// The first driver that loads a module whatever is being captured.
const LOADS_DURING_CAPTURE: u32 = 12030;

pub struct Loaded {
    pub device: usize,
    pub module: Module,
}

pub struct Kernel {
    pub module: Handle,
    pub index: usize,
    pub max_dynamic_shared: u64,
}

/// An error with the text for the JIT's log.
type Refusal = (Code, String);

impl Driver {
    pub(super) fn kernel(&self, handle: Handle) -> Result<(&Kernel, &Function)> {
        let kernel = self.kernels.get(&handle).ok_or(Code::INVALID_HANDLE)?;
        Ok((kernel, &self.modules[&kernel.module].module.functions[kernel.index]))
    }

    fn load(&mut self, config: Config, device: usize, image: &[u8]) -> std::result::Result<Handle, Refusal> {
        if image.is_empty() || image.starts_with(b"\x7fELF") {
            return Err((Code::INVALID_IMAGE, "only PTX can be loaded".into()));
        }
        if config.version < LOADS_DURING_CAPTURE {
            self.forbid_during_capture().map_err(|code| (code, String::new()))?;
        }
        let memory = &mut self.contexts[device].memory;
        let module = Module::load(&String::from_utf8_lossy(image), memory);
        let module = module.map_err(|error| (Code::INVALID_PTX, error.to_string()))?;
        if let Err(refusal) = check(config, &module) {
            module.unload(memory);
            return Err(refusal);
        }
        let handle = self.new_handle();
        self.modules.insert(handle, Loaded { device, module });
        self.probe.live.modules += 1;
        Ok(handle)
    }
}

fn check(config: Config, module: &Module) -> std::result::Result<(), Refusal> {
    let Module { version, target, .. } = module;
    let dotted = |version: u32| format!("{}.{}", version / 10, version % 10);
    let invalid = |message| Err((Code::INVALID_PTX, message));
    if *version > config.ptx_version() {
        let (given, newest) = (dotted(*version), dotted(config.ptx_version()));
        return Err((
            Code::UNSUPPORTED_PTX_VERSION,
            format!("Unsupported .version {given}; current version is '{newest}'"),
        ));
    }
    let Some(&(arch, first_version)) = TARGETS.iter().find(|known| Some(known.0) == module.arch()) else {
        return invalid(format!("Unknown target '{target}'"));
    };
    let for_suffix = match target.chars().last() {
        Some('a' | 'f') if arch < 90 => return invalid(format!("Unknown target '{target}'")),
        Some('a') => 80,
        Some('f') => 88,
        _ => 0,
    };
    if *version < first_version.max(for_suffix) {
        return invalid(format!("PTX .version {} does not support .target {target}", dotted(*version)));
    }
    let exact = !target.ends_with('a') || arch == config.arch;
    let same_family = !target.ends_with('f') || arch / 10 == config.arch / 10;
    if arch > config.arch || !exact || !same_family {
        return invalid(format!(
            "PTX with .target '{target}' cannot be compiled for architecture 'sm_{}'",
            config.arch
        ));
    }
    let max = if *version >= 81 && arch >= 70 { 32764 } else { 4096 };
    match module.functions.iter().find(|function| function.is_kernel && function.params_len() > max) {
        Some(Function { name, .. }) => {
            invalid(format!("'{name}' uses too much parameter space ({max} bytes max)"))
        }
        None => Ok(()),
    }
}

/// The verbose log, which code from the JIT's cache doesn't have.
fn frames(module: &Module) -> String {
    let properties = |function: &Function| {
        let (name, bytes) = (&function.name, function.stack_len());
        format!(
            "ptxas info    : Function properties for {name}\nptxas         .     {bytes} bytes stack frame\n"
        )
    };
    let (kernels, others): (Vec<_>, Vec<_>) =
        module.functions.iter().partition(|function| function.is_kernel);
    let others: String = others.into_iter().map(properties).collect();
    let report = |kernel: &Function| {
        let (name, target) = (&kernel.name, &module.target);
        format!(
            "ptxas info    : Compiling entry function '{name}' for '{target}'\n{}{others}",
            properties(kernel)
        )
    };
    kernels.into_iter().map(report).collect()
}

/// # Safety
/// `text` is null or a C string.
unsafe fn c_text<'a>(text: *const c_char) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    valid(!text.is_null()).map(|()| unsafe { CStr::from_ptr(text) }.to_bytes())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Code {
    in_context("cuModuleLoadData", |d, device| {
        // SAFETY: the API takes PTX as a C string, and the header of a binary image holds a zero.
        let image = unsafe { c_text(image) }?;
        module.with(|| d.load(d.config()?, device, image).map_err(|(code, log)| complain(code, log)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    count: u32,
    options: *const u32,
    values: *mut *mut u8,
) -> Code {
    in_context("cuModuleLoadDataEx", |d, device| {
        valid(count == 0 || !(options.is_null() || values.is_null()))?;
        // SAFETY: as in `cuModuleLoadData`.
        let image = unsafe { c_text(image) }?;
        // SAFETY: both arrays have `count` items.
        let value = |option| unsafe {
            (0..count as usize).find(|&i| *options.add(i) == option).map(|i| values.add(i))
        };
        // SAFETY: as above.
        let wants = |option| value(option).is_some_and(|wish| unsafe { !(*wish).is_null() });
        if wants(GENERATE_LINE_INFO) {
            d.probe.count("CU_JIT_GENERATE_LINE_INFO")?;
        }
        module.with(|| {
            let outcome = d.load(d.config()?, device, image);
            let errors = outcome.as_ref().err().map_or("", |refusal| &refusal.1);
            let is_new = d.compiled.insert(FxBuildHasher.hash_one(image));
            let info = match &outcome {
                Ok(handle) if is_new && wants(LOG_VERBOSE) => frames(&d.modules[handle].module),
                _ => String::new(),
            };
            for (option, text) in [(INFO_LOG, &*info), (ERROR_LOG, errors)] {
                // SAFETY: both arrays have `count` items, and a log's buffer has the size given with it.
                unsafe {
                    if let (Some(buffer), Some(size)) = (value(option), value(option + 1)) {
                        *size = std::ptr::without_provenance_mut(write_text(
                            text,
                            *buffer,
                            (*size).addr() as u32 as usize,
                        ));
                    }
                }
            }
            outcome.map_err(|(code, _)| code)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoad(module: Out<Handle>, path: *const c_char) -> Code {
    in_context("cuModuleLoad", |d, device| {
        // SAFETY: the API asks for a C string.
        let path = String::from_utf8_lossy(unsafe { c_text(path) }?);
        let image = std::fs::read(&*path).map_err(|_| Code::FILE_NOT_FOUND)?;
        module.with(|| d.load(d.config()?, device, &image).map_err(|(code, why)| complain(code, why)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Code {
    release("cuModuleUnload", |d| {
        let device = d.modules.get(&module).ok_or(Code::INVALID_HANDLE)?.device;
        d.forbid_during_capture()?;
        d.finish_device(device);
        d.modules.remove(&module).ok_or(Code::INVALID_HANDLE)?.module.unload(&mut d.contexts[device].memory);
        d.kernels.retain(|_, kernel| kernel.module != module);
        d.probe.live.modules -= 1;
        d.contexts[device].health()
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) -> Code {
    in_context("cuModuleGetFunction", |d, _| {
        // SAFETY: the API takes a C string.
        let name = String::from_utf8_lossy(unsafe { c_text(name) }?);
        let loaded = &d.modules.get(&module).ok_or(Code::INVALID_HANDLE)?.module;
        let index = loaded.kernel(&name).ok_or(Code::NOT_FOUND)?;
        let max_dynamic_shared =
            SHARED_PER_BLOCK.saturating_sub(loaded.functions[index].footprint.shared_len);
        let known = d.kernels.iter().find(|(_, kernel)| (kernel.module, kernel.index) == (module, index));
        let handle = known.map(|(&handle, _)| handle).unwrap_or_else(|| d.new_handle());
        d.kernels.entry(handle).or_insert(Kernel { module, index, max_dynamic_shared });
        function.set(handle)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    len: Out<u64>,
    module: Handle,
    name: *const c_char,
) -> Code {
    in_context("cuModuleGetGlobal", |d, _| {
        // SAFETY: the API takes a C string.
        let name = String::from_utf8_lossy(unsafe { c_text(name) }?);
        let variable = d
            .modules
            .get(&module)
            .ok_or(Code::INVALID_HANDLE)?
            .module
            .variable(&name)
            .ok_or(Code::NOT_FOUND)?;
        address.set_if_wanted(variable.0);
        len.set_if_wanted(variable.1);
        Ok(())
    })
}
