//! A quick BC7 encoder for opaque blocks: mode 6, and mode 1 where one line of colours is too few.
//!
//! The arithmetic is lane by lane or summed in a fixed order, so every machine writes the same bits.

use glam::{Vec3, Vec4};

/// Below this squared error, about 48 dB, a second line is not worth its search.
const GOOD_ENOUGH: f32 = 48.0;

/// The format's two-subset partitions: a bit for each texel of the second subset.
const PARTITIONS: [u16; 64] = [
    0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80, 0xc800, 0xffec, 0xfe80, 0xe800,
    0xffe8, 0xff00, 0xfff0, 0xf000, 0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce,
    0x088c, 0x3110, 0x6666, 0x366c, 0x17e8, 0x0ff0, 0x718e, 0x399c, 0xaaaa, 0xf0f0, 0x5a5a, 0x33cc,
    0x3c3c, 0x55aa, 0x9696, 0xa55a, 0x73ce, 0x13c8, 0x324c, 0x3bdc, 0x6996, 0xc33c, 0x9966, 0x0660,
    0x0272, 0x04e4, 0x4e40, 0x2720, 0xc936, 0x936c, 0x39c6, 0x639c, 0x9336, 0x9cc6, 0x817e, 0xe718,
    0xccf0, 0x0fcc, 0x7744, 0xee22,
];

/// The texel of each second subset whose index is stored without its top bit.
const ANCHORS: [usize; 64] = [
    15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 2, 8, 2, 2, 8, 8, 15, 2, 8,
    2, 2, 8, 8, 2, 2, 15, 15, 6, 8, 2, 8, 15, 15, 2, 8, 2, 2, 2, 15, 15, 6, 6, 2, 6, 8, 15, 15, 2,
    2, 15, 15, 15, 15, 15, 2, 2, 15,
];

/// One value for each texel, a row to a vector.
type Lanes = [Vec4; 4];

#[inline(always)]
fn lanes(row: impl Fn(usize) -> Vec4) -> Lanes {
    [row(0), row(1), row(2), row(3)]
}

#[inline(always)]
fn sum(row: impl Fn(usize) -> Vec4) -> f32 {
    let columns = (row(0) + row(1)) + (row(2) + row(3));
    (columns.x + columns.y) + (columns.z + columns.w)
}

/// Adding 1.5 × 2²³ leaves no bits for a fraction.
#[inline(always)]
fn round(values: Vec4) -> Vec4 {
    (values + 12_582_912.0) - 12_582_912.0
}

/// Red, green and blue.
struct Block([Lanes; 3]);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Mode 6: ends of 7 bits and a parity bit each, and 16 steps.
    OneLine,
    /// Mode 1: ends of 6 bits and a shared parity bit, and 8 steps.
    TwoLines,
}

impl Mode {
    fn last_index(self) -> f32 {
        if self == Self::OneLine { 15.0 } else { 7.0 }
    }

    /// The 8-bit colour nearest to `color` that an end with this parity can hold.
    fn snap(self, color: Vec3, parity: f32) -> Vec3 {
        let color = color.extend(0.0);
        let code = |value: Vec4, top: f32| {
            round((value - parity) * 0.5).clamp(Vec4::ZERO, Vec4::splat(top)) * 2.0 + parity
        };
        if self == Self::OneLine {
            return code(color, 127.0).truncate();
        }
        let seven_bits = code(color * (127.0 / 255.0), 63.0);
        let repeated = Vec4::select(seven_bits.cmpge(Vec4::splat(64.0)), Vec4::ONE, Vec4::ZERO);
        (seven_bits * 2.0 + repeated).truncate()
    }

    fn snap_ends(self, ends: [Vec3; 2]) -> [Vec3; 2] {
        let even = [self.snap(ends[0], 0.0), self.snap(ends[1], 0.0)];
        let odd = [self.snap(ends[0], 1.0), self.snap(ends[1], 1.0)];
        let gain = |e: usize| even[e].distance_squared(ends[e]) - odd[e].distance_squared(ends[e]);
        let gains = if self == Self::OneLine { [gain(0), gain(1)] } else { [gain(0) + gain(1); 2] };
        [0, 1].map(|end| if gains[end] > 0.0 { odd[end] } else { even[end] })
    }
}

/// Two end colours, and the step between them that each texel takes.
struct Line {
    ends: [Vec3; 2],
    indices: Lanes,
    error: f32,
}

