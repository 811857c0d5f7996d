//! A patch whose edges can be collapsed. It need not be a manifold.

use crate::dag::patch::{Patch, lattice_point};
use glam::{IVec3, Vec3A};

pub(super) const END: u32 = u32::MAX;

/// A triangle as seen from one of its corners.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blade {
    pub triangle: u32,
    pub corner: u32,
    pub center: u32,
    pub next: u32,
    pub previous: u32,
}

impl Blade {
    #[inline]
    pub fn touches(&self, vertex: u32) -> bool {
        self.next == vertex || self.previous == vertex
    }
}

#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub vertices: [u32; 3],
    pub wedges: [u32; 3],
    /// For each corner, the next around its vertex, as four times a triangle plus a corner.
    links: [u32; 3],
    pub alive: bool,
}

pub(super) struct Mesh {
    pub origin: IVec3,
    /// Exact; `positions` are the same, from `origin`.
    pub points: Vec<IVec3>,
    pub positions: Vec<Vec3A>,
    pub triangles: Vec<Triangle>,
    /// How many live triangles each vertex has.
    pub valences: Vec<u32>,
    pub live: usize,
    heads: Vec<u32>,
}

impl Mesh {
    pub fn new(patch: &Patch, origin: IVec3) -> Self {
        let (mut heads, mut valences) =
            (vec![END; patch.points.len()], vec![0; patch.points.len()]);
        let mut live = 0;
        let link = |(index, &wedges): (usize, &[u32; 3])| {
            let vertices @ [a, b, c] = patch.points_of(index);
            // Two vertices may have been moved to one point at the level before.
            let alive = a != b && b != c && c != a;
            let mut links = [END; 3];
            if alive {
                live += 1;
                for (corner, vertex) in vertices.into_iter().enumerate() {
                    links[corner] =
                        std::mem::replace(&mut heads[vertex as usize], (4 * index + corner) as u32);
                    valences[vertex as usize] += 1;
                }
            }
            Triangle { vertices, wedges, links, alive }
        };
        let triangles = patch.triangles.iter().enumerate().map(link).collect();
        let (points, positions) = (patch.points.clone(), patch.positions_from(origin));
        Self { origin, points, positions, triangles, valences, live, heads }
    }

    #[inline]
    pub fn fan(&self, center: u32) -> impl Iterator<Item = Blade> {
        let mut link = self.heads[center as usize];
        std::iter::from_fn(move || {
            loop {
                let (index, corner) = (link / 4, link % 4);
                let triangle = self.triangles.get(index as usize)?;
                let [a, b, c] = triangle.vertices;
                let around = [b, c, a, b, c];
                link = triangle.links[corner as usize];
                if triangle.alive {
                    let (next, previous) = (around[corner as usize], around[corner as usize + 1]);
                    return Some(Blade { triangle: index, corner, center, next, previous });
                }
            }
        })
    }

    #[inline]
    pub fn at(&self, vertex: u32) -> Vec3A {
        self.positions[vertex as usize]
    }

    #[inline]
    pub fn corners(&self, triangle: u32) -> [Vec3A; 3] {
        let [a, b, c] = self.triangles[triangle as usize].vertices;
        [self.at(a), self.at(b), self.at(c)]
    }

    /// The wedge at a blade's centre, or one or two corners on.
    #[inline]
    pub fn wedge(&self, blade: &Blade, turn: u32) -> u32 {
        self.triangles[blade.triangle as usize].wedges[((blade.corner + turn) % 3) as usize]
    }

    pub fn set_wedge(&mut self, blade: &Blade, wedge: u32) {
        self.triangles[blade.triangle as usize].wedges[blade.corner as usize] = wedge;
    }

    /// Merges `mover` into `keeper`, and removes the triangles that have both.
    ///
    /// `ring` is the mover's fan. With `whole` it also has the rest of the keeper's.
    pub fn collapse(&mut self, mover: u32, keeper: u32, ring: &[Blade], whole: bool) {
        let mut head = if whole { END } else { self.heads[keeper as usize] };
        for blade in ring {
            let triangle = &mut self.triangles[blade.triangle as usize];
            if blade.touches(keeper) {
                triangle.alive = false;
                triangle.vertices.iter().for_each(|&vertex| self.valences[vertex as usize] -= 1);
                self.live -= 1;
            } else {
                triangle.vertices[blade.corner as usize] = keeper;
                triangle.links[blade.corner as usize] = head;
                head = 4 * blade.triangle + blade.corner;
            }
        }
        self.valences[keeper as usize] += std::mem::take(&mut self.valences[mover as usize]);
        (self.heads[keeper as usize], self.heads[mover as usize]) = (head, END);
    }

    pub fn move_vertex(&mut self, vertex: u32, to: Vec3A) {
        self.positions[vertex as usize] = to;
        self.points[vertex as usize] = lattice_point(self.origin, to);
    }
}
