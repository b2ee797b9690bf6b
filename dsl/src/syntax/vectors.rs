//! Vectors under the attributes: `v[i]`, and operands that an operator has no impl for.

use std::ops::{Add, Div, Mul, Rem, Sub};

use super::convert::Lift;
use super::load::Load;
use super::probe::{First, Second, Sixth, Third};
use super::store::{Descend, Store};
use crate::ops::{Vec2, Vec3, Vec4, VectorOperand};
use crate::types::{DeviceType, Integer, Val};

// `for_mul` and its kin: the operands of an operator, as vectors if it doesn't apply to them as they are. The first
// rank asks only what the operator will, so it settles no type that is still open. The fourth and fifth are in `foreign`.
macro_rules! operators {
    ($($method:ident $operator:ident,)*) => {
        $(impl<A: $operator<B>, B> First<(A, B)> {
            pub fn $method(&self) -> (A, B) {
                self.take()
            }
        })*

        impl<A: VectorOperand<V>, B: Lift<Device = Val<V>>, V: DeviceType> Second<(A, B)> {$(
            pub fn $method(&self) -> (Val<V>, Val<V>) {
                let (left, right) = self.take();
                (left.into_vector(), right.lift())
            }
        )*}

        impl<A: Lift<Device = Val<V>>, B: VectorOperand<V>, V: DeviceType> Third<(A, B)> {$(
            pub fn $method(&self) -> (Val<V>, Val<V>) {
                let (left, right) = self.take();
                (left.lift(), right.into_vector())
            }
        )*}

        impl<A, B> Sixth<(A, B)> {$(
            pub fn $method(&self) -> (A, B) {
                self.take()
            }
        )*}
    };
}
operators!(for_add Add, for_sub Sub, for_mul Mul, for_div Div, for_rem Rem,);

/// `[generics] Vector, Lane` lets a `Val` of the vector be indexed, by way of its `get` and `with`. The caller imports the traits.
macro_rules! indexed_by_lane {
    ([$($generics:tt)*] $vector:ty, $lane:ty) => {
        impl<I: Integer, $($generics)*> Load<Val<I>> for Val<$vector> {
            type Item = Val<$lane>;

            fn load_at(&self, index: Val<I>) -> Val<$lane> {
                self.get(index)
            }
        }

        impl<$($generics)*> Store<usize> for Val<$vector> {
            type Item = Val<$lane>;

            fn modify_at(&mut self, index: usize, change: impl FnOnce(&mut Val<$lane>)) {
                change(&mut self[index]);
            }
        }

        impl<I: Integer, $($generics)*> Store<Val<I>> for Val<$vector> {
            type Item = Val<$lane>;

            fn modify_at(&mut self, index: Val<I>, change: impl FnOnce(&mut Val<$lane>)) {
                let mut lane = self.get(index);
                change(&mut lane);
                *self = self.with(index, lane);
            }
        }
    };
}
#[cfg(feature = "glam-0_34")]
pub(crate) use indexed_by_lane;

macro_rules! lanes {
    ($($name:ident)*) => {$(
        indexed_by_lane!([T: DeviceType] $name<T>, T);

        impl<T: DeviceType, I: Integer> Load<Val<I>> for $name<Val<T>> {
            type Item = Val<T>;

            fn load_at(&self, index: Val<I>) -> Val<T> {
                self.get(index)
            }
        }

        impl<T: DeviceType, I> Descend<I> for Val<$name<T>>
        where
            Self: Store<I, Item = Val<T>>,
        {
            type Inner = Val<T>;

            fn descend_at(&mut self, index: I, change: impl FnOnce(&mut Val<T>)) {
                self.modify_at(index, change);
            }
        }
    )*};
}
lanes!(Vec2 Vec3 Vec4);
