//! Finds the entry points, and links each once for every choice of the features that it reaches.
//!
//! There are hundreds of variants, so a module is read once for each choice of its own features, and a
//! variant is a walk over what was read.

use crate::module::{Declaration, Path, declarations, features_in};
use crate::paging::Paging;
use crate::resource::Resource;
use crate::{Modules, Result};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use wesl::syntax::{
    Attribute, Expression, ExpressionNode, Function, GlobalDeclaration, LiteralExpression,
    TranslationUnit,
};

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

/// A module's declarations, for each set of its features.
struct Readings {
    features: Flags,
    declarations: BTreeMap<Flags, Vec<Declaration>>,
}

pub struct Linker<'a> {
    modules: &'a Modules,
    readings: HashMap<String, Readings>,
    numbers: HashMap<Piece, usize>,
    linked: Linked,
}

impl<'a> Linker<'a> {
    pub fn new(modules: &'a Modules) -> Result<Self> {
        let mut readings = HashMap::new();
        for (path, text) in modules {
            let (module, features) = (path.join("::"), features_in(text));
            let read = |enabled| match declarations(&module, text, &enabled) {
                Ok(declarations) => Ok((enabled, declarations)),
                Err(error) => Err(format!("reading {module} with {enabled:?}: {error}").into()),
            };
            let declarations = subsets(&features).map(read).collect::<Result<_>>()?;
            readings.insert(module, Readings { features, declarations });
        }
        Ok(Self { modules, readings, numbers: HashMap::new(), linked: Linked::default() })
    }

    pub fn link_all(mut self) -> Result<Linked> {
        for (module, text) in self.modules {
            let unit: TranslationUnit = text.parse()?;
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
        let mut wanted: Vec<Path> = keep.iter().map(|it| (root.join("::"), it.clone())).collect();
        let (mut homes, mut pieces) = (HashMap::new(), Vec::new());
        while let Some((module, name)) = wanted.pop() {
            let fault = |cause| format!("linking {keep:?} with {enabled:?}: `{name}` {cause}");
            match homes.insert(name.clone(), module.clone()) {
                Some(home) if home == module => continue,
                Some(home) => return Err(fault(format!("is in {home} and in {module}")).into()),
                None => {}
            }
            let missing = || fault(format!("is not in {module}"));
            let readings = self.readings.get(&module).ok_or_else(missing)?;
            features.extend(readings.features.iter().cloned());
            let mut declared = readings.declarations[&(enabled & &readings.features)].iter();
            let Declaration { piece, uses, .. } =
                declared.find(|it| it.name == name).ok_or_else(missing)?;
            wanted.extend(uses.iter().filter(|it| homes.get(&it.1) != Some(&it.0)).cloned());
            pieces.push(*self.numbers.entry(piece.clone()).or_insert_with(|| {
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
