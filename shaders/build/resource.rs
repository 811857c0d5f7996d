//! Reads what a bind group layout needs from the declaration of a buffer, texture or sampler.

use crate::Result;
use crate::link::Piece;
use crate::module::PREFIX;
use wesl::syntax::{AccessMode, AddressSpace, DeclarationKind, GlobalDeclaration};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Resource {
    /// As its module spells it.
    pub name: String,
    kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Uniform,
    Storage { writable: bool },
    Handle { ty: String, arguments: Vec<String> },
}

impl Resource {
    pub fn declared_by(declaration: &GlobalDeclaration) -> Result<Option<Self>> {
        let GlobalDeclaration::Declaration(variable) = declaration else { return Ok(None) };
        let kind = match variable.kind {
            DeclarationKind::Var(Some((AddressSpace::Uniform, _))) => Kind::Uniform,
            DeclarationKind::Var(Some((AddressSpace::Storage, access))) => {
                Kind::Storage { writable: access == Some(AccessMode::ReadWrite) }
            }
            DeclarationKind::Var(None) => {
                let ty = variable.ty.as_ref().ok_or("a texture or sampler has no type")?;
                let arguments = ty.template_args.iter().flatten().map(ToString::to_string);
                Kind::Handle { ty: ty.ident.to_string(), arguments: arguments.collect() }
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { name: variable.ident.name().trim_start_matches(PREFIX).into(), kind }))
    }

    /// Its `SlotKind`, in Rust.
    pub fn slot_kind(&self, pieces: &[Piece]) -> Result<String> {
        let (ty, arguments) = match &self.kind {
            Kind::Uniform => return Ok("Uniform".into()),
            Kind::Storage { writable } => return Ok(format!("Storage {{ writable: {writable} }}")),
            Kind::Handle { ty, arguments } => {
                (ty, Vec::from_iter(arguments.iter().map(|it| &**it)))
            }
        };
        let (array, multisampled) = (ty.ends_with("_array"), ty.contains("multisampled"));
        let texture = |texel| {
            format!(
                "Texture {{ texel: Texel::{texel}, array: {array}, multisampled: {multisampled} }}"
            )
        };
        Ok(match (ty.trim_end_matches("_array"), &arguments[..]) {
            ("sampler", []) => "Sampler".into(),
            ("texture_depth_2d" | "texture_depth_multisampled_2d", []) => texture("Depth"),
            ("texture_2d", ["u32"]) => texture("Uint"),
            ("texture_2d", ["f32"]) if self.is_filtered(pieces) => texture("Filtered"),
            ("texture_2d", ["f32"]) => texture("Float"),
            ("texture_storage_2d", [format, access]) => {
                let access = crate::rust::camel_case(access);
                format!(
                    "StorageTexture {{ format: {format:?}, access: Access::{access}, array: {array} }}"
                )
            }
            _ => return Err(format!("`{}` is a {ty}, which has no `SlotKind`", self.name).into()),
        })
    }

    /// Whether any shader samples it by its own name.
    fn is_filtered(&self, pieces: &[Piece]) -> bool {
        let calls = ["Level", "Grad"].map(|it| format!("textureSample{it}({PREFIX}{},", self.name));
        pieces.iter().any(|piece| calls.iter().any(|call| piece.text.contains(call)))
    }
}
