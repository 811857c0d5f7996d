//! What a frame's requests come to, and how much the picture must blur for them to fit.

use crate::stream::tiles::keys::{TextureKeys, TileKey};
use crate::stream::tiles::room::strips_of;
use foldhash::HashMap;
use vgeo_format::TileId;
use vgeo_shaders::wgsl::texture::requests::{NEED_BITS, STEPS_PER_MIP};

/// A tile that a view would sample if nothing were blurred.
#[derive(Clone, Copy, Debug)]
pub struct Want {
    pub texture: TextureKeys,
    pub tile: TileId,
    /// The blur at which no pixel samples it any more.
    pub need: u32,
}

/// The requested tiles and all that lie over them, roots aside.
#[derive(Default)]
pub struct Demand {
    pub wants: HashMap<TileKey, Want>,
    /// The strips that the tiles of each need take.
    strips_by_need: Vec<u32>,
}

impl Demand {
    /// A request that names no tile is passed over: its texture has been closed since.
    pub fn new(requests: &[u32], texture_of: impl Fn(TileKey) -> Option<TextureKeys>) -> Self {
        let mut wants = HashMap::<TileKey, Want>::default();
        wants.reserve(2 * requests.len());
        for request in requests {
            let (key, mut need) = (TileKey(request >> NEED_BITS), request % (1 << NEED_BITS));
            let Some(texture) = texture_of(key) else { continue };
            let Some(mut tile) = texture.tile(key) else { continue };
            while tile != texture.shape.root() {
                let want =
                    wants.entry(texture.key(tile)).or_insert(Want { texture, tile, need: 0 });
                if want.need >= need {
                    break;
                }
                want.need = need;
                (tile, need) = (tile.parent(), need + STEPS_PER_MIP);
            }
        }
        let most = wants.values().map(|want| want.need as usize).max().unwrap_or(0);
        let mut strips_by_need = vec![0; most + 1];
        for want in wants.values() {
            strips_by_need[want.need as usize] += strips_of(want.texture.shape, want.tile);
        }
        Self { wants, strips_by_need }
    }

    /// What the tiles take that are sampled at a blur.
    pub fn strips_at(&self, blur: u32) -> u32 {
        self.strips_by_need.iter().skip(blur as usize + 1).sum()
    }

    /// The least blur whose tiles take at most `strips`.
    pub fn least_blur_within(&self, strips: u32) -> u32 {
        let blurs = 0..self.strips_by_need.len() as u32;
        blurs.into_iter().find(|&blur| self.strips_at(blur) <= strips).unwrap_or(0)
    }
}
