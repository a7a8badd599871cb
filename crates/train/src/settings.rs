//! What the settings of a trainer and of its checkpoints share.

/// An interval in a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Every {
    /// After this many epochs.
    Epochs(u64),
    /// After this many optimizer steps, wherever epochs end.
    Steps(u64),
}

/// Declares the struct that a builder keeps in one of its fields, and a method for each setting.
/// A setting is written `setter(argument: Type) -> StoredType = default;`.
macro_rules! settings {
    (
        $builder:ident.$field:ident: $settings:ident;
        $( $(#[$doc:meta])* $name:ident($argument:ident: $kind:ty) -> $stored:ty = $default:expr; )*
    ) => {
        #[derive(Clone, Debug)]
        pub(crate) struct $settings {
            $( pub(crate) $name: $stored, )*
        }

        impl Default for $settings {
            fn default() -> Self {
                Self { $( $name: $default, )* }
            }
        }

        impl $builder {$(
            $(#[$doc])*
            pub fn $name(mut self, $argument: $kind) -> Self {
                self.$field.$name = $argument.to_owned().into();
                self
            }
        )*}
    };
}

pub(crate) use settings;
