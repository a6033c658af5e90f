//! Reads a stream of JSON objects, each as soon as it is whole.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::marker::PhantomData;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::bounded::Bounded;
use crate::text::{clip, decoded};

pub(super) struct Objects<T> {
    input: BufReader<Box<dyn Read>>,
    /// For errors: the input's name, and what each object is.
    name: String,
    noun: &'static str,
    count: usize,
    kind: PhantomData<T>,
}

impl<T: DeserializeOwned> Objects<T> {
    pub fn new(input: impl Read + 'static, name: String, noun: &'static str) -> Self {
        let input = BufReader::with_capacity(64 << 10, Box::new(decoded(input)) as _);
        Self { input, name, noun, count: 0, kind: PhantomData }
    }

    /// A file, or with `-` stdin.
    pub fn open(path: &Path, noun: &'static str) -> Result<Self, String> {
        if path == Path::new("-") {
            return Ok(Self::new(io::stdin(), "stdin".into(), noun));
        }
        let name = path.display().to_string();
        Ok(Self::new(File::open(path).map_err(|error| format!("{name}: {error}"))?, name, noun))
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

    fn read(&mut self) -> Result<Option<T>, String> {
        match self.peek().map_err(|error| error.to_string())? {
            None if self.count == 1 => return Err("the input is empty".into()),
            None => return Ok(None),
            Some(b'{') => {}
            Some(_) => return Err("expected a JSON object, or several one after another".into()),
        }
        let mut json = serde_json::Deserializer::from_reader(Bounded::new(&mut self.input));
        let object = serde_path_to_error::deserialize(&mut json);
        object.map(Some).map_err(|error| clip(&crate::Redactor::default().text(&error.to_string()), 800))
    }
}

impl<T: DeserializeOwned> Iterator for Objects<T> {
    type Item = Result<T, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.count += 1;
        self.read().map_err(|problem| format!("{}: {} {}: {problem}", self.name, self.noun, self.count)).transpose()
    }
}
