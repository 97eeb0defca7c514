//! Removes secrets and `<private>` text. Everything stored or logged passes through here first, before any cutting.

use std::{
    borrow::Cow,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Captures, Regex, RegexBuilder};

const MARK: &str = "[redacted]";

struct Rule {
    /// Lower-case text that any match contains. A rule is compiled only once one is seen, which keeps hooks quick.
    clues: &'static [&'static str],
    /// The last group that took part in a match is the secret.
    pattern: &'static str,
    is_secret: fn(&Captures) -> bool,
}

const RULES: &[Rule] = &[
    Rule {
        clues: &["private key"],
        pattern: r#"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn]|["'+>])*(?:Proc-Type|Version:|Comment:|[A-Za-z0-9+/]{16})(?s:.*?-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|.*))"#,
        is_secret: |_| true,
    },
    Rule {
        clues: &["://"],
        pattern: r#"://[^\s:/@"']*:([^\s/"']+)@|://([A-Za-z0-9_-]{20,})@|://\w+:([A-Za-z][^\s@"']*)@"#,
        is_secret: |found| !is_placeholder(secret(found)),
    },
    Rule {
        clues: &[
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "xapp-",
            "akia",
            "asia",
            "aiza",
            "ya29.",
            "npm_",
            "hf_",
            "gsk_",
            "xai-",
            "pypi-",
            "shpat_",
            "dop_v1_",
            "eyj",
            "sg.",
            "hooks.slack",
            "age-secret",
            "remem_",
        ],
        pattern: concat!(
            r"\b((?:sk-|xai-|pypi-|glpat-|github_pat_|xox[a-z]-|xapp-|ya29\.|AIza|AGE-SECRET-KEY-)[\w-]{16,}",
            r"|(?:[sr]k_live|[sr]k_test|whsec|gh[pousr]|npm|hf|gsk|shpat|dop_v1)_[A-Za-z0-9]{16,}|A[KS]IA[A-Z0-9]{16}|remem_[a-z0-9]{52}",
            r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|SG\.[\w-]{16,}\.[\w-]{16,}|hooks\.slack\.com/services/[\w/]{20,})",
        ),
        is_secret: |found| {
            secret(found).iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
                || !is_words(secret(found))
                || !secret(found).contains(&b'-')
        },
    },
    Rule {
        clues: &["authorization", "bearer ", "cookie:"],
        pattern: concat!(
            r#"(?i)authorization["']?\s*[:=]\s*["']?(?:(?:bearer|basic|token|api-?key|bot) +([\w.~+/=-]{6,})|([\w.~+/=-]{16,}))"#,
            r#"|\bbearer +([\w.~+/=-]{12,})|cookie: *((?:[\w.-]+=[^\s;"']*; *)*[\w.-]+=[^\s;"']{8,})"#,
        ),
        is_secret: |found| !is_words(secret(found)) || (found.get(1).is_some() && secret(found).len() >= 12),
    },
    Rule {
        clues: &["pass", "secret", "token", "api_key", "apikey", "access_key"],
        pattern: concat!(
            r#"(?:(?:PASS(?:WORD|WD)?|SECRET|TOKEN|API_?KEY|ACCESS_KEY)((?:_[A-Z0-9]+){0,3})(?:=|"?\s+value: +)"#,
            r#"|ENV \w*(?:PASSWORD|SECRET|TOKEN|API_KEY) +|secret_access_key +|(?i:<password>))["']?([^\s"'`<]*[^\s"'`<,;.)\\])"#,
        ),
        is_secret: is_variable_secret,
    },
    Rule {
        clues: &["pass", "pwd", "secret", "token", "key", "credential", "sig=", "signature=", "_auth"],
        pattern: concat!(
            r#"(?i)(pass(?:word|wd|phrase)|[_.-]pass|pwd|secret|token|credentials?|(?:api|access|secret|private|account|auth|signing|encryption|license|master)[ _-]?key(?:_base)?|_key|[?&]key|[?&]sig|signature|(?-i:_auth))"#,
            r#"(?:\\?["']\]?|\*\*|`)?([ \t]*(?:: *&?\w+ += |:=|=>|[:=])(?:\*\*)?[ \t]*)(?:\\?"([^"\r\n\\]+)|'([^'\r\n]+)|`([^`\r\n]+)|([^\s"'`&,;\\]+))"#,
        ),
        is_secret: is_assigned_secret,
    },
    Rule {
        clues: &["password", "passphrase", "passcode", "secret", "token", "api key", "access key"],
        pattern: concat!(
            r#"(?i)\b(pass(?:word|phrase|code)|secret|token|(?:api|access|secret) key)((?: (?:for|of|on|to)(?: [\w.@/-]+){1,4}?)? (?:is now|is set to|is|was|to|will be):? | )"#,
            r#"(?:"([^"\r\n]+)"|'([^'\r\n]+)'|`([^`\r\n]+)`|(\S*[^\s.,;:)]))"#,
        ),
        is_secret: is_stated_secret,
    },
    Rule {
        clues: &["--pass", "-token ", "-secret ", "-key "],
        pattern: r#"--(?:[a-z]+-)*(?:password|passphrase|pass|token|secret|api-key|secret-key|access-key) +["']?([^\s"'-][^\s"']{3,})"#,
        is_secret: |found| !is_placeholder(secret(found)) && !is_ordinary_word(secret(found)),
    },
    Rule {
        clues: &["curl ", "identified ", "mysql", "sshpass", "redis-cli", "docker login"],
        pattern: concat!(
            r#"curl (?:[^\n]|\\\n)*?(?:-u *|--user[ =]+)["']?[\w.@-]*:([^\s"'/][^\s"']*)|mysql\w* (?:-\S+ (?:[^\s-]\S* )?)*?-p["']?([^\s"']+)"#,
            r#"|(?:sshpass|docker login[^\n]*?) -p *["']?([^\s"']+)|redis-cli[^\n]*? -a +["']?([^\s"']+)|(?i:identified (?:with \w+ )?by) '([^']+)"#,
        ),
        is_secret: |found| !is_placeholder(secret(found)),
    },
];

