//! Searching memories and sessions.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::{Caller, Remem, Shown, checked_limit, checked_query};
use crate::{
    project::Project,
    search::{self, Query, Repair, Signals},
    store::record::{GLOBAL, Kind},
    text::period::Period,
};

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question, identifier or error text
    #[arg(skip)]
    pub query: String,
    #[arg(long, help = "How many hits: 10 by default, at most 100")]
    pub limit: Option<usize>,
    #[arg(long, value_parser = Kind::parse, help = "Only decision, fix, lesson, preference, procedure, note, message or summary")]
    #[schemars(with = "Option<String>", extend("enum" = Kind::VARIANTS))]
    pub kind: Option<Kind>,
    /// 2026-03-01, or "last week"
    #[arg(long, value_name = "DATE")]
    pub since: Option<String>,
    #[arg(long, value_name = "DATE", help = "The last day to include")]
    pub until: Option<String>,
    #[arg(long, help = "Search every project")]
    #[serde(default)]
    pub all_projects: bool,
    /// Slower, better ranking
    #[arg(long)]
    #[serde(default)]
    pub thorough: bool,
}

#[derive(Debug, Serialize)]
pub struct Results {
    pub hits: Vec<Hit>,
    /// Words of the query that were taken for typos.
    pub repairs: Vec<Repair>,
    /// Says so if a model was missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    /// Why there are no hits, and what to try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub shown: Shown,
    pub snippet: String,
    pub score: f32,
    pub signals: Signals,
    /// How many near-duplicates it stands for.
    pub alike: usize,
}

impl Remem {
    pub fn search(&self, caller: &Caller, request: &Search) -> Result<Results> {
        let mut query = Query::parse(checked_query(&request.query)?);
        let period = Period::between(request.since.as_deref(), request.until.as_deref())?;
        let place = if request.all_projects { self.place_if_known(caller) } else { self.place(caller) }?;
        let everywhere = || {
            anyhow::Ok(
                Project::all(&self.store)?
                    .iter()
                    .filter(|project| !project.excluded)
                    .map(|project| project.key)
                    .collect::<Vec<_>>(),
            )
        };
        let scopes = if request.all_projects { [everywhere()?, vec![GLOBAL]].concat() } else { place.scopes() };
        let search =
            search::Search { scopes: &scopes, kind: request.kind, period, limit: checked_limit(request.limit, 10)? };
        let (meaning, fallback) = self.meaning(request.thorough);
        let results = self.store.read(|| {
            let found = search.run(&self.store, &mut query, meaning)?;
            let advice = found.hits.is_empty().then(|| {
                let others: Vec<_> = everywhere()?.into_iter().filter(|key| !scopes.contains(key)).collect();
                let name = if request.all_projects { "any project".to_owned() } else { place.name() };
                anyhow::Ok(advise(&name, &search, &query, &found, search::has_words(&self.store, &others, &query)?))
            });
            let shown = self.show(&place, found.hits.iter().map(|hit| hit.record.clone()).collect())?;
            let hit = |(shown, hit): (Shown, search::Hit)| Hit {
                shown,
                snippet: hit.snippet,
                score: hit.signals.score(),
                signals: hit.signals,
                alike: hit.alike,
            };
            Ok(Results {
                advice: advice.transpose()?,
                hits: shown.into_iter().zip(found.hits).map(hit).collect(),
                repairs: found.repairs,
                fallback,
            })
        })?;
        self.mark_used(results.hits.iter().take(3).map(|hit| &hit.shown.record))?;
        Ok(results)
    }
}

fn advise(place: &str, search: &search::Search, query: &Query, found: &search::Found, is_elsewhere: bool) -> String {
    let cause = if found.searched == 0 {
        format!("Nothing is stored for {place} yet.")
    } else if query.words.is_empty() && query.period.is_none() {
        "The query has only very common words. Name the thing itself.".to_owned()
    } else if found.retired > 0 {
        format!("In {place}, only retired records match ({}).", found.retired)
    } else if search.kind.is_some() || search.period != Period::ALWAYS {
        format!("Nothing in {place} matches within these filters. Try without kind, since and until.")
    } else {
        format!(
            "Nothing in {place} has these words ({} searched). Try other words, an identifier or error text.",
            found.searched
        )
    };
    format!(
        "No results. {cause}{}",
        if is_elsewhere { " Other projects have some of the words: search all projects to see them." } else { "" }
    )
}
