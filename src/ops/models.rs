//! Which models a search can use.

use super::Remem;
use crate::{
    meaning::{Embedder, Reranker, model::Model},
    search::Meaning,
    system::{download, settings::Settings},
};

impl Remem {
    /// What can be used right now, and a note if that is less than was asked for.
    pub(super) fn meaning(&self, thorough: bool) -> (Option<Meaning<'_>>, Option<String>) {
        let home = self.home();
        if !Settings::load(home).unwrap_or_default().semantic_search {
            return (None, thorough.then(|| "Ranked by words only: semantic_search is off.".to_owned()));
        }
        // A model that will not load must not take search down with it.
        let reranker = thorough.then(|| {
            Model::Reranker.want(home);
            Reranker::get(home).ok()?
        });
        let remedy = if download::offline() { "REMEM_OFFLINE is set" } else { "`remem embed` fetches it now" };
        let Ok(Some(embedder)) = Embedder::get(home) else {
            return (None, Some(format!("Ranked by words only: the model is not downloaded ({remedy}).")));
        };
        let note = matches!(reranker, Some(None))
            .then(|| format!("Not reranked: that model is not downloaded yet ({remedy})."));
        (Some(Meaning { embedder, vectors: &self.vectors, reranker: reranker.flatten() }), note)
    }
}
