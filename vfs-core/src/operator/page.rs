use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// Which page of a list. The default is the first 100 items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paging {
    /// The [`next`](Page::next) of the page before, from a request with the same filter.
    pub after: Option<String>,
    /// The most items to return; at least one is.
    pub limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self::first(100)
    }
}

impl Paging {
    /// The first `limit` items.
    pub fn first(limit: usize) -> Self {
        Self { after: None, limit }
    }

    /// The whole list as one page.
    pub fn all() -> Self {
        Self::first(usize::MAX)
    }

    /// The limit, in a range that every store takes, also with one added to it.
    pub(super) fn size(&self) -> usize {
        self.limit.clamp(1, i32::MAX as usize - 1)
    }

    /// How many rows to fetch at a time: one more than a page, to tell whether it is the last.
    pub(super) fn batch(&self) -> usize {
        (self.size() + 1).min(super::BATCH)
    }

    pub(super) fn position<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let parsed = self.after.as_deref().map(serde_json::from_str).transpose();
        parsed.map_err(|_| bad_position())
    }

    /// Makes a page of `items`, of which there are more than fit unless it is the last.
    pub(super) fn cut<T, P: Serialize>(
        &self,
        mut items: Vec<T>,
        position: impl FnOnce(&T) -> P,
    ) -> Page<T> {
        let has_more = items.len() > self.size();
        items.truncate(self.size());
        let next = items.last().filter(|_| has_more).and_then(|last| token(&position(last)));
        Page { items, next }
    }
}

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Page<T> {
    /// Its items.
    pub items: Vec<T>,
    /// What to give as [`Paging::after`] for the next page; `None` on the last.
    pub next: Option<String>,
}

pub(super) fn token(position: &impl Serialize) -> Option<String> {
    serde_json::to_string(position).ok()
}

pub(super) fn bad_position() -> Error {
    Error::Input("That is not a page of this list. Start from the first page.".to_owned())
}
