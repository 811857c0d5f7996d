//! Box-filtered mips in linear light. Alpha is each texel's weight.

use super::picture::{Picture, Transfer};

/// The next mip, or `None` after 1×1.
pub fn halve(picture: &Picture, transfer: &Transfer) -> Option<Picture> {
    let (width, height) = (picture.width, picture.height);
    let average = |x: usize, y: usize| {
        let (right, below) = ((2 * x + 1).min(width - 1), (2 * y + 1).min(height - 1));
        let quad = [
            picture.at(2 * x, 2 * y),
            picture.at(right, 2 * y),
            picture.at(2 * x, below),
            picture.at(right, below),
        ];
        let alpha: u32 = quad.iter().map(|texel| u32::from(texel[3])).sum();
        let (least_weight, total) = if alpha == 0 { (1, 4) } else { (0, alpha) };
        let channel = |channel: usize| {
            let mut sum = total / 2;
            for texel in &quad {
                sum += transfer.decode(texel[channel]) * (u32::from(texel[3]) + least_weight);
            }
            transfer.encode(sum / total)
        };
        // Rounded up, so that a lone visible texel reaches the coarsest mip.
        [channel(0), channel(1), channel(2), alpha.div_ceil(4) as u8]
    };
    (width * height > 1).then(|| Picture::from_fn(width.div_ceil(2), height.div_ceil(2), average))
}

/// Gives each texel of no weight the colour of visible ones near it, so that filtering draws no
/// fringe around a cutout: the pull-push of Gortler et al. 1996, "The Lumigraph".
pub fn bleed(picture: &mut Picture, transfer: &Transfer) {
    if picture.texels.iter().all(|texel| texel[3] != 0) {
        return;
    }
    let Some(mut coarser) = halve(picture, transfer) else { return };
    bleed(&mut coarser, transfer);
    picture.for_each(|x, y, texel| {
        if texel[3] == 0 {
            texel[..3].copy_from_slice(&coarser.at(x / 2, y / 2)[..3]);
        }
    });
}
