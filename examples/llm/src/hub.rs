//! Finds a model's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// `model` itself if it is a folder, and otherwise the download of the model of that name.
pub fn locate(model: &Path) -> Result<PathBuf> {
    if model.is_dir() {
        return Ok(model.into());
    }
    let shown = model.display();
    ensure!(!model.exists(), "{shown} is a file: give the folder that holds config.json");
    let is_word = |part: &str| part.starts_with(|c: char| c.is_ascii_alphanumeric()) && !part.contains('/');
    let name = model
        .to_str()
        .and_then(|it| it.split_once('/'))
        .filter(|&(owner, name)| is_word(owner) && is_word(name));
    let (owner, name) = name.with_context(|| format!("there is no folder {shown}"))?;
    download(owner, name)
        .with_context(|| format!("there is no folder {shown}, and the hub has no usable model of that name"))
}

#[cfg(feature = "hub")]
fn download(owner: &str, name: &str) -> Result<PathBuf> {
    use crate::checkpoint::{INDEX, SINGLE, shards};

    let repository = hf_hub::HFClientSync::new()?.model(owner, name);
    let fetch = |file: &str| {
        let request = || repository.download_file().filename(file);
        request().local_files_only(true).send().or_else(|_| {
            eprintln!("downloading {file}");
            request().send()
        })
    };
    let folder = fetch("config.json")?.parent().context("the download has no folder")?.to_owned();
    // A model that cannot run is refused before its weights come.
    crate::Config::read(&folder)?;
    fetch("tokenizer.json")?;
    // Once the weights are here, a start needs no network.
    if ![SINGLE, INDEX].iter().any(|name| folder.join(name).exists()) {
        match fetch(crate::config::GENERATION) {
            Ok(_) | Err(hf_hub::HFError::EntryNotFound { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    if !folder.join(INDEX).exists() {
        match fetch(SINGLE) {
            Err(hf_hub::HFError::EntryNotFound { .. }) => fetch(INDEX)?,
            other => return Ok(other.map(|_| folder)?),
        };
    }
    shards(&folder)?.iter().try_for_each(|shard| fetch(shard).map(drop))?;
    Ok(folder)
}

#[cfg(not(feature = "hub"))]
fn download(_owner: &str, _name: &str) -> Result<PathBuf> {
    anyhow::bail!("this build lacks the `hub` feature")
}
