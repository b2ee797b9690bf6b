//! Each of glam's matrices, with its operators.

use glam_0_34 as glam;
use warpfold_ir::BinaryOp::{Add, Div, Mul, Sub};

use super::matrix::{Mat2Val, Mat3Val, Mat4Val, Matrix};
use super::parts::regroup;
use crate::types::{Val, val};

/// `Type Twin function lane, [Column; count] columns, the vectors that it multiplies;`
macro_rules! matrices {
    ($($ty:ident $twin:ident $function:ident $lane:ty, [$column:ident; $count:literal] $($field:ident)+, $($vector:ident)+;)*) => {$(
        device_type!($ty $twin $function from_cols $lane, [glam::$column; $count] $($field)+);

        impl Matrix for glam::$ty {
            type Lane = $lane;
            type Column = glam::$column;
        }

        operators! {
            glam::$ty: DeviceAdd<glam::$ty> add -> Self, |a, b| a.columns().zip(Add, b.columns());
            glam::$ty: DeviceSub<glam::$ty> sub -> Self, |a, b| a.columns().zip(Sub, b.columns());
            glam::$ty: DeviceMul<glam::$ty> mul -> Self, |a, b| a.columns().times(b.columns());
            glam::$ty: DeviceMul<$lane> mul -> Self, |a, number| a.columns().each(Mul, number);
            glam::$ty: DeviceDiv<$lane> div -> Self, |a, number| a.columns().each(Div, number);
            $(glam::$ty: DeviceMul<glam::$vector> mul -> glam::$vector, |a, b| a.columns().weighted(&b.to_array());)+
        }
        prefix_operator!(glam::$ty: DeviceNeg neg, |a| a.columns().each(Mul, val(-1.0)));
    )*};
}

matrices! {
    Mat2 Mat2Val mat2 f32, [Vec2; 2] x_axis y_axis, Vec2;
    Mat3 Mat3Val mat3 f32, [Vec3; 3] x_axis y_axis z_axis, Vec3 Vec3A;
    Mat3A Mat3Val mat3a f32, [Vec3A; 3] x_axis y_axis z_axis, Vec3 Vec3A;
    Mat4 Mat4Val mat4 f32, [Vec4; 4] x_axis y_axis z_axis w_axis, Vec4;
    DMat2 Mat2Val dmat2 f64, [DVec2; 2] x_axis y_axis, DVec2;
    DMat3 Mat3Val dmat3 f64, [DVec3; 3] x_axis y_axis z_axis, DVec3;
    DMat4 Mat4Val dmat4 f64, [DVec4; 4] x_axis y_axis z_axis w_axis, DVec4;
}
