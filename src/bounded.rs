//! The limits on one piece of JSON from outside.

use std::io::{self, BufRead, Read};

const MAX_BYTES: usize = 64 << 20;
/// Once parsed, a value of two bytes takes nearly a hundred.
const MAX_VALUES: usize = 1_000_000;

/// A reader that fails as soon as its JSON passes a limit.
pub(crate) struct Bounded<R> {
    input: R,
    bytes: usize,
    values: usize,
    in_string: bool,
    is_escaped: bool,
}

impl<R> Bounded<R> {
    pub fn new(input: R) -> Self {
        Self { input, bytes: 0, values: 0, in_string: false, is_escaped: false }
    }

    fn count(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes += bytes.len();
        for byte in bytes {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.in_string = !self.in_string,
                b',' | b'[' | b'{' if !self.in_string => self.values += 1,
                _ => {}
            }
        }
        match (self.bytes > MAX_BYTES, self.values > MAX_VALUES) {
            (true, _) => Err(io::Error::other("it is larger than 64 MiB")),
            (_, true) => Err(io::Error::other("it has more than 1,000,000 values")),
            _ => Ok(()),
        }
    }
}

impl<R: BufRead> Bounded<R> {
    /// All up to a line break, or with `None` to the end.
    pub fn parse(mut self, end: Option<u8>) -> io::Result<serde_json::Value> {
        let (mut bytes, mut limited) = (Vec::new(), (&mut self.input).take(MAX_BYTES as u64 + 1));
        match end {
            Some(end) => limited.read_until(end, &mut bytes)?,
            None => limited.read_to_end(&mut bytes)?,
        };
        self.count(&bytes)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.count(buffer.get(..count).unwrap_or_default()).map(|()| count)
    }
}
