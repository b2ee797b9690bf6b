//! The launches that take a model from one token to the next.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warpfold::prelude::*;
use warpfold::{Arg, Capture, Error, Executor, Graph, Signature, algorithms};

use crate::checkpoint::Weight;
use crate::config::Config;
use crate::kernels::{self, CacheArg, OUTPUTS, THREADS, TOKENS};
use crate::weights::Weights;

pub struct Model<W: Weight> {
    pub device: Device,
    pub config: Config,
    pub weights: Weights<W>,
    pub frequencies: Buffer<f32>,
}

/// What the launches change.
struct State {
    /// The prompt, and then room for the new tokens.
    tokens: Buffer<u32>,
    /// Its one element is the position of the next token to go through the model.
    position: Buffer<u32>,
    /// Each layer's keys and values.
    caches: Vec<[Buffer<f32>; 2]>,
}

/// How long each part of [`generate`](crate::Llama::generate) took.
#[derive(Clone, Copy)]
pub struct Times {
    pub compile: Duration,
    /// Up to the first new token.
    pub prompt: Duration,
    /// From there to the last.
    pub decode: Duration,
}

impl<W: Weight> Model<W> {
    pub fn generate(
        &self,
        prompt: &[u32],
        count: usize,
        mut emit: impl FnMut(u32) -> Result<bool>,
    ) -> Result<Times> {
        let (device, config, length) = (&self.device, &self.config, prompt.len().saturating_add(count));
        let (given, most) = (prompt.len(), config.context());
        ensure!(given > 0, "the prompt is empty");
        ensure!(
            given < most,
            "the prompt is too long: it has {given} tokens, and the model's context is {most}"
        );
        ensure!(
            length <= most,
            "{given} tokens of prompt and {count} new ones are too long for the context of {most}"
        );
        if let Some(token) = prompt.iter().find(|&&token| token as usize >= config.vocab_size) {
            anyhow::bail!("the prompt has token {token}, but `vocab_size` is {}", config.vocab_size);
        }

        let cache = || device.zeros(config.groups() * config.head_size() * length);
        let caches = self.weights.layers.iter().map(|_| Ok([cache()?, cache()?])).collect::<Result<_>>()?;
        let mut state = State { tokens: device.zeros(length)?, position: device.zeros(1)?, caches };
        state.tokens.slice_mut(..given)?.copy_from(prompt)?;

        // Capturing compiles each kernel. The prompt's last token is left to the graph that picks a new one.
        let start = Instant::now();
        let read_prompt = device.stream().capture(|on| self.forward(on, &mut state, given - 1).map(drop))?;
        let step = device.stream().capture(|on| {
            let x = self.forward(on, &mut state, 1)?;
            self.pick(on, &mut state, &x)
        })?;
        let mut times = Times { compile: start.elapsed(), prompt: Duration::ZERO, decode: Duration::ZERO };

        let start = Instant::now();
        self.replay(&read_prompt, &mut state)?;
        drop(read_prompt);
        state.position.copy_from(&[given as u32 - 1])?;
        for position in given..length {
            self.replay(&step, &mut state)?;
            let token = state.tokens.slice(position..=position)?.to_vec()?[0];
            if position == given {
                times.prompt = start.elapsed();
            }
            times.decode = start.elapsed() - times.prompt;
            if !emit(token)? {
                break;
            }
        }
        Ok(times)
    }

    /// A replay borrows what its launches use, so nothing else can change those buffers meanwhile.
    fn replay(&self, graph: &Graph, State { tokens, position, caches }: &mut State) -> Result<(), Error> {
        let caches = Vec::from_iter(caches.iter_mut().flatten());
        graph.launch((tokens, position, caches, &self.frequencies, self.weights.buffers()))
    }

