//! Our cuts beside clusterlod's cuts for the same budgets.

use crate::distance::{Shape, Triangle};
use crate::peer::Peer;
use crate::silhouette::Views;
use crate::{Result, flatten, load};
use std::path::{Path, PathBuf};
use vgeo_cook::Settings;
use vgeo_cook::format::Reader;
use vgeo_cook::format::cut::{Cut, Detail, SceneCut, Viewpoint};

const FRACTIONS: [usize; 4] = [4, 16, 64, 256];
const LEAST_BUDGET: u64 = 256;

/// One source, built by both.
struct Contest {
    source: Vec<Triangle>,
    ours: Reader,
    peer: Peer,
}

impl Contest {
    fn new(path: &Path) -> Result<Self> {
        let scene = load(path)?;
        let (positions, triangles) = flatten(&scene);
        let source =
            triangles.iter().map(|t| t.map(|v| positions[v as usize].as_dvec3())).collect();
        let ours = Reader::new(vgeo_cook::cook_to_vec(scene, &Settings::default(), &())?)?;
        println!("{}: {} triangles", path.display(), triangles.len());
        Ok(Self { source, ours, peer: Peer::build(positions, &triangles) })
    }

    /// Our cut within a budget, and the error that it claims.
    fn cut(&self, budget: usize) -> Result<(Vec<Triangle>, f64)> {
        let cut = SceneCut::new(self.ours.tables(), Detail::Triangles(budget as u64));
        let mesh = cut.to_mesh(&self.ours)?;
        Ok((
            mesh.triangles.iter().map(|t| t.map(|v| mesh.positions[v as usize])).collect(),
            cut.error(),
        ))
    }

    /// The least share that a cut uses of any budget.
    fn least_budget_use(&self) -> f64 {
        let size = |detail| SceneCut::new(self.ours.tables(), detail).triangles();
        // The worst budgets are one short of a cut.
        let (mut budget, mut least) = (size(Detail::Full) - 1, 1.0f64);
        while budget >= LEAST_BUDGET {
            let used = size(Detail::Triangles(budget));
            least = least.min(used as f64 / budget as f64);
            budget = if used > budget { 0 } else { used - 1 };
        }
        least
    }

    /// The cut with one pixel of visible error, seen from afar.
    fn print_triangles_per_pixel(&self, views: &Views) {
        let heights = self.source.as_flattened().iter().map(|corner| corner.y);
        let height = heights.clone().fold(f64::MIN, f64::max) - heights.fold(f64::MAX, f64::min);
        let (tables, area) = (self.ours.tables(), views.covered_area(&self.source));
        for pixels_tall in [18.0, 100.0, 1000.0] {
            let pixel = height / pixels_tall;
            let mut triangles = 0;
            for instance in tables.instances() {
                let clip_from_view = glam::Mat4::from_scale(glam::Vec3::splat(2.0 / height as f32));
                let view = Viewpoint::new(
                    instance.world_from_mesh,
                    clip_from_view,
                    pixels_tall as u32,
                    0.0,
                );
                let cut = Cut::for_view(tables, instance.mesh, &view, 1.0, |_| true);
                for page in cut.pages(tables) {
                    let Ok((page, drawn)) = cut.read(&self.ours, page) else { continue };
                    triangles += drawn
                        .iter()
                        .map(|&c| usize::from(page.records()[c].triangle_count))
                        .sum::<usize>();
                }
            }
            let per_pixel = triangles as f64 * pixel * pixel / area;
            println!(
                "  {pixels_tall} pixels tall: {triangles} triangles, {per_pixel:.2} a covered pixel"
            );
        }
    }
}

pub fn compare_distances(paths: &[PathBuf]) -> Result<()> {
    let (mut hausdorff, mut rms, mut claims) = (Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        let contest = Contest::new(path)?;
        let source = Shape::new(contest.source.clone());
        println!(
            "  cut    triangles  (peer)   claimed  Hausdorff  of peer's        RMS  of peer's"
        );
        for fraction in FRACTIONS {
            let budget = contest.source.len() / fraction;
            let ((ours, claimed), theirs) = (contest.cut(budget)?, contest.peer.cut(budget));
            let sizes = [ours.len(), theirs.len()];
            let [ours, theirs] = [ours, theirs].map(|cut| Shape::new(cut).distances(&source));
            let ratios = [ours.hausdorff / theirs.hausdorff, ours.rms / theirs.rms];
            println!(
                "  1/{fraction:<4} {:>9} {:>7} {claimed:>9.2e} {:>10.2e} {:>10.2} {:>10.2e} {:>10.2}",
                sizes[0], sizes[1], ours.hausdorff, ratios[0], ours.rms, ratios[1]
            );
            hausdorff.push(ratios[0]);
            rms.push(ratios[1]);
            claims.push(claimed / ours.hausdorff);
        }
        println!(
            "  every budget from {LEAST_BUDGET} up is {:.0}% used or more",
            100.0 * contest.least_budget_use()
        );
        contest.print_triangles_per_pixel(&Views::around(&contest.source));
    }
    let geometric_mean =
        |ratios: &[f64]| (ratios.iter().map(|r| r.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!(
        "geometric mean over clusterlod's: Hausdorff {:.2}, RMS {:.2}",
        geometric_mean(&hausdorff),
        geometric_mean(&rms)
    );
    claims.sort_by(f64::total_cmp);
    println!(
        "claimed over measured: least {:.2}, median {:.2}, most {:.2}",
        claims[0],
        claims[claims.len() / 2],
        claims[claims.len() - 1]
    );
    Ok(())
}

pub fn compare_coverage(path: &Path) -> Result<()> {
    let contest = Contest::new(path)?;
    let views = Views::around(&contest.source);
    let whole = views.covered_area(&contest.source);
    println!("  cut    triangles  coverage  peer's triangles  coverage");
    for fraction in FRACTIONS {
        let budget = contest.source.len() / fraction;
        let (ours, theirs) = (contest.cut(budget)?.0, contest.peer.cut(budget));
        let [covered, by_peer] = [&ours, &theirs].map(|cut| views.covered_area(cut) / whole);
        println!(
            "  1/{fraction:<4} {:>9} {covered:>9.2} {:>17} {by_peer:>9.2}",
            ours.len(),
            theirs.len()
        );
    }
    contest.print_triangles_per_pixel(&views);
    println!("  {} root pages", contest.ours.tables().root_pages);
    Ok(())
}
