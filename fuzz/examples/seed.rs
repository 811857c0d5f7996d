//! Writes a first corpus for the `reader` and `page` targets. Run it in this folder.

#[allow(dead_code)]
#[path = "../../format-spec/tests/format/fixture.rs"]
mod fixture;

use std::fs;
use vgeo_format::{Cluster, EncodedPage};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    fs::create_dir_all("corpus/reader")?;
    fs::write("corpus/reader/fixture", fixture::banded_file())?;
    for entry in fs::read_dir("../testdata/version1/cooked")? {
        let entry = entry?;
        fs::copy(entry.path(), std::path::Path::new("corpus/reader").join(entry.file_name()))?;
    }
    fs::create_dir_all("corpus/page")?;
    for (cells, scale) in [(1, 1), (3, 1 << 20), (8, 9)] {
        let mut cluster: Cluster = fixture::patch(0, cells, Some(1));
        cluster.positions.iter_mut().for_each(|position| *position *= scale);
        let page = EncodedPage::new(&[&cluster, &fixture::patch(64, 2, None)])?;
        let quads = (page.decoded_bytes / 16) as u16;
        let seed = [&[2][..], &quads.to_le_bytes(), &page.stored].concat();
        fs::write(format!("corpus/page/grid-{cells}"), seed)?;
    }
    Ok(())
}