impl Line {
    /// The ends and indices, reversed if the anchor's index has its top bit set.
    fn anchored(&self, mode: Mode, anchor: usize) -> ([[u32; 3]; 2], [u32; 16]) {
        let last = mode.last_index() as u32;
        let indices: [u32; 16] = std::array::from_fn(|at| self.indices[at / 4][at % 4] as u32);
        let [low, high] = self.ends.map(|end| end.as_uvec3().to_array());
        if indices[anchor] > last / 2 {
            return ([high, low], indices.map(|index| last - index));
        }
        ([low, high], indices)
    }
}

impl Block {
    /// How far each texel lies from `origin` along `direction`.
    #[inline(always)]
    fn project(&self, origin: Vec3, direction: Vec3) -> Lanes {
        let ([r, g, b], start) = (&self.0, origin.dot(direction));
        lanes(|y| r[y] * direction.x + g[y] * direction.y + b[y] * direction.z - start)
    }

    #[inline(always)]
    fn weighted_sum(&self, weights: &Lanes) -> Vec3 {
        let channel = |values: &Lanes| sum(|y| values[y] * weights[y]);
        Vec3::new(channel(&self.0[0]), channel(&self.0[1]), channel(&self.0[2]))
    }

    /// The mean of the texels whose `member` is 1, and the columns of their covariance.
    fn spread(&self, member: &Lanes) -> (Vec3, [Vec3; 3]) {
        let mean = self.weighted_sum(member) / sum(|y| member[y]);
        let offsets = |channel: usize| lanes(|y| (self.0[channel][y] - mean[channel]) * member[y]);
        let centred = Self([offsets(0), offsets(1), offsets(2)]);
        let column = |channel: usize| centred.weighted_sum(&centred.0[channel]);
        (mean, [column(0), column(1), column(2)])
    }

    fn place(&self, member: &Lanes, mode: Mode, ends: [Vec3; 2]) -> Line {
        let ends = mode.snap_ends(ends);
        let (span, last) = (ends[1] - ends[0], mode.last_index());
        let along = self.project(ends[0], span * (last / span.length_squared().max(1.0)));
        let indices = lanes(|y| round(along[y].clamp(Vec4::ZERO, Vec4::splat(last))));
        let weights = lanes(|y| round(indices[y] * (64.0 / last)) * (1.0 / 64.0));
        let error = sum(|y| {
            let miss = |c: usize| weights[y] * span[c] + ends[0][c] - self.0[c][y];
            (miss(0) * miss(0) + miss(1) * miss(1) + miss(2) * miss(2)) * member[y]
        });
        Line { ends, indices, error }
    }

    /// Spans the members along their principal axis, then moves the ends by least squares.
    fn fit(&self, member: &Lanes, mode: Mode) -> Line {
        let (mean, covariance) = self.spread(member);
        let axis = principal_axis(covariance);
        let along = self.project(mean, axis);
        let [a, b, c, d] = lanes(|y| along[y] * member[y]);
        let reach = [a.min(b).min(c.min(d)).min_element(), a.max(b).max(c.max(d)).max_element()];
        let first = self.place(member, mode, [mean + axis * reach[0], mean + axis * reach[1]]);

        let high = lanes(|y| first.indices[y] * member[y] / mode.last_index());
        let low = lanes(|y| member[y] - high[y]);
        let (low_low, high_high) = (sum(|y| low[y] * low[y]), sum(|y| high[y] * high[y]));
        let low_high = sum(|y| low[y] * high[y]);
        let determinant = low_low * high_high - low_high * low_high;
        if determinant < 1e-3 {
            return first;
        }
        let (toward_low, toward_high) = (self.weighted_sum(&low), self.weighted_sum(&high));
        let ends = [
            (toward_low * high_high - toward_high * low_high) / determinant,
            (toward_high * low_low - toward_low * low_high) / determinant,
        ];
        let second = self.place(member, mode, ends);
        if second.error < first.error { second } else { first }
    }

    /// The partitions nearest to a split along the colours' widest axis, and along their second.
    fn likely_partitions(&self) -> [usize; 2] {
        let (mean, covariance) = self.spread(&[Vec4::ONE; 4]);
        let widest = principal_axis(covariance);
        let second = principal_axis(covariance.map(|column| column - widest * column.dot(widest)));
        [widest, second].map(|axis| {
            let along = self.project(mean, axis);
            let split =
                (0..4).fold(0, |bits, y| bits | along[y].cmpgt(Vec4::ZERO).bitmask() << (4 * y));
            let mut nearest = u16::MAX;
            for (partition, bits) in (0..).zip(PARTITIONS) {
                let differing = (bits ^ split as u16).count_ones() as u16;
                nearest = nearest.min(differing.min(16 - differing) << 6 | partition);
            }
            usize::from(nearest & 63)
        })
    }

