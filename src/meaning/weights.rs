//! A safetensors file. It is mapped, so loading copies next to nothing and all servers share one copy.

use std::{fs::File, os::unix::fs::FileExt, path::Path, time::SystemTime};

use anyhow::{Context, Result};
use candle_core::{Device, Tensor};
use memmap2::Mmap;
use safetensors::{
    SafeTensors,
    tensor::{Metadata, TensorInfo},
};

use super::{dense::Dense, rows::Norm};

pub struct Weights {
    file: File,
    /// From where the tensors start.
    bytes: &'static [u8],
    start: usize,
    index: Metadata,
    written_at: SystemTime,
}

impl Weights {
    /// The mapping lasts as long as the process, as the model does.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        // SAFETY: we replace a model by renaming, and each search first checks that nobody has written to it.
        let whole: &'static Mmap = Box::leak(Box::new(unsafe { Mmap::map(&file)? }));
        let (header, index) = SafeTensors::read_metadata(whole)?;
        Ok(Self {
            written_at: file.metadata()?.modified()?,
            file,
            bytes: &whole[8 + header..],
            start: 8 + header,
            index,
        })
    }

    pub fn is_untouched(&self) -> bool {
        self.file.metadata().and_then(|file| file.modified()).is_ok_and(|time| time == self.written_at)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.index
            .info(name)
            .or_else(|| self.index.info(&format!("bert.{name}")))
            .with_context(|| format!("the model has no tensor {name}"))
    }

    fn values(&self, name: &str) -> Result<&'static [f32]> {
        let (start, end) = self.info(name)?.data_offsets;
        // The reranker's file does not align its tensors, so they have to be copied.
        bytemuck::try_cast_slice(&self.bytes[start..end]).or_else(|_| {
            let values = vec![0f32; (end - start) / 4].leak();
            self.read(start, values).map(|()| &*values)
        })
    }

    fn read(&self, at: usize, values: &mut [f32]) -> Result<()> {
        Ok(self.file.read_exact_at(bytemuck::cast_slice_mut(values), (self.start + at) as u64)?)
    }

    /// Half of a model is its table of words. Reading a few rows, and not mapping them, keeps it out of the resident set.
    pub fn rows(&self, table: &str, rows: &[u32]) -> Result<Tensor> {
        let info = self.info(&format!("{table}.weight"))?;
        let (width, mut values) = (info.shape[1], vec![0f32; rows.len() * info.shape[1]]);
        for (&row, values) in rows.iter().zip(values.chunks_mut(width)) {
            self.read(info.data_offsets.0 + row as usize * size_of_val(values), values)?;
        }
        Ok(Tensor::from_vec(values, (rows.len(), width), &Device::Cpu)?)
    }

    pub fn dense(&self, name: &str) -> Result<Dense> {
        Ok(Dense { weight: self.values(&format!("{name}.weight"))?, bias: self.values(&format!("{name}.bias"))? })
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        let Dense { weight, bias } = self.dense(name)?;
        Ok(Norm { weight, bias })
    }
}
