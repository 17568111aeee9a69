//! One page of a sorted result, from items that arrive in any order.

use std::collections::BinaryHeap;

/// Holds the least items only: those that are skipped, and those that fit the page.
pub(super) struct Shortlist<T> {
    skip: usize,
    take: usize,
    room: usize,
    /// Each item with the characters that it takes.
    skipped: BinaryHeap<(T, usize)>,
    page: BinaryHeap<(T, usize)>,
    used: usize,
    first_left_out: Option<T>,
}

impl<T: Ord> Shortlist<T> {
    /// After `skip` items, at most `take` of them in `room` characters, but at least one.
    pub(super) fn new(skip: usize, take: usize, room: usize) -> Self {
        let (skipped, page) = Default::default();
        Self { skip, take, room, skipped, page, used: 0, first_left_out: None }
    }

    pub(super) fn push(&mut self, item: T, chars: usize) {
        if self.first_left_out.as_ref().is_some_and(|first| first <= &item) {
            return;
        }
        self.skipped.push((item, chars));
        if self.skipped.len() > self.skip
            && let Some((item, chars)) = self.skipped.pop()
        {
            self.used += chars;
            self.page.push((item, chars));
        }
        while self.page.len() > 1
            && (self.page.len() > self.take || self.used > self.room)
            && let Some((item, chars)) = self.page.pop()
        {
            self.used -= chars;
            self.first_left_out = Some(item);
        }
    }

    /// No item from this one on can get onto the page.
    pub(super) fn first_left_out(&self) -> Option<&T> {
        self.first_left_out.as_ref()
    }

    pub(super) fn skipped(&self) -> usize {
        self.skipped.len()
    }

    /// The page in order, and the number of items before the next page if there is one.
    pub(super) fn finish(&mut self) -> (Vec<T>, Option<usize>) {
        let next = self.first_left_out.as_ref().map(|_| self.skip + self.page.len());
        let page = std::mem::take(&mut self.page).into_sorted_vec();
        (page.into_iter().map(|(item, _)| item).collect(), next)
    }
}
