//! Parses any line, with serde_json. It defines what a line means; `fast` only gets there sooner.

use serde_json::{Map, Value};

use super::batch::{Batch, Cell, Field, Numbers, OtherLine, phase_named};
use crate::aiperf;
use crate::first_line::{appended, is_meta, trim};
use crate::visitor::RareKeys;
use scopestats_model::{ABSENT, Meta, Phase, PoolOp, Site};

type Object = Map<String, Value>;

/// How much of an unknown phase's name a warning shows.
const MAX_PHASE_CHARS: usize = 40;

pub fn line(text: &[u8], batch: &mut Batch) {
    let text = trim(text);
    if text.is_empty() {
        return;
    }
    let outcome = match serde_json::from_slice(text) {
        Ok(object) if is_meta(&object) => {
            return batch
                .other_lines
                .push((batch.lines, OtherLine::Meta(Meta::new(object))));
        }
        Ok(object) if object.get("metadata").is_some_and(aiperf::is_request) => {
            aiperf::parse(&object.into()).map(|line| {
                batch
                    .other_lines
                    .push((batch.lines, OtherLine::Request(line.into())))
            })
        }
        Ok(object) => record(object, batch),
        Err(error) => match joined(text) {
            Some(halves) => return halves.into_iter().for_each(|half| line(half, batch)),
            None => Err(describe(text, &error)),
        },
    };
    if let Err(reason) = outcome {
        batch.abandon_row();
        batch
            .other_lines
            .push((batch.lines, OtherLine::Damaged(reason)));
        batch
            .other_lines
            .extend(appended(text).map(|(_, meta)| (batch.lines, OtherLine::Meta(meta))));
    }
}

/// The two objects of a line where a file was appended to one that lacks its last newline.
fn joined(text: &[u8]) -> Option<[&[u8]; 2]> {
    let mut objects = serde_json::Deserializer::from_slice(text).into_iter::<Object>();
    objects.next()?.ok()?;
    let (first, second) = text.split_at(objects.byte_offset());
    serde_json::from_slice::<Object>(trim(second)).ok()?;
    Some([first, second])
}

fn describe(text: &[u8], error: &serde_json::Error) -> String {
    if !text.starts_with(b"{") {
        "is not a JSON object".to_owned()
    } else if error.is_eof() {
        "is cut short".to_owned()
    } else {
        format!("is not valid JSON at column {}", error.column())
    }
}

fn record(object: Object, batch: &mut Batch) -> Result<(), String> {
    let text = |key: &str| object.get(key).and_then(Value::as_str);
    let name = text("phase").ok_or("has no \"phase\"")?;
    let resource = text("_resource");
    // Without our key, a phase such as "free" or "tag" is another tool's.
    let is_ours = |phase: &Phase| match phase {
        Phase::Pool(_) => resource.is_some(),
        Phase::Tag => text("_tag").is_some(),
        _ => true,
    };
    let Some(phase) = phase_named(name.as_bytes()).filter(is_ours) else {
        let other = OtherLine::UnknownPhase(name.chars().take(MAX_PHASE_CHARS).collect());
        batch.other_lines.push((batch.lines, other));
        return Ok(());
    };
    let site = Site {
        location: text("site").ok_or("has no \"site\"")?.into(),
        name: text("name").map(Into::into),
        file: text("file").map(Into::into),
    };
    let is_missing = |key: &&&str| object.get(**key).is_none_or(Value::is_null);
    if let Some(key) = required_keys(phase).iter().find(is_missing) {
        let article = if name.starts_with('a') { "an" } else { "a" };
        return Err(format!("is {article} {name} with no \"{key}\""));
    }
    let resource = resource.filter(|_| matches!(phase, Phase::Pool(_)));
    let mut numbers = Numbers::UNSET;
    for (key, value) in object.iter().filter(|(_, value)| !value.is_null()) {
        match batch.field(key) {
            Field::Number(number) if resource.is_some() || !number.is_of_pools() => {
                let wrong = || format!("has a \"{key}\" that is not an unsigned integer");
                numbers.set(number, Meta::whole_number(value).ok_or_else(wrong)?);
            }
            Field::Other(key) => batch.cells.push(Cell {
                key,
                value: resource_value(value),
            }),
            _ => {}
        }
    }
    let unwound = object.get("unwound").and_then(Meta::truth) == Some(true);
    let mut record = (numbers.record(phase, 0, unwound))
        .map_err(|key| format!("has a \"{key}\" that is past the limit"))?;
    record.site = batch.add_site(site);
    if let Some(name) = resource {
        record.resource = (batch.add_resource(name.into())).ok_or("names one resource too many")?;
    }

    let [thread, op, reason] = ["thread", "op", "reason"].map(|key| text(key).map(str::to_owned));
    let aggregates = object
        .iter()
        .filter(|(key, _)| phase == Phase::Aggregate && key.starts_with('_'));
    let aggregates = aggregates
        .map(|(key, value)| (key.clone(), value.to_string()))
        .collect();
    let rare_keys = RareKeys {
        thread,
        op,
        reason,
        tag: text("_tag").filter(|_| phase == Phase::Tag).map(Into::into),
        aggregates,
    };
    batch.add_row(
        record,
        (rare_keys != RareKeys::default()).then(|| Box::new(rare_keys)),
    );
    Ok(())
}

fn required_keys(phase: Phase) -> &'static [&'static str] {
    match phase {
        Phase::Counter => &["value"],
        Phase::Pool(PoolOp::Alloc) => &["_block", "_size"],
        Phase::Pool(PoolOp::Free) => &["_block"],
        Phase::Pool(PoolOp::Resize) => &["_block", "_new_block", "_size"],
        Phase::Pool(PoolOp::Failed | PoolOp::Waited) => &["_size"],
        _ => &[],
    }
}

/// simpler's signed 32-bit counts turn negative when they wrap; they read as unsigned.
fn resource_value(value: &Value) -> u64 {
    let wrapped = || Some(u64::from(i32::try_from(value.as_i64()?).ok()? as u32));
    Meta::whole_number(value).or_else(wrapped).unwrap_or(ABSENT)
}
