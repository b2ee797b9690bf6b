//! Copies from a view to a shared tile, which a block's threads make together and wait for later.

use warpfold_ir::{Access, CopyOp, Op, Space, Type};

use super::elementwise::is_gpu;
use super::swizzle::{CHUNK, Swizzled};
use super::window::Window;
use crate::control::{if_else, when};
use crate::memory::{ViewIndex, regroup};
use crate::range::range;
use crate::record::{LeafList, effect};
use crate::threads::thread_idx;
use crate::types::{Val, val};

/// Makes a group of the copies that this thread has started since its last group. An empty group counts too.
#[track_caller]
pub fn commit_copies() {
    effect(Op::Copy(CopyOp::Commit), &[]);
}

/// Waits until at most `unfinished` of this thread's groups of copies are under way, which are then its latest.
///
/// Other threads also need a [`barrier`](crate::barrier) after this wait before they use what it copied.
#[track_caller]
pub fn wait_for_copies(unfinished: u8) {
    effect(Op::Copy(CopyOp::Wait(unfinished.into())), &[]);
}

/// Starts to copy the rows of a window to the lines of a tile. What cannot be copied by chunks is copied at once.
pub(super) fn start<I: ViewIndex>(to: Swizzled, from: Window<I>, threads: u32) {
    let (lanes, across) = (CHUNK / from.ty.bytes(), to.line_bytes / CHUNK);
    let (thread, chunks) = (thread_idx().x, to.lines * across);
    let copy_chunk = |target, position: [Val<u32>; 2], is_needed| {
        let is_present = from.contains(position);
        let offset = from.offset(position).cast::<u64>() * u64::from(from.ty.bytes());
        let operands = [target, from.start, offset.leaf(), is_present.leaf()];
        when(is_needed, || effect(Op::Copy(CopyOp::Start(CHUNK)), &operands));
    };
    // The CPU wants short code, and a GPU wants each address worked out once.
    let rolled = || {
        range(0, chunks.div_ceil(threads)).unroll(1).for_each(|turn| {
            let number = turn * threads + thread;
            let (line, chunk) = (number / across, number % across);
            let is_needed = val(chunks.is_multiple_of(threads)) | number.lt(chunks);
            copy_chunk(to.address(line, chunk * CHUNK), [line, chunk * lanes], is_needed);
        });
    };
    let unrolled = || {
        // A thread's chunks are at one place in their lines after each of this many turns.
        let period = (1..=across).find(|turns| (turns * threads).is_multiple_of(across)).unwrap_or(1);
        for first in (0..chunks.min(period * threads)).step_by(threads as usize) {
            let (line, chunk) = ((thread + first) / across, (thread + first) % across);
            let mut cursor = to.cursor(line, chunk * CHUNK);
            for done in (first..chunks).step_by((period * threads) as usize) {
                let lines = (done - first) / across;
                let (target, position) = (cursor.at(lines, 0), [line + lines, chunk * lanes]);
                copy_chunk(
                    target,
                    position,
                    if done + threads <= chunks { val(true) } else { thread.lt(chunks - done) },
                );
            }
        }
    };
    let in_elements = || {
        range(thread, chunks).step_by(threads).unroll(1).for_each(|number| {
            let (line, chunk) = (number / across, number % across);
            let elements: LeafList = (0..lanes).map(|lane| from.get([line, chunk * lanes + lane])).collect();
            let address = to.address(line, chunk * CHUNK);
            for (offset, word) in (0..).step_by(4).zip(regroup(&elements, &[Type::U32; 4])) {
                effect(
                    Op::Store(Access { offset, align: 1 << (offset | CHUNK).trailing_zeros() }),
                    &[address, word],
                );
            }
            effect(Op::Copy(CopyOp::Hold(CHUNK)), &[address]);
        });
    };
    let is_buffer = Val::<bool>::compute(Op::IsIn(Space::Global), &[from.start]);
    if_else(is_buffer & from.has_vectors(lanes), || if_else(is_gpu(), unrolled, rolled), in_elements);
}
