//! `--remote-cache`, in a folder and on the S3 server that `scripts/with-s3` starts.

use crate::project::{Project, Run, damage};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

fn forest() -> Project {
    let project = Project::with(&["assets/a.obj"]);
    project.textured("assets/oak", "bark.png");
    project.textured("assets/elm", "missing.png");
    project.image("assets/bark.png", 1);
    project
}

/// The endpoint and the credentials are explicit, so the client looks for neither elsewhere.
fn build_on_s3(project: &Project, endpoint: &str, secret: &str, flags: &str) -> Run {
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let mut command = project.command(&format!("build assets -o cache --json {flags}"));
    command.env("AWS_ENDPOINT_URL", endpoint).env("AWS_REGION", "us-east-1");
    command.env("AWS_ACCESS_KEY_ID", "vgeo-test").env("AWS_SECRET_ACCESS_KEY", secret);
    command.output().unwrap().into()
}

#[test]
fn a_second_machine_downloads_from_s3_what_the_first_cooked() {
    let Ok(endpoint) = std::env::var("VGEO_TEST_S3") else {
        return eprintln!("skipped: VGEO_TEST_S3 is not set; run this under scripts/with-s3");
    };
    let remote = format!("--remote-cache s3://vgeo-test/{}", std::process::id());
    let build = |project: &Project| build_on_s3(project, &endpoint, "vgeo-test", &remote);
    let (first, second, third) = (forest(), forest(), forest());

    let refused = build_on_s3(&forest(), &endpoint, "wrong", &remote);
    assert_eq!(refused.says("without the remote cache").cooked().len(), 3);
    assert_eq!(build(&first).cooked().len(), 3);
    assert!(build(&second).says("missing.png").cooked().is_empty());
    assert_eq!(second.listed("cache").len(), 3);
    assert_eq!(second.manifest("cache"), first.manifest("cache"));

    third.image("assets/bark.png", 2);
    assert_eq!(build(&third).cooked(), ["oak.obj"]);
    assert!(build(&forest()).cooked().is_empty(), "both versions are kept");
}

#[test]
fn a_store_that_never_answers_costs_one_warning() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let run = build_on_s3(&forest(), &endpoint, "vgeo-test", "--remote-cache s3://vgeo-test");
    assert_eq!(run.stderr.matches("remote cache").count(), 1, "{run:?}");
    assert_eq!(run.cooked().len(), 3);
}

/// A server on loopback that refuses everything, and the headers that it gets, in lower case.
fn refusing_server() -> (std::net::SocketAddr, std::sync::mpsc::Receiver<String>) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (server.local_addr().unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            sender.send(headers.join("\n").to_lowercase()).unwrap();
            client
                .write_all(
                    b"HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
                )
                .unwrap();
        }
    });
    (address, requests)
}

#[test]
fn a_login_in_the_url_is_sent_and_never_printed() {
    let (address, requests) = refusing_server();
    let project = Project::with(&["assets/a.obj"]);
    let build = |endpoint: &str, url: &str| {
        let _ = std::fs::remove_dir_all(project.path("cache"));
        let run = build_on_s3(&project, endpoint, "vgeo-test", &format!("--remote-cache {url}"));
        assert!(!format!("{run:?}").contains("hunter"), "{run:?}");
        run
    };
    let endpoint = format!("http://{address}");
    build(&endpoint, &format!("http://ci:hunter%402@{address}/vgeo")).exits(0).says("403");
    let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, "ci:hunter@2");
    let request = requests.try_iter().last().unwrap();
    assert!(request.starts_with("get /vgeo/references/"), "{request}");
    assert!(request.contains(&format!("authorization: basic {login}").to_lowercase()), "{request}");

    build(&endpoint, "s3://robot:hunter2@bucket/vgeo").exits(0).says("403");
    assert!(requests.try_iter().last().unwrap().contains("credential=robot/"));
    build(&format!("http://127.0.0.1:hunter2@{address}"), "s3://bucket").exits(0);
    build(&endpoint, &format!("http://{address}/hunter2@{address}/vgeo")).exits(2).says("%2F");
}

#[test]
fn a_damaged_download_is_cooked_and_replaced() {
    let store = Project::with(&[]);
    let remote =
        format!("--remote-cache {}", reqwest::Url::from_file_path(store.path("store")).unwrap());
    forest().build(&format!("{remote} --remote-read-only")).exits(0);
    assert!(!store.path("store").exists());
    assert_eq!(forest().build(&remote).cooked().len(), 3);

    let file = store.path("store/files").read_dir().unwrap().next().unwrap().unwrap();
    damage(&file.path().join("0"));
    let project = forest();
    assert_eq!(project.build(&remote).says("damaged").cooked().len(), 1);
    assert_eq!(project.listed("cache").len(), 3);
    assert!(forest().build(&remote).cooked().is_empty());
}
