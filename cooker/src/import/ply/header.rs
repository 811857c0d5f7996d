//! The header of a PLY file.

use crate::import::error::{ImportError, Result};
use crate::import::text::{self, Words};

pub struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// From `TextureFile` comments; a face's `texnumber` indexes them.
    pub textures: Vec<String>,
    /// Where the records start.
    pub body: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Ascii,
    LittleEndian,
    BigEndian,
}

pub struct Element {
    /// In lower case.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub struct Property {
    /// In lower case.
    pub name: String,
    /// The type of the length, if this is a list.
    pub length: Option<Scalar>,
    pub scalar: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match &name.to_ascii_lowercase()[..] {
            b"char" | b"int8" => Self::I8,
            b"uchar" | b"uint8" => Self::U8,
            b"short" | b"int16" => Self::I16,
            b"ushort" | b"uint16" => Self::U16,
            b"int" | b"int32" => Self::I32,
            b"uint" | b"uint32" => Self::U32,
            b"int64" => Self::I64,
            b"uint64" => Self::U64,
            b"float" | b"float32" => Self::F32,
            b"double" | b"float64" => Self::F64,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl Element {
    /// The size of a binary record whose lists are empty.
    pub fn least_size(&self) -> usize {
        self.properties
            .iter()
            .map(|property| property.length.unwrap_or(property.scalar).size())
            .sum()
    }
}

impl Header {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut rest = file[text::start(file)..].trim_ascii_start();
        let magic = text::take_line(&mut rest);
        if !Words(magic).rest().eq_ignore_ascii_case(b"ply") {
            return Err(ImportError::Malformed(
                "not a PLY file: it does not start with \"ply\"".into(),
            ));
        }
        let lines_end_in_cr = file[..text::offset_in(file, rest)].ends_with(b"\r");
        let (mut encoding, mut elements, mut textures) = (None, Vec::<Element>::new(), Vec::new());
        loop {
            if rest.is_empty() {
                return Err(ImportError::Truncated("the header has no \"end_header\"".into()));
            }
            let line = text::take_line(&mut rest);
            let mut words = Words(line);
            match &words.next().unwrap_or_default().to_ascii_lowercase()[..] {
                b"format" => encoding = Some(parse_encoding(file, words)?),
                b"element" => elements.push(parse_element(file, words)?),
                b"property" => {
                    let element = elements
                        .last_mut()
                        .ok_or_else(|| text::unexpected(file, line, "an element"))?;
                    element.properties.push(parse_property(file, words)?);
                }
                b"comment"
                    if words
                        .next()
                        .is_some_and(|word| word.eq_ignore_ascii_case(b"TextureFile")) =>
                {
                    textures.push(text::to_string(words.rest()).trim_matches('"').to_owned());
                }
                b"end_header" => break,
                [b'0'..=b'9' | b'-', ..] => {
                    return Err(text::unexpected(file, line, "\"end_header\""));
                }
                _ => {}
            }
        }
        let mut body = text::offset_in(file, rest);
        if lines_end_in_cr && file[..body].ends_with(b"\r\n") {
            body -= 1;
        }
        let encoding = encoding
            .ok_or_else(|| ImportError::Malformed("the header has no \"format\"".into()))?;
        elements.retain(|element| element.count > 0 && !element.properties.is_empty());
        let header = Self { encoding, elements, textures, body };
        header.check_fits(file.len() - body)?;
        Ok(header)
    }

    fn check_fits(&self, bytes: usize) -> Result<()> {
        // The last word of a text file needs no space after it.
        let mut left = bytes + usize::from(self.encoding == Encoding::Ascii);
        for element in &self.elements {
            let least = match self.encoding {
                Encoding::Ascii => 2 * element.properties.len(),
                _ => element.least_size(),
            };
            left = left
                .checked_sub(element.count.saturating_mul(least))
                .ok_or_else(|| element.truncated())?;
        }
        Ok(())
    }

    pub fn element(&self, name: &str) -> Option<usize> {
        self.elements.iter().position(|element| element.name == name)
    }
}

impl Element {
    pub fn truncated(&self) -> ImportError {
        let Self { name, count, .. } = self;
        ImportError::Truncated(format!(
            "the header promises {count} {name:?} records, more than the file holds"
        ))
    }
}

fn parse_encoding(file: &[u8], words: Words) -> Result<Encoding> {
    match &Words(words.0).next().unwrap_or_default().to_ascii_lowercase()[..] {
        b"ascii" => Ok(Encoding::Ascii),
        b"binary_little_endian" => Ok(Encoding::LittleEndian),
        b"binary_big_endian" => Ok(Encoding::BigEndian),
        _ => {
            Err(text::unexpected(file, words.0, "ascii, binary_little_endian or binary_big_endian"))
        }
    }
}

fn parse_element(file: &[u8], mut words: Words) -> Result<Element> {
    let name = text::to_string(words.next().unwrap_or_default()).to_lowercase();
    let count = text::to_string(Words(words.0).next().unwrap_or_default()).parse();
    let count = count.map_err(|_| text::unexpected(file, words.0, "a count of records"))?;
    Ok(Element { name, count, properties: Vec::new() })
}

fn parse_property(file: &[u8], mut words: Words) -> Result<Property> {
    let scalar = |words: &mut Words| {
        let at = words.0;
        words
            .next()
            .and_then(Scalar::named)
            .ok_or_else(|| text::unexpected(file, at, "a number type"))
    };
    let mut length = None;
    if Words(words.0).next().is_some_and(|word| word.eq_ignore_ascii_case(b"list")) {
        words.next();
        length = Some(scalar(&mut words)?);
    }
    let scalar = scalar(&mut words)?;
    Ok(Property {
        name: text::to_string(words.next().unwrap_or_default()).to_lowercase(),
        length,
        scalar,
    })
}