/// What stays of a removed span.
type Remains = fn(&str) -> String;

/// `text` as it may be stored.
pub fn redact(text: &str) -> Cow<'_, str> {
    redact_leaving(text, |_| String::new())
}

/// The same for code, where every line must keep its number.
pub fn redact_in_place(text: &str) -> Cow<'_, str> {
    redact_leaving(text, |removed| removed.matches('\n').collect())
}

fn redact_leaving(text: &str, remains: Remains) -> Cow<'_, str> {
    static CLUES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let clues =
            RULES.iter().enumerate().flat_map(|(rule, Rule { clues, .. })| clues.iter().map(move |&clue| (clue, rule)));
        let (clues, rules): (Vec<&str>, Vec<usize>) = clues.chain([("<private", RULES.len())]).unzip();
        let finder =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA)).build(clues);
        (finder.expect("valid clues"), rules)
    });
    let (finder, rules) = &*CLUES;
    let suspected =
        |text: &str| finder.find_overlapping_iter(text).fold(0u32, |set, clue| set | 1 << rules[clue.pattern()]);
    let (mut text, mut set) = (Cow::Borrowed(text), suspected(text));
    if set & 1 << RULES.len() != 0 {
        text = without_private(&text, remains).into();
        set = suspected(&text);
    }
    for rule in (0..RULES.len()).filter(|rule| set & 1 << rule != 0) {
        if let Some(cleaned) = apply(rule, &text, remains) {
            text = cleaned.into();
        }
    }
    text
}

/// Drops `<private>` spans, nested ones too. One that is never closed runs to the end, unless the tag is only quoted.
fn without_private(text: &str, remains: Remains) -> String {
    let (lowered, mut kept, mut depth, mut from) = (text.to_ascii_lowercase(), String::new(), 0usize, 0);
    for (at, _) in lowered.match_indices('<') {
        if lowered[at..].starts_with("<private>")
            || lowered[at..].strip_prefix("<private ").is_some_and(|rest| {
                rest.starts_with('>') || rest.split(' ').next().is_some_and(|word| word.contains("=\""))
            })
        {
            if depth == 0 {
                kept.push_str(&text[from..at]);
                from = at;
            }
            depth += 1;
        } else if depth > 0 && lowered[at..].starts_with("</private>") {
            depth -= 1;
            kept.push_str(&remains(&text[from..at]));
            from = at + "</private>".len();
        }
    }
    let is_quoted = |(at, _): (usize, &str)| {
        let (before, after) = (&lowered[..from + at], &lowered[from + at + "<private".len()..]);
        [">\"", ">'", ">`"].iter().any(|end| after.starts_with(end) && before.ends_with(&end[1..]))
    };
    let is_mention =
        lowered[from..].starts_with("<private") && lowered[from..].match_indices("<private").all(is_quoted);
    kept + if depth == 0 || is_mention { &text[from..] } else { "" }
}

