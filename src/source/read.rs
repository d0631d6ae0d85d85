//! Bytes to text and back, within the limit on size.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const MOST_MEBIBYTES: u64 = 128;

#[derive(Clone, Debug)]
pub(crate) struct Decoded {
    pub text: String,
    /// The encoding that a byte-order mark named.
    mark: Option<&'static Encoding>,
    /// Some bytes were no text and have been replaced, as kubectl replaces them.
    lossy: bool,
}

impl From<String> for Decoded {
    fn from(text: String) -> Self {
        Self {
            text,
            mark: None,
            lossy: false,
        }
    }
}

impl Decoded {
    pub(crate) fn is_exact(&self) -> bool {
        !self.lossy
    }

    /// `text` in the encoding that this was read from, or nothing if reading lost bytes.
    pub(crate) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let marked = if self.mark.is_some() {
            format!("\u{feff}{text}")
        } else {
            text.to_owned()
        };
        (!self.lossy).then(|| match self.mark {
            Some(mark) if mark == UTF_16LE => {
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(mark) if mark == UTF_16BE => {
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => marked.into_bytes(),
        })
    }
}

impl From<Vec<u8>> for Decoded {
    fn from(bytes: Vec<u8>) -> Self {
        let (text, _, lossy) = UTF_8.decode(&bytes);
        let mark = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        Self {
            text: text.into_owned(),
            mark,
            lossy,
        }
    }
}

pub(crate) fn stdin() -> io::Result<Decoded> {
    within_limit(io::stdin().lock(), 0).map(Decoded::from)
}

/// `size` is what the reader is expected to hold, or zero.
pub(crate) fn within_limit(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let limit = MOST_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve_exact(size as usize + 1);
        reader.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > limit {
        return Err(io::Error::other(format!(
            "it is over the limit on file size, {MOST_MEBIBYTES} MiB"
        )));
    }
    Ok(bytes)
}
