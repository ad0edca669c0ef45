//! The names behind the integer ids that records carry.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

pub type SiteId = u32;
pub type ResourceId = u32;

/// A place in the host's source, under the name that its hook gave.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Site {
    /// `basename:line`.
    #[serde(rename = "site")]
    pub location: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
    /// The whole path, where another source file has the same basename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
}

impl Site {
    /// What this library and simpler write for a location where there is none.
    pub const NO_PLACE: [&str; 2] = ["<root>:0", "(unknown):0"];
    /// The title of a site that has neither a name nor a place.
    pub const TOP_LEVEL: &str = "(top level)";

    /// For a scope with no source location, and whatever belongs to no scope.
    pub fn root() -> Self {
        Self {
            location: Self::NO_PLACE[0].into(),
            name: None,
            file: None,
        }
    }

    /// For a site that a damaged ring file lacks.
    pub fn unknown() -> Self {
        Self {
            location: "<unknown>:0".into(),
            ..Self::root()
        }
    }

    /// A site that has a name and no source location.
    pub fn named(name: &str) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::root()
        }
    }

    /// The name, or the location of a site that has none.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.location)
    }

    /// The label, as people are shown it.
    pub fn title(&self) -> &str {
        match &self.name {
            None if !self.has_place() => Self::TOP_LEVEL,
            _ => self.label(),
        }
    }

    /// The place, unless the location only stands in for one.
    pub fn source(&self) -> Option<String> {
        self.has_place().then(|| self.place())
    }

    fn has_place(&self) -> bool {
        !Self::NO_PLACE.contains(&&*self.location)
    }

    /// The source file, as fully as it is known, and the line.
    pub fn file_and_line(&self) -> (&str, &str) {
        let (basename, line) = self
            .location
            .rsplit_once(':')
            .unwrap_or((&self.location, ""));
        (self.file.as_deref().unwrap_or(basename), line)
    }

    /// The location, in a form that tells two files with one basename apart.
    pub fn place(&self) -> String {
        match &self.file {
            Some(file) => format!("{file}:{}", self.file_and_line().1),
            None => self.location.to_string(),
        }
    }
}

pub fn is_bytes(unit: Option<&str>) -> bool {
    let names = ["b", "byte", "bytes"];
    unit.is_some_and(|unit| names.iter().any(|it| unit.eq_ignore_ascii_case(it)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Two cumulative values: released (the tail), then allocated (the head).
    Ring,
    /// One value.
    Level,
    /// No values. Each allocation and each free is a record.
    Pool,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ring => "ring",
            Self::Level => "level",
            Self::Pool => "pool",
        }
    }

    /// The keys under which records hold the values of the resource `name`.
    pub fn keys(self, name: &str) -> Vec<String> {
        match self {
            Self::Ring => vec![format!("{name}_start"), format!("{name}_end")],
            Self::Level => vec![name.to_owned()],
            Self::Pool => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Resource {
    pub name: String,
    pub kind: Kind,
    #[serde(default)]
    pub unit: Option<String>,
}

impl Resource {
    /// Whether it is likely to hand out blocks of memory, and not slots.
    pub fn looks_like_memory(&self) -> bool {
        is_bytes(self.unit.as_deref()) || self.name == "heap"
    }

    pub fn keys(&self) -> Vec<String> {
        self.kind.keys(&self.name)
    }
}

/// Shared by all the runs that are read together, so their results merge by id.
#[derive(Clone, Default)]
pub struct Catalog {
    sites: IndexSet<Site, foldhash::fast::FixedState>,
    resources: Vec<Resource>,
}

impl Catalog {
    pub const MAX_RESOURCES: usize = 256;

    pub fn intern_site(&mut self, site: Site) -> SiteId {
        self.sites.insert_full(site).0 as SiteId
    }

    pub fn site_count(&self) -> usize {
        self.sites.len()
    }

    #[inline]
    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }

    /// Returns `None` once there are [`Self::MAX_RESOURCES`] others.
    pub fn intern_resource(&mut self, resource: &Resource) -> Option<ResourceId> {
        let same = |known: &Resource| known.name == resource.name && known.kind == resource.kind;
        let index = self.resources.iter().position(same).or_else(|| {
            (self.resources.len() < Self::MAX_RESOURCES).then(|| {
                self.resources.push(resource.clone());
                self.resources.len() - 1
            })
        })?;
        Some(index as ResourceId)
    }

    #[inline]
    pub fn resource(&self, id: ResourceId) -> &Resource {
        &self.resources[id as usize]
    }

    /// Indexed by [`ResourceId`].
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }
}
