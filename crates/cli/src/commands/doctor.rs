use clap::Args;
use gradkiln::Diagnosis;

use crate::output::{Failure, Result, print, table};

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln doctor --json")]
pub(crate) struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn run(self) -> Result {
        let diagnoses = gradkiln::doctor();
        let rows = |Diagnosis { subject, finding, fix, .. }: &Diagnosis| {
            let fix = fix.as_ref().map(|fix| [String::new(), format!("fix: {fix}")]);
            std::iter::once([subject.to_string(), finding.clone()]).chain(fix)
        };
        print(&match self.json {
            true => format!("{:#}", serde_json::json!(diagnoses)),
            false => table(&Vec::from_iter(diagnoses.iter().flat_map(rows))),
        })?;
        match diagnoses.iter().find(|diagnosis| diagnosis.fix.is_some()) {
            Some(wrong) => {
                Err(Failure::new(1, format!("something is wrong with the {}", wrong.subject)))
            }
            None => Ok(()),
        }
    }
}
