//! Finds a parameter's value: the one that it has, the enqueued one, or the sampler's.

use std::sync::PoisonError;

use super::Trial;
use crate::error::check_name;
use crate::samplers::{Proposal, Request};
use crate::storage::Change;
use crate::{Distribution, Error, Param, Result, Space, TrialRecord, Value};

impl Trial {
    /// The value of the parameter `name`, drawn from `space`. Asking again gives the same value.
    ///
    /// Between trials a name may change its bounds and step, but not its type, scale or options.
    pub fn suggest<S: Space>(&mut self, name: &str, space: S) -> Result<S::Output> {
        check_name("name", name)?;
        let distribution = space.distribution().normalized(name)?;
        let position = self.position(name, &distribution);
        let (position, study) = (self.remember_error(position)?, self.study.clone());
        let param = study.lock().cache.update(|trials, changes| {
            let record = self.own_record(trials)?;
            check_compatible(trials, name, &distribution)?;
            let stored = record.param(name);
            let is_new = stored.is_none();
            let raw = match if is_new { enqueued(record, name)? } else { stored } {
                Some(value) => distribution.raw_of(&value).ok_or_else(|| {
                    let problem = format!("is set to {value}, outside its space: {distribution}");
                    Error::param(name, problem)
                })?,
                None => match study.0.duplicates {
                    Some(filter) => filter.nearest_untried(trials, record, &distribution, position),
                    None => distribution.scale().raw_at(position),
                },
            };
            let param = Param { name: name.into(), distribution: distribution.clone(), raw };
            if is_new {
                changes.push((record.number, Change::Param(param.clone())));
            }
            Ok(param)
        });
        Ok(space.output(&self.remember_error(param)?))
    }

    /// The planned position, or else the sampler's. A parameter that has its value needs none.
    fn position(&mut self, name: &str, distribution: &Distribution) -> Result<f64> {
        let fits =
            |proposal: &&Proposal| proposal.name == name && proposal.distribution == *distribution;
        if let Some(planned) = self.plan.iter().find(fits) {
            return Ok(planned.position);
        }
        let sampling = &mut *self.study.0.sampling.lock().unwrap_or_else(PoisonError::into_inner);
        sampling.copy(self.study.lock().cache.sync()?);
        let (trials, directions) = (&sampling.trials[..], self.study.directions());
        let trial = self.own_record(trials)?;
        check_compatible(trials, name, distribution)?;
        if trial.find(name).is_some() || enqueued(trial, name)?.is_some() {
            return Ok(0.0);
        }
        let (seed, index, direction) = (self.study.0.settings.seed, self.index, directions[0]);
        let request =
            Request { name, distribution, trial, trials, direction, directions, seed, index };
        Ok(sampling.sampler.sample(&request, &mut self.plan))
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
