//! How each run ended and where, as the page's script reads it.

use serde_json::{Value, json};

use super::tracks::MAX_ROWS;
use scopestats_analysis::{LastLevel, RunStatus, Stack, Status};
use scopestats_text::health::{ending, evidence, facts, notes, verdict};

pub fn encode(status: &Status<'_>) -> Value {
    let stop = |(index, run)| stop(run, &status.stacks(index));
    json!({
        "verdict": verdict(status),
        "facts": facts(status),
        "notes": status.runs.iter().map(notes).collect::<Vec<_>>(),
        "worstFirst": status.worst_first(),
        "stops": status.runs.iter().enumerate().map(stop).collect::<Value>(),
    })
}

fn stop(run: &RunStatus<'_>, stacks: &[Stack<'_, '_>]) -> Value {
    let mut room = MAX_ROWS;
    let threads = stacks.iter().map_while(|stack| {
        let scopes = stack.scopes.iter().enumerate().rev().take(room);
        let scopes = Vec::from_iter(scopes.map(|(outer, scope)| {
            let mut value = json!(scope);
            (value["openNs"], value["outer"]) = (scope.open_ns.into(), outer.into());
            value
        }));
        room -= scopes.len();
        (!scopes.is_empty()).then(|| json!({"scopes": scopes, "evidence": evidence(stack, run)}))
    });
    json!({
        "ending": ending(run),
        "hasDied": run.has_died(),
        "open": stacks.iter().map(|it| it.scopes.len()).sum::<usize>(),
        "threads": threads.collect::<Value>(),
        "levels": run.levels_by_concern().into_iter().map(level).collect::<Value>(),
    })
}

fn level(level: &LastLevel<'_>) -> Value {
    let mut value = json!(level);
    value["unit"] = level.unit.into();
    (value["isOwn"], value["isAsAtBegin"]) = (level.is_own.into(), level.is_as_at_begin.into());
    value
}
