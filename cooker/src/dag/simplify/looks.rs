//! What a collapse does to a vertex's attributes, and how far it slides UVs and colours.
//!
//! Over a triangle each of those is a linear function of position. A wedge keeps the mean of its
//! triangles' functions, and its vertex keeps their variance as a quadric, scaled to a length. This
//! is the metric of Hoppe 1999, "New Quadric Metric for Simplifying Meshes with Appearance
//! Attributes", with the attributes already solved for.
//!
//! Wedges merge only across a collapsed triangle, and take their UVs from inside their own
//! chart. So a collapse may cross any seam, and no triangle ever samples a foreign chart.

use super::mesh::{Blade, END, Mesh};
use super::quadric::{Linear, Quadric};
use super::shading::{FLAT, Shading};
use crate::dag::leaves::unit_tangent;
use crate::dag::patch::{Attributes, Patch, Wedge};
use crate::dag::seen::gamma;
use crate::dag::triangle::Frame;
use glam::Vec3A;

/// A colour that is off by its whole range counts as a shift of this many edges.
const EDGES_PER_COLOR: f64 = 2.0;
const MAX_CHANNELS: usize = 8;

/// Wedges of the moving vertex, each with the wedge of the kept one that it joins.
pub(super) type Pairs = Vec<(u32, u32)>;

pub(super) struct Looks {
    pub wedges: Vec<Wedge>,
    attributes: Attributes,
    channels: usize,
    /// The area behind each wedge.
    weights: Vec<f64>,
    /// For each wedge, the mean function of each channel.
    means: Vec<Linear>,
    /// For each vertex, the variance within its wedges and the distance from its seams.
    pub quadrics: Vec<Quadric>,
    /// A vertex's wedge, or `END` where it may have several.
    sole_wedges: Vec<u32>,
    /// False while there is no channel and no seam.
    pub matter: bool,
}

impl Looks {
    pub fn new(patch: &Patch, mesh: &Mesh, attributes: Attributes) -> Self {
        let mut sole_wedges = vec![END; patch.points.len()];
        let mut seen = vec![false; patch.points.len()];
        for (wedge, index) in patch.wedges.iter().zip(0..) {
            let again = std::mem::replace(&mut seen[wedge.point as usize], true);
            sole_wedges[wedge.point as usize] = if again { END } else { index };
        }
        let uv_sets = attributes.uvs.iter().filter(|&&present| present).count();
        let channels = 4 * usize::from(attributes.colors) + 2 * uv_sets;
        let mut looks = Self {
            wedges: patch.wedges.clone(),
            attributes,
            channels,
            weights: vec![0.0; patch.wedges.len()],
            means: vec![Linear::default(); patch.wedges.len() * channels],
            quadrics: vec![Quadric::default(); patch.points.len()],
            sole_wedges,
            matter: channels > 0,
        };
        if channels > 0 {
            looks.fit(mesh);
        }
        looks
    }

    /// Each wedge's channels, scaled to lengths.
    fn scaled_values(&self, mesh: &Mesh) -> Vec<[f64; MAX_CHANNELS]> {
        // For each material: twice its area, in space and in each UV set.
        let mut areas: Vec<(u32, [f64; 3])> = Vec::new();
        for (triangle, index) in mesh.triangles.iter().zip(0..) {
            let ([a, b, c], wedges) =
                (mesh.corners(index), triangle.wedges.map(|w| &self.wedges[w as usize]));
            let known = areas.iter().rposition(|entry| entry.0 == wedges[0].material);
            let slot = known.unwrap_or_else(|| {
                areas.push((wedges[0].material, [0.0; 3]));
                areas.len() - 1
            });
            areas[slot].1[2] += f64::from((b - a).cross(c - a).length());
            for set in (0..2).filter(|&set| self.attributes.uvs[set]) {
                let [a, b, c] = wedges.map(|wedge| wedge.uvs[set].as_dvec2());
                areas[slot].1[set] += (b - a).perp_dot(c - a).abs();
            }
        }
        let area: f64 = areas.iter().map(|entry| entry.1[2]).sum();
        let edge = (2.0 * area / mesh.triangles.len() as f64).sqrt().max(1.0);
        let color_scale = EDGES_PER_COLOR * edge / 255.0;
        let values_of = |wedge: &Wedge| {
            let (mut values, mut count) = ([0.0; MAX_CHANNELS], 0);
            let mut push = |value: f32, scale: f64| {
                values[count] = f64::from(value) * scale;
                count += 1;
            };
            if self.attributes.colors {
                wedge.color.iter().for_each(|&value| push(value.into(), color_scale));
            }
            for set in (0..2).filter(|&set| self.attributes.uvs[set]) {
                let own =
                    areas.iter().find(|entry| entry.0 == wedge.material).map_or([0.0; 3], |e| e.1);
                let scale = if own[set] > 0.0 { (own[2] / own[set]).sqrt() } else { 0.0 };
                wedge.uvs[set].to_array().iter().for_each(|&value| push(value, scale));
            }
            values
        };
        self.wedges.iter().map(values_of).collect()
    }

