// Lets index.html?model=FILE show another model of the same site.

const model = new URLSearchParams(location.search).get("model");
const viewer = document.querySelector("vgeo-viewer");
if (model && viewer) {
  // A path and never a URL, so that a link cannot put a stranger's model on this site.
  viewer.setAttribute("src", `./${model.split("/").map(encodeURIComponent).join("/")}`);
  viewer.removeAttribute("poster");
  viewer.setAttribute("units", new URLSearchParams(location.search).get("units") ?? "");
  document.title = model.replace(/\.[0-9a-f]+\.vgeo$/, "");
}
