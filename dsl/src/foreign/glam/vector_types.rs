//! Each of glam's vectors, with its operators. All that this module exports are their constructors.

use glam_0_34 as glam;

use super::parts::regroup;
use super::vector::{Lane, Vec2Val, Vec3Val, Vec4Val, Vector};
use crate::ops::{DeviceShl, DeviceShr};
use crate::syntax::foreign::FromNumber;
use crate::syntax::load::Load;
use crate::syntax::place::Sequence;
use crate::syntax::store::Store;
use crate::syntax::vectors::indexed_by_lane;
use crate::types::{Integer, Val};

macro_rules! vector {
    ($ty:ident $twin:ident $function:ident [$lane:ty; $count:literal] $fields:tt [$($kind:ident)*]) => {
        vector!(@type $ty $twin $function [$lane; $count] $fields);
        vector!(@lanewise $ty $lane, DeviceAdd add + DeviceSub sub - DeviceMul mul * DeviceDiv div /);
        $(vector!(@$kind $ty $lane, $fields);)*
        indexed_by_lane!([] glam::$ty, $lane);

        impl Vector for glam::$ty {
            type Lane = $lane;
        }

        impl Sequence for glam::$ty {
            type Item = $lane;
            const LEN: usize = $count;
        }

        impl FromNumber for glam::$ty {
            #[inline]
            fn from_number(number: Val<$lane>) -> Val<Self> {
                Val::splat(number)
            }
        }
    };
    (@type $ty:ident $twin:ident $function:ident [$lane:ty; $count:literal] [$($field:ident)+]) => {
        device_type!($ty $twin $function new $lane, [$lane; $count] $($field)+);
    };
    (@lanewise $ty:ident $lane:ty, $($device:ident $method:ident $op:tt)+) => {
        operators! {$(
            glam::$ty: $device<glam::$ty> $method -> Self, |a, b| a.own() $op b.own();
            glam::$ty: $device<$lane> $method -> Self, |a, number| a.own() $op number;
        )+}
    };
    (@signed $ty:ident $lane:ty, $fields:tt) => {
        prefix_operator!(glam::$ty: DeviceNeg neg, |a| -a.own());
    };
    (@integer $ty:ident $lane:ty, $fields:tt) => {
        vector!(@lanewise $ty $lane, DeviceRem rem % DeviceBitAnd bitand & DeviceBitOr bitor | DeviceBitXor bitxor ^);
        vector!(@shift $ty $fields DeviceShl shl <<);
        vector!(@shift $ty $fields DeviceShr shr >>);
        prefix_operator!(glam::$ty: DeviceNot not, |a| !a.own());
    };
    (@shift $ty:ident [$($field:ident)+] $device:ident $method:ident $op:tt) => {
        impl<C: Integer> $device<C> for glam::$ty {
            type Output = Self;

            fn $method(vector: Val<Self>, count: Val<C>) -> Val<Self> {
                regroup([$(vector.$field $op count),+])
            }
        }
    };
}

macro_rules! families {
    ($($lane:ty [$($kind:ident)*]: $two:ident $of_two:ident, $three:ident $of_three:ident, $four:ident $of_four:ident;)*) => {$(
        vector!($two Vec2Val $of_two [$lane; 2] [x y] [$($kind)*]);
        vector!($three Vec3Val $of_three [$lane; 3] [x y z] [$($kind)*]);
        vector!($four Vec4Val $of_four [$lane; 4] [x y z w] [$($kind)*]);

        impl Lane for $lane {
            type GlamVec2 = glam::$two;
            type GlamVec3 = glam::$three;
            type GlamVec4 = glam::$four;
        }
    )*};
}

families! {
    f32 [signed]: Vec2 vec2, Vec3 vec3, Vec4 vec4;
    f64 [signed]: DVec2 dvec2, DVec3 dvec3, DVec4 dvec4;
    i8 [signed integer]: I8Vec2 i8vec2, I8Vec3 i8vec3, I8Vec4 i8vec4;
    u8 [integer]: U8Vec2 u8vec2, U8Vec3 u8vec3, U8Vec4 u8vec4;
    i16 [signed integer]: I16Vec2 i16vec2, I16Vec3 i16vec3, I16Vec4 i16vec4;
    u16 [integer]: U16Vec2 u16vec2, U16Vec3 u16vec3, U16Vec4 u16vec4;
    i32 [signed integer]: IVec2 ivec2, IVec3 ivec3, IVec4 ivec4;
    u32 [integer]: UVec2 uvec2, UVec3 uvec3, UVec4 uvec4;
    i64 [signed integer]: I64Vec2 i64vec2, I64Vec3 i64vec3, I64Vec4 i64vec4;
    u64 [integer]: U64Vec2 u64vec2, U64Vec3 u64vec3, U64Vec4 u64vec4;
}

vector!(Vec3A Vec3Val vec3a [f32; 3] [x y z] [signed]);

// `Vec3A` and `Vec4` have no `%`. On the host, the sign of theirs depends on whether glam uses SIMD.
vector!(@lanewise Vec2 f32, DeviceRem rem %);
vector!(@lanewise Vec3 f32, DeviceRem rem %);
vector!(@lanewise DVec2 f64, DeviceRem rem %);
vector!(@lanewise DVec3 f64, DeviceRem rem %);
vector!(@lanewise DVec4 f64, DeviceRem rem %);
