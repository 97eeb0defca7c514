//! The models and vectors that one process holds, each loaded when it is first needed.

use crate::{
    meaning::{Embedder, Reranker, Vectors, model::Model},
    search::Meaning,
    system::{download, home::Home, settings::Settings},
};

#[derive(Default)]
pub struct Models {
    embedder: Option<Embedder>,
    reranker: Option<Reranker>,
    vectors: Vectors,
}

impl Models {
    /// What can be used right now, and a note if that is less than was asked for.
    pub fn ready(&mut self, home: &Home, thorough: bool) -> (Option<Meaning<'_>>, Option<String>) {
        if !Settings::load(home).unwrap_or_default().semantic_search {
            return (None, thorough.then(|| "Ranked by words only: semantic_search is off.".to_owned()));
        }
        // A model that will not load must not take search down with it.
        self.embedder = self.embedder.take().or_else(|| Embedder::load(home).ok()?);
        if thorough && self.reranker.is_none() {
            Model::Reranker.want(home);
            self.reranker = Reranker::load(home).ok().flatten();
        }
        let remedy = if download::offline() { "REMEM_OFFLINE is set" } else { "`remem embed` fetches it now" };
        let Some(embedder) = &self.embedder else {
            return (None, Some(format!("Ranked by words only: the model is not downloaded ({remedy}).")));
        };
        let note = (thorough && self.reranker.is_none())
            .then(|| format!("Not reranked: that model is not downloaded yet ({remedy})."));
        (
            Some(Meaning {
                embedder,
                vectors: &mut self.vectors,
                reranker: self.reranker.as_ref().filter(|_| thorough),
            }),
            note,
        )
    }
}
