//! A linked shader, and what it asks of a pipeline.

use crate::{Binding, PIECES};

/// A set of the flags that modules test with `@if`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub(crate) u32);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// These, or none.
    pub fn when(self, enabled: bool) -> Self {
        if enabled { self } else { Self::NONE }
    }
}

impl std::ops::BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Features {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A resource that a shader uses. It is in group 0, and its number is `binding as u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// Which resource.
    pub binding: Binding,
    /// How this shader declares it.
    pub kind: SlotKind,
}

/// The type of a resource. All textures are 2D, or arrays of 2D layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum SlotKind {
    Uniform,
    Storage { writable: bool },
    Texture { texel: Texel, array: bool, multisampled: bool },
    StorageTexture { format: &'static str, access: Access, array: bool },
    Sampler,
}

/// What a texture gives when it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Texel {
    /// Floats that are only loaded.
    Float,
    /// Floats that go through a sampler.
    Filtered,
    /// Unsigned integers.
    Uint,
    /// Depth.
    Depth,
}

/// What a shader does with a storage texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// One declaration of a module.
pub(crate) struct Piece {
    pub module: &'static str,
    pub text: &'static str,
    pub slot: Option<Slot>,
}

/// A compute entry point, or a fragment entry point with its module's vertex entry point.
#[derive(Debug)]
pub struct Shader {
    /// The compute or fragment function's name, once linked.
    pub entry_point: &'static str,
    /// Whether it is a compute shader.
    pub is_compute: bool,
    /// The pieces for each subset of the features that make a difference to it.
    pub(crate) variants: &'static [(Features, &'static [u16])],
}

impl Shader {
    /// The features of each of its variants.
    pub fn variants(&self) -> impl Iterator<Item = Features> {
        self.variants.iter().map(|variant| variant.0)
    }

    /// The features that make a difference to it.
    pub fn features(&self) -> Features {
        self.variants().fold(Features::NONE, |all, some| all | some)
    }

    /// Which of [`Self::variants`] serves `features`.
    pub fn variant(&self, features: Features) -> usize {
        let wanted = features & self.features();
        self.variants().position(|variant| variant == wanted).unwrap_or(0)
    }

    /// The first variant that has the same text as this one.
    pub fn first_like(&self, variant: usize) -> usize {
        let pieces = self.variants[variant].1;
        self.variants.iter().position(|other| other.1 == pieces).unwrap_or(variant)
    }

    /// Its whole text, with the features that it does not know ignored.
    pub fn source(&self, features: Features) -> Source {
        self.source_without(features, &[])
    }

    pub(crate) fn pieces(&self, features: Features) -> &'static [u16] {
        self.variants[self.variant(features)].1
    }

    /// For the caller to supply what `modules` declare.
    pub(crate) fn source_without(&self, features: Features, modules: &[&str]) -> Source {
        let mut source =
            Source { entry_point: self.entry_point, wgsl: String::new(), slots: Vec::new() };
        for &piece in self.pieces(features) {
            let Piece { module, text, slot } = &PIECES[usize::from(piece)];
            if !modules.contains(module) {
                source.declare(text, *slot);
            }
        }
        source
    }
}

/// What a pipeline is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As [`Shader::entry_point`].
    pub entry_point: &'static str,
    /// Plain WGSL.
    pub wgsl: String,
    /// Its group 0.
    pub slots: Vec<Slot>,
}

impl Source {
    pub(crate) fn declare(&mut self, text: &str, slot: Option<Slot>) {
        if let Some(slot) = slot {
            self.wgsl += &format!("@group(0) @binding({}) ", slot.binding as u32);
            self.slots.push(slot);
        }
        self.wgsl.extend([text, "\n"]);
    }
}
