//! Measures a mesh's claimed errors, and its coverage, against its source.
//!
//! Outwards, every cluster of every level is held to the deviation of the group that it replaces.
//! Inwards, the source is held to uniform cuts that halve the open groups each time.

use super::coverage::Views;
use super::probe::{Budget, Maximum, Probe};
use super::surface::{Surface, Triangle, area};
use super::{Coverage, Measurement, Verification, hierarchy};
use crate::Mesh;
use crate::audit::ErrorKind;
use glam::DVec3;
use rayon::prelude::*;
use vgeo_format::cut::Cut;
use vgeo_format::{Cluster, FormatError, GroupRecord, MeshRecord, PageId, Reader};

/// Samples for each source triangle of a small mesh, and of a huge one.
const SAMPLES_A_TRIANGLE: [usize; 2] = [64, 8];
/// Between those sizes a mesh gets this many samples.
const SAMPLES: usize = 1 << 22;
/// The samples of a root-mean-square distance.
const MEAN_SAMPLES: usize = 20_000;
/// An aggregate error is itself an estimate from samples.
const AGGREGATE_SLACK: f64 = 1.25;
/// Of a mesh that is fewer pixels across, one pixel of error is much of the outline.
const LEAST_PIXELS_ACROSS: f64 = 24.0;
/// Well below what the cooker keeps, since alpha masks and shading are not looked at here.
const LEAST_COVERAGE: f64 = 0.7;
const TASK_TRIANGLES: usize = 1024;

pub fn check(reader: &Reader, mesh: u32, source: Mesh) -> Result<Verification, FormatError> {
    let tables = reader.tables();
    let record = &tables.meshes[mesh as usize];
    let groups = tables.groups_of(record);
    let check = MeshCheck::new(reader, mesh, source);
    let mut found = Verification::default();

    let outward = check.outward()?;
    let claims = groups.iter().map(|group| group.deviation).chain([record.quantization_error]);
    for (id, (&measured, claimed)) in outward.iter().zip(claims).enumerate() {
        if measured > check.allowed(claimed) {
            let fault = format!("{measured:.4e} from the source, beyond the claimed {claimed:.4e}");
            found.problems.push(match id < groups.len() {
                true => {
                    hierarchy::describe(tables, mesh as usize, id, &format!("is replaced {fault}"))
                }
                false => format!("the leaves of mesh {:?} lie {fault}", check.name()),
            });
        }
    }

    let closable = &groups[record.root_groups as usize..];
    let of_kind = |aggregate| closable.iter().filter(move |g| g.is_aggregate() == aggregate);
    for error in [-1.0].into_iter().chain(halving_errors(of_kind(false).map(|g| g.deviation))) {
        // Aggregate groups stay open, so that the bound still applies to all that is left.
        let is_open = |group: &GroupRecord| group.deviation > error || group.is_aggregate();
        let cut = check.surface(&Cut::opening(tables, mesh, is_open))?;
        let closed = groups.iter().zip(&outward).filter(|(group, _)| !is_open(group));
        let outward = closed.fold(outward[groups.len()], |worst, (_, &next)| worst.max(next));
        let claimed = error.max(record.quantization_error);
        let inward = check.inward(&cut, outward.min(claimed.into()));
        found.add(&check, &cut, claimed, inward.max(outward), ErrorKind::Bound);
    }
    for error in halving_errors(of_kind(true).map(|g| g.deviation)) {
        let cut = check.surface(&Cut::opening(tables, mesh, |group| group.deviation > error))?;
        let measured = mean_distance(&cut, &check.source).max(mean_distance(&check.source, &cut));
        found.add(&check, &cut, error, measured, ErrorKind::Aggregate);
    }
    found.add_coverages(&check, halving_errors(closable.iter().map(|g| g.lod_error)))?;
    Ok(found)
}

