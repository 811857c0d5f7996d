//! The pipelines that lay a sheet into Bevy's targets.

use super::shadows::CASCADE_REACH;
use super::sheets::BOX_FORMAT;
use bevy::asset::load_embedded_asset;
use bevy::core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT;
use bevy::core_pipeline::prepass::prepass_target_descriptors;
use bevy::mesh::{MeshVertexBufferLayoutRef, MeshVertexBufferLayouts};
use bevy::pbr::{MeshPipeline, MeshPipelineKey, ViewKeyCache};
use bevy::prelude::*;
use bevy::render::render_resource::binding_types::{
    texture_2d, texture_storage_2d, uniform_buffer,
};
use bevy::render::render_resource::*;
use bevy::render::view::{ExtractedView, ViewUniform};
use bevy::shader::{Shader, ShaderDefVal};

#[derive(Resource)]
pub(crate) struct Pipelines {
    pub(super) sheet_layout: BindGroupLayout,
    pub(super) boxes_layout: BindGroupLayout,
    pub(super) prepass_layout: BindGroupLayout,
    pub(super) find_boxes: CachedComputePipelineId,
    pub(super) cascade: CachedRenderPipelineId,
    pub(super) lamp: CachedRenderPipelineId,
    meshes: MeshPipeline,
    no_vertices: MeshVertexBufferLayoutRef,
    prepass: Handle<Shader>,
    light: Handle<Shader>,
}

/// A camera's passes. One that is deferred has no lighting of ours, and one may have no prepass.
#[derive(Component)]
pub(crate) struct CameraPipelines {
    pub(super) prepass: Option<CachedRenderPipelineId>,
    pub(super) light: Option<CachedRenderPipelineId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pass {
    Prepass,
    Light,
}

const FLOATS: TextureSampleType = TextureSampleType::Float { filterable: false };

fn sheet_layout() -> BindGroupLayoutDescriptor {
    let (floats, boxes) = (texture_2d(FLOATS), texture_2d(TextureSampleType::Uint));
    let entries = (floats, boxes, floats, floats, floats, floats, floats);
    let entries = BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, entries);
    BindGroupLayoutDescriptor::new("vgeo_sheet", &entries)
}

fn prepass_layout() -> BindGroupLayoutDescriptor {
    let entries = (uniform_buffer::<ViewUniform>(true), uniform_buffer::<Vec4>(false));
    let entries = BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, entries);
    BindGroupLayoutDescriptor::new("vgeo_prepass", &entries)
}

pub(super) fn create(
    mut commands: Commands,
    cache: Res<PipelineCache>,
    meshes: Res<MeshPipeline>,
    server: Res<AssetServer>,
) {
    let entries =
        (texture_2d(FLOATS), texture_storage_2d(BOX_FORMAT, StorageTextureAccess::WriteOnly));
    let entries = BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, entries);
    let boxes_layout = BindGroupLayoutDescriptor::new("vgeo_boxes", &entries);
    let find_boxes = cache.queue_compute_pipeline(ComputePipelineDescriptor {
        label: Some("vgeo_boxes".into()),
        layout: vec![boxes_layout.clone()],
        shader: load_embedded_asset!(&*server, "boxes.wesl"),
        shader_defs: vec![sheet_group(0)],
        zero_initialize_workgroup_memory: true,
        ..default()
    });
    let [cascade, lamp] = [CASCADE_REACH, 1].map(|reach| {
        let shader = load_embedded_asset!(&*server, "shadow.wesl");
        let defs = vec![ShaderDefVal::UInt("REACH".into(), reach)];
        cache.queue_render_pipeline(over_sheet(
            "vgeo_shadow",
            shader,
            defs,
            Vec::new(),
            Vec::new(),
            1,
        ))
    });
    let empty = Mesh::new(PrimitiveTopology::TriangleList, default());
    commands.insert_resource(Pipelines {
        sheet_layout: cache.get_bind_group_layout(&sheet_layout()),
        boxes_layout: cache.get_bind_group_layout(&boxes_layout),
        prepass_layout: cache.get_bind_group_layout(&prepass_layout()),
        find_boxes,
        cascade,
        lamp,
        meshes: meshes.clone(),
        no_vertices: empty.get_mesh_vertex_buffer_layout(&mut MeshVertexBufferLayouts::default()),
        prepass: load_embedded_asset!(&*server, "prepass.wesl"),
        light: load_embedded_asset!(&*server, "light.wesl"),
    });
}

