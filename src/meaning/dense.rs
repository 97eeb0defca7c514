//! A linear layer that multiplies straight from the mapped file. candle's own needs a copy of the weights in a tensor.

use candle_core::{CpuStorage, CustomOp1, Layout, Module, Result, Shape, Tensor};

pub struct Dense {
    /// One row for each output.
    pub weight: &'static [f32],
    pub bias: &'static [f32],
}

impl Module for Dense {
    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        states.contiguous()?.apply_op1_no_bwd(self)
    }
}

impl CustomOp1 for Dense {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let ((tokens, inputs), outputs) = (layout.shape().dims2()?, self.bias.len());
        let states = &storage.as_slice::<f32>()?[layout.start_offset()..][..tokens * inputs];
        let (weight, mut columns) = (&self.weight[..outputs * inputs], vec![0.0; tokens * outputs]);
        // With a result that is laid out by columns, gemm reads the weights as they lie and repacks only the states.
        // Rayon(0) means the threads of the caller's pool: two for a query, and otherwise one.
        // SAFETY: each of the three slices has just been cut to the size that its dimensions and strides cover.
        #[rustfmt::skip]
        unsafe {
            gemm::gemm(
                tokens, outputs, inputs,
                columns.as_mut_ptr(), tokens as isize, 1, false,
                states.as_ptr(), 1, inputs as isize,
                weight.as_ptr(), inputs as isize, 1,
                0.0, 1.0, false, false, false, gemm::Parallelism::Rayon(0),
            )
        };
        let mut rows = Vec::with_capacity(columns.len());
        for token in 0..tokens {
            rows.extend(columns.chunks_exact(tokens).zip(self.bias).map(|(column, bias)| column[token] + bias));
        }
        Ok((CpuStorage::F32(rows), (tokens, outputs).into()))
    }
}
