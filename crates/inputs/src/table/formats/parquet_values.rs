//! What the stored values of a Parquet column mean.

use std::fmt::Display;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use npyz::half::f16;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use super::csv_writer::Value;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const NANOSECONDS_PER_DAY: i64 = 86_400_000_000_000;
/// The digits of the widest decimal type in use, which has 32 bytes.
const MAX_SCALE: i32 = 76;

/// Times are in units of so many nanoseconds.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: usize },
    Timestamp(i64),
    Time(i64),
    Half,
    Uuid,
    Interval,
}

impl Meaning {
    /// Old files have only a converted type, and nanoseconds have only a logical one.
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => Self::Timestamp(nanoseconds(&kind.unit)),
            (Some(LogicalType::Time(kind)), _) => Self::Time(nanoseconds(&kind.unit)),
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            (_, Old::DECIMAL) => {
                Self::Decimal { scale: column.type_scale().clamp(0, MAX_SCALE) as usize }
            }
            (_, Old::DATE) => Self::Timestamp(NANOSECONDS_PER_DAY),
            (_, Old::TIMESTAMP_MILLIS) => Self::Timestamp(1_000_000),
            (_, Old::TIMESTAMP_MICROS) => Self::Timestamp(1000),
            (_, Old::TIME_MILLIS) => Self::Time(1_000_000),
            (_, Old::TIME_MICROS) => Self::Time(1000),
            (_, Old::INTERVAL) => Self::Interval,
            _ => Self::Plain,
        }
    }

    /// The value of an integer whose bits are `signed` or `unsigned`.
    pub(super) fn integer(self, signed: i64, unsigned: u64) -> Result<Value<'static>, String> {
        let times = |unit| i128::from(signed) * i128::from(unit);
        Ok(match self {
            Self::Unsigned => Value::Integer(unsigned.into()),
            Self::Decimal { scale } => decimal(signed, scale),
            Self::Timestamp(unit) => timestamp(times(unit))?,
            Self::Time(unit) => {
                let time = SignedDuration::from_nanos(signed.saturating_mul(unit));
                Value::Text(Time::MIN.wrapping_add(time).to_string().into())
            }
            _ => Value::Integer(signed.into()),
        })
    }

    /// Bytes that are not text are given in hexadecimal.
    pub(super) fn bytes(self, bytes: &[u8]) -> Value<'static> {
        let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        match (self, bytes) {
            (Self::Decimal { scale }, _) if bytes.len() <= 32 => {
                decimal(BigInt::from_signed_bytes_be(bytes), scale)
            }
            (Self::Half, &[low, high]) => Value::Float(f16::from_le_bytes([low, high]).into()),
            (Self::Interval, _) => Value::Text(hex(bytes).into()),
            (Self::Uuid, _) if bytes.len() == 16 => {
                let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group]));
                Value::Text(groups.join("-").into())
            }
            _ => {
                Value::Text(str::from_utf8(bytes).map_or_else(|_| hex(bytes), String::from).into())
            }
        }
    }
}

/// The timestamps of Spark and Hive: nanoseconds in two words, and a Julian day.
pub(super) fn int96(value: &Int96) -> Result<Value<'static>, String> {
    const JULIAN_EPOCH: i128 = 2_440_588;
    let [low, high, day] = [0, 1, 2].map(|word| i128::from(value.data()[word]));
    timestamp((day - JULIAN_EPOCH) * i128::from(NANOSECONDS_PER_DAY) + (high << 32) + low)
}

fn nanoseconds(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    }
}

fn timestamp(nanoseconds: i128) -> Result<Value<'static>, String> {
    let time = SignedDuration::try_from_nanos_i128(nanoseconds)
        .and_then(|duration| EPOCH.checked_add(duration).ok());
    time.map(Value::DateTime).ok_or_else(|| "the date is past the year 9999".into())
}

fn decimal(unscaled: impl Display, scale: usize) -> Value<'static> {
    let text = unscaled.to_string();
    let (sign, digits) = text.split_at(text.starts_with('-').into());
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Value::Number([sign, whole, if scale == 0 { "" } else { "." }, fraction].concat().into())
}
