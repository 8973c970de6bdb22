//! Secrets as real tools print them, on their way through `porthole run`.

use crate::support::TestServer;
use crate::{ending, feed};

/// What viewers get of a bash `script` that has these `variables`.
fn shown(script: &str, variables: &[(&str, &str)]) -> String {
    let server = TestServer::start(&[]);
    let mut command = server.porthole();
    command.envs(variables.iter().copied()).args(["run", "-c", script]);
    assert!(feed(&mut command, b"").status.success());
    ending(&server, "bash-1");
    server.text("bash-1")
}

#[test]
fn a_token_that_grep_colours_is_masked() {
    let body = "Made1Up".repeat(6);
    let text = shown("echo GH=ghp_$BODY | grep --color=always ghp_", &[("BODY", &body)]);
    assert!(text.contains('\x1b') && text.contains("[masked]") && !text.contains("1Up"), "{text}");
}

#[test]
fn a_value_is_masked_as_bash_and_base64_write_it() {
    let script = r#"(set -x; : "$DB_PASS") 2>&1; printf '%q\n' "$DB_PASS"
        export -p | grep -o '"made.*'; printf %s "me:$DB_PASS" | base64"#;
    let text = shown(script, &[("DB_PASS", "made Up'x\"y/$Tail42")]);
    assert_eq!(text, "+ : '[masked]'\n[masked]\n\"[masked]\"\nbWU6[masked]\n");
}

#[test]
fn the_password_of_a_url_in_a_variable_is_masked_there_and_alone() {
    let script = r#"echo "$DATABASE_URL"; echo "$DATABASE_URL" | tr :@ '  '"#;
    let text = shown(script, &[("DATABASE_URL", "postgres://app:madeUp42@db/shop")]);
    assert_eq!(text, "postgres://app:[masked]@db/shop\npostgres //app [masked] db/shop\n");
}

#[test]
fn a_key_with_headers_is_masked_after_a_prefix() {
    let script = r#"printf '%s\n' "-----BEGIN $TITLE-----" 'Proc-Type: 4,ENCRYPTED' '' $ROW $ROW \
        "-----END $TITLE-----" | grep -n ''"#;
    let text = shown(script, &[("TITLE", "RSA PRIVATE KEY"), ("ROW", &"TWFkZVVw".repeat(8))]);
    assert!(text.contains("2:Proc-Type: 4,ENCRYPTED\n3:\n4:[masked]\n5:[masked]\n6:--"), "{text}");
}
