//! A module on a device, which was compiled or loaded from a file, and the lookup of its kernels.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{Arc, Weak};

use warpfold_dsl::internal::Root;
use warpfold_dsl::{Kernel, Kernels, Param, Signature};
use warpfold_ir::inliner::Remarks;
use warpfold_ir::{Assumptions, CheckFate, Geometry, LaunchBounds};

use super::versions::{Version, Versions};
use super::{Compiled, Launchable};
use crate::backend::{Code, DEFAULT_BLOCK};
use crate::compile::export::{self, Image, Parameter};
use crate::compile::{Inlined, Prepared};
use crate::inspect::budget;
use crate::inspect::report::{self, Target};
use crate::{Checks, Device, DeviceKind, Dumps, Error, ErrorKind, Options, Stream};

/// The kernels of a `Program` or of an exported file, as one module on one device.
///
/// ```
/// # use warpfold::prelude::*;
/// let add = kernel("add", |items: SliceMut<u32>, n: Val<u32>| items.update(0, |x| x + n));
/// let scale = kernel("scale", |items: SliceMut<u32>, n: Val<u32>| items.update(0, |x| x * n));
/// let device = Device::checker();
/// let program = device.compile_program(&Program::new().with(&add).with(&scale), &Options::new())?;
/// let mut items = device.zeros(1)?;
/// program.kernel(&add)?.launch(Grid::new(1, 1), (&mut items, 6))?;
/// program.kernel(&scale)?.launch(Grid::new(1, 1), (&mut items, 7))?;
/// assert_eq!(items.to_vec()?, [42]);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone)]
pub struct CompiledProgram(pub(super) Arc<Loaded>, pub(super) Stream);

/// It doesn't hold its device, so the device can keep it.
pub(super) struct Loaded {
    pub entries: Vec<LoadedEntry>,
    /// What further versions are built from. An exported file has none.
    inlined: Option<Inlined>,
    /// Those of the usual version.
    pub checks: Vec<CheckFate>,
    remarks: Remarks,
    dumps: Option<Dumps>,
}

pub(super) struct LoadedEntry {
    /// Identifies the kernel without keeping its recording alive.
    root: Weak<Root>,
    pub name: Arc<str>,
    parameters: Vec<Parameter>,
    pub bounds: LaunchBounds,
    pub static_shared: u32,
    /// The threads in a block of a covering grid, in every version.
    pub covering_block: u32,
    /// Whether it may ask where a slice starts, as `as_vec4` does.
    pub tests_alignment: bool,
    pub versions: Versions,
}

impl CompiledProgram {
    pub(crate) fn new(device: &Device, kernels: &impl Kernels, options: &Options) -> Result<Self, Error> {
        let target = device.gpu_backend().map_or(Target::Host(device.name()), |gpu| Target::Ptx(gpu.arch));
        report::on_request(kernels, target, options)?;
        let inlined = match device.kind() {
            DeviceKind::Checker => Inlined::new(kernels, &options.verifying_proofs(), false)?,
            kind => Inlined::new(kernels, options, kind == DeviceKind::Gpu)?,
        };
        let mut prepared = inlined.usual()?;
        if device.kind() == DeviceKind::Checker && prepared.dumps.is_some() {
            // The assertions that test the proofs are no part of the user's program.
            prepared.dumps = Inlined::new(kernels, options, false)?.usual()?.dumps;
        }
        let code = device.modules().load(device.backend(), &mut prepared, options)?;
        match &*code {
            Code::Gpu(loaded) => {
                let ask = || loaded.iter().map(|kernel| kernel.resources()).collect();
                loaded
                    .first()
                    .map_or(Ok(()), |first| budget::check_loaded(&prepared, first.image(), options, ask))?;
            }
            Code::Cpu(_) | Code::Checker(_) => budget::check_without_gpu(kernels, options)?,
        }
        // A proof may remove the only code that could tell the size of a block, so the general version is asked too.
        let is_recut = |index| covering_block(&code, index) != DEFAULT_BLOCK;
        let general = (0..kernels.roots().len()).any(is_recut).then(|| inlined.general()).transpose()?;
        let may_recut = |index: usize| {
            general.as_ref().is_some_and(|it| it.module.allows_any_block_size(&it.module.entries[index]))
        };
        let Prepared { module, checks, remarks, dumps, static_shared, parameters, .. } = prepared;
        let entries = kernels.roots().iter().zip(parameters).enumerate();
        let entries = entries.map(|(index, (root, parameters))| LoadedEntry {
            root: Arc::downgrade(root),
            name: root.name().clone(),
            bounds: module.entries[index].bounds,
            static_shared: static_shared[index],
            covering_block: if may_recut(index) { covering_block(&code, index) } else { DEFAULT_BLOCK },
            tests_alignment: inlined.tests_alignment[index],
            versions: Versions::compiled(
                Version::new(&code, index, &parameters, module.entries[index].assumptions.clone()),
                options.launch_proofs,
            ),
            parameters,
        });
        let loaded = Loaded { entries: entries.collect(), inlined: Some(inlined), checks, remarks, dumps };
        Ok(Self(Arc::new(loaded), device.stream()))
    }

