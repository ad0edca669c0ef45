//! What launchers tell the processes that they start.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};

use scopestats_os::identity::Process;

/// An ancestor that differs in one of these has its rank from another launcher, further out.
const LAUNCH_VARIABLES: [&str; 6] = [
    "TORCHELASTIC_RUN_ID",
    "PMIX_NAMESPACE",
    "PMI_FD",
    "PMI_SIZE",
    "FLUX_JOB_ID",
    "SLURM_STEP_ID",
];

pub struct Launch {
    pub rank: u32,
    rank_variable: &'static str,
    /// All ranks have the same one, on all nodes.
    pub id: String,
    /// Whether no other launch can have that id.
    pub is_unique: bool,
}

impl Launch {
    /// A launcher passes on the variables of the one that started it, so those that run inside
    /// others come first.
    pub fn detect() -> Option<Self> {
        let launchers = [torchrun, open_mpi, hydra, flux, pmi, slurm, plain_rank];
        launchers.into_iter().find_map(|launcher| launcher())
    }

    /// The id is made of `name` and the values of those `variables` that are set.
    fn new(rank_variable: &'static str, name: &str, variables: &[&str]) -> Option<Self> {
        let values = variables.iter().filter_map(|name| variable(name));
        Some(Self {
            rank: variable(rank_variable)?.trim().parse().ok()?,
            rank_variable,
            id: values.fold(name.into(), |id, value| format!("{id}-{value}")),
            is_unique: false,
        })
    }

    /// How many ranks the job has, if the launcher says.
    pub fn size(&self) -> Option<u32> {
        let name = match self.rank_variable {
            "RANK" => "WORLD_SIZE",
            "OMPI_COMM_WORLD_RANK" => "OMPI_COMM_WORLD_SIZE",
            "PMI_RANK" => "PMI_SIZE",
            "MV2_COMM_WORLD_RANK" => "MV2_COMM_WORLD_SIZE",
            "FLUX_TASK_RANK" => "FLUX_JOB_SIZE",
            "SLURM_PROCID" => "SLURM_STEP_NUM_TASKS",
            _ => return None,
        };
        variable(name)?.trim().parse().ok()
    }

    fn unique(self) -> Self {
        Self {
            is_unique: true,
            ..self
        }
    }

    /// The process that the launcher started for this rank. Under an interactive shell, each
    /// program stands for itself.
    pub fn task(&self) -> Option<Process> {
        let script = self.scripts().pop().filter(|_| !self.is_in_shell());
        script.or_else(Process::current)
    }

    /// The shell need not be the task itself: `tmux`, `sshd` or a notebook server may be above it.
    fn is_in_shell(&self) -> bool {
        self.scripts().iter().any(|it| it.leads_terminal)
    }

    /// The ancestors that were started as the same rank of the same launch, the nearest first.
    fn scripts(&self) -> Vec<Process> {
        // A cluster may give a node's script a `RANK`, which a launcher there gives to a worker too.
        let size = (self.rank_variable == "RANK").then_some("WORLD_SIZE");
        let names = (LAUNCH_VARIABLES.into_iter().chain([self.rank_variable])).chain(size);
        let own = Vec::from_iter(names.filter_map(|it| Some(format!("{it}={}", variable(it)?))));
        let is_inside = |process: &Process| {
            let environment = process.environment();
            own.iter().all(|entry| environment.contains(entry))
        };
        let ancestors = Process::current().into_iter().flat_map(|it| it.ancestors());
        ancestors.take_while(is_inside).collect()
    }
}

/// The run's id is `none` unless the user gives one. Each node counts restarts by itself, so that
/// count can't be part of the id.
fn torchrun() -> Option<Launch> {
    variable("TORCHELASTIC_RUN_ID").filter(|_| !is_one("WORLD_SIZE"))?;
    let variables = [
        "MASTER_PORT",
        "WORLD_SIZE",
        "SLURM_JOB_ID",
        "TORCHELASTIC_RUN_ID",
    ];
    Launch::new("RANK", "torchrun", &variables)
}

/// Version 4's job numbers have 16 bits of variety, but its key is random for each launch. Version
/// 5 names a job after the host and pid of `mpirun`, which a new container repeats.
fn open_mpi() -> Option<Launch> {
    let number = variable("OMPI_MCA_ess_base_jobid");
    let key = variable("OMPI_MCA_orte_precondition_transports").map(|key| digest(&key));
    let is_unique = number.is_some() && key.is_some();
    let parts = Vec::from_iter(variable("PMIX_NAMESPACE").or(number).into_iter().chain(key));
    let name = Some(parts.join("-")).filter(|it| !it.is_empty());
    let name = name.as_deref().unwrap_or("mpi");
    match is_unique {
        true => Launch::new("OMPI_COMM_WORLD_RANK", name, &[]).map(Launch::unique),
        false => Launch::new("OMPI_COMM_WORLD_RANK", name, &["OMPI_COMM_WORLD_SIZE"]),
    }
}

