//! Smooths the creases that an error hides, so that a flat-shaded mesh does not keep three vertices
//! a triangle at every level.

use super::looks::Looks;
use super::mesh::{Blade, Mesh};
use super::shading::squared_turn_error;
use crate::dag::triangle::area;
use glam::{Vec3A, Vec4};

/// cos 50°. The mean of normals farther apart is lit unlike either face, however small they are.
const SHARP_CREASE: f32 = 0.64;
/// A triangle may turn at all of its three corners, so each has this share of the error.
const SHARE_OF_A_CORNER: f32 = 0.6;

/// Merges the wedges of each vertex as far as no triangle's shading shows it at `error`.
pub(super) fn smooth(looks: &mut Looks, mesh: &mut Mesh, locked: &[bool], error: f32) {
    let (mut fan, mut order) = (Vec::<(Blade, Vec3A)>::new(), Vec::new());
    for vertex in (0..locked.len() as u32).filter(|&vertex| !locked[vertex as usize]) {
        if looks.has_one_wedge(vertex) {
            continue;
        }
        let normal_of = |blade: &Blade| looks.wedges[mesh.wedge(blade, 0) as usize].normal.into();
        fan.clear();
        fan.extend(mesh.fan(vertex).map(|blade| (blade, normal_of(&blade))));
        order.clear();
        for (blade, _) in &fan {
            let wedge = mesh.wedge(blade, 0);
            if order.contains(&wedge) {
                continue;
            }
            let merge =
                |&into: &u32| Some((into, merged(looks, mesh, &fan, [into, wedge], error)?));
            let Some((into, normal)) = order.iter().find_map(merge) else {
                order.push(wedge);
                continue;
            };
            looks.turn(into, normal);
            for (blade, _) in &fan {
                if mesh.wedge(blade, 0) == wedge {
                    mesh.set_wedge(blade, into);
                }
            }
        }
    }
}

/// The normal of two wedges as one, unless that would show. `fan` has each corner's first normal.
fn merged(
    looks: &Looks,
    mesh: &Mesh,
    fan: &[(Blade, Vec3A)],
    both: [u32; 2],
    error: f32,
) -> Option<Vec3A> {
    let [first, second] = both.map(|wedge| &looks.wedges[wedge as usize]);
    if looks.is_seam(both[0], both[1])
        || first.normal.dot(second.normal) < SHARP_CREASE
        || Vec4::from(first.tangent).distance_squared(second.tangent.into()) >= 0.5
    {
        return None;
    }
    let own = || fan.iter().filter(|(blade, _)| both.contains(&mesh.wedge(blade, 0)));
    // By squared area, so that a chamfer does not bend the large face beside it.
    let weighted = own().map(|(blade, normal)| {
        normal.as_dvec3() * f64::from(area(mesh.corners(blade.triangle)).max(1e-3)).powi(2)
    });
    let mean = weighted.sum::<glam::DVec3>().try_normalize()?.as_vec3a();
    let turn = |&(blade, normal): &(Blade, Vec3A)| {
        squared_turn_error(mesh.corners(blade.triangle), normal, mean)
    };
    (own().map(turn).sum::<f32>() <= (SHARE_OF_A_CORNER * error).powi(2)).then_some(mean)
}
