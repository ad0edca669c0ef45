//! The resources that the host has declared, their capacities, and each group's order.

use serde::{Deserialize, Serialize};

use scopestats_model::error::{Error, Result};
use scopestats_model::{Kind, Rules, Slot, Wrap};

pub const MAX_GROUPS: usize = 32;
pub const MAX_RESOURCE_RINGS: u32 = 256;
pub const MAX_VALUES: usize = 2 * MAX_RESOURCES;
// The rest bound the size of line 1.
pub const MAX_RESOURCES: usize = 32;
const MAX_CAPACITIES: usize = 512;
const MAX_NAME_LEN: usize = 48;
const MAX_UNIT_LEN: usize = 24;

/// The keys of records, then those of line 1. Later keys start with `_`, so the list never grows.
const RESERVED_KEYS: &str = "site name file phase task_id depth ring tid thread ts dur unwound \
    span_id parent_id op value count reason \
    version scopestats complete fatal fatal_reason dropped total job pid host rank program \
    start_unix_ns clock settings waited_ns misuse error recovered resources";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub kind: Kind,
    pub unit: String,
    /// By ring. A level has at most one.
    pub capacities: Vec<Option<u64>>,
    pub rules: Rules,
    /// One of its capacities has changed since the run began.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resized: bool,
}

impl Declaration {
    /// The record keys of its values, in the order of a sample.
    pub fn keys(&self) -> Vec<String> {
        self.kind.keys(&self.name)
    }

