//! Just enough of the shell's grammar to see which programs a command runs, and with what.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

/// Words that come before the program that a simple command is really about.
const LEAD_INS: [&str; 15] = [
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nohup", "sudo", "then",
    "time", "until", "while",
];

/// A simple command, with quotes removed and the script's own variables filled in.
#[derive(Default)]
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub outputs: Vec<String>,
}

/// The simple commands of `script`. Here-documents are left out.
pub fn commands(script: &str) -> Vec<Command> {
    let mut splitter = Splitter::default();
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' => splitter.word().extend(chars.by_ref().take_while(|c| *c != '\'')),
            '"' => double_quoted(&mut chars, splitter.word()),
            '\\' => {
                if let Some(escaped) = chars.next().filter(|c| *c != '\n') {
                    splitter.word().push(escaped);
                }
            }
            '#' if splitter.word.is_none() => while chars.next_if(|c| *c != '\n').is_some() {},
            '>' => {
                while chars.next_if(|c| matches!(c, '>' | '|' | '&')).is_some() {}
                splitter.expect(Role::Output);
            }
            '<' if chars.next_if_eq(&'<').is_some() => {
                let is_string = chars.next_if_eq(&'<').is_some();
                chars.next_if_eq(&'-');
                splitter.expect(if is_string { Role::Argument } else { Role::Delimiter });
            }
            '\n' => {
                splitter.end_command();
                splitter.delimiters.drain(..).for_each(|end| skip_lines_to(&mut chars, &end));
            }
            ';' | '&' | '|' | '(' | ')' | '`' => splitter.end_command(),
            ' ' | '\t' | '\r' | '<' => splitter.end_word(),
            _ => splitter.word().push(c),
        }
    }
    splitter.end_command();
    splitter.commands
}

fn double_quoted(chars: &mut Peekable<Chars>, word: &mut String) {
    while let Some(c) = chars.next().filter(|c| *c != '"') {
        let escaped = chars.next_if(|next| c == '\\' && matches!(next, '"' | '\\' | '$' | '`'));
        word.push(escaped.unwrap_or(c));
    }
}

fn skip_lines_to(chars: &mut Peekable<Chars>, delimiter: &str) {
    while chars.peek().is_some() {
        if chars.by_ref().take_while(|c| *c != '\n').collect::<String>().trim() == delimiter {
            break;
        }
    }
}

#[derive(Default)]
enum Role {
    #[default]
    Argument,
    Output,
    Delimiter,
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Command>,
    command: Command,
    word: Option<String>,
    role: Role,
    /// Of the here-documents that begin on the next line.
    delimiters: Vec<String>,
    variables: HashMap<String, String>,
}

impl Splitter {
    /// No path is longer, and filling in longer values could multiply a script's size.
    const VALUE_BYTES: usize = 1024;

    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    fn expect(&mut self, role: Role) {
        // A number just before `>` names a descriptor.
        self.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word();
        self.role = role;
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let name = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let word = name.and_then(|name| self.variables.get(name).cloned()).unwrap_or(word);
        match std::mem::take(&mut self.role) {
            Role::Output => self.command.outputs.push(word),
            Role::Delimiter => self.delimiters.push(word),
            Role::Argument => self.add(word),
        }
    }

    fn add(&mut self, word: String) {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match word.split_once('=') {
            Some((name, value)) if self.command.words.is_empty() && is_name(name) => {
                if value.len() <= Self::VALUE_BYTES {
                    self.variables.insert(name.to_owned(), value.to_owned());
                }
            }
            _ if self.command.words.is_empty() && LEAD_INS.contains(&word.as_str()) => {}
            _ => self.command.words.push(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.role = Role::Argument;
        if !(self.command.words.is_empty() && self.command.outputs.is_empty()) {
            self.commands.push(std::mem::take(&mut self.command));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn splits_as_a_shell_would() {
        let script = "S=a/b.py; if X=1 py \"$S\" 'c d' \\\n e\\ f 2>&1 >> out; then # it's fine\n\
                      cat <<'END' | tee \"x\\\"y\"\ndon't; run\nEND\nls < in";
        let expected: [&[&str]; 4] =
            [&["py", "a/b.py", "c d", "e f"], &["cat"], &["tee", "x\"y"], &["ls", "in"]];
        let commands = commands(script);
        assert_eq!(commands.iter().map(|c| &c.words[..]).collect::<Vec<_>>(), expected);
        assert_eq!(commands[0].outputs, ["1", "out"]);
    }
}
