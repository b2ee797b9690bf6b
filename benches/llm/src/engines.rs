//! The two engines, each as a function that continues a prompt greedily.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use candle_core::{DType, Tensor};
use candle_transformers::models::llama::{Cache, Llama, LlamaConfig};
use serde::{Deserialize, Serialize};

/// One continued prompt. Times are in seconds.
#[derive(Default, Serialize, Deserialize)]
pub struct Text {
    pub tokens: Vec<u32>,
    /// For each token, the runner-up and how much lower its logit was. Only candle gives these.
    pub runners_up: Vec<(u32, f32)>,
    pub compile: f64,
    /// Up to the first new token.
    pub prompt: f64,
    pub decode: f64,
}

pub type Engine = Box<dyn Fn(&[u32], usize) -> Result<Text>>;

pub fn warpfold(folder: &Path) -> Result<Engine> {
    let model = llm::Llama::load(&warpfold::Device::cpu(), &llm::Config::read(folder)?, folder)?;
    Ok(Box::new(move |prompt, count| {
        let mut tokens = Vec::new();
        let times = model.generate(prompt, count, |token| {
            tokens.push(token);
            Ok(true)
        })?;
        let [compile, prompt, decode] =
            [times.compile, times.prompt, times.decode].map(|it| it.as_secs_f64());
        Ok(Text { tokens, compile, prompt, decode, ..Text::default() })
    }))
}

/// candle's own Llama in `f32`, with its key-value cache.
pub fn candle(folder: &Path) -> Result<Engine> {
    let config: LlamaConfig = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
    let (config, device) = (config.into_config(false), candle_core::Device::Cpu);
    let files = [folder.join("model.safetensors")];
    // SAFETY: nothing writes to the model's file while the benchmark runs.
    let weights = unsafe { candle_nn::VarBuilder::from_mmaped_safetensors(&files, DType::F32, &device) }?;
    let model = Llama::load(weights, &config)?;
    Ok(Box::new(move |prompt, count| {
        let mut cache = Cache::new(true, DType::F32, &config, &device)?;
        let (mut text, mut input, mut position) = (Text::default(), prompt.to_vec(), 0);
        for step in 0..count {
            let start = Instant::now();
            let logits =
                model.forward(&Tensor::new(&*input, &device)?.unsqueeze(0)?, position, &mut cache)?;
            let logits = logits.squeeze(0)?;
            let token: u32 = logits.argmax(0)?.to_scalar()?;
            *(if step == 0 { &mut text.prompt } else { &mut text.decode }) += start.elapsed().as_secs_f64();

            let logits: Vec<f32> = logits.to_vec1()?;
            let gaps = (0..).zip(&logits).map(|(other, logit)| (other, logits[token as usize] - logit));
            text.runners_up.extend(gaps.filter(|gap| gap.0 != token).min_by(|a, b| a.1.total_cmp(&b.1)));
            text.tokens.push(token);
            (position, input) = (position + input.len(), vec![token]);
        }
        Ok(text)
    }))
}
