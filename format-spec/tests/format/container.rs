//! Sections, regions and bands.

use crate::fixture::{banded_file, file, file_by, file_with};
use crate::hostile::{open, reseal};
use std::borrow::Cow;
use vgeo_format::*;

fn bytes_of(file: &[u8], blob: Blob) -> &[u8] {
    &file[blob.offset as usize..][..blob.bytes as usize]
}

#[test]
fn an_unknown_section_is_skipped_unless_it_is_required() {
    let with = |need| {
        file_by(|writer, page| {
            if page == 0 {
                let blob = writer.append(Region::Body, b"what it points to").unwrap();
                writer.head().put(Tag(*b"new!"), need, bytemuck::bytes_of(&blob));
            }
        })
    };
    let mut optional = with(Need::Optional);
    let (reader, plain) = (Reader::new(optional.clone()).unwrap(), Reader::new(file()).unwrap());
    assert_eq!(reader.read_page(PageId(2)).unwrap(), plain.read_page(PageId(2)).unwrap());
    reader.check_integrity().unwrap();
    *optional.last_mut().unwrap() ^= 1;
    let damage = Reader::new(optional).unwrap().check_integrity();
    assert!(matches!(damage, Err(FormatError::DataChecksum)));

    let refusal = Reader::new(with(Need::Required)).unwrap_err().to_string();
    assert!(refusal.starts_with("its section new! is newer than this program"), "{refusal}");
}

#[test]
fn each_band_adds_groups_and_pages_until_the_tables_are_whole() {
    let (banded, whole) = (banded_file(), Reader::new(file()).unwrap());
    let mut index = open(&banded).unwrap();
    let mut steps = Vec::new();
    loop {
        let Tables { groups, tree, pages, .. } = index.tables();
        steps.push((groups.len(), tree.len(), pages.len(), index.unread_error(0)));
        assert_eq!(tree[0].lod_sphere, whole.tables().tree[0].lod_sphere);
        let last = PageId(pages.len() as u32 - 1);
        let page = index.decode_page(last, bytes_of(&banded, index.page(last).unwrap().stored));
        assert_eq!(page.unwrap(), whole.read_page(last).unwrap());
        let Some(band) = index.next_band() else { break };
        assert!(matches!(index.clone().with_band(b"other"), Err(FormatError::TableChecksum)));
        index = index.with_band(bytes_of(&banded, band)).unwrap();
    }
    assert_eq!(steps, [(1, 2, 1, 4.0), (2, 3, 2, 2.0), (4, 5, 3, 0.0)]);
    let [banded, whole] = [index.tables(), whole.tables()]
        .map(|it| (&it.meshes, &it.groups, &it.group_counts, &it.tree, &it.dependencies));
    assert_eq!(banded, whole);
}

#[test]
fn a_long_head_takes_one_more_read_and_needs_no_length() {
    let name = |node: u64| ContentHash::of(&node.to_le_bytes()).to_string();
    let nodes = (0..3000).map(|node| Node { name: name(node), ..Default::default() });
    let file = file_with(|_| {}, |tables| tables.nodes.extend(nodes));
    let part =
        |opening: &Opening| &file[opening.wanted().start as usize..opening.wanted().end as usize];
    let first = Opening::default();
    let Ok(Progress::Needs(second)) = first.feed(part(&first), None) else { panic!() };
    assert_eq!(second.wanted().start, first.wanted().end);
    assert!(matches!(second.feed(&part(&second)[1..], None), Err(FormatError::Truncated { .. })));
    let Ok(Progress::Opened(index)) = second.feed(part(&second), None) else { panic!() };
    assert_eq!(index.tables().nodes[3001].name, name(2999));
    assert_eq!(index.tables().textures[0].blobs()[0].offset, second.wanted().end);
}

#[test]
fn tables_that_compress_to_nothing_are_padded_and_still_open() {
    let nodes = 20_000;
    let file = file_with(|_| {}, |tables| tables.nodes.resize(nodes, Node::default()));
    assert!(file.len() > nodes * 48 / 64, "{}", file.len());
    assert_eq!(Reader::new(file).unwrap().tables().nodes.len(), nodes);
}

#[test]
fn a_head_that_claims_to_be_huge_is_refused_before_it_is_allocated() {
    let mut file = file();
    file[104..112].copy_from_slice(&(1u64 << 31).to_le_bytes());
    reseal(&mut file);
    assert!(Reader::new(file).unwrap_err().to_string().contains("too long"));
}

#[test]
fn offsets_pass_four_gibibytes() {
    const GAP: u64 = 5 << 30;
    /// A file whose body starts `GAP` bytes late.
    struct Sparse(Vec<u8>, u64);
    impl PageSource for Sparse {
        fn size(&self) -> u64 {
            self.0.size() + GAP
        }
        fn read(&self, offset: u64, length: usize) -> std::io::Result<Cow<'_, [u8]>> {
            let byte = |at: u64| match at.checked_sub(self.1) {
                Some(late) if late < GAP => 0,
                Some(_) => self.0[(at - GAP) as usize],
                None => self.0[at as usize],
            };
            Ok((offset..).take(length).map(byte).collect())
        }
    }
    let mut bytes = banded_file();
    let field = |bytes: &[u8], at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    let head_end = 104 + field(&bytes, 56);
    let body = head_end + field(&bytes, 64);
    for at in [48, 64] {
        let longer = field(&bytes, at) + GAP;
        bytes[at..at + 8].copy_from_slice(&longer.to_le_bytes());
    }
    bytes[16..48].fill(0);
    let hash = ContentHash::of(&bytes[..head_end as usize]);
    bytes[16..48].copy_from_slice(&hash.0);

    let (far, near) = (Reader::new(Sparse(bytes, body)).unwrap(), Reader::new(file()).unwrap());
    assert!(far.tables().pages[2].stored.offset > 1 << 32);
    assert_eq!(far.read_page(PageId(2)).unwrap(), near.read_page(PageId(2)).unwrap());
}
