//! One spelling for all the URLs of a remote.

/// `host/owner/name`, without scheme, port or credentials. A local path stays a path.
pub fn normalize_origin(url: &str) -> String {
    let url = url.trim();
    let tidy = |path: &str| path.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned();
    let (authority, path) = match (url.split_once("://"), url.split_once(':')) {
        (Some(("file", path)), _) => return tidy(path),
        (Some((_, rest)), _) => {
            // A password may hold a slash, which nobody escapes.
            let rest = rest
                .rsplit_once('@')
                .filter(|(user, _)| user.contains(':') || !user.contains('/'))
                .map_or(rest, |(_, rest)| rest);
            rest.split_once('/').unwrap_or((rest, ""))
        }
        (None, Some((host, path))) if !host.contains('/') => (host.rsplit('@').next().unwrap_or(host), path),
        _ => return tidy(url),
    };
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |(host, _)| host);
    let path = path.split(['?', '#']).next().unwrap_or(path);
    format!("{host}/{}", tidy(path.trim_start_matches('/'))).to_lowercase()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_spelling_gives_one_origin_without_credentials(path in "[a-z]{1,8}/[a-z-]{1,8}", password in "[A-Z0-9/@!]{1,12}") {
            for url in [
                format!("git@example.test:{path}.git"),
                format!("https://u:{password}@Example.test/{path}"),
                format!("https://TOKEN@example.test/{path}.git/?key=1"),
                format!("ssh://git@example.test:2222/{path}.git"),
            ] {
                prop_assert_eq!(normalize_origin(&url), format!("example.test/{path}"));
            }
        }
    }

    #[test]
    fn local_paths_keep_their_case() {
        assert_eq!(normalize_origin("file:///srv/Shop.git"), normalize_origin("/srv/Shop/.git"));
        assert_ne!(normalize_origin("/srv/Shop"), normalize_origin("/srv/shop"));
    }
}