    fn fit_partition(&self, partition: usize) -> [Line; 2] {
        let bit = |at: usize| f32::from(PARTITIONS[partition] >> at & 1);
        let second =
            lanes(|y| Vec4::new(bit(4 * y), bit(4 * y + 1), bit(4 * y + 2), bit(4 * y + 3)));
        [self.fit(&lanes(|y| 1.0 - second[y]), Mode::TwoLines), self.fit(&second, Mode::TwoLines)]
    }
}

/// Power iteration from the longest column; zero for a block of one colour.
fn principal_axis([x, y, z]: [Vec3; 3]) -> Vec3 {
    let longer = |a: Vec3, b: Vec3| if a.length_squared() >= b.length_squared() { a } else { b };
    let mut axis = longer(longer(x, y), z).normalize_or_zero();
    for _ in 0..2 {
        axis = x * axis.x + y * axis.y + z * axis.z;
    }
    axis.normalize_or_zero()
}

#[derive(Default)]
struct Bits {
    value: u128,
    length: u32,
}

impl Bits {
    fn push(&mut self, field: u32, width: u32) {
        self.value |= u128::from(field) << self.length;
        self.length += width;
    }
}

fn pack_one_line(line: &Line) -> [u8; 16] {
    let (ends, indices) = line.anchored(Mode::OneLine, 0);
    let mut bits = Bits::default();
    bits.push(1 << 6, 7);
    for channel in 0..3 {
        ends.iter().for_each(|end| bits.push(end[channel] >> 1, 7));
    }
    bits.push(0x3fff, 14);
    ends.iter().for_each(|end| bits.push(end[0] & 1, 1));
    for (at, index) in indices.into_iter().enumerate() {
        bits.push(index, if at == 0 { 3 } else { 4 });
    }
    bits.value.to_le_bytes()
}

fn pack_two_lines(partition: usize, lines: &[Line; 2]) -> [u8; 16] {
    let anchors = [0, ANCHORS[partition]];
    let subsets = [0, 1].map(|subset| lines[subset].anchored(Mode::TwoLines, anchors[subset]));
    let mut bits = Bits::default();
    bits.push(1 << 1, 2);
    bits.push(partition as u32, 6);
    for channel in 0..3 {
        subsets.iter().flat_map(|subset| &subset.0).for_each(|end| bits.push(end[channel] >> 2, 6));
    }
    subsets.iter().for_each(|(ends, _)| bits.push(ends[0][0] >> 1 & 1, 1));
    for at in 0..16 {
        let (_, indices) = &subsets[usize::from(PARTITIONS[partition] >> at & 1)];
        bits.push(indices[at], if anchors.contains(&at) { 2 } else { 3 });
    }
    bits.value.to_le_bytes()
}

fn load(texels: &[[u8; 4]; 16]) -> Block {
    let channel = |channel: usize| {
        let value = |at: usize| f32::from(texels[at][channel]);
        lanes(|y| Vec4::new(value(4 * y), value(4 * y + 1), value(4 * y + 2), value(4 * y + 3)))
    };
    Block([channel(0), channel(1), channel(2)])
}

/// Alpha is ignored, and decodes as 254 or 255.
pub fn encode(texels: &[[u8; 4]; 16]) -> [u8; 16] {
    let block = load(texels);
    let line = block.fit(&[Vec4::ONE; 4], Mode::OneLine);
    let mut best = None;
    let mut least_error = line.error;
    if least_error > GOOD_ENOUGH {
        for partition in block.likely_partitions() {
            let lines = block.fit_partition(partition);
            let error = lines[0].error + lines[1].error;
            if error < least_error {
                (best, least_error) = (Some((partition, lines)), error);
            }
        }
    }
    match best {
        Some((partition, lines)) => pack_two_lines(partition, &lines),
        None => pack_one_line(&line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_ramps_in_any_partition_decode_within_a_few_steps() {
        for (partition, bits) in PARTITIONS.into_iter().enumerate() {
            let texels: [[u8; 4]; 16] = std::array::from_fn(|at| {
                let ramp = ((at * 7 + partition) % 16) as u8 * 3;
                if bits >> at & 1 == 0 {
                    [200 + ramp, 20, 30, 255]
                } else {
                    [10, 90 + ramp, 220, 255]
                }
            });
            let mut decoded = [0; 64];
            bcdec_rs::bc7(&encode(&texels), &mut decoded, 16);
            let worst =
                decoded.iter().zip(texels.as_flattened()).map(|(a, b)| a.abs_diff(*b)).max();
            assert!(worst <= Some(6), "partition {partition} is off by {worst:?}");
        }
    }
}
