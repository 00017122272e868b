//! Where a table comes from: a file, an Arrow C stream, or plain columns.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, PrimitiveArray, RecordBatch, RecordBatchIterator,
    RecordBatchReader,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};
use ruleout::table::{RawTable, ReadOptions};
use ruleout::{Error, Result};

use crate::worker::Caller;

enum SourceData {
    File(PathBuf),
    Bytes(Vec<u8>),
    /// Columns that are all lists of strings, as `csv.DictReader` gives them, and so state no types.
    Texts(RecordBatch),
    Batches(Box<dyn RecordBatchReader + Send>),
}

/// A table that can be read once.
#[pyclass(frozen, from_py_object, module = "ruleout._native")]
#[derive(Clone)]
pub struct Source(Arc<Mutex<Option<SourceData>>>);

impl From<SourceData> for Source {
    fn from(origin: SourceData) -> Self {
        Self(Arc::new(Mutex::new(Some(origin))))
    }
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn from_path(path: PathBuf) -> Self {
        SourceData::File(path).into()
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> Self {
        SourceData::Bytes(bytes.to_vec()).into()
    }

    /// Takes ownership of the stream that `__arrow_c_stream__` returned.
    #[staticmethod]
    fn from_arrow_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule with this name holds a stream. Moving it out leaves a released one behind.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        // A producer may need the GIL on another thread to describe its stream.
        let reader = capsule.py().detach(|| RecordBatchStreamReader::try_new(stream));
        let reader = reader.map_err(|cause| PyTypeError::new_err(format!("this is not a table: {cause}")))?;
        Ok(SourceData::Batches(Box::new(reader)).into())
    }

    /// Each column is a list of texts, or a NumPy type code with the bytes of an array.
    #[staticmethod]
    fn from_columns(columns: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<Self> {
        let arrays = columns.iter().map(|(name, cells)| Ok((name, to_arrow_array(cells)?)));
        let batch = RecordBatch::try_from_iter(arrays.collect::<PyResult<Vec<_>>>()?).map_err(|_| {
            PyValueError::new_err("a table needs one or more columns, all of the same length")
        })?;
        if batch.columns().iter().all(|column| column.data_type().is_string()) {
            return Ok(SourceData::Texts(batch).into());
        }
        let schema = batch.schema();
        Ok(SourceData::Batches(Box::new(RecordBatchIterator::new([Ok(batch)], schema))).into())
    }
}

fn to_arrow_array(cells: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    fn decode_values<const N: usize, T>(bytes: &[u8], decode: fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().copied().map(decode).collect()
    }
    /// The minimum integer, which is NumPy's NaT, is a null.
    fn decode_integers<T: ArrowPrimitiveType<Native = i64>>(bytes: &[u8]) -> ArrayRef {
        let integers =
            decode_values(bytes, |word| Some(i64::from_ne_bytes(word)).filter(|&value| value != i64::MIN));
        Arc::new(PrimitiveArray::<T>::from_iter(integers))
    }
    if let Ok(texts) = cells.cast::<PyList>() {
        let mut column = LargeStringBuilder::new();
        for text in texts {
            column.append_value(text.cast::<PyString>()?.to_str()?);
        }
        return Ok(Arc::new(column.finish()));
    }
    let (code, bytes) = (cells.get_item(0)?, cells.get_item(1)?);
    let bytes: &[u8] = bytes.extract()?;
    Ok(match code.extract()? {
        "f8" => Arc::new(Float64Array::from(decode_values(bytes, f64::from_ne_bytes))),
        "f4" => Arc::new(Float32Array::from(decode_values(bytes, f32::from_ne_bytes))),
        "i8" => decode_integers::<Int64Type>(bytes),
        "M8[us]" => decode_integers::<TimestampMicrosecondType>(bytes),
        "M8[ns]" => decode_integers::<TimestampNanosecondType>(bytes),
        "m8[us]" => decode_integers::<DurationMicrosecondType>(bytes),
        "m8[ns]" => decode_integers::<DurationNanosecondType>(bytes),
        "time[us]" => decode_integers::<Time64MicrosecondType>(bytes),
        "b1" => Arc::new(BooleanArray::from(decode_values(bytes, |[byte]| byte != 0))),
        other => return Err(PyTypeError::new_err(format!("unknown type code {other}"))),
    })
}

impl Source {
    /// Reads the cells, and passes on any warnings.
    pub fn read(&self, options: &ReadOptions, caller: &Caller) -> Result<RawTable> {
        let origin = self.0.lock().ok().and_then(|mut origin| origin.take());
        let table = match origin.ok_or_else(|| Error::input("this table has been read already"))? {
            SourceData::File(path) => RawTable::read(&path, options)?,
            SourceData::Bytes(bytes) => RawTable::from_bytes(&bytes, options)?,
            SourceData::Texts(batch) => {
                let columns =
                    batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, column)| {
                        (
                            field.name().clone(),
                            column.as_string::<i64>().iter().map(Option::unwrap_or_default),
                        )
                    });
                RawTable::from_text_columns(columns)?.with_notation(options)?
            }
            SourceData::Batches(batches) => {
                let schema = batches.schema();
                let batches = batches.take_while(|_| caller.budget.spend(0).is_ok());
                RawTable::from_arrow(RecordBatchIterator::new(batches, schema))?.with_notation(options)?
            }
        };
        caller.warn(table.warnings())?;
        Ok(table)
    }
}
