//! A tiny random model, its files, and the same model in plain Rust.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;
use warpfold::{bf16, f16};

// No size is a multiple of a tile's, and a head is narrower than a warp.
pub const VOCABULARY: usize = 70;
const WIDTH: usize = 40;
const INNER: usize = 72;
const LAYERS: usize = 2;
const HEADS: usize = 4;
const GROUPS: usize = 2;
const SIZE: usize = 12;

pub struct Tiny {
    pub config: Value,
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    pub dtype: Dtype,
}

impl Tiny {
    pub fn new(dtype: Dtype) -> Self {
        let mut shapes = vec![("model.norm".to_owned(), vec![WIDTH])];
        shapes.extend(["model.embed_tokens", "lm_head"].map(|name| (name.into(), vec![VOCABULARY, WIDTH])));
        for layer in 0..LAYERS {
            let parts = [
                ("input_layernorm", vec![WIDTH]),
                ("self_attn.q_proj", vec![HEADS * SIZE, WIDTH]),
                ("self_attn.k_proj", vec![GROUPS * SIZE, WIDTH]),
                ("self_attn.v_proj", vec![GROUPS * SIZE, WIDTH]),
                ("self_attn.o_proj", vec![WIDTH, HEADS * SIZE]),
                ("post_attention_layernorm", vec![WIDTH]),
                ("mlp.gate_proj", vec![INNER, WIDTH]),
                ("mlp.up_proj", vec![INNER, WIDTH]),
                ("mlp.down_proj", vec![WIDTH, INNER]),
            ];
            shapes.extend(parts.map(|(name, shape)| (format!("model.layers.{layer}.{name}"), shape)));
        }
        let mut random = fastrand::Rng::with_seed(21);
        let tensors = shapes.into_iter().map(|(name, shape)| {
            // Every type holds these exactly.
            let middle = if shape.len() == 1 { 1.0 } else { 0.0 };
            // With small embeddings, a text soon repeats one token.
            let step = if name == "model.embed_tokens" { 8.0 } else { 128.0 };
            let numbers = (0..shape.iter().product()).map(|_| middle + f32::from(random.i8(-48..=48)) / step);
            (name + ".weight", (shape, numbers.collect()))
        });
        let config = json!({
            "model_type": "llama", "vocab_size": VOCABULARY, "hidden_size": WIDTH, "intermediate_size": INNER,
            "num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "num_key_value_heads": GROUPS, "head_dim": SIZE,
            "max_position_embeddings": 100, "rms_norm_eps": 1e-5, "rope_theta": 500, "rope_scaling": null,
        });
        Self { config, tensors: tensors.collect(), dtype }
    }

