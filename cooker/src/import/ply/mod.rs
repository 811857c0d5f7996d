//! Stanford PLY, as text or in either byte order.

mod faces;
mod header;
mod runs;
mod values;
mod vertices;

use faces::{FaceLayout, Faces};
use header::{Encoding, Header};
use runs::Layout;
use values::{Ascii, Binary, Values};
use vertices::{VertexLayout, Vertices};
use vgeo_format::TextureRole;

use super::draft::{Draft, Job, Picture};
use super::error::{ImportError, Result};
use super::estimate::Outline;
use super::limits::{self, MAX_TRIANGLES, MAX_VERTICES};
use super::soup::{Channel, Mapping, Soup};
use super::source::{Source, append};
use super::text::{self, Words};
use super::{color, draft};
use crate::WarningCode;

pub fn read(source: Source, job: &Job) -> Result<Draft> {
    let source = text::without_bom(source);
    let header = Header::parse(&source)?;
    let soup = match header.encoding {
        Encoding::LittleEndian => read_by_walking::<Binary<false>>(&source, &header, job)?,
        Encoding::BigEndian => read_by_walking::<Binary<true>>(&source, &header, job)?,
        Encoding::Ascii => match runs::by_lines(&source, &header, job.monitor)? {
            Some(layout) => read_body::<Ascii<true>>(&source, &header, &layout, job)?,
            None => read_by_walking::<Ascii<false>>(&source, &header, job)?,
        },
    };
    drop(source);
    let mut draft = Draft::of_meshes(vec![soup.into_mesh(job.name.clone())]);
    draft.scene.materials = materials(&header.textures, &mut draft, job);
    Ok(draft)
}

/// One for each texture, and a last one with none.
fn materials(textures: &[String], draft: &mut Draft, job: &Job) -> Vec<crate::Material> {
    let textured = textures.iter().map(|name| {
        // MeshLab's placeholder for the file's own name.
        let name = name.replace("<this>", &job.name);
        let mut material =
            draft::two_sided_material(name.rsplit(['/', '\\']).next().unwrap_or_default());
        let slot = &mut material.record.textures[TextureRole::BaseColor as usize];
        slot.texture = draft.add_picture(Picture::File(name));
        material
    });
    textured.chain([draft::two_sided_material("")]).collect()
}

fn read_by_walking<'a, V: Values<'a>>(
    source: &'a Source,
    header: &Header,
    job: &Job,
) -> Result<Soup> {
    let layout = runs::by_walking::<V>(source, header, job.monitor)?;
    let soup = read_body::<V>(source, header, &layout, job)?;
    if Words(&source[layout.end..]).next().is_some() {
        let bytes = source.len() - layout.end;
        job.warn(
            WarningCode::Length,
            format!("{bytes} bytes after the last record that the header declares are ignored"),
        );
    }
    Ok(soup)
}

fn read_body<'a, V: Values<'a>>(
    source: &'a Source,
    header: &Header,
    layout: &Layout,
    job: &Job,
) -> Result<Soup> {
    let vertex = header
        .element("vertex")
        .ok_or_else(|| ImportError::NoTriangles("there are no vertices".into()))?;
    let count = header.elements[vertex].count;
    let face_elements: Vec<_> =
        ["face", "tristrips"].iter().filter_map(|name| header.element(name)).collect();
    if face_elements.is_empty() {
        return Err(draft::point_cloud(count));
    }
    limits::check("vertices", count, MAX_VERTICES)?;

    let mut vertices = Vertices::default();
    let (vertex_layout, runs) = (VertexLayout::of(&header.elements[vertex])?, &layout.runs[vertex]);
    let read_vertices = |run: usize| vertex_layout.read::<V>(source, runs[run]);
    source.scan(runs.len(), (job.monitor, 0.1..0.5), read_vertices, |chunks| {
        append(&mut vertices.positions, &chunks, |chunk| &chunk.positions);
        append(&mut vertices.normals, &chunks, |chunk| &chunk.normals);
        append(&mut vertices.uvs, &chunks, |chunk| &chunk.uvs);
        append(&mut vertices.colors, &chunks, |chunk| &chunk.colors);
        Ok(())
    })?;

    let mut faces = Faces::default();
    for element in face_elements {
        let (face_layout, runs) = (
            FaceLayout::of(&header.elements[element], header.textures.len())?,
            &layout.runs[element],
        );
        let read_faces = |run: usize| face_layout.read::<V>(source, runs[run], &vertices.positions);
        source.scan(runs.len(), (job.monitor, 0.5..0.9), read_faces, |chunks| {
            append(&mut faces.triangles, &chunks, |chunk| &chunk.triangles);
            append(&mut faces.uvs, &chunks, |chunk| &chunk.uvs);
            append(&mut faces.colors, &chunks, |chunk| &chunk.colors);
            append(&mut faces.textures, &chunks, |chunk| &chunk.textures);
            faces.points_and_lines +=
                chunks.iter().map(|chunk| chunk.points_and_lines).sum::<usize>();
            limits::check("triangles", faces.triangles.len(), MAX_TRIANGLES)
        })?;
    }
    let edges = header.element("edge").map_or(0, |edge| header.elements[edge].count);
    job.warn_of_points_and_lines(faces.points_and_lines + edges);
    if header.element("multi_texture_face").is_some() {
        job.warn(
            WarningCode::MissingAttribute,
            "the UVs of the multi_texture elements are left out; export as OBJ to keep them".into(),
        );
    }
    Ok(soup(vertices, faces))
}

fn soup(vertices: Vertices, mut faces: Faces) -> Soup {
    if !faces.textures.is_empty() {
        faces.textures.resize(faces.triangles.len(), 0);
    }
    // MeshLab writes both kinds of colour, and leaves the unused one plain.
    let is_plain = |colors: &[color::Unranged]| colors.iter().all(|color| *color == colors[0]);
    let colors =
        if vertices.colors.is_empty() || (is_plain(&vertices.colors) && !is_plain(&faces.colors)) {
            Channel::new(color::ranged(faces.colors), Mapping::Triangle)
        } else {
            Channel::new(color::ranged(vertices.colors), Mapping::Position)
        };
    let uvs = if faces.uvs.is_empty() {
        Channel::new(vertices.uvs, Mapping::Position)
    } else {
        Channel::new(faces.uvs, Mapping::Corner)
    };
    Soup {
        positions: vertices.positions,
        triangles: faces.triangles,
        normals: Channel::new(vertices.normals, Mapping::Position),
        uvs: [uvs, Channel::default()],
        colors,
        materials: faces.textures,
        smoothing_groups: Vec::new(),
    }
}

/// The triangles that the header promises, and the materials.
pub fn outline(source: Source, job: &Job) -> Result<Outline> {
    let source = text::without_bom(source);
    let header = Header::parse(&source)?;
    let count = |name| header.element(name).map_or(0, |element| header.elements[element].count);
    // A surface has about two triangles a vertex, however they are grouped into polygons or strips.
    let from_vertices = 2 * count("vertex");
    let triangles = match count("tristrips") {
        0 => from_vertices.clamp(count("face"), 2 * count("face")),
        _ => from_vertices,
    };
    let mut draft = Draft::default();
    draft.scene.materials = materials(&header.textures, &mut draft, job);
    Ok(Outline { triangles, draft, ..Outline::default() })
}
