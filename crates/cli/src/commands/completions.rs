use clap::{Args, Command};
use clap_complete::Shell;

use crate::output::{Result, print};

#[derive(Args)]
#[command(after_help = "Examples:
  gradkiln completions bash > ~/.local/share/bash-completion/completions/gradkiln
  gradkiln completions zsh > ~/.zfunc/_gradkiln
  gradkiln completions fish > ~/.config/fish/completions/gradkiln.fish")]
pub(crate) struct Completions {
    /// The shell to write them for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut parser: Command) -> Result {
        // Into memory first, as the generator panics on a closed pipe.
        let mut script = Vec::new();
        // A user's own program has another name.
        let name = parser.get_bin_name().unwrap_or("gradkiln").trim_end_matches(".exe").to_owned();
        clap_complete::generate(self.shell, &mut parser, name, &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
