//! Wavefront OBJ, in two passes on all cores: vertices, then faces.

mod faces;
mod library;
mod mtl;
mod statements;
mod vertices;

use std::collections::HashMap;

use faces::{Change, Faces};
use library::Library;
use vertices::Vertices;

use super::draft::{self, Draft, Job};
use super::error::{ImportError, Result};
use super::estimate::Outline;
use super::files::Files;
use super::limits::{self, MAX_TRIANGLES, MAX_VERTICES};
use super::parts::{self, Stretch};
use super::soup::{Channel, Mapping, Soup};
use super::source::Source;
use super::text::{self, Words};
use super::{color, estimate};
use crate::WarningCode;

/// `s off` throughout a file with more triangles is an exporter's default, not a wish for facets.
const MAX_FACETED_TRIANGLES: usize = 1 << 16;

pub fn read(source: Source, job: &Job, files: &mut Files) -> Result<Draft> {
    let (vertices, faces) = parse(&text::without_bom(source), job)?;
    if faces.triangles.is_empty() {
        return Err(why_empty(&vertices, &faces));
    }
    job.warn_of_points_and_lines(faces.points_and_lines);
    if faces.curved_surfaces > 0 {
        job.warn(
            WarningCode::NotTriangles,
            format!("{} free-form (NURBS) surfaces are left out", faces.curved_surfaces),
        );
    }
    for (_, what) in faces
        .names_absent
        .iter()
        .zip(["texture coordinates", "normals"])
        .filter(|(is_so, _)| **is_so)
    {
        job.warn(
            WarningCode::MissingAttribute,
            format!("faces give indices of {what}, but the file has none"),
        );
    }

    let Faces { triangles, attributes, changes, .. } = faces;
    let State { libraries, material_names, materials, mut smoothing_groups, stretches } =
        State::follow(&changes, triangles.len());
    if job.settings.smooth_normals && smoothing_groups.iter().all(|&group| group == 0) {
        smoothing_groups = Vec::new();
    }
    let parts = parts::divide(&stretches, &triangles, vertices.positions.len(), &job.name);
    let [uvs, normals] = attributes.map(|indices| {
        if indices.is_empty() { Mapping::Position } else { Mapping::Indexed(indices) }
    });
    let colors =
        if vertices.colors.is_empty() { vertices.paint } else { color::ranged(vertices.colors) };
    let soup = Soup {
        positions: vertices.positions,
        triangles,
        normals: Channel::new(vertices.normals, normals),
        uvs: [Channel::new(vertices.uvs, uvs), Channel::default()],
        colors: Channel::new(colors, Mapping::Position),
        materials,
        smoothing_groups,
    };
    let mut draft = Draft::of_meshes(soup.into_meshes(parts));
    Library::open(&libraries, job, files)?.add_materials(&material_names, &mut draft, job);
    Ok(draft)
}

fn parse(source: &Source, job: &Job) -> Result<(Vertices, Faces)> {
    let body = &source[text::start(source)..];
    let mut vertices = Vertices::default();
    // The chunks that the second pass has to read, each with the vertices before it.
    let mut later = Vec::new();
    let mut index = 0;
    let read_vertices = |index| Vertices::read(source, statements::chunk(body, index));
    source.scan(text::chunk_count(body), (job.monitor, 0.0..0.45), read_vertices, |chunks| {
        let mut seen = vertices.counts();
        for chunk in &chunks {
            later.extend(chunk.has_other_statements.then_some((index, seen)));
            seen = [0, 1, 2].map(|of| seen[of] + chunk.counts()[of]);
            index += 1;
        }
        vertices.append(&chunks);
        seen.into_iter().try_for_each(|count| limits::check("vertices", count, MAX_VERTICES))
    })?;

    let mut faces = Faces::default();
    let read_faces = |at: usize| {
        Faces::read(source, statements::chunk(body, later[at].0), &vertices, later[at].1)
    };
    source.scan(later.len(), (job.monitor, 0.45..0.9), read_faces, |chunks| {
        faces.append(chunks);
        limits::check("triangles", faces.triangles.len(), MAX_TRIANGLES)
    })?;
    Ok((vertices, faces))
}

fn why_empty(vertices: &Vertices, faces: &Faces) -> ImportError {
    ImportError::NoTriangles(match vertices.positions.len() {
        0 => "there are no vertices; is it a Wavefront OBJ file?".into(),
        _ if faces.curved_surfaces > 0 => {
            "it holds only free-form (NURBS) surfaces; export a polygon mesh".into()
        }
        _ if faces.points_and_lines > 0 => "it holds only points and lines".into(),
        points => return draft::point_cloud(points),
    })
}

/// What the statements between the faces say about each triangle.
#[derive(Default)]
struct State<'a> {
    libraries: Vec<&'a str>,
    material_names: Vec<&'a [u8]>,
    materials: Vec<u32>,
    smoothing_groups: Vec<u32>,
    stretches: Vec<Stretch<'a>>,
}

impl<'a> State<'a> {
    fn follow(changes: &'a [(usize, Change)], triangle_count: usize) -> Self {
        let mut state = Self::default();
        let mut numbers = HashMap::new();
        let (mut material, mut object, mut group, mut smoothing) = (&b""[..], "", "", None);
        // For each stretch, its end, its material and its smoothing group.
        let mut runs = Vec::new();
        let mut first = 0;
        for (end, change) in
            changes.iter().map(|(at, change)| (*at, Some(change))).chain([(triangle_count, None)])
        {
            if end > first {
                let number = *numbers.entry(material).or_insert_with(|| {
                    state.material_names.push(material);
                    state.material_names.len() as u32 - 1
                });
                runs.push((end, number, smoothing.unwrap_or(0)));
                state.stretches.push(Stretch { triangles: first..end, object, group });
                first = end;
            }
            match change {
                Some(Change::Library(name)) => state.libraries.push(name),
                Some(Change::Material(name)) => material = name,
                Some(Change::Object(name)) => object = name,
                Some(Change::Group(name)) => group = name,
                Some(Change::Smoothing(number)) => smoothing = Some(*number),
                None => {}
            }
        }
        if state.material_names.len() > 1 {
            runs.iter().for_each(|&(end, material, _)| state.materials.resize(end, material));
        }
        let is_faceted = smoothing.is_some() && triangle_count <= MAX_FACETED_TRIANGLES;
        if is_faceted || runs.iter().any(|&(_, _, smoothing)| smoothing != 0) {
            runs.iter()
                .for_each(|&(end, _, smoothing)| state.smoothing_groups.resize(end, smoothing));
        }
        state
    }
}

/// About how many triangles there are, and the materials of the libraries named near the start.
pub fn outline(source: Source, job: &Job, files: &mut Files) -> Result<Outline> {
    let source = text::without_bom(source);
    let triangles = estimate::sample_lines(&source, |line| {
        let mut words = Words(line);
        if words.next() == Some(b"f") {
            std::iter::from_fn(|| words.next()).count().saturating_sub(2)
        } else {
            0
        }
    });
    let mut changes = Vec::new();
    statements::for_each(statements::chunk(&source[text::start(&source)..], 0), |statement| {
        changes.extend(Change::read(&statement).map(|change| (0, change)));
        Ok(())
    })?;
    let mut draft = Draft::default();
    let library = Library::open(&State::follow(&changes, 0).libraries, job, files)?;
    library.definitions.iter().for_each(|definition| definition.add_to(&mut draft));
    let meshes =
        estimate::sample_lines(&source, |line| usize::from(Words(line).next() == Some(b"o")));
    Ok(Outline { triangles, meshes, nodes: meshes, draft, ..Outline::default() })
}