pub(super) fn specialize(
    mut commands: Commands,
    cameras: Query<(Entity, &ExtractedView), With<Camera3d>>,
    keys: Res<ViewKeyCache>,
    cache: Res<PipelineCache>,
    pipelines: Res<Pipelines>,
    mut specialized: ResMut<SpecializedRenderPipelines<Pipelines>>,
) {
    let any_prepass = MeshPipelineKey::DEPTH_PREPASS
        | MeshPipelineKey::NORMAL_PREPASS
        | MeshPipelineKey::MOTION_VECTOR_PREPASS
        | MeshPipelineKey::DEFERRED_PREPASS;
    for (entity, view) in &cameras {
        let Some(&key) = keys.get(&view.retained_view_entity) else { continue };
        let mut pipeline = |pass| specialized.specialize(&cache, &pipelines, (pass, key));
        commands.entity(entity).insert(CameraPipelines {
            prepass: key.intersects(any_prepass).then(|| pipeline(Pass::Prepass)),
            light: (!key.contains(MeshPipelineKey::DEFERRED_PREPASS))
                .then(|| pipeline(Pass::Light)),
        });
    }
}

impl SpecializedRenderPipeline for Pipelines {
    type Key = (Pass, MeshPipelineKey);

    /// Takes the definitions and view bindings that a mesh would have, so that both are lit alike.
    fn specialize(&self, (pass, key): Self::Key) -> RenderPipelineDescriptor {
        let mesh = self.meshes.specialize(key, &self.no_vertices);
        let RenderPipelineDescriptor { mut layout, vertex, fragment, .. } =
            mesh.expect("a mesh fails only for a missing attribute, and none is asked for");
        let (label, shader, targets) = match pass {
            Pass::Light => {
                layout.truncate(2);
                ("vgeo_light", &self.light, fragment.map(|it| it.targets).unwrap_or_default())
            }
            Pass::Prepass => {
                layout = vec![prepass_layout()];
                let mut targets = prepass_target_descriptors(
                    key.contains(MeshPipelineKey::NORMAL_PREPASS),
                    key.contains(MeshPipelineKey::MOTION_VECTOR_PREPASS),
                    key.contains(MeshPipelineKey::DEFERRED_PREPASS),
                );
                trim(&mut targets);
                ("vgeo_prepass", &self.prepass, targets)
            }
        };
        over_sheet(label, shader.clone(), vertex.shader_defs, layout, targets, key.msaa_samples())
    }
}

/// Drops the absent targets at the end, alike for a pass and its pipeline.
pub(super) fn trim<T>(targets: &mut Vec<Option<T>>) {
    while targets.pop_if(|target| target.is_none()).is_some() {}
}

fn sheet_group(group: usize) -> ShaderDefVal {
    ShaderDefVal::UInt("SHEET_GROUP".into(), group as u32)
}

/// A pipeline that tests and writes the sheet's depth. The sheet is the bind group after `layout`.
fn over_sheet(
    label: &'static str,
    shader: Handle<Shader>,
    mut shader_defs: Vec<ShaderDefVal>,
    mut layout: Vec<BindGroupLayoutDescriptor>,
    targets: Vec<Option<ColorTargetState>>,
    samples: u32,
) -> RenderPipelineDescriptor {
    shader_defs.push(sheet_group(layout.len()));
    layout.push(sheet_layout());
    RenderPipelineDescriptor {
        label: Some(label.into()),
        layout,
        vertex: VertexState {
            shader: shader.clone(),
            shader_defs: shader_defs.clone(),
            ..default()
        },
        fragment: Some(FragmentState { shader, shader_defs, targets, ..default() }),
        depth_stencil: Some(DepthStencilState {
            format: CORE_3D_DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(CompareFunction::GreaterEqual),
            stencil: default(),
            bias: default(),
        }),
        multisample: MultisampleState { count: samples, ..default() },
        ..default()
    }
}
