//! OpenEXR, which holds linear light with its colour multiplied by its alpha.

use super::{Failure, Meaning, blank, straight};
use exr::meta::MetaData;
use exr::meta::header::Header;
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Text, Vec2};
use image::RgbaImage;
use std::cell::Cell;
use std::io::Cursor;

fn first_header(bytes: &[u8]) -> Result<Header, Failure> {
    let headers = MetaData::read_from_buffered(bytes, false)?.headers;
    Ok(headers.into_iter().next().ok_or("it has no layer")?)
}

fn size_of(header: &Header) -> Option<[u32; 2]> {
    let Vec2(width, height) = header.layer_size;
    Some([width.try_into().ok()?, height.try_into().ok()?])
}

pub fn dimensions(bytes: &[u8]) -> Option<[u32; 2]> {
    size_of(&first_header(bytes).ok()?)
}

/// The channels that give red, green, blue and alpha. Renderers put their layer's name before the
/// letter; a file with no colour is read as the grey of its first channel that is not alpha.
fn channel_names(header: &Header) -> Option<[String; 4]> {
    let names = || header.channels.list.iter().map(|channel| channel.name.to_string());
    let layers = names().filter_map(|name| Some(name.strip_suffix('R')?.to_owned()));
    let Some(layer) = layers.min_by_key(String::len) else {
        let grey = names().find(|name| name != "A").or_else(|| names().next())?;
        return Some([grey, "G".into(), "B".into(), "A".into()]);
    };
    Some(["R", "G", "B", "A"].map(|letter| format!("{layer}{letter}")))
}

pub fn decode(bytes: &[u8], meaning: Meaning) -> Result<RgbaImage, Failure> {
    let header = first_header(bytes)?;
    let image = Cell::new(blank(size_of(&header).ok_or("it is too large")?)?);
    let mut names = channel_names(&header).ok_or("it has no channel")?;
    // The reader takes no name twice.
    for index in 1..4 {
        if names[index] == names[0] {
            names[index] = "absent".into();
        }
    }
    let [red, green, blue, alpha] = names.map(|name| Text::new_or_none(name).unwrap_or_default());
    let paint =
        move |image: &mut RgbaImage, Vec2(x, y): Vec2<usize>, texel: (f32, f32, f32, f32)| {
            let [green, blue] = [texel.1, texel.2].map(|it| if it.is_nan() { texel.0 } else { it });
            if let Some(pixel) = image.get_pixel_mut_checked(x as u32, y as u32) {
                pixel.0 = meaning.texel_of_linear(straight([texel.0, green, blue, texel.3]));
            }
        };
    let file = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required(red)
        .optional(green, f32::NAN)
        .optional(blue, f32::NAN)
        .optional(alpha, 1.0)
        .collect_pixels(|_, _| image.take(), paint)
        .first_valid_layer()
        .all_attributes()
        .non_parallel()
        .from_buffered(Cursor::new(bytes))?;
    Ok(file.layer_data.channel_data.pixels)
}
