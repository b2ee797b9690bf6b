//! num-complex's numbers, in the builder.

use num_complex::{Complex, Complex32, Complex64};
use warpfold::prelude::*;

use crate::agree;

#[test]
fn arithmetic_has_the_bits_of_num_complex() {
    let (z, w) = (Complex32::new(1.1, -2.3), Complex32::new(-0.7, 0.9));
    agree!(0.0, |a, b, s| in [(z, w, 0.3f32), (w, w, -7.0), (z, Complex::ZERO, 0.0)];
        a + b, a - b, a * b, a / b, -a, a + s, a - s, a * s, a / s, a * Complex32::I, a.re, a.im,
        a.conj(), b.inv(), a.norm_sqr(), a.l1_norm(), a.scale(s), a.unscale(s), (a / b).is_nan(), (a / s).is_finite(),
        a.eq(b) => a == b,
        Val::<Complex32>::from(Complex::new(s, a.re)) => Complex::new(s, a.re),
        warpfold::num_complex_0_4::complex(0.0, s).conj() => Complex::new(0.0, -s),
    );
    agree!(0.0, |a, b, n| in [(Complex::new(7i32, -3), Complex::new(2i32, 1), 5u32), (Complex::I, Complex::I, 0)];
        a * b, a / b, a.conj(), a.powu(n), b.powu(2),
    );
    agree!(0.0, |z, n| in [(Complex32::new(0.5, 1e20), 2u32), (Complex32::new(f32::INFINITY, 1.0), 1)]; z.powu(n));
}

#[test]
fn functions_agree_within_rounding() {
    let parts = [-2.5, -0.0, 0.0, 0.4, 3.0];
    let inputs = Vec::from_iter(parts.iter().flat_map(|&re| parts.map(|im| (Complex64::new(re, im), im))));
    agree!(1e-14, |z, s| in inputs;
        z.norm(), z.arg(), z.exp(), z.ln(), z.sqrt(), z.powf(s.abs()), z.sin(), z.cos(),
        Val::from(z.to_polar()) => z.to_polar(),
        Val::<Complex64>::from_polar(z.re, s) => Complex::from_polar(z.re, s),
        Val::<Complex64>::cis(s) => Complex::cis(s),
    );
}

#[test]
fn exp_and_sqrt_agree_on_infinities() {
    let parts = [f32::NEG_INFINITY, -1.0, 0.0, 1.0, f32::INFINITY];
    let inputs = Vec::from_iter(parts.iter().flat_map(|&re| parts.map(|im| (Complex32::new(re, im),))));
    agree!(1e-6, |z| in inputs.clone(); z.exp());
    // With an infinite real part, num-complex multiplies that by a sine or cosine that should be 0.
    agree!(1e-6, |z| in Vec::from_iter(inputs.into_iter().filter(|(z,)| z.re.is_finite())); z.sqrt());
}
