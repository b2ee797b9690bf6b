use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use llm::text::Tokenizer;
use llm::{Config, Llama, hub};
use warpfold::Device;

/// Continues a text with a Llama-family model, always taking the likeliest token. The new text goes to standard output.
#[derive(Parser)]
struct Flags {
    /// A folder with config.json, tokenizer.json and safetensors, or a name on huggingface.co.
    #[arg(long, default_value = hub::DEFAULT_MODEL)]
    model: PathBuf,
    /// The text to continue. No chat template is put round it.
    #[arg(long, default_value = "Once upon a time", allow_hyphen_values = true)]
    prompt: String,
    /// The most tokens to add. It stops sooner if the model ends the text.
    #[arg(long, default_value_t = 64)]
    tokens: usize,
}

fn main() -> ExitCode {
    match run(&Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error)
            if error.downcast_ref().is_some_and(|it: &std::io::Error| it.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(flags: &Flags) -> Result<()> {
    let (device, folder, start) = (Device::auto()?, hub::locate(&flags.model)?, Instant::now());
    let (config, tokenizer) = (Config::read(&folder)?, Tokenizer::read(&folder)?);
    let prompt = tokenizer.encode(&flags.prompt)?;
    let model = Llama::load(&device, &config, &folder)?;
    eprintln!("loaded the model on {} in {:.2?}", device.name(), start.elapsed());

    let (mut out, mut count, mut held) = (std::io::stdout(), 0, Vec::new());
    let times = model.generate(&prompt, flags.tokens, |token| {
        count += 1;
        if config.ends_text(token) {
            return Ok(false);
        }
        // A character can take several tokens.
        held.push(token);
        let text = tokenizer.decode(&held)?;
        if !text.ends_with(char::REPLACEMENT_CHARACTER) {
            held.clear();
            write!(out, "{text}")?;
            out.flush()?;
        }
        Ok(true)
    })?;
    write!(out, "{}", tokenizer.decode(&held)?)?;
    out.flush()?;

    eprintln!("\ncompiled in {:.1} ms", 1e3 * times.compile.as_secs_f64());
    for (part, tokens, time) in
        [("prompt", prompt.len(), times.prompt), ("decoding", count.max(1) - 1, times.decode)]
    {
        if tokens > 0 && count > 0 {
            eprintln!("{part}: {tokens} tokens, {:.1} a second", tokens as f64 / time.as_secs_f64());
        }
    }
    Ok(())
}