fn apply(rule: usize, text: &str, remains: Remains) -> Option<String> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let Rule { pattern, is_secret, .. } = RULES[rule];
    let regex = COMPILED[rule].get_or_init(|| RegexBuilder::new(pattern).unicode(false).build().expect("a valid rule"));
    let (mut cleaned, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = regex.captures_at(text.as_bytes(), from) {
        let value = found.iter().flatten().last()?;
        // A harmless value may itself be the name of a secret, as in `token: password=…`. Long ones are not read twice.
        from = if value.len() < 200 { value.start() } else { value.end() }.max(found.get_match().start() + 1);
        if !value.as_bytes().starts_with(&MARK.as_bytes()[..MARK.len() - 1]) && is_secret(&found) {
            let (start, end) =
                (text.floor_char_boundary(value.start()).max(copied), text.ceil_char_boundary(value.end()));
            cleaned.extend([&text[copied..start], MARK, &remains(&text[start..end.max(start)])]);
            copied = end;
            from = copied;
        }
    }
    (copied > 0).then(|| cleaned + &text[copied..])
}

fn secret<'t>(found: &Captures<'t>) -> &'t [u8] {
    found.iter().flatten().last().map_or(&[], |value| value.as_bytes())
}

fn names_password(found: &Captures) -> bool {
    found[1].to_ascii_lowercase().windows(3).any(|letters| letters == b"pas" || letters == b"pwd")
}

/// `NAME=value`, `"name": "value"` and the like, but not `token = next_token()` or `password: String`.
fn is_assigned_secret(found: &Captures) -> bool {
    let (value, quoted) = (secret(found), found.get(6).is_none());
    let is_path = [&b"/"[..], b"./", b"~/"].iter().any(|start| value.starts_with(start))
        && (&found[1] == b"PWD" || !value.iter().any(u8::is_ascii_uppercase));
    let is_code = !quoted && (value.starts_with(b":") || value.starts_with(b"=") || is_expression(value));
    if value.len() < 4 || is_placeholder(value) || is_path || is_code || is_ordinary_word(value) {
        return false;
    }
    // Most things called a key are no secret: `CACHE_KEY=user_profile`.
    if found[1].eq_ignore_ascii_case(b"_key") {
        return value.len() >= 12
            && (is_one_word(value)
                || (!is_words(value)
                    && value.iter().filter(|byte| b"_:".contains(byte)).count() < 2
                    && !value.contains(&b'{')));
    }
    let like_a_variable = &found[2] == b"=" && !found[1].iter().any(u8::is_ascii_lowercase);
    let is_amount = value.len() < 10 && value.iter().all(|byte| byte.is_ascii_digit() || b"._smhdk".contains(byte));
    names_password(found)
        || (!is_amount
            && (like_a_variable || !is_words(value) || (value.len() >= 16 && (quoted || is_one_word(value)))))
}

/// `DB_PASSWORD_PROD=value`, where the value may hold any punctuation, but not `TOKEN_TTL=3600`.
fn is_variable_secret(found: &Captures) -> bool {
    const ABOUT_IT: &str = "FILE PATH DIR URL URI TTL NAME ID LENGTH LIMIT COUNT SIZE TYPE HEADER PREFIX EXPIRY TIMEOUT ENDPOINT SECONDS DAYS ENV RATE";
    let (value, suffix) = (secret(found), found.get(1).map_or(&b""[..], |suffix| suffix.as_bytes()));
    let is_about_it =
        suffix.split(|&byte| byte == b'_').any(|word| ABOUT_IT.split(' ').any(|about| about.as_bytes() == word));
    let is_plain = value.len() < 6
        || value.iter().all(u8::is_ascii_digit)
        || value.starts_with(b"/")
        || (!suffix.is_empty() && is_words(value));
    !(is_about_it || is_plain || is_placeholder(value) || is_expression(value) || is_ordinary_word(value))
}

