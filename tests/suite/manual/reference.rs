//! `docs/reference.md`, made from the definitions of the commands and tools.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use serde_json::{Value, json};

use crate::support::*;

pub fn programs() -> [Command; 2] {
    [remem::cli::Cli::command(), remem::launcher::Cli::command()]
}

fn cell(text: impl ToString) -> String {
    text.to_string().replace('|', "\\|")
}

fn describe(argument: &Arg) -> String {
    let name = argument.get_value_names().map_or(String::new(), |names| names[0].to_string());
    let usage = match argument.get_long() {
        None => name,
        Some(long) if argument.get_action().takes_values() => format!("--{long} {name}"),
        Some(long) => format!("--{long}"),
    };
    let choices: Vec<_> = argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let notes = [
        argument.get_help().map(ToString::to_string),
        (argument.get_action().takes_values() && !choices.is_empty())
            .then(|| format!("One of: {}", choices.join(", "))),
        argument.get_default_values().first().map(|default| format!("Default: {}", default.display())),
        argument.is_required_set().then(|| "Required".to_owned()),
    ];
    format!("| `{}` | {} |", cell(usage), cell(notes.into_iter().flatten().collect::<Vec<_>>().join(". ")))
}

fn table(out: &mut String, rows: Vec<String>) {
    if !rows.is_empty() {
        writeln!(out, "\n| Argument | Meaning |\n|---|---|\n{}", rows.join("\n")).unwrap();
    }
}

fn command(out: &mut String, name: &str, definition: &Command) {
    let (level, about) = ("#".repeat(1 + name.split(' ').count()), definition.get_about().unwrap());
    writeln!(out, "\n{level} {name}\n\n{about}.").unwrap();
    table(out, definition.get_arguments().filter(|argument| !argument.is_hide_set()).map(describe).collect());
    for inner in definition.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        command(out, &format!("{name} {}", inner.get_name()), inner);
    }
}

/// A tool's schema is kept short, so what it leaves unsaid comes from a command with the same request type.
fn help_for(arguments: &Value, name: &str) -> Option<String> {
    let [remem, _] = programs();
    let find =
        |command: &Command, name: &str| command.get_arguments().find(|argument| argument.get_id() == name).cloned();
    let shared =
        |command: &&Command| arguments.as_object().unwrap().keys().filter(|name| find(command, name).is_some()).count();
    Some(find(remem.get_subcommands().max_by_key(shared)?, name)?.get_help()?.to_string())
}

fn tool(out: &mut String, tool: &Value) {
    let (text, schema) = (|value: &Value| value.as_str().map(str::to_owned), &tool["inputSchema"]);
    writeln!(out, "\n### {}\n\n{}", text(&tool["name"]).unwrap(), text(&tool["description"]).unwrap()).unwrap();
    let row = |(name, property): (&String, &Value)| {
        let choices = property["enum"].as_array().map(|all| all.iter().flat_map(text).collect::<Vec<_>>().join(", "));
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let notes = [
            text(&property["description"])
                .or_else(|| help_for(&schema["properties"], name).filter(|_| choices.is_none())),
            choices.map(|choices| format!("One of: {choices}")),
            is_required.then(|| "Required".to_owned()),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(". ");
        format!("| `{name}` ({}) | {} |", text(&property["type"]).unwrap(), cell(notes))
    };
    table(
        out,
        schema["properties"].as_object().unwrap().iter().filter(|(name, _)| *name != "project").map(row).collect(),
    );
}

#[test]
fn the_reference_is_current() {
    let mut reference = "# Reference\n\nGenerated from the definitions; [Testing](testing.md#the-manual) says how. \
        [Settings and variables](memory.md#settings) and [limits](limits.md) are on their own pages.\n\n## Tools\n\n\
        Each also takes `project`: a name or a directory, in place of the caller's workspace.\n"
        .to_owned();
    remem::mcp::tools::ALL.iter().for_each(|definition| tool(&mut reference, &json!(definition.definition())));
    programs().iter().for_each(|program| command(&mut reference, program.get_name(), program));

    let path = format!("{SOURCE}/docs/reference.md");
    if remem::system::switch("REMEM_WRITE_REFERENCE") {
        write(&path, &reference);
    }
    assert!(read(path) == reference, "run `REMEM_WRITE_REFERENCE=1 cargo test manual`");
}
