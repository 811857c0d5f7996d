//! A file on a web server, read by range requests.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;

#[cfg(target_family = "wasm")]
use browser::Client;
#[cfg(not(target_family = "wasm"))]
use native::Client;

use super::{AsyncSource, Reply, lock};
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// What browsers open to one server over HTTP/1.1.
const REQUESTS_AT_ONCE: usize = 6;
/// A file up to this size is kept in memory if its server sends all of it in place of a range.
const MAX_WHOLE_BYTES: u64 = 64 << 20;

/// A `.vgeo` file on any static host, for [`Assets::open_async`](crate::asset::Assets::open_async).
///
/// It asks for byte ranges. A server that ignores them will do for files of up to 64 MiB, which are
/// then fetched whole. In a browser, a server of another origin must allow the page's by CORS.
///
/// ```no_run
/// # fn open(assets: &mut vgeo::asset::Assets) {
/// let url = "https://example.com/statue.3f2a91c0.vgeo";
/// let statue = assets.open_async(url, vgeo::asset::HttpSource::new(url));
/// # }
/// ```
pub struct HttpSource {
    client: Client,
    file: Arc<File>,
}

impl HttpSource {
    /// Makes no request yet. In a browser the URL may be relative to the page.
    pub fn new(url: impl Into<String>) -> Self {
        Self { client: Client::new(url.into()), file: Arc::default() }
    }
}

impl std::fmt::Debug for HttpSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HttpSource").finish_non_exhaustive()
    }
}

impl AsyncSource for HttpSource {
    fn request(&self, range: Range<u64>, reply: Reply) {
        // Only opening reads the first byte, and a reload must see the server's present file.
        if range.start == 0 {
            *lock(&self.file.0) = Known::Nothing;
        }
        match self.file.kept(&range) {
            Some(bytes) => reply.send(Ok(bytes)),
            None => self.client.fetch(Fetch { file: self.file.clone(), range }, reply),
        }
    }

    fn requests_at_once(&self) -> usize {
        REQUESTS_AT_ONCE
    }
}

#[derive(Default)]
struct File(Mutex<Known>);

/// What earlier responses have shown.
#[derive(Default)]
enum Known {
    #[default]
    Nothing,
    Length(u64),
    Whole(Vec<u8>),
}

impl File {
    fn kept(&self, range: &Range<u64>) -> Option<Vec<u8>> {
        match &*lock(&self.0) {
            _ if range.is_empty() => Some(Vec::new()),
            Known::Whole(bytes) => Some(part(bytes, range)),
            _ => None,
        }
    }
}

fn part(bytes: &[u8], range: &Range<u64>) -> Vec<u8> {
    let [start, end] = [range.start, range.end].map(|at| at.min(bytes.len() as u64) as usize);
    bytes[start..end].to_vec()
}

/// One request, and the judgement of its response, whichever client makes it.
struct Fetch {
    file: Arc<File>,
    range: Range<u64>,
}

/// What a response's body is.
#[derive(Clone, Copy)]
enum Body {
    /// The range, and its length if the headers give that.
    Part(Option<u64>),
    Whole,
}

impl Fetch {
    fn range_header(&self) -> String {
        format!("bytes={}-{}", self.range.start, self.range.end - 1)
    }

    /// Judges a response before its body is read. A browser hides most headers of another origin.
    fn judge(&self, status: u16, header: impl Fn(&str) -> Option<String>) -> io::Result<Body> {
        let is_compressed = header("content-encoding").is_some_and(|coding| coding != "identity");
        let length = header("content-length").and_then(|length| length.parse::<u64>().ok());
        match status {
            // A browser undoes the compression of a whole file.
            200 | 206 if is_compressed && (status == 206 || !cfg!(target_family = "wasm")) => {
                Err(io::Error::other("the server compresses it; turn that off for .vgeo files"))
            }
            200 if length > Some(MAX_WHOLE_BYTES) => Err(self.too_long(Body::Whole)),
            200 => Ok(Body::Whole),
            206 => {
                header("content-range").map(|it| self.judge_range(&it)).transpose().map(Body::Part)
            }
            416 => Err(changed()),
            _ => Err(io::Error::other(format!("the server answers with status {status}"))),
        }
    }

    /// Returns the length of the range that the server sends.
    fn judge_range(&self, content_range: &str) -> io::Result<u64> {
        let parse = || {
            let (range, total) = content_range.strip_prefix("bytes ")?.split_once('/')?;
            let (first, last) = range.split_once('-')?;
            Some((
                first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?,
                total.parse().ok(),
            ))
        };
        let is_asked_for = |(sent, total): &(Range<u64>, Option<u64>)| {
            *sent == (self.range.start..self.range.end.min(total.unwrap_or(sent.end)))
                && !sent.is_empty()
        };
        let Some((sent, total)) = parse().filter(is_asked_for) else {
            return Err(io::Error::other("the server sends another range than was asked for"));
        };
        match (&mut *lock(&self.file.0), total) {
            (known @ Known::Nothing, Some(total)) => *known = Known::Length(total),
            (Known::Length(before), Some(total)) if *before != total => return Err(changed()),
            _ => {}
        }
        Ok(sent.end - sent.start)
    }

    /// A client reads no more of a body than this.
    fn limit(&self, body: Body) -> u64 {
        match body {
            Body::Part(_) => self.range.end - self.range.start,
            Body::Whole => MAX_WHOLE_BYTES,
        }
    }

    fn too_long(&self, body: Body) -> io::Error {
        io::Error::other(match body {
            Body::Part(_) => "the server sends more than was asked for".into(),
            Body::Whole => format!(
                "the server ignores range requests, and the file is over {} MiB; use a server that \
                 supports them",
                MAX_WHOLE_BYTES >> 20
            ),
        })
    }

    /// Takes a body that was read to its end, or to just past its [limit](Self::limit).
    fn finish(&self, body: Body, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        match body {
            _ if bytes.len() as u64 > self.limit(body) => Err(self.too_long(body)),
            Body::Part(Some(length)) if length != bytes.len() as u64 => {
                Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the response was cut short"))
            }
            Body::Part(_) => Ok(bytes),
            Body::Whole => {
                let wanted = part(&bytes, &self.range);
                *lock(&self.file.0) = Known::Whole(bytes);
                Ok(wanted)
            }
        }
    }
}

fn changed() -> io::Error {
    io::Error::other("the file has changed on the server; reload it")
}
