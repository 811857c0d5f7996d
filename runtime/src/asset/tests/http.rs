//! Files on a server of the test's own, on loopback.

use super::*;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// The status, further header lines, and the body.
type Response = (u16, String, Vec<u8>);

/// Serves until the process ends. `respond` gets each request's number and range.
fn server(respond: impl Fn(u32, Range<usize>) -> Response + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/statue.vgeo", listener.local_addr().unwrap());
    let (respond, requests) = (Arc::new(respond), Arc::new(AtomicU32::new(0)));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (respond, requests) = (respond.clone(), requests.clone());
            std::thread::spawn(move || {
                let range = asked_range(&stream);
                let (status, headers, body) =
                    respond(requests.fetch_add(1, Ordering::Relaxed), range);
                let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{headers}\r\n");
                stream.write_all(&[head.as_bytes(), &body].concat()).ok();
            });
        }
    });
    url
}

fn asked_range(stream: &TcpStream) -> Range<usize> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let (first, last) = range.unwrap();
    first.parse().unwrap()..last.parse::<usize>().unwrap() + 1
}

fn partial(file: &[u8], range: Range<usize>) -> Response {
    let Range { start, end } = range.start..range.end.min(file.len());
    let Some(bytes) = file.get(start..end) else { return (416, String::new(), Vec::new()) };
    (206, format!("content-range: bytes {start}-{}/{}\r\n", end - 1, file.len()), bytes.to_vec())
}

fn open(probe: &mut Probe, url: &str) -> AssetId {
    probe.assets.open_async("statue", HttpSource::new(url))
}

#[test]
fn a_file_streams_from_a_server_that_keeps_to_ranges_ignores_them_or_falters() {
    let faltering = |request, range| match request % 5 {
        0 => (503, String::new(), Vec::new()),
        2 if request == 2 => {
            std::thread::sleep(Duration::from_secs(60));
            partial(&LARGE.bytes, range)
        }
        3 => {
            let (status, headers, body) = partial(&LARGE.bytes, range);
            (status, headers, body[1..].to_vec())
        }
        _ => partial(&LARGE.bytes, range),
    };
    let urls = [
        server(|_, range| partial(&LARGE.bytes, range)),
        server(|request, _| {
            (if request == 0 { 200 } else { 500 }, String::new(), LARGE.bytes.clone())
        }),
        server(faltering),
    ];
    let read_timeout = Duration::from_millis(500);
    let mut probe = Probe::new(&StreamingDescriptor { read_timeout, ..Default::default() });
    let ids = urls.map(|url| open(&mut probe, &url));
    probe.run_until("had every page", |probe| {
        ids.iter().all(|id| probe.resident.get(id) == Some(&all_pages(&LARGE)))
    });
    let cut = probe.assets.cut(ids[0], Detail::Triangles(500)).unwrap();
    assert!((250..=500).contains(&cut.triangles.len()));
}

#[test]
fn a_server_that_cannot_serve_the_file_is_named_as_the_cause() {
    let with_header = |header: &'static str| {
        server(move |_, range| {
            let (status, headers, body) = partial(&SMALL.bytes, range);
            (status, headers + header, body)
        })
    };
    let cases = [
        (server(|_, _| (404, String::new(), Vec::new())), "answers with status 404"),
        (with_header("content-encoding: gzip\r\n"), "compresses it"),
        (server(|_, _| partial(&SMALL.bytes, 5..99)), "another range"),
        (server(|_, _| (200, "content-length: 99999999\r\n".into(), Vec::new())), "ignores range"),
        (server(|_, _| (200, String::new(), b"<!doctype html>".to_vec())), "not a file cooked by"),
    ];
    let assets = &mut Probe::new(&Default::default()).assets;
    for (url, cause) in cases {
        let id = assets.open_async("statue", HttpSource::new(url));
        let message = assets.wait(id).unwrap_err().to_string();
        assert!(message.starts_with("statue: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_that_changes_on_the_server_is_a_fault_until_it_is_reloaded() {
    let file = Arc::new(Mutex::new(&*SMALL));
    let served = file.clone();
    let url = server(move |_, range| partial(&served.lock().unwrap().bytes, range));
    let mut probe = Probe::new(&Default::default());
    probe.want = Arc::new(|_, _| 0.0);
    let id = open(&mut probe, &url);
    probe.settle();

    *file.lock().unwrap() = &LARGE;
    probe.want = Arc::new(|_, _| 2.0);
    probe.settle();
    assert_eq!(probe.resident[&id], [0]);
    assert_eq!(probe.complaints()[0], "statue: the file has changed on the server; reload it");
    probe.assets.reload(id);
    probe.settle();
    assert_eq!(probe.resident[&id], all_pages(&LARGE));
}
