//! The model that is shown, from its first request on.

use vgeo::asset::{AssetEvent, AssetId, HttpSource};
use vgeo::glam::{DAffine3, UVec2};
use vgeo::{InstanceId, Renderer};
use vgeo_tools::{Bounds, Link, Setup, Tools, is_textured_scan};

pub struct Model {
    pub asset: AssetId,
    /// From the first frame that draws it.
    pub tools: Option<Tools>,
    /// Why it, or some of its detail, cannot be shown.
    pub failure: Option<String>,
    /// A fault may mean that the server has a new file, so the first is met by opening it again.
    pub may_reload: bool,
    /// Whether the file could be opened at all. If not, a reload is no use.
    has_opened: bool,
    instance: InstanceId,
    /// A view that was given before there were tools.
    first_view: Option<Link>,
}

impl Model {
    pub fn open(vgeo: &mut Renderer, url: &str, name: &str) -> Result<Self, vgeo::Error> {
        let asset = vgeo.assets_mut().open_async(name, HttpSource::new(url));
        let instance = vgeo.place(asset, DAffine3::IDENTITY)?;
        let (tools, failure, has_opened, first_view) = Default::default();
        Ok(Self { asset, tools, failure, may_reload: true, has_opened, instance, first_view })
    }

    pub fn close(self, vgeo: &mut Renderer) -> Result<(), vgeo::Error> {
        vgeo.remove(self.instance)?;
        vgeo.assets_mut().unload(self.asset);
        Ok(())
    }

    pub fn restore(&mut self, link: Link) {
        match &mut self.tools {
            Some(tools) => tools.restore(link),
            None => self.first_view = Some(link),
        }
    }

    /// Takes in what has happened in a frame.
    pub fn follow(&mut self, events: Vec<AssetEvent>, vgeo: &mut Renderer, size: UVec2) {
        self.has_opened |= vgeo.assets().tables(self.asset).is_some();
        events.into_iter().for_each(|event| self.follow_one(event, vgeo, size));
    }

    fn follow_one(&mut self, event: AssetEvent, vgeo: &mut Renderer, size: UVec2) {
        use AssetEvent::*;
        match event {
            Ready(id) | Reloaded(id) if id == self.asset => self.show(vgeo, size),
            Fault(id, _) | Failed(id, _)
                if id == self.asset && self.has_opened && self.may_reload =>
            {
                self.may_reload = false;
                vgeo.assets_mut().reload(id);
            }
            Fault(id, error) | Failed(id, error) if id == self.asset => {
                self.failure = Some(error.to_string());
            }
            _ => {}
        }
    }

    /// Takes up the version that is drawn from now on.
    fn show(&mut self, vgeo: &Renderer, size: UVec2) {
        let Some(tables) = vgeo.assets().tables(self.asset) else { return };
        let bounds = Bounds { min: tables.bounds[0], max: tables.bounds[1] }.or_unit();
        let setup =
            if is_textured_scan(tables) { Setup::as_photographed() } else { Setup::default() };
        let tools = self.tools.get_or_insert_with(|| Tools::framing(bounds, setup, size));
        tools.shot.bounds = bounds;
        self.first_view.take().into_iter().for_each(|link| tools.restore(link));
        self.failure = None;
    }
}
