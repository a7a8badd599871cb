use std::sync::Arc;

use clap::Args;
use gradkiln::optim::groups::Group;
use gradkiln::{Registry, Run};
use serde_json::{Value, json};

use crate::output::{Result, print, table};
use crate::recipe_flags::RecipeFlags;

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln groups --model convnet --layer-decay 0.75")]
pub(crate) struct Groups {
    /// Print JSON, with every parameter's name
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    recipe: RecipeFlags,
}

impl Groups {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        let groups = Run::new(self.recipe.builder(registry).build()?).verbose(true).groups()?;
        if self.json {
            return print(&format!(
                "{:#}",
                Value::from_iter(groups.iter().map(|group| (&group.name, as_json(group))))
            ));
        }
        let header = ["group", "lr_scale", "weight_decay", "fallback", "elements", "parameters"]
            .map(String::from);
        print(&table(&Vec::from_iter([header].into_iter().chain(groups.iter().map(as_row)))))
    }
}

fn names(group: &Group) -> Vec<&str> {
    group.params.iter().map(|param| param.name()).collect()
}

fn as_json(group: &Group) -> Value {
    json!({ "lr_scale": group.lr_scale, "weight_decay": group.weight_decay, "use_fallback": group.use_fallback, "param_names": names(group) })
}

fn as_row(group: &Group) -> [String; 6] {
    let parameters = match &names(group)[..] {
        [first, second, rest @ ..] if rest.len() > 1 => {
            format!("{first}, {second} and {} more", rest.len())
        }
        all => all.join(", "),
    };
    [
        group.name.clone(),
        format!("{:.4}", group.lr_scale),
        group.weight_decay.unwrap_or_default().to_string(),
        if group.use_fallback { "yes" } else { "no" }.into(),
        group.params.iter().map(|param| param.tensor().numel()).sum::<usize>().to_string(),
        parameters,
    ]
}
