//! Sites: resolving each at its first use in a run, and making them at run time.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::{Acquire, Release};

use super::epoch::{Epoch, epoch_of};
use super::groups::group_named;
use super::run::Run;
use crate::abi::{SCOPESTATS_ADVANCED, Site};
use crate::config::{Filter, Level, Location};
use crate::ring::catalog::{self, Role};
use crate::ring::{Head, MAX_COUNTERS, MAX_SITES, RingFile};
use scopestats_model::Kind;

/// How a hook uses a site. A site made at run time may serve all kinds of hook.
#[derive(Clone, Copy)]
pub enum Use {
    Scope,
    /// A pool's hook too, which then adds its resource to what is cached.
    Span,
    /// A task takes only the site's group.
    Task,
    Counter(Role),
}

impl Use {
    #[inline(always)]
    pub const fn cache_index(self) -> usize {
        match self {
            Self::Scope => 0,
            Self::Span => 1,
            Self::Task => 2,
            Self::Counter(Role::Max) => 3,
            Self::Counter(_) => 4,
        }
    }
}

/// The low bits of a [`Head`], or a counter's number; or else a flag that says why not.
#[derive(Clone, Copy, PartialEq)]
pub struct Resolved(u64);

impl Resolved {
    /// Goes with the site's number, or with 0 if it has none.
    const FILTERED: u64 = 1 << 30;
    /// The site is malformed, or past a limit.
    pub const REFUSED: Self = Self(1 << 29);
    /// Set if the group's bits hold the number of the resource that has the site's name.
    const DECLARED: u64 = 1 << 26;
    const POOL: u64 = 1 << 27;
    /// Set once the catalog says that the resource was not declared.
    const REPORTED: u64 = 1 << 28;

    /// A scope's number, whether or not it is recorded.
    fn site(self) -> Option<u32> {
        Some(self.filtered().or(self.head())?.site()).filter(|&id| id != 0)
    }

    pub fn without_resource(self) -> Self {
        Self(self.0 & (u64::from(MAX_SITES - 1) | Self::REFUSED.0))
    }

    /// The site, with its resource in place of a group.
    #[inline(always)]
    pub fn resource(self, needs_pool: bool) -> Option<Head> {
        let wanted = if needs_pool {
            Self::POOL
        } else {
            Self::DECLARED
        };
        (self.0 & (wanted | u64::MAX << 32) == wanted).then_some(Head(self.0 & Head::ORIGIN_BITS))
    }

    /// The site, if it is filtered out.
    #[inline(always)]
    pub fn filtered(self) -> Option<Head> {
        Some(Head(self.0 ^ Self::FILTERED)).filter(|site| site.0 < MAX_SITES.into())
    }

    #[inline(always)]
    pub fn head(self) -> Option<Head> {
        (self.0 <= Head::ORIGIN_BITS).then_some(Head(self.0))
    }

    #[inline(always)]
    pub fn counter(self) -> Option<usize> {
        (self.0 < MAX_COUNTERS as u64).then_some(self.0 as usize)
    }
}

/// What a run mixes into the words that sites cache. As numbers these then rise from earlier runs'
/// words, through the refused and the recorded sites, to those that are filtered out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stamp {
    pub(super) first_recorded: u64,
    pub(super) first_filtered: u64,
}

impl Stamp {
    pub fn of(epoch: Epoch) -> Self {
        let first_recorded = epoch | Resolved::REFUSED.0;
        Self {
            first_recorded,
            first_filtered: first_recorded | Resolved::FILTERED,
        }
    }
}

impl Site {
    /// What was resolved in the run that has this stamp. The cache has the epoch in its high half,
    /// so a stale one gives a value that is none of the above, and the fast path need not ask.
    #[inline(always)]
    pub(super) fn cached(&self, using: Use, stamp: Stamp) -> Resolved {
        // Acquire: the collector, which learns of the site from this thread, must find its item.
        Resolved(self.cache[using.cache_index()].load(Acquire) ^ stamp.first_recorded)
    }

    pub(super) fn resolved(&self, using: Use, epoch: Epoch) -> Option<Resolved> {
        Some(self.cached(using, Stamp::of(epoch))).filter(|resolved| resolved.0 >> 32 == 0)
    }

    /// What was resolved in this run under an earlier filter.
    fn resolved_earlier(&self, using: Use, run: &Run) -> Option<Resolved> {
        let epoch = epoch_of(self.cache[using.cache_index()].load(Acquire));
        self.resolved(
            using,
            Some(epoch).filter(|it| (run.epoch..run.site_epoch()).contains(it))?,
        )
    }

    fn remember(&self, using: Use, epoch: Epoch, resolved: Resolved) {
        let word = resolved.0 ^ Stamp::of(epoch).first_recorded;
        self.cache[using.cache_index()].store(word, Release);
    }

    fn location(&self) -> Location<'_> {
        let name = self.text(self.name);
        match self.text(self.file) {
            b"" => Location {
                name,
                ..Location::ROOT
            },
            file => Location {
                name,
                file,
                line: self.line,
            },
        }
    }

    fn text(&self, field: *const c_char) -> &[u8] {
        if field.is_null() {
            return b"";
        }
        // SAFETY: the C interface requires a site's strings to end in NUL and last as long as it.
        unsafe { CStr::from_ptr(field) }.to_bytes()
    }
}

