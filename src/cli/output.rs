//! Talking to the terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use serde::Serialize;

pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show(&self, result: &(impl Serialize + Display)) -> Result<()> {
        self.show_as(result, result)
    }

    pub fn show_as(&self, result: &impl Serialize, text: impl Display) -> Result<()> {
        if self.json { print(serde_json::to_string(result)? + "\n") } else { print(text) }
    }

    pub fn list(&self, results: &[impl Serialize + Display], if_empty: &str) -> Result<()> {
        let text: String = results.iter().map(ToString::to_string).collect();
        self.show_as(&results, if results.is_empty() { format!("{if_empty}\n") } else { text })
    }
}

/// Unlike `print!`, a closed pipe is an error here and not a panic.
pub fn print(text: impl Display) -> Result<()> {
    Ok(io::stdout().write_all(text.to_string().as_bytes())?)
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The answer in lower case, or an empty one at the end of the input.
pub fn ask(question: &str) -> Result<String> {
    eprint!("{question} ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase())
}

pub fn agrees(question: &str) -> Result<bool> {
    Ok(is_interactive() && matches!(ask(&format!("{question} [y/N]"))?.as_str(), "y" | "yes"))
}

/// Runs `work` with a bar on standard error, which is drawn only on a terminal. `work` reports how much of how much is done.
pub fn with_progress<T>(template: &str, work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T) -> T {
    let bar = indicatif::ProgressBar::new(0)
        .with_style(indicatif::ProgressStyle::with_template(template).expect("a valid template"));
    let outcome = work(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    outcome
}
