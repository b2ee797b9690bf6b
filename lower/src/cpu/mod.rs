//! The CPU back end, which runs neighbouring threads, a *gang*, in the lanes of a vector.
//!
//! - `plan` finds how each value differs between lanes, where lanes part and meet, and where they
//!   may have to wait for other threads.
//! - `emit` generates a routine for each function from its plan.
//! - `run` calls the routines for a block, and resumes the lanes that wait.
//!
//! A gang of one lane is plain scalar code, which is what very large or irregular kernels get; see `width`.

mod abi;
mod emit;
mod host;
mod jit;
mod plan;
mod run;
mod width;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::targets::{FileType, TargetMachine};
use rustc_hash::FxHashMap;
use warpfold_ir::{Entry, FuncId, LaunchBounds, Op, SharedId, Verified, padded};

use self::abi::{MatrixRoutine, Point, Routine, Rows};
use self::host::Host;
use self::jit::Jit;
use self::plan::Plans;
pub use self::run::CpuWorker;
pub(crate) use self::width::MOST_VECTORISED;
pub use self::width::{CpuPart, cpu_parts};
use crate::llvm::{self, Builder, Machine};
use crate::scalar::{Dialect, Unit, is_oversized};
use crate::{LowerError, SiteTable, symbols};

/// How to compile for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CpuSettings {
    /// Whether to return the optimised LLVM IR too.
    pub keep_llvm_ir: bool,
    /// The limit that the module's depth checks enforce, which sizes the stack.
    pub recursion_limit: u32,
    /// The one block size that the code will run with, if that is known. It makes for faster code.
    pub block: Option<[u32; 3]>,
    /// Whether to run one thread at a time, even where vectors are possible; see [`cpu_parts`].
    pub scalar: bool,
}

/// What LLVM makes of a module, which is nearly all the work of a compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuObject {
    /// An object file.
    pub code: Vec<u8>,
    /// The most stack that [`CpuWorker::run_blocks`] uses, recursion included.
    pub stack_bytes: usize,
}

/// A module compiled for the host. Dropping it frees the code.
#[derive(Debug)]
pub struct CpuModule {
    /// The optimised LLVM IR, if the settings ask for it.
    pub llvm_ir: Option<String>,
    /// What [`relink_cpu`] can make the same module from, unless that made this one.
    pub object: Option<CpuObject>,
    /// The functions that were too long or too deeply nested for LLVM to optimise.
    pub unoptimised: Vec<Arc<str>>,
    /// Decodes what the kernels report. Their `launch` is always 0.
    pub sites: SiteTable,
    width: u32,
    entries: Vec<CpuEntry>,
    /// Each place where lanes may park, with the routine that resumes them.
    points: Vec<(Point, Routine)>,
    matrix_routines: Vec<([Rows; 2], MatrixRoutine)>,
    fragment_bytes: usize,
    transfer_bytes: usize,
    static_shared_bytes: usize,
    thread_stack_bytes: usize,
    stack_bytes: usize,
    _code: Jit,
}

#[derive(Debug)]
struct CpuEntry {
    name: Arc<str>,
    routine: Routine,
    params: usize,
    runs_one_gang: bool,
    is_steady: bool,
    uses_shared: bool,
    reads_atomics: bool,
    /// The length of its record, which is 0 if it never parks.
    record_lines: usize,
}

/// Compiles every entry of `module`, and the functions that they call, for this processor.
pub fn compile_cpu(module: &Verified, settings: &CpuSettings) -> Result<CpuModule, LowerError> {
    llvm::with_context(module, |context| compile(context, module, settings, &cpu_target()?, None))
}

/// As [`compile_cpu`], with none of LLVM's passes. The module's tables are made again.
///
/// # Safety
///
/// `object` is from `compile_cpu` with the same arguments, version of this crate and [`cpu_target`].
pub unsafe fn relink_cpu(
    module: &Verified,
    settings: &CpuSettings,
    object: &CpuObject,
) -> Result<CpuModule, LowerError> {
    llvm::with_context(module, |context| compile(context, module, settings, &cpu_target()?, Some(object)))
}

