//! The loop that continues a text, which replays one graph for each token.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warpfold::prelude::*;
use warpfold::{Error, Graph};

use crate::checkpoint::Weight;
use crate::config::Config;
use crate::pass::{Pass, State};
use crate::weights::Weights;

pub struct Model<W: Weight> {
    pub device: Device,
    pub config: Config,
    pub weights: Weights<W>,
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
        let weights = &self.weights;
        let read_prompt = device.stream().capture(|on| match given - 1 {
            0 => Ok(()),
            rows => Pass { on, config, weights, rows }.forward(&mut state).map(drop),
        })?;
        let step = device.stream().capture(|on| Pass { on, config, weights, rows: 1 }.step(&mut state))?;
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
        graph.launch((tokens, position, caches, &self.weights.frequencies, self.weights.buffers()))
    }
}
