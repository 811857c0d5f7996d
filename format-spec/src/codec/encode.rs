//! Clusters to stored bytes.

use super::bits::{BitWriter, MAX_FIELD_BITS, mask};
use super::channel::{Channel, Values};
use super::head::{Head, uv_point};
use super::share::{self, Share};
use super::walk::{self, Prediction};
use super::*;
use crate::{Cluster, ClusterRecord, FormatError, Page, frame};
use crate::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, MAX_PAGE_BYTES};
use glam::{IVec2, IVec3};
use std::collections::HashMap;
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
        let sizes = walked.iter().map(|cluster| cluster.head.decoded_bytes());
        let decoded_bytes = sizes.sum::<usize>().next_multiple_of(16);
        if !(1..=MAX_PAGE_BYTES).contains(&decoded_bytes) {
            return Err(FormatError::InvalidCluster("its page is empty or too long"));
        }

        let mut buffer = vec![0; 2 * decoded_bytes + 8];
        let mut bits = BitWriter::new(&mut buffer);
        let mut previous = &Head::initial();
        for Walked { head, .. } in &walked {
            head.write(previous, &mut bits);
            previous = head;
        }
        let mut seen = HashMap::with_capacity(walked.iter().map(|w| w.vertices.len()).sum());
        for index in 0..walked.len() {
            let shares = find_shares(&walked, index, &mut seen);
            let own = streams.get_disjoint_mut([SHARE_GAPS, SHARE_SOURCES]).expect("they differ");
            share::write(&shares, index, own, &mut bits);
            let (cluster, streams, bits) = (&walked[index], &mut streams, &mut bits);
            VertexEncoder { cluster, predictions: Vec::new(), streams, bits }.encode(&shares);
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

/// A cluster with its vertices quantized, and in the order of its walk.
struct Walked {
    head: Head,
    vertices: Vec<Vertex>,
    predictions: Vec<Prediction>,
}

/// An absent attribute is zero.
#[derive(PartialEq)]
struct Vertex {
    point: IVec3,
    frame: u32,
    color: u32,
    uvs: [IVec2; 2],
}

fn walk_cluster(
    cluster: &Cluster,
    streams: &mut [Vec<u8>; STREAM_COUNT],
) -> Result<Walked, &'static str> {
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
    if cluster.mixed_materials && colors.is_empty() {
        return Err("it has mixed materials but no colours");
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
    let vertices = order.sources.iter().map(|&v| quantize(cluster, &head, v.into())).collect();
    Ok(Walked { head, vertices, predictions: order.predictions })
}

fn quantize(cluster: &Cluster, head: &Head, v: usize) -> Vertex {
    let normal = frame::pack_normal(cluster.normals[v]);
    let tangent = cluster.tangents.get(v).map_or(0, |&along| frame::pack_tangent(normal, along));
    let uv = |set: usize| {
        let grid = &head.uv_grids[set];
        let base = IVec2::from(grid.base);
        let last = base + IVec2::from(grid.bits.map(|width| (1 << width) - 1));
        let point = |&uv| uv_point(uv, grid.exponent.into()).clamp(base, last);
        cluster.uvs[set].get(v).map_or(IVec2::ZERO, point)
    };
    Vertex {
        point: cluster.positions[v],
        frame: normal | tangent << frame::TANGENT_SHIFT,
        color: cluster.colors.get(v).map_or(0, |&color| u32::from_le_bytes(color)),
        uvs: [uv(0), uv(1)],
    }
}

/// `seen` has the cluster and vertex that last lay at each point.
fn find_shares(
    walked: &[Walked],
    index: usize,
    seen: &mut HashMap<IVec3, (u16, u8)>,
) -> Vec<Share> {
    let kind = |head: &Head| (head.record.flags, head.uv_grids.map(|grid| grid.exponent));
    let shares = (0..).zip(&walked[index].vertices).filter_map(|(vertex, own)| {
        let (source_cluster, source_vertex) = seen.insert(own.point, (index as u16, vertex))?;
        let source = &walked[usize::from(source_cluster)];
        let is_whole = kind(&source.head) == kind(&walked[index].head)
            && source.vertices[usize::from(source_vertex)] == *own;
        (vertex > 0 && usize::from(source_cluster) < index).then_some(Share {
            vertex,
            source_vertex,
            source_cluster,
            is_whole,
        })
    });
    shares.collect()
}

struct VertexEncoder<'a, 'b> {
    cluster: &'a Walked,
    /// Of the vertices that the next channel does not share.
    predictions: Vec<Prediction>,
    streams: &'a mut [Vec<u8>; STREAM_COUNT],
    bits: &'a mut BitWriter<'b>,
}

impl VertexEncoder<'_, '_> {
    fn encode(&mut self, shares: &[Share]) {
        let Walked { head, predictions, .. } = self.cluster;
        share::unshared(predictions, shares.iter(), &mut self.predictions);
        let corner = IVec3::from(head.record.corner);
        self.offsets(POSITIONS, head.record.position_widths(), |v| {
            (v.point - corner).as_uvec3().into()
        });

        share::unshared(predictions, shares.iter().filter(|s| s.is_whole), &mut self.predictions);
        self.channel(NORMALS, Channel(frame::NORMAL_WIDTHS), |v| v.frame.into());
        if head.record.flags & ClusterRecord::HAS_TANGENT != 0 {
            let tangent = |v: &Vertex| (v.frame >> frame::TANGENT_SHIFT).into();
            self.channel(TANGENTS, Channel(frame::TANGENT_WIDTHS), tangent);
        }
        if head.record.flags & ClusterRecord::HAS_COLOR != 0 {
            self.channel(COLORS, Channel([8; 3]), |v| v.color.into());
            self.channel(ALPHAS, Channel([8]), |v| (v.color >> 24).into());
        }
        for (set, grid) in head.uv_sets() {
            let offset = |v: &Vertex| (v.uvs[set] - IVec2::from(grid.base)).as_uvec2().into();
            self.offsets(UVS + set, grid.bits.map(u32::from), offset);
        }
    }

    /// Offsets too wide for one channel take one for each axis.
    fn offsets<const N: usize>(
        &mut self,
        stream: usize,
        widths: [u32; N],
        offset: impl Fn(&Vertex) -> [u32; N],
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
        value_of: impl Fn(&Vertex) -> u64,
    ) {
        let mut values: Values = [0; _];
        for (value, vertex) in values.iter_mut().zip(&self.cluster.vertices) {
            *value = value_of(vertex) & mask(channel.width());
        }
        channel.encode(&values, &self.predictions, &mut self.streams[stream], self.bits);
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
