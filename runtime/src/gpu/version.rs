//! All that differs between the major versions of wgpu that the runtime builds on.

use wgpu::{Extent3d, TextureDescriptor, TextureFormat, TextureUsages, TextureViewDimension};

/// A 2D texture with one mip. A device in WebGPU's compatibility mode must be told what it will be
/// `bound_as`, unless its layers show that.
pub(crate) fn texture_2d<'a>(
    label: &'a str,
    size: Extent3d,
    format: TextureFormat,
    usage: TextureUsages,
    #[cfg_attr(feature = "wgpu-30", expect(unused))] bound_as: Option<TextureViewDimension>,
) -> TextureDescriptor<'a> {
    TextureDescriptor {
        label: Some(label),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        #[cfg(not(feature = "wgpu-30"))]
        texture_binding_view_dimension: bound_as,
    }
}

pub(crate) fn is_srgb(format: TextureFormat) -> bool {
    format.remove_srgb_suffix() != format
}

/// An instance that every ray can hit. `transform` is three rows of four.
pub(crate) fn tlas_instance(
    blas: &wgpu::Blas,
    transform: [f32; 12],
    custom_data: u32,
) -> wgpu::TlasInstance {
    #[cfg(feature = "wgpu-30")]
    return wgpu::TlasInstance::new(blas, transform, custom_data, u8::MAX);
    #[cfg(not(feature = "wgpu-30"))]
    wgpu::TlasInstance::new(
        blas,
        transform,
        custom_data,
        u8::MAX,
        0,
        wgpu::AccelerationStructureInstanceFlags::empty(),
    )
}
