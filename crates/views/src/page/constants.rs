//! The tables that the pages share with the pictures and the terminal, as a JavaScript module.
//! `viewer/common/constants.d.ts` gives their types.

use serde_json::json;

use crate::picture::ROUND_FACTORS;
use scopestats_analysis::text::units::{BYTE_UNITS, TIME_UNITS};
use scopestats_capacity::FELT;

pub fn module() -> String {
    let constants = [
        ("TIME_UNITS", json!(TIME_UNITS)),
        ("BYTE_UNITS", json!(BYTE_UNITS)),
        ("ROUND_FACTORS", json!(ROUND_FACTORS)),
        ("NOTICEABLE_SLOWDOWN", json!(FELT)),
    ];
    let lines = constants.map(|(name, value)| format!("export const {name} = {value};\n"));
    lines.concat()
}
