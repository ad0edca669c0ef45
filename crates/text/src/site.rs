//! A site as people read it.

use scopestats_model::Site;

/// `name (file:line)`.
pub fn describe(site: &Site) -> String {
    match (&site.name, site.source()) {
        (Some(name), Some(place)) => format!("{name} ({place})"),
        (None, Some(place)) => place,
        (_, None) => site.title().to_owned(),
    }
}
