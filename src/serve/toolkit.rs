//! The skills, agents and project rule, for members who connect without the plugin.

use serde_json::{Value, json};

use crate::{
    hosts::rule::RULE,
    launcher::skills::SKILLS,
    system::{VERSION, sha256},
};

pub const URI: &str = "remem://toolkit/manifest.json";

const AGENTS: [(&str, &str); 2] = [
    ("researcher", include_str!("../../plugins/remem/agents/researcher.md")),
    ("reviewer", include_str!("../../plugins/remem/agents/reviewer.md")),
];

pub fn manifest() -> Value {
    let file = |name: &str, content: &str, paths: Value| json!({ "name": name, "paths": paths, "sha256": sha256(content), "content": content });
    let skill = |&(name, content): &(&str, &str)| {
        file(
            name,
            content,
            json!({ "codex": format!(".agents/skills/{name}/SKILL.md"), "claude": format!(".claude/skills/{name}/SKILL.md") }),
        )
    };
    let agent = |&(name, content): &(&str, &str)| {
        file(
            name,
            &content.replace("plugin_remem_remem", "remem-team"),
            json!({ "claude": format!(".claude/agents/{name}.md") }),
        )
    };
    json!({
        "version": VERSION,
        "about": "Paths are from a repository's top. Ask the user before writing a file, and add the rule to its file without replacing what is there. \
            The agents expect this server under the name remem-team.",
        "skills": SKILLS.iter().map(skill).collect::<Value>(),
        "agents": AGENTS.iter().map(agent).collect::<Value>(),
        "rule": file("project-memory", RULE, json!({ "codex": "AGENTS.md", "claude": "CLAUDE.md" })),
    })
}
