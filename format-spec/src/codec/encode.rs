//! Clusters to stored bytes.

use super::bits::BitWriter;
use super::channel::{BEFORE, Context, Lanes, Plan, Predictor, Streams, Values};
use super::head::{Head, uv_point};
use super::ruler::Rulers;
use super::share::{self, Share};
use super::vertex::{ALPHA, CELL, CHANNELS, COLOR, NORMAL, POSITION, TANGENT, UV};
use super::walk::{self, Prediction, VertexOrder};
use super::*;
use crate::{Cluster, FormatError, Page, frame};
use crate::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, MAX_PAGE_BYTES};
use foldhash::{HashMap, HashMapExt};
use glam::IVec2;

/// Even a page of lone triangles, whose every field escapes its classes, has fewer raw bytes.
const MAX_RAW_BYTES_A_BYTE: usize = 4;

/// In bits a vertex: guessing its normals makes a cluster a fifth slower to decode.
const LEAST_GAIN_OF_GUESSES: u32 = 3;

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

        let mut seen = HashMap::with_capacity(walked.iter().map(|w| w.vertices.len()).sum());
        let shares =
            Vec::from_iter((0..walked.len()).map(|it| find_shares(&walked, it, &mut seen)));
        let rulers = Rulers::find(&Vec::from_iter(seen.into_keys()));
        let store = |rulers| {
            let mut buffer = vec![0; MAX_RAW_BYTES_A_BYTE * decoded_bytes];
            let mut encoder = Encoder::new(streams.clone(), rulers, &mut buffer);
            let mut previous = &Head::initial();
            for (index, cluster) in walked.iter().enumerate() {
                cluster.head.write(previous, &mut encoder.bits);
                encoder.cluster(index, cluster, &shares[index]);
                previous = &cluster.head;
            }
            streams::join(&encoder.streams, encoder.bits.finish())
        };
        let (plain, ruled) = (store(None)?, rulers.as_ref().map(|it| store(Some(it))).transpose()?);
        Ok(Self {
            stored: ruled.filter(|ruled| ruled.len() < plain.len()).unwrap_or(plain),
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
    triangles: Vec<[u8; 3]>,
    vertices: Vec<Vertex>,
    predictions: Vec<Prediction>,
}

/// By channel. An absent attribute is zero.
type Vertex = [Lanes; CHANNELS];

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
    let VertexOrder { sources, mut predictions, triangles, .. } =
        walk::encode(triangles, distance, steps, names);
    predictions[0].from = [BEFORE; 3];
    let vertices: Vec<Vertex> =
        sources.iter().map(|&v| quantize(cluster, &head, v.into())).collect();
    let all = |channel: usize| Vec::from_iter(vertices.iter().map(|vertex| vertex[channel]));
    head.enclose(&all(POSITION), [&all(UV), &all(UV + 1)]);
    Ok(Walked { head, triangles, vertices, predictions })
}

fn quantize(cluster: &Cluster, head: &Head, v: usize) -> Vertex {
    let normal = frame::pack_normal(cluster.normals[v]);
    let tangent = cluster.tangents.get(v).map_or(0, |&along| frame::pack_tangent(normal, along));
    let (color, alpha) = vertex::split_color(cluster.colors.get(v).copied().unwrap_or_default());
    let [first_uv, second_uv] = [0, 1].map(|set| {
        let grid = &head.uv_grids[set];
        let base = IVec2::from(grid.base);
        let last = base + IVec2::from(grid.bits.map(|width| (1 << width) - 1));
        let point = |&uv| uv_point(uv, grid.exponent.into()).clamp(base, last);
        cluster.uvs[set].get(v).map_or([0; 4], |uv| point(uv).extend(0).extend(0).into())
    });
    let position = cluster.positions[v].extend(0).into();
    let (normal, tangent) = (vertex::split_normal(normal), vertex::split_tangent(tangent));
    [position, normal, tangent, color, alpha, first_uv, second_uv, [0; 4]]
}

