//! Which vector instructions the builder uses. The bytes must not depend on it.

use fearless_simd::Level;

/// The widest that the processor has.
#[inline]
pub(super) fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = tests::FORCED.get() {
        return level;
    }
    Level::new()
}

/// Compiles `work` for AVX2 too, whose broadcasts and three operands save a third of the instructions.
#[inline(always)]
pub(super) fn with_wide_instructions<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = level().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mesh, Scene, Settings, cook_to_vec};
    use std::cell::Cell;

    thread_local! {
        pub static FORCED: Cell<Option<Level>> = const { Cell::new(None) };
    }

    #[test]
    fn the_width_of_vectors_does_not_show_in_the_bytes() {
        let generated = [
            vgeo_testdata::sculpt(6_000, 1),
            vgeo_testdata::machine_part(3_000, 1),
            vgeo_testdata::pine(4_000, 1).mesh,
        ];
        let meshes = generated.map(|vgeo_testdata::Mesh { positions, triangles, .. }| Mesh {
            positions,
            triangles,
            ..Mesh::default()
        });
        let scene = Scene { meshes: meshes.into(), ..Scene::default() };
        let cook_with = |level: Level| {
            let pool =
                rayon::ThreadPoolBuilder::new().start_handler(move |_| FORCED.set(Some(level)));
            let cook = || cook_to_vec(scene.clone(), &Settings::default(), &()).unwrap();
            pool.num_threads(1).build().unwrap().install(cook)
        };
        let mut wider = vec![Level::new()];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            wider.extend(Level::new().as_sse4_2().map(Level::Sse4_2));
            wider.extend(Level::new().as_avx512().and(Level::new().as_avx2()).map(Level::Avx2));
        }
        let narrowest = cook_with(Level::baseline());
        for level in wider.drain(..) {
            assert!(cook_with(level) == narrowest, "{level:?}");
        }
    }
}
