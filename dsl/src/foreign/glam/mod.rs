//! glam 0.34's vectors, matrices and quaternions as device types.
//!
//! A `Val` of one derefs to a struct here, which has its fields and methods: a `Val<glam::DVec3>` to a [`Vec3Val`], and so
//! on. The functions make one from device values, as glam's of the same names do from the host's.

#[macro_use]
mod parts;

mod matrix;
mod matrix_types;
mod quaternion;
mod vector;
mod vector_types;

pub use self::matrix::{Mat2Val, Mat3Val, Mat4Val};
pub use self::matrix_types::{dmat2, dmat3, dmat4, mat2, mat3, mat3a, mat4};
pub use self::quaternion::{QuatVal, dquat, quat};
pub use self::vector::{Vec2Val, Vec3Val, Vec4Val};
pub use self::vector_types::*;
