//! Which job this process belongs to, and its rank in it.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::metadata::cut;
use crate::os;

/// Open MPI, any PMIx launcher, MPICH and its kin, MVAPICH, Slurm. Slurm comes last because
/// `mpirun` inside a batch job passes the batch script's `SLURM_PROCID` to every rank.
const RANK_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "SLURM_PROCID",
];

pub fn rank() -> Option<u32> {
    RANK_VARIABLES
        .iter()
        .filter(|name| !name.starts_with("SLURM") || is_slurm_rank())
        .find_map(|name| variable(name)?.trim().parse().ok())
}

/// A batch script and an interactive shell have Slurm's variables too, but each program that they
/// run is a job of its own.
fn is_slurm_rank() -> bool {
    const FIRST_SPECIAL_STEP: u32 = 0xFFFF_FFF0;
    let is_in_step = match variable("SLURM_STEP_ID") {
        Some(step) => step
            .parse()
            .is_ok_and(|step: u32| step < FIRST_SPECIAL_STEP),
        None => variable("SLURM_JOB_NODELIST").is_none(),
    };
    is_in_step
        && variable("SLURM_PTY_PORT").is_none()
        && variable("SLURM_STEP_NUM_TASKS").is_none_or(|tasks| tasks != "1")
}

#[derive(Clone)]
pub struct Job {
    id: String,
    /// True for an id that nobody gave this process.
    is_own: bool,
}

impl Job {
    pub fn named(id: &str) -> Self {
        Self {
            id: cut(id, 128),
            is_own: false,
        }
    }

    /// The launcher's job, or else one of this process's own, which it keeps across `exec`.
    pub fn detect() -> Self {
        launcher_job()
            .map(|id| Self::named(&id))
            .unwrap_or_else(|| {
                let pid = std::process::id();
                let id = os::process::lasting_name(pid);
                let id = id.unwrap_or_else(|| format!("{pid}-{}", os::clock::unix_ns()));
                Self { id, is_own: true }
            })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_own(&self) -> bool {
        self.is_own
    }
}

fn launcher_job() -> Option<String> {
    // Open MPI 4's job numbers have 16 bits of variety; this key is random for each launch.
    let launch_key = variable("OMPI_MCA_orte_precondition_transports").map(|key| digest(&key));
    let mpi_job = [
        "PMIX_NAMESPACE",
        "OMPI_MCA_ess_base_jobid",
        "PMI_JOBID",
        "PMI_KVSNAME",
    ];
    let mpi_job = mpi_job.into_iter().find_map(variable);
    let slurm_step = || {
        let (job, step) = (variable("SLURM_JOB_ID")?, variable("SLURM_STEP_ID"));
        is_slurm_rank().then(|| format!("slurm-{job}.{}", step.as_deref().unwrap_or("0")))
    };
    match (mpi_job, launch_key) {
        (Some(job), Some(key)) => Some(format!("{job}-{key}")),
        (job, key) => job
            .or(key)
            .or_else(hydra_job)
            .or_else(slurm_step)
            .or_else(siblings_job),
    }
}

/// MPICH's launcher exports no job id, but gives its proxy on every node the same control port.
fn hydra_job() -> Option<String> {
    variable("PMI_RANK")?;
    os::process::ancestors().find_map(|pid| {
        let mut arguments = os::process::arguments_of(pid).into_iter();
        arguments.find(|argument| argument == "--control-port")?;
        Some(format!("hydra-{}", arguments.next()?))
    })
}

/// Ranks of an unknown launcher are taken to be its children.
fn siblings_job() -> Option<String> {
    rank()
        .and(os::process::ancestors().next())
        .and_then(os::process::lasting_name)
}

/// The key guards the job's network traffic, so it stays out of the trace.
fn digest(key: &str) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:08x}", hasher.finish() as u32)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
