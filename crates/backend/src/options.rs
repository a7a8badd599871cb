/// Declares a struct of settings with its defaults, and a chainable setter for each field.
///
/// It has `Default`, `Serialize` and `Deserialize`, so the calling crate must depend on `serde`.
/// Fields can be added later without breaking callers.
///
/// ```
/// gradkiln_backend::options! {
///     struct Gated { hidden_dim: i64 = 128, }
/// }
/// assert_eq!(Gated::default().hidden_dim(64).hidden_dim, 64);
/// ```
#[macro_export]
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $( $(#[doc = $doc:literal])* $field:ident: $kind:ty = $default:expr, )*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        $visibility struct $name {
            $( $(#[doc = $doc])* pub $field: $kind, )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $field: $default, )* }
            }
        }

        #[allow(dead_code, reason = "a private struct may need no setters")]
        impl $name {
            $(
                $(#[doc = $doc])*
                #[doc = concat!("\n\nThe default is `", stringify!($default), "`.")]
                #[must_use]
                pub fn $field(mut self, value: $kind) -> Self {
                    self.$field = value;
                    self
                }
            )*
        }
    };
}
