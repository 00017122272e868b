//! Arrow batches and Parquet files give the same examples as their CSV.

#![cfg(feature = "parquet")]

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use ruleout::table::{Examples, RawTable, ReadOptions, TableOptions};

const HEADER: &str = "__index_level_0__,count,big,share,price,kind,note,day,moment,ok\n";
const ROWS: &str = "\
7,1,9007199254740993,0.1,12.50,a,a long note,1970-01-02,1970-01-01 00:00:01.5,true
7,,9007199254740992,,,,,,,false
3,-4,1,1234.567,-0.25,b,short,1969-12-31,1970-01-02,true
";

fn create_batch() -> RecordBatch {
    let prices =
        Decimal128Array::from(vec![Some(1250), None, Some(-25)]).with_precision_and_scale(9, 2).unwrap();
    let columns: [(&str, ArrayRef); 10] = [
        ("count", Arc::new(Int16Array::from(vec![Some(1), None, Some(-4)]))),
        ("big", Arc::new(UInt64Array::from(vec![9007199254740993, 9007199254740992, 1]))),
        ("share", Arc::new(Float32Array::from(vec![0.1, f32::NAN, 1234.567]))),
        ("price", Arc::new(prices)),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("a"), None, Some("b")]))),
        ("note", Arc::new(StringViewArray::from(vec![Some("a long note"), None, Some("short")]))),
        ("day", Arc::new(Date32Array::from(vec![Some(1), None, Some(-1)]))),
        (
            "moment",
            Arc::new(
                TimestampMillisecondArray::from(vec![Some(1500), None, Some(86_400_000)])
                    .with_timezone("Asia/Tokyo"),
            ),
        ),
        ("ok", Arc::new(BooleanArray::from(vec![true, false, true]))),
        ("__index_level_0__", Arc::new(StringArray::from(vec!["7", "7", "3"]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn arrow_parquet_and_csv_give_the_same_examples() {
    let expected = Examples::from_csv(&(HEADER.to_owned() + &ROWS.repeat(50))).unwrap();
    let create_reader =
        || RecordBatchIterator::new(vec![create_batch(); 50].into_iter().map(Ok), create_batch().schema());
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), create_batch().schema(), None).unwrap();
    create_reader().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
    let file = writer.into_inner().unwrap();
    for table in [RawTable::from_arrow(create_reader()), RawTable::from_bytes(&file, &ReadOptions::default())]
    {
        let examples = table.unwrap().examples(&TableOptions::default()).unwrap();
        assert_eq!(examples.table(), expected.table());
        assert_eq!((examples.summary(), examples.labels()), (expected.summary(), expected.labels()));
        assert_eq!(examples.row_name(2).as_deref(), Some("3"));
    }
}

#[test]
fn f32_values_are_read_as_their_shortest_decimal() {
    let mut rng = fastrand::Rng::with_seed(1);
    let floats: Vec<f32> = (0..20_000).map(|_| (rng.f32() - 0.5) * 10f32.powi(rng.i32(-12..12))).collect();
    let batch = RecordBatch::try_from_iter([("x", Arc::new(Float32Array::from(floats.clone())) as ArrayRef)])
        .unwrap();
    let table = RawTable::from_arrow(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap();
    for (row, float) in floats.iter().enumerate() {
        // Two shortest decimals can be equally close, so compare lengths rather than digits.
        let parsed: f64 = table.cell(row, 0).parse().unwrap();
        assert_eq!((parsed as f32, parsed.to_string().len()), (*float, float.to_string().len()));
    }
}

#[test]
fn dictionary_columns_are_nominal_unless_ordered() {
    let create_keys = || Int8Array::from(vec![1, 0, 1]);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(DictionaryArray::new(create_keys(), Arc::new(Int64Array::from(vec![4, 7])))),
        Arc::new(DictionaryArray::new(create_keys(), Arc::new(StringArray::from(vec!["small", "large"])))),
        Arc::new(BooleanArray::from(vec![true, false, true])),
    ];
    let create_field = |(name, array): (&str, &ArrayRef)| {
        arrow_schema::Field::new(name, array.data_type().clone(), true).with_dict_is_ordered(name == "size")
    };
    let fields: Vec<_> = ["store", "size", "ok"].into_iter().zip(&columns).map(create_field).collect();
    let batch = RecordBatch::try_new(Arc::new(arrow_schema::Schema::new(fields)), columns).unwrap();
    let table = RawTable::from_arrow(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap();
    let examples = table.examples(&TableOptions::default()).unwrap();
    let get_values = |column: usize| examples.table().columns()[column].values().collect::<Vec<_>>();
    assert_eq!([get_values(0), get_values(1)], [["4".into(), "7".into()], ["small".into(), "large".into()]]);
}

/// The cells of a table whose only column is `array`.
fn read_cells(array: impl Array + 'static) -> Vec<String> {
    let batch = RecordBatch::try_from_iter([("x", Arc::new(array) as ArrayRef)]).unwrap();
    let table = RawTable::from_arrow(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap();
    (0..table.row_count()).map(|row| table.cell(row, 0).into_owned()).collect()
}

#[test]
fn decimals_are_rounded_once() {
    let create_decimals = |precision, scale| {
        Decimal128Array::from(vec![Some(-123), None]).with_precision_and_scale(precision, scale).unwrap()
    };
    assert_eq!(read_cells(create_decimals(15, 15))[0].parse(), Ok(-123e-15));
    assert_eq!(read_cells(create_decimals(5, -2)), ["-12300", ""]);
    assert_eq!(read_cells(create_decimals(38, 4)), ["-0.0123", ""]);
}

#[test]
fn encoded_arrays_are_read_as_their_values() {
    let keys = Int8Array::from(vec![Some(1), None, Some(0), Some(2)]);
    let dates = Date32Array::from(vec![Some(0), Some(1), None]);
    assert_eq!(read_cells(DictionaryArray::new(keys, Arc::new(dates))), ["1970-01-02", "", "1970-01-01", ""]);
    let empty_dictionary = DictionaryArray::new(Int8Array::new_null(2), Arc::new(Int64Array::new_null(0)));
    assert_eq!(read_cells(empty_dictionary), ["", ""]);
    assert_eq!(read_cells(RunArray::<Int32Type>::from_iter(["a", "a", "b"]).slice(1, 2)), ["a", "b"]);
}

#[test]
fn binary_values_are_utf8_or_else_hexadecimal() {
    assert_eq!(read_cells(BinaryArray::from(vec![Some("é".as_bytes()), None])), ["é", ""]);
    assert_eq!(read_cells(BinaryArray::from_vec(vec![b"a", b"\xff\x00"])), ["a", "ff00"]);
    let many_slices =
        BinaryArray::from_iter_values((0..20_000).map(|row| if row == 19_000 { b"\xff" } else { b"a" }));
    assert_eq!(read_cells(many_slices).iter().filter(|cell| *cell == "a").count(), 19_999);
}

#[test]
fn times_and_intervals_are_read_in_one_unit() {
    assert_eq!(read_cells(Time32MillisecondArray::from(vec![0, 3_723_500]).slice(1, 1)), ["01:02:03.5"]);
    let expected = read_cells(DurationSecondArray::from(vec![30 * 86_400 - 3600]));
    assert_eq!(read_cells(DurationMillisecondArray::from(vec![(30 * 86_400 - 3600) * 1000])), expected);
    let interval = IntervalMonthDayNanoType::make_value(1, 0, -3_600_000_000_000);
    assert_eq!(read_cells(IntervalMonthDayNanoArray::from(vec![interval])), expected);
}

#[test]
fn lists_are_read_in_the_arrow_display_format() {
    let lists = ListArray::from_iter_primitive::<Float64Type, _, _>([Some(vec![Some(1.0), None]), None]);
    assert_eq!(read_cells(lists), ["[1.0, ]", ""]);
}

#[test]
fn the_row_groups_of_a_parquet_file_determine_its_row_count() {
    let batch =
        RecordBatch::try_from_iter([("x", Arc::new(Int32Array::from_iter_values(0..37)) as ArrayRef)])
            .unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let mut file = writer.into_inner().unwrap();
    // In the footer, the file's row count is the first Thrift `i64` field that holds 37, in zigzag encoding.
    let footer_length = u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap()) as usize;
    let footer_start = file.len() - 8 - footer_length;
    let offset = file[footer_start..].array_windows().position(|bytes| *bytes == [0x16, 74]).unwrap();
    file[footer_start + offset + 1] = 0;
    assert_eq!(RawTable::from_bytes(&file, &ReadOptions::default()).unwrap().row_count(), 37);
}
