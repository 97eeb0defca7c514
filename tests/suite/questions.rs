//! What is asked on a terminal, and only there.

use crate::support::{
    REMEM, Sandbox, assert_has, ids, read,
    team::{SIGN_IN_LINK, Team, consent},
    terminal::Terminal,
    write,
};

fn on_terminal(sandbox: &Sandbox, arguments: &[&str]) -> Terminal {
    Terminal::run(sandbox.command(REMEM).args(arguments))
}

#[test]
fn forgetting_asks_first() {
    let sandbox = Sandbox::new();
    let id = sandbox.save(&["Soon gone"]);
    on_terminal(&sandbox, &["forget", &id]).answer("(?s)Soon gone.*for good\\?", "").ends_with(2);
    assert_eq!(sandbox.search("gone").len(), 1);
    on_terminal(&sandbox, &["forget", &id]).answer("for good\\?", "Y").ends_with(0);
    assert!(!sandbox.holds("Soon gone"));
}

#[test]
fn the_first_index_offers_git_hooks() {
    let sandbox = Sandbox::new();
    on_terminal(&sandbox, &["index"]).answer("git hooks", "y").ends_with(0);
    assert_has(&read(sandbox.shop.join(".git/hooks/post-commit")), &["index --from-hook"]);
    assert!(!on_terminal(&sandbox, &["index"]).ends_with(0).contains("git hooks"));
}

#[test]
fn activation_offers_a_backfill() {
    let sandbox = Sandbox::new();
    let transcript =
        include_str!("../transcripts/claude.jsonl").replace("/home/dev/shop", sandbox.shop.to_str().unwrap());
    write(sandbox.home.join(".claude/projects/shop/old.jsonl"), transcript);
    on_terminal(&sandbox, &["install", "--target", "claude", "--hooks-only"]).answer("\\[y/N\\]", "y").ends_with(0);
    assert!(!ids(&sandbox.remem(&["timeline"]).ok()).is_empty());
}

#[test]
fn review_settles_one_memory_at_a_time() {
    let sandbox = Sandbox::new();
    write(sandbox.shop.join("cart.py"), "1");
    sandbox.save(&["cart.py rounds down"]);
    write(sandbox.shop.join("cart.py"), "2");
    on_terminal(&sandbox, &["review"]).answer("(?s)rounds down.*\\? ", "r").ends_with(0);
    assert_has(&sandbox.remem(&["search", "rounds"]).ok(), &["only retired"]);
}

#[test]
fn a_sign_in_can_be_pasted_back_and_sharing_asks_first() {
    let (team, laptop) = (Team::start(None), Sandbox::new());
    team.invite("acme", "writer", "member");
    let mut login = on_terminal(&laptop, &["login", &team.url]);
    let address = consent(&login.expect(SIGN_IN_LINK), "writer", &[]);
    assert_has(&login.answer("paste here", address.as_str()).ends_with(0), &["Signed in to acme"]);
    laptop.save(&["Shown first"]);
    on_terminal(&laptop, &["share"]).answer("(?s)Shown first.*Share it\\?", "n").ends_with(2);
    assert_has(&on_terminal(&laptop, &["share"]).answer("Share it\\?", "y").ends_with(0), &["sent 1"]);
}
