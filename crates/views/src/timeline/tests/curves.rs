use proptest::prelude::*;

use crate::timeline::curves::{Curve, Frames, Point, thin};
use crate::timeline::merge::Forecast;

pub fn value_at(points: &[Point], time: u64) -> f64 {
    points
        .iter()
        .rfind(|it| it.0 <= time)
        .map_or(0.0, |it| it.1)
}

proptest! {
    #![proptest_config(super::seeded(200))]

    #[test]
    fn a_curve_is_the_sum_of_the_intervals_that_hold_each_time(
        intervals in prop::collection::vec((0..40u64, 0..40u64, prop_oneof![0.0..9.0, Just(1e15), Just(1.0)]), 0..30),
    ) {
        let points = Curve::sum("", intervals.iter().copied()).points;
        prop_assert!(points.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[0].1 != pair[1].1));
        for time in 0..42 {
            let holding = intervals.iter().filter(|it| (it.0..it.1).contains(&time));
            let sum: f64 = holding.map(|it| it.2).sum();
            prop_assert!((value_at(&points, time) - sum).abs() <= sum * 1e-9, "at {time}");
        }
    }

    #[test]
    fn thinning_keeps_the_extremes_and_the_last_value_of_each_stretch(
        mut points in prop::collection::vec((0..64u64, 0..6u32), 0..80),
        shift in 0..6u32,
    ) {
        points.sort_by_key(|it| it.0);
        let thinned = |points: &[(u64, u32)], width| thin(points.iter().copied(), width, |it| *it).collect::<Vec<_>>();
        let kept = thinned(&points, 1 << shift);
        for stretch in 0..64 >> shift {
            let figures = |points: &[(u64, u32)]| {
                let own = points.iter().filter(|it| it.0 >> shift == stretch);
                let values: Vec<_> = own.map(|it| it.1).collect();
                (values.iter().copied().max(), values.iter().copied().min(), values.last().copied())
            };
            prop_assert_eq!(figures(&kept), figures(&points));
            prop_assert!(kept.iter().filter(|it| it.0 >> shift == stretch).count() <= 3);
        }
        prop_assert_eq!(thinned(&kept, 2 << shift), thinned(&points, 2 << shift));
    }

    #[test]
    fn the_forecast_is_within_one_doubling_of_the_width_that_fits(
        gaps in prop::collection::vec((1..3000u64, any::<u32>()), 2000),
        target in 100..1200usize,
    ) {
        let points: Vec<_> = gaps.iter().scan(0, |now, &(gap, value)| {
            *now += gap;
            Some((*now, value))
        }).collect();
        let mut forecast = Forecast::new();
        forecast.add(&points, |it| it.0, 1.0);
        let width = forecast.width_for(target);
        let left = |width| thin(points.iter().copied(), width, |it| *it).count();
        prop_assert!(left(width / 4) > target && left(2 * width) <= target);
    }

    #[test]
    fn each_time_lies_in_its_frame(start in 0..99u64, length in 1..99u64, count in 0..120usize) {
        let frames = Frames::new(start, start + length, count);
        for time in start..start + length {
            let frame = frames.of(time);
            prop_assert!((frames.start_of(frame)..frames.start_of(frame + 1)).contains(&time));
        }
        prop_assert_eq!(frames.of(start + length), frames.count - 1);
    }
}
