//! Matrix operations: a call of their routine if the gang is a whole warp, and otherwise a wait for the scheduler.
//! Also asynchronous copies, which are done at once.

use std::mem::offset_of;

use warpfold_ir::{CopyOp, Inst, MatrixOp};

use super::{Emitter, fragments};
use crate::cpu::abi::{Exchange, OPERANDS, Rows, State, Wait};
use crate::cpu::plan::Shape;
use crate::llvm::Val;

impl<'c> Emitter<'_, 'c> {
    pub(super) fn matrix(&mut self, inst: Inst, op: MatrixOp) {
        let (b, width, count) = (self.b, self.lanes.width, self.function.args(inst).len());
        let known = self.manifest.matrix_ops.iter().position(|&other| other == (op, count));
        let number = known.unwrap_or_else(|| {
            self.manifest.matrix_ops.push((op, count));
            self.manifest.matrix_ops.len() - 1
        });
        let [operands, results] = Rows::of(op, count);
        let found = if self.plan.is_point(inst) {
            let exchange = b.offset(self.frame.record, OPERANDS);
            b.store(b.offset(exchange, offset_of!(Exchange, masks)), b.splat(b.int(32, u64::MAX), width), 4);
            self.store_rows(inst, b.offset(exchange, size_of::<Exchange>()), operands);
            self.wait(inst, Wait::Matrix(number));
            b.offset(self.frame.record, OPERANDS + size_of::<Exchange>())
        } else {
            let table = self.frame.read(b.ptr_ty(0), offset_of!(State, fragments));
            self.store_rows(inst, table, operands);
            b.intrinsic(&fragments::symbol(number), &[table], &[]);
            b.offset(table, operands.bytes(width))
        };
        for (row, &def) in self.function.defs(inst).iter().enumerate() {
            let ty = self.values.held_ty(def, Shape::Varying);
            self.values.set(def, b.load(ty, b.offset(found, results.start(row, width)), 4));
        }
    }

    fn store_rows(&self, inst: Inst, to: Val<'c>, rows: Rows) {
        for (row, &arg) in self.function.args(inst).iter().enumerate() {
            let address = self.b.offset(to, rows.start(row, self.lanes.width));
            self.b.store(address, self.values.fitted(arg, Shape::Varying), 4);
        }
    }

    pub(super) fn copy_async(&self, inst: Inst, op: CopyOp) {
        let (b, CopyOp::Start(bytes)) = (self.b, op) else { return };
        let ty = b.vector_ty(b.int_ty(32), bytes / 4);
        self.values.each_lane(self.mask, self.function.args(inst), |args| {
            let load = || {
                let from = b.element(args[1], args[2], 1);
                // A pipeline along rows wants the next cache line in its next turn. The rows are too many for the
                // processor to see that.
                let hints = [0, 2, 1].map(|hint| b.int(32, hint));
                b.intrinsic("llvm.prefetch.p0", &[&[b.offset(from, 64)][..], &hints].concat(), &[]);
                Some(b.freeze(b.load(ty, from, 4)))
            };
            let words = self.lanes.either([Some(args[3])], load, || Some(ty.const_zero()));
            b.store(args[0], words.expect("each way gives the words"), 4);
            None
        });
    }
}
