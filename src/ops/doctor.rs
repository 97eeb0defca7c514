//! Checking the whole installation. Each problem comes with its fix.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::Result;
use serde::Serialize;

use super::Remem;
use crate::{
    hosts::{
        hooks::{self, Event},
        pulse::{CAPTURE, Pulse},
        server,
    },
    project::Workspace,
    store::{self, Sql},
    sync::{LastSync, Login},
    system::{
        home::Home,
        host::Host,
        process::{on_path, output_within, own_command},
        settings::Settings,
    },
    team::{Share, outbox},
    text::{count, one_line},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// Not switched on, which is the user's choice.
    Off,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub subject: String,
    pub verdict: Verdict,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// A `deep` check reads the whole store.
    pub fn of(home: &Home, directory: Option<&Path>, deep: bool) -> Self {
        let mut diagnosis = Self::default();
        diagnosis.runtime(home);
        if let Err(error) = Settings::load(home) {
            diagnosis.add("settings", Verdict::Problem, format!("{error:#}"), "until then the defaults apply");
        }
        if let Err(error) = diagnosis.store(home, deep) {
            diagnosis.add("store", Verdict::Problem, store::explain(&error, home), "");
        }
        if let Err(error) = diagnosis.team(home) {
            diagnosis.add("team", Verdict::Problem, store::explain(&error, home), "");
        }
        let project =
            directory.map(Workspace::at).filter(|workspace| !workspace.is_too_wide()).map(|workspace| workspace.root);
        for host in Host::ALL
            .into_iter()
            .filter(|host| host.folder().is_ok_and(|folder| folder.exists()) || on_path(&host.to_string()).is_some())
        {
            if let Err(error) = diagnosis
                .server(host, project.as_deref())
                .and_then(|()| diagnosis.hooks(home, host, project.as_deref()))
            {
                diagnosis.add(host.title(), Verdict::Problem, format!("{error:#}"), "correct that file");
            }
        }
        diagnosis
    }

    pub fn problems(&self) -> usize {
        self.findings.iter().filter(|finding| finding.verdict == Verdict::Problem).count()
    }

    fn add(&mut self, subject: impl Into<String>, verdict: Verdict, detail: impl AsRef<str>, fix: impl Into<String>) {
        let fix = Some(fix.into()).filter(|fix| !fix.is_empty());
        self.findings.push(Finding { subject: subject.into(), verdict, detail: one_line(detail.as_ref(), 800), fix });
    }

    fn team(&mut self, home: &Home) -> Result<()> {
        let Some(login) = Login::load(home)? else { return Ok(()) };
        let (remem, last) = (Remem::open(home)?, LastSync::load(home));
        let shares = Share::all(&remem.store)?;
        match login.tokens {
            Some(_) => self.add("team", Verdict::Ok, format!("signed in to {login}"), ""),
            None => {
                let verdict = if shares.is_empty() { Verdict::Off } else { Verdict::Problem };
                self.add(
                    "team",
                    verdict,
                    format!("not signed in to {}", login.server),
                    format!("run `{} login {}`", own_command(), login.server),
                );
            }
        }
        if let Some(problem) = last.problem.filter(|_| login.tokens.is_some() && !shares.is_empty()) {
            self.add(
                "team",
                Verdict::Problem,
                format!("the last sync failed: {problem}"),
                format!("run `{} sync`", own_command()),
            );
        }
        if let Some(first) = last.notices.into_iter().chain(outbox::refusals(&remem.store, 1)?).next() {
            self.add(
                "team",
                Verdict::Problem,
                first,
                format!("run `{} sync`, which tries again and lists them all", own_command()),
            );
        }
        for share in shares {
            let subject = format!("shared {}", share.name);
            if share.team != login.team() {
                self.add(
                    subject,
                    Verdict::Problem,
                    "it is shared with another team, so it does not sync",
                    "sign in there, or run `remem unshare` in it",
                );
                continue;
            }
            let (what, waiting) = (
                if share.code { "memories and code" } else { "memories" },
                outbox::count(&remem.store, share.project)?,
            );
            let synced = last.synced_at.map_or("never synced".to_owned(), |at| format!("synced {}", at.minute()));
            self.add(subject, Verdict::Ok, format!("{what}; {synced}; {} to send", count(waiting, "change")), "");
        }
        Ok(())
    }

    fn runtime(&mut self, home: &Home) {
        let (runtime, fix) =
            (home.runtime(), format!("run `remem-runtime install`, or `{} install --target all`", own_command()));
        let is_needed = Host::ALL.into_iter().any(|host| {
            hooks::file(host, None).and_then(|file| hooks::installed(&file)).is_ok_and(|found| !found.is_empty())
        });
        match output_within(Command::new(&runtime).arg("--version"), Duration::from_secs(5), 200) {
            Ok(output) if output.stdout.starts_with(b"remem ") => self.add(
                "runtime",
                Verdict::Ok,
                format!("{} at {}", String::from_utf8_lossy(&output.stdout), runtime.display()),
                "",
            ),
            _ if runtime.exists() => {
                self.add("runtime", Verdict::Problem, format!("{} does not run", runtime.display()), fix)
            }
            _ => self.add(
                "runtime",
                if is_needed { Verdict::Problem } else { Verdict::Off },
                format!("{} is missing", runtime.display()),
                fix,
            ),
        }
    }

    fn store(&mut self, home: &Home, deep: bool) -> Result<()> {
        let store = Remem::open_within(home, Duration::from_secs(2))?.store;
        if deep {
            match store.value::<String>("PRAGMA quick_check(1)", [])?.filter(|verdict| verdict != "ok") {
                Some(damage) => self.add(
                    "store",
                    Verdict::Problem,
                    format!("it is damaged: {damage}"),
                    "save what `remem export --all` can read, then put a backup in its place",
                ),
                None => store
                    .write(|writer| writer.run("UPDATE migrations SET number = number WHERE number = 1", []))
                    .map(|_| self.add("store", Verdict::Ok, "sound and writable", ""))?,
            }
        }
        let unread: Vec<Vec<u8>> =
            store.column("SELECT path FROM transcripts WHERE lines >= 3 AND understood * 10 < lines", [])?;
        let unread: Vec<PathBuf> = unread
            .iter()
            .map(|path| PathBuf::from(&*String::from_utf8_lossy(path)))
            .filter(|path| path.exists())
            .collect();
        if let Some(example) = unread.first() {
            let detail = format!(
                "{} read, nothing understood, such as {}",
                count(unread.len(), "transcript"),
                example.display()
            );
            self.add(
                "transcripts",
                Verdict::Problem,
                detail,
                "the host may have changed its format: upgrade remem, then run `remem backfill`",
            );
        }
        Ok(())
    }

    fn server(&mut self, host: Host, project: Option<&Path>) -> Result<()> {
        let (subject, remem) = (format!("{} tools", host.title()), own_command());
        let in_project = project.map_or(Ok(false), |project| server::is_registered(host, Some(project)))?;
        match (server::has_plugin(host)?, in_project || server::is_registered(host, None)?) {
            (true, true) => {
                let fix = format!("keep the plugin: run `{host} mcp remove remem`");
                self.add(subject, Verdict::Problem, "duplicate: both the plugin and an MCP entry start a server", fix);
            }
            (true, false) => self.add(subject, Verdict::Ok, "from the plugin", ""),
            (false, true) => self.add(subject, Verdict::Ok, "from an MCP entry", ""),
            (false, false) => self.add(
                subject,
                Verdict::Off,
                "no plugin and no MCP entry",
                format!("add the plugin, or run `{remem} install --target {host}`"),
            ),
        }
        Ok(())
    }

    fn hooks(&mut self, home: &Home, host: Host, project: Option<&Path>) -> Result<()> {
        let (subject, install) = (
            format!("{} hooks", host.title()),
            format!("run `{} install --target {host} --hooks-only`", own_command()),
        );
        let mut installed = hooks::installed(&hooks::file(host, None)?)?;
        installed.extend(
            project
                .map(|project| hooks::installed(&hooks::file(host, Some(project))?))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        if installed.is_empty() {
            self.add(subject, Verdict::Off, "not activated, so sessions are not captured", install);
            return Ok(());
        }
        if hooks::are_all_disabled(&hooks::file(host, None)?)? {
            self.add(
                subject,
                Verdict::Problem,
                "disableAllHooks is set",
                format!("remove it from {}", hooks::file(host, None)?.display()),
            );
            return Ok(());
        }
        for event in Event::ALL {
            let (subject, pulse) = (format!("{} {} hook", host.title(), event.names().0), Pulse::of(home, host, event));
            let (last, error) = (pulse.last(), pulse.last_error());
            let (detail, fix) = match installed.iter().filter(|hook| hook.event == event).collect::<Vec<_>>()[..] {
                [] => ("missing".to_owned(), install.clone()),
                [_, _, ..] => (
                    "duplicate: it is installed more than once".to_owned(),
                    format!("{install}, and uninstall any for this --project"),
                ),
                [hook] if hook.command != hooks::command(home, host, event) => {
                    (format!("it calls another runtime: {}", hook.command), install.clone())
                }
                [hook] if host == Host::Codex && !hook.is_trusted_by_codex()? => (
                    "not trusted, so Codex skips it".to_owned(),
                    "start codex and trust the hooks when it asks you to review them".to_owned(),
                ),
                _ => match (last, error) {
                    (last, Some((at, error))) if Some(at) >= last => (
                        format!("its last run failed at {}: {error}", at.minute()),
                        "mend that, then run a session".to_owned(),
                    ),
                    (None, _) => (
                        "it has never run".to_owned(),
                        format!("start a new {} session, send a prompt, and check again", host.title()),
                    ),
                    (Some(last), error) => {
                        let error = error
                            .map(|(at, error)| format!("; last error {}: {error}", at.minute()))
                            .unwrap_or_default();
                        let capture = Pulse::of(home, host, CAPTURE)
                            .last()
                            .filter(|_| event == Event::Stop)
                            .map(|at| format!("; last capture {}", at.minute()));
                        (format!("last ran {}{}{error}", last.minute(), capture.unwrap_or_default()), String::new())
                    }
                },
            };
            self.add(subject, if fix.is_empty() { Verdict::Ok } else { Verdict::Problem }, detail, fix);
        }
        Ok(())
    }
}
