//! Generates a [`MatrixRoutine`](crate::cpu::abi::MatrixRoutine) for each matrix operation of a module.
//!
//! A product leaves its sums spread over the lanes as a GPU has them. It spreads each column of the left factor, and each
//! row of the right one, to match. Then each step along the depth is one multiply-add of whole vectors.

use inkwell::IntPredicate::NE;
use inkwell::values::InstructionOpcode as Opcode;
use warpfold_ir::{Factor, MatrixLoad, MatrixOp, Product, Type};

use crate::cpu::abi::{Rows, WARP};
use crate::cpu::host::Host;
use crate::llvm::{Builder, Ty, Val};
use crate::scalar::Arithmetic;

/// Two vectors of sums of this size stay in registers, and leave room for the factors. With AVX-512, eight do.
const BLOCK_BYTES: u32 = 128;

pub(in crate::cpu) fn symbol(number: usize) -> String {
    format!("warpfold.matrix.{number}")
}

/// Defines the routine, and returns the bytes of the table that it needs.
pub(super) fn define(
    math: Arithmetic<'_, '_>,
    host: Host,
    number: usize,
    (op, count): (MatrixOp, usize),
) -> usize {
    let (b, [operands, results]) = (math.b, Rows::of(op, count));
    let routine = b.declared(&symbol(number), &[b.ptr_ty(0).const_zero()], &[]);
    // LLVM's AVX-512 code for a select can be wrong, and widening an 8-bit float takes some. An `f16` takes one too,
    // which `tests/tensor/widening.rs` checks for every value.
    let is_fp8 = matches!(op, MatrixOp::MultiplyAdd(Product { factor: Factor::Fp8(_), .. }));
    let wide_features = host.wide_features().filter(|_| !is_fp8);
    if let Some(features) = wide_features {
        b.set_option(routine, "target-features", features);
        b.set_option(routine, "prefer-vector-width", "512");
    }
    b.begin(routine);
    let table = routine.get_params()[0];
    let (first_result, end) = (operands.bytes(WARP), operands.bytes(WARP) + results.bytes(WARP));
    let places =
        Places { operands: table, results: b.offset(table, first_result), scratch: b.offset(table, end) };
    let scratch_bytes = match op {
        MatrixOp::MultiplyAdd(product) => {
            Multiplier { math, product, places, is_wide: wide_features.is_some() }.emit()
        }
        MatrixOp::Load(load) => {
            repeat(b, operands.count as u32, |operand| load_matrices(b, load, places, operand));
            0
        }
    };
    b.ret(&[]);
    end + scratch_bytes
}

#[derive(Clone, Copy)]
struct Places<'c> {
    operands: Val<'c>,
    results: Val<'c>,
    scratch: Val<'c>,
}

fn load_matrices<'c>(b: &Builder<'c>, load: MatrixLoad, places: Places<'c>, operand: Val<'c>) {
    let addresses = b.element(places.operands, operand, 8 * WARP);
    let results = b.element(places.results, operand, u32::from(load.matrices) * 4 * WARP);
    for matrix in 0..usize::from(load.matrices) {
        let row = |n| {
            let address = b.load(b.ptr_ty(0), b.offset(addresses, 8 * (8 * matrix + n)), 8);
            b.freeze(b.load(b.vector_ty(b.int_ty(16), 8), address, 2))
        };
        let mut parts: Vec<_> = (0..8).map(row).collect();
        while parts.len() > 1 {
            let elements = 128 / parts.len() as u32;
            parts = parts.as_chunks().0.iter().map(|&pair| b.shuffle(pair, 0..elements)).collect();
        }
        let source = |n: u32| if load.transposed { n % 8 * 8 + n / 8 } else { n };
        b.store(
            b.offset(results, matrix * 4 * WARP as usize),
            b.shuffle([parts[0]; 2], (0..64).map(source)),
            4,
        );
    }
}

