//! Buffers, buffer views and URIs.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::json::{self, Document, get};
use super::meshopt;
use crate::import::error::{ImportError, Result};
use crate::import::files::{Absence, Files, Purpose};
use crate::import::source::Source;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub enum Uri {
    Data(Vec<u8>),
    File(String),
}

impl Uri {
    pub fn parse(uri: &str, purpose: Purpose, files: &mut Files) -> Result<Self> {
        if let Some((kind, data)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(','))
        {
            let mut bytes: Vec<u8> = percent_decode_str(data).collect();
            if kind.ends_with("base64") {
                bytes.retain(|byte| !byte.is_ascii_whitespace());
                let damaged =
                    |error| ImportError::Malformed(format!("a data URI is damaged: {error}"));
                bytes = BASE64.decode(bytes).map_err(damaged)?;
            }
            return Ok(Self::Data(bytes));
        }
        // Not every exporter escapes: the file may really be called `100%25.png`.
        let decoded = percent_decode_str(uri).decode_utf8_lossy();
        let is_literal =
            decoded != uri && !files.exists(&decoded, purpose)? && files.exists(uri, purpose)?;
        Ok(Self::File(if is_literal { uri.into() } else { decoded.into() }))
    }
}

/// A document with its buffers open.
pub struct Buffers<'a> {
    pub document: &'a Document,
    file: &'a Source<'a>,
    buffers: Vec<Source<'a>>,
    /// For each compressed view.
    decoded: Vec<OnceLock<Result<Vec<u8>, &'static str>>>,
}

impl<'a> Buffers<'a> {
    pub fn open(
        document: &'a Document,
        file: &'a Source,
        binary: Option<&'a [u8]>,
        files: &mut Files,
    ) -> Result<Self> {
        let mut open = |(index, buffer): (usize, &json::Buffer)| {
            let is_fallback =
                buffer.extensions.meshopt.as_ref().is_some_and(|meshopt| meshopt.fallback);
            let Some(uri) = buffer.uri.as_ref().filter(|uri| !is_fallback && !uri.is_empty())
            else {
                return Ok(Source::InMemory(
                    binary.filter(|_| index == 0).unwrap_or_default().into(),
                ));
            };
            match Uri::parse(uri, Purpose::Buffer, files)? {
                Uri::Data(bytes) => Ok(Source::InMemory(bytes.into())),
                Uri::File(name) => {
                    files.open(&name, Purpose::Buffer)?.map_err(|absence| match absence {
                        Absence::Missing => ImportError::MissingBuffer(name),
                        Absence::NotUtf8 => {
                            ImportError::Malformed(format!("buffer {name:?} {absence}"))
                        }
                        Absence::Forbidden => ImportError::ForbiddenBuffer(name),
                        Absence::Remote => ImportError::RemoteBuffer(name),
                    })
                }
            }
        };
        let buffers = document.buffers.iter().enumerate().map(&mut open).collect::<Result<_>>()?;
        Ok(Self {
            document,
            file,
            buffers,
            decoded: vec![OnceLock::new(); document.buffer_views.len()],
        })
    }

    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = get(&self.document.buffer_views, index, "buffer view")?;
        let Some(compressed) = &view.extensions.meshopt else {
            return self.slice(view.buffer, view.byte_offset, view.byte_length);
        };
        let bytes =
            self.slice(compressed.buffer, compressed.byte_offset, compressed.byte_length)?;
        let decoded = self.decoded[index].get_or_init(|| meshopt::decode(compressed, bytes));
        decoded.as_deref().map_err(|cause| {
            ImportError::Malformed(format!("compressed buffer view {index} {cause}"))
        })
    }

    fn slice(&self, buffer: usize, offset: usize, length: usize) -> Result<&[u8]> {
        let bytes = get(&self.buffers, buffer, "buffer")?;
        bytes.get(offset..offset.saturating_add(length)).ok_or_else(|| {
            let file =
                self.document.buffers[buffer].uri.as_ref().filter(|uri| !uri.starts_with("data:"));
            let name = file.map_or(buffer.to_string(), |file| format!("{file:?}"));
            let (end, held) = (offset.saturating_add(length), bytes.len());
            ImportError::Truncated(format!(
                "buffer {name} holds {held} bytes, but {end} are promised"
            ))
        })
    }

    /// See [`Source::release`].
    pub fn release(&self) {
        self.buffers.iter().for_each(Source::release);
        self.file.release();
    }
}
