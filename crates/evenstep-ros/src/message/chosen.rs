//! The values of a message that a decoder reads, or that an encoder sets.

/// Some values of a message, as a tree of the places on their paths. Each value has a numbered slot.
#[derive(Clone, Debug, Default)]
pub(super) struct Chosen {
    pub slot: Option<usize>,
    /// By place, in order.
    pub parts: Vec<(usize, Chosen)>,
}

impl Chosen {
    /// Returns the value's slot, which is `free` unless it has one already.
    pub fn add(&mut self, places: &[usize], free: usize) -> usize {
        let Some((&place, inner)) = places.split_first() else {
            return *self.slot.get_or_insert(free);
        };
        let at = self.parts.partition_point(|(other, _)| *other < place);
        if self.parts.get(at).is_none_or(|(other, _)| *other != place) {
            self.parts.insert(at, (place, Chosen::default()));
        }
        self.parts[at].1.add(inner, free)
    }

    #[inline]
    pub fn part(&self, place: usize) -> &Chosen {
        static NOTHING: Chosen = Chosen { slot: None, parts: Vec::new() };
        if self.parts.is_empty() {
            return &NOTHING;
        }
        let found = self.parts.binary_search_by_key(&place, |(other, _)| *other);
        found.map_or(&NOTHING, |at| &self.parts[at].1)
    }
}
