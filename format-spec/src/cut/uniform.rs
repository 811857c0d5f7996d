//! Cuts of one error throughout a scene, chosen from the tables alone.

use super::{Cut, scale_bound};
use crate::{FormatError, Instance, MeshRecord, Reader, Tables};
use glam::DVec3;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

/// How fine a [`SceneCut`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// The leaves.
    Full,
    /// The finest cut within this many triangles; the roots if even they have more.
    Triangles(u64),
    /// The coarsest cut within this distance of the source, in world units; the leaves if even
    /// their quantization is greater.
    Error(f64),
}

/// A cut of every instance in a scene, with one error in world space.
#[derive(Clone, Debug)]
pub struct SceneCut {
    shapes: Vec<Shape>,
    point: CurvePoint,
}

/// A cut of a mesh, and the instances that show it.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The cut.
    pub cut: Cut,
    /// At least one.
    pub instances: Vec<Instance>,
}

/// The cost and error of a uniform cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct CurvePoint {
    /// Its triangles, over all instances.
    pub triangles: u64,
    /// Its distance from the source in world units, quantization included.
    pub error: f64,
    /// Whether `error` is in part an aggregate group's, and so no Hausdorff bound.
    pub aggregate: bool,
}

/// Welded triangles in world space, for collision or ray tracing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlainMesh {
    /// Distinct within each instance.
    pub positions: Vec<DVec3>,
    /// Counter-clockwise, under mirroring transforms too.
    pub triangles: Vec<[u32; 3]>,
}

impl SceneCut {
    /// Chooses the cut; no page is read.
    pub fn new(tables: &Tables, detail: Detail) -> Self {
        let scene = Ladders::new(tables);
        let rungs = match detail {
            Detail::Full => scene.within_error(-1.0),
            Detail::Triangles(budget) => scene.within_triangles(budget),
            Detail::Error(error) => scene.within_error(error),
        };
        let mut sharing: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((instance, _), &rung) in scene.instances.iter().zip(&rungs) {
            sharing.entry((instance.mesh, rung)).or_default().push(*instance);
        }
        let shapes = sharing.into_iter().map(|((mesh, rung), instances)| Shape {
            cut: Cut { mesh, open: scene.meshes[mesh as usize].open_at(rung) },
            instances,
        });
        Self { shapes: shapes.collect(), point: scene.point(&rungs) }
    }

    /// Its triangles, over all instances.
    pub fn triangles(&self) -> u64 {
        self.point.triangles
    }

    /// Its distance from the source in world units, quantization included.
    pub fn error(&self) -> f64 {
        self.point.error
    }

    /// Whether [`Self::error`] is in part an aggregate group's, and so no Hausdorff bound.
    pub fn is_aggregate(&self) -> bool {
        self.point.aggregate
    }

    /// Its distinct cuts of meshes.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// Decodes it, from the reader whose tables it was made from.
    pub fn to_mesh(&self, reader: &Reader) -> Result<PlainMesh, FormatError> {
        let mut scene = PlainMesh::default();
        for Shape { cut, instances } in &self.shapes {
            let mesh = cut.to_mesh(reader)?;
            for Instance { world_from_mesh, .. } in instances {
                let base = scene.positions.len();
                if u32::try_from(base + mesh.positions.len()).is_err() {
                    return Err(FormatError::TooManyVertices);
                }
                let is_mirrored = world_from_mesh.matrix3.determinant() < 0.0;
                let positions = mesh.positions.iter().map(|&p| world_from_mesh.transform_point3(p));
                scene.positions.extend(positions);
                scene.triangles.extend(mesh.triangles.iter().map(|&[a, b, c]| {
                    if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|v| base as u32 + v)
                }));
            }
        }
        Ok(scene)
    }
}

impl Cut {
    /// Decodes it in mesh space, from the reader whose tables it was made from.
    pub fn to_mesh(&self, reader: &Reader) -> Result<PlainMesh, FormatError> {
        let step = f64::from(reader.tables().meshes[self.mesh as usize].step);
        let mut mesh = PlainMesh::default();
        let mut numbers = HashMap::new();
        for id in self.pages(reader.tables()) {
            let (page, drawn) = self.read(reader, id)?;
            for cluster in drawn.into_iter().map(|index| page.shape(index)) {
                let welded = cluster.positions.iter().map(|&point| {
                    let number = *numbers.entry(point).or_insert_with(|| {
                        mesh.positions.push(point.as_dvec3() * step);
                        mesh.positions.len() - 1
                    });
                    u32::try_from(number).map_err(|_| FormatError::TooManyVertices)
                });
                let welded = welded.collect::<Result<Vec<_>, _>>()?;
                let triangles = cluster.triangles.iter().map(|t| t.map(|v| welded[usize::from(v)]));
                mesh.triangles.extend(triangles);
            }
        }
        Ok(mesh)
    }
}

