//! The WebAssembly behind `<vgeo-viewer>`. It runs in a worker, which `src/worker.ts` drives.
#![cfg(target_family = "wasm")]

mod model;
mod screen;
mod status;
mod viewer;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = "
export interface Host {
  frameEnded(): void;
  deviceLost(): void;
  failed(message: string): void;
}";

#[wasm_bindgen]
extern "C" {
    /// The worker, which hears what happens between its calls.
    #[derive(Clone)]
    #[wasm_bindgen(typescript_type = "Host")]
    pub type Host;
    #[wasm_bindgen(method, js_name = frameEnded)]
    fn frame_ended(this: &Host);
    #[wasm_bindgen(method, js_name = deviceLost)]
    fn device_lost(this: &Host);
    #[wasm_bindgen(method)]
    fn failed(this: &Host, message: &str);
}
