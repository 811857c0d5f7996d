//! KHR_draco_mesh_compression.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::json::{self, get};
use crate::import::error::{ImportError, Result};

/// More than all the attributes of a triangle's three corners take.
const MAX_BYTES_A_TRIANGLE: u64 = 1024;

pub struct Decoded<'a> {
    mesh: draco_core::Mesh,
    extension: &'a json::Draco,
}

impl<'a> Decoded<'a> {
    /// `promised` is the count of triangles that the accessors give.
    pub fn new(buffers: &Buffers, extension: &'a json::Draco, promised: usize) -> Result<Self> {
        let most = 2 * promised as u64 + (1 << 16);
        let mut limits = DecodeLimits::default();
        (limits.max_faces, limits.max_points, limits.max_decoded_bytes) =
            (most, 3 * most, MAX_BYTES_A_TRIANGLE * most);
        let view = extension.buffer_view;
        let mut bytes = DecoderBuffer::new(buffers.view(view)?).with_limits(limits);
        let mut mesh = draco_core::Mesh::new();
        let damaged = |cause: String| {
            ImportError::Malformed(format!(
                "the Draco data of buffer view {view} is damaged: {cause}"
            ))
        };
        MeshDecoder::new()
            .decode(&mut bytes, &mut mesh)
            .map_err(|error| damaged(error.to_string()))?;
        if mesh.num_points() as u64 > 3 * most {
            return Err(damaged("it has more points than its triangles can use".into()));
        }
        Ok(Self { mesh, extension })
    }

    pub fn triangles(&self) -> Vec<[u32; 3]> {
        self.mesh.faces().iter().map(|face| face.map(|point| point.0)).collect()
    }

    /// `None` if the attribute was left uncompressed.
    pub fn attribute(
        &self,
        name: &str,
        accessors: &[json::Accessor],
        accessor: usize,
    ) -> Result<Option<Accessor<'static>>> {
        let Some(&id) = self.extension.attributes.get(name) else { return Ok(None) };
        let attribute = (self.mesh.attribute_by_unique_id(id)).ok_or_else(|| {
            ImportError::BadIndex(format!("the Draco data has no attribute {id} for {name}"))
        })?;
        let components = usize::from(attribute.num_components()).clamp(1, 4);
        let described = Some(get(accessors, accessor, "accessor")?)
            .filter(|_| attribute.data_type() != DataType::Float32);
        Ok(Some(Accessor::decoded(
            &attribute.read_f32s(self.mesh.num_points(), components),
            components,
            described,
        )))
    }
}