    /// Takes `rows` tokens through every layer, which fills the caches, and gives their activations.
    fn forward(&self, on: &Capture, state: &mut State, rows: usize) -> Result<Buffer<f32>, Error> {
        let (config, position, length) = (&self.config, &state.position, state.tokens.len());
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let (heads, groups, size) = (config.num_attention_heads, config.groups(), config.head_size());
        let (each_token, all_heads) = (Grid::new(rows, THREADS), [rows, heads + 2 * groups, size]);

        let mut x = on.scratch(rows * width)?;
        let table = matrix(&self.weights.embeddings, [config.vocab_size, width]);
        run(on, kernels::embed, each_token, (matrix(&mut x, [rows, width]), table, &state.tokens, position))?;
        for (layer, cache) in self.weights.layers.iter().zip(&mut state.caches) {
            let mut projected = on.scratch(all_heads.iter().product())?;
            linear(
                on,
                &mut projected,
                &self.normalise(on, &x, &layer.attention_norm)?,
                &layer.query_key_value,
                rows,
                false,
            )?;
            let arguments = (
                Shaped::row_major(&mut projected, all_heads),
                views(cache, groups, size, length),
                &self.frequencies,
                position,
            );
            run(on, kernels::rotate, each_token, arguments)?;

            let mut mixed = on.scratch(rows * heads * size)?;
            let attend =
                on.device().compile_cached(size, &Options::new(), || kernels::attend(size as u32))?;
            let (out, projected) = (
                Shaped::row_major(&mut mixed, [rows, heads, size]),
                Shaped::row_major(&projected, all_heads),
            );
            on.enqueue(
                &attend,
                Grid::new((rows, heads), size),
                (out, projected, views(cache, groups, size, length), position),
            )?;
            linear(on, &mut x, &mixed, &layer.output, rows, true)?;

            let (mut both, mut gated) = (on.scratch(rows * 2 * inner)?, on.scratch(rows * inner)?);
            linear(on, &mut both, &self.normalise(on, &x, &layer.mlp_norm)?, &layer.gate_up, rows, false)?;
            run(
                on,
                kernels::gate,
                each_token,
                (matrix(&mut gated, [rows, inner]), matrix(&both, [rows, 2 * inner])),
            )?;
            linear(on, &mut x, &gated, &layer.down, rows, true)?;
        }
        Ok(x)
    }

    /// Appends the likeliest token to follow the one whose activations are `x`.
    fn pick(&self, on: &Capture, state: &mut State, x: &Buffer<f32>) -> Result<(), Error> {
        let Weights { embeddings, final_norm, head, .. } = &self.weights;
        let (mut logits, mut best) = (on.scratch(self.config.vocab_size)?, on.scratch(1)?);
        linear(
            on,
            &mut logits,
            &self.normalise(on, x, final_norm)?,
            head.as_ref().unwrap_or(embeddings),
            1,
            false,
        )?;
        algorithms::arg_max(on, &logits)?.store(&mut best)?;
        run(on, kernels::append, Grid::new(1, 1), (&mut state.tokens, &mut state.position, &best))
    }

    fn normalise(&self, on: &Capture, x: &Buffer<f32>, scales: &Buffer<W>) -> Result<Buffer<f32>, Error> {
        let (mut out, shape) = (on.scratch(x.len())?, [x.len() / scales.len(), scales.len()]);
        let arguments = (matrix(&mut out, shape), matrix(x, shape), scales, self.config.rms_norm_eps);
        run(on, kernels::normalise, Grid::new(shape[0], THREADS), arguments)?;
        Ok(out)
    }
}

fn matrix<B>(buffer: B, shape: [usize; 2]) -> Shaped<B, 2, RowMajor> {
    Shaped::row_major(buffer, shape)
}

fn views(
    [keys, values]: &mut [Buffer<f32>; 2],
    groups: usize,
    size: usize,
    length: usize,
) -> impl Arg<kernels::Cache> {
    CacheArg {
        keys: Shaped::row_major(keys, [groups, size, length]),
        values: Shaped::row_major(values, [groups, length, size]),
    }
}

/// `out = x * transpose(weights)`, or `out += ..` if it `adds`.
fn linear<W: Weight>(
    on: &Capture,
    out: &mut Buffer<f32>,
    x: &Buffer<f32>,
    weights: &Buffer<W>,
    rows: usize,
    adds: bool,
) -> Result<(), Error> {
    if rows == 0 {
        return Ok(());
    }
    let (outputs, inputs) = (out.len() / rows, x.len() / rows);
    let weights = matrix(weights, [outputs, inputs]);
    if rows == 1 {
        return run(on, kernels::linear_row, Grid::covering(32 * outputs), (out, x, weights, adds));
    }
    let (mut rounded, mut rest) = (on.scratch::<W>(x.len())?, on.scratch(x.len())?);
    run(on, kernels::split, Grid::covering(x.len()), (&mut rounded, &mut rest, x))?;
    let grid = Grid::new((rows.div_ceil(TOKENS as usize), outputs.div_ceil(OUTPUTS as usize)), THREADS);
    let x = [&rounded, &rest].map(|part| matrix(part, [rows, inputs]));
    run(on, kernels::linear_tiles, grid, (matrix(out, [rows, outputs]), x, weights, adds))
}

/// Launches a kernel, which each call of this in the source compiles once.
#[track_caller]
fn run<S: Signature>(
    on: &Capture,
    kernel: fn() -> Kernel<S>,
    grid: Grid,
    arguments: impl Arg<S::Params>,
) -> Result<(), Error> {
    on.enqueue(&on.device().compile_cached((), &Options::new(), kernel)?, grid, arguments)
}