    /// Token `n` is the word `tn`.
    pub fn save(&self, shards: usize) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, json: &Value| fs::write(folder.path().join(name), json.to_string()).unwrap();
        let vocab: BTreeMap<_, _> = (0..VOCABULARY).map(|token| (format!("t{token}"), token)).collect();
        let model = json!({"type": "WordLevel", "vocab": vocab, "unk_token": "t0"});
        write("tokenizer.json", &json!({"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}}));
        write("config.json", &self.config);
        let file =
            |shard| if shards == 1 { "model.safetensors".into() } else { format!("{shard}.safetensors") };
        for shard in 0..shards {
            self.save_tensors(
                self.tensors.keys().skip(shard).step_by(shards),
                &folder.path().join(file(shard)),
            );
        }
        if shards > 1 {
            let files: BTreeMap<_, _> = self.tensors.keys().zip((0..shards).map(file).cycle()).collect();
            write("model.safetensors.index.json", &json!({"weight_map": files}));
        }
        folder
    }

    fn save_tensors<'a>(&self, names: impl Iterator<Item = &'a String>, path: &Path) {
        let bytes = |&x: &f32| match self.dtype {
            Dtype::BF16 => bf16::from_f32(x).to_le_bytes().to_vec(),
            Dtype::F16 => f16::from_f32(x).to_le_bytes().to_vec(),
            _ => x.to_le_bytes().to_vec(),
        };
        let data = Vec::from_iter(
            names.map(|name| (name, Vec::from_iter(self.tensors[name].1.iter().flat_map(bytes)))),
        );
        let views = data.iter().map(|(name, data)| {
            (name, TensorView::new(self.dtype, self.tensors[*name].0.clone(), data).unwrap())
        });
        safetensors::serialize_to_file(views, None, path).unwrap();
    }

    /// The greedy continuation in `f64`.
    pub fn continuation(&self, prompt: &[usize], count: usize) -> Vec<usize> {
        let (mut tokens, mut caches) = (prompt.to_vec(), vec![Vec::new(); LAYERS]);
        for position in 0..prompt.len() + count - 1 {
            let logits = self.logits(tokens[position], position, &mut caches);
            if position + 1 == tokens.len() {
                let mut ranking = Vec::from_iter(0..VOCABULARY);
                ranking.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
                assert!(logits[ranking[0]] - logits[ranking[1]] > 1e-3, "this test needs a text with no tie");
                tokens.push(ranking[0]);
            }
        }
        tokens.split_off(prompt.len())
    }

    fn logits(&self, token: usize, position: usize, caches: &mut [Vec<[Vec<f64>; 2]>]) -> Vec<f64> {
        let tensor = |name: &str| {
            Vec::from_iter(self.tensors[&format!("{name}.weight")].1.iter().map(|&x| f64::from(x)))
        };
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let apply =
            |name: &str, x: &[f64]| Vec::from_iter(tensor(name).chunks(x.len()).map(|row| dot(row, x)));
        let norm = |name: &str, x: &[f64]| {
            let root = (dot(x, x) / WIDTH as f64 + 1e-5).sqrt();
            Vec::from_iter(x.iter().zip(tensor(name)).map(|(x, scale)| x / root * scale))
        };
        let rotate = |mut heads: Vec<f64>| {
            for head in heads.chunks_mut(SIZE) {
                for i in 0..SIZE / 2 {
                    let (sin, cos) = (position as f64 * self.frequency(i)).sin_cos();
                    let (a, b) = (head[i], head[i + SIZE / 2]);
                    (head[i], head[i + SIZE / 2]) = (a * cos - b * sin, a * sin + b * cos);
                }
            }
            heads
        };
        let mut x = tensor("model.embed_tokens")[token * WIDTH..][..WIDTH].to_vec();
        for (layer, cache) in caches.iter_mut().enumerate() {
            let name = |part: &str| format!("model.layers.{layer}.{part}");
            let input = norm(&name("input_layernorm"), &x);
            let [query, key, value] =
                ["q", "k", "v"].map(|it| apply(&name(&format!("self_attn.{it}_proj")), &input));
            cache.push([rotate(key), value]);
            let mut mixed = Vec::new();
            for (head, query) in rotate(query).chunks(SIZE).enumerate() {
                let first = head / (HEADS / GROUPS) * SIZE;
                let share =
                    |[key, _]: &[Vec<f64>; 2]| (dot(query, &key[first..]) / (SIZE as f64).sqrt()).exp();
                let all: f64 = cache.iter().map(share).sum();
                mixed.extend(
                    (first..first + SIZE)
                        .map(|i| cache.iter().map(|it| share(it) / all * it[1][i]).sum::<f64>()),
                );
            }
            x.iter_mut().zip(apply(&name("self_attn.o_proj"), &mixed)).for_each(|(x, more)| *x += more);
            let input = norm(&name("post_attention_layernorm"), &x);
            let [gate, up] = ["mlp.gate_proj", "mlp.up_proj"].map(|part| apply(&name(part), &input));
            let gated =
                Vec::from_iter(gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up));
            x.iter_mut().zip(apply(&name("mlp.down_proj"), &gated)).for_each(|(x, more)| *x += more);
        }
        let is_tied = self.config["tie_word_embeddings"] == true;
        apply(if is_tied { "model.embed_tokens" } else { "lm_head" }, &norm("model.norm", &x))
    }

    fn frequency(&self, pair: usize) -> f64 {
        let (plain, scaling) = (500f64.powf(-2.0 * pair as f64 / SIZE as f64), &self.config["rope_scaling"]);
        let number = |name: &str| scaling[name].as_f64().unwrap();
        let turns = || number("original_max_position_embeddings") * plain / std::f64::consts::TAU;
        match scaling["rope_type"].as_str() {
            None => plain,
            Some("llama3") if turns() > number("high_freq_factor") => plain,
            Some("llama3") if turns() > number("low_freq_factor") => {
                let kept = (turns() - number("low_freq_factor"))
                    / (number("high_freq_factor") - number("low_freq_factor"));
                plain * (kept + (1.0 - kept) / number("factor"))
            }
            Some(_) => plain / number("factor"),
        }
    }
}
