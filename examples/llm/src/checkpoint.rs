//! The tensors in a folder of safetensors. They are read one at a time, so the host never holds a second copy of the model.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use warpfold::prelude::*;
use warpfold::tile::Factor;

/// The type that a model's weights are kept in.
pub trait Weight: Float + Factor<Sum = f32> + bytemuck::Pod {
    const DTYPE: Dtype;
    const ROUND: fn(f32) -> Self;
}

impl Weight for bf16 {
    const DTYPE: Dtype = Dtype::BF16;
    const ROUND: fn(f32) -> Self = Self::from_f32;
}

impl Weight for f16 {
    const DTYPE: Dtype = Dtype::F16;
    const ROUND: fn(f32) -> Self = Self::from_f32;
}

pub const SINGLE: &str = "model.safetensors";
/// It lists the files of a model that has several.
pub const INDEX: &str = "model.safetensors.index.json";

/// The files that the index in `folder` names.
pub fn shards(folder: &Path) -> Result<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    let read = || anyhow::Ok(serde_json::from_str::<Index>(&crate::read_text(&folder.join(INDEX))?)?);
    let index = read().with_context(|| format!("cannot use {}", folder.join(INDEX).display()))?;
    let names = BTreeSet::from_iter(index.weight_map.into_values());
    match names.iter().find(|name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => bail!("{INDEX} names `{name}`, which is not a file of its own folder"),
        None => Ok(names.into_iter().collect()),
    }
}

pub struct Checkpoint {
    /// Each tensor that is not yet uploaded, with its file and where that file's data starts.
    tensors: HashMap<String, (PathBuf, u64, TensorInfo)>,
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let is_sharded = !folder.join(SINGLE).exists() && folder.join(INDEX).exists();
        let mut tensors = HashMap::new();
        for name in if is_sharded { shards(folder)? } else { vec![SINGLE.into()] } {
            let path = folder.join(name);
            let (start, header) =
                read_header(&path).with_context(|| format!("cannot use {}", path.display()))?;
            tensors.extend(
                header.tensors().into_iter().map(|(name, it)| (name, (path.clone(), start, it.clone()))),
            );
        }
        Ok(Self { tensors })
    }

    fn find(&self, name: &str) -> Result<&(PathBuf, u64, TensorInfo)> {
        self.tensors.get(name).with_context(|| format!("the model has no tensor `{name}`"))
    }

    pub fn dtype(&self, name: &str) -> Result<Dtype> {
        Ok(self.find(name)?.2.dtype)
    }

    /// Fails if a tensor has not been uploaded, since leaving it out would give wrong text in silence. Some files hold
    /// the rotary frequencies, or a copy of a tied head.
    pub fn close(self) -> Result<()> {
        match self
            .tensors
            .keys()
            .filter(|name| !name.ends_with(".inv_freq") && *name != "lm_head.weight")
            .min()
        {
            Some(name) => bail!("the model has a tensor `{name}`, which config.json does not use"),
            None => Ok(()),
        }
    }

    /// Uploads tensors of these names and shapes, one after another in one buffer.
    pub fn upload<W: Weight>(&mut self, device: &Device, parts: &[(String, &[usize])]) -> Result<Buffer<W>> {
        for (name, shape) in parts {
            let found = &self.find(name)?.2.shape;
            ensure!(found == shape, "`{name}` has the shape {found:?}, but config.json makes it {shape:?}");
        }
        let mut buffer =
            device.zeros(parts.iter().map(|(_, shape)| shape.iter().product::<usize>()).sum())?;
        let mut filled = 0;
        for (name, shape) in parts {
            let ((path, start, info), end) = (self.find(name)?, filled + shape.iter().product::<usize>());
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(start + info.data_offsets.0 as u64))?;
            while filled < end {
                let piece = read(&mut file, info.dtype, (end - filled).min(1 << 18));
                let piece = piece.with_context(|| format!("cannot read `{name}` from {}", path.display()))?;
                buffer.slice_mut(filled..filled + piece.len())?.copy_from(&piece)?;
                filled += piece.len();
            }
            self.tensors.remove(name);
        }
        Ok(buffer)
    }
}

fn read_header(path: &Path) -> Result<(u64, Metadata)> {
    let (mut file, mut length) = (File::open(path)?, [0; 8]);
    file.read_exact(&mut length).context("it is not a safetensors file")?;
    let (length, size) = (u64::from_le_bytes(length), file.metadata()?.len());
    ensure!(length <= size - 8, "it is not a safetensors file");
    let header: Metadata = serde_json::from_reader(std::io::BufReader::new(file.take(length)))?;
    ensure!(header.data_len() as u64 <= size - 8 - length, "it is cut short");
    Ok((8 + length, header))
}

/// The next `count` numbers of a file, rounded to `W` if they are of another type.
fn read<W: Weight>(file: &mut File, dtype: Dtype, count: usize) -> Result<Vec<W>> {
    fn plain<T: bytemuck::Pod>(file: &mut File, count: usize) -> Result<Vec<T>> {
        let mut numbers = vec![T::zeroed(); count];
        file.read_exact(bytemuck::cast_slice_mut(&mut numbers))?;
        Ok(numbers)
    }
    Ok(match dtype {
        _ if dtype == W::DTYPE => plain(file, count)?,
        Dtype::F32 => plain::<f32>(file, count)?.into_iter().map(W::ROUND).collect(),
        other => bail!("its type is {other}, which is not supported beside {}", W::DTYPE),
    })
}
