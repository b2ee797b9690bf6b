//! A model's weights on the device.

use anyhow::Result;
use warpfold::prelude::*;

use crate::checkpoint::{Checkpoint, Weight};
use crate::config::Config;

pub const EMBEDDINGS: &str = "model.embed_tokens.weight";

/// Each matrix has a row for each output.
pub struct Weights<W: Weight> {
    pub embeddings: Buffer<W>,
    pub layers: Vec<Layer<W>>,
    pub final_norm: Buffer<W>,
    /// It gives the logits. Without one, the embeddings do.
    pub head: Option<Buffer<W>>,
    pub frequencies: Buffer<f32>,
}

/// Matrices that take the same input are stacked, so that one launch applies them all.
pub struct Layer<W: Weight> {
    pub attention_norm: Buffer<W>,
    pub query_key_value: Buffer<W>,
    pub output: Buffer<W>,
    pub mlp_norm: Buffer<W>,
    pub gate_up: Buffer<W>,
    pub down: Buffer<W>,
}

impl<W: Weight> Weights<W> {
    pub fn load(device: &Device, config: &Config, mut checkpoint: Checkpoint) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let [queries, keys] =
            [config.num_attention_heads, config.groups()].map(|heads| heads * config.head_size());
        let layer = |number: usize| {
            let mut stack = |parts: &[(&str, &[usize])]| {
                let named = parts
                    .iter()
                    .map(|&(name, shape)| (format!("model.layers.{number}.{name}.weight"), shape));
                checkpoint.upload(device, &Vec::from_iter(named))
            };
            Ok(Layer {
                attention_norm: stack(&[("input_layernorm", &[width])])?,
                query_key_value: stack(&[
                    ("self_attn.q_proj", &[queries, width]),
                    ("self_attn.k_proj", &[keys, width]),
                    ("self_attn.v_proj", &[keys, width]),
                ])?,
                output: stack(&[("self_attn.o_proj", &[width, queries])])?,
                mlp_norm: stack(&[("post_attention_layernorm", &[width])])?,
                gate_up: stack(&[("mlp.gate_proj", &[inner, width]), ("mlp.up_proj", &[inner, width])])?,
                down: stack(&[("mlp.down_proj", &[width, inner])])?,
            })
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?;
        let mut one = |name: &str, shape: &[usize]| checkpoint.upload(device, &[(name.into(), shape)]);
        let table = [config.vocab_size, width];
        let (embeddings, final_norm) = (one(EMBEDDINGS, &table)?, one("model.norm.weight", &[width])?);
        let head = (!config.tie_word_embeddings).then(|| one("lm_head.weight", &table)).transpose()?;
        checkpoint.close()?;
        Ok(Self { embeddings, layers, final_norm, head, frequencies: device.upload(&config.frequencies()?)? })
    }

    /// All but the frequencies.
    pub fn buffers(&self) -> Vec<&Buffer<W>> {
        let layers = self.layers.iter().flat_map(|it| {
            [&it.attention_norm, &it.query_key_value, &it.output, &it.mlp_norm, &it.gate_up, &it.down]
        });
        layers.chain([&self.embeddings, &self.final_norm]).chain(&self.head).collect()
    }
}
