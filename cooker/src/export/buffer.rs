//! The binary chunk of a GLB file, with its buffer views and accessors.

use super::ExportError;
use bytemuck::Pod;
use glam::Vec4;
use serde_json::{Value, json};
use std::io::{self, Write};

const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;
pub const MESHOPT: &str = "EXT_meshopt_compression";
/// As many as a cooked normal has.
const DIRECTION_BITS: i32 = 11;
/// Values are made and written this many at a time.
const BATCH: usize = 1 << 12;

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// It is laid out first. What is not compressed is made only as it is written.
#[derive(Default)]
pub struct Buffer<'a> {
    pub is_compressed: bool,
    pub bytes: u64,
    /// The length of the second buffer, which holds nothing: compressed views are decoded into it.
    pub decoded_bytes: u64,
    pub views: Vec<Value>,
    pub accessors: Vec<Value>,
    fills: Vec<Fill<'a>>,
}

impl<'a> Buffer<'a> {
    /// Returns the index of a buffer view.
    pub fn add_image(&mut self, bytes: Vec<u8>) -> usize {
        let view = self.append_bytes(bytes);
        self.views.push(view);
        self.views.len() - 1
    }

    /// This and the following return the index of an accessor.
    pub fn add_floats<T: Pod>(
        &mut self,
        count: u64,
        values: impl Iterator<Item = T> + 'a,
    ) -> Result<usize, ExportError> {
        let accessor =
            json!({ "componentType": FLOAT, "type": format!("VEC{}", size_of::<T>() / 4) });
        self.add_attribute(accessor, count, values)
    }

    pub fn add_colors(
        &mut self,
        count: u64,
        values: impl Iterator<Item = [u16; 4]> + 'a,
    ) -> Result<usize, ExportError> {
        let accessor =
            json!({ "componentType": UNSIGNED_SHORT, "normalized": true, "type": "VEC4" });
        self.add_attribute(accessor, count, values)
    }

    /// Normals, or tangents with their signs.
    pub fn add_directions<const N: usize>(
        &mut self,
        count: u64,
        values: impl Iterator<Item = [f32; N]> + 'a,
    ) -> Result<usize, ExportError>
    where
        [f32; N]: Pod,
    {
        if !self.is_compressed {
            return self.add_floats(count, values);
        }
        let encode = || {
            let padded = values.map(|value| {
                Vec4::new(value[0], value[1], value[2], *value.get(3).unwrap_or(&0.0)).into()
            });
            encode_vertices(&meshopt::encode_filter_oct::<i16>(
                &Vec::from_iter(padded),
                DIRECTION_BITS,
            ))
        };
        let mut view = self.append_compressed::<[i16; 4]>(count, "ATTRIBUTES", encode)?;
        view["extensions"][MESHOPT]["filter"] = "OCTAHEDRAL".into();
        view["byteStride"] = size_of::<[i16; 4]>().into();
        let accessor =
            json!({ "componentType": SHORT, "normalized": true, "type": format!("VEC{N}") });
        Ok(self.add_accessor(accessor, count, view, ARRAY_BUFFER))
    }

    /// In 16 bits where `vertices` allows. The largest number of either size restarts a strip.
    pub fn add_indices(
        &mut self,
        count: u64,
        vertices: u64,
        values: impl Iterator<Item = u32> + 'a,
    ) -> Result<usize, ExportError> {
        let is_short = vertices <= u16::MAX.into();
        let view = if self.is_compressed {
            let encode =
                || meshopt::encode_index_buffer(&Vec::from_iter(values), vertices as usize);
            match is_short {
                true => self.append_compressed::<u16>(count, "TRIANGLES", encode)?,
                false => self.append_compressed::<u32>(count, "TRIANGLES", encode)?,
            }
        } else if is_short {
            self.append_values(count, values.map(|index| index as u16))
        } else {
            self.append_values(count, values)
        };
        let accessor = json!({ "componentType": if is_short { UNSIGNED_SHORT } else { UNSIGNED_INT }, "type": "SCALAR" });
        Ok(self.add_accessor(accessor, count, view, ELEMENT_ARRAY_BUFFER))
    }

    pub fn write(self, output: &mut dyn Write) -> io::Result<()> {
        self.fills.into_iter().try_for_each(|fill| fill(output))
    }

    fn add_attribute<T: Pod>(
        &mut self,
        accessor: Value,
        count: u64,
        values: impl Iterator<Item = T> + 'a,
    ) -> Result<usize, ExportError> {
        let view = match self.is_compressed {
            true => self.append_compressed::<T>(count, "ATTRIBUTES", || {
                encode_vertices(&Vec::from_iter(values))
            })?,
            false => self.append_values(count, values),
        };
        Ok(self.add_accessor(accessor, count, view, ARRAY_BUFFER))
    }

    fn add_accessor(
        &mut self,
        mut accessor: Value,
        count: u64,
        mut view: Value,
        target: u32,
    ) -> usize {
        (accessor["bufferView"], accessor["count"]) = (self.views.len().into(), count.into());
        view["target"] = target.into();
        self.views.push(view);
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    /// Returns a buffer view. Every one starts on a multiple of four bytes.
    fn append(&mut self, bytes: u64, fill: Fill<'a>) -> Value {
        let view = json!({ "buffer": 0, "byteOffset": self.bytes, "byteLength": bytes });
        let padding = bytes.next_multiple_of(4) - bytes;
        self.bytes += bytes + padding;
        self.fills.push(Box::new(move |output| {
            fill(output)?;
            output.write_all(&[0; 3][..padding as usize])
        }));
        view
    }

    fn append_bytes(&mut self, bytes: Vec<u8>) -> Value {
        self.append(bytes.len() as u64, Box::new(move |output| output.write_all(&bytes)))
    }

    fn append_values<T: Pod>(&mut self, count: u64, values: impl Iterator<Item = T> + 'a) -> Value {
        self.append(
            count * size_of::<T>() as u64,
            Box::new(|output| write_in_batches(values, output)),
        )
    }

    fn append_compressed<T>(
        &mut self,
        count: u64,
        mode: &str,
        encode: impl FnOnce() -> meshopt::Result<Vec<u8>>,
    ) -> Result<Value, ExportError> {
        let (offset, bytes) = (self.decoded_bytes, count * size_of::<T>() as u64);
        self.decoded_bytes += bytes.next_multiple_of(4);
        if self.decoded_bytes > u32::MAX.into() {
            return Err(super::glb::TOO_LARGE);
        }
        let mut stored = self.append_bytes(encode().map_err(io::Error::other)?);
        (stored["mode"], stored["count"], stored["byteStride"]) =
            (mode.into(), count.into(), size_of::<T>().into());
        Ok(
            json!({ "buffer": 1, "byteOffset": offset, "byteLength": bytes, "extensions": { MESHOPT: stored } }),
        )
    }
}

/// In version 0 of the codec, the only one that the extension allows.
fn encode_vertices<T>(values: &[T]) -> meshopt::Result<Vec<u8>> {
    meshopt::encode_vertex_buffer_level(values, 0, Some(0))
}

fn write_in_batches<T: Pod>(
    values: impl Iterator<Item = T>,
    output: &mut dyn Write,
) -> io::Result<()> {
    let mut batch = Vec::with_capacity(BATCH);
    for value in values {
        batch.push(value);
        if batch.len() == BATCH {
            output.write_all(bytemuck::cast_slice(&batch))?;
            batch.clear();
        }
    }
    output.write_all(bytemuck::cast_slice(&batch))
}