/// LLVM's names for the host's triple, its processor and the features of that which are used.
pub fn cpu_target() -> Result<[String; 3], LowerError> {
    // LLVM 22.1.2 selects wrong AVX-512 code for `select(c, x & constant | y, x)`. The list still says what the host
    // has, for the matrix routines.
    let without = if cfg!(target_arch = "x86_64") { ",-avx512f" } else { "" };
    let (processor, features) = (llvm::host_processor()?, TargetMachine::get_host_cpu_features());
    Ok([jit::triple().as_str().to_string_lossy().into(), processor, features.to_string() + without])
}

/// As [`compile_cpu`], for the oldest processor of the host's kind. Tests stand in for one with it.
#[doc(hidden)]
pub fn compile_baseline_cpu(module: &Verified, settings: &CpuSettings) -> Result<CpuModule, LowerError> {
    llvm::with_context(module, |context| compile(context, module, settings, &Default::default(), None))
}

impl CpuModule {
    /// The threads that run together in the lanes of a vector.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether a block of this entry could wait for another.
    pub fn may_poll(&self, entry: usize) -> bool {
        self.entries[entry].reads_atomics
    }

    /// The most stack that [`CpuWorker::run_blocks`] uses, recursion included.
    pub fn stack_bytes(&self) -> usize {
        self.stack_bytes
    }

    /// The memory that a [`CpuWorker`] takes for the local arrays of each thread of a block.
    pub fn thread_stack_bytes(&self) -> usize {
        self.thread_stack_bytes
    }
}

fn compile(
    context: &Context,
    module: &Verified,
    settings: &CpuSettings,
    [_, cpu, features]: &[String; 3],
    known: Option<&CpuObject>,
) -> Result<CpuModule, LowerError> {
    // Only the quick register allocator is linear, and it is chosen for a whole module.
    let quick = module.entries.iter().flat_map(|entry| module.reached_from(entry)).any(is_oversized);
    let level = if quick { OptimizationLevel::None } else { OptimizationLevel::Default };
    let machine = Machine::new(&jit::triple(), cpu, features, level)?;
    let b = &Builder::new(context);
    machine.adopt(&b.module);
    let (unit, host) = (Unit::new(b, module, Dialect::Host)?, Host::new(features));
    let bounds =
        |entry: &Entry| LaunchBounds { block: entry.bounds.block.or(settings.block), ..entry.bounds };
    let bounds: Vec<_> = module.entries.iter().map(bounds).collect();
    let width = if settings.scalar { 1 } else { width::width(module, &bounds, host) };
    let (layout, plans) = (
        SharedLayout::new(&unit),
        Plans::new(module, &unit.effects, &bounds, width, settings.recursion_limit),
    );
    let (unit, manifest) = emit::define(unit, host, &plans, &layout)?;

    let (mut object, mut llvm_ir) = (None, None);
    let CpuObject { code, stack_bytes } = if let Some(known) = known {
        known
    } else {
        machine.optimise(&b.module, &unit.passes(false))?;
        let output = machine.emit(&b.module, FileType::Object, settings.keep_llvm_ir)?;
        let stack_bytes = stack_bytes(&unit, &output.warnings, settings.recursion_limit)?;
        llvm_ir = output.llvm_ir;
        &*object.insert(CpuObject { code: output.code, stack_bytes })
    };
    let (code, stack_bytes) = (Jit::link(code)?, *stack_bytes);
    let routine = |id: FuncId| {
        let address = code.address(&symbols::of_function(module, id))?;
        // SAFETY: `emit` gives every function this signature.
        Ok::<_, LowerError>(unsafe { std::mem::transmute::<*const (), Routine>(address) })
    };
    let compiled = |entry: &Entry| {
        let function = &module.functions[entry.function];
        Ok(CpuEntry {
            name: function.name.clone(),
            routine: routine(entry.function)?,
            params: entry.signature.params.len(),
            uses_shared: unit
                .module
                .reachable_ops(entry)
                .any(|op| matches!(op, Op::Shared(_) | Op::DynamicShared)),
            runs_one_gang: plans.of(entry.function).runs_one_gang,
            is_steady: plans.of(entry.function).is_steady,
            reads_atomics: unit.effects.of(entry.function).reads_atomics,
            record_lines: plans.of(entry.function).parked_lines(),
        })
    };
    let resumable = |&point: &Point| Ok((point, routine(point.function)?));
    let matrix_routine = |(number, &(op, operands))| {
        let address = code.address(&emit::fragments::symbol(number))?;
        // SAFETY: `emit` gives it this signature.
        Ok((Rows::of(op, operands), unsafe { std::mem::transmute::<*const (), MatrixRoutine>(address) }))
    };
    let matrix_routines = manifest.matrix_ops.iter().enumerate().map(matrix_routine);
    Ok(CpuModule {
        width,
        entries: module.entries.iter().map(compiled).collect::<Result<_, LowerError>>()?,
        points: manifest.points.iter().map(resumable).collect::<Result<_, LowerError>>()?,
        matrix_routines: matrix_routines.collect::<Result<_, LowerError>>()?,
        fragment_bytes: manifest.fragment_bytes,
        transfer_bytes: manifest.transfer_bytes,
        static_shared_bytes: layout.dynamic,
        thread_stack_bytes: usize::try_from(plans.stack_bytes).unwrap_or(usize::MAX),
        stack_bytes,
        object,
        llvm_ir,
        unoptimised: unit.unoptimised(),
        sites: manifest.sites,
        _code: code,
    })
}