/// "the password is hunter2", but not "the password is stored in the vault".
fn is_stated_secret(found: &Captures) -> bool {
    let (value, link) = (secret(found), &found[2]);
    if value.len() < 4 || is_placeholder(value) || is_expression(value) || is_ordinary_word(value) {
        return false;
    }
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let random = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !value.contains(&b'/');
    match (names_password(found), link) {
        (true, b" ") => random && value.len() >= 7,
        (true, _) if link.ends_with(b" to ") && !link.ends_with(b"set to ") => random || found.get(6).is_none(),
        (true, _) => true,
        (false, b" ") => random && value.len() >= 20,
        (false, _) => random && value.len() >= 8,
    }
}

fn is_placeholder(value: &[u8]) -> bool {
    let is_variable =
        matches!(value, [b'$', next, ..] if !next.is_ascii_digit() && (b"{(".contains(next) || is_words(&value[1..])));
    is_variable
        || matches!(value, [b'<' | b'{', ..] | [b'[', .., b']'] | [b'[', b'A'..=b'z', ..])
        || value.iter().all(|byte| b"*x.X".contains(byte))
}

/// A call, an index, a generic type or a field: `env("KEY")`, `Option<String>`, `self.token`.
fn is_expression(value: &[u8]) -> bool {
    let name = value.iter().take_while(|byte| byte.is_ascii_alphabetic() || b"_.:".contains(byte)).count();
    let is_bare_name = name > 6 && value[name..].iter().all(|&byte| byte == b')');
    let names_a_secret = || {
        is_words(value)
            && value[1..].iter().any(u8::is_ascii_uppercase)
            && ["password", "secret"].iter().any(|word| String::from_utf8_lossy(value).to_lowercase().contains(word))
    };
    let is_field =
        is_bare_name && ((value[0].is_ascii_lowercase() && value[..name - 1].contains(&b'.')) || names_a_secret());
    is_field || (name > 0 && value.get(name).is_some_and(|next| b"([<".contains(next)))
}

/// Letters joined the way names are, with nothing random about them.
fn is_words(value: &[u8]) -> bool {
    let capitals = value.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let evenly_cased = capitals * 3 <= value.len() || !value.iter().any(u8::is_ascii_lowercase);
    evenly_cased && value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-. )".contains(byte) || !byte.is_ascii())
}

fn is_one_word(value: &[u8]) -> bool {
    value.iter().all(u8::is_ascii_lowercase)
}

