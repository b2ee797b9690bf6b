//! Quaternions.

use glam_0_34 as glam;

use super::parts::regroup;
use super::vector::{Lane, Vec3Of};
use crate::control::select;
use crate::ops::{Vec3, Vec4, lit};
use crate::types::{DeviceType, Float, Val};

/// One of glam's quaternions. It cannot be named outside this crate.
pub trait Quaternion: DeviceType {
    /// The type of each part.
    type Lane: Lane + Float;
}

twin! {
    /// The parts of a `Val` of one of glam's quaternions, and its methods.
    QuatVal<Q: Quaternion> [Q::Lane; 4] x y z w
}

impl<Q: Quaternion> QuatVal<Q> {
    fn own(self) -> Val<Vec4<Q::Lane>> {
        regroup(self)
    }

    fn imaginary(self) -> Val<Vec3<Q::Lane>> {
        regroup(self)
    }

    /// Hamilton's product.
    #[track_caller]
    fn times(self, other: Self) -> Self {
        let (a, b) = (self.imaginary(), other.imaginary());
        regroup((b * self.w + a * other.w + a.cross(b), self.w * other.w - a.dot(b)))
    }

    /// `self * vector * self.conjugate()`, multiplied out.
    #[track_caller]
    fn rotate(self, vector: Val<Vec3<Q::Lane>>) -> Val<Vec3<Q::Lane>> {
        let (axis, two) = (self.imaginary(), lit::<Q::Lane>(2));
        let kept = vector * (self.w * self.w - axis.length_squared());
        kept + axis * (two * axis.dot(vector)) + axis.cross(vector) * (two * self.w)
    }

    /// A rotation has two quaternions. This is the one of `other` that is nearer.
    #[track_caller]
    fn nearer(self, other: Val<Q>) -> Val<Vec4<Q::Lane>> {
        let other: Val<Vec4<Q::Lane>> = regroup(other);
        select(self.own().dot(other).lt(lit::<Q::Lane>(0)), -other, other)
    }

    methods! {
        /// The imaginary part.
        fn xyz(self) -> Val<Vec3Of<Q::Lane>> {
            regroup(self)
        }

        /// The conjugate.
        fn conjugate(self) -> Val<Q> {
            regroup((-self.imaginary(), self.w))
        }

        /// The opposite rotation. As in glam it is the conjugate, so the length must be 1.
        fn inverse(self) -> Val<Q> {
            self.conjugate()
        }

        /// The dot product.
        fn dot(self, other: impl Into<Val<Q>>) -> Val<Q::Lane> {
            self.own().dot(regroup::<Self>(other.into()).own())
        }

        /// `self.dot(self)`.
        fn length_squared(self) -> Val<Q::Lane> {
            self.own().length_squared()
        }

        /// The Euclidean length.
        fn length(self) -> Val<Q::Lane> {
            self.own().length()
        }

        /// Scaled to length 1.
        fn normalize(self) -> Val<Q> {
            regroup(self.own().normalize())
        }

        /// A rotation on the shorter way from `self`, where `fraction` is 0, to `end`. Both have length 1.
        fn lerp(self, end: impl Into<Val<Q>>, fraction: impl Into<Val<Q::Lane>>) -> Val<Q> {
            let (end, fraction) = (self.nearer(end.into()), fraction.into());
            regroup((self.own() * (lit::<Q::Lane>(1) - fraction) + end * fraction).normalize())
        }

        /// As [`lerp`](Self::lerp), at a constant speed of turning.
        fn slerp(self, end: impl Into<Val<Q>>, fraction: impl Into<Val<Q::Lane>>) -> Val<Q> {
            let (start, end, fraction) = (self.own(), self.nearer(end.into()), fraction.into());
            // Unlike an arccosine, this is accurate for small angles.
            let half = start.distance(end).atan2((start + end).length());
            let angle = half + half;
            let (so_far, whole) = (angle * fraction, angle.sin());
            let between = start * ((angle - so_far).sin() / whole) + end * (so_far.sin() / whole);
            regroup(select::<Vec4<Q::Lane>>(angle.eq(lit::<Q::Lane>(0)), start, between))
        }
    }
}

impl<Q: Quaternion> Val<Q> {
    methods! {
        /// The one of glam's quaternions that turns by `angle`, in radians, about an `axis` of length 1.
        fn from_axis_angle(axis: impl Into<Val<Vec3Of<Q::Lane>>>, angle: impl Into<Val<Q::Lane>>) -> Self {
            let (sin, cos) = (angle.into() * lit::<Q::Lane>(0.5)).sin_cos();
            regroup((regroup::<Val<Vec3<Q::Lane>>>(axis.into()) * sin, cos))
        }
    }
}

/// `Type function lane: the vectors that it rotates;`
macro_rules! quaternions {
    ($($ty:ident $function:ident $lane:ty: $($vector:ident)+;)*) => {$(
        device_type!($ty QuatVal $function from_xyzw $lane, [$lane; 4] x y z w);

        impl Quaternion for glam::$ty {
            type Lane = $lane;
        }

        operators! {
            glam::$ty: DeviceAdd<glam::$ty> add -> Self, |a, b| a.own() + b.own();
            glam::$ty: DeviceSub<glam::$ty> sub -> Self, |a, b| a.own() - b.own();
            glam::$ty: DeviceMul<glam::$ty> mul -> Self, |a, b| a.times(*b);
            glam::$ty: DeviceMul<$lane> mul -> Self, |a, number| a.own() * number;
            glam::$ty: DeviceDiv<$lane> div -> Self, |a, number| a.own() / number;
            $(glam::$ty: DeviceMul<glam::$vector> mul -> glam::$vector, |a, b| a.rotate(b.own());)+
        }
        prefix_operator!(glam::$ty: DeviceNeg neg, |a| -a.own());
    )*};
}

quaternions! {
    Quat quat f32: Vec3 Vec3A;
    DQuat dquat f64: DVec3;
}
