//! How a ring or a pool is allocated and released, which `scopestats capacity` replays.

use serde::{Deserialize, Serialize};

use crate::values::{Parsed, choice, size, switch};

/// Below this limit, no sum of a trace's allocations overflows.
const LARGEST: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AllocatorKind {
    /// Any free units will do.
    Slots,
    /// A block may not straddle the end of the ring.
    Contiguous,
    /// A request takes the lowest free block that is large enough.
    FirstFit,
    /// A request takes the smallest free block that is large enough.
    BestFit,
    /// Blocks are powers of two, which split in halves and merge again.
    Buddy,
}

impl AllocatorKind {
    pub const ALL: [Self; 5] = [
        Self::Slots,
        Self::Contiguous,
        Self::FirstFit,
        Self::BestFit,
        Self::Buddy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Slots => "slots",
            Self::Contiguous => "contiguous",
            Self::FirstFit => "first-fit",
            Self::BestFit => "best-fit",
            Self::Buddy => "buddy",
        }
    }
}

/// What the host does with a request for which there is no room.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhenFull {
    /// It refuses the request.
    Fail,
    /// It waits until there is room.
    Wait,
    /// It loses what was to be added.
    DropNew,
    /// It loses the oldest blocks.
    DropOld,
}

impl WhenFull {
    pub const ALL: [Self; 4] = [Self::Fail, Self::Wait, Self::DropNew, Self::DropOld];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Wait => "wait",
            Self::DropNew => "drop-new",
            Self::DropOld => "drop-old",
        }
    }
}

/// When the oldest allocation may go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Release {
    /// Once its scope has closed.
    Scope,
    /// When the recorded tail passed it.
    Tail,
    /// At some unknown time after its scope has closed.
    Late,
}

/// `None` is a rule that was not given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocator: Option<AllocatorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    /// The units that always stay free.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reserved: Option<u32>,
    /// Each allocation is rounded up to a multiple of this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub align: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_of_two: Option<bool>,
    /// The smallest size that the host accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smallest: Option<u32>,
    /// The units in front of each block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<u32>,
    /// Each allocation is rounded up to at least this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_block: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full: Option<WhenFull>,
}

impl Rules {
    pub const KEYS: [&str; 9] = [
        "allocator",
        "release",
        "reserved",
        "align",
        "power-of-two",
        "smallest",
        "header",
        "min-block",
        "full",
    ];

    /// `key` is the name of a flag of `scopestats capacity`.
    pub fn set(&mut self, key: &str, value: &str) -> Parsed<()> {
        let value = value.trim();
        match key {
            "allocator" => self.allocator = Some(Self::allocator(value)?),
            "release" => self.release = Some(Self::release(value)?),
            "reserved" => self.reserved = Some(Self::amount(value)?),
            "align" => self.align = Some(Self::alignment(value)?),
            "power-of-two" => self.power_of_two = Some(switch(value)?),
            "smallest" => self.smallest = Some(Self::amount(value)?),
            "header" => self.header = Some(Self::amount(value)?),
            "min-block" => self.min_block = Some(Self::amount(value)?),
            "full" => self.full = Some(Self::full(value)?),
            _ => {
                return Err(format!(
                    "is for none of the rules: {}",
                    Self::KEYS.join(", ")
                ));
            }
        }
        Ok(())
    }

    pub fn allocator(text: &str) -> Parsed<AllocatorKind> {
        choice(text, &AllocatorKind::ALL.map(|it| (it.name(), it)))
    }

    pub fn full(text: &str) -> Parsed<WhenFull> {
        choice(text, &WhenFull::ALL.map(|it| (it.name(), it)))
    }

    pub fn release(text: &str) -> Parsed<Release> {
        use Release::{Late, Scope, Tail};
        choice(text, &[("scope", Scope), ("tail", Tail), ("late", Late)])
    }

    pub fn amount(text: &str) -> Parsed<u32> {
        match size(text)? {
            amount @ ..=LARGEST => Ok(amount as u32),
            _ => Err("is past the limit of 1G".into()),
        }
    }

    pub fn alignment(text: &str) -> Parsed<u32> {
        match Self::amount(text)? {
            0 => Err("is not an alignment of 1 or more".into()),
            alignment => Ok(alignment),
        }
    }

    /// These rules, with `fallback`'s for those not given.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            allocator: self.allocator.or(fallback.allocator),
            release: self.release.or(fallback.release),
            reserved: self.reserved.or(fallback.reserved),
            align: self.align.or(fallback.align),
            power_of_two: self.power_of_two.or(fallback.power_of_two),
            smallest: self.smallest.or(fallback.smallest),
            header: self.header.or(fallback.header),
            min_block: self.min_block.or(fallback.min_block),
            full: self.full.or(fallback.full),
        }
    }

    /// These rules without those that only a pool can follow.
    pub fn for_rings(self) -> Self {
        use AllocatorKind::{Contiguous, Slots};
        Self {
            allocator: self.allocator.filter(|it| matches!(it, Slots | Contiguous)),
            header: None,
            min_block: None,
            ..self
        }
    }

    /// Whether a reader of format 1 knows all of these.
    pub fn are_in_format_1(&self) -> bool {
        self.for_rings() == *self && self.full.is_none()
    }
}
