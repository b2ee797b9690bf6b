//! Other crates' vectors, matrices and complex numbers as operands, where an operator has no impl for them.
//!
//! That is a host value on the left, or a number there. With an impl for the number, rustc could no longer infer the
//! type of `lit` in `x * lit(2)`.

use super::convert::Lift;
use super::literals::HasLanes;
use super::probe::{Fifth, Fourth};
use crate::types::{DeviceType, Val};

/// A type of another crate's that is made of numbers of one type.
pub trait Foreign: HasLanes {}

/// One of those that a number can stand for, on the left of `-`, `/` and `%`.
#[diagnostic::on_unimplemented(
    message = "this operator does not apply to a number and a `{Self}` on the device"
)]
pub trait FromNumber: Foreign {
    /// Converts.
    fn from_number(number: Val<Self::Lane>) -> Val<Self>;
}

macro_rules! operators {
    (commutative $($swapped:ident)*, others $($widened:ident)*) => {
        operators!(@lifted $($swapped)* $($widened)*);

        impl<A: Lift<Device = Val<F::Lane>>, B: Lift<Device = Val<F>>, F: Foreign> Fifth<(A, B)> {
            $(pub fn $swapped(&self) -> (Val<F>, Val<F::Lane>) {
                let (number, value) = self.take();
                (value.lift(), number.lift())
            })*

            $(pub fn $widened(&self) -> (Val<F>, Val<F>)
            where
                F: FromNumber,
            {
                let (number, value) = self.take();
                (F::from_number(number.lift()), value.lift())
            })*
        }
    };
    (@lifted $($method:ident)*) => {
        impl<A: Lift<Device = Val<F>>, B: Lift<Device = Val<R>>, F: Foreign, R: DeviceType> Fourth<(A, B)> {$(
            pub fn $method(&self) -> (Val<F>, Val<R>) {
                let (left, right) = self.take();
                (left.lift(), right.lift())
            }
        )*}
    };
}
operators!(commutative for_add for_mul, others for_sub for_div for_rem);
