//! Launches that are captured once and replayed with one call.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{Arc, Mutex, TryLockError};

use warpfold_dsl::{DeviceType, Signature, for_each_arity};
use warpfold_ir::Geometry;

use crate::backend::{Memory, PassedBuffer, gpu};
use crate::device::args::Args;
use crate::device::compiled::{Launchable, Version, Words};
use crate::device::scratch::Pool;
use crate::sync::lock;
use crate::{Arg, Buffer, BufferView, BufferViewMut, Compiled, Error, ErrorKind, Grid, Pinned, Stream};

/// A sequence of launches with fixed arguments, from [`Stream::capture`]. On a GPU it is a CUDA graph,
/// which starts them all with one call of the driver.
///
/// It keeps its stream, its kernels and the memory of its buffers until it is dropped.
///
/// ```
/// # use warpfold::prelude::*;
/// let double = kernel("double", |items: SliceMut<u32>| items.update(0, |x| 2 * x));
/// let device = Device::auto()?;
/// let (double, mut items) = (device.compile(&double, &Options::new())?, device.upload(&[1])?);
/// let graph = device.stream().capture(|capture| {
///     (0..3).try_for_each(|_| capture.launch(&double, Grid::new(1, 1), (&mut items,)))
/// })?;
/// graph.launch(&mut items)?;
/// graph.launch(&mut items)?;
/// assert_eq!(items.to_vec()?, [64]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct Graph {
    stream: Stream,
    steps: Vec<Step>,
    /// Each range of memory that a replay must borrow, once, with the first step that uses it.
    needs: Vec<(PassedBuffer, usize)>,
    /// The ranges of scratch memory, which only the steps can reach.
    scratch: Vec<PassedBuffer>,
    /// Held while a replay on the host uses `scratch`. On a GPU, the stream keeps replays apart.
    replaying: Mutex<()>,
    on_gpu: Option<gpu::Graph>,
}

/// Collects the launches of a graph; see [`Stream::capture`] and [`Stream::join_capture`].
pub struct Capture {
    pub(super) stream: Stream,
    pub(super) pool: Pool,
    steps: Mutex<Vec<Step>>,
    /// Whether the graph is the application's, whose replays it answers for.
    joins: bool,
    /// It promises no more about unwinding than its graph does.
    graph: PhantomData<Graph>,
}

pub(super) struct Step {
    kernel: Launchable,
    version: Arc<Version>,
    /// All that the version takes.
    words: Vec<u64>,
    pub buffers: Vec<PassedBuffer>,
    geometry: Geometry,
    at: &'static Location<'static>,
}

impl Step {
    pub fn on_gpu(&self) -> Option<(&Arc<gpu::Kernel>, &[u64], &Geometry)> {
        Some((self.version.on_gpu()?, &self.words, &self.geometry))
    }
}

/// What a [`Capture`] has collected.
pub(super) struct Collected {
    pub stream: Stream,
    pub steps: Vec<Step>,
    /// The scratch memory.
    owned: Vec<Arc<Memory>>,
}

impl Capture {
    /// Checks a launch as [`Compiled::launch`] does, and adds it to the graph. It runs after those
    /// before it. Its version is chosen now, and compiled if need be, so a replay never compiles.
    #[track_caller]
    pub fn launch<S: Signature>(
        &mut self,
        kernel: &Compiled<S>,
        grid: Grid,
        args: impl Arg<S::Params>,
    ) -> Result<(), Error> {
        self.add(kernel, grid, args)
    }

    #[track_caller]
    pub(super) fn add<S: Signature>(
        &self,
        kernel: &Compiled<S>,
        grid: Grid,
        args: impl Arg<S::Params>,
    ) -> Result<(), Error> {
        let (kernel, mut passed, at) = (&kernel.kernel, Args::new(&self.stream, true), Location::caller());
        passed.joining = self.joins;
        let geometry = args.pass(&mut passed).and_then(|()| kernel.check(grid, &passed));
        if let Some(geometry) = geometry.map_err(|error| kernel.blame(error, at))? {
            let mut words = Words::new();
            let version = kernel.choose(&passed.words, &geometry, &mut words);
            lock(&self.steps).push(Step {
                kernel: kernel.clone(),
                version: version.map_err(|error| kernel.blame(error, at))?.clone(),
                words: words.to_vec(),
                buffers: passed.buffers.to_vec(),
                geometry,
                at,
            });
        }
        Ok(())
    }

