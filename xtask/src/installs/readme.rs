//! The instructions in a crate's README, which are followed as they are written.

use std::path::Path;

use anyhow::Result;

use crate::files;

pub(super) struct Readme(String);

impl Readme {
    pub(super) fn read(path: &Path) -> Result<Self> {
        Ok(Self(String::from_utf8(files::read(path)?)?))
    }

    /// The words of each command in its `sh` blocks.
    pub(super) fn commands(&self) -> Vec<Vec<&str>> {
        let words = |line| str::split_whitespace(line).take_while(|&word| word != "#").collect();
        self.code("sh").map(words).filter(|words: &Vec<&str>| !words.is_empty()).collect()
    }

    /// What its `rust` blocks hold.
    pub(super) fn program(&self) -> String {
        self.code("rust").flat_map(|line| [line, "\n"]).collect()
    }

    fn code(&self, language: &str) -> impl Iterator<Item = &str> {
        let mut inside = false;
        self.0.lines().filter(move |line| match line.strip_prefix("```") {
            Some(label) => {
                inside = label == language;
                false
            }
            None => inside,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::installs::Route;

    #[test]
    fn takes_commands_and_the_program_from_their_blocks() {
        let readme =
            Readme("no\n```sh\na  b   # c\n\nd\n```\nno\n```rust\nfn e() {}\n```\n".into());
        assert_eq!(readme.commands(), [vec!["a", "b"], vec!["d"]]);
        assert_eq!(readme.program(), "fn e() {}\n");
    }

    #[test]
    fn the_manual_gives_no_install_command_that_is_not_checked() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let read = |path: &str| Readme::read(&root.join(path)).unwrap();
        let readmes: Vec<_> =
            Route::ALL.iter().filter_map(|route| Some(read(&route.readme()?))).collect();
        let checked: Vec<_> = readmes.iter().flat_map(Readme::commands).collect();
        let mut seen = 0;
        for page in ["README.md", "docs/setup.md"].map(read) {
            for command in page.commands() {
                if command.contains(&"URL") || command[0] == "gradkiln-setup" {
                    assert!(checked.contains(&command), "`{}` is not checked", command.join(" "));
                    seen += 1;
                }
            }
        }
        assert!(seen > 0);
    }
}
