//! Definitions and their true spans, by tree-sitter. The tree is walked directly, since compiling a tags query takes longer than a search.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tree_sitter::{Language, Node, ParseOptions, Parser};

/// A file that takes longer than this to parse gets line chunks.
const LONGEST_PARSE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    #[serde(rename = "n")]
    pub name: String,
    /// Its first and last line, counted from 1.
    #[serde(rename = "l")]
    pub lines: (u32, u32),
    /// Whether it only adds to something defined elsewhere, as an `impl` block does.
    #[serde(skip)]
    pub is_extension: bool,
}

/// The node kinds that define something, in any of the grammars.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "function_item", "function_signature_item", "struct_item", "enum_item", "union_item", "trait_item", "type_item", "const_item", "static_item",
    "mod_item", "impl_item", "macro_definition", "function_definition", "class_definition", "function_declaration",
    "generator_function_declaration", "class_declaration", "abstract_class_declaration", "method_definition", "interface_declaration",
    "type_alias_declaration", "enum_declaration", "variable_declarator", "pair", "assignment_expression", "field_definition",
    "public_field_definition", "method_declaration", "type_spec", "const_spec", "constructor_declaration", "record_declaration",
    "struct_specifier", "class_specifier", "enum_specifier", "union_specifier", "type_definition", "preproc_function_def", "method",
    "singleton_method", "class", "module",
];

pub fn grammar(extension: &str) -> Option<Language> {
    Some(
        match extension {
            "rs" => tree_sitter_rust::LANGUAGE,
            "py" | "pyi" => tree_sitter_python::LANGUAGE,
            "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
            "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
            "go" => tree_sitter_go::LANGUAGE,
            "java" => tree_sitter_java::LANGUAGE,
            "c" => tree_sitter_c::LANGUAGE,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => tree_sitter_cpp::LANGUAGE,
            "rb" | "rake" => tree_sitter_ruby::LANGUAGE,
            _ => return None,
        }
        .into(),
    )
}

/// In order of their first lines, outer before inner.
pub fn find(extension: &str, text: &str) -> Vec<Definition> {
    let (mut parser, deadline) = (Parser::new(), Instant::now() + LONGEST_PARSE);
    let Some(language) = grammar(extension).filter(|language| parser.set_language(language).is_ok()) else {
        return Vec::new();
    };
    let mut watch = |_: &tree_sitter::ParseState| {
        if Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    let Some(tree) =
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut watch)))
    else {
        return Vec::new();
    };
    // Scripts define much of their work inside functions. Elsewhere a function's body holds nothing to find.
    let enters_functions = language.id_for_node_kind("arrow_function", true) != 0;
    let (mut found, mut cursor, mut depth) = (Vec::new(), tree.walk(), 0);
    loop {
        let node = cursor.node();
        let kind = node.kind();
        let definition = (node.is_named() && KINDS.contains(&kind)).then(|| define(node, depth, text)).flatten();
        let is_function = definition.is_some() && (kind.starts_with("function") || kind.contains("method"));
        found.extend(definition);
        if (enters_functions || !is_function) && kind != "token_tree" && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
            depth -= 1;
        }
    }
}

fn define(node: Node, depth: u32, text: &str) -> Option<Definition> {
    let value = || node.child_by_field_name("value").or(node.child_by_field_name("right"));
    let is_function = || value().is_some_and(|value| value.kind().contains("function") || value.kind() == "class");
    let defines = match node.kind() {
        "variable_declarator" => depth <= 3 || is_function(),
        "pair" | "assignment_expression" | "field_definition" | "public_field_definition" => is_function(),
        "mod_item" | "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier" => {
            node.child_by_field_name("body").is_some()
        }
        _ => true,
    };
    // C wraps a name in declarators, and a name may be qualified or generic.
    let mut name = ["name", "declarator", "key", "property", "left", "type"]
        .iter()
        .find_map(|field| node.child_by_field_name(field))
        .filter(|_| defines)?;
    while let Some(inner) = wrapped_by(name) {
        name = inner;
    }
    let name = text.get(name.byte_range())?.split('(').next()?.trim_matches(['&', '*', ' ', '"', '\'']);
    let (start, end) = (node.start_position(), node.end_position());
    let lines = (start.row as u32 + 1, (end.row as u32 + u32::from(end.column > 0)).max(start.row as u32 + 1));
    is_name(name).then(|| Definition { name: name.to_owned(), lines, is_extension: node.kind() == "impl_item" })
}

fn wrapped_by(name: Node) -> Option<Node> {
    let by_field = ["declarator", "name", "property", "type"].iter().find_map(|field| name.child_by_field_name(field));
    by_field.or_else(|| name.named_child(0).filter(|_| name.kind().ends_with("_declarator")))
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_$?!~#".contains(c))
}

/// The name that a line defines, judged by its keyword. It serves other languages, and the insides of macros.
pub fn named_by_keyword(line: &str) -> Option<&str> {
    const MODIFIERS: &[&str] = &[
        "pub",
        "pub(crate)",
        "export",
        "default",
        "async",
        "public",
        "private",
        "internal",
        "static",
        "final",
        "abstract",
        "sealed",
        "data",
        "cdef",
    ];
    const KEYWORDS: &[&str] = &[
        "fn",
        "fun",
        "func",
        "function",
        "def",
        "class",
        "struct",
        "enum",
        "trait",
        "interface",
        "object",
        "protocol",
    ];
    let mut words = line.split_ascii_whitespace().skip_while(|word| MODIFIERS.contains(word));
    words.next().filter(|word| KEYWORDS.contains(word))?;
    words.next()?.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|name| is_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gives_true_spans() {
        for (extension, source) in [
            ("rs", "use x;\nimpl<T> Auth<T> {\n  fn renew(&self) {\n    go();\n  }\n}\n"),
            ("py", "import x\nclass Auth:\n  def renew(self):\n    go()\n    go()\nx = 1\n"),
            ("js", "import x from 'x';\nconst Auth = {\n  renew: async () => {\n    go();\n  },\n};\n"),
            ("ts", "type A = 1;\nexport class Auth {\n  renew(a: A): void {\n    go();\n  }\n}\n"),
            ("tsx", "let a;\n\nexport function renew() {\n  return <b />;\n}\n"),
            ("go", "package x\n\nfunc (a *Auth) renew() {\n  go1()\n}\n"),
            ("java", "package x;\nclass Auth {\n  void renew() {\n    go();\n  }\n}\n"),
            ("c", "#include <x.h>\n\nstatic char *renew(struct auth *a) {\n  go();\n}\n"),
            ("cpp", "namespace x {\n\nint& Auth::renew() {\n  go();\n}\n}\n"),
            ("rb", "require 'x'\nclass Auth\n  def renew\n    go\n  end\nend\n"),
            ("rs", "fn broken( {}\n\nfn renew() {\n  go();\n}\n"),
        ] {
            let found = find(extension, source);
            assert_eq!(
                found.iter().find(|found| found.name == "renew").map(|found| found.lines),
                Some((3, 5)),
                "{extension}: {found:?}"
            );
        }
    }
}
