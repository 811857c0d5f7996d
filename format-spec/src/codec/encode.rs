//! Clusters to stored bytes.

use super::bits::{BitWriter, MAX_FIELD_BITS};
use super::channel::{Channel, Values};
use super::head::{Head, uv_point};
use super::walk::{self, VertexOrder};
use super::*;
use crate::{Cluster, FormatError, Page, frame};
use crate::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, MAX_PAGE_BYTES};
use glam::IVec2;
use std::io::{self, Write};

/// A page in its disk encoding, ready for [`Writer::write_page`](crate::Writer::write_page).
///
/// ```
/// use glam::{IVec3, Vec3};
/// use vgeo_format::{Cluster, EncodedPage};
///
/// let cluster = Cluster {
///     positions: vec![IVec3::ZERO, IVec3::X, IVec3::Y],
///     normals: vec![Vec3::Z; 3],
///     triangles: vec![[0, 1, 2]],
///     ..Default::default()
/// };
/// let page = EncodedPage::new(&[&cluster])?;
/// assert_eq!(page.decode().unwrap().cluster(0), cluster);
/// # Ok::<(), vgeo_format::FormatError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct EncodedPage {
    /// The bytes in the file.
    pub stored: Vec<u8>,
    /// Its length once decoded.
    pub decoded_bytes: u32,
    /// Its clusters.
    pub cluster_count: u32,
}

impl EncodedPage {
    /// Encodes clusters whose [`Cluster::decoded_bytes`] fit a page.
    ///
    /// Positions, colours and winding are kept exactly, and the other attributes are quantized.
    /// Within a cluster, triangles and vertices get a new order, and unused vertices are left out.
    pub fn new(clusters: &[&Cluster]) -> Result<Self, FormatError> {
        let mut streams: [Vec<u8>; STREAM_COUNT] = Default::default();
        let mut walked = Vec::with_capacity(clusters.len());
        for cluster in clusters {
            walked.push(walk_cluster(cluster, &mut streams).map_err(FormatError::InvalidCluster)?);
        }
        let sizes = walked.iter().map(|(head, _)| head.decoded_bytes());
        let decoded_bytes = sizes.sum::<usize>().next_multiple_of(16);
        if !(1..=MAX_PAGE_BYTES).contains(&decoded_bytes) {
            return Err(FormatError::InvalidCluster("its page is empty or too long"));
        }

        let mut buffer = vec![0; 2 * decoded_bytes + 8];
        let mut bits = BitWriter::new(&mut buffer);
        let mut previous = &Head::initial();
        for (head, _) in &walked {
            head.write(previous, &mut bits);
            previous = head;
        }
        for (cluster, (head, order)) in clusters.iter().zip(&walked) {
            VertexEncoder { order, streams: &mut streams, bits: &mut bits }.cluster(cluster, head);
        }
        Ok(Self {
            stored: assemble(&streams, bits.finish())?,
            decoded_bytes: decoded_bytes as u32,
            cluster_count: clusters.len() as u32,
        })
    }

    /// Decodes it apart from any file, so every record's group is 0. The error names the rule that
    /// the bytes break.
    pub fn decode(&self) -> Result<Page, &'static str> {
        decode(&self.stored, self.cluster_count, self.decoded_bytes)
    }
}

fn walk_cluster(
    cluster: &Cluster,
    streams: &mut [Vec<u8>; STREAM_COUNT],
) -> Result<(Head, VertexOrder), &'static str> {
    let Cluster { positions, triangles, normals, tangents, uvs, colors, .. } = cluster;
    let count = positions.len();
    if count > MAX_CLUSTER_VERTICES || !(1..=MAX_CLUSTER_TRIANGLES).contains(&triangles.len()) {
        return Err("it has no triangle, or too many triangles or vertices");
    }
    if triangles.as_flattened().iter().any(|&vertex| usize::from(vertex) >= count) {
        return Err("a triangle names a missing vertex");
    }
    let optional = [tangents.len(), uvs[0].len(), uvs[1].len(), colors.len()];
    if normals.len() != count || optional.iter().any(|&length| length != 0 && length != count) {
        return Err("an attribute does not have a value for each position");
    }
    if !uvs.iter().flatten().all(|uv| uv.is_finite()) {
        return Err("a UV is not finite");
    }
    let mut head = Head::of(cluster);
    if !head.lies_on_lattice() {
        return Err("it leaves the lattice");
    }
    let distance = |a: u8, b: u8| {
        let apart = positions[usize::from(a)] - positions[usize::from(b)];
        apart.abs().as_i64vec3().element_sum() as u64
    };
    let [steps, names] = streams.get_disjoint_mut([STEPS, NAMES]).expect("distinct streams");
    let order = walk::encode(triangles, distance, steps, names);
    head.record.vertex_count = order.sources.len() as u8;
    Ok((head, order))
}

