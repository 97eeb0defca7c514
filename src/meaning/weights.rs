//! Reading tensors from a safetensors file as they are needed.
//!
//! Half of each model is its table of words, and a text needs a few rows of it. Reading just those halves the memory.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use anyhow::{Context, Result};
use candle_core::{Device, Tensor};
use candle_nn::{LayerNorm, Linear};
use safetensors::tensor::{Metadata, TensorInfo};

pub struct Weights {
    file: File,
    index: Metadata,
    /// Where the tensors start in the file.
    start: u64,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, mut length) = (File::open(path)?, [0; 8]);
        file.read_exact_at(&mut length, 0)?;
        let mut header = vec![0; u64::from_le_bytes(length) as usize];
        file.read_exact_at(&mut header, 8)?;
        Ok(Self { file, index: serde_json::from_slice(&header)?, start: 8 + header.len() as u64 })
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.index
            .info(name)
            .or_else(|| self.index.info(&format!("bert.{name}")))
            .with_context(|| format!("the model has no tensor {name}"))
    }

    fn read(&self, info: &TensorInfo, first: usize, values: &mut [f32]) -> Result<()> {
        Ok(self
            .file
            .read_exact_at(bytemuck::cast_slice_mut(values), self.start + (info.data_offsets.0 + 4 * first) as u64)?)
    }

    fn tensor(&self, name: &str) -> Result<Tensor> {
        let info = self.info(name)?;
        let mut values = vec![0.0; info.shape.iter().product()];
        self.read(info, 0, &mut values)?;
        Ok(Tensor::from_vec(values, info.shape.as_slice(), &Device::Cpu)?)
    }

    pub fn rows(&self, name: &str, rows: &[u32]) -> Result<Tensor> {
        let info = self.info(name)?;
        let (width, mut values) = (info.shape[1], vec![0.0; rows.len() * info.shape[1]]);
        rows.iter()
            .zip(values.chunks_mut(width))
            .try_for_each(|(&row, values)| self.read(info, row as usize * width, values))?;
        Ok(Tensor::from_vec(values, (rows.len(), width), &Device::Cpu)?)
    }

    pub fn table(&self, name: &str) -> Result<Tensor> {
        self.tensor(&format!("{name}.weight"))
    }

    pub fn linear(&self, name: &str) -> Result<Linear> {
        // Laid out input-major once here, so that the matrix product need not repack it for every text.
        let weight = self.table(name)?.t()?.contiguous()?.t()?;
        Ok(Linear::new(weight, Some(self.tensor(&format!("{name}.bias"))?)))
    }

    pub fn norm(&self, name: &str) -> Result<LayerNorm> {
        Ok(LayerNorm::new(self.table(name)?, self.tensor(&format!("{name}.bias"))?, 1e-12))
    }
}
