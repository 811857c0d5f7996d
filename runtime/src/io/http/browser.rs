//! Requests through `fetch`, in a page or a worker.

use super::{Fetch, Reply};
use js_sys::{Promise, Uint8Array};
use std::io;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamDefaultReader, ReadableStreamReadResult, Request, Response};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(request: &Request) -> Promise;
}

pub(super) struct Client {
    url: String,
}

impl Client {
    pub fn new(url: String) -> Self {
        Self { url }
    }

    pub fn fetch(&self, fetch: Fetch, reply: Reply) {
        let url = self.url.clone();
        wasm_bindgen_futures::spawn_local(async move { reply.send(get(&url, &fetch).await) });
    }
}

async fn get(url: &str, fetch: &Fetch) -> io::Result<Vec<u8>> {
    let request = Request::new_with_str(url).map_err(failure)?;
    request.headers().set("range", &fetch.range_header()).map_err(failure)?;
    let response: Response = settled(global_fetch(&request)).await?;
    let verdict = fetch.judge(response.status(), |name| response.headers().get(name).ok()?);
    let Some(stream) = response.body() else { return fetch.finish(verdict?, Vec::new()) };
    let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();

    let mut bytes = Vec::new();
    while verdict.as_ref().is_ok_and(|&body| bytes.len() as u64 <= fetch.limit(body)) {
        let chunk: ReadableStreamReadResult = settled(reader.read()).await?;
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
    io::Error::other(format!("{message}; is the server up, and does it allow this page's origin?"))
}
