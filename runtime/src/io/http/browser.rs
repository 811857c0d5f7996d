//! Requests through `fetch`, in a page or a worker.

use super::{Fetch, Reply, lock};
use js_sys::{Promise, Uint8Array};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, ReadableStreamDefaultReader, ReadableStreamReadResult, Request, RequestCache,
    RequestInit, Response,
};
use web_time::Instant;

/// A request is given up when it has waited this long, and so long no other has had a byte either.
/// It would otherwise keep one of the few connections that a browser opens to a server.
const SILENCE: Duration = Duration::from_secs(8);

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(request: &Request) -> Promise;
    #[wasm_bindgen(js_name = setInterval)]
    fn set_interval(call: &Closure<dyn FnMut()>, milliseconds: u32) -> i32;
    #[wasm_bindgen(js_name = clearInterval)]
    fn clear_interval(timer: i32);
}

pub(super) struct Client {
    url: String,
    /// When the server last sent anything.
    heard: Arc<Mutex<Instant>>,
}

impl Client {
    pub fn new(url: String) -> Self {
        Self { url, heard: Arc::new(Mutex::new(Instant::now())) }
    }

    pub fn fetch(&self, fetch: Fetch, reply: Reply) {
        let (url, heard) = (self.url.clone(), self.heard.clone());
        wasm_bindgen_futures::spawn_local(async move {
            let Ok(controller) = AbortController::new() else { return };
            let (signal, began, last_heard) = (controller.signal(), Instant::now(), heard.clone());
            let watch = Closure::new(move || {
                if began.max(*lock(&last_heard)).elapsed() > SILENCE {
                    controller.abort();
                }
            });
            let timer = set_interval(&watch, 500);
            let options = RequestInit::new();
            options.set_signal(Some(&signal));
            // A browser's cache makes the ranges of one URL wait for each other, and hides a new file.
            options.set_cache(RequestCache::NoStore);
            let bytes = get(&url, &options, &fetch, || *lock(&heard) = Instant::now()).await;
            clear_interval(timer);
            let silent = || io::Error::new(io::ErrorKind::TimedOut, "the server does not answer");
            reply.send(bytes.map_err(|error| if signal.aborted() { silent() } else { error }));
        });
    }
}

async fn get(
    url: &str,
    options: &RequestInit,
    fetch: &Fetch,
    hear: impl Fn(),
) -> io::Result<Vec<u8>> {
    let request = Request::new_with_str_and_init(url, options).map_err(failure)?;
    request.headers().set("range", &fetch.range_header()).map_err(failure)?;
    let response: Response = settled(global_fetch(&request)).await?;
    let verdict = fetch.judge(response.status(), |name| response.headers().get(name).ok()?);
    let Some(stream) = response.body() else { return fetch.finish(verdict?, Vec::new()) };
    let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();

    let mut bytes = Vec::new();
    while verdict.as_ref().is_ok_and(|&body| bytes.len() as u64 <= fetch.limit(body)) {
        let chunk: ReadableStreamReadResult = settled(reader.read()).await?;
        hear();
        if chunk.get_done() == Some(true) {
            return fetch.finish(verdict?, bytes);
        }
        bytes.extend(Uint8Array::new(&chunk.get_value()).to_vec());
    }
    // The rest would otherwise go on downloading.
    let _ = JsFuture::from(reader.cancel()).await;
    fetch.finish(verdict?, bytes)
}

async fn settled<T: JsCast>(promise: Promise) -> io::Result<T> {
    JsFuture::from(promise).await.map(JsCast::unchecked_into).map_err(failure)
}

/// A browser says no more than this of a network's or CORS's refusal.
fn failure(error: JsValue) -> io::Error {
    let message = String::from(error.unchecked_into::<js_sys::Object>().to_string());
    io::Error::other(format!(
        "{message}; is the server up, does it allow this page's origin, and leave the file uncompressed?"
    ))
}
