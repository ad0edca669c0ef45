//! Parses the usual line: a flat object of strings and unsigned integers.
//!
//! Lines repeat their keys, so the parser learns which keys follow each key, together with the
//! punctuation and spaces around them, and then passes each with one comparison. It never rejects a
//! line: whatever surprises it is left to `general`.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::batch::{Batch, Cell, Field, Numbers, phase_named};
use crate::visitor::RareKeys;
use scopestats_model::{ABSENT, Phase, PoolOp, Record, Site, SiteId};

const WINDOW: usize = 32;
const MAX_SUCCESSORS: usize = 8;
const MAX_STEPS: usize = 4096;
const LINE_START: usize = 0;
const ONES: u64 = 0x0101_0101_0101_0101;

/// The text from the end of one value to the start of the next, such as `,"depth":`.
#[derive(Clone, Copy)]
struct Step<'a> {
    text: &'a [u8],
    /// The first [`WINDOW`] bytes of `text`, and which of them count.
    bytes: [u8; WINDOW],
    mask: [u8; WINDOW],
    field: Field,
    /// The first step to try after this one's value.
    next: usize,
    /// The step to try in place of this one, or [`LINE_START`] if there is none.
    otherwise: usize,
}

impl Step<'_> {
    /// Holds the place of one that is still to be learnt, and starts nothing.
    const UNKNOWN: Self = Self {
        text: &[],
        bytes: [1; WINDOW],
        mask: [0; WINDOW],
        field: Field::RareKeys,
        next: LINE_START,
        otherwise: LINE_START,
    };

    /// Without a branch for each byte, this compiles to a few vector instructions.
    #[inline(always)]
    fn agrees_with(&self, window: &[u8; WINDOW]) -> bool {
        (0..WINDOW).fold(true, |all, at| {
            all & (window[at] & self.mask[at] == self.bytes[at])
        })
    }
}

/// A site's strings as the file has them, with their quotes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct QuotedSite<'a> {
    location: Option<&'a [u8]>,
    name: Option<&'a [u8]>,
    file: Option<&'a [u8]>,
}

impl Hash for QuotedSite<'_> {
    /// Few sites differ in `file` alone.
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self.location.unwrap_or_default());
        hasher.write(self.name.unwrap_or_default());
    }
}

impl QuotedSite<'_> {
    fn decode(self) -> Option<Site> {
        let text = |quoted: Option<&[u8]>| quoted.map(serde_json::from_slice).transpose().ok();
        Some(Site {
            location: text(self.location)??,
            name: text(self.name)?,
            file: text(self.file)?,
        })
    }
}