/// Resolves sites for one run.
pub struct SiteResolver {
    pub filter: Filter,
    catalog: catalog::Writer,
    last_site: u32,
    /// A hash of each counter's name and operation, by number. With so few, none collide.
    counters: Vec<u64>,
}

impl SiteResolver {
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            catalog: catalog::Writer::default(),
            last_site: Head::ROOT.site(),
            counters: Vec::with_capacity(MAX_COUNTERS),
        }
    }

    pub fn resolve(&mut self, site: &Site, using: Use, run: &Run) -> Resolved {
        site.resolved(using, run.site_epoch()).unwrap_or_else(|| {
            let resolved = match (site.resolved_earlier(using, run), using) {
                (None, _) => self.decide(site, using, None, run),
                (Some(earlier), Use::Scope) => self.decide(site, using, earlier.site(), run),
                (earlier, _) => earlier,
            };
            let resolved = resolved.unwrap_or(Resolved::REFUSED);
            site.remember(using, run.site_epoch(), resolved);
            resolved
        })
    }

    /// Looks for the resource of a site that is resolved as a span. It may be declared late.
    pub fn resolve_resource(&mut self, site: &Site, needs_pool: bool, run: &Run) -> Option<Head> {
        let mut resolved = self.resolve(site, Use::Span, run);
        let id = resolved.without_resource().head()?.site();
        if let Some((number, kind)) = run.instances.find(site.location().name) {
            let pool = if kind == Kind::Pool {
                Resolved::POOL
            } else {
                0
            };
            resolved.0 |= Head::new(0, number).0 | Resolved::DECLARED | pool;
        }
        let head = resolved.resource(needs_pool);
        if head.is_none() && resolved.0 & Resolved::REPORTED == 0 {
            self.catalog
                .append(&run.file, Role::Undeclared, id, site.location());
            resolved.0 |= Resolved::REPORTED;
        }
        site.remember(Use::Span, run.site_epoch(), resolved);
        head
    }

    /// A scope that has a number already keeps it.
    fn decide(&mut self, site: &Site, using: Use, id: Option<u32>, run: &Run) -> Option<Resolved> {
        let (file, settings) = (&*run.file, &run.settings);
        let location = site.location();
        let group = || group_named(site.text(site.group)).ok();
        // A scope that is left out still holds the blocks that are allocated in it.
        let filtered = |id: Option<u32>| Resolved(Resolved::FILTERED | u64::from(id.unwrap_or(0)));
        let head = match using {
            Use::Counter(role) => {
                return self
                    .counter(role, location, file)
                    .map(|number| Resolved(number.into()));
            }
            Use::Task => Head::new(0, group()?),
            Use::Span => Head::new(self.add_site(Role::Span, location, file)?, 0),
            Use::Scope if site.level == SCOPESTATS_ADVANCED && settings.level == Level::Basic => {
                // As a span, since no filter could have matched it.
                return Some(filtered(
                    id.or_else(|| self.add_site(Role::Span, location, file)),
                ));
            }
            Use::Scope => {
                let id = id.or_else(|| self.add_site(Role::Scope, location, file));
                if !settings.admits(&self.filter, location) {
                    return Some(filtered(id));
                }
                Head::new(id?, group()?)
            }
        };
        Some(Resolved(head.0))
    }

    fn add_site(&mut self, role: Role, location: Location, file: &RingFile) -> Option<u32> {
        let id = Some(self.last_site + 1).filter(|&id| id < MAX_SITES)?;
        self.catalog.append(file, role, id, location)?;
        self.last_site = id;
        Some(id)
    }

    fn counter(&mut self, role: Role, location: Location, file: &RingFile) -> Option<u32> {
        let mut hasher = DefaultHasher::new();
        (role, location.name).hash(&mut hasher);
        let hash = hasher.finish();
        if let Some(number) = self.counters.iter().position(|&known| known == hash) {
            return Some(number as u32);
        }
        let number = Some(self.counters.len()).filter(|&n| n < MAX_COUNTERS)? as u32;
        self.catalog.append(file, role, number, location)?;
        self.counters.push(hash);
        Some(number)
    }
}

/// The sites made at run time. Each lasts as long as the process, so a host may keep the pointer.
#[derive(Default)]
pub struct SiteRegistry(BTreeMap<SiteKey, Box<Site>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SiteKey {
    line: u32,
    level: u32,
    /// Name, file and group. The site points into them.
    texts: [CString; 3],
}

// SAFETY: the sites' pointers lead to the keys' strings, which move with the map and never change.
unsafe impl Send for SiteRegistry {}

impl SiteRegistry {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The same arguments give the same site. `None` past the limit.
    pub fn register(&mut self, texts: [&CStr; 3], line: u32, level: u32) -> Option<&Site> {
        let key = SiteKey {
            line,
            level,
            texts: texts.map(CStr::to_owned),
        };
        if self.0.len() >= MAX_SITES as usize && !self.0.contains_key(&key) {
            return None;
        }
        Some(self.0.entry(key).or_insert_with_key(|key| {
            let [name, file, group] = key.texts.each_ref().map(|text| text.as_ptr());
            let (size, cache) = (size_of::<Site>() as u32, Default::default());
            Box::new(Site {
                size,
                line,
                name,
                file,
                group,
                level,
                cache,
            })
        }))
    }
}
