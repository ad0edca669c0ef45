use super::*;
use PoolOp::{Alloc, Failed, Free, Resize};
use scopestats_model::Phase;

/// The changes that these calls give: each is an operation, its number in the order, and its ids.
fn changes(calls: &[(PoolOp, u64, u64, u64)]) -> String {
    let describe = |log: &mut Vec<String>, _: &Call<u64>, change: Change<u64>| {
        log.push(match change {
            Change::Allocated(block) => format!("+{}", block.holder),
            Change::Freed(block) => format!("-{}", block.holder),
            Change::Resized { old, new } => format!("{}:{}>{}", new.holder, old.size, new.size),
            Change::Failed | Change::Waited => "refused".into(),
            Change::Misused(misuse) => format!("{misuse:?}"),
            Change::Lost(count) => format!("lost {count}"),
        });
    };
    let mut ledger = Ledger::default();
    for &(op, seq, number, parent_id) in calls {
        let record = Record {
            seq,
            number,
            parent_id,
            size: 10 + seq,
            ..Record::new(Phase::Pool(op))
        };
        ledger.add(&record, seq, describe);
    }
    ledger.flush(describe);
    let (_, instance) = ledger.into_instances().next().unwrap();
    instance.state.join(" ")
}

#[test]
fn calls_are_played_in_their_order_and_not_in_the_files() {
    let one_thread = [(Free, 1, 7, 0), (Free, 3, 7, 0), (Failed, 4, 0, 0)];
    let other = [(Alloc, 0, 7, 0), (Alloc, 2, 7, 0)];
    let all = [&one_thread[..], &other].concat();
    assert_eq!(changes(&all), "+0 -0 +2 -2 refused");
}

#[test]
fn a_missing_call_is_told_where_it_was() {
    let calls = [(Alloc, 0, 7, 0), (Alloc, 3, 8, 0), (Free, 5, 7, 0)];
    assert_eq!(changes(&calls), "+0 lost 2 +3 lost 1 -0");
}

#[test]
fn each_wrong_call_is_told_apart() {
    let calls = [
        (Free, 0, 5, 0),
        (Alloc, 1, 7, 0),
        (Alloc, 2, 7, 0),
        (Free, 3, 7, 0),
        (Free, 4, 7, 0),
    ];
    assert_eq!(
        changes(&calls),
        "UnknownFree +1 IdInUse -1 +2 -2 DoubleFree"
    );
}

#[test]
fn a_resized_block_keeps_its_holder() {
    let calls = [
        (Resize, 0, 0, 7),
        (Resize, 1, 7, 7),
        (Resize, 2, 7, 8),
        (Free, 3, 8, 0),
        (Resize, 4, 7, 9),
    ];
    assert_eq!(changes(&calls), "+0 0:10>11 0:11>12 -0 DoubleFree +4");
}
