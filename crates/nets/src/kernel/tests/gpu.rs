//! Real shaders, against the reference and the processor.

use scopestats_compute::backend::Backend;
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Outcome, Unwatched};

use super::assert_agreement;
use crate::kernel::{Plan, run};
use crate::model::{Expression, Model, Op, Term};

fn on_gpu() -> Option<Options> {
    let options = Options {
        backend: Request::Gpu,
        ..Options::default()
    };
    let has_gpu = Backend::choose(&options, 0.0).is_ok();
    (!crate::skip::unless(has_gpu, "a Vulkan adapter")).then_some(options)
}

/// Each net has a shader to compile, so there are few. `SCOPESTATS_RANDOM_NETS` asks for more.
#[test]
fn the_gpu_gives_the_bits_of_the_reference() {
    let Some(options) = on_gpu() else { return };
    let nets = std::env::var("SCOPESTATS_RANDOM_NETS").map_or(4, |it| it.parse().unwrap());
    for seed in 0..nets {
        assert_agreement(seed, if seed % 4 == 1 { 300 } else { 20 }, &options);
    }
}

/// A net with a metric for each operation, whose arguments change from frame to frame.
fn operations(ops: &[Op]) -> Model {
    let text = "dt = 1\ntime = 400\nplaces.a = 0\nmetrics.a = 'a'\ntransitions = [{ rate = 1 }]";
    let mut model = Model::parse(text, &Default::default()).unwrap();
    let (_, mut formula) = model.metrics.pop().unwrap();
    let graph = &mut model.graph;
    let [middle, pace, period, far, invalid] =
        [200.0, 0.01, 7.0, 1e9, -777.0].map(|it| graph.number(it));
    let frame = graph.leaf(Term::Frame);
    let step = graph.apply(Op::Subtract, &[frame, middle]);
    let size = graph.apply(Op::Abs, &[step]);
    // From -400 to 400, and most densely around 0.
    let square = graph.apply(Op::Multiply, &[step, size]);
    let x = graph.apply(Op::Multiply, &[square, pace]);
    let y = graph.apply(Op::Remainder, &[step, period]);
    for &op in ops {
        let value = graph.apply(op, &[x, y][..op.arity()]);
        let size = graph.apply(Op::Abs, &[value]);
        let is_valid = graph.apply(Op::Less, &[size, far]);
        formula.expression = Expression::node(graph.apply(Op::If, &[is_valid, value, invalid]));
        model.metrics.insert(format!("{op:?}"), formula.clone());
    }
    model
}

fn one_trial(model: &Model, options: &Options) -> Outcome {
    let mut backend = Backend::choose(options, 0.0).unwrap();
    let plan = Plan::new(model, Vec::new(), 0);
    run(&plan, 0..1, options, &mut backend, &mut Unwatched).unwrap()
}

#[test]
fn operations_are_exact_or_within_a_few_bits_of_the_processors() {
    use Op::*;
    let Some(options) = on_gpu() else { return };
    let exact = [Divide, Sqrt, Remainder, Floor, Ceil, Trunc, Round];
    let close = [
        Exp, Log, Log2, Log10, Cbrt, Pow, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh,
    ];
    let model = operations(&[&exact[..], &close].concat());
    let [cpu, gpu] = [&Options::default(), &options].map(|it| one_trial(&model, it));
    assert_eq!(
        [cpu.choice.backend.as_str(), &gpu.choice.backend],
        ["cpu", "gpu"]
    );
    for metric in 0..model.metrics.len() {
        let allowed = if metric < exact.len() { 0.0 } else { 4e-6 };
        assert_eq!(gpu.frames(metric).count(), 400);
        for (cpu, gpu) in cpu.frames(metric).zip(gpu.frames(metric)) {
            let (name, frame, wanted, found) = (cpu.name, cpu.index, cpu.mean(), gpu.mean());
            // A metric counts units of 2^-48.
            let error = (found - wanted).abs() - 4e-15;
            assert!(
                error <= allowed * wanted.abs(),
                "{name} in frame {frame}: {found} for {wanted}"
            );
        }
    }
}
