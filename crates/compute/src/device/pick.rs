//! Which of a machine's GPUs a sweep takes.

use std::env;

use wgpu::{Adapter, DeviceType};

use crate::options::{self, Options};
use scopestats_model::SortRows;
use scopestats_model::error::{Error, Result};

const VARIABLE: &str = "SCOPESTATS_GPU";

/// Where launchers give a process's rank within its node: torchrun, Open MPI, MVAPICH, MPICH and
/// Intel MPI, Cray's PALS, Flux and Slurm. One that runs inside another comes before it.
const LOCAL_RANK_VARIABLES: [&str; 7] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

#[derive(Clone, Copy)]
pub enum Pick {
    /// The user's choice, in the order of [`adapters`].
    Number(u64),
    /// Consecutive ranks take the GPUs of the best kind in turn.
    Rank(u64),
}

impl Pick {
    pub(crate) fn of(options: &Options) -> Result<Self> {
        if let Some(number) = options.gpu {
            return Ok(Self::Number(number));
        }
        let given = env::var_os(VARIABLE).unwrap_or_default();
        let given = given.to_string_lossy();
        if !given.trim().is_empty() {
            let refuse = |problem| Error::refused(format!("{VARIABLE} is {given:?}: {problem}"));
            return options::gpu(&given).map(Self::Number).map_err(refuse);
        }
        let rank = local_rank().or(options.shard.map(|shard| shard.index));
        Ok(Self::Rank(rank.unwrap_or(0)))
    }

    /// `best` is how many GPUs are of the best kind.
    pub(super) fn number(self, best: u64) -> u64 {
        match self {
            Self::Number(number) => number,
            Self::Rank(rank) => rank % best,
        }
    }
}

fn local_rank() -> Option<u64> {
    let number = |name: &str| env::var(name).ok()?.trim().parse::<u64>().ok();
    // Whatever a batch script or a step of one task starts inherits Slurm's rank 0.
    let is_one_task = env::var_os("SLURM_JOB_NODELIST").is_some()
        && number("SLURM_STEP_NUM_TASKS").is_none_or(|tasks| tasks == 1);
    LOCAL_RANK_VARIABLES.iter().find_map(|&name| {
        number(name).filter(|&rank| !(name == "SLURM_LOCALID" && rank == 0 && is_one_task))
    })
}

/// The machine's GPUs, best kind first and otherwise in the driver's order, and how many are of that kind.
pub(super) fn adapters() -> (Vec<Adapter>, u64) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let order = |adapter: &Adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::Other => 2,
        DeviceType::VirtualGpu => 3,
        DeviceType::Cpu => 4,
    };
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    adapters.sort_rows_by_key(order);
    let best = (adapters.iter()).take_while(|it| order(it) == order(&adapters[0]));
    let best = best.count() as u64;
    (adapters, best)
}
