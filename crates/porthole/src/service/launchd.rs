//! A launchd agent.

use anyhow::Result;

use super::{Launch, MARK, Manager, call};

const LABEL: &str = "dev.porthole.serve";

pub static MANAGER: Manager = Manager {
    name: "launchd",
    is_here: || which::which("launchctl").is_ok(),
    file: || {
        std::env::home_dir().unwrap_or_default().join(format!("Library/LaunchAgents/{LABEL}.plist"))
    },
    text,
    // It loads all that is in the folder at login.
    enable: || Ok(()),
    restart: || {
        unload().and_then(|()| {
            call("launchctl", &["bootstrap", &domain(), &MANAGER.file().to_string_lossy()])
        })
    },
    disable: unload,
    forget: || Ok(()),
};

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn unload() -> Result<()> {
    let service = format!("{}/{LABEL}", domain());
    call("launchctl", &["print", &service])
        .map_or(Ok(()), |()| call("launchctl", &["bootout", &service]))
}

fn string(text: &str) -> String {
    let mut escaped = String::new();
    let _ = pulldown_cmark_escape::escape_html_body_text(&mut escaped, text);
    format!("<string>{escaped}</string>")
}

fn text(Launch { words, variables, log }: &Launch) -> Result<String> {
    let (words, log) = (String::from_iter(words.iter().map(|word| string(word))), string(log));
    let variables = String::from_iter(
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))),
    );
    Ok(format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK}. The server's settings belong in porthole/config.toml. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict>{variables}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    ))
}