/// A few dozen uniform cuts from the roots to the leaves, for a plot of error against triangles.
pub fn error_curve(tables: &Tables) -> Vec<CurvePoint> {
    const STEPS: i32 = 64;
    let scene = Ladders::new(tables);
    let at = |error| scene.point(&scene.within_error(error));
    let (roots, leaves) = (at(f64::INFINITY), at(-1.0));
    let finest = leaves.error.max(roots.error * 1e-9);
    let error =
        |step| roots.error * (finest / roots.error).powf(f64::from(step) / f64::from(STEPS));
    let mut points = vec![roots];
    points.extend((1..STEPS).map(|step| at(error(step))).chain([leaves]));
    points.dedup_by_key(|point| point.triangles);
    points
}

/// The uniform cuts of a mesh. Each rung opens the closed group that deviates most.
struct Ladder {
    /// The roots, then a group for each rung after the first. Ties keep the table's order, in
    /// which parents come first.
    order: Vec<u32>,
    root_groups: usize,
    /// In mesh units.
    rungs: Vec<CurvePoint>,
}

impl Ladder {
    fn new(tables: &Tables, mesh: &MeshRecord) -> Self {
        let (groups, counts) = (tables.groups_of(mesh), tables.counts_of(mesh));
        let mut order: Vec<u32> = (0..mesh.group_count).collect();
        order.sort_by_key(|&id| Reverse(groups[id as usize].deviation.abs().to_bits()));
        let root_groups = mesh.root_groups as usize;
        let closed = || order[root_groups..].iter().map(|&id| id as usize);

        let last_aggregate = closed().rposition(|id| groups[id].is_aggregate());
        let mut triangles: u64 = groups[..root_groups].iter().map(|g| u64::from(g.triangles)).sum();
        let mut rungs = Vec::with_capacity(closed().len() + 1);
        for (rung, id) in closed().enumerate() {
            let error = groups[id].deviation.max(mesh.quantization_error).into();
            rungs.push(CurvePoint { triangles, error, aggregate: Some(rung) <= last_aggregate });
            triangles += u64::from(groups[id].triangles);
            triangles = triangles.saturating_sub(counts[id].coarser_triangles.into());
        }
        let error = mesh.quantization_error.into();
        rungs.push(CurvePoint { triangles, error, aggregate: false });
        Self { order, root_groups, rungs }
    }

    fn open_at(&self, rung: usize) -> Vec<bool> {
        let mut open = vec![false; self.order.len()];
        self.order[..self.root_groups + rung].iter().for_each(|&id| open[id as usize] = true);
        open
    }
}

/// A scene's ladders. A cut of it is a rung for each instance.
struct Ladders {
    meshes: Vec<Ladder>,
    /// With the scale of each.
    instances: Vec<(Instance, f64)>,
}

impl Ladders {
    fn new(tables: &Tables) -> Self {
        let scaled = |instance: Instance| (instance, scale_bound(instance.world_from_mesh.matrix3));
        Self {
            meshes: tables.meshes.iter().map(|mesh| Ladder::new(tables, mesh)).collect(),
            instances: tables.instances().into_iter().map(scaled).collect(),
        }
    }

    fn of(&self, instance: usize) -> (&[CurvePoint], f64) {
        let (instance, scale) = &self.instances[instance];
        (&self.meshes[instance.mesh as usize].rungs, *scale)
    }

    fn point(&self, rungs: &[usize]) -> CurvePoint {
        rungs.iter().enumerate().fold(CurvePoint::default(), |sum, (instance, &rung)| {
            let (ladder, scale) = self.of(instance);
            CurvePoint {
                triangles: sum.triangles.saturating_add(ladder[rung].triangles),
                error: sum.error.max(ladder[rung].error * scale),
                aggregate: sum.aggregate || ladder[rung].aggregate,
            }
        })
    }

    fn within_error(&self, error: f64) -> Vec<usize> {
        let rung = |(ladder, scale): (&[CurvePoint], f64)| {
            ladder.partition_point(|rung| rung.error * scale > error).min(ladder.len() - 1)
        };
        (0..self.instances.len()).map(|instance| rung(self.of(instance))).collect()
    }

    /// Refines the instance with the greatest error until a step does not fit.
    fn within_triangles(&self, budget: u64) -> Vec<usize> {
        let leaves = self.within_error(-1.0);
        if self.point(&leaves).triangles <= budget {
            return leaves;
        }
        let mut rungs = vec![0; self.instances.len()];
        let mut triangles = self.point(&rungs).triangles;
        let entry = |instance: usize, rung: usize| {
            let (ladder, scale) = self.of(instance);
            (rung + 1 < ladder.len()).then(|| ((ladder[rung].error * scale).to_bits(), instance))
        };
        let mut worst: BinaryHeap<_> = (0..rungs.len()).filter_map(|i| entry(i, 0)).collect();
        while let Some((_, instance)) = worst.pop() {
            let (ladder, rung) = (self.of(instance).0, rungs[instance]);
            let others = triangles.saturating_sub(ladder[rung].triangles);
            triangles = others.saturating_add(ladder[rung + 1].triangles);
            if triangles > budget {
                break;
            }
            rungs[instance] += 1;
            worst.extend(entry(instance, rung + 1));
        }
        rungs
    }
}
