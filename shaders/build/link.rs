//! Finds the entry points, and links each once for every choice of the features that it reaches.

use crate::paging::Paging;
use crate::resource::Resource;
use crate::{Modules, Result};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use wesl::syntax::{
    Attribute, Expression, ExpressionNode, Function, GlobalDeclaration, LiteralExpression,
    PathOrigin, TranslationUnit,
};
use wesl::{CompileOptions, Mangler, ModulePath, Resolver, VirtualResolver};

/// WGSL has one namespace, which a host's material shares. Our names start with this.
pub const PREFIX: &str = "vgeo_";
/// The names that a host's material uses, or defines.
const PUBLIC: [&str; 4] = ["Fragment", "Surface", "asset_surface", "material"];

pub type Flags = BTreeSet<String>;

/// One declaration. Variants share most of theirs, so each is stored once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Piece {
    pub module: String,
    pub text: String,
    pub resource: Option<Resource>,
}

pub struct Shader {
    pub name: String,
    pub is_compute: bool,
    /// The pieces for each set of enabled features.
    pub variants: BTreeMap<Flags, Vec<usize>>,
}

#[derive(Default)]
pub struct Exports {
    pub shaders: Vec<Shader>,
    pub constants: Vec<(String, u32)>,
}

#[derive(Default)]
pub struct Linked {
    pub pieces: Vec<Piece>,
    pub modules: BTreeMap<[String; 2], Exports>,
}

/// Prefixes names, and notes which module declares each.
#[derive(Default)]
struct Prefixer(RefCell<Vec<(String, String)>>);

impl Mangler for Prefixer {
    fn mangle(&self, path: &ModulePath, item: &str) -> String {
        let name = if PUBLIC.contains(&item) { item.into() } else { format!("{PREFIX}{item}") };
        self.0.borrow_mut().push((name.clone(), path.components.join("::")));
        name
    }
}

pub struct Linker<'a> {
    modules: &'a Modules,
    resolver: VirtualResolver<'a>,
    numbers: HashMap<Piece, usize>,
    linked: Linked,
}

fn path_of(module: &[String]) -> ModulePath {
    ModulePath::new(PathOrigin::Absolute, module.to_vec())
}

impl<'a> Linker<'a> {
    pub fn new(modules: &'a Modules) -> Self {
        let mut resolver = VirtualResolver::new();
        for (module, text) in modules {
            resolver.add_module(path_of(module), text.into());
        }
        Self { modules, resolver, numbers: HashMap::new(), linked: Linked::default() }
    }

    pub fn link_all(mut self) -> Result<Linked> {
        for module in self.modules.keys() {
            let unit = self.resolver.resolve_module(&path_of(module))?;
            let named = |stage: Attribute| {
                let has_stage = move |it: &&Function| it.attributes.iter().any(|it| **it == stage);
                functions(&unit).filter(has_stage).map(|function| function.ident.to_string())
            };
            let mut exports = Exports { constants: constants(&unit), ..Default::default() };
            for name in named(Attribute::Compute) {
                let variants = self.variants(module, std::slice::from_ref(&name))?;
                exports.shaders.push(Shader { name, is_compute: true, variants });
            }
            // A fragment entry point comes with its module's vertex entry point.
            for name in named(Attribute::Fragment) {
                let entry_points = Vec::from_iter(named(Attribute::Vertex).chain([name.clone()]));
                let variants = self.variants(module, &entry_points)?;
                exports.shaders.push(Shader { name, is_compute: false, variants });
            }
            self.linked.modules.insert(module.clone(), exports);
        }
        Ok(self.linked)
    }

