//! `remem app`.

use anyhow::Result;

use super::{Context, output};
use crate::{
    app,
    system::{files, process::open_in_browser},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Command {
    /// The port on 127.0.0.1; 0 takes any that is free
    #[arg(long, default_value_t = 5577)]
    port: u16,
    /// Only print the link with its token
    #[arg(long)]
    print_url: bool,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let token = app::token(&context.home)?;
        let link = |port: u16| format!("http://127.0.0.1:{port}/?token={token}");
        if self.print_url {
            return output::print(link(self.port) + "\n");
        }
        let listener = app::listen(self.port)?;
        let link = link(listener.local_addr()?.port());
        app::serve(listener, token.clone(), context.caller.clone(), || {
            output::print(format!("{link}\nPress Ctrl-C to stop.\n"))?;
            if self.no_open { Ok(()) } else { open_browser(context, &link) }
        })
    }
}

/// Other users can read a command line, so the browser gets a private file that leads to the link.
fn open_browser(context: &Context, link: &str) -> Result<()> {
    let file = context.home.app_token().with_extension("html");
    files::write_atomically(
        &file,
        format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open remem</a>"#)
            .as_bytes(),
    )?;
    // Without a browser, the printed link is enough.
    let _ = open_in_browser(file);
    Ok(())
}
