//! What all of glam's types share: each is a sequence of parts of one type.

use crate::types::{Param, assemble, flatten};

/// The same scalars, grouped another way. `to` may have fewer, and then the last are left out.
pub(super) fn regroup<To: Param>(from: impl Param) -> To {
    assemble(flatten(from))
}

/// A struct with a `Val` for each part. No other crate can make one, so it is always the `Repr` of its parameter.
macro_rules! twin {
    ($(#[$doc:meta])* $twin:ident<$param:ident: $bound:ident> [$part:ty; $count:literal] $($field:ident)+) => {
        $(#[$doc])*
        #[non_exhaustive]
        pub struct $twin<$param: $bound> {$(
            #[doc = concat!("`", stringify!($field), "`, as in glam.")]
            pub $field: Val<$part>,
        )+}

        handle!([$param: $bound] $twin<$param>;);
        $crate::types::param_as!(
            [$param: $bound] $twin<$param> as [Val<$part>; $count],
            |it: Self| [$(it.$field),+],
            |[$($field),+]: [Val<$part>; $count]| Self { $($field),+ }
        );
    };
}

/// Makes a type a `DeviceType`, with a `function` that puts a `Val` of it together as the host's `constructor` does.
macro_rules! device_type {
    ($ty:ident $twin:ident $function:ident $constructor:ident $lane:ty, [$part:ty; $count:literal] $($field:ident)+) => {
        #[diagnostic::do_not_recommend]
        // SAFETY: each method visits the parts from first to last, as `Repr` does. glam lays them out in that order,
        // with padding only at the end, where any bits may be.
        unsafe impl $crate::types::DeviceType for glam::$ty {
            type Repr = $twin<Self>;

            #[inline]
            fn layout() -> $crate::types::Layout {
                // It depends on glam's features. Following it keeps the layout of a struct that holds one, too.
                <[$part; $count]>::layout().aligned(align_of::<Self>() as u32)
            }

            #[inline]
            fn structure() -> $crate::types::Structure {
                $crate::types::Structure::Fields(vec![$((stringify!($field), <$part>::structure())),+])
            }

            fn to_words(self, out: &mut impl FnMut(u64)) {
                [$(self.$field),+].to_words(out);
            }

            fn from_words(next: &mut impl FnMut() -> u64) -> Self {
                let [$($field),+] = <[$part; $count]>::from_words(next);
                Self::$constructor($($field),+)
            }

            #[inline]
            fn has_host_layout() -> bool {
                size_of::<Self>() == Self::layout().size() as usize
            }
        }

        impl $crate::syntax::Derived for glam::$ty {}
        like_derived!([] glam::$ty, $twin<glam::$ty>, $lane);

        #[doc = concat!("A `glam::", stringify!($ty), "` of these parts.")]
        #[must_use]
        pub fn $function($($field: impl Into<Val<$part>>),+) -> Val<glam::$ty> {
            Val::new($twin { $($field: $field.into()),+ })
        }
    };
}

/// `Left: Trait<Right> method -> Output, |a, b| result;`
macro_rules! operators {
    ($($ty:ty: $device:ident<$rhs:ty> $method:ident -> $output:ty, |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl $crate::ops::$device<$rhs> for $ty {
            type Output = $output;

            #[inline]
            fn $method($a: Val<Self>, $b: Val<$rhs>) -> Val<$output> {
                regroup($result)
            }
        }
    )*};
}

/// `Type: Trait method, |a| result`
macro_rules! prefix_operator {
    ($ty:ty: $device:ident $method:ident, |$a:ident| $result:expr) => {
        #[diagnostic::do_not_recommend]
        impl $crate::ops::$device for $ty {
            #[inline]
            fn $method($a: Val<Self>) -> Val<Self> {
                regroup($result)
            }
        }
    };
}
