use super::{Gp, Proposal, Request, Sampler, Tpe};

/// Past this many trials they are evidently cheap, and a Gaussian process is not.
const MAX_GP_TRIALS: usize = 200;

/// [`Gp`] for a study's first 200 trials, where each counts most, and then [`Tpe`].
#[derive(Debug, Clone, Default)]
pub struct Auto {
    gp: Gp,
    tpe: Tpe,
}

impl Sampler for Auto {
    fn name(&self) -> Option<&'static str> {
        Some("auto")
    }

    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        if request.index < MAX_GP_TRIALS {
            self.gp.sample(request, plan)
        } else {
            self.tpe.sample(request, plan)
        }
    }
}
