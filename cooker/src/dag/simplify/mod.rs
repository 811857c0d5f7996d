//! Edge collapses in the order of their quadric error, each held back until its measured distance
//! from the source is no longer an outlier.

mod blur;
mod creases;
mod looks;
mod mesh;
mod quadric;
mod queue;
mod samples;
mod shading;

use super::patch::{Attributes, Patch};
use super::seen::Palette;
use super::triangle::Frame;
use glam::{DVec3, IVec3, Vec3A};
use looks::{Change, Looks, Pairs};
use mesh::{Blade, END, Mesh};
use quadric::{Linear, Quadric};
use queue::Queue;
pub(super) use samples::Query;
use samples::{Samples, Surroundings};
use shading::Shading;

/// A collapse may miss a sample by this many times its quadric's root mean square. Less favours the
/// greatest distance over the mean, and takes longer.
const PEAK_PER_RMS: f64 = 2.0;
/// Where nothing else decides, short edges go first, which keeps flat faces well shaped.
const ERROR_PER_LENGTH: f64 = 2e-4;
/// No attribute error exceeds this share of the edge, since finer detail would be lost in a pixel.
const MOST_LOOK_ERROR_PER_LENGTH: f64 = 0.5;
/// The share of a change of shading that counts in the order of collapses. With all of it, smooth
/// places would be let stray as far as rough ones seem to.
const SHADING_IN_ORDER: f32 = 0.7;
/// A vertex with more triangles stays where it is, so that no collapse takes long.
const HUB_VALENCE: u32 = 24;
/// A collapse that folds the surface waits for a doubled error, this many times.
const MAX_REFUSALS: u8 = 5;
/// The cosine of the most that a triangle may turn.
const LEAST_TURN_COSINE: f32 = 0.2;

/// Errors up to this share of the inherited one are free, since no bound can be below that.
const FREE_SHARE_OF_INHERITED: f32 = 0.5;
/// A collapse is early only while it costs less than this share of what is free.
const EARLY_SHARE_OF_FREE: f32 = 0.4;
/// A coarse lattice's step is at most this share of the error, and adds a fiftieth to the mean distance.
const STEP_PER_ERROR: f32 = 1.0 / 6.0;
/// Pages leave out no more low bits than this has.
const MOST_STEP: u32 = 1 << 15;
/// Keeps a vertex near the middle of its edge along directions in which its quadric is flat.
const DAMPING: f64 = 1e-3;
/// A ring is smooth if all its triangles face within this cosine of their mean.
const SMOOTH_COSINE: f32 = 0.8;
/// How often a vertex is drawn towards a sample, and what share of the allowance that aims for.
const ADJUSTMENTS: usize = 2;
const ADJUSTED_SHARE: f32 = 0.9;

/// What to simplify, and how far.
pub(super) struct Task<'a> {
    pub patch: &'a Patch,
    /// What positions are measured from.
    pub origin: IVec3,
    /// For each point, whether it must stay.
    pub locked: &'a [bool],
    /// Points of the source, each with a triangle that is near.
    pub samples: &'a [(u32, Vec3A)],
    /// The distance from a point to the source, or any that is below the second argument.
    pub source_distance: Option<&'a dyn Fn(Vec3A, f32) -> f32>,
    pub loose: Option<LoosePieces<'a>>,
    pub attributes: Attributes,
    pub palette: &'a Palette,
    pub target_triangles: usize,
    /// Collapses within this error are made even when the target has been reached.
    pub free_error: f32,
    /// But not once this few triangles are left.
    pub least_triangles: usize,
    /// None is made that costs more than this, even if the target is then missed.
    pub most_error: f32,
    /// The distance from the source that the patch already has.
    pub inherited_error: f32,
    /// Vertices that move go to a lattice as coarse as the error allows, which takes fewer bytes.
    pub rounds_coarsely: bool,
}

/// Limits for a patch of loose pieces, which may be dropped instead.
#[derive(Clone, Copy)]
pub(super) struct LoosePieces<'a> {
    pub piece_of_point: &'a [u32],
    /// How many triangles each piece may lose.
    pub spare_triangles: &'a [u32],
    /// False for cards, whose pictures would lose their corners.
    pub moves_vertices: bool,
}

