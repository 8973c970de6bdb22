//! Sizes and durations as people type them: with a unit, or as a bare number.

use std::time::Duration;

use porthole_core::limits::MAX_OFFSET;

/// `4MiB`, `64 kB` or a number of bytes.
pub fn size(text: &str) -> Result<usize, String> {
    let bytes = text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    let bytes = bytes.filter(|bytes| (1..=MAX_OFFSET).contains(bytes));
    bytes
        .and_then(|it| it.try_into().ok())
        .ok_or("expected a size of 1 byte or more, such as 4MiB".into())
}

/// `30s`, `10m`, `7d` or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    with_bare_unit(text, "s")
}

/// The same, or none at all.
pub fn threshold(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text.trim())
        .ok()
        .filter(Duration::is_zero)
        .map_or_else(|| duration(text), Ok)
}

/// `1s`, `16ms` or a number of milliseconds.
pub fn milliseconds(text: &str) -> Result<u64, String> {
    with_bare_unit(text, "ms").map(|duration| duration.as_millis() as u64)
}

fn with_bare_unit(text: &str, unit: &str) -> Result<Duration, String> {
    // Lower case, because the library reads `10M` as ten months.
    let text = text.trim().to_lowercase();
    let text = if text.parse::<f64>().is_ok() { text + unit } else { text };
    let duration = humantime::parse_duration(&text).ok();
    duration
        .filter(|duration| (1..=MAX_OFFSET.into()).contains(&duration.as_millis()))
        .ok_or("expected a duration of 1ms or more, such as 30s, 10m or 7d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units_in_any_case_and_spacing() {
        for text in ["4MiB", "4 mib", " 4194304 ", "4096KiB"] {
            assert_eq!(size(text), Ok(4 << 20), "{text}");
        }
        for text in ["0", "-1", "four", "", "4 miles"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_bare_duration_is_in_the_flags_own_unit() {
        for text in ["600", "10m", "10M", "10 min", "600000ms"] {
            assert_eq!(duration(text), Ok(Duration::from_secs(600)), "{text}");
        }
        assert_eq!((milliseconds("16"), milliseconds("1s")), (Ok(16), Ok(1000)));
        assert!(duration("0").is_err() && duration("-5").is_err() && duration("soon").is_err());
    }
}
