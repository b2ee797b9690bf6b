//! A Llama-family language model whose arithmetic is all safe warpfold kernels.
//!
//! Read `kernels.rs`, `pass.rs` and `model.rs`, in that order. The rest reads the model's files.

#![forbid(unsafe_code)]

mod checkpoint;
mod config;
pub mod hub;
mod kernels;
mod model;
mod pass;
pub mod text;
mod weights;

use std::path::Path;

use anyhow::Result;
use safetensors::Dtype;
use warpfold::prelude::*;

use checkpoint::{Checkpoint, Weight};
pub use config::Config;
use model::Model;
pub use model::Times;
use weights::{EMBEDDINGS, Weights};

/// A model on a device.
pub struct Llama(Typed);

enum Typed {
    Bf16(Model<bf16>),
    F16(Model<f16>),
}

impl Llama {
    pub fn load(device: &Device, config: &Config, folder: &Path) -> Result<Self> {
        fn load<W: Weight>(device: &Device, config: &Config, checkpoint: Checkpoint) -> Result<Model<W>> {
            let weights = Weights::load(device, config, checkpoint)?;
            Ok(Model { device: device.clone(), config: config.clone(), weights })
        }
        let checkpoint = Checkpoint::open(folder)?;
        let dtype = checkpoint.dtype(EMBEDDINGS)?;
        if dtype == Dtype::F32 {
            eprintln!("the weights are f32, and are rounded to f16");
        }
        Ok(Self(match dtype {
            Dtype::BF16 => Typed::Bf16(load(device, config, checkpoint)?),
            _ => Typed::F16(load(device, config, checkpoint)?),
        }))
    }

    /// Continues `prompt` greedily, by at most `count` tokens. `emit` gets each, and says whether to go on.
    pub fn generate(
        &self,
        prompt: &[u32],
        count: usize,
        emit: impl FnMut(u32) -> Result<bool>,
    ) -> Result<Times> {
        match &self.0 {
            Typed::Bf16(model) => model.generate(prompt, count, emit),
            Typed::F16(model) => model.generate(prompt, count, emit),
        }
    }
}

fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}
