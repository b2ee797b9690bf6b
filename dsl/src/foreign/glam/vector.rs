//! The fields and methods of vectors. Most are those of warpfold's own vector with as many lanes.

use std::ops;

use glam_0_34 as glam;

use super::parts::regroup;
use crate::control::select;
use crate::ops::{Index, Vec2, Vec3, Vec4, lit};
use crate::types::{DeviceType, Float, Number, Signed, Val};

/// One of glam's vectors. It cannot be named outside this crate.
pub trait Vector: DeviceType {
    /// The type of each lane.
    type Lane: Lane;
}

/// A number that glam has vectors of. It cannot be named outside this crate.
pub trait Lane: Number {
    /// The vector of two.
    type GlamVec2: Vector<Lane = Self>;
    /// The vector of three, with no padding.
    type GlamVec3: Vector<Lane = Self>;
    /// The vector of four.
    type GlamVec4: Vector<Lane = Self>;
}

pub(super) type Vec2Of<T> = <T as Lane>::GlamVec2;
pub(super) type Vec3Of<T> = <T as Lane>::GlamVec3;
pub(super) type Vec4Of<T> = <T as Lane>::GlamVec4;

impl<V: Vector> Val<V> {
    /// One of glam's vectors, with `value` in every lane.
    #[must_use]
    pub fn splat(value: impl Into<Val<V::Lane>>) -> Self {
        regroup([value.into(); 4])
    }
}

/// As in glam, the second wins a tie, and wins if either is NaN.
#[track_caller]
fn least<T: Number>(a: Val<T>, b: Val<T>) -> Val<T> {
    select(a.lt(b), a, b)
}

#[track_caller]
fn greatest<T: Number>(a: Val<T>, b: Val<T>) -> Val<T> {
    select(a.gt(b), a, b)
}

/// Methods that apply the number's method of that name in each lane.
macro_rules! in_each_lane {
    ($lanes:tt $($method:ident)+) => { $(in_each_lane!(@ $lanes $method);)+ };
    (@ [$($lane:ident)+] $method:ident) => {
        methods! {
            #[doc = concat!("[`Val::", stringify!($method), "`] in each lane.")]
            fn $method(self) -> Val<V> {
                regroup([$(self.$lane.$method()),+])
            }
        }
    };
}

