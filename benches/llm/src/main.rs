//! Measures `examples/llm` beside candle on the CPU, and fails on a miss. `docs/llm.md` has the method.

mod engines;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use engines::Text;
use serde::{Deserialize, Serialize};

const PROMPTS: [&str; 5] = [
    "The capital of France is",
    "Once upon a time, in a village at the edge of a forest,",
    "def fibonacci(n):\n    \"\"\"Returns the nth Fibonacci number.\"\"\"\n",
    "Q: Why is the sky blue during the day, but red at sunset?\nA:",
    "A graphics processor runs thousands of threads at once. They are grouped into warps, and the warps into blocks, \
     which can share a small and fast memory. To multiply two large matrices well on such a processor, a programmer \
     cuts them into tiles, loads each tile once, and uses it many times. The main reason for doing so is that",
];
const NEW_TOKENS: usize = 32;
const LONG_PROMPT: usize = 128;
/// Two logits that are closer than this are a tie within rounding.
const TIE: f32 = 1e-3;

#[derive(Parser)]
struct Flags {
    /// A folder with one model.safetensors, or a name on huggingface.co.
    #[arg(long, default_value = llm::hub::DEFAULT_MODEL)]
    model: PathBuf,
    /// How often each engine starts. Each speed is the best of them.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..))]
    rounds: u8,
    /// Compares the tokens, and nothing that depends on the machine.
    #[arg(long)]
    tokens_only: bool,
    /// Runs only this engine, and prints its results.
    #[arg(long, hide = true)]
    engine: Option<String>,
}

/// What one process measured.
#[derive(Serialize, Deserialize)]
struct Run {
    texts: Vec<Text>,
    long: Text,
    peak_megabytes: f64,
}

impl Run {
    fn decoding_speed(&self) -> f64 {
        (PROMPTS.len() * (NEW_TOKENS - 1)) as f64 / self.texts.iter().map(|it| it.decode).sum::<f64>()
    }

    fn prompt_speed(&self) -> f64 {
        LONG_PROMPT as f64 / self.long.prompt
    }
}

fn measure(engine: &str, folder: &Path) -> Result<Run> {
    let tokenizer = llm::text::Tokenizer::read(folder)?;
    let prompts: Vec<_> = PROMPTS.into_iter().map(|text| tokenizer.encode(text)).collect::<Result<_>>()?;
    let long: Vec<u32> = prompts.concat().into_iter().cycle().take(LONG_PROMPT).collect();
    let engine = if engine == "candle" { engines::candle(folder)? } else { engines::warpfold(folder)? };
    let texts = prompts.iter().map(|prompt| engine(prompt, NEW_TOKENS)).collect::<Result<_>>()?;
    let long = engine(&long, 1)?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(Run { texts, long, peak_megabytes: peak.context("no peak memory")?.trim().parse::<f64>()? * 1024e-6 })
}

/// Each run is a process of its own, for its peak memory and its number of threads.
fn start(engine: &str, folder: &Path, threads: usize, cache: &Path) -> Result<Run> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--engine", engine, "--model"]).arg(folder).env("WARPFOLD_CACHE", cache);
    command.envs(["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"].map(|name| (name, threads.to_string())));
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{engine} failed");
    let run: Run = serde_json::from_slice(&output.stdout)?;
    let (decoding, prompt, peak) = (run.decoding_speed(), run.prompt_speed(), run.peak_megabytes);
    println!(
        "{engine:8} on {threads} threads: decoding {decoding:5.1}/s, prompt {prompt:5.0}/s, {peak:.0} MB"
    );
    Ok(run)
}

/// Whether each text is candle's, up to its end or a tie.
fn agrees(ours: &Run, theirs: &Run) -> bool {
    let (mut same, mut wrong) = (0, 0);
    for (ours, theirs) in ours.texts.iter().chain([&ours.long]).zip(theirs.texts.iter().chain([&theirs.long]))
    {
        let common = ours.tokens.iter().zip(&theirs.tokens).take_while(|(a, b)| a == b).count();
        if let Some(&(second, gap)) = theirs.runners_up.get(common) {
            println!("a text differs at token {common}, where candle's best two logits are {gap:e} apart");
            wrong += usize::from(gap >= TIE || ours.tokens.get(common) != Some(&second));
        }
        same += common;
    }
    println!("{same} of {} tokens are candle's", PROMPTS.len() * NEW_TOKENS + 1);
    wrong == 0
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let folder = llm::hub::locate(&flags.model)?;
    if let Some(engine) = &flags.engine {
        return Ok(serde_json::to_writer(std::io::stdout(), &measure(engine, &folder)?)?);
    }
    let (cache, cores) = (tempfile::tempdir()?, std::thread::available_parallelism()?.get());
    if flags.tokens_only {
        let run = |engine| start(engine, &folder, cores, cache.path());
        ensure!(agrees(&run("warpfold")?, &run("candle")?), "the tokens differ");
        return Ok(());
    }
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..flags.rounds {
        ours.push(start("warpfold", &folder, cores, cache.path())?);
        for threads in (1..=cores).filter(|&it| it.is_power_of_two() || it == cores) {
            theirs.push(start("candle", &folder, threads, cache.path())?);
        }
    }

    let most = |runs: &[Run], figure: fn(&Run) -> f64| runs.iter().map(figure).fold(f64::MIN, f64::max);
    let speed = |figure| most(&ours, figure) / most(&theirs, figure);
    let least_peak = -most(&theirs, |run| -run.peak_megabytes);
    let [first, second] = [0, 1].map(|round| ours[round].texts[0].compile);
    println!("compiling took {:.0} ms, and {:.0} ms in a second start", 1e3 * first, 1e3 * second);
    let mut holds = agrees(&ours[0], &theirs[0]);
    for (name, ratio, allowed) in [
        ("decoding speed", speed(Run::decoding_speed), 1.0..f64::INFINITY),
        ("prompt speed", speed(Run::prompt_speed), 0.5..f64::INFINITY),
        ("peak memory", most(&ours, |run| run.peak_megabytes) / least_peak, 0.0..0.75),
        ("second compile", second / first, 0.0..0.1),
    ] {
        println!("{name:15} {ratio:5.2} {}", if allowed.contains(&ratio) { "" } else { "MISSED" });
        holds &= allowed.contains(&ratio);
    }
    ensure!(holds, "a limit was missed");
    Ok(())
}