pub(super) struct Simplified {
    pub patch: Patch,
    /// The greatest distance that was seen; an estimate, in lattice steps.
    pub shape_error: f32,
    /// The farthest that UVs, colours and seams slid.
    pub look_error: f32,
    /// The size of the pixel that hides every change of normal and colour.
    pub shading_error: f32,
}

pub(super) fn simplify(task: &Task) -> Simplified {
    let mut simplifier = Simplifier::new(task);
    simplifier.collapse_edges(task.target_triangles);
    if simplifier.mesh.live > task.target_triangles
        && (task.most_error == f32::MAX || simplifier.allowance < task.most_error / 2.0)
    {
        simplifier.lets_rough_parts_fold = true;
        simplifier.queue_every_edge();
        simplifier.collapse_edges(task.target_triangles);
    }
    simplifier.finish()
}

#[derive(Clone, Copy)]
struct Vertex {
    /// Squared distances from the planes of the triangles that it stands for, by their area.
    shape: Quadric,
    area: f64,
    /// How many collapses had been made when it last changed.
    changed: u32,
    on_border: bool,
}

/// A collapse in the queue.
#[derive(Clone, Copy)]
struct Proposal {
    to: glam::Vec3,
    look_error: f32,
    mover: u32,
    keeper: u32,
    /// How many collapses had been made when it was worked out.
    made: u32,
    refusals: u8,
}

struct Simplifier<'a> {
    mesh: Mesh,
    locked: &'a [bool],
    source_distance: Option<&'a dyn Fn(Vec3A, f32) -> f32>,
    /// Both are empty where pieces may vanish.
    piece_of_point: &'a [u32],
    spare_triangles: Vec<u32>,
    vertices: Vec<Vertex>,
    looks: Looks,
    shading: Shading<'a>,
    samples: Samples,
    surroundings: Surroundings,
    queue: Queue<Proposal>,
    collapses: u32,
    /// The measured error that a collapse may have; it only rises.
    allowance: f32,
    most_error: f32,
    shape_error: f32,
    look_error: f32,
    shading_error: f32,
    free_error: f32,
    least_triangles: usize,
    moves_vertices: bool,
    rounds_coarsely: bool,
    lets_rough_parts_fold: bool,
    /// Whether the last collapse that was measured left a sample too far from its own triangles.
    missed_a_sample: bool,
    /// Whether it lay inside a smooth surface.
    is_smooth: bool,
    // Scratch space.
    ring: Vec<Blade>,
    new_triangles: Vec<u32>,
    new_corners: Vec<[Vec3A; 3]>,
    pairs: Pairs,
    probes: Query,
    marks: Vec<u32>,
    others: Vec<u32>,
}

impl<'a> Simplifier<'a> {
    fn new(task: &Task<'a>) -> Self {
        let mesh = Mesh::new(task.patch, task.origin);
        let blank = Vertex { shape: Quadric::default(), area: 0.0, changed: 0, on_border: false };
        let mut simplifier = Self {
            locked: task.locked,
            source_distance: task.source_distance,
            piece_of_point: task.loose.map_or(&[], |loose| loose.piece_of_point),
            spare_triangles: task.loose.map_or(Vec::new(), |loose| loose.spare_triangles.to_vec()),
            moves_vertices: task.loose.is_none_or(|loose| loose.moves_vertices),
            rounds_coarsely: task.rounds_coarsely,
            most_error: task.most_error,
            vertices: vec![blank; mesh.points.len()],
            looks: Looks::new(task.patch, &mesh, task.attributes),
            shading: Shading::new(task.palette, task.attributes.colors),
            samples: Samples::new(mesh.triangles.len(), task.samples.iter().copied()),
            surroundings: Surroundings::default(),
            queue: Queue::new(3 * mesh.triangles.len()),
            collapses: 0,
            allowance: task.inherited_error * FREE_SHARE_OF_INHERITED,
            shape_error: 0.0,
            look_error: 0.0,
            shading_error: 0.0,
            free_error: task.free_error,
            least_triangles: task.least_triangles,
            lets_rough_parts_fold: false,
            missed_a_sample: false,
            is_smooth: false,
            ring: Vec::new(),
            new_triangles: Vec::new(),
            new_corners: Vec::new(),
            pairs: Vec::new(),
            probes: Query::new(),
            marks: vec![END; mesh.points.len()],
            others: Vec::new(),
            mesh,
        };
        let normals = simplifier.add_face_planes();
        simplifier.add_edge_planes(&normals);
        simplifier.queue_every_edge();
        simplifier
    }

