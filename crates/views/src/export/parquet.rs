//! Parquet, written one row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use foldhash::HashMap;
use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Schema;

use super::tabular::{Cell, Format, Type};

/// The size of DuckDB's own row groups.
const GROUP_ROWS: usize = 122_880;

enum Values {
    Text(Vec<ByteArray>),
    Flag(Vec<bool>),
    Number(Vec<i64>),
}

struct Column {
    /// The values that are not null.
    values: Values,
    /// For each row: 1 if it has a value, 0 if not.
    defined: Vec<i16>,
}

pub struct Parquet<W: Write> {
    writer: SerializedFileWriter<W>,
    columns: Vec<Column>,
    /// Lets a row group's rows share each text.
    texts: HashMap<String, ByteArray>,
}

impl<W: Write + Send> Format for Parquet<W> {
    type Output = W;

    fn start(out: W, columns: &[(String, Type)]) -> io::Result<Self> {
        let column = |(_, kind): &(String, Type)| {
            let values = match kind {
                Type::Text => Values::Text(Vec::new()),
                Type::Flag => Values::Flag(Vec::new()),
                Type::Small | Type::Unsigned => Values::Number(Vec::new()),
            };
            Column {
                values,
                defined: Vec::new(),
            }
        };
        Ok(Self {
            writer: writer(out, columns).map_err(io_error)?,
            columns: columns.iter().map(column).collect(),
            texts: HashMap::default(),
        })
    }

    fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.defined.push(i16::from(!matches!(
                cell,
                Cell::Text(None) | Cell::Number(None)
            )));
            match (&mut column.values, cell) {
                (Values::Text(values), Cell::Text(Some(text))) => {
                    let shared = self.texts.get(text).cloned();
                    let new = || {
                        self.texts
                            .entry(text.to_owned())
                            .or_insert(text.into())
                            .clone()
                    };
                    values.push(shared.unwrap_or_else(new));
                }
                (Values::Flag(values), Cell::Flag(flag)) => values.push(flag),
                (Values::Number(values), Cell::Number(Some(number))) => values.push(number as i64),
                _ => {}
            }
        }
        if self.columns[0].defined.len() == GROUP_ROWS {
            self.write_group().map_err(io_error)?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        if !self.columns[0].defined.is_empty() {
            self.write_group().map_err(io_error)?;
        }
        self.writer.close().map(drop).map_err(io_error)
    }
}

impl<W: Write + Send> Parquet<W> {
    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.writer.next_row_group()?;
        for Column { values, defined } in &mut self.columns {
            let mut out = group.next_column()?.expect("the schema has every column");
            let levels = Some(&defined[..]);
            match values {
                Values::Text(it) => {
                    out.typed::<ByteArrayType>()
                        .write_batch(it.drain(..).as_slice(), levels, None)
                }
                Values::Flag(it) => {
                    out.typed::<BoolType>()
                        .write_batch(it.drain(..).as_slice(), levels, None)
                }
                Values::Number(it) => {
                    out.typed::<Int64Type>()
                        .write_batch(it.drain(..).as_slice(), levels, None)
                }
            }?;
            out.close()?;
            defined.clear();
        }
        self.texts.clear();
        group.close().map(drop)
    }
}

fn writer<W: Write + Send>(
    out: W,
    columns: &[(String, Type)],
) -> Result<SerializedFileWriter<W>, ParquetError> {
    let field = |(name, kind): &(String, Type)| {
        let (physical, meaning) = match kind {
            Type::Text => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
            Type::Flag => (Physical::BOOLEAN, ConvertedType::NONE),
            Type::Small => (Physical::INT64, ConvertedType::NONE),
            Type::Unsigned => (Physical::INT64, ConvertedType::UINT_64),
        };
        let field = Schema::primitive_type_builder(name, physical).with_converted_type(meaning);
        field
            .with_repetition(Repetition::OPTIONAL)
            .build()
            .map(Arc::new)
    };
    let fields = columns.iter().map(field).collect::<Result<_, _>>()?;
    let schema = Schema::group_type_builder("record")
        .with_fields(fields)
        .build()?;
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))
}

/// Keeps the kind of an error that came from the output, such as a closed pipe.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
