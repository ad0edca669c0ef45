//! Processes that share a folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::{Build, Folder, Launch, skips_when_emulated, skips_without};
use crate::trace::{Trace, number, show};

pub fn plain(folder: &Folder, scopes: u64) -> Launch {
    folder.profiled("processes.c", &format!("plain {scopes}"))
}

pub fn totals(folder: &Folder, path: &str) -> Vec<u64> {
    folder
        .traces(path)
        .iter()
        .map(|trace| number(&trace.meta, "total"))
        .collect()
}

pub fn jobs(traces: &[Trace]) -> BTreeSet<String> {
    traces
        .iter()
        .map(|trace| show(&trace.meta, "job"))
        .collect()
}

#[test]
fn a_rerun_keeps_one_old_run_and_no_other_file_is_touched() {
    let folder = Folder::new();
    plain(&folder, 1).succeed();
    plain(&folder, 2).succeed();
    for kept in ["scope_stats/notes.txt", "scope_stats.old/notes.txt"] {
        fs::write(folder.join(kept), "mine").unwrap();
    }
    plain(&folder, 3).succeed();
    assert_eq!(
        (
            totals(&folder, "scope_stats"),
            totals(&folder, "scope_stats.old")
        ),
        (vec![6], vec![4])
    );
    for path in ["scope_stats", "scope_stats.old"] {
        assert_eq!(folder.list(path), ["notes.txt", "scope_stats.jsonl"]);
    }
}

#[test]
fn a_live_process_keeps_its_file() {
    let folder = Folder::new();
    let mut first = folder.profiled("processes.c", "waits 1").spawn_ready();
    plain(&folder, 2).succeed();
    assert!(first.finish().status.success());
    let traces = folder.traces("scope_stats");
    assert_eq!(
        (totals(&folder, "scope_stats"), jobs(&traces).len()),
        (vec![4, 2], 2)
    );
    assert_eq!(
        folder.list("scope_stats")[0],
        format!("scope_stats.{}.jsonl", traces[0].meta["pid"])
    );
}

#[test]
fn so_does_one_whose_ring_file_has_been_removed() {
    let folder = Folder::new();
    let mut first = folder.profiled("processes.c", "waits 1").spawn_ready();
    fs::remove_file(folder.rings_path()).unwrap();
    plain(&folder, 2).succeed();
    assert!(first.finish().status.success());
    assert_eq!(totals(&folder, "scope_stats"), [4, 2]);
}

#[test]
fn processes_of_one_job_that_start_together_each_get_a_file() {
    let folder = Folder::new();
    plain(&folder, 50).succeed();
    let mut all: Vec<_> = (1..=12)
        .map(|n| plain(&folder, n).env("SCOPESTATS_JOB", "batch").spawn())
        .collect();
    assert!(
        all.iter_mut()
            .all(|process| process.finish().status.success())
    );
    let found: BTreeSet<_> = totals(&folder, "scope_stats").into_iter().collect();
    assert_eq!(found, (1..=12).map(|n| 2 * n).collect());
    assert_eq!(totals(&folder, "scope_stats.old"), [100]);
}

#[test]
fn programs_that_a_profiled_one_starts_join_its_job() {
    if !skips_when_emulated() {
        let folder = Folder::new();
        folder.profiled("processes.c", "starts_programs").succeed();
        let traces = folder.traces("scope_stats");
        assert_eq!((traces.len(), jobs(&traces).len()), (4, 1));
    }
}

#[test]
fn ranks_of_slurm_and_mpich_write_side_by_side_and_can_be_chosen() {
    for variable in ["SLURM_PROCID", "PMI_RANK"] {
        let folder = Folder::new();
        for rank in 0..4 {
            let launch = plain(&folder, 1)
                .args("--scope-stats-ranks 0,2-3")
                .env(variable, rank.to_string());
            match variable {
                "SLURM_PROCID" => launch.env("SLURM_JOB_ID", "77").env("SLURM_STEP_ID", "0"),
                _ => launch,
            }
            .succeed();
        }
        assert_eq!(
            folder.list("scope_stats"),
            [0, 2, 3].map(|rank| format!("scope_stats.rank{rank}.jsonl"))
        );
        assert_eq!(jobs(&folder.traces("scope_stats")).len(), 1);
    }
}

