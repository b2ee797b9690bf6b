//! num-complex 0.4's `Complex<T>` as a device type, for any number `T`.
//!
//! A `Val` of one derefs to [`ComplexVal`], which has the fields and methods. `+`, `-`, `*` and `/` take another complex
//! number or a real one. [`complex`] makes one from device values.

use num_complex_0_4::Complex;

use crate::control::{Var, select, while_loop};
use crate::ops::{DeviceAdd, DeviceDiv, DeviceMul, DeviceNeg, DeviceSub, lit};
use crate::syntax::Derived;
use crate::syntax::foreign::FromNumber;
use crate::types::{DeviceType, Float, Layout, Number, Signed, Structure, Val, param_as};

/// The parts of a `Val<Complex<T>>`, and its methods, which are those of `Complex`.
#[non_exhaustive]
pub struct ComplexVal<T: Number> {
    /// The real part.
    pub re: Val<T>,
    /// The imaginary part.
    pub im: Val<T>,
}

handle!([T: Number] ComplexVal<T>;);
param_as!([T: Number] ComplexVal<T> as [Val<T>; 2], |it: Self| [it.re, it.im], |[re, im]: [Val<T>; 2]| Self { re, im });

#[diagnostic::do_not_recommend]
// SAFETY: it is `repr(C)`, and each method visits the real part and then the imaginary one.
unsafe impl<T: Number> DeviceType for Complex<T> {
    type Repr = ComplexVal<T>;

    fn layout() -> Layout {
        <[T; 2]>::layout()
    }

    fn structure() -> Structure {
        Structure::Fields(vec![("re", Structure::Scalar), ("im", Structure::Scalar)])
    }

    fn to_words(self, out: &mut impl FnMut(u64)) {
        [self.re, self.im].to_words(out);
    }

    fn from_words(next: &mut impl FnMut() -> u64) -> Self {
        Self { re: T::from_words(next), im: T::from_words(next) }
    }

    fn has_host_layout() -> bool {
        T::has_host_layout()
    }
}

impl<T> Derived for Complex<T> {}
like_derived!([T: Number] Complex<T>, ComplexVal<T>, T);
like_derived!(@stands_for [T: Number] Complex<Val<T>> => Complex<T>);

impl<T: Number> From<Complex<Val<T>>> for Val<Complex<T>> {
    fn from(parts: Complex<Val<T>>) -> Self {
        complex(parts.re, parts.im)
    }
}

impl<T: Number> FromNumber for Complex<T> {
    fn from_number(re: Val<T>) -> Val<Self> {
        complex(re, lit::<T>(0))
    }
}

/// A complex number of these parts.
#[must_use]
pub fn complex<T: Number>(re: impl Into<Val<T>>, im: impl Into<Val<T>>) -> Val<Complex<T>> {
    Val::new(ComplexVal { re: re.into(), im: im.into() })
}

macro_rules! operators {
    ($($device:ident<$rhs:ty> $method:ident |$a:ident, $b:ident| $re:expr, $im:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Number> $device<$rhs> for Complex<T> {
            type Output = Self;

            fn $method($a: Val<Self>, $b: Val<$rhs>) -> Val<Self> {
                complex($re, $im)
            }
        }
    )*};
}

operators! {
    DeviceAdd<Complex<T>> add |a, b| a.re + b.re, a.im + b.im;
    DeviceSub<Complex<T>> sub |a, b| a.re - b.re, a.im - b.im;
    DeviceMul<Complex<T>> mul |a, b| a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re;
    DeviceDiv<Complex<T>> div |a, b| (a.re * b.re + a.im * b.im) / b.norm_sqr(), (a.im * b.re - a.re * b.im) / b.norm_sqr();
    DeviceAdd<T> add |a, real| a.re + real, a.im;
    DeviceSub<T> sub |a, real| a.re - real, a.im;
    DeviceMul<T> mul |a, real| a.re * real, a.im * real;
    DeviceDiv<T> div |a, real| a.re / real, a.im / real;
}

#[diagnostic::do_not_recommend]
impl<T: Signed> DeviceNeg for Complex<T> {
    fn neg(value: Val<Self>) -> Val<Self> {
        complex(-value.re, -value.im)
    }
}