    fn fit(&mut self, mesh: &Mesh) {
        let values = self.scaled_values(mesh);
        for (triangle, index) in mesh.triangles.iter().zip(0..).filter(|t| t.0.alive) {
            let [a, b, c] = mesh.corners(index).map(|corner| corner.as_dvec3());
            let normal = (b - a).cross(c - a);
            let squared = normal.length_squared();
            // A sliver's gradients across it are steep and mean nothing, so they are tempered.
            let longest = (b - a).length_squared().max((c - a).length_squared());
            let reciprocal = (squared + 1e-4 * longest * longest).recip();
            let (to_b, to_c) =
                ((c - a).cross(normal) * reciprocal, normal.cross(b - a) * reciprocal);
            let (area, [at_a, at_b, at_c]) =
                (squared.sqrt() / 2.0, triangle.wedges.map(|w| &values[w as usize]));
            let mut functions = [Linear::default(); MAX_CHANNELS];
            for (k, function) in functions[..self.channels].iter_mut().enumerate() {
                let gradient = to_b * (at_b[k] - at_a[k]) + to_c * (at_c[k] - at_a[k]);
                *function = Linear::through(
                    (a + b + c) / 3.0,
                    (at_a[k] + at_b[k] + at_c[k]) / 3.0,
                    gradient,
                );
            }
            for (vertex, wedge) in triangle.vertices.into_iter().zip(triangle.wedges) {
                let spread = self.absorb(wedge as usize, &functions, area);
                self.quadrics[vertex as usize] += spread;
            }
        }
    }

    /// Adds functions to a wedge's mean, and returns the variance that this adds.
    fn absorb(&mut self, wedge: usize, functions: &[Linear], weight: f64) -> Quadric {
        let own = self.weights[wedge];
        let share = if own > 0.0 { weight / (own + weight) } else { 1.0 };
        let mut spread = Quadric::default();
        for (mean, function) in
            self.means[wedge * self.channels..][..self.channels].iter_mut().zip(functions)
        {
            let difference = function.plus(mean, -1.0);
            spread += Quadric::squared(&difference, own * share);
            *mean = mean.plus(&difference, share);
        }
        self.weights[wedge] += weight;
        spread
    }

    fn means_of(&self, wedge: u32) -> &[Linear] {
        &self.means[wedge as usize * self.channels..][..self.channels]
    }

    /// Whether more than the normal jumps between two wedges.
    #[inline]
    pub fn is_seam(&self, a: u32, b: u32) -> bool {
        let (first, second) = (&self.wedges[a as usize], &self.wedges[b as usize]);
        a != b
            && (first.material, first.uvs, first.color)
                != (second.material, second.uvs, second.color)
    }