struct VertexEncoder<'a, 'b> {
    order: &'a VertexOrder,
    streams: &'a mut [Vec<u8>; STREAM_COUNT],
    bits: &'a mut BitWriter<'b>,
}

impl VertexEncoder<'_, '_> {
    fn cluster(&mut self, cluster: &Cluster, head: &Head) {
        let corner = glam::IVec3::from(head.record.corner);
        self.offsets(POSITIONS, head.record.position_widths(), |v| {
            (cluster.positions[v] - corner).as_uvec3().into()
        });
        let normal = |v: usize| frame::pack_normal(cluster.normals[v]);
        self.channel(NORMALS, Channel(frame::NORMAL_WIDTHS), |v| normal(v).into());
        if !cluster.tangents.is_empty() {
            self.channel(TANGENTS, Channel(frame::TANGENT_WIDTHS), |v| {
                frame::pack_tangent(normal(v), cluster.tangents[v]).into()
            });
        }
        if !cluster.colors.is_empty() {
            let color = |v: usize| u64::from(u32::from_le_bytes(cluster.colors[v]));
            self.channel(COLORS, Channel([8; 3]), |v| color(v) & 0xff_ffff);
            self.channel(ALPHAS, Channel([8]), |v| color(v) >> 24);
        }
        for (set, grid) in head.uv_sets() {
            let widths = grid.bits.map(u32::from);
            let limit = IVec2::from(widths.map(|width| (1 << width) - 1));
            self.offsets(UVS + set, widths, |v| {
                let point = uv_point(cluster.uvs[set][v], grid.exponent.into());
                (point - IVec2::from(grid.base)).clamp(IVec2::ZERO, limit).as_uvec2().into()
            });
        }
    }

    /// Offsets too wide for one channel take one for each axis.
    fn offsets<const N: usize>(
        &mut self,
        stream: usize,
        widths: [u32; N],
        offset: impl Fn(usize) -> [u32; N],
    ) {
        let channel = Channel(widths);
        if channel.width() <= MAX_FIELD_BITS {
            return self.channel(stream, channel, |v| channel.join(offset(v)));
        }
        for (axis, width) in widths.into_iter().enumerate() {
            self.channel(stream, Channel([width]), |v| offset(v)[axis].into());
        }
    }

    fn channel<const N: usize>(
        &mut self,
        stream: usize,
        channel: Channel<N>,
        value_of: impl Fn(usize) -> u64,
    ) {
        let mut values: Values = [0; MAX_CLUSTER_VERTICES];
        for (value, &source) in values.iter_mut().zip(&self.order.sources) {
            *value = value_of(source.into());
        }
        let predictors = &self.order.predictors[..self.order.sources.len()];
        channel.encode(&values, predictors, &mut self.streams[stream], self.bits);
    }
}

/// The lengths of the streams and of their frame, the frame, then the raw bits.
fn assemble(streams: &[Vec<u8>; STREAM_COUNT], raw: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
    encoder.set_pledged_src_size(Some(streams.iter().map(|s| s.len() as u64).sum()))?;
    // Short matches among such symbols are chance: they cost more than they save, and decode slowly.
    encoder.set_parameter(zstd::zstd_safe::CParameter::MinMatch(7))?;
    for stream in streams {
        encoder.write_all(stream)?;
        encoder.flush()?;
    }
    let frame = encoder.finish()?;

    let mut buffer = [0; 64];
    let mut lengths = BitWriter::new(&mut buffer);
    streams.iter().chain([&frame]).for_each(|part| lengths.number(part.len() as u32));
    Ok([lengths.finish(), &frame, raw].concat())
}
