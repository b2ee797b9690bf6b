//! glam's vectors, matrices and quaternions, in the builder.

use glam::{
    DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, I8Vec2, I16Vec3, I64Vec4, IVec2, IVec3, Mat2, Mat3,
    Mat3A, Mat4, Quat, U8Vec4, U16Vec2, U64Vec3, UVec3, Vec2, Vec3, Vec3A, Vec4,
};
use warpfold::prelude::*;
use warpfold::{glam_0_34 as on_device, size_on_device};
use warpfold_harness::assert_mentions;

use crate::{agree, on_every_device};

#[test]
fn float_vectors_agree_with_glam() {
    macro_rules! check {
        ($tolerance:expr, $vector:ident $lane:ty) => {
            let [a, b] = [[1.1, -2.5, 0.3, 7.0], [-0.7, 0.9, 4.5, 0.2]].map(|it| $vector::from_slice(&it));
            agree!($tolerance, |a, b, s| in [(a, b, 0.3 as $lane), (b, b, -2.0), ($vector::ZERO, a, 1.0)];
                a + b, a - b, a * b, a / b, -a, a * s, a / s, a + s, a.y, a[1], a.dot(b), a.length(),
                a.length_squared(), a.length_recip(), a.normalize(), a.normalize_or_zero(), a.distance(b),
                a.distance_squared(b), a.lerp(b, s), a.reflect(b.normalize()), a.min(b), a.max(a / a), a.min_element(),
                a.max_element(), a.clamp($vector::NEG_ONE, b.abs()), a.element_sum(), a.element_product(), a.signum(),
                a.floor(), a.ceil(), b.trunc(), b.fract(), b.recip(), a.mul_add(b, a), (a / a).is_nan(),
                a.recip().is_finite(),
                a.eq(b) => a == b,
                Val::<$vector>::splat(s) => $vector::splat(s),
            );
        };
    }
    check!(0.0, Vec3 f32);
    check!(0.0, DVec2 f64);
    // glam's SIMD code adds in another order.
    check!(1e-6, Vec4 f32);
}

#[test]
fn vectors_of_each_length_have_their_own_methods() {
    let (a, b) = (Vec3::new(1.1, -2.5, 0.3), Vec3::new(0.7, 0.9, 4.5));
    agree!(1e-6, |a, b, p, q| in [(a, b, Vec3A::from(a), Vec3A::from(b))];
        a % b, a.as_dvec3() % 0.4, a.cross(b), p.cross(q), p.dot(q), p * q, p.normalize(), a.extend(b.x), p.extend(2.0).truncate(), a.truncate(),
        a.truncate().extend(b.z), a.truncate().perp(), a.truncate().perp_dot(b.truncate()), a.as_ivec3(),
        a.as_dvec3(), b.truncate().as_uvec2(), a.as_ivec3().as_vec3(), a.round(), b.sqrt(), a.exp(), b.ln(), a.sin(),
        a.cos(),
        a.cast::<Vec3A>() => Vec3A::from(a),
        Val::from(p.to_array()) => p.to_array(),
        on_device::vec3a(a.z, 1.0, b.x) => Vec3A::new(a.z, 1.0, b.x),
    );
}

#[test]
fn integer_vectors_agree_with_glam() {
    let (a, b) = (IVec3::new(7, -20, 3), IVec3::new(2, 3, -4));
    agree!(0.0, |a, b, u, n| in [(a, b, U8Vec4::new(1, 2, 30, 9), 2u32)];
        a + b, a - b, a * b, a / b, a % b, -a, !a, a & b, a | 8, a ^ b, a << n, a >> 1u8, a * 3, a.dot(b), a.cross(b),
        a.abs(), a.signum(), a.min(b), a.max_element(), a.distance_squared(b), a.as_uvec3(), u * 2, u >> n,
        u.element_sum(), u.as_vec4(),
        a.cast::<I16Vec3>() => a.as_i16vec3(),
    );
}

#[test]
fn a_division_by_a_zero_lane_is_a_fault_at_the_users_line() {
    on_every_device(|target| {
        let (line, error) = (line!(), target.map(&[IVec2::X], |v| v / v).unwrap_err());
        assert_mentions(error, &["by zero", &format!("geometry.rs:{line}")]);
        Ok(())
    });
}

