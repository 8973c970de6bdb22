//! A systemd user unit.

use anyhow::{Result, ensure};

use super::{Launch, MARK, Manager, call};

const UNIT: &str = "porthole.service";

pub static MANAGER: Manager = Manager {
    name: "systemd",
    // A container often has the program, and no manager for it to talk to.
    is_here: || systemctl(&["show-environment"]).is_ok(),
    file: || crate::config::home().join("systemd/user").join(UNIT),
    text,
    enable: || systemctl(&["daemon-reload"]).and_then(|()| systemctl(&["enable", UNIT])),
    restart: || systemctl(&["restart", UNIT]),
    disable: || systemctl(&["disable", "--now", UNIT]),
    forget: || systemctl(&["daemon-reload"]),
};

fn systemctl(arguments: &[&str]) -> Result<()> {
    call("systemctl", &[&["--user"], arguments].concat())
}

/// One word, by "Quoting" in systemd.syntax(7).
fn quoted(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    if word.contains([' ', '"', '\'', '\\', ';']) { format!("\"{escaped}\"") } else { escaped }
}

fn text(Launch { words, variables, .. }: &Launch) -> Result<String> {
    ensure!(
        !words[0].contains(['"', '\'', '\\']),
        "systemd runs no program whose path has a quote or a backslash: {}",
        words[0]
    );
    // It expands variables in the arguments, and not in the program's path.
    let arguments = words[1..].iter().map(|word| quoted(&word.replace('$', "$$")));
    let command = Vec::from_iter([quoted(&words[0])].into_iter().chain(arguments)).join(" ");
    let variables =
        Vec::from_iter(variables.iter().map(|(name, value)| quoted(&format!("{name}={value}"))))
            .join(" ");
    Ok(format!(
        "# {MARK}. The server's settings belong in porthole/config.toml.\n\
         [Unit]\nDescription=Porthole\n\n\
         [Service]\nExecStart={command}\nEnvironment={variables}\nRestart=on-failure\nRestartSec=1\n\n\
         [Install]\nWantedBy=default.target\n"
    ))
}
