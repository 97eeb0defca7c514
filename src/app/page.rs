//! The page as one document, for the browser and for MCP Apps hosts alike.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("page/style.css");
/// The files share one scope, so that there is nothing to build.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/api.js"),
    include_str!("page/overview.js"),
    include_str!("page/sessions.js"),
    include_str!("page/memory.js"),
    include_str!("page/work.js"),
    include_str!("page/main.js"),
);

pub static HTML: LazyLock<String> = LazyLock::new(|| {
    include_str!("page/index.html")
        .replace("<style></style>", &format!("<style>{STYLE}</style>"))
        .replace("<script></script>", &format!("<script>{SCRIPT}</script>"))
});

/// Only our own style and script run, and they can reach only this server.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|source| BASE64_STANDARD.encode(Sha256::digest(source)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
});
