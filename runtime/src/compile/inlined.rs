//! The steps that every target and version shares: from recorded kernels to inlined IR.

use std::fmt;
use std::sync::Arc;

use warpfold_dsl::Kernels;
use warpfold_dsl::internal::link;
use warpfold_ir::analysis::CallGraph;
use warpfold_ir::inliner::Remarks;
use warpfold_ir::passes::{self, Version, Versions};
use warpfold_ir::{Assume, BASE_ALIGN, Entry, Function, Geometry, LaunchBounds, Module, Op, Verified};
use warpfold_lower::{Target, remark_on_limits};

use super::export::{self, Parameter};
use super::{Dumps, Prepared};
use crate::{Error, Options};

/// A program with no error of the user's in it, from which each version is built with no LLVM.
pub(crate) struct Inlined {
    versions: Versions,
    remarks: Remarks,
    /// The text of the recorded IR, if the options keep it.
    recorded: Option<String>,
    recursion_limit: u32,
    is_for_gpu: bool,
    /// The parameters of each entry.
    parameters: Vec<Vec<Parameter>>,
    /// What the user would call each of those.
    pub names: Vec<Vec<String>>,
    /// Whether each entry may ask where a slice starts. It is of the recorded code, so no optimisation changes it.
    pub tests_alignment: Vec<bool>,
    pub options: Options,
}

impl Inlined {
    pub fn new(kernels: &impl Kernels, options: &Options, is_for_gpu: bool) -> Result<Self, Error> {
        let roots = kernels.roots();
        let settings = options.inliner(roots, is_for_gpu)?;
        let recorded = link(roots)?;
        let text = options.keep_ir.then(|| format!("{recorded:#}"));
        let tests_alignment = tests_alignment(&recorded);
        let (versions, remarks) = passes::inline(recorded, &settings, &mut 0)?;
        Ok(Self {
            versions,
            remarks,
            recorded: text,
            recursion_limit: settings.recursion_limit,
            is_for_gpu,
            parameters: roots.iter().map(|root| export::parameters(root.unbound())).collect(),
            names: roots.iter().map(|root| root.names_of_unbound()).collect(),
            tests_alignment,
            options: options.clone(),
        })
    }

    /// Every kernel, for any launch whose slices start on multiples of [`BASE_ALIGN`].
    pub fn general(&self) -> Result<Prepared, Error> {
        self.prepare(self.versions.build(&Assume::Nothing)?, self.parameters.clone())
    }

    /// Every kernel, for ordinary launches.
    pub fn usual(&self) -> Result<Prepared, Error> {
        let assume = if self.options.launch_proofs { Assume::Usual } else { Assume::Nothing };
        self.prepare(self.versions.build(&assume)?, self.parameters.clone())
    }

    /// One kernel, for a launch that the usual version does not admit, or else for any.
    ///
    /// Unless it declares a bound of its own, it gets few enough registers for `max_threads`.
    pub fn alone(
        &self,
        entry: usize,
        launch: Option<(&[u64], Geometry)>,
        max_threads: Option<u32>,
    ) -> Result<Prepared, Error> {
        let addresses = export::addresses(&self.parameters[entry]);
        let (assume, unaligned) = match launch.filter(|_| self.options.launch_proofs) {
            Some((words, geometry)) => (
                Assume::Launch { entry, words: words.to_vec(), geometry },
                addresses.filter(|&place| !words[place].is_multiple_of(BASE_ALIGN.into())).collect(),
            ),
            None => (Assume::Nothing, addresses.collect()),
        };
        let Version { module, checks } = self.versions.build_alone(entry, &assume, unaligned)?;
        let mut only = module.entries[0].clone();
        if let Entry { bounds: bounds @ LaunchBounds { block: None, max_threads: None, .. }, .. } = &mut only
        {
            bounds.max_threads = max_threads;
        }
        let module = Verified::new(Module { entries: vec![only], ..(*module).clone() });
        let module = module.expect("a module with fewer entries still verifies");
        self.prepare(Version { module, checks }, vec![self.parameters[entry].clone()])
    }

    fn prepare(&self, version: Version, parameters: Vec<Vec<Parameter>>) -> Result<Prepared, Error> {
        let Version { module, checks } = version;
        let mut remarks = self.remarks.clone();
        remark_on_limits(&module, self.is_for_gpu, &mut remarks);
        let dump = |recorded| Dumps { recorded, inlined: format!("{:#}", *module), llvm: None };
        let static_shared = module.entries.iter().map(|entry| Target::static_shared_bytes(&module, entry));
        Ok(Prepared {
            static_shared: static_shared.collect::<Result<_, _>>()?,
            dumps: self.recorded.clone().map(dump),
            module: Arc::new(module),
            checks,
            remarks,
            parameters,
            overruled: None,
            gpu: None,
            cpu_parts: Vec::new(),
            recursion_limit: self.recursion_limit,
            contract: self.options.contract,
            approximate_division: self.options.approximate_division,
            line_info: self.options.line_info,
            libdevice: self.options.libdevice.clone(),
        })
    }
}

fn tests_alignment(module: &Module) -> Vec<bool> {
    let graph = CallGraph::new(module);
    let tests =
        |function: &Function| function.insts().any(|inst| matches!(function.op(inst), Op::IsAligned(_)));
    let reaches_test =
        |entry: &Entry| graph.reached_from(entry.function).any(|id| tests(&module.functions[id]));
    module.entries.iter().map(reaches_test).collect()
}

impl fmt::Debug for Inlined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inlined").finish_non_exhaustive()
    }
}
