//! Cutting polygons into triangles.

use std::collections::HashMap;

use earcut::Earcut;
use glam::{DVec2, DVec3};

use super::error::Result;
use super::limits::{self, MAX_POLYGON_CORNERS};

/// Keeps its buffers from one polygon to the next.
#[derive(Default)]
pub struct Triangulator {
    earcut: Earcut<f64>,
    ears: Vec<u32>,
    outline: Vec<DVec2>,
    triangles: Vec<[u32; 3]>,
}

impl Triangulator {
    /// Cuts a polygon of `count` corners, which may be concave, into `count - 2` triangles of its
    /// winding, given as corner numbers.
    #[inline]
    pub fn cut(&mut self, count: usize, position: impl Fn(usize) -> DVec3) -> Result<&[[u32; 3]]> {
        Ok(match count {
            0..3 => &[],
            3 => &[[0, 1, 2]],
            4 => cut_quad([0, 1, 2, 3].map(position)),
            _ => {
                limits::check("corners of one polygon", count, MAX_POLYGON_CORNERS)?;
                self.flatten(count, &position);
                self.cut_outline();
                &self.triangles
            }
        })
    }

    /// Projects along the polygon's mean normal, so that the outline is counter-clockwise.
    fn flatten(&mut self, count: usize, position: &dyn Fn(usize) -> DVec3) {
        let local = |corner| position(corner) - position(0);
        let normal: DVec3 = (2..count).map(|corner| local(corner - 1).cross(local(corner))).sum();
        // Dropping an axis is exact, so corners in a straight line stay in one.
        let axis = normal.abs().max_position();
        let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
        let (u, v) = if normal[axis] < 0.0 { (v, u) } else { (u, v) };
        self.outline.clear();
        self.outline.extend((0..count).map(local).map(|point| DVec2::new(point[u], point[v])));
    }

    fn cut_outline(&mut self) {
        let outline = &self.outline;
        self.ears.clear();
        if outline.iter().all(|point| point.as_vec2().is_finite()) {
            self.earcut.earcut(outline.iter().map(DVec2::to_array), &[], &mut self.ears);
        }
        self.triangles.clear();
        self.triangles.extend(self.ears.as_chunks::<3>().0.iter().map(|&ear| {
            let [a, b, c] = ear.map(|corner| outline[corner as usize]);
            if (b - a).perp_dot(c - a) < 0.0 { [ear[0], ear[2], ear[1]] } else { ear }
        }));
        let wanted = outline.len() - 2;
        if self.triangles.is_empty() {
            self.triangles.extend((1..=wanted as u32).map(|corner| [0, corner, corner + 1]));
        } else if self.triangles.len() < wanted {
            self.restore_skipped_corners();
        }
        self.triangles.resize(wanted, [0; 3]);
    }

    /// Ear clipping skips corners on a straight edge, where a neighbouring face would then crack.
    fn restore_skipped_corners(&mut self) {
        let count = self.outline.len() as u32;
        let mut used = vec![false; self.outline.len()];
        let mut owners = HashMap::new();
        for (index, &[a, b, c]) in self.triangles.iter().enumerate() {
            for (from, to, apex) in [(a, b, c), (b, c, a), (c, a, b)] {
                used[from as usize] = true;
                owners.insert((from, to), (index, apex));
            }
        }
        let kept: Vec<u32> = (0..count).filter(|&corner| used[corner as usize]).collect();
        for (&first, &last) in kept.iter().zip(kept.iter().cycle().skip(1)) {
            let Some(&(index, apex)) = owners.get(&(first, last)) else { continue };
            let mut from = first;
            while (from + 1) % count != last {
                let skipped = (from + 1) % count;
                if from == first {
                    owners.insert((apex, first), (self.triangles.len(), skipped));
                }
                self.triangles.push([from, skipped, apex]);
                from = skipped;
            }
            self.triangles[index] = [from, last, apex];
            owners.insert((last, apex), (index, from));
        }
    }
}

/// Along the first diagonal, as modelling tools draw it, unless that folds or flattens a half.
fn cut_quad([a, b, c, d]: [DVec3; 4]) -> &'static [[u32; 3]] {
    let agreement =
        |a: DVec3, b: DVec3, c: DVec3, d: DVec3| (b - a).cross(c - a).dot((c - a).cross(d - a));
    if agreement(a, b, c, d) <= 0.0 && agreement(b, c, d, a) > 0.0 {
        &[[1, 2, 3], [1, 3, 0]]
    } else {
        &[[0, 1, 2], [0, 2, 3]]
    }
}
