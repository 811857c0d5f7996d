//! Finds open borders that run along each other, where a surface only seems to be torn.
//!
//! Simplification would move the two sides apart, so they are joined first.

use super::Sets;
use super::borders::Edge;
use super::lattice::Sizes;
use super::snapped::Snapped;
use crate::box_tree::{Aabb, BoxTree};
use glam::DVec3;
use rayon::prelude::*;

/// Snapping alone can put a vertex this many steps from the edge that it lay on.
const SNAPPING: f64 = 2.0;
/// Positions that differ by this share of the mesh differ in their sixth digit.
const LAST_DIGITS: f64 = 1.0 / 32768.0;
/// A gap is deliberate unless the triangle beside it is this many times as wide.
const HEIGHT_PER_ROUNDING: f64 = 64.0;
/// A chord of a sixth of a circle lies this share of its length from the arc.
const MOST_SAG: f64 = 1.0 / 8.0;
/// cos 25°: edges that differ by less run the same way, and triangles lie on each other.
const ALIGNED: f64 = 0.9;
/// Only this many of the open edges at one vertex are looked at.
const MOST_EDGES_AT_A_VERTEX: usize = 12;
/// A crack with this many loose vertices is no hole of a scan.
const LONG_CRACK: usize = 6;
/// Nor are short ones, once they hold this many vertices, and this share of those on borders.
const MANY_CRACKS: (usize, f64) = (16, 0.25);

/// A vertex that belongs on an open edge of another triangle.
#[derive(Clone, Copy)]
pub(super) struct Junction {
    pub vertex: u32,
    pub edge: Edge,
    /// How far along the edge it lies, from 0 to 1.
    pub share: f64,
    /// In steps.
    pub gap: f64,
}

/// What has to be joined.
#[derive(Default)]
pub(super) struct Cracks {
    /// Pairs of vertices that differ only in their last digits.
    pub twins: Vec<[u32; 2]>,
    pub junctions: Vec<Junction>,
}

impl Cracks {
    pub fn find(snapped: &Snapped, open: &[Edge], sizes: Sizes) -> Self {
        // Seals hold such an edge to another mesh.
        let is_free = |edge: &&Edge| !edge.ends.into_iter().all(|end| snapped.is_pinned(end));
        let open: Vec<Edge> = open.par_iter().filter(is_free).copied().collect();
        let boxes = open.par_iter().enumerate().map(|(index, &edge)| {
            let shore = Shore::new(snapped, edge, sizes);
            (Aabb::around(shore.ends, shore.reach), index as u32)
        });
        let search = Search { snapped, open: &open, tree: BoxTree::new(boxes.collect()), sizes };
        let ends_of = |(index, edge): (usize, &Edge)| edge.ends.map(|end| (end, index as u32));
        let mut ends: Vec<(u32, u32)> =
            open.par_iter().enumerate().flat_map_iter(ends_of).collect();
        ends.par_sort_unstable();
        let at_vertices = || ends.par_chunk_by(|a, b| a.0 == b.0);
        let contacts: Vec<Contact> = at_vertices().filter_map(|at| search.contact(at)).collect();

        let mut cracks = Self::default();
        for contact in &contacts {
            cracks.twins.extend(contact.twins.iter().map(|&twin| [contact.vertex, twin]));
            cracks.junctions.extend(contact.junction.filter(|_| contact.is_exact));
        }
        cracks.junctions.extend(in_pinched_cracks(&contacts, at_vertices().count()));
        cracks
    }
}

/// An open edge, in steps.
struct Shore {
    ends: [DVec3; 2],
    length: f64,
    along: DVec3,
    /// From the edge into its triangle.
    inward: DVec3,
    /// What lies this near, lies on it but for rounding.
    rounding: f64,
    /// What lies this near may lie on the curve that it is a chord of.
    reach: f64,
}

impl Shore {
    fn new(snapped: &Snapped, edge: Edge, sizes: Sizes) -> Self {
        let ends @ [from, to] = edge.ends.map(|end| snapped.at(end));
        let (along, length) = (to - from).normalize_and_length();
        let to_apex = (snapped.at(edge.apex) - from).reject_from_normalized(along);
        let (inward, height) = to_apex.normalize_and_length();
        let rounding = SNAPPING + (LAST_DIGITS * sizes.bulk).min(height / HEIGHT_PER_ROUNDING);
        // The gap joins the whole mesh's error, so it must be small beside small triangles too.
        let reach = rounding.max(MOST_SAG * length.min(sizes.edge));
        // Any farther, and the triangle could turn over.
        let [rounding, reach] = [rounding, reach].map(|gap| gap.min(height / 2.0));
        Self { ends, length, along, inward, rounding, reach }
    }

    /// The distance along the edge, and the offset from its line.
    fn locate(&self, point: DVec3) -> (f64, DVec3) {
        let distance = (point - self.ends[0]).dot(self.along);
        (distance, point - self.ends[0] - self.along * distance)
    }

    /// How far from this edge the segment is where it stops running beside it; `None` if it never
    /// does run beside it.
    fn gap_at_parting(&self, from: DVec3, to: DVec3) -> Option<f64> {
        let ((start, start_offset), (end, end_offset)) = (self.locate(from), self.locate(to));
        let [first, last] = [start, end].map(|distance| distance.clamp(0.0, self.length));
        let is_beside = (end - start).abs() > ALIGNED * from.distance(to)
            && (last - first).abs() > self.rounding.min(self.length / 2.0);
        is_beside.then(|| start_offset.lerp(end_offset, (last - start) / (end - start)).length())
    }
}

