//! A running inbox, spoken to as its page would.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::Scratch;
use crate::terminal::Terminal;

/// An inbox, and the headers of the page that has opened it.
pub struct Page {
    pub terminal: Terminal,
    pub address: String,
    pub headers: Vec<String>,
}

/// The last link that an inbox has printed.
pub fn link(terminal: &Terminal) -> String {
    terminal.sees("works once").screen().split_whitespace().rfind(|word| word.starts_with("http://")).unwrap().into()
}

impl Page {
    pub fn open(scratch: &Scratch) -> Self {
        let terminal = Terminal::open(scratch, &["inbox", "--port", "0"]);
        let link = link(&terminal);
        let (address, invitation) = link.trim_start_matches("http://").split_once("/#").unwrap();
        let headers = vec![
            format!("host: {address}"),
            format!("origin: http://{address}"),
            "content-type: application/json".into(),
        ];
        let mut page = Self { terminal, address: address.into(), headers };
        let reply = page.send("POST /api/open", &page.headers, invitation).1;
        let cookie = reply.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap();
        page.headers
            .extend([format!("cookie: {cookie}"), format!("authorization: Bearer {}", reply.lines().last().unwrap())]);
        page
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}"), &self.headers, "")
    }

    /// Returns the status, and the whole reply.
    pub fn send(&self, line: &str, headers: &[String], body: &str) -> (u16, String) {
        let (mut stream, mut reply, length) = (TcpStream::connect(&self.address).unwrap(), String::new(), body.len());
        let head =
            format!("{line} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n{}", headers.join("\r\n"));
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        (reply.split(' ').nth(1).unwrap().parse().unwrap(), reply)
    }
}