/// A word that says something about a password without being one.
fn is_ordinary_word(value: &[u8]) -> bool {
    const WORDS: &str = "always argon2 argon2id available bcrypt blank bool boolean case-sensitive correct different either empty false field \
        flag from given good hidden incorrect inside invalid kept known long longer mandatory maximum minimum plaintext must necessary never none null once only option optional \
        part password present read reset same scrypt secret sent short should shown still string strong text that then there this token true \
        undefined unique unknown unset valid visible weak what when where with written wrong your";
    let word = String::from_utf8_lossy(value).to_ascii_lowercase();
    let word = word.trim_end_matches(['.', ')', '?']);
    let is_inflected = word.rsplit('-').next().is_some_and(|last| last.bytes().all(|byte| byte.is_ascii_lowercase()))
        && ["ed", "ing", "ly"].iter().any(|end| word.ends_with(end));
    is_inflected || WORDS.split(' ').any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Invented values, with `@@` where each stands in its text.
    const SECRETS: &[(&str, &str)] = &[
        ("export API_KEY=@@", "ab12.cd34ef56gh78"),
        ("STRIPE_KEY=@@ npm start", "onlylettershere"),
        ("postgres://u:@@@db/x", "hunter2"),
        ("redis://:@@@cache:6379", "p@ss!word"),
        ("curl -H 'Authorization: Bearer @@'", "abc123def456ghi789"),
        ("Authorization: Basic @@", "dXNlcjpwYXNzd29yZA=="),
        ("-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----", "MIIEowIBAAKCAQEA"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n@@", "b3BlbnNzaC1rZXktdjE"),
        ("the staging password is @@, keep it safe", "Tr0ub4dor&3"),
        ("The password for the admin account is @@.", "swordfish"),
        ("I changed the password to @@", "n3wpassw0rd"),
        ("log in with password @@", "hunter22"),
        ("my api key is @@", "9f8e7d6c5b4a"),
        (r#"{"client_secret": "@@"}"#, "q8Zr-41xx"),
        (r#"{\"password\":\"@@\"}"#, "open sesame"),
        ("**Password:** @@", "letmein"),
        ("aws_secret_access_key = @@", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("use @@ for CI", concat!("ghp", "_0123456789abcdefghijABCDEFGHIJ012345")),
        ("key @@", concat!("sk-", "ant-api03-Abc123Def456Ghi789Jkl")),
        ("id @@", concat!("AKIA", "IOSFODNN7EXAMPLE")),
        ("jwt @@", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl"),
        ("mysql -u root -p@@ shop", "r00tpw"),
        ("curl -s -u deploy:@@ https://example.test", "s3cr3t"),
        ("deploy --token @@", "a1b2c3d4"),
        ("Cookie: session=@@", "8d1f0c2e77aa"),
        ("DB_PASSWORD_PROD=@@", "Xk9;aa77&zz"),
        ("DBPASS='@@'", "[9xk2Tq"),
        ("const apiKey: string = \"@@\"", "9f8e7d6c5b4a"),
        ("config['password'] = '@@'", "Summer.Rain"),
        ("stripe_key = \"@@\"", "9f8e7d6c5b4a3z"),
        ("postgres://u:@@@db/x", "ab/cd9"),
        ("Authorization: @@", "9f8e7d6c5b4a9f8e7d"),
        ("<password>@@</password>", "hunter22"),
        ("ENV DB_PASSWORD @@", "hunter22"),
        ("- name: DB_PASSWORD\n  value: \"@@\"", "hunter22"),
        ("CREATE USER a IDENTIFIED BY '@@'", "open sesame"),
        ("curl https://example.test \\\n -udeploy:@@", "s3cr3t"),
        ("keep <PRIVATE>a <private>b</private> @@</private> this", "diagnosis"),
        ("keep <private>never closed @@", "salary"),
        ("keep <private>a <private>b</private> @@", "salary"),
        ("the `<private>` tag: <private>@@", "salary"),
    ];

    #[test]
    fn secrets_are_removed() {
        for (text, value) in SECRETS {
            let cleaned = redact(&text.replacen("@@", value, 1)).into_owned();
            assert!(!cleaned.contains(value) && !cleaned.is_empty(), "{cleaned}");
            assert_eq!(redact(&cleaned), cleaned, "a second pass changed it");
        }
    }

    #[test]
    fn code_keeps_its_line_numbers() {
        for (text, value) in SECRETS {
            let code = text.replacen("@@", value, 1) + "\n<private>a\nb</private>\nlast";
            let cleaned = redact_in_place(&code);
            assert!(!cleaned.contains(value), "{cleaned}");
            assert!(!cleaned.ends_with("last") || cleaned.lines().count() == code.lines().count(), "{cleaned}");
        }
    }

    #[test]
    fn engineering_prose_survives() {
        for text in [
            "Fixed in 8b6ad6d42938c920b5fb483c644885ffaa72d660 for 7a0a301e-d468-45ba-abc6-81f3098af8ba",
            "The password is stored in the vault, and the token is refreshed hourly.",
            "let token = refreshAccessToken(user); max_tokens=4096; password: String",
            "Set API_KEY=$API_KEY or password: ${DB_PASSWORD}; see postgres://user:<password>@host",
            "Use a bearer token: the task-scheduler-background-worker reads self.secret = config.secret",
            "CACHE_KEY=user_profile USE_AUTH=oauth2 TOKEN_TTL=3600s PWD=/Users/Alice/shop; see pypi-trusted-publishing",
            "Call s.replace(\"<private>\", \"\") to strip the `<private>` tag",
            "Keys start with -----BEGIN PRIVATE KEY----- so accept PKCS8. Set-Cookie: SameSite=Lax is required; List<private Foo> too",
            "The password is plaintext there, the token is base64-encoded; login(password: SecretStr); password: hashedPassword",
            "Start mysql with docker run -p3306:3306",
            "The primary key is user_id; ssh://git@example.test:22/o/r; token: expires after 3600s",
            "Passwords use argon2; send the password to the server over TLS; the password reset flow",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_secret_goes_whatever_surrounds_it(before in "\\PC{0,30}", after in "\\PC{0,30}", (text, value) in proptest::sample::select(SECRETS)) {
            let text = format!("{before}\n{}\n{after}", text.replacen("@@", value, 1));
            prop_assert!(!redact(&text).contains(value));
        }
    }
}
