//! Turns a visibility buffer into what the host asks for.

/// A material shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderId(pub(crate) u8);

pub(crate) struct Shading;

impl Shading {
    pub fn new(_device: &wgpu::Device) -> Self {
        Self
    }
}

#[derive(Default)]
pub(crate) struct ViewShading;
