//! Other crates' types as device types. Each is a feature that is named for that crate's version.

/// Public methods that record, with the attributes that all of those have.
macro_rules! methods {
    ($($(#[$attribute:meta])* fn $name:ident $(<$param:ident: $bound:path>)? ($($args:tt)*) -> $result:ty $body:block)*) => {$(
        $(#[$attribute])*
        #[must_use]
        #[track_caller]
        pub fn $name $(<$param: $bound>)? ($($args)*) -> $result $body
    )*};
}

/// Gives a type and its twin the conversions that the derive would, and `==`.
macro_rules! like_derived {
    ([$($generics:tt)*] $ty:ty, $twin:ty, $lane:ty) => {
        impl<$($generics)*> From<$twin> for $crate::types::Val<$ty> {
            fn from(parts: $twin) -> Self {
                Self::new(parts)
            }
        }

        like_derived!(@stands_for [$($generics)*] $ty => $ty);
        like_derived!(@stands_for [$($generics)*] $twin => $ty);

        impl<$($generics)*> $crate::syntax::foreign::Foreign for $ty {}

        impl<$($generics)*> $crate::syntax::literals::HasLanes for $ty {
            type Lane = $lane;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::types::DeviceEq for $ty {
            #[inline]
            fn equal(lhs: $crate::types::Val<Self>, rhs: $crate::types::Val<Self>) -> $crate::types::Val<bool> {
                $crate::foreign::all_equal(lhs, rhs)
            }
        }
    };
    (@stands_for [$($generics:tt)*] $from:ty => $ty:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::syntax::Fit<$crate::types::Val<$ty>> for $from {
            #[inline]
            fn fit(self) -> $crate::types::Val<$ty> {
                self.into()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::syntax::Lift for $from {
            type Device = $crate::types::Val<$ty>;

            #[inline]
            fn lift(self) -> Self::Device {
                self.into()
            }
        }
    };
}

#[cfg(feature = "glam-0_34")]
pub mod glam;
#[cfg(feature = "num-complex-0_4")]
pub mod num_complex;

use crate::syntax::literals::HasLanes;
use crate::types::{Val, flatten, val};

#[track_caller]
fn all_equal<T: HasLanes>(lhs: Val<T>, rhs: Val<T>) -> Val<bool> {
    let mut all = val(true);
    for (a, b) in flatten(lhs).into_iter().zip(flatten(rhs)) {
        all &= Val::<T::Lane>::from_leaf(a).eq(Val::<T::Lane>::from_leaf(b));
    }
    all
}
