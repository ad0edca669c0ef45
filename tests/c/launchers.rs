//! Launchers, by the variables that they set.

use std::fs;

use crate::harness::{Build, Folder, Launch, skips_when_emulated, skips_without};
use crate::jobs::{jobs, plain, totals};
use crate::trace::{number, show};

const SRUN: &str = "SLURM_JOB_ID=7 SLURM_JOB_NODELIST=n1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3";
const TORCHRUN: &str = "RANK=# WORLD_SIZE=3 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none";

/// `#` in a value stands for the rank.
fn with(launch: Launch, variables: &str, rank: u32) -> Launch {
    variables.split_whitespace().fold(launch, |launch, entry| {
        let (name, value) = entry.split_once('=').unwrap();
        launch.env(name, value.replace('#', &rank.to_string()))
    })
}

/// Starts the rank as another node would: under a parent of its own.
fn run_rank(folder: &Folder, variables: &str, rank: u32, scopes: u64) {
    let variables = variables.replace('#', &rank.to_string());
    let script = format!("SCOPESTATS=1 {variables} \"$0\" plain {scopes}; exit");
    let launch = folder.command("sh").arg("-c").arg(script);
    launch.arg(Build::of("processes.c").path()).succeed();
}

fn summed_scopes(folder: &Folder) -> u64 {
    let summary = folder.cli("summary . --json").succeed().stdout;
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    summary["scopes"][0]["count"].as_u64().unwrap()
}

/// `%` in a value stands for the launch's number.
#[test]
fn each_launch_is_one_job_even_if_its_id_repeats() {
    if skips_when_emulated() {
        return;
    }
    for variables in [
        &format!("{SRUN} SLURM_PROCID=# SLURM_PTY_PORT=40001"),
        &format!("{SRUN} SLURM_PROCID=# SLURM_RESTART_COUNT=%"),
        &format!("{SRUN} SLURM_PROCID=# SLURM_RESTART_COUNT=% PMI_RANK=# PMI_JOBID=7.0"),
        &format!("{SRUN} SLURM_PROCID=0 {TORCHRUN}"),
        TORCHRUN,
        "FLUX_JOB_ID=f2 FLUX_JOB_SIZE=3 FLUX_TASK_RANK=#",
        "I_MPI_HYDRA_UUID=9d26-% PMI_RANK=#",
        "PMIX_NAMESPACE=prterun-node-1@1 PMIX_RANK=# OMPI_COMM_WORLD_RANK=#",
        "PMI_JOBID=same PMI_RANK=#",
        "PMI_RANK=#",
        "RANK=# WORLD_SIZE=3",
    ] {
        let folder = Folder::new();
        for (launch, order) in [(1, [0, 1, 2]), (2, [2, 0, 1]), (3, [1, 2, 0])] {
            let variables = variables.replace('%', &launch.to_string());
            for rank in order {
                run_rank(&folder, &variables, rank, launch);
            }
        }
        let found = ["scope_stats", "scope_stats.old"].map(|path| totals(&folder, path));
        assert_eq!(found, [[6; 3], [4; 3]], "{variables}");
        let names = [0, 1, 2].map(|rank| format!("scope_stats.rank{rank}.jsonl"));
        assert_eq!(folder.list("scope_stats"), names, "{variables}");
        assert_eq!((summed_scopes(&folder), folder.list(".").len()), (9, 2));
    }
}

#[test]
fn a_launch_is_not_summed_with_one_of_the_same_id_that_still_runs() {
    let folder = Folder::new();
    let mut hung = with(folder.profiled("nodes.c", "waits 50"), TORCHRUN, 0).spawn_ready();
    with(plain(&folder, 50), TORCHRUN, 1).succeed();
    for rank in [1, 2, 0] {
        with(plain(&folder, 1), TORCHRUN, rank).succeed();
    }
    assert!(hung.finish().status.success());
    assert_eq!(folder.traces("scope_stats").len(), 5);
    assert_eq!(summed_scopes(&folder), 3);
}

#[test]
fn a_rank_does_not_join_a_launch_that_ended_long_ago_without_it() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    run_rank(&folder, TORCHRUN, 0, 50);
    let started = number(&folder.traces("scope_stats")[0].meta, "start_unix_ns");
    let path = folder.join("scope_stats/scope_stats.rank0.jsonl");
    let text = fs::read_to_string(&path).unwrap();
    let earlier = (started - 60_000_000_000).to_string();
    fs::write(path, text.replace(&started.to_string(), &earlier)).unwrap();
    for rank in [2, 1, 0] {
        run_rank(&folder, TORCHRUN, rank, 1);
    }
    assert_eq!(totals(&folder, "scope_stats"), [2, 2, 2]);
    assert_eq!(totals(&folder, "scope_stats.old"), [100]);
}

#[test]
fn a_ranks_children_and_next_programs_are_no_new_launch() {
    if skips_when_emulated() {
        return;
    }
    for scenario in ["forks", "starts_programs", "execs"] {
        let folder = Folder::new();
        for rank in 0..2 {
            with(folder.profiled("processes.c", scenario), TORCHRUN, rank).succeed();
        }
        folder.cli("recover .").succeed();
        assert_eq!(jobs(&folder.traces("scope_stats")).len(), 1, "{scenario}");
        assert_eq!(folder.list("."), ["scope_stats"], "{scenario}");
    }
}

