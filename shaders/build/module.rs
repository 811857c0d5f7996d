//! Reads one module into its declarations, each with its linked text and the names that it uses.

use crate::Result;
use crate::link::{Flags, Piece};
use crate::resource::Resource;
use wesl::syntax::{GlobalDeclaration, Ident, ImportContent, PathOrigin, TranslationUnit};
use wesl::{CompileOptions, ModulePath, NoMangler, SyntaxUtil, VirtualResolver};

/// WGSL has one namespace, which a host's material shares. Our names start with this.
pub const PREFIX: &str = "vgeo_";
/// The names that a host's material uses, or defines.
const PUBLIC: [&str; 4] = ["Fragment", "Surface", "asset_surface", "material"];
/// Encloses a path in printed text, which has it nowhere else.
const MARK: char = '`';

/// A declaration's module and name.
pub type Path = (String, String);

pub struct Declaration {
    pub name: String,
    pub piece: Piece,
    /// The declarations that its text names.
    pub uses: Vec<Path>,
}

/// What a module declares when these features are enabled.
pub fn declarations(module: &str, text: &str, enabled: &Flags) -> Result<Vec<Declaration>> {
    let mut unit = with_conditions_applied(text, enabled)?;
    // After this, renaming a declaration or an import renames its uses, and no local that hides it.
    unit.retarget_idents();
    wesl::validate_wesl(&unit)?;

    let own = unit.global_declarations.iter().map(|it| name_of(it)).collect::<Result<Vec<_>>>()?;
    let mut globals = Vec::from_iter(own.iter().map(|it| ((*it).clone(), module.to_owned())));
    for import in &unit.imports {
        let path = import.path.iter().flat_map(|path| path.components.clone());
        list_imports(&import.content, path.collect(), &mut globals);
    }
    let names = Vec::from_iter(globals.iter().map(|(ident, _)| ident.to_string()));
    let mut print_with = |rename: fn(&str, &str) -> String| {
        for ((ident, home), name) in globals.iter_mut().zip(&names) {
            ident.rename(rename(home, name));
        }
        Vec::from_iter(unit.global_declarations.iter().map(ToString::to_string))
    };
    let marked = print_with(|home, name| format!("{MARK}{home} {name}{MARK}"));
    let linked = print_with(|_, name| linked_name(name));

    let texts = marked.into_iter().zip(linked);
    let declare = |((syntax, name), (marked, text)): ((&GlobalDeclaration, _), (String, _))| {
        let paths = marked.split(MARK).skip(1).step_by(2).filter_map(|it| it.split_once(' '));
        let uses = paths.map(|(home, name)| (home.into(), name.into())).collect();
        let piece = Piece { module: module.into(), text, resource: Resource::declared_by(syntax)? };
        Ok(Declaration { name, piece, uses })
    };
    unit.global_declarations.iter().map(|it| it.node()).zip(names).zip(texts).map(declare).collect()
}

/// The names in a module's conditions.
pub fn features_in(text: &str) -> Flags {
    let after = ["@if(", "@elif("].into_iter().flat_map(|start| text.split(start).skip(1));
    let conditions = after.filter_map(|rest| rest.split(')').next());
    let words = conditions.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

fn with_conditions_applied(text: &str, enabled: &Flags) -> Result<TranslationUnit> {
    let (path, mut resolver) =
        (ModulePath::new(PathOrigin::Absolute, vec![]), VirtualResolver::new());
    resolver.add_module(path.clone(), text.into());
    let mut options =
        CompileOptions { imports: false, strip: false, validate: false, ..Default::default() };
    options.features.flags.extend(enabled.iter().map(|flag| (flag.clone(), true.into())));
    let compiled = wesl::compile(&path, &resolver, &NoMangler, &options)?.syntax;
    // Compiling drops the imports.
    Ok(TranslationUnit { imports: text.parse::<TranslationUnit>()?.imports, ..compiled })
}

fn list_imports(content: &ImportContent, path: Vec<String>, list: &mut Vec<(Ident, String)>) {
    match content {
        ImportContent::Item(item) => list.push((item.ident.clone(), path.join("::"))),
        ImportContent::Collection(imports) => {
            for import in imports {
                list_imports(&import.content, [&path[..], &import.path].concat(), list);
            }
        }
    }
}

fn linked_name(name: &str) -> String {
    if PUBLIC.contains(&name) { name.into() } else { format!("{PREFIX}{name}") }
}

fn name_of(declaration: &GlobalDeclaration) -> Result<&Ident> {
    match declaration {
        GlobalDeclaration::Declaration(it) => Ok(&it.ident),
        GlobalDeclaration::TypeAlias(it) => Ok(&it.ident),
        GlobalDeclaration::Struct(it) => Ok(&it.ident),
        GlobalDeclaration::Function(it) => Ok(&it.ident),
        _ => Err(format!("`{declaration}` has no name to link it by").into()),
    }
}