    pub fn capacity_key(&self) -> String {
        format!("{}_max", self.name)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Declarations {
    resources: Vec<Declaration>,
    /// For each group, its resources' places in `resources`.
    groups: Vec<Vec<usize>>,
}

impl Declarations {
    pub fn resources(&self) -> &[Declaration] {
        &self.resources
    }

    /// A group's resources, in declaration order.
    pub fn group(&self, group: usize) -> impl Iterator<Item = &Declaration> {
        let places = self.groups.get(group).into_iter().flatten();
        places.filter_map(|&place| self.resources.get(place))
    }

    /// Where a group's rings and levels lie in its samples. Resources are numbered as listed.
    pub fn slots(&self, group: usize) -> impl Iterator<Item = Slot> {
        let (places, mut end) = (self.groups.get(group).into_iter().flatten(), 0);
        places.filter_map(move |&place| {
            let kind = Some(self.resources.get(place)?.kind).filter(|&it| it != Kind::Pool)?;
            let slot = Slot {
                resource: place as u32,
                kind,
                offset: end,
                wrap: Wrap::Bits64,
            };
            end = slot.end();
            Some(slot)
        })
    }

    /// The keys of a whole sample of a group.
    pub fn keys(&self, group: usize) -> Vec<String> {
        self.group(group).flat_map(Declaration::keys).collect()
    }

    /// How many values a whole sample of a group has.
    pub fn width(&self, group: usize) -> usize {
        self.keys(group).len()
    }

    /// Declaring the same thing again changes nothing.
    pub fn declare(&mut self, group: usize, name: &str, kind: Kind, unit: &str) -> Result<()> {
        let resource = Declaration {
            name: name.into(),
            kind,
            unit: unit.into(),
            capacities: Vec::new(),
            rules: Rules::default(),
            resized: false,
        };
        let place = self.admit(resource).map_err(|why| refusal(name, &why))?;
        self.groups
            .resize(self.groups.len().max(group + 1), Vec::new());
        if !self.groups[group].contains(&place) {
            self.groups[group].push(place);
        }
        Ok(())
    }

    fn admit(&mut self, new: Declaration) -> std::result::Result<usize, String> {
        if let Some(place) = self.place_of(&new.name) {
            let Declaration { kind, unit, .. } = &self.resources[place];
            let is_other_unit = !(unit.is_empty() || new.unit.is_empty() || *unit == new.unit);
            return match *kind {
                kind if kind == new.kind && is_other_unit => {
                    Err(format!("is already declared in {unit:?}"))
                }
                kind if kind == new.kind => Ok(place),
                kind => Err(format!("is already declared as a {}", kind.name())),
            };
        }
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if !new.name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !new.name.chars().all(is_word)
        {
            return Err("must be ASCII letters, digits and _, and start with a letter".into());
        }
        if new.name.len() > MAX_NAME_LEN {
            return Err(format!("is longer than {MAX_NAME_LEN} bytes"));
        }
        if new.unit.len() > MAX_UNIT_LEN {
            return Err(format!("has a unit longer than {MAX_UNIT_LEN} bytes"));
        }
        if RESERVED_KEYS.split_whitespace().any(|key| key == new.name) {
            return Err("clashes with a key of the trace format".into());
        }
        let all_keys =
            |resource: &Declaration| [resource.keys(), vec![resource.capacity_key()]].concat();
        for old in &self.resources {
            if let Some(key) = all_keys(old)
                .into_iter()
                .find(|key| all_keys(&new).contains(key))
            {
                return Err(format!(
                    "clashes with the key {key:?} of resource {:?}",
                    old.name
                ));
            }
        }
        if self.resources.len() == MAX_RESOURCES {
            return Err(format!("is past the limit of {MAX_RESOURCES} resources"));
        }
        self.resources.push(new);
        Ok(self.resources.len() - 1)
    }

    pub fn set_capacity(&mut self, name: &str, ring: u32, capacity: u64) -> Result<()> {
        let place = self.declared(name)?;
        let held: usize = self
            .resources
            .iter()
            .map(|each| each.capacities.len())
            .sum();
        let resource = &mut self.resources[place];
        if resource.kind == Kind::Level && ring != 0 {
            return Err(refusal(
                name,
                &format!("is a level, so its ring is 0, not {ring}"),
            ));
        }
        if ring >= MAX_RESOURCE_RINGS {
            let why = format!("can't have ring {ring}: rings are below {MAX_RESOURCE_RINGS}");
            return Err(refusal(name, &why));
        }
        let added = (ring as usize + 1).saturating_sub(resource.capacities.len());
        if held + added > MAX_CAPACITIES {
            let why =
                format!("can't have ring {ring}: the limit is {MAX_CAPACITIES} capacities in all");
            return Err(refusal(name, &why));
        }
        resource.capacities.extend(std::iter::repeat_n(None, added));
        let before = resource.capacities[ring as usize].replace(capacity);
        resource.resized |= before.is_some_and(|it| it != capacity);
        Ok(())
    }

    /// A run starts with the capacities as they are, whatever they were before.
    pub fn forget_resizes(&mut self) {
        self.resources.iter_mut().for_each(|it| it.resized = false);
    }

    pub fn set_rule(&mut self, name: &str, key: &str, value: &str) -> Result<()> {
        let place = self.declared(name)?;
        let resource = &mut self.resources[place];
        if resource.kind == Kind::Level {
            return Err(refusal(
                name,
                "is a level, and only a ring or a pool has rules",
            ));
        }
        let mut rules = resource.rules;
        (rules.set(key, value))
            .map_err(|why| refusal(name, &format!("can't take {key:?}: {value:?} {why}")))?;
        let misfit = match resource.kind {
            Kind::Pool => rules
                .release
                .map(|_| "its records say when blocks are freed"),
            _ => (rules.for_rings() != rules).then_some("that rule is for a pool"),
        };
        if let Some(why) = misfit {
            let kind = resource.kind.name();
            return Err(refusal(
                name,
                &format!("is a {kind} and can't take {key:?}: {why}"),
            ));
        }
        // Line 1 has room for the later rules, or for the six bytes that JSON gives each such character.
        if !rules.are_in_format_1() && resource.unit.contains(|c| c < ' ') {
            let why = format!("can't take {key:?}, since its unit has a control character");
            return Err(refusal(name, &why));
        }
        resource.rules = rules;
        Ok(())
    }

    fn declared(&self, name: &str) -> Result<usize> {
        (self.place_of(name)).ok_or_else(|| refusal(name, "is not declared"))
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.resources
            .iter()
            .position(|resource| resource.name == name)
    }

    /// As much as the limits allow, in the longest form that JSON can give it.
    #[cfg(test)]
    pub fn largest() -> Self {
        let mut all = Self::default();
        for number in 0..MAX_RESOURCES {
            let name = format!("r{number:0>width$}", width = MAX_NAME_LEN - 1);
            for group in 0..MAX_GROUPS {
                all.declare(group, &name, Kind::Ring, &"\x01".repeat(MAX_UNIT_LEN))
                    .unwrap();
            }
            all.set_capacity(&name, 0, 0).unwrap();
            for ring in 0..MAX_CAPACITIES / MAX_RESOURCES {
                all.set_capacity(&name, ring as u32, u64::MAX).unwrap();
            }
            let words = [("allocator", "contiguous"), ("release", "scope")];
            let amounts = ["reserved", "align", "smallest"].map(|key| (key, "1G"));
            for (key, value) in [&words[..], &amounts, &[("power-of-two", "no")]].concat() {
                all.set_rule(&name, key, value).unwrap();
            }
        }
        all
    }
}

fn refusal(name: &str, why: &str) -> Error {
    Error::refused(format!("resource {name:?} {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_keep_their_own_order_and_repeats_change_nothing() {
        let mut all = Declarations::default();
        for (group, name, kind) in [
            (0, "heap", Kind::Ring),
            (2, "pool", Kind::Level),
            (2, "heap", Kind::Ring),
            (0, "heap", Kind::Ring),
        ] {
            all.declare(group, name, kind, "").unwrap();
        }
        let keys: Vec<_> = all.group(2).flat_map(Declaration::keys).collect();
        assert_eq!(keys, ["pool", "heap_start", "heap_end"]);
        assert_eq!([0, 1, 2].map(|group| all.width(group)), [2, 0, 3]);
    }

    #[test]
    fn a_bad_name_is_refused_with_its_cause() {
        let mut all = Declarations::default();
        all.declare(0, "heap", Kind::Ring, "bytes").unwrap();
        let error = all.declare(1, "heap", Kind::Ring, "slots").unwrap_err();
        assert!(error.to_string().contains("already declared in \"bytes\""));
        for (name, cause) in [
            ("heap", "already declared as a ring"),
            ("heap_end", "clashes with the key \"heap_end\""),
            ("heap_max", "clashes with the key \"heap_max\""),
            ("depth", "clashes with a key"),
            ("", "start with a letter"),
            ("_x", "start with a letter"),
            ("a\"b", "ASCII letters"),
            (&"x".repeat(49), "longer than 48"),
        ] {
            let error = all
                .declare(0, name, Kind::Level, "")
                .unwrap_err()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert_eq!(all.resources().len(), 1);
    }

    #[test]
    fn a_resource_with_every_rule_is_no_longer_than_the_largest() {
        let mut all = Declarations::largest();
        let length = |all: &Declarations| serde_json::to_string(all).unwrap().len();
        let (most, name) = (length(&all), all.resources[0].name.clone());
        let error = all.set_rule(&name, "header", "8").unwrap_err();
        assert!(error.to_string().contains("that rule is for a pool"));
        all.resources[0].kind = Kind::Pool;
        all.resources[0].rules.release = None;
        let error = all.set_rule(&name, "header", "8").unwrap_err();
        assert!(error.to_string().contains("control character"));
        all.resources[0].unit = "\"".repeat(MAX_UNIT_LEN);
        for (key, value) in [("header", "1G"), ("min-block", "1G"), ("full", "drop-new")] {
            all.set_rule(&name, key, value).unwrap();
        }
        assert!(length(&all) <= most);
    }

    #[test]
    fn one_past_each_limit_is_refused() {
        let mut all = Declarations::largest();
        let name = all.resources()[0].name.clone();
        assert!(all.declare(0, "more", Kind::Level, "").is_err());
        assert!(all.set_capacity(&name, 16, 1).is_err());
        assert!(all.set_capacity(&name, 15, 1).is_ok());
    }
}
