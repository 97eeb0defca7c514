//! The stored vectors, held in memory and scanned whole: at a byte a dimension, that beats keeping an index.

use anyhow::Result;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

use crate::store::{
    Sql,
    index::{Doc, Scope},
};

const DIMENSIONS: usize = 384;
/// No component of a unit vector of this model comes near a third.
const SCALE: f32 = 380.0;
const NEAREST: usize = 100;

pub type Vector = [i8; DIMENSIONS];
/// Widened once, for the multiplications.
type Query = [i16; DIMENSIONS];

pub fn quantize(values: &[f32]) -> Vector {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    std::array::from_fn(|at| (values[at] / length * SCALE).round() as i8)
}

#[derive(Default)]
pub struct Vectors {
    scopes: FxHashMap<Scope, Held>,
    removals: usize,
    searches: usize,
}

#[derive(Default)]
struct Held {
    vectors: Vec<Vector>,
    docs: Vec<Doc>,
    /// Positions, in document order.
    order: Vec<u32>,
    /// The last row of the table that was looked at.
    seen: i64,
}

/// How close one query is to each record.
pub struct Similarities<'a> {
    scopes: Vec<(&'a Held, Vec<f32>)>,
    /// The closest records, closest first.
    pub nearest: Vec<(Doc, f32)>,
    pub mean: f32,
    pub count: usize,
}

impl Vectors {
    /// Compares `query` with every vector of `scopes`, held or new.
    pub fn compare(&mut self, db: &Connection, scopes: &[Scope], query: &Vector) -> Result<Similarities<'_>> {
        let removals = db.count("SELECT count FROM vector_removals", [])?;
        // A command searches once, and filling the memory would take it longer than the search. So the first keeps nothing.
        self.searches += 1;
        if removals != std::mem::replace(&mut self.removals, removals) || self.searches == 2 {
            self.scopes.clear();
        }
        let (last, query, keeps) =
            (db.value("SELECT max(number) FROM vectors", [])?.unwrap_or(0), query.map(i16::from), self.searches > 1);
        let compare = |&scope| self.scopes.entry(scope).or_default().compare(db, scope, last, &query, keeps);
        let cosines = scopes.iter().map(compare).collect::<Result<Vec<_>>>()?;
        let scopes: Vec<_> = scopes.iter().map(|scope| &self.scopes[scope]).zip(cosines).collect();
        let mut nearest: Vec<(Doc, f32)> = Vec::with_capacity(2 * NEAREST);
        let (mut floor, mut sum, mut count) = (f32::MIN, 0.0, 0);
        let trim = |nearest: &mut Vec<(Doc, f32)>| {
            nearest.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            nearest.truncate(NEAREST);
        };
        for (&doc, &cosine) in scopes.iter().flat_map(|(held, cosines)| held.docs.iter().zip(cosines)) {
            (sum, count) = (sum + cosine, count + 1);
            nearest.extend((cosine > floor).then_some((doc, cosine)));
            if nearest.len() == 2 * NEAREST {
                trim(&mut nearest);
                floor = nearest[NEAREST - 1].1;
            }
        }
        trim(&mut nearest);
        Ok(Similarities { scopes, nearest, mean: sum / count.max(1) as f32, count })
    }
}

impl Held {
    fn compare(&mut self, db: &Connection, scope: Scope, last: i64, query: &Query, keeps: bool) -> Result<Vec<f32>> {
        let mut cosines = Vec::with_capacity(self.vectors.len());
        add_cosines(query, &self.vectors, &mut cosines);
        if self.seen < last {
            db.all("SELECT record, vector FROM vectors WHERE number > ? AND project = ?", (self.seen, scope), |row| {
                if let Ok(vector) = Vector::try_from(bytemuck::cast_slice(row.get_ref(1)?.as_blob()?)) {
                    self.order.push(self.docs.len() as u32);
                    self.docs.push(row.get(0)?);
                    self.vectors.extend(keeps.then_some(vector));
                    add_cosines(query, &[vector], &mut cosines);
                }
                Ok(())
            })?;
            self.order.sort_by_key(|&at| self.docs[at as usize]);
            self.seen = last;
        }
        Ok(cosines)
    }
}

impl Similarities<'_> {
    /// `None` for a record that has no vector yet.
    pub fn of(&self, doc: Doc) -> Option<f32> {
        self.scopes.iter().find_map(|(held, cosines)| {
            held.order
                .binary_search_by_key(&doc, |&at| held.docs[at as usize])
                .ok()
                .map(|found| cosines[held.order[found] as usize])
        })
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn add_cosines(query: &Query, vectors: &[Vector], cosines: &mut Vec<f32>) {
    for vector in vectors {
        let mut sum = 0;
        for at in 0..DIMENSIONS {
            sum += i32::from(query[at]) * i32::from(vector[at]);
        }
        cosines.push(sum as f32 / (SCALE * SCALE));
    }
}
