//! Decides which keys of a run's records are resource values, and where each goes in a sample.

use foldhash::HashMap;

use crate::error::Problem;
use scopestats_model::{Catalog, Kind, Meta, Resource, ResourceId, Slot, Wrap};

/// The numbers with which simpler says which run and which buffer a record came from.
const SIMPLERS_STAMPS: [&str; 2] = ["run_epoch", "buf_seq"];

#[derive(Default)]
pub struct Layout {
    pub slots: Vec<Slot>,
    offsets: HashMap<String, usize>,
    /// The run's resources, by name.
    ids: HashMap<String, ResourceId>,
    width: usize,
    /// Line 1 names every resource, so any other key is an unknown one.
    closed: bool,
    /// This project's recorder wrote it, so a resource may have any name.
    is_own: bool,
}

impl Layout {
    pub fn of(meta: &Meta, catalog: &mut Catalog) -> Result<Self, Problem> {
        let mut layout = Self::default();
        layout.declare(meta, catalog).map(|()| layout)
    }

    /// Adds what a line 1 declares. The values that it knows already keep their places.
    pub fn declare(&mut self, meta: &Meta, catalog: &mut Catalog) -> Result<(), Problem> {
        let resources = meta.resources();
        let listed = meta.get("resources").is_some() || !resources.is_empty();
        // Line 1 of an unfinished run may be older than a declaration.
        self.closed = listed && meta.flag("complete") != Some(false);
        self.is_own = !meta.is_simplers();
        (resources.iter()).try_for_each(|it| self.add(it, meta.wrap(&it.name), catalog))
    }

    /// The number of values in a sample.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Where the value of `key` goes, if it is a resource's.
    pub fn offset(&mut self, key: &str, catalog: &mut Catalog) -> Result<Option<usize>, Problem> {
        let may_be_new = !self.closed
            && key.starts_with(|first: char| first.is_ascii_alphabetic())
            && (self.is_own || !SIMPLERS_STAMPS.contains(&key));
        if may_be_new && !self.offsets.contains_key(key) {
            let (name, kind) = match key.strip_suffix("_start").or(key.strip_suffix("_end")) {
                Some(name) => (name, Kind::Ring),
                None => (key, Kind::Level),
            };
            self.add(
                &Resource {
                    name: name.to_owned(),
                    kind,
                    unit: None,
                },
                Wrap::Bits64,
                catalog,
            )?;
        }
        Ok(self.offsets.get(key).copied())
    }

    /// The resource that a pool record names. It is a pool, unless line 1 says otherwise.
    pub fn resource(&mut self, name: &str, catalog: &mut Catalog) -> Result<ResourceId, Problem> {
        if !self.ids.contains_key(name) {
            let (name, kind, unit) = (name.to_owned(), Kind::Pool, None);
            self.add(&Resource { name, kind, unit }, Wrap::Bits64, catalog)?;
        }
        Ok(self.ids[name])
    }

    fn add(
        &mut self,
        resource: &Resource,
        wrap: Wrap,
        catalog: &mut Catalog,
    ) -> Result<(), Problem> {
        let id = catalog
            .intern_resource(resource)
            .ok_or(Problem::TooManyResources)?;
        self.ids.entry(resource.name.clone()).or_insert(id);
        if resource.kind != Kind::Pool && self.slots.iter().all(|slot| slot.resource != id) {
            self.slots.push(Slot {
                resource: id,
                kind: resource.kind,
                offset: self.width,
                wrap,
            });
            for key in resource.keys() {
                self.offsets.insert(key, self.width);
                self.width += 1;
            }
        }
        Ok(())
    }
}
