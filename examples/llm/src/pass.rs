//! The launches that take some tokens through the model. They are captured in a graph, which owns their scratch buffers.

use warpfold::prelude::*;
use warpfold::{Arg, Capture, Error, Executor, Signature, algorithms};

use crate::checkpoint::Weight;
use crate::config::Config;
use crate::kernels::{self, CacheArg, OUTPUTS, THREADS, TOKENS};
use crate::weights::{Layer, Weights};

type Result<T = ()> = std::result::Result<T, Error>;
/// Activations, with a row for each token of the pass.
type Rows = Buffer<f32>;

/// What the launches change.
pub struct State {
    /// The prompt, and then room for the new tokens.
    pub tokens: Buffer<u32>,
    /// Its one element is the position of the next token to go through the model.
    pub position: Buffer<u32>,
    /// Each layer's keys and values.
    pub caches: Vec<[Buffer<f32>; 2]>,
}

pub struct Pass<'a, W: Weight> {
    pub on: &'a Capture,
    pub config: &'a Config,
    pub weights: &'a Weights<W>,
    /// How many tokens it takes. It is not 0.
    pub rows: usize,
}

impl<W: Weight> Pass<'_, W> {
    /// Goes through every layer, which fills the caches.
    pub fn forward(&self, State { tokens, position, caches }: &mut State) -> Result<Rows> {
        let (config, mut x) = (self.config, self.on.scratch(self.rows * self.config.hidden_size)?);
        let table = Shaped::row_major(&self.weights.embeddings, [config.vocab_size, config.hidden_size]);
        self.run(kernels::embed, self.each_token(), (self.rows_mut(&mut x), table, &*tokens, &*position))?;
        for (layer, cache) in self.weights.layers.iter().zip(caches) {
            self.attention(&mut x, layer, cache, position)?;
            self.feed_forward(&mut x, layer)?;
        }
        Ok(x)
    }

    /// Takes one token, and appends the likeliest to follow it.
    pub fn step(&self, state: &mut State) -> Result {
        let Weights { embeddings, final_norm, head, .. } = self.weights;
        let x = self.normalise(&self.forward(state)?, final_norm)?;
        let (logits, mut best) = (self.apply(head.as_ref().unwrap_or(embeddings), &x)?, self.on.scratch(1)?);
        algorithms::arg_max(self.on, &logits)?.store(&mut best)?;
        self.run(kernels::append, Grid::new(1, 1), (&mut state.tokens, &mut state.position, &best))
    }

    fn attention(&self, x: &mut Rows, layer: &Layer<W>, cache: &mut [Rows; 2], at: &Buffer<u32>) -> Result {
        let (config, rows) = (self.config, self.rows);
        let (heads, groups, size) = (config.num_attention_heads, config.groups(), config.head_size());
        let shape = [rows, heads + 2 * groups, size];

        let mut all = self.apply(&layer.query_key_value, &self.normalise(x, &layer.attention_norm)?)?;
        let arguments =
            (Shaped::row_major(&mut all, shape), self.views(cache), &self.weights.frequencies, at);
        self.run(kernels::rotate, self.each_token(), arguments)?;

        let attend =
            self.on.device().compile_cached(size, &Options::new(), || kernels::attend(size as u32))?;
        let mut mixed = self.on.scratch(rows * heads * size)?;
        let out = Shaped::row_major(&mut mixed, [rows, heads, size]);
        let arguments = (out, Shaped::row_major(&all, shape), self.views(cache), at);
        self.on.enqueue(&attend, Grid::new((rows, heads), size), arguments)?;
        self.linear(x, &layer.output, &mixed, true)
    }

    fn feed_forward(&self, x: &mut Rows, layer: &Layer<W>) -> Result {
        let both = self.apply(&layer.gate_up, &self.normalise(x, &layer.mlp_norm)?)?;
        let mut gated = self.on.scratch(both.len() / 2)?;
        self.run(kernels::gate, self.each_token(), (self.rows_mut(&mut gated), self.rows(&both)))?;
        self.linear(x, &layer.down, &gated, true)
    }

    fn normalise(&self, x: &Rows, scales: &Buffer<W>) -> Result<Rows> {
        let mut out = self.on.scratch(x.len())?;
        let arguments = (self.rows_mut(&mut out), self.rows(x), scales, self.config.rms_norm_eps);
        self.run(kernels::normalise, self.each_token(), arguments)?;
        Ok(out)
    }

    /// `x * transpose(weights)`.
    fn apply(&self, weights: &Buffer<W>, x: &Rows) -> Result<Rows> {
        let mut out = self.on.scratch(weights.len() / (x.len() / self.rows) * self.rows)?;
        self.linear(&mut out, weights, x, false)?;
        Ok(out)
    }

    /// Stores `x * transpose(weights)` in `out`, or adds it.
    fn linear(&self, out: &mut Rows, weights: &Buffer<W>, x: &Rows, adds: bool) -> Result {
        let (outputs, inputs) = (out.len() / self.rows, x.len() / self.rows);
        let weights = Shaped::row_major(weights, [outputs, inputs]);
        if self.rows == 1 {
            return self.run(kernels::linear_row, Grid::covering(32 * outputs), (out, x, weights, adds));
        }
        let (mut rounded, mut rest) = (self.on.scratch::<W>(x.len())?, self.on.scratch(x.len())?);
        self.run(kernels::split, Grid::covering(x.len()), (&mut rounded, &mut rest, x))?;
        let blocks = (self.rows.div_ceil(TOKENS as usize), outputs.div_ceil(OUTPUTS as usize));
        let arguments = (self.rows_mut(out), [self.rows(&rounded), self.rows(&rest)], weights, adds);
        self.run(kernels::linear_tiles, Grid::new(blocks, THREADS), arguments)
    }

    /// Launches a kernel, which each call of this in the source compiles once.
    #[track_caller]
    fn run<S: Signature>(&self, kernel: fn() -> Kernel<S>, grid: Grid, args: impl Arg<S::Params>) -> Result {
        self.on.enqueue(&self.on.device().compile_cached((), &Options::new(), kernel)?, grid, args)
    }

    fn each_token(&self) -> Grid {
        Grid::new(self.rows, THREADS)
    }

    fn rows<T: DeviceType>(&self, buffer: &Buffer<T>) -> impl Arg<View<T, 2>> {
        Shaped::row_major(buffer, [self.rows, buffer.len() / self.rows])
    }

    fn rows_mut(&self, buffer: &mut Rows) -> impl Arg<ViewMut<f32, 2>> {
        let shape = [self.rows, buffer.len() / self.rows];
        Shaped::row_major(buffer, shape)
    }

    fn views(&self, [keys, values]: &mut [Buffer<f32>; 2]) -> impl Arg<kernels::Cache> {
        let (groups, size) = (self.config.groups(), self.config.head_size());
        let length = keys.len() / (groups * size);
        CacheArg {
            keys: Shaped::row_major(keys, [groups, size, length]),
            values: Shaped::row_major(values, [groups, length, size]),
        }
    }
}
