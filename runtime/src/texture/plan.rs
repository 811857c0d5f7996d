//! Shares a budget of tiles among textures.

use super::tiling::stage_tiles;

/// How many stages each texture may hold, given how many it has.
///
/// Every texture gets a stage before any gets a finer one, so a full budget costs only the largest
/// textures their finest mips. Stage 0 is granted whatever the budget.
pub fn grant_stages(available: &[usize], budget_tiles: u32) -> Vec<usize> {
    let mut granted: Vec<_> = available.iter().map(|&stages| stages.min(1)).collect();
    let mut left = budget_tiles.saturating_sub(granted.iter().sum::<usize>() as u32);
    for stage in 1..available.iter().copied().max().unwrap_or(0) {
        for (grant, _) in granted.iter_mut().zip(available).filter(|(_, has)| **has > stage) {
            let Some(rest) = left.checked_sub(stage_tiles(stage)) else { return granted };
            left = rest;
            *grant += 1;
        }
    }
    granted
}

/// The tiles that a texture's first `stages` stages take.
pub fn tiles_of(stages: usize) -> u32 {
    (0..stages).map(stage_tiles).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn grants_fill_the_budget_evenly(
            available in prop::collection::vec(1..=9usize, 1..40),
            budget in 0..40_000u32,
        ) {
            let granted = grant_stages(&available, budget);
            let used: u32 = granted.iter().map(|&stages| tiles_of(stages)).sum();
            prop_assert!(used <= budget.max(available.len() as u32));
            let finest = *granted.iter().max().unwrap();
            for (&grant, &has) in granted.iter().zip(&available) {
                prop_assert!((1..=has).contains(&grant));
                if grant < has {
                    prop_assert!(grant + 1 >= finest);
                    prop_assert!(used + stage_tiles(grant) > budget);
                }
            }
        }
    }
}