    /// Returns each triangle's unit normal.
    fn add_face_planes(&mut self) -> Vec<DVec3> {
        let add = |(triangle, index): (&mesh::Triangle, u32)| {
            let [a, b, c] = self.mesh.corners(index).map(|corner| corner.as_dvec3());
            let normal = (b - a).cross(c - a);
            let area = (normal.length() / 2.0).max(1e-3);
            let normal = normal * (0.5 / area);
            let plane = Quadric::squared(&Linear::through(a, 0.0, normal), area);
            for vertex in triangle.vertices {
                self.vertices[vertex as usize].shape += plane;
                self.vertices[vertex as usize].area += area;
            }
            normal
        };
        self.mesh.triangles.iter().zip(0..).map(add).collect()
    }

    /// Holds borders, folds and seams in place with planes that stand on them.
    fn add_edge_planes(&mut self, normals: &[DVec3]) {
        let mut arriving: Vec<Option<Blade>> = vec![None; self.vertices.len()];
        for vertex in 0..self.vertices.len() as u32 {
            self.ring.clear();
            self.ring.extend(self.mesh.fan(vertex));
            self.ring.iter().for_each(|blade| arriving[blade.previous as usize] = Some(*blade));
            for blade in &self.ring {
                let twin = arriving[blade.next as usize].filter(|twin| twin.center == vertex);
                let normal = normals[blade.triangle as usize];
                let is_border =
                    twin.is_none_or(|twin| normals[twin.triangle as usize].dot(normal) < -0.8);
                let is_seam = twin.is_some_and(|twin| {
                    let differ = |own, theirs| {
                        self.looks
                            .is_seam(self.mesh.wedge(blade, own), self.mesh.wedge(&twin, theirs))
                    };
                    differ(0, 0) || differ(1, 2)
                });
                let ends = [vertex as usize, blade.next as usize];
                // An edge between locked vertices most likely goes on in another group.
                if !(is_border || is_seam) || ends.iter().all(|&end| self.locked[end]) {
                    continue;
                }
                let [from, to] = ends.map(|end| self.mesh.positions[end].as_dvec3());
                let across =
                    Linear::through(from, 0.0, (to - from).cross(normal).normalize_or_zero());
                let weight = from.distance_squared(to) * if is_border { 1.0 } else { 0.25 };
                for end in ends {
                    if is_border {
                        self.vertices[end].shape += Quadric::squared(&across, weight);
                        self.vertices[end].area += weight / 2.0;
                        self.vertices[end].on_border = true;
                    } else {
                        self.looks.quadrics[end] += Quadric::squared(&across, weight);
                        self.looks.matter = true;
                    }
                }
            }
        }
    }

    fn queue_every_edge(&mut self) {
        self.marks.fill(END);
        for vertex in 0..self.vertices.len() as u32 {
            self.ring.clear();
            self.ring.extend(self.mesh.fan(vertex));
            self.queue_edges_of_ring(vertex, vertex, |other| other > vertex);
        }
    }

    /// Queues the edges from `center` to the ring's outer vertices, once each. `mark` is one that
    /// no earlier call used.
    #[inline]
    fn queue_edges_of_ring(&mut self, center: u32, mark: u32, wanted: impl Fn(u32) -> bool) {
        // Listed first without a branch, so that the proposals can overlap in the processor.
        let mut count = 0;
        self.others.resize(self.others.len().max(2 * self.ring.len()), 0);
        for blade in &self.ring {
            for other in [blade.next, blade.previous] {
                let is_new = std::mem::replace(&mut self.marks[other as usize], mark) != mark;
                self.others[count] = other;
                count += usize::from(is_new & wanted(other));
            }
        }
        (0..count).for_each(|index| self.propose(center, self.others[index]));
    }