    pub fn find_pairs(&self, mesh: &Mesh, mover: u32, keeper: u32, pairs: &mut Pairs) {
        pairs.clear();
        let sole = (self.sole_wedges[mover as usize], self.sole_wedges[keeper as usize]);
        if sole.0 != END && sole.1 != END {
            return pairs.push(sole);
        }
        for blade in mesh.fan(mover).filter(|blade| blade.touches(keeper)) {
            let pair = (
                mesh.wedge(&blade, 0),
                mesh.wedge(&blade, if blade.next == keeper { 1 } else { 2 }),
            );
            if !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
    }

    /// The attribute error of a collapse, by where the vertex ends up.
    #[inline]
    pub fn quadric(&self, mesh: &Mesh, mover: u32, keeper: u32, pairs: &mut Pairs) -> Quadric {
        let mut quadric = self.quadrics[mover as usize] + self.quadrics[keeper as usize];
        if self.channels > 0 {
            self.find_pairs(mesh, mover, keeper, pairs);
            for &(from, to) in pairs.iter() {
                let (a, b) = (self.weights[from as usize], self.weights[to as usize]);
                let weight = a * b / (a + b).max(f64::MIN_POSITIVE);
                for (first, second) in self.means_of(from).iter().zip(self.means_of(to)) {
                    quadric += Quadric::squared(&first.plus(second, -1.0), weight);
                }
            }
        }
        quadric
    }

    /// Joins and resamples the wedges of a collapse, just before the mesh makes it.
    pub fn collapse(&mut self, mesh: &mut Mesh, change: &Change, pairs: &Pairs, shading: &Shading) {
        let &Change { mover, keeper, ring, .. } = change;
        let mut spread = self.quadrics[mover as usize];
        for index in 0..pairs.len() {
            let (from, to) = pairs[index];
            // Where a seam ends at the mover, its wedge joins one side only.
            if self.channels > 0 && pairs[..index].iter().all(|earlier| earlier.0 != from) {
                let mut functions = [Linear::default(); MAX_CHANNELS];
                functions[..self.channels].copy_from_slice(self.means_of(from));
                spread += self.absorb(to as usize, &functions, self.weights[from as usize]);
            }
        }
        self.quadrics[keeper as usize] += spread;

        let sole =
            self.sole_wedges[mover as usize] != END && self.sole_wedges[keeper as usize] != END;
        if sole && self.attributes.uvs == [false; 2] {
            let (from, to) = pairs[0];
            if !change.keeps_wedges {
                if self.attributes.tangents {
                    self.wedges[to as usize] = self.blend([to, from, from], [0.5, 0.5, 0.0]);
                }
                self.shade(to, shading);
            }
        } else {
            self.resample(mesh, change, pairs, shading);
        }
        let mut several = false;
        for blade in ring.iter().filter(|blade| blade.center == mover) {
            let wedge = &mut mesh.triangles[blade.triangle as usize].wedges[blade.corner as usize];
            let pair = pairs.iter().find(|pair| pair.0 == *wedge);
            several |= pair.is_none();
            *wedge = pair.map_or(*wedge, |pair| pair.1);
        }
        if several || !shading.kept_flat.is_empty() {
            self.sole_wedges[keeper as usize] = END;
        }
        self.keep_flat(mesh, &shading.kept_flat);
    }

    /// Gives corners a wedge of their own, with this normal, so that a bevel becomes a crease.
    fn keep_flat(&mut self, mesh: &mut Mesh, corners: &[(Blade, Vec3A)]) {
        let first = self.wedges.len() as u32;
        for (blade, normal) in corners {
            let shared = mesh.wedge(blade, 0);
            let serves = |&made: &u32| {
                !self.is_seam(made, shared)
                    && normal.dot(self.wedges[made as usize].normal.into()) > FLAT
            };
            let own = (first..self.wedges.len() as u32).find(serves).unwrap_or_else(|| {
                let (from, made) = (shared as usize, self.wedges.len() as u32);
                self.wedges.push(self.wedges[from]);
                self.weights.push(self.weights[from]);
                self.means.extend_from_within(from * self.channels..(from + 1) * self.channels);
                self.turn(made, *normal);
                made
            });
            mesh.set_wedge(blade, own);
        }
    }

    /// Gives each wedge the attributes of the nearest point of its own triangles. UVs and colours
    /// come from all of its chart, or they would slide and tear at each crease.
    fn resample(&mut self, mesh: &Mesh, change: &Change, pairs: &Pairs, shading: &Shading) {
        let mut samples: Vec<Resampled> = Vec::new();
        for blade in change.ring {
            let own = mesh.wedge(blade, 0);
            let joined = pairs.iter().find(|pair| pair.0 == own).map(|pair| pair.1);
            if change.keeps_wedges && (joined.is_some() || blade.center == change.keeper) {
                continue;
            }
            let (wedge, frame) = (joined.unwrap_or(own), Frame::new(mesh.corners(blade.triangle)));
            let distance = frame.distance_squared(change.to);
            let corners = mesh.triangles[blade.triangle as usize].wedges;
            let value = || self.blend(corners, frame.nearest_weights(change.to));
            match samples.iter_mut().find(|sample| sample.wedge == wedge) {
                Some(known) if distance < known.distance => {
                    (known.distance, known.value) = (distance, value());
                }
                Some(_) => {}
                None => {
                    let chart = self.chart_of(mesh, change, pairs, blade);
                    samples.push(Resampled { wedge, chart, distance, value: value() });
                }
            }
        }
        for &Resampled { wedge, mut value, .. } in &samples {
            value.tangent[3] = self.wedges[wedge as usize].tangent[3];
            self.wedges[wedge as usize] = value;
            self.shade(wedge, shading);
        }
        for sample in &samples {
            let alike = samples.iter().filter(|other| other.chart == sample.chart);
            let nearest = alike.min_by(|a, b| a.distance.total_cmp(&b.distance));
            let stays = change.keeps_wedges && sample.chart.0 == change.keeper;
            let from = nearest.filter(|_| !stays).map_or(sample.chart.1, |other| other.wedge);
            let Wedge { uvs, color, .. } = self.wedges[from as usize];
            let wedge = &mut self.wedges[sample.wedge as usize];
            (wedge.uvs, wedge.color) = (uvs, color);
        }
    }

    /// A vertex and a wedge of it that stand for all those of a collapse that no seam will part from
    /// the blade's.
    fn chart_of(&self, mesh: &Mesh, change: &Change, pairs: &Pairs, blade: &Blade) -> (u32, u32) {
        let own = mesh.wedge(blade, 0);
        let pairs_of_own = || pairs.iter().filter(|_| blade.center == change.mover);
        let joined = pairs_of_own().find(|pair| pair.0 == own);
        let joined = joined.or_else(|| pairs_of_own().find(|pair| !self.is_seam(pair.0, own)));
        let (vertex, wedge) = joined.map_or((blade.center, own), |pair| (change.keeper, pair.1));
        let kept = pairs.iter().filter(|_| vertex == change.keeper).map(|pair| pair.1);
        let around = change.ring.iter().filter(|blade| blade.center == vertex);
        let mut wedges = kept.chain(around.map(|blade| mesh.wedge(blade, 0)));
        (vertex, wedges.find(|&other| !self.is_seam(other, wedge)).unwrap_or(wedge))
    }

    fn blend(&self, wedges: [u32; 3], weights: [f32; 3]) -> Wedge {
        Wedge::blend(wedges.map(|wedge| &self.wedges[wedge as usize]), weights, self.attributes)
    }

    /// Gives a wedge the normal and the colour that were fitted for it.
    fn shade(&mut self, wedge: u32, shading: &Shading) {
        let Some(shade) = shading.fitted(wedge) else { return };
        self.turn(wedge, shade.normal);
        if self.attributes.colors {
            let encoded = gamma(shade.color) * 255.0 + 0.5;
            self.wedges[wedge as usize].color = encoded.to_array().map(|channel| channel as u8);
        }
    }

    pub fn turn(&mut self, wedge: u32, normal: Vec3A) {
        let wedge = &mut self.wedges[wedge as usize];
        wedge.normal = normal.into();
        if self.attributes.tangents {
            wedge.tangent = unit_tangent(wedge.tangent.into(), wedge.normal);
        }
    }

    pub fn has_one_wedge(&self, vertex: u32) -> bool {
        self.sole_wedges[vertex as usize] != END
    }
}

/// A wedge's attributes at the nearest point of its triangles.
struct Resampled {
    wedge: u32,
    chart: (u32, u32),
    distance: f32,
    value: Wedge,
}

/// A collapse that is about to be made.
pub(super) struct Change<'a> {
    pub mover: u32,
    pub keeper: u32,
    pub to: Vec3A,
    /// The triangles around the mover, and around the keeper unless it stays as it is.
    pub ring: &'a [Blade],
    /// The keeper is shared with other triangles, so its attributes stay.
    pub keeps_wedges: bool,
}