/// How a vertex on a border lies to other borders.
struct Contact {
    vertex: u32,
    twins: Vec<u32>,
    /// The nearest edge that it lies beside.
    junction: Option<Junction>,
    /// Whether only rounding keeps it off that edge.
    is_exact: bool,
    /// Whether the two sides of a crack meet in it.
    is_pinch: bool,
    /// The vertices next to it along the crack, on both sides.
    neighbours: Vec<u32>,
}

struct Search<'a> {
    snapped: &'a Snapped,
    open: &'a [Edge],
    tree: BoxTree,
    sizes: Sizes,
}

impl Search<'_> {
    /// `ends` are one vertex with each of its open edges. `None` if no other border is near.
    fn contact(&self, ends: &[(u32, u32)]) -> Option<Contact> {
        let (snapped, vertex) = (self.snapped, ends[0].0);
        let point = snapped.at(vertex);
        let own = || {
            let edges = ends.iter().take(MOST_EDGES_AT_A_VERTEX).map(|e| self.open[e.1 as usize]);
            edges.map(|edge| (edge, edge.ends[0] ^ edge.ends[1] ^ vertex))
        };
        let heading = |far: u32| (snapped.at(far) - point).normalize();
        let is_pinch = own().enumerate().any(|(index, (_, first))| {
            own().skip(index + 1).any(|(_, second)| heading(first).dot(heading(second)) > ALIGNED)
        });
        let (twins, neighbours) = (Vec::new(), Vec::new());
        let mut contact =
            Contact { vertex, twins, junction: None, is_exact: false, is_pinch, neighbours };

        self.tree.search(&Aabb::around([point], 0.0), |index| {
            let edge = self.open[index];
            if edge.ends.contains(&vertex) || edge.apex == vertex {
                return;
            }
            let shore = Shore::new(snapped, edge, self.sizes);
            let (distance, offset) = shore.locate(point);
            let gap = offset.length();
            if gap > shore.reach {
                return;
            }
            let beside = own().filter_map(|(own, far)| {
                let parting = shore.gap_at_parting(point, snapped.at(far))?;
                let is_layer =
                    Shore::new(snapped, own, self.sizes).inward.dot(shore.inward) > ALIGNED;
                (!is_layer).then_some((far, parting))
            });
            let parting = beside.clone().map(|own| own.1).fold(f64::INFINITY, f64::min);
            if parting > 2.0 * shore.reach {
                return;
            }
            let end = usize::from(2.0 * distance > shore.length);
            if point.distance(shore.ends[end]) <= shore.rounding {
                contact.twins.push(edge.ends[end]);
            } else if 0.0 < distance
                && distance < shore.length
                && contact.junction.is_none_or(|nearest| gap < nearest.gap)
            {
                let share = distance / shore.length;
                contact.junction = Some(Junction { vertex, edge, share, gap });
                contact.is_exact = gap <= shore.rounding && parting <= 2.0 * shore.rounding;
                contact.neighbours = beside.map(|own| own.0).chain(edge.ends).collect();
            }
        });
        contact.is_pinch |= contact.is_exact || !contact.twins.is_empty();
        (contact.is_pinch || contact.junction.is_some()).then_some(contact)
    }
}

/// The junctions along cracks whose sides are different chords of one curve.
///
/// Such sides stay near each other from one pinch to the next, which those of a slot do not.
fn in_pinched_cracks(contacts: &[Contact], border_vertices: usize) -> Vec<Junction> {
    #[derive(Clone, Copy, Default)]
    struct Crack {
        vertices: usize,
        is_pinched: bool,
        opens_up: bool,
    }
    let is_loose = |contact: &Contact| contact.junction.is_some() && !contact.is_exact;
    let loose = || contacts.iter().enumerate().filter(|(_, contact)| is_loose(contact));
    let index_of = |vertex: &u32| contacts.binary_search_by_key(vertex, |c| c.vertex).ok();
    let mut sets = Sets::new(contacts.len());
    for (index, contact) in loose() {
        let neighbours = contact.neighbours.iter().filter_map(index_of);
        neighbours.filter(|&n| is_loose(&contacts[n])).for_each(|n| sets.join(index, n));
    }
    let mut cracks = vec![Crack::default(); contacts.len()];
    for (index, contact) in loose() {
        let crack = &mut cracks[sets.find(index)];
        crack.vertices += 1;
        for neighbour in contact.neighbours.iter().map(index_of) {
            crack.is_pinched |= neighbour.is_some_and(|n| contacts[n].is_pinch);
            crack.opens_up |= neighbour.is_none();
        }
    }
    let is_narrow = |crack: &Crack| crack.is_pinched && !crack.opens_up;
    let vertices: usize = cracks.iter().filter(|c| is_narrow(c)).map(|c| c.vertices).sum();
    let are_many =
        vertices >= MANY_CRACKS.0 && vertices as f64 >= MANY_CRACKS.1 * border_vertices as f64;
    let closed = loose().filter(|&(index, _)| {
        let crack = &cracks[sets.find(index)];
        is_narrow(crack) && (are_many || crack.vertices >= LONG_CRACK)
    });
    closed.filter_map(|(_, contact)| contact.junction).collect()
}
