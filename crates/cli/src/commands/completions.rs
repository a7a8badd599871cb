use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Arguments;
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
    pub(super) fn run(self) -> Result {
        // Into memory first, as the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "gradkiln", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
