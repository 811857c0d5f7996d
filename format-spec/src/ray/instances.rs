//! A tree of boxes over a scene's instances, split at medians.

use super::space::{self, RaySpace};
use crate::{FormatError, Instance, Tables};
use glam::{DVec3, Vec3};

type Corners = [DVec3; 2];

/// A stretch of `instances` is a node, and its halves are its children.
pub struct InstanceTree {
    /// Each with its own box.
    instances: Vec<(Corners, Instance)>,
    /// The box of each stretch of two or more, at the index where its second half starts.
    boxes: Vec<Corners>,
}

impl InstanceTree {
    pub fn new(tables: &Tables) -> Self {
        let boxed = tables.instances().into_iter().filter_map(|instance| {
            let root = tables.tree_of(&tables.meshes[instance.mesh as usize]).first()?;
            let corners = [root.min, root.max].map(|corner| Vec3::from(corner).as_dvec3());
            Some((space::around(instance.world_from_mesh, corners), instance))
        });
        let mut instances: Vec<_> = boxed.collect();
        let mut boxes = vec![[DVec3::ZERO; 2]; instances.len()];
        split(&mut instances, &mut boxes);
        Self { instances, boxes }
    }

    /// Calls `enter` for the instances along a ray, roughly in order. It returns the new reach.
    pub fn visit(
        &self,
        space: &RaySpace,
        mut reach: f64,
        enter: &mut dyn FnMut(&Instance) -> Result<f64, FormatError>,
    ) -> Result<(), FormatError> {
        let with_distance = |stretch: std::ops::Range<usize>, reach| {
            let corners = match stretch.len() {
                0 => return None,
                1 => self.instances[stretch.start].0,
                length => self.boxes[stretch.start + length / 2],
            };
            Some((space.enters(corners, reach)?, stretch))
        };
        let mut stack = Vec::from_iter(with_distance(0..self.instances.len(), reach));
        while let Some((distance, stretch)) = stack.pop() {
            if distance > reach {
                continue;
            }
            if stretch.len() == 1 {
                reach = enter(&self.instances[stretch.start].1)?;
                continue;
            }
            let (middle, first) = (stretch.start + stretch.len() / 2, stack.len());
            let halves = [stretch.start..middle, middle..stretch.end];
            stack.extend(halves.into_iter().filter_map(|half| with_distance(half, reach)));
            stack[first..].sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        Ok(())
    }
}

fn split(instances: &mut [(Corners, Instance)], boxes: &mut [Corners]) {
    if instances.len() < 2 {
        return;
    }
    let union = |[min, max]: Corners, [low, high]: Corners| [min.min(low), max.max(high)];
    let [min, max] = instances.iter().map(|(corners, _)| *corners).fold(instances[0].0, union);
    let (axis, middle) = ((max - min).max_position(), instances.len() / 2);
    let centre = |([low, high], _): &(Corners, Instance)| low[axis] + high[axis];
    instances.select_nth_unstable_by(middle, |a, b| centre(a).total_cmp(&centre(b)));
    boxes[middle] = [min, max];
    let (instances, boxes) = (instances.split_at_mut(middle), boxes.split_at_mut(middle));
    split(instances.0, boxes.0);
    split(instances.1, boxes.1);
}