/// Where each array is in a block's shared memory. Entries share functions, and so one layout.
struct SharedLayout {
    arrays: SecondaryMap<SharedId, Option<usize>>,
    dynamic: usize,
}

impl SharedLayout {
    fn new(unit: &Unit<'_, '_>) -> Self {
        let mut layout = Self { arrays: SecondaryMap::new(), dynamic: 0 };
        for entry in &unit.module.entries {
            for array in unit.module.shared_arrays(entry) {
                if layout.arrays[array].is_none() {
                    layout.arrays[array] = Some(layout.dynamic);
                    layout.dynamic += padded(unit.module.globals.shared[array].bytes) as usize;
                }
            }
        }
        layout
    }
}

/// Adds up frames from warnings like `stack frame size (24) exceeds limit (0) in function 'f'`.
fn stack_bytes(unit: &Unit<'_, '_>, warnings: &[String], recursion_limit: u32) -> Result<usize, LowerError> {
    /// What LLVM's figure leaves out: the return address, the red zone and realignment.
    const FRAME_OVERHEAD: u64 = 256;
    /// For the scheduler, the routines of matrix operations and of the C library, and a signal handler.
    const RESERVE: u64 = 64 << 10;
    fn parse(warning: &str) -> Option<(&str, u64)> {
        let (bytes, rest) = warning.split_once("stack frame size (")?.1.split_once(')')?;
        Some((rest.split('\'').nth(1)?, bytes.parse().ok()?))
    }
    let (module, frames) =
        (unit.module, warnings.iter().filter_map(|w| parse(w)).collect::<FxHashMap<_, _>>());
    let frame = |id| frames.get(&*symbols::of_function(module, id));
    // An entry always has a frame, unless LLVM has changed its wording.
    if module.entries.iter().any(|entry| frame(entry.function).is_none()) {
        return Err(LowerError::Internal("LLVM gave no frame sizes".into()));
    }
    let bounds = module.call_graph().stack_bounds(|id| frame(id).unwrap_or(&0) + FRAME_OVERHEAD);
    let needed =
        module.entries.iter().map(|entry| bounds[entry.function].plus(RESERVE).bytes(recursion_limit));
    Ok(usize::try_from(needed.max().unwrap_or(0)).unwrap_or(usize::MAX))
}
