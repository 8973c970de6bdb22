//! Which lines say why something failed.
//!
//! To teach Porthole a tool, add a row here, put a failed run's output in `tests/fixtures/tools/`,
//! and name the line that should be quoted in `causes.txt` there.

/// What a line that matches is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No error, whatever else it matches.
    Harmless,
    /// The next line that is not indented is an error.
    Heading,
    /// A real error.
    Error,
    /// It is quoted only if no real error is found: it sums up, or is often printed in passing.
    Hint,
}

use Verdict::{Error, Harmless, Heading, Hint};

/// The first row that matches a line decides.
#[rustfmt::skip]
pub const RULES: &[(Verdict, &str)] = &[
    // Warnings and notes, source that a compiler quotes, and commands that a shell echoes.
    (Harmless, r"(?i)^\s*(\S+:\s+){0,2}(\[?warn(ing)?\b|note:|help:|hint:)|^::(warning|notice|debug)"),
    (Harmless, r"^\s*>?\s*\d+\s+\||^\++ |^\s*(echo|printf) "),
    // Tests that pass or do not count.
    (Harmless, r"^\s*(✓|✔|√|ok \d|PASS\b|--- (PASS|SKIP)|=== RUN|# Subtest)|\.\.\. (ok|ignored)$|\s(PASSED|SKIPPED|XFAIL)\b"),
    (Harmless, r"(?i)^\s*not ok\b.*# (todo|skip)"),
    (Harmless, r"^\s*● (Console$|\w+ Warning)"),
    (Harmless, r"(?i)^\W*(\w+\W+){0,3}errors?\s*[:=]\s*(0|none|null|nil|false)\s*([,;]|$)|\(ignored\)$"),

    // What only repeats that something before it has failed.
    (Hint, r"^\s*(collect2|clang(\+\+)?(-\d+)?): error: (ld returned|linker command failed)"),
    (Hint, r"^error: (could not compile|aborting due to|test (run )?failed|build failed|failed to push|Recipe .* failed)"),
    (Hint, r"^(g?make(\[\d+\])?: \*\*\* \[|FAILED: |ninja: build stopped)"),
    (Hint, r"^npm (error|ERR!) (code|errno|syscall|path|command|Lifecycle|A complete log|Log files)\b"),

    // C and C++ compilers, javac, mypy and the like: a place, and then the word.
    (Error, r"\S:\d+(:\d+)?: (fatal error|error|Error)(\[\w+\])?: "),
    // rustc, cargo, git, and any program that starts so, with or without its name.
    (Error, r"^([\w./+-]+: )?(fatal error|error|fatal)(\[\w+\])?: "),
    // Linkers.
    (Error, r": (undefined reference to|multiple definition of) |\bld(\.\w+)?: (cannot find|library not found)|^Undefined symbols for"),
    // make and CMake.
    (Error, r"^g?make(\[\d+\])?: (\*\*\* (No rule|No targets)|\S+: No such file)|^\S+:\d+: \*\*\* |^CMake Error"),
    // cargo test, nextest, and a panic.
    (Error, r"^test .+ \.\.\. FAILED$|^\s+(FAIL|TIMEOUT|SIG[A-Z]+) \[ *\d|^thread '.*' (\(\d+\) )?(panicked at|has overflowed)"),
    // pytest.
    (Error, r"^E {3,}\S"),
    (Hint, r"^(FAILED|ERROR) \S+\.py\b|::\S+ (FAILED|ERROR)\b"),
    // Python's tracebacks and unittest; Node's and Java's exceptions.
    (Heading, r"^Traceback \(most recent call last\):"),
    (Error, r"^(FAIL|ERROR): \w+ \([\w.]+\)"),
    (Error, r"^(Uncaught )?([\w.]*[a-zI])?(Error|Exception)( \[\w+\])?: |^Exception in thread "),
    // Node's test runner, Jest and Vitest.
    (Error, r"^\s*not ok \d|^\s*✖ .*\([\d.]+ms\)$|^\s*(✕|×|●) \S|^ FAIL  \S+ > "),
    (Hint, r"^ ?FAIL\s+\S"),
    // tsc, and Microsoft's other compilers.
    (Error, r"(^|: | - )(fatal )?error [A-Z]+\d+: "),
    // ESLint.
    (Error, r"^\s+\d+:\d+\s+error\s"),
    // Go.
    (Error, r"^(vet: )?\S+\.go:\d+:\d+: |^\s*--- FAIL: |^panic: "),
    // npm and pip.
    (Error, r"^npm (error|ERR!) \S"),
    (Error, r"^ERROR: (Could not|No matching|Cannot|Failed|Invalid|Package|Directory|ResolutionImpossible)"),
    // git.
    (Error, r"^CONFLICT \(|^ ! \[(remote )?rejected\]"),
    // Shells, and a program that has crashed under one.
    (Error, r": (command )?not found$|: command not found: |^\S+: (line )?\d+: .*(No such file or directory|Permission denied|unbound variable|[Ss]yntax error)"),
    (Error, r"Segmentation fault|\(core dumped\)"),
    // GitHub's and Azure's commands.
    (Error, r"^\s*(::error( .*)?::|##\[error\])"),
    // curl, and what other programs commonly print.
    (Error, r"^curl: \(\d+\) "),
    (Hint, r"^[\w./+-]+: .*: (No such file or directory|Permission denied|No space left on device|Connection refused)$"),
    (Hint, r"^(\S+\s+){0,3}\[?(ERROR|FATAL|CRITICAL)\b"),
];
