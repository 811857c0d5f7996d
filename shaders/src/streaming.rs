//! The resident tables, the page pool, and the feedback that asks for pages.

/// The tables of every open asset, at binding 0.
pub const TABLES: &str = include_str!("../wgsl/tables.wgsl");
/// `pool_quad` and `pool_word` over a storage buffer at binding 1.
pub const POOL_BUFFER: &str = include_str!("../wgsl/pool_buffer.wgsl");
/// `pool_quad` and `pool_word` over a texture array at binding 1.
pub const POOL_TEXTURE: &str = include_str!("../wgsl/pool_texture.wgsl");
/// `report_page`, at binding 2. Needs [`TABLES`].
pub const FEEDBACK: &str = include_str!("../wgsl/feedback.wgsl");
const FEEDBACK_GATHER: &str = include_str!("../wgsl/feedback_gather.wgsl");

/// The workgroups that [`gather`] must be dispatched with.
pub const GATHER_GROUPS: u32 = 15;
/// An urgency is the bits of an `f32`, shifted right by this.
pub const URGENCY_SHIFT: u32 = 19;

/// The kind of resource that holds the page pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolKind {
    /// One storage buffer, no larger than the device can bind.
    Buffer,
    /// An `Rgba32Uint` texture array, which reaches 1 GiB under default limits.
    Texture,
}

impl PoolKind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Buffer, Self::Texture];

    /// The module that reads this kind of pool.
    pub fn source(self) -> &'static str {
        match self {
            Self::Buffer => POOL_BUFFER,
            Self::Texture => POOL_TEXTURE,
        }
    }
}

/// The pass that turns a frame's feedback into a report, with the entry point `gather`.
pub fn gather() -> String {
    [TABLES, FEEDBACK, FEEDBACK_GATHER].concat()
}

/// The name and whole source of every shader of this module.
pub fn variants() -> Vec<(String, String)> {
    vec![("feedback gather".into(), gather())]
}
