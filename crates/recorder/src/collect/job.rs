//! Which job this process belongs to, and its rank in it.

mod launcher;

use serde::{Deserialize, Serialize};

use self::launcher::Launch;
use super::shorten::cut;
use scopestats_os as os;
use scopestats_os::identity::{Identity, Process};

/// Comes between a launcher's id and the count of its uses, from the second on.
const LAUNCH_MARK: char = '#';

pub fn rank() -> Option<u32> {
    Launch::detect().map(|launch| launch.rank)
}

#[derive(Clone)]
pub struct JobIdentity {
    id: String,
    source: Source,
    task: Option<Task>,
    /// False if the latest run could not put a link to its rings beside its trace.
    pub(super) has_link: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Nobody gave this process an id.
    Own,
    /// The id stands for one launch.
    Unique,
    /// An earlier launch may have had the same id. The output folder has to tell.
    Reusable,
}

/// The process that a launcher started for a rank: this one, or a script above it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    /// The launcher's process on that node.
    pub parent: Option<String>,
    pub start_unix_ns: u64,
}

/// What line 1 says so that later processes can tell what the trace is to them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub process: Option<Identity>,
    pub task: Option<Task>,
    pub array_index: Option<u64>,
    /// The rings are elsewhere, and no link says so.
    pub unlinked: bool,
    /// How many the job has, so that a reader can miss one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
}

impl JobIdentity {
    fn new(id: String, source: Source) -> Self {
        Self {
            id,
            source,
            task: None,
            has_link: true,
        }
    }

    pub fn named(id: &str) -> Self {
        Self::new(cut(id, 128), Source::Unique)
    }

    /// The launcher's job, or else one of this process's own, which it keeps across `exec`.
    pub fn detect() -> Self {
        let Some(launch) = Launch::detect() else {
            let name = Process::current().and_then(|it| it.lasting_name());
            let by_time = || format!("{}-{}", std::process::id(), os::clock::unix_ns());
            return Self::new(name.unwrap_or_else(by_time), Source::Own);
        };
        if launch.is_unique {
            return Self::named(&launch.id);
        }
        let task = launch.task().and_then(|process| {
            Some(Task {
                name: process.lasting_name()?,
                parent: process.parent().and_then(|it| it.lasting_name()),
                start_unix_ns: process.start_unix_ns(),
            })
        });
        Self {
            task,
            ..Self::new(cut(&launch.id, 116), Source::Reusable)
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn source(&self) -> Source {
        self.source
    }

    pub(super) fn task(&self) -> Option<&Task> {
        self.task.as_ref()
    }

    /// Which use of this job's reusable id `other` is, counting from 1.
    pub(super) fn launch_number(&self, other: &str) -> Option<u32> {
        match other.strip_prefix(&self.id)? {
            "" => Some(1),
            rest => rest.strip_prefix(LAUNCH_MARK)?.parse().ok(),
        }
    }

    /// Restarts and forked children keep the result.
    pub(super) fn set_launch(&mut self, launch_number: u32) {
        if launch_number > 1 {
            self.id = format!("{}{LAUNCH_MARK}{launch_number}", self.id);
        }
        self.source = Source::Unique;
    }

    pub(super) fn origin(&self) -> Origin {
        Origin {
            process: Identity::current(),
            task: self.task.clone(),
            array_index: array_index(),
            unlinked: !self.has_link,
            ranks: Launch::detect().and_then(|it| it.size()),
        }
    }
}

/// This job's place in a job array of Slurm, PBS, Torque, Grid Engine, LSF or Flux.
pub(super) fn array_index() -> Option<u64> {
    let index = |name| launcher::variable(name)?.parse().ok();
    let names = [
        "SLURM_ARRAY_TASK_ID",
        "PBS_ARRAY_INDEX",
        "PBS_ARRAYID",
        "SGE_TASK_ID",
        "FLUX_JOB_CC",
    ];
    // LSF sets 0 outside an array.
    (names.into_iter().find_map(index)).or_else(|| index("LSB_JOBINDEX").filter(|&it| it != 0))
}
