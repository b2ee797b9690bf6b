//! Runs the program on a tiny random model.

mod random;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use random::{Tiny, VOCABULARY};
use safetensors::Dtype;
use serde_json::json;

fn words(tokens: &[usize]) -> String {
    tokens.iter().map(|token| format!(" t{token}")).collect()
}

fn prompt(length: usize) -> Vec<usize> {
    (0..length).map(|n| (n * n + 3) % VOCABULARY).collect()
}

fn run(device: &str, folder: &Path, length: usize, count: usize) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llm"));
    command.arg("--model").arg(folder).args([
        "--prompt",
        &words(&prompt(length)),
        "--tokens",
        &count.to_string(),
    ]);
    if device == "gpu" && warpfold::Device::gpu(0).is_err() {
        ptx_sim::use_driver(&mut command).unwrap();
    }
    command.env("WARPFOLD_DEVICE", device).output().unwrap()
}

#[track_caller]
fn assert_prints(output: Output, tokens: &[usize]) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8(output.stdout).unwrap(), words(tokens));
}

#[track_caller]
fn assert_continues(device: &str, tiny: &Tiny, shards: usize, length: usize, count: usize) {
    assert_prints(
        run(device, tiny.save(shards).path(), length, count),
        &tiny.continuation(&prompt(length), count),
    );
}

#[track_caller]
fn assert_refused(output: Output, parts: &[&str]) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &[][..]), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message} lacks one of {parts:?}");
}

#[test]
fn the_checker_agrees_with_plain_rust() {
    assert_continues("checker", &Tiny::new(Dtype::BF16), 1, 14, 4);
}

#[test]
fn the_gpu_agrees_with_plain_rust() {
    assert_continues("gpu", &Tiny::new(Dtype::BF16), 1, 14, 4);
}

#[test]
fn the_cpu_agrees_with_plain_rust_for_prompts_of_any_length() {
    for length in [1, 2, 70] {
        assert_continues("cpu", &Tiny::new(Dtype::BF16), 1, length, 30);
    }
}

#[test]
fn other_types_shards_tied_embeddings_and_scaled_positions_work() {
    let mut tiny = Tiny::new(Dtype::F16);
    tiny.config["rope_scaling"] = json!({
        "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 40,
    });
    assert_continues("cpu", &tiny, 3, 20, 20);

    let mut tiny = Tiny::new(Dtype::F32);
    tiny.tensors.remove("lm_head.weight");
    tiny.config["tie_word_embeddings"] = json!(true);
    tiny.config["rope_scaling"] = json!({"rope_type": "linear", "factor": 4});
    assert_continues("cpu", &tiny, 1, 20, 20);
}

#[test]
fn it_stops_at_a_token_that_ends_the_text() {
    let mut tiny = Tiny::new(Dtype::BF16);
    let tokens = tiny.continuation(&prompt(2), 6);
    tiny.config["eos_token_id"] = json!([VOCABULARY, tokens[5]]);
    let end = tokens.iter().position(|&token| token == tokens[5]).unwrap();
    let folder = tiny.save(1);
    assert_prints(run("cpu", folder.path(), 2, 20), &tokens[..end]);
    fs::write(folder.path().join("generation_config.json"), json!({"eos_token_id": tokens[0]}).to_string())
        .unwrap();
    assert_prints(run("cpu", folder.path(), 2, 20), &[]);
}

#[test]
fn bytes_are_joined_into_characters_and_none_is_lost() {
    let tiny = Tiny::new(Dtype::BF16);
    let folder = tiny.save(1);
    let has_no_repeat = |tokens: &[usize]| (0..tokens.len()).all(|n| !tokens[..n].contains(&tokens[n]));
    let length =
        (1..8).find(|&it| has_no_repeat(&[prompt(it), tiny.continuation(&prompt(it), 6)].concat())).unwrap();
    let tokens = tiny.continuation(&prompt(length), 6);
    let mut names = Vec::from_iter((0..VOCABULARY).map(|token| format!("t{token}")));
    for (token, name) in tokens.iter().zip(["▁b", "<0xC3>", "<0xA9>", "<0xE6>", "▁c", "<0xE7>"]) {
        names[*token] = name.into();
    }
    let vocab: serde_json::Map<_, _> = names.into_iter().zip((0..).map(|token: u32| token.into())).collect();
    let tokenizer = json!({
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "t3"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": 1, "stop": 0},
        ]},
    });
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    let output = run("cpu", folder.path(), length, 6);
    assert_eq!(String::from_utf8(output.stdout).unwrap(), " bé\u{fffd} c\u{fffd}");
}

