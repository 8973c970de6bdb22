use super::*;

/// Made-up token bodies are built here, so that no scanner takes this file for a leak.
fn body(length: usize) -> String {
    "A1B2C3D4E5".chars().cycle().take(length).collect()
}

fn secrets() -> Secrets {
    Secrets::new(["hunter2", "hunter2-and-more", "ter2xyz", "пароль-密码", "line one\nline two"])
}

/// Pairs of a text and its masked form.
fn cases() -> Vec<(String, String)> {
    let (b16, b36, b64) = (body(16), body(36), body(64));
    let (begin, end) = ("-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----");
    let masked = [
        ("a hunter2 b".into(), "a # b".into()),
        ("hunter2hunter2".into(), "##".into()),
        ("hunter2-and-more, hunter2-and-less".into(), "#, #-and-less".into()),
        ("overlap hunter2xyz.".into(), "overlap #.".into()),
        ("é пароль-密码 é".into(), "é # é".into()),
        ("line one\r\nline two\r\n> line two".into(), "#\r\n> #".into()),
        (format!("x=ghp_{b36}\n"), "x=ghp_#\n".into()),
        (format!("ghp_{b36}hunter2-and-more!"), "ghp_#!".into()),
        (format!("\x1b[1;31msk-{b36}\x1b[0m"), "\x1b[1;31msk-#\x1b[0m".into()),
        (format!("\"a\\nsk-ant-api03-{b36}\""), "\"a\\nsk-ant-#\"".into()),
        (format!("id%3DAKIA{b16}&"), "id%3DAKIA#&".into()),
        (format!("Authorization: Bearer {b36}==\r\n"), "Authorization: Bearer #\r\n".into()),
        (format!("eyJ{b16}.eyJ{b36}.{b36}. Next"), "eyJ#. Next".into()),
        (format!("{begin}\n{b64}\n{b64}\nAB==\n{end}\n"), format!("{begin}\n#\n{end}\n")),
        (format!("{begin}\\n{b64}\\n{end}\\n"), format!("{begin}\\n#\\n{end}\\n")),
    ];
    let untouched = [
        format!("task-{b36} hunter ghp_short npm_config_registry sk-learn-is-a-long-package-name"),
        format!("eyJ{b36} is plain base64"),
        format!("-----BEGIN CERTIFICATE-----\n{b64}\n"),
        format!("{begin}\nis how a key starts"),
        "ends in hunt".into(),
    ];
    let masked = masked.map(|(text, masked): (String, String)| (text, masked.replace('#', MASK)));
    masked.into_iter().chain(untouched.map(|text| (text.clone(), text))).collect()
}

#[test]
fn masks_values_and_shapes_and_nothing_else() {
    for (text, masked) in cases() {
        assert_eq!(secrets().mask(&text), masked);
    }
}

#[test]
fn gives_the_same_text_wherever_the_stream_is_cut() {
    let secrets = secrets();
    let (texts, masked): (Vec<_>, Vec<_>) = cases().into_iter().unzip();
    let (text, expected) = (texts.join(" | "), masked.join(" | "));
    for (cut, _) in text.char_indices() {
        let mut masker = Masker::new(secrets.clone());
        let first = masker.push(&text[..cut]).to_owned();
        assert_eq!(first + masker.push_last(&text[cut..]), expected, "cut at {cut}");
    }
    let characters: Vec<char> = text.chars().collect();
    for size in 1..40 {
        let mut masker = Masker::new(secrets.clone());
        let parts = characters.chunks(size).map(String::from_iter);
        let shown: String = parts.map(|part| masker.push(&part).to_owned()).collect();
        assert_eq!(shown + masker.push_last(""), expected, "parts of {size}");
    }
}

#[test]
fn holds_back_no_prompt_or_progress_bar() {
    let mut masker = Masker::new(secrets());
    for text in ["Password: ", "\r[==>  ] 40%", "Downloading", " to disk", "-", " ghp_"] {
        assert_eq!(masker.push(text), text);
    }
}

#[test]
fn a_pause_releases_a_few_bytes_and_the_rest_is_still_masked() {
    let mut masker = Masker::new(secrets());
    assert_eq!(masker.push("press h"), "press ");
    assert_eq!(masker.release(), "h");
    assert_eq!(masker.push("unter2 hunte"), "[masked] ");
    assert_eq!(masker.release(), "");
    assert_eq!(masker.push("r2 "), "[masked] ");
}

#[test]
fn picks_variables_by_name_and_skips_short_values() {
    let variables = [
        ("CI_TOKEN", "value-1"),
        ("app_secret", "value-2"),
        ("DB_PASSWORD", " value-3\r\n"),
        ("X_API_KEY", "value-4"),
        ("AWS_SECRET_ACCESS_KEY", "value-5"),
        ("NAMED", "value-6"),
        ("TOKEN_FILE", "value-7"),
        ("USE_TOKEN", "false"),
    ];
    let secrets = Secrets::from_environment(variables, &["NAMED".into()]);
    assert_eq!(
        secrets.mask("value-1 value-2 value-3 value-4 value-5 value-6 value-7 false"),
        "# # # # # # value-7 false".replace('#', MASK)
    );
}

#[test]
fn an_endless_candidate_is_not_held_for_ever() {
    let mut masker = Masker::new(Secrets::default());
    let text = format!("eyJ{}", body(20_000));
    assert_eq!(masker.push(&text), text);
}

#[test]
fn every_prefix_is_long_enough_for_the_sieve() {
    assert!(shapes::SHAPES.iter().all(|shape| shape.prefix.len() >= sieve::SIEVE_BYTES));
}
