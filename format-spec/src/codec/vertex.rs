//! A vertex as channels, and back as the words that the GPU reads.

use super::channel::Lanes;
use crate::ClusterRecord;
use crate::frame::{TANGENT_SHIFT, ZERO};

/// In the order of their streams.
pub const POSITION: usize = 0;
pub const NORMAL: usize = 1;
pub const TANGENT: usize = 2;
pub const COLOR: usize = 3;
pub const ALPHA: usize = 4;
/// The first of two.
pub const UV: usize = 5;
/// In a page with [rulers](super::ruler), this is predicted in place of the position.
pub const CELL: usize = 7;
pub const CHANNELS: usize = 8;
/// How many each channel has.
pub const FIELDS: [usize; CHANNELS] = [3, 2, 2, 3, 1, 2, 2, 3];

/// The channels after the normal that a cluster with these flags has.
pub fn optional(flags: u32) -> impl Iterator<Item = usize> {
    use ClusterRecord as R;
    let needs = [R::HAS_TANGENT, R::HAS_COLOR, R::HAS_COLOR, R::HAS_UV0, R::HAS_UV1];
    (TANGENT..).zip(needs).filter(move |(_, need)| flags & need != 0).map(|(channel, _)| channel)
}

/// The ends of the range move out by one, which makes them as round as the axes between them.
pub fn split_normal(word: u32) -> Lanes {
    let [x, y] = [word & 2047, word >> 11].map(|code| code as i32 - ZERO).map(|it| it + it / ZERO);
    [x, y, 0, 0]
}

#[inline(always)]
pub fn join_normal([x, y, ..]: Lanes) -> u32 {
    let [x, y] =
        [x, y].map(|it| ((it as i16).clamp(-ZERO as i16, ZERO as i16) + ZERO as i16) as u32);
    x | y << 11
}

pub fn split_tangent(bits: u32) -> Lanes {
    [bits as i32 & 511, bits as i32 >> 9, 0, 0]
}

/// In its place in a frame word.
pub fn join_tangent([angle, sign, ..]: Lanes) -> u32 {
    ((angle & 511 | sign << 9) as u32) << TANGENT_SHIFT
}

/// Red and blue are taken from green, which they mostly follow.
pub fn split_color(color: [u8; 4]) -> (Lanes, Lanes) {
    let [red, green, blue, alpha] = color.map(i32::from);
    ([red - green, green, blue - green, 0], [alpha, 0, 0, 0])
}

pub fn join_color([red, green, blue, _]: Lanes, [alpha, ..]: Lanes) -> u32 {
    let bytes = [red.wrapping_add(green), green, blue.wrapping_add(green), alpha];
    u32::from_le_bytes(bytes.map(|byte| byte as u8))
}
