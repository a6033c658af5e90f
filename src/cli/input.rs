//! Reads a stream of JSON requests, each as soon as it is whole.

use std::io::{self, BufRead, BufReader, Read};

use crate::Request;
use crate::text::decoded;

const MAX_REQUEST_BYTES: u64 = 64 << 20;

pub(super) struct Requests {
    input: BufReader<Box<dyn Read>>,
    name: String,
    count: usize,
}

impl Requests {
    /// `name` stands for the input in errors.
    pub fn new(input: impl Read + 'static, name: String) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, Box::new(decoded(input))), name, count: 0 }
    }

    /// The first byte after any white space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.input.fill_buf()?.first() {
                Some(byte) if byte.is_ascii_whitespace() => self.input.consume(1),
                next => return Ok(next.copied()),
            }
        }
    }

    fn read(&mut self) -> Result<Option<Request>, String> {
        match self.peek().map_err(|error| error.to_string())? {
            None if self.count == 1 => return Err("the input is empty".into()),
            None => return Ok(None),
            Some(b'{') => {}
            Some(_) => return Err("expected a JSON object, or several one after another".into()),
        }
        let mut limited = (&mut self.input).take(MAX_REQUEST_BYTES);
        let request = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited));
        request.map(Some).map_err(|error| match limited.limit() {
            0 => format!("it is larger than {} MiB", MAX_REQUEST_BYTES >> 20),
            _ => crate::text::clip(&crate::Redactor::default().text(&error.to_string()), 500),
        })
    }
}

impl Iterator for Requests {
    type Item = Result<Request, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.count += 1;
        self.read().map_err(|problem| format!("{}: request {}: {problem}", self.name, self.count)).transpose()
    }
}
