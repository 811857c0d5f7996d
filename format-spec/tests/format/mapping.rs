//! Files that are overwritten while they are mapped.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use vgeo_format::{MappedFile, Mapping, PageSource};

const LENGTH: usize = 1 << 18;

fn file_of(byte: u8) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, vec![byte; LENGTH]).unwrap();
    file
}

#[test]
fn a_file_cut_short_reads_as_zeros_on_every_thread_and_spoils_no_other_map() {
    let [cut, kept] = [file_of(1), file_of(2)];
    let [lost, sound] = [&cut, &kept].map(|file| Mapping::open(file).unwrap());
    cut.as_file().set_len(100).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(lost[LENGTH / 2..].iter().all(|&byte| byte == 0)));
        }
    });
    assert!(lost.check().unwrap_err().to_string().contains("cut short"));
    assert_eq!((sound[LENGTH - 1], sound.check().is_ok()), (2, true));
    drop(lost);
    assert!(Mapping::open(&kept).unwrap().check().is_ok(), "a later map took over the fault");
}

#[test]
fn a_source_fails_while_its_file_is_short_and_recovers_when_it_is_whole() {
    let file = file_of(7);
    let source = MappedFile::open(&file).unwrap();
    let last = || source.read(LENGTH as u64 - 2, 2).map(|bytes| bytes.to_vec());
    file.as_file().set_len(0).unwrap();
    assert!(last().is_err() && source.read(0, 2).is_err());
    std::fs::write(&file, vec![7; LENGTH]).unwrap();
    assert_eq!(last().unwrap(), [7, 7]);
}

#[test]
#[allow(unsafe_code)]
fn a_fault_in_a_map_of_the_hosts_still_ends_the_process() {
    const IS_CHILD: &str = "VGEO_TEST_FAULTS";
    if std::env::var_os(IS_CHILD).is_some() {
        let file = file_of(1);
        let _guarded = Mapping::open(&file).unwrap();
        // SAFETY: it is not; this process is meant to die.
        let foreign = unsafe { memmap2::Mmap::map(file.as_file()) }.unwrap();
        file.into_file().set_len(0).unwrap();
        std::hint::black_box(foreign[LENGTH - 1]);
        return;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg("a_fault_in_a_map_of_the_hosts").env(IS_CHILD, "1");
    let scratch = tempfile::tempdir().unwrap();
    assert_eq!(child.current_dir(&scratch).output().unwrap().status.signal(), Some(libc::SIGBUS));
}
