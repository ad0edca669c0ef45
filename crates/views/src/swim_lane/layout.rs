//! Which of a run's tracks a picture has room for, and how high each is.

use super::lanes;
use super::panel::{LABELS, Panel};
use super::site_colours::SiteColours;
use super::{charts, pools};
use crate::timeline::pools::MarkKind;
use crate::timeline::{self, Group, Track};
use scopestats_model::{Catalog, SortRows};

/// The most that a run's lanes take of its room, and in all.
const LANES_SHARE: f32 = 0.55;
const LANES_HEIGHT: f32 = 1350.0;

/// The panels that fit in `room`, from the top, and the number of tracks that are left out.
pub fn panels<'a>(
    group: &'a Group,
    catalog: &'a Catalog,
    colours: &'a SiteColours,
    mut room: f32,
) -> (Vec<Panel<'a>>, usize) {
    let set = |track: &'a Track| match &track.plot {
        timeline::Plot::Lanes(set) => Some((&track.name[..], set)),
        _ => None,
    };
    let sets: Vec<_> = group.tracks.iter().filter_map(set).collect();
    // Threads share a panel.
    let stacks = || sets.chunk_by(|one, other| one.1.tid.is_some() && other.1.tid.is_some());
    let each = (room * LANES_SHARE).min(LANES_HEIGHT) / stacks().count() as f32 - LABELS;
    let stack = |sets| lanes::panel(sets, catalog, colours, each);
    let mut panels: Vec<_> = stacks().map(stack).collect();
    room -= panels.iter().map(Panel::pitch).sum::<f32>();

    let mut curves: Vec<_> = (0..group.tracks.len())
        .filter(|&index| {
            set(&group.tracks[index]).is_none() && !is_unused(group, &group.tracks[index])
        })
        .collect();
    let priority: Vec<_> = (0..group.tracks.len())
        .map(|it| priority(group, it))
        .collect();
    curves.sort_rows_by(|&one, &other| priority[other].total_cmp(&priority[one]));
    let chart = |&index: &usize| {
        let track = &group.tracks[index];
        let panel = match track.plot {
            timeline::Plot::Pool(pool) => pools::panel(&track.name, pool, group, catalog, colours),
            _ => charts::panel(track, group, catalog)?,
        };
        Some((index, panel))
    };
    let fits = |(_, panel): &(usize, Panel)| {
        room -= panel.pitch();
        room >= 0.0
    };
    let mut kept: Vec<_> = curves.iter().filter_map(chart).take_while(fits).collect();
    let spare = curves.len() - kept.len();
    kept.sort_rows_by_key(|(index, _)| *index);
    panels.extend(kept.into_iter().map(|(_, panel)| panel));
    (panels, spare)
}

fn is_unused(group: &Group, track: &Track) -> bool {
    matches!(track.plot, timeline::Plot::Gauge(index)
        if group.resources.gauges[index].readings.iter().all(|it| it.level == 0))
}

/// A note in place of the panels that would be empty.
pub fn unused_note(group: &Group) -> Option<String> {
    let tracks = group.tracks.iter().filter(|it| is_unused(group, it));
    let names: Vec<_> = tracks.map(|it| &it.name[..]).collect();
    (!names.is_empty()).then(|| format!("At 0 throughout: {}.", names.join(", ")))
}

/// Where room is short, a chart with a target stays first, then a pool with a failure, and then the
/// fullest resources. The concurrency counts as half full.
fn priority(group: &Group, track: usize) -> f64 {
    match &group.tracks[track].plot {
        timeline::Plot::Chart(chart) if chart.limit.is_some() => f64::INFINITY,
        _ if group.concurrency == Some(track) => 0.5,
        timeline::Plot::Gauge(index) => {
            let gauge = &group.resources.gauges[*index];
            let peak = gauge.peak().map_or(0, |it| it.level);
            peak as f64 / gauge.capacity.unwrap_or(u64::MAX).max(1) as f64
        }
        timeline::Plot::Pool(index) => {
            let pool = &group.pools.instances[*index];
            match pool.marks_of(MarkKind::Failed).next() {
                Some(_) => f64::MAX,
                None => pool.peak() as f64 / pool.capacity.unwrap_or(u64::MAX).max(1) as f64,
            }
        }
        _ => 0.0,
    }
}
