//! The methods that are written alike for many types.

/// The `name` and `defaults` of a built-in optimizer. Saved state holds the name.
macro_rules! name_and_defaults {
    ($name:literal, lr = $lr:literal $(, weight_decay = $weight_decay:literal)?) => {
        fn name(&self) -> String {
            $name.into()
        }

        fn defaults(&self) -> crate::Defaults {
            crate::Defaults::lr($lr) $(.weight_decay($weight_decay))?
        }
    };
}

/// The `check` of an optimizer or a schedule, from the range of each option, as in
/// `check_options!(decays(betas), non_negative(eps))`. The ranges are functions of `error.rs`.
macro_rules! check_options {
    ($( $range:ident($($option:ident),+) ),+ $(,)?) => {
        fn check(&self) -> crate::Result<()> {
            $($( crate::error::$range(stringify!($option), self.$option)?; )+)+
            Ok(())
        }
    };
}

/// A builder method for each `field: Type`. The field may also be an `Option` of that type.
macro_rules! setters {
    ($( $(#[$doc:meta])* $field:ident: $kind:ty, )*) => {$(
        $(#[$doc])*
        pub fn $field(self, $field: $kind) -> Self {
            Self { $field: $field.into(), ..self }
        }
    )*};
}