#[test]
fn each_program_of_an_interactive_slurm_shell_is_a_job_of_its_own() {
    if skips_when_emulated() || skips_without(&["script", "--version"]) {
        return;
    }
    let folder = Folder::new();
    let variables = format!(
        "{SRUN} SLURM_PROCID=0 SLURM_PTY_PORT=40001 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0"
    );
    let program = Build::of("processes.c").path();
    let shell =
        format!("{variables} exec sh -c '\"$0\" plain 1; \"$0\" plain 2; exit' {program:?}");
    let launch = folder.command("script").args("/dev/null -qec").arg(shell);
    launch.env("SCOPESTATS", "1").succeed();
    assert_eq!(show(&folder.trace().meta, "rank total"), "null 4");
    assert_eq!(totals(&folder, "scope_stats.old"), [2]);
}

#[test]
fn each_program_of_a_shell_under_tmux_is_a_job_of_its_own() {
    if skips_when_emulated() || skips_without(&["script", "--version"]) {
        return;
    }
    let slurm = format!("{SRUN} SLURM_PROCID=0 SLURM_PTY_PORT=40001");
    for variables in [&slurm, "RANK=0 WORLD_SIZE=2"] {
        let folder = Folder::new();
        let program = Build::of("processes.c").path();
        let shell = format!("exec sh -c '\"$0\" plain 1; \"$0\" plain 2; exit' {program:?}");
        // Like tmux, `script` has the variables and gives the shell a terminal.
        let launch = folder.command("script").args("/dev/null -qec").arg(shell);
        with(launch, variables, 0).env("SCOPESTATS", "1").succeed();
        assert_eq!(totals(&folder, "scope_stats"), [4], "{variables}");
        assert_eq!(totals(&folder, "scope_stats.old"), [2], "{variables}");
    }
}

#[test]
fn a_worker_is_not_taken_for_the_script_that_has_its_rank_as_a_node() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let script = r#"for scopes in 1 2; do for rank in 0 1 2; do
        SCOPESTATS=1 RANK=$rank WORLD_SIZE=3 "$0" plain $scopes; done; done; exit"#;
    let launch = folder.command("sh").arg("-c").arg(script);
    let launch = launch.arg(Build::of("processes.c").path());
    with(launch, "RANK=0 WORLD_SIZE=2", 0).succeed();
    let found = ["scope_stats", "scope_stats.old"].map(|path| totals(&folder, path));
    assert_eq!(found, [[4; 3], [2; 3]]);
}

#[test]
fn a_rank_that_sets_its_own_variables_keeps_its_children() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    folder.profiled("processes.c", "sets_own_rank").succeed();
    let traces = folder.traces("scope_stats");
    assert_eq!((traces.len(), jobs(&traces).len()), (4, 1));
}

#[test]
fn the_elements_of_an_array_replace_only_their_own_earlier_runs() {
    for variables in ["SLURM_ARRAY_TASK_ID=#", "PBS_ARRAY_INDEX=#"] {
        let folder = Folder::new();
        for submission in 1..=3 {
            for index in 0..4 {
                with(plain(&folder, submission), variables, index).succeed();
            }
            assert_eq!(totals(&folder, "scope_stats"), [2 * submission; 4]);
        }
        assert_eq!(totals(&folder, "scope_stats.old"), [4; 4]);
        assert_eq!(folder.list(".").len(), 2);
    }
}

fn all_totals(folder: &Folder) -> Vec<u64> {
    let folders = folder.list(".").into_iter();
    let mut all = Vec::from_iter(folders.flat_map(|path| totals(folder, &path)));
    all.sort();
    all
}

#[test]
fn unmarked_workers_on_different_hosts_never_delete_each_other() {
    if skips_when_emulated() || skips_without(&["unshare", "-ru", "hostname", "node"]) {
        return;
    }
    let folder = Folder::new();
    for node in 1..=4 {
        let script = format!("hostname node{node} && \"$0\" plain {node} --enable-scope-stats");
        let launch = folder.command("unshare").args("-ru sh -c").arg(script);
        launch.arg(Build::of("processes.c").path()).succeed();
    }
    assert_eq!(all_totals(&folder), [2, 4, 6, 8]);
}

#[test]
fn ranks_that_are_taken_for_separate_jobs_never_delete_each_other() {
    let folder = Folder::new();
    for rank in 1..=4 {
        with(
            plain(&folder, rank.into()),
            "PMI_RANK=# PMI_JOBID=id#",
            rank,
        )
        .succeed();
    }
    assert_eq!(all_totals(&folder), [2, 4, 6, 8]);
}

#[test]
fn nothing_is_deleted_while_another_job_runs_in_the_folder() {
    let folder = Folder::new();
    let mut slow = folder.profiled("processes.c", "waits 5").spawn_ready();
    for scopes in 1..=4 {
        plain(&folder, scopes).succeed();
    }
    assert!(slow.finish().status.success());
    assert_eq!(all_totals(&folder), [2, 4, 6, 8, 10]);
}