pub struct Parser<'a> {
    text: &'a [u8],
    steps: Vec<Step<'a>>,
    /// The first step to try after each key.
    states: HashMap<&'a [u8], usize>,
    sites: HashMap<QuotedSite<'a>, SiteId>,
    /// By their quoted names.
    resources: HashMap<&'a [u8], u16>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            steps: vec![Step::UNKNOWN],
            states: HashMap::default(),
            sites: HashMap::default(),
            resources: HashMap::default(),
        }
    }

    /// Adds the line at `start` to `batch` and returns where the next starts, or declines.
    #[inline]
    pub fn line(&mut self, start: usize, batch: &mut Batch) -> Option<usize> {
        let rest = self.object(&self.text[start..], batch);
        if rest.is_none() {
            batch.abandon_row();
        }
        Some(self.text.len() - rest?.len())
    }

    #[inline]
    fn object(&mut self, mut rest: &'a [u8], batch: &mut Batch) -> Option<&'a [u8]> {
        let mut numbers = Numbers::UNSET;
        let mut site = QuotedSite::default();
        let (mut phase, mut resource, mut tag) = (None, None, None);
        let mut state = LINE_START;
        while *rest.first()? != b'}' {
            let window = rest.first_chunk()?;
            let starts = |step: &Step| {
                step.agrees_with(window)
                    && (step.text.len() <= WINDOW || rest.starts_with(step.text))
            };
            let Some(step) = find(&self.steps, state, starts) else {
                self.learn(state, rest, batch)?;
                continue;
            };
            rest = rest.get(step.text.len()..)?;
            state = step.next;
            match step.field {
                Field::Number(key) => numbers.set(key, take_integer(&mut rest)?),
                Field::Other(key) => batch.cells.push(Cell {
                    key,
                    value: take_integer(&mut rest)?,
                }),
                Field::Site if site.location.is_none() => {
                    site.location = Some(take_string(&mut rest)?)
                }
                Field::Name if site.name.is_none() => site.name = Some(take_string(&mut rest)?),
                Field::File if site.file.is_none() => site.file = Some(take_string(&mut rest)?),
                Field::Phase => {
                    let quoted = take_string(&mut rest)?;
                    phase = Some(phase_named(&quoted[1..quoted.len() - 1])?);
                    rest = take_numbers(rest, &self.steps, &mut state, &mut numbers, batch);
                }
                Field::Resource if resource.is_none() => {
                    resource = Some(take_string(&mut rest)?);
                    rest = take_numbers(rest, &self.steps, &mut state, &mut numbers, batch);
                }
                Field::Tag if tag.is_none() => tag = Some(take_string(&mut rest)?),
                _ => return None,
            }
        }
        let rest = rest
            .strip_prefix(b"}\n")
            .or_else(|| rest.strip_prefix(b"}\r\n"))?;
        let phase = phase.filter(|phase| !matches!(phase, Phase::Aggregate | Phase::Counter))?;
        let site = match self.sites.get(&site) {
            Some(&known) => known,
            None => *self
                .sites
                .entry(site)
                .or_insert(batch.add_site(site.decode()?)),
        };
        let mut record = numbers.record(phase, site, false).ok()?;
        match (phase, resource) {
            (Phase::Pool(op), Some(name)) if is_whole(op, &record) => {
                record.resource = self.resource(name, batch)?;
            }
            (Phase::Pool(_), _) | (_, Some(_)) => return None,
            _ => {}
        }
        let rare_keys = match (phase, tag) {
            (Phase::Tag, Some(quoted)) => Some(Box::new(RareKeys {
                tag: Some(serde_json::from_slice(quoted).ok()?),
                ..RareKeys::default()
            })),
            (Phase::Tag, _) | (_, Some(_)) => return None,
            _ => None,
        };
        batch.add_row(record, rare_keys);
        Some(rest)
    }

    fn resource(&mut self, quoted: &'a [u8], batch: &mut Batch) -> Option<u16> {
        self.resources.get(quoted).copied().or_else(|| {
            let id = batch.add_resource(serde_json::from_slice(quoted).ok()?)?;
            self.resources.insert(quoted, id);
            Some(id)
        })
    }

    /// Adds the step that `rest` starts with to those of `state`.
    #[cold]
    fn learn(&mut self, state: usize, rest: &'a [u8], batch: &mut Batch) -> Option<()> {
        let (mut last, mut known) = (state, 1);
        while self.steps[last].otherwise != LINE_START {
            (last, known) = (self.steps[last].otherwise, known + 1);
        }
        if known == MAX_SUCCESSORS || self.steps.len() >= MAX_STEPS {
            return None;
        }
        let past =
            |text: &'a [u8], mark: &[u8]| Some(skip_spaces(skip_spaces(text).strip_prefix(mark)?));
        let mut after = past(rest, if state == LINE_START { b"{" } else { b"," })?;
        let key = take_string(&mut after)?;
        let text = &rest[..rest.len() - past(after, b":")?.len()];
        let field = batch.field(&serde_json::from_slice::<String>(key).ok()?);

        let (mut bytes, mut mask) = ([0; WINDOW], [0; WINDOW]);
        let shown = text.len().min(WINDOW);
        bytes[..shown].copy_from_slice(&text[..shown]);
        mask[..shown].fill(0xff);
        let next = *self.states.entry(key).or_insert_with(|| {
            self.steps.push(Step::UNKNOWN);
            self.steps.len() - 1
        });
        let step = Step {
            text,
            bytes,
            mask,
            field,
            next,
            otherwise: LINE_START,
        };
        if self.steps[last].text.is_empty() {
            self.steps[last] = step;
        } else {
            self.steps[last].otherwise = self.steps.len();
            self.steps.push(step);
        }
        Some(())
    }
}

