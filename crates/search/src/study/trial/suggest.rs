//! Finds a parameter's value: the one that it has, the enqueued one, or the sampler's.

use super::Trial;
use crate::error::check_name;
use crate::samplers::{Proposal, Request, Sampler};
use crate::storage::Change;
use crate::study::State;
use crate::{Distribution, Error, Param, Result, Space, TrialRecord, Value};

impl Trial {
    /// The value of the parameter `name`, drawn from `space`. Asking again gives the same value.
    ///
    /// Between trials a name may change its bounds and step, but not its type, scale or options.
    pub fn suggest<S: Space>(&mut self, name: &str, space: S) -> Result<S::Output> {
        check_name("name", name)?;
        let distribution = space.distribution().normalized(name)?;
        let study = self.study.clone();
        let State { cache, sampler, .. } = &mut *study.lock();
        let param = cache.update(|trials, changes| {
            let record = self.own_record(trials)?;
            check_compatible(trials, name, &distribution)?;
            let stored = record.param(name);
            let is_new = stored.is_none();
            let raw = match if is_new { enqueued(record, name)? } else { stored } {
                Some(value) => distribution.raw_of(&value).ok_or_else(|| {
                    let problem = format!("is set to {value}, outside its space: {distribution}");
                    Error::param(name, problem)
                })?,
                None => self.sample(sampler.as_mut(), trials, name, &distribution),
            };
            let param = Param { name: name.into(), distribution: distribution.clone(), raw };
            if is_new {
                changes.push((record.number, Change::Param(param.clone())));
            }
            Ok(param)
        });
        Ok(space.output(&self.remember_error(param)?))
    }

    fn sample(
        &mut self,
        sampler: &mut dyn Sampler,
        trials: &[TrialRecord],
        name: &str,
        distribution: &Distribution,
    ) -> f64 {
        let (study, trial) = (&self.study.0, &trials[self.number]);
        let fits =
            |proposal: &&Proposal| proposal.name == name && proposal.distribution == *distribution;
        let position = match self.plan.iter().find(fits) {
            Some(planned) => planned.position,
            None => {
                let (seed, index, direction) = (study.settings.seed, self.index, study.direction);
                let request = Request { name, distribution, trial, trials, direction, seed, index };
                sampler.sample(&request, &mut self.plan)
            }
        };
        match study.duplicates {
            Some(filter) => filter.nearest_untried(trials, trial, distribution, position),
            None => distribution.scale().raw_at(position),
        }
    }
}

fn enqueued(trial: &TrialRecord, name: &str) -> Result<Option<Value>> {
    let Some(json) = trial.fixed_params().and_then(|fixed| fixed.get(name)) else {
        return Ok(None);
    };
    let unusable = |_| Error::param(name, format!("cannot take the enqueued value {json}"));
    serde_json::from_value(json.clone()).map(Some).map_err(unusable)
}

fn check_compatible(trials: &[TrialRecord], name: &str, distribution: &Distribution) -> Result<()> {
    let latest = trials.iter().rev().find_map(|trial| Some((trial.number, trial.find(name)?)));
    match latest {
        Some((number, Param { distribution: earlier, .. }))
            if !earlier.is_compatible(distribution) =>
        {
            let problem = format!("cannot be {distribution}: in trial {number} it is {earlier}");
            Err(Error::param(name, problem))
        }
        _ => Ok(()),
    }
}