fn launch_again(launcher: &str, options: &str) {
    if skips_when_emulated() || skips_without(&[launcher, "--version"]) {
        return;
    }
    let folder = Folder::new();
    for ranks in [4, 2, 2] {
        let launch = folder
            .command(launcher)
            .env("HOME", folder.join(""))
            // With this, each of MPICH's launches has the same id.
            .env("MPIEXEC_PORT_RANGE", "29731:29739")
            .args(options)
            .args(&format!("-n {ranks}"));
        // A script between the launcher and the programs, as jobs have.
        let launch = launch
            .args("sh -c")
            .arg("for _ in 1 2; do \"$0\" plain 1 --enable-scope-stats; done");
        launch.arg(Build::of("processes.c").path()).succeed();
    }
    let [new, old] = ["scope_stats", "scope_stats.old"].map(|path| folder.traces(path));
    for traces in [&new, &old] {
        let mut ranks = Vec::from_iter(traces.iter().map(|trace| number(&trace.meta, "rank")));
        ranks.sort();
        assert_eq!(ranks, [0, 0, 1, 1]);
    }
    assert_eq!(folder.list("."), ["scope_stats", "scope_stats.old"]);
    assert!(jobs(&new).len() == 1 && jobs(&old).len() == 1 && jobs(&new) != jobs(&old));
}

#[test]
fn a_rerun_under_open_mpi_moves_the_whole_job_aside() {
    let local = "--allow-run-as-root --oversubscribe --host localhost --mca btl self,vader --mca oob_tcp_if_include lo";
    launch_again("mpirun.openmpi", local);
}

#[test]
fn a_rerun_under_mpich_moves_the_whole_job_aside() {
    launch_again("mpiexec.hydra", "-launcher fork -hosts 127.0.0.1 -iface lo");
}

#[test]
fn planted_links_are_not_followed() {
    let folder = Folder::new();
    for path in ["scope_stats", "victims"] {
        fs::create_dir(folder.join(path)).unwrap();
    }
    let victim = folder.join("victims/scope_stats.jsonl");
    fs::write(&victim, "precious").unwrap();
    symlink(&victim, folder.trace_path()).unwrap();
    symlink(&victim, folder.rings_path()).unwrap();
    symlink(folder.join("victims"), folder.join("scope_stats.old")).unwrap();
    let mut host = plain(&folder, 1).spawn();
    assert!(host.finish().status.success());
    assert_eq!(
        (
            fs::read_to_string(victim).unwrap(),
            folder.list("victims").len()
        ),
        ("precious".into(), 1)
    );
    Trace::read(&folder.join(format!("scope_stats/scope_stats.{}.jsonl", host.child.id())))
        .assert_whole();
}

#[test]
fn the_ring_file_is_private_and_goes_to_local_storage_when_it_should() {
    let cases = [
        ("here", "", false),
        ("nfs", "", true),
        ("chosen", "--scope-stats-ring-dir local", true),
    ];
    for (out, flag, is_elsewhere) in cases {
        let folder = Folder::new();
        let mut host = folder
            .profiled(
                "nodes.c",
                &format!("waits 1 --scope-stats-out {out} {flag}"),
            )
            .spawn_ready();
        let beside = folder.join(out).join("scope_stats/scope_stats.rings");
        let real = beside.canonicalize().unwrap();
        assert_eq!(
            (
                beside.is_symlink(),
                real.metadata().unwrap().permissions().mode() & 0o777
            ),
            (is_elsewhere, 0o600)
        );
        assert!(host.finish().status.success());
        assert!(!real.exists() && !beside.is_symlink());
    }
}

#[test]
fn copies_that_the_user_keeps_beside_the_trace_stay() {
    let folder = Folder::new();
    plain(&folder, 1).succeed();
    let copies = ["scope_stats.1.jsonl", "scope_stats.baseline.jsonl"];
    for name in copies {
        fs::copy(folder.trace_path(), folder.join("scope_stats").join(name)).unwrap();
    }
    for _ in 0..3 {
        plain(&folder, 2).succeed();
    }
    assert_eq!(
        folder.list("scope_stats"),
        [copies[0], copies[1], "scope_stats.jsonl"]
    );
}

#[test]
fn each_program_of_a_slurm_batch_script_is_a_job_of_its_own() {
    let folder = Folder::new();
    for scopes in [1, 2] {
        let launch = plain(&folder, scopes)
            .env("SLURM_JOB_ID", "77")
            .env("SLURM_PROCID", "0");
        launch.env("SLURM_JOB_NODELIST", "node1").succeed();
    }
    assert_eq!(
        (
            number(&folder.trace().meta, "total"),
            totals(&folder, "scope_stats.old")
        ),
        (4, vec![2])
    );
}
