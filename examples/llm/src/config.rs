//! A model's `config.json`.

use std::f32::consts::TAU;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

/// An optional file, which has the last word on the tokens that end a text.
pub const GENERATION: &str = "generation_config.json";

/// The sizes and constants of a model, under the names that the file gives them.
#[derive(Clone, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    sliding_window: Option<usize>,
    pub rms_norm_eps: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    /// One token, a list of them, or none.
    #[serde(default)]
    eos_token_id: Value,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Later files have this in place of those two.
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let blame = |name| move || format!("cannot use {}", folder.join(name).display());
        let read = |name| anyhow::Ok(crate::read_text(&folder.join(name))?.parse::<Value>()?);
        let mut config = read("config.json").and_then(Self::parse).with_context(blame("config.json"))?;
        if folder.join(GENERATION).exists() {
            let ends = read(GENERATION).with_context(blame(GENERATION))?["eos_token_id"].clone();
            config.eos_token_id = if ends.is_null() { config.eos_token_id } else { ends };
        }
        Ok(config)
    }

    fn parse(json: Value) -> Result<Self> {
        let kind = &json["model_type"];
        ensure!(
            kind == "llama" || kind == "mistral",
            "the architecture {kind} is not supported: use llama or mistral"
        );
        let only = [
            ("hidden_act", Value::from("silu")),
            ("attention_bias", false.into()),
            ("mlp_bias", false.into()),
        ];
        for (name, supported) in only {
            ensure!(
                json[name].is_null() || json[name] == supported,
                "`{name}`: {} is not supported",
                json[name]
            );
        }
        for part in [&json["partial_rotary_factor"], &json["rope_parameters"]["partial_rotary_factor"]] {
            ensure!(part.is_null() || part == 1.0, "`partial_rotary_factor`: {part} is not supported");
        }
        ensure!(json["quantization_config"].is_null(), "quantised models are not supported");
        for name in
            ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"]
        {
            let is_size = json[name].as_u64().is_some_and(|size| (1..1 << 24).contains(&size));
            ensure!(is_size, "`{name}` is {}, which is no size", json[name]);
        }
        let config: Self = serde_path_to_error::deserialize(json)?;
        let (heads, groups, size) = (config.num_attention_heads, config.groups(), config.head_size());
        ensure!(
            heads.is_multiple_of(groups),
            "{heads} attention heads cannot share {groups} key-value heads"
        );
        ensure!(
            size.is_multiple_of(2) && (2..=1024).contains(&size),
            "heads of {size} channels are not supported"
        );
        config.frequencies()?;
        Ok(config)
    }

    /// The heads of keys and values. Each serves a group of the queries' heads.
    pub fn groups(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// The most tokens of a text. Within a sliding window, attention is as it would be without one.
    pub fn context(&self) -> usize {
        self.max_position_embeddings.min(self.sliding_window.unwrap_or(usize::MAX))
    }

    pub fn ends_text(&self, token: u32) -> bool {
        self.eos_token_id == token
            || self.eos_token_id.as_array().is_some_and(|ends| ends.contains(&token.into()))
    }

    /// The angle by which each pair of a head's channels turns from one position to the next.
    pub fn frequencies(&self) -> Result<Vec<f32>> {
        let rope = self.rope_parameters.clone().or(self.rope_scaling.clone()).unwrap_or_default();
        let (theta, size) = (rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0), self.head_size());
        let plain = (0..size).step_by(2).map(|channel| 1.0 / theta.powf(channel as f32 / size as f32));
        let frequencies: Vec<f32> = match rope.rope_type.or(rope.r#type).as_deref() {
            None | Some("default") => plain.collect(),
            Some("linear") => plain.map(|frequency| frequency / rope.factor).collect(),
            // Only the pairs that made few turns over the original context are slowed.
            Some("llama3") => Vec::from_iter(plain.map(|frequency| {
                let turns = rope.original_max_position_embeddings * frequency / TAU;
                let kept = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
                let kept = kept.clamp(0.0, 1.0);
                (1.0 - kept) * frequency / rope.factor + kept * frequency
            })),
            Some(other) => bail!("`rope_scaling` of the type `{other}` is not supported"),
        };
        ensure!(
            frequencies.iter().all(|it| it.is_finite()),
            "`rope_theta` or `rope_scaling` lacks a valid number"
        );
        Ok(frequencies)
    }
}
