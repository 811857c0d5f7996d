//! The debug views and their legends.

use super::{Job, Program, Settings, Targets};

/// One colour of a debug view. Values between two entries blend their colours, and a surface is
/// drawn up to 30% darker as it turns from the eye.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LegendEntry {
    /// In sRGB.
    pub color: [u8; 3],
    /// What it stands for.
    pub label: &'static str,
}

const GREY: [u8; 3] = [200, 200, 200];
const BLUE: [u8; 3] = [50, 90, 230];
const CYAN: [u8; 3] = [40, 200, 220];
const GREEN: [u8; 3] = [60, 200, 80];
const YELLOW: [u8; 3] = [245, 220, 50];
const ORANGE: [u8; 3] = [250, 140, 30];
const RED: [u8; 3] = [230, 40, 40];
const PURPLE: [u8; 3] = [190, 60, 220];
const WHITE: [u8; 3] = [255; 3];
const AXES: [[u8; 3]; 3] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];

macro_rules! debug_views {
    ($($variant:ident $name:literal $description:literal [$($color:expr => $label:literal),*])+) => {
        /// A picture of what the renderer is doing. None costs anything until it is used.
        ///
        /// ```
        /// let view: vgeo::shade::DebugView = "triangle-size".parse()?;
        /// assert_eq!(view.legend()[1].label, "1 px");
        /// # Ok::<(), vgeo::shade::UnknownDebugView>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DebugView {
            $(#[doc = $description] $variant,)+
        }

        impl DebugView {
            /// Every view.
            pub const ALL: [Self; 17] = [$(Self::$variant),+];

            /// The name that [`FromStr`](std::str::FromStr) reads.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// What it shows, in a sentence.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)+ }
            }

            /// What its colours mean; empty where they only tell neighbours apart.
            pub fn legend(self) -> &'static [LegendEntry] {
                match self { $(Self::$variant => &[$(LegendEntry { color: $color, label: $label }),*],)+ }
            }
        }
    };
}

// `debug.wesl` numbers them in this order.
debug_views! {
    Triangle "triangle" "A colour for each triangle." []
    Cluster "cluster" "A colour for each cluster." []
    Level "level" "How many simplifications lie between the source and each cluster."
        [BLUE => "0", CYAN => "2", GREEN => "4", YELLOW => "6", ORANGE => "8", RED => "10", PURPLE => "12", WHITE => "14+"]
    Detail "detail" "Each cluster's error, as a share of its mesh's diagonal."
        [GREY => "source", BLUE => "0.001%", CYAN => "0.01%", GREEN => "0.1%", YELLOW => "1%", RED => "10%+"]
    TriangleSize "triangle-size" "The area of each triangle on the screen."
        [RED => "1/4 px", ORANGE => "1 px", YELLOW => "4 px", GREEN => "16 px", CYAN => "64 px", BLUE => "256+ px"]
    Rasterizer "rasterizer" "Which rasterizer drew each cluster."
        [BLUE => "compute", CYAN => "compute, masked", RED => "hardware", YELLOW => "hardware, masked", GREEN => "rays"]
    Overdraw "overdraw" "The fragments that were tested at each pixel."
        [BLUE => "1", CYAN => "2", GREEN => "4", YELLOW => "8", RED => "16", WHITE => "32+"]
    TileOverlap "tile-overlap" "The mean overdraw of each tile of 16×16 pixels."
        [BLUE => "1", CYAN => "2", GREEN => "4", YELLOW => "8", RED => "16", WHITE => "32+"]
    DenseTiles "dense-tiles" "The tiles in which many layers stack."
        [GREY => "plain", RED => "dense", GREEN => "traced"]
    Residency "residency" "The clusters that stand in for finer ones which are not in the pool."
        [GREEN => "as wanted", RED => "waiting"]
    Culling "culling" "The phase of culling that let each cluster through."
        [GREEN => "first", YELLOW => "retested", RED => "overflow"]
    Error "error" "Each cluster's projected error, against the threshold."
        [BLUE => "0", CYAN => "1/2", GREEN => "threshold", YELLOW => "2×", RED => "4×+"]
    Instance "instance" "A colour for each placed mesh." []
    Barycentrics "barycentrics" "The weights of each triangle's corners."
        [AXES[0] => "first", AXES[1] => "second", AXES[2] => "third"]
    Normal "normal" "The world-space normal, with its normal map."
        [[255, 128, 128] => "+X", [128, 255, 128] => "+Y", [128, 128, 255] => "+Z"]
    Material "material" "A colour for each material." []
    Mask "mask" "White where virtual geometry covers the pixel's centre." [WHITE => "covered"]
}

impl DebugView {
    pub(crate) fn program(self) -> Program {
        match self {
            Self::Overdraw | Self::TileOverlap | Self::DenseTiles => Program::Counters,
            _ => Program::Debug,
        }
    }
}

impl std::fmt::Display for DebugView {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(self.name())
    }
}

/// No debug view has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no debug view is named {:?}; there are {}", .0, DebugView::ALL.map(DebugView::name).join(", "))]
pub struct UnknownDebugView(String);

impl std::str::FromStr for DebugView {
    type Err = UnknownDebugView;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|view| view.name() == name)
            .ok_or_else(|| UnknownDebugView(name.into()))
    }
}

impl<'a> Job<'a> {
    pub fn debug(debug: DebugView, targets: &Targets<'a>) -> Self {
        let legend_length = debug.legend().len() as u32;
        let mut settings =
            Settings { debug_view: debug as u32, legend_length, ..targets.settings() };
        for (color, entry) in settings.legend.iter_mut().zip(debug.legend()) {
            color[..3].copy_from_slice(&entry.color.map(|byte| f32::from(byte) / 255.0));
        }
        Self {
            program: debug.program(),
            destination: targets.destination(),
            settings,
            shader: None,
        }
    }
}
