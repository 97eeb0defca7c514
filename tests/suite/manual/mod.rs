//! The README and `docs/` say only what is so.

mod commands;
mod reference;

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

fn pages() -> Vec<PathBuf> {
    let (root, is_page) = (Path::new(SOURCE), |file: &PathBuf| file.extension().is_some_and(|end| end == "md"));
    files_under(&root.join("docs")).into_iter().filter(is_page).chain([root.join("README.md")]).collect()
}

/// The first group of each match.
fn matches(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for link in matches(r"\]\(([^)]+)\)", &read(&page)) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let headings = matches(r"(?m)^#+ (.*)", &read(&target));
                headings.iter().any(|found| found.to_lowercase().replace(' ', "-") == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{link} in {}", page.display());
        }
    }
}

#[test]
fn modules_import_only_those_below_them_in_the_architecture() {
    let rows = matches(r"(?m)^\| (`\w+`.*?) \|", &read(format!("{SOURCE}/docs/architecture.md")));
    let layer_of = |module: &str| rows.iter().position(|row| row.contains(&format!("`{module}`")));
    for folder in remem::system::files::entries(&Path::new(SOURCE).join("src")).filter(|path| path.is_dir()) {
        let module = folder.file_name().unwrap().to_str().unwrap();
        let sources = files_under(&folder).into_iter().filter(|_| module != "bin").map(read).collect::<String>();
        // Only the first name of each path in a `use crate::{…}` is a module of the crate.
        let mut imports = matches(r"crate::(\w+)", &sources);
        for list in matches(r"(?s)use crate::\{(.*?)\};", &sources) {
            let mut depth = 0;
            let is_end = |c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == ',' && depth == 0
            };
            imports.extend(list.split(is_end).flat_map(|path| matches(r"^\s*(\w+)", path)));
        }
        for other in imports.iter().filter(|other| *other != module && layer_of(other).is_some()) {
            assert!(layer_of(other) > Some(layer_of(module).unwrap()), "{module} imports {other}");
        }
    }
}
