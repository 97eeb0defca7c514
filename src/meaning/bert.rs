//! The six-layer MiniLM encoder that both models are. Texts go through one at a time, so there is no padding or mask.

use anyhow::{Result, anyhow};
use candle_core::{Module, Tensor};
use tokenizers::{
    Tokenizer, models::wordpiece::WordPiece, normalizers::BertNormalizer, pre_tokenizers::bert::BertPreTokenizer,
};

use super::{
    dense::Dense,
    model::Model,
    rows::{Norm, each_row, gelu, softmax},
    weights::Weights,
};
use crate::system::home::Home;

const LAYERS: usize = 6;
const HEADS: usize = 12;
const MAX_TOKENS: usize = 256;
const MAX_QUESTION_TOKENS: usize = 64;
const START: u32 = 101;
const SEPARATOR: u32 = 102;

pub struct Bert {
    pub weights: Weights,
    tokenizer: Tokenizer,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(home: &Home, model: Model) -> Result<Option<Self>> {
        let Some([vocabulary, weights]) = model.on_disk(home) else { return Ok(None) };
        let mut tokenizer = Tokenizer::new(
            WordPiece::from_file(&vocabulary.to_string_lossy()).build().map_err(|error| anyhow!(error))?,
        );
        let _ = tokenizer.with_normalizer(Some(BertNormalizer::default()));
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        let weights = Weights::open(&weights)?;
        Ok(Some(Self {
            tokenizer,
            norm: weights.norm("embeddings.LayerNorm")?,
            layers: (0..LAYERS)
                .map(|number| Layer::load(&weights, &format!("encoder.layer.{number}")))
                .collect::<Result<_>>()?,
            weights,
        }))
    }

    /// One row for each token of a text, or of a question and a passage.
    pub fn encode(&self, first: &str, second: Option<&str>) -> Result<Tensor> {
        let mut ids = vec![START];
        self.append(&mut ids, first, if second.is_some() { MAX_QUESTION_TOKENS } else { MAX_TOKENS })?;
        let mut segments = vec![0u32; ids.len()];
        second.map(|text| self.append(&mut ids, text, MAX_TOKENS)).transpose()?;
        segments.resize(ids.len(), 1);
        let positions: Vec<u32> = (0..ids.len() as u32).collect();
        let [words, positions, segments] = [("word", ids), ("position", positions), ("token_type", segments)]
            .map(|(table, rows)| self.weights.rows(&format!("embeddings.{table}_embeddings"), &rows));
        let embedded = self.norm.apply((words? + positions? + segments?)?)?;
        self.layers.iter().try_fold(embedded, |states, layer| Ok(layer.forward(&states)?))
    }

    fn append(&self, ids: &mut Vec<u32>, text: &str, up_to: usize) -> Result<()> {
        let encoded = self
            .tokenizer
            .encode_fast(&text[..text.floor_char_boundary(8 * up_to)], false)
            .map_err(|error| anyhow!(error))?;
        ids.extend(encoded.get_ids());
        ids.truncate(up_to - 1);
        ids.push(SEPARATOR);
        Ok(())
    }
}

struct Layer {
    attention: [Dense; 3],
    merge: (Dense, Norm),
    widen: Dense,
    narrow: (Dense, Norm),
}

impl Layer {
    fn load(weights: &Weights, name: &str) -> Result<Self> {
        let dense = |part: &str| weights.dense(&format!("{name}.{part}"));
        let output = |part: &str| {
            anyhow::Ok((dense(&format!("{part}.dense"))?, weights.norm(&format!("{name}.{part}.LayerNorm"))?))
        };
        Ok(Self {
            attention: [dense("attention.self.query")?, dense("attention.self.key")?, dense("attention.self.value")?],
            merge: output("attention.output")?,
            widen: dense("intermediate.dense")?,
            narrow: output("output")?,
        })
    }

    fn forward(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let [query, key, value] = self
            .attention
            .each_ref()
            .map(|part| part.forward(states)?.reshape((tokens, HEADS, ()))?.transpose(0, 1)?.contiguous());
        let attention = each_row((query? / ((width / HEADS) as f64).sqrt())?.matmul(&key?.t()?)?, softmax)?;
        let attended = attention.matmul(&value?)?.transpose(0, 1)?.reshape((tokens, width))?;
        let states = self.merge.1.apply((self.merge.0.forward(&attended)? + states)?)?;
        let wide = each_row(self.widen.forward(&states)?, gelu)?;
        self.narrow.1.apply((self.narrow.0.forward(&wide)? + states)?)
    }
}