/// Intel MPI's exports an id. MPICH's doesn't, but gives its proxy on every node the same control
/// port, which repeats if the user has fixed the range of ports.
fn hydra() -> Option<Launch> {
    variable("PMI_RANK")?;
    // It doubles as the key of the job's network traffic.
    if let Some(uuid) = variable("I_MPI_HYDRA_UUID") {
        return Launch::new("PMI_RANK", &format!("hydra-{}", digest(&uuid)), &[])
            .map(Launch::unique);
    }
    let port = Process::current()?.ancestors().find_map(|process| {
        let mut arguments = process.arguments().into_iter();
        arguments.find(|argument| argument == "--control-port")?;
        arguments.next()
    })?;
    Launch::new("PMI_RANK", &format!("hydra-{port}"), &["PMI_SIZE"])
}

/// A job's id is unique within one Flux instance only, and each batch job has an instance.
fn flux() -> Option<Launch> {
    variable("FLUX_JOB_ID").filter(|_| !is_one("FLUX_JOB_SIZE"))?;
    Launch::new("FLUX_TASK_RANK", "flux", &["FLUX_JOB_ID", "FLUX_JOB_SIZE"])
}

/// Any other launcher of MPI programs. Slurm's plugins set these variables too, for an interactive
/// shell as well, and with ids that a requeued job repeats.
fn pmi() -> Option<Launch> {
    let rank_variables = ["PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK"];
    let rank_variable = (rank_variables.into_iter()).find(|it| variable(it).is_some())?;
    let ids = ["PMIX_NAMESPACE", "PMI_JOBID", "PMI_KVSNAME"];
    let sizes = ["PMI_SIZE", "MV2_COMM_WORLD_SIZE"];
    match ids.into_iter().find_map(variable) {
        Some(id) if is_from_slurm(&id) => None,
        Some(id) => Launch::new(rank_variable, &id, &sizes),
        None => {
            let step = slurm().map(|step| step.id);
            let name = step.or_else(|| Some(format!("mpi-{}", variable("SLURM_JOB_ID")?)));
            Launch::new(rank_variable, name.as_deref().unwrap_or("mpi"), &sizes)
        }
    }
}

fn is_from_slurm(id: &str) -> bool {
    let job = id.trim_start_matches("slurm.pmix.").split('.').next();
    variable("SLURM_PROCID").is_some() && job == variable("SLURM_JOB_ID").as_deref()
}

/// A batch script and an interactive shell have Slurm's variables too, but each program that they
/// run is a job of its own. A requeued job keeps its id, and numbers its steps from 0 again.
fn slurm() -> Option<Launch> {
    const FIRST_SPECIAL_STEP: u32 = 0xFFFF_FFF0;
    let step = match variable("SLURM_STEP_ID") {
        Some(step) => (step.parse().ok()).filter(|&step: &u32| step < FIRST_SPECIAL_STEP)?,
        None => variable("SLURM_JOB_NODELIST").is_none().then_some(0)?,
    };
    let launch = match variable("SLURM_JOB_ID") {
        Some(job) => {
            let name = format!("slurm-{job}.{step}");
            Launch::new("SLURM_PROCID", &name, &["SLURM_RESTART_COUNT"])?.unique()
        }
        None => Launch::new("SLURM_PROCID", "slurm", &["SLURM_STEP_NUM_TASKS"])?,
    };
    if is_one("SLURM_STEP_NUM_TASKS") {
        return None;
    }
    if variable("SLURM_PTY_PORT").is_none() {
        return Some(launch);
    }
    // The steps that such a shell starts inherit that variable, but not its terminal.
    (!launch.is_in_shell()).then_some(Launch {
        is_unique: false,
        ..launch
    })
}

/// PyTorch's convention, which many other launchers follow.
fn plain_rank() -> Option<Launch> {
    variable("WORLD_SIZE").filter(|_| !is_one("WORLD_SIZE"))?;
    let variables = ["MASTER_PORT", "WORLD_SIZE", "SLURM_JOB_ID"];
    Launch::new("RANK", "ranks", &variables)
}

/// A key that guards the job's network traffic stays out of the trace.
fn digest(key: &str) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:08x}", hasher.finish() as u32)
}

fn is_one(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1")
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