    pub(super) fn collect(
        stream: &Stream,
        joins: bool,
        record: impl FnOnce(&mut Capture) -> Result<(), Error>,
    ) -> Result<Collected, Error> {
        let mut capture = Capture {
            stream: stream.clone(),
            pool: Pool::default(),
            steps: Mutex::default(),
            joins,
            graph: PhantomData,
        };
        record(&mut capture)?;
        if capture.joins != joins {
            let message = "its `Capture` was swapped with one for another kind of graph";
            return Err(Error::new(ErrorKind::InvalidInput, message).during("make the graph"));
        }
        // Not `stream`: the closure could have swapped in another capture.
        let Capture { stream, pool, steps, .. } = capture;
        let (steps, owned) = (std::mem::take(&mut *lock(&steps)), pool.release());
        // Its memory may have served an earlier step too, which each replay would then write over.
        if pool.bytes() > 0 {
            let error = Error::new(ErrorKind::InvalidInput, "a scratch buffer outlives its capture");
            return Err(error
                .help("use `Device::zeros` for a buffer that you keep")
                .during("make the graph"));
        }
        Ok(Collected { stream, steps, owned })
    }
}

impl Graph {
    pub(crate) fn capture(
        stream: &Stream,
        record: impl FnOnce(&mut Capture) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let Collected { stream, steps, owned } = Capture::collect(stream, false, record)?;
        let (mut needs, mut seen) = (Vec::new(), HashSet::new());
        for (index, step) in steps.iter().enumerate() {
            let used = step
                .buffers
                .iter()
                .filter(|it| it.bytes > 0 && seen.insert((it.address, it.bytes, it.writable)));
            needs.extend(used.map(|it| (it.clone(), index)));
        }
        let is_owned =
            |(need, _): &mut (PassedBuffer, usize)| owned.iter().any(|it| Arc::ptr_eq(it, &need.memory));
        let scratch = needs.extract_if(.., is_owned).map(|(need, _)| need).collect();
        let launches = steps.iter().filter_map(Step::on_gpu);
        // SAFETY: each step was checked against its kernel and this stream.
        let on_gpu = stream
            .queue()
            .filter(|_| !steps.is_empty())
            .map(|queue| unsafe { gpu::Graph::new(queue, launches) });
        let on_gpu = on_gpu.transpose().map_err(|error| error.during("make the graph"))?;
        Ok(Self { stream, steps, needs, scratch, replaying: Mutex::default(), on_gpu })
    }

    /// Runs the launches on the stream that they were captured for. Faults come back as from any launch.
    ///
    /// `buffers` borrows, for this call, all that the launches use: `&mut` what they write, and at
    /// least `&` what they read, in any order. It cannot swap in other buffers. The graph has its own
    /// [scratch memory](crate::Executor::scratch).
    #[track_caller]
    pub fn launch(&self, buffers: impl Buffers) -> Result<(), Error> {
        let (mut lent, at) = (Args::new(&self.stream, false), Location::caller());
        let refuse = |error: Error| error.during("launch the graph").at(at);
        buffers.lend(&mut lent).and_then(|()| self.check(&mut lent.buffers)).map_err(refuse)?;
        if let Some(graph) = &self.on_gpu {
            lent.buffers.extend(self.scratch.iter().cloned());
            // SAFETY: `check` found all the other memory of the steps among `lent`.
            return unsafe { graph.launch(&lent.buffers) }.map_err(refuse);
        }
        // Waiting could deadlock: a thread of rayon's may start this replay from within another.
        let replaying = self.replaying.try_lock();
        if matches!(replaying, Err(TryLockError::WouldBlock)) && !self.scratch.is_empty() {
            let message = "it has scratch memory, and another call is replaying it";
            return Err(refuse(Error::new(ErrorKind::InvalidInput, message)));
        }
        self.steps.iter().try_for_each(|Step { kernel, version, words, buffers, geometry, at }| {
            // SAFETY: the step was checked when it was captured, and `buffers` borrows its memory again,
            // but for the scratch memory, which `replaying` guards.
            unsafe { kernel.run_version(version, words, buffers, *geometry, &self.stream) }
                .map_err(|error| kernel.blame(error, at))
        })
    }