    #[inline]
    fn stays(&self, vertex: u32) -> bool {
        self.locked[vertex as usize] || self.mesh.valences[vertex as usize] > HUB_VALENCE
    }

    /// How many more triangles a vertex's piece may lose.
    #[inline]
    fn spare(&self, vertex: u32) -> u32 {
        self.piece_of_point
            .get(vertex as usize)
            .map_or(u32::MAX, |&piece| self.spare_triangles[piece as usize])
    }

    fn propose(&mut self, a: u32, b: u32) {
        let rank =
            |v: u32| u32::from(self.locked[v as usize]) << 31 | self.mesh.valences[v as usize];
        let mut mover = std::hint::select_unpredictable(rank(a) <= rank(b), a, b);
        let mut keeper = a ^ b ^ mover;
        if self.locked[mover as usize]
            || self.mesh.valences[mover as usize] == 0
            || self.spare(mover) == 0
        {
            return;
        }
        let (first, second) = (&self.vertices[mover as usize], &self.vertices[keeper as usize]);
        let (shape, area) = (first.shape + second.shape, first.area + second.area);
        let look = self
            .looks
            .matter
            .then(|| self.looks.quadric(&self.mesh, mover, keeper, &mut self.pairs));
        let both = look.map_or(shape, |look| shape + look);
        let (from, onto) = (self.mesh.at(mover).as_dvec3(), self.mesh.at(keeper).as_dvec3());
        let length_squared = from.distance_squared(onto);

        let (mut to, mut cost) = (onto, both.at(onto));
        if !self.stays(keeper) {
            let (at_mover, middle) = (both.at(from), (from + onto) / 2.0);
            let best = round_to_lattice(both.minimum_near(middle, DAMPING));
            let at_best = both.at(best);
            if self.moves_vertices
                & (at_best < cost)
                & (at_best < at_mover)
                & (best.distance_squared(middle) <= 2.0 * length_squared)
            {
                (to, cost) = (best, at_best);
            } else if at_mover < cost {
                (mover, keeper, to, cost) = (keeper, mover, from, at_mover);
            }
        }
        let to_peak = PEAK_PER_RMS * PEAK_PER_RMS / area;
        let mut look_error = 0.0;
        if let Some(look) = look {
            cost = shape.at(to);
            look_error =
                (look.at(to) * to_peak).min(length_squared * MOST_LOOK_ERROR_PER_LENGTH.powi(2));
        }
        let squared = cost * to_peak + look_error + length_squared * ERROR_PER_LENGTH.powi(2);
        let look_error = (look_error as f32).sqrt();
        let proposal = Proposal {
            to: to.as_vec3(),
            look_error,
            mover,
            keeper,
            made: self.collapses,
            refusals: 0,
        };
        self.queue.push((squared as f32).sqrt(), proposal);
    }

    fn collapse_edges(&mut self, target_triangles: usize) {
        while self.mesh.live > self.least_triangles {
            let most =
                if self.mesh.live > target_triangles { self.most_error } else { self.free_error };
            let Some((key, mut proposal)) = self.queue.pop().filter(|next| next.0 <= most) else {
                return;
            };
            let changed = |vertex: u32| self.vertices[vertex as usize].changed > proposal.made;
            if changed(proposal.mover)
                || changed(proposal.keeper)
                || self.spare(proposal.mover) == 0
            {
                continue;
            }
            self.allowance = self.allowance.max(self.foreseen(key));
            proposal.to = self.coarsely_rounded(&proposal, proposal.to.into());
            match self.measure_and_adjust(&mut proposal) {
                Some(error) if error <= self.allowance => {
                    let is_early = self.least_triangles > 0
                        && self.mesh.live > 2 * self.least_triangles
                        && key < EARLY_SHARE_OF_FREE * self.free_error;
                    self.collapse_unless_it_shows(proposal, error, is_early)
                }
                Some(error) => self.queue.push(error, proposal),
                None if proposal.refusals < MAX_REFUSALS => {
                    proposal.refusals += 1;
                    self.fall_back(&mut proposal);
                    self.queue.push(key * 1.5, proposal);
                }
                None => {}
            }
        }
    }

