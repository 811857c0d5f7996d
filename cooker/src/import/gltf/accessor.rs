//! Typed, bounds-checked reading of accessors.

use std::borrow::Cow;

use glam::{Mat4, Vec4};

use super::buffers::Buffers;
use super::json::{self, get};
use crate::import::error::{ImportError, Result};

/// An accessor without a buffer view costs the file nothing, so its size needs a bound of its own.
const MAX_IMPLICIT_ZEROS: usize = 1 << 20;
const ZEROS: [u8; size_of::<Mat4>()] = [0; _];

pub struct Accessor<'a> {
    pub count: usize,
    pub components: usize,
    bytes: Cow<'a, [u8]>,
    stride: usize,
    component: Component,
    /// What integers are divided by; 1 unless they are normalized.
    divisor: f32,
    sparse: Option<Box<Sparse<'a>>>,
}

struct Sparse<'a> {
    /// The elements that are replaced, in order, each with its place among `values`.
    replaced: Vec<(u32, u32)>,
    values: Accessor<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn numbered(number: u32) -> Option<Self> {
        Some(match number {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            _ => return None,
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn largest(self) -> f32 {
        match self {
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 => u32::MAX as f32,
            Self::F32 => 1.0,
        }
    }
}

impl<'a> Accessor<'a> {
    pub fn open(buffers: &'a Buffers, index: usize) -> Result<Self> {
        let json = get(&buffers.document.accessors, index, "accessor")?;
        let malformed = |fault: &str| ImportError::Malformed(format!("accessor {index} {fault}"));
        let components = match json.shape.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            _ => return Err(malformed("is not a scalar, a vector or a 4×4 matrix")),
        };
        let part = |place: &json::Accessor, component_type, components, count| {
            let component = Component::numbered(component_type)
                .ok_or_else(|| malformed("has an unknown component type"))?;
            let (bytes, stride) = elements(buffers, place, component.size() * components, count)?
                .ok_or_else(|| {
                ImportError::Truncated(format!(
                    "accessor {index} promises {count} elements, more than its buffer view holds"
                ))
            })?;
            let divisor = if json.normalized { component.largest() } else { 1.0 };
            Ok::<_, ImportError>(Self {
                count,
                components,
                bytes: bytes.into(),
                stride,
                component,
                divisor,
                sparse: None,
            })
        };
        let mut accessor = part(json, json.component_type, components, json.count)?;
        if let Some(sparse) = &json.sparse {
            if sparse.indices.buffer_view.is_none() || sparse.values.buffer_view.is_none() {
                return Err(malformed("is sparse but has no buffer views for it"));
            }
            let indices = part(&sparse.indices, sparse.indices.component_type, 1, sparse.count)?;
            let values = part(&sparse.values, json.component_type, components, sparse.count)?;
            let mut replaced: Vec<_> =
                (0..sparse.count).map(|at| (indices.integer(at), at as u32)).collect();
            replaced.sort_unstable();
            if let Some((last, _)) =
                replaced.last().filter(|(last, _)| *last as usize >= json.count)
            {
                return Err(ImportError::BadIndex(format!(
                    "sparse accessor {index} replaces element {last} of {}",
                    json.count
                )));
            }
            accessor.sparse = Some(Sparse { replaced, values }.into());
        }
        Ok(accessor)
    }

    /// Values that a decompressor gave. `described` says whether whole numbers are normalized.
    pub fn decoded(values: &[f32], components: usize, described: Option<&json::Accessor>) -> Self {
        let component = described
            .filter(|json| json.normalized)
            .and_then(|json| Component::numbered(json.component_type));
        let divisor = component.map_or(1.0, Component::largest);
        Self {
            count: values.len() / components,
            components,
            bytes: values.iter().flat_map(|value| (value / divisor).to_le_bytes()).collect(),
            stride: 4 * components,
            component: Component::F32,
            divisor: 1.0,
            sparse: None,
        }
    }

    /// For colours, which some exporters forget to mark.
    pub fn normalized(self) -> Self {
        Self { divisor: self.component.largest(), ..self }
    }

    pub fn is_integer(&self) -> bool {
        self.component != Component::F32
    }

    #[inline]
    fn element(&self, index: usize) -> &[u8] {
        if let Some(Sparse { replaced, values }) = self.sparse.as_deref()
            && let Ok(at) = replaced.binary_search_by_key(&index, |(element, _)| *element as usize)
        {
            return &values.bytes[replaced[at].1 as usize * values.stride..];
        }
        &self.bytes[index * self.stride..]
    }

    /// The first component of an element below `count`.
    #[inline]
    pub fn integer(&self, index: usize) -> u32 {
        let bytes = self.element(index);
        match self.component.size() {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            _ => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    /// An element below `count`, completed from (0, 0, 0, 1).
    #[inline]
    pub fn vector(&self, index: usize) -> Vec4 {
        let element = self.element(index);
        let least = if self.divisor == 1.0 { f32::MIN } else { -1.0 };
        let mut vector = [0.0, 0.0, 0.0, 1.0];
        for (at, value) in vector.iter_mut().enumerate().take(self.components) {
            let bytes = &element[at * self.component.size()..];
            let scaled = |integer: f32| (integer / self.divisor).max(least);
            *value = match self.component {
                Component::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
                Component::I8 => scaled(bytes[0].cast_signed().into()),
                Component::U8 => scaled(bytes[0].into()),
                Component::I16 => scaled(i16::from_le_bytes([bytes[0], bytes[1]]).into()),
                Component::U16 => scaled(u16::from_le_bytes([bytes[0], bytes[1]]).into()),
                Component::U32 => {
                    scaled(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as f32)
                }
            };
        }
        vector.into()
    }

    /// `None` past the last element, and unless these are matrices of `f32`.
    pub fn matrix(&self, index: usize) -> Option<Mat4> {
        (index < self.count && self.components == 16 && !self.is_integer()).then(|| {
            let floats = self.element(index).as_chunks().0;
            Mat4::from_cols_array(&std::array::from_fn(|at| f32::from_le_bytes(floats[at])))
        })
    }
}

/// The bytes from the first element on and their stride, if the view holds them all.
fn elements<'a>(
    buffers: &'a Buffers,
    place: &json::Accessor,
    size: usize,
    count: usize,
) -> Result<Option<(&'a [u8], usize)>> {
    let Some(view) = place.buffer_view else {
        let replaced = place.sparse.as_ref().map_or(0, |sparse| sparse.count);
        return Ok((count.saturating_sub(replaced) <= MAX_IMPLICIT_ZEROS).then_some((&ZEROS, 0)));
    };
    let bytes = buffers.view(view)?.get(place.byte_offset..).unwrap_or_default();
    let stride = buffers.document.buffer_views[view].byte_stride.max(size);
    let needed =
        count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
    Ok((needed <= bytes.len()).then_some((bytes, stride)))
}
