//! The columns and methods of square matrices.

use warpfold_ir::BinaryOp;

use super::parts::regroup;
use super::quaternion::Quaternion;
use super::vector::{Lane, Vec2Of, Vec3Of, Vector};
use crate::ops::lit;
use crate::types::{DeviceType, Float, Val};

/// One of glam's matrices. It cannot be named outside this crate.
pub trait Matrix: DeviceType {
    /// The type of each entry.
    type Lane: Lane + Float;
    /// The type of each column.
    type Column: Vector<Lane = Self::Lane>;
}

/// The entries of a matrix, column by column.
#[derive(Clone, Copy)]
pub(super) struct Columns<T: Float, const N: usize>([[Val<T>; N]; N]);

// These are loops and not iterators' closures, which would lose the user's line.
impl<T: Float, const N: usize> Columns<T, N> {
    /// Each entry, combined with that of `other`.
    #[track_caller]
    pub fn zip(mut self, op: BinaryOp, other: Self) -> [[Val<T>; N]; N] {
        for (entry, other) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            *entry = entry.binary(op, *other);
        }
        self.0
    }

    /// Each entry, combined with `number`.
    #[track_caller]
    pub fn each(self, op: BinaryOp, number: Val<T>) -> [[Val<T>; N]; N] {
        self.zip(op, Self([[number; N]; N]))
    }

    #[track_caller]
    pub fn times(self, other: Self) -> [[Val<T>; N]; N] {
        let mut product = other.0;
        for column in &mut product {
            *column = self.weighted(column);
        }
        product
    }

    /// The sum of the first columns, each times its weight.
    #[track_caller]
    pub fn weighted(self, weights: &[Val<T>]) -> [Val<T>; N] {
        let mut sums = self.0[0];
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum *= weights[0];
            for (column, &weight) in self.0.iter().zip(weights).skip(1) {
                *sum += column[row] * weight;
            }
        }
        sums
    }

    /// The image of a point that has one coordinate fewer, and so an implied last one of 1.
    #[track_caller]
    fn moved(self, point: &[Val<T>]) -> [Val<T>; N] {
        let mut image = self.weighted(point);
        for (coordinate, offset) in image.iter_mut().zip(self.0[N - 1]) {
            *coordinate += offset;
        }
        image
    }

    /// The determinant of some columns and as many rows, expanded along the first of those columns.
    #[track_caller]
    fn minor(self, columns: &[usize], rows: &[usize]) -> Val<T> {
        let (first, others) = (self.0[columns[0]], &columns[1..]);
        if others.is_empty() {
            return first[rows[0]];
        }
        let mut sum = first[rows[0]] * self.minor(others, &rows[1..]);
        for (place, &row) in rows.iter().enumerate().skip(1) {
            let term = first[row] * self.minor(others, &without(rows, row));
            sum = if place % 2 == 0 { sum + term } else { sum - term };
        }
        sum
    }

    #[track_caller]
    fn determinant(self) -> Val<T> {
        let all = Vec::from_iter(0..N);
        self.minor(&all, &all)
    }

    /// The transpose of the cofactors, over the determinant.
    #[track_caller]
    fn inverse(self) -> [[Val<T>; N]; N] {
        let (all, scale, mut inverse) = (Vec::from_iter(0..N), self.determinant().recip(), self.0);
        for (column, entries) in inverse.iter_mut().enumerate() {
            for (row, entry) in entries.iter_mut().enumerate() {
                let minor = self.minor(&without(&all, row), &without(&all, column));
                *entry = minor * if (row + column) % 2 == 0 { scale } else { -scale };
            }
        }
        inverse
    }
}

fn without(places: &[usize], left_out: usize) -> Vec<usize> {
    places.iter().copied().filter(|&place| place != left_out).collect()
}

macro_rules! matrix {
    ($twin:ident $count:literal $($column:ident)+) => {
        twin! {
            #[doc = concat!("The columns of a `Val` of any of glam's ", $count, " × ", $count, " matrices, and its methods.")]
            $twin<M: Matrix> [M::Column; $count] $($column)+
        }

        impl<M: Matrix> $twin<M> {
            pub(super) fn columns(self) -> Columns<M::Lane, $count> {
                Columns(regroup(self))
            }

            methods! {
                /// The transpose.
                fn transpose(self) -> Val<M> {
                    let Columns(columns) = self.columns();
                    regroup(std::array::from_fn::<_, $count, _>(|row| columns.map(|column| column[row])))
                }

                /// The determinant.
                fn determinant(self) -> Val<M::Lane> {
                    self.columns().determinant()
                }

                /// The inverse. If the determinant is 0, no entry is finite.
                fn inverse(self) -> Val<M> {
                    regroup(self.columns().inverse())
                }
            }
        }
    };
}

matrix!(Mat2Val 2 x_axis y_axis);
matrix!(Mat3Val 3 x_axis y_axis z_axis);
matrix!(Mat4Val 4 x_axis y_axis z_axis w_axis);

macro_rules! transforms {
    ($twin:ident $vector:ident $count:literal $of_point:ident $of_vector:ident) => {
        impl<M: Matrix> $twin<M> {
            methods! {
                /// The image of a point, if this is an affine transform.
                fn $of_point(self, point: impl Into<Val<$vector<M::Lane>>>) -> Val<$vector<M::Lane>> {
                    regroup(self.columns().moved(&regroup::<[_; $count]>(point.into())))
                }

                /// The same for a direction, which no translation changes.
                fn $of_vector(self, vector: impl Into<Val<$vector<M::Lane>>>) -> Val<$vector<M::Lane>> {
                    regroup(self.columns().weighted(&regroup::<[_; $count]>(vector.into())))
                }
            }
        }
    };
}

transforms!(Mat3Val Vec2Of 2 transform_point2 transform_vector2);
transforms!(Mat4Val Vec3Of 3 transform_point3 transform_vector3);

impl<M: Matrix> Mat4Val<M> {
    methods! {
        /// The image of a point, divided by its `w`, as a perspective needs.
        fn project_point3(self, point: impl Into<Val<Vec3Of<M::Lane>>>) -> Val<Vec3Of<M::Lane>> {
            let [x, y, z, w] = self.columns().moved(&regroup::<[_; 3]>(point.into()));
            regroup([x / w, y / w, z / w])
        }
    }
}

impl<M: Matrix<Repr = Mat3Val<M>>> Val<M> {
    methods! {
        /// The one of glam's 3 × 3 matrices that rotates as a quaternion of length 1 does.
        fn from_quat<Q: Quaternion<Lane = M::Lane>>(rotation: Val<Q>) -> Self {
            let [x, y, z, w]: [Val<M::Lane>; 4] = regroup(rotation);
            let [one, two] = [1, 2].map(lit::<M::Lane>);
            regroup([
                [one - two * (y * y + z * z), two * (x * y + w * z), two * (x * z - w * y)],
                [two * (x * y - w * z), one - two * (x * x + z * z), two * (y * z + w * x)],
                [two * (x * z + w * y), two * (y * z - w * x), one - two * (x * x + y * y)],
            ])
        }
    }
}
