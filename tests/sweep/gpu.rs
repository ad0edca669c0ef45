//! GPUs that fail, round badly or come in numbers, through `faulty_vulkan.c`; and large models.

use crate::c_api::built;
use crate::histogram::trace;
use crate::nets::{backends, has_gpu, means, on_both, try_sweep};
use crate::support::{Folder, Outcome, assert_has, in_checkout};

const LOST: i32 = -4;
const OUT_OF_MEMORY: i32 = -2;

const LOGISTIC: &str = "dt = 0.1\ntime = 6\nparameters.K = 3\nplaces.n = 'K'\nmetrics.n = 'n'
    transitions = [{ outputs = { n = 1 }, rate = '2 - n / K' }]";

/// A folder whose commands get the faulty driver.
struct Faulty(Folder);

impl Faulty {
    fn with(files: &[(&str, &str)]) -> Option<Self> {
        Self::of(Folder::with(files))
    }

    fn of(folder: Folder) -> Option<Self> {
        let source = in_checkout("tests/sweep/faulty_vulkan.c");
        let build = format!("cc -shared -fPIC {source:?} -ldl -o libvulkan.so.1");
        folder.shell(&build).text();
        has_gpu().then_some(Self(folder))
    }

    fn shell(&self, line: &str) -> Outcome {
        self.0.shell(&format!(
            "export REAL_LOADER=$(cc -print-file-name=libvulkan.so.1) LD_LIBRARY_PATH=$PWD
             export NODEVICE_SELECT=1
             unset SCOPESTATS_GPU LOCAL_RANK ${{!SLURM_*}}
             {line}"
        ))
    }

    /// The command must quietly give the processor's result, and say who worked it out.
    #[track_caller]
    fn assert_rescued(&self, fault: &str, command: &str, gpu_flags: &str, reason: &str) {
        let line = format!("{fault} scopestats {command} --json {gpu_flags}");
        let outcome = self.shell(&line);
        assert_eq!(outcome.stderr, "", "{line}");
        let mut rescued = outcome.json();
        let mut plain = (self
            .0
            .scopestats(&format!("{command} --json --backend cpu")))
        .json();
        plain["reason"].take();
        assert_has(rescued["reason"].take().as_str().unwrap(), reason);
        assert!(rescued == plain, "{line}");
    }
}

#[test]
fn the_processor_takes_over_wherever_the_driver_fails() {
    let Some(faulty) = Faulty::with(&[("m.toml", LOGISTIC)]) else {
        return;
    };
    let sweep = "sweep m.toml --runs 30 --tile 10";
    for (call, code, reason) in [
        ("vkCreateDevice 1", LOST, "failed to open"),
        ("vkCreateComputePipelines 1", OUT_OF_MEMORY, "took over"),
        ("vkCreateBuffer 9", OUT_OF_MEMORY, "took over"),
        ("vkBeginCommandBuffer 6", OUT_OF_MEMORY, "took over"),
        ("vkQueueSubmit 2", LOST, "lost"),
        ("vkWaitSemaphores 1", LOST, "lost"),
        ("vkWaitSemaphores 6", LOST, "lost"),
    ] {
        faulty.assert_rescued(&format!("FAIL='{call} {code}'"), sweep, "--gpu 0", reason);
    }
    let outcome = faulty.shell(&format!(
        "FAIL='vkWaitSemaphores 2 {LOST}' scopestats {sweep} --backend gpu"
    ));
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    outcome.fails(1, "the GPU back end can't run: the device was lost");
}

#[test]
fn the_processor_takes_over_samples_and_replays() {
    let Some(faulty) = Faulty::of(built("examples/runtime/*.c")) else {
        return;
    };
    std::fs::write(faulty.0.path("t"), trace(&[5, 70, 9, 4000, 12, 6])).unwrap();
    (faulty.shell("./program --passes 1 --plan 9K/8K/7K/3K,9K --scope-stats-task")).text();
    for (wait, command) in [
        (2, "histogram t --of dur --tile 2"),
        (1, "capacity . --resource heap"),
    ] {
        let fault = format!("FAIL='vkWaitSemaphores {wait} {LOST}'");
        faulty.assert_rescued(&fault, command, "--gpu 0", "took over from the GPU");
    }
}

#[test]
fn a_host_outlives_a_lost_device_and_gets_a_new_one() {
    if let Some(faulty) = Faulty::of(built("c_tests/sweep.c")) {
        let line = format!("FAIL='vkWaitSemaphores 2 {LOST}' FAIL_ONCE=1 ./program lost_gpu auto");
        let outcome = faulty.shell(&line);
        assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    }
}

