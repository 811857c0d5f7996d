//! Error against triangles, on logarithmic axes, as SVG.

use indicatif::HumanCount;
use std::fmt::{Display, Formatter, Result};
use vgeo_format::cut::CurvePoint;

const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 220.0;
/// The edges of the area inside the axes.
const LEFT: f64 = 58.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 36.0;
const MAX_TICKS: usize = 7;

pub struct Plot<'a> {
    curve: &'a [CurvePoint],
    x: Axis,
    y: Axis,
}

impl<'a> Plot<'a> {
    pub fn of(curve: &'a [CurvePoint]) -> Self {
        let x = Axis::around(curve.iter().map(|point| point.triangles as f64), [LEFT, RIGHT]);
        let y = Axis::around(curve.iter().map(|point| point.error), [BOTTOM, TOP]);
        Self { curve, x, y }
    }

    fn place(&self, point: &CurvePoint) -> (f64, f64) {
        (self.x.place((point.triangles as f64).log10()), self.y.place(point.error.log10()))
    }
}

impl Display for Plot<'_> {
    fn fmt(&self, svg: &mut Formatter) -> Result {
        write!(
            svg,
            "<svg viewBox='0 0 {WIDTH} {HEIGHT}' role=img aria-label='Error against triangles'>"
        )?;
        for (power, x) in self.x.ticks() {
            write!(svg, "<path d='M{x:.1} {TOP}V{BOTTOM}'/>")?;
            write!(svg, "<text x={x:.1} y={}>{}</text>", BOTTOM + 14.0, power_of_ten(power))?;
        }
        for (power, y) in self.y.ticks() {
            write!(svg, "<path d='M{LEFT} {y:.1}H{RIGHT}'/>")?;
            write!(
                svg,
                "<text class=end x={} y={:.1}>{}</text>",
                LEFT - 5.0,
                y + 4.0,
                power_of_ten(power)
            )?;
        }
        write!(svg, "<text x={} y={}>triangles</text>", (LEFT + RIGHT) / 2.0, HEIGHT - 4.0)?;
        write!(
            svg,
            "<text transform='translate(10 {}) rotate(-90)'>error</text>",
            (TOP + BOTTOM) / 2.0
        )?;

        svg.write_str("<polyline points='")?;
        for (x, y) in self.curve.iter().map(|point| self.place(point)) {
            write!(svg, "{x:.1},{y:.1} ")?;
        }
        svg.write_str("'/>")?;
        for point in self.curve {
            let (x, y) = self.place(point);
            let class = if point.aggregate { " class=aggregate" } else { "" };
            write!(svg, "<circle{class} cx={x:.1} cy={y:.1} r=2.5>")?;
            let (triangles, error) = (HumanCount(point.triangles), point.error);
            write!(svg, "<title>{triangles} triangles, error {error:.2e}</title></circle>")?;
        }
        svg.write_str("</svg>")
    }
}

/// Spans whole powers of ten.
struct Axis {
    powers: [i32; 2],
    ends: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let powers = values.map(f64::log10).filter(|power| power.is_finite());
        let low = powers.clone().reduce(f64::min).unwrap_or(0.0).floor() as i32;
        let high = powers.reduce(f64::max).unwrap_or(0.0).ceil() as i32;
        Self { powers: [low, high.max(low + 1)], ends }
    }

    /// An error of zero lies on the axis's low end.
    fn place(&self, power: f64) -> f64 {
        let [low, high] = self.powers.map(f64::from);
        let part = ((power - low) / (high - low)).clamp(0.0, 1.0);
        self.ends[0] + part * (self.ends[1] - self.ends[0])
    }

    fn ticks(&self) -> impl Iterator<Item = (i32, f64)> {
        let powers = self.powers[0]..=self.powers[1];
        let step = powers.clone().count().div_ceil(MAX_TICKS);
        powers.step_by(step).map(|power| (power, self.place(power.into())))
    }
}

fn power_of_ten(power: i32) -> String {
    match power {
        -3..0 => format!("0.{}1", "0".repeat((-1 - power) as usize)),
        0..12 => {
            format!("{}{}", 10u32.pow(power as u32 % 3), ["", "k", "M", "G"][power as usize / 3])
        }
        _ => format!("1e{power}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_lies_on_the_tick_that_names_it() {
        let axis = Axis::around([0.0, 0.02, 3000.0].into_iter(), [0.0, 60.0]);
        let labels: Vec<_> = axis.ticks().map(|(power, _)| power_of_ten(power)).collect();
        assert_eq!(labels, ["0.01", "0.1", "1", "10", "100", "1k", "10k"]);
        assert_eq!([0.0, 10.0, 1e4].map(|value: f64| axis.place(value.log10())), [0.0, 30.0, 60.0]);
    }
}
