//! Running the program in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A temporary working folder, and another for what the program notes for its user.
pub struct Desk(tempfile::TempDir, tempfile::TempDir);

/// How a run of the program ended.
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `windrig` with the words of `line`, and insists on the exit status `code`.
    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> Run {
        let run = self.run(line.split_whitespace());
        assert_eq!(run.code, code, "windrig {line}\n{}{}", run.out, run.err);
        run
    }

    /// `windrig`, ready for its arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_windrig"));
        command.current_dir(self.path("")).env("XDG_STATE_HOME", self.1.path()).stdin(Stdio::null());
        command
    }

    /// Copies a folder, which may be another's or a fixture, to `name`.
    pub fn copy(&self, from: &Path, name: &str) {
        for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
            let to = self.path(name).join(entry.path().strip_prefix(from).unwrap());
            match entry.file_type().is_dir() {
                true => std::fs::create_dir_all(to).unwrap(),
                false => drop(std::fs::copy(entry.path(), to).unwrap()),
            }
        }
    }

    /// Runs `windrig`, which must not panic or be killed.
    #[track_caller]
    pub fn run<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Run {
        let output = self.command().args(words).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let run =
            Run { code: output.status.code().unwrap(), out: text(&output.stdout), err: text(&output.stderr) };
        assert!(!run.err.contains("panicked"), "{}", run.err);
        run
    }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
