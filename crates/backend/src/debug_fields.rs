/// Implements `Debug` by some of a type's fields, where the others cannot be shown.
///
/// The brackets hold the `impl`'s generic parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! debug_fields {
    ([$($generics:tt)*] $name:ident $(<$($argument:tt),+>)? { $($field:ident),* }) => {
        impl<$($generics)*> std::fmt::Debug for $name $(<$($argument),+>)? {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.debug_struct(stringify!($name))
                    $(.field(stringify!($field), &self.$field))*
                    .finish_non_exhaustive()
            }
        }
    };
}
