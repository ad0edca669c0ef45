//! One line of an export, in the current schema or the one before it.

use serde_json::Value;

use scopestats_model::{ABSENT, Meta, Request, RequestKind};

/// The error code that marks a cancelled request where there is no `was_cancelled`.
const CLIENT_CLOSED: u64 = 499;

#[derive(Debug)]
pub struct Line {
    /// With times since the epoch. The end is [`ABSENT`] where a request that went wrong has none.
    pub request: Request,
    /// The ids of its conversation, and of that one's parent and root.
    pub ids: [Option<Box<str>>; 3],
}

/// What tells a request from any other object with `metadata`.
pub fn is_request(metadata: &Value) -> bool {
    let keys = [
        "request_start_ns",
        "timestamp_ns",
        "x_request_id",
        "x_correlation_id",
    ];
    keys.iter().any(|key| metadata.get(key).is_some())
}

pub fn parse(line: &Value) -> Result<Line, String> {
    let (metadata, error) = (&line["metadata"], &line["error"]);
    let flag = |key: &str| Meta::truth(&metadata[key]);
    let number = |key: &str| match &metadata[key] {
        Value::Null => Ok(None),
        value => (Meta::whole_number(value).map(Some))
            .ok_or_else(|| format!("has a \"{key}\" that is not an unsigned integer")),
    };
    let metrics = Metrics(&line["metrics"]);

    let start = (number("request_start_ns")?.or(number("timestamp_ns")?))
        .ok_or("has no \"request_start_ns\"")?;
    let end = match number("request_end_ns")? {
        None => (metrics.nanoseconds("request_latency")?).map(|ns| start.saturating_add(ns)),
        end => end,
    };
    let is_cancelled =
        flag("was_cancelled").unwrap_or(Meta::whole_number(&error["code"]) == Some(CLIENT_CLOSED));
    let error = describe(error);
    let end = match end {
        _ if is_cancelled => {
            let cancellation = Meta::whole_number(&metadata["cancellation_time_ns"]);
            end.or(cancellation).filter(|&end| end >= start)
        }
        None if error.is_none() => return Err("has no \"request_end_ns\"".to_owned()),
        Some(end) if end < start => return Err("ends before it starts".to_owned()),
        end => end,
    };

    let is_warm_up = ["benchmark_phase", "credit_phase"]
        .iter()
        .any(|key| metadata[key] == "warmup");
    let kind = match () {
        () if is_warm_up => RequestKind::WarmUp,
        () if flag("context_overflow_skip") == Some(true) => RequestKind::Overflowed,
        () if error.is_some() => RequestKind::Failed,
        () if number("agent_depth")? > Some(0) => RequestKind::SubAgent,
        () => RequestKind::Main,
    };
    let to_first_token = metrics.nanoseconds("time_to_first_token")?;
    let id = |key: &str| text(&metadata[key]);
    let mut dataset_id = id("conversation_id");
    let conversation = id("x_correlation_id").or_else(|| dataset_id.take());
    Ok(Line {
        request: Request {
            kind,
            is_cancelled,
            site: 0,
            id: id("x_request_id"),
            dataset_id: dataset_id.filter(|it| Some(it) != conversation.as_ref()),
            conversation: 0,
            turn: number("turn_index")?.unwrap_or(ABSENT),
            start,
            end: end.unwrap_or(ABSENT),
            to_first_token_ns: (to_first_token.or(metrics.nanoseconds("ttft")?)).unwrap_or(ABSENT),
            input_tokens: metrics.tokens("input_sequence_length")?,
            output_tokens: metrics.tokens("output_sequence_length")?,
            cached_tokens: metrics.tokens("usage_prompt_cache_read_tokens")?,
            error,
        },
        ids: [
            conversation,
            id("parent_correlation_id"),
            id("root_correlation_id"),
        ],
    })
}

fn text(value: &Value) -> Option<Box<str>> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text[..].into()),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

fn describe(error: &Value) -> Option<Box<str>> {
    let Some(keys) = error.as_object() else {
        return text(error);
    };
    let parts: Vec<_> = (["code", "type", "message"].iter())
        .filter_map(|key| text(&error[key]))
        .collect();
    (!keys.is_empty()).then(|| parts.join(": ").into())
}

/// A number of 0 or more, which may have been saved as text.
pub fn amount(value: &Value) -> Option<f64> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite() && *number >= 0.0)
}

struct Metrics<'a>(&'a Value);

impl Metrics<'_> {
    fn value(&self, name: &str) -> Result<Option<f64>, String> {
        match &self.0[name]["value"] {
            Value::Null => Ok(None),
            value => (amount(value).map(Some))
                .ok_or_else(|| format!("has a \"{name}\" that is not a number of 0 or more")),
        }
    }

    fn tokens(&self, name: &str) -> Result<u64, String> {
        Ok(self.value(name)?.map_or(ABSENT, |it| it.round() as u64))
    }

    fn nanoseconds(&self, name: &str) -> Result<Option<u64>, String> {
        let Some(value) = self.value(name)? else {
            return Ok(None);
        };
        let scale = match self.0[name]["unit"].as_str() {
            Some("ns") => 1.0,
            Some("us") => 1e3,
            Some("ms") => 1e6,
            Some("sec" | "s") => 1e9,
            _ => {
                return Err(format!(
                    "has a \"{name}\" whose unit is not ns, us, ms or sec"
                ));
            }
        };
        Ok(Some((value * scale).round() as u64))
    }
}
