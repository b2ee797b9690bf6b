//! The signatures of kernels that can be operations.

use candle_core::{Error, Layout, Result, Tensor};
use warpfold::{Arg, Signature};

use crate::parameter::{Input, Output};
use crate::storage::Storage;

/// The signature of a kernel that can be an [`Op`](crate::Op). It is sealed.
///
/// The first parameter is a `SliceMut` or a `ViewMut`, and up to 15 inputs follow. The tensors hold
/// [`Element`](crate::Element)s.
///
/// | Parameter | Input |
/// | --- | --- |
/// | `Slice<T>`, `View<T, N, Order, Index>` | `&Tensor` |
/// | `Val<T>` | `T` |
/// | `DynamicShared<T>` | `SharedLen` |
#[diagnostic::on_unimplemented(
    message = "a kernel of type `{Self}` cannot be a candle operation",
    note = "the first parameter must be a `SliceMut` or `ViewMut`, and each other a `Slice`, `View`, `Val` or `DynamicShared`",
    note = "slices and views must hold `f16`, `bf16`, `f32`, `f64`, `u8`, `u32`, `i16`, `i32` or `i64`"
)]
pub trait OpSignature: Signature {
    /// A tuple with an input for each parameter after the first.
    type Inputs<'a>;

    #[doc(hidden)]
    type First: Output;
    #[doc(hidden)]
    type Kept: Copy + Send + Sync + 'static;

    #[doc(hidden)]
    fn keep<'a>(inputs: Self::Inputs<'a>, tensors: &mut Vec<&'a Tensor>) -> Self::Kept;

    #[doc(hidden)]
    fn restore<'a>(kept: Self::Kept, tensors: &[&'a Tensor]) -> Self::Inputs<'a>;

    #[doc(hidden)]
    fn pass<M: Storage>(
        output: &mut M,
        layout: &Layout,
        kept: Self::Kept,
        tensors: &[(&M, &Layout)],
    ) -> Result<impl Arg<Self::Params>>;
}

macro_rules! signatures {
    ([$($done:tt)*] $ty:ident $field:tt $($rest:tt)*) => {
        signatures!([$($done)*]);
        signatures!([$($done)* $ty $field] $($rest)*);
    };
    ([$($ty:ident $field:tt)*]) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "a kernel with no inputs")]
        impl<O: Output, $($ty: Input),*> OpSignature for fn(O, $($ty),*) {
            type Inputs<'a> = ($($ty::Given<'a>,)*);
            type First = O;
            type Kept = ($($ty::Kept,)*);

            fn keep<'a>(inputs: Self::Inputs<'a>, tensors: &mut Vec<&'a Tensor>) -> Self::Kept {
                ($($ty::keep(inputs.$field, tensors),)*)
            }

            fn restore<'a>(kept: Self::Kept, tensors: &[&'a Tensor]) -> Self::Inputs<'a> {
                ($($ty::restore(kept.$field, tensors),)*)
            }

            fn pass<M: Storage>(
                output: &mut M,
                layout: &Layout,
                kept: Self::Kept,
                tensors: &[(&M, &Layout)],
            ) -> Result<impl Arg<Self::Params>> {
                Ok((
                    O::pass(output, layout).map_err(|error| blame("the output", error))?,
                    $($ty::pass(kept.$field, tensors).map_err(|error| blame(&format!("input {}", $field + 1), error))?,)*
                ))
            }
        }
    };
}

signatures!([] A0 0 A1 1 A2 2 A3 3 A4 4 A5 5 A6 6 A7 7 A8 8 A9 9 A10 10 A11 11 A12 12 A13 13 A14 14);

fn blame(parameter: &str, error: Error) -> Error {
    Error::Msg(format!("{parameter}: {error}"))
}
