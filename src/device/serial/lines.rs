//! Cutting a stream of bytes into lines, and reading their fields.

/// Several times the longest message of any instrument, with a logger's prefix.
const MAX_LINE_BYTES: usize = 512;

/// Finds lines ended by CR, LF or both, however the bytes are split between reads.
#[derive(Debug, Default)]
pub struct Lines {
    unfinished: Vec<u8>,
    too_long: bool,
}

impl Lines {
    /// The lines that `bytes` complete. Empty ones and those past the length limit are dropped.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for &byte in bytes {
            if byte == b'\r' || byte == b'\n' {
                let line = std::mem::take(&mut self.unfinished);
                if !std::mem::take(&mut self.too_long) && !line.is_empty() {
                    lines.push(line);
                }
            } else if self.unfinished.len() < MAX_LINE_BYTES {
                self.unfinished.push(byte);
            } else {
                self.too_long = true;
            }
        }
        lines
    }
}

/// A plain decimal number. `nan`, `inf` and exponents are damage.
pub fn decimal(field: &str) -> Option<f64> {
    let field = field.trim();
    let plain = field.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte));
    field.parse().ok().filter(|value: &f64| plain && value.is_finite())
}

/// Whether `digits` are the XOR of the bytes of `text`, as two hexadecimal digits of either case.
pub fn has_checksum(text: &str, digits: &str) -> bool {
    hex::decode(digits).is_ok_and(|given| given == [text.bytes().fold(0, |sum, byte| sum ^ byte)])
}

/// A device's words, made safe for a terminal.
pub fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    text.trim().chars().take(200).map(|letter| if letter.is_control() { '?' } else { letter }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_endless_line_is_dropped_and_the_next_is_found() {
        let mut lines = Lines::default();
        assert!(lines.push(&[b'x'; 100_000]).is_empty());
        assert_eq!(lines.unfinished.len(), MAX_LINE_BYTES);
        assert_eq!(lines.push(b"\r\none\ntwo\rthr"), [b"one", b"two"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(300))]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_are_split(bytes: Vec<u8>, size in 1..20_usize) {
            let mut lines = Lines::default();
            let piecewise: Vec<_> = bytes.chunks(size).flat_map(|chunk| lines.push(chunk)).collect();
            prop_assert_eq!(piecewise, Lines::default().push(&bytes));
        }
    }
}
