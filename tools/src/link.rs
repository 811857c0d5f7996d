//! A view as one line of text, for the end of a URL or for a file.

use crate::{Cut, Light, Look, Point, Pose, Section, Setup};
use glam::DVec3;
use std::fmt;
use std::str::FromStr;

/// Past this, squares of coordinates would leave a single float's range.
const LARGEST: f64 = 1e18;

/// A saved view, such as `eye=0,1,4&target=0,1,0&fov=60&look=clay`.
///
/// It is parsed from that, or from any URL that has it after its `#`. All but `eye` and `target`
/// may be left out, and other keys are passed over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The camera.
    pub pose: Pose,
    /// The tools' settings.
    pub setup: Setup,
}

/// Why a text is not a [`Link`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// It has no camera.
    #[error("a view needs an `eye` and a `target` that differ")]
    NoCamera,
    /// A known key has a value that it cannot take.
    #[error("the view's `{key}` is cut short or out of range")]
    Value {
        /// The key.
        key: String,
    },
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pose, setup } = self;
        let list = |DVec3 { x, y, z }| format!("{x},{y},{z}");
        write!(f, "eye={}&target={}&fov={}", list(pose.eye), list(pose.target), pose.fov)?;
        write!(f, "&orthographic={}&look={}", u8::from(setup.orthographic), setup.look.name())?;
        let Light { azimuth, elevation } = setup.light;
        write!(f, "&light={azimuth},{elevation}&shadows={}", u8::from(setup.shadows))?;
        for (cut, section) in Cut::ALL.iter().zip(setup.sections) {
            let Some(Section { normal, offset }) = section else { continue };
            write!(f, "&cut-{}={},{offset}", cut.name(), list(normal))?;
        }
        for (key, point) in ["from", "to"].iter().zip(setup.points) {
            let Some(Point { position, error }) = point else { continue };
            write!(f, "&{key}={},{error}", list(position))?;
        }
        Ok(())
    }
}

impl FromStr for Link {
    type Err = LinkError;

    fn from_str(text: &str) -> Result<Self, LinkError> {
        let text = text.rsplit('#').next().unwrap_or(text).trim_start_matches('\u{feff}').trim();
        let pose = Pose { eye: DVec3::NAN, target: DVec3::NAN, fov: Pose::DEFAULT_FOV };
        let mut link = Self { pose, setup: Setup::default() };
        for (key, value) in form_urlencoded::parse(text.as_bytes()) {
            link.set(&key, &value).ok_or_else(|| LinkError::Value { key: key.into() })?;
        }
        (link.pose.distance() > 0.0).then_some(link).ok_or(LinkError::NoCamera)
    }
}

impl Link {
    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let Self { pose, setup } = self;
        let flag = || ["0", "1"].iter().position(|it| *it == value).map(|it| it == 1);
        let vector_and_number = || numbers(value).map(|[x, y, z, w]| (DVec3::new(x, y, z), w));
        match key {
            "eye" => pose.eye = numbers::<3>(value)?.into(),
            "target" => pose.target = numbers::<3>(value)?.into(),
            "fov" => [pose.fov] = numbers(value).filter(|[fov]| (1e-3..180.0).contains(fov))?,
            "orthographic" => setup.orthographic = flag()?,
            "shadows" => setup.shadows = flag()?,
            "look" => setup.look = Look::ALL.into_iter().find(|look| look.name() == value)?,
            "light" => [setup.light.azimuth, setup.light.elevation] = numbers(value)?,
            "from" | "to" => {
                let (position, error) = vector_and_number().filter(|it| it.1 >= 0.0)?;
                setup.points[usize::from(key == "to")] = Some(Point { position, error });
            }
            _ => {
                let is_named = |cut: &Cut| key.strip_prefix("cut-") == Some(cut.name());
                if let Some(cut) = Cut::ALL.into_iter().find(is_named) {
                    let (normal, offset) = vector_and_number().filter(|it| it.0.is_normalized())?;
                    setup.sections[cut as usize] = Some(Section { normal, offset });
                }
            }
        }
        Some(())
    }
}

fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    let number = |text: &str| text.trim().parse().ok().filter(|it: &f64| it.abs() < LARGEST);
    text.split(',').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn vector() -> impl Strategy<Value = DVec3> {
        prop::array::uniform3(-1e7..1e7).prop_map(DVec3::from)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_link_restores_every_bit(
            (eye, target, fov) in (vector(), vector(), 1.0..170.0),
            (orthographic, shadows, look) in (any::<bool>(), any::<bool>(), 0..3usize),
            (azimuth, elevation) in (-180.0..180.0, 0.0..90.0),
            sections in prop::array::uniform4(prop::option::of((vector(), -1e7..1e7))),
            points in prop::array::uniform2(prop::option::of((vector(), 0.0..1e-3))),
        ) {
            let section = |(normal, offset): (DVec3, _)| Section { normal: normal.normalize(), offset };
            let setup = Setup {
                orthographic,
                look: Look::ALL[look],
                light: Light { azimuth, elevation },
                shadows,
                sections: sections.map(|it| it.map(section)),
                points: points.map(|it| it.map(|(position, error)| Point { position, error })),
            };
            let link = Link { pose: Pose { eye, target, fov }, setup };
            prop_assert_eq!(link.to_string().parse(), Ok(link));
        }
    }

    #[test]
    fn a_view_is_read_as_mail_programs_and_editors_pass_it_on() {
        let plain: Link = "eye=0,1,4&target=0,1,0".parse().unwrap();
        for text in [
            "https://example.com/a?b=c#eye=0%2C1%2C4&target=0,1,0&other=7",
            "\u{feff}eye=0, 1, 4&target=0,1,0\r\n",
        ] {
            assert_eq!(text.parse(), Ok(plain));
        }
    }

    #[test]
    fn a_damaged_view_is_refused_with_its_key() {
        for text in ["", "eye=1,2,3", "eye=1,2,3&target=1,2,3"] {
            assert_eq!(text.parse::<Link>(), Err(LinkError::NoCamera));
        }
        for pair in
            ["eye=1,2", "eye=NaN,0,0", "fov=180", "look=wax", "cut-x=0,0,0,1", "to=1,1,1,-1"]
        {
            let key = pair.split('=').next().unwrap().into();
            let text = format!("eye=0,0,1&target=0,0,0&{pair}");
            assert_eq!(text.parse::<Link>(), Err(LinkError::Value { key }));
        }
    }
}
