//! The tables that pages share with the pictures and the terminal, as a module and a style sheet.

use serde_json::json;

use crate::picture::ROUND_FACTORS;
use crate::picture::palette::{HEAT, NAMED, SERIES, SLICES};
use scopestats_capacity::NOTICEABLE_SLOWDOWN;
use scopestats_model::Site;
use scopestats_model::units::{BYTE_UNITS, PLURAL_ENDINGS, TIME_UNITS};

/// `viewer/common/constants.d.ts` gives the types of what it exports.
pub fn module() -> String {
    let constants = [
        ("TIME_UNITS", json!(TIME_UNITS)),
        ("BYTE_UNITS", json!(BYTE_UNITS)),
        ("PLURAL_ENDINGS", json!(PLURAL_ENDINGS)),
        ("NO_PLACE", json!(Site::NO_PLACE)),
        ("TOP_LEVEL", json!(Site::TOP_LEVEL)),
        ("ROUND_FACTORS", json!(ROUND_FACTORS)),
        ("SERIES_COLOURS", json!(SERIES.len())),
        ("HEAT_COLOURS", json!(HEAT.len())),
        ("SLICE_COLOURS", json!(SLICES.len())),
        ("NOTICEABLE_SLOWDOWN", json!(NOTICEABLE_SLOWDOWN)),
    ];
    let lines = constants.map(|(name, value)| format!("export const {name} = {value};\n"));
    lines.concat()
}

/// Each theme's colours as CSS variables, such as `--text` and `--series-0`.
pub fn themes() -> String {
    let mut css = String::new();
    for (theme, name) in ["light", "dark"].into_iter().enumerate() {
        css += &format!("[data-theme={name}] {{ color-scheme: {name};");
        for (name, colours) in NAMED {
            css += &format!(" --{name}: {};", colours[theme].css());
        }
        for (name, list) in [("series", &SERIES[..]), ("heat", &HEAT), ("slice", &SLICES)] {
            for (index, colours) in list.iter().enumerate() {
                css += &format!(" --{name}-{index}: {};", colours[theme].css());
            }
        }
        let stops = HEAT.map(|colours| colours[theme].css()).join(", ");
        css += &format!(" --ramp: linear-gradient(to right, {stops}); }}\n");
    }
    css
}