/// Whether a pool record surely has the keys that it needs.
#[inline]
fn is_whole(op: PoolOp, record: &Record) -> bool {
    (record.number != ABSENT || matches!(op, PoolOp::Failed | PoolOp::Waited))
        && (record.parent_id != ABSENT || op != PoolOp::Resize)
        && (record.size != ABSENT || op == PoolOp::Free)
}

/// Tries the step `first`, and then those that stand in for it.
#[inline(always)]
fn find<'s, 'a>(
    steps: &'s [Step<'a>],
    first: usize,
    is_it: impl Fn(&Step) -> bool,
) -> Option<&'s Step<'a>> {
    let mut step = &steps[first];
    while !is_it(step) {
        if step.otherwise == LINE_START {
            return None;
        }
        step = &steps[step.otherwise];
    }
    Some(step)
}

/// Takes as many short keys with integers as come next, which is all that follows the usual line's
/// phase. A loop of its own keeps its state in registers.
#[inline(never)]
fn take_numbers<'a>(
    mut rest: &'a [u8],
    steps: &[Step],
    state: &mut usize,
    numbers: &mut Numbers,
    batch: &mut Batch,
) -> &'a [u8] {
    let mut first = *state;
    while let Some(window) = rest.first_chunk::<{ 2 * WINDOW }>()
        && let Some(start) = window.first_chunk()
        && let Some(step) = find(steps, first, |step| step.agrees_with(start))
        && step.text.len() <= WINDOW
    {
        let mut after = &window[step.text.len()..];
        match (step.field, take_integer(&mut after)) {
            (Field::Other(key), Some(value)) => batch.cells.push(Cell { key, value }),
            (Field::Number(key), Some(value)) => numbers.set(key, value),
            _ => break,
        }
        (rest, first) = (&rest[window.len() - after.len()..], step.next);
    }
    *state = first;
    rest
}

fn skip_spaces(text: &[u8]) -> &[u8] {
    &text[text
        .iter()
        .take_while(|&&byte| byte == b' ' || byte == b'\t')
        .count()..]
}

/// Takes a string with its quotes. Whether its contents are valid is left to whoever decodes it.
#[inline(always)]
fn take_string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let text = *rest;
    if *text.first()? != b'"' {
        return None;
    }
    let mut at = 1;
    loop {
        let word = u64::from_le_bytes(*text.get(at..)?.first_chunk()?);
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        // A borrow can mark bytes after a true match, but never before the first.
        let stops = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES * 0x80);
        if stops == 0 {
            at += 8;
            continue;
        }
        at += stops.trailing_zeros() as usize / 8;
        match text[at] {
            b'"' => {
                *rest = &text[at + 1..];
                return Some(&text[..=at]);
            }
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

/// Takes the digits of an unsigned integer, eight at a time. If a fraction or an exponent follows,
/// no step matches it.
#[inline(always)]
fn take_integer(rest: &mut &[u8]) -> Option<u64> {
    const POWERS: [u64; 9] = [
        1,
        10,
        100,
        1000,
        10_000,
        100_000,
        1_000_000,
        10_000_000,
        100_000_000,
    ];
    let (mut value, mut count) = leading_digits(rest.first_chunk()?);
    if (count == 0) | (count > 1) & (rest[0] == b'0') {
        return None;
    }
    *rest = &rest[count..];
    while count == 8 && rest.first()?.is_ascii_digit() {
        let more;
        (more, count) = leading_digits(rest.first_chunk()?);
        value = value.checked_mul(POWERS[count])?.checked_add(more)?;
        *rest = &rest[count..];
    }
    Some(value)
}

/// The value of the digits that `bytes` starts with, and how many there are.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    let digits = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(b'0'));
    let above_nine = (digits.wrapping_add(ONES * (0x80 - 10)) | digits) & (ONES * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    let digits = digits.wrapping_shl(64 - 8 * count);
    let pairs = digits.wrapping_mul(1 + (10 << 8)) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(1 + (100 << 16)) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(1 + (10_000 << 32)) >> 32, count as usize)
}

#[cfg(test)]
mod tests;