    fn check(&self, lent: &mut [PassedBuffer]) -> Result<(), Error> {
        // A model's graph has hundreds of buffers, which is too many to compare each with each.
        let owner = |buffer: &PassedBuffer| Arc::as_ptr(&buffer.memory);
        lent.sort_unstable_by_key(owner);
        let is_lent = |need: &PassedBuffer| {
            let first = lent.partition_point(|it| owner(it) < owner(need));
            lent[first..].iter().take_while(|it| owner(it) == owner(need)).any(|it| it.covers(need))
        };
        let Some((need, index)) = self.needs.iter().find(|(need, _)| !is_lent(need)) else { return Ok(()) };
        let (step, (verb, borrow)) =
            (&self.steps[*index], if need.writable { ("writes", "&mut") } else { ("reads", "&") });
        let number = step.buffers.iter().take_while(|it| it.word != need.word).count() + 1;
        let message = format!(
            "`{}`, captured at {}, {verb} its buffer {number}, which this call does not borrow with `{borrow}`",
            step.kernel.name(),
            step.at,
        );
        let help = "pass every buffer that the captured launches use";
        Err(Error::new(ErrorKind::InvalidInput, message).help(help))
    }
}

/// What [`Graph::launch`] borrows: a reference to a buffer or to pinned memory, a view, or a tuple,
/// array or `Vec` of those.
///
/// # Safety
///
/// It is not for other crates to implement. All that it lends must stay borrowed as long as `Self` may.
pub unsafe trait Buffers {
    #[doc(hidden)]
    fn lend(self, args: &mut Args<'_>) -> Result<(), Error>;
}

macro_rules! views {
    ($($ty:ty: $view:ident, $writable:literal;)*) => {$(
        // SAFETY: only an exclusive borrow is lent as writable.
        unsafe impl<T: DeviceType> Buffers for $ty {
            fn lend(self, args: &mut Args<'_>) -> Result<(), Error> {
                let view: $view<'_, T> = self.into();
                args.borrow(view.region(), $writable)
            }
        }
    )*};
}

views! {
    &Buffer<T>: BufferView, false;
    &Pinned<T>: BufferView, false;
    BufferView<'_, T>: BufferView, false;
    &mut Buffer<T>: BufferViewMut, true;
    &mut Pinned<T>: BufferViewMut, true;
    BufferViewMut<'_, T>: BufferViewMut, true;
    &mut BufferViewMut<'_, T>: BufferViewMut, true;
}

// SAFETY: each element keeps the promise.
unsafe impl<B: Buffers, const N: usize> Buffers for [B; N] {
    fn lend(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.into_iter().try_for_each(|element| element.lend(args))
    }
}

// SAFETY: each element keeps the promise.
unsafe impl<B: Buffers> Buffers for Vec<B> {
    fn lend(self, args: &mut Args<'_>) -> Result<(), Error> {
        self.into_iter().try_for_each(|element| element.lend(args))
    }
}

macro_rules! tuples {
    ($($ty:ident $value:ident,)*) => {
        // SAFETY: each field keeps the promise.
        #[allow(unused_variables, reason = "the empty tuple")]
        unsafe impl<$($ty: Buffers),*> Buffers for ($($ty,)*) {
            fn lend(self, args: &mut Args<'_>) -> Result<(), Error> {
                let ($($value,)*) = self;
                $($value.lend(args)?;)*
                Ok(())
            }
        }
    };
}
for_each_arity!(tuples);

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("stream", &self.stream).field("launches", &self.steps.len()).finish()
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let launches = lock(&self.steps).len();
        f.debug_struct("Capture").field("stream", &self.stream).field("launches", &launches).finish()
    }
}
