use std::collections::BTreeMap;

use gradkiln_backend::ndarray::{ArrayD, Dimension};

/// What a metric reports, and how it is written in a log.
pub trait Value {
    /// The value as named numbers.
    ///
    /// A number gives `name`, a list `name/0`, `name/1` and so on, and a map `name_key`, or `key`
    /// alone when `name` is empty.
    fn entries(&self, name: &str) -> Vec<(String, f64)>;
}

impl Value for f64 {
    fn entries(&self, name: &str) -> Vec<(String, f64)> {
        vec![(name.to_owned(), *self)]
    }
}

impl<V: Value> Value for Vec<V> {
    fn entries(&self, name: &str) -> Vec<(String, f64)> {
        let items = self.iter().enumerate();
        items.flat_map(|(index, item)| item.entries(&format!("{name}/{index}"))).collect()
    }
}

impl<V: Value> Value for BTreeMap<String, V> {
    fn entries(&self, name: &str) -> Vec<(String, f64)> {
        let joiner = if name.is_empty() { "" } else { "_" };
        self.iter().flat_map(|(key, item)| item.entries(&format!("{name}{joiner}{key}"))).collect()
    }
}

impl Value for ArrayD<i64> {
    fn entries(&self, name: &str) -> Vec<(String, f64)> {
        let key = |at: &[usize]| at.iter().fold(name.to_owned(), |key, at| format!("{key}/{at}"));
        self.indexed_iter().map(|(at, &count)| (key(at.slice()), count as f64)).collect()
    }
}
