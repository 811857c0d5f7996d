// The last step of scripts/web: writes the site for a cooked file or folder, and may serve it.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import escape from "escape-html";
import { files, listen } from "./serve.js";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM = ["vgeo-viewer.js", "vgeo-worker.js", "vgeo.wasm", "vgeo-page.js", "vgeo-page.css"];

interface Model {
  name: string;
  path: string;
}

function findModels(cooked: string): Model[] {
  if (statSync(cooked).isFile()) return [{ name: basename(cooked), path: cooked }];
  const manifest = readFileSync(join(cooked, "manifest.json"), "utf8");
  const { assets } = JSON.parse(manifest) as { assets: Record<string, { file: string }> };
  return Object.entries(assets).map(([name, { file }]) => ({ name, path: join(cooked, file) }));
}

const address = (model: Model) => encodeURIComponent(basename(model.path));

function writeSite(cooked: string, site: string, viewer: string, units: string): Model[] {
  const models = findModels(cooked);
  const [first] = models;
  if (!first) throw new Error(`${cooked}: there is no model in it`);
  mkdirSync(site, { recursive: true });
  const poster = ["--renderer", "studio", "--size", "640x480", "--png", join(site, "poster.png")];
  execFileSync(viewer, [resolve(first.path), ...poster], { stdio: "pipe" });
  for (const { path } of models) copyFileSync(path, join(site, basename(path)));
  for (const name of PROGRAM) copyFileSync(join(PACKAGE, "dist", name), join(site, name));

  const values: Record<string, string> = { title: first.name, src: address(first), units };
  const page = readFileSync(join(PACKAGE, "site/index.html"), "utf8");
  writeFileSync(join(site, "index.html"), page.replace(/{(\w+)}/g, (_, key: string) => escape(values[key])));
  return models;
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { viewer: { type: "string" }, units: { type: "string" }, port: { type: "string" } },
  });
  const [cooked = "", site = ""] = positionals;
  const models = writeSite(cooked, site, values.viewer ?? "vgeo-view", values.units ?? "");
  let page = join(site, "index.html");
  if (values.port === undefined) {
    console.error(`The site is ${page}. Copy its folder to any static host.`);
  } else {
    const serve = (port: number) => listen(files(site), port);
    page = (await serve(Number(values.port)).catch(() => serve(0))).url;
    console.error(`Serving ${page} until Ctrl+C`);
  }
  for (const model of models.slice(1)) console.error(`Also ${page}?model=${address(model)}`);
}

await main().catch((error: unknown) => {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
});
