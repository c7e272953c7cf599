//! A map that keeps what was used lately, within a bound on its weight in bytes.

use std::collections::HashMap;
use std::hash::Hash;

/// When the newer half is full, the older is dropped.
pub struct Recent<Key, Value> {
    newer: HashMap<Key, (Value, usize)>,
    older: HashMap<Key, (Value, usize)>,
    newer_weight: usize,
    half: usize,
}

impl<Key: Clone + Eq + Hash, Value: Clone> Recent<Key, Value> {
    pub fn new(most_weight: usize) -> Self {
        Self { newer: HashMap::new(), older: HashMap::new(), newer_weight: 0, half: most_weight / 2 }
    }

    pub fn get(&mut self, key: &Key) -> Option<Value> {
        if let Some((value, weight)) = self.older.remove(key) {
            self.insert(key.clone(), value, weight);
        }
        self.newer.get(key).map(|(value, _)| value.clone())
    }

    pub fn insert(&mut self, key: Key, value: Value, weight: usize) {
        self.older.remove(&key);
        self.newer_weight -= self.newer.remove(&key).map_or(0, |(_, weight)| weight);
        if weight > self.half {
            return;
        }
        if self.newer_weight + weight > self.half {
            (self.older, self.newer_weight) = (std::mem::take(&mut self.newer), 0);
        }
        self.newer_weight += weight;
        self.newer.insert(key, (value, weight));
    }
}