impl Verification {
    /// Looks at the cuts that are drawn where one pixel is each of `errors`.
    fn add_coverages(&mut self, check: &MeshCheck, errors: Vec<f32>) -> Result<(), FormatError> {
        if errors.is_empty() {
            return Ok(());
        }
        let source = (0..check.source.len()).into_par_iter().filter_map(|at| check.face(at));
        let views = Views::of(source);
        for error in errors {
            let pixels_across = views.diameter / f64::from(error);
            if pixels_across < LEAST_PIXELS_ACROSS {
                break;
            }
            let cut = Cut::opening(check.reader.tables(), check.mesh, |g| g.lod_error > error);
            let (positions, triangles) = check.triangles(&cut)?;
            let corners = triangles.par_iter().map(|t| t.map(|v| positions[v as usize]));
            let Some(ratio) = views.ratio(corners) else { break };
            let (mesh, triangles) = (check.mesh, triangles.len());
            self.coverages.push(Coverage { mesh, triangles, pixels_across, ratio });
            if ratio < LEAST_COVERAGE {
                // Version 1 promised only distances.
                let is_promised = check.reader.index().version() > 1;
                if is_promised { &mut self.problems } else { &mut self.warnings }.push(format!(
                    "the cut of mesh {:?} that is drawn {pixels_across:.0} pixels across covers \
                     only {:.0}% of what the source does; cook it again",
                    check.name(),
                    100.0 * ratio
                ));
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        check: &MeshCheck,
        cut: &Surface,
        claimed: f32,
        measured: f64,
        kind: ErrorKind,
    ) {
        let slack = if kind == ErrorKind::Aggregate { AGGREGATE_SLACK } else { 1.0 };
        if measured > check.allowed(claimed) * slack {
            self.problems.push(format!(
                "the cut of mesh {:?} with {} triangles lies {measured:.4e} from the source, \
                 beyond the claimed {claimed:.4e}",
                check.name(),
                cut.len()
            ));
        }
        self.measurements.push(Measurement {
            mesh: check.mesh,
            triangles: cut.len(),
            claimed: claimed.into(),
            measured,
            error_kind: kind,
        });
    }
}

/// Rising errors that leave a half of the groups open, a quarter, and so on to none.
fn halving_errors(errors: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut falling: Vec<f32> = errors.collect();
    falling.sort_by(|a, b| b.total_cmp(a));
    let counts = std::iter::successors(Some(falling.len()), |count| Some(count / 2));
    let mut errors: Vec<_> = counts.take_while(|&n| n > 0).map(|n| falling[n / 2]).collect();
    errors.dedup();
    errors
}

struct MeshCheck<'a> {
    reader: &'a Reader,
    mesh: u32,
    record: &'a MeshRecord,
    source: Surface,
    budget: Budget,
}

impl<'a> MeshCheck<'a> {
    fn new(reader: &'a Reader, mesh: u32, source: Mesh) -> Self {
        let record = &reader.tables().meshes[mesh as usize];
        let Mesh { origin, positions, triangles, .. } = { source };
        let shift = origin - DVec3::from(record.origin);
        let positions: Vec<_> = positions.into_par_iter().map(|p| p.as_dvec3() + shift).collect();
        let area_of = |triangle: &[u32; 3]| area(triangle.map(|v| positions[v as usize]));
        let count = triangles.len().max(1);
        let samples = SAMPLES.clamp(SAMPLES_A_TRIANGLE[1] * count, SAMPLES_A_TRIANGLE[0] * count);
        Self {
            reader,
            mesh,
            record,
            budget: Budget {
                least: (samples / count) as f64,
                area_per_sample: triangles.iter().map(area_of).sum::<f64>() / samples as f64,
            },
            source: Surface::new(positions, triangles),
        }
    }

    /// A triangle of the source, if it has an area. One that has none need not be kept, but may be,
    /// since it can join its neighbours' edges.
    fn face(&self, index: usize) -> Option<Triangle> {
        Some(self.source.triangle(index)).filter(|&triangle| area(triangle) > 0.0)
    }

    fn name(&self) -> &str {
        &self.reader.tables().mesh_names[self.mesh as usize]
    }

    /// The claim, and room for the rounding of this measurement.
    fn allowed(&self, claimed: f32) -> f64 {
        f64::from(claimed) * (1.0 + 1e-6) + f64::from(self.record.step) * 1e-3
    }

    fn points(&self, cluster: &Cluster) -> Vec<DVec3> {
        cluster.positions.iter().map(|p| p.as_dvec3() * f64::from(self.record.step)).collect()
    }

