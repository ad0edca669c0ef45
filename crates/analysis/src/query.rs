//! Which parts of a summary are wanted, and in what order.

use std::str::FromStr;

use scopestats_model::Site;

#[derive(Clone, Copy, Debug, Default)]
pub enum SortKey {
    #[default]
    Total,
    SelfTime,
    Count,
    Mean,
    Max,
    P99,
    Name,
}

impl SortKey {
    pub const NAMED: [(&str, Self); 7] = [
        ("total", Self::Total),
        ("self", Self::SelfTime),
        ("count", Self::Count),
        ("mean", Self::Mean),
        ("max", Self::Max),
        ("p99", Self::P99),
        ("name", Self::Name),
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub enum ViewName {
    Tree,
    Thread,
    Rank,
    Task,
    Memory,
    Slowest,
    Name,
    /// Ends with a colon.
    Prefix(String),
}

impl ViewName {
    /// Those that JSON always has. It has the slowest scopes with their sites' timings.
    pub const FIXED: [Self; 5] = [
        Self::Tree,
        Self::Thread,
        Self::Rank,
        Self::Task,
        Self::Memory,
    ];

    pub fn as_str(&self) -> &str {
        match self {
            Self::Tree => "tree",
            Self::Thread => "thread",
            Self::Rank => "rank",
            Self::Task => "task",
            Self::Memory => "memory",
            Self::Slowest => "slowest",
            Self::Name => "name",
            Self::Prefix(prefix) => prefix,
        }
    }
}

impl FromStr for ViewName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let prefix = name.ends_with(':').then(|| Self::Prefix(name.to_owned()));
        prefix.or_else(|| Self::FIXED.into_iter().chain([Self::Slowest, Self::Name]).find(|view| view.as_str() == name)).ok_or_else(|| {
            format!("no view is called {name:?}: use tree, thread, rank, task, memory, slowest, name, or a name prefix such as node:")
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub sort: SortKey,
    /// The most rows in each list that has one for each site, path or thread.
    pub limit: Option<usize>,
    /// Text that a site's name or location must contain. `*` stands for any text.
    pub filter: Option<String>,
    pub views: Vec<ViewName>,
}

impl Query {
    pub fn admits(&self, site: &Site) -> bool {
        self.admits_name(&site.location)
            || site.name.as_deref().is_some_and(|n| self.admits_name(n))
    }

    pub fn admits_name(&self, name: &str) -> bool {
        let mut parts = self.filter.iter().flat_map(|filter| filter.split('*'));
        parts
            .try_fold(name, |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    }

    /// Returns how many rows were cut.
    pub fn cut<T>(&self, rows: &mut Vec<T>) -> usize {
        let before = rows.len();
        rows.truncate(self.limit.unwrap_or(before));
        before - rows.len()
    }
}
