//! A command on a real terminal, for those that ask questions.

use std::{
    fs::File,
    io::{Read, Write},
    process::{Command, Stdio},
};

use rustix::pty::{self, OpenptFlags};

use super::Running;

pub struct Terminal {
    process: Running,
    screen: File,
    unread: String,
}

impl Terminal {
    pub fn run(command: &mut Command) -> Self {
        let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
        let name = pty::ptsname(&screen, Vec::new()).unwrap();
        let side = || File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
        let process =
            Running(command.env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side()).spawn().unwrap());
        // Reading ends only once nobody else has the terminal open.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { process, screen: screen.into(), unread: String::new() }
    }

    fn read_more(&mut self) -> bool {
        let mut buffer = [0; 4096];
        let length = self.screen.read(&mut buffer).unwrap_or(0);
        self.unread += &String::from_utf8_lossy(&buffer[..length]);
        length > 0
    }

    /// Waits for output that matches, and returns the first group, or else the match. `None` if the output ends first.
    pub fn wait_for(&mut self, pattern: &str) -> Option<String> {
        let pattern = regex::Regex::new(pattern).unwrap();
        while !pattern.is_match(&self.unread) {
            self.read_more().then_some(())?;
        }
        let found = pattern.captures(&self.unread)?;
        let (text, end) = (found.get(1).unwrap_or(found.get_match()).as_str().to_owned(), found.get_match().end());
        self.unread.drain(..end);
        Some(text)
    }

    #[track_caller]
    pub fn expect(&mut self, pattern: &str) -> String {
        self.wait_for(pattern).unwrap_or_else(|| panic!("{pattern} is missing from:\n{}", self.unread))
    }

    #[track_caller]
    pub fn answer(mut self, question: &str, answer: &str) -> Self {
        self.expect(question);
        self.screen.write_all(format!("{answer}\n").as_bytes()).unwrap();
        self
    }

    /// Returns the rest of the output.
    #[track_caller]
    pub fn ends_with(mut self, code: i32) -> String {
        while self.read_more() {}
        assert_eq!(self.process.0.wait().unwrap().code(), Some(code), "{}", self.unread);
        self.unread
    }
}
