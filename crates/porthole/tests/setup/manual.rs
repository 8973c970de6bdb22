//! The reference of commands has exactly the commands and flags of `--help`, and the manual's links lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::home::Home;
use crate::support::tree;

const REFERENCE: &str = include_str!("../../../../docs/commands.md");

fn flags_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|it: char| !it.is_ascii_lowercase() && it != '-');
    words
        .filter(|word| word.starts_with("--") && !["--", "--help", "--workspace"].contains(word))
        .map(str::to_owned)
        .collect()
}

/// The flags of a command, and of those below it.
fn flags_of(home: &Home, command: &[&str]) -> BTreeSet<String> {
    let help = home.ok(&[command, &["--help"]].concat());
    let options =
        help.lines().filter(|line| line.starts_with("      --") || line.starts_with("  -"));
    let mut flags = BTreeSet::from_iter(
        options.flat_map(|line| flags_in(line.trim().split("  ").next().unwrap())),
    );
    let verbs = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for verb in
        verbs.filter_map(|line| line[2..].split(' ').next()).filter(|it| !["", "help"].contains(it))
    {
        flags.extend(flags_of(home, &[command, &[verb]].concat()));
    }
    flags
}

#[test]
fn the_reference_has_the_commands_and_flags_of_the_help() {
    let (home, (commands, rest)) = (Home::new(), REFERENCE.split_once("\n## ").unwrap());
    let rows = |text: &'static str| text.lines().filter_map(|line| line.strip_prefix("| `"));
    let (shared, commands): (Vec<_>, Vec<_>) =
        rows(commands).partition(|row| row.starts_with("MIRROR"));
    let of_serve =
        String::from_iter(rows(rest).map(|row| row.split(" | ").next().unwrap().to_owned() + " "));
    let mut names = Vec::new();
    for usage in commands.iter().map(|row| row.split('`').next().unwrap()) {
        let name = usage.split(' ').next().unwrap();
        let written = flags_in(&usage.replace("MIRROR", shared[0]).replace("FLAGS", &of_serve));
        assert_eq!(written, flags_of(&home, &[name]), "{name}");
        names.push(name);
    }
    let help = home.ok(&["--help"]);
    let listed = help
        .split("Options:")
        .next()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    assert_eq!(names, Vec::from_iter(listed));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = tree(&root.join("docs"))
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == "md"));
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    };
    for page in pages.chain(["README.md", "README.zh.md"].map(|name| root.join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == fragment
                })
            };
            assert!(
                target.exists()
                    && (fragment.is_empty() || fs::read_to_string(&target).is_ok_and(has_heading)),
                "{}: {link}",
                page.display()
            );
        }
    }
}
