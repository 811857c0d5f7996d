//! What a file's extension says that it is.

use std::path::Path;

/// A format that can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// glTF 2.0, as JSON or GLB.
    Gltf,
    /// Wavefront OBJ.
    Obj,
    /// Stanford PLY.
    Ply,
    /// ASCII or binary STL.
    Stl,
    /// ASCII or binary FBX.
    Fbx,
}

/// What a file is to the cooker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A model that can be imported.
    Supported(Format),
    /// A model or point cloud that has to be exported to another format first.
    UnsupportedModel,
    /// Anything else, such as a texture or a buffer.
    NotAModel,
}

const UNSUPPORTED_MODELS: &str = "3dm 3ds 3mf abc amf b3dm blend c4d dae drc dwg dxf e57 ifc iges \
    igs las laz lwo lxo ma max mb off pcd skp sldasm sldprt step stp usd usda usdc usdz vox vrm \
    vtk vtp wrl x3d zpr ztl";

/// Classifies a file by its extension, in any letter case.
pub fn kind(path: &Path) -> Kind {
    // macOS leaves `._name.obj` files of metadata in archives and on foreign file systems.
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
        return Kind::NotAModel;
    }
    match extension(path).as_str() {
        "gltf" | "glb" => Kind::Supported(Format::Gltf),
        "obj" => Kind::Supported(Format::Obj),
        "ply" => Kind::Supported(Format::Ply),
        "stl" => Kind::Supported(Format::Stl),
        "fbx" => Kind::Supported(Format::Fbx),
        other if UNSUPPORTED_MODELS.split(' ').any(|known| known == other) => {
            Kind::UnsupportedModel
        }
        _ => Kind::NotAModel,
    }
}

/// Whether a file is a model, or of a kind that models refer to.
pub(crate) fn may_be_read(path: &Path) -> bool {
    let extension = extension(path);
    kind(path) != Kind::NotAModel
        || super::files::IMAGE_EXTENSIONS
            .iter()
            .chain(&["bin", "mtl"])
            .any(|known| *known == extension)
}

/// In lower case, without the dot.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