/// `seen` has the cluster and vertex that last lay at each point.
fn find_shares(
    walked: &[Walked],
    index: usize,
    seen: &mut HashMap<Lanes, (u16, u8)>,
) -> Vec<Share> {
    let kind = |head: &Head| (head.record.flags, head.uv_grids.map(|grid| grid.exponent));
    let shares = (0..).zip(&walked[index].vertices).filter_map(|(vertex, own)| {
        let (source_cluster, source_vertex) = seen.insert(own[POSITION], (index as u16, vertex))?;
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

struct Encoder<'a> {
    streams: [Vec<u8>; STREAM_COUNT],
    bits: BitWriter<'a>,
    rulers: Option<&'a Rulers>,
    guesser: Box<normals::Guesser>,
    values: Box<[Values; CHANNELS]>,
    /// Of the vertices that the next channel does not share.
    predictions: Vec<Prediction>,
}

impl<'a> Encoder<'a> {
    fn new(
        streams: [Vec<u8>; STREAM_COUNT],
        rulers: Option<&'a Rulers>,
        buffer: &'a mut [u8],
    ) -> Self {
        let mut bits = BitWriter::new(buffer);
        bits.put(rulers.is_some().into(), 1);
        rulers.inspect(|rulers| rulers.write(&mut bits));
        Self {
            streams,
            bits,
            rulers,
            guesser: Box::default(),
            values: Box::new([[[0; 4]; _]; _]),
            predictions: Vec::new(),
        }
    }

    fn cluster(&mut self, index: usize, cluster: &Walked, shares: &[Share]) {
        let own = self.streams.get_disjoint_mut([SHARE_GAPS, SHARE_SOURCES]).expect("they differ");
        share::write(shares, index, own, &mut self.bits);
        for (channel, values) in self.values.iter_mut().enumerate() {
            values.iter_mut().zip(&cluster.vertices).for_each(|(to, from)| *to = from[channel]);
        }

        share::unshared(&cluster.predictions, shares.iter(), &mut self.predictions);
        self.positions(cluster);
        let wholes = shares.iter().filter(|share| share.is_whole);
        share::unshared(&cluster.predictions, wholes, &mut self.predictions);
        self.normals(cluster);
        for channel in vertex::optional(cluster.head.record.flags) {
            match channel {
                TANGENT => self.channel::<2>(channel),
                COLOR => self.channel::<3>(channel),
                ALPHA => self.channel::<1>(channel),
                _ => self.uvs(channel),
            }
        }
    }

    fn positions(&mut self, cluster: &Walked) {
        let Some(rulers) = self.rulers else { return self.channel::<3>(POSITION) };
        for (cell, vertex) in self.values[CELL].iter_mut().zip(&cluster.vertices) {
            *cell = rulers.cell(vertex[POSITION]);
        }
        self.channel::<3>(CELL);
        for vertex in self.predictions.iter().map(|prediction| usize::from(prediction.vertex)) {
            let (point, cell) = (self.values[POSITION][vertex], self.values[CELL][vertex]);
            rulers.write_offsets(point, cell, &mut self.streams[POSITIONS], &mut self.bits);
        }
    }

    fn normals(&mut self, cluster: &Walked) {
        let mut guesses = [[0; 4]; 256];
        let positions = &self.values[POSITION][..cluster.vertices.len()];
        self.guesser.guess(positions, &cluster.triangles, &mut guesses);
        self.channel_or(NORMAL, Predictor::Guesses(&guesses));
    }

    fn uvs(&mut self, channel: usize) {
        let mut weights = [[0.0; 2]; 256];
        unfolding::weigh(&self.values[POSITION], &self.predictions, &mut weights);
        self.channel_or(channel, Predictor::Unfolding(&weights));
    }

    /// Writes whether a predictor from the positions is worth a reader's time, and then the channel.
    fn channel_or(&mut self, channel: usize, informed: Predictor) {
        let [plain, informed] = [Predictor::Parallelogram, informed].map(|predictor| {
            Plan::<2>::new(
                &self.values[channel],
                Context { predictions: &self.predictions, predictor },
            )
        });
        let least = if channel == NORMAL { LEAST_GAIN_OF_GUESSES } else { 1 };
        let is_informed = informed.cost + least * (self.predictions.len() as u32) < plain.cost;
        self.bits.put(is_informed.into(), 1);
        self.write(channel, if is_informed { &informed } else { &plain });
    }

    fn channel<const N: usize>(&mut self, channel: usize) {
        let context =
            Context { predictions: &self.predictions, predictor: Predictor::Parallelogram };
        self.write(channel, &Plan::<N>::new(&self.values[channel], context));
    }

    fn write<const N: usize>(&mut self, channel: usize, plan: &Plan<N>) {
        let own = self.streams.get_disjoint_mut([POSITIONS + channel, FINENESSES]);
        let [sizes, finenesses] = own.expect("they differ");
        let streams = Streams { sizes, finenesses };
        plan.write(streams, &mut self.bits);
        self.values[channel][usize::from(BEFORE)] = self.values[channel][0];
    }
}
