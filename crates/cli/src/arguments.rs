//! The parser, whose help lists what the registry holds.

use clap::{Command, Subcommand};
use gradkiln::Registry;

const EXAMPLES: &str = "Examples:
  gradkiln train
  gradkiln train --data penguins.csv --target species --out runs/penguins
  gradkiln predict runs/penguins penguins.csv

Exit status: 0 done, 1 failed, 2 bad usage or input, 130 or 143 after a signal.";

pub(crate) fn parser<C: Subcommand>(registry: &Registry) -> Command {
    let members = list_members(registry);
    let mut parser = C::augment_subcommands(Command::new("gradkiln"))
        .about("Train neural networks on libtorch")
        .version(env!("CARGO_PKG_VERSION"))
        .args_override_self(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .after_help(format!("{members}\n{EXAMPLES}"));
    for name in ["train", "search", "groups"] {
        parser = parser.mut_subcommand(name, |command| {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            command.after_help(format!("{members}\n{examples}"))
        });
    }
    parser
}

/// Every name, and the options of those that the manual cannot know.
fn list_members(registry: &Registry) -> String {
    let sections = registry.members().into_iter().zip(Registry::builtin().members());
    let mut text = String::new();
    for (heading, ((section, members), (_, builtin))) in
        ["Jobs", "Networks", "Optimizers"].into_iter().zip(sections)
    {
        text += &format!("{heading} (--{section}):\n");
        let (ours, added): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|member| builtin.contains(member));
        for line in ours.chunks(9) {
            text +=
                &format!("  {}\n", Vec::from_iter(line.iter().map(|member| member.0)).join(" "));
        }
        for (name, options) in added {
            let set = options.iter().map(|(key, value)| format!("  {section}.{key}={value}"));
            text += &format!("  {name}{}\n", set.collect::<String>());
        }
    }
    text
}