macro_rules! vector {
    ($twin:ident $own:ident $count:literal [$first:ident $($rest:ident)+] $($cast:ident $to:ident)+) => {
        twin! {
            #[doc = concat!("The lanes of a `Val` of any of glam's vectors of ", $count, ", and its methods.")]
            $twin<V: Vector> [V::Lane; $count] $first $($rest)+
        }

        /// Lane 0 is `x`. It panics out of bounds, as an array does.
        impl<V: Vector> ops::Index<usize> for $twin<V> {
            type Output = Val<V::Lane>;

            fn index(&self, lane: usize) -> &Self::Output {
                [&self.$first $(, &self.$rest)+][lane]
            }
        }

        impl<V: Vector> ops::IndexMut<usize> for $twin<V> {
            fn index_mut(&mut self, lane: usize) -> &mut Self::Output {
                let lanes = [&mut self.$first $(, &mut self.$rest)+];
                lanes[lane]
            }
        }

        impl<V: Vector> $twin<V> {
            /// The same lanes as warpfold's vector.
            pub(super) fn own(self) -> Val<$own<V::Lane>> {
                regroup(self)
            }

            fn other(other: impl Into<Val<V>>) -> Val<$own<V::Lane>> {
                regroup(other.into())
            }

            methods! {
                /// The lanes, in order.
                fn to_array(self) -> [Val<V::Lane>; $count] {
                    regroup(self)
                }

                /// The lane at `index`, which may be known only at run time. Out of bounds, it faults.
                fn get(self, index: impl Index) -> Val<V::Lane> {
                    self.own().get(index)
                }

                /// A copy with `value` in the lane at `index`. Out of bounds, it faults.
                fn with(self, index: impl Index, value: impl Into<Val<V::Lane>>) -> Val<V> {
                    regroup(self.own().with(index, value))
                }

                /// Any other of glam's vectors of this length, by [`Val::cast`] in each lane.
                fn cast<W: Vector<Repr = $twin<W>>>(self) -> Val<W> {
                    regroup([self.$first.cast::<W::Lane>() $(, self.$rest.cast())+])
                }

                $(
                    #[doc = concat!("`cast::<", stringify!($to), ">()`.")]
                    fn $cast(self) -> Val<glam::$to> {
                        self.cast()
                    }
                )+

                /// The dot product.
                fn dot(self, other: impl Into<Val<V>>) -> Val<V::Lane> {
                    self.own().dot(Self::other(other))
                }

                /// `self.dot(self)`.
                fn length_squared(self) -> Val<V::Lane> {
                    self.own().length_squared()
                }

                /// The sum of the lanes.
                fn element_sum(self) -> Val<V::Lane> {
                    self.own().element_sum()
                }

                /// The product of the lanes.
                fn element_product(self) -> Val<V::Lane> {
                    self.$first $(* self.$rest)+
                }

                /// The smaller of each two lanes. If either is NaN it is `other`'s, as in glam.
                fn min(self, other: impl Into<Val<V>>) -> Val<V> {
                    let other = Self::other(other);
                    regroup([least(self.$first, other.$first) $(, least(self.$rest, other.$rest))+])
                }

                /// The larger of each two lanes. If either is NaN it is `other`'s, as in glam.
                fn max(self, other: impl Into<Val<V>>) -> Val<V> {
                    let other = Self::other(other);
                    regroup([greatest(self.$first, other.$first) $(, greatest(self.$rest, other.$rest))+])
                }

                /// `self.max(low).min(high)`.
                fn clamp(self, low: impl Into<Val<V>>, high: impl Into<Val<V>>) -> Val<V> {
                    regroup::<Self>(self.max(low)).min(high)
                }

                /// The smallest lane.
                fn min_element(self) -> Val<V::Lane> {
                    let found = self.$first;
                    $(let found = least(found, self.$rest);)+
                    found
                }

                /// The largest lane.
                fn max_element(self) -> Val<V::Lane> {
                    let found = self.$first;
                    $(let found = greatest(found, self.$rest);)+
                    found
                }
            }
        }

        impl<V: Vector<Lane: Signed>> $twin<V> {
            in_each_lane!([$first $($rest)+] abs signum);

            methods! {
                /// `(self - other).length_squared()`.
                fn distance_squared(self, other: impl Into<Val<V>>) -> Val<V::Lane> {
                    (self.own() - Self::other(other)).length_squared()
                }
            }
        }

        impl<V: Vector<Lane: Float>> $twin<V> {
            in_each_lane!([$first $($rest)+] floor ceil round trunc fract recip sqrt exp ln sin cos);

            methods! {
                /// The Euclidean length.
                fn length(self) -> Val<V::Lane> {
                    self.own().length()
                }

                /// `1 / self.length()`.
                fn length_recip(self) -> Val<V::Lane> {
                    self.length().recip()
                }

                /// `(self - other).length()`.
                fn distance(self, other: impl Into<Val<V>>) -> Val<V::Lane> {
                    self.own().distance(Self::other(other))
                }

                /// `self * self.length_recip()`. A vector of zeros gives NaNs.
                fn normalize(self) -> Val<V> {
                    regroup(self.own().normalize())
                }

                /// As [`normalize`](Self::normalize), but zeros where that is not of length 1.
                fn normalize_or_zero(self) -> Val<V> {
                    let (scale, zero) = (self.length_recip(), lit::<V::Lane>(0));
                    let scaled: Val<V> = regroup(self.own() * scale);
                    select(scale.gt(zero) & scale.is_finite(), scaled, Val::<V>::splat(zero))
                }

                /// The point that is `self` where `fraction` is 0, and `end` where it is 1.
                fn lerp(self, end: impl Into<Val<V>>, fraction: impl Into<Val<V::Lane>>) -> Val<V> {
                    let fraction = fraction.into();
                    regroup(self.own() * (lit::<V::Lane>(1) - fraction) + Self::other(end) * fraction)
                }

                /// The reflection in a surface, whose `normal` has length 1.
                fn reflect(self, normal: impl Into<Val<V>>) -> Val<V> {
                    let normal = Self::other(normal);
                    let along = self.own().dot(normal);
                    regroup(self.own() - normal * (along + along))
                }

                /// `self * a + b`, with one rounding in each lane.
                fn mul_add(self, a: impl Into<Val<V>>, b: impl Into<Val<V>>) -> Val<V> {
                    regroup(self.own().mul_add(Self::other(a), Self::other(b)))
                }

                /// Whether all lanes are finite.
                fn is_finite(self) -> Val<bool> {
                    self.$first.is_finite() $(& self.$rest.is_finite())+
                }

                /// Whether any lane is NaN.
                fn is_nan(self) -> Val<bool> {
                    self.$first.is_nan() $(| self.$rest.is_nan())+
                }
            }
        }
    };
}

vector!(Vec2Val Vec2 2 [x y] as_vec2 Vec2 as_dvec2 DVec2 as_ivec2 IVec2 as_uvec2 UVec2);
vector!(Vec3Val Vec3 3 [x y z] as_vec3 Vec3 as_dvec3 DVec3 as_ivec3 IVec3 as_uvec3 UVec3);
vector!(Vec4Val Vec4 4 [x y z w] as_vec4 Vec4 as_dvec4 DVec4 as_ivec4 IVec4 as_uvec4 UVec4);

impl<V: Vector> Vec2Val<V> {
    methods! {
        /// With a third lane.
        fn extend(self, z: impl Into<Val<V::Lane>>) -> Val<Vec3Of<V::Lane>> {
            regroup((self, z.into()))
        }
    }
}

impl<V: Vector<Lane: Signed>> Vec2Val<V> {
    methods! {
        /// Turned a quarter anticlockwise.
        fn perp(self) -> Val<V> {
            regroup([-self.y, self.x])
        }

        /// `self.perp().dot(other)`: the cross product of the plane.
        fn perp_dot(self, other: impl Into<Val<V>>) -> Val<V::Lane> {
            let other = Self::other(other);
            self.x * other.y - self.y * other.x
        }
    }
}

impl<V: Vector> Vec3Val<V> {
    methods! {
        /// The cross product, by the right-hand rule.
        fn cross(self, other: impl Into<Val<V>>) -> Val<V> {
            regroup(self.own().cross(Self::other(other)))
        }

        /// With a fourth lane.
        fn extend(self, w: impl Into<Val<V::Lane>>) -> Val<Vec4Of<V::Lane>> {
            regroup((self, w.into()))
        }

        /// Without `z`.
        #[doc(alias = "xy")]
        fn truncate(self) -> Val<Vec2Of<V::Lane>> {
            regroup(self)
        }
    }
}

impl<V: Vector> Vec4Val<V> {
    methods! {
        /// Without `w`.
        #[doc(alias = "xyz")]
        fn truncate(self) -> Val<Vec3Of<V::Lane>> {
            regroup(self)
        }
    }
}