    /// The distance found from each group's replacement, and last from the leaves; 0 where none
    /// exceeds half the claim.
    fn outward(&self) -> Result<Vec<f64>, FormatError> {
        let tables = self.reader.tables();
        let groups = tables.groups_of(self.record);
        let worst: Vec<_> = (0..=groups.len()).map(|_| Maximum::default()).collect();
        let check_page = |id: PageId| {
            let page = self.reader.read_page(id)?;
            let own = self.reader.members_of(id).iter().filter(|member| member.mesh == self.mesh);
            let clusters: Vec<_> =
                own.flat_map(|m| groups[m.group.0 as usize].clusters()).collect();
            clusters.into_par_iter().map(|index| page.shape(index)).for_each(|cluster| {
                let finer = cluster.finer_group.map_or(groups.len(), |finer| finer.0 as usize);
                let claimed = match groups.get(finer) {
                    Some(group) if group.is_aggregate() => return,
                    Some(group) => group.deviation,
                    None => self.record.quantization_error,
                };
                let floor = self.allowed(claimed) / 2.0;
                let mut probe = Probe::new(&self.source, self.budget, floor, &worst[finer]);
                let points = self.points(&cluster);
                for triangle in &cluster.triangles {
                    probe.triangle(triangle.map(|v| points[usize::from(v)]));
                }
            });
            Ok::<_, FormatError>(())
        };
        let pages = Cut::opening(tables, self.mesh, |_| true).pages(tables);
        pages.into_par_iter().try_for_each(check_page)?;
        Ok(worst.iter().map(Maximum::get).collect())
    }

    /// The greatest distance found from the source to `cut`; 0 if none exceeds `floor`.
    fn inward(&self, cut: &Surface, floor: f64) -> f64 {
        let (worst, floor) = (Maximum::default(), floor.max(self.allowed(0.0)));
        (0..self.source.len()).into_par_iter().step_by(TASK_TRIANGLES).for_each(|first| {
            let mut probe = Probe::new(cut, self.budget, floor, &worst);
            let indices = first..self.source.len().min(first + TASK_TRIANGLES);
            indices.filter_map(|index| self.face(index)).for_each(|face| probe.triangle(face));
        });
        worst.get()
    }

    fn surface(&self, cut: &Cut) -> Result<Surface, FormatError> {
        self.triangles(cut).map(|(positions, triangles)| Surface::new(positions, triangles))
    }

    fn triangles(&self, cut: &Cut) -> Result<(Vec<DVec3>, Vec<[u32; 3]>), FormatError> {
        let (mut positions, mut triangles) = (Vec::new(), Vec::new());
        for pages in cut.pages(self.reader.tables()).chunks(256) {
            let shapes = pages.par_iter().map(|&id| {
                let (page, drawn) = cut.read(self.reader, id)?;
                Ok(drawn.into_iter().map(|index| page.shape(index)).collect::<Vec<_>>())
            });
            for cluster in shapes.collect::<Result<Vec<_>, FormatError>>()?.iter().flatten() {
                let base = positions.len() as u32;
                positions.extend(self.points(cluster));
                u32::try_from(positions.len()).map_err(|_| FormatError::TooManyVertices)?;
                triangles.extend(cluster.triangles.iter().map(|t| t.map(|v| base + u32::from(v))));
            }
        }
        Ok((positions, triangles))
    }
}

/// The root-mean-square distance, from points spread evenly by area.
fn mean_distance(from: &Surface, to: &Surface) -> f64 {
    let triangles = || (0..from.len()).map(|index| from.triangle(index));
    let spacing = triangles().map(area).sum::<f64>() / MEAN_SAMPLES as f64;
    let (mut points, mut passed) = (Vec::new(), spacing / 2.0);
    for [a, b, c] in triangles() {
        passed += area([a, b, c]);
        while passed > spacing * (points.len() + 1) as f64 {
            // The R2 sequence (Roberts 2018), folded into the triangle.
            let [u, v] = [0.754_877_666, 0.569_840_291].map(|k| (k * points.len() as f64).fract());
            let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
            points.push(a + (b - a) * u + (c - a) * v);
        }
    }
    let squares = points.par_iter().map_init(|| 0, |hint, &p| to.distance(p, 0.0, hint).powi(2));
    (squares.collect::<Vec<_>>().iter().sum::<f64>() / points.len().max(1) as f64).sqrt()
}
