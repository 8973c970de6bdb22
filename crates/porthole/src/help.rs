//! `porthole --help`: the commands, grouped by what people do.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Set up", &["setup", "open", "status", "hooks", "service", "completions"]),
    ("Watch work", &["run", "pipe", "follow"]),
    ("Read what happened", &["ls", "tail", "show", "search", "wait", "export", "render"]),
    ("Delete", &["rm"]),
    ("Other machines and people", &["invite", "connect", "token"]),
    ("Run the server by hand", &["serve", "stop"]),
    ("For programs", &["signal", "event", "workflow", "hook"]),
];

/// Gives the built command a help that lists its subcommands in groups.
pub fn grouped(whole: Command) -> Command {
    let (header, literal) = (whole.get_styles().get_header(), whole.get_styles().get_literal());
    let mut list = String::new();
    for (heading, names) in GROUPS {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for name in names {
            let about = whole
                .find_subcommand(name)
                .and_then(Command::get_about)
                .cloned()
                .unwrap_or_default();
            let _ = writeln!(list, "  {literal}{name:13}{literal:#}{about}");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}\n\nStart with `porthole setup`. `porthole help COMMAND` explains one command."
    );
    whole.help_template(template)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_a_group() {
        let whole = crate::Cli::command();
        let shown = whole.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name());
        let grouped = super::GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
        assert_eq!(BTreeSet::from_iter(shown), BTreeSet::from_iter(grouped));
    }
}
