/// Declares a struct of options with its `Default`, and a setter for each option.
///
/// An option is `name(Argument): Stored = default;`. Private state follows in a `state` block.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* $option:ident($argument:ty): $stored:ty = $default:expr;)*
        }
        $(state { $field:ident: $state:ty })?
    ) => {
        $(#[$attribute])*
        #[derive(Debug, Clone)]
        #[must_use]
        pub struct $name { $($option: $stored,)* $($field: $state)? }

        impl Default for $name {
            fn default() -> Self {
                Self { $($option: $default,)* $($field: Default::default())? }
            }
        }

        impl $name {$(
            $(#[$doc])*
            pub fn $option(mut self, $option: $argument) -> Self {
                self.$option = $option.into();
                self
            }
        )*}
    };
}

pub(crate) use options;