#[test]
fn a_refusal_of_the_gpu_counts_only_if_the_processor_agrees() {
    let full = LOGISTIC.replace("2 - n", "1 - n");
    let Some(faulty) = Faulty::with(&[("m.toml", LOGISTIC), ("full.toml", &full)]) else {
        return;
    };
    let (fault, reason) = ("BAD_DIVISION=1", "only the GPU refused the model");
    let sweep = "sweep m.toml --runs 30 --set K=4";
    faulty.assert_rescued(fault, sweep, "--backend gpu", reason);
    // A number divided by itself is 1 on any driver, so a full population is no refusal.
    let sweep = format!("{fault} scopestats sweep full.toml --runs 30 --backend gpu --json");
    assert_eq!(faulty.shell(&sweep).json()["backend"], "gpu");
}

#[test]
fn a_check_fails_if_the_gpu_computes_wrongly_or_gives_up() {
    let halved = LOGISTIC.replace("2 - n / K", "K / n");
    let Some(faulty) = Faulty::with(&[("m.toml", LOGISTIC), ("halved.toml", &halved)]) else {
        return;
    };
    let check = |model| {
        faulty.shell(&format!(
            "BAD_DIVISION=1 scopestats sweep {model} --check --runs 300 --set K=4"
        ))
    };
    let wrong = check("halved.toml");
    assert_has(&wrong.stdout, "The back ends DISAGREE.");
    assert_has(&wrong.stderr, r#"the back ends disagree on "n""#);
    assert_eq!(wrong.code, Some(1));
    check("m.toml").fails(1, "there is nothing to compare");
}

#[test]
fn the_gpu_is_the_users_choice_or_goes_by_local_rank() {
    let Some(faulty) = Faulty::with(&[("m.toml", LOGISTIC)]) else {
        return;
    };
    let sweep = |variables: &str, flags: &str| {
        faulty.shell(&format!(
            "GPUS=3 {variables} scopestats sweep m.toml --runs 6 --backend gpu --json {flags}"
        ))
    };
    for (variables, flags, number) in [
        ("SCOPESTATS_GPU=", "", 0),
        ("SCOPESTATS_GPU=2 LOCAL_RANK=0", "--gpu 1", 1),
        ("SCOPESTATS_GPU=2 LOCAL_RANK=0", "", 2),
        (
            "OMPI_COMM_WORLD_LOCAL_RANK=4 SLURM_LOCALID=0",
            "--shard 5/6",
            1,
        ),
        (
            "SLURM_JOB_NODELIST=a SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0",
            "--shard 1/2",
            0,
        ),
        ("SLURM_JOB_NODELIST=a SLURM_LOCALID=0", "--shard 5/6", 2),
    ] {
        let result = sweep(variables, flags).json();
        assert_has(
            result["reason"].as_str().unwrap(),
            &format!("(GPU {number})"),
        );
    }
    sweep("", "--gpu 3").fails(1, "there is no GPU 3; 0 is ");
    sweep("SCOPESTATS_GPU=first", "").fails(1, r#"SCOPESTATS_GPU is "first""#);
}

/// A ring of places, with every kind of arc and operation.
fn large_model(size: usize) -> String {
    let mut text = "dt = 0.1\ntime = 3\nparameters.k = 2\n".to_owned();
    let mut transitions = String::new();
    for index in 0..size {
        let [a, b, c] = [0, 1, 2].map(|ahead| format!("p{}", (index + ahead) % size));
        let formula = [
            "k".to_owned(),
            format!("k * {a} / (1 + {b})"),
            format!("if({a} > {b}, max({a}, 2), min({b} - -1, 3)) * ({c} != 4)"),
            format!("pow({a}, 2) / 4 + ({a} <= {c}) + ({a} >= 3) * ({b} < 2) + ({c} == 1)"),
        ];
        let (rate, metric) = (&formula[index % 4], &formula[(index + 1) % 4]);
        text += &format!(
            "places.{a} = {{ initial = 3, capacity = 6 }}
             metrics.count{index} = '{a}'\nmetrics.formula{index} = '{metric}'\n"
        );
        let (takes, gives) = (1 + index % 2, 1 + index % 3 / 2);
        let guard = [format!("reads.{c} = 1"), format!("inhibitors.{c} = 5")];
        transitions += &format!(
            "[[transitions]]\ninputs.{a} = {takes}\noutputs.{b} = {gives}\n{}\nrate = '{rate}'\n",
            guard[index % 2]
        );
    }
    text + &transitions
}

/// Compiled whole, its shader would take many minutes.
#[test]
fn a_large_model_gives_the_same_bits_on_both() {
    let result = on_both(&large_model(120), "--runs 20 --tile 12 --range k=1..3");
    assert!(means(&result, "count7").iter().any(|&mean| mean != 3.0));
    assert_eq!(result["metrics"].as_object().unwrap().len(), 240);
}

#[test]
fn a_large_model_reports_what_goes_wrong() {
    let model = large_model(40).replacen("rate = 'k'", "rate = 'log(p0 - 4)'", 1);
    for backend in backends() {
        let outcome = try_sweep(&model, &format!("--runs 9 --backend {backend}"));
        outcome.fails(1, "is negative or NaN in frame 1");
    }
}
