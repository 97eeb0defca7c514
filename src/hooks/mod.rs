//! `remem on EVENT --host HOST`: what the hosts call.
//!
//! A hook never gets in the way. It exits 0 within [`DEADLINE`] whatever happens, prints only the JSON that its event
//! allows, and leaves its failures for doctor to show.

mod capture;
mod inject;
mod payload;

use std::{ffi::OsString, io::Write, panic, thread, time::Duration};

use anyhow::{Result, anyhow};

pub use self::capture::catch_up;
use self::payload::Payload;
use crate::{
    hosts::{hooks::Event, pulse::Pulse},
    ops::{Place, Remem},
    store,
    system::{home::Home, host::Host, settings::Settings},
};

/// Well below the ten seconds that the hosts allow.
const DEADLINE: Duration = Duration::from_secs(2);
/// How long a hook waits for another writer.
const PATIENCE: Duration = Duration::from_millis(400);

struct Hook {
    home: Home,
    host: Host,
    payload: Payload,
    settings: Settings,
}

/// Parses its own arguments, since a usage error would exit 2, which blocks the user's prompt.
pub fn main(arguments: &[OsString]) {
    let words: Vec<&str> = arguments.iter().filter_map(|word| word.to_str()).flat_map(|word| word.split('=')).collect();
    let host = words.windows(2).find(|pair| pair[0] == "--host").and_then(|pair| pair[1].parse().ok());
    let (Some(event), Some(host), Ok(home)) =
        (words.iter().find_map(|word| word.parse::<Event>().ok()), host, Home::locate())
    else {
        return;
    };
    let (pulse, overdue) = (Pulse::of(&home, host, event), Pulse::of(&home, host, event));
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(DEADLINE);
        // The disk may be what hangs, so the note gets only a moment too.
        let _ = thread::Builder::new()
            .spawn(move || overdue.fail("it ran out of time; its input stayed open, or the disk is very slow"));
        thread::sleep(Duration::from_millis(100));
        std::process::exit(0)
    });
    panic::set_hook(Box::new(|_| {}));
    let _ = match panic::catch_unwind(|| run(&home, host, event))
        .unwrap_or_else(|_| Err(anyhow!("it hit a bug; please report it")))
    {
        Ok(()) => pulse.beat(),
        Err(error) => pulse.fail(&store::explain(&error, &home)),
    };
}

fn run(home: &Home, host: Host, event: Event) -> Result<()> {
    // Doctor reports a broken config.toml. Memory goes on meanwhile.
    let hook = Hook {
        home: home.clone(),
        host,
        payload: Payload::read()?,
        settings: Settings::load(home).unwrap_or_default(),
    };
    let output = match event {
        Event::SessionStart => hook.session_start()?,
        Event::Prompt => hook.prompt()?,
        Event::Stop => hook.stop()?,
    };
    output.map_or(Ok(()), |output| Ok(std::io::stdout().write_all(format!("{output}\n").as_bytes())?))
}

impl Hook {
    /// `None` in an excluded project.
    fn open(&self) -> Result<Option<(Remem, Place)>> {
        let remem = Remem::open_within(&self.home, PATIENCE)?;
        remem.nudge();
        let place = remem.place_at(&self.payload.cwd.clone().map_or_else(std::env::current_dir, Ok)?)?;
        Ok((!remem.is_excluded(&place)?).then_some((remem, place)))
    }
}
