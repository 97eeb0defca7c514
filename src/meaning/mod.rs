//! Meaning, from two small local models: one turns text into a vector, the other judges a text against a question.
//!
//! Search works without either, and never waits for a download or for records that have no vector yet.

pub mod backlog;
mod bert;
mod dense;
pub mod model;
mod rows;
mod vectors;
mod weights;

use std::{
    sync::{LazyLock, Mutex},
    thread,
};

use anyhow::Result;
use candle_core::{Module, Tensor};
use rayon::{ThreadPool, ThreadPoolBuilder};

pub use self::vectors::{Similarities, Vector, Vectors};
use self::{bert::Bert, dense::Dense, model::Model};
use crate::system::{home::Home, locked, process::cores};

type Loaded<T> = Mutex<Option<&'static T>>;

/// A process loads each model once, and keeps it for all its threads while its file stays as it was.
fn once<T>(
    slot: &Loaded<T>,
    encoder: fn(&T) -> &Bert,
    load: impl FnOnce() -> Result<Option<T>>,
) -> Result<Option<&'static T>> {
    let mut slot = locked(slot);
    slot.take_if(|model| !encoder(model).weights.is_untouched());
    if slot.is_none() {
        *slot = load()?.map(|model| &*Box::leak(Box::new(model)));
    }
    Ok(*slot)
}

pub struct Embedder(Bert);

impl Embedder {
    /// `None` if the model is not on disk, whole.
    pub fn get(home: &Home) -> Result<Option<&'static Self>> {
        static LOADED: Loaded<Embedder> = Mutex::new(None);
        once(&LOADED, |model| &model.0, || Ok(Bert::load(home, Model::Embedder)?.map(Self)))
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        Ok(vectors::quantize(&self.0.encode(text, None)?.mean(0)?.to_vec1()?))
    }

    /// A short text mostly waits for the weights to come from memory, and two cores fetch them faster than one.
    /// A query that finds the pair busy goes alone.
    pub fn embed_query(&self, text: &str) -> Result<Vector> {
        static PAIR: LazyLock<Mutex<Option<ThreadPool>>> =
            LazyLock::new(|| ThreadPoolBuilder::new().num_threads(cores().min(2)).build().ok().into());
        match PAIR.try_lock().as_deref() {
            Ok(Some(pair)) => pair.install(|| self.embed(text)),
            _ => self.embed(text),
        }
    }
}

pub struct Reranker {
    bert: Bert,
    pooler: Dense,
    classifier: Dense,
}

impl Reranker {
    /// `None` if the model is not on disk, whole.
    pub fn get(home: &Home) -> Result<Option<&'static Self>> {
        static LOADED: Loaded<Reranker> = Mutex::new(None);
        once(&LOADED, |model| &model.bert, || Self::load(home))
    }

    fn load(home: &Home) -> Result<Option<Self>> {
        let Some(bert) = Bert::load(home, Model::Reranker)? else { return Ok(None) };
        Ok(Some(Self {
            pooler: bert.weights.dense("pooler.dense")?,
            classifier: bert.weights.dense("classifier")?,
            bert,
        }))
    }

    /// How well each passage answers the question, from about -11 to 11.
    pub fn judge(&self, question: &str, passages: &[String]) -> Result<Vec<f32>> {
        in_parallel(passages, cores(), |passage| {
            let first: Tensor = self.bert.encode(question, Some(passage))?.narrow(0, 0, 1)?;
            Ok(self.classifier.forward(&self.pooler.forward(&first)?.tanh()?)?.sum_all()?.to_scalar()?)
        })
    }
}

/// Texts run faster side by side than each split across threads, which is what candle and gemm would do.
///
/// # Safety
/// No other thread may be running, since candle and rayon take this setting from the environment.
pub unsafe fn keep_each_text_on_one_thread() {
    unsafe { std::env::set_var("RAYON_NUM_THREADS", "1") };
}

fn in_parallel<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let work = &work;
    let mut lanes = thread::scope(|scope| {
        let lane = |first: usize| {
            scope.spawn(move || items.iter().skip(first).step_by(threads).map(work).collect::<Result<Vec<R>>>())
        };
        let lanes: Vec<_> = (0..threads).map(lane).collect();
        lanes
            .into_iter()
            .map(|lane| Ok(lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?.into_iter()))
            .collect::<Result<Vec<_>>>()
    })?;
    Ok((0..items.len()).filter_map(|at| lanes[at % threads].next()).collect())
}