struct Multiplier<'a, 'c> {
    math: Arithmetic<'a, 'c>,
    product: Product,
    places: Places<'c>,
    /// Whether it has AVX-512's registers.
    is_wide: bool,
}

/// Eight rows of a fragment's sums, which are two registers.
#[derive(Clone, Copy)]
struct Pair<'c> {
    /// Its place among all pairs.
    number: Val<'c>,
    /// Where its factors have been spread.
    left: Val<'c>,
    right: Val<'c>,
}

impl<'c> Multiplier<'_, 'c> {
    /// Returns the bytes of scratch memory that it uses.
    ///
    /// That holds 16 rows of the left factor, as a vector for each column of either 8 of them. The right factor follows,
    /// as two short vectors for each row of a fragment: its even columns, and its odd ones.
    fn emit(&self) -> usize {
        let (b, Product { factor, rows, columns, depth }) = (self.math.b, self.product);
        let (size, steps) = (factor.sum().bytes(), u32::from(depth));
        let (length, [sums, left, _]) = (steps * factor.depth(), self.product.operand_counts());
        let (left_bytes, right_bytes) = (2 * length * WARP * size, length * 8 * size);
        let (lefts, rights) = (self.places.scratch, b.offset(self.places.scratch, left_bytes as usize));
        let register = |start: usize, fragment, registers: u32| {
            let first = b.offset(self.places.operands, start * (WARP * size) as usize);
            b.element(first, fragment, registers * WARP * size)
        };
        repeat(b, columns.into(), |column| {
            repeat(b, steps, |step| {
                let from =
                    register(sums + left, b.add(b.mul(step, u64::from(columns)), column), factor.words());
                let to = b.element(b.element(rights, column, right_bytes), step, factor.depth() * 8 * size);
                self.spread(from, 1, to, 8, |t| (0..8).map(|n| 4 * (n % 4 * 2 + n / 4) + t).collect());
            });
        });
        repeat(b, rows.into(), |row| {
            repeat(b, steps, |step| {
                let from = register(sums, b.add(b.mul(step, u64::from(rows)), row), 2 * factor.words());
                let to = b.element(lefts, step, factor.depth() * 2 * WARP * size);
                self.spread(from, 2, to, WARP, |t| (0..WARP).map(|lane| lane & !3 | t).collect());
            });
            let (pairs, at_once) =
                (2 * u32::from(columns), if self.is_wide { 4 >> (columns % 2) } else { 1 });
            repeat(b, pairs / at_once, |block| {
                let pair = |n: u32| {
                    let half = b.add(b.mul(block, u64::from(at_once)), u64::from(n));
                    Pair {
                        number: b.add(b.mul(row, u64::from(pairs)), half),
                        left: b.element(
                            lefts,
                            if at_once > 1 { b.int(64, (n % 2).into()) } else { b.and(half, 1) },
                            WARP * size,
                        ),
                        right: b.element(rights, b.lshr(b.sub(half, u64::from(n % 2)), 1), right_bytes),
                    }
                };
                for first in (0..WARP * size).step_by(BLOCK_BYTES as usize) {
                    self.add_products(&Vec::from_iter((0..at_once).map(pair)), first, length);
                }
            });
        });
        (left_bytes + u32::from(columns) * right_bytes) as usize
    }

    /// Stores a vector of `width` for each place along the depth, and each of a fragment's `eights` of rows or columns.
    /// `picks` gives its lanes, for an element that the lanes `4 * g + t` hold.
    fn spread(&self, from: Val<'c>, eights: u32, to: Val<'c>, width: u32, picks: impl Fn(u32) -> Vec<u32>) {
        let (b, factor) = (self.math.b, self.product.factor);
        let size = factor.sum().bytes();
        for register in 0..eights * factor.words() {
            let words =
                b.load(self.lanes_of(factor.word()), b.offset(from, (register * WARP * size) as usize), 4);
            for part in 0..factor.per_word() {
                let elements = self.element(words, part);
                for t in 0..4 {
                    let k = (register / eights * 4 + t) * factor.per_word() + part;
                    let offset = (k * eights + register % eights) * width * size;
                    b.store(b.offset(to, offset as usize), b.shuffle([elements; 2], picks(t)), 4);
                }
            }
        }
    }

    /// One element of each word, in the type of the sums.
    fn element(&self, words: Val<'c>, part: u32) -> Val<'c> {
        let (b, factor) = (self.math.b, self.product.factor);
        let bits =
            || b.resize(b.lshr(words, u64::from(8 * factor.bytes() * part)), 8 * factor.bytes(), false);
        match factor {
            Factor::F16 => self.math.widen(Type::F16, bits()),
            Factor::BF16 => self.math.widen(Type::BF16, bits()),
            Factor::Tf32 => b.bitcast(b.and(words, u64::from(Factor::TF32_MASK)), b.context.f32_type()),
            Factor::I8 => b.cast(Opcode::SExt, bits(), b.int_ty(32)),
            Factor::F64 => words,
            Factor::Fp8(format) => self.math.widen_fp8(format, bits()),
        }
    }

    /// Computes some pairs of sums, for the block of lanes that is `first` bytes into each register.
    fn add_products(&self, pairs: &[Pair<'c>], first: u32, length: u32) {
        let (b, sum) = (self.math.b, self.product.factor.sum());
        let (lanes, size) = (BLOCK_BYTES / sum.bytes(), sum.bytes());
        let (ty, short) = (b.vector_ty(self.math.ty(sum), lanes), b.vector_ty(self.math.ty(sum), 4));
        let registers = || pairs.iter().flat_map(|&pair| [(pair, 0), (pair, 1)]);
        let place = |rows, (pair, n): (Pair<'c>, u32)| {
            b.offset(b.element(rows, pair.number, 2 * WARP * size), (n * WARP * size + first) as usize)
        };
        let before = registers().map(|register| b.load(ty, place(self.places.operands, register), 4));
        let (head, current) = b.begin_loop(&Vec::from_iter([b.int(64, 0)].into_iter().chain(before)));
        let k = current[0];
        let mut next = vec![b.add(k, 1)];
        next.extend(registers().zip(&current[1..]).map(|((pair, n), &so_far)| {
            let x = b.load(ty, b.offset(b.element(pair.left, k, 2 * WARP * size), first as usize), 4);
            let y = b.load(short, b.offset(b.element(pair.right, k, 8 * size), (4 * n * size) as usize), 4);
            let y = b.shuffle([y; 2], (0..lanes).map(|lane| lane % 4));
            if sum.is_int() {
                b.add(so_far, b.mul(x, y))
            } else {
                // The other products are exact, so it makes no difference whether the host fuses them.
                b.math(if sum == Type::F64 { "fma" } else { "fmuladd" }, &[x, y, so_far])
            }
        }));
        let latch = b.repeat_if(b.icmp(NE, next[0], u64::from(length)), &head, &next);
        b.hint_loop(latch, "unroll.count", Some(b.int(32, 4)));
        for (register, &sums) in registers().zip(&next[1..]) {
            b.store(place(self.places.results, register), sums, 4);
        }
    }

    fn lanes_of(&self, ty: Type) -> Ty<'c> {
        self.math.b.vector_ty(self.math.ty(ty), WARP)
    }
}

/// A loop of at least one turn, which stays a loop.
fn repeat<'c>(b: &Builder<'c>, turns: u32, body: impl FnOnce(Val<'c>)) {
    let (head, counter) = b.begin_loop(&[b.int(64, 0)]);
    body(counter[0]);
    let next = b.add(counter[0], 1);
    b.hint_loop(b.repeat_if(b.icmp(NE, next, u64::from(turns)), &head, &[next]), "unroll.disable", None);
}
