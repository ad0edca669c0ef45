//! `sweep --check`. With a driver that computes wrongly, it is in `gpu.rs`.

use crate::nets::{has_gpu, number, shipped, try_sweep};
use crate::support::{Folder, assert_has, piped};

#[test]
fn it_gives_each_metrics_distance_and_both_speeds() {
    if !has_gpu() {
        return;
    }
    let model = shipped("task_window");
    let check = try_sweep(&model, "--check --runs 50 --threads 1").json();
    assert_eq!(
        (&check["agree"], &check["runs"]),
        (&true.into(), &50.into())
    );
    let metrics = check["metrics"].as_object().unwrap();
    assert!(metrics.len() > 1 && metrics.values().all(|it| it["distance"] == 0.0));
    for speed in [&check["cpu"], &check["gpu"]] {
        let run_frames = number(&speed["total_ns"]) / number(&speed["ns_per_run_frame"]);
        assert_eq!(run_frames.round(), 50.0 * number(&check["frames"]));
    }

    let text = piped("sweep - --check --runs 50", &model).text();
    assert_has(&text, "The back ends agree.");
    assert_has(&text, check["adapter"].as_str().unwrap());
    metrics.keys().for_each(|name| assert_has(&text, name));
}

#[test]
fn it_needs_a_gpu_and_both_back_ends() {
    let folder = Folder::with(&[("m.toml", &shipped("cafe"))]);
    let hidden = "VK_DRIVER_FILES=none VK_ICD_FILENAMES=none scopestats sweep m.toml --check";
    folder.shell(hidden).fails(1, "no Vulkan adapter was found");
    for flags in [
        "--backend cpu",
        "--surface waiting",
        "--shard 0/2",
        "-o m.html",
    ] {
        let outcome = folder.scopestats(&format!("sweep m.toml --check {flags}"));
        outcome.fails(2, "cannot be used with");
    }
}