    /// An error that the last collapses will reach, if one with this key is made now. A collapse
    /// that stays within it need not wait, to be measured again.
    fn foreseen(&self, key: f32) -> f32 {
        if self.least_triangles == 0 {
            return key;
        }
        // Errors grow in proportion on a smooth surface, and more slowly on a noisy one.
        let growth = (self.mesh.live as f32 / self.least_triangles as f32).sqrt();
        (key * growth).min(self.free_error).max(key)
    }

    /// A place for a collapse's vertex whose low bits are zero, unless that vertex need not move.
    fn coarsely_rounded(&self, proposal: &Proposal, to: Vec3A) -> glam::Vec3 {
        if !self.rounds_coarsely || to == self.mesh.at(proposal.keeper) {
            return to.into();
        }
        let step = 1 << ((self.allowance * STEP_PER_ERROR) as u32).clamp(1, MOST_STEP).ilog2();
        let (step, origin) = (f64::from(step), self.mesh.origin.as_dvec3());
        (round_to_lattice((to.as_dvec3() + origin) / step) * step - origin).as_vec3()
    }

    /// Where the best place folds the surface, one of the edge's ends may not.
    fn fall_back(&self, proposal: &mut Proposal) {
        let at_an_end = Vec3A::from(proposal.to) == self.mesh.at(proposal.keeper);
        if at_an_end && !self.stays(proposal.keeper) {
            std::mem::swap(&mut proposal.mover, &mut proposal.keeper);
        }
        proposal.to = self.mesh.at(proposal.keeper).into();
    }

    /// Measures a collapse. If a sample is left too far away, the vertex is drawn towards it just
    /// far enough, which often saves the collapse.
    fn measure_and_adjust(&mut self, proposal: &mut Proposal) -> Option<f32> {
        let mut error = self.measure(proposal)?;
        for _ in 0..ADJUSTMENTS {
            if error <= self.allowance
                || error > 2.0 * self.allowance
                || self.stays(proposal.keeper)
                || !(self.missed_a_sample && self.moves_vertices)
            {
                break;
            }
            let (sample, triangle) = self.samples.query.farthest();
            let corners @ [to, b, c] = self.new_corners[triangle];
            let [weight, of_b, of_c] = Frame::new(corners).nearest_weights(sample);
            if weight < 0.2 {
                break;
            }
            let gap = sample - (to * weight + b * of_b + c * of_c);
            let shift = gap * ((1.0 - ADJUSTED_SHARE * self.allowance / error) / weight);
            let to = round_to_lattice((to + shift).as_dvec3()).as_vec3a();
            let adjusted = Proposal { to: self.coarsely_rounded(proposal, to), ..*proposal };
            match self.measure(&adjusted) {
                Some(less) if less < error => (*proposal, error) = (adjusted, less),
                _ => break,
            }
        }
        Some(error)
    }

    /// The distance from the source after a collapse, or `None` if it must not be made.
    fn measure(&mut self, proposal: &Proposal) -> Option<f32> {
        let &Proposal { mover, keeper, .. } = proposal;
        let (to, mesh) = (Vec3A::from(proposal.to), &self.mesh);
        let keeper_moves = to != mesh.at(keeper);
        self.ring.clear();
        mesh.fan(mover).for_each(|blade| self.ring.push(blade));
        let of_mover = self.ring.len();
        if keeper_moves || mesh.valences[keeper as usize] <= HUB_VALENCE {
            let others = mesh.fan(keeper).filter(|blade| !blade.touches(mover));
            others.for_each(|blade| self.ring.push(blade));
        }
        let changing = &self.ring[..if keeper_moves { self.ring.len() } else { of_mover }];
        let dying =
            self.ring[..of_mover].iter().filter(|blade| blade.touches(keeper)).count() as u32;
        if dying == 0
            || dying > self.spare(mover)
            || self.loses_an_edge(&self.ring[..of_mover], keeper)
        {
            return None;
        }
        let on_border =
            self.vertices[mover as usize].on_border || self.vertices[keeper as usize].on_border;
        let smooth = self.keeps_its_sides(changing, keeper, to)?.filter(|_| !on_border);

        self.new_triangles.clear();
        self.new_corners.clear();
        for blade in self.ring.iter().filter(|blade| !blade.touches(keeper)) {
            self.new_triangles.push(blade.triangle);
            self.new_corners.push([to, mesh.at(blade.next), mesh.at(blade.previous)]);
        }
        let vanishes = self.new_triangles.is_empty();
        if vanishes {
            self.new_triangles.extend(self.surroundings.of(mesh, mover, self.ring[0].triangle));
            self.new_corners
                .extend(self.new_triangles.iter().map(|&triangle| mesh.corners(triangle)));
            // No group simplifies to nothing.
            self.new_corners.first()?;
        }
        self.samples.take(changing.iter().map(|blade| blade.triangle));
        let error = match smooth.filter(|_| !vanishes) {
            Some(up) => self.samples.query.highest_over_fan(&self.new_corners, up),
            None => self.samples.query.farthest_from(&self.new_corners),
        };
        self.is_smooth = smooth.is_some();
        self.missed_a_sample = !vanishes && error > self.allowance;

        // On a smooth surface the way back is about as long as the way there.
        if vanishes || error > self.allowance || smooth.is_some() {
            return Some(error);
        }
        Some(error.max(self.measure_the_way_back(to, on_border)))
    }

