//! Bevy's render layers, which may have any number, as the 32 bits of vgeo's masks.

use bevy::camera::visibility::{Layer, RenderLayers};
use bevy::prelude::*;

const BITS: usize = u32::BITS as usize;

/// The layers that entities have been on, in the order in which they got their bits.
#[derive(Default)]
pub(crate) struct Layers(Vec<Layer>);

impl Layers {
    pub fn of_entity(&mut self, layers: Option<&RenderLayers>) -> u32 {
        for layer in layers.unwrap_or_default().iter() {
            if !self.0.contains(&layer) {
                self.0.push(layer);
            }
        }
        if self.0.len() > BITS {
            warn_once!("models are on more than {BITS} render layers: the last of them act as one");
        }
        self.of_view(layers)
    }

    pub fn of_view(&self, layers: Option<&RenderLayers>) -> u32 {
        let bit = |layer| self.0.iter().position(|&known| known == layer);
        let bits = layers.unwrap_or_default().iter().filter_map(bit);
        bits.fold(0, |mask, bit| mask | 1 << bit.min(BITS - 1))
    }
}