    /// Enabling a feature can reach modules that ask about further ones, so this repeats until none
    /// turns up. Then it drops the features that change nothing.
    fn variants(
        &mut self,
        root: &[String],
        keep: &[String],
    ) -> Result<BTreeMap<Flags, Vec<usize>>> {
        let (mut variants, mut features) = (BTreeMap::new(), Flags::new());
        let paging = Paging::of(root);
        let is_new =
            |set: &Flags, done: &BTreeMap<_, _>| paging.allows(set) && !done.contains_key(set);
        while let Some(enabled) = subsets(&features).find(|set| is_new(set, &variants)) {
            let pieces = self.link(root, keep, &paging.linked_as(&enabled), &mut features)?;
            variants.insert(enabled, pieces);
        }
        for feature in &features {
            let without = |set: &Flags| set - &Flags::from([feature.clone()]);
            if variants.iter().all(|(set, pieces)| variants[&without(set)] == *pieces) {
                variants.retain(|set, _| !set.contains(feature));
            }
        }
        Ok(variants)
    }

    fn link(
        &mut self,
        root: &[String],
        keep: &[String],
        enabled: &Flags,
        features: &mut Flags,
    ) -> Result<Vec<usize>> {
        let mut options =
            CompileOptions { mangle_root: true, keep: Some(keep.to_vec()), ..Default::default() };
        options.features.flags.extend(enabled.iter().map(|flag| (flag.clone(), true.into())));
        let prefixer = Prefixer::default();
        let compiled = wesl::compile(&path_of(root), &self.resolver, &prefixer, &options)
            .map_err(|error| format!("linking {keep:?} with {enabled:?}: {error}"))?;
        for module in &compiled.modules {
            features.extend(features_in(self.resolver.get_module(module)?));
        }

        let homes: BTreeMap<_, _> = BTreeSet::from_iter(prefixer.0.take()).into_iter().collect();
        let mut pieces = Vec::new();
        for declaration in &compiled.syntax.global_declarations {
            let home = name_of(declaration).and_then(|name| homes.get(&name));
            let piece = Piece {
                module: home.cloned().unwrap_or_default(),
                text: declaration.to_string(),
                resource: Resource::declared_by(declaration)?,
            };
            pieces.push(*self.numbers.entry(piece).or_insert_with_key(|piece| {
                self.linked.pieces.push(piece.clone());
                self.linked.pieces.len() - 1
            }));
        }
        pieces.sort_unstable();
        Ok(pieces)
    }
}

fn subsets(flags: &Flags) -> impl Iterator<Item = Flags> + use<> {
    let flags = flags.clone();
    (0..1u32 << flags.len()).map(move |bits| {
        let chosen = flags.iter().enumerate().filter(|(index, _)| bits >> index & 1 != 0);
        chosen.map(|(_, flag)| flag.clone()).collect()
    })
}

/// The names in a module's conditions.
fn features_in(text: &str) -> impl Iterator<Item = String> {
    let after = ["@if(", "@elif("].into_iter().flat_map(|start| text.split(start).skip(1));
    let conditions = after.filter_map(|rest| rest.split(')').next());
    let words = conditions.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter(|word| !word.is_empty()).map(String::from)
}

fn name_of(declaration: &GlobalDeclaration) -> Option<String> {
    match declaration {
        GlobalDeclaration::Declaration(it) => Some(it.ident.to_string()),
        GlobalDeclaration::TypeAlias(it) => Some(it.ident.to_string()),
        GlobalDeclaration::Struct(it) => Some(it.ident.to_string()),
        GlobalDeclaration::Function(it) => Some(it.ident.to_string()),
        _ => None,
    }
}

fn functions(unit: &TranslationUnit) -> impl Iterator<Item = &Function> {
    unit.global_declarations.iter().filter_map(|declaration| match declaration.node() {
        GlobalDeclaration::Function(function) => Some(function),
        _ => None,
    })
}

/// The unconditional constants that are a `u32` literal.
fn constants(unit: &TranslationUnit) -> Vec<(String, u32)> {
    let constant = |declaration: &GlobalDeclaration| {
        let GlobalDeclaration::Declaration(it) = declaration else { return None };
        match it.initializer.as_ref().map(ExpressionNode::node)? {
            Expression::Literal(LiteralExpression::U32(value)) if it.attributes.is_empty() => {
                Some((it.ident.to_string(), *value))
            }
            _ => None,
        }
    };
    unit.global_declarations.iter().filter_map(|it| constant(it)).collect()
}