#[test]
fn matrices_agree_with_glam() {
    let entries: [f64; 17] = std::array::from_fn(|n| (n * n % 11) as f64 * 0.37 - (n % 3) as f64);
    macro_rules! check {
        ($tolerance:expr, $lane:ty, $matrix:ident $vector:ident, |$m:ident, $v:ident| $($more:tt)*) => {
            let entries = entries.map(|it| it as $lane);
            let [a, b] = [0, 1].map(|first| $matrix::from_cols_slice(&entries[first..]));
            agree!($tolerance, |$m, b, $v| in [(a, b, $vector::from_slice(&entries[3..]))];
                $m + b, $m - b, $m * b, -$m, $m * $v, $m * $v.x, $m / $v.y, $m.y_axis, $m.transpose(), $m.determinant(),
                $m.inverse(), $($more)*
            );
        };
    }
    check!(1e-5, f32, Mat2 Vec2, |m, v| on_device::mat2(v, m.x_axis) => Mat2::from_cols(v, m.x_axis));
    check!(1e-5, f32, Mat3A Vec3A, |m, v|
        m * Vec3::ONE, m.transform_point2(v.truncate()) => m.x_axis.truncate() * v.x + m.y_axis.truncate() * v.y + m.z_axis.truncate(),
        m.transform_vector2(v.truncate()),
    );
    check!(1e-13, f64, DMat4 DVec4, |m, v|
        m.transform_point3(v.truncate()), m.transform_vector3(v.truncate()), m.project_point3(v.truncate()),
    );
}

#[test]
fn quaternions_agree_with_glam() {
    macro_rules! check {
        ($tolerance:expr, $lane:ty, $quat:ident $vector:ident $matrix:ident) => {
            let v = $vector::new(1.0, -2.0, 0.5);
            let (p, q) = ($quat::from_axis_angle(v.normalize(), 0.8), $quat::from_rotation_y(2.0));
            agree!($tolerance, |p, q, v, s| in [(p, q, v, 0.3 as $lane), (p, -q, v, 0.6), (q, q, v, 0.5)];
                p * q, p * v, p + q, p - q, -p, p * s, p / s, p.w, p.xyz(), p.conjugate(), p.inverse(), p.dot(q),
                (p * s).length(), (p * s).length_squared(), (p * s).normalize(), p.lerp(q, s), p.slerp(q, s),
                Val::<$quat>::from_axis_angle(v.normalize(), s) => $quat::from_axis_angle(v.normalize(), s),
                Val::<$matrix>::from_quat(p) => $matrix::from_quat(p),
            );
        };
    }
    check!(1e-5, f32, Quat Vec3 Mat3);
    check!(1e-14, f64, DQuat DVec3 DMat3);
}

#[test]
fn each_type_is_laid_out_as_on_the_host() {
    macro_rules! check {
        ($($ty:ty),*) => {$(
            assert_eq!(size_on_device::<$ty>(), size_of::<$ty>());
            assert_eq!(size_on_device::<(u8, $ty)>(), align_of::<$ty>() + size_of::<$ty>());
        )*};
    }
    check!(Vec2, Vec3, Vec3A, Vec4, Mat2, Mat3, Mat3A, Mat4, Quat, DVec3, DMat2, DMat4, DQuat);
    check!(I8Vec2, U8Vec4, I16Vec3, U16Vec2, UVec3, I64Vec4, U64Vec3);
}

#[test]
fn padded_types_pass_in_place_and_cannot_be_reinterpreted() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
    #[repr(C)]
    struct Body {
        mass: f32,
        inertia: Mat3A,
        spin: Vec3A,
    }
    let turn = kernel("turn", |out: SliceMut<Vec3A>, bodies: Slice<Body>| {
        let body = bodies.get(global_index());
        out.set(global_index(), body.inertia * body.spin * body.mass);
    });
    let body = |mass| Body {
        mass,
        inertia: Mat3A::from_diagonal(Vec3::new(1.0, 2.0, 3.0)),
        spin: Vec3A::splat(mass),
    };
    let bodies = [body(1.0), body(2.0)];
    on_every_device(|target| {
        let mut out = [Vec3A::NAN; 2];
        target.run(&turn, Grid::new(1, 2), (&mut out, &bodies))?;
        assert_eq!(out, [Vec3A::new(1.0, 2.0, 3.0), Vec3A::new(4.0, 8.0, 12.0)]);
        assert_eq!(target.device.upload(&bodies)?.to_vec()?, bodies);
        assert_mentions(
            target.device.upload(&out)?.reinterpret::<f32>().unwrap_err(),
            &["`Vec3A` has padding"],
        );
        assert_eq!(
            target.device.upload(&[Mat2::IDENTITY])?.reinterpret::<f32>()?.to_vec()?,
            [1.0, 0.0, 0.0, 1.0]
        );
        Ok(())
    });
}