    /// # Safety
    ///
    /// As for [`Device::load`].
    pub(crate) unsafe fn load(device: &Device, file: &[u8]) -> Result<Self, Error> {
        let refuse = |error: Error| error.during("load the kernels");
        let mut image = Image::from_file(file).map_err(refuse)?;
        let Some(gpu) = device.gpu_backend() else {
            let message = format!("exported kernels are PTX, which the {} cannot run", device.name());
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        let load = |image: &Image| gpu.load(image).map(|kernels| Arc::new(Code::Gpu(kernels)));
        let usual = image.usual.take();
        let checked = load(&image)?;
        let mut usual_versions: Vec<Option<Arc<Version>>> = vec![None; image.kernels.len()];
        if let Some(usual) = usual {
            let (usual_image, assumptions) = (usual.image(&image).map_err(refuse)?, usual.assumptions());
            if assumptions.iter().any(Option::is_some) {
                let code = load(&usual_image)?;
                let known = assumptions.into_iter().enumerate();
                usual_versions = known
                    .map(|(index, it)| {
                        Some(Version::new(&code, index, &image.kernels[index].parameters, it?))
                    })
                    .collect();
            }
        }
        let entries = image.kernels.into_iter().zip(usual_versions).enumerate();
        let entries = entries.map(|(index, (kernel, usual))| LoadedEntry {
            root: Weak::new(),
            name: kernel.name.as_str().into(),
            bounds: kernel.bounds(),
            static_shared: kernel.static_shared_bytes,
            covering_block: covering_block(usual.as_ref().map_or(&checked, |usual| &usual.code), index),
            tests_alignment: true,
            versions: Versions::exported(
                Version::new(&checked, index, &kernel.parameters, Assumptions::default()),
                usual,
            ),
            parameters: kernel.parameters,
        });
        let loaded = Loaded {
            entries: entries.collect(),
            inlined: None,
            checks: Vec::new(),
            remarks: Remarks::default(),
            dumps: None,
        };
        Ok(Self(Arc::new(loaded), device.stream()))
    }

    /// Compiles another version of one kernel: for a launch, or else for any.
    pub(super) fn build(
        &self,
        entry: usize,
        launch: Option<(&[u64], Geometry)>,
    ) -> Result<(Prepared, Arc<Code>), Error> {
        let inlined = self.inlined()?;
        let device = &self.stream().device;
        let max_threads = self.0.entries[entry].versions.widest.on_gpu().map(|kernel| kernel.max_threads);
        let mut prepared = inlined.alone(entry, launch, max_threads)?;
        let code = device.modules().load(device.backend(), &mut prepared, &inlined.options)?;
        Ok((prepared, code))
    }

    /// The device's own.
    pub(super) fn stream(&self) -> &Stream {
        &self.1
    }

    pub(super) fn inlined(&self) -> Result<&Inlined, Error> {
        self.0.inlined.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "an exported file holds only the compiled code")
                .help("compile the kernel for `Device::checker`, and ask that")
        })
    }

    /// The checks of one kernel, or of all. Those in functions that stay out of line count for each.
    pub(super) fn checks_of(&self, entry: Option<usize>) -> Checks {
        let Some(inlined) = &self.0.inlined else { return Checks::default() };
        let is_wanted = |check: &&CheckFate| entry.zip(check.entry).is_none_or(|(wanted, own)| wanted == own);
        Checks::new(self.0.checks.iter().filter(is_wanted), &inlined.names)
    }

    /// One of the program's kernels, ready to launch.
    #[track_caller]
    pub fn kernel<S>(&self, kernel: &Kernel<S>) -> Result<Compiled<S>, Error> {
        let wanted = Arc::as_ptr(&kernel.roots()[0]);
        let Some(entry) = self.0.entries.iter().position(|entry| entry.root.as_ptr() == wanted) else {
            let message = format!("kernel `{}` is not in this program", kernel.name());
            let help = "add it with `Program::with`";
            return Err(Error::new(ErrorKind::InvalidInput, message).help(help).at(Location::caller()));
        };
        Ok(self.entry(entry))
    }

    /// The kernel with this name and the signature `S`, such as `fn(SliceMut<f32>, Val<f32>)`.
    /// Signatures are compared by layout, so the names of structs and fields don't matter.
    #[track_caller]
    pub fn kernel_named<S: Signature<Output = ()>>(&self, name: &str) -> Result<Compiled<S>, Error> {
        let (entries, mut parts) = (&self.0.entries, Vec::new());
        S::Params::parts(&mut parts);
        let wanted = export::parameters(parts);
        let named = || entries.iter().enumerate().filter(|(_, entry)| *entry.name == *name);
        let mut fitting = named().filter(|(_, entry)| entry.parameters == wanted);
        let invalid = |message| Error::new(ErrorKind::InvalidInput, message);
        let error = match (fitting.next(), fitting.next(), named().next()) {
            (Some((entry, _)), None, _) => return Ok(self.entry(entry)),
            (Some(_), Some(_), _) => {
                invalid(format!("several kernels have the name `{name}` and this signature"))
            }
            (None, _, Some((_, entry))) => export::mismatch(name, &entry.parameters, &wanted),
            (None, _, None) => {
                let names: Vec<_> = entries.iter().map(|entry| format!("`{}`", entry.name)).collect();
                invalid(format!("there is no kernel `{name}`"))
                    .help(format_args!("the kernels are {}", names.join(", ")))
            }
        };
        Err(error.at(Location::caller()))
    }

    /// What became of each call in the source. An exported file has no remarks.
    pub fn remarks(&self) -> &Remarks {
        &self.0.remarks
    }

    /// What became of each check in the usual version of each kernel. An exported file has no record of them.
    pub fn checks(&self) -> Checks {
        self.checks_of(None)
    }

    /// The IR at each stage, if the options said to [keep it](Options::keep_ir).
    pub fn dumps(&self) -> Option<&Dumps> {
        self.0.dumps.as_ref()
    }

    pub(super) fn entry<S>(&self, entry: usize) -> Compiled<S> {
        Compiled { kernel: Launchable { program: self.clone(), entry }, signature: PhantomData }
    }
}

/// The block that suits one entry of `code` best.
fn covering_block(code: &Code, entry: usize) -> u32 {
    code.on_gpu(entry).map_or(DEFAULT_BLOCK, |kernel| kernel.covering_block)
}

impl fmt::Debug for CompiledProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.entries.iter().map(|entry| &entry.name).collect();
        f.debug_struct("CompiledProgram")
            .field("kernels", &names)
            .field("device", &self.stream().device)
            .finish()
    }
}
