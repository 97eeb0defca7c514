//! The steps that work on one row at a time. candle's own hand each call to another thread, which costs more than the work.

use candle_core::{CpuStorage, D, InplaceOp1, Layout, Result, Tensor};

struct EachRow<F>(usize, F);

impl<F: Fn(&mut [f32])> InplaceOp1 for EachRow<F> {
    fn name(&self) -> &'static str {
        "each row"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some((start, end))) = (storage, layout.contiguous_offsets()) else {
            candle_core::bail!("the rows must be contiguous f32")
        };
        values[start..end].chunks_exact_mut(self.0).for_each(&self.1);
        Ok(())
    }
}

/// Changes a tensor that was just computed, and that nothing else shares.
pub fn each_row(tensor: Tensor, step: impl Fn(&mut [f32])) -> Result<Tensor> {
    tensor.inplace_op1(&EachRow(tensor.dim(D::Minus1)?, step)).map(|()| tensor)
}

pub struct Norm {
    pub weight: &'static [f32],
    pub bias: &'static [f32],
}

impl Norm {
    pub fn apply(&self, states: Tensor) -> Result<Tensor> {
        each_row(states, |row| {
            let mean = row.iter().sum::<f32>() / row.len() as f32;
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / row.len() as f32;
            let scale = (variance + 1e-12).sqrt().recip();
            for ((value, weight), bias) in row.iter_mut().zip(self.weight).zip(self.bias) {
                *value = (*value - mean) * scale * weight + bias;
            }
        })
    }
}

pub fn softmax(row: &mut [f32]) {
    let highest = row.iter().copied().fold(f32::MIN, f32::max);
    row.iter_mut().for_each(|value| *value = (*value - highest).exp());
    let scale = row.iter().sum::<f32>().recip();
    row.iter_mut().for_each(|value| *value *= scale);
}

/// With the `erf` of Abramowitz and Stegun 7.1.28, which has no call in it and so is vectorised.
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn gelu(values: &mut [f32]) {
    for value in values {
        let x = (value.abs() * std::f32::consts::FRAC_1_SQRT_2).min(5.0);
        let base = 1.0
            + x * (0.070_523_08
                + x * (0.042_282_01
                    + x * (0.009_270_527 + x * (0.000_152_014_3 + x * (0.000_276_567_2 + x * 0.000_043_063_8)))));
        let fourth = (base * base) * (base * base);
        let erf = 1.0 - 1.0 / ((fourth * fourth) * (fourth * fourth));
        *value = 0.5 * (*value + value.abs() * erf);
    }
}
