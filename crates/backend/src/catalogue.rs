//! Things that a configuration file chooses by name, with their options.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// Options by name, as a configuration file gives them.
pub type Options = Map<String, Value>;

/// A table of named members, such as optimizers or models, each with options of its own.
pub struct Catalogue<T> {
    /// What a member is, for messages.
    noun: &'static str,
    members: Vec<Member<T>>,
}

crate::debug_fields!([T] Catalogue<T> { noun });

struct Member<T> {
    name: &'static str,
    defaults: Options,
    make: Box<Maker<T>>,
    /// Reads options as their struct and writes them again, so that a number has one spelling.
    normalize: fn(&Options) -> serde_json::Result<Options>,
}

type Maker<T> = dyn Fn(&Options) -> serde_json::Result<T> + Send + Sync;

impl<T: 'static> Catalogue<T> {
    /// An empty table, whose members messages call `noun`.
    pub fn new(noun: &'static str) -> Self {
        Self { noun, members: Vec::new() }
    }

    /// Adds a member, in place of any of that name. `defaults` is a struct of its options.
    #[must_use]
    pub fn with<O: Serialize + DeserializeOwned + 'static>(
        mut self,
        name: &'static str,
        defaults: O,
        make: fn(O) -> T,
    ) -> Self {
        let defaults =
            serde_json::to_value(defaults).and_then(serde_json::from_value).unwrap_or_default();
        let normalize = |options: &Options| {
            serde_json::from_value(serde_json::to_value(O::deserialize(options)?)?)
        };
        let make = move |options: &Options| O::deserialize(options).map(make);
        self.members.retain(|member| member.name != name);
        self.members.push(Member { name, defaults, make: Box::new(make), normalize });
        self
    }

    /// The members' names.
    pub fn names(&self) -> Vec<&'static str> {
        self.members.iter().map(|member| member.name).collect()
    }

    /// Every option of the member `name`: its defaults, with `chosen` on top.
    pub fn options(&self, name: &str, chosen: &Options) -> Result<Options> {
        let member = self.find(name)?;
        let refuse = |reason| Error::BadArgument(format!("the {} `{name}` {reason}", self.noun));
        let mut options = member.defaults.clone();
        // One at a time, so that an error can name its option.
        for (key, value) in chosen {
            if options.insert(key.clone(), value.clone()).is_none() {
                let advice = suggest(key, member.defaults.keys().map(String::as_str));
                return Err(refuse(format!("has no option `{key}`; {advice}")));
            }
            options = (member.normalize)(&options)
                .map_err(|error| refuse(format!("cannot take this `{key}`: {error}")))?;
        }
        Ok(options)
    }

    /// The member `name`, with `chosen` on top of its default options.
    pub fn build(&self, name: &str, chosen: &Options) -> Result<T> {
        let options = self.options(name, chosen)?;
        (self.find(name)?.make)(&options)
            .map_err(|error| Error::BadArgument(format!("the {} `{name}`: {error}", self.noun)))
    }

    fn find(&self, name: &str) -> Result<&Member<T>> {
        self.members.iter().find(|member| member.name == name).ok_or_else(|| {
            let advice = suggest(name, self.names());
            Error::BadArgument(format!("there is no {} named `{name}`; {advice}", self.noun))
        })
    }
}

/// The one of `choices` that `word` is probably a typo for.
pub fn closest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let rated = choices
        .into_iter()
        .map(|choice| (strsim::jaro_winkler(&word, &choice.to_lowercase()), choice));
    // The first wins a tie.
    rated
        .filter(|(similarity, _)| *similarity > 0.82)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, choice)| choice)
}

/// Advice for a `word` that is none of the `choices`: the closest one, or else all of them.
pub fn suggest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    match closest(word, choices.iter().copied()) {
        Some(closest) => format!("did you mean `{closest}`?"),
        None if choices.is_empty() => "there are none".into(),
        None => format!("the choices are {}", choices.join(", ")),
    }
}