#[test]
fn a_config_may_have_a_byte_order_mark() {
    let tiny = Tiny::new(Dtype::BF16);
    let folder = tiny.save(1);
    fs::write(folder.path().join("config.json"), format!("\u{feff}{:#}\r\n", tiny.config)).unwrap();
    assert_prints(run("cpu", folder.path(), 1, 2), &tiny.continuation(&prompt(1), 2));
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    for (shards, name) in
        [(1, "config.json"), (1, "tokenizer.json"), (1, "model.safetensors"), (2, "1.safetensors")]
    {
        let folder = Tiny::new(Dtype::BF16).save(shards);
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        for damaged in [&whole[..whole.len() - 1], b"", b"version 1 of a pointer to a large file"] {
            fs::write(&path, damaged).unwrap();
            assert_refused(run("cpu", folder.path(), 1, 1), &[name]);
        }
        fs::remove_file(&path).unwrap();
        assert_refused(run("cpu", folder.path(), 1, 1), &[name, "No such file"]);
    }
    assert_refused(run("cpu", Path::new("./absent"), 1, 1), &["there is no folder ./absent"]);
}

#[test]
fn a_model_that_cannot_run_is_refused_with_the_cause() {
    for (name, value, parts) in [
        ("model_type", json!("gpt2"), &["architecture \"gpt2\""][..]),
        ("attention_bias", json!(true), &["attention_bias"]),
        ("hidden_act", json!("gelu"), &["hidden_act", "gelu"]),
        ("rope_scaling", json!({"type": "yarn"}), &["rope_scaling", "yarn"]),
        ("rope_scaling", json!({"type": "linear"}), &["rope_scaling", "valid number"]),
        ("partial_rotary_factor", json!(0.5), &["partial_rotary_factor"]),
        ("rms_norm_eps", json!("small"), &["rms_norm_eps"]),
        ("num_attention_heads", json!(0), &["num_attention_heads"]),
        ("num_key_value_heads", json!(3), &["4 attention heads", "3 key-value heads"]),
        ("intermediate_size", json!(64), &["model.layers.0.mlp.gate_proj.weight", "[72, 40]", "[64, 40]"]),
        ("num_hidden_layers", json!(3), &["no tensor `model.layers.2."]),
        ("num_hidden_layers", json!(1), &["`model.layers.1.", "does not use"]),
    ] {
        let mut tiny = Tiny::new(Dtype::BF16);
        tiny.config[name] = value;
        assert_refused(run("cpu", tiny.save(1).path(), 1, 1), parts);
    }
    let mut tiny = Tiny::new(Dtype::BF16);
    assert_refused(run("cpu", Tiny::new(Dtype::I32).save(1).path(), 1, 1), &["layernorm.weight", "I32"]);
    tiny.tensors.get_mut("model.norm.weight").unwrap().1[0] = f32::NAN;
    assert_refused(run("cpu", tiny.save(1).path(), 1, 1), &["a logit is not finite", "kernels.rs"]);
}

#[test]
fn a_text_must_fit_the_context() {
    let folder = Tiny::new(Dtype::BF16).save(1);
    assert_refused(run("cpu", folder.path(), 101, 1), &["prompt is too long", "101", "100"]);
    assert_refused(run("cpu", folder.path(), 71, 30), &["71 tokens", "30 new", "100"]);
    assert_refused(run("cpu", folder.path(), 0, 1), &["prompt is empty"]);
}
