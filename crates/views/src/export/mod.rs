//! Runs in other tools' formats.

mod csv;
mod folded;
mod parquet;
mod perfetto;
mod tabular;
mod within;

pub use self::csv::Csv;
pub use self::folded::{write_folded, write_folded_holders};
pub use self::parquet::Parquet;
pub use self::perfetto::Perfetto;
pub use self::tabular::{Format as TableFormat, Tabular, with_distinct_columns};
pub use self::within::{Positions, Within};