impl<T: Number> ComplexVal<T> {
    methods! {
        /// `re² + im²`.
        fn norm_sqr(self) -> Val<T> {
            self.re * self.re + self.im * self.im
        }

        /// Both parts times `factor`.
        fn scale(self, factor: impl Into<Val<T>>) -> Val<Complex<T>> {
            complex(self.re, self.im) * factor.into()
        }

        /// Both parts over `divisor`.
        fn unscale(self, divisor: impl Into<Val<T>>) -> Val<Complex<T>> {
            complex(self.re, self.im) / divisor.into()
        }

        /// A whole power, by repeated squaring.
        fn powu(self, exponent: impl Into<Val<u32>>) -> Val<Complex<T>> {
            let (square, left) = (Var::<Complex<T>>::new(self), Var::new(exponent));
            // A product with 1 would spoil one part of a number whose other part is infinite.
            let (power, is_one) = (Var::<Complex<T>>::new(Complex::from_number(lit(1))), Var::new(true));
            while_loop(
                || left.get().gt(0),
                || {
                    let is_odd = (left.get() & 1).eq(1);
                    let product: Val<Complex<T>> = select(is_one.get(), square.get(), power.get() * square.get());
                    power.set(select(is_odd, product, power.get()));
                    is_one.set(is_one.get() & !is_odd);
                    square.update(|square| square * square);
                    left.update(|left| left >> 1);
                },
            );
            power.get()
        }
    }
}

impl<T: Signed> ComplexVal<T> {
    methods! {
        /// The conjugate.
        fn conj(self) -> Val<Complex<T>> {
            complex(self.re, -self.im)
        }

        /// `1 / self`. It overflows or underflows if [`norm_sqr`](Self::norm_sqr) does.
        fn inv(self) -> Val<Complex<T>> {
            self.conj() / self.norm_sqr()
        }

        /// `|re| + |im|`.
        fn l1_norm(self) -> Val<T> {
            self.re.abs() + self.im.abs()
        }
    }
}

impl<T: Float> ComplexVal<T> {
    methods! {
        /// The absolute value, by [`Val::hypot`].
        fn norm(self) -> Val<T> {
            self.re.hypot(self.im)
        }

        /// The angle, from `-π` to `π`.
        fn arg(self) -> Val<T> {
            self.im.atan2(self.re)
        }

        /// The absolute value and the angle.
        fn to_polar(self) -> (Val<T>, Val<T>) {
            (self.norm(), self.arg())
        }

        /// Whether either part is NaN.
        fn is_nan(self) -> Val<bool> {
            self.re.is_nan() | self.im.is_nan()
        }

        /// Whether both parts are finite.
        fn is_finite(self) -> Val<bool> {
            self.re.is_finite() & self.im.is_finite()
        }

        /// `e^self`.
        fn exp(self) -> Val<Complex<T>> {
            let (length, zero) = (self.re.exp(), lit::<T>(0));
            let turned = Val::<Complex<T>>::from_polar(length, self.im);
            // An infinite real part decides the length even where the angle has no sine.
            let unturned = complex(length, select(length.eq(zero), zero, turned.im));
            let usual = select(self.re.is_infinite() & !self.im.is_finite(), unturned, turned);
            select(self.im.eq(zero), complex(length, self.im), usual)
        }

        /// The principal logarithm.
        fn ln(self) -> Val<Complex<T>> {
            complex(self.norm().ln(), self.arg())
        }

        /// The principal square root. On the negative real axis, the sign of `im` chooses the side.
        fn sqrt(self) -> Val<Complex<T>> {
            let (zero, height) = (lit::<T>(0), self.im.abs());
            // The larger part is a root of a sum, in which nothing cancels.
            let large = self.re.abs().midpoint(self.norm()).sqrt();
            let small = select(height.eq(zero) | height.is_infinite(), height, height / (large + large));
            let is_left = self.re.lt(zero);
            complex(select(is_left, small, large), select(is_left, large, small).copysign(self.im))
        }

        /// The principal value of a real power.
        fn powf(self, exponent: impl Into<Val<T>>) -> Val<Complex<T>> {
            let exponent = exponent.into();
            let power = Val::<Complex<T>>::from_polar(self.norm().powf(exponent), self.arg() * exponent);
            select(exponent.eq(lit::<T>(0)), Complex::from_number(lit(1)), power)
        }

        /// The sine.
        fn sin(self) -> Val<Complex<T>> {
            let (sin, cos) = self.re.sin_cos();
            complex(sin * self.im.cosh(), cos * self.im.sinh())
        }

        /// The cosine.
        fn cos(self) -> Val<Complex<T>> {
            let (sin, cos) = self.re.sin_cos();
            complex(cos * self.im.cosh(), -sin * self.im.sinh())
        }
    }
}

impl<T: Float> Val<Complex<T>> {
    methods! {
        /// The number with this absolute value and angle.
        fn from_polar(norm: impl Into<Val<T>>, angle: impl Into<Val<T>>) -> Self {
            Self::cis(angle) * norm.into()
        }

        /// `e^(i * angle)`.
        fn cis(angle: impl Into<Val<T>>) -> Self {
            let (sin, cos) = angle.into().sin_cos();
            complex(cos, sin)
        }
    }
}