    /// How far the new triangles stray from the source, as where they span a hole or a hollow.
    fn measure_the_way_back(&mut self, to: Vec3A, on_border: bool) -> f32 {
        self.probes.clear();
        self.probes.push(to);
        for &[_, next, previous] in &self.new_corners {
            self.probes.push((to + next) / 2.0);
            if on_border {
                self.probes.push((to + previous) / 2.0);
            }
        }
        self.new_corners.clear();
        self.new_corners.extend(self.ring.iter().map(|blade| self.mesh.corners(blade.triangle)));
        let from_old = self.probes.farthest_from(&self.new_corners);
        // The old triangles may have strayed too, and a hole closes by many small steps.
        let suspicious = from_old > self.allowance * if on_border { 0.1 } else { 0.5 };
        match self.source_distance.filter(|_| suspicious && from_old <= self.allowance) {
            Some(distance) => distance(self.probes.farthest().0, self.allowance).max(from_old),
            None => from_old,
        }
    }

    /// Whether a collapse would take the last triangle off one side of an edge between locked
    /// vertices.
    fn loses_an_edge(&self, fan: &[Blade], keeper: u32) -> bool {
        self.locked[keeper as usize]
            && fan.iter().filter(|blade| blade.touches(keeper)).any(|blade| {
                let third = blade.next ^ blade.previous ^ keeper;
                let takes_its_place =
                    |b: &Blade| third == if blade.next == keeper { b.next } else { b.previous };
                self.locked[third as usize]
                    && !fan.iter().any(|b| takes_its_place(b) && !b.touches(keeper))
                    && !self
                        .mesh
                        .fan(keeper)
                        .any(|b| takes_its_place(&b) && !b.touches(blade.center))
            })
    }

    /// `None` if a triangle would turn over or lose its area; else the ring's normal, if it is smooth.
    fn keeps_its_sides(&self, ring: &[Blade], keeper: u32, to: Vec3A) -> Option<Option<Vec3A>> {
        let normal = |blade: &Blade, center: Vec3A| {
            (self.mesh.at(blade.next) - center).cross(self.mesh.at(blade.previous) - center)
        };
        let before = |blade: &Blade| normal(blade, self.mesh.at(blade.center));
        let mean = ring.iter().map(before).sum::<Vec3A>().normalize_or_zero();
        let (mut flattest, mut sharpest, mut turns, mut folds) = (1.0f32, 1.0f32, false, false);
        for blade in ring {
            let old = before(blade);
            let old_area = old.length();
            let old_cosine = old.dot(mean) / old_area.max(1e-6);
            flattest = flattest.min(old_cosine);
            if blade.touches(keeper) {
                continue;
            }
            let new = normal(blade, to);
            let new_area = new.length();
            let cosine = new.dot(mean) / new_area.max(1e-6);
            sharpest = sharpest.min(cosine);
            // A triangle that faced the wrong way may turn to face the right one.
            let mends = cosine > old_cosine.max(0.5);
            turns |=
                old_area > 0.0 && !mends && new.dot(old) <= LEAST_TURN_COSINE * old_area * new_area;
            folds |= cosine <= 0.1;
        }
        let was_smooth = flattest > 0.6;
        let refused =
            if was_smooth { turns || folds } else { turns && !self.lets_rough_parts_fold };
        (!refused).then_some((flattest.min(sharpest) > SMOOTH_COSINE).then_some(mean))
    }

