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

/// The `slots` of a `Rule`. One may start at a number other than zero, or exist only `if` an option says so.
macro_rules! slots {
    ($($name:literal),+) => {
        slots!(self, $($name),+);
    };
    ($rule:ident, $($name:literal $(= $initial:literal)? $(if $condition:expr)?),+) => {
        fn slots(&$rule) -> Vec<crate::Slot> {
            let all = [$( (true $(&& $condition)?).then(|| crate::Slot::filled($name, 0.0 $(+ $initial)?)) ),+];
            all.into_iter().flatten().collect()
        }
    };
}

/// The `set_momentum` of a `Rule`, from the option that is its momentum.
macro_rules! momentum {
    ($($option:tt)+) => {
        fn set_momentum(&mut self, momentum: f64) -> bool {
            // Without any, there may be no slot for it.
            std::mem::replace(&mut self.$($option)+, momentum) != 0.0
        }
    };
}

/// The `initial_state` of a `TensorRule`. A tensor that is not given is zeros like the weight.
macro_rules! state {
    ($rule:ident, $weight:ident, $($name:literal $(= $initial:expr)?),+) => {
        fn initial_state(&$rule, $weight: &Tensor) -> crate::Result<Vec<(&'static str, Tensor)>> {
            Ok(vec![$( ($name, state!(@initial $weight $($initial)?)) ),+])
        }
    };
    (@initial $weight:ident) => { $weight.zeros_like() };
    (@initial $weight:ident $initial:expr) => { $initial };
}

/// The `update` of a `TensorRule`, from the names of its arguments and its body. `state` is a pattern.
macro_rules! update {
    ($rule:ident, $tick:ident, $weight:ident, $grad:ident, $state:pat, $body:block) => {
        fn update(&$rule, $tick: &Tick, $weight: &mut Tensor, $grad: &Tensor, state: &mut [Tensor]) -> crate::Result<()> {
            #[allow(irrefutable_let_patterns, reason = "the pattern may be one name")]
            let $state = state else { unreachable!("the state is that of `initial_state`") };
            $body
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
