//! One body as plain Rust and under `#[device]`.

use glam::{IVec3, Mat3, Quat, Vec3, vec3};
use num_complex::{Complex, Complex32};
use warpfold::prelude::*;

use crate::{agree, on_every_device};

/// Defines a function in `host`, and one of the same name and body for the device.
macro_rules! both {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty $body:block)*) => {
        mod host {
            use super::*;
            $(pub fn $name($($arg: $ty),*) -> $result $body)*
        }

        mod on_device {
            use warpfold::glam_0_34::vec3;

            use super::*;
            $(#[device] pub fn $name($($arg: Val<$ty>),*) -> Val<$result> $body)*
        }
    };
}

const GRAVITY: Vec3 = Vec3::new(0.0, -9.8, 0.0);
const STRETCH: Mat3 = Mat3::from_diagonal(Vec3::new(1.0, 2.0, 3.0));
const AXES: [Vec3; 3] = Vec3::AXES;

both! {
    fn operands(v: Vec3, m: Mat3, q: Quat, s: f32) -> [Vec3; 6] {
        [2.0 * v + 1.0, s - v / s, GRAVITY * s + v, STRETCH * v, (s * m) * (1.0 / v), (Quat::IDENTITY * q * 0.5) * v]
    }

    fn variables(v: Vec3, s: f32, lane: usize) -> Vec3 {
        let mut sum = Vec3::ZERO;
        for _ in 0..3 {
            sum += s * v;
            sum.x -= v[lane];
            sum[2] *= 2.0;
            sum[lane] += 0.5;
        }
        sum *= 3.0;
        let picked = if sum == GRAVITY || s < 0.0 { Vec3::ONE } else { sum.lerp(AXES[lane], 0.25) };
        match picked {
            Vec3 { x, .. } if x > 100.0 => GRAVITY,
            Vec3 { x, y, z } => Vec3 { x: y, y: 1.0, z: x } + vec3(z, 2.0, v.dot(Vec3::Y)),
        }
    }

    fn cells(cell: IVec3) -> IVec3 {
        (100 - 2 * cell) % 7 + (cell << 1)
    }

    fn escape(re: f32, im: f32) -> (u32, Complex32) {
        let (c, mut z, mut turns) = (Complex::new(re, im), Complex32::ZERO, 0);
        while z.norm_sqr() < 4.0 && turns < 20 {
            z = z * z + c;
            turns += 1;
        }
        (turns, c * z + (1.0 - z) / (2.0 * Complex32::I * z.conj()) + re / z + Complex { re: im, im: re } - Complex::new(re, 0.5))
    }
}

#[test]
fn a_body_means_what_it_does_in_rust() {
    let (v, m, q) = (vec3(1.1, -2.5, 0.3), Mat3::from_rotation_z(0.4), Quat::from_rotation_x(1.0));
    agree!(1e-6, |v, m, q, s, lane| in [(v, m, q, 0.7f32, 1usize), (v, m, q, -0.2, 0)];
        on_device::operands(v, m, q, s) => host::operands(v, m, q, s),
        on_device::variables(v, s, lane) => host::variables(v, s, lane),
        on_device::cells(v.as_ivec3()) => host::cells(v.as_ivec3()),
        on_device::escape(s, v.z) => host::escape(s, v.z),
    );
}

#[test]
fn threads_may_own_different_parts_of_an_element() {
    #[kernel]
    fn fill(matrices: SliceMut<Mat3>, numbers: SliceMut<Complex32>) {
        let lane = thread_idx().x;
        matrices[0].y_axis[lane] = lane as f32 + 5.0;
        match lane {
            0 => numbers[0].re += 1.0,
            1 => numbers[0].im = 7.0,
            _ => matrices[0].z_axis.x = 9.0,
        }
    }
    on_every_device(|target| {
        let (mut matrices, mut numbers) = ([Mat3::IDENTITY], [Complex32::ONE]);
        target.run(&fill(), Grid::new(1, 3), (&mut matrices, &mut numbers))?;
        assert_eq!(matrices, [Mat3::from_cols(Vec3::X, vec3(5.0, 6.0, 7.0), vec3(9.0, 0.0, 1.0))]);
        assert_eq!(numbers, [Complex::new(2.0, 7.0)]);
        Ok(())
    });
}

#[test]
fn the_features_leave_literals_their_types() {
    agree!(0.0, |x, n| in [(1.5f32, 3u8)];
        x * lit(2) => x * 2.0,
        2.0 * x - 1.0,
        n * lit(2) => n * 2,
        Val::from([x, x]) => [x, x],
    );
}