    /// Makes the collapse that was measured last, or has it wait until its shading is hidden too.
    ///
    /// One that `is_early` will be followed by far greater ones, which hide any slight change.
    fn collapse_unless_it_shows(&mut self, proposal: Proposal, error: f32, is_early: bool) {
        let Proposal { mover, keeper, .. } = proposal;
        let to = Vec3A::from(proposal.to);
        let keeper_moves = to != self.mesh.at(keeper);
        let whole = keeper_moves || self.mesh.valences[keeper as usize] <= HUB_VALENCE;
        let keeps_wedges = self.locked[keeper as usize] || !whole;
        let change = Change { mover, keeper, to, ring: &self.ring, keeps_wedges };
        self.looks.find_pairs(&self.mesh, mover, keeper, &mut self.pairs);
        let (mesh, wedges) = (&self.mesh, &self.looks.wedges);
        let is_slight = is_early
            && self.is_smooth
            && [mover, keeper].iter().all(|&end| self.looks.has_one_wedge(end))
            && self.shading.blend_if_slight(mesh, wedges, &change, self.pairs[0]);
        let shown =
            if is_slight { 0.0 } else { self.shading.measure(mesh, wedges, &change, &self.pairs) };
        let in_order = SHADING_IN_ORDER * shown;
        if in_order > self.allowance {
            return self.queue.push(in_order, proposal);
        }

        let changing = self.ring.iter().filter(|blade| keeper_moves || blade.center == mover);
        self.samples.hand_over(changing.map(|blade| blade.triangle), &self.new_triangles);
        self.looks.collapse(&mut self.mesh, &change, &self.pairs, &self.shading);
        let live = self.mesh.live;
        self.mesh.collapse(mover, keeper, &self.ring, whole);
        if let Some(&piece) = self.piece_of_point.get(mover as usize) {
            self.spare_triangles[piece as usize] -= (live - self.mesh.live) as u32;
        }
        if keeper_moves {
            self.mesh.move_vertex(keeper, to);
        }

        self.collapses += 1;
        self.shape_error = self.shape_error.max(error);
        self.look_error = self.look_error.max(proposal.look_error);
        self.shading_error = self.shading_error.max(shown);
        let gone = self.vertices[mover as usize];
        self.vertices[mover as usize].changed = self.collapses;
        let kept = &mut self.vertices[keeper as usize];
        kept.shape += gone.shape;
        kept.area += gone.area;
        kept.on_border |= gone.on_border;

        // A hub's other edges keep their places in the queue.
        if whole {
            kept.changed = self.collapses;
        }
        self.queue_edges_of_ring(keeper, self.vertices.len() as u32 + self.collapses, |v| {
            v != keeper
        });
    }

    fn finish(mut self) -> Simplified {
        let error = if self.spare_triangles.is_empty() {
            self.shape_error.max(self.look_error).max(self.shading_error)
        } else {
            self.allowance
        };
        blur::normals(&mut self.looks, &self.mesh, self.locked, error);
        creases::smooth(&mut self.looks, &mut self.mesh, self.locked, error);
        let mut wedges = self.looks.wedges;
        let mut triangles = Vec::with_capacity(self.mesh.live);
        for triangle in self.mesh.triangles.iter().filter(|triangle| triangle.alive) {
            (0..3).for_each(|k| wedges[triangle.wedges[k] as usize].point = triangle.vertices[k]);
            triangles.push(triangle.wedges);
        }
        let patch = Patch { points: self.mesh.points, wedges, triangles };
        let Self { shape_error, look_error, shading_error, .. } = self;
        Simplified { patch, shape_error, look_error, shading_error }
    }
}

/// Adding and taking away this much rounds to an integer, with no call to the C library.
#[inline]
fn round_to_lattice(position: DVec3) -> DVec3 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    (position + ROUNDER) - ROUNDER
}
